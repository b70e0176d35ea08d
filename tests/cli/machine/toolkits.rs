use simulated_driver::Driver;

use crate::support::*;

#[test]
fn a_fitting_toolkit_shows_nothing() {
    let run = with_toolkit(Machine::healthy(), "12.2.140", "89").check(&[]);
    assert_eq!(run.findings(), [""; 0]);
    assert_eq!(run.summary("toolkit"), "12.2, from PATH");
    assert_eq!(run.summary("ptxas"), "12.2.140, compiled a test kernel for sm_89");
}

#[test]
fn an_old_toolkit_is_one_failure() {
    let machine = with_toolkit(Machine::healthy(), "11.7.99", "86");
    machine
        .check(&[])
        .expect(&["fail ptxas-too-old"])
        .says(&["You need 11.8 or newer", "nvidia-cuda-nvcc-cu11==11.8.89"]);
    assert_eq!(
        machine.check(&["--skip", "ptxas"]).expect(&["warn nvcc-too-old"]).fact("/ptxas/state"),
        "skipped"
    );
}

#[test]
fn a_better_ptxas_that_is_already_here_is_the_fix() {
    let mut machine = Machine::healthy();
    machine.ptxas("it's new/bin/ptxas", "11.8.89", "86 89");
    machine.prepend("PATH", "it's new/bin");
    let machine = with_toolkit(machine, "11.7.99", "86");
    let run = machine.check(&[]).expect(&["fail ptxas-too-old"]);
    assert_eq!(run.fact("/ptxas/value/1/version/value"), "11.8.89");
    machine.check_after(&run.fix("ptxas-too-old"), &[]).expect(&["warn nvcc-too-old"]);
}

#[test]
fn the_answer_of_ptxas_outranks_the_matrix() {
    with_toolkit(Machine::healthy(), "11.7.99", "89").check(&[]).expect(&[]);
    with_toolkit(Machine::healthy(), "12.2.140", "86").check(&[]).expect(&["fail ptxas-too-old"]);
}

#[test]
fn each_architecture_is_tried() {
    let machine =
        with_toolkit(Machine::with(driver580().gpu(rtx4090()).gpu(gtx1080())), "13.0.88", "89");
    machine.check(&[]).expect(&["warn toolkit-dropped-gpu"]);
    machine
        .check(&["--gpus", "2"])
        .expect(&["fail toolkit-dropped-gpu"])
        .says(&["GTX 1080", "12.9"]);
}

#[test]
fn a_toolkit_ahead_of_the_driver() {
    with_toolkit(Machine::healthy(), "12.4.131", "89")
        .check_on_linux(&[])
        .expect(&["warn toolkit-newer-than-driver"])
        .says(&["550.54.14"]);
    with_toolkit(Machine::healthy(), "13.0.88", "89")
        .check(&[])
        .expect(&["fail driver-too-old"])
        .says(&["580"]);
    let old = Machine::with(Driver::new("418.67", (10, 1)).gpu(gtx1080()));
    with_toolkit(old, "10.2.89", "61").check(&[]).expect(&["fail driver-too-old"]);
}

#[test]
fn another_installed_toolkit_is_offered() {
    let mut machine = with_toolkit(Machine::healthy(), "12.1.105", "89");
    let newer = machine.toolkit("cuda 13", "13.0.88", "89");
    machine.set("CUDA_HOME", newer);
    let run = machine.check(&[]).expect(&["fail driver-too-old"]);
    assert_eq!(run.summary("toolkit"), "13.0, from CUDA_HOME; also installed: 12.1");
    let fixes = run.finding("driver-too-old")["fix"].take();
    machine.check_after(fixes[1]["command"].as_str().unwrap(), &[]).expect(&[]);
}

#[test]
fn condas_libraries_without_a_compiler_are_healthy() {
    let mut machine = Machine::healthy();
    machine.write("conda/lib/libcudart.so.11.0", "");
    machine.write("conda/lib/libcudart.so.11.2.152", "");
    let run = machine.set("CONDA_PREFIX", machine.text("conda")).check(&[]).expect(&[]);
    assert_eq!(run.summary("toolkit"), "11.2, from conda, libraries only");
}

#[test]
fn a_toolkit_with_parts_missing() {
    let machine = with_toolkit(Machine::healthy(), "12.2.140", "89");
    std::fs::remove_dir_all(machine.path("cuda/nvvm")).unwrap();
    machine.check(&[]).expect(&["warn libdevice-missing"]);
    std::fs::remove_file(machine.path("cuda/bin/ptxas")).unwrap();
    machine.check(&[]).expect(&["fail ptxas-missing", "warn libdevice-missing"]);
}

#[test]
fn a_stale_cuda_home_is_a_note() {
    assert_eq!(
        Machine::healthy().set("CUDA_HOME", "/no/such/cuda").check(&[]).findings(),
        ["note cuda-home-invalid"]
    );
}

#[test]
fn the_nvcc_on_path_is_checked_beside_cuda_home() {
    let mut machine = with_toolkit(Machine::healthy(), "12.9.86", "89");
    let older = machine.toolkit("older", "11.8.89", "89");
    machine.set("CUDA_HOME", older).check(&[]).expect(&["warn toolkit-newer-than-driver"]);
}

#[test]
fn an_nvcc_that_only_starts_another_is_asked_for_its_root() {
    let machine = Machine::healthy();
    let root = machine.toolkit("sdk/cuda/12.2", "12.2.140", "89");
    machine.script("bin/nvcc", &format!("[ $1 = --dryrun ] && echo '#$ _HERE_={root}/bin' >&2"));
    let run = machine.check(&[]).expect(&[]);
    assert_eq!(run.fact("/toolkits/value/0/root"), root);
    assert_eq!(run.status("ptxas"), "pass");
}
