//! One problem hides another only while it counts. `--ignore` and `--skip` never give a false
//! "Ready".

use serde_json::{Value, json};
use simulated_driver::Effect;

use crate::support::*;

fn planned(facts: &str, spec: &str, options: &[&str]) -> Run {
    let facts = format!("arch=x86_64 {facts}");
    Machine::bare().check(&[&assuming(&facts), &["--for", spec][..], options].concat())
}

fn jax_on_an_old_machine(options: &[&str]) -> Run {
    planned("gpu=1080 driver=470.82", "jax[cuda12]==0.6.2", options)
}

#[test]
fn the_row_of_a_hidden_finding_is_skipped_and_says_why() {
    let run = jax_on_an_old_machine(&[]).expect(&["fail driver-too-old"]);
    assert_eq!(run.status("cudnn"), "skip");
    assert!(run.summary("cudnn").ends_with("(see driver-too-old first)"), "{run:?}");
}

#[test]
fn ignoring_the_cause_shows_what_it_hid() {
    let run = jax_on_an_old_machine(&["--ignore", "driver-too-old"]);
    let run = run.expect(&["fail cudnn-dropped-gpu"]);
    assert_eq!((run.code, run.status("driver")), (1, "skip".to_owned()));
}

#[test]
fn skipping_the_causes_check_shows_what_it_hid() {
    let run = jax_on_an_old_machine(&["--skip", "driver"]);
    assert!(run.alarms().contains(&"fail cudnn-dropped-gpu".to_owned()), "{run:?}");
}

#[test]
fn ignoring_every_problem_is_ready_with_no_row_that_claims_to_be_ok() {
    let run = jax_on_an_old_machine(&["--ignore", "driver-too-old,cudnn-dropped-gpu"]).expect(&[]);
    assert_eq!(["driver", "cudnn", "jax"].map(|check| run.status(check)), ["skip"; 3]);
}

/// Ignores each alarm as it appears. Nothing may stay hidden at the end, so no row may wait for one.
#[test]
fn every_hidden_finding_comes_out_in_the_end() {
    let machines =
        ["gpu=1080 driver=470.82", "gpu=5090 driver=535.129.03", "gpu=K80 driver=580.95.05"];
    for facts in machines {
        for spec in ["torch==2.9.0+cu130", "jax[cuda12]==0.6.2", "tensorflow[and-cuda]==2.18.0"] {
            let mut ignored = vec!["unknown-version".to_owned()];
            let last = loop {
                let run = planned(facts, spec, &["--ignore", &ignored.join(",")]);
                let Some(alarm) = run.alarms().pop() else { break run };
                ignored.push(alarm.split_once(' ').unwrap().1.to_owned());
            };
            assert!(ignored.len() > 1, "{facts} {spec}");
            assert!(!last.stdout.contains(" first)"), "{facts} {spec}: {last:?}");
        }
    }
}

#[test]
fn an_old_ptxas_hides_the_nvcc_beside_it() {
    let machine = with_toolkit(Machine::healthy(), "11.7.99", "80 86");
    assert_eq!(machine.check(&[]).expect(&["fail ptxas-too-old"]).status("toolkit"), "skip");
    machine.check(&["--ignore", "ptxas-too-old"]).expect(&["warn nvcc-too-old"]);
}

#[test]
fn a_toolkit_that_is_too_new_hides_its_ptxas() {
    let machine = with_toolkit(Machine::with(driver580().gpu(gtx1080())), "13.0.88", "75");
    for (options, check) in [(&[][..], "toolkit"), (&["--skip", "toolkit"], "ptxas")] {
        let run = machine.check(options).expect(&["fail toolkit-dropped-gpu"]);
        assert_eq!(run.finding("toolkit-dropped-gpu")["check"], check);
    }
}

#[test]
fn a_skipped_check_leaves_a_problem_to_the_one_that_also_saw_it() {
    let full = faulty("cuDevicePrimaryCtxRetain", Effect::Code(2));
    let run = full.check(&["--skip", "vram"]).expect(&["fail vram-low"]);
    assert_eq!(run.status("jit"), "fail");

    let crashed = faulty("cuInit", Effect::Segfault);
    let run = crashed.check(&["--skip", "driver"]).expect(&["fail driver-crashed"]);
    assert_eq!(run.status("gpu"), "fail");
}

/// TensorFlow lets the driver compile what its ptxas refuses.
#[test]
fn a_ptxas_that_compiles_nothing_cannot_be_too_new_for_the_driver() {
    planned("gpu=1080 driver=535.129.03 cuda=13.0", "tensorflow[and-cuda]==2.18.0", &[])
        .says(&["ptxas 13.0 no longer supports"])
        .expect(&["warn toolkit-dropped-gpu"]);
}

#[test]
fn a_gpu_that_is_too_small_can_be_too_full_as_well() {
    let full = faulty("cuDevicePrimaryCtxRetain", Effect::Code(2));
    full.check(&["--min-vram", "40g"]).expect(&["fail vram-low"]).says(&["too small"]);
    full.check(&["--min-vram", "40g", "--skip", "vram"]).expect(&["fail vram-low"]);
}

#[test]
fn ignoring_a_cause_that_can_be_harmless_leaves_cudas_own_error() {
    let driver = driver535().gpu(rtx4090()).fault("cuInit", Effect::Code(804));
    let machine = Machine::with(driver.fault("nvmlInit", Effect::Code(18)));
    machine.check(&[]).expect(&["fail driver-library-mismatch"]);
    machine.check(&["--ignore", "driver-library-mismatch"]).expect(&["fail cuda-init-failed"]);
}

#[test]
fn a_skipped_framework_does_not_excuse_a_broken_one() {
    let machine = with_jax(Machine::healthy(), [9, 10, 2]);
    machine.cpu_torch();
    machine.check(&[]).expect(&["warn cpu-only-build"]);
    machine.check(&["--skip", "jax"]).expect(&["fail cpu-only-build"]);
}

#[test]
fn a_row_is_not_ok_for_the_sake_of_one_of_its_parts() {
    let run = planned("gpu=4090 driver=535.129.03 cuda=11.7", "torch==2.3.1", &[]).expect(&[]);
    assert_eq!(run.status("ptxas"), "skip");
}

#[test]
fn a_warning_never_hides_a_wrong_result() {
    let driver = driver535().gpu(a100().row_remap_pending());
    let machine = Machine::with(driver.fault("cuLaunchKernel", Effect::WrongResult));
    machine.check(&[]).expect(&["fail jit-failed", "warn gpu-unhealthy"]);
}

#[test]
fn a_failed_deep_test_counts_once_its_known_cause_is_ignored() {
    let machine = with_cpu_torch(Machine::healthy());
    let fail = |snapshot: &mut Value| {
        let failure =
            json!({"stage": "the convolution", "cause": {"kind": "on-cpu"}, "detail": ""});
        snapshot["frameworks"][0]["deep"] = json!({"state": "failed", "value": failure});
    };
    machine.check_edited(&[], fail).expect(&["fail cpu-only-build"]);
    machine.check_edited(&["--ignore", "cpu-only-build"], fail).expect(&["fail deep-failed"]);
}

fn is_confirmed(explanation: &Run, code: &str) -> Value {
    let causes = explanation.json()["matches"].take();
    let cause = causes.as_array().unwrap().iter().find(|cause| cause["code"] == code);
    cause.unwrap_or_else(|| panic!("no {code} in {causes}"))["confirmed"].clone()
}

#[test]
fn explain_confirms_a_hidden_cause_and_does_not_rule_out_a_skipped_one() {
    let machine = Machine::bare();
    let log = machine.write("log", "cuDNN error: CUDNN_STATUS_EXECUTION_FAILED");
    let explain = |options: &[&str]| {
        let facts = assuming("arch=x86_64 gpu=1080 driver=470.82");
        let command = ["explain", &log, "--json", "--for", "jax[cuda12]==0.6.2"];
        is_confirmed(&machine.run(&[&command, &facts[..], options].concat()), "cudnn-dropped-gpu")
    };
    assert_eq!(explain(&[]), true);
    assert_eq!(explain(&["--skip", "cudnn"]), Value::Null);
}
