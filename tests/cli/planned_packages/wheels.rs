use std::io::Write;

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use super::*;

const TAGS: &str = "py3-none-any";

/// A wheel with these requirements, and each file with its C and the libraries that it needs.
fn wheel(machine: &Machine, name: &str, requires: &str, files: &[(&str, &str, &[&str])]) -> String {
    let build = |(file, code, needed): &(&str, &str, &[&str])| {
        let built = machine.place(&format!("built/{file}"));
        machine.library_needing(&built, code, needed);
        ((*file).to_owned(), std::fs::read(built).unwrap())
    };
    pack(machine, name, TAGS, requires, files.iter().map(build).collect())
}

fn pack(
    machine: &Machine,
    name: &str,
    tags: &str,
    requires: &str,
    files: Vec<(String, Vec<u8>)>,
) -> String {
    let path = machine.place(&format!("wheels/{name}-{tags}.whl"));
    let mut zip = zip::ZipWriter::new(std::fs::File::create(&path).unwrap());
    zip.start_file(format!("{name}.dist-info/METADATA"), SimpleFileOptions::default()).unwrap();
    writeln!(zip, "Metadata-Version: 2.1").unwrap();
    for requirement in requires.split(' ') {
        writeln!(zip, "Requires-Dist: {requirement}").unwrap();
    }
    for (file, bytes) in files {
        zip.start_file(format!("module/{file}"), SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap();
    path.to_str().unwrap().to_owned()
}

/// `_C.pyd`, which takes `entry` from `c10.dll` and from `cudart64_12.dll`. It is laid out here, so
/// that the tests need no compiler for Windows. Each address is also its offset in the file.
fn windows_module(targets: &str) -> (String, Vec<u8>) {
    const IMPORTS: u32 = 0x200;
    const KERNELS: u32 = 0x300;
    let (slots, symbol, names) = (IMPORTS + 0x40, IMPORTS + 0x50, [IMPORTS + 0x60, IMPORTS + 0x70]);
    let kernels = fatbin(targets, [8, 1]);
    let numbers = |all: &[u32]| Vec::from_iter(all.iter().flat_map(|one| one.to_le_bytes()));
    let section = |name: &[u8], at, size| [name, &numbers(&[size, at, size, at])].concat();
    let mut file = vec![0; KERNELS as usize];
    let mut put = |at: u32, bytes: &[u8]| file[at as usize..][..bytes.len()].copy_from_slice(bytes);
    put(0, b"MZ");
    put(0x3c, &numbers(&[0x40]));
    // For x86-64, with two sections.
    put(0x40, b"PE\0\0\x64\x86\x02\0");
    // A 64-bit optional header with two directories, of which the second is the imports.
    put(0x54, b"\x80\0\0\0\x0b\x02");
    put(0xc4, &numbers(&[2, 0, 0, IMPORTS, 60]));
    put(0xd8, &section(b".idata\0\0", IMPORTS, KERNELS - IMPORTS));
    put(0x100, &section(b".nv_fatb", KERNELS, kernels.len() as u32));
    put(IMPORTS, &names.map(|name| numbers(&[slots, 0, 0, name, slots])).concat());
    put(slots, &numbers(&[symbol]));
    put(symbol, b"\0\0entry");
    put(names[0], b"c10.dll");
    put(names[1], b"cudart64_12.dll");
    ("_C.pyd".to_owned(), [file, kernels].concat())
}

/// What `tools/refresh` gets.
fn facts(machine: &Machine, wheel: &str, platform: &str) -> Value {
    let run = machine.run(&["__wheel-facts", wheel, platform]);
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"))
}

fn row(machine: &Machine, wheel: &str) -> Value {
    facts(machine, wheel, &format!("linux-{}", std::env::consts::ARCH))["row"].take()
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

#[test]
fn a_windows_wheel_is_read_on_linux() {
    let machine = Machine::bare();
    let files = vec![windows_module("sm_80")];
    let wheel = pack(&machine, "fast_ops-1.0", "py3-none-win_amd64", "torch==2.3.1", files);
    let specs = format!("{wheel} torch==2.3.1+cu121");
    described("os=windows gpu=A100", &specs).expect(&[]);
    described("os=windows gpu=T4", &specs).expect(&["fail no-kernels-for-gpu"]);

    let facts = facts(&machine, &wheel, "windows-x86_64");
    assert_eq!(facts["row"]["libraries"], "cudart64_12.dll");
    assert_eq!(facts["torch_imports"], json!(["entry"]));
}

#[test]
fn a_windows_wheels_symbols_are_not_looked_up_in_a_linux_torch() {
    let machine = with_linkable_torch();
    let files = vec![windows_module(TARGETS)];
    let wheel = pack(&machine, "fast_ops-1.0", "py3-none-win_amd64", "torch", files);
    let run = machine.run(&["--json", "--assume", "os=windows", "--for", &wheel]);
    assert!(run.stdout.contains("fast-ops 1.0") && !run.stdout.contains("c10.dll"), "{run:?}");
}

#[test]
fn only_the_binaries_for_the_platform_count() {
    const MACHINE_FIELD: usize = 18;
    let machine = Machine::bare();
    let for_processor = |file: &str, number: u8, targets| {
        let built = machine.place(&format!("built/{file}"));
        machine.library_needing(&built, &kernels_for(targets), &[]);
        let mut bytes = std::fs::read(built).unwrap();
        bytes[MACHINE_FIELD] = number;
        (file.to_owned(), bytes)
    };
    let files = vec![
        for_processor("intel.so", 62, "sm_75"),
        for_processor("arm.so", 183, "sm_90"),
        windows_module("sm_86"),
    ];
    let wheel = pack(&machine, "fast_ops-1.0", TAGS, "numpy", files);
    for (platform, targets) in
        [("linux-x86_64", "sm_75"), ("linux-aarch64", "sm_90"), ("windows-x86_64", "sm_86")]
    {
        assert_eq!(facts(&machine, &wheel, platform)["row"]["targets"], targets);
    }
    machine.run(&["__wheel-facts", &wheel, "macos"]).refused("a wheel and a platform");
}

#[test]
fn copies_and_variants_of_a_module_are_one_part() {
    let machine = Machine::bare();
    let (few, other) = (kernels_for("sm_80 compute_80"), kernels_for("sm_90"));
    let files = [
        ("sm80/ops.abi3.so", &*few, &[][..]),
        ("sm90/ops.abi3.so", &other, &[]),
        ("peers.so", &few, &[]),
        ("peers.so.0", &few, &[]),
    ];
    let row = row(&machine, &wheel(&machine, "fast_ops-1.0", "numpy", &files));
    assert_eq!(row["parts"], json!({"peers": "sm_80 compute_80"}));
}

#[test]
fn only_the_main_file_can_need_a_newer_driver() {
    let machine = Machine::bare();
    let function_for = |of_main: &str| {
        let main = calling(&[IN_TORCH, of_main]) + &kernels_for(TARGETS);
        let on_demand = calling(&["cuGreenCtxCreate"]);
        let files = [
            ("_C.so", &*main, &["libc10.so", "libcudart.so.12", "libcuda.so.1"][..]),
            ("spatial.so", &on_demand, &["libcuda.so.1"]),
        ];
        row(&machine, &wheel(&machine, "fast_ops-1.0", "torch", &files))["driver_function"].take()
    };
    // Every driver for CUDA 12 has this one.
    assert_eq!(function_for("cuTensorMapEncodeTiled"), Value::Null);
    assert_eq!(function_for("cuCtxFromGreenCtx"), "cuCtxFromGreenCtx");
}

#[test]
fn it_brings_only_the_wheels_of_the_libraries_that_it_needs() {
    let machine = Machine::bare();
    let files = [("_C.so", "", &["libnppicc.so.12", "libcublasLt.so.12"][..])];
    let requires = "nvidia-cublas-cu12 nvidia-cutlass-dsl nvidia-npp-cu12";
    let row = row(&machine, &wheel(&machine, "fast_ops-1.0", requires, &files));
    assert_eq!(row["brings"], json!(["nvidia-cublas-cu12", "nvidia-npp-cu12"]));
}

#[test]
fn one_with_a_file_for_each_cuda_has_the_targets_of_all() {
    let machine = Machine::bare();
    let files = [
        ("libbitsandbytes_cuda118.so", &*kernels_for("sm_60"), &[][..]),
        ("libbitsandbytes_cuda128.so", &kernels_for("sm_120"), &[]),
    ];
    let row = row(&machine, &wheel(&machine, "bitsandbytes-0.50.0", "torch", &files));
    assert_eq!(row["targets"], "sm_60 sm_120");
    assert_eq!(row["cuda_files"], json!({"11.8": "sm_60", "12.8": "sm_120"}));
}

#[test]
fn a_release_of_cuda_counts_before_its_bare_major() {
    let machine = Machine::bare();
    let runtime = &["libcudart.so.13"][..];
    let files = [("a.so", &*kernels("compute_90", [9, 0]), runtime), ("b.so", "", runtime)];
    assert_eq!(row(&machine, &wheel(&machine, "fast_ops-1.0", "numpy", &files))["cuda"], "13.0");
}
