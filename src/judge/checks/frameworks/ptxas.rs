//! The ptxas that a framework runs while it works.

use crate::judge::checks::ptxas::{self, without_wheel};
use crate::judge::fixes::{toolkit, xla};
use crate::judge::stack::Stack;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Compiler, profile};
use crate::matrix::{Behaviour, Support};
use crate::report::symptoms::{PTXAS_CODE_MINUS_ONE, Placeholder};
use crate::report::{Finding, Fix, Severity, codes};
use crate::snapshot::{Framework, Os, Ptxas, PtxasSearch};

pub fn unsuitable(stack: &Stack, framework: &Framework) -> Vec<Finding> {
    let mut findings = Vec::new();
    for search in framework.ptxas.iter().filter(|search| stack.is_in_use(search)) {
        let stack = &stack.only(stack.gpus_where(|gpu| search.serves(gpu)));
        match stack.taken_by(framework, search) {
            Some(taken) => findings.extend(of_taken(stack, framework, search, taken)),
            None => findings.push(none_taken(stack, framework, search)),
        }
    }
    findings
}

fn is_modern_xla(stack: &Stack, framework: &Framework) -> bool {
    stack.matrix.xla.has(framework, Behaviour::FiltersPtxas)
}

fn fail_if(is_fatal: bool) -> Severity {
    if is_fatal { Severity::Fail } else { Severity::Warn }
}

/// How much it matters that its ptxas is missing or does not support the GPU.
fn when_refused(stack: &Stack, framework: &Framework) -> Severity {
    let is_older_than_gpu = |cuda| {
        let is_newer =
            |gpu| matches!(stack.matrix.architectures.support(cuda, gpu), Support::NotYet { .. });
        stack.capabilities().into_iter().any(is_newer)
    };
    fail_if(match profile(framework.id).compiler {
        // Elsewhere it falls back to the driver. On Windows XLA cannot read ptxas's refusal, and aborts.
        Compiler::XlaForSome => {
            stack.machine.host.os == Os::Windows && framework.cuda().is_some_and(is_older_than_gpu)
        }
        Compiler::XlaForAll => is_modern_xla(stack, framework),
        Compiler::OwnPtxas | Compiler::NvrtcForSome | Compiler::NvrtcForAll | Compiler::None => {
            true
        }
    })
}

/// Nothing falls back from a crash, or from a kernel that the driver cannot load. Only a framework
/// that rarely compiles survives that.
fn when_broken(stack: &Stack, framework: &Framework) -> Severity {
    fail_if(
        profile(framework.id).compiler != Compiler::XlaForSome || is_modern_xla(stack, framework),
    )
}

fn of_taken(
    stack: &Stack,
    framework: &Framework,
    search: &PtxasSearch,
    taken: &Ptxas,
) -> Vec<Finding> {
    let (refused, broken) = (when_refused(stack, framework), when_broken(stack, framework));
    let mut findings = ptxas::unusable(stack, taken, refused, broken);
    findings.extend(distrusted(stack, framework, taken).map(|note| note.hidden_by(&findings)));
    let complete = |finding: Finding| {
        let mut finding = finding.detail(format!("{} uses this ptxas.", framework.label()));
        if *finding.kind == codes::PTXAS_TOO_OLD && is_xla_on_windows(stack, framework) {
            finding = finding.typical(PTXAS_CODE_MINUS_ONE);
        }
        let stack = &toolkit::for_finding(stack, &finding);
        let other = xla::another_ptxas(stack, framework, search, Some(taken));
        if needs_newer_generator(stack, framework, taken) {
            let upgrade = stack.parent_of(framework).unwrap_or(framework);
            return finding.fixes_first([Fix::another_build(upgrade.id)]).fixes(other);
        }
        finding.fixes_first(other).or_advise(&without_wheel(stack))
    };
    findings.into_iter().map(complete).collect()
}

fn is_xla_on_windows(stack: &Stack, framework: &Framework) -> bool {
    stack.machine.host.os == Os::Windows && profile(framework.id).compiler.is_xla()
}

/// Triton's own code generator is no newer than its ptxas, and a new GPU major needs both.
fn needs_newer_generator(stack: &Stack, framework: &Framework, taken: &Ptxas) -> bool {
    let Some(version) = taken.version.known() else { return false };
    profile(framework.id).compiler == Compiler::OwnPtxas
        && taken.origin.is_own()
        && stack.capabilities().into_iter().any(|gpu| !stack.supports_major_of(version, gpu))
}

fn none_taken(stack: &Stack, framework: &Framework, search: &PtxasSearch) -> Finding {
    let severity = if profile(framework.id).compiler == Compiler::XlaForAll {
        // With nvJitLink it compiles in its own process.
        let linker = framework.use_of(Library::NvJitLink);
        fail_if(linker.is_none_or(|library| library.chosen.is_none()))
    } else {
        when_refused(stack, framework)
    };
    let finding = match search.candidates.first() {
        Some(rejected) => only_rejected(stack, framework, rejected, severity),
        None => missing(stack, framework, severity),
    };
    finding
        .fixes(xla::another_ptxas(stack, framework, search, None))
        .or_advise(&without_wheel(stack))
}

fn missing(stack: &Stack, framework: &Framework, severity: Severity) -> Finding {
    let finding = codes::PTXAS_MISSING
        .finding(severity, format!("{} does not find ptxas.", framework.label()))
        .detail("It needs this part of the CUDA toolkit to compile kernels.");
    if is_xla_on_windows(stack, framework) {
        finding.typical(PTXAS_CODE_MINUS_ONE)
    } else {
        finding
    }
}

fn only_rejected(
    stack: &Stack,
    framework: &Framework,
    rejected: &Ptxas,
    severity: Severity,
) -> Finding {
    let oldest = &stack.matrix.xla.oldest_ptxas;
    let (kind, reason) = match rejected.version.known() {
        Some(version) if version < oldest => {
            (&codes::PTXAS_TOO_OLD, format!("It needs ptxas {oldest} or newer."))
        }
        Some(_) => (&codes::PTXAS_BROKEN, "That version has a known bug.".to_owned()),
        None => (&codes::PTXAS_BROKEN, "That ptxas does not print its version.".to_owned()),
    };
    let headline =
        format!("{} refuses {}, and finds no other.", framework.label(), ptxas::label(rejected));
    kind.finding(severity, headline)
        .detail(reason)
        .detail(format!("ptxas: {}", rejected.path))
        .without_symptoms()
}

fn distrusted(stack: &Stack, framework: &Framework, taken: &Ptxas) -> Option<Finding> {
    if !profile(framework.id).compiler.is_xla() {
        return None;
    }
    let version = taken.version.known()?;
    let mut gpus = stack.capabilities().into_iter();
    let row = gpus.find_map(|gpu| stack.matrix.xla.miscompiles(version, gpu))?;
    Some(
        codes::PTXAS_DISTRUSTED
            .note(format!("ptxas {version} has a known bug."))
            .detail(format!("It can compile some rare code wrongly. {} fixes this.", row.below))
            .error_value(Placeholder::Found, version),
    )
}
