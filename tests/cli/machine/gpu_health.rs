//! A kernel that ran outranks a suspicion, and a wrong result is never hidden.

use simulated_driver::{Effect, Gpu};

use crate::support::*;

fn check(gpu: Gpu) -> Run {
    Machine::with(driver580().gpu(gpu)).check(&[])
}

#[test]
fn a_contained_ecc_error_only_warns() {
    check(a100().uncorrected_ecc(1)).expect(&["warn gpu-unhealthy"]);
    check(a100().uncorrected_ecc(1).mig(2)).expect(&["warn gpu-unhealthy"]);
    Machine::with(driver580().gpu(a100()).gpu(a100().uncorrected_ecc(1)))
        .set("CUDA_VISIBLE_DEVICES", "0")
        .check(&[])
        .expect(&[]);
}

#[test]
fn evidence_of_broken_memory_fails() {
    check(a100().row_remap_failed()).expect(&["fail gpu-unhealthy"]).says(&["replaced"]);
    faulty("cuDevicePrimaryCtxRetain", Effect::Code(214))
        .check(&[])
        .expect(&["fail gpu-unhealthy"]);
}

#[test]
fn the_drivers_own_call_for_recovery_fails() {
    check(a100().recovery_action(0)).expect(&[]);
    check(a100().recovery_action(1)).expect(&["fail gpu-unhealthy"]).says(&["--gpu-reset"]);
    check(a100().recovery_action(2)).expect(&["fail gpu-unhealthy"]).says(&["needs a reboot"]);
    check(a100().recovery_action(4)).expect(&["fail gpu-unhealthy"]).says(&["--gpu-reset"]);
}

#[test]
fn a_pending_remap_does_not_hide_a_wrong_result() {
    let driver = driver580().gpu(a100().row_remap_pending());
    Machine::with(driver.fault("cuLaunchKernel", Effect::WrongResult))
        .check(&[])
        .expect(&["fail jit-failed", "warn gpu-unhealthy"]);
}

#[test]
fn a_gpu_that_is_lost_after_nvml_found_it_fails() {
    const GPU_IS_LOST: u32 = 15;
    for call in
        ["nvmlDeviceGetName", "nvmlDeviceGetMemoryInfo", "nvmlDeviceGetComputeRunningProcesses"]
    {
        faulty(call, Effect::Code(GPU_IS_LOST)).check(&[]).expect(&["fail gpu-unhealthy"]);
    }
}

#[test]
fn a_crash_in_nvml_loses_nothing_that_was_read_and_names_what_was_not() {
    let crashing = |gpu| {
        Machine::with(driver580().gpu(gpu).fault("nvmlDeviceGetNumaNodeId", Effect::Segfault))
    };
    assert!(
        crashing(a100().row_remap_failed())
            .check(&[])
            .alarms()
            .contains(&"fail gpu-unhealthy".to_owned())
    );
    let run = crashing(a100()).check(&[]).expect(&["warn driver-crashed"]);
    assert_eq!(run.json()["basis"], "Tested on GPU 0. Not checked: GPU health and host.");
    faulty("nvmlInit", Effect::Code(999)).check(&[]).expect(&["warn not-checked"]);
}

#[test]
fn the_page_cache_in_a_gpus_numa_node_counts_as_free() {
    let gpu = Gpu::new("NVIDIA GH200 480GB", (9, 0), 97871).free_mib(9000).numa_node(1);
    let mut machine = Machine::with(driver580().gpu(gpu));
    let mut check_with_cache = |kib: u64| {
        let figures = format!("Node 1 Active(file): 0 kB\nNode 1 Inactive(file): {kib} kB\n");
        machine.system_file("/sys/devices/system/node/node1/meminfo", figures);
        machine.check(&["--min-vram", "80GiB"])
    };
    check_with_cache(80 << 20).expect(&[]);
    check_with_cache(0).expect(&["fail vram-low"]);
}

#[test]
fn a_refusal_by_mps_or_for_a_licence_asks_for_no_reboot() {
    for (code, cause) in [(102, "licence"), (805, "MPS"), (806, "MPS"), (807, "MPS"), (808, "MPS")]
    {
        for call in ["cuInit", "cuDevicePrimaryCtxRetain"] {
            let run = faulty(call, Effect::Code(code)).check(&[]).says(&[cause]);
            let findings = run.json()["findings"].to_string().to_lowercase();
            assert!(run.code == 1 && !findings.contains("reboot"), "{findings}");
        }
    }
}

#[test]
fn a_jetson_is_never_told_to_find_a_gpu() {
    let orin = Gpu::new("Orin", (8, 7), 62841).integrated().bare_uuid();
    let mut machine = Machine::with(driver535().gpu(orin).fault("cuInit", Effect::Code(100)));
    machine.system_file("/etc/nv_tegra_release", "# R36 (release), REVISION: 4.0");
    let snapshot = machine.run(&["snapshot"]).json();
    assert_eq!(snapshot["host"]["tegra"], true);
    machine
        .check_edited(&[], |snapshot| snapshot["host"]["tegra"] = true.into())
        .expect(&["fail cuda-init-failed"])
        .says(&["Jetson"]);
}
