//! Described systems, for the tests of the commands that install and repair the driver. Those were
//! compared with the sources that `src/judge/fixes/driver` names, and not run. A test says what no
//! source confirmed.

use super::*;

pub const GTX_1080: u16 = 0x1b80;
pub const H100: u16 = 0x2330;
pub const RTX_4090: u16 = 0x2684;
pub const RTX_5090: u16 = 0x2b85;
pub const TESLA_K80: u16 = 0x102d;

/// `ID` and `ID_LIKE`, `VERSION_ID`, and `uname -r`.
#[derive(Clone, Copy)]
pub struct System(pub &'static str, pub &'static str, pub &'static str);

pub const UBUNTU: System = System("ubuntu debian", "24.04", "6.8.0-45-generic");
pub const DEBIAN_12: System = System("debian", "12", "6.1.0-25-amd64");
pub const DEBIAN_13: System = System("debian", "13", "6.12.43+deb13-amd64");
pub const RHEL_8: System = System("rhel fedora", "8.10", "4.18.0-553.el8_10.x86_64");
pub const ROCKY_9: System =
    System("rocky rhel centos fedora", "9.4", "5.14.0-427.13.1.el9_4.x86_64");
pub const ORACLE_9: System = System("ol fedora", "9.6", "6.12.0-100.28.2.2.el9uek.x86_64");
pub const RHEL_10: System = System("rhel centos fedora", "10.0", "6.12.0-55.9.1.el10_0.x86_64");
pub const FEDORA: System = System("fedora", "44", "6.19.10-300.fc44.x86_64");
pub const AMAZON_2023: System = System("amzn fedora", "2023", "6.12.40-63.114.amzn2023.x86_64");
pub const AMAZON_2: System =
    System("amzn centos rhel fedora", "2", "5.10.176-157.645.amzn2.x86_64");
pub const LEAP: System =
    System("opensuse-leap suse opensuse", "15.6", "6.4.0-150600.23.25-default");
pub const SLES: System = System("sles suse", "15.6", "6.4.0-150600.8.17-azure");
pub const TUMBLEWEED: System =
    System("opensuse-tumbleweed opensuse suse", "20261201", "7.1.2-1-default");
pub const ARCH: System = System("arch", "", "6.18.2-arch2-1");
pub const ARCH_LTS: System = System("arch", "", "6.12.63-1-lts");
pub const NIXOS: System = System("nixos", "26.05", "6.18.2");
pub const GENTOO: System = System("gentoo", "2.17", "6.12.58-gentoo");

impl System {
    pub fn runs(self, machine: &Machine) -> Case {
        let Self(ids, version, kernel) = self;
        let host = json!({
            "name": "machine",
            "os": "linux",
            "arch": "x86_64",
            "kernel": kernel,
            "distribution": Vec::from_iter(ids.split(' ')),
            "distribution_version": (!version.is_empty()).then_some(version),
            "shell": "posix",
            "shm": shm(16 << 10, true),
            "container": null,
        });
        Case::on(machine).set("/host", host).with("-q")
    }

    pub fn without_driver(self, device: u16) -> Case {
        self.runs(&Machine::bare()).set("/driver/cards", card(device, None))
    }

    pub fn with_two_cards(self, old: u16, new: u16) -> Case {
        let cards = json!([
            {"address": "0000:01:00.0", "device_id": old, "bound_to": null},
            {"address": "0000:02:00.0", "device_id": new, "bound_to": null},
        ]);
        self.runs(&Machine::bare()).set("/driver/cards", known(cards))
    }

    /// Driver 535 under a build of PyTorch that needs 580.
    pub fn too_old(self) -> Case {
        self.runs(&Machine::healthy()).with("--assume python=3.12 --for torch==2.9.0+cu130")
    }

    /// Driver 470 and Pascal, under a build that needs 525.
    pub fn too_old_for_pascal(self) -> Case {
        self.runs(&Machine::with(Driver::new("470.256.02", (11, 4)).gpu(gtx1080())))
            .with("--assume python=3.12 --for torch==2.5.1+cu121")
    }

    pub fn too_new_for_pascal(self) -> Case {
        self.runs(&Machine::with(Driver::new("590.48.01", (13, 1))))
            .set("/driver/cards", card(GTX_1080, None))
    }

    pub fn without_fabric(self, driver: Driver, gpu: Gpu) -> Case {
        self.runs(&Machine::with(driver.gpu(gpu).fault("cuInit", Effect::Code(802))))
    }

    pub fn under_nouveau(self) -> Case {
        self.runs(&no_module()).set("/driver/cards", card(RTX_4090, Some("nouveau")))
    }

    /// The module is there only for an earlier kernel, unless `facts` says otherwise.
    pub fn with_module_files(self, facts: Value) -> Case {
        let mut files =
            json!({"for_this_kernel": false, "for_other_kernels": ["6.1.0-9"], "headers": false});
        files.as_object_mut().unwrap().extend(facts.as_object().unwrap().clone());
        self.runs(&no_module())
            .set("/driver/cards", card(RTX_4090, None))
            .set("/driver/clues/module_files", files)
    }

    pub fn under_secure_boot(self, mut facts: Value) -> Case {
        facts["for_this_kernel"] = true.into();
        self.with_module_files(facts).set("/driver/clues/secure_boot", true)
    }
}

#[track_caller]
pub fn fixed_by(case: Case, code: &str, commands: &[&str]) -> Run {
    has_fix(case, code, 0, commands)
}

/// The one failure's fix at `index` has exactly these commands.
#[track_caller]
fn has_fix(case: Case, code: &str, index: usize, commands: &[&str]) -> Run {
    let run = case.reports(&[&format!("fail {code}")]);
    let printed = run.finding(code)["fix"][index]["command"].clone();
    assert_eq!(Vec::from_iter(printed.as_str().unwrap_or_default().lines()), commands);
    run
}

#[track_caller]
pub fn installs(case: Case, commands: &[&str]) -> Run {
    fixed_by(case, "driver-missing", commands)
}

#[track_caller]
pub fn upgrades(case: Case, commands: &[&str]) -> Run {
    // The first two fixes are other builds of PyTorch.
    has_fix(case, "driver-too-old", 2, commands)
}
