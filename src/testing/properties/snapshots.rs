//! Snapshots of simulated machines, with their values replaced, from the file to the page.

use std::process::Command;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde::Deserialize;
use serde_json::{Value, json};

use super::hostile_text;
use crate::install::PackageSpecs;
use crate::judge::advise::recommend;
use crate::judge::job::Job;
use crate::judge::stack::Stack;
use crate::render;
use crate::report::{Report, Severity, Verdict};
use crate::snapshot::{FrameworkId, Snapshot};
use crate::testing::fuzzing::texts::{MATRIX, assert_harmless, check};
use crate::util::text::is_terminal_control;

fn machines() -> Vec<Value> {
    let lines = include_str!("../../../tests/fixtures/simulated.jsonl").lines();
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The JSON pointer of every value inside this one.
fn places(value: &Value, at: &str) -> Vec<String> {
    let inside: Vec<(String, &Value)> = match value {
        Value::Object(map) => map.iter().map(|(key, item)| (format!("{at}/{key}"), item)).collect(),
        Value::Array(list) => {
            (0..).zip(list).map(|(n, item)| (format!("{at}/{n}"), item)).collect()
        }
        _ => Vec::new(),
    };
    inside.into_iter().flat_map(|(at, item)| [places(item, &at), vec![at]].concat()).collect()
}

/// Puts the first of `values` in its place that leaves a valid snapshot.
fn replace(machine: &mut Value, place: &str, values: impl IntoIterator<Item = Value>) {
    for value in values {
        let Some(slot) = machine.pointer_mut(place) else { return };
        let old = std::mem::replace(slot, value);
        if Snapshot::deserialize(&*machine).is_ok() {
            return;
        }
        *machine.pointer_mut(place).unwrap() = old;
    }
}

fn extremes() -> impl Strategy<Value = Vec<Value>> {
    let number = select(vec![0, 1, 65535, i32::MAX as u64, u32::MAX.into(), u64::MAX]);
    let version = select(vec!["0", "0.0", "65535.65535", "4294967295.4294967295.4294967295.1"]);
    let empty = select(vec![json!(null), json!([]), json!(true), json!(false), json!(i32::MIN)]);
    (hostile_text(), number, version, empty)
        .prop_map(|(text, number, version, empty)| {
            vec![json!(text), json!(number), json!(version), empty]
        })
        .prop_shuffle()
}

fn mutated_machine() -> impl Strategy<Value = Snapshot> {
    let edits = prop::collection::vec((any::<Index>(), extremes()), 1..30);
    (select(machines()), edits).prop_map(|(mut machine, edits)| {
        let mut places = places(&machine, "");
        places.retain(|place| place != "/schema");
        for (place, values) in edits {
            replace(&mut machine, place.get::<String>(&places), values);
        }
        Snapshot::deserialize(machine).unwrap()
    })
}

fn commands(report: &Report) -> impl Iterator<Item = &str> {
    let fixes = report.findings.iter().flat_map(|finding| &finding.fix);
    fixes.filter_map(|fix| fix.command.as_deref())
}

proptest! {
    #![proptest_config(super::seeded::cases(100))]

    #[test]
    fn any_snapshot_is_judged_and_comes_back_from_its_report(machine in mutated_machine()) {
        let report = check(machine.clone(), &PackageSpecs::default());
        assert_harmless(render::entrypoint::page(&report, false, &Default::default()));
        prop_assert_eq!(report.verdict == Verdict::Fail, report.count(Severity::Fail) > 0);
        for line in commands(&report).flat_map(|command| command.split('\n')) {
            prop_assert!(!line.contains(is_terminal_control), "{line:?}");
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, serde_json::to_vec(&report).unwrap()).unwrap();
        prop_assert_eq!(crate::facts::saved::load(file.path(), &crate::testing::fuzzing::texts::MATRIX).unwrap().0, machine);
    }
}

proptest! {
    #![proptest_config(super::seeded::cases(20))]

    #[test]
    fn any_snapshot_gets_a_command_or_a_reason(
        machine in mutated_machine(),
        id in select(FrameworkId::ALL.to_vec()),
    ) {
        let (job, asked) = (Job::default(), [id.to_string().parse().unwrap()]);
        let advice = recommend(&Stack::resolve(&machine, &MATRIX, &job, &[]), &asked).unwrap().remove(0);
        prop_assert_eq!(advice.command.is_none(), advice.requirements.is_empty());
        prop_assert!(!advice.reason.is_empty());
        for command in advice.command.iter().chain(&advice.uv_command) {
            prop_assert!(!command.contains(is_terminal_control), "{command:?}");
        }
        assert_harmless(render::recommendations::page(&[advice]));
    }
}

/// The parenthesis is a syntax error unless it is quoted, and bash parses without running anything.
#[test]
fn no_text_in_a_snapshot_leaves_its_quotes_in_a_command() {
    let mut quoted = 0;
    for original in machines() {
        let mut everywhere = original.clone();
        for place in places(&original, "") {
            if let Some(text) = original.pointer(&place).and_then(Value::as_str) {
                replace(&mut everywhere, &place, [json!(format!("{text} ) it's \"\n\x1b[2J"))]);
            }
        }
        let in_paths = original.to_string().replace("/machine", r#"/my ) it's \"\n\u001b[2J"#);
        for machine in [everywhere, serde_json::from_str(&in_paths).unwrap()] {
            let report = check(Snapshot::deserialize(machine).unwrap(), &PackageSpecs::default());
            let marked = commands(&report).filter(|command| command.contains(" ) "));
            for line in marked.flat_map(|command| command.split('\n')) {
                let parsed = Command::new("bash").args(["-n", "-c", line]).output().unwrap();
                assert!(parsed.status.success() && !line.contains(is_terminal_control), "{line:?}");
                quoted += 1;
            }
        }
    }
    assert!(quoted >= 10, "only {quoted} commands hold a path");
}
