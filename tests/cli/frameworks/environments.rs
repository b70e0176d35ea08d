//! With a real interpreter.

use super::*;

/// A real virtual environment whose site-packages is the test's site folder.
fn with_real_python(machine: Machine) -> Machine {
    machine.real_environment("venv");
    let site = std::fs::read_dir(machine.path("venv/lib"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("site-packages");
    std::fs::remove_dir(&site).unwrap();
    std::fs::create_dir_all(machine.path(SITE)).unwrap();
    std::os::unix::fs::symlink(machine.path(SITE), site).unwrap();
    machine
}

#[test]
fn no_installed_code_and_nothing_in_the_current_folder_runs() {
    let mut machine = with_real_python(with_torch());
    let trap = format!("import posix; posix.mkdir('{}')\n", machine.text("ran"));
    for file in [
        "os.py",
        "site.py",
        "env/site/sitecustomize.py",
        "env/site/hook.pth",
        "env/site/torch/__init__.py",
    ] {
        machine.write(file, &trap);
    }
    let run = machine.set("PYTHONPATH", ".").check(&["--python", "venv"]).expect(&[]);
    assert_eq!(run.status("torch"), "pass");
    assert!(!machine.path("ran").exists());
}

#[test]
fn pythonpath_pth_files_and_editable_installs_are_followed() {
    let mut machine = with_real_python(Machine::healthy());
    machine.write("source/torch/__init__.py", "");
    machine.write("source/torch/version.py", "__version__ = '2.9.0a0+git'\ncuda = None");
    let check = |machine: &Machine| machine.check(&["--python", "venv/bin/python"]);
    check(&machine).expect(&[]);
    let list =
        machine.site_file("source.pth", format!("# comment\n{}\r\n", machine.text("source")));
    check(&machine).expect(&["fail cpu-only-build"]).says(&["2.9.0a0+git"]);
    std::fs::remove_file(list).unwrap();
    let hook = machine.site_file(
        "__editable___torch_2_9_finder.py",
        format!("MAPPING = {{'torch': '{}'}}", machine.text("source/torch")),
    );
    check(&machine).expect(&["fail cpu-only-build"]);
    std::fs::remove_file(hook).unwrap();
    machine.torch("2.3.1", "12.1", TARGETS);
    check(&machine).expect(&[]);
    check(machine.set("PYTHONPATH", "source")).expect(&["fail cpu-only-build"]);
}

#[test]
fn a_broken_interpreter_or_package_is_unknown_with_its_reason() {
    let machine = with_torch();
    machine.site_file("torch/version.py", [0xff, 0, 0xfe]);
    machine
        .check(&[])
        .expect(&["warn environment-unreadable"])
        .says(&["contains no CUDA version", "in the way that you first installed it"]);
    machine.script("env/bin/python", "echo \"No module named 'encodings'\" >&2; exit 1");
    assert_eq!(machine.check(&[]).expect(&[]).says(&["encodings"]).status("python"), "unknown");
    machine.check(&["--python", "env"]).expect(&["warn environment-unreadable"]);
    machine.run(&["--python", "nowhere"]).refused("nowhere: no Python");
}

/// A torch that answers `deep.py` as the real one would.
fn torch_that(machine: &Machine, body: &str) {
    let source = format!(
        "import types\nfrom . import version\nclass T(int):\n def __matmul__(s, o): return \
         T(512)\n def __getitem__(s, i): return s\n def sum(s): return s\ndef ones(*a, **k): \
         return T()\nnn = types.SimpleNamespace(functional=types.SimpleNamespace())\ndef \
         conv2d(a, b):\n {body}\nnn.functional.conv2d = conv2d\n"
    );
    machine.site_file("torch/__init__.py", source);
    machine.site_file("torch/version.py", "__version__ = '2.3.1'\ncuda = '12.1'\n");
}

#[test]
fn deep_reports_the_frameworks_own_error() {
    let machine = with_real_python(with_torch());
    machine.write("torch.py", "raise SystemExit('the current folder')");
    for (body, timeout, said) in [
        (
            "raise RuntimeError('cuDNN error: CUDNN_STATUS_NOT_INITIALIZED')",
            "60",
            "the convolution exited with status 1: RuntimeError: cuDNN error",
        ),
        ("import os; os.abort()", "60", "signal 6"),
        ("import time; time.sleep(100)", "3", "the convolution did not finish"),
        ("return T(1)", "60", "the result is 1.0, not 324"),
    ] {
        torch_that(&machine, body);
        machine
            .check(&["--python", "venv", "--deep", "--timeout", timeout])
            .expect(&["fail deep-failed"])
            .says(&[said]);
    }
    torch_that(&machine, "return T(324)");
    assert!(
        machine
            .check(&["--python", "venv", "--deep"])
            .expect(&[])
            .summary("torch")
            .ends_with("on the GPU")
    );
    machine.site_file("torch/version.py", "cuda = None");
    machine
        .check(&["--python", "venv", "--deep"])
        .expect(&["fail cpu-only-build"])
        .says(&["used the CPU instead of the GPU"]);
}

#[test]
fn a_python_under_a_name_that_is_not_utf_8_is_checked() {
    use std::os::unix::ffi::OsStrExt;

    let mut machine = with_linkable_torch();
    machine.extension("stale", "1.0", "torch", NOT_IN_TORCH);
    machine.real_environment("home/real");
    let lib = std::fs::read_dir(machine.path("home/real/lib")).unwrap().next().unwrap().unwrap();
    std::fs::rename(machine.path(SITE), lib.path().join("site-packages")).unwrap();
    let facts = |run: &Run| {
        let libraries = run.fact("/frameworks/0/libraries");
        let libraries = libraries.as_array().unwrap().iter().map(|one| &one["chosen"]);
        let copies = libraries.map(|copy| format!("{} {}", copy["origin"], copy["version"]));
        (run.findings(), run.summary("torch"), Vec::from_iter(copies))
    };
    let before = machine.check(&["--python", "home/real"]).expect(&["warn package-mismatch"]);

    // "josé" in Latin-1.
    let home = machine.path("").join(std::ffi::OsStr::from_bytes(b"jos\xe9"));
    std::fs::rename(machine.path("home"), &home).unwrap();
    let mut command = machine.set("USER", "nobody").command(&["--json", "--python"]);
    command.arg(home.join("real")).env("HOME", &home);
    assert_eq!(facts(&Run::of(&mut command).into_report()), facts(&before));
    let redacted = Run::of(command.arg("--redact")).stdout;
    assert!(!redacted.contains("jos"), "{redacted}");
}

#[test]
fn packages_that_cannot_be_read_are_not_checked() {
    let machine = with_torch();
    for (folder, mode) in [(SITE, 0), (SITE, 0o111), (SITE, 0o444)] {
        let run = machine.run_with_mode(folder, mode, &["--json"]).into_report();
        let run = run.expect(&["warn not-checked"]).says(&["env/site", "Permission denied"]);
        assert!(!run.summary("python").contains("no GPU framework"));
    }
}

/// As in a container that runs as an ordinary user, with root's HOME.
#[test]
fn a_home_that_cannot_be_entered_hides_no_packages() {
    let machine = Machine::healthy();
    machine.real_environment("real");
    let settings = std::fs::read_to_string(machine.path("real/pyvenv.cfg")).unwrap();
    machine.write("real/pyvenv.cfg", settings.replace("= false", "= true"));
    machine.write("home/.local/lib/notes", "");
    let run = machine.run_with_mode("home", 0, &["--json", "--python", "real"]);
    assert_eq!(run.status("python"), "pass", "{run:?}");
}
