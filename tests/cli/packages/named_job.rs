//! What a named job does not use cannot fail it.

use super::*;

#[test]
fn a_framework_counts_only_if_the_named_package_uses_it() {
    let machine = with_cpu_torch(Machine::healthy());
    machine.package("physics", "1.0", "numpy", &[("_C.so", &kernels_for("sm_89"), &[])]);
    machine.package("trainer", "1.0", "helper", &[]);
    machine.package("helper", "1.0", "torch", &[]);
    machine.package("plain", "1.0", "numpy", &[]);
    let run = machine.check(&["--for", "physics"]).expect(&[]);
    assert_eq!(run.json()["headline"], "Ready for physics 1.0.");
    assert_eq!(machine.run(&["run", "--", "physics"]).code, 0);
    machine.check(&["--for", "trainer"]).expect(&["fail cpu-only-build"]);
    // Nothing shows how this one uses the GPU, so it may well be through PyTorch.
    machine.check(&["--for", "plain"]).expect(&["fail cpu-only-build"]);
}

#[test]
fn another_package_is_only_a_note() {
    let machine = with_python();
    for (name, targets) in [("physics", "sm_89"), ("other", "sm_90")] {
        machine.package(name, "1.0", "numpy", &[("_C.so", &kernels_for(targets), &[])]);
    }
    machine.check(&[]).expect(&["warn no-kernels-for-gpu"]);
    assert_eq!(machine.check(&["--for", "physics"]).findings(), ["note no-kernels-for-gpu"]);
}

#[test]
fn nor_does_a_toolkit_count_for_a_program_with_its_own_kernels() {
    let machine = with_toolkit(Machine::healthy(), "13.0.88", "89");
    machine.check(&[]).expect(&["fail driver-too-old"]);
    let server = machine.program(&kernels_for("sm_89"), &[]);
    machine.check(&["--program", &server]).expect(&[]);
}

#[test]
fn a_package_that_leaves_the_framework_to_the_user_runs_on_the_one_that_is_there() {
    let machine = with_torch();
    machine.package("models", "1.0", "numpy", &[]);
    machine.site_file("models/__init__.py", "if has_torch():\n    import torch");
    assert_eq!(machine.check(&["--for", "models"]).result("models"), "works");
}

#[test]
fn a_script_of_the_users_own_may_use_anything() {
    let machine = with_cpu_torch(Machine::healthy());
    machine.package("physics", "1.0", "numpy", &[("_C.so", &kernels_for("sm_89"), &[])]);
    let server = machine.program(&kernels_for("sm_89"), &[]);
    for named in [["--for", "physics"], ["--program", &server]] {
        let words = [&["run"][..], &named, &["--", "python", "train.py"]].concat();
        assert_eq!(machine.run(&words).code, 125);
    }
}

#[test]
fn a_framework_that_it_imports_counts_though_it_is_not_declared() {
    let machine = with_cpu_torch(Machine::healthy());
    machine.package("kitchen", "1.0", "numpy", &[("_C.so", &kernels_for("sm_89"), &[])]);
    machine.site_file("kitchen/__init__.py", "import os\nimport torch.nn as nn\n");
    let run = machine.check(&["--for", "kitchen"]).expect(&["fail cpu-only-build"]);
    assert_eq!(run.result("kitchen"), "unknown");
}
