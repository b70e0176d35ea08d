//! The rules for anything that contains GPU code or loads NVIDIA's libraries.

mod cudnn;
mod faulty;
mod kernels;
mod missing;

use super::driver;
use crate::judge::stack::{Binary, Stack};
use crate::matrix::profiles::Kernels;
use crate::report::{Finding, Severity};
use crate::snapshot::{LibraryUse, Need};
pub use kernels::{missing_for_gpus as missing_kernels, supported_gpus};

/// A binary's problems.
pub struct Problems {
    /// Those that only another build or driver can solve.
    pub of_build: Vec<Finding>,
    pub of_libraries: Vec<Finding>,
}

impl Problems {
    /// The problems that come first, because another build has other libraries and compilers.
    pub fn blocking(&self, binary: &Binary) -> Vec<Finding> {
        // A code generator is of no use on a GPU that is too old, however little that matters.
        let generates = matches!(binary.kernels, Kernels::Generated { .. });
        self.of_build.iter().filter(|finding| finding.is_failure() || generates).cloned().collect()
    }
}

pub fn faults(stack: &Stack, binary: &Binary) -> Problems {
    let mut of_build = kernels::missing_for_gpus(stack, binary);
    of_build.extend(driver_too_old(stack, binary, &of_build));
    let mut problems = Problems { of_build, of_libraries: faulty::not_loading(stack, binary) };
    // Libraries for a build that should go are wasted: the next build needs other ones.
    let should_go = problems.of_build.iter().any(|finding| affects_job(stack, finding));
    let upgrade = should_go.then(|| binary.another_build.clone());
    let upgrade_first = |finding: Finding| finding.fixes_first(upgrade.clone());
    problems.of_libraries.extend(missing::libraries(stack, binary).into_iter().map(upgrade_first));

    let blocking = problems.blocking(binary);
    let of_cudnn = cudnn::unsuitable(stack, binary).into_iter().map(upgrade_first);
    let later = faulty::for_another_cuda(stack, binary).into_iter().chain(of_cudnn);
    problems.of_libraries.extend(later.map(|finding| finding.hidden_by(&blocking)));
    problems
}

fn affects_job(stack: &Stack, finding: &Finding) -> bool {
    let is_used = |gpu: &usize| stack.allocation.own(stack.machine.visible_gpus()).contains(gpu);
    finding.severity() > Severity::Note
        && (finding.gpus.is_empty() || finding.gpus.iter().any(is_used))
}

pub fn library_faults(stack: &Stack, binary: &Binary) -> Vec<Finding> {
    let of_cudnn = cudnn::unsuitable(stack, binary);
    [faulty::not_loading(stack, binary), missing::libraries(stack, binary), of_cudnn].concat()
}

fn driver_too_old(stack: &Stack, binary: &Binary, of_kernels: &[Finding]) -> Option<Finding> {
    let mut finding = driver::too_old_for(stack, &binary.label, binary.cuda()?, Severity::Fail)?;
    // No driver helps a build that also lacks kernels.
    if of_kernels.iter().any(Finding::is_failure) {
        finding.fixes.clear();
    }
    Some(finding.fixes_first([binary.another_build.clone()]))
}

/// How much it matters that a library does not work.
fn severity(library: &LibraryUse) -> Severity {
    match library.need {
        Need::Required => Severity::Fail,
        Need::ForSomeWork => Severity::Warn,
        Need::Optional => Severity::Note,
    }
}

fn needed<'a>(binary: &Binary<'a>) -> impl Iterator<Item = &'a LibraryUse> + use<'a> {
    binary.libraries.iter().filter(|library| library.need > Need::Optional)
}
