//! Which causes fit a log, and in what order.

use std::cmp::Reverse;

use super::scan::{Quote, Scan};
use super::signatures::{Signature, Strength};
use crate::facts::pasted::Pasted;
use crate::report::codes::*;
use crate::report::{Kind, ReportedFix};
use crate::snapshot::Os;

static NEVER_ON_WINDOWS: [&Kind; 14] = [
    &CONTAINER_NO_COMPUTE,
    &CONTAINER_NO_GPU,
    &DRIVER_LIBRARY_MISMATCH,
    &DRIVER_NOT_LOADED,
    &DRIVER_OFF_PATH,
    &DRIVER_STUB,
    &FABRIC_NOT_READY,
    &FORWARD_COMPAT_MISMATCH,
    &GLIBC_TOO_OLD,
    &MEMLOCK_LOW,
    &MIG_MISCONFIGURED,
    &OPEN_MODULE_NEEDED,
    &SHM_SMALL,
    &SHM_UNWRITABLE,
];
/// WSL has no kernel module of its own.
static NEVER_ON_WSL: [&Kind; 4] =
    [&DRIVER_NOT_LOADED, &FABRIC_NOT_READY, &MIG_MISCONFIGURED, &OPEN_MODULE_NEEDED];

/// One cause, with the line that best shows it.
pub struct PossibleCause<'a> {
    pub kind: &'static Kind,
    pub quote: &'a Quote,
    pub strength: Strength,
    /// Among the causes of that line.
    place: usize,
    pub fix: Option<&'static ReportedFix>,
}

impl PossibleCause<'_> {
    /// Whether the error's own words name this cause.
    pub fn is_named(&self) -> bool {
        self.strength == Strength::Certain && self.place == 0
    }
}

/// The likeliest first.
pub fn causes(scan: &Scan) -> Vec<PossibleCause<'_>> {
    let follows = |own: &Signature, quote: &Quote| {
        scan.signatures().filter(|(first, _)| first.explains_rest).any(|(_, first)| {
            own.strength < Strength::Certain && first.order <= quote.order
                || (!own.explains_rest && first.order == quote.order)
        })
    };
    let mut all = Vec::new();
    for (signature, quote) in scan.signatures().filter(|(own, quote)| !follows(own, quote)) {
        for (place, kind) in signature.causes.iter().enumerate() {
            let fix = signature.fix.as_ref().filter(|_| place == 0);
            all.push(PossibleCause { kind, quote, strength: signature.strength, place, fix });
        }
    }
    // A faulty GPU can cause any other error. Else the first one tends to cause the later ones.
    all.sort_by_key(|cause| {
        (Reverse(cause.strength), cause.place, *cause.kind != GPU_UNHEALTHY, cause.quote.order)
    });
    let mut ranked: Vec<PossibleCause> = Vec::new();
    for cause in all {
        if ranked.iter().all(|known| known.kind != cause.kind) {
            ranked.push(cause);
        }
    }
    ranked
}

/// Those that fit the machine of the text. `own_os` counts where it shows no system.
pub fn on_machine<'a>(
    causes: Vec<PossibleCause<'a>>,
    text: &Pasted,
    own_os: Os,
) -> Vec<PossibleCause<'a>> {
    let os = text.os().unwrap_or(own_os);
    let fits = |cause: &PossibleCause| can_happen(cause.kind, os);
    // A text that says "Windows" may mean the host of Docker or WSL, so keep a cause that the error
    // names.
    let named = causes.first().filter(|first| {
        let has_other = causes.iter().any(|other| other.quote == first.quote && fits(other));
        first.is_named() && (text.os().is_none() || !has_other)
    });
    let named = named.map(|first| first.kind);
    let mut kept = causes;
    kept.retain(|cause| fits(cause) || Some(cause.kind) == named);
    kept.sort_by_key(|cause| *cause.kind == NO_GPU && text.names_gpu());
    kept
}

fn can_happen(kind: &Kind, os: Os) -> bool {
    match os {
        Os::Windows => !NEVER_ON_WINDOWS.contains(&kind),
        Os::Wsl => !NEVER_ON_WSL.contains(&kind) && *kind != PAGE_FILE_SMALL,
        Os::Linux => *kind != PAGE_FILE_SMALL,
    }
}
