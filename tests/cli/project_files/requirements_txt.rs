use crate::support::*;

fn check(machine: &Machine, file: &str) -> Run {
    machine.check(
        &[&assuming("os=linux arch=x86_64 python=3.11 gpu=A100")[..], &["-r", file]].concat(),
    )
}

#[test]
fn lines_are_read_as_pip_reads_them() {
    for (text, chosen) in [
        (
            "numpy\nTORCH == 2.7.1  # why\n-e .\n./local\ngit+https://example.org/x.git#egg=x",
            "2.7.1+cu126",
        ),
        (
            "torch==2.7.1 \\\n    --hash=sha256:aa \\\n    --hash=sha256:bb\n    # via x",
            "2.7.1+cu126",
        ),
        (
            "torch==2.1.0; sys_platform == 'darwin'\ntorch==2.6.0 ; python_version >= \"3.10\"",
            "2.6.0+cu124",
        ),
        ("--index-url https://download.pytorch.org/whl/cu118\ntorch", "2.7.1+cu118"),
        (
            "torch==2.7.1\n--extra-index-url=https://mirror.example/pytorch/whl/cu128/",
            "2.7.1+cu128",
        ),
        ("--extra-index-url https://download.pytorch.org/whl/cu118\ntorch==2.8.0", "2.8.0+cu128"),
        ("-i https://download.pytorch.org/whl/cpu\ntorch~=2.5.0", "2.5.1+cpu"),
        (
            "torch @ https://example.org/torch-2.1.0%2Bcu118-cp311-cp311-linux_x86_64.whl#sha256=aa",
            "2.1.0+cu118",
        ),
        ("./wheels/torch-2.1.0+cu118-cp311-cp311-linux_x86_64.whl", "2.1.0+cu118"),
        ("torch>=2\ntorch<2.3", "2.2.2+cu121"),
    ] {
        let machine = Machine::bare();
        let summary = check(&machine, &machine.write("requirements.txt", text)).summary("torch");
        assert!(summary.starts_with(chosen), "{text}: {summary}");
    }
}

#[test]
fn a_file_as_windows_saves_it() {
    let machine = Machine::bare();
    let text = "\u{feff}torch==2.7.1+cu118 \\\r\n  --hash=sha256:aa\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        assert!(
            check(&machine, &machine.write("requirements.txt", bytes))
                .summary("torch")
                .starts_with("2.7.1+cu118")
        );
    }
}

#[test]
fn includes_are_relative_and_constraints_install_nothing() {
    let machine = Machine::bare();
    machine.write("app/base/gpu.txt", "torch\n-c../pins.txt");
    machine.write("app/pins.txt", "torch==2.4.0\njax==0.4.30");
    let run = check(
        &machine,
        &machine.write("app/requirements.txt", "-r base/gpu.txt\n--requirement base/gpu.txt"),
    )
    .expect(&[]);
    assert!(run.summary("torch").starts_with("2.4.0") && !run.stdout.contains("\"jax\""));
}

#[test]
fn a_frozen_triton_stays_torchs() {
    let machine = Machine::bare();
    let file = machine.write(
        "requirements.txt",
        "torch==2.3.1\ntriton==2.3.1\nnvidia-cudnn-cu12==8.9.2.26\nnvidia-ml-py==12.0",
    );
    machine.check(&[&assuming("arch=x86_64 gpu=gtx1080")[..], &["-r", &file]].concat()).expect(&[]);
}

#[test]
fn a_bad_file_names_the_line() {
    let machine = Machine::bare();
    machine.write("b.txt", "-r a.txt");
    for (text, cause) in [
        ("-r b.txt", "cycle"),
        ("\n-r gone.txt", "a.txt: line 2: gone.txt: No such file"),
        ("numpy\ntorch=>2", "line 2: 'torch=>2' is not a valid pip requirement"),
        ("-r https://example.org/r.txt", "uses no network"),
        ("numpy\nnot a valid pip requirement!", "line 2: 'not a valid"),
        (&format!("torch; {}", "(".repeat(99_999)), "limit of 32"),
    ] {
        machine.write("a.txt", text);
        machine.run(&["-r", "a.txt"]).refused(cause);
    }
}

#[test]
fn onnx_runtimes_own_feed_picks_its_cuda() {
    let machine = Machine::bare();
    let file = machine.write("r.txt", "--extra-index-url https://example.org/onnxruntime-cuda-12/pypi/simple/\nonnxruntime-gpu==1.18.0");
    machine
        .check(
            &[&assuming("arch=x86_64 gpu=A100 cuda=12.2 cudnn=8.9")[..], &["-r", &file]].concat(),
        )
        .expect(&[]);
}
