//! `summarize --expect` and `--list`.

use serde_json::Value;

use crate::support::*;

/// Reports from `gpu1` to `gpu6` in a folder: the second has a hardware fault, and the third a job's.
fn six_reports(has_faults: bool, variables: Value) -> Machine {
    let machine = Machine::bare();
    let report =
        |gpu, arguments: &[&str]| Machine::with(driver580().gpu(gpu)).check(arguments).json();
    let mut reports = vec![report(h100(), &[]); 6];
    if has_faults {
        reports[1] = report(h100().row_remap_failed(), &[]);
        reports[2] = report(h100(), &["--min-vram", "900GiB"]);
    }
    let mut lines = String::new();
    for (number, mut report) in (1..).zip(reports) {
        report["host"] = format!("gpu{number}.cluster").into();
        report["machine"]["env"] = variables.clone();
        lines += &format!("{report}\n");
    }
    machine.write("reports", lines);
    machine
}

fn summarize(machine: &Machine, options: &str) -> Run {
    machine.run(&Vec::from_iter(
        ["summarize", "reports"].into_iter().chain(options.split_whitespace()),
    ))
}

#[test]
fn a_host_that_was_expected_and_did_not_report_is_not_ready() {
    let machine = six_reports(false, Value::Null);
    for expected in ["8", "gpu[1-8]", "gpu[1-5],gpu9,gpu10"] {
        let run = summarize(&machine, &format!("--expect {expected}"));
        assert!(run.code == 1 && run.stdout.contains("Not ready: 2 of"), "{run:?}");
    }
    assert_eq!(summarize(&machine, "--expect gpu[1-8] --list not-ready").stdout, "gpu[7-8]\n");
    let summary = summarize(&machine, "--expect gpu[1-7] --json").json();
    assert_eq!((&summary["missing"][0], &summary["expected"]), (&"gpu7".into(), &7.into()));
    for expected in ["6", "gpu[1-6]", "gpu[1-6].cluster"] {
        assert_eq!(summarize(&machine, &format!("--expect {expected}")).code, 0);
    }
    summarize(&machine, "--expect gpu[1-").refused("is not a list of hosts");
    machine.write("reports", "");
    assert_eq!(summarize(&machine, "--expect gpu[1-2] --list not-ready").stdout, "gpu[1-2]\n");
}

#[test]
fn six_reports_from_an_eight_node_job_are_not_called_ready() {
    let mut of_own = six_reports(false, Value::Null);
    of_own.set("SLURM_JOB_NODELIST", "gpu[1-8]");
    assert!(summarize(&of_own, "").stdout.contains("gpu[7-8]"));
    for machine in [of_own, six_reports(false, serde_json::json!({"SLURM_JOB_NUM_NODES": "8"}))] {
        let run = summarize(&machine, "");
        assert!(run.code == 0 && !run.stdout.contains("Ready"), "{run:?}");
        assert!(run.stdout.contains("Incomplete: 2 of 8 hosts did not report."));
        assert_eq!(summarize(&machine, "--strict").code, 1);
    }
    let mut step = six_reports(false, serde_json::json!({"SLURM_STEP_NUM_NODES": "6"}));
    step.set("SLURM_JOB_NODELIST", "gpu[1-8]");
    assert_eq!(summarize(&step, "--strict").code, 0);
}

#[test]
fn only_a_fault_of_the_machine_is_listed_as_one() {
    let machine = six_reports(true, Value::Null);
    assert_eq!(summarize(&machine, "--list not-ready").stdout, "gpu[2-3]\n");
    assert_eq!(summarize(&machine, "--list machine-faults --expect gpu[1-8]").stdout, "gpu2\n");
    assert_eq!(summarize(&machine, "--list machine-faults --ignore gpu-unhealthy").stdout, "");
}

#[test]
fn the_prolog_drains_only_for_a_fault_of_the_machine() {
    let prolog = |gpu, variables: &[(&str, &str)]| {
        let machine = Machine::with(driver580().gpu(gpu));
        machine.link("bin/cuda-preflight", BINARY);
        machine.script("bin/logger", "cat >/dev/null");
        let mut command = machine.command_for("/bin/sh");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/slurm-prolog.sh"));
        command.env("PREFIX", machine.text("")).envs(variables.iter().copied());
        Run::of(&mut command).code
    };
    let job = [("SLURM_JOB_GPUS", "0")];
    assert_eq!(prolog(h100().row_remap_failed(), &job), 1);
    assert_eq!(prolog(h100().row_remap_failed(), &[]), 0);
    assert_eq!(prolog(h100(), &job), 0);
    assert_eq!(prolog(h100().free_mib(100), &job), 0);
    assert_eq!(prolog(h100().exclusive().process(4_000_000, Some(900)), &job), 0);
}

#[test]
fn a_count_takes_its_names_from_slurm_and_a_domain_tells_hosts_apart() {
    let mut machine = six_reports(false, Value::Null);
    let other = summarize(&machine, "--expect gpu1.cluster,gpu1.other --json");
    assert_eq!(other.json()["missing"], serde_json::json!(["gpu1.other"]));
    machine.set("SLURM_JOB_NODELIST", "gpu[1-8]");
    assert_eq!(summarize(&machine, "--expect 8 --list not-ready").stdout, "gpu[7-8]\n");
}
