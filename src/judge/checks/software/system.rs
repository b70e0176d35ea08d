//! Files that were built on a newer system than this one.

use std::collections::BTreeMap;

use super::subject::{Subject, for_all};
use crate::judge::fixes::prepend_libraries;
use crate::judge::stack::Stack;
use crate::report::symptoms::Placeholder;
use crate::report::{Finding, Fix, Step, codes};
use crate::snapshot::LoadFault;
use crate::util::units::Version;

/// One finding for each library that is too old.
pub fn libraries_too_old(stack: &Stack, subjects: &[Subject]) -> Vec<Finding> {
    let mut by_library: BTreeMap<&str, (Vec<Subject>, &str, Option<&str>)> = BTreeMap::new();
    for subject in subjects {
        for fault in subject.software.faults() {
            let LoadFault::OldSystemLibrary { path, needs, has } = fault else { continue };
            let (users, newest, _) =
                by_library.entry(path).or_insert((Vec::new(), needs, has.as_deref()));
            if users.last().is_none_or(|last| last.software != subject.software) {
                users.push(*subject);
            }
            if number(needs) > number(newest) {
                *newest = needs;
            }
        }
    }
    let finding = |(path, (users, needs, has)): (&str, (Vec<Subject>, &str, Option<&str>))| {
        for_all(&users, |names| Some(too_old(stack, names, path, needs, has)))
    };
    by_library.into_iter().filter_map(finding).collect()
}

fn number(version: &str) -> Option<Version> {
    Version::leading(version.split_once('_')?.1)
}

fn too_old(stack: &Stack, names: &str, path: &str, needs: &str, has: Option<&str>) -> Finding {
    let is_glibc = needs.starts_with("GLIBC_");
    let library = if is_glibc { "C library (glibc)" } else { "C++ library (libstdc++)" };
    let has = has.map(|has| format!(", and {path} has only {has}")).unwrap_or_default();
    let finding = codes::GLIBC_TOO_OLD
        .fail(format!("This system's {library} is too old for {names}."))
        .detail(format!("It needs {needs}{has}."))
        .error_value(Placeholder::Library, path)
        .error_value(Placeholder::Needed, needs);
    let rebuild = Fix::advice("Use a build that was made for an older system, or compile it here.");
    if is_glibc {
        let newer = "Use a container with a newer distribution. Never replace the system's glibc.";
        return finding.fix(rebuild).fix(Fix::advice(newer));
    }
    finding.fix(newer_libstdcxx(stack, path)).fix(rebuild)
}

/// An environment of conda's often has an old copy of its own, and can be given a new one.
fn newer_libstdcxx(stack: &Stack, path: &str) -> Fix {
    let machine = stack.machine;
    let Some(prefix) = machine.non_empty_variable("CONDA_PREFIX") else {
        return Fix::advice(
            "Install a newer libstdc++, from your distribution or from conda-forge.",
        );
    };
    let mut steps = vec![Step::conda_install(["libstdcxx-ng"])];
    if !path.starts_with(prefix) {
        steps.push(prepend_libraries(machine, [format!("{prefix}/lib")]));
    }
    Fix::new("Install a newer libstdc++ in this conda environment.", steps)
}
