//! The fabric manager, which starts only beside a driver of its own version.
//!
//! Sources: NVIDIA's fabric manager guide, and its gpu-driver-container for the package names.

use super::distribution::Distribution;
use super::kernel;
use crate::judge::stack::Stack;
use crate::report::{Fix, Step};
use crate::util::units::Version;

/// From this branch on, NVIDIA's package has the same name on every system.
const ONE_NAME_SINCE: u32 = 580;
const PACKAGE: &str = "nvidia-fabricmanager";
/// The option brings the data center driver with its fabric manager.
pub const ON_NIXOS: &str = "In your NixOS configuration, set hardware.nvidia.datacenter.enable.";

/// For a virtual machine that was given GPUs without their switches, where the fabric manager
/// cannot start. None anywhere else.
pub fn without_switches(stack: &Stack) -> Option<Vec<Fix>> {
    let (machine, driver) = (stack.machine, &stack.machine.driver);
    let cards = driver.cards.known()?;
    let is_running = driver.clues.as_ref().is_some_and(|clues| clues.fabric_manager_runs);
    if driver.nvswitch || is_running || !machine.gpus.items().iter().any(|gpu| gpu.is_virtualized) {
        return None;
    }
    let ask = Fix::advice(
        "Ask the provider of this virtual machine to set up the links. The fabric manager cannot \
         start here, because the machine has no NVSwitch.",
    );
    let alone = (cards.len() == 1).then(|| kernel::turn_nvlink_off(&machine.host));
    Some(alone.into_iter().chain([ask]).collect())
}

/// Installs and starts it for the driver that is running.
pub fn install_fabric_manager(stack: &Stack) -> Fix {
    let distribution = Distribution::of(&stack.machine.host);
    let version = stack.machine.driver.version.as_ref();
    let mut text = format!("Install and start {PACKAGE}.");
    text.extend(version.map(|own| format!(" It must be version {own}.")));
    if distribution == Distribution::NixOs {
        return Fix::advice(format!("{text} {ON_NIXOS}"));
    }
    let start = Step::as_root(format!("systemctl enable --now {PACKAGE}"));
    let Some(package) = version.and_then(|version| exact_package(distribution, version)) else {
        return Fix::new(text, [start]).on_host();
    };
    text.push_str(" NVIDIA's CUDA repository has it.");
    if let Some(branch @ ONE_NAME_SINCE..) = version.map(Version::major)
        && distribution == Distribution::Ubuntu
    {
        text.push_str(&format!(" For Ubuntu's own -server driver, use {PACKAGE}-{branch}."));
    }
    let packages = [vec![package], subnet_manager(stack)].concat();
    Fix::new(text, [Step::SystemInstall(packages), start])
}

fn exact_package(distribution: Distribution, version: &Version) -> Option<String> {
    let branch = version.major();
    let (deb, rpm) = if branch >= ONE_NAME_SINCE {
        (PACKAGE.to_owned(), PACKAGE)
    } else {
        (format!("{PACKAGE}-{branch}"), "nvidia-fabric-manager")
    };
    match distribution {
        Distribution::Ubuntu | Distribution::Debian => Some(format!("{deb}={version}*")),
        Distribution::RhelWithStreams | Distribution::Rhel | Distribution::Fedora => {
            Some(format!("{rpm}-{version}"))
        }
        Distribution::Suse => Some(format!("{rpm}={version}")),
        Distribution::Arch | Distribution::NixOs | Distribution::Unknown => None,
    }
}

/// The packages to install together with a driver from NVIDIA's repository.
pub fn beside_driver(stack: &Stack, last_branch: Option<u32>) -> Vec<String> {
    let package = match (Distribution::of(&stack.machine.host), last_branch) {
        // Elsewhere a pin, a stream or a lock keeps it on the driver's branch.
        (Distribution::Suse, Some(last)) => format!("{PACKAGE}<{}", last.saturating_add(1)),
        _ => PACKAGE.to_owned(),
    };
    [vec![package], subnet_manager(stack)].concat()
}

/// Blackwell's switches need these too.
pub fn subnet_manager(stack: &Stack) -> Vec<String> {
    const BLACKWELL: u16 = 10;
    if stack.hardware().iter().all(|(_, gpu)| gpu.major < BLACKWELL) {
        return Vec::new();
    }
    vec!["nvlsm".to_owned(), "infiniband-diags".to_owned()]
}

/// Not `--now`: it cannot start before the new driver runs.
pub fn start_at_boot() -> Step {
    Step::as_root(format!("systemctl enable {PACKAGE}"))
}
