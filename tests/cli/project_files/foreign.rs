use super::*;

#[test]
fn any_other_file_is_refused_by_what_it_seems_to_be() {
    for (text, what) in [
        ("FROM python:3.11\nRUN pip install torch\n", "a Dockerfile"),
        ("from setuptools import setup\nsetup(install_requires=['torch'])\n", "a setup.py"),
        ("[options]\ninstall_requires =\n  torch\n", "a setup.cfg"),
        ("import torch\n", "a Python program"),
        ("#!/bin/sh\npip install torch\n", "a script"),
        (r#"{"_meta": {}, "default": {"torch": {}}}"#, "a Pipfile.lock"),
        ("[packages]\ntorch = \"*\"\n", "a Pipfile"),
        (r#"{"model_type": "llama"}"#, "a model's config.json"),
        (r#"{"cells": []}"#, "a notebook"),
        ("[project]\nname = \"app\"\n", "a pyproject.toml that does not list the dependencies"),
        (
            "[project]\nchannels = [\"conda-forge\"]\n[dependencies]\npytorch = \"*\"\n",
            "a pixi project",
        ),
        ("[workspace]\nchannels = [\"conda-forge\"]\n", "a pixi project"),
        ("[global]\ntimeout = 60\nproxy = a.example\n", "a pip.conf"),
        ("[package]\nname = \"app\"\n", "a TOML file"),
        ("services:\n  app:\n    image: x\n", "a YAML file"),
        ("<!DOCTYPE html>\n<html>", "a web page"),
        ("404: Not Found", "a web server's error"),
        ("Package Version\n------- -------\ntorch   2.3.1\n", "the output of pip list"),
        ("# packages in environment at /x:\ntorch 2.3.1 pypi_0 pypi\n", "the output of conda list"),
        ("<<<<<<< HEAD\ntorch\n=======\njax\n>>>>>>> other\n", "a file with a merge conflict"),
        ("\u{7f}ELF\u{2}\0\0", "a binary file"),
    ] {
        let machine = Machine::bare();
        let file = machine.write("requirements.txt", text);
        machine.run(&["--no-probe", "-r", &file]).refused(&format!("this seems to be {what}"));
    }
}

#[test]
fn too_many_packages_or_extras_are_refused() {
    let extras: String = (0..1001).map(|number| format!("e{number} = []\n")).collect();
    for (text, cause) in [
        ("numpy\n".repeat(50_001), "limit of 50000 packages"),
        (format!("[project.optional-dependencies]\n{extras}"), "limit of 1000 extras"),
    ] {
        let machine = Machine::bare();
        machine.run(&["--no-probe", "-r", &machine.write("a", text)]).refused(cause);
    }
}
