//! `explain` for any program: NVIDIA's errors, the fix for that program, and lines that it does not know.

use serde_json::{Value, json};
use simulated_driver::Effect;

use super::causes::{codes, elsewhere, explain};
use crate::support::*;

const NO_IMAGE: &str = "CUDA error: no kernel image is available for execution on the device";

fn first_fix(log: &str) -> String {
    let fix = elsewhere(log)["matches"][0]["fix"][0].take();
    format!("{} {}", fix["text"].as_str().expect(log), fix["command"].as_str().unwrap_or_default())
}

#[test]
fn each_error_of_nvidias_is_listed_with_its_meaning() {
    let log = "step 1\nNCCL error: unhandled cuda error\nCuda failure 702\nCuda failure 702";
    let found = elsewhere(log);
    let row = |error: &Value| {
        json!([error["library"], error["name"], error["number"], error["line_number"]])
    };
    assert_eq!(
        Vec::from_iter(found["errors"].as_array().unwrap().iter().map(row)),
        [
            json!(["nccl", "ncclUnhandledCudaError", 1, 2]),
            json!(["cuda-runtime", "cudaErrorLaunchTimeout", 702, 3])
        ]
    );
    assert_eq!(codes(&found)[0], "kernel-timeout");
    assert!(found["text"].as_str().unwrap().contains("display's watchdog allows"), "{found}");
}

#[test]
fn a_name_that_is_no_fault_gets_its_meaning_and_no_cause() {
    let found =
        Machine::bare().run(&["explain", "--no-probe", "--json", "cudaErrorNotReady"]).json();
    assert_eq!((&found["matches"], &found["unrecognized"]), (&json!([]), &json!([])));
    assert!(found["text"].as_str().unwrap().contains("not finished yet"), "{found}");
}

#[test]
fn a_gpu_error_that_fits_no_rule_is_quoted_and_is_no_alarm() {
    let line = "zorp: GPU error in frobnicate(): the widget is upside down";
    let run = explain(&Machine::healthy(), format!("starting\n{line}\n{line}"), &["--json"]);
    let found = run.json();
    assert_eq!((run.code, &found["matches"]), (0, &json!([])));
    assert_eq!(found["unrecognized"], json!([{"line": line, "line_number": 2}]));
    let text = found["text"].as_str().unwrap();
    assert!(
        text.contains("not recognised")
            && text.contains("Next:")
            && !text.contains("no known error"),
        "{text}"
    );
}

#[test]
fn a_complaint_gets_the_machines_own_failure_or_the_usual_causes() {
    const COMPLAINT: &str = "torch.cuda.is_available() returns False";
    assert_eq!(
        codes(&elsewhere(COMPLAINT))[..3],
        ["cpu-only-build", "driver-too-old", "gpu-hidden"]
    );
    let mut machine = Machine::healthy();
    machine.set("CUDA_VISIBLE_DEVICES", "3");
    let found = explain(&machine, COMPLAINT, &["--json"]).json();
    assert_eq!((codes(&found)[0], &found["matches"][0]["confirmed"]), ("gpu-hidden", &json!(true)));

    // This one is not among the usual causes.
    let found = explain(
        &Machine::with(driver535().gpu(rtx4090()).fault("cuInit", Effect::Code(802))),
        COMPLAINT,
        &["--json"],
    )
    .json();
    assert_eq!((codes(&found)[0], &found["other_failures"]), ("fabric-not-ready", &json!([])));
}

#[test]
fn after_a_confirmed_cause_the_others_need_v() {
    let mut machine = Machine::healthy();
    machine.set("CUDA_VISIBLE_DEVICES", "3");
    let shows_others = |options| {
        explain(&machine, "No CUDA GPUs are available", options).stdout.contains("container-no-gpu")
    };
    assert!(!shows_others(&[]) && shows_others(&["-v"]));
}

#[test]
fn the_fix_fits_the_program() {
    let native =
        format!("terminate called after throwing an instance of 'E'\n  what(): {NO_IMAGE}");
    let in_package = |name| {
        format!("  File \"/v/lib/site-packages/{name}/run.py\", line 1\nRuntimeError: {NO_IMAGE}")
    };
    let triton = "/v/site-packages/triton/backends/nvidia/bin/ptxas\n\
                  ptxas fatal   : Value 'sm_120' is not defined for option 'gpu-name'";
    for (log, said, not_said) in [
        (native.clone(), "-arch=native", "recommend"),
        (format!("GPU: RTX 4090\n{native}"), "-arch=sm_89", "recommend"),
        (
            format!("OpenCV(4.5) a.cu:1: {NO_IMAGE}\nGPU: RTX 3090"),
            "CUDA_ARCH_BIN=8.6",
            "recommend",
        ),
        (in_package("torch"), "recommend torch", "nvcc"),
        (in_package("flash_attn"), "recommend flash-attn", "nvcc"),
        ("pip install opencv-python onnxruntime\nTorch not compiled with CUDA enabled".into(), "recommend torch", "OpenCV"),
        (format!("Ollama client ready\n{}", in_package("torch")), "recommend torch", "Ollama"),
        ("  File \"/v/site-packages/zorp/a.py\", line 1\nValueError: torch.cuda.is_available() is False".into(), "recommend torch", "zorp"),
        (in_package("zorp"), "Get a release", "recommend"),
        (triton.into(), "recommend torch", "first on PATH"),
        ("CMake Error: No CMAKE_CUDA_COMPILER could be found.".into(), "CUDACXX=", "CUDA_HOME"),
        (
            "CMake Error at FindCUDA.cmake:7\n Specify CUDA_TOOLKIT_ROOT_DIR".into(),
            "-DCUDA_TOOLKIT_ROOT_DIR",
            "CUDA_HOME",
        ),
        ("a.cpp:3: zorp was built without CUDA support".into(), "GPU build", "recommend"),
        (
            r#"[WinError 126] Error loading "C:\v\torch\lib\cudnn64_9.dll""#.into(),
            "That file is there",
            "Install the library",
        ),
        (
            "kubelet: no runtime for \"nvidia\" is configured".into(),
            "--runtime=containerd",
            "docker",
        ),
        (
            "CUDA error: the launch timed out and was terminated\nC:\\a\\b.exe".into(),
            "TdrDelay",
            "xorg",
        ),
    ] {
        let fix = first_fix(&log);
        assert!(fix.contains(said) && !fix.contains(not_said), "{log}: {fix}");
    }
}

#[test]
fn recommend_is_printed_only_with_a_package_that_it_knows() {
    let mut commands = std::collections::BTreeSet::new();
    for line in include_str!("../../fixtures/logs.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let found = elsewhere(case["log"].as_str().unwrap());
        let unconfirmed =
            found["matches"].as_array().unwrap().iter().filter(|one| one["confirmed"] != true);
        let fixes = unconfirmed.flat_map(|one| one["fix"].as_array().unwrap());
        commands.extend(fixes.filter_map(|fix| {
            Some(fix["command"].as_str()?.strip_prefix("cuda-preflight recommend")?.to_owned())
        }));
    }
    assert!(commands.len() > 5 && !commands.contains(""), "{commands:?}");
    for packages in commands {
        let words = format!(
            "recommend --no-probe --assume gpu=3090 --assume driver=580{}",
            packages.replace(['\'', '"'], "")
        );
        let run = Machine::bare().run(&Vec::from_iter(words.split(' ')));
        assert_ne!(run.code, 2, "{packages}: {run:?}");
    }
}

#[test]
fn a_version_or_an_architecture_in_the_error_is_a_fact() {
    let refuses = |arch| format!("nvcc fatal   : Unsupported gpu architecture 'compute_{arch}'");
    for (log, first, said) in [
        (refuses(89), "nvcc-too-old", "CUDA 11.8 or newer"),
        (refuses(35), "toolkit-dropped-gpu", "use CUDA 11.8"),
        (refuses(20), "toolkit-dropped-gpu", "Remove compute_20"),
        (format!("Cuda compilation tools, release 7.5, V7.5.17\n{}", refuses(61)), "nvcc-too-old", "CUDA 8.0 or newer"),
        ("nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.4".into(), "driver-too-old", "older than 12.4. Or update the host's driver to 550"),
        ("torch: The NVIDIA driver on your system is too old (found version 11040).".into(), "driver-too-old", "only CUDA 11.4"),
        ("error: unsupported GNU version! gcc versions later than 12 are".into(), "host-compiler-unsupported", "g++-12"),
        ("./zorp: error while loading shared libraries: libcudart.so.11.0: cannot open shared object file".into(), "cuda-mismatch", "CUDA 11,"),
        ("zorp only supports CUDA 10.0 or higher, but got CUDA version: 12.8".into(), "package-mismatch", "12.8 is new enough"),
        ("zorp only supports CUDA 12.0 or higher, but got CUDA version: 11.2".into(), "cuda-mismatch", "CUDA 12.0 or newer"),
        ("Driver does not support the required nvenc API version.\nThe minimum required Nvidia driver for nvenc is 570.0 or newer".into(), "video-unavailable", "to 570.0"),
    ] {
        assert_eq!(codes(&elsewhere(&log))[0], first, "{log}");
        assert!(first_fix(&log).contains(said), "{log}: {}", first_fix(&log));
    }
}

#[test]
fn the_system_in_the_log_decides_the_shell() {
    let peers = "CUDA error: peer access is not supported between these two devices";
    assert!(first_fix(peers).contains("export NCCL_P2P_DISABLE=1"));
    for system in [r#"File "c:\Users\user\a.py", line 1"#, "I am on win10"] {
        assert!(
            first_fix(&format!("{system}\n{peers}")).contains("set \"NCCL_P2P_DISABLE=1\""),
            "{system}"
        );
    }
    let report = "c:\\Users\\user\\a.py\nptxas exited with non-zero error code -1\n\
                  win10,RTX 4090,cuda11.2,cudnn8.1,tensorflow 2.10.1";
    let text = explain(&Machine::healthy(), report, &[]).stdout;
    assert!(
        text.contains("CONFIRMED") && text.contains("%PATH%") && !text.contains("/usr/local"),
        "{text}"
    );
}

#[test]
fn a_frameworks_fault_does_not_confirm_the_cause_of_a_native_program() {
    let options =
        [&assuming("gpu=5090 driver=580 arch=x86_64")[..], &["--json", "--for", "torch==2.3.1"]]
            .concat();
    let confirmed = |log: &str| {
        explain(&Machine::bare(), log, &options).json()["matches"][0]["confirmed"].take()
    };
    assert_eq!(confirmed(NO_IMAGE), true);
    assert_eq!(confirmed(&format!("GPUassert: {NO_IMAGE} sim.cu 80")), Value::Null);
}

#[test]
fn a_harmless_line_of_nccl_does_not_outrank_a_later_bug() {
    let found =
        elsewhere("misc/ibvwrap.cc:63 NCCL WARN Failed to open libibverbs.so[.1]\nKeyError: 'a'");
    assert_eq!((&found["matches"], &found["unrecognized"]), (&json!([]), &json!([])));
}

#[test]
fn a_failure_to_start_is_a_fork_only_where_there_are_workers() {
    let error = "RuntimeError: CUDA error: initialization error";
    assert!(!first_fix(error).contains("spawn"));
    assert!(
        first_fix(&format!("Caught RuntimeError in DataLoader worker process 0.\n{error}"))
            .contains("spawn")
    );
}

#[test]
fn a_build_for_another_torch_is_replaced_beside_the_planned_one() {
    let log = "flash_attn_2_cuda.so: undefined symbol: _ZN3c105ErrorC2E";
    let options = [&assuming("gpu=3090 arch=x86_64")[..], &["--for", "torch==2.3.1"]].concat();
    let text = explain(&Machine::bare(), log, &options).stdout;
    assert!(text.contains("recommend torch==2.3.1+cu121 flash-attn"), "{text}");
}
