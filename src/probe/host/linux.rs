//! What /proc and the kernel say.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::kernel_driver::System;
use super::network;
use super::{OtherProcess, resources};
use crate::probe::files;
use crate::snapshot::{Card, Container, Fact, Host, KernelModule, Os};
use crate::util::units::Size;

pub fn describe() -> Host {
    let system = rustix::system::uname();
    let kernel = system.release().to_string_lossy().into_owned();
    let container = resources::container();
    let os_release = files::read_text("/etc/os-release").unwrap_or_default();
    Host {
        name: name_in(container),
        os: if kernel.to_lowercase().contains("microsoft") { Os::Wsl } else { Os::Linux },
        kernel: Some(kernel),
        distribution: [words_of(&os_release, "ID="), words_of(&os_release, "ID_LIKE=")].concat(),
        distribution_version: words_of(&os_release, "VERSION_ID=").pop(),
        root: rustix::process::geteuid().is_root(),
        shm: resources::shared_memory(),
        container,
        tegra: Path::new("/etc/nv_tegra_release").exists(),
        infiniband: resources::infiniband(container),
        ports: network::adapters(container).iter().flat_map(|one| network::ports(one)).collect(),
        interfaces: network::interfaces(),
        folders: resources::folders(),
        ..Host::default()
    }
}

pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// A pod's host name is its own. It learns its node's only if its spec passes it in.
fn name_in(container: Option<Container>) -> String {
    let node = std::env::var("NODE_NAME").ok().filter(|name| !name.is_empty());
    node.filter(|_| container == Some(Container::Kubernetes)).unwrap_or_else(name)
}

fn words_of(os_release: &str, key: &str) -> Vec<String> {
    let value = os_release.lines().find_map(|line| line.strip_prefix(key)).unwrap_or("");
    value.trim_matches(['"', '\'']).split_whitespace().map(str::to_owned).collect()
}

pub fn cards() -> Fact<Vec<Card>> {
    System::at("/").cards()
}

pub fn has_nvswitch() -> bool {
    System::at("/").has_nvswitch()
}

pub fn kernel_module() -> Fact<KernelModule> {
    System::at("/").module()
}

pub fn own_status(field: &str) -> Option<String> {
    field_of("/proc/self/status", field)
}

/// Memory that can be had without swapping, the page cache included.
pub fn available_memory() -> Option<Size> {
    field_of("/proc/meminfo", "MemAvailable")?.parse().ok()
}

/// What one NUMA node would give back: file pages, and the kernel's own caches.
pub fn reclaimable_memory(node: u32) -> Option<Size> {
    let file = format!("/sys/devices/system/node/node{node}/meminfo");
    let size = |name| field_of(&file, &format!("Node {node} {name}"))?.parse::<Size>().ok();
    let files = size("Active(file)")?.plus(size("Inactive(file)")?);
    Some(files.plus(size("KReclaimable").unwrap_or_default()))
}

/// How many GPUs the driver has to start. Listing this folder does not wake them.
pub fn started_gpus() -> usize {
    files::entries("/proc/driver/nvidia/gpus").len()
}

/// The value on a `Name: value` line.
fn field_of(path: impl AsRef<Path>, name: &str) -> Option<String> {
    files::read_text(path)?
        .lines()
        .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

pub fn program(pid: u32) -> Option<OtherProcess> {
    let folder = Path::new("/proc").join(pid.to_string());
    let parent = field_of(folder.join("status"), "PPid")?.parse().ok()?;
    let file = fs::read_link(folder.join("exe")).unwrap_or_default();
    // Not `comm` first: a process can write its own title, arguments and all, there.
    let name = Some(files::name(&file))
        .filter(|name| !name.is_empty())
        .or_else(|| files::read_text(folder.join("comm")))?;
    let name = name.split_whitespace().next().unwrap_or_default().to_owned();
    // Reading it takes a lock that a process stuck in the driver may hold, so only Python's is read.
    let arguments =
        name.starts_with("python").then(|| files::read_text(folder.join("cmdline"))).flatten();
    let arguments =
        arguments.unwrap_or_default().split_terminator('\0').map(str::to_owned).collect();
    let user = field_of(folder.join("status"), "Uid")?.split_whitespace().next()?.parse().ok();
    let of_other_user = user != Some(rustix::process::getuid().as_raw());
    Some(OtherProcess { pid, parent, name, file, arguments, of_other_user })
}

/// Not the file behind any links, which has left its virtual environment.
pub fn path_as_started(program: &OtherProcess) -> Option<PathBuf> {
    let folder = Path::new("/proc").join(program.pid.to_string());
    let variables = files::read(folder.join("environ")).unwrap_or_default();
    let variable = |name: &str| {
        variables
            .split(|byte| *byte == 0)
            .find_map(|entry| entry.strip_prefix(name.as_bytes()))
            .map(OsStr::from_bytes)
    };
    let started_in = fs::read_link(folder.join("cwd")).unwrap_or_default();
    let found = which::which_in(program.arguments.first()?, variable("PATH="), started_in).ok();
    found.or(Some(program.file.clone())).filter(|path| path.is_file())
}
