use serde_json::Value;

use super::*;

/// `tools/accuracy/plans` holds the same answers against uv.
#[test]
fn the_planned_torch_is_the_one_that_uv_resolved() {
    for line in include_str!("../../fixtures/plans.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let (os, arch) = case["platform"].as_str().unwrap().split_once('-').unwrap();
        let facts = format!("os={os} arch={arch} python={}", case["python"].as_str().unwrap());
        let specs =
            case["requirements"].as_array().unwrap().iter().map(|spec| spec.as_str().unwrap());
        let run = described(&facts, &specs.collect::<Vec<_>>().join(" "));
        let torch = run.json()["planned"][0]["version"].as_str().unwrap_or("none").to_owned();
        let planned =
            if run.stdout.contains("contradict each other") { "conflict" } else { &torch };
        assert_eq!(planned.split('+').next(), case["torch"].as_str(), "{line}");
    }
}

#[test]
fn a_loose_torch_follows_the_package_that_pins_it() {
    let run =
        with_file(RTX_5090, "torch\ntorchvision==0.18.1\n").expect(&["fail no-kernels-for-gpu"]);
    assert!(run.summary("torch").starts_with("2.3.1+cu121 (planned)"));
    assert_eq!(run.json()["planned_packages"][0]["name"], "torchvision");
}

#[test]
fn pins_that_contradict_are_one_failure_that_names_both_sides() {
    let run = described(RTX_5090, "torch==2.7.1 torchvision==0.20.1 torchaudio");
    let run = run.expect(&["fail package-mismatch"]);
    let run =
        run.says(&["torchvision 0.20.1 requires torch==2.5.1, but you ask for torch==2.7.1."]);
    assert!(run.fix("package-mismatch").contains("torch==2.7.1+cu128 torchvision==0.22.1"));

    described("gpu=A100", "vllm==0.8.5 xformers==0.0.28")
        .expect(&["fail package-mismatch"])
        .says(&["xformers==0.0.29.post2"]);
}

#[test]
fn a_conflict_is_not_claimed_where_older_releases_may_fit() {
    described("gpu=A100 python=3.10", "torch==1.13.1 xformers").expect(&["warn not-checked"]);
}

#[test]
fn an_index_of_pytorchs_gives_its_own_builds_and_only_those() {
    let index = "--index-url https://download.pytorch.org/whl/cu121\n";
    let run =
        with_file("gpu=1080 python=3.11", &format!("{index}torch\ntorchvision\ntorchaudio\n"))
            .expect(&[]);
    let planned = "torchvision 0.20.1+cu121 (planned) and torchaudio 2.5.1+cu121 (planned)";
    assert_eq!(run.summary("packages"), planned);
}

#[test]
fn a_constraint_limits_a_package_and_installs_none() {
    let machine = Machine::bare();
    machine.write("limits.txt", "torchvision<0.20\nvllm==0.6.0\n");
    machine.write("requirements.txt", "-c limits.txt\nultralytics\n");
    let run = machine
        .check(&[&assuming("arch=x86_64 python=3.11")[..], &["-r", "requirements.txt"]].concat());
    assert!(run.summary("torch").starts_with("2.4.1+"), "{run:?}");
    assert!(!run.stdout.contains("vllm"));
}

#[test]
fn the_installed_torch_stays_only_if_it_is_named_too() {
    let machine = with_torch();
    let kept = machine.check(&["--for", "torch", "--for", "torchvision"]).expect(&[]);
    assert_eq!(kept.summary("packages"), "torchvision 0.18.1 (planned)");
    assert!(!kept.summary("torch").contains("planned"));

    let replaced = machine.check(&["--for", "torchvision"]).expect(&["fail driver-too-old"]);
    assert!(replaced.fix("driver-too-old").contains("torchvision==0.18.1"));
}

#[test]
fn an_installed_package_that_cannot_stay_is_planned_again() {
    let machine = with_linkable_torch();
    machine.extension("torchvision", "0.18.1", "torch==2.3.1", IN_TORCH);
    assert_eq!(machine.check(&["--for", "torchvision"]).summary("packages"), "torchvision 0.18.1");
    let run = machine.check(&["--for", "torch==2.5.1", "--for", "torchvision"]).expect(&[]);
    assert_eq!(run.summary("packages"), "torchvision 0.20.1 (planned)");
}

#[test]
fn a_plugins_loose_range_does_not_loosen_its_framework() {
    let run = with_file("python=3.11", "jax[cuda12]==0.4.26\njaxlib>=0.4.1\n");
    assert!(run.summary("jax").starts_with("0.4.26 "), "{run:?}");
}
