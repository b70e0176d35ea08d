use std::io::Write;

use zip::write::SimpleFileOptions;

use super::*;

const TAGS: &str = "py3-none-any";

/// A wheel with these requirements, and each file with its C and the libraries that it needs.
fn wheel(machine: &Machine, name: &str, requires: &str, files: &[(&str, &str, &[&str])]) -> String {
    let path = machine.place(&format!("wheels/{name}-{TAGS}.whl"));
    let mut zip = zip::ZipWriter::new(std::fs::File::create(&path).unwrap());
    zip.start_file(format!("{name}.dist-info/METADATA"), SimpleFileOptions::default()).unwrap();
    write!(zip, "Metadata-Version: 2.1\nRequires-Dist: {requires}\n").unwrap();
    for (file, code, needed) in files {
        let built = machine.place(&format!("built/{file}"));
        machine.library_needing(&built, code, needed);
        zip.start_file(format!("module/{file}"), SimpleFileOptions::default()).unwrap();
        zip.write_all(&std::fs::read(built).unwrap()).unwrap();
    }
    zip.finish().unwrap();
    path.to_str().unwrap().to_owned()
}

fn extension(machine: &Machine, requires: &str, function: &str, targets: &str) -> String {
    let code = calling(&[function]) + &kernels_for(targets);
    wheel(machine, "fast_ops-1.0", requires, &[("_C.so", &code, &["libc10.so", "libcudart.so.12"])])
}

#[test]
fn its_symbols_are_looked_up_in_the_installed_torch() {
    let machine = with_linkable_torch();
    let run =
        machine.check(&["--for", &extension(&machine, "torch", IN_TORCH, TARGETS)]).expect(&[]);
    assert_eq!(
        (run.status("packages"), run.summary("packages")),
        ("pass".into(), "fast-ops 1.0 (planned)".into())
    );

    let broken = extension(&machine, "torch", NOT_IN_TORCH, TARGETS);
    let run = machine.check(&["--for", &broken]).expect(&["fail package-mismatch"]);
    assert!(
        run.finding("package-mismatch")["typical_error"].as_str().unwrap().ends_with(NOT_IN_TORCH)
    );
    machine.write("requirements.txt", format!("./wheels/fast_ops-1.0-{TAGS}.whl\n"));
    machine.check(&["-r", "requirements.txt"]).expect(&["fail package-mismatch"]);
}

#[test]
fn a_symbol_that_another_of_its_libraries_defines_is_not_missed() {
    let machine = with_linkable_torch();
    let user = calling(&[NOT_IN_TORCH]) + &kernels_for(TARGETS);
    let helper = format!("void {NOT_IN_TORCH}(void) {{}}");
    let files = [("_C.so", &*user, &["libc10.so"][..]), ("helper.so", &helper, &[])];
    let run = machine.check(&["--for", &wheel(&machine, "fast_ops-1.0", "torch", &files)]);
    assert_eq!(run.expect(&[]).status("packages"), "pass");
}

#[test]
fn its_pins_kernels_and_cuda_count_on_a_described_machine() {
    let machine = Machine::bare();
    let wheel = extension(&machine, "torch==2.3.1", IN_TORCH, "sm_80");
    let run = described("gpu=A100", &wheel).expect(&[]);
    assert!(run.summary("torch").starts_with("2.3.1+cu121 (planned)"));
    described("gpu=T4", &wheel).expect(&["fail no-kernels-for-gpu"]);
    described("gpu=A100 cuda=none", &format!("{wheel} torch==2.3.1+cu118"))
        .expect(&["fail package-mismatch"]);
}

#[test]
fn one_that_names_no_release_of_torch_is_not_vouched_for() {
    let machine = Machine::bare();
    let wheel = extension(&machine, "torch<2.6", IN_TORCH, "sm_80");
    described("gpu=A100", &wheel).expect(&["warn not-checked"]).says(&["for which torch"]);
}

#[test]
fn a_frameworks_own_wheel_counts_before_the_table() {
    let machine = Machine::bare();
    let files = [("libtorch_cuda.so", &*kernels_for("sm_35 sm_120"), &["libcudart.so.12"][..])];
    let wheel = wheel(&machine, "torch-2.3.1", "numpy", &files);
    described("gpu=A100", &wheel).expect(&["fail no-kernels-for-gpu"]);
}

#[test]
fn nothing_is_unpacked() {
    let mut machine = with_linkable_torch();
    let wheel = extension(&machine, "torch", IN_TORCH, TARGETS);
    machine.set("TMPDIR", machine.text("absent"));
    let run = machine
        .check_under("/usr/bin/prlimit --fsize=0", &["--skip", "host,ptxas", "--for", &wheel]);
    assert_eq!(run.status("packages"), "pass");
}

#[test]
fn a_damaged_or_missing_wheel_is_refused_with_the_cause() {
    let machine = Machine::bare();
    let wheel = extension(&machine, "torch", IN_TORCH, TARGETS);
    let whole = std::fs::read(&wheel).unwrap();
    let check = |bytes: &[u8]| {
        std::fs::write(&wheel, bytes).unwrap();
        machine.run(&["--no-probe", "--json", "--for", &wheel])
    };
    check(&whole[..whole.len() / 2]).refused("not a complete wheel");
    check(b"<html>404</html>").refused("not a complete wheel");
    // No single damaged byte makes it crash.
    for at in (0..whole.len()).step_by(23) {
        let mut bytes = whole.clone();
        bytes[at] ^= 0xff;
        let run = check(&bytes);
        assert!(run.code <= 2 && !run.stderr.contains("panic"), "{at}: {run:?}");
    }
    std::fs::remove_file(&wheel).unwrap();
    machine.run(&["--no-probe", "--for", &wheel]).refused("No such file");
}
