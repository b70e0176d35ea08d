//! A project or a requirement with CUDA sources needs nvcc.

use super::{host, missing, release, tools};
use crate::install::TORCH;
use crate::judge::checks::build_findings;
use crate::judge::stack::Stack;
use crate::report::{
    Basis, CheckId, Condition, Finding, Fix, JobNeed, SoftwareRow, Status, codes, in_order,
};
use crate::requirements::{CudaBuild, CudaSources, SourceCode, Spec};
use crate::snapshot::{Fact, FrameworkId, Nvcc};
use crate::util::text;

/// The row's status if it has no finding, its summary, and what stands in the way.
pub fn check(stack: &Stack, all: &[&CudaSources]) -> (Status, String, Vec<Finding>) {
    let frameworks = if has_extensions(all) { stack.frameworks } else { &[] };
    let stack = &Stack { frameworks, gpus: stack.gpus.clone(), ..*stack };
    match stack.nvcc() {
        Fact::Known(nvcc) => {
            let findings = release::faults(stack, &nvcc).chain(host::unsupported(stack, &nvcc));
            let status = if has_supported_tools(&nvcc) { Status::Pass } else { Status::Unknown };
            let summary = format!("{}; {} tests them", tools(&nvcc), stack.caller().flag("build"));
            (status, summary, in_order(findings))
        }
        Fact::Absent => (Status::Skip, "nvcc is not found".to_owned(), vec![missing(stack, None)]),
        Fact::Failed(_) | Fact::Skipped => {
            let finding = codes::NOT_CHECKED
                .warn("It is not known which nvcc will compile the CUDA code.")
                .fix(Fix::advice(format!(
                    "Check again with {}, on the machine and in the environment where you will compile.",
                    stack.caller().flag("build")
                )));
            (Status::Unknown, "nvcc is unknown".to_owned(), vec![finding])
        }
    }
}

/// Whether nvcc's own header accepts the C++ compiler that it would run.
pub fn has_supported_tools(nvcc: &Nvcc) -> bool {
    let release = nvcc.host_compiler.as_ref().and_then(|compiler| compiler.release.known());
    release.is_some_and(|release| nvcc.limit_against(release).is_none())
}

/// Says who needs nvcc, and how sure that is.
pub fn own(stack: &Stack, all: &[&CudaSources], finding: Finding) -> Finding {
    let is_required =
        stack.job.build || all.iter().any(|sources| sources.build == CudaBuild::Always);
    let names =
        text::few(all.iter().map(|one| format!("{} ({})", one.name, one.example.display())), 3);
    let mut finding = finding
        .detail(format!("There is CUDA code to compile in {names}."))
        .needed(JobNeed::unless_known(is_required, Condition::Compiles));
    if !is_required && all.iter().all(|sources| sources.build == CudaBuild::Nothing) {
        finding = finding.uncertain("No build file names it, so it may never be given to nvcc.");
    }
    if finding.kind != &codes::NOT_CHECKED && has_extensions(all) && is_torch_unsettled(stack) {
        finding.fixes = vec![Fix::advice(
            "First install a torch that works here, and check again. nvcc must have the same major \
             version of CUDA as that torch.",
        )];
    }
    finding.about_all(all.iter().map(|sources| subject(stack, sources)))
}

fn has_extensions(all: &[&CudaSources]) -> bool {
    all.iter().any(|sources| sources.may_be_extension)
}

/// Whether the job will have a PyTorch whose CUDA is unknown, or cannot work here.
fn is_torch_unsettled(stack: &Stack) -> bool {
    let Some(torch) = stack.framework(FrameworkId::Torch) else {
        let imports = stack.job.packages.project.as_ref().and_then(|own| own.imports.as_ref());
        return imports.is_some_and(|spec| spec.name == TORCH);
    };
    torch.cuda().is_none() || build_findings(stack, torch).iter().any(Finding::is_failure)
}

/// A project may have the name of a package that it also installs.
fn subject(stack: &Stack, sources: &CudaSources) -> String {
    let is_it =
        |spec: &&Spec| matches!(&spec.source_code, Some(SourceCode::Cuda(own)) if own == sources);
    stack.job.packages.all().find(is_it).map_or(sources.name.clone(), |spec| spec.name.clone())
}

pub fn row(stack: &Stack, sources: &CudaSources, status: Status) -> SoftwareRow {
    let basis = match status {
        Status::Pass => Basis::Examined,
        _ => Basis::Lacking("Its nvcc and C++ compiler could not be examined.".to_owned()),
    };
    let name = subject(stack, sources);
    let mut row = SoftwareRow::new(CheckId::Build, &name, "", basis).planned(true);
    row.software.label = format!("the CUDA code of {name}");
    row
}
