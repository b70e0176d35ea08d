//! Why a container has no working GPU, where the problem is how it was started.

use crate::judge::fixes::container as fix;
use crate::judge::stack::Stack;
use crate::report::symptoms::NVML_UNKNOWN_ERROR;
use crate::report::{Finding, codes};
use crate::snapshot::{Container, Driver, NodeAccess, Os, Outcome, Snapshot};

/// For a libcuda that is absent, or real and without GPUs.
pub fn why_no_gpu(stack: &Stack) -> Option<Finding> {
    let (machine, driver) = (stack.machine, &stack.machine.driver);
    let container = machine.host.container?;
    if driver.libcuda.is_absent() && !machine.gpus.items().is_empty() {
        return Some(without_compute(machine, container));
    }
    if control_node(driver) == NodeAccess::Revoked && driver.libnvml.known().is_some() {
        return Some(
            codes::CONTAINER_NO_GPU
                .fail("The container has lost its GPUs.")
                .detail("Its cgroup now blocks /dev/nvidiactl, likely because systemd reloaded on the host.")
                .typical(NVML_UNKNOWN_ERROR)
                .fix(fix::restore_devices(container)),
        );
    }
    // Docker Desktop and sandboxed runtimes show nothing of the host.
    let host_may_have_gpu = driver.kernel_module.known().is_some()
        || !driver.cards.is_absent()
        || machine.host.os == Os::Wsl;
    if host_may_have_gpu && was_given_no_gpu(machine) {
        return Some(without_gpus(driver, container));
    }
    None
}

fn control_node(driver: &Driver) -> NodeAccess {
    driver.clues.as_ref().map_or(NodeAccess::Unknown, |clues| clues.control_node)
}

fn was_given_no_gpu(machine: &Snapshot) -> bool {
    let driver = &machine.driver;
    // The image has driver libraries of its own, and the host's module shows through.
    let lacks_nodes = control_node(driver) == NodeAccess::Missing
        && driver.kernel_module.known().is_some()
        && driver.nvml != Outcome::Ok;
    if driver.libcuda.known().is_some() && lacks_nodes {
        return true;
    }
    if driver.libnvml.known().is_some() {
        return driver.nvml == Outcome::Ok
            && machine.gpus.items().is_empty()
            && machine.variable("NVIDIA_VISIBLE_DEVICES") == Some("none");
    }
    match driver.libcuda.known() {
        Some(library) => {
            control_node(driver) != NodeAccess::Open && library.file.contains("compat")
        }
        None => true,
    }
}

fn without_compute(machine: &Snapshot, container: Container) -> Finding {
    let asked = machine.variable("NVIDIA_DRIVER_CAPABILITIES");
    codes::CONTAINER_NO_COMPUTE
        .fail("The container has the GPU, but not the driver's CUDA library.")
        .details(asked.map(|asked| format!("NVIDIA_DRIVER_CAPABILITIES is set to '{asked}'.")))
        .fixes(fix::give_compute(container))
}

fn without_gpus(driver: &Driver, container: Container) -> Finding {
    let module = driver.kernel_module.known();
    let finding = codes::CONTAINER_NO_GPU
        .fail("The container was started without GPUs.")
        .details(module.map(|module| format!("The host has driver {}.", module.version)))
        .fixes(fix::give_gpus(container));
    let cards = driver.cards.items();
    let host_lacks_driver = driver.kernel_module.is_absent()
        && !cards.is_empty()
        && cards.iter().all(|card| !card.has_nvidias_driver());
    if host_lacks_driver {
        return finding.detail("The host has no running driver either. Install one there first.");
    }
    finding
}
