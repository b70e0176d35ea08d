//! A libcuda or NVML that is missing, damaged, or not the running driver's.

use crate::judge::checks::cuda_errors as errors;
use crate::judge::checks::gpu;
use crate::judge::fixes::{self, driver as fix};
use crate::judge::stack::Stack;
use crate::report::symptoms::{FORWARD_COMPATIBILITY, STUB_IN_NUMBA, UNSUPPORTED_COMBINATION};
use crate::report::{Condition, Finding, Fix, JobNeed, Step, codes};
use crate::snapshot::{Cause, DriverLibrary, Failure, Os, Outcome, folder_of};
use crate::util::text;

pub fn missing(stack: &Stack) -> Finding {
    let (machine, driver) = (stack.machine, &stack.machine.driver);
    let library = if machine.host.os == Os::Windows { "nvcuda.dll" } else { "libcuda.so.1" };
    if let Some(version) = &driver.version {
        return codes::DRIVER_MISSING
            .fail("The driver's CUDA library is not installed.")
            .detail(format!("Driver {version} is running, but {library} was not found."))
            .fix(fix::install(stack, "the complete driver"));
    }
    let addresses = text::list(driver.cards.items().iter().map(|card| &card.address));
    let evidence = if !addresses.is_empty() {
        format!("There is an NVIDIA GPU at {addresses}, but {library} was not found.")
    } else if !machine.gpus.items().is_empty() {
        format!("There is an NVIDIA GPU, but {library} was not found.")
    } else if machine.host.tegra {
        format!("This is a Jetson, but {library} was not found.")
    } else if machine.host.os == Os::Wsl {
        format!("WSL has no {library}. Windows has no NVIDIA driver, or this is WSL 1.")
    } else {
        return gpu::none_present(stack);
    };
    codes::DRIVER_MISSING
        .fail("The NVIDIA driver is not installed.")
        .detail(evidence)
        .fix(fix::install(stack, "the driver"))
}

pub fn damaged(stack: &Stack, failure: &Failure) -> Finding {
    let fix = match stack.machine.host.container {
        Some(_) => Fix::advice(
            "Delete the empty libcuda and libnvidia files from the image. Build it without the \
             NVIDIA runtime, and start it with its GPUs.",
        ),
        None => fix::reinstall(stack),
    };
    let finding = codes::DRIVER_LIBRARY_BROKEN
        .fail("The driver's CUDA library is damaged.")
        .detail(format!("Error: {failure}"))
        .fix(fix);
    // The usual error is the loader's, and this file did load.
    if failure.cause == Cause::MissingSymbol { finding.without_symptoms() } else { finding }
}

/// Stubs before CUDA 11.1 return other codes, but lie in the same folder.
pub fn is_stub(path: &str, start: &Outcome) -> bool {
    start.code() == Some(errors::STUB_LIBRARY)
        || (start.code().is_some() && folder_of(path).ends_with("/stubs"))
}

pub fn stub(stack: &Stack, library: &DriverLibrary) -> Finding {
    codes::DRIVER_STUB
        .fail("A placeholder (stub) library is loaded instead of the driver.")
        .detail("It is part of the CUDA toolkit, and is only for building programs.")
        .detail(format!("Stub: {}", library.path))
        .fix(stop_loading(stack, &library.path, "the stubs folder"))
}

pub fn stub_under_link_name(stack: &Stack) -> Option<Finding> {
    let other = stack.machine.driver.link_name.as_ref()?;
    if !is_stub(&other.path, &other.cuda) {
        return None;
    }
    Some(
        codes::DRIVER_STUB
            .warn("Some programs will load a placeholder (stub) instead of the driver.")
            .detail(
                "Numba and a few others load libcuda.so, which is the stub. Most programs work.",
            )
            .detail(format!("Stub: {}", other.path))
            .typical(STUB_IN_NUMBA)
            .fix(stop_loading(stack, &other.path, "the stubs folder")),
    )
}

/// Stops the loader from finding a libcuda that is not the driver's.
fn stop_loading(stack: &Stack, library: &str, what: &str) -> Fix {
    let (machine, folder) = (stack.machine, folder_of(library));
    if let Some(step) = fixes::remove_from_path(machine, "LD_LIBRARY_PATH", folder) {
        return Fix::new(format!("Remove {what} from LD_LIBRARY_PATH."), [step]);
    }
    let folder = machine.host.shell.word(folder);
    Fix::new(
        format!(
            "Remove {what} from the file that this command prints. If it prints nothing, delete \
             {library} instead. Then run ldconfig as root."
        ),
        [Step::Run(format!("grep -rF {folder} /etc/ld.so.conf /etc/ld.so.conf.d"))],
    )
}

pub fn mismatch(stack: &Stack, library: Option<&DriverLibrary>) -> Finding {
    let module = stack.machine.driver.kernel_module.known();
    codes::DRIVER_LIBRARY_MISMATCH
        .fail("The driver's libraries do not match the running driver.")
        .details(module.map(|module| format!("The running kernel module is {}.", module.version)))
        .details(library.map(|library| format!("Library: {}", library.file)))
        .fix(fix::reboot("If the driver was just updated, reboot."))
        .fix(fix::reinstall(stack))
}

/// CUDA runs, so only what calls NVML breaks: nvidia-smi, and NCCL between GPUs.
pub fn nvml_mismatch(stack: &Stack) -> Option<Finding> {
    let driver = &stack.machine.driver;
    if driver.nvml.code() != Some(errors::NVML_VERSION_MISMATCH) {
        return None;
    }
    let finding = mismatch(stack, driver.libnvml.known())
        .detail("CUDA still works. nvidia-smi and jobs on several GPUs (NCCL) do not.");
    let uses_several = stack.used_gpus().count() > 1;
    Some(finding.needed(JobNeed::unless_known(uses_several, Condition::UsesSeveralGpus)))
}

pub fn forward_compat(stack: &Stack, library: &DriverLibrary) -> Finding {
    let driver = &stack.machine.driver;
    let (reason, symptom) = if driver.cuda.code() == Some(errors::COMPAT_NOT_SUPPORTED) {
        ("Only data center GPUs allow a newer libcuda (error 804).", FORWARD_COMPATIBILITY)
    } else {
        ("They do not work together (error 803).", UNSUPPORTED_COMBINATION)
    };
    let versions = library.version.as_ref().zip(driver.version.as_ref());
    let hosts = driver.clues.as_ref().and_then(|clues| clues.hosts_libcuda.as_deref());
    let use_hosts = hosts.filter(|path| *path != library.path).map(|path| {
        let step = Step::PrependPath("LD_LIBRARY_PATH", folder_of(path).to_owned());
        Fix::new("Use the libcuda of the host's driver.", [step])
    });
    codes::FORWARD_COMPAT_MISMATCH
        .fail("The libcuda that is loaded does not belong to the host's driver.")
        .details(
            versions.map(|(own, host)| format!("The library is {own}, and the driver is {host}.")),
        )
        .detail(reason)
        .detail(format!("Library: {}", library.path))
        .typical(symptom)
        .fixes(use_hosts)
        .fix(stop_loading(stack, &library.path, "that library's folder"))
        .fix(Fix::advice("Use an image whose CUDA version is not newer than the host's driver."))
}
