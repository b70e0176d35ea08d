//! Virtual environments of the real Python. The real tier has uv's and conda's.

use std::process::Command;

use super::*;

fn make(machine: &Machine, folder: &str, options: &[&str]) -> (String, String) {
    let prefix = machine.text(folder);
    let mut venv = Command::new("python3");
    assert!(
        venv.args(["-m", "venv", "--without-pip"])
            .args(options)
            .arg(&prefix)
            .status()
            .unwrap()
            .success()
    );
    let ask =
        |code| Run::of(machine.command_for(&format!("{prefix}/bin/python")).args(["-c", code]));
    let user = ask("import site; print(site.getusersitepackages())").stdout;
    std::fs::create_dir_all(user.trim()).unwrap();
    let site = ask("import sysconfig; print(sysconfig.get_path('purelib'))").stdout;
    (prefix, site.trim().to_owned())
}

#[test]
fn the_files_say_what_the_interpreter_says() {
    for options in [&[][..], &["--copies"], &["--system-site-packages"]] {
        let mut machine = Machine::healthy();
        let (prefix, site) = make(&machine, "my env", options);
        machine.assert_read_as_python_reads(&prefix);

        let (_, below) = make(&machine, "below", &[]);
        machine.write("src/a.py", "");
        machine.write("first/a.py", "");
        std::fs::write(format!("{site}/a.pth"), format!("# a\n{}\n/gone\n", machine.text("src")))
            .unwrap();
        std::fs::write(format!("{site}/b.pth"), format!("import site; site.addsitedir({below:?})"))
            .unwrap();
        machine.set("PYTHONPATH", machine.text("first")).set("PYTHONNOUSERSITE", "1");
        machine.assert_read_as_python_reads(&prefix);
    }
}

#[test]
fn python_is_started_only_where_the_files_leave_its_folders_open() {
    for (options, is_started) in [(&[][..], false), (&["--system-site-packages"], true)] {
        let mut machine = Machine::healthy();
        let (prefix, _) = make(&machine, "venv", options);
        // Python refuses to start with this, so a result shows that it was not asked.
        machine.set("PYTHONHASHSEED", "no number");
        let state = machine.check(&["--python", &prefix]).fact("/python/state");
        assert_eq!(state, if is_started { "failed" } else { "known" });
    }
}
