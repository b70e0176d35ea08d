//! A stand-in for a kernel: Python running a module of the launcher's name.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use crate::support::*;

const LAUNCHER: &str = "import os, sys\nprint(flush=True)\nexec(sys.stdin.read())";

/// Started, and waiting for its cell.
fn kernel(machine: &Machine) -> Child {
    machine.write("ipykernel_launcher.py", LAUNCHER);
    if !machine.path("kernel").exists() {
        machine.real_environment("kernel");
    }
    let mut command = machine.command_for(&machine.text("kernel/bin/python"));
    command.args(["-B", "-m", "ipykernel_launcher", "-f", "kernel.json"]);
    let mut kernel = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(kernel.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    kernel
}

fn execute(mut kernel: Child, cell: &str) -> Run {
    kernel.stdin.take().unwrap().write_all(cell.as_bytes()).unwrap();
    let output = kernel.wait_with_output().unwrap();
    Run { code: 0, stdout: String::from_utf8(output.stdout).unwrap(), stderr: String::new() }
}

#[test]
fn the_kernels_python_is_the_default_through_shells_and_through_nothing_else() {
    let machine = Machine::healthy().with_python();
    let checked = |cell: String| execute(kernel(&machine), &cell).fact("/python/value/prefix");
    for (cell, environment) in [
        (format!("import subprocess; subprocess.run(['{BINARY}', '--json'])"), "kernel"),
        (format!("os.system('/bin/bash -c \"{BINARY} --json; true\"; true')"), "kernel"),
        (format!("os.system('{BINARY} --json --python env')"), "env"),
        (format!("os.system('/usr/bin/xargs {BINARY} --json --skip project </dev/null')"), "env"),
    ] {
        assert_eq!(checked(cell), machine.text(environment));
    }
}

#[test]
fn memory_held_by_kernels_is_said_to_be() {
    let machine = Machine::healthy().with_python();
    let (this, other) = (kernel(&machine), kernel(&machine));
    let gpu = rtx4090().process(this.id(), Some(12_000)).process(other.id(), Some(11_000));
    driver535().gpu(gpu).install(&machine.path("driver"));
    let pids = (this.id(), other.id());
    let run = execute(this, &format!("os.system('{BINARY} --json --min-vram 20g')"));
    execute(other, "");
    let run = run.expect(&["fail vram-low"]).says(&[
        &format!("this notebook's kernel (pid {}", pids.0),
        &format!("another notebook's kernel (pid {}", pids.1),
        "Restart this notebook's kernel",
    ]);
    assert_eq!(run.fix("vram-low"), format!("kill {}", pids.1));
    assert!(!run.stdout.contains("kernel.json"));
}
