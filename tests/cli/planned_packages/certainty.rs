//! A planned package fails only by what is known of this very build and this machine.

use super::*;

#[test]
fn a_package_for_another_cuda_may_get_that_from_an_unknown_system() {
    let specs = "sglang==0.5.9 sgl-kernel==0.3.21+cu130 torch==2.9.1+cu129";
    let on = |more: &str| {
        described(&format!("arch=aarch64 gpu=GB10 driver=580.95 python=3.12 {more}"), specs)
    };
    assert_eq!(on("").says(&["Your system was not checked"]).code, 0);
    assert_eq!(on("cuda=13.0").code, 0);
    assert!(on("cuda=none").alarms().contains(&"fail package-mismatch".into()));
}

#[test]
fn a_build_that_depends_on_an_unknown_variable_is_uncertain() {
    described(RTX_5090, "llama-cpp-python").expect(&["warn cpu-only-build"]).says(&["is unknown"]);
    let arguments = ["--assume", "arch=x86_64", "--for", "llama-cpp-python"];
    Machine::healthy().check(&arguments).expect(&["fail cpu-only-build"]);
}

#[test]
fn cmake_args_must_turn_cuda_on_and_not_only_name_it() {
    for (value, is_for_cpu) in [
        ("-DGGML_CUDA=on", false),
        ("-DA=off -DLLAMA_CUBLAS:BOOL=1", false),
        ("-DGGML_CUDA:STRING=on", false),
        ("-DGGML_CUDA=OFF -DGGML_BLAS=on", true),
        ("-DGGML_CUDA=on -DGGML_CUDA=0", true),
        ("-D GGML_CUDA=on -DLLAMA_CUBLAS=off", false),
        ("-DGGML_CUDA=on -DGGML_CUDA_FORCE_CUBLAS=OFF", false),
        ("-DGGML_CUDA=off -DGGML_CUDA_FORCE_CUBLAS=on", true),
    ] {
        let mut machine = Machine::healthy();
        let run = machine.set("CMAKE_ARGS", value).check(&["--for", "llama-cpp-python"]);
        assert_eq!(run.alarms().contains(&"fail cpu-only-build".into()), is_for_cpu, "{value}");
    }
}

fn pasted(text: &str) -> Run {
    let machine = Machine::bare();
    machine.check(&["--from", &machine.write("paste.txt", text), "--assume", "arch=x86_64"])
}

#[test]
fn what_a_text_lists_as_installed_needs_no_wheel() {
    let text = "OS: Ubuntu 22.04\nPython version: 3.11.9\nGPU: RTX 4090\nDriver Version: 550.54\n\
                torch==2.5.1+cu124\ndeepspeed==0.16.3\n";
    let run = pasted(text).expect(&[]);
    assert!(run.stdout.contains("deepspeed==0.16.3"));
    described(RTX_5090, "deepspeed==0.16.3").expect(&["warn no-matching-wheel"]);
}

#[test]
fn condas_pytorch_does_not_fail_by_the_wheels_gpus() {
    let on = |facts: &str, build: &str| {
        with_file(
            facts,
            &format!("channels: [conda-forge]\ndependencies:\n- pytorch=2.10.0={build}"),
        )
    };
    let run = on("gpu=gtx1080 driver=580.95 python=3.12", "cuda129_*");
    run.expect(&["warn no-kernels-for-gpu"]).says(&["conda's build may differ"]);
    on("gpu=A100 driver=470.57 python=3.12", "cuda129_*").expect(&["fail driver-too-old"]);
    on(RTX_5090, "cpu_*").expect(&["fail cpu-only-build"]);

    let list = "GPU: GTX 1080\nDriver Version: 580.95\n# Name  Version  Build  Channel\n\
                pytorch  2.10.0  cuda129_mkl_py312_h1234567_300  conda-forge\n";
    pasted(list).expect(&["warn no-kernels-for-gpu"]);
}

#[test]
fn a_cpu_distribution_beside_another_framework_is_deliberate() {
    const A100: &str = "gpu=A100 driver=580.95 python=3.11";
    with_file(A100, "jax[cuda12]==0.4.26\ntensorflow-cpu==2.16.1").expect(&[]);
    // Only JAX is at fault here.
    let run = with_file(A100, "jax==0.4.26\ntensorflow-cpu==2.16.1");
    assert_eq!(run.expect(&["fail cpu-only-build"]).status("jax"), "fail");
    with_file(A100, "tensorflow-cpu==2.16.1").expect(&["fail cpu-only-build"]);
}

#[test]
fn an_older_package_may_hold_numpy_back() {
    let beside = |other: &str| {
        with_file("gpu=4090 driver=550.54 python=3.11", &format!("torch==2.1.2\n{other}"))
    };
    beside("numpy\ngradio==4.16.0").expect(&[]).says(&["gradio==4.16.0 holds NumPy back"]);
    beside("numpy\ntqdm\ntorchvision==0.16.2").expect(&["warn package-mismatch"]);
    beside("numpy>=2\ngradio==4.16.0").expect(&["fail package-mismatch"]);
}
