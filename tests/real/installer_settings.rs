//! With the same settings, the plan must have the torch that the real pip or uv takes from a local
//! index of empty wheels.

use crate::support::*;

const MAKE_INDEX: &str = r#"
import os, zipfile
for tag in "cpu", "cu118", "cu124":
    folder = f"pytorch/whl/{tag}/torch"
    os.makedirs(folder)
    for version in f"2.5.1+{tag}", f"2.6.0+{tag}":
        name, info = f"torch-{version}-py3-none-any.whl", f"torch-{version}.dist-info"
        with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        print(f'<a href="{name}">{name}</a>', file=open(f"{folder}/index.html", "a"))
"#;

const PYTHON: &str = "/usr/bin/python3";
const MEMBER: &str = "[project]\nname = 'a'\nversion = '1'\ndependencies = ['torch<2.7']\n";

/// Each file with its text, in which `U/` stands for the index. None falls back on PyPI.
fn machine_with(files: &[(&str, &str)]) -> Machine {
    let mut machine = Machine::bare();
    machine.set("XDG_CONFIG_DIRS", machine.text("system"));
    assert_eq!(Run::of(machine.command_for(PYTHON).args(["-c", MAKE_INDEX])).code, 0);
    let index = format!("file://{}/", machine.text("pytorch/whl"));
    for (name, text) in files {
        machine.write(name, text.replace("U/", &index));
    }
    machine
}

fn planned(machine: &Machine, file: &str) -> String {
    let summary = machine
        .check(&[&assuming("arch=x86_64 python=3.11")[..], &["-r", file]].concat())
        .summary("torch");
    summary.split(' ').next().unwrap().to_owned()
}

#[test]
fn pips_settings_mean_what_pip_makes_of_them() {
    let older = "[install]\nindex-url = U/cpu\nextra-index-url = U/cu118";
    for newer in [
        "[global]\nindex-url = U/cu124",
        "[install]\nIndex_URL: U/cu124",
        "[install]\nextra-index-url =",
        "[install]\nextra-index-url =\n  U/cu124\n  # why\n\n\tU/cu118",
        "[DEFAULT]\nindex-url = U/cu124\n[install]",
        "[download]\nindex-url = U/cu124",
        "[global]\nconstraint = pins.txt",
    ] {
        let machine = machine_with(&[
            ("home/.pip/pip.conf", older),
            ("home/.config/pip/pip.conf", newer),
            ("pins.txt", "torch<2.6"),
            ("r.txt", "torch<2.7"),
        ]);
        let install = "-m pip install --dry-run --ignore-installed --break-system-packages \
                       --disable-pip-version-check --quiet --report - -r r.txt";
        let report = Run::of(machine.command_for(PYTHON).args(install.split_whitespace())).json();
        assert_eq!(
            report["install"][0]["metadata"]["version"],
            planned(&machine, "r.txt"),
            "{newer}"
        );
    }
}

#[test]
fn uvs_settings_mean_what_uv_makes_of_them() {
    let own = &*format!("{MEMBER}[[tool.uv.index]]\nname = 'own'\nurl = 'U/cpu'\n");
    let root = |rest: &str| format!("[tool.uv.workspace]\nmembers = ['a']\n{rest}");
    let source = "[[tool.uv.index]]\nname = 'gpu'\nurl = 'U/cu118'\nexplicit = true\n\
                  [tool.uv.sources]\ntorch = { index = 'gpu' }";
    for (name, text) in [
        ("a/uv.toml", ""),
        ("a/uv.toml", "extra-index-url = ['U/cu118']"),
        ("uv.toml", "[[index]]\nurl = 'U/cu118'"),
        ("home/.config/uv/uv.toml", "[[index]]\nurl = 'U/cu118'"),
        ("pyproject.toml", &root("")),
        ("pyproject.toml", &root(source)),
        ("pyproject.toml", &root(&format!("exclude = ['a']\n{source}"))),
        ("pyproject.toml", &root("[tool.uv]\nconstraint-dependencies = ['torch<2.6']")),
    ] {
        let machine = machine_with(&[
            ("system/uv/uv.toml", "index-url = 'U/cu124'"),
            ("a/pyproject.toml", own),
            (name, text),
        ]);
        let mut uv = machine.command_for(part("uv").join("uv").to_str().unwrap());
        uv.args(["export", "--offline", "--no-hashes", "--directory", "a", "--python", PYTHON]);
        let (real, ours) = (Run::of(&mut uv), planned(&machine, "a/pyproject.toml"));
        assert!(real.stdout.contains(&format!("torch=={ours}\n")), "{name}: {ours}: {real:?}");
    }
}
