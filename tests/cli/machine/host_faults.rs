//! Faults of the host that are easily taken for others.

use serde_json::json;
use simulated_driver::{Driver, Effect};

use crate::support::*;

#[test]
fn a_lost_gpu_explains_too_few_only_if_it_would_make_up_the_number() {
    let machine = Machine::with(driver535().gpus(2, rtx4090()));
    let check = |arguments: &[&str]| {
        machine.check_edited(arguments, |snapshot| {
            let gpu = &mut snapshot["gpus"]["value"][1];
            (gpu["cuda_index"], gpu["mig_instances"]) = (json!(null), json!(0));
        })
    };
    check(&["--gpus", "2"]).expect(&["fail mig-misconfigured"]);
    check(&["--gpus", "2", "--ignore", "mig-misconfigured"]).expect(&["fail too-few-gpus"]);
    check(&["--gpus", "8"]).expect(&["fail too-few-gpus", "warn mig-misconfigured"]);
}

#[test]
fn an_image_with_its_own_libcuda_and_no_device_nodes_was_given_no_gpus() {
    let driver = driver535().fault("cuInit", Effect::Code(100)).fault("nvmlInit", Effect::Code(9));
    let run = Machine::with(driver).check_edited(&[], |snapshot| {
        snapshot["host"]["container"] = json!("docker");
        snapshot["driver"]["kernel_module"] =
            known(json!({"version": "535.129.03", "open": false}));
        snapshot["driver"]["clues"]["control_node"] = json!("missing");
    });
    run.expect(&["fail container-no-gpu"]).says(&["--gpus all"]);
}

#[test]
fn gpus_with_peer_access_need_no_shared_memory_between_them() {
    let check = |peer_access| {
        Machine::with(Driver { peer_access, ..driver535().gpus(8, rtx4090()) }).check_edited(
            &[],
            |snapshot| {
                snapshot["host"]["shm"] = known(
                    json!({"total_bytes": 256 << 20, "free_bytes": 256 << 20, "writable": true}),
                );
            },
        )
    };
    check(true).expect(&[]);
    check(false).expect(&["warn shm-small"]);
}

#[test]
fn a_fabric_that_refuses_only_the_context_is_no_jit_fault() {
    let driver = driver535().gpu(rtx4090()).fault("cuDevicePrimaryCtxRetain", Effect::Code(802));
    Machine::with(driver).check(&[]).expect(&["fail fabric-not-ready"]);
}

#[test]
fn a_stray_link_name_is_set_aside_without_the_temp_folder() {
    let mut machine = Machine::healthy();
    let stub = Driver::stub().install_cuda(&machine.path("stubs"));
    std::fs::remove_file(machine.path("driver/libcuda.so")).unwrap();
    machine.link("driver/libcuda.so", stub);
    let run = machine.set("TMPDIR", "/no/such/folder").check(&["--gpus", "1"]);
    assert_eq!(run.expect(&["warn driver-stub"]).status("jit"), "pass");
}

#[test]
fn on_wsl_the_driver_must_be_the_one_that_windows_gives() {
    let on_wsl = |machine: &Machine| {
        machine.check_edited(&[], |snapshot| {
            snapshot["host"]["os"] = json!("wsl");
            snapshot["driver"]["clues"] = json!({"wsl_libcuda": true});
        })
    };
    on_wsl(&Machine::bare())
        .expect(&["fail driver-off-path"])
        .says(&["LD_LIBRARY_PATH=/usr/lib/wsl/lib"]);

    let mut machine = Machine::healthy();
    on_wsl(&machine).expect(&[]);
    let linux = driver535().fault("cuInit", Effect::Code(100)).install_cuda(&machine.path("linux"));
    machine.link("links/libcuda.so", linux);
    on_wsl(machine.prepend("LD_LIBRARY_PATH", "links")).expect(&["warn driver-library-mismatch"]);
}

#[test]
fn enroot_is_recognised_and_a_pod_is_named_after_its_node() {
    let mut machine = Machine::healthy();
    machine.system_file("/.lock", "").system_file("/etc/rc", "").set("NODE_NAME", "node-7");
    let run = machine.check(&[]);
    assert_eq!(run.fact("/host/container"), "enroot");
    assert_ne!(run.json()["host"], "node-7");
    assert_eq!(
        machine.set("KUBERNETES_SERVICE_HOST", "10.0.0.1").check(&[]).json()["host"],
        "node-7"
    );
}
