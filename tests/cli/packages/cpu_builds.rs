//! CPU-only builds of software that has a GPU build.

use super::*;

const WORDS: &str = r#"const char *error = "This version is not compiled with GPU support.";"#;

fn add_trees(machine: &Machine, code: &str) {
    machine.package(
        "trees",
        "1.0",
        "numpy\n\nTrains on the CPU or GPU.",
        &[("libtrees.so", code, &[])],
    );
}

#[test]
fn each_sign_fails_a_job_that_names_it() {
    let part = requiring(&[
        "+cuda12",
        "+cuda13",
        "sim-cuda-12; extra == 'cuda12'",
        "sim-cuda-13; extra == 'cuda13'",
    ]);
    for (name, requires, file, code, said) in [
        ("trees", "numpy", "libtrees.so", WORDS, "not compiled with GPU support"),
        ("qubits", "numpy\n\nFor CUDA: `pip install qubits-gpu`", "_aer.so", "", "qubits-gpu"),
        ("trees-cpu", "numpy", "libtrees.so", "", "trees-gpu"),
        ("chat", "numpy", "lib/libggml-cpu.so", "", "libggml-cpu.so"),
        ("sim", &part, "_sim.so", "", "'sim[cuda12]==1.0'"),
    ] {
        let machine = with_python();
        machine.package(name, "1.0", requires, &[(file, code, &[])]);
        let run = machine.check(&["--for", name]).expect(&["fail cpu-only-build"]).says(&[said]);
        assert_eq!(run.result(name), "cpu-only");
    }
}

#[test]
fn an_extension_of_torch_with_only_its_cpu_half() {
    let machine = with_linkable_torch();
    let (torch, for_gpu) = (&["libc10.so"][..], kernels_for(TARGETS));
    machine.package("scatter", "1.0", "torch", &[("_scatter_cpu.so", "", torch)]);
    machine.check(&[]).expect(&["warn cpu-only-build"]);
    let files = [("_scatter_cpu.so", "", torch), ("_scatter_cuda.so", &for_gpu, torch)];
    machine.package("scatter", "1.0", "torch", &files);
    machine.check(&[]).expect(&[]);
}

#[test]
fn merely_installed_it_warns_only_if_nothing_else_can_use_the_gpu() {
    let machine = with_python();
    add_trees(&machine, WORDS);
    machine.check(&[]).expect(&["warn cpu-only-build"]);

    let machine = with_torch();
    add_trees(&machine, WORDS);
    assert_eq!(machine.check(&[]).findings(), ["note cpu-only-build"]);
    machine.write("requirements.txt", "torch\ntrees\n");
    machine.check(&["-r", "requirements.txt"]).expect(&[]);
    // Another package has chosen it.
    machine.package("app", "1.0", "trees", &[]);
    assert!(machine.check(&[]).findings().is_empty());
}

#[test]
fn a_gpu_build_may_have_the_same_words_and_scipy_has_none() {
    for (code, result) in
        [(WORDS.to_owned() + &kernels_for("sm_89"), "works"), (String::new(), "unknown")]
    {
        let machine = with_python();
        add_trees(&machine, &code);
        assert_eq!(machine.check(&["--for", "trees"]).expect(&[]).result("trees"), result);
    }
}

#[test]
fn it_only_warns_if_something_else_that_you_named_does_the_gpu_work() {
    let machine = with_torch();
    add_trees(&machine, WORDS);
    machine.check(&["--for", "torch", "--for", "trees"]).expect(&["warn cpu-only-build"]);
}
