//! The host that starts containers.

use crate::report::symptoms::{Placeholder, Symptom};
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};

pub const NO_DEVICE_DRIVER: Symptom = Symptom::new(
    "could not select device driver",
    "docker: Error response from daemon: could not select device driver \"\" with capabilities: \
     [[gpu]].",
);
pub const UNRESOLVABLE_DEVICES: Symptom = Symptom::new(
    "unresolvable CDI devices",
    "Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=all",
);
pub const NO_CDI_NODE: Symptom = Symptom::new(
    "failed to stat CDI host device",
    "failed to stat CDI host device \"/dev/nvidia-uvm\": no such file or directory",
)
.with(&[(Placeholder::Found, "/dev/nvidia-uvm")]);
pub const CANNOT_STAT_MOUNT: Symptom = Symptom::new(
    "cannot stat",
    "crun: cannot stat `/lib64/libEGL_nvidia.so.550.54.14`: No such file or directory",
)
.generic()
.with(&[(Placeholder::Found, "/lib64/libEGL_nvidia.so.550.54.14")]);

codes!(
    pub static CONTAINER_TOOLKIT_MISSING: Kind = Kind {
        code: "container-toolkit-missing",
        check: Some(CheckId::Containers),
        scope: Scope::Machine,
        title: "The NVIDIA Container Toolkit is not set up on the host",
        explanation: "Docker, Podman and Kubernetes need it to give a GPU to a container. The \
                      driver alone is not enough.",
        symptoms: &[NO_DEVICE_DRIVER, UNRESOLVABLE_DEVICES],
        fix: GeneralFix::run(
            "Install the package nvidia-container-toolkit on the host, from NVIDIA's repository. \
             Then set Docker up.",
            "sudo nvidia-ctk runtime configure --runtime=docker\nsudo systemctl restart docker",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static CONTAINER_RUNTIME_BROKEN: Kind = Kind {
        code: "container-runtime-broken",
        check: Some(CheckId::Containers),
        scope: Scope::Machine,
        title: "The host's NVIDIA container set-up cannot work",
        explanation: "A CDI spec is a file that lists the driver's libraries and device nodes for \
                      Docker and Podman. It goes out of date with each update of the driver, and \
                      an old Podman cannot read a new one. The settings of the engine or of the \
                      NVIDIA Container Toolkit can also name a file that is gone.",
        symptoms: &[NO_CDI_NODE, UNRESOLVABLE_DEVICES, CANNOT_STAT_MOUNT],
        fix: GeneralFix::run(
            "Find out on the host which of these it is.",
            "cuda-preflight --require containers",
        ),
        ruled_out: RuledOut::Never,
    };
);
