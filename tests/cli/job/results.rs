//! `software[]` accounts for everything, and the closing line is made from it.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::*;
use crate::seeded;

/// Parts of an environment, each with the GPUs on which it is built to work.
const PARTS: [(&str, &[&str]); 8] = [
    ("torch", &["1080", "4090"]),
    ("onnxruntime", &[]),
    ("any-gpu", &["1080", "4090", "b200"]),
    ("ada-only", &["4090"]),
    ("extension", &["1080", "4090"]),
    ("wrong-symbols", &[]),
    ("lacks-library", &[]),
    ("server", &["1080"]),
];

fn lay_out(machine: &Machine, part: &str) {
    let alone = |targets, needed| {
        machine.package(part, "1.0", "", &[("_C.so", &kernels_for(targets), needed)])
    };
    match part {
        "torch" => {
            machine.torch("2.3.1+cu121", "12.1", TARGETS);
            machine.link_torch();
        }
        "onnxruntime" => machine.onnxruntime("sm_35", "gone"),
        "any-gpu" => alone("sm_61 sm_89 sm_100", &[]),
        "ada-only" => alone("sm_89", &[]),
        "extension" => machine.extension(part, "1.0", "torch", IN_TORCH),
        "wrong-symbols" => machine.extension(part, "1.0", "torch", NOT_IN_TORCH),
        "lacks-library" => alone("sm_61 sm_89 sm_100", &["libcublas.so.11"]),
        _ => drop(machine.program(&kernels_for("sm_61"), &[])),
    }
}

proptest! {
    #![proptest_config(seeded::cases(60))]

    #[test]
    fn nothing_is_missing_and_nothing_works_without_evidence(
        parts in subsequence(PARTS.to_vec(), 0..=5),
        gpu in select(vec!["1080", "4090", "4090", "b200", "none", "broken"]),
        named in subsequence(vec!["nobody-knows-it", "rich", "nvidia-nccl-cu12"], 0..=1),
        option in select(vec!["", "", "", "--skip packages,torch", "--ignore no-kernels-for-gpu,package-mismatch", "--no-probe"]),
    ) {
        let driver = match gpu {
            "1080" => driver580().gpu(gtx1080()),
            "4090" => driver580().gpu(rtx4090()),
            "b200" => driver580().gpu(b200()),
            "none" => driver580(),
            _ => driver580().gpu(rtx4090()).fault("cuLaunchKernel", simulated_driver::Effect::Code(719)),
        };
        let machine = Machine::with(driver).with_python();
        machine.distribution("rich", "13.0", "");
        parts.iter().for_each(|(part, _)| lay_out(&machine, part));
        let has = |name| parts.iter().any(|(part, _)| *part == name);
        let mut arguments = Vec::from_iter(named.iter().flat_map(|name| ["--for", name]));
        arguments.extend(option.split_whitespace());
        arguments.extend(has("server").then_some(["--program", "app/bin/server"]).into_iter().flatten());
        let run = machine.check(&arguments);
        let (report, line) = (run.json(), headline(&run));

        let is_looked_at = |part: &str| match option {
            "--no-probe" => part == "server",
            "--skip packages,torch" => ["torch", "onnxruntime", "server"].contains(&part),
            _ => true,
        };
        let mut expected = Vec::from_iter(parts.iter().map(|(part, _)| *part).filter(|part| is_looked_at(part)));
        expected.extend(&named);
        let listed = report["software"].as_array().unwrap();
        let mut names = Vec::from_iter(listed.iter().map(|one| one["name"].as_str().unwrap()));
        names.sort_unstable();
        expected.sort_unstable();
        prop_assert_eq!(names, expected);

        for one in listed {
            let name = one["name"].as_str().unwrap();
            let can_work = parts.iter().any(|(part, gpus)| *part == name && gpus.contains(&gpu))
                && (name != "extension" || has("torch"));
            let works = one["result"] == "works";
            prop_assert!(can_work || !works, "{}", one);
            prop_assert!(works || !can_work || !option.is_empty(), "{}", one);
            prop_assert!(one["result"] != "fails" || !can_work, "{}", one);
            prop_assert_eq!(one["reason"].is_string(), !works);
            let ready_for = line.strip_prefix("Ready for ").and_then(|rest| rest.split([';']).next()).unwrap_or_default();
            let ready_for = ready_for.split(", but not").next().unwrap().split(". ").next().unwrap();
            prop_assert!(works || !ready_for.contains(name), "{}", line);
        }
        let is_unsure = run.alarms().contains(&"warn not-checked".to_owned()) || option == "--no-probe";
        let start = match () {
            () if run.code == 1 => "Not ready",
            () if is_unsure => "Not sure",
            () if listed.iter().any(|one| one["result"] == "works") => "Ready for ",
            () => "The GPU works",
        };
        prop_assert!(line.starts_with(start), "{}", line);
    }
}

#[test]
fn each_closing_line() {
    let linux = "os=linux python=3.12 driver=580.95.05";
    for (facts, specs, expected) in [
        (
            "gpu=H100",
            "torch==2.8.0 torchvision",
            "Ready for torch 2.8.0+cu128, torchvision 0.23.0 and triton 3.4.0.",
        ),
        ("gpu=H100", "onnxruntime", "Not ready: 1 failure."),
        (
            "gpu=H100",
            "torch==2.8.0 nobody-knows-it",
            "Not sure: nobody-knows-it could not be checked.",
        ),
        ("", "torch==2.8.0", "Not sure: the GPUs are unknown."),
        ("gpu=H100", "", "The GPU should work, but no GPU software was checked."),
    ] {
        assert_eq!(headline(&described(&format!("{linux} {facts}"), specs)), expected);
    }
    let without_driver = described("os=linux gpu=H100", "torch==2.8.0");
    assert_eq!(software(&without_driver), ["torch unknown", "triton unknown"]);
}

#[test]
fn what_is_installed_beside_the_named_job_is_listed_but_not_vouched_for() {
    let machine = with_torch();
    let run = machine.check(&["--for", "jax[cuda12]==0.6.0"]);
    assert_eq!(software(&run), ["jax works", "torch unknown"]);
    assert!(!headline(&run).contains("torch"));
    assert_eq!(software(&with_cpu_torch(Machine::healthy()).check(&[])), ["torch cpu-only"]);
}
