//! What was only found is less sure than what the user named.

use super::stack::Stack;
use crate::report::{CheckId, Condition, Finding, JobNeed, codes};
use crate::snapshot::Framework;

pub fn weigh(stack: &Stack, findings: &mut [Finding]) {
    let project = stack.job.packages.project.as_ref();
    let are_files_found = project.is_some_and(|project| project.was_found);
    let inactive = stack.machine.python.known().filter(|python| python.activation_adds_cuda);
    let of_search_paths = [
        &codes::LIBRARY_MISSING,
        &codes::CUDNN_MISSING,
        &codes::CUDNN_MISMATCH,
        &codes::PTXAS_MISSING,
        &codes::PTXAS_TOO_OLD,
        &codes::LIBDEVICE_MISSING,
        &codes::NVCC_MISSING,
        &codes::NVCC_MISMATCH,
        &codes::NVCC_TOO_OLD,
    ];
    for finding in findings {
        // Files are found only where no GPU software is installed, so all of it comes from them.
        let is_of_software = finding.subject().is_some() || finding.check() == CheckId::Packages;
        if are_files_found && is_of_software {
            *finding = finding.clone().needed(JobNeed::OnlyIf(Condition::InstallsProject));
        }
        let framework = finding.framework.and_then(|id| stack.framework(id));
        if finding.kind == &codes::PTXAS_MISSING
            && framework.is_some_and(Framework::has_unknown_ptxas)
        {
            *finding = finding.clone().uncertain("It has a ptxas that was not run, which may do.");
        }
        if inactive.is_some() && is_of_software && of_search_paths.contains(&finding.kind) {
            *finding = finding.clone().uncertain(
                "Activating the environment may change this. Activate it, and check again.",
            );
        }
    }
}
