//! Does nvcc have a host compiler that it can work with? A real compilation outranks its header.

use super::{label, trial};
use crate::judge::checks::unexamined::was_cut_short;
use crate::judge::fixes::{compiler as fix, nvcc as nvcc_fix};
use crate::judge::stack::Stack;
use crate::report::symptoms::{self, Placeholder};
use crate::report::{Finding, Fix, codes};
use crate::snapshot::{
    CompilerFamily, CompilerRelease, Fact, Failure, HostCompiler, Nvcc, Os, Outcome,
};

pub fn unsupported(stack: &Stack, nvcc: &Nvcc) -> Option<Finding> {
    if nvcc.compilations.iter().any(|compilation| compilation.outcome == Outcome::Ok) {
        return None;
    }
    let compiler = nvcc.host_compiler.as_ref()?;
    let error = trial::error(nvcc);
    let finding = match &compiler.release {
        Fact::Absent => Some(absent(stack, nvcc, compiler)),
        Fact::Failed(failure) if !was_cut_short(failure) => Some(broken(stack, nvcc, failure)),
        Fact::Known(release) => refused(stack, nvcc, release),
        Fact::Failed(_) | Fact::Skipped => None,
    };
    let finding = finding.or_else(|| clash(stack, nvcc, compiler, error?))?;
    let finding = finding.details(place(compiler));
    match error {
        Some(error) if compiler.release.failure().is_none() => {
            Some(finding.detail(trial::quote(error)).without_symptoms())
        }
        _ => Some(finding),
    }
}

fn place(compiler: &HostCompiler) -> Option<String> {
    let chosen = compiler.variable.as_ref().map(|variable| format!(", from {variable}"));
    let is_there = !compiler.release.is_absent();
    is_there.then(|| format!("Compiler: {}{}", compiler.program, chosen.unwrap_or_default()))
}

fn absent(stack: &Stack, nvcc: &Nvcc, compiler: &HostCompiler) -> Finding {
    let program = &compiler.program;
    let detail = match compiler.variable.as_deref() {
        Some("CC") => format!("PyTorch gives it the variable CC, but '{program}' is no program."),
        Some(variable) => format!("{variable} names '{program}', which is no program."),
        None => format!("There is no {program} on PATH."),
    };
    let is_windows = stack.machine.host.os == Os::Windows;
    codes::HOST_COMPILER_UNSUPPORTED
        .fail("nvcc does not find a C++ compiler.")
        .detail(detail)
        .typical(if is_windows { symptoms::NO_CL } else { symptoms::NO_HOST_COMPILER })
        .fix(working_compiler(stack, nvcc))
}

fn broken(stack: &Stack, nvcc: &Nvcc, failure: &Failure) -> Finding {
    codes::HOST_COMPILER_UNSUPPORTED
        .fail("The compiler that nvcc uses cannot compile C++.")
        .detail(format!("Error: {failure}"))
        .without_symptoms()
        .fix(working_compiler(stack, nvcc))
}

fn working_compiler(stack: &Stack, nvcc: &Nvcc) -> Fix {
    fix::switch(stack.machine, nvcc, None)
        .unwrap_or_else(|| fix::install_default(stack.machine, nvcc))
}

fn refused(stack: &Stack, nvcc: &Nvcc, release: &CompilerRelease) -> Option<Finding> {
    let limit = nvcc.limit_against(release).filter(|_| !nvcc.allows_any_compiler)?;
    let machine = stack.machine;
    // -allow-unsupported-compiler is no fix: nvcc 12.4 then fails inside the headers of gcc 14.
    let fixes = match fix::switch(machine, nvcc, None) {
        Some(switch) => vec![switch],
        None => fix::install_supported(machine, nvcc),
    };
    let finding = codes::HOST_COMPILER_UNSUPPORTED
        .fail(format!("{} does not support {release}.", label(nvcc)))
        .detail(format!("It needs {limit}."))
        .fixes(fixes);
    Some(match (release.family, limit.newest) {
        (CompilerFamily::Gcc, Some(newest)) => {
            finding.typical(symptoms::UNSUPPORTED_GCC).error_value(Placeholder::Needed, newest)
        }
        (CompilerFamily::Gcc, None) => finding.without_symptoms(),
        (CompilerFamily::Clang, _) => finding.typical(symptoms::UNSUPPORTED_CLANG),
        (CompilerFamily::Msvc, _) => finding.typical(symptoms::UNSUPPORTED_MSVC),
    })
}

/// An error inside the compiler's or the C library's headers, which no stated limit foretold.
fn clash(stack: &Stack, nvcc: &Nvcc, compiler: &HostCompiler, error: &Failure) -> Option<Finding> {
    let (file, _) = error.detail.split_once(" error")?;
    let is_compilers =
        ["/c++/", "\\MSVC\\", "host_config.h"].iter().any(|part| file.contains(part));
    if !is_compilers && !file.contains("/bits/") {
        return None;
    }
    let what = if is_compilers { "this C++ compiler" } else { "this system's C library (glibc)" };
    // Every gcc of the system uses the same C library.
    let older = compiler.release.known().filter(|_| is_compilers).map(CompilerRelease::number);
    let is_newer = |cuda: &_| nvcc.version.as_ref().is_some_and(|own| own < cuda);
    Some(
        codes::HOST_COMPILER_UNSUPPORTED
            .fail(format!("{} cannot compile with the headers of {what}.", label(nvcc)))
            .fixes(older.and_then(|number| fix::switch(stack.machine, nvcc, Some(number))))
            .fixes(nvcc_fix::another(stack, |cuda| is_newer(&cuda.release())))
            .or_advise("Use a newer CUDA toolkit, or build in one of NVIDIA's CUDA containers."),
    )
}
