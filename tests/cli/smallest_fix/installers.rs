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
    let folder = machine.text("job");
    let add = format!("uv add --project {folder} torch==2.7.1+cu128 --index pytorch-cu128=https:");
    assert!(command().starts_with(&add), "{}", command());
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
