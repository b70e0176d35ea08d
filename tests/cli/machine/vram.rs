use simulated_driver::{Effect, Gpu};

use crate::support::*;

#[test]
fn the_holders_are_named_without_their_arguments() {
    let holder = Sleeper::start();
    let pid = holder.0.id();
    let gpu = Gpu::new("NVIDIA GeForce RTX 3060 Laptop GPU", (8, 6), 5947)
        .free_mib(4035)
        .process(pid, Some(1600))
        .graphics_process(999_999_999, Some(300));
    let machine = Machine::with(driver535().gpu(gpu));
    let run = machine.check(&["--min-vram", "4GiB"]).expect(&["fail vram-low"]);
    let run = run.says(&[
        "3.94 GiB of 5.81 GiB free",
        &format!("sleep (pid {pid}, 1.56 GiB)"),
        "pid 999999999, 300 MiB",
    ]);
    assert_eq!(run.fix("vram-low"), format!("kill {pid}"));
    assert!(!run.stdout.contains("54321\""));
    machine.check(&["--min-vram", "3.9GiB"]).expect(&[]);
    machine.check(&[]).expect(&[]);
}

#[test]
fn a_job_larger_than_the_card_blames_nobody() {
    let run = Machine::healthy()
        .check(&["--min-vram", "100GiB"])
        .expect(&["fail vram-low"])
        .says(&["cannot help"]);
    assert!(!run.finding("vram-low").to_string().contains("kill"));
}

#[test]
fn only_most_of_a_gpu_is_worth_a_warning() {
    let check = |gpu: Gpu| Machine::with(driver535().gpu(gpu)).check(&[]);
    check(rtx4090().graphics_process(7, Some(600))).expect(&[]);
    check(Gpu::new("GeForce GT 710", (3, 5), 1024).graphics_process(7, Some(600))).expect(&[]);
    check(rtx4090().process(7, Some(20000))).expect(&["warn vram-low"]);
}

#[test]
fn a_gpu_too_full_for_a_context_is_no_jit_fault() {
    let machine = Machine::with(driver535().gpu(rtx4090().free_mib(50)).gpu(rtx4090()));
    let run = machine.check(&[]).expect(&["fail vram-low"]);
    machine.check_after(&run.fix("vram-low"), &[]).expect(&[]);
}

#[test]
fn our_own_context_is_not_counted_even_when_nvml_is_slow() {
    let machine = Machine::with(
        driver535().gpu(rtx4090().free_mib(4096)).fault("nvmlInit", Effect::Delay(300)),
    );
    let run = machine.check(&["--min-vram", "4GiB"]).expect(&[]);
    assert_eq!(run.fact("/gpus/value/0/processes"), serde_json::json!([]));
}

#[test]
fn memory_that_nvml_does_not_know_comes_from_cuda() {
    let machine =
        Machine::with(driver535().gpu(rtx4090()).fault("nvmlDeviceGetMemoryInfo", Effect::Code(3)));
    machine.check(&["--min-vram", "20g"]).expect(&[]);
    machine.check(&["--min-vram", "20g", "--skip", "jit"]).expect(&["fail requirement-unmet"]);
}

#[test]
fn no_process_is_offered_up_in_vain() {
    let holder = Sleeper::start();
    let machine =
        Machine::with(driver535().gpu(rtx4090().free_mib(4000).process(holder.0.id(), Some(10))));
    assert_eq!(machine.check(&["--min-vram", "4g"]).fix("vram-low"), "nvidia-smi");
}

#[test]
fn of_several_holders_of_unknown_size_none_is_killed() {
    let holders = [Sleeper::start(), Sleeper::start()];
    let gpu = holders
        .iter()
        .fold(rtx4090().free_mib(900), |gpu, holder| gpu.process(holder.0.id(), None));
    let run = Machine::with(driver535().gpu(gpu)).check(&[]).says(&["Wait for 2 x sleep"]);
    assert!(run.finding("vram-low")["fix"][0]["command"].is_null());
}
