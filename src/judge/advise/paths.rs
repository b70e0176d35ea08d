//! Makes the first fixes of one report agree on a search path.
//!
//! A command that adds a folder builds on the variable's value, so those add up. One that removes a
//! folder must write the whole value, and would undo the others.

use crate::report::{Finding, Fix, Policy, Step};
use crate::snapshot::Snapshot;

pub fn combine(machine: &Snapshot, findings: &mut [Finding]) {
    let variable = machine.host.os.library_path_variable();
    let is_edit = |step: &Step| match step {
        Step::PrependPath(own, _) | Step::RemoveFromPath(own, _) => *own == variable,
        _ => false,
    };
    let removes = |step: &Step| matches!(step, Step::RemoveFromPath(..));
    let first_steps = |finding: &Finding| finding.fixes.first().map(Fix::steps).map(<[_]>::to_vec);
    if !findings.iter().filter_map(first_steps).flatten().any(|step| removes(&step)) {
        return;
    }
    let mut edits = Vec::new();
    for step in
        Policy::default().counted(findings.to_vec()).iter().filter_map(first_steps).flatten()
    {
        if is_edit(&step) && !edits.contains(&step) {
            edits.push(step);
        }
    }
    if edits.len() < 2 || !edits.iter().any(removes) {
        return;
    }
    let all = set_after(machine, variable, &edits);
    let sentence = format!("This also makes the report's other changes to {variable}.");
    for fix in findings.iter_mut().filter_map(|finding| finding.fixes.first_mut()) {
        if fix.steps().iter().any(|step| edits.contains(step)) {
            let step = |step: &Step| if is_edit(step) { all.clone() } else { step.clone() };
            *fix = fix.revised(&sentence, fix.steps().iter().map(step).collect());
        }
    }
}

/// The one step that has the result of all the edits.
fn set_after(machine: &Snapshot, variable: &'static str, edits: &[Step]) -> Step {
    let mut folders = machine.search_path(variable);
    for edit in edits {
        match edit {
            Step::PrependPath(_, folder) => folders.insert(0, folder),
            Step::RemoveFromPath(_, folder) => {
                folders.retain(|entry| !Snapshot::is_same_folder(entry, folder));
            }
            _ => {}
        }
    }
    match folders.is_empty() {
        true => Step::UnsetVariable(variable),
        false => Step::set(variable, folders.join(machine.host.os.path_separator())),
    }
}
