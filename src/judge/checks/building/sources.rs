//! A project or a requirement with CUDA sources needs nvcc.

use super::{host, missing, release, tools};
use crate::judge::stack::Stack;
use crate::report::{
    Basis, CheckId, Condition, Finding, Fix, JobNeed, SoftwareRow, Status, codes, in_order,
};
use crate::requirements::{CudaSources, SourceCode, Spec};
use crate::snapshot::{Fact, Nvcc};
use crate::util::text;

/// The row's status if it has no finding, its summary, and what stands in the way.
pub fn check(stack: &Stack) -> (Status, String, Vec<Finding>) {
    match stack.nvcc() {
        Fact::Known(nvcc) => {
            let findings = [
                release::against_gpus(stack, &nvcc, None),
                release::against_framework(stack, &nvcc),
                release::against_driver(stack, &nvcc),
                host::unsupported(stack, &nvcc),
            ];
            let status = if has_supported_tools(&nvcc) { Status::Pass } else { Status::Unknown };
            let summary = format!("{}; {} tests them", tools(&nvcc), stack.caller().flag("build"));
            (status, summary, in_order(findings.into_iter().flatten()))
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
    let is_required = stack.job.build || all.iter().any(|sources| sources.is_required);
    let names =
        text::few(all.iter().map(|one| format!("{} ({})", one.name, one.example.display())), 3);
    let finding = finding
        .detail(format!("There is CUDA code to compile in {names}."))
        .needed(JobNeed::unless_known(is_required, Condition::Compiles));
    finding.about_all(all.iter().map(|sources| subject(stack, sources)))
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
