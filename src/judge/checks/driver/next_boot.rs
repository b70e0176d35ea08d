//! A driver that works now, and will not after the next reboot.

use crate::judge::fixes::driver::{self as fix, kernel};
use crate::judge::stack::Stack;
use crate::report::{Finding, Fix, JobNeed, codes};
use crate::snapshot::{ModuleBuilder, ModuleFiles, NextBoot, Os};
use crate::util::units::{Capability, Version};

/// The open module needs a processor that GPUs have from Turing on.
const FIRST_FOR_OPEN: Capability = Capability::new(7, 5);

pub fn fault(stack: &Stack) -> Option<Finding> {
    let (host, driver) = (&stack.machine.host, &stack.machine.driver);
    let is_running = driver.kernel_module.known().is_some() || !stack.gpus.is_empty();
    if !is_running || host.container.is_some() || host.os != Os::Linux || stack.is_tegra() {
        return None;
    }
    let next = driver.next_boot.as_ref();
    losing_gpu(stack, next).or_else(|| match &next?.without_module {
        Some(files) => without_module(stack, next?, files),
        None => of_other_version(stack, next?),
    })
}

/// A forward-compatibility libcuda is newer than the driver on purpose.
fn libraries_on_disk<'a>(stack: &Stack<'a>) -> Option<&'a Version> {
    let driver = &stack.machine.driver;
    let mut libraries =
        [&driver.libnvml, &driver.libcuda].into_iter().filter_map(|own| own.known());
    libraries.find_map(|own| own.version.as_ref().filter(|_| !own.file.contains("compat")))
}

fn likely(stack: &Stack, next: &NextBoot) -> String {
    match stack.machine.host.kernel.as_ref() == Some(&next.kernel) {
        true => format!("this Linux kernel, {}", next.kernel),
        false => format!("the Linux kernel {}, which is likely to boot next", next.kernel),
    }
}

fn without_module(stack: &Stack, next: &NextBoot, files: &ModuleFiles) -> Option<Finding> {
    let can_build = files.can_build();
    let why = match (files.builder, next.builds_at_boot) {
        (_, Some(true)) if can_build => return None,
        (_, None) if can_build => "It may be built while the machine boots.",
        _ if can_build => "Its build failed or never ran, and nothing builds it at boot.",
        (ModuleBuilder::Nothing, _) => "Nothing here builds one.",
        _ => "It cannot be built without that kernel's headers.",
    };
    let is_likely_built = can_build && next.builds_at_boot.is_none();
    let verb = if is_likely_built { "may" } else { "will" };
    let finding = codes::DRIVER_FAILS_AFTER_REBOOT
        .warn(format!("The driver {verb} be gone after the next reboot."))
        .detail(format!("There is no NVIDIA module for {}.", likely(stack, next)))
        .detail(why)
        .fixes(kernel::provide_before_reboot(
            &stack.machine.host,
            files,
            libraries_on_disk(stack),
            &next.kernel,
        ));
    let finding = finding.or_advise("Before you reboot, install the driver's module for that kernel, from where your driver came.");
    Some(if is_likely_built { finding.needed(JobNeed::No) } else { finding })
}

fn of_other_version(stack: &Stack, next: &NextBoot) -> Option<Finding> {
    let (module, libraries) = next.module_version.as_ref().zip(libraries_on_disk(stack))?;
    (module != libraries).then(|| {
        codes::DRIVER_FAILS_AFTER_REBOOT
            .warn("The driver will not work after the next reboot.")
            .detail(format!("Its libraries are {libraries}, but {module} is the module for {}.", likely(stack, next)))
            .fix(Fix::advice("Before you reboot, finish the update of the driver, so that both have one version."))
            .fix(fix::reinstall(stack))
    })
}

fn losing_gpu(stack: &Stack, next: Option<&NextBoot>) -> Option<Finding> {
    let driver = &stack.machine.driver;
    let on_disk =
        next.and_then(|next| next.module_version.as_ref()).or(libraries_on_disk(stack))?;
    let loaded = driver.kernel_module.known();
    // What is loaded now has shown which GPUs it runs.
    let is_update = Some(on_disk) != loaded.map(|own| &own.version).or(driver.version.as_ref());
    let is_open =
        next.and_then(|next| next.is_open).filter(|open| Some(*open) != loaded.map(|own| own.open));
    stack.hardware().into_iter().find_map(|(model, capability)| {
        let finding = codes::DRIVER_FAILS_AFTER_REBOOT
            .warn(format!("After the next reboot, the driver will not support {model}."));
        let last = stack.matrix.architectures.get(capability)?.last_driver;
        if let Some(last) = last.filter(|last| is_update && on_disk.major() > *last) {
            let detail =
                format!("Driver {on_disk} is installed, and the last one for this GPU is {last}.");
            return Some(finding.detail(detail).fix(fix::downgrade(stack, last)));
        }
        match is_open? {
            false if capability.major >= fix::FIRST_OPEN_ONLY => {
                let finding = finding.detail(
                    "The proprietary module is installed, and this GPU needs the open one.",
                );
                Some(finding.fix(fix::install_open(stack, on_disk)))
            }
            true if capability < FIRST_FOR_OPEN => {
                let finding = finding.detail(
                    "The open module is installed, and this GPU needs the proprietary one.",
                );
                Some(finding.fix(fix::install(stack, "the proprietary driver")))
            }
            _ => None,
        }
    })
}
