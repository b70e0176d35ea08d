//! Machines whose fixes once did harm, with what their reports must say.

use serde_json::Value;

use super::rules::{Trial, failures, list};
use super::world::World;

/// The first report, once its fixes have been shown to leave no failure.
#[track_caller]
fn mended(facts: &str, specs: &str) -> Value {
    let mut trial = Trial::of(World::described(facts, specs));
    assert_eq!(trial.faults(), [""; 0]);
    assert_ne!(failures(&trial.report).count(), 0);
    let last = trial.follow_all().unwrap();
    assert_eq!(failures(&last).count(), 0, "{:#}", last["findings"]);
    trial.report
}

/// One field of each fix of a finding.
#[track_caller]
fn fixes<'a>(report: &'a Value, code: &str, field: &str) -> Vec<&'a str> {
    let finding = list(report, "findings").iter().find(|finding| finding["code"] == code);
    let fixes = list(finding.unwrap_or_else(|| panic!("no {code}")), "fix");
    fixes.iter().map(|fix| fix[field].as_str().unwrap_or_default()).collect()
}

#[test]
fn two_frameworks_that_need_other_majors_of_one_cudnn_wheel() {
    let report = mended(
        "os=linux gpu=A100 driver=580.95.05 python=3.11",
        "torch==2.7.0+cu128 tensorflow[and-cuda]==2.15.0",
    );
    let apart = "Give tensorflow 2.15.0 an environment of its own. It cannot share one with torch \
                 2.7.0+cu128.";
    assert_eq!(fixes(&report, "cudnn-mismatch", "text").last(), Some(&apart));
    assert!(!fixes(&report, "cudnn-mismatch", "command").concat().contains("nvidia-cudnn"));
}

#[test]
fn a_framework_with_no_wheels_gets_its_cudnn_beside_that_of_another() {
    let report = mended(
        "os=linux gpu=A100 driver=580.95.05 python=3.11 cuda=12.2 cudnn=none",
        "torch==2.7.0+cu128 tensorflow==2.15.0",
    );
    let command = fixes(&report, "cudnn-missing", "command")[0];
    assert!(command.contains("--target") && command.contains("nvidia-cudnn-cu12==8."), "{command}");
}

#[test]
fn cuda_and_cudnn_get_a_folder_each_and_both_stay_on_the_path() {
    let facts = "os=linux gpu=T4 driver=535.129.03 python=3.11 cuda=none cudnn=none";
    let report = mended(facts, "tensorflow==2.13.0");
    let with_folder = |code| {
        let mut commands = fixes(&report, code, "command").into_iter();
        commands.find(|command| command.contains("--target")).unwrap()
    };
    let [cuda, cudnn] = ["library-missing", "cudnn-missing"].map(with_folder);
    let folder = |command: &str| {
        command.split(' ').skip_while(|word| *word != "--target").nth(1).unwrap().to_owned()
    };
    assert_ne!(folder(cuda), folder(cudnn));
    assert!(cuda.contains("nvidia-cublas-cu11"), "the runtime alone is not enough: {cuda}");

    let exports = [cuda, cudnn].map(|command| command.lines().last().unwrap()).join("\n");
    let script = format!("unset LD_LIBRARY_PATH\n{exports}\nprintf %s \"$LD_LIBRARY_PATH\"");
    let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
    let path = String::from_utf8(output.stdout).unwrap();
    assert!(path.starts_with(&folder(cudnn)) && path.contains(&folder(cuda)), "{path}");
    assert!(!path.split(':').any(str::is_empty), "{path}");
}

#[test]
fn a_build_older_than_the_gpu_is_upgraded_before_it_gets_libraries() {
    for system in ["cuda=12.9 cudnn=9.10.2", "cuda=none cudnn=none"] {
        let facts = format!("os=linux gpu=5090 driver=580.95.05 python=3.11 {system}");
        let report = mended(&facts, "onnxruntime-gpu==1.18.0");
        for failure in failures(&report) {
            let first = failure["fix"][0]["text"].as_str().unwrap();
            assert!(first.starts_with("Use onnxruntime-gpu"), "{first}");
        }
    }
}

#[test]
fn another_build_suits_the_cudnn_that_torch_pins() {
    let facts = "os=linux gpu=T4 driver=535.129.03 python=3.11";
    let report = mended(facts, "torch==2.5.1+cu124 jax");
    assert!(fixes(&report, "cpu-only-build", "text")[0].starts_with("Use jax[cuda12]==0."));
}

#[test]
fn a_driver_for_a_gpu_that_needs_ptx_can_compile_it() {
    let facts = "os=linux gpu=H100 driver=520.61.05 python=3.11";
    let report = mended(facts, "tensorflow[and-cuda]==2.15.0");
    assert!(fixes(&report, "driver-too-old", "text").concat().contains("Install driver 535."));
}

#[test]
fn a_build_is_offered_although_its_triton_has_the_same_problem() {
    let report = mended("os=linux gpu=A100 driver=470.57.02 python=3.11", "torch==2.5.1");
    assert_eq!(fixes(&report, "driver-too-old", "text")[0], "Use torch==2.5.1+cu118 instead.");
}

#[test]
fn another_build_suits_the_cudnn_that_another_fix_installs() {
    let facts = "os=linux gpu=H100 driver=525.85.12 python=3.10 cuda=12.1";
    mended(facts, "jax[cuda12]==0.4.23 tensorflow[and-cuda]==2.14.0");
}

#[test]
fn a_toolkit_that_a_framework_would_refuse_is_not_offered() {
    let facts = "os=linux gpu=4090 driver=525.85.12 python=3.10 cuda=12.1 cudnn=none";
    let report = mended(facts, "jax[cuda12-local]==0.6.2");
    assert!(!fixes(&report, "toolkit-newer-than-driver", "text").concat().contains("CUDA 12.0"));
}

#[test]
fn a_toolkit_does_not_hide_a_ptxas_that_needs_a_still_newer_driver() {
    let report = mended("os=linux gpu=T4 driver=470.57.02 cuda=12.1 ptxas=13.0", "");
    assert_eq!(failures(&report).count(), 2);
}

#[test]
fn a_new_python_or_a_move_of_two_frameworks_undoes_no_other_fix() {
    for (facts, specs) in [
        (
            "gpu=H100 driver=570.86.10 python=3.13 cuda=none cudnn=8.1.0",
            "jax[cuda11-pip]==0.4.13 torch==1.13.1 torchaudio==2.5.1",
        ),
        (
            "gpu=A100 driver=550.54.15 python=3.12 cuda=11.0 cudnn=9.1.0",
            "tensorflow==2.18.0 torch==2.5.1+cu124 torchaudio",
        ),
        (
            "gpu=5090 driver=550.54.15 cuda=11.8 ptxas=none cudnn=9.1.0",
            "jax[cuda12]==0.4.23 xformers",
        ),
    ] {
        mended(&format!("os=linux {facts}"), specs);
    }
}

#[test]
fn what_is_in_the_way_is_named_beside_another_framework_that_fails_too() {
    let facts = "os=linux gpu=K80 driver=470.57.02 python=3.9 cuda=12.1 ptxas=11.7 cudnn=none";
    let mut trial = Trial::of(World::described(
        facts,
        "bitsandbytes==0.43.1 onnxruntime-gpu torch==2.5.1+cu124",
    ));
    assert_eq!(trial.faults(), [""; 0]);
    let first = fixes(&trial.report, "driver-too-old", "text")[0];
    assert!(first.starts_with("No known release of bitsandbytes works here."), "{first}");
}

#[test]
fn what_works_without_a_package_suits_the_fix_for_another_framework() {
    for (facts, specs) in [
        ("driver=535.129.03 cuda=none", "onnxruntime-gpu==1.14.0 torch vllm==0.10.1 xformers"),
        (
            "driver=580.95.05 cuda=11.0",
            "bitsandbytes jax[cuda13] tensorflow[and-cuda]==2.14.0 vllm==0.10.1",
        ),
    ] {
        let facts = format!("os=linux gpu=gtx1080 python=3.10 cudnn=none {facts}");
        let mut trial = Trial::of(World::described(&facts, specs));
        assert_eq!(trial.faults(), [""; 0]);
        let report = trial.report.to_string();
        assert!(report.contains("No known release of vllm works here."), "{report}");
        let pins = Vec::from_iter(report.split("nvidia-cudnn-cu12==").skip(1));
        assert!(!pins.is_empty());
        assert!(pins.iter().all(|pin| pin.starts_with("9.5.1.17")), "{report}");
    }
}
