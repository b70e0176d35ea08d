//! `--from`: a snapshot that was saved earlier, perhaps on another machine.

use std::path::Path;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::pasted::Pasted;
use crate::install;
use crate::matrix::Matrix;
use crate::probe::{self, Plan};
use crate::snapshot::{Fact, LoadFault, SCHEMA, Snapshot};
use crate::util::input::{self, BadInput};
use crate::util::json;
use crate::util::units::Size;

const MAX_TEXT: Size = Size::mib(1);
const HINT: &str = "create one with `cuda-preflight snapshot`";

/// Reads a snapshot, the one inside a JSON report, or else the facts of pasted text.
pub fn load(path: &Path, matrix: &Matrix) -> Result<(Snapshot, Option<Pasted>), BadInput> {
    let text = input::read_text(path)?;
    if let Some(json) = json_in(&text) {
        return Ok((parse(json).map_err(|problem| BadInput::in_file(path, problem))?, None));
    }
    if text.len() > MAX_TEXT.0 as usize {
        return Err(BadInput::in_file(
            path,
            format!("it is no snapshot, and larger than the limit of {MAX_TEXT} for pasted text"),
        ));
    }
    let pasted = Pasted::read(&text, matrix);
    if !pasted.has_gpu_facts() {
        let problem = format!(
            "it is not valid JSON, and states no GPU, driver, CUDA or framework. Paste the output of nvidia-smi, or give a snapshot; {HINT}"
        );
        return Err(BadInput::in_file(path, problem));
    }
    Ok((Snapshot::unknown(), Some(pasted)))
}

/// The same without pasted text, which says too little to be compared.
pub fn load_snapshot(path: &Path) -> Result<Snapshot, BadInput> {
    let text = input::read_text(path)?;
    let json = json_in(&text).ok_or(format!("it is no snapshot and no JSON report; {HINT}"));
    json.and_then(parse).map_err(|problem| BadInput::in_file(path, problem))
}

/// The whole text, or a snapshot in one of its Markdown fences.
fn json_in(text: &str) -> Option<&str> {
    // A log's line may start with a bracket too.
    let is_json = ["{", "[["].iter().any(|start| text.trim_start().starts_with(start))
        || serde_json::from_str::<IgnoredAny>(text).is_ok();
    if is_json || text.trim().is_empty() {
        return Some(text);
    }
    let mut blocks = text
        .split("```")
        .skip(1)
        .map(|block| block.trim_start_matches('`').trim_start_matches("json"));
    blocks.find(|block| block.trim_start().starts_with('{') && block.contains("\"schema\""))
}

/// The saved machine, as it would be with a Python or programs that are here.
pub fn with_local_packages(mut machine: Snapshot, plan: &Plan, matrix: &Arc<Matrix>) -> Snapshot {
    let mut plan = Plan { cudnn: false, ..plan.clone() };
    if plan.assumed_capabilities.is_empty() {
        let gpus = machine.gpus.items().iter();
        plan.assumed_capabilities = gpus.filter_map(|gpu| gpu.compute_capability).collect();
    }
    let Snapshot { python, environments, mut frameworks, mut packages, programs, .. } =
        probe::machine(&plan, matrix);
    if !plan.programs.is_empty() {
        machine.programs = programs;
    }
    if plan.interpreter.is_none() && environments.known().is_none() {
        return machine;
    }
    if let Fact::Known(packages) = &mut packages {
        // The C library here says nothing of the one there.
        for file in packages.iter_mut().flat_map(|package| &mut package.files) {
            file.faults.retain(|fault| !matches!(fault, LoadFault::OldSystemLibrary { .. }));
        }
    }
    for framework in &mut frameworks {
        install::use_system_of(framework, &machine, matrix, |_| true);
        framework.c_compiler = Fact::Skipped;
    }
    machine.environments = environments;
    (machine.python, machine.frameworks, machine.packages) = (python, frameworks, packages);
    machine
}

fn parse(text: &str) -> Result<Snapshot, String> {
    if text.trim().is_empty() {
        return Err(format!("it is empty, but should contain a snapshot; {HINT}"));
    }
    let document: Value =
        serde_json::from_str(text).map_err(|error| format!("not valid JSON: {error}"))?;
    let snapshot = document.get("machine").unwrap_or(&document);
    let Some(schema) = snapshot.get("schema").and_then(Value::as_u64) else {
        return Err(format!(
            "not a snapshot or a report, because it has no \"schema\" number; {HINT}"
        ));
    };
    if schema != u64::from(SCHEMA) {
        return Err(format!(
            "the snapshot has schema {schema}, but this cuda-preflight supports only schema \
             {SCHEMA}; use the version of cuda-preflight that saved it"
        ));
    }
    json::from_value(snapshot).map_err(|error| format!("not a valid snapshot: {error}"))
}
