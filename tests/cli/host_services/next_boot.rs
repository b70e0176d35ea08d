use serde_json::json;
use simulated_driver::{Driver, Gpu};

use super::*;

const WARNS: &[&str] = &["warn driver-fails-after-reboot"];
/// Newer than any real one. As text, the second would come first.
const OLDER: &str = "99.9.0-9-generic";
const NEWER: &str = "99.10.0-1-generic";

fn with_dkms(gpu: Gpu) -> Machine {
    let mut machine = Machine::with(driver535().gpu(gpu));
    machine.dkms_module(OLDER, DRIVER, "NVIDIA");
    machine
}

fn checked(machine: &Machine) -> Run {
    machine.check_on_linux(&[])
}

#[test]
fn a_newer_kernel_without_module_or_headers() {
    let mut machine = with_dkms(rtx4090());
    checked(&machine).expect(&[]);
    let run = checked(machine.kernel(NEWER, &[])).expect(WARNS).says(&[NEWER]);
    let fix =
        format!("sudo apt-get install linux-headers-{NEWER}\nsudo dkms autoinstall -k {NEWER}");
    assert_eq!(run.fix("driver-fails-after-reboot"), fix);
    checked(machine.dkms_module(NEWER, DRIVER, "NVIDIA")).expect(&[]);
}

#[test]
fn headers_help_only_where_a_service_builds_at_boot() {
    let mut machine = with_dkms(rtx4090());
    machine.kernel(NEWER, &["build/Makefile"]);
    assert_eq!(checked(&machine).findings(), ["note driver-fails-after-reboot"]);
    let enabled = "/etc/systemd/system/multi-user.target.wants";
    machine
        .system_file(&format!("{enabled}/ssh.service"), "")
        .system_file("/etc/kernel/postinst.d/dkms", "");
    let fix = checked(&machine).expect(WARNS).fix("driver-fails-after-reboot");
    assert_eq!(fix, format!("sudo dkms autoinstall -k {NEWER}"));
    assert_eq!(
        checked(machine.system_file(&format!("{enabled}/dkms.service"), "")).findings(),
        [""; 0]
    );
}

#[test]
fn a_kernel_that_will_not_boot_does_not_count() {
    let faulty = || {
        let mut machine = with_dkms(rtx4090());
        machine.kernel(NEWER, &[]);
        machine
    };
    checked(faulty().remove(&format!("system/boot/vmlinuz-{NEWER}"))).expect(&[]);
    let (pinned, newest) =
        (format!("\"Advanced options>Ubuntu, with Linux {OLDER}\""), "0 # the first".to_owned());
    for (entry, alarms) in
        [(pinned, &[][..]), ("'1>2'".into(), &[]), (newest, WARNS), ("saved".into(), WARNS)]
    {
        let run =
            checked(faulty().system_file("/etc/default/grub", format!("GRUB_DEFAULT={entry}\n")));
        assert_eq!(run.alarms(), alarms, "{entry}");
    }
    checked(faulty().system_file("/boot/grub/grubenv", format!("next_entry=gnulinux-{OLDER}\n")))
        .expect(&[]);
    faulty().check_edited(&[], |own| own["host"]["container"] = json!("docker")).expect(&[]);
}

#[test]
fn kernels_are_in_the_order_of_their_numbers() {
    for (older, newer) in
        [("99.1.0-553.el8_10.x86_64", "99.1.0-553.8.1.el8_10.x86_64"), ("99.4.0-rc3", "99.4.0-1")]
    {
        checked(Machine::healthy().dkms_module(older, DRIVER, "NVIDIA").kernel(newer, &[]))
            .expect(WARNS);
        checked(Machine::healthy().dkms_module(newer, DRIVER, "NVIDIA").kernel(older, &[]))
            .expect(&[]);
    }
}

#[test]
fn a_kernel_from_the_network_is_not_followed_by_one_from_the_disk() {
    let mut machine = Machine::healthy();
    machine.dkms_module(&running_kernel(), DRIVER, "NVIDIA").kernel(NEWER, &[]);
    checked(&machine).expect(WARNS);
    checked(machine.remove(&format!("system/boot/vmlinuz-{}", running_kernel()))).expect(&[]);
}

#[test]
fn modules_that_come_another_way_are_not_missed() {
    checked(Machine::healthy().kernel(&running_kernel(), &[]).kernel(NEWER, &[])).expect(&[]);
}

#[test]
fn each_distributions_place_for_the_module_is_known() {
    for place in [
        "extra/nvidia/nvidia.ko.xz",
        "extra/drivers/video/nvidia/nvidia.ko",
        "extramodules/nvidia.ko.zst",
        "kernel/drivers/video/nvidia.ko",
        "kernel/nvidia-535srv/nvidia.ko",
        "updates/dkms/nvidia-current-uvm.ko",
    ] {
        checked(with_dkms(rtx4090()).kernel(NEWER, &[place])).expect(&[]);
    }
    let mut machine = with_dkms(rtx4090());
    machine.kernel(NEWER, &["kernel/drivers/gpu/nvidia.ko"]);
    checked(machine.system_file(
        &format!("/lib/modules/{NEWER}/modules.dep"),
        "kernel/drivers/gpu/nvidia.ko:\n",
    ))
    .expect(&[]);
}

#[test]
fn ubuntus_prebuilt_module_has_its_own_package() {
    let mut machine = Machine::healthy();
    machine
        .kernel(OLDER, &["kernel/nvidia-535srv/nvidia.ko"])
        .kernel(NEWER, &["kernel/nvidia-535srv/bits/nvidia.ko.sig"]);
    let fix = checked(&machine).expect(WARNS).fix("driver-fails-after-reboot");
    assert_eq!(fix, format!("sudo apt-get install linux-modules-nvidia-535-server-{NEWER}"));
}

#[test]
fn the_module_on_disk_must_fit_the_libraries() {
    let run = checked(with_dkms(rtx4090()).dkms_module(NEWER, "550.54.14", "NVIDIA"));
    run.expect(WARNS).says(&["550.54.14 is the module"]);
}

#[test]
fn the_driver_on_disk_may_drop_the_gpu() {
    let run = checked(with_dkms(gtx1080()).dkms_module(NEWER, "590.48.01", "NVIDIA"));
    run.expect(WARNS).says(&["will not support the NVIDIA GeForce GTX 1080", "nvidia:580"]);
    // The libraries are updated already, and the usual advice is to reboot.
    let updated = |id| {
        no_module().check_edited(&[], |own| {
            let driver = &mut own["driver"];
            (driver["kernel_module"], driver["cards"]) =
                (module("580.95.05"), card(id, Some("nvidia")));
            (driver["version"], driver["cuda"]["value"]["cause"]["number"]) =
                (json!("580.95.05"), json!(803));
            for library in ["libcuda", "libnvml"] {
                driver[library]["value"]["version"] = json!("590.48.01");
            }
        })
    };
    updated(0x1b80).expect(&["fail driver-library-mismatch", WARNS[0]]);
    updated(0x2684).expect(&["fail driver-library-mismatch"]);
}

#[test]
fn each_gpu_needs_its_kind_of_module() {
    for (gpu, license, alarms) in [
        (rtx5090(), "NVIDIA", WARNS),
        (rtx5090(), "Dual MIT/GPL", &[]),
        (gtx1080(), "Dual MIT/GPL", WARNS),
        (gtx1080(), "NVIDIA", &[]),
        (rtx4090(), "NVIDIA", &[]),
    ] {
        let mut machine = Machine::with(Driver::new("580.95.05", (13, 0)).gpu(gpu));
        assert_eq!(
            checked(machine.dkms_module(NEWER, "580.95.05", license)).alarms(),
            alarms,
            "{license}"
        );
    }
}
