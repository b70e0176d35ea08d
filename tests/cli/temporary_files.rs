//! `--deep` and `--build` leave no file behind.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use crate::support::*;

fn with_empty_folders(mut machine: Machine) -> Machine {
    for (variable, folder) in [("HOME", "home"), ("TMPDIR", "tmp"), ("TRITON_CACHE_DIR", "kernels")]
    {
        std::fs::create_dir_all(machine.path(folder)).unwrap();
        machine.set(variable, machine.text(folder));
    }
    machine
}

#[track_caller]
fn assert_nothing_is_left(machine: &Machine) {
    for folder in ["home", "tmp", "kernels"] {
        let left = Vec::from_iter(std::fs::read_dir(machine.path(folder)).unwrap());
        assert!(left.is_empty(), "{left:?}");
    }
}

#[test]
fn a_frameworks_caches_are_gone_after_deep() {
    let machine = with_empty_folders(with_torch());
    machine.real_environment("venv");
    let library = std::fs::read_dir(machine.path("venv/lib")).unwrap().next().unwrap().unwrap();
    std::fs::write(library.path().join("site-packages/a.pth"), machine.text(SITE)).unwrap();
    let source = "import os\n\
        cache = os.environ.get('XDG_CACHE_HOME', os.path.expanduser('~/.cache'))\n\
        for folder in cache, os.path.expanduser('~'), os.environ['TRITON_CACHE_DIR']:\n \
            os.makedirs(folder + '/maker/kernels', exist_ok=True)\n\
        raise SystemExit('written, and telemetry is off: ' + os.environ['ORT_DISABLE_TELEMETRY'])";
    machine.site_file("torch/__init__.py", source);
    machine.check(&["--python", "venv", "--deep"]).says(&["written, and telemetry is off: 1"]);
    assert_nothing_is_left(&machine);
}

#[test]
fn a_signal_during_build_leaves_no_folder() {
    for (name, number) in [("TERM", 15), ("HUP", 1), ("INT", 2)] {
        let machine = with_empty_folders(with_nvcc(Machine::healthy(), "12.2.140"));
        machine.nvcc_does(r#"touch "$TMPDIR/part" compiling; sleep 100"#);
        // The tests may have been started with some of these ignored.
        let mut command = machine.command_for("/usr/bin/env");
        command.args(["--default-signal", BINARY, "--build"]).stdout(Stdio::null());
        let mut check = command.spawn().unwrap();
        assert!((0..3000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            machine.path("compiling").exists()
        }));
        let kill = format!("kill -{name} {}", check.id());
        assert!(machine.command_for("/bin/sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(check.wait().unwrap().signal(), Some(number));
        assert_nothing_is_left(&machine);
    }
}
