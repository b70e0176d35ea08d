//! What `explain` takes as input, what it rules out, and its fixes.

use std::io::Write;

use serde_json::Value;

use super::causes::{codes, elsewhere, explain};
use crate::support::*;

const NO_IMAGE: &str = "CUDA error: no kernel image is available for execution on the device";

#[test]
fn the_error_itself_or_a_packed_log_will_do() {
    let machine = Machine::bare();
    let first = |words: &[&str]| {
        let run = machine.run(&[&["explain", "--no-probe", "--json"], words].concat());
        codes(&run.json()).first().map(|code| code.to_string())
    };
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(NO_IMAGE.as_bytes()).unwrap();
    let packed = packed.finish().unwrap();
    let (file, unquoted) =
        (machine.write("a.log.gz", &packed), Vec::from_iter(NO_IMAGE.split(' ')));
    for words in [&[NO_IMAGE][..], &unquoted, &[&file], &["CUDA_ERROR_NO_BINARY_FOR_GPU"]] {
        assert_eq!(first(words).as_deref(), Some("no-kernels-for-gpu"), "{words:?}");
    }
    assert_eq!(first(&["KeyError: 'a'"]), None);
    machine.run(&["explain", "my logs/out of memory.log"]).refused("No such file");
    machine.run(&["explain", &machine.write("logs.zip", b"PK\x03\x04")]).refused("unpack it");
    machine.run(&["explain", &machine.write("cut.gz", &packed[..20])]).refused("cut.gz");
}

#[test]
fn every_cause_has_a_fix_and_the_errors_own_words_make_it_exact() {
    for (log, said) in [
        ("NCCL error: unhandled system error", "--shm-size"),
        ("Failed to initialize NVML: Driver/library version mismatch", "Reboot"),
        ("Library libcublas.so.12 is not found or cannot be loaded", "install nvidia-cublas-cu12"),
        ("libcudnn_ops.so.9: cannot open shared object file", "nvidia-cudnn-cu12==9.*"),
        ("flash_attn_2_cuda.so: undefined symbol: _ZN3c105ErrorC2E", "recommend torch flash-attn"),
        ("CUDA: 11.8\nlibcudnn.so.8: cannot open shared object file", "nvidia-cudnn-cu11==8.*"),
        ("RuntimeError: Not compiled with GPU support", "FORCE_CUDA"),
        ("Failed to initialize NVML: Unknown Error", "systemd"),
        ("Cannot re-initialize CUDA in forked subprocess", "spawn"),
        ("NCCL WARN NET/IB : Got completion from peer", "NCCL_IB_DISABLE=1"),
    ] {
        let matches = elsewhere(log)["matches"].take();
        assert!(matches[0]["fix"][0].to_string().contains(said), "{matches}");
        assert!(matches.as_array().unwrap().iter().all(|one| one["fix"][0]["text"].is_string()));
    }
}

#[test]
fn the_name_of_an_environment_is_no_package() {
    let found =
        elsewhere("/envs/vllm/lib/site-packages/mine/_C.so: undefined symbol: _ZN3c105Error");
    assert!(!found["matches"][0]["fix"].to_string().contains("vllm"), "{found}");
}

#[test]
fn the_rest_of_the_text_changes_which_cause_is_first() {
    for (log, first) in [
        ("GPU: RTX 4090\nNo CUDA GPUs are available", "gpu-hidden"),
        ("OS: Windows 11\nworkers are out of shared memory", "shm-small"),
        ("CUDA error: an illegal memory access was encountered\nXid 79", "gpu-unhealthy"),
    ] {
        assert_eq!(codes(&elsewhere(log))[0], first, "{log}");
    }
    assert_eq!(codes(&elsewhere("\"OOMKilled\": false, \"OomKillDisable\": null")), [""; 0]);
}

#[test]
fn errors_in_the_words_of_other_programs() {
    for (log, first) in [
        ("ERROR: No supported GPU(s) detected to run this container", "no-kernels-for-gpu"),
        ("AssertionError: Can not find $env:CUDA_PATH", "nvcc-missing"),
        ("gpuGetLastError() failed: cudaGetErrorString symbol not found.", "library-missing"),
        ("Call to cuInit results in CUDA_ERROR_NOT_FOUND", "cuda-init-failed"),
        ("cuCtxGetDevice: CUDA_ERROR_INVALID_CONTEXT", "program-error"),
        ("tree.cu: 84: initialization error", "cuda-init-failed"),
    ] {
        assert_eq!(codes(&elsewhere(log)).first(), Some(&first), "{log}");
    }
}

#[test]
fn an_assert_explains_the_errors_after_it_and_not_those_before() {
    let assert = "Indexing.cu:1141: block: [0,0,0], thread: [1,0,0] Assertion `a < b` failed.";
    let cublas = "CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`";
    let full = Machine::with(driver535().gpu(rtx4090().process(7, Some(20_000))));
    let run = explain(&full, format!("{assert}\n{cublas}"), &["--json"]).json();
    assert_eq!(codes(&run), ["program-error"]);
    assert!(run["text"].as_str().unwrap().contains("installation is not at fault"));
    assert_eq!(codes(&elsewhere(format!("{NO_IMAGE}\n{assert}")))[0], "no-kernels-for-gpu");
}

#[test]
fn no_cause_is_of_another_system() {
    let on_windows = |log: &str| elsewhere(format!("File \"C:\\app\\train.py\"\n{log}"));
    assert_eq!(codes(&elsewhere("CUDA_ERROR_OUT_OF_MEMORY")), ["vram-low"]);
    assert!(codes(&on_windows("CUDA_ERROR_OUT_OF_MEMORY")).contains(&"page-file-small"));
    assert_eq!(codes(&on_windows("No CUDA GPUs are available")), ["no-gpu", "gpu-hidden"]);
    assert_eq!(codes(&elsewhere("The paging file is too small")), ["page-file-small"]);
}

#[test]
fn only_what_was_examined_is_ruled_out() {
    let mut machine = with_torch();
    machine.env.remove("CUDA_PREFLIGHT_SKIP");
    let site = machine.text(SITE);
    for (log, code, confirmed) in [
        (format!("{site}/torch/nn.py\n{NO_IMAGE}"), "no-kernels-for-gpu", Some(false)),
        (NO_IMAGE.to_owned(), "no-kernels-for-gpu", None),
        (format!("ggml_cuda, torch: {NO_IMAGE}"), "no-kernels-for-gpu", None),
        (format!("/o/python3.9/site-packages/torch/nn.py\n{NO_IMAGE}"), "no-kernels-for-gpu", None),
        ("a.so: undefined symbol: _ZN3c105ErrorC2E".into(), "package-mismatch", None),
        ("CUDA error: out of memory".into(), "vram-low", None),
        ("GPU has fallen off the bus".into(), "gpu-unhealthy", None),
    ] {
        let matches = explain(&machine, &log, &["--json"]).json()["matches"].take();
        let own: &Value =
            matches.as_array().unwrap().iter().find(|one| one["code"] == code).unwrap();
        assert_eq!(own["confirmed"].as_bool(), confirmed, "{log}");
    }
}
