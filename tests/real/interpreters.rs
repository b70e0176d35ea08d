//! What is read from the files of each kind of environment, against its real interpreter.

use crate::support::*;

#[test]
fn environments_of_uv_conda_and_debian() {
    let conda = part("python/conda").display().to_string();
    let mut machine = Machine::healthy();
    machine.set("UV_NO_CACHE", "1").set("UV_OFFLINE", "1");
    let uv = part("uv/uv").display().to_string();
    let of_conda = format!("{conda}/bin/python");
    for (number, command) in [
        &[&uv, "venv", "--python", "/usr/bin/python3"][..],
        &[&uv, "venv", "--python", &of_conda, "--relocatable"],
        &[&uv, "venv", "--python", &of_conda, "--system-site-packages"],
        &[&of_conda, "-m", "venv", "--without-pip"],
        &["/usr/bin/python3", "-m", "venv", "--without-pip", "--copies"],
        &["/usr/bin/python3", "-m", "venv", "--without-pip", "--system-site-packages"],
    ]
    .into_iter()
    .enumerate()
    {
        let prefix = machine.text(&format!("env{number}"));
        let made = Run::of(machine.command_for(command[0]).args(&command[1..]).arg(&prefix));
        assert_eq!(made.code, 0, "{made:?}");
        machine.assert_read_as_python_reads(&prefix);
    }
    for prefix in [&conda, "/usr"] {
        machine.assert_read_as_python_reads(prefix);
    }
    // conda's Python takes the user's own packages first.
    machine.place("home/.local/lib/python3.12/site-packages/a");
    machine.assert_read_as_python_reads(&conda);
}

#[test]
fn uv_run_lays_its_own_environment_over_the_projects() {
    const MAKE_WHEEL: &str = "import zipfile
with zipfile.ZipFile('a-1-py3-none-any.whl', 'w') as wheel:
    wheel.writestr('a-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: a\\nVersion: 1\\n')
    wheel.writestr('a-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n')
    wheel.writestr('a-1.dist-info/RECORD', '')";
    let machine = Machine::healthy();
    let folder = machine.place("\u{e4} 100%/a").parent().unwrap().to_owned();
    let run = |program: &str, arguments: &[&str]| {
        Run::of(machine.command_for(program).args(arguments).current_dir(&folder))
    };
    let uv = part("uv/uv").display().to_string();
    assert_eq!(run("/usr/bin/python3", &["-c", MAKE_WHEEL]).code, 0);
    assert_eq!(run(&uv, &["venv", "--python", "/usr/bin/python3"]).code, 0);
    machine.cpu_torch();
    let site = folder.join(".venv/lib/python3.11/site-packages");
    std::fs::remove_dir_all(&site).unwrap();
    std::fs::rename(machine.path(SITE), site).unwrap();

    let words = ["run", "--offline", "--with", "a-1-py3-none-any.whl", BINARY, "--json"];
    assert_eq!(run(&uv, &words).findings(), ["fail cpu-only-build"]);
}

#[test]
fn the_version_in_the_file_of_each_ptxas_is_the_one_that_it_prints() {
    for version in ["11.7.99", "11.8.89", "12.2.140", "12.4.131", "12.9.86", "13.0.88", "13.5.37"] {
        let machine = Machine::healthy();
        machine.distribution("triton", "3.0.0", "");
        machine.site_file("triton/__init__.py", "");
        let own = format!("{SITE}/triton/backends/nvidia/bin/ptxas");
        machine.link(&own, part(&format!("ptxas/{version}/bin/ptxas")));
        machine.venv(".venv");
        let ptxas = machine.check(&[]).fact("/frameworks/0/ptxas/0/candidates/0");
        assert_eq!(ptxas["version"]["value"], version);
        assert_eq!(ptxas["trials"], serde_json::json!([]));
    }
}
