//! The same fix in the words of each container runtime.

use crate::report::{Fix, Step};
use crate::snapshot::{Container, Snapshot};

fn start(text: &str, container: Container, flags: &str) -> Fix {
    let runner = match container {
        Container::Podman => "podman run",
        Container::Apptainer => "apptainer exec",
        Container::Enroot => "enroot start",
        Container::Docker | Container::Kubernetes => "docker run",
    };
    Fix::new(text, [Step::Run(format!("{runner} {flags} IMAGE"))])
}

pub fn give_gpus(container: Container) -> Vec<Fix> {
    let with = |flags| start("Start the container with its GPUs.", container, flags);
    match container {
        Container::Docker => {
            vec![with("--gpus all"), Fix::advice("In Compose, add 'gpus: all' to the service.")]
        }
        Container::Podman => vec![with("--device nvidia.com/gpu=all")],
        Container::Apptainer => vec![with("--nv")],
        Container::Enroot => vec![
            with("-e NVIDIA_VISIBLE_DEVICES=all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility"),
            Fix::advice("With Slurm, export those two variables before srun, and ask it for GPUs."),
        ],
        Container::Kubernetes => vec![Fix::advice(
            "Add 'resources: {limits: {nvidia.com/gpu: 1}}' to this container. Some clusters also \
             need 'runtimeClassName: nvidia' in the pod.",
        )],
    }
}

pub fn give_compute(container: Container) -> Vec<Fix> {
    const CAPABILITIES: &str = "NVIDIA_DRIVER_CAPABILITIES=compute,utility";
    match container {
        Container::Docker => vec![
            start(
                "Start the container with the 'compute' capability.",
                container,
                &format!("--gpus all -e {CAPABILITIES}"),
            ),
            Fix::advice("In Compose, give the device 'capabilities: [gpu, compute, utility]'."),
        ],
        Container::Kubernetes => {
            vec![Fix::advice(format!("Set {CAPABILITIES} in the container's env."))]
        }
        Container::Podman | Container::Apptainer | Container::Enroot => give_gpus(container),
    }
}

/// Those of `NVIDIA_DRIVER_CAPABILITIES`, unless it has this one. None also where the engine does
/// not read that variable.
fn capabilities_without<'a>(machine: &'a Snapshot, wanted: &str) -> Option<&'a str> {
    // CDI brings all that the host has, and sets this.
    let is_by_cdi = machine.variable("NVIDIA_VISIBLE_DEVICES") == Some("void");
    machine.host.container.filter(|own| *own != Container::Apptainer && !is_by_cdi)?;
    let given = machine.non_empty_variable("NVIDIA_DRIVER_CAPABILITIES");
    let given = given.unwrap_or("compute,utility");
    (!given.split(',').any(|own| [wanted, "all"].contains(&own.trim()))).then_some(given)
}

pub fn lacking_capability(machine: &Snapshot, wanted: &str) -> Option<String> {
    capabilities_without(machine, wanted)?;
    Some(format!("The container lacks the '{wanted}' capability in NVIDIA_DRIVER_CAPABILITIES."))
}

pub fn give_capability(machine: &Snapshot, wanted: &str) -> Vec<Fix> {
    let Some((container, given)) =
        machine.host.container.zip(capabilities_without(machine, wanted))
    else {
        return Vec::new();
    };
    let setting = machine
        .host
        .shell
        .word(&format!("NVIDIA_DRIVER_CAPABILITIES={given},{wanted}"))
        .to_string();
    let text = format!("Start the container with the '{wanted}' capability.");
    match container {
        Container::Kubernetes => {
            vec![Fix::advice(format!("Set {setting} in the container's env."))]
        }
        Container::Docker => vec![start(&text, container, &format!("--gpus all -e {setting}"))],
        Container::Enroot => vec![start(&text, container, &format!("-e {setting}"))],
        Container::Podman | Container::Apptainer => give_gpus(container),
    }
}

/// `words` are known capabilities, which need no quotes.
pub fn with_capabilities(words: &str) -> Fix {
    let flags = format!("--gpus all -e NVIDIA_DRIVER_CAPABILITIES={words}");
    start("Start the container with these capabilities.", Container::Docker, &flags)
}

pub fn restore_devices(container: Container) -> Fix {
    if container == Container::Kubernetes {
        return Fix::advice(
            "Delete the pod, so that it is created again. Permanent fix: set the device plugin to \
             use CDI.",
        );
    }
    if let Container::Apptainer | Container::Enroot = container {
        return Fix::advice("Ask the scheduler for a GPU, for example with srun --gpus=1.");
    }
    start(
        "Create the container again with this option, which keeps the GPUs after a reload.",
        container,
        "--device nvidia.com/gpu=all",
    )
}

pub fn larger_shm(machine: &Snapshot, gib: u64) -> Vec<Fix> {
    const MORE: &str = "Start the container with more shared memory.";
    let flag = format!("--shm-size={gib}g");
    let remount = Step::RunAsRoot(format!("mount -o remount,size={gib}G /dev/shm"));
    let remount = Fix::new("Make /dev/shm larger.", [remount]).on_host();
    match machine.host.container {
        Some(Container::Kubernetes) => vec![Fix::advice(format!(
            "Mount a volume 'emptyDir: {{medium: Memory, sizeLimit: {gib}Gi}}' at /dev/shm."
        ))],
        Some(Container::Apptainer) => vec![
            Fix::advice(
                "Do not use --contain or --containall. They give the container a small /dev/shm.",
            ),
            remount,
        ],
        // It uses the host's.
        Some(Container::Enroot) => vec![remount],
        Some(Container::Podman) => vec![start(MORE, Container::Podman, &flag)],
        Some(Container::Docker) => vec![
            start(MORE, Container::Docker, &flag),
            Fix::advice(format!("In Compose, add 'shm_size: {gib}gb' to the service.")),
        ],
        None => {
            let text = "If this is a container, start it with more shared memory.";
            vec![start(text, Container::Docker, &flag), remount]
        }
    }
}

pub fn unlimited_memlock(machine: &Snapshot) -> Vec<Fix> {
    match machine.host.container {
        Some(Container::Kubernetes) => {
            vec![Fix::advice("Add IPC_LOCK to the container's securityContext.capabilities.")]
        }
        Some(container @ (Container::Docker | Container::Podman)) => {
            vec![start("Start the container without the limit.", container, "--ulimit memlock=-1")]
        }
        Some(Container::Apptainer | Container::Enroot) | None => vec![
            Fix::new(
                "Remove the limit in the shell that starts each process of the job.",
                [Step::run("ulimit -l unlimited")],
            ),
            Fix::advice(
                "If that is not allowed, set memlock in /etc/security/limits.conf, or \
                 LimitMEMLOCK=infinity for slurmd or sshd.",
            ),
        ],
    }
}
