//! A fix keeps the environment whole.

use super::*;

/// The commands of a finding's fixes, without pip's own name.
fn commands(run: &Run, code: &str) -> Vec<String> {
    let fixes = run.finding(code)["fix"].take();
    let command = |fix: &serde_json::Value| {
        fix["command"].as_str().unwrap_or("").replace("python -m pip ", "")
    };
    fixes.as_array().unwrap().iter().map(command).collect()
}

fn mend(name: &str, version: &str, requires: &str) -> Vec<String> {
    let machine = with_linkable_torch();
    machine.extension(name, version, requires, NOT_IN_TORCH);
    commands(&machine.check(&[]), "package-mismatch")
}

#[test]
fn pytorchs_own_packages_follow_it_and_any_other_leads() {
    let index = "--index-url https://download.pytorch.org/whl/cu121";
    assert_eq!(
        mend("torchvision", "0.17.2", "torch==2.2.2")[0],
        format!("install torch==2.3.1+cu121 torchvision==0.18.1 {index}")
    );
    assert_eq!(
        mend("xformers", "0.0.29", "torch==2.5.1")[0],
        format!("install torch==2.3.1+cu121 xformers==0.0.27 {index}")
    );
    assert!(mend("torchaudio", "2.11.0", "numpy")[0].contains(" torchaudio==2.3.1 "));
    assert_eq!(mend("engine", "1.0", "torch==2.4.0")[0], "install torch==2.4.0");
}

#[test]
fn what_was_compiled_here_is_compiled_again_and_not_taken_from_the_cache() {
    let machine = with_linkable_torch();
    machine.extension("flash-attn", "2.5.8", "torch", NOT_IN_TORCH);
    machine.site_file("flash_attn-2.5.8.dist-info/WHEEL", "Tag: cp312-cp312-linux_x86_64\n");
    assert_eq!(
        commands(&machine.check(&[]), "package-mismatch"),
        [
            "install --force-reinstall --no-deps --no-build-isolation --no-cache-dir flash-attn==2.5.8"
        ]
    );
}

#[test]
fn another_torch_brings_all_that_is_tied_to_it_in_one_install() {
    let machine = Machine::with(driver580().gpu(rtx5090())).with_python();
    machine.torch("2.3.1+cu121", "12.1", TARGETS);
    machine.link_torch();
    machine.script("bin/gcc", "");
    machine.extension("torchvision", "0.18.1", "torch==2.3.1", IN_TORCH);
    machine.package("pinned", "1.0", "torch<2.4", &[]);
    machine.package("loose", "1.0", "torch>=2", &[]);
    let run = machine.check(&[]).expect(&["fail no-kernels-for-gpu"]);
    let fix = run.fix("no-kernels-for-gpu");
    assert!(
        fix.lines().count() == 1
            && fix.contains(" torchvision==0.22.1 'pinned>1.0'")
            && !fix.contains("loose"),
        "{fix}"
    );

    let recommended = machine.run(&["recommend", "torch", "--json"]).json();
    let command = recommended["recommendations"][0]["command"].as_str().unwrap();
    assert!(command.contains(" torchvision==") && command.contains(" 'pinned>1.0'"), "{command}");
}

#[test]
fn the_driver_comes_first_if_a_package_cannot_follow() {
    let machine = Machine::healthy().with_python();
    machine.torch("2.14.0+cu130", "13.0", TARGETS);
    machine.link_torch();
    machine.script("bin/gcc", "");
    let for_cuda_13 = |name| {
        let code = kernels("sm_89 compute_89", [9, 0]);
        machine.package(name, "1.0", "torch==2.14.0", &[("_C.so", &code, &["libc10.so"])]);
        let run = machine.check_on_linux(&[]).expect(&["fail driver-too-old"]);
        commands(&run, "driver-too-old")
    };
    let fixes = for_cuda_13("torchvision");
    assert!(
        fixes[0].starts_with("uninstall -y torchvision\ninstall torch==2.14.0+cu126 torchvision"),
        "{fixes:?}"
    );
    let fixes = for_cuda_13("engine");
    assert!(fixes[0].contains("ubuntu-drivers") && fixes[1].contains("+cu126"), "{fixes:?}");
}

#[test]
fn a_package_is_never_fetched_by_name_if_it_came_from_elsewhere() {
    let machine = with_linkable_torch();
    machine.extension("apex", "0.1", "torch", NOT_IN_TORCH);
    let fix = |origin: serde_json::Value| {
        machine.site_file("apex-0.1.dist-info/direct_url.json", origin.to_string());
        let run = machine.check(&[]);
        assert!(!run.stdout.contains("hunter2"));
        commands(&run, "package-mismatch").remove(0)
    };
    let git = serde_json::json!({"vcs": "git", "commit_id": "1a2b"});
    let from_git = |url| fix(serde_json::json!({"url": url, "vcs_info": git}));
    assert!(
        from_git("https://git.example/apex")
            .ends_with("'apex @ git+https://git.example/apex@1a2b'")
    );
    assert_eq!(from_git("https://me:hunter2@git.example/apex"), "");
    assert_eq!(
        fix(serde_json::json!({"url": "https://files.example/a.whl", "archive_info": {}})),
        ""
    );
}

#[test]
fn a_package_that_names_no_torch_is_not_removed_for_a_release_that_may_not_exist() {
    assert!(
        mend("torchtext", "0.18.0", "numpy")[0]
            .starts_with("install torch==2.3.1+cu121 'torchtext>0.18.0'")
    );
}

#[test]
fn the_driver_also_comes_first_for_a_package_that_is_not_tied_to_torch() {
    let machine = Machine::healthy().with_python();
    machine.torch("2.14.0+cu130", "13.0", TARGETS);
    machine.script("bin/gcc", "");
    machine.package(
        "kitchen",
        "1.0",
        "numpy",
        &[("_C.so", &kernels("sm_89 compute_89", [9, 0]), &[])],
    );
    let run = machine.check_on_linux(&[]).expect(&["fail driver-too-old", "warn driver-too-old"]);
    assert!(
        run.says(&["another build of kitchen 1.0"])
            .fix("driver-too-old")
            .contains("ubuntu-drivers")
    );
}
