//! What Linux shows of NVIDIA's cards and kernel module.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::probe::files;
use crate::snapshot::{Card, Fact, Failure, KernelModule};
use crate::util::units::Version;

const NVIDIA: u32 = 0x10de;
/// VGA and 3D controllers. NVIDIA also makes bridges and sound devices.
const DISPLAY_CLASS: u32 = 0x03;
/// An NVSwitch. The PCI bridges in Grace and Tegra are 0x0604.
const OTHER_BRIDGE_CLASS: u32 = 0x0680;
const MELLANOX: u32 = 0x15b3;
/// PCI device ids grow with each generation.
const FIRST_BLACKWELL: u16 = 0x2900;
/// The B200 and the B300, which come only on HGX boards, eight to a board.
const ON_HGX_BOARDS: [u16; 2] = [0x2901, 0x3182];
const GPUS_ON_A_BOARD: usize = 8;

/// A Linux file system tree, so that tests can use one of their own.
pub struct System {
    root: PathBuf,
}

impl System {
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub fn cards(&self) -> Fact<Vec<Card>> {
        let devices = files::entries(self.root.join("sys/bus/pci/devices"));
        if devices.is_empty() {
            return Fact::Skipped;
        }
        Fact::from_found(devices.iter().filter_map(|device| card(device)).collect())
    }

    pub fn has_nvswitch(&self) -> bool {
        let is_switch = |device: &PathBuf| {
            number(device, "vendor") == Some(NVIDIA)
                && number(device, "class").is_some_and(|class| class >> 8 == OTHER_BRIDGE_CLASS)
        };
        let devices = files::entries(self.root.join("sys/bus/pci/devices"));
        devices.iter().any(is_switch) || has_switch_bridge(&devices)
    }

    pub fn module(&self) -> Fact<KernelModule> {
        const FILE: &str = "/proc/driver/nvidia/version";
        let banner = match files::read(self.root.join(&FILE[1..])) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(_) if !self.root.join("proc/self").exists() => return Fact::Skipped,
            Err(error) if error.kind() == ErrorKind::NotFound => return Fact::Absent,
            Err(error) => {
                return Fact::Failed(Failure::unreadable(format!("reading {FILE}"), error));
            }
        };
        let line = banner.lines().next().unwrap_or_default();
        let mut versions = line.split_whitespace().filter_map(|word| word.parse::<Version>().ok());
        match versions.find(|version| version.has_minor()) {
            Some(version) => {
                Fact::Known(KernelModule { version, open: line.contains("Open Kernel Module") })
            }
            None => Fact::Failed(Failure::unreadable(format!("reading {FILE}"), line)),
        }
    }
}

/// From Blackwell on, the switches are not on the PCI bus. They are managed through a ConnectX
/// bridge, whose product data (VPD) says so.
fn has_switch_bridge(devices: &[PathBuf]) -> bool {
    let ids: Vec<u16> = devices.iter().filter_map(|device| Some(card(device)?.device_id)).collect();
    // Reading that data is slow.
    if ids.iter().all(|id| *id < FIRST_BLACKWELL) {
        return false;
    }
    let has_board = ids.iter().filter(|id| ON_HGX_BOARDS.contains(id)).count() >= GPUS_ON_A_BOARD;
    let is_bridge = |adapter: &PathBuf| match files::read(adapter.join("vpd")) {
        Ok(data) => memchr::memmem::find(&data, b"SW_MNG").is_some(),
        // Only root may read it.
        Err(error) => has_board && error.kind() == ErrorKind::PermissionDenied,
    };
    devices.iter().filter(|device| number(device, "vendor") == Some(MELLANOX)).any(is_bridge)
}

fn number(device: &Path, file: &str) -> Option<u32> {
    let text = files::read_text(device.join(file))?;
    u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

fn card(device: &Path) -> Option<Card> {
    let number = |file| number(device, file);
    (number("vendor")? == NVIDIA && number("class")? >> 16 == DISPLAY_CLASS).then(|| Card {
        address: files::name(device),
        device_id: number("device").unwrap_or(0) as u16,
        bound_to: fs::read_link(device.join("driver")).ok().map(|driver| files::name(&driver)),
        slot_lanes: files::read_text(device.join("../max_link_width"))
            .and_then(|lanes| lanes.trim().parse().ok())
            // A PCIe link has 1 to 32 lanes. Linux shows 0 or 255 where it does not know.
            .filter(|lanes| (1..=32).contains(lanes)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    #[test]
    fn reads_both_kinds_of_module_banner() {
        for (banner, version, open) in [
            (
                "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.129.03  Thu Oct 19 18:56:32 \
                 UTC 2023\nGCC version:  gcc version 12.3.0",
                "535.129.03",
                false,
            ),
            (
                "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.26  Release Build",
                "570.26",
                true,
            ),
        ] {
            let root = tree(&[("proc/driver/nvidia/version", banner)]);
            let expected = KernelModule { version: version.parse().unwrap(), open };
            assert_eq!(System::at(root.path()).module(), Fact::Known(expected));
        }
    }

    #[test]
    fn an_unmounted_proc_or_sys_proves_nothing() {
        let root = tree(&[]);
        assert_eq!(System::at(root.path()).module(), Fact::Skipped);
        assert_eq!(System::at(root.path()).cards(), Fact::Skipped);
    }

    #[test]
    fn an_nvswitch_is_told_from_a_pci_bridge() {
        for (class, is_switch) in [("0x068000\n", true), ("0x060400\n", false)] {
            let root = tree(&[
                ("sys/bus/pci/devices/0000:07:00.0/vendor", "0x10de\n"),
                ("sys/bus/pci/devices/0000:07:00.0/class", class),
            ]);
            assert_eq!(System::at(root.path()).has_nvswitch(), is_switch);
        }
    }

    #[test]
    fn a_slot_has_the_lanes_of_the_port_above_the_card() {
        for (width, lanes) in [("8\n", Some(8)), ("255\n", None)] {
            let root = tree(&[
                ("sys/devices/port/max_link_width", width),
                ("sys/devices/port/card/max_link_width", "16\n"),
                ("sys/devices/port/card/vendor", "0x10de\n"),
                ("sys/devices/port/card/class", "0x030200\n"),
            ]);
            let bus = root.path().join("sys/bus/pci/devices");
            fs::create_dir_all(&bus).unwrap();
            std::os::unix::fs::symlink("../../../devices/port/card", bus.join("card")).unwrap();
            assert_eq!(System::at(root.path()).cards().items()[0].slot_lanes, lanes);
        }
    }

    #[test]
    fn a_cards_sound_device_is_not_a_card() {
        let root = tree(&[
            ("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n"),
            ("sys/bus/pci/devices/0000:01:00.0/class", "0x030200\n"),
            ("sys/bus/pci/devices/0000:01:00.0/device", "0x2684\n"),
            ("sys/bus/pci/devices/0000:01:00.1/vendor", "0x10de\n"),
            ("sys/bus/pci/devices/0000:01:00.1/class", "0x040300\n"),
        ]);
        let card = Card {
            address: "0000:01:00.0".into(),
            device_id: 0x2684,
            bound_to: None,
            slot_lanes: None,
        };
        assert_eq!(System::at(root.path()).cards(), Fact::Known(vec![card]));
    }
}
