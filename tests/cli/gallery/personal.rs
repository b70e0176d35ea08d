//! People's own computers.

use serde_json::json;
use simulated_driver::{Driver, Gpu};

use super::healthy::{Healthy, loaded};
use super::system::*;
use super::torch::*;
use crate::support::*;

const LAPTOP_GPU: &str = "NVIDIA GeForce RTX 4060 Laptop GPU";

/// The desktop holds 1 GiB, and Windows does not say which program has how much.
fn laptop_gpu() -> Gpu {
    Gpu::new(LAPTOP_GPU, (8, 9), 8188).free_mib(7162)
}

fn windows_driver() -> Driver {
    Driver::new("576.28", (12, 9))
}

/// Source: reports in microsoft/WSL. Windows puts three separate copies of libcuda in
/// `/usr/lib/wsl/lib`, with no version in their names, and Linux has no NVIDIA module.
///
/// Unconfirmed: that NVML lists no process, and that the PCI bus shows no NVIDIA card.
#[test]
fn wsl2() {
    let mut machine = with_c_compiler();
    for name in ["libcuda.so", "libcuda.so.1", "libcuda.so.1.1", "libnvidia-ml.so.1"] {
        let file = machine.path(&format!("usr/lib/wsl/lib/{name}"));
        windows_driver().gpu(laptop_gpu()).install_file(&file);
    }
    machine.prepend("LD_LIBRARY_PATH", "usr/lib/wsl/lib");
    toolkit(&mut machine, &CUDA_12_8);
    ldconfig(&mut machine, &[TOOLKIT_LIBRARIES, "usr/lib/wsl/lib"]);
    TORCH_2_8.pip_install(&machine);
    let run = Healthy::probe(&machine)
        .set("/host/os", "wsl")
        .set("/host/kernel", "6.6.87.2-microsoft-standard-WSL2")
        .set("/driver/cards", absent())
        .with("--min-vram 6GiB")
        .expect_ready(&[LAPTOP_GPU], WITH_TRITON);
    assert_eq!(run.fact("/driver/version"), "576.28");
}

/// Source: users' copies of `nvidia-smi` on laptops with this GPU and driver, in WDDM mode.
///
/// The probes run on Linux, so torch is the table's Windows build and not an installed one;
/// `tools/test/windows` tests what they find on Windows. Unconfirmed: the figures for memory and the
/// page file, which Windows manages.
#[test]
fn a_windows_laptop() {
    let desktop = Sleeper::start();
    let gpu = laptop_gpu().graphics_process(desktop.0.id(), None);
    let machine = Machine::with(windows_driver().gpu(gpu)).with_python();
    let commit = json!({
        "available_bytes": 9u64 << 30,
        "page_file_bytes": 2u64 << 30,
        "page_file_limit_bytes": null,
    });
    let run = Healthy::probe(&machine)
        .cards(1, 0x28e0)
        .set("/host/os", "windows")
        .set("/host/shell", "powershell")
        .set("/host/distribution", json!([]))
        .set("/host/shm", json!({"state": "skipped"}))
        .set("/host/commit", commit)
        .set("/driver/kernel_module", json!({"state": "skipped"}))
        .set("/env", json!({"USERPROFILE": r"C:\Users\me"}))
        .with("--for torch==2.8.0+cu128 --min-vram 6GiB")
        .expect_ready(&[LAPTOP_GPU], &["torch"]);
    assert_eq!(run.fact("/gpus/value/0/processes/0/graphics"), true);
}

/// Its RPATH is what leads every library that it loads to the environment's `lib`.
fn condas_python(machine: &Machine) {
    let program = machine.place("env/bin/python3.12");
    Library::new("int python;").rpath("$ORIGIN/../lib").build(&program);
    let (program, prefix, site) = (program.display(), machine.text("env"), machine.text(SITE));
    let answers =
        format!("'executable {program}' 'version 3.12.1' 'prefix {prefix}' 'site {site}'");
    machine.script("env/bin/python", &format!("printf '@%s\\n' {answers}"));
}

/// Source: the recipes of conda-forge/pytorch-cpu-feedstock and triton-feedstock, and the real
/// `python` and `cuda-cudart` packages. torch's libraries are links into the environment's `lib`, it
/// has no headers of its own, and Triton uses the environment's ptxas. So the environment is itself
/// a CUDA 12.9 toolkit, newer than this driver.
///
/// Unconfirmed: torch's own search path, and the versions that the solver would pick for cuDNN and
/// the parts of CUDA.
#[test]
fn conda_forges_pytorch() {
    const CUDA: &str = "targets/x86_64-linux/lib";
    let driver = Driver::new("550.163.01", (12, 4)).gpu(rtx4090());
    let mut machine = linux(&driver, SYSTEM_DRIVER);
    machine.set("CONDA_PREFIX", machine.text("env"));
    condas_python(&machine);
    let cuda = CUDA_12_9;
    for (name, _, version) in cuda.libraries() {
        packaged_library(&machine, &format!("env/{CUDA}"), &name, version);
        machine.link(&format!("env/lib/{name}"), format!("../{CUDA}/{name}"));
    }
    machine.cudnn("env/lib", [9, 10, 2]);
    for program in ["env/bin/nvcc", "env/bin/ptxas"] {
        machine.ptxas(program, cuda.compiler, cuda.targets);
    }
    machine.write("env/nvvm/libdevice/libdevice.10.bc", "");

    let targets = "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120";
    let torch = Torch { version: "2.13.0", cuda, targets, ..TORCH_2_8 };
    torch.build(&machine, "env/lib", ["env/lib"; 2], Some("$ORIGIN"));
    for name in ["libtorch_global_deps.so", "libtorch_python.so"] {
        machine.link(&format!("{SITE}/torch/lib/{name}"), machine.path(&format!("env/lib/{name}")));
    }
    triton_without_ptxas(&machine, "3.7.1");

    let run =
        Healthy::probe(&machine).cards(1, 0x2684).expect_ready(&[&rtx4090().name], WITH_TRITON);
    assert_eq!(
        loaded(&run, "torch", "cudart")["path"],
        machine.text(&format!("env/{CUDA}/libcudart.so.12.9.79"))
    );
}
