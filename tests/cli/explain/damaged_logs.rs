//! Logs as a crash or a rotation leaves them.

use std::io::Write;

use crate::support::*;

const ERROR: &str = "CUDA error: no kernel image is available for execution on the device\n";

fn packed(text: &str) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(text.as_bytes()).unwrap();
    packed.finish().unwrap()
}

fn steps() -> String {
    (0..5000_u64).map(|step| format!("step {step} loss {}\n", step * step % 9973)).collect()
}

fn explain(log: impl AsRef<[u8]>) -> Run {
    let machine = Machine::bare();
    machine.run(&["explain", "--no-probe", "--json", &machine.write("a.log", log)])
}

#[test]
fn a_cut_archive_is_read_as_far_as_it_goes() {
    let whole = packed(&format!("start\n{ERROR}{}", steps()));
    let padded = [&whole[..], &[0; 512]].concat();
    for log in [&whole[..whole.len() / 10], &whole[..whole.len() - 3], &padded] {
        let run = explain(log);
        let first = &run.json()["matches"][0];
        assert_eq!(
            (&first["code"], &first["line_number"]),
            (&"no-kernels-for-gpu".into(), &2.into())
        );
        assert!(run.code == 0 && run.stderr.contains("only its start was read"), "{run:?}");
    }
    assert_eq!(explain(&whole).stderr, "");
    let late = packed(&(steps() + ERROR));
    explain(&late[..late.len() / 2])
        .refused("cut short or damaged, and its start has no known error");
}

#[test]
fn a_cut_archive_of_requirements_is_still_refused() {
    let (machine, whole) = (Machine::bare(), packed("torch\nnumpy\n"));
    let file = machine.write("r.txt.gz", &whole[..whole.len() - 9]);
    machine.run(&["--no-probe", "-r", &file]).refused("r.txt.gz");
}

#[test]
fn a_long_run_of_nuls_is_passed_over() {
    let nuls = "\0".repeat(17 << 20);
    for (log, line) in [(format!("{nuls}{ERROR}"), 1), (format!("a\n{ERROR}b{nuls}\nc"), 2)] {
        let first = explain(log).json()["matches"][0].take();
        assert_eq!((&first["line"], &first["line_number"]), (&ERROR.trim().into(), &line.into()));
    }
    Machine::bare().run(&["explain", "--no-probe", "/dev/zero"]).refused("of NUL bytes");
}
