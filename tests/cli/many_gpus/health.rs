//! Each fault stands beside its harmless twin.

use serde_json::{Value, json};

use super::*;

const DEGRADED: &[&str] = &["warn gpu-degraded"];

#[track_caller]
fn sixth_gives(gpu: Gpu, alarms: &[&str]) {
    let run = Machine::with(node(gpu)).check(&["--gpus", "8"]).expect(alarms);
    assert!(alarms.is_empty() || run.json()["findings"][0]["gpus"] == json!([5]));
}

#[test]
fn a_slowdown_of_the_hardware_but_not_idling_or_the_power_cap() {
    for throttle_reasons in [0x8, 0x48, 0x88] {
        sixth_gives(Gpu { throttle_reasons, ..h100() }, DEGRADED);
    }
    for throttle_reasons in [0x1, 0x2, 0x4, 0x20, 0x1000] {
        sixth_gives(Gpu { throttle_reasons, ..h100() }, &[]);
    }
}

#[test]
fn a_narrow_link_but_not_on_a_desktop_or_in_a_clouds_slot() {
    let narrow = |gpu| Gpu { pcie_width: Some((8, 16)), ..gpu };
    sixth_gives(narrow(h100()), DEGRADED);
    sixth_gives(Gpu { passthrough: true, ..narrow(h100()) }, DEGRADED);
    sixth_gives(Gpu { pcie_width: Some((8, 8)), ..h100() }, &[]);
    for gpu in [rtx4090(), Gpu { passthrough: true, ..a100() }] {
        let run = Machine::with(driver580().gpu(narrow(gpu))).check(&[]);
        assert_eq!(run.findings(), ["note gpu-degraded"]);
    }
}

#[test]
fn a_card_is_to_be_reseated_only_if_it_should_have_more_lanes() {
    let at = |lanes, gpu| Gpu { pcie_width: Some((lanes, 16)), ..gpu };
    let t4 = || Gpu::new("Tesla T4", (7, 5), 15360).uncorrected_ecc(0);
    let laptop = |name| Gpu::new(name, (7, 5), 4096);
    for (gpus, slot, finding, is_to_reseat) in [
        (vec![at(8, laptop("NVIDIA T1200 Laptop GPU"))], Some(16), "note gpu-degraded", false),
        (vec![at(4, laptop("NVIDIA T500"))], None, "note gpu-degraded", false),
        (vec![at(8, t4())], None, "note gpu-degraded", false),
        (vec![at(8, t4())], Some(8), "note gpu-degraded", false),
        (vec![at(8, t4()), at(16, t4())], Some(8), "note gpu-degraded", false),
        (vec![at(4, t4())], Some(16), "warn gpu-degraded", true),
        (vec![at(4, rtx4090()), at(16, rtx4090())], Some(16), "note gpu-degraded", true),
    ] {
        let machine = Machine::with(Driver { gpus, ..driver580() });
        let run = machine.check_edited(&[], |snapshot| {
            snapshot["driver"]["cards"] = card(0x1eb8, Some("nvidia"));
            snapshot["driver"]["cards"]["value"][0]["slot_lanes"] = json!(slot);
        });
        assert_eq!(run.findings(), [finding], "{}", run.summary("gpu"));
        assert_eq!(run.stdout.contains("sits firmly"), is_to_reseat, "{}", run.summary("gpu"));
    }
}

#[test]
fn blackwells_switches_are_found_by_their_bridge() {
    const B200: u16 = 0x2901;
    const RTX_PRO_6000: u16 = 0x2bb5;
    for (count, id, data, mode, has_switches) in [
        (8, B200, "\u{82}Nvidia ConnectX-7 VA SMDL=SW_MNG", 0o600, true),
        (8, B200, "\u{82}Nvidia ConnectX-7 400GbE", 0o600, false),
        // As for anyone but root.
        (8, B200, "", 0, true),
        (1, B200, "", 0, false),
        (8, RTX_PRO_6000, "", 0, false),
    ] {
        let mut machine = Machine::bare();
        let vpd = machine.cards(count, id).pci_device(32, 0x15b3, 0x1021, 0x02_0700) + "/vpd";
        machine.system_file(&vpd, data);
        let run = machine.run_with_mode(&format!("system{vpd}"), mode, &["--json"]);
        assert_eq!(run.fact("/driver/nvswitch"), has_switches, "{count} of {id:x}: {data}");
        let fix = run.finding("driver-missing")["fix"][0].to_string();
        assert_eq!(fix.contains("nvidia-fabricmanager"), has_switches, "{fix}");
    }
}

#[test]
fn a_guest_that_waits_for_a_fabric_is_not_sent_to_a_fabric_manager_of_its_own() {
    let waiting = Gpu { passthrough: true, fabric: Some((1, 0)), ..h100() };
    let mut machine = Machine::with(driver580().gpus(2, waiting));
    let run = machine.cards(2, 0x2330).check(&["--gpus", "2"]).expect(&["fail fabric-not-ready"]);
    let fixes = run.says(&["Ask the provider"]).finding("fabric-not-ready")["fix"].to_string();
    assert!(!fixes.contains("nvidia-fabricmanager") && !fixes.contains("NvLinkDisable"), "{fixes}");
}

#[test]
fn nvlinks_that_are_down_but_not_those_without_a_bridge() {
    sixth_gives(Gpu { nvlinks: (16, 18), ..h100() }, DEGRADED);
    sixth_gives(Gpu { nvlinks: (0, 18), ..h100() }, DEGRADED);
    let cut_off = Gpu { nvlinks: (0, 18), fabric: Some((3, 0)), ..h100() };
    let run = Machine::with(driver580().gpus(2, cut_off)).check(&["--gpus", "2"]);
    run.says(&["has no active link"]);
    let with = |active| Gpu { nvlinks: (active, 12), ..a100() };
    let in_cloud = |active| Gpu { passthrough: true, ..with(active) };
    for driver in [
        driver580().gpus(2, with(0)),
        driver580().gpus(2, with(12)).gpu(with(0)),
        driver580().gpus(4, with(12)).gpu(with(0)),
        driver580().gpus(8, with(8)),
        driver580().gpus(2, in_cloud(4)).gpus(2, in_cloud(5)),
    ] {
        Machine::with(driver).check(&["--gpus", "all"]).expect(&[]);
    }
}

#[test]
fn a_fabric_that_is_not_ready_but_not_one_that_is_not_supported() {
    let with = |state, status| Gpu { fabric: Some((state, status)), ..h100() };
    sixth_gives(with(1, 0), &["fail fabric-not-ready"]);
    sixth_gives(with(2, 0), &["warn fabric-not-ready"]);
    sixth_gives(with(3, 999), &["fail fabric-not-ready"]);
    sixth_gives(with(3, 3), &["fail fabric-not-ready"]);
    for gpu in [with(0, 3), with(3, 0)] {
        sixth_gives(gpu, &[]);
    }
    Machine::with(driver580().gpu(with(1, 0))).check(&[]).expect(&[]);
}

#[test]
fn the_sram_threshold_and_the_recovery_action() {
    sixth_gives(Gpu { sram_threshold_exceeded: Some(true), ..h100() }, &["fail gpu-unhealthy"]);
    sixth_gives(Gpu { sram_threshold_exceeded: Some(false), ..h100() }, &[]);
    sixth_gives(h100().recovery_action(1), &["fail gpu-unhealthy"]);
    sixth_gives(h100().recovery_action(3), &["warn gpu-unhealthy"]);
    sixth_gives(h100().recovery_action(0), &[]);
}

#[test]
fn a_card_that_the_driver_does_not_list_but_not_one_that_is_kept_from_us() {
    let machine = Machine::with(driver580().gpus(7, h100()));
    let check = |arguments: &[&str], pointer: &str, value: Value| {
        machine.check_edited(arguments, |snapshot| {
            let card = |bus| json!({"address": format!("0000:0{bus}:00.0"), "device_id": 0x2330, "bound_to": "nvidia"});
            snapshot["driver"]["cards"] = known((1..=8).map(card).collect());
            *snapshot.pointer_mut(pointer).unwrap() = value;
        })
    };
    let bare = |arguments| check(arguments, "/host/container", Value::Null);
    bare(&[]).expect(&["warn gpu-unhealthy"]).says(&["Missing: 0000:08:00.0."]);
    bare(&["--gpus", "8"]).expect(&["fail gpu-unhealthy"]);
    check(&[], "/host/container", "docker".into()).expect(&[]);
    check(&[], "/env", json!({"SLURM_JOB_ID": "1"})).expect(&[]);
    check(&[], "/driver/has_blocked_gpu", true.into()).expect(&[]);
    check(&[], "/driver/cards/value/7/bound_to", "vfio-pci".into()).expect(&[]);
}

#[test]
fn a_recent_fatal_xid_but_not_an_old_one_or_a_programs_bug() {
    let check = |records: &[(u64, &str)]| {
        let line = |(hour, text): &(u64, &str)| format!("4,1,{},-;{text}\n", hour * 3_600_000_000);
        let mut machine = Machine::with(node(h100()));
        machine.system_file("/proc/uptime", "360000.52 1.0\n");
        machine.system_file("/dev/kmsg", records.iter().map(line).collect::<String>()).check(&[])
    };
    let fatal = "NVRM: Xid (PCI:0000:06:00): 119, pid=1, name=python, Timeout waiting for RPC";
    check(&[(97, fatal)]).expect(&["warn gpu-unhealthy"]).says(&["GPU 5", "Xid 119 3 hours ago"]);
    check(&[(70, fatal)]).expect(&[]);
    check(&[(97, fatal), (98, "NVRM: loading NVIDIA UNIX x86_64 Kernel Module")]).expect(&[]);
    check(&[(97, &fatal.replace("119", "31"))]).expect(&[]);
    check(&[(97, &fatal.replace("06:00", "cb:00"))]).expect(&[]);
}

#[test]
fn a_variable_that_cripples_the_job_but_not_one_that_is_off_or_costs_nothing() {
    let check = |driver, variables| with_variables(Machine::with(driver), variables).check(&[]);
    for variables in ["CUDA_LAUNCH_BLOCKING=1", "CUDA_FORCE_PTX_JIT=1", "NCCL_P2P_DISABLE=1"] {
        let run = check(node(h100()), variables).expect(DEGRADED);
        assert_eq!(run.finding("gpu-degraded")["scope"], "job");
        assert_eq!(run.fix("gpu-degraded"), format!("unset {}", variables.trim_end_matches("=1")));
    }
    check(node(h100()), "CUDA_LAUNCH_BLOCKING=0 NCCL_P2P_DISABLE=0").expect(&[]);
    check(driver580().gpus(2, rtx4090()), "NCCL_P2P_DISABLE=1").expect(&[]);
}
