use simulated_driver::Driver;

use super::*;

#[test]
fn a_package_that_fits_gets_one_row_and_nothing_is_imported() {
    let machine = with_linkable_torch();
    machine.extension("fast-ops", "1.0", "torch==2.3.1", IN_TORCH);
    machine.package("plain", "3.0", "numpy", &[("_speed.so", "int x;", &["libabsent.so.1"])]);
    let run = machine.check(&[]);
    assert!(run.findings().is_empty());
    assert_eq!(
        (run.status("packages"), run.summary("packages")),
        ("pass".into(), "fast-ops 1.0".into())
    );
    assert!(!run.stdout.contains("plain"));
    assert!(!with_torch().run(&[]).stdout.contains("packages  "));
}

#[test]
fn one_missing_symbol_breaks_it_and_fails_only_a_job_that_names_it() {
    let machine = with_linkable_torch();
    machine.extension("fast-ops", "1.0", "torch", NOT_IN_TORCH);
    let run = machine.check(&[]).expect(MISMATCH).says(&["needs 1 function"]);
    let finding = run.finding("package-mismatch");
    assert_eq!(finding["subject"], "fast-ops");
    assert!(finding["typical_error"].as_str().unwrap().ends_with(NOT_IN_TORCH));

    machine.write("requirements.txt", "Fast_Ops>=1\n");
    machine.check(&["--for", "fast-ops"]).expect(&["fail package-mismatch"]);
    machine.check(&["-r", "requirements.txt"]).expect(&["fail package-mismatch"]);
    let code = |command: &[&str]| machine.run(&[&["run", "--"], command].concat()).code;
    assert_eq!(code(&["fast-ops", "serve"]), 125);
    assert_eq!(code(&["python", "-u", "-m", "fast_ops.server"]), 125);
    assert_eq!(code(&["python", "train.py", "-m", "fast_ops"]), 0);
    assert_eq!(code(&["python", "-m", "fast_ops_tools"]), 0);
}

#[test]
fn a_release_that_the_requirements_replace_is_not_judged() {
    let machine = with_linkable_torch();
    machine.extension("fast-ops", "1.0", "torch", NOT_IN_TORCH);
    machine.check(&["--for", "fast-ops==2.0"]).expect(&["warn not-checked"]);
    machine.check(&["--skip", "packages"]).expect(&[]);
}

#[test]
fn a_name_that_is_not_installed_is_not_checked_and_a_near_miss_is_pointed_out() {
    let machine = with_linkable_torch();
    machine.package("pure", "1.0", "torch>=2", &[]);
    machine.check(&["--for", "pure"]).expect(&[]);
    machine.check(&["--for", "toch"]).expect(&["warn not-checked"]).says(&["Did you mean torch?"]);
}

#[test]
fn packages_with_one_cause_share_one_finding() {
    let machine = with_linkable_torch();
    machine.extension("a-ops", "1.0", "torch==2.2.2", NOT_IN_TORCH);
    machine.extension("b-ops", "2.0", "torch", "aoti_torch_new_function");
    let run = machine.check(&["--for", "b-ops"]).expect(&["fail package-mismatch"]);
    let run = run.says(&["b-ops 2.0 and a-ops 1.0 do not work", "a-ops 1.0 requires torch==2.2.2"]);
    assert_eq!(run.finding("package-mismatch")["subject"], "b-ops");
}

#[test]
fn a_pin_alone_never_fails() {
    for (pin, findings) in [
        ("torch==2.3.0", &["note package-mismatch"][..]),
        ("torch==2.5.1", MISMATCH),
        ("torch==2.5.1; sys_platform == 'darwin'", &[]),
        ("torch==2.5.1; extra == 'train'", &[]),
        ("torch (>=2.0,<3)", &[]),
    ] {
        let machine = with_linkable_torch();
        machine.extension("fast-ops", "1.0", pin, IN_TORCH);
        assert_eq!(machine.check(&["--for", "fast-ops"]).findings(), findings, "{pin}");
    }
}

#[test]
fn a_package_without_compiled_files_warns_only_if_torch_is_too_old_for_it() {
    for (pin, finding) in [("torch>=2.10", "warn"), ("torch<2.2", "note")] {
        let machine = with_linkable_torch();
        machine.package("pure", "1.0", pin, &[]);
        assert_eq!(machine.check(&[]).findings(), [format!("{finding} package-mismatch")]);
    }
}

#[test]
fn a_planned_torch_is_compared_with_the_pins() {
    let machine = with_linkable_torch();
    machine.extension("fast-ops", "1.0", "torch==2.3.1", IN_TORCH);
    machine.script("bin/gcc", "");
    let run = machine.check(&["--for", "torch==2.5.1"]).expect(MISMATCH);
    run.says(&["may not work with torch 2.5.1"]);
}

#[test]
fn the_other_cxx_abi_is_named() {
    let machine = with_linkable_torch();
    machine.extension("fast-ops", "1.0", "torch", "_ZN3c106detail14torchCheckFailEPKcS2_jRKSs");
    machine.check(&[]).expect(MISMATCH).says(&["other C++ ABI"]);
}

#[test]
fn a_build_for_another_cuda_major_is_a_mismatch() {
    let machine = with_linkable_torch();
    let file = ("_C.so", "int x;", &["libc10.so", "libcudart.so.13"][..]);
    machine.package("fast-ops", "1.0", "torch", &[file]);
    machine.check(&[]).expect(MISMATCH).says(&["built for CUDA 13, and torch for CUDA 12.1"]);
}

#[test]
fn without_its_framework_or_with_a_cpu_build_it_cannot_load() {
    let machine = Machine::healthy().with_python();
    machine.extension("fast-ops", "1.0", "torch==2.3.1", IN_TORCH);
    let run = machine.check(&[]).expect(MISMATCH).says(&["torch, which is not installed"]);
    assert!(run.fix("package-mismatch").ends_with("install torch==2.3.1"));

    machine.cpu_torch();
    machine.check(&[]).expect(&["fail cpu-only-build"]);
}

#[test]
fn symbols_from_a_sibling_or_from_no_framework_are_not_missed() {
    let machine = with_linkable_torch();
    let (user, helper) =
        (calling(&[NOT_IN_TORCH, "PyErr_Clear"]), format!("void {NOT_IN_TORCH}(void) {{}}"));
    let files =
        [("_C.so", &*user, &["libc10.so", "libshared.so"][..]), ("helper.so", &helper, &[])];
    machine.package("fast-ops", "1.0", "torch", &files);
    machine.package("runtime", "1.0", "numpy", &[("lib/libshared.so", "int x;", &[])]);
    assert_eq!(machine.check(&[]).expect(&[]).status("packages"), "pass");
}

#[test]
fn one_variant_that_loads_is_enough() {
    let machine = with_linkable_torch();
    let (good, bad) = (calling(&[IN_TORCH]), calling(&[NOT_IN_TORCH]));
    let torch = &["libc10.so"][..];
    machine.package(
        "fast-ops",
        "1.0",
        "torch",
        &[
            ("cu11/ops.so", "int x;", &["libcudart.so.11.0"]),
            ("cu12/ops.so", "int x;", &["libcudart.so.12"]),
            ("addon_torch24.so", &bad, torch),
            ("addon_torch25.so", &bad, torch),
            ("video4.so", &good, &["libc10.so", "libavcodec.so.1058"]),
            ("video5.so", &good, &["libc10.so", "libavcodec.so.1059"]),
            ("stray.cpython-39-x86_64-linux-gnu.so", &bad, torch),
        ],
    );
    assert!(machine.check(&["--for", "fast-ops"]).findings().is_empty());

    machine.package(
        "codec",
        "1.0",
        "torch",
        &[("core4.so", &bad, torch), ("core5.so", &bad, torch)],
    );
    machine.check(&[]).expect(MISMATCH);
}

#[test]
fn another_library_is_missed_only_by_the_main_file() {
    let machine = with_linkable_torch();
    let large = format!("char table[99999] = {{1}}; {}", kernels_for(TARGETS));
    let (with, without) = (&["libc10.so", "libabsent.so.1"][..], &["libc10.so"][..]);
    machine.package(
        "fast-ops",
        "1.0",
        "torch",
        &[("main.so", &large, without), ("extra.so", "", with)],
    );
    machine.check(&[]).expect(&[]);
    machine.package(
        "fast-ops",
        "1.0",
        "torch",
        &[("main.so", &large, with), ("extra.so", "", without)],
    );
    machine.check(&[]).expect(&["warn library-missing"]).says(&["libabsent.so.1"]);
}

#[test]
fn a_wheels_library_counts_only_for_a_package_that_asks_for_wheels() {
    let machine = Machine::healthy().with_python();
    machine.nvidia_library(&format!("{SITE}/nvidia/cublas/lib/libcublas.so.12"), "int cublas;");
    let file = ("_C.so", "int x;", &["libcublas.so.12"][..]);
    machine.package("solver", "1.0", "nvidia-cublas-cu12", &[file]);
    machine.check(&[]).expect(&[]);

    machine.package("solver", "1.0", "numpy", &[file]);
    let run = machine.check(&[]).expect(&["warn library-missing"]);
    machine.check_after(&run.fix("library-missing"), &[]).expect(&[]);
}

#[test]
fn a_function_that_only_newer_drivers_have() {
    let check = |driver: Driver, function| {
        let machine = Machine::with(driver.gpu(rtx4090())).with_python();
        machine.package(
            "green",
            "1.0",
            "numpy",
            &[("_C.so", &calling(&[function]), &["libcuda.so.1"])],
        );
        machine.check_on_linux(&["--for", "green"])
    };
    check(driver535(), "cuGreenCtxCreate").expect(&["fail driver-too-old"]).says(&["550."]);
    check(driver580(), "cuFunctionOfTomorrow").expect(&["fail driver-too-old"]);
    // The simulated library, like any stand-in for a driver, lacks much that its release has.
    check(driver580(), "cuGreenCtxCreate").expect(&[]);
}

#[test]
fn a_newer_glibc_or_libstdcxx_than_the_systems() {
    for (library, version, words) in [
        ("libc.so.6", "GLIBC_2.99", "C library (glibc)"),
        ("libstdc++.so.6", "GLIBCXX_3.4.99", "C++ library"),
    ] {
        let mut machine = with_linkable_torch();
        let with_version = |folder: &str, version: &str| {
            let script = machine.write("versions", format!("{version} {{ global: *; }};"));
            let path = machine.place(&format!("{folder}/{library}"));
            Library::new("void newer(void) {}")
                .flag(format!("-Wl,--version-script={script}"))
                .build(&path);
        };
        with_version("at-link-time", version);
        if library != "libc.so.6" {
            with_version("old", "GLIBCXX_3.4.21");
            machine.prepend("LD_LIBRARY_PATH", "old");
        }
        machine.package(
            "fast-ops",
            "1.0",
            "torch",
            &[("_C.so", &calling(&["newer"]), &["libc10.so", library])],
        );
        machine.check(&[]).expect(&["warn glibc-too-old"]).says(&[version, words]);
    }
}

#[test]
fn a_build_for_numpy_1_beside_numpy_2() {
    let uses = |names: &str| {
        format!("const char *names[] = {{{names}}}; {}", calling(&["PyCapsule_GetPointer"]))
    };
    let (old, new) = (r#""numpy.core._multiarray_umath""#, r#""numpy._core._multiarray_umath""#);
    for (numpy, names, alarms) in [
        ("2.1.0", old.to_owned(), MISMATCH),
        ("2.1.0", format!("{new}, {old}"), &[]),
        ("1.26.4", old.to_owned(), &[]),
    ] {
        let machine = with_linkable_torch();
        machine.package("numpy", numpy, "", &[]);
        machine.package("fast-ops", "1.0", "torch", &[("_C.so", &uses(&names), &["libc10.so"])]);
        machine.check(&[]).expect(alarms);
    }
    let machine = with_linkable_torch();
    machine.package("numpy", "2.1.0", "", &[]);
    Library::new(&uses(old)).build(&machine.place(&format!("{SITE}/torch/lib/libtorch_python.so")));
    let run = machine.check(&[]).expect(MISMATCH).says(&["NumPy 2 does not work with torch"]);
    assert!(run.fix("package-mismatch").ends_with("'numpy<2'"));
    machine.package("modern", "1.0", "numpy>=2", &[]);
    assert!(!machine.check(&[]).says(&["cannot go back"]).stdout.contains("numpy<2"));
}

#[test]
fn a_file_that_is_cut_short_is_unknown() {
    let machine = with_linkable_torch();
    machine.extension("fast-ops", "1.0", "torch", IN_TORCH);
    let file = machine.path(&format!("{SITE}/fast_ops/_C.so"));
    let whole = std::fs::read(&file).unwrap();
    for length in [0, 3, 70, whole.len() / 2] {
        std::fs::write(&file, &whole[..length]).unwrap();
        machine.check(&[]).expect(&["warn not-checked"]).says(&["--force-reinstall"]);
    }
    std::fs::remove_file(file).unwrap();
    machine.check(&[]).expect(&["warn library-missing"]).says(&["_C.so", "--force-reinstall"]);
}

#[test]
fn a_snapshot_gives_the_same_findings() {
    let machine = with_linkable_torch();
    machine.extension("fast-ops", "1.0", "torch==2.2.2", NOT_IN_TORCH);
    machine.check_on_linux(&["--for", "fast-ops"]).expect(&["fail package-mismatch"]);
}

#[test]
fn digits_inside_a_word_make_no_variant() {
    let machine = with_linkable_torch();
    let (good, bad, torch) = (calling(&[IN_TORCH]), calling(&[NOT_IN_TORCH]), &["libc10.so"][..]);
    machine.package(
        "ops",
        "1.0",
        "torch",
        &[("conv2d.so", &good, torch), ("conv3d.so", &bad, torch)],
    );
    machine.check(&[]).expect(MISMATCH);
}

#[test]
fn a_named_package_is_examined_even_without_gpu_code() {
    let machine = Machine::healthy().with_python();
    for name in ["bindings", "nvidia-nvcomp-cu12"] {
        machine.package(name, "1.0", "numpy", &[("nvcomp_impl.so", "", &["libabsent.so.1"])]);
        machine.check(&[]).expect(&[]);
        let run = machine.check(&["--for", name]).expect(&["fail library-missing"]);
        assert!(run.summary("packages").ends_with("(no GPU code was found in it)"));
    }
}

#[test]
fn what_an_interrupted_pip_left_behind_is_no_package() {
    let machine = with_linkable_torch();
    machine.extension("~orchvision", "0.17.2", "torch==2.2.2", NOT_IN_TORCH);
    machine.check(&[]).expect(&[]);
}
