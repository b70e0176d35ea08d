//! What NVML says of a GPU's clocks and links. Most GPUs do not support most of these questions.

use std::thread;
use std::time::Duration;

use nvml_wrapper::Device;
use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper_sys::bindings::{nvmlEccSramErrorStatus_t, nvmlGpuFabricInfo_t};

use super::{Questions, enter};
use crate::snapshot::{FabricFault, Gpu, Slowdown, Width};

/// `NVML_NVLINK_MAX_LINKS`.
const MAX_NVLINKS: u32 = 36;

pub fn read(device: &Device, questions: &mut Questions, gpu: &mut Gpu) {
    gpu.slowdown = slowdown(device, questions);
    let active =
        questions.ask("nvmlDeviceGetCurrPcieLinkWidth", || device.current_pcie_link_width());
    let total = questions.ask("nvmlDeviceGetMaxPcieLinkWidth", || device.max_pcie_link_width());
    gpu.pcie_width = active.zip(total).map(|(active, total)| Width { active, total });
    gpu.nvlinks = nvlinks(device, questions);
    // nvml-wrapper has this call only on Linux.
    #[cfg(target_os = "linux")]
    {
        use nvml_wrapper::enum_wrappers::device::GpuVirtualizationMode::Bare;
        let mode =
            questions.ask("nvmlDeviceGetVirtualizationMode", || device.virtualization_mode());
        gpu.is_virtualized = mode.is_some_and(|mode| mode != Bare);
    }
    let fabric = fabric(device);
    (gpu.is_in_fabric, gpu.fabric_fault) = (fabric == Some(Ok(())), fabric.and_then(Result::err));
    gpu.sram_threshold_exceeded = sram_threshold_exceeded(device);
}

/// Idling, the power cap and the driver's own thermal control are all normal.
fn slowdown(device: &Device, questions: &mut Questions) -> Option<Slowdown> {
    let call = "nvmlDeviceGetCurrentClocksThrottleReasons";
    let mut reasons = || questions.ask(call, || device.current_throttle_reasons());
    let first = reasons()?;
    if first.contains(ThrottleReasons::HW_THERMAL_SLOWDOWN) {
        return Some(Slowdown::Thermal);
    }
    if first.contains(ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN) {
        return Some(Slowdown::PowerBrake);
    }
    if !first.contains(ThrottleReasons::HW_SLOWDOWN) {
        return None;
    }
    // nvml.h: it may also show while the clocks change, as they do when a GPU wakes up.
    thread::sleep(Duration::from_millis(100));
    reasons()?.contains(ThrottleReasons::HW_SLOWDOWN).then_some(Slowdown::Other)
}

fn nvlinks(device: &Device, questions: &mut Questions) -> Option<Width> {
    let is_active = |link| {
        questions.ask("nvmlDeviceGetNvLinkState", || device.link_wrapper_for(link).is_active())
    };
    let states: Vec<bool> = (0..MAX_NVLINKS).filter_map(is_active).collect();
    let active = states.iter().filter(|is_active| **is_active).count() as u32;
    (!states.is_empty()).then_some(Width { active, total: states.len() as u32 })
}

/// None for a GPU that has none to join.
fn fabric(device: &Device) -> Option<Result<(), FabricFault>> {
    let call = device.nvml().lib().nvmlDeviceGetGpuFabricInfo.as_ref().ok()?;
    enter(None, "nvmlDeviceGetGpuFabricInfo");
    // SAFETY: the handle is live, and the structure is integers, for which zero is valid.
    let (code, info) = unsafe {
        let mut info: nvmlGpuFabricInfo_t = std::mem::zeroed();
        (call(device.handle(), &mut info), info)
    };
    // nvmlGpuFabricState_t. The status counts only once the state is 3, completed.
    match (code, info.state, info.status) {
        (0, 1, _) => Some(Err(FabricFault::NotStarted)),
        (0, 2, _) => Some(Err(FabricFault::InProgress)),
        (0, 3, 0) => Some(Ok(())),
        // Also "not supported": with this state, the driver says that of a degraded GPU.
        (0, 3, _) => Some(Err(FabricFault::Failed)),
        _ => None,
    }
}

fn sram_threshold_exceeded(device: &Device) -> bool {
    let Ok(call) = &device.nvml().lib().nvmlDeviceGetSramEccErrorStatus else { return false };
    enter(None, "nvmlDeviceGetSramEccErrorStatus");
    // SAFETY: as above. The version is the structure's size with a 1 in the top byte.
    unsafe {
        let mut status: nvmlEccSramErrorStatus_t = std::mem::zeroed();
        status.version = size_of_val(&status) as u32 | 1 << 24;
        call(device.handle(), &mut status) == 0 && status.bThresholdExceeded != 0
    }
}
