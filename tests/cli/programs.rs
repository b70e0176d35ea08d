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

/// `app/bin/ollama`, with its back ends in `app/lib/ollama`.
fn with_back_ends(machine: &Machine, back_ends: &[(&str, &str)]) -> String {
    let server = machine.program("", &[]);
    std::fs::rename(server, machine.path("app/bin/ollama")).unwrap();
    for name in ["libggml-base.so", "libggml-cpu-x64.so"] {
        Library::new("").build(&machine.place(&format!("app/lib/ollama/{name}")));
    }
    for (major, targets) in back_ends {
        let (folder, runtime) =
            (format!("app/lib/ollama/cuda_v{major}"), format!("libcudart.so.{major}"));
        Library::new("").build(&machine.place(&format!("{folder}/{runtime}")));
        let plugin = machine.place(&format!("{folder}/libggml-cuda.so"));
        machine.library_needing(&plugin, &kernels_for(targets), &["libggml-base.so", &runtime]);
    }
    machine.text("app/bin/ollama")
}

#[test]
fn back_ends_in_a_folder_of_its_name_find_their_libraries_and_one_is_enough() {
    for (back_ends, alarms) in [
        (&[("12", "sm_89"), ("13", "sm_89")][..], &[][..]),
        (&[("13", "sm_89")], &["fail driver-too-old"]),
        (&[("12", "sm_90")], &["fail no-kernels-for-gpu"]),
        (&[], &["fail cpu-only-build"]),
    ] {
        let machine = Machine::healthy();
        machine.check(&["--program", &with_back_ends(&machine, back_ends)]).expect(alarms);
    }
    let machine = Machine::healthy();
    with_back_ends(&machine, &[("12", "sm_89")]);
    let plugin = machine.text("app/lib/ollama/cuda_v12/libggml-cuda.so");
    assert_eq!(
        machine.check(&["--program", &plugin]).expect(&[]).result("libggml-cuda.so"),
        "works"
    );
}

#[test]
fn a_bare_check_looks_at_ollama_on_path_and_only_warns() {
    let mut machine = Machine::healthy();
    with_back_ends(&machine, &[("13", "sm_89")]);
    assert_eq!(machine.check(&[]).result("ollama"), "absent");
    let run = machine.prepend("PATH", "app/bin").check(&[]).expect(&["warn driver-too-old"]);
    assert_eq!(run.says(&["--program ollama"]).result("ollama"), "fails");
    machine.check(&["--skip", "program"]).expect(&[]);
    assert_eq!(machine.check(&["--for", "torch==2.3.1"]).result("ollama"), "absent");
}

#[test]
fn a_shell_wrapper_is_followed_to_its_program() {
    let machine = Machine::healthy();
    let server = machine.program(&kernels_for("sm_90"), &[]);
    for line in [format!("exec {server} \"$@\""), "exec \"$(best_folder)/server\" \"${@}\"".into()]
    {
        let script = machine.script("app/bin/serve", &line);
        let run = machine.check(&["--program", &script]).expect(&["fail no-kernels-for-gpu"]);
        assert_eq!(run.result("serve"), "fails");
        assert!(machine.run(&["run", "--", &script]).stderr.contains("no-kernels-for-gpu"));
    }
    let server = machine.program(&kernels_for("sm_89"), &["libcublas.so.12"]);
    let script = machine.script("serve", &format!("LD_LIBRARY_PATH=/opt/x exec {server} \"$@\""));
    machine.check(&["--program", &script]).expect(&["warn library-missing"]);
}

#[test]
fn ptx_that_is_kept_as_text_and_a_library_that_shows_only_by_its_functions() {
    let check = |ptx: &str, function: &str| {
        let machine = Machine::healthy();
        let library = machine.place("app/lib/libserver.so");
        Library::new(&opening(&["cuModuleLoadData", ptx, function])).build(&library);
        machine.check(&["--program", &machine.program_linking(&library)])
    };
    let good = r".version 8.2\n.target sm_80\n";
    assert_eq!(check(good, "").expect(&[]).result("server"), "works");
    check(r".version 8.8\n.target sm_80\n", "")
        .expect(&["fail no-kernels-for-gpu"])
        .says(&["newer driver"]);
    check(r".version 8.2\n.target sm_90\n", "").expect(&["fail no-kernels-for-gpu"]);
    check(good, "cublasCreate_v2").expect(&["warn library-missing"]).says(&["libcublas.so"]);
}

#[test]
fn a_script_that_chooses_a_program_proves_nothing() {
    let machine = Machine::healthy();
    let server = machine.program(&kernels_for("sm_90"), &[]);
    for copy in ["app/bin.AVX2/server", "app/bin.SSE2/server"] {
        std::fs::copy(&server, machine.place(copy)).unwrap();
    }
    let other = machine.text("app/bin.AVX2/server");
    for lines in [
        format!("if old; then exec {other} \"$@\"\nelse exec {server} \"$@\"\nfi"),
        "exec \"$(best_folder)/server\" \"$@\"".into(),
    ] {
        let run = machine.check(&["--program", &machine.script("app/bin/serve", &lines)]);
        assert_eq!(
            run.expect(&["warn no-kernels-for-gpu"]).says(&["Its script starts"]).result("serve"),
            "unknown"
        );
    }
}

#[test]
fn a_programs_words_do_not_count_where_it_has_plugins() {
    let machine = Machine::healthy();
    let words = r#"const char *error = "compiled without GPU support";"#;
    let plain = machine.place("app/lib/libserver.so");
    Library::new(words).build(&plain);
    machine
        .check(&["--program", &machine.program_linking(&plain)])
        .expect(&["fail cpu-only-build"]);
    Library::new("").build(&machine.place("app/lib/libggml.so"));
    Library::new(words).runpath("$ORIGIN").flag(machine.text("app/lib/libggml.so")).build(&plain);
    let server = machine.program_linking(&plain);
    machine.check(&["--program", &server]).expect(&[]);
    Library::new(&kernels_for("sm_89"))
        .build(&machine.place("app/lib/ggml/backends0/libggml-cuda.so"));
    assert_eq!(machine.check(&["--program", &server]).result("server"), "works");
}

#[test]
fn a_lost_plugin_of_its_conda_package_counts_only_if_it_is_for_the_gpu() {
    for (lost, alarms) in
        [("lib/libtl_self.so", &[][..]), ("lib/libtl_cuda.so", &["warn library-missing"])]
    {
        let machine = Machine::healthy();
        let server = machine.program(&kernels_for("sm_89"), &[]);
        let record = serde_json::json!({"depends": [], "files": ["bin/server", lost]});
        machine.write("app/conda-meta/server-1.0-cuda_0.json", record.to_string());
        machine.check(&["--program", &server]).expect(alarms);
    }
}
