//! Installing, updating and restarting the driver.

mod distribution;
mod fabric;
pub mod kernel;
mod packages;
pub mod parts;

use crate::judge::stack::Stack;
use crate::report::{Fix, Step};
use crate::snapshot::{Os, Snapshot};
use crate::util::units::Version;
pub use distribution::Distribution;
pub use fabric::{install_fabric_manager, without_switches};
use packages::Source;

const DOWNLOADS: &str = "https://www.nvidia.com/drivers";
const GUIDE: &str = "https://docs.nvidia.com/datacenter/tesla/driver-installation-guide/";
/// On Linux, GPUs from this compute capability on run only with the open module.
pub const FIRST_OPEN_ONLY: u16 = 10;

/// The last driver branch that supports every GPU here, if one has been dropped.
pub fn last_branch(stack: &Stack) -> Option<u32> {
    let last_driver = |(_, gpu)| stack.matrix.architectures.get(gpu)?.last_driver;
    stack.hardware().into_iter().filter_map(last_driver).min()
}

/// The oldest driver branch that supports every GPU here.
fn first_branch(stack: &Stack) -> Option<u32> {
    let first_driver = |(_, gpu)| stack.matrix.architectures.get(gpu)?.first_driver;
    stack.hardware().into_iter().filter_map(first_driver).max()
}

/// Whether the driver that the oldest GPU needs cannot run the newest.
fn needs_two_drivers(stack: &Stack) -> bool {
    let Some(last) = last_branch(stack) else { return false };
    // The open module supports no GPU that has been dropped.
    let needs_open = stack.machine.host.os == Os::Linux
        && stack.hardware().iter().any(|(_, gpu)| gpu.major >= FIRST_OPEN_ONLY);
    needs_open || first_branch(stack) > Some(last)
}

pub fn reinstall(stack: &Stack) -> Fix {
    install(stack, "the driver again")
}

/// Installs `what`, such as "the driver", in any version that supports the GPUs.
pub fn install(stack: &Stack, what: &str) -> Fix {
    let limit = last_branch(stack).map(|last| format!(" ({last} at most)"));
    install_from_branch(stack, &format!("{what}{}", limit.unwrap_or_default()), None)
}

/// None when no driver that new supports these GPUs.
pub fn upgrade(stack: &Stack, needed: Option<Version>) -> Option<Fix> {
    let last = last_branch(stack);
    let Some(needed) = needed else {
        let newest = known_branches(stack).next_back();
        return last.is_none().then(|| install_from_branch(stack, "the newest driver", newest));
    };
    let branch = match stack.machine.host.os {
        Os::Linux => needed.major(),
        Os::Windows | Os::Wsl => stack.matrix.cuda.branch_of(&needed),
    };
    let what = match last {
        Some(last) if branch > last => return None,
        Some(last) => format!("driver {needed} or newer (and {last} at most)"),
        None => format!("driver {needed} or newer"),
    };
    Some(install_from_branch(stack, &what, Some(branch)))
}

/// Goes back to the last branch that supports the GPUs.
pub fn downgrade(stack: &Stack, last: u32) -> Fix {
    install_from_branch(stack, &format!("driver {}", last_branch(stack).unwrap_or(last)), None)
}

/// Installs `what`, which is any driver that `accepts` is true for.
pub fn install_accepted(stack: &Stack, what: &str, accepts: impl Fn(&Version) -> bool) -> Fix {
    let last = last_branch(stack);
    let limit = last.map(|last| format!(" (and {last} at most)")).unwrap_or_default();
    let what = format!("{what}{limit}");
    // A package manager takes the newest driver of a branch.
    let is_accepted = |branch: &u32| accepts(&Version::new(&[*branch, 9999]));
    let Some(first) = known_branches(stack).rev().take_while(is_accepted).last() else {
        return Fix::advice(download(stack, &what)).on_host();
    };
    match last {
        Some(last) if first > last => Fix::advice(format!(
            "Use a newer GPU, or change the requirement. The last driver for this GPU is {last}."
        )),
        _ => install_from_branch(stack, &what, Some(first)),
    }
}

/// Changes the running driver's proprietary module for the open one.
pub fn install_open(stack: &Stack, running: &Version) -> Fix {
    let machine = stack.machine;
    if Distribution::of(&machine.host) != Distribution::Ubuntu || machine.driver.nvswitch {
        return install(stack, "the open driver");
    }
    let package = format!("nvidia-driver-{}-open", running.major());
    Fix::new("Install the open driver.", [Step::system_install([package]), Step::Reboot])
}

/// The driver branch of each CUDA release, the oldest first.
pub fn known_branches(stack: &Stack) -> impl DoubleEndedIterator<Item = u32> {
    stack.matrix.cuda.release.values().map(|row| row.linux_driver.major())
}

fn install_from_branch(stack: &Stack, what: &str, needed: Option<u32>) -> Fix {
    let host = &stack.machine.host;
    if needs_two_drivers(stack) {
        return Fix::advice(
            "No single driver supports all of these GPUs. Remove the oldest one, and check again.",
        );
    }
    if stack.is_tegra() {
        return Fix::advice("Install a newer JetPack. It includes the driver.").on_host();
    }
    let hints = hints(stack);
    if host.container.is_some() {
        return Fix::advice(format!("Install {what}.{hints} Do not install it in the image."))
            .on_host();
    }
    match host.os {
        Os::Windows => Fix::advice(download(stack, what)),
        Os::Wsl => Fix::new(
            format!(
                "Install {what} in Windows, not in WSL, from {DOWNLOADS} and restart WSL.{hints}"
            ),
            [Step::Reboot],
        ),
        Os::Linux => install_on_linux(stack, what, needed),
    }
}

fn download(stack: &Stack, what: &str) -> String {
    match hints(stack).as_str() {
        "" => format!("Install {what} from {DOWNLOADS}"),
        hints => format!("Install {what}.{hints} Get it from {DOWNLOADS}"),
    }
}

/// What someone must know who picks the driver by hand. Each sentence starts with a space.
fn hints(stack: &Stack) -> String {
    let machine = stack.machine;
    match (machine.host.os, last_branch(stack)) {
        (Os::Linux, _) if machine.driver.nvswitch => {
            " Install nvidia-fabricmanager of the same version too.".to_owned()
        }
        (Os::Windows | Os::Wsl, Some(last)) => {
            format!(" On Windows, versions up to {} count as {last}.", last.saturating_add(4))
        }
        _ => String::new(),
    }
}

fn install_on_linux(stack: &Stack, what: &str, needed: Option<u32>) -> Fix {
    let Some((source, steps)) = packages::install(stack, needed) else {
        return Fix::advice(format!(
            "Install {what}, then reboot.{} {}",
            hints(stack),
            where_to_get_it(stack)
        ));
    };
    let fabric = if stack.machine.driver.nvswitch { " with its fabric manager" } else { "" };
    let mut text = format!("Install {what}{fabric}, then reboot.");
    if source == Source::Nvidia {
        text.push_str(&format!(" First add NVIDIA's CUDA repository: see {GUIDE}"));
    }
    Fix::new(text, steps)
}

fn where_to_get_it(stack: &Stack) -> String {
    match (Distribution::of(&stack.machine.host), last_branch(stack)) {
        (Distribution::NixOs, _) if stack.machine.driver.nvswitch => {
            format!("{} Choose the version with hardware.nvidia.package.", fabric::ON_NIXOS)
        }
        (Distribution::NixOs, last) => format!(
            "In your NixOS configuration, add \"nvidia\" to services.xserver.videoDrivers. Set \
             hardware.graphics.enable to true and hardware.nvidia.open to {}. Choose the version \
             with hardware.nvidia.package.",
            last.is_none()
        ),
        (Distribution::Arch, Some(last)) => format!("It is nvidia-{last}xx-dkms in the AUR."),
        _ => format!("Get it from your Linux distribution or {DOWNLOADS}"),
    }
}

pub fn reboot(text: &str) -> Fix {
    Fix::new(text, [Step::Reboot]).on_host()
}

pub fn read_kernel_log(machine: &Snapshot) -> Fix {
    if machine.host.os != Os::Linux {
        return Fix::advice(
            "Open the Windows Event Viewer, and look for nvlddmkm errors under System.",
        );
    }
    let read = Step::as_root("dmesg | grep -iE 'nvrm|xid' | tail");
    Fix::new("Read the driver's error messages.", [read]).on_host()
}

pub fn read_fabric_log() -> Fix {
    let read = Step::as_root("journalctl -u nvidia-fabricmanager");
    Fix::new("Read the fabric manager's error messages.", [read]).on_host()
}
