use serde_json::{Value, json};
use simulated_driver::{Driver, Effect};

use crate::support::*;

fn a_card() -> Value {
    known(json!([{"address": "0000:01:00.0", "device_id": 0x2684, "bound_to": null}]))
}

#[test]
fn a_driver_and_nothing_else_is_ready() {
    let run = Machine::healthy().check(&["--strict"]).expect(&[]);
    assert_eq!(run.summary("driver"), "535.129.03 (CUDA 12.2)");
    assert_eq!(run.summary("gpu"), "NVIDIA GeForce RTX 4090, compute capability 8.9 (sm_89)");
    assert_eq!(run.status("jit"), "pass");
    assert!(
        run.fact("/driver/libcuda/value/file").as_str().unwrap().ends_with("libcuda.so.535.129.03")
    );
}

#[test]
fn it_works_without_nvml() {
    let mut machine = Machine::bare();
    driver535().gpu(rtx4090().free_mib(20000)).install_cuda(&machine.path("driver"));
    let run =
        machine.prepend("LD_LIBRARY_PATH", "driver").check(&["--min-vram", "16GiB"]).expect(&[]);
    assert_eq!(run.fact("/driver/libnvml/state"), "absent");
    assert_eq!(run.fact("/driver/version"), "535.129.03");
}

#[test]
fn no_card_is_told_from_a_card_with_no_driver() {
    let machine = Machine::bare();
    let run = machine
        .check_edited(&["--min-vram", "1g", "--gpus", "2", "--require", "cc>=8"], |snapshot| {
            snapshot["driver"]["cards"] = json!({"state": "absent"})
        });
    let run = run.expect(&["fail no-gpu"]);
    assert_eq!([run.status("vram"), run.status("jit")], ["skip", "skip"]);
    let run = machine.check_edited(&[], |snapshot| {
        snapshot["driver"]["cards"] = a_card();
        snapshot["host"] = json!({"distribution": ["ubuntu", "debian"], "root": false});
    });
    run.expect(&["fail driver-missing"]).says(&["0000:01:00.0", "sudo ubuntu-drivers install"]);
}

#[test]
fn libraries_with_no_module() {
    let machine = Machine::with(
        driver535().fault("cuInit", Effect::Code(100)).fault("nvmlInit", Effect::Code(9)),
    );
    let run = machine.check_edited(&[], |snapshot| snapshot["driver"]["cards"] = a_card());
    run.expect(&["fail driver-not-loaded"]).says(&["535.129.03", "modprobe nvidia"]);
    machine
        .check_edited(&[], |snapshot| snapshot["driver"]["cards"] = json!({"state": "absent"}))
        .expect(&["fail no-gpu"]);
}

#[test]
fn libraries_newer_than_the_module() {
    let driver =
        Driver::new("550.107.02", (12, 4)).gpu(rtx4090()).fault("nvmlInit", Effect::Code(18));
    let module = |snapshot: &mut Value| {
        snapshot["driver"]["kernel_module"] = known(json!({"version": "550.90.07", "open": false}))
    };
    let run =
        Machine::with(driver.clone().fault("cuInit", Effect::Code(804))).check_edited(&[], module);
    run.expect(&["fail driver-library-mismatch"]).says(&["550.107.02", "550.90.07", "reboot"]);
    Machine::with(driver).check(&[]).expect(&["warn driver-library-mismatch"]);
}

#[test]
fn a_stub_fails_as_the_driver_and_warns_under_the_link_name() {
    let machine = with_stub();
    let run = machine.check(&[]).expect(&["fail driver-stub"]);
    machine.check_after(&run.fix("driver-stub"), &[]).expect(&[]);

    std::fs::remove_file(machine.path("cuda/lib64/stubs/libcuda.so.1")).unwrap();
    let run = machine.check(&[]).expect(&["warn driver-stub"]);
    assert_eq!(run.status("jit"), "pass");
    machine.check_after(&run.fix("driver-stub"), &[]).expect(&[]);
}

#[test]
fn a_stub_in_the_drivers_own_folder_does_not_stop_the_jit_test() {
    let machine = Machine::healthy();
    Driver::stub().install_cuda(&machine.path("stubs"));
    std::fs::remove_file(machine.path("driver/libcuda.so")).unwrap();
    machine.link("driver/libcuda.so", machine.path("stubs/libcuda.so"));
    assert_eq!(machine.check(&[]).expect(&["warn driver-stub"]).status("jit"), "pass");
}

#[test]
fn an_empty_library_is_broken_rather_than_missing() {
    let mut machine = Machine::bare();
    machine.write("lib/libcuda.so.1", "");
    machine
        .prepend("LD_LIBRARY_PATH", "lib")
        .check(&[])
        .expect(&["fail driver-library-broken"])
        .says(&["file too short"]);
}

#[test]
fn a_library_that_is_not_libcuda_is_broken() {
    let mut machine = Machine::bare();
    Library::new("int other;").build(&machine.place("lib/libcuda.so.1"));
    machine
        .prepend("LD_LIBRARY_PATH", "lib")
        .check(&[])
        .expect(&["fail driver-library-broken"])
        .says(&["does not contain the function cuInit"]);
}

#[test]
fn old_and_odd_nvml_loses_no_gpu() {
    let gpu = rtx4090().free_mib(20000).raw_name(b"\xf8\x95\xaa".to_vec());
    let driver = driver535()
        .gpu(gpu)
        .missing_nvml_v2_memory()
        .fault("cuDeviceGetUuid_v2", Effect::Code(500));
    let run = Machine::with(driver.fault("nvmlDeviceGetComputeRunningProcesses", Effect::Code(3)))
        .check(&[])
        .expect(&[]);
    assert_eq!(run.fact("/gpus/value/0/name"), "NVIDIA GeForce RTX 4090");
    assert_eq!(run.fact("/gpus/value/0/free_bytes"), 20000u64 << 20);
    assert_eq!(run.fact("/gpus/value/1"), Value::Null);
}

#[test]
fn a_card_that_no_driver_answers_for_is_placed_by_its_pci_id() {
    let pascal = |snapshot: &mut Value| {
        snapshot["driver"]["cards"] =
            known(json!([{"address": "0000:01:00.0", "device_id": 0x1b80}]));
        snapshot["host"]["distribution"] = json!(["debian"]);
    };
    Machine::bare()
        .check_edited(&[], pascal)
        .expect(&["fail driver-missing"])
        .says(&["nvidia-driver-pinning-580"]);
    let too_new = Machine::with(Driver::new("590.48.01", (13, 1)));
    too_new.check_edited(&[], pascal).expect(&["fail driver-dropped-gpu"]).says(&["Pascal", "580"]);
    let too_old = Machine::with(Driver::new("470.256.02", (11, 4)));
    too_old
        .check_edited(&[], |snapshot| snapshot["driver"]["cards"] = a_card())
        .expect(&["fail driver-too-old"]);
}

#[test]
fn skipping_the_driver_check_does_not_conjure_a_gpu() {
    let machine = Machine::with(driver535().gpu(rtx4090()).fault("cuInit", Effect::Code(999)));
    assert_eq!(
        machine.check(&["--skip", "driver"]).expect(&["fail cuda-init-failed"]).status("gpu"),
        "fail"
    );
    machine.check(&["--skip", "driver,gpu"]).expect(&[]);
}

#[test]
fn a_driver_beside_nvidia_smi_and_off_the_path_gets_its_export() {
    let mut machine = Machine::bare();
    driver535().gpu(rtx4090()).install(&machine.path("nvidia/lib64"));
    machine.script("nvidia/bin/nvidia-smi", "");
    machine.prepend("PATH", "nvidia/bin").set("KUBERNETES_SERVICE_HOST", "10.0.0.1");
    let run = machine.check(&[]).expect(&["fail driver-off-path"]);
    let mended = machine.check_after(&run.fix("driver-off-path"), &[]).expect(&[]);
    assert_eq!(mended.status("jit"), "pass");
}
