//! Native programs, by `--program` and as the command of `run`.

use crate::support::*;

#[test]
fn a_program_starts_only_on_a_gpu_that_its_libraries_have_code_for() {
    let machine = Machine::healthy();
    let server = machine.program(&kernels_for("sm_86"), &["libcuda.so.1"]);
    let run = machine.run(&["run", "--", &server]);
    assert!(run.stdout == "started\n" && run.stderr.contains("Ready for server."), "{run:?}");
    assert_eq!(machine.check(&["--program", &server]).expect(&[]).status("program"), "pass");

    let old = Machine::with(driver535().gpu(gtx1080()));
    assert_eq!(old.run(&["run", "--", "/usr/bin/nice", &server]).code, 125);
    let run = old.check(&["--program", &server]).expect(&["fail no-kernels-for-gpu"]);
    assert_eq!(run.finding("no-kernels-for-gpu")["subject"], "server");
    old.check(&["--program", &machine.text("app/lib/libengine.so")])
        .expect(&["fail no-kernels-for-gpu"]);
    old.check(&["--program", &server, "--skip", "program"]).expect(&[]);
}

#[test]
fn its_missing_libraries_are_named() {
    let machine = Machine::healthy();
    let server = machine.program(&kernels_for("sm_86"), &["libcublas.so.12", "libabsent.so.1"]);
    machine
        .check(&["--program", &server])
        .expect(&["fail library-missing", "fail library-missing"])
        .says(&["libcublas.so.12", "It will not start", "libabsent.so.1"]);
}

#[test]
fn the_library_path_that_the_command_sets_counts() {
    let machine = Machine::healthy();
    let server = machine.program(&kernels_for("sm_86"), &["libcublas.so.12"]);
    machine.nvidia_library("cuda/libcublas.so.12", "int cublas;");
    let path = format!("LD_LIBRARY_PATH={}:{}", machine.text("cuda"), machine.text("driver"));
    assert_eq!(machine.run(&["run", "--", &server]).code, 125);
    assert_eq!(machine.run(&["run", "--", "/usr/bin/env", &path, &server]).stdout, "started\n");
    let line = format!("LD_LIBRARY_PATH=cuda:$LD_LIBRARY_PATH {server}");
    assert_eq!(machine.run(&["run", "--", "/bin/sh", "-c", &line]).stdout, "started\n");
}

#[test]
fn a_command_with_no_gpu_code_is_left_alone_and_a_named_one_is_not_called_ready() {
    let machine = Machine::healthy();
    let server = machine.program("int x;", &[]);
    assert!(!machine.run(&["run", "--", &server]).stderr.contains("server"));
    assert_eq!(machine.check(&["--program", &server]).status("program"), "unknown");
    machine.check(&["--program", &machine.script("start.sh", "")]).expect(&["warn not-checked"]);
    machine.check(&["--program", &server, "--no-probe"]).expect(&["warn not-checked"]);
    machine.run(&["--program", "no-such-server"]).refused("no such program");
}

#[test]
fn ggmls_back_ends_are_found_beside_it() {
    let machine = Machine::healthy();
    let back_end = |name: &str, code: &str| {
        Library::new(code).build(&machine.place(&format!("app/lib/{name}")))
    };
    back_end("libggml.so", "");
    let server = machine.program_linking(&machine.path("app/lib/libggml.so"));
    let check = || machine.check(&["--program", &server]);
    check().expect(&[]);
    back_end("libggml-cpu-haswell.so", "");
    check().expect(&["fail cpu-only-build"]);
    back_end("libggml-vulkan.so", "");
    check().expect(&[]);
    back_end("libggml-cuda.so", &kernels_for("sm_90"));
    check().expect(&["fail no-kernels-for-gpu"]);
}

#[test]
fn a_program_here_is_checked_against_a_saved_machine() {
    let machine = Machine::healthy();
    let server = machine.program(&kernels_for("sm_86"), &[]);
    machine.write("old.json", Machine::with(driver535().gpu(gtx1080())).snapshot().to_string());
    machine
        .check(&["--from", "old.json", "--program", &server])
        .expect(&["fail no-kernels-for-gpu"]);
}

#[test]
fn what_a_failed_download_leaves_is_a_failure() {
    let machine = Machine::healthy();
    let server = machine.program(&kernels_for("sm_86"), &[]);
    let whole = std::fs::read(&server).unwrap();
    let texts =
        ["", "\n<html>", "{\"error\": 404}", "version https://git-lfs.github.com/spec/v1\n"];
    for contents in texts.map(str::as_bytes).into_iter().chain([&whole[..20], &whole[..2000]]) {
        std::fs::write(&server, contents).unwrap();
        machine.check(&["--program", &server]).expect(&["fail program-damaged"]);
    }
    assert_eq!(machine.run(&["run", "--", &server]).code, 125);
    // The loader never reads the table of sections at the end.
    std::fs::write(&server, &whole[..whole.len() - 100]).unwrap();
    assert_eq!(machine.run(&["run", "--", &server]).stdout, "started\n");
}

#[test]
fn what_cannot_be_read_as_a_program_here_is_not_checked() {
    let machine = with_linkable_torch();
    let server = machine.program(&kernels_for("sm_86"), &[]);
    let mut bytes = std::fs::read(&server).unwrap();
    const RISC_V: u8 = 243;
    bytes[18] = RISC_V;
    std::fs::write(&server, bytes).unwrap();
    machine.check(&["--program", &server]).expect(&["warn not-checked"]).says(&["processor"]);

    machine.extension("ops", "1.0", "torch", IN_TORCH);
    let extension = machine.text(&format!("{SITE}/ops/_C.so"));
    machine.check(&["--program", &extension]).expect(&["warn not-checked"]).says(&["--for"]);
}
