use serde_json::Value;

use crate::support::*;

/// Machines from public bug reports, with model-labelled answers.
#[test]
fn the_reported_stacks_get_their_answers() {
    assert_answers(include_str!("../../fixtures/stacks.jsonl"));
}

/// The same for packages on top. `added` says what a case has that its report did not state.
#[test]
fn the_reported_packages_get_their_answers() {
    assert_answers(include_str!("../../fixtures/reports.jsonl"));
}

fn assert_answers(cases: &str) {
    let rank = |severity: &Value| {
        ["note", "warn", "fail"].iter().position(|name| severity == name).unwrap()
    };
    let check = |case: &Value| {
        let arguments: Vec<&str> =
            case["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
        let run = Machine::bare().set("CUDA_PREFLIGHT_SKIP", "").check(&arguments);
        let right = match case["expect"]["code"].as_str() {
            Some(codes) => codes.split('|').any(|code| {
                run.findings().iter().any(|finding| finding.ends_with(code))
                    && rank(&run.finding(code)["severity"]) >= rank(&case["expect"]["at_least"])
            }),
            None => run.code == 0,
        };
        assert!(right, "{}: {:?}", case["id"], run.findings());
    };
    // Each panic is printed as it happens, so one run shows every case that is wrong.
    let wrong: Vec<String> = cases
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|case| std::panic::catch_unwind(|| check(case)).is_err())
        .map(|case| case["id"].to_string())
        .collect();
    assert!(wrong.is_empty(), "wrong answers: {}", wrong.join(", "));
}

#[test]
fn what_pip_would_install() {
    for (facts, specs, check, summary) in [
        ("os=linux", "torch==2.7.1", "torch", "2.7.1+cu126"),
        ("os=windows", "torch==2.7.1", "torch", "2.7.1+cpu"),
        ("os=linux arch=aarch64", "torch==2.7.1", "torch", "2.7.1+cpu"),
        ("os=linux", "Torch>=2.1,<2.4", "torch", "2.3.1+cu121"),
        ("os=linux", "torch==2.7.*", "triton", "3.3.1"),
        ("python=3.8", "torch", "torch", "2.4.1+cu121"),
        ("os=linux", "torch==2.8.0.dev20250415+cu128", "torch", "2.8.0+cu128"),
        ("os=linux", "tf-nightly==2.19.0rc0", "tensorflow", "2.19.0"),
        ("os=linux", "jax==0.6.2", "jax", "0.6.2 (planned), without CUDA"),
        ("os=linux", "jax==0.6.2 jax-cuda12-plugin==0.6.2", "jax", "0.6.2 (planned), CUDA 12"),
        (
            "os=linux",
            "jax==0.4.13 jaxlib==0.4.13+cuda11.cudnn86",
            "jax",
            "0.4.13 (planned), CUDA 11",
        ),
    ] {
        let run = described(facts, specs);
        assert!(run.summary(check).starts_with(summary), "{specs}: {}", run.summary(check));
    }
}

#[test]
fn an_unlisted_release_is_checked_by_its_tag() {
    assert_eq!(
        described("gpu=H100 driver=580.95", "torch==9.9.0").findings(),
        ["warn not-checked", "note unknown-version"]
    );
    assert_eq!(
        described("gpu=H100 driver=580.95", "torch==9.9.0+cu130").findings(),
        ["note unknown-version"]
    );
    described("gpu=H100 driver=550.54", "torch==9.9.0+cu130").expect(&["fail driver-too-old"]);
    described("gpu=gtx1080", "torch==9.9.0+cu130").expect(&["fail no-kernels-for-gpu"]);
    described("gpu=rtx5090", "torch==2.7.1+cu117")
        .expect(&["warn no-kernels-for-gpu", "warn nvrtc-too-old"]);
    described("gpu=H100", "torch==9.9.0+cpu").expect(&["fail cpu-only-build"]);
}

#[test]
fn an_open_range_takes_a_cudnn_without_pascal_unless_pinned() {
    let pascal = "gpu=gtx1080 driver=580.95";
    described(pascal, "tensorflow[and-cuda]==2.22.0")
        .expect(&["fail cudnn-dropped-gpu"])
        .says(&["nvidia-cudnn-cu12==9.10.2.21"]);
    described(pascal, "tensorflow[and-cuda]==2.22.0 nvidia-cudnn-cu12==9.10.2.21").expect(&[]);
    described(pascal, "tensorflow[and-cuda]==2.22.0 nvidia-cudnn-cu12==9.1.0.70")
        .expect(&["fail cudnn-mismatch"]);
}

#[test]
fn a_named_framework_fails_even_beside_one_that_works() {
    described("gpu=A100", "jax[cuda12] torch==2.7.1+cpu").expect(&["fail cpu-only-build"]);
}

#[test]
fn a_release_with_no_wheel_for_this_python() {
    described("gpu=A100 python=3.12", "tensorflow==2.10.1")
        .expect(&["fail no-matching-wheel"])
        .says(&["3.7 to 3.10"]);
}

#[test]
fn the_fix_keeps_the_release_if_a_variant_of_it_works() {
    let run = described("gpu=rtx5080 driver=570.86", "torch==2.7.1+cu126")
        .expect(&["fail no-kernels-for-gpu"]);
    assert_eq!(
        run.fix("no-kernels-for-gpu"),
        "python3 -m pip install torch==2.7.1+cu128 --index-url https://download.pytorch.org/whl/cu128"
    );
}

#[test]
fn a_spec_that_the_installed_package_satisfies_means_that_package() {
    let machine = Machine::healthy().with_python();
    machine.torch("2.3.1+cu121", "12.1", "sm_70");
    for spec in ["torch", "torch>=2", "torch==2.3.1+cu121"] {
        machine.check(&["--for", spec]).expect(&["fail no-kernels-for-gpu"]);
    }
    assert!(
        machine
            .check(&["--for", "torch==2.3.1+cu118"])
            .expect(&[])
            .summary("torch")
            .contains("planned")
    );
}

#[test]
fn a_planned_framework_meets_the_real_system() {
    let mut machine = Machine::healthy();
    machine.check(&["--for", "tensorflow==2.14.0"]).says(&["tensorflow[and-cuda]"]).expect(&[
        "fail cudnn-missing",
        "fail library-missing",
        "warn libdevice-missing",
        "warn ptxas-missing",
    ]);
    machine.toolkit("cuda", "11.8.89", "89");
    machine.cudnn("cuda/lib64", [8, 7, 0]);
    machine.link("cuda/lib64/libcudart.so.11.0", "libcudart.so.11.8.89");
    machine
        .prepend("PATH", "cuda/bin")
        .check(&["--for", "tensorflow==2.14.0"])
        .expect(&["fail library-missing", "warn libdevice-missing"]);
    machine
        .prepend("LD_LIBRARY_PATH", "cuda/lib64")
        .check(&["--for", "tensorflow==2.14.0"])
        .expect(&["warn libdevice-missing"]);
}

#[test]
fn a_bad_spec_names_its_fault() {
    Machine::bare().run(&["recommend", "torhc"]).refused("did you mean 'torch'");
    Machine::bare().run(&["--for", "torch=2.1"]).refused("not a valid pip requirement");
}

#[test]
fn jaxlib_decides_the_build_of_jax() {
    described(
        "gpu=A100 cuda=11.4 cudnn=8.2 driver=470.57",
        "jax==0.4.7 jaxlib==0.4.7+cuda11.cudnn82",
    )
    .expect(&[]);
    assert!(
        described("gpu=A100", "jax[cuda12] jaxlib==0.4.30").summary("jax").starts_with("0.4.30")
    );
    described("gpu=A100", "jaxlib==0.4.30 jax-cuda12-plugin==0.4.28")
        .expect(&["fail wheel-conflict"]);
}

#[test]
fn planned_frameworks_share_nvidias_wheels() {
    described("gpu=A100 driver=550.54", "torch==2.5.1 jax[cuda12]==0.6.0")
        .expect(&["fail cudnn-mismatch"]);
    assert_eq!(
        described("gpu=3090 cuda=none cudnn=none", "torch==2.6.0 onnxruntime-gpu==1.22.0").code,
        0
    );
    assert_eq!(
        described("gpu=3090 cuda=none cudnn=none", "torch==2.6.0 onnxruntime-gpu==1.19.2").code,
        0
    );
    described("gpu=1080", "torch==2.5.1 triton==3.1.0").expect(&[]);
}

#[test]
fn nvrtc_changed_its_name_within_cuda_11() {
    described("gpu=3090 cuda=11.8", "cupy-cuda111").expect(&["fail cuda-mismatch"]);
    described("gpu=3090 cuda=11.8", "cupy-cuda11x").expect(&[]);
}

#[test]
fn a_jetsons_driver_number_says_nothing_of_its_cuda() {
    described("gpu=8.7 driver=540.4.0 cuda=12.6", "").expect(&[]);
}

#[test]
fn a_release_that_cannot_find_its_own_wheels_needs_the_systems_libraries() {
    let machine = "gpu=A100 driver=550.54.15 python=3.11 cuda=none cudnn=none";
    described(machine, "tensorflow[and-cuda]==2.16.2").expect(&[]);
    let run = described(machine, "tensorflow[and-cuda]==2.16.1");
    assert_eq!(run.code, 1);
    run.says(&["LD_LIBRARY_PATH"]);
}
