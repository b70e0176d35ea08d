//! Are there enough GPUs, and can the job have them?

pub mod busy;
mod degraded;
pub mod health;
pub mod lost;
pub mod mig;
pub mod visibility;

use super::NOT_CHECKED;
use super::unexamined::never_started;
use crate::judge::fixes::driver as driver_fix;
use crate::judge::fixes::gpus as fix;
use crate::judge::stack::{GpuSet, Stack};
use crate::report::symptoms::{NO_CAPABLE_DEVICE, NO_DRIVER};
use crate::report::{
    CheckId, Diagnostics, Finding, Fix, Scope, Severity, Status, Step, codes, in_order,
};
use crate::snapshot::{Fact, FactKey, Os, Outcome, Sharing, VISIBLE_DEVICES};
use crate::util::text;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    write_rows(stack, diagnostics);
    diagnostics.extend(stack.gpus.iter().filter_map(|gpu| busy::in_use(stack, gpu)));
    diagnostics.extend(not_in_table(stack));
    diagnostics.extend(health::faults(stack));
    diagnostics.extend(degraded::slowdowns(stack));
    if stack.gpus.is_empty() {
        // The driver check has the cause.
        return diagnostics.extend(too_few(stack).map(Finding::hidden_by_missing_gpus));
    }
    diagnostics.extend(missing_gpus(stack));
    diagnostics.extend(visibility::different_order(stack));
    diagnostics.extend(without_rank(stack));
}

/// `--gpus` asks for GPUs that this rank keeps off, and that no other is known to test.
fn without_rank(stack: &Stack) -> Option<Finding> {
    let unowned = Vec::from_iter(stack.allocation.unowned(stack.machine.visible_gpus()));
    if unowned.is_empty() || stack.allocation.source.is_some() {
        return None;
    }
    let finding = codes::NOT_CHECKED
        .warn(format!("No rank is known to test {}.", text::gpus(&unowned)))
        .detail("The launcher's variables, such as LOCAL_RANK, say that this is the first rank.")
        .under(CheckId::Jit);
    Some(finding.fix(Fix::advice("Run the check before the launcher starts the ranks.")))
}

fn write_rows(stack: &Stack, diagnostics: &mut Diagnostics) {
    for gpu in &stack.gpus {
        let (status, architecture) = match gpu.facts.compute_capability {
            Some(_) => (Status::Pass, GpuSet(vec![*gpu]).architectures()),
            None => (Status::Unknown, "compute capability unknown".to_owned()),
        };
        let summary = text::join(gpu.facts.name.iter().chain([&architecture]), ", ");
        diagnostics.gpu_row(CheckId::Gpu, gpu.index, status, summary);
    }
    if !stack.gpus.is_empty() {
        return;
    }
    let unseen = stack.machine.gpus.items();
    if !unseen.is_empty() {
        let names = unseen.iter().map(|gpu| gpu.name.as_deref().unwrap_or("an unnamed GPU"));
        let summary = format!("CUDA does not see {}", text::count_names(names));
        diagnostics.row(CheckId::Gpu, Status::Skip, summary);
    } else if cuda_was_asked(stack) {
        diagnostics.row(CheckId::Gpu, Status::Skip, "none found");
    } else {
        diagnostics.row(CheckId::Gpu, Status::Unknown, NOT_CHECKED);
    }
}

fn not_in_table(stack: &Stack) -> Option<Finding> {
    let gpus = stack.gpus_where(|capability| stack.matrix.architectures.get(capability).is_none());
    if gpus.is_empty() {
        return None;
    }
    Some(
        codes::UNKNOWN_VERSION
            .note(format!("The compatibility table does not list {}.", gpus.models()))
            .detail("It is checked only by real tests.")
            .under(CheckId::Gpu)
            .on_gpus(gpus.indices()),
    )
}

/// Why CUDA sees only some of the GPUs, and whether that is too few.
fn missing_gpus(stack: &Stack) -> Vec<Finding> {
    let too_few = too_few(stack);
    let is_masked = stack.machine.variable(VISIBLE_DEVICES).is_some();
    // A GPU that is lost or left in MIG mode is the cause of too few, if it would make up the number.
    let explains_too_few = too_few.is_some()
        && !is_masked
        && stack.allocation.needed() <= Some(stack.machine.gpus.items().len());
    let mig_severity = match (explains_too_few, is_masked) {
        (true, _) => Severity::Fail,
        (false, true) => Severity::Note,
        (false, false) => Severity::Warn,
    };
    let unseen = [lost::off_the_bus(stack), mig::without_instances(stack, mig_severity)];
    let mut findings = in_order(unseen.into_iter().flatten());
    let severity = if too_few.is_some() && !is_masked { Severity::Fail } else { Severity::Warn };
    let unlisted = lost::unlisted_cards(stack, severity).map(|one| one.hidden_by(&findings));
    if let Some(too_few) = too_few {
        let causes = if explains_too_few { &findings[..] } else { &[] };
        findings.push(too_few.hidden_by(causes).hidden_by(&unlisted));
    }
    findings.extend(unlisted);
    let remarks = [mig::several_instances(stack), visibility::ends_early(stack)];
    let remarks = in_order(remarks.into_iter().flatten().map(|one| one.hidden_by(&findings)));
    findings.extend(remarks);
    findings
}

/// Whether an empty list of GPUs means that there are none.
pub fn cuda_was_asked(stack: &Stack) -> bool {
    let driver = &stack.machine.driver;
    if never_started(&driver.cuda).is_some() {
        return false;
    }
    driver.libcuda != Fact::Skipped
        || driver.cuda != Outcome::Skipped
        || stack.machine.gpus.is_absent()
}

pub fn none_present(stack: &Stack) -> Finding {
    let (machine, driver) = (stack.machine, &stack.machine.driver);
    if let Some(ask) = fix::ask_scheduler(machine, stack.allocation.needed().unwrap_or(1)) {
        return codes::NO_GPU
            .fail("This job has no GPU.")
            .detail("The scheduler gives a job only the GPUs that it asks for.")
            .with_scope(Scope::Job)
            .fix(ask);
    }
    if let [card, ..] = driver.cards.items() {
        return codes::NO_GPU
            .fail("The machine has an NVIDIA GPU, but the driver does not find it.")
            .detail(format!("The GPU is at {}. {}", card.address, stack.your_driver()))
            .fix(driver_fix::read_kernel_log(machine));
    }
    let has_driver = driver.libcuda.known().is_some();
    let evidence = match (driver.cards.is_absent(), has_driver) {
        _ if machine.assumes(FactKey::Gpu) || machine.assumes(FactKey::Gpus) => {
            "This is what --assume says."
        }
        (true, true) => "The driver is installed, but the system lists no NVIDIA hardware.",
        (true, false) => "The system lists no NVIDIA hardware, and no driver is installed.",
        (false, true) => "The driver is installed, but it finds no GPU.",
        (false, false) => "No NVIDIA driver is installed, and there is no sign of NVIDIA hardware.",
    };
    let list_hardware = match machine.host.os {
        Os::Linux => "lspci -d 10de:",
        Os::Windows | Os::Wsl => "pnputil.exe /enum-devices /class Display",
    };
    codes::NO_GPU
        .fail("No NVIDIA GPU was found.")
        .detail(evidence)
        .typical(if has_driver { NO_CAPABLE_DEVICE } else { NO_DRIVER })
        .fix(codes::NO_GPU.fix.to_fix())
        .fix(Fix::new(
            "If this machine should have one, check that the system lists it.",
            [Step::run(list_hardware)],
        ))
}

fn too_few(stack: &Stack) -> Option<Finding> {
    let needed = stack.allocation.needed()?;
    let (visible, present) = (stack.machine.visible_gpus(), stack.machine.gpus.items().len());
    // Where there is no GPU at all, a launcher's count adds nothing to the cause.
    let source = stack.allocation.source;
    if visible >= needed || (visible == 0 && source.is_some()) {
        return None;
    }
    let needs = format!("The job needs {}", text::count(needed, "GPU"));
    if visible == 0 && !cuda_was_asked(stack) {
        return Some(
            codes::REQUIREMENT_UNMET
                .fail(format!("{needs}, but the number of GPUs is unknown."))
                .under(CheckId::Gpu)
                .fix(Fix::advice(format!(
                    "Run the check on the machine itself, or do not use {}.",
                    stack.caller().option("gpus")
                ))),
        );
    }
    let has_mig = stack.gpus.iter().any(|gpu| gpu.facts.is_mig_instance);
    // Each of a job's processes may take one of its MIG instances.
    let may_be_shared =
        stack.allocation.sharing == Sharing::Possible || (has_mig && source.is_some());
    let mut finding = codes::TOO_FEW_GPUS.fail(format!("{needs}, but CUDA sees {visible}."));
    finding = finding.details(source.map(|source| format!("That number comes from {source}.")));
    if may_be_shared {
        finding = finding.uncertain("This is fine if other machines or processes have the rest.");
    }
    if has_mig {
        finding = finding.detail(mig::limit(stack));
    } else if visible > 0
        && let Some(mask) = stack.machine.variable(VISIBLE_DEVICES)
    {
        finding = finding.details(visibility::why_only(mask, visible, present));
        if present >= needed && stack.machine.scheduler().is_none() {
            finding = finding.fix(fix::show_all());
        }
    }
    finding = finding.fixes(fix::ask_scheduler(stack.machine, needed));
    Some(finding.fix(Fix::advice(format!(
        "Get a machine or an allocation with more GPUs, or run the job on fewer than {needed}."
    ))))
}
