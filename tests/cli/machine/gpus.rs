use simulated_driver::{Effect, Gpu};

use crate::support::*;

#[test]
fn the_two_views_join_although_their_orders_differ() {
    let run =
        Machine::with(driver535().gpu(gtx1080().free_mib(7000)).gpu(rtx4090().free_mib(23000)))
            .check(&[])
            .expect(&[]);
    assert_eq!(run.fact("/gpus/value/0/name"), "NVIDIA GeForce RTX 4090");
    assert_eq!(run.fact("/gpus/value/0/nvml_index"), 1);
    assert_eq!(run.fact("/gpus/value/0/free_bytes"), 23000u64 << 20);
    assert_eq!(run.summary("jit"), "compiled and ran a test kernel on GPUs 0 and 1");
}

#[test]
fn the_entry_that_hides_the_gpus_is_named() {
    let mut machine = Machine::with(driver535().gpus(2, rtx4090()));
    for (mask, reason) in [
        ("", "it is empty"),
        ("-1", "'-1' is negative"),
        ("2,0", "'2' is too high"),
        ("all", "'all' is neither"),
        ("0,1,0", "'0' is there twice"),
        ("GPU-ffff", "'GPU-ffff' matches no"),
    ] {
        let run = machine
            .set("CUDA_VISIBLE_DEVICES", mask)
            .check(&[])
            .expect(&["fail gpu-hidden"])
            .says(&[reason]);
        assert_eq!(run.status("driver"), "pass");
        machine.check_after(&run.fix("gpu-hidden"), &[]).expect(&[]);
    }
    std::fs::remove_file(machine.path("driver/libnvidia-ml.so.1")).unwrap();
    machine.set("CUDA_VISIBLE_DEVICES", "7").check(&[]).expect(&["fail gpu-hidden"]);
}

#[test]
fn too_few_gpus() {
    let mut machine = Machine::with(driver535().gpus(2, rtx4090()));
    machine.check(&["--gpus", "2"]).expect(&[]);
    machine
        .check(&["--gpus", "4"])
        .expect(&["fail too-few-gpus"])
        .says(&["needs 4 GPUs, but CUDA sees 2"]);
    machine.set("CUDA_VISIBLE_DEVICES", "1,5,0");
    assert_eq!(machine.check(&[]).findings(), ["note gpu-hidden"]);
    let run =
        machine.check(&["--gpus", "2"]).expect(&["fail too-few-gpus"]).says(&["'5' is too high"]);
    machine.check_after(&run.fix("too-few-gpus"), &["--gpus", "2"]).expect(&[]);
}

#[test]
fn a_fault_on_a_gpu_that_the_job_does_not_use_only_warns() {
    let machine = Machine::with(driver535().gpus(2, rtx4090()).fault_on(
        1,
        "cuModuleLoadDataEx",
        Effect::Code(218),
    ));
    machine.check(&[]).expect(&["warn jit-failed"]);
    machine.check(&["--gpus", "all"]).expect(&["fail jit-failed"]);
}

#[test]
fn an_exclusive_gpu_is_busy_only_when_held() {
    Machine::with(driver535().gpu(rtx4090().exclusive())).check(&[]).expect(&[]);
    let machine = Machine::with(
        driver535().gpu(rtx4090().exclusive().process(999_999_999, Some(74))).gpu(rtx4090()),
    );
    let run =
        machine.check(&[]).expect(&["fail gpu-busy"]).says(&["exclusive mode", "pid 999999999"]);
    machine.check_after(&run.fix("gpu-busy"), &[]).expect(&[]);
}

#[test]
fn a_gpu_newer_than_the_matrix_is_only_a_note() {
    let machine = Machine::with(driver580().gpu(Gpu::new("NVIDIA Future", (15, 0), 99999)));
    assert_eq!(machine.check(&[]).findings(), ["note unknown-version"]);
}

#[test]
fn requirements_must_be_shown_to_hold() {
    let machine = Machine::healthy();
    machine.check(&["--require", "driver>=535.104.05", "--require", "cc>=8.0"]).expect(&[]);
    for (requirement, reason) in [
        ("driver>=550", "is 535.129.03"),
        ("cc>=9.0", "has compute capability 8.9"),
        ("cuda>=12.1,<13", "no CUDA toolkit"),
        ("cudnn>=9", "no cuDNN"),
        ("ptxas>=11.8", "no ptxas"),
    ] {
        machine
            .check(&["--require", requirement])
            .expect(&["fail requirement-unmet"])
            .says(&[reason]);
    }
    Machine::bare()
        .check_on_linux(&["--ignore", "no-gpu", "--min-vram", "1g"])
        .expect(&["fail requirement-unmet"]);
}

#[test]
fn many_gpus_are_tested_once_each_after_one_start_of_cuda() {
    let mut machine = Machine::bare();
    let driver = driver535().gpus(8, rtx4090()).fault_on(
        5,
        "cuLaunchKernel",
        simulated_driver::Effect::WrongResult,
    );
    simulated_driver::Driver { call_log: Some(machine.path("calls")), ..driver }
        .install(&machine.path("driver"));
    let run = machine.prepend("LD_LIBRARY_PATH", "driver").check(&[]).expect(&["fail jit-failed"]);
    assert!(run.summary("jit").contains("kernel on GPUs 0, 1, 2, 3, 4, 6 and 7; failed on GPU 5"));
    let calls = std::fs::read_to_string(machine.path("calls")).unwrap();
    assert_eq!(calls.matches("cuModuleLoadDataEx").count(), 8);
    assert_eq!(calls.matches("cuInit").count(), 1);
}

#[test]
fn an_exclusive_gpu_may_be_held_by_the_caller_unless_another_program_is_to_run() {
    let gpu = rtx4090().exclusive().process(std::process::id(), Some(400));
    let machine = Machine::with(driver535().gpu(gpu));
    assert_eq!(machine.check(&[]).findings(), ["note gpu-busy"]);
    let run = machine.run(&["run", "--", "/bin/true"]);
    assert!(run.code == 125 && !run.stderr.contains("kill"), "{run:?}");
}

#[test]
fn several_mig_instances_serve_one_process_from_driver_570() {
    Machine::with(driver535().gpu(a100().mig(2))).check(&[]).expect(&["warn mig-misconfigured"]);
    let run = Machine::with(driver580().gpu(a100().mig(2))).check(&["--gpus", "2"]).expect(&[]);
    assert_eq!(run.summary("jit"), "compiled and ran a test kernel on GPUs 0 and 1");
}
