//! RDMA ports and network interfaces.

use std::path::Path;

use crate::probe::{files, system};
use crate::snapshot::{Container, Port, PortState};

/// A container sees the host's sysfs whether or not it was given the devices.
pub fn adapters(container: Option<Container>) -> Vec<std::path::PathBuf> {
    if container.is_some() && !Path::new("/dev/infiniband").exists() {
        return Vec::new();
    }
    files::entries("/sys/class/infiniband")
}

pub fn ports(adapter: &Path) -> Vec<Port> {
    let port = |folder: &Path| {
        let state = match files::read_text(folder.join("state"))? {
            text if text.contains("ACTIVE") => PortState::Active,
            text if text.contains("INIT") || text.contains("ARMED") => PortState::Initializing,
            _ => PortState::Down,
        };
        let layer = files::read_text(folder.join("link_layer")).unwrap_or_default();
        let (adapter, number) = (files::name(adapter), files::name(folder).parse().ok()?);
        Some(Port { adapter, number, state, is_infiniband: layer.contains("InfiniBand") })
    };
    files::entries(adapter.join("ports")).iter().filter_map(|folder| port(folder)).collect()
}

pub fn interfaces() -> Option<Vec<String>> {
    files::variable_path("NCCL_SOCKET_IFNAME")?;
    system::host::usable_interfaces()
}
