//! JAX's GPU support is a plugin, or in old releases a CUDA build of jaxlib. It prefers NVIDIA's
//! wheels to the system's libraries.

use std::path::{Path, PathBuf};

use super::PtxasPath;
use super::{ProbeContext, extension, kernels_in, source, xla};
use crate::matrix::Behaviour;
use crate::matrix::libraries::{self, Library};
use crate::probe::files;
use crate::probe::link_map::LinkMap;
use crate::snapshot::{Build, Fact, Failure, Framework, Need, Origin, Os};
use crate::util::units::Version;

/// The library that contains XLA, and what it was built for.
struct Backend {
    library: PathBuf,
    cuda: Version,
    cudnn: Option<Version>,
}

pub fn read(
    context: &ProbeContext,
    folder: &Path,
    framework: &mut Framework,
) -> Result<(), Failure> {
    if context.python.package("jax").is_none()
        && let Some(text) = files::read_text(folder.join("version.py"))
        && let Some(version) = source::assigned_text(&text, "_version")
    {
        version.clone_into(&mut framework.version);
    }
    let jaxlib = context.package_folder("jaxlib");
    let Some(backend) = plugin(context).or_else(|| cuda_jaxlib(context, jaxlib.as_deref()?)) else {
        // A build from source can contain CUDA with nothing in its name to say so.
        let unlabelled =
            jaxlib.is_some_and(|jaxlib| extension(&jaxlib.join("cuda"), "_solver").is_some());
        framework.build = if unlabelled { Fact::Skipped } else { Fact::Absent };
        return Ok(());
    };
    let map = load(context, &backend);
    let build = context.build_from_kernels(Some(backend.cuda), kernels_in([backend.library]));
    framework.build = Fact::Known(Build { cudnn: backend.cudnn, ..build });
    context.record(map, framework);
    let data_folder = data_folder(context, framework, jaxlib.as_deref());
    context.follow_xla(framework, data_folder, None);
    Ok(())
}

fn load<'a>(context: &'a ProbeContext, backend: &Backend) -> LinkMap<'a> {
    let mut map = context.link_map(&[], &[]);
    let start_up =
        files::read_text(backend.library.with_file_name("__init__.py")).unwrap_or_default();
    for (module, name) in preloads(&start_up) {
        if let Some(file) = context.in_site(format!("nvidia/{module}/lib/{name}")) {
            map.attempt(|map| map.open_file(&file, Need::Optional));
        }
    }
    if let Some(opener) = map.open_file(&backend.library, Need::Required) {
        for name in required_files(backend, &start_up) {
            map.open_name(&name, opener, Need::Required);
        }
        xla::open_optional_libraries(&mut map, opener, &backend.cuda);
    }
    // It also preloads the wheels of the other CUDA major, which it then never calls.
    map.requests.retain(|request| {
        request.need == Need::Required || !is_for_other_cuda(&request.name, &backend.cuda)
    });
    map
}

/// The module and each file of lines such as `_load("cublas", ["libcublas.so.12"])`.
fn preloads(start_up: &str) -> Vec<(&str, &str)> {
    let mut preloads = Vec::new();
    for line in start_up.lines() {
        let Some(arguments) = line.trim().strip_prefix("_load(\"") else { continue };
        let mut quoted = arguments.split('"').step_by(2);
        let Some(module) = quoted.next() else { continue };
        preloads.extend(quoted.map(|name| (module, name)));
    }
    preloads
}

fn required_files(backend: &Backend, start_up: &str) -> Vec<String> {
    let file_name = |library: Library| library.file_name(Os::NATIVE, &backend.cuda);
    let mut names = vec![file_name(Library::Cudart), file_name(Library::Cublas)];
    if checks_version(start_up, Library::Cupti.name()) {
        names.push(file_name(Library::Cupti));
    }
    for (module, name) in preloads(start_up) {
        if is_module_for(module, &backend.cuda) && checks_version(start_up, libraries::stem(name)) {
            names.push(name.to_owned());
        }
    }
    names.extend(backend.cudnn.iter().map(|cudnn| Library::Cudnn.file_name(Os::Linux, cudnn)));
    names
}

/// The plugin's start-up check refuses to go on without each library whose version it asks.
fn checks_version(start_up: &str, library: &str) -> bool {
    let call = format!("{library}_get_version");
    start_up.lines().any(|line| !line.trim_start().starts_with('#') && line.contains(&call))
}

/// From CUDA 13 on, the wheels share one module, such as `cu13`.
fn is_module_for(module: &str, cuda: &Version) -> bool {
    match module.strip_prefix("cu").and_then(|rest| rest.parse::<u32>().ok()) {
        Some(major) => major >= 13 && major == cuda.major(),
        None => cuda.major() < 13,
    }
}

fn is_for_other_cuda(name: &str, cuda: &Version) -> bool {
    let Some(library) = Library::of_file(name) else { return false };
    library.has_cuda_major() && name != library.file_name(Os::NATIVE, cuda)
}

fn plugin(context: &ProbeContext) -> Option<Backend> {
    let mut folders =
        context.import_path().flat_map(|site| files::entries(site.join("jax_plugins")));
    folders.find_map(|folder| plugin_in(context, &folder))
}

fn plugin_in(context: &ProbeContext, folder: &Path) -> Option<Backend> {
    let cuda: Version = files::name(folder).strip_prefix("xla_cuda")?.parse().ok()?;
    let library = folder.join("xla_cuda_plugin.so");
    if !library.exists() {
        return None;
    }
    let distribution = format!("jax-cuda{cuda}-plugin");
    let cudnn = context.required_cudnn(&distribution).or_else(|| context.required_cudnn("jax"));
    Some(Backend { library, cuda, cudnn })
}

/// From a version such as `0.4.13+cuda11.cudnn86` or `0.1.69+cuda111`.
fn cuda_jaxlib(context: &ProbeContext, jaxlib: &Path) -> Option<Backend> {
    let tag = context.python.package("jaxlib")?.version.split_once("+cuda")?.1;
    let (cuda, cudnn) =
        tag.split_once(".cudnn").map_or((tag, None), |(cuda, cudnn)| (cuda, Some(cudnn)));
    let dotted = |digits: &str, major_length: usize| {
        let (major, rest) = digits.split_at_checked(major_length)?;
        Version::leading(&format!("{major}.{}", rest.get(..1).unwrap_or_default()))
    };
    Some(Backend {
        library: extension(jaxlib, "xla_extension")?,
        cuda: dotted(cuda, 2)?,
        cudnn: cudnn.and_then(|digits| dotted(digits, 1)),
    })
}

/// JAX takes a CUDA 13 wheel's folder even when it is itself built for CUDA 12.
fn data_folder(
    context: &ProbeContext,
    framework: &Framework,
    jaxlib: Option<&Path>,
) -> Option<PtxasPath> {
    if context.matrix.xla.has(framework, Behaviour::ReadsCudaRoot)
        && let Some(root) = files::variable_path("CUDA_ROOT")
    {
        return Some((root, Origin::Variable));
    }
    let package = files::path(framework.folder()?);
    let start_up = files::read_text(package.join("_src/lib/__init__.py")).unwrap_or_default();
    let mut wheels = ["cu13", "cuda_nvcc"].into_iter().filter(|wheel| start_up.contains(wheel));
    if let Some(root) = wheels.find_map(|wheel| context.in_site(format!("nvidia/{wheel}"))) {
        return Some((root, Origin::Wheel));
    }
    let bundled = jaxlib?.join("cuda");
    bundled.join("nvvm").is_dir().then_some((bundled, Origin::Bundled))
}
