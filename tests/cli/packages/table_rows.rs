//! The rows of compat/packages.toml.

use super::*;

#[test]
fn bitsandbytes_needs_its_file_for_torchs_cuda() {
    let with = |version, releases: &[&str]| {
        let machine = with_linkable_torch();
        let names: Vec<_> =
            releases.iter().map(|one| format!("libbitsandbytes_cuda{one}.so")).collect();
        let code = kernels_for(TARGETS);
        let files: Vec<_> = names.iter().map(|name| (name.as_str(), &*code, &[][..])).collect();
        machine.package("bitsandbytes", version, "torch", &files);
        machine
    };
    with("0.45.5", &["118", "121"]).check(&[]).expect(&[]);
    with("0.45.5", &["118", "124"]).check(&[]).expect(MISMATCH).says(&["only for 11.8 and 12.4"]);
    with("0.45.5", &["118", "124"]).set("BNB_CUDA_VERSION", "124").check(&[]).expect(&[]);
    with("0.51.0", &["118", "124"]).check(&[]).expect(&[]);
    with("0.51.0", &["118", "130"]).check(&[]).expect(MISMATCH);
}

#[test]
fn its_second_file_for_older_gpus_counts() {
    let machine = with_linkable_torch();
    let (new, old) = (kernels_for("sm_90"), kernels_for("sm_80"));
    let files = [
        ("libbitsandbytes_cuda121.so", &*new, &[][..]),
        ("libbitsandbytes_cuda121_nocublaslt.so", &old, &[]),
    ];
    machine.package("bitsandbytes", "0.39.1", "torch", &files);
    machine.check(&[]).expect(&[]);
}

#[test]
fn ctranslate2_opens_the_cublas_and_cudnn_that_its_file_names() {
    let mut machine = Machine::healthy().with_python();
    let code = format!(r#"const char *name = "libcublas.so.12"; {}"#, kernels_for(TARGETS));
    machine.package("ctranslate2", "4.9.4", "numpy", &[("libctranslate2.so.4", &code, &[])]);
    machine
        .check(&[])
        .expect(&["warn library-missing"])
        .says(&["first uses the GPU", "cublas-cu12"]);
    machine.nvidia_library("cuda/libcublas.so.12", "int cublas;");
    machine.prepend("LD_LIBRARY_PATH", "cuda").check(&[]).expect(&[]);

    let own = "libcudnn-463fd6d5.so.8.9.7";
    let files = [("libctranslate2.so.4", &*code, &[own][..]), (own, "int cudnn;", &[])];
    machine.package("ctranslate2", "4.9.4", "numpy", &files);
    machine.check(&[]).expect(&["warn cudnn-missing"]).says(&["nvidia-cudnn-cu12==8."]);
    machine.cudnn("cuda", [8, 9, 7]);
    machine.check(&[]).expect(&[]);
}

#[test]
fn a_cpu_build_beside_a_gpu() {
    let machine = with_linkable_torch();
    machine.package("torchvision", "0.18.1", "torch==2.3.1", &[("_C.so", "", &["libc10.so"])]);
    machine.check(&[]).expect(&["warn cpu-only-build"]).says(&["uninstall -y torchvision"]);

    let machine = with_linkable_torch();
    machine.package("never-heard-of", "1.0+cpu", "torch", &[("_C.so", "", &["libc10.so"])]);
    machine.check(&[]).expect(&["warn cpu-only-build"]);

    let machine = Machine::healthy().with_python();
    machine.package("llama-cpp-python", "0.3.2", "numpy", &[("lib/libggml.so", "", &[])]);
    machine
        .check(&["--for", "llama-cpp-python"])
        .expect(&["fail cpu-only-build"])
        .says(&["GGML_CUDA=on"]);
    machine.package(
        "llama-cpp-python",
        "0.3.2",
        "numpy",
        &[("lib/libggml-cuda.so", &kernels_for(TARGETS), &[])],
    );
    machine.check(&[]).expect(&[]);
}

#[test]
fn what_compiles_while_it_runs_needs_nvcc() {
    for name in ["deepspeed", "flashinfer-python"] {
        let machine = with_linkable_torch();
        machine.package(name, "1.0", "torch", &[]);
        machine.check(&[]).expect(&["warn nvcc-missing"]).says(&[name]);
    }
    let machine = with_linkable_torch();
    machine.package("flashinfer-python", "1.0", "torch", &[]);
    machine.package("engine", "1.0", "flashinfer-python", &[("_C.so", &kernels_for(TARGETS), &[])]);
    assert_eq!(machine.check(&[]).findings(), ["note nvcc-missing"]);
    machine.package("flashinfer-jit-cache", "1.0", "", &[]);
    assert!(machine.check(&[]).findings().is_empty());
}

#[test]
fn numba_needs_nvvm() {
    let machine = Machine::healthy().with_python();
    machine.package("numba-cuda", "0.20.0", "numba", &[]);
    machine.check(&[]).expect(&["warn library-missing"]).says(&["'numba-cuda[cu12]==0.20.0'"]);
    machine.distribution("nvidia_cuda_nvcc_cu12", "12.9.86", "");
    machine.check(&[]).expect(&[]);
}

#[test]
fn torchao_works_without_its_compiled_files() {
    let machine = with_linkable_torch();
    machine.extension("torchao", "0.13.0", "numpy", NOT_IN_TORCH);
    assert_eq!(machine.check(&[]).findings(), ["note package-mismatch"]);
    machine.check(&["--for", "torchao"]).expect(MISMATCH);
}

#[test]
fn torchvision_refuses_another_cuda_major_even_with_its_own_runtime() {
    let own = "libcudart.1a2b3c4d.so.11.0";
    let files = [("_C.so", &*kernels_for(TARGETS), &["libc10.so", own][..]), (own, "", &[])];
    for (name, alarms) in [("torchvision", MISMATCH), ("fast-ops", &[])] {
        let machine = with_linkable_torch();
        machine.package(name, "0.18.1", "torch==2.3.1", &files);
        machine.check(&[]).expect(alarms);
    }
}
