//! What packages require of one another.

use super::*;

const ALLOCATE: &str = "_ZN4pool3v108allocateEm";

fn with_frames(requires: &[&str]) -> Machine {
    let machine = with_python();
    machine.package(
        "frames",
        "1.0",
        &requiring(requires),
        &[("_C.so", &kernels_for("sm_89"), &[])],
    );
    machine
}

#[test]
fn a_symbol_that_another_package_has_lost() {
    let check = |version, symbol| {
        let machine = with_python();
        let code = calling(&[ALLOCATE]) + &kernels_for("sm_89");
        machine.package("frames", "1.0", "pool-cu12==10.*", &[("_C.so", &code, &["libpool.so"])]);
        let pool = format!("void {symbol}(void) {{}}");
        machine.package("pool-cu12", version, "numpy", &[("libpool.so", &pool, &[])]);
        machine.check(&["--for", "frames"])
    };
    check("10.0", ALLOCATE).expect(&[]);
    check("8.0", ALLOCATE).expect(MISMATCH).says(&["may not work"]);
    let run = check("8.0", "_ZN4pool2v88allocateEm").expect(&["fail package-mismatch"]);
    assert!(run.fix("package-mismatch").ends_with("install 'pool-cu12==10.*'"));
}

#[test]
fn a_range_in_an_extra_counts_only_if_the_extra_is_named_after_the_package() {
    for (extra, alarms) in [("frames", MISMATCH), ("test", &[])] {
        let machine = with_frames(&[]);
        let requires =
            requiring(&[&format!("+{extra}"), &format!("frames>=2; extra == '{extra}'")]);
        machine.package("robot", "1.0", &requires, &[]);
        machine.check(&["--for", "robot"]).expect(alarms);
        machine.check(&[]).expect(alarms);
    }
}

#[test]
fn an_absent_requirement_counts_if_it_is_always_imported() {
    for (code, alarms) in [
        ("from yaml import load", &["warn library-missing"][..]),
        ("try:\n    import yaml\nexcept ImportError:\n    pass", &[]),
    ] {
        let machine = with_frames(&["PyYAML>=6"]);
        machine.site_file("frames/__init__.py", code);
        let run = machine.check(&["--for", "frames"]).expect(alarms);
        assert_eq!(run.result("frames") == "works", alarms.is_empty());
        assert!(alarms.is_empty() || run.fix("library-missing").ends_with("install 'pyyaml>=6'"));
    }
}

#[test]
fn another_flavour_of_a_requirement_will_do() {
    let machine = with_frames(&["opencv-python"]);
    machine.site_file("frames/__init__.py", "import cv2");
    machine.check(&[]).expect(&["warn library-missing"]);
    machine.package("opencv-python-headless", "4.0", "numpy", &[]);
    machine.check(&[]).expect(&[]);
}

#[test]
fn an_absent_wheel_of_nvidias_counts_unless_there_is_another_copy() {
    with_frames(&["nvidia-nccl-cu12", "nvidia-cufft-cu12; os_name == 'x'"]).check(&[]).expect(&[]);
    let mut machine = with_frames(&["cuda-toolkit[cufft]"]);
    let toolkit = requiring(&["+cufft", "nvidia-cufft-cu12; extra == 'cufft'"]);
    machine.package("cuda-toolkit", "12.9", &toolkit, &[]);
    machine.check(&[]).expect(&["warn library-missing"]).says(&["nvidia-cufft-cu12"]);
    machine.nvidia_library("system/libcufft.so.11", "");
    machine.prepend("LD_LIBRARY_PATH", "system").check(&[]).expect(&[]);
}

#[test]
fn a_file_that_a_requirement_has_lost() {
    let machine = with_frames(&["arrays"]);
    machine.package("arrays", "3.1", "", &[("_core.so", "", &[]), ("tests/_check.so", "", &[])]);
    std::fs::remove_file(machine.path(&format!("{SITE}/arrays/tests/_check.so"))).unwrap();
    machine.check(&[]).expect(&[]);
    std::fs::remove_file(machine.path(&format!("{SITE}/arrays/_core.so"))).unwrap();
    let run = machine.check(&["--for", "frames"]).expect(&["warn library-missing"]);
    assert!(run.fix("library-missing").ends_with("--force-reinstall --no-deps arrays==3.1"));
}

#[test]
fn a_package_is_not_called_ready_while_its_gpu_dependency_fails() {
    let machine = Machine::with(driver535().gpu(gtx1080())).with_python();
    machine.package("frames", "1.0", "numpy", &[("_C.so", &kernels_for("sm_89"), &[])]);
    machine.package("app", "1.0", "frames", &[]);
    let run = machine.check(&["--for", "app"]).expect(&["warn no-kernels-for-gpu"]);
    assert_eq!(run.result("app"), "unknown");

    let machine = with_frames(&[]);
    machine.package("app", "1.0", "frames", &[]);
    assert_eq!(machine.check(&["--for", "app"]).result("app"), "works");
}

#[test]
fn a_build_for_cuda_stands_in_for_the_one_for_the_cpu() {
    let machine = with_frames(&["search-cpu"]);
    machine.site_file("frames/__init__.py", "import search");
    machine.package("search-gpu-cu12", "1.0", "numpy", &[]);
    machine.check(&[]).expect(&[]);
}

#[test]
fn redaction_hides_the_requirements_that_have_no_gpu_code() {
    let machine = with_frames(&["acme-client"]);
    machine.package("acme-client", "1.0", "acme-merger", &[]);
    machine.site_file("acme_client/__init__.py", "import acme_merger");
    machine.check(&[]).expect(&["warn library-missing"]).says(&["acme-merger"]);
    assert!(!machine.run(&["snapshot", "--redact"]).stdout.contains("acme"));
}

#[test]
fn a_module_may_have_only_the_first_word_of_its_packages_name() {
    let machine = with_frames(&["warp-lang"]);
    machine.site_file("frames/__init__.py", "import warp as wp");
    machine.check(&[]).expect(&["warn library-missing"]);
    machine.package("warp", "1.0", "numpy", &[]);
    machine.check(&[]).expect(&[]);
}
