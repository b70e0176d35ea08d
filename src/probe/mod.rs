//! Collects the facts about this machine. The checks are elsewhere.
//!
//! Probes run side by side under one deadline. Vendor code runs only in child processes.

pub mod apis;
pub mod binary;
mod compiler;
#[cfg(unix)]
pub mod containers;
mod cudnn;
mod driver;
pub mod files;
mod frameworks;
mod host;
mod link_map;
mod loader;
pub mod loader_cache;
pub mod model;
mod path_text;
mod process;
mod progress;
mod ptxas;
mod python;
mod session;
pub mod software;
mod system;
mod toolkit;
mod watchdog;
pub mod worker;

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::matrix::Matrix;
use crate::snapshot::{
    Allocation, ContainerHost, DriverApis, Fact, Framework, FrameworkId, Gpu, GpuRequest, Host,
    LinkTests, Outcome, Python, SCHEMA, Snapshot, Software,
};
use crate::util::units::Capability;
pub use driver::own_program;
use frameworks::{ProbeContext, deep};
pub use host::name as host_name;
use loader::Loader;
pub use process::{
    become_command, end_with_parent, kill_children_on_signal, obey_signals_as_init, supervise,
};
use progress::Progress;
use ptxas::PtxasRunner;
pub use python::{
    Interpreter, Search, interpreter_in, is_conda_base, is_environment, path_before_uvx,
    uv_project_of,
};
use session::{Session, Task};
pub use software::programs::{Program, ProgramSource};
pub use software::wheel::{facts as wheel_facts, read as read_wheel};
pub use system::variables::change_variables;
pub use watchdog::Watchdog;

/// The test kernel: `values[i] = values[i] * values[i] + i` for each `i` below `count`.
/// Its header is one that every ptxas and driver since CUDA 9.0 accepts.
const KERNEL: &str = include_str!("kernel.ptx");

/// What to probe.
#[derive(Clone, Debug)]
pub struct Plan {
    /// None is the default, which depends on the machine.
    pub timeout: Option<Duration>,
    pub driver: bool,
    /// What ptxas is tried on when the driver is not asked.
    pub assumed_capabilities: Vec<Capability>,
    pub jit: bool,
    /// What the command line says of the job's GPUs.
    pub gpus: GpuRequest,
    /// Whether to test the links between them.
    pub links: bool,
    pub ptxas: bool,
    pub cudnn: bool,
    pub nvcc: bool,
    /// Whether that nvcc compiles a test file.
    pub build: bool,
    /// None is the usual one: a calling notebook's, the activated one, or that on PATH.
    pub interpreter: Option<Interpreter>,
    pub search: Search,
    /// The frameworks to import and run.
    pub deep: Vec<FrameworkId>,
    pub packages: bool,
    /// Those that `--for` names.
    pub named_packages: Vec<String>,
    /// Whether to import the packages too.
    pub imports_packages: bool,
    pub programs: Vec<Program>,
    /// Whether to look on PATH for the programs of `packages.toml`.
    pub finds_programs: bool,
    /// Whether to read every libavcodec, and not only those of what is named.
    pub reads_video: bool,
    /// None skips the container host. Else, whether the job runs containers.
    pub containers: Option<bool>,
    /// Whether the job requires NVENC.
    pub encodes: bool,
}

pub fn machine(plan: &Plan, matrix: &Arc<Matrix>) -> Snapshot {
    kill_children_on_signal();
    let timeout = plan.timeout.unwrap_or_else(|| {
        default_timeout(!plan.deep.is_empty() || plan.imports_packages || plan.links)
    });
    let session = Session::new(timeout);
    let progress = Progress::show(&session);
    let loader = Arc::new(Loader::from_environment());
    let (architectures, ptxas_runner) = PtxasRunner::new(&session);

    let env = host::recorded_variables();
    let allocation = Allocation::new(plan.gpus, &env);
    let driver = if plan.driver {
        Some(driver::start(&session, &loader, plan.jit.then_some(allocation), architectures))
    } else {
        architectures.announce(plan.assumed_capabilities.iter().copied());
        None
    };
    let host = session.spawn("host", |_| host::describe());
    let (driver_session, session) = (session.clone(), session.for_file_probes());
    let apis = plan.driver.then(|| {
        let loader = driver::with_distributions_folder(&loader);
        session.spawn("video and graphics", move |_| Fact::Known(apis::read(&loader)))
    });
    let containers = start_containers(&session, plan);
    let runtimes = session.spawn("runtimes", {
        let loader = Arc::clone(&loader);
        move |_| toolkit::reachable_runtimes(&loader)
    });
    let toolkits = session.spawn("toolkits", toolkit::find_all);
    let mut context = ProbeContext {
        session: session.clone(),
        loader: Arc::clone(&loader),
        matrix: Arc::clone(matrix),
        ptxas_runner: plan.ptxas.then(|| ptxas_runner.clone()),
        toolkits: toolkits.clone(),
        python: Arc::default(),
        reads_video: plan.reads_video,
    };
    let choice = session.spawn("python", {
        let (context, named, search) =
            (context.clone(), plan.interpreter.clone(), plan.search.clone());
        move |_| python::choose(&context, named, &search)
    });
    let ptxas = plan.ptxas.then(|| {
        let (ptxas_runner, toolkits) = (ptxas_runner.clone(), toolkits.clone());
        session.spawn("ptxas", move |session| ptxas::find_all(session, &ptxas_runner, &toolkits))
    });
    let cudnn = plan.cudnn.then(|| {
        let (loader, choice, toolkits) = (Arc::clone(&loader), choice.clone(), toolkits.clone());
        session.spawn("cudnn", move |session| {
            let python = choice.result().map(|choice| choice.python).unwrap_or_default();
            cudnn::find_all(session, &loader, toolkits.fact().items(), python.known())
        })
    });
    let nvcc = plan.nvcc.then(|| compiler::start(&session, &toolkits, plan.build));

    let python::Choice { python, environments } = choice.result().unwrap_or_else(|failure| {
        python::Choice { python: Fact::Failed(failure), environments: Fact::Skipped }
    });
    if let Some(python) = python.known() {
        session.note_searched("Python packages", python.import_path.iter().map(files::path));
        context.python = Arc::new(python.clone());
    }
    let programs = (!plan.programs.is_empty() || plan.finds_programs).then(|| {
        let (context, mut programs) = (context.clone(), plan.programs.clone());
        let finds_more = plan.finds_programs;
        session.spawn("programs", move |_| {
            programs.extend(
                finds_more.then(|| software::programs::on_path(&context)).into_iter().flatten(),
            );
            software::programs::read_all(&context, &programs)
        })
    });
    let (mut frameworks, mut packages) = read_environment(&context, plan, &python);
    let programs = programs.map_or(Fact::Skipped, |task| task.fact());
    let mut apis = apis.map_or(Fact::Skipped, |task| task.fact());
    if let Fact::Known(apis) = &mut apis {
        ask_encoder(&session, plan, &loader, apis, programs.items().iter().chain(packages.items()));
    }
    let (driver, gpus) = driver.map(|probes| probes.finish(&driver_session)).unwrap_or_default();
    let containers = finish_containers(&session, plan, containers);
    let nvcc = nvcc.map_or(Fact::Skipped, |task| compiler::finish(&session, &task, plan, &gpus));
    // After our own contexts are gone: an exclusive GPU takes one process.
    let trusted = python.known().filter(|python| python.may_run());
    let with_nccl = if trusted.is_some() { frameworks.as_slice() } else { &[] };
    let link_tests =
        plan.links.then(|| test_links(&session, &loader, allocation, &gpus, with_nccl)).flatten();
    if let Some(python) = trusted {
        let runner = deep::Runner { python: python.clone(), gpu: gpu_of_rank(allocation, &gpus) };
        run_deep_tests(&session, plan, &runner, &mut frameworks);
        if let (true, Fact::Known(packages)) = (plan.imports_packages, &mut packages) {
            import_packages(&session, plan, &runner, packages);
        }
    }
    let snapshot = Snapshot {
        schema: SCHEMA,
        host: host.result().unwrap_or_else(|failure| Host {
            shm: Fact::Failed(failure),
            ..Snapshot::unknown().host
        }),
        env,
        driver,
        gpus,
        apis,
        containers,
        link_tests,
        model: None,
        toolkits: toolkits.fact(),
        nvcc,
        runtimes: runtimes.result().unwrap_or_default(),
        assumed: Default::default(),
        ptxas: ptxas.map_or(Fact::Skipped, |task| task.fact()),
        cudnn: cudnn.map_or(Fact::Skipped, |task| task.fact()),
        uv_project: python.known().and_then(python::uv_project),
        python,
        environments,
        frameworks,
        packages,
        programs,
        searched: session.searched(),
        timings_ms: session.timings(),
        timeout_seconds: Some(timeout.as_secs()),
    };
    progress.clear();
    snapshot
}

fn start_containers(session: &Session, plan: &Plan) -> Option<Task<Fact<ContainerHost>>> {
    #[cfg(unix)]
    let read = containers::read;
    #[cfg(windows)]
    let read = |_| Fact::Skipped;
    let is_required = plan.containers?;
    Some(session.spawn("containers", move |_| read(is_required)))
}

/// Starting CUDA makes device nodes, so one that was missing is looked for again.
fn finish_containers(
    session: &Session,
    plan: &Plan,
    task: Option<Task<Fact<ContainerHost>>>,
) -> Fact<ContainerHost> {
    let first = task.map_or(Fact::Skipped, |task| task.fact());
    let lacks_nodes =
        |host: &ContainerHost| host.specs.iter().any(|spec| !spec.missing_nodes.is_empty());
    let again = first
        .known()
        .filter(|host| lacks_nodes(host))
        .and_then(|_| start_containers(session, plan));
    again.map_or(first, |task| task.fact())
}

/// Its library is loaded only for a job that requires NVENC, or names an FFmpeg.
fn ask_encoder<'a>(
    session: &Session,
    plan: &Plan,
    loader: &Arc<Loader>,
    apis: &mut DriverApis,
    mut software: impl Iterator<Item = &'a Software>,
) {
    let is_named = |one: &Software| {
        plan.named_packages.contains(&one.name) || (one.is_program() && !one.is_found)
    };
    let is_asked_for = plan.encodes || software.any(|one| is_named(one) && one.is_ffmpeg());
    if !is_asked_for || apis.encoder.library.known().is_none() || !apis.encoder.lacks.is_empty() {
        return;
    }
    let loader = driver::with_distributions_folder(loader);
    let task = session.spawn("nvenc", move |session| driver::nvenc_version(session, &loader));
    apis.nvenc_version = task.fact();
}

/// The packages' files are listed while the frameworks are read.
fn read_environment(
    context: &ProbeContext,
    plan: &Plan,
    python: &Fact<Python>,
) -> (Vec<Framework>, Fact<Vec<Software>>) {
    let has_conda = || !software::installed::conda_prefixes(&context.python).is_empty();
    let has_packages = python.known().is_some() || (python.is_absent() && has_conda());
    let (sender, receiver) = mpsc::channel();
    let packages = (plan.packages && has_packages).then(|| {
        let (its_context, named) = (context.clone(), plan.named_packages.clone());
        context.session.spawn("packages", move |_| {
            let frameworks = || receiver.recv().unwrap_or_default();
            Fact::from_found(software::packages::read_all(&its_context, frameworks, &named))
        })
    });
    let frameworks = frameworks::read_all(context);
    // Nobody receives them if the packages are skipped.
    let _ = sender.send(frameworks.clone());
    (frameworks, packages.map_or(Fact::Skipped, |task| task.fact()))
}

/// Without persistence mode the driver takes up to 3 seconds to start each GPU, says NVIDIA, and
/// may do so once for NVML and once for CUDA.
pub fn default_timeout(is_deep: bool) -> Duration {
    let base = if is_deep { 120 } else { 30 };
    let further_gpus = host::started_gpus().saturating_sub(1) as u64;
    Duration::from_secs(base + 6 * further_gpus)
}

/// Gives up on `work` after `limit`, and leaves its thread behind.
pub fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    // A parser's depth grows with the nesting of its input.
    const STACK_BYTES: usize = 16 << 20;
    let (sender, result) = mpsc::channel();
    let thread = thread::Builder::new().stack_size(STACK_BYTES);
    thread
        .spawn(move || sender.send(work()))
        .map_err(|error| format!("could not start: {error}"))?;
    result.recv_timeout(limit).map_err(|error| match error {
        RecvTimeoutError::Timeout => {
            format!("did not end within {} s", (limit.as_secs_f64() * 100.0).round() / 100.0)
        }
        RecvTimeoutError::Disconnected => "failed".to_owned(),
    })
}

fn test_links(
    session: &Session,
    loader: &Arc<Loader>,
    allocation: Allocation,
    gpus: &Fact<Vec<Gpu>>,
    frameworks: &[Framework],
) -> Option<LinkTests> {
    let loader = driver::with_distributions_folder(loader);
    let (gpus, frameworks) = (gpus.items().to_vec(), frameworks.to_vec());
    let task = session.spawn("links", move |session| {
        driver::links::Tester { session, loader: &loader }.test(allocation, &gpus, &frameworks)
    });
    let failed = |failure| LinkTests { peers: Outcome::Failed(failure), ..LinkTests::default() };
    task.result().unwrap_or_else(|failure| Some(failed(failure)))
}

/// Its UUID. Without it, every rank's framework would compute on GPU 0.
fn gpu_of_rank(allocation: Allocation, gpus: &Fact<Vec<Gpu>>) -> Option<String> {
    allocation.rank?;
    gpus.items().iter().find(|gpu| gpu.cuda_index.is_some() && !gpu.left_alone)?.uuid.clone()
}

/// One at a time, for a GPU in exclusive mode.
fn run_deep_tests(
    session: &Session,
    plan: &Plan,
    runner: &deep::Runner,
    frameworks: &mut [Framework],
) {
    for framework in frameworks.iter_mut().filter(|framework| plan.deep.contains(&framework.id)) {
        let (runner, id) = (runner.clone(), framework.id);
        let task =
            session.spawn(&format!("{id} --deep"), move |session| runner.try_on_gpu(session, id));
        framework.deep = task.result().unwrap_or_else(Outcome::Failed);
    }
}

/// Each in a process of its own, so that one's crash or libraries do not decide for another.
fn import_packages(
    session: &Session,
    plan: &Plan,
    runner: &deep::Runner,
    packages: &mut [Software],
) {
    let is_worth_it = |one: &&mut Software| {
        !one.files.is_empty() || !one.runs_on.is_empty() || plan.named_packages.contains(&one.name)
    };
    for package in packages.iter_mut().filter(is_worth_it) {
        let Some(module) = package.modules.first() else { continue };
        let linked = package.files.iter().find_map(|file| file.framework).map(|id| id.to_string());
        let (runner, modules) =
            (runner.clone(), Vec::from_iter(linked.into_iter().chain([module.clone()])));
        let task = session.spawn(&format!("{} --deep", package.name), move |session| {
            runner.try_import(session, &modules)
        });
        package.deep = task.result().unwrap_or_else(Outcome::Failed);
    }
}
