//! Libraries that are found, but in a copy that does not work.

use super::{cudnn, needed, severity};
use crate::judge::fixes::{self, libraries as fix, sharing, wheels};
use crate::judge::stack::{Binary, Stack};
use crate::matrix::libraries::{ZLIB, split_wheel_name};
use crate::report::symptoms::{Placeholder, UNDEFINED_SYMBOL};
use crate::report::{Finding, Fix, Severity, Step, codes};
use crate::snapshot::{Framework, LibraryUse, LinkFault, Origin, Overwrite, folder_of};
use crate::util::units::Version;

pub fn not_loading(stack: &Stack, binary: &Binary) -> Vec<Finding> {
    let libraries = needed(binary).filter(|library| library.name != ZLIB);
    libraries.filter_map(|library| fails_to_load(stack, binary, library)).collect()
}

fn fails_to_load(stack: &Stack, binary: &Binary, library: &LibraryUse) -> Option<Finding> {
    let fault = library.fault.as_ref()?;
    let defect = match fault {
        LinkFault::Damaged { failure } => format!("That copy is damaged: {}.", failure.detail),
        LinkFault::MissingSymbol { symbol, wanted_by } => {
            format!("That copy lacks the function {symbol}, which {wanted_by} needs.")
        }
    };
    let finding = wrong_copy(stack, binary, library, &defect)
        .or_else(|| only_copy(stack, binary, library, fault, &defect))?;
    Some(match fault {
        LinkFault::Damaged { .. } => finding.without_symptoms(),
        LinkFault::MissingSymbol { symbol, wanted_by } => finding
            .typical(UNDEFINED_SYMBOL)
            .error_value(Placeholder::Library, wanted_by)
            .error_value(Placeholder::Symbol, symbol),
    })
}

/// The finding for a copy with a `defect`, if it took the place of the right one.
pub fn wrong_copy(
    stack: &Stack,
    binary: &Binary,
    library: &LibraryUse,
    defect: &str,
) -> Option<Finding> {
    shadowed(stack, binary, library, defect).or_else(|| {
        let overwritten = Overwritten::of(stack, binary, library)?;
        Some(overwritten.finding(stack, binary, library, defect, severity(library)))
    })
}

fn only_copy(
    stack: &Stack,
    binary: &Binary,
    library: &LibraryUse,
    fault: &LinkFault,
    defect: &str,
) -> Option<Finding> {
    let chosen = library.chosen.as_ref()?;
    let is_damaged = matches!(fault, LinkFault::Damaged { .. });
    let kind = match (is_damaged, chosen.origin) {
        (true, _) => &codes::LIBRARY_MISSING,
        (false, Origin::Wheel) => &codes::WHEEL_CONFLICT,
        (false, _) => &codes::CUDA_MISMATCH,
    };
    let replace = if !chosen.origin.is_own() {
        wheels::install(stack, binary, &[library])
    } else if is_damaged && chosen.origin == Origin::Wheel {
        fix::reinstall_wheels(stack, binary, &[library])
    } else if chosen.origin == Origin::Wheel && !binary.loading.pins_wheels {
        fix::upgrade_wheel(stack, binary, library)
    } else {
        None
    };
    Some(
        kind.finding(
            severity(library),
            format!("{} cannot use its {}.", binary.label, library.name),
        )
        .detail(format!("It loads {}", chosen.path))
        .detail(defect)
        .fixes(replace)
        .fix(binary.reinstall.clone()),
    )
}

fn shadowed(stack: &Stack, binary: &Binary, library: &LibraryUse, defect: &str) -> Option<Finding> {
    let chosen = library.chosen.as_ref()?;
    let fixes = use_own_copy(stack, library)?;
    let headline = format!("{} loads the wrong copy of {}.", binary.label, library.name);
    Some(
        codes::LIBRARY_SHADOWED
            .finding(severity(library), headline)
            .detail(format!(
                "Instead of its own copy, it loads {} ({}).",
                chosen.path, chosen.origin
            ))
            .detail(defect)
            .fixes(fixes),
    )
}

/// None unless a foreign copy is loaded in place of the binary's own.
pub fn use_own_copy(stack: &Stack, library: &LibraryUse) -> Option<Vec<Fix>> {
    let chosen = library.chosen.as_ref().filter(|chosen| !chosen.origin.is_own())?;
    let mut others = library.others.iter();
    let own = others.find(|other| other.origin.is_own() || other.origin == Origin::OwnPath)?;
    let variable = stack.machine.host.os.library_path_variable();
    let mut ways = Vec::new();
    if let Some(step) = fixes::remove_from_path(stack.machine, variable, folder_of(&chosen.path)) {
        ways.push(Fix::new(format!("Remove that copy's folder from {variable}."), [step]));
    }
    let own_first = Step::PrependPath(variable, folder_of(&own.path).to_owned());
    ways.push(Fix::new(format!("Put its own copy first on {variable}."), [own_first]));
    Some(ways)
}

/// Copies from another CUDA's wheel that do load. One that does not is reported with what it breaks.
pub fn for_another_cuda(stack: &Stack, binary: &Binary) -> Vec<Finding> {
    let works =
        |library: &&LibraryUse| library.fault.is_none() && !cudnn::is_too_old(binary, library);
    let working = binary.libraries.iter().filter(works);
    working.filter_map(|library| loads_anyway(stack, binary, library)).collect()
}

fn loads_anyway(stack: &Stack, binary: &Binary, library: &LibraryUse) -> Option<Finding> {
    let overwritten = Overwritten::of(stack, binary, library)?;
    let cuda = split_wheel_name(overwritten.winner).1.map(|major| Version::new(&[major]));
    let finding = if cuda.is_some_and(|cuda| stack.is_driver_too_old_for(&cuda)) {
        let defect = "That copy is built for a CUDA version that needs a newer driver.";
        overwritten.finding(stack, binary, library, defect, Severity::Warn)
    } else {
        let remark = "That copy is built for another CUDA version, but it loads. Change it only if \
                      you see errors.";
        overwritten.finding(stack, binary, library, remark, Severity::Note)
    };
    Some(finding.without_symptoms().about_shared_file(&overwritten.file.path))
}

/// A library on the disk that is not from the wheel of the binary's CUDA.
struct Overwritten<'a> {
    file: &'a Overwrite,
    winner: &'a str,
    wanted: String,
}

impl<'a> Overwritten<'a> {
    fn of(stack: &Stack<'a>, binary: &Binary, library: &LibraryUse) -> Option<Self> {
        let file = stack.machine.python.known()?.overwrite_of(&library.chosen.as_ref()?.path)?;
        let wanted = library.kind()?.wheel(binary.cuda()?.major())?;
        let winner = file.winner.as_ref().filter(|winner| **winner != wanted)?;
        Some(Self { file, winner, wanted })
    }

    fn finding(
        &self,
        stack: &Stack,
        binary: &Binary,
        library: &LibraryUse,
        defect: &str,
        severity: Severity,
    ) -> Finding {
        let Self { file, winner, wanted } = self;
        let fix = match self.user_of_winner(stack, library) {
            Some(other) => sharing::own_environment(&binary.label, &other.label()),
            None => fix::keep_only(stack, &file.claimed_by, wanted),
        };
        codes::WHEEL_CONFLICT
            .finding(severity, format!("{winner} has overwritten {wanted}."))
            .detail(format!("{} now loads {} from {winner}.", binary.label, library.name))
            .detail(defect)
            .fix(fix)
    }

    /// A framework that would have the same problem if the other wheel were kept.
    fn user_of_winner(&self, stack: &Stack<'a>, library: &LibraryUse) -> Option<&'a Framework> {
        let kind = library.kind()?;
        stack.frameworks.iter().find(|other| {
            let copy = other.use_of(kind).and_then(|used| used.chosen.as_ref());
            let wheel = other.cuda().and_then(|cuda| kind.wheel(cuda.major()));
            copy.is_some_and(|copy| copy.path == self.file.path)
                && wheel.as_deref() == Some(self.winner)
        })
    }
}
