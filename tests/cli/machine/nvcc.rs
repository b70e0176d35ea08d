use std::fs;

use crate::support::*;

const UNSUPPORTED: &str = "host-compiler-unsupported";
const BUILD: &[&str] = &["--build"];

fn with_gcc(machine: Machine, major: u32) -> Machine {
    let machine = with_nvcc(machine, "12.2.140");
    machine.gcc("bin", "", major);
    machine
}

fn has_row(run: &Run) -> bool {
    run.json()["checks"].as_array().unwrap().iter().any(|check| check["id"] == "build")
}

#[test]
fn with_no_nvcc_there_is_no_row_and_no_compiler_runs() {
    let machine = Machine::healthy();
    machine.script("bin/gcc", "touch ran");
    assert!(!has_row(&machine.check(&[]).expect(&[])));
    assert!(!machine.path("ran").exists());
}

#[test]
fn without_the_option_only_the_host_compiler_runs_and_only_once() {
    let machine = with_gcc(Machine::healthy(), 12);
    machine.script("cuda/bin/nvcc", "echo nvcc >> ran");
    machine.script("bin/gcc", "echo gcc >> ran");
    machine.check(&[]).expect(&[]);
    assert_eq!(fs::read_to_string(machine.path("ran")).unwrap(), "gcc\n");
}

#[test]
fn a_refused_compiler_matters_by_use() {
    with_gcc(Machine::healthy(), 13).check(&[]).expect(&["warn host-compiler-unsupported"]);
    let mut machine = with_gcc(with_torch(), 13);
    assert_eq!(machine.check(&[]).findings(), ["note host-compiler-unsupported"]);
    machine.nvcc_fails("host_config.h:2:2: error: #error -- unsupported GNU version!");
    machine.set("CUDA_PREFLIGHT_BUILD", "1").check(&[]).expect(&["fail host-compiler-unsupported"]);
    machine.check(&["--skip", "build"]).expect(&[]);
}

#[test]
fn a_missing_compiler_is_a_note_until_the_job_compiles() {
    let machine = with_nvcc(Machine::healthy(), "12.2.140");
    machine.nvcc_fails("gcc: No such file or directory");
    assert_eq!(machine.check(&[]).findings(), ["note host-compiler-unsupported"]);
    machine.check(BUILD).expect(&["fail host-compiler-unsupported"]).says(&["no gcc on PATH"]);
}

#[test]
fn a_gcc_that_has_no_cxx_is_named() {
    let machine = with_gcc(Machine::healthy(), 12);
    machine.script("bin/gcc", "echo \"gcc: fatal error: cannot execute 'cc1plus'\" >&2; exit 1");
    machine.nvcc_fails("nvcc fatal   : Failed to preprocess host compiler properties.");
    machine.check(BUILD).expect(&["fail host-compiler-unsupported"]).says(&["cc1plus"]);
}

#[test]
fn a_real_compilation_outranks_the_header() {
    assert_eq!(with_gcc(Machine::healthy(), 13).check(BUILD).findings(), [""; 0]);
}

#[test]
fn the_flag_that_allows_any_compiler_is_honoured() {
    let mut machine = with_gcc(Machine::healthy(), 13);
    machine.set("NVCC_PREPEND_FLAGS", "-O2 --allow-unsupported-compiler");
    assert_eq!(machine.check(&[]).findings(), [""; 0]);
}

#[test]
fn clang_has_its_own_limit() {
    let mut machine = with_gcc(Machine::healthy(), 12);
    let macros = ["__GNUC__ 4", "__GNUC_MINOR__ 2", "__clang_major__ 16", "__clang_minor__ 0"];
    machine.script("bin/cc", &macros.map(|line| format!("echo '#define {line}'")).join("\n"));
    let run = machine.set("CC", "cc").check(&[]).expect(&["warn host-compiler-unsupported"]);
    run.says(&["clang 16.0", "It needs clang 3 to 15.", "from CC"]);
}

#[test]
fn only_a_recent_nvcc_reads_nvcc_ccbin() {
    for (version, alarms) in
        [("12.4.131", &["warn host-compiler-unsupported"][..]), ("12.8.93", &[])]
    {
        let mut machine = with_nvcc(Machine::with(driver580().gpu(rtx4090())), version);
        machine.gcc("bin", "", 13);
        machine.set("NVCC_CCBIN", machine.gcc("old", "", 12)).check(&[]).expect(alarms);
    }
}

#[test]
fn a_gcc_in_the_toolkit_comes_before_the_one_on_path() {
    for folder in ["cuda/bin", "cuda/lib/nvidia-cuda-toolkit/bin"] {
        let mut machine = with_gcc(Machine::healthy(), 13);
        machine.gcc(folder, "", 12);
        assert_eq!(machine.prepend("PATH", "bin").check(&[]).findings(), [""; 0]);
    }
}

#[test]
fn the_fix_replaces_whichever_variable_chose_the_compiler() {
    for (variable, value) in [
        ("CC", "gcc"),
        ("NVCC_PREPEND_FLAGS", "-ccbin=gcc -DKEPT"),
        ("NVCC_APPEND_FLAGS", "-DKEPT --compiler-bindir gcc"),
    ] {
        let mut machine = with_gcc(Machine::healthy(), 13);
        for major in [11, 12, 14] {
            machine.gcc("it's $(here)", &format!("-{major}"), major);
        }
        let run = machine.prepend("PATH", "it's $(here)").set(variable, value).check(&[]);
        let fix = run.fix(UNSUPPORTED);
        assert_eq!(fix.contains("-DKEPT"), value.contains("-DKEPT"), "{fix}");
        let mended = machine.check_after(&fix, &[]).expect(&[]);
        assert!(mended.summary("build").starts_with("nvcc 12.2 with gcc 12.2"));
    }
}

#[test]
fn a_cuda_home_with_no_nvcc_ends_the_search() {
    let mut machine = with_gcc(Machine::healthy(), 12);
    let run = machine.set("CUDA_HOME", ":/usr/local/cuda").check(BUILD);
    assert_eq!(run.findings(), ["fail nvcc-missing"]);
    let mended = machine.check_after(&run.fix("nvcc-missing"), BUILD).expect(&[]);
    assert_eq!(mended.status("build"), "pass");
}

#[test]
fn torch_refuses_another_major_and_takes_another_minor() {
    with_gcc(with_torch(), 12).check(BUILD).expect(&[]);
    let machine = with_nvcc(with_torch(), "11.8.89");
    machine.gcc("bin", "", 11);
    assert_eq!(machine.check(BUILD).findings(), ["fail nvcc-mismatch"]);
}

#[test]
fn a_gpu_that_the_job_does_not_use_only_warns() {
    let machine = with_nvcc(Machine::with(driver580().gpu(rtx4090()).gpu(rtx5090())), "12.2.140");
    let mut machine = machine.with_python();
    machine.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    machine.torch("2.7.1+cu128", "12.8", "sm_86 sm_120");
    machine.gcc("bin", "", 12);
    machine.nvcc_does(
        "[ $1 = -arch=sm_89 ] && exit; echo \"nvcc fatal   : Unsupported gpu architecture\"; exit 1",
    );
    machine.check(BUILD).expect(&["warn nvcc-too-old"]);
    machine.check(&["--build", "--gpus", "2"]).expect(&["fail nvcc-too-old"]);
}

#[test]
fn a_hung_nvcc_is_not_checked_and_its_files_are_removed() {
    let mut machine = with_gcc(Machine::healthy(), 12);
    fs::create_dir(machine.path("tmp")).unwrap();
    machine.nvcc_does("touch \"$TMPDIR/tmpxft\" started; sleep 600");
    machine.set("TMPDIR", machine.text("tmp"));
    machine.check(&["--build", "--timeout", "4"]).expect(&["warn not-checked"]);
    assert!(machine.path("started").exists());
    assert_eq!(fs::read_dir(machine.path("tmp")).unwrap().count(), 0);
}

#[test]
fn no_temporary_folder_is_no_fault_of_the_compiler() {
    let mut machine = with_gcc(Machine::healthy(), 12);
    machine.set("TMPDIR", machine.text("none")).check(BUILD).expect(&["warn not-checked"]);
}

#[test]
fn the_first_error_survives_a_long_output() {
    let machine = with_gcc(Machine::healthy(), 12);
    machine.nvcc_does("seq 5000 | sed 's/.*/test.cu(&): error: number &./'; exit 1");
    machine.check(BUILD).expect(&["fail build-failed"]).says(&["error: number 1."]);
}

#[test]
fn a_snapshot_replays_only_what_it_recorded() {
    let machine = with_gcc(Machine::healthy(), 12);
    let with = machine.write("with.json", machine.run(&["snapshot", "--build"]).stdout);
    let without = machine.write("without.json", machine.run(&["snapshot"]).stdout);
    machine.nvcc_fails("error: this nvcc is not the snapshot's");
    assert_eq!(machine.check(&["--build", "--from", &with]).expect(&[]).status("build"), "pass");
    machine.check(&["--build", "--from", &without]).expect(&["warn not-checked"]);
    machine
        .check(&["--build", "--from", &with, "--assume", "gpu=A100"])
        .expect(&["warn not-checked"]);
}

#[test]
fn a_described_machine_says_that_nothing_was_compiled() {
    let check = |facts| Machine::bare().check(&[BUILD, &assuming(facts)].concat());
    for facts in ["gpu=H100", "gpu=H100 driver=580 cuda=12.8"] {
        let run = check(facts).expect(&[]);
        assert_eq!(run.status("build"), "unknown");
        assert!(run.summary("build").contains("nothing was compiled"));
    }
    check("gpu=H100 cuda=none").expect(&["fail nvcc-missing"]);
}
