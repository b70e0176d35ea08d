//! Each environment gets the commands of its own tools.

use super::*;

const PROJECT: &str = "[project]\nname = 'job'\nversion = '1'\ndependencies = ['torch==2.3.1']\n";

fn in_conda(machine: &mut Machine, tool: &str) {
    machine.write("env/conda-meta/history", format!("# cmd: /opt/bin/{tool} create -n env\n"));
    let prefix = machine.text("env");
    machine.set("CONDA_PREFIX", prefix);
}

#[test]
fn condas_toolkit_is_replaced_by_conda() {
    let mut machine = Machine::with(driver580().gpu(gtx1080())).with_python();
    in_conda(&mut machine, "conda");
    machine.toolkit("env", "13.0", "75 89 120");
    let (_, command) = first_fix(&machine.check_on_linux(&[]));
    assert!(command.starts_with("conda install -c conda-forge "), "{command}");
    assert!(command.contains("cuda-version=12."), "{command}");
}

#[test]
fn what_conda_installed_is_replaced_by_its_tool_and_the_rest_by_pip() {
    let mut machine = torch_too_old();
    in_conda(&mut machine, "micromamba");
    assert!(first_fix(&machine.check(&[])).1.starts_with("python -m pip install "));
    machine.site_file("torch-2.3.1+cu121.dist-info/INSTALLER", "conda\n");
    assert_eq!(
        first_fix(&machine.check(&[])).1,
        "micromamba install -c conda-forge 'pytorch=2.7.*=*cuda*' 'cuda-version>=12.8,<13'"
    );
}

#[test]
fn a_locked_project_gets_uv_add() {
    let machine = torch_too_old();
    machine.write("job/pyproject.toml", PROJECT);
    let command = || first_fix(&machine.check(&["-r", "job/pyproject.toml"])).1;
    assert!(command().starts_with("python -m pip install "));
    machine.write("job/uv.lock", "version = 1\n");
    let (folder, command) = (machine.text("job"), command());
    let lines: Vec<&str> = command.lines().collect();
    assert!(
        lines[0].ends_with(&format!(" 'explicit = true' >> {folder}/pyproject.toml")),
        "{command}"
    );
    let add =
        format!("uv add --frozen --project {folder} torch==2.7.1+cu128 --index pytorch-cu128=");
    assert!(lines[1].starts_with(&add) && lines[2].starts_with("uv sync "), "{command}");
}

/// The fixes on an RTX 5070, for the locked project with this file.
fn in_project(file: &str, arguments: &[&str]) -> Vec<Value> {
    let machine = Machine::bare();
    machine.write("pyproject.toml", format!("[project]\nname = 'job'\nversion = '1'\n{file}"));
    machine.write("uv.lock", "version = 1\n");
    let facts = with_arch(&format!("{RTX_5070} python=3.11"));
    fixes(&machine.check(&[&assuming(&facts)[..], &["-r", "pyproject.toml"], arguments].concat()))
}

#[test]
fn uv_add_changes_the_extra_or_group_that_has_the_pin() {
    let extras = "[project.optional-dependencies]\ncpu = ['torch']\ngpu = ['torch==2.4.0']";
    let command = in_project(extras, &["--extra", "gpu"])[0]["command"].to_string();
    assert!(command.contains("add --frozen --optional gpu torch==2.7.1+cu128"), "{command}");
    assert!(command.contains("uv sync --inexact --extra gpu"), "{command}");
    let command =
        in_project("[dependency-groups]\ndev = ['torch==2.4.0']", &[])[0]["command"].to_string();
    assert!(command.contains("add --frozen --group dev torch=="), "{command}");
}

#[test]
fn an_old_source_and_old_pins_leave_the_project() {
    let file = "requires-python = '>=3.8'\ndependencies = ['torch==2.4.0', 'triton==3.0.0']\n\
                [tool.uv.sources]\ntorch = { index = 'old' }\n\
                [[tool.uv.index]]\nname = 'old'\nurl = 'https://download.pytorch.org/whl/cu121'\n\
                explicit = true";
    let newest = &in_project(file, &[])[1];
    assert!(newest["command"].to_string().contains("uv remove --frozen torch triton"), "{newest}");
    assert!(newest["text"].to_string().contains("raise the project's requires-python"), "{newest}");
}

#[test]
fn a_notebook_gets_a_cell_and_is_told_to_restart() {
    let run = torch_too_old().check_edited(&[], |machine| {
        machine["python"]["value"]["of_kernel"] = true.into();
    });
    let (text, command) = first_fix(&run);
    assert!(text.ends_with("restart the kernel."), "{text}");
    assert!(command.starts_with("%pip install torch==2.7.1+cu128 "), "{command}");
}
