//! Does the active toolkit suit the GPUs and the driver?

use super::driver;
use crate::judge::fixes::{driver as driver_fix, toolkit as fix};
use crate::judge::stack::Stack;
use crate::matrix::DriverFit;
use crate::report::{CheckId, Diagnostics, Finding, Fix, Severity, Status, Step, codes, in_order};
use crate::snapshot::{FactKey, Origin, Os, Ptxas, Toolkit, Trial};
use crate::util::text;
use crate::util::units::{Capability, Version};

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    let (status, summary) = summary(stack);
    diagnostics.row(CheckId::Toolkit, status, summary);
    diagnostics.extend(stale_variable(stack));
    let Some(toolkit) = stack.toolkit else { return };
    if let Some(cuda) = &toolkit.version {
        diagnostics.extend(version_faults(stack, toolkit, cuda));
        diagnostics.extend(newer_than_table(stack, cuda));
    }
    diagnostics.extend(without_libdevice(stack, toolkit));
}

fn summary(stack: &Stack) -> (Status, String) {
    let version = |toolkit: &Toolkit| {
        toolkit.version.as_ref().map_or("unknown version".to_owned(), ToString::to_string)
    };
    let all = &stack.machine.toolkits;
    let others = text::join(all.items().iter().filter(|other| !other.active).map(version), ", ");
    let Some(toolkit) = stack.toolkit else {
        if others.is_empty() {
            return super::row_without(stack, FactKey::Cuda, all);
        }
        return (Status::Skip, format!("none in use; installed: {others}"));
    };
    let mut summary = format!("{}, {}", version(toolkit), toolkit.origin);
    if toolkit.nvcc.is_none() && toolkit.ptxas.is_none() {
        summary.push_str(", libraries only");
    }
    if !others.is_empty() {
        summary.push_str(&format!("; also installed: {others}"));
    }
    (if toolkit.version.is_some() { Status::Pass } else { Status::Unknown }, summary)
}

fn place(toolkit: &Toolkit) -> String {
    format!("Toolkit: {}", toolkit.root)
}

fn version_faults(stack: &Stack, toolkit: &Toolkit, cuda: &Version) -> Vec<Finding> {
    let label = format!("CUDA {cuda}");
    let too_new = [
        dropped_gpu(stack, &label, cuda, trials(stack, toolkit, cuda), Severity::Fail),
        driver::too_old_for(stack, &label, cuda, Severity::Fail),
    ];
    let mut findings = Vec::new();
    for finding in too_new.into_iter().flatten() {
        let finding =
            finding.detail(place(toolkit)).needed(stack.need_of_toolkit()).under(CheckId::Toolkit);
        findings.push(with_another_toolkit(stack, finding));
    }
    findings.extend(newer_than_driver(stack, toolkit));
    // CUDA_HOME may name one toolkit while typing nvcc runs another.
    let is_on_path = |other: &&Toolkit| !other.active && other.origin == Origin::Path;
    if let Some(other) = stack.machine.toolkits.items().iter().find(is_on_path) {
        findings.extend(newer_than_driver(stack, other));
    }
    in_order(findings)
}

fn with_another_toolkit(stack: &Stack, finding: Finding) -> Finding {
    let stack = &fix::for_finding(stack, &finding);
    finding.fixes(fix::another(stack, |_| true)).or_advise(fix::no_release(stack))
}

/// Whether a finding says that some part of CUDA is too new for the GPU or the driver.
pub fn says_too_new(finding: &Finding) -> bool {
    [&codes::TOOLKIT_DROPPED_GPU, &codes::DRIVER_TOO_OLD].contains(&finding.kind)
}

/// What the toolkit's own ptxas answered. In conda it can be of another release, and so no evidence.
fn trials<'a>(stack: &Stack<'a>, toolkit: &Toolkit, cuda: &Version) -> &'a [Trial] {
    let Some(ptxas) = toolkit.ptxas.as_ref().and_then(|path| stack.ptxas_at(path)) else {
        return &[];
    };
    match ptxas.version.known() {
        Some(version) if version.release() != cuda.release() => &[],
        _ => &ptxas.trials,
    }
}

/// The finding for a part of CUDA, such as "ptxas 13.0", that no longer supports a GPU.
pub fn dropped_gpu(
    stack: &Stack,
    label: &str,
    cuda: &Version,
    trials: &[Trial],
    severity: Severity,
) -> Option<Finding> {
    let refused = stack.no_longer_supported(Some(cuda), trials)?;
    let gpus = &refused.gpus;
    let last = refused
        .nearest_release
        .map(|last| format!("The last CUDA version for {} is {last}.", gpus.architectures()));
    Some(
        codes::TOOLKIT_DROPPED_GPU
            .finding(severity, format!("{label} no longer supports {}.", gpus.models()))
            .needed(gpus.need())
            .details(last)
            .on_gpus(gpus.indices())
            .rests_on(refused.unverified),
    )
}

fn newer_than_driver(stack: &Stack, toolkit: &Toolkit) -> Option<Finding> {
    let cuda = toolkit.version.as_ref()?;
    if stack.driver_fit(cuda) != DriverFit::WithoutJit {
        return None;
    }
    let needed = stack.paired_driver(cuda);
    let target = stack.oldest_gpu().map_or("native".to_owned(), Capability::sm);
    Some(
        codes::TOOLKIT_NEWER_THAN_DRIVER
            .warn(format!("CUDA {cuda} is newer than the driver."))
            .needed(stack.need_of_toolkit())
            .detail(stack.your_driver())
            .detail(
                "Programs that you compile will run only if they are built for exactly your GPU.",
            )
            .detail(place(toolkit))
            .fixes(driver_fix::upgrade(stack, needed))
            .fixes(fix::another(stack, |other| stack.driver_fit(other) == DriverFit::Full))
            .fix(Fix::advice(format!("Compile for exactly your GPU, with nvcc -arch={target}"))),
    )
}

/// An old toolkit is called ptxas-too-old, if its ptxas is the one that is used.
pub fn check_nvcc(stack: &Stack, diagnostics: &mut Diagnostics) {
    let Some(mut finding) = nvcc_too_old(stack) else { return };
    let is_too_old =
        |ptxas: &Ptxas| stack.not_yet_supported(ptxas.version.known(), &ptxas.trials).is_some();
    if stack.ptxas.is_some_and(is_too_old) {
        finding = finding.hidden_if(|cause, _| *cause.kind == codes::PTXAS_TOO_OLD);
    }
    diagnostics.add(finding);
}

fn nvcc_too_old(stack: &Stack) -> Option<Finding> {
    let toolkit = stack.toolkit.filter(|toolkit| toolkit.nvcc.is_some())?;
    let cuda = toolkit.version.as_ref()?;
    let refused = stack.not_yet_supported(Some(cuda), trials(stack, toolkit, cuda))?;
    let headline = format!("nvcc {cuda} is too old for {}.", refused.gpus.models());
    let finding = codes::NVCC_TOO_OLD
        .warn(headline)
        .needed(stack.need_of_toolkit())
        .detail(
            "You cannot compile CUDA code for this GPU. Programs that are already compiled work.",
        )
        .detail(place(toolkit))
        .on_gpus(refused.gpus.indices())
        .rests_on(refused.unverified);
    Some(with_another_toolkit(stack, finding))
}

fn newer_than_table(stack: &Stack, cuda: &Version) -> Option<Finding> {
    if !stack.matrix.cuda.is_newer_than_known(cuda) {
        return None;
    }
    let headline = format!("CUDA {cuda} is newer than the compatibility table.");
    Some(codes::UNKNOWN_VERSION.note(headline).under(CheckId::Toolkit))
}

fn without_libdevice(stack: &Stack, toolkit: &Toolkit) -> Option<Finding> {
    if toolkit.nvcc.is_none() || toolkit.libdevice.is_some() {
        return None;
    }
    Some(
        codes::LIBDEVICE_MISSING
            .warn("The CUDA toolkit is incomplete.").needed(stack.need_of_toolkit())
            .detail("It has no nvvm/libdevice/libdevice.10.bc, which compilers need for math functions.")
            .detail(place(toolkit))
            .fix(fix::reinstall(stack, toolkit)),
    )
}

fn stale_variable(stack: &Stack) -> Option<Finding> {
    let machine = stack.machine;
    if !machine.toolkits.is_settled() {
        return None;
    }
    // Only the first that is set: the second may name the same toolkit by another path.
    let variables = [("CUDA_HOME", Origin::CudaHome), ("CUDA_PATH", Origin::CudaPath)];
    let is_set = |name| machine.non_empty_variable(name).is_some();
    let (name, origin) = variables.into_iter().find(|(name, _)| is_set(name))?;
    let fix = match stack.toolkit {
        Some(toolkit) if toolkit.origin == origin => return None,
        Some(toolkit) => Fix::new("Point it to your toolkit.", [Step::set(name, &toolkit.root)]),
        None => Fix::new("Unset it.", [Step::UnsetVariable(name)]),
    };
    let value = machine.variable(name)?;
    // An old folder may be a harmless leftover. A list was meant to work.
    let is_list = value.contains(if machine.host.os == Os::Windows { ';' } else { ':' });
    let severity = if is_list { Severity::Warn } else { Severity::Note };
    Some(
        codes::CUDA_HOME_INVALID
            .finding(severity, format!("{name} does not point to a CUDA toolkit."))
            .detail(format!("It is set to {value}"))
            .details(is_list.then_some("It must be one folder, not a list like PATH."))
            .fix(fix),
    )
}
