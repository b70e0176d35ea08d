//! The fabric manager, on machines with NVSwitches.

use super::distributions::*;
use super::*;

fn with_switches(case: Case) -> Case {
    case.set("/driver/nvswitch", true)
}

fn hopper() -> Gpu {
    Gpu::new("NVIDIA H100 80GB HBM3", (9, 0), 81_559)
}

#[test]
fn switches_on_ubuntu() {
    installs(
        with_switches(UBUNTU.without_driver(H100)),
        &[
            "sudo ubuntu-drivers install --gpgpu nvidia:580-server-open",
            "sudo apt-get install nvidia-utils-580-server nvidia-fabricmanager-580 libnvidia-nscq-580",
            "sudo systemctl enable nvidia-fabricmanager",
        ],
    );
}

/// The fabric manager guide still has the names from before branch 580. These are the ones that
/// NVIDIA's driver container installs.
#[test]
fn switches_on_rocky_9() {
    installs(
        with_switches(ROCKY_9.without_driver(H100)),
        &[
            "sudo dnf install kernel-devel-5.14.0-427.13.1.el9_4.x86_64",
            "sudo dnf module enable nvidia-driver:open-dkms",
            "sudo dnf install nvidia-open nvidia-fabricmanager",
            "sudo systemctl enable nvidia-fabricmanager",
        ],
    );
}

#[test]
fn switches_on_nixos() {
    installs(with_switches(NIXOS.without_driver(H100)), &[]).says(&["datacenter.enable"]);
}

#[test]
fn switches_on_arch() {
    installs(with_switches(ARCH.without_driver(H100)), &[])
        .says(&["nvidia-fabricmanager of the same version"]);
}

#[test]
fn switches_seen_from_a_container() {
    upgrades(with_switches(UBUNTU.too_old()).set("/host/container", "docker"), &[])
        .says(&["nvidia-fabricmanager of the same version"]);
}

#[test]
fn no_fabric_manager_on_ubuntu() {
    fixed_by(
        UBUNTU.without_fabric(driver580(), hopper()),
        "fabric-not-ready",
        &[
            "sudo apt-get install 'nvidia-fabricmanager=580.95.05*'",
            "sudo systemctl enable --now nvidia-fabricmanager",
        ],
    )
    .says(&["nvidia-fabricmanager-580"]);
}

#[test]
fn no_fabric_manager_for_535_on_rocky_9() {
    fixed_by(
        ROCKY_9.without_fabric(driver535(), hopper()),
        "fabric-not-ready",
        &[
            "sudo dnf install nvidia-fabric-manager-535.129.03",
            "sudo systemctl enable --now nvidia-fabricmanager",
        ],
    );
}

#[test]
fn no_fabric_manager_for_blackwell() {
    fixed_by(
        RHEL_10.without_fabric(driver580(), b200()),
        "fabric-not-ready",
        &[
            "sudo dnf install nvidia-fabricmanager-580.95.05 nvlsm infiniband-diags",
            "sudo systemctl enable --now nvidia-fabricmanager",
        ],
    );
}

/// Not confirmed: that SUSE's package has the name of RHEL's.
#[test]
fn no_fabric_manager_on_sles() {
    fixed_by(
        SLES.without_fabric(driver580(), hopper()),
        "fabric-not-ready",
        &[
            "sudo zypper install nvidia-fabricmanager=580.95.05",
            "sudo systemctl enable --now nvidia-fabricmanager",
        ],
    );
}

#[test]
fn no_fabric_manager_on_nixos() {
    fixed_by(NIXOS.without_fabric(driver580(), hopper()), "fabric-not-ready", &[]);
}

#[test]
fn an_upgrade_on_hgx_b200() {
    let machine = Machine::with(Driver::new("570.133.20", (12, 8)).gpu(b200()));
    let case = UBUNTU.runs(&machine).with("--assume python=3.12 --for torch==2.9.0+cu130");
    with_switches(case)
        .reports(&["fail driver-too-old"])
        .says(&["nvidia-open nvidia-fabricmanager nvlsm infiniband-diags"]);
}

fn guest_without_fabric() -> Case {
    UBUNTU
        .without_fabric(driver580(), Gpu { passthrough: true, ..hopper() })
        .set("/driver/cards", card(H100, Some("nvidia")))
}

#[test]
fn one_gpu_in_a_guest_with_no_switch() {
    fixed_by(
        guest_without_fabric(),
        "fabric-not-ready",
        &[
            "echo 'options nvidia NVreg_NvLinkDisable=1' | sudo tee /etc/modprobe.d/no-nvlink.conf",
            "sudo update-initramfs -u",
            "sudo reboot",
        ],
    )
    .says(&["Ask the provider"]);
}

#[test]
fn a_guest_with_switches_of_its_own() {
    with_switches(guest_without_fabric())
        .reports(&["fail fabric-not-ready"])
        .says(&["sudo systemctl enable --now nvidia-fabricmanager"]);
}
