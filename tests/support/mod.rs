//! A machine in a temp folder, and the built binary run on it with a clean environment.
#![allow(dead_code, unused_imports, reason = "each test binary uses its own part")]

mod compilers;
mod environment;
mod host;
mod host_parts;
mod interpreters;
mod library;
mod models;
mod packages;
mod parts;
mod projects;
mod run;
mod setups;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

pub use compilers::with_nvcc;
pub use environment::{SITE, fatbin, kernels};
pub use host::fix_facts;
pub use host_parts::*;
pub use interpreters::{ASK_PYTHON, facts_of};
pub use library::Library;
pub use models::*;
pub use packages::*;
pub use parts::part;
pub use run::Run;
use serde_json::Value;
pub use setups::*;
use simulated_driver::{Driver, Gpu};

/// The program with the frozen tables of `tests/frozen`.
pub const BINARY: &str = env!("CARGO_BIN_EXE_frozen-preflight");
/// The program as it is shipped, with the tables of `compat/`.
pub const PRODUCT: &str = env!("CARGO_BIN_EXE_cuda-preflight");

pub fn rtx4090() -> Gpu {
    Gpu::new("NVIDIA GeForce RTX 4090", (8, 9), 24564)
}

pub fn gtx1080() -> Gpu {
    Gpu::new("NVIDIA GeForce GTX 1080", (6, 1), 8192)
}

pub fn b200() -> Gpu {
    Gpu::new("NVIDIA B200", (10, 0), 183359)
}

pub fn driver535() -> Driver {
    Driver::new("535.129.03", (12, 2))
}

pub fn driver580() -> Driver {
    Driver::new("580.95.05", (13, 0))
}

pub struct Machine {
    folder: tempfile::TempDir,
    pub env: BTreeMap<String, String>,
    program: &'static str,
}

impl Machine {
    pub fn bare() -> Self {
        // Without links, so that the product spells its paths as the tests do.
        let folder = tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap();
        let mut machine = Self { folder, env: BTreeMap::new(), program: BINARY };
        // By a link, because the loader would split a checkout's path at a space.
        machine.set("LD_PRELOAD", machine.link("hide_host.so", host::hider()));
        machine.set("PATH", machine.text("bin"));
        machine.set("HOME", machine.text("home"));
        // The real host's /dev/shm and limits would show through.
        machine.set("CUDA_PREFLIGHT_SKIP", "host");
        machine
    }

    /// For a test of the tables themselves, which must pass after every refresh.
    pub fn with_current_tables(self) -> Self {
        Self { program: PRODUCT, ..self }
    }

    pub fn with(driver: Driver) -> Self {
        let mut machine = Self::bare();
        driver.install(&machine.path("driver"));
        machine.prepend("LD_LIBRARY_PATH", "driver");
        machine
    }

    /// An RTX 4090 on driver 535, and nothing else.
    pub fn healthy() -> Self {
        Self::with(driver535().gpu(rtx4090()))
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn text(&self, relative: &str) -> String {
        self.path(relative).to_str().unwrap().to_owned()
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<str>) -> &mut Self {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    pub fn prepend(&mut self, name: &str, relative: &str) -> &mut Self {
        let rest = self.env.get(name).map(|rest| format!(":{rest}")).unwrap_or_default();
        self.set(name, self.text(relative) + &rest)
    }

    /// The path, with its folder made.
    pub fn place(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> String {
        fs::write(self.place(relative), contents).unwrap();
        self.text(relative)
    }

    /// What the program under test reads in place of the system's file at `absolute`.
    pub fn system_file(&mut self, absolute: &str, contents: impl AsRef<[u8]>) -> &mut Self {
        self.write(&format!("system{absolute}"), contents);
        self.set("SYSTEM_FILES", self.text("system"))
    }

    pub fn link(&self, relative: &str, target: impl AsRef<Path>) -> String {
        symlink(target, self.place(relative)).unwrap();
        self.text(relative)
    }

    pub fn script(&self, relative: &str, body: &str) -> String {
        let path = self.write(relative, format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// A stand-in that words its answers as ptxas does, and knows the targets in `targets`.
    pub fn ptxas(&self, relative: &str, version: &str, targets: &str) -> String {
        let release = version.rsplit_once('.').unwrap().0;
        self.script(
            relative,
            &format!(
                r#"
[ "$1" = --version ] && echo "Cuda compilation tools, release {release}, V{version}" && exit
case " {targets} " in *" ${{1#-arch=sm_}} "*) exit 0;; esac
echo "ptxas fatal   : Value '${{1#-arch=}}' is not defined for option 'gpu-name'" >&2; exit 255"#
            ),
        )
    }

    pub fn toolkit(&self, root: &str, version: &str, targets: &str) -> String {
        self.ptxas(&format!("{root}/bin/ptxas"), version, targets);
        self.script(&format!("{root}/bin/nvcc"), "exit 1");
        self.write(&format!("{root}/lib64/libcudart.so.{version}"), "");
        self.write(&format!("{root}/nvvm/libdevice/libdevice.10.bc"), "");
        self.text(root)
    }

    /// cuDNN as a wheel lays it out: only the exported symbol tells the full version.
    pub fn cudnn(&self, folder: &str, [major, minor, patch]: [u32; 3]) {
        let part = if major >= 9 { "graph" } else { "ops_infer" };
        let code =
            format!("const int cudnn_{part}_version = {};", major << 16 | minor << 8 | patch);
        Library::new(&code).build(&self.place(&format!("{folder}/libcudnn_{part}.so.{major}")));
        Library::new("void cudnnCreate(void) {}")
            .runpath("$ORIGIN")
            .build(&self.place(&format!("{folder}/libcudnn.so.{major}")));
    }

    pub fn command_for(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.folder.path());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command_for(self.program);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// A JSON report, held to what is true of every report.
    pub fn check(&self, arguments: &[&str]) -> Run {
        self.run(&[arguments, &["--json"]].concat()).into_report()
    }

    /// Types the commands into a shell, and then checks again in that shell.
    pub fn check_after(&self, commands: &str, arguments: &[&str]) -> Run {
        let script = format!("set -e\n{{\n{commands}\n}} >&2\nexec \"$0\" --json \"$@\"");
        Run::of(self.command_for("/bin/sh").args(["-c", &script, self.program]).args(arguments))
            .into_report()
    }

    /// A JSON report from the binary as `wrapper` starts it, such as `prlimit --nofile=8`.
    pub fn check_under(&self, wrapper: &str, arguments: &[&str]) -> Run {
        let (program, options) = wrapper.split_once(' ').unwrap_or((wrapper, ""));
        let mut command = self.command_for(program);
        command.args(options.split_whitespace()).args([self.program, "--json"]).args(arguments);
        Run::of(&mut command).into_report()
    }

    /// Runs while a file or folder has this mode. Root first gives up its right to ignore modes.
    pub fn run_with_mode(&self, relative: &str, mode: u32, arguments: &[&str]) -> Run {
        let path = self.path(relative);
        let before = path.metadata().unwrap();
        let mut command = self.command_for("/usr/bin/setpriv");
        let rights = "-dac_override,-dac_read_search";
        if before.uid() == 0 {
            command.args(["--bounding-set", rights, "--inh-caps", rights]);
        }
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        let run = Run::of(command.arg(self.program).args(arguments));
        fs::set_permissions(&path, before.permissions()).unwrap();
        run
    }

    /// Puts a device on the PCI bus, at the address of the simulated GPU with that number.
    pub fn pci_device(&mut self, number: usize, vendor: u16, id: u16, class: u32) -> String {
        let folder = format!("/sys/bus/pci/devices/0000:{:02x}:00.0", number + 1);
        for (name, value) in [("vendor", vendor.into()), ("device", id.into()), ("class", class)] {
            self.system_file(&format!("{folder}/{name}"), format!("{value:#x}\n"));
        }
        folder
    }

    /// So many cards on the bus, which NVIDIA's kernel module has taken.
    pub fn cards(&mut self, count: usize, id: u16) -> &mut Self {
        let module = self.write("system/nvidia", "");
        for number in 0..count {
            let folder = self.pci_device(number, 0x10de, id, 0x03_0200);
            self.link(&format!("system{folder}/driver"), &module);
        }
        self
    }

    /// This machine's facts, with those of the real host replaced by fixed ones.
    pub fn snapshot(&self) -> Value {
        let mut snapshot = self.run(&["snapshot"]).json();
        host::fix_facts(&mut snapshot);
        snapshot
    }

    /// For an answer that differs on WSL, which the product knows by the real kernel's name.
    pub fn check_on_linux(&self, arguments: &[&str]) -> Run {
        self.check_edited(arguments, |_| {})
    }

    /// Checks this machine's snapshot after `edit`, for facts that a test cannot arrange.
    pub fn check_edited(&self, arguments: &[&str], edit: impl FnOnce(&mut Value)) -> Run {
        let mut snapshot = self.snapshot();
        snapshot["host"]["shm"] = serde_json::json!({"state": "skipped"});
        edit(&mut snapshot);
        let file = self.write("edited.json", snapshot.to_string());
        Run::of(
            self.command(arguments)
                .args(["--json", "--from", &file])
                .env_remove("CUDA_PREFLIGHT_SKIP"),
        )
        .into_report()
    }
}

/// A live process for a simulated GPU to name.
pub struct Sleeper(pub Child);

impl Sleeper {
    pub fn start() -> Self {
        Self(Command::new("sleep").arg("54321").spawn().unwrap())
    }
}

impl Drop for Sleeper {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A generated file in the repository matches `contents`, or is written under `UPDATE_DOCS`.
#[track_caller]
pub fn assert_current(relative: &str, contents: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(relative);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, contents).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == contents,
        "{relative} is stale: run UPDATE_DOCS=1 cargo test"
    );
}

/// `--assume` for each word of `facts`, with nothing probed.
pub fn assuming(facts: &str) -> Vec<&str> {
    facts.split_whitespace().flat_map(|fact| ["--assume", fact]).chain(["--no-probe"]).collect()
}

/// x86-64, unless the facts name a processor.
pub fn with_arch(facts: &str) -> String {
    if facts.contains("arch=") { facts.to_owned() } else { format!("arch=x86_64 {facts}") }
}

/// The report on a described x86-64 machine, for each word of `specs`.
pub fn described(facts: &str, specs: &str) -> Run {
    let facts = with_arch(facts);
    let mut arguments = assuming(&facts);
    arguments.extend(specs.split_whitespace().flat_map(|spec| ["--for", spec]));
    Machine::bare().check(&arguments)
}
