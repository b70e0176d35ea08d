//! Files saved with schema 1, on the simulated driver. Every later release must open them whole, so
//! they are never edited or made again.

use serde_json::Value;

use crate::support::*;

fn saved(name: &str) -> String {
    format!("{}/tests/fixtures/schema-1/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn json(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(saved(name)).unwrap()).unwrap()
}

/// `new` has every field of `old`, and `agree` holds of each pair of values.
fn assert_keeps(old: &Value, new: &Value, agree: fn(&Value, &Value) -> bool, path: &str) {
    match old {
        Value::Object(fields) => {
            for (name, old) in fields {
                let new = new.get(name).unwrap_or_else(|| panic!("{path}/{name} is gone"));
                assert_keeps(old, new, agree, &format!("{path}/{name}"));
            }
        }
        Value::Array(items) => {
            for (place, old) in items.iter().enumerate() {
                assert_keeps(old, &new[place], agree, &format!("{path}/{place}"));
            }
        }
        _ => assert!(agree(old, new), "{path} was {old}, and is {new}"),
    }
}

#[test]
fn saved_snapshots_and_reports_open_whole() {
    for name in ["snapshot.json", "report.json", "windows-report.json"] {
        let old = json(name);
        let new = Machine::bare().run(&["snapshot", "--from", &saved(name)]).json();
        assert_keeps(old.get("machine").unwrap_or(&old), &new, Value::eq, name);
    }
}

#[test]
fn a_report_keeps_its_fields_and_their_types() {
    let mut machine = Machine::bare();
    machine.env.remove("CUDA_PREFLIGHT_SKIP");
    let run = machine.check(&["--from", &saved("windows-report.json")]);
    assert_eq!(run.alarms()[0], "fail ptxas-too-old");
    let mut old = json("windows-report.json");
    // Later releases may find more, or offer fewer fixes.
    old["findings"].as_array_mut().unwrap().truncate(1);
    old["findings"][0]["fix"].as_array_mut().unwrap().truncate(1);
    old["findings"][0]["symptoms"].as_array_mut().unwrap().truncate(1);
    old["checks"].as_array_mut().unwrap().truncate(3);
    let same_type =
        |old: &Value, new: &Value| std::mem::discriminant(old) == std::mem::discriminant(new);
    assert_keeps(&old, &run.json(), same_type, "");
}

#[test]
fn saved_reports_are_summarized() {
    let summary = Machine::bare()
        .run(&["summarize", "--json", &saved("report.json"), &saved("windows-report.json")])
        .json();
    assert_eq!((&summary["reports"], &summary["unreadable"]["reports"]), (&2.into(), &0.into()));
}

#[test]
fn saved_tables_still_extend_the_matrix() {
    let tables = saved("compat");
    let mut arguments = vec!["--compat", &tables, "--for", "torch==9.0.1"];
    arguments.extend(assuming("gpu=T4 driver=580.95.05 arch=x86_64 python=3.12"));
    Machine::bare().check(&arguments).expect(&["fail no-kernels-for-gpu"]);
}

#[test]
fn the_schema_requires_nothing_that_a_released_report_lacks() {
    let schema: serde_json::Value =
        serde_json::from_str(include_str!("../../docs/schema.json")).unwrap();
    let report: serde_json::Value =
        serde_json::from_str(include_str!("../fixtures/schema-1/report.json")).unwrap();
    for (schema, value) in [
        (&schema, &report),
        (&schema["$defs"]["Finding"], &report["findings"][0]),
        (&schema["$defs"]["Snapshot"], &report["machine"]),
    ] {
        for field in schema["required"].as_array().unwrap() {
            assert!(value.get(field.as_str().unwrap()).is_some(), "{field}");
        }
    }
}
