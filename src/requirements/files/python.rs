//! Which Python a project gets.

use super::Unread;
use super::reader::Contents;
use crate::requirements::spec::{LIKELY_PYTHON, Marker, Target};
use crate::snapshot::Snapshot;
use crate::util::text;
use crate::util::units::Version;

/// Above every minor and patch number that Python 3 has.
const NUMBERS: u32 = 30;

/// Nothing if the machine's own will do. Else the nearest that all files allow.
pub fn choose(files: &[Contents], machine: &Snapshot) -> Result<Option<Version>, Unread> {
    let stating: Vec<&Contents> = files.iter().filter(|file| file.python.is_some()).collect();
    if stating.is_empty() {
        return Ok(None);
    }
    let allowed = Marker::All(stating.iter().filter_map(|file| file.python.clone()).collect());
    let allows = |version: &Version| allowed.holds(&Target::new(&machine.host, Some(version)));
    let first_of = |minor: u32| {
        let patches = (1..NUMBERS).map(|patch| Version::new(&[3, minor, patch]));
        [Version::new(&[3, minor])].into_iter().chain(patches).find(allows)
    };
    let own = machine.python_version();
    // A described machine may give no patch number.
    let fits =
        |own: &Version| allows(own) || (own.numbers().len() < 3 && first_of(own.minor()).is_some());
    if own.is_some_and(fits) {
        return Ok(None);
    }
    let near = own.map_or(LIKELY_PYTHON[1], Version::minor);
    let mut minors: Vec<u32> = (0..NUMBERS).rev().collect();
    minors.sort_by_key(|minor| minor.abs_diff(near));
    minors.into_iter().find_map(first_of).map(Some).ok_or_else(|| Unread {
        headline: format!(
            "No Python 3 suits {}",
            text::list(stating.iter().map(|file| &file.name))
        ),
        advice: "Correct the Python version that is asked for, or check one file at a time.".into(),
    })
}
