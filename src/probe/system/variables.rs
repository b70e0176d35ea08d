//! This process's own environment.

use std::collections::BTreeMap;
use std::ffi::OsString;

type Variables = BTreeMap<OsString, OsString>;

/// Changes only those that differ.
pub fn change_variables(from: &Variables, to: &Variables) {
    // The standard library panics on these.
    let is_valid = |name: &OsString, value: &OsString| {
        let (name, value) = (name.as_encoded_bytes(), value.as_encoded_bytes());
        !name.is_empty() && !name.contains(&b'=') && !name.contains(&0) && !value.contains(&0)
    };
    for (name, value) in from.iter().chain(to) {
        if from.get(name) == to.get(name) || !is_valid(name, value) {
            continue;
        }
        // SAFETY: it is called between probes. Any other thread then only waits, or reads the
        // environment through the standard library, which takes a lock. Vendor code is in children.
        unsafe {
            match to.get(name) {
                Some(_) => std::env::set_var(name, value),
                None => std::env::remove_var(name),
            }
        }
    }
}
