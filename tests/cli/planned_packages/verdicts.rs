use super::*;

/// Each alarm goes away when its first fix is followed.
#[test]
fn a_planned_package_meets_the_rules_for_an_installed_one() {
    let old_driver = "gpu=4090 driver=560.35 python=3.11";
    for (facts, specs, code) in [
        (old_driver, "vllm==0.30.0", "driver-too-old"),
        (old_driver, "vllm", "driver-too-old"),
        (old_driver, "ultralytics", "driver-too-old"),
        (old_driver, "torch==2.11.0+cu126 vllm==0.22.0", "package-mismatch"),
        (old_driver, "torch==2.7.0 torchaudio", "package-mismatch"),
        (old_driver, "torch==2.7.1 bitsandbytes==0.43.3", "package-mismatch"),
        (old_driver, "torch==2.7.1+cu126 torchvision==0.22.1+cpu", "cpu-only-build"),
        (old_driver, "torch==2.3.1+cu118 torchvision==0.18.1+cu121", "package-mismatch"),
        (RTX_5090, "vllm==0.8.5", "no-kernels-for-gpu"),
        ("gpu=1080 driver=580.95.05 python=3.11", "whisperx", "no-kernels-for-gpu"),
        ("gpu=4090 driver=580.95 os=windows python=3.11", "ultralytics", "cpu-only-build"),
        ("gpu=4090 driver=580.95.05 python=3.13", "torchvision==0.18.1", "no-matching-wheel"),
    ] {
        let run = described(facts, specs);
        assert_eq!(run.alarms()[0], format!("fail {code}"), "{specs}: {run:?}");
        let fix = run.fix(code);
        let facts = if fix.starts_with("python3.12 ") {
            facts.replace("3.13", "3.12")
        } else {
            facts.to_owned()
        };
        let after = described(&facts, &requirements_in(&fix));
        assert_eq!(after.code, 0, "{specs}: {after:?}");
    }
}

#[test]
fn sound_sets_raise_no_alarm() {
    for (facts, specs) in [
        ("gpu=H100 driver=580.95.05", "vllm==0.30.0"),
        ("gpu=T4 driver=550.54", "vllm==0.6.3.post1"),
        ("gpu=A100 driver=550.54", "sglang[all]==0.4.9.post4"),
        ("gpu=4090 driver=580.95.05", "whisperx"),
        ("gpu=4090 driver=580.95.05", "torch torchvision torchaudio"),
        ("gpu=1080 driver=535.54", "torch==2.7.1+cu118 torchvision torchaudio==2.7.1"),
        (
            "gpu=3090 driver=560.94 os=windows",
            "torch==2.6.0+cu126 torchvision xformers bitsandbytes",
        ),
        ("gpu=GH200 driver=570.86", "torch==2.7.1+cu128 torchvision"),
        ("gpu=T4 driver=550.54 cuda=12.4 cudnn=9.1", "faster-whisper"),
    ] {
        let run = described(&format!("python=3.11 {facts}"), specs);
        assert!(run.alarms().is_empty(), "{specs}: {run:?}");
    }
}

#[test]
fn a_package_with_no_wheel_for_the_system_fails() {
    let run =
        described("os=windows gpu=4090 python=3.11", "vllm").expect(&["fail no-matching-wheel"]);
    assert_eq!(run.finding("no-matching-wheel")["subject"], "vllm");
    described("arch=aarch64", "torch==2.8.0+cu128").expect(&["fail no-matching-wheel"]);
}

#[test]
fn pip_passes_over_wheels_for_a_newer_glibc() {
    let check = |spec| {
        let machine = Machine::with(driver580().gpu(rtx4090())).with_python();
        machine.check_edited(&["--for", spec], |snapshot| snapshot["host"]["glibc"] = "2.17".into())
    };
    check("bitsandbytes==0.45.5").expect(&["fail no-matching-wheel"]).says(&["needs glibc 2.24"]);
    assert!(check("bitsandbytes").summary("packages").starts_with("bitsandbytes 0.42.0"));
}

#[test]
fn a_library_that_nothing_brings_fails_only_where_the_system_is_known() {
    let facts = "gpu=4090 driver=580.95.05 python=3.11";
    assert_eq!(described(facts, "faster-whisper").expect(&[]).status("packages"), "unknown");
    described(facts, "faster-whisper torch==2.9.1+cu130").expect(&["warn library-missing"]);
    let bare = format!("{facts} cuda=none cudnn=none");
    described(&bare, "faster-whisper torch==2.9.1+cu128").expect(&[]);
    described(&bare, "faster-whisper")
        .expect(&["fail library-missing"])
        .says(&["nvidia-cublas-cu12"]);
}

#[test]
fn a_package_without_a_wheel_needs_its_compiler_and_its_gpus() {
    let specs = "flash-attn==2.7.4.post1 torch==2.5.1";
    described("gpu=A100 cuda=12.4", specs).expect(&[]);
    described("gpu=A100 cuda=none", specs).expect(&["fail nvcc-missing"]);
    described("gpu=A100 cuda=11.8", specs).expect(&["warn nvcc-mismatch", "warn not-checked"]);
    described("gpu=T4 cuda=12.4", specs).expect(&["fail no-kernels-for-gpu"]);
}

#[test]
fn a_tag_says_which_torch_and_cuda_a_wheel_is_for() {
    let wheel = |tag: &str| {
        let url = format!(
            "https://example.org/flash_attn-2.7.4.post1+{tag}-cp311-cp311-linux_x86_64.whl"
        );
        with_file("gpu=A100 cuda=none python=3.11", &format!("torch==2.5.1\n{url}\n"))
    };
    wheel("cu12torch2.5cxx11abiFALSE").expect(&[]);
    wheel("cu12torch2.4cxx11abiFALSE").expect(&["fail package-mismatch"]).says(&["for torch 2.4"]);
    wheel("cu11torch2.5cxx11abiFALSE").expect(&["fail package-mismatch"]).says(&["for CUDA 11"]);
}

#[test]
fn a_wheel_for_another_system_fails() {
    let url = "https://user:secret@example.org/torch-2.7.1%2Bcu128-cp39-cp39-win_amd64.whl";
    let run = with_file(RTX_5090, url).expect(&["fail no-matching-wheel"]);
    assert!(!run.stdout.contains("secret"));
    with_file("gpu=5090 os=windows python=3.9", url).expect(&[]);
    with_file("gpu=5090 os=windows python=3.11", url).says(&["for Python 3.11"]);
}

#[test]
fn llama_cpp_python_uses_the_gpu_only_if_it_is_built_so() {
    let machine = with_nvcc(Machine::healthy(), "12.2.140");
    machine.gcc("bin", "", 12);
    let run = machine.check(&["--for", "llama-cpp-python"]).expect(&["fail cpu-only-build"]);
    machine.check_after(&run.fix("cpu-only-build"), &["--for", "llama-cpp-python"]).expect(&[]);
}

#[test]
fn what_was_not_read_from_the_wheel_never_fails() {
    let machine = Machine::bare();
    let row = |unseen: &str| {
        let table = format!(
            "[package.fast-ops]\n\"1.0 linux-x86_64\" = {{ versions = \"1.0\", targets = \"sm_90\", {unseen} }}"
        );
        machine.write("compat/releases.toml", table);
        let options = ["--compat", "compat", "--for", "fast-ops"];
        machine.check(&[&assuming("arch=x86_64 gpu=T4")[..], &options].concat())
    };
    row("cuda = \"12\"").expect(&["fail no-kernels-for-gpu"]);
    row("unseen = \"1.0\"").expect(&["warn no-kernels-for-gpu"]).says(&["not verified"]);
}

#[test]
fn old_tables_say_their_age() {
    let machine = Machine::bare();
    let basis = |date: &str| {
        machine.write("compat/releases.toml", format!("date = {date}"));
        let run = machine.check(&["--no-probe", "--compat", "compat", "--for", "torchvision"]);
        run.json()["basis"].as_str().unwrap().to_owned()
    };
    // The tests' day is 2027-01-01.
    assert!(!basis("2026-07-10").contains("old"));
    assert!(basis("2026-05-20").contains("tables are 7 months old (2026-05-20)"));
}

#[test]
fn code_that_nvcc_made_by_default_is_no_support_for_an_old_gpu() {
    let run = described("gpu=1080 driver=580.95.05 python=3.11", "vllm==0.10.0");
    assert_eq!(
        run.expect(&["fail no-kernels-for-gpu"]).finding("no-kernels-for-gpu")["subject"],
        "vllm"
    );
}
