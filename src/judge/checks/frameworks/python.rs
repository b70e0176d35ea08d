//! The row that says which Python was checked.

use crate::judge::checks::NOT_CHECKED;
use crate::judge::checks::unexamined::was_cut_short;
use crate::judge::stack::Stack;
use crate::report::{CheckId, Diagnostics, Finding, Fix, Severity, Status, codes};
use crate::snapshot::{Fact, Failure, Python};

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    match &stack.machine.python {
        Fact::Known(python) => {
            let status = if python.unreadable.is_empty() { Status::Pass } else { Status::Unknown };
            diagnostics.row(CheckId::Python, status, summary(stack, python));
            diagnostics.extend(python.unreadable.iter().map(unreadable_folder));
        }
        Fact::Failed(failure) if was_cut_short(failure) => {
            diagnostics.row(CheckId::Python, Status::Unknown, NOT_CHECKED);
        }
        Fact::Failed(failure) => {
            let summary = "does not start, so no framework was checked";
            diagnostics.row(CheckId::Python, Status::Unknown, summary);
            diagnostics.add(does_not_start(stack, failure));
        }
        Fact::Absent | Fact::Skipped => {}
    }
}

fn summary(stack: &Stack, python: &Python) -> String {
    let mut parts = Vec::from_iter(python.version.as_ref().map(ToString::to_string));
    if !python.executable.is_empty() {
        parts.push(python.executable.clone());
    }
    let mut summary = parts.join(", ");
    if python.of_kernel {
        summary.push_str(" (this notebook's kernel)");
    }
    if stack.frameworks.is_empty() && python.unreadable.is_empty() {
        summary.push_str("; no GPU framework");
    }
    summary
}

fn does_not_start(stack: &Stack, failure: &Failure) -> Finding {
    // A pyenv shim with no version chosen does this on a healthy machine.
    let severity = if stack.job.names_python { Severity::Warn } else { Severity::Note };
    codes::ENVIRONMENT_UNREADABLE
        .finding(severity, "Python does not start, so its packages were not checked.")
        .detail(format!("Error: {failure}"))
        .under(CheckId::Python)
        .without_symptoms()
        .fix(codes::ENVIRONMENT_UNREADABLE.fix.to_fix())
}

fn unreadable_folder(failure: &Failure) -> Finding {
    codes::NOT_CHECKED
        .warn("Some of Python's packages could not be checked.")
        .detail(format!("Reason: {failure}"))
        .under(CheckId::Python)
        .fix(Fix::advice(
            "Let this user read that folder, or run the check as the user who runs the job.",
        ))
}
