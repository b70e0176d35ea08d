//! A GPU that is lost or out of reach fails only what needs it.

use simulated_driver::Effect;

use crate::support::*;

const GPU_IS_LOST: u32 = 15;

/// Three GPUs, of which the last is lost in this call.
fn with_lost_gpu(call: &str, mask: Option<&str>) -> Machine {
    let driver = driver580().gpus(3, h100()).fault_on(2, call, Effect::Code(GPU_IS_LOST));
    let mut machine = Machine::with(driver);
    machine.env.extend(mask.map(|mask| ("CUDA_VISIBLE_DEVICES".into(), mask.into())));
    machine
}

fn exit_of_run(machine: &Machine, options: &[&str]) -> i32 {
    machine.run(&[&["run"], options, &["--", "/bin/true"]].concat()).code
}

#[test]
fn one_that_the_mask_hides_is_a_note_and_one_that_it_names_fails() {
    for call in ["nvmlDeviceGetHandleByIndex", "nvmlDeviceGetMemoryInfo"] {
        let hidden = with_lost_gpu(call, Some("0,1"));
        for options in [&[][..], &["--gpus", "2"], &["--gpus", "all"]] {
            assert_eq!(hidden.check(options).findings(), ["note gpu-unhealthy"], "{call}");
            assert_eq!(exit_of_run(&hidden, options), 0);
        }
        hidden.check(&["--gpus", "3"]).expect(&["fail too-few-gpus"]);
        for mask in ["2", "0,2"] {
            let named = with_lost_gpu(call, Some(mask));
            named.check(&[]).expect(&["fail gpu-unhealthy"]);
            assert_eq!(exit_of_run(&named, &["--gpus", "all"]), 125);
        }
    }
}

#[test]
fn without_a_mask_it_fails_the_machine_and_a_job_that_needs_it() {
    let machine = with_lost_gpu("nvmlDeviceGetHandleByIndex", None);
    machine.check(&[]).expect(&["fail gpu-unhealthy"]);
    assert_eq!(exit_of_run(&machine, &["--gpus", "3"]), 125);
    assert_eq!(exit_of_run(&machine, &["--gpus", "all"]), 125);
    let started = machine.run(&["run", "--gpus", "2", "--", "/bin/true"]);
    assert!(started.code == 0 && started.stderr.contains("warn[gpu-unhealthy]"), "{started:?}");
}

/// Slurm gives its prolog the job's CUDA_VISIBLE_DEVICES.
#[test]
fn the_prolog_drains_a_node_for_a_lost_gpu_outside_the_job() {
    let mut machine = with_lost_gpu("nvmlDeviceGetHandleByIndex", Some("0"));
    machine.link("bin/cuda-preflight", BINARY);
    machine.script("bin/logger", "cat");
    let prefix = machine.text("");
    machine.set("PREFIX", prefix).set("SLURM_JOB_ID", "7").set("SLURM_JOB_GPUS", "0");
    machine.set("SLURM_SCRIPT_CONTEXT", "prolog_slurmd");
    let prolog = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/slurm-prolog.sh");
    let run = Run::of(machine.command_for("/bin/sh").arg(prolog));
    assert!(run.code == 1 && run.stdout.contains("gpu-unhealthy"), "{run:?}");
}

/// LXC, Incus and containerd leave no mark that all of them share, and show the host's whole bus.
#[test]
fn cards_whose_device_nodes_are_not_here_are_not_missing() {
    let check = |gpu, nodes: &[usize]| {
        let mut machine = Machine::with(driver580().gpu(gpu));
        machine.cards(8, 0x2330);
        for number in nodes {
            machine.system_file(&format!("/dev/nvidia{number}"), "");
        }
        machine.check(&[])
    };
    check(h100(), &[5]).expect(&[]);
    let in_mig_mode = check(h100().mig(7), &[0]).alarms();
    assert!(!in_mig_mode.iter().any(|alarm| alarm.contains("gpu-unhealthy")), "{in_mig_mode:?}");
    check(h100(), &[0, 1, 2, 3, 4, 5, 6, 7])
        .expect(&["warn gpu-unhealthy"])
        .says(&["has 8 GPUs, but the driver lists only 1"]);
}
