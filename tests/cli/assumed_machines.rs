use simulated_driver::{Driver, Effect, Gpu};

use crate::support::*;

#[test]
fn installed_wheels_are_checked_against_the_target_machine() {
    let machine = Machine::bare().with_python();
    machine.torch("2.3.1+cu121", "12.1", "sm_80 sm_90");
    machine.triton("2.3.1", "12.3.52", "90");
    machine.script("bin/gcc", "");
    let run = machine.check(&["--assume", "gpu=H100", "--assume", "driver=535.104.05"]).expect(&[]);
    assert_eq!(run.summary("driver"), "535.104.05 (CUDA 12.2) (assumed)");
    assert!(run.summary("gpu").ends_with("(sm_90) (assumed)"));
    assert_eq!(run.summary("ptxas"), "triton's 12.3.52, compiled a test kernel for sm_90");
    assert_eq!(
        (run.status("jit"), run.summary("jit")),
        ("skip".into(), "not tested: the machine is assumed".into())
    );
    machine.check(&["--assume", "gpu=rtx5090"]).expect(&["fail no-kernels-for-gpu"]);
    machine
        .check(&["--assume", "gpu=A100", "--assume", "driver=470.57.02"])
        .expect(&["fail driver-too-old"]);
}

#[test]
fn an_assumed_toolkit_serves_an_installed_framework() {
    let machine = Machine::healthy().with_python();
    machine.tensorflow("2.14.0", "11.8", 8, "$ORIGIN");
    machine.check(&["--assume", "cuda=11.8", "--assume", "cudnn=8.7"]).expect(&[]);
    machine
        .check(&["--assume", "cuda=11.8", "--assume", "cudnn=8.1"])
        .expect(&["fail cudnn-mismatch"]);
    machine
        .check(&["--assume", "cuda=12.1", "--assume", "cudnn=8.9"])
        .expect(&["fail cuda-mismatch"]);
}

#[test]
fn what_is_not_assumed_is_unknown() {
    let run = described("", "");
    assert_eq!(
        (run.code, run.status("driver"), run.status("gpu")),
        (0, "unknown".into(), "unknown".into())
    );
    described("gpu=T4", "tensorflow==2.14.0").expect(&[]);
    Machine::bare()
        .check(&[&assuming("gpu=A100")[..], &["--min-vram", "8g"]].concat())
        .expect(&["fail requirement-unmet"]);
    Machine::bare()
        .check(
            &[&assuming("gpu=T4 vram=15g gpus=2")[..], &["--min-vram", "8g", "--gpus", "2"]]
                .concat(),
        )
        .expect(&[]);
}

#[test]
fn none_means_absent() {
    described("gpu=none", "").expect(&["fail no-gpu"]);
    described("gpu=T4 gpus=0", "").expect(&["fail no-gpu"]);
    described("gpu=T4 driver=none", "").expect(&["fail driver-missing"]);
    described("gpu=T4 cuda=11.2 cudnn=none", "tensorflow==2.10.1").expect(&["fail cudnn-missing"]);
}

#[test]
fn a_driver_too_old_or_too_new_for_the_gpu() {
    described("gpu=rtx5090 driver=550.54", "").expect(&["fail driver-too-old"]);
    described("gpu=gtx1080 driver=590.48", "").expect(&["fail driver-dropped-gpu"]);
    described("os=windows gpu=gtx1080 driver=581.57", "").expect(&[]);
}

#[test]
fn a_saved_machine_can_be_asked_what_if() {
    let machine = Machine::healthy();
    let saved = machine.write("saved.json", machine.run(&["snapshot"]).stdout);
    machine.check(&["--from", &saved, "--for", "torch==2.12.0"]).expect(&["fail driver-too-old"]);
    let run = machine
        .check(&["--from", &saved, "--for", "torch==2.12.0", "--assume", "driver=580.95.05"])
        .expect(&[]);
    assert_eq!(run.summary("gpu"), "NVIDIA GeForce RTX 4090, compute capability 8.9 (sm_89)");
}

#[test]
fn a_bad_assumption_names_its_fault() {
    for (fact, cause) in [
        ("gpu=RTX 6000", "Ada"),
        ("gpu=RTX 9090", "8.9"),
        ("driver=12.2", "not a driver version"),
        ("colour=green", "not a known key"),
        ("vram=24", "no unit"),
        ("gpu", "KEY=VALUE"),
    ] {
        Machine::bare().run(&["--assume", fact]).refused(cause);
    }
}

#[test]
fn a_gpu_is_named_as_lspci_clouds_and_schedulers_name_it() {
    for (name, model, count) in [
        ("AD102 [GeForce RTX 4090]", "RTX 4090", 1),
        ("NVIDIA Corporation GA102 [GeForce RTX 3090] (rev a1)", "RTX 3090", 1),
        ("NVIDIA GB10 (DGX Spark)", "DGX Spark", 1),
        ("8xH100", "H100", 8),
        ("2 x RTX 4090", "RTX 4090", 2),
        ("T4 x2", "T4", 2),
        ("H100:8", "H100", 8),
        ("H100-MEGA", "H100", 1),
        ("RTX PRO 6000 WS", "RTX PRO 6000 Blackwell", 1),
        ("NVIDIA-A10G-SHARED", "A10G", 1),
    ] {
        let run = Machine::bare().check(&["--no-probe", "--assume", &format!("gpu={name}")]);
        let gpus = run.fact("/gpus/value");
        assert!(gpus[0]["name"].as_str().unwrap().contains(model), "{name}: {gpus}");
        assert_eq!(gpus.as_array().unwrap().len(), count, "{name}");
    }
    Machine::bare().run(&["--assume", "gpu=AD102 [GTX 1080]"]).refused("not a known GPU");
}

#[test]
fn a_card_with_one_size_meets_the_need_of_an_image() {
    let mut machine = Machine::bare();
    machine.set("CUDA_PREFLIGHT_MIN_VRAM", "40GiB");
    machine.check(&["--assume", "gpu=H100"]).expect(&[]);
    machine.check(&["--assume", "gpu=L4"]).expect(&["fail vram-low"]);
    machine.check(&["--assume", "gpu=A100"]).expect(&["fail requirement-unmet"]);
}

#[test]
fn an_assumed_card_has_no_more_memory_than_the_real_one() {
    let check = |gpu: &str, option, size| {
        Machine::bare().check(&["--no-probe", "--assume", &format!("gpu={gpu}"), option, size])
    };
    for (gpu, too_much, enough) in [
        ("T4", "16GiB", "14GiB"),
        ("RTX 3070", "8GiB", "6GiB"),
        ("V100 16GB", "16GiB", "14GiB"),
        ("NVIDIA H100 80GB HBM3", "80GiB", "78GiB"),
    ] {
        check(gpu, "--min-vram", too_much).expect(&["fail vram-low"]).says(&["is sold as"]);
        check(gpu, "--min-vram", enough).expect(&[]);
    }
    assert_eq!(
        check("T4", "--require", "vram>=16GB").expect(&[]).fact("/gpus/value/0/total_bytes"),
        15u64 << 30
    );
}

#[test]
fn an_assumed_driver_meets_the_real_gpus() {
    let v100 = || Gpu::new("Tesla V100-SXM2-16GB", (7, 0), 16384);
    let folder = tempfile::tempdir().unwrap();
    let calls = folder.path().join("calls");
    let working = Machine::with(driver535().gpu(v100()).call_log(&calls));
    let cuda_fails = Machine::with(driver535().gpu(v100()).fault("cuInit", Effect::Code(999)));
    let mut no_driver = Machine::bare();
    no_driver.cards(1, 0x1db1);
    let mut dropped = Machine::with(Driver::new("590.48.01", (13, 1)));
    dropped.cards(1, 0x1db1);
    for machine in [working, cuda_fails, no_driver, dropped] {
        machine.check(&["--assume", "driver=590"]).expect(&["fail driver-dropped-gpu"]);
        machine.check(&["--assume", "driver=580"]).expect(&[]);
        machine.check(&["--assume", "driver=590", "--assume", "gpu=T4"]).expect(&[]);
    }
    let calls = std::fs::read_to_string(calls).unwrap();
    assert!(calls.contains("cuInit") && !calls.contains("CtxRetain"), "{calls}");
    // As on the machine that builds an image.
    assert_eq!(
        Machine::bare().check(&["--assume", "driver=590"]).expect(&[]).status("gpu"),
        "unknown"
    );
}

#[test]
fn an_assumed_driver_leaves_hidden_gpus_hidden() {
    let mut machine = Machine::with(driver535().gpu(rtx4090()).gpu(gtx1080()));
    let run = machine.set("CUDA_VISIBLE_DEVICES", "0").check(&["--assume", "driver=590"]);
    assert_eq!(
        run.expect(&[]).summary("gpu"),
        "NVIDIA GeForce RTX 4090, compute capability 8.9 (sm_89)"
    );
}

#[test]
fn two_values_for_one_fact_are_refused_unless_they_agree() {
    let mut machine = Machine::bare();
    for (facts, key) in [
        ("driver=535 driver=535 driver=580", "driver"),
        ("cuda=12.1 cuda=none", "cuda"),
        ("gpu=T4 gpu=none", "gpu"),
        ("gpu=none gpu=T4", "gpu"),
    ] {
        machine.run(&assuming(facts)).refused(&format!("{key} is given twice"));
    }
    machine
        .run(&["check", "--assume", "os=wsl", "--assume", "os=linux"])
        .refused("os is given twice");
    let run = machine.check(&assuming("driver=580 driver=r580 vram=8g vram=8192m gpu=T4 gpu=L4"));
    assert_eq!(run.fact("/gpus/value/1/name"), "L4");
    machine.set("CUDA_PREFLIGHT_ASSUME", "driver=535");
    assert_eq!(machine.check(&assuming("driver=580")).fact("/driver/version"), "580");
}
