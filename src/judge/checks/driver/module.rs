//! Why the driver's kernel module is not loaded, or finds no GPU. A guess is called "likely".

use crate::judge::fixes::driver::{self as fix, kernel};
use crate::judge::stack::Stack;
use crate::report::symptoms::KEY_REJECTED;
use crate::report::{Finding, Fix, Step, codes};
use crate::snapshot::{DriverLibrary, ModuleBuilder, ModuleFiles};

pub fn not_loaded(stack: &Stack, library: &DriverLibrary) -> Finding {
    let clues = stack.machine.driver.clues.clone().unwrap_or_default();
    let headline = match &library.version {
        Some(version) => format!("Driver {version} is installed, but it is not running."),
        None => "The driver is installed, but it is not running.".to_owned(),
    };
    let finding = codes::DRIVER_NOT_LOADED.fail(headline);
    // An image's files say nothing about the host's kernel.
    let files = clues.module_files.as_ref().filter(|_| stack.machine.host.container.is_none());
    if let Some(files) = files.filter(|files| !files.for_this_kernel) {
        return not_built(stack, library, files, finding);
    }
    if clues.secure_boot && !files.is_some_and(is_signed_by_ubuntu) {
        return rejected_by_secure_boot(stack, files, finding);
    }
    // nouveau takes a card whenever NVIDIA's module cannot, so it is the cause only if nothing else is.
    if let Some(finding) = other_driver(stack) {
        return finding;
    }
    let load = Step::as_root("modprobe nvidia");
    finding
        .detail("Its kernel module is not loaded.")
        .temporary()
        .fix(
            Fix::new("Load the module. The command prints the reason if it fails.", [load])
                .on_host(),
        )
        .fix(fix::reboot("If you have just installed the driver, reboot."))
}

fn is_signed_by_ubuntu(files: &ModuleFiles) -> bool {
    !files.prebuilt.is_empty() && files.builder == ModuleBuilder::Nothing
}

fn not_built(
    stack: &Stack,
    library: &DriverLibrary,
    files: &ModuleFiles,
    finding: Finding,
) -> Finding {
    let host = &stack.machine.host;
    let running = host.kernel.as_deref().unwrap_or_default();
    let other = files.for_other_kernels.last().map(|other| format!(", only for {other}"));
    let finding = finding
        .detail(format!(
            "It is not built for your Linux kernel, {running}{}.",
            other.unwrap_or_default()
        ))
        .fixes(kernel::provide_module(host, files, library.version.as_ref()))
        .fix(fix::reinstall(stack));
    // DKMS and akmods build a missing module while the machine boots.
    if files.can_build() && other_driver(stack).is_none() { finding.temporary() } else { finding }
}

fn rejected_by_secure_boot(
    stack: &Stack,
    files: Option<&ModuleFiles>,
    finding: Finding,
) -> Finding {
    let finding = finding
        .detail("Its kernel module is not loaded, likely because Secure Boot rejects it.")
        .typical(KEY_REJECTED)
        .fix(kernel::register_key(&stack.machine.host, files))
        .fix(Fix::advice("Turn Secure Boot off in the BIOS settings."));
    match other_driver(stack) {
        Some(other) => finding.detail(other.headline).fixes(other.fixes),
        // A machine whose key is registered looks the same while it boots.
        None => finding.temporary(),
    }
}

/// Every card is taken by another kernel driver.
pub fn other_driver(stack: &Stack) -> Option<Finding> {
    let cards = stack.machine.driver.cards.items();
    if cards.iter().any(|card| card.bound_to.as_ref().is_none_or(|owner| owner == "nvidia")) {
        return None;
    }
    let card = cards.first()?;
    let owner = card.bound_to.as_ref()?;
    let finding = codes::DRIVER_NOT_LOADED
        .fail(format!("Another driver, {owner}, is using the GPU."))
        .detail(format!("So NVIDIA's driver cannot use it. The GPU is at {}.", card.address));
    if owner.starts_with("vfio") {
        return Some(finding.fix(Fix::advice(
            "The GPU is reserved for a virtual machine. Remove it from the ids of vfio-pci, then \
             reboot.",
        )));
    }
    Some(finding.fix(kernel::block(&stack.machine.host, owner)))
}

pub fn proprietary_on_blackwell(stack: &Stack) -> Option<Finding> {
    let machine = stack.machine;
    let module = machine.driver.kernel_module.known()?;
    if module.open || !machine.gpus.items().is_empty() {
        return None;
    }
    let (card, _) =
        stack.hardware().into_iter().find(|(_, family)| family.major >= fix::FIRST_OPEN_ONLY)?;
    Some(
        codes::OPEN_MODULE_NEEDED
            .fail("This GPU needs the \"open\" version of the driver.")
            .detail(format!("The proprietary driver {} does not support {card}.", module.version))
            .fix(fix::install_open(stack, &module.version)),
    )
}
