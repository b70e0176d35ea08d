//! What Windows says of itself, its cards and its processes.

use std::env;
use std::path::PathBuf;

use windows_registry::LOCAL_MACHINE;

use super::OtherProcess;
use crate::probe::files;
use crate::probe::system::windows::machine::{self, PciDevice};
use crate::probe::system::windows::processes;
use crate::snapshot::{Card, Commit, Fact, Folder, FolderFault, FolderUse, Host, KernelModule, Os};
use crate::util::units::Size;

fn setting(key: &str, value: &str) -> Option<String> {
    LOCAL_MACHINE.open(key).ok()?.get_string(value).ok()
}

pub fn name() -> String {
    let name = setting(r"SYSTEM\CurrentControlSet\Services\Tcpip\Parameters", "Hostname");
    name.filter(|name| !name.is_empty())
        .or_else(|| env::var("COMPUTERNAME").ok())
        .unwrap_or_default()
}

pub fn describe() -> Host {
    let temp = env::temp_dir();
    let fault = (!temp.is_dir()).then_some(FolderFault::Missing);
    Host {
        name: name(),
        os: Os::Windows,
        kernel: setting(r"SOFTWARE\Microsoft\Windows NT\CurrentVersion", "CurrentBuildNumber"),
        commit: commit(),
        folders: vec![Folder { purpose: FolderUse::Temp, path: files::text(temp), fault }],
        ..Host::default()
    }
}

fn commit() -> Option<Commit> {
    let memory = machine::memory()?;
    Some(Commit {
        available_bytes: Size(memory.ullAvailPageFile),
        page_file_bytes: Size(memory.ullTotalPageFile.saturating_sub(memory.ullTotalPhys)),
        page_file_limit_bytes: page_file_limit(),
    })
}

fn page_file_limit() -> Option<Size> {
    const KEY: &str = r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management";
    let page_files = LOCAL_MACHINE.open(KEY).ok()?.get_multi_string("PagingFiles").ok()?;
    // `C:\pagefile.sys 1024 4096` gives the minimum and maximum MiB. With none, or 0, Windows decides.
    let max_mib = |file: &String| {
        file.split(' ').next_back()?.parse::<u32>().ok().filter(|max| *max > 0).map(u64::from)
    };
    let listed = page_files.iter().filter(|file| !file.is_empty());
    listed.map(max_mib).sum::<Option<u64>>().map(Size::mib)
}

pub fn available_memory() -> Option<Size> {
    machine::memory().map(|memory| Size(memory.ullAvailPhys))
}

pub fn cards() -> Fact<Vec<Card>> {
    let devices = machine::pci_devices();
    if devices.is_empty() {
        return Fact::Skipped;
    }
    Fact::from_found(devices.into_iter().filter_map(card).collect())
}

fn card(device: PciDevice) -> Option<Card> {
    let mut ids = device.hardware_ids.iter().filter_map(|id| id.strip_prefix(r"PCI\VEN_10DE&DEV_"));
    let (device_id, _) = ids.find_map(|id| id.split_once("&CC_03"))?;
    Some(Card {
        device_id: u16::from_str_radix(device_id, 16).ok()?,
        address: device.location.unwrap_or_else(|| format!("PCI device 10de:{device_id}")),
        bound_to: None,
        slot_lanes: None,
    })
}

pub fn reclaimable_memory(_node: u32) -> Option<Size> {
    None
}

pub fn started_gpus() -> usize {
    0
}

pub fn has_nvswitch() -> bool {
    false
}

/// Windows installs the two halves of a driver as one.
pub fn kernel_module() -> Fact<KernelModule> {
    Fact::Skipped
}

pub fn program(pid: u32) -> Option<OtherProcess> {
    // 0 is the idle process, which is its own parent.
    if pid == 0 {
        return None;
    }
    let (parent, name) = processes::list().remove(&pid)?;
    let is_python = name.to_lowercase().starts_with("python");
    let (file, line) =
        is_python.then(|| processes::program_and_command_line(pid)).flatten().unwrap_or_default();
    Some(OtherProcess {
        pid,
        parent,
        name,
        file: file.into(),
        arguments: words(&line),
        of_other_user: false,
    })
}

/// Enough of Windows' quoting for paths and module names.
fn words(command_line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let is_separator = |c| {
        is_quoted ^= c == '"';
        c == ' ' && !is_quoted
    };
    command_line
        .split(is_separator)
        .filter(|word| !word.is_empty())
        .map(|word| word.replace('"', ""))
        .collect()
}

pub fn path_as_started(program: &OtherProcess) -> Option<PathBuf> {
    Some(program.file.clone()).filter(|file| file.is_file())
}
