//! Finds Docker, Podman and containerd, and reads what their settings say of NVIDIA.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{go_binary, named_program, parse_toml, program, settings};
use crate::probe::{files, host};
use crate::snapshot::{ContainerEngine, ContainerHost, EngineKind, Fact};

pub fn find() -> ContainerHost {
    let mut host = ContainerHost::default();
    let (client, podman) = (which::which("docker").ok(), which::which("podman").ok());
    // An ordinary user's PATH may lack the daemon's folder.
    let daemon =
        which::which("dockerd").ok().or_else(|| client.as_ref().and_then(|_| program("dockerd")));
    host.elsewhere = client.as_deref().and_then(|client| elsewhere(client, daemon.is_some()));
    // Docker brings a containerd of its own.
    let containerd = which::which("containerd").ok().filter(|_| daemon.is_none());
    // Beside Podman, `docker` without a daemon is Podman's stand-in for it.
    let docker =
        daemon.or(client.filter(|_| podman.is_none())).filter(|_| host.elsewhere.is_none());
    host.engines.extend(docker.map(|path| read_docker(&path)));
    host.engines.extend(podman.map(|path| read_podman(&path)));
    host.engines.extend(containerd.map(|path| read_containerd(&path)));
    host.elsewhere = host.elsewhere.or_else(other_engine);
    host
}

fn other_engine() -> Option<String> {
    if Path::new("/usr/local/nvidia/toolkit").is_dir() {
        return Some("NVIDIA's GPU Operator".to_owned());
    }
    let names = ["k3s", "rke2", "microk8s", "crio", "apptainer", "singularity", "enroot"];
    names.into_iter().find(|name| which::which(name).is_ok()).map(str::to_owned)
}

/// The context that `docker context use` has chosen. `rootless` is a daemon of this host.
fn has_other_context(home: &Path) -> bool {
    let saved = || {
        let text = files::read_text(home.join(".docker/config.json"))?;
        Some(serde_json::from_str::<Value>(&text).ok()?["currentContext"].as_str()?.to_owned())
    };
    let context = std::env::var("DOCKER_CONTEXT").ok().or_else(saved).unwrap_or_default();
    !["", "default", "rootless"].contains(&context.as_str())
}

/// What this client talks to, if that is no daemon with the usual files.
fn elsewhere(client: &Path, has_daemon: bool) -> Option<String> {
    let home = files::variable_path("HOME").unwrap_or_default();
    let is_desktop = files::text(files::real(client)).contains("docker-desktop")
        || (!has_daemon && home.join(".docker/desktop").is_dir());
    let address = std::env::var("DOCKER_HOST").unwrap_or_default();
    let name = if is_desktop {
        "Docker Desktop"
    } else if client.starts_with("/snap") {
        "Docker's snap"
    } else if !address.is_empty() && !address.starts_with("unix:") {
        "the engine of DOCKER_HOST"
    } else if address.is_empty() && has_other_context(&home) {
        "the engine of Docker's context"
    } else if !has_daemon && host::container().is_some() {
        "an engine outside this container"
    } else {
        return None;
    };
    Some(name.to_owned())
}

fn engine(kind: EngineKind, path: &Path) -> ContainerEngine {
    let spec_folders = ContainerEngine::usual_spec_folders();
    ContainerEngine { kind, path: files::text(path), spec_folders, ..ContainerEngine::default() }
}

fn config_home() -> PathBuf {
    let usual = || files::variable_path("HOME").unwrap_or_default().join(".config");
    files::variable_path("XDG_CONFIG_HOME").unwrap_or_else(usual)
}

fn read_docker(path: &Path) -> ContainerEngine {
    let mut docker = engine(EngineKind::Docker, path);
    docker.version = go_binary::version(path, "dockerversion.Version=");
    let has_pid = |folder: PathBuf| folder.join("docker.pid").exists();
    docker.is_rootless = files::variable_path("XDG_RUNTIME_DIR").is_some_and(has_pid);
    docker.is_running = docker.is_rootless || has_pid("/var/run".into());
    let folder = if docker.is_rootless { config_home() } else { "/etc".into() };
    let file = folder.join("docker/daemon.json");
    let json = settings(&file, |text| match text.trim() {
        "" => Ok(Value::Null),
        _ => serde_json::from_str(text)
            .map_err(|error| format!("line {} is not valid JSON", error.line())),
    });
    docker.settings = match &json {
        Fact::Known(_) => Fact::Known(files::text(&file)),
        Fact::Failed(failure) => Fact::Failed(failure.clone()),
        Fact::Absent => Fact::Absent,
        Fact::Skipped => Fact::Skipped,
    };
    let json = json.known().unwrap_or(&Value::Null);
    docker.runtime = json["runtimes"]["nvidia"]["path"].as_str().map(named_program);
    docker.is_runtime_default = json["default-runtime"] == "nvidia";
    if let Some(folders) = json["cdi-spec-dirs"].as_array() {
        docker.spec_folders = folders.iter().filter_map(Value::as_str).map(str::to_owned).collect();
    }
    docker.is_cdi_on = json["features"]["cdi"].as_bool();
    docker
}

fn read_podman(path: &Path) -> ContainerEngine {
    let mut podman = engine(EngineKind::Podman, path);
    podman.is_rootless = !rustix::process::geteuid().is_root();
    let folders =
        ["/usr/share".into(), "/etc".into(), config_home()].map(|own| own.join("containers"));
    for folder in &folders {
        let toml = settings(folder.join("containers.conf"), parse_toml);
        let own = toml.known().and_then(|own| own.get("engine")?.get("cdi_spec_dirs"));
        podman.spec_folders = own.and_then(texts).unwrap_or(podman.spec_folders);
    }
    let mut hooks = folders.iter().flat_map(|folder| files::entries(folder.join("oci/hooks.d")));
    podman.calls_hook = hooks.any(|hook| files::name(&hook).contains("nvidia"));
    podman
}

fn read_containerd(path: &Path) -> ContainerEngine {
    let mut containerd = engine(EngineKind::Containerd, path);
    containerd.serves_kubernetes = which::which("kubelet").is_ok();
    let added = files::entries("/etc/containerd/conf.d");
    for file in ["/etc/containerd/config.toml".into()].into_iter().chain(added) {
        let toml = settings(&file, parse_toml);
        let Some(all) = toml.known().filter(|_| files::name(&file).ends_with(".toml")) else {
            continue;
        };
        // The names of the tables differ between its three formats, but the keys do not.
        let mut runtimes = values_of(all, "BinaryName").into_iter().filter_map(toml::Value::as_str);
        let runtime = runtimes.find(|name| name.contains("nvidia")).map(named_program);
        containerd.runtime = runtime.or(containerd.runtime);
        let folders = values_of(all, "cdi_spec_dirs").pop().and_then(texts);
        containerd.spec_folders = folders.unwrap_or(containerd.spec_folders);
        let is_on = values_of(all, "enable_cdi").pop().and_then(toml::Value::as_bool);
        containerd.is_cdi_on = is_on.or(containerd.is_cdi_on);
        containerd.settings = Fact::Known(files::text(file));
    }
    containerd
}

fn texts(list: &toml::Value) -> Option<Vec<String>> {
    Some(list.as_array()?.iter().filter_map(toml::Value::as_str).map(str::to_owned).collect())
}

/// At any depth. The parser has a limit for that.
fn values_of<'a>(table: &'a toml::Value, key: &str) -> Vec<&'a toml::Value> {
    let inner = table.as_table().into_iter().flat_map(|own| own.values());
    table.get(key).into_iter().chain(inner.flat_map(|inner| values_of(inner, key))).collect()
}
