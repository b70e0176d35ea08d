//! Debian's two latest kernels. The real DKMS has built NVIDIA's module for the older one, and the
//! newer one has no headers.

use crate::support::*;
use crate::{machine_on, sandbox, version_in};

const CODE: &str = "driver-fails-after-reboot";

fn older_and_newer_kernel() -> [String; 2] {
    let names = std::fs::read_to_string(part("dkms/debian/kernels")).unwrap();
    Vec::from_iter(names.lines().map(str::to_owned)).try_into().unwrap()
}

fn built_version() -> String {
    version_in("dkms/debian/usr/src", "nvidia-current-")
}

fn check_after(change: &str, machine: &Machine) -> Run {
    let tree = part("dkms/debian");
    let script = format!("cp -RP /tree/* /\n{change}\nexec /preflight --json");
    sandbox::shell(machine, &["--ro-bind", tree.to_str().unwrap(), "/tree"], &script).into_report()
}

/// As `apt remove` does, which leaves modules.dep.
fn remove(kernel: &str) -> String {
    format!("rm -r /boot/*-{kernel} /lib/modules/{kernel}/kernel")
}

#[test]
#[ignore = "its part takes minutes to build: run tools/test/real --dkms"]
fn a_newer_kernel_without_headers_will_have_no_driver() {
    let [_, newer] = older_and_newer_kernel();
    let machine = machine_on(&built_version(), rtx4090());
    let run = check_after("", &machine).expect(&[&format!("warn {CODE}")]);
    assert!(run.finding(CODE)["message"].as_str().unwrap().contains(&newer));
    let fix = run.fix(CODE);
    assert!(fix.contains("install") && fix.contains(&format!("linux-headers-{newer}")), "{fix}");

    let run = check_after(&remove(&newer), &machine);
    assert!(!run.findings().concat().contains(CODE), "{:?}", run.findings());
}

#[test]
#[ignore = "its part takes minutes to build: run tools/test/real --dkms"]
fn the_version_and_licence_are_read_from_the_module() {
    let [older, newer] = older_and_newer_kernel();
    // DKMS's own folders would tell the version too.
    let change = format!("{} /var/lib/dkms /usr/src", remove(&newer));
    let run = check_after(&change, &machine_on("535.54.03", rtx4090()))
        .expect(&[&format!("warn {CODE}")]);
    let next = run.says(&[&built_version()]).fact("/driver/next_boot");
    assert_eq!(next["kernel"], older);
    assert_eq!(next["module_version"], built_version());
    // The open module would not run this GPU.
    check_after(&change, &machine_on(&built_version(), gtx1080())).expect(&[]);
    assert_eq!(next["is_open"], false);
}
