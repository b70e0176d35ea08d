//! The rows and findings of native programs. Their rules are those of packages.

use super::subject::Subject;
use super::{faults_of, rows, run_time, status};
use crate::judge::checks::{NOT_CHECKED, binary};
use crate::judge::stack::Stack;
use crate::report::{Basis, CheckId, Diagnostics, Finding, Fix, SoftwareRow, Status, codes};
use crate::snapshot::{Fact, Software};

pub fn check_programs(stack: &Stack, diagnostics: &mut Diagnostics) {
    let programs = match &stack.machine.programs {
        Fact::Known(programs) => programs,
        Fact::Failed(_) => return diagnostics.row(CheckId::Program, Status::Unknown, NOT_CHECKED),
        Fact::Skipped if !stack.job.programs.is_empty() => {
            diagnostics.row(CheckId::Program, Status::Unknown, NOT_CHECKED);
            let finding = codes::NOT_CHECKED.warn("The program could not be checked.");
            let fix = Fix::advice(format!(
                "Do not use {} together with {}.",
                stack.caller().flag("no-probe"),
                stack.caller().option("program")
            ));
            return diagnostics.add(finding.fix(fix).under(CheckId::Program));
        }
        Fact::Skipped | Fact::Absent => return,
    };
    let subjects: Vec<_> = programs.iter().map(Subject::program).collect();
    for subject in &subjects {
        let (software, build) = (subject.software, subject.build());
        let mut parts = vec![software.label()];
        parts.extend(build.cuda.as_ref().map(|cuda| format!("CUDA {cuda}")));
        let gpus = binary::supported_gpus(&build);
        let compiles = run_time::main_file(software).and_then(run_time::nvrtc_of);
        parts.push(match (gpus, compiles) {
            (Some(gpus), _) => format!("for {gpus}"),
            (None, Some((_, nvrtc))) => format!("compiles with NVRTC {}", nvrtc.release()),
            (None, None) if software.is_ffmpeg() => "built for video on the GPU".to_owned(),
            (None, None) if software.has_gpu_code() => {
                "uses CUDA, but no kernels were found".to_owned()
            }
            (None, None) => "no kernels were found".to_owned(),
        });
        let basis = rows::of_program(stack, software);
        let is_examined = matches!(basis, Basis::Examined);
        let status = if is_examined { status(stack, &[subject]) } else { Status::Unknown };
        diagnostics.row(CheckId::Program, status, parts.join(", "));
        diagnostics.software.push(SoftwareRow::new(CheckId::Program, &software.name, "", basis));
    }
    let findings = faults_of(stack, &subjects).into_iter().map(|one| behind_wrapper(programs, one));
    diagnostics.extend(findings.map(|finding| finding.under(CheckId::Program)));
}

fn behind_wrapper(programs: &[Software], finding: Finding) -> Finding {
    let Some(program) = programs.iter().find(|one| finding.is_about(&one.name)) else {
        return finding;
    };
    let Some(wrapper) = &program.wrapper else { return finding };
    let finding = finding.detail(format!("Its script starts {}", program.location));
    match wrapper.has_choice || wrapper.is_guess {
        true => finding.uncertain("The script may also choose another file."),
        false => finding,
    }
}
