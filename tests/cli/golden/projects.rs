use super::*;

#[test]
fn an_environment_that_was_found_beside_another() {
    let machine = Machine::healthy().with_python();
    machine.venv_with_torch("old-env");
    machine.venv_with_torch(".venv");
    Case::on(&machine).reports(&["note environment-left-out"]);
}

#[test]
fn two_environments_and_neither_is_dot_venv() {
    let machine = Machine::healthy().with_python();
    machine.venv_with_torch("cu118");
    machine.venv_with_torch("cu121");
    Case::on(&machine).reports(&["warn not-checked"]);
}

#[test]
fn the_environment_has_another_version_than_the_file() {
    let machine = Machine::healthy().with_python();
    machine.venv_with_torch(".venv");
    let case = Case::on(&machine).file("requirements.txt", "torch==2.1.0").with(".");
    case.reports(&["note other-version-installed"]);
}

#[test]
fn a_project_that_only_imports_its_framework() {
    let case = Case::assuming("os=linux gpu=H100 driver=580.95.05", "");
    case.file("train.py", "import torch").with(".").reports(&["warn not-checked"]);
}
