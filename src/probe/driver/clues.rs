//! Possible reasons why the driver does not start. They are gathered only then.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};

use super::module::module_files;
use crate::probe::files;
use crate::probe::host::own_status;
use crate::probe::loader::{Found, Loader};
use crate::probe::worker::LIBCUDA;
use crate::snapshot::{Card, Clues, Driver, NodeAccess, Origin};

pub fn gather(driver: &Driver, loader: &Loader) -> Clues {
    let asleep_seconds =
        clock_gettime(ClockId::Boottime).tv_sec - clock_gettime(ClockId::Monotonic).tv_sec;
    let addresses = driver.cards.items().iter().map(|card| card.address.clone());
    Clues {
        control_node: access_to("/dev/nvidiactl"),
        uvm_node: access_to("/dev/nvidia-uvm"),
        secure_boot: secure_boot(),
        module_files: if driver.kernel_module.is_absent() { module_files() } else { None },
        has_slept: asleep_seconds > 2,
        seccomp: own_status("Seccomp").is_some_and(|mode| mode != "0"),
        fabric_manager_runs: fabric_manager_runs(),
        silent_cards: addresses.filter(|address| is_silent(address)).collect(),
        hosts_libcuda: libcuda_of_version(driver, loader),
        wsl_libcuda: Path::new("/usr/lib/wsl/lib/libcuda.so.1").exists(),
        folder_off_path: if driver.libcuda.is_absent() { folder_off_path() } else { None },
    }
}

/// Beside nvidia-smi, or where GKE, Colab and Google's COS put the driver.
fn folder_off_path() -> Option<String> {
    let smi = which::which("nvidia-smi").ok().map(files::real);
    let beside_smi = smi.as_ref().and_then(|smi| smi.parent()?.parent());
    let roots = ["/usr/local/nvidia", "/var/lib/nvidia"].map(Path::new);
    let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let in_root = |root: &Path| ["lib64", &multiarch, "lib"].map(|folder| root.join(folder));
    let folders = beside_smi.into_iter().chain(roots).flat_map(in_root);
    let has_driver = |folder: &PathBuf| {
        // Another system's C library, first on the path, would break every program.
        Found { path: folder.join(LIBCUDA), origin: Origin::LibraryPath }.is_candidate()
            && !folder.join("libc.so.6").exists()
    };
    folders.chain(["/usr/lib64-nvidia".into()]).find(has_driver).map(files::text)
}

fn fabric_manager_runs() -> bool {
    let processes = files::entries("/proc");
    let mut names = processes.iter().filter_map(|process| files::read_text(process.join("comm")));
    names.any(|name| name.starts_with("nv-fabricmanage"))
}

fn libcuda_of_version(driver: &Driver, loader: &Loader) -> Option<String> {
    let suffix = format!(".so.{}", driver.version.as_ref()?);
    let mut copies = loader.find_all(LIBCUDA).map(|found| found.path);
    copies.find(|path| files::name(&files::real(path)).ends_with(&suffix)).map(files::text)
}

/// A cgroup's refusal is EPERM, where that of the file's mode is EACCES.
fn access_to(node: &str) -> NodeAccess {
    match File::options().read(true).write(true).open(node) {
        Ok(_) => NodeAccess::Open,
        Err(error) if error.kind() == ErrorKind::NotFound => NodeAccess::Missing,
        Err(error) if Errno::from_io_error(&error) == Some(Errno::PERM) => NodeAccess::Revoked,
        Err(error) if Errno::from_io_error(&error) == Some(Errno::ACCESS) => NodeAccess::Denied,
        Err(_) => NodeAccess::Unknown,
    }
}

/// A process reaches a GPU only through its device node. A container is given just the nodes of its
/// own GPUs, and a cgroup or a file's mode refuses the others.
pub fn has_blocked_gpu(cards: &[Card]) -> bool {
    const GPU_NODES: usize = 255;
    // Asks without opening, which would wake each GPU.
    let is_ours = |node: &String| {
        Path::new(node).exists()
            && !matches!(access(node, Access::READ_OK), Err(Errno::PERM | Errno::ACCESS))
    };
    let nodes = (0..GPU_NODES).map(|number| format!("/dev/nvidia{number}")).filter(is_ours);
    nodes.count() < cards.iter().filter(|card| card.has_nvidias_driver()).count()
}

fn secure_boot() -> bool {
    let mut variables = files::entries("/sys/firmware/efi/efivars")
        .into_iter()
        .filter(|path| files::name(path).starts_with("SecureBoot-"));
    variables.any(|path| files::read(path).is_ok_and(|bytes| bytes.last() == Some(&1)))
}

/// A card that has left the bus reads as all ones. So does a healthy SR-IOV virtual function.
fn is_silent(address: &str) -> bool {
    let device = Path::new("/sys/bus/pci/devices").join(address);
    if device.join("physfn").symlink_metadata().is_ok() {
        return false;
    }
    let mut vendor = [0; 2];
    let config = File::open(device.join("config"));
    config.and_then(|mut config| config.read_exact(&mut vendor)).is_ok() && vendor == [0xff; 2]
}
