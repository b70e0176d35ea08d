//! Nothing that was not examined passes in silence.

use simulated_driver::{Driver, Effect};

use crate::support::*;

#[test]
fn a_broken_driver_is_never_ready_however_few_files_may_be_open() {
    let machine = faulty("cuInit", Effect::Code(999));
    let run = machine.check_under("/usr/bin/prlimit --nofile=6", &[]);
    run.expect(&["fail not-checked"]).says(&["Raise the limits"]);
    for limit in 7..=24 {
        let run = machine.check_under(&format!("/usr/bin/prlimit --nofile={limit}"), &[]);
        assert_eq!(run.code, 1, "{limit}: {run:?}");
    }
}

#[test]
fn nothing_healthy_is_blamed_for_a_low_limit_on_files() {
    let machine = with_toolkit(with_torch(), "12.2.140", "89");
    for limit in 6..=32 {
        let run = machine.check_under(&format!("/usr/bin/prlimit --nofile={limit}"), &[]);
        let alarms = run.alarms();
        assert!(alarms.iter().all(|alarm| alarm.ends_with("not-checked")), "{limit}: {alarms:?}");
        for row in ["jit", "ptxas", "torch"].into_iter().filter(|_| alarms.is_empty()) {
            assert_eq!(run.status(row), "pass", "{limit}: {row}");
        }
    }
}

#[test]
fn the_gpu_is_tested_when_the_loader_starts_the_binary() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let loader = maps.split_whitespace().find(|word| word.contains("/ld-")).unwrap();
    let mut machine = Machine::healthy();
    assert_eq!(machine.check_under(loader, &[]).expect(&[]).status("jit"), "pass");

    let driver = machine.env.remove("LD_LIBRARY_PATH").unwrap();
    machine.env.remove("LD_PRELOAD");
    let run =
        machine.check_under(&format!("{loader} --library-path {driver}"), &["--skip", "host"]);
    assert_eq!(run.status("jit"), "pass");
}

#[test]
fn a_semicolon_separates_the_library_path() {
    let mut machine = Machine::healthy();
    Driver::stub().install_file(&machine.place("stubs/libcuda.so"));
    let path = format!("{};{}", machine.text("stubs"), machine.text("driver"));
    assert_eq!(machine.set("LD_LIBRARY_PATH", path).check(&[]).status("jit"), "pass");
}

#[test]
fn a_python_that_misses_the_deadline_needs_more_time() {
    let machine = Machine::healthy();
    machine.script("bin/python", "exec sleep 100");
    let run = machine.check(&["--timeout", "3"]).expect(&["warn not-checked"]);
    assert_eq!(run.fix("not-checked"), "export CUDA_PREFLIGHT_TIMEOUT=300");
    assert_eq!(run.json()["basis"], "Tested on GPU 0. Not checked: host and python.");
}

#[test]
fn a_slow_wrapper_is_no_toolkit_without_ptxas() {
    let machine = Machine::healthy();
    machine.script("bin/nvcc", "exec sleep 100");
    machine.check(&["--timeout", "3"]).expect(&["warn not-checked"]);
}

#[test]
fn a_saved_machine_is_checked_with_the_python_that_is_named() {
    let machine = with_torch();
    machine.write("b200.json", Machine::with(driver580().gpu(b200())).snapshot().to_string());
    machine.check(&["--from", "b200.json"]).expect(&[]);
    for more in [&[][..], &["--no-probe"]] {
        let run = machine.check(&[&["--from", "b200.json", "--python", "env"], more].concat());
        assert!(run.alarms().contains(&"fail no-kernels-for-gpu".to_owned()), "{run:?}");
    }
}

#[test]
fn deep_with_nothing_to_import_says_so() {
    Machine::healthy().check(&["--deep"]).expect(&["warn not-checked"]);
    Machine::healthy().with_python().check(&["--deep"]).expect(&["warn not-checked"]);
}

#[test]
fn what_the_user_skipped_is_named_and_is_no_finding() {
    let run = Machine::healthy().check(&["--skip", "jit"]).expect(&[]);
    assert_eq!(run.json()["basis"], "No GPU was tested. Not checked: jit.");
}
