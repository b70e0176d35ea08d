use std::sync::LazyLock;

use serde::Deserialize;

use super::*;
use crate::report::errors::{self, ErrorLibrary};
use crate::snapshot::Snapshot;

static MATRIX: LazyLock<Matrix> = LazyLock::new(|| Matrix::load(None).unwrap());

fn codes_of(scan: &Scan) -> Vec<&'static str> {
    let (text, machine) = (Pasted::read(scan.ends(), &MATRIX), Snapshot::unknown());
    let log = Log::new(scan, &text, &machine, &MATRIX);
    ranking::causes(&log).iter().map(|cause| cause.kind.code).collect()
}

fn codes(log: &str) -> Vec<&'static str> {
    codes_of(&LogReader::read(log.as_bytes()))
}

#[test]
fn each_reported_error_has_its_cause_among_the_first_two() {
    #[derive(Deserialize)]
    struct Case {
        id: String,
        log: String,
        /// Any of these is right. None is for a harmless log.
        expect: Vec<String>,
        /// Its text alone does not show its cause.
        #[serde(default)]
        is_undecidable: bool,
    }
    let mut wrong = Vec::new();
    for line in include_str!("../../tests/fixtures/logs.jsonl").lines() {
        let Case { id, log, expect, is_undecidable } = serde_json::from_str(line).unwrap();
        let found = codes(&log);
        let is_named = found.iter().take(2).any(|code| expect.iter().any(|right| right == code));
        if is_undecidable == (is_named || (expect.is_empty() && found.is_empty())) {
            wrong.push(format!("{id}: {found:?}"));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn each_typical_error_leads_back_to_its_code() {
    let mut lost = Vec::new();
    for kind in codes::all() {
        for symptom in kind.symptoms.iter().filter(|symptom| !symptom.is_generic) {
            if !codes(symptom.line).contains(&kind.code) {
                lost.push(format!("{}: {}", kind.code, symptom.line));
            }
        }
    }
    assert_eq!(lost, [""; 0]);
}

#[test]
fn an_error_is_found_wherever_a_long_line_is_cut() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = "no kernel image is available for execution on the device";
    for before in (LogReader::PIECE - error.len()..LogReader::PIECE).step_by(11) {
        for error in [error.to_owned(), error.replace(' ', "_")] {
            let line = "x".repeat(before) + &error + &"x".repeat(3 * LogReader::PIECE);
            std::fs::write(&file, format!("{line}\nend")).unwrap();
            let (mut scan, mut lines) = (LogReader::default(), Vec::<Vec<u8>>::new());
            let read = crate::util::input::for_each_piece(
                file.path(),
                LogReader::PIECE,
                |at, piece, more| {
                    assert!(piece.len() <= 2 * LogReader::PIECE);
                    lines.extend((!more).then(Vec::new));
                    lines[at - 1].extend(piece);
                    scan.push(at, piece, more);
                    Ok(())
                },
            );
            assert!(read.is_ok() && lines == [line.as_bytes(), b"end"]);
            assert_eq!(codes_of(&scan.finish())[0], "no-kernels-for-gpu");
        }
    }
}

#[test]
fn an_error_is_found_wherever_a_batch_ends() {
    let filler = "x".repeat(1023) + "\n";
    for bytes in (0..80).step_by(8) {
        let start = filler.repeat(255) + &"y".repeat(950 + bytes);
        let log = format!("{start}\nno kernel\nimage is available\n{}", filler.repeat(200));
        assert_eq!(codes(&log)[0], "no-kernels-for-gpu");
    }
}

#[test]
fn an_error_is_found_among_lines_that_differ_only_in_numbers() {
    for (line, harmless, harmful, code) in [
        ("CUDA error N", "0", "209", "no-kernels-for-gpu"),
        ("worker ended with exit code N", "0", "137", "host-memory-low"),
        ("NVRM: Xid (PCI:0000:01:00): N, pid=1", "45", "79", "gpu-unhealthy"),
    ] {
        let usual = (line.replace(" N", &format!(" {harmless}")) + "\n").repeat(1000);
        let error = line.replace(" N", &format!(" {harmful}"));
        assert_eq!(codes(&usual), [""; 0]);
        assert_eq!(codes(&format!("{usual}{error}\n{usual}"))[0], code);
    }
}

fn errors(log: &str) -> Vec<&'static str> {
    LogReader::read(log.as_bytes()).errors.iter().map(|(error, _)| error.name).collect()
}

#[test]
fn every_name_of_nvidias_is_found_with_its_causes() {
    for error in errors::all() {
        let log = format!("the call returned {}.", error.name);
        assert_eq!(errors(&log), [error.name]);
        let first = rules::Rule::parse(error.causes).map(|rule| rule.causes[0].code);
        assert_eq!(first.is_some(), !error.causes.is_empty(), "{error}");
        assert!(first.is_some() || codes(&log).is_empty(), "{error}: {:?}", codes(&log));
        assert!(first.is_none_or(|code| codes(&log).contains(&code)), "{error}: {:?}", codes(&log));
    }
}

#[test]
fn every_message_and_number_is_found_after_its_library() {
    for error in errors::all() {
        let start = match error.library {
            ErrorLibrary::CudaDriver => "cuMemAlloc failed:",
            ErrorLibrary::CudaRuntime => "CUDA error:",
            ErrorLibrary::Cublas => "cuBLAS error:",
            ErrorLibrary::Cudnn => "cuDNN error:",
            ErrorLibrary::Nccl => "NCCL error:",
            ErrorLibrary::Nvml => "NVML error:",
            ErrorLibrary::Nvrtc => "NVRTC error:",
            ErrorLibrary::Nvenc => "nvEncInitializeEncoder returned error",
            ErrorLibrary::Xid => "NVRM: Xid (PCI:0000:3b:00):",
        };
        let number = (error.number < 10_000).then(|| error.number.to_string());
        for words in error.messages().map(str::to_owned).chain(number) {
            let scan = LogReader::read(format!("{start} {words}").as_bytes());
            // Two errors may share a number or a message.
            let is_it = |own: &NvidiaError| {
                own.library == error.library
                    && (own.number == error.number || own.messages().any(|own| own == words))
            };
            assert!(scan.errors.iter().any(|(own, _)| is_it(own)), "{error}: {words}");
        }
    }
}

#[test]
fn an_error_counts_once_and_only_where_its_library_is_clear() {
    for (log, found) in [
        ("CUDA error: out of memory", &["cudaErrorMemoryAllocation"][..]),
        ("CUDA_ERROR_OUT_OF_MEMORY: out of memory", &["CUDA_ERROR_OUT_OF_MEMORY"]),
        ("cuda runtime error (8) : invalid device function", &["cudaErrorInvalidDeviceFunction"]),
        ("CUDA error 38", &["cudaErrorNoDevice"]),
        ("cudaMalloc returned (0x2)", &["cudaErrorMemoryAllocation"]),
        ("Failed to initialize NVML: Unknown Error", &["NVML_ERROR_UNKNOWN"]),
        ("OpenEncodeSessionEx failed: out of memory (10)", &["NV_ENC_ERR_OUT_OF_MEMORY"]),
        (
            "called `unwrap()` on an `Err` value: InvalidPtx, src/cuda.rs:3",
            &["cudaErrorInvalidPtx"],
        ),
        ("error initializing NVML: ERROR_LIBRARY_NOT_FOUND", &["NVML_ERROR_LIBRARY_NOT_FOUND"]),
        ("FileNotFoundError: cuda.txt", &[]),
        ("Illegal address in cuCtxSynchronize()", &["cudaErrorIllegalAddress"]),
        ("make: *** [Makefile:2: test_cuda] Error 2", &[]),
        ("pulling nvidia/cuda:12.6.3: invalid argument", &[]),
        ("CUDA Error: Invalid argument", &["cudaErrorInvalidValue"]),
        ("usb 1-1: device not ready", &[]),
        ("sort: out of memory", &[]),
        ("error 209, exit code 700", &[]),
        ("maxid 79, txid=48", &[]),
        ("CUDA error: 2027-01-02 was the day", &[]),
        ("/opt/cuda/run.sh: invalid argument", &[]),
        ("cuda_init: open: Operation not permitted", &[]),
        ("HIP error: invalid device function", &[]),
    ] {
        assert_eq!(errors(log), found, "{log}");
    }
}

#[test]
fn the_innermost_error_outranks_its_wrapper() {
    for (log, first) in [
        (
            "NCCL error: unhandled cuda error\nLast error: Cuda failure 2 'out of memory'",
            "vram-low",
        ),
        (
            "nvidia-container-cli: initialization error: cuda error: unknown error",
            "cuda-init-failed",
        ),
        (
            "nvidia-container-cli: nvml error: driver/library version mismatch",
            "driver-library-mismatch",
        ),
        ("CUDNN_STATUS_EXECUTION_FAILED\nCUDA error: misaligned address", "program-error"),
        ("Failed to initialize NVML: could not load NVML library", "driver-missing"),
    ] {
        assert_eq!(codes(log)[0], first, "{log}");
    }
}

#[test]
fn a_part_with_a_complaint_is_read_in_any_words() {
    for (log, first) in [
        ("Oops: we couldn't locate a working NVCC on this system", "nvcc-missing"),
        ("[Errno 2] No such file or directory: '/opt/sdk-9/bin/ptxas'", "ptxas-missing"),
        ("fatal error: cuda_runtime.h: No such file or directory", "nvcc-missing"),
        ("zorp was built without GPU support", "cpu-only-build"),
        ("Render stopped: not enough video memory", "vram-low"),
        ("Your compute capability is too low", "no-kernels-for-gpu"),
        ("Please upgrade your NVIDIA driver.", "driver-too-old"),
        ("cannot open /dev/nvidiactl", "driver-not-loaded"),
        ("0/3 nodes are available: 3 Insufficient nvidia.com/gpu.", "too-few-gpus"),
        ("nvidia-container-cli: some new error: in new words", "container-runtime-broken"),
        ("Unable to create EGL context", "graphics-unavailable"),
        ("[av1_nvenc @ 0x55] some new call failed", "video-unavailable"),
        ("Error: failed to find the fast shiny GPU", "driver-missing"),
        ("Could not find\ncuDNN", "cudnn-missing"),
        ("  No CMAKE_CUDA_COMPILER could be found.", "nvcc-missing"),
        ("Error: this requires CUDA 11.8 or newer", "cuda-mismatch"),
        ("if I run it I get: no CUDA devices found", "no-gpu"),
        ("Exception: no usable GPU", "driver-missing"),
    ] {
        assert_eq!(codes(log).first(), Some(&first), "{log}");
    }
}

#[test]
fn a_part_and_a_complaint_that_do_not_belong_together_say_nothing() {
    for log in [
        "no GPU layers were named",
        "CUDA graphs are not supported for this model",
        "cannot open /opt/cuda/samples/data.txt",
        "No such file or directory: 'weights_gpu.pt'",
        "barracuda not found",
        "The plug-in for Vulkan not found",
        "ffmpeg -c:v h264_nvenc a.mp4 || echo failed",
        "[Warning] Using sparse features with CUDA is not supported.",
        "0.01.360 W opencl: unsupported GPU",
        "export NCCL_ASYNC_ERROR_HANDLING=1",
        "AttributeError: 'list' object has no attribute 'cuda'",
        "CUDA_VISIBLE_DEVICES is not set",
        "python main.py --no-cuda",
        "test_x SKIPPED (requires CUDA)",
        "CUDA Runtime 12.1 or newer is recommended",
        "Use Vulkan: no\ncuDNN: yes",
        "Flash attention is not available, using SDPA",
        "Segmentation fault (core dumped)",
        "CMake Warning at a.txt:3:\n  Policy X is not set.\n  CUDA not found.\n-- Configuring done",
        "Found CUDA\nlibfoo not found",
        "The config was not found. CUDA is fine.",
        "    raise RuntimeError('CUDA not found')",
        "-- Looking for cudnn.h - not found",
    ] {
        assert_eq!(codes(log), [""; 0], "{log}");
    }
}

#[test]
fn a_warning_does_not_count_if_the_program_ended_for_another_reason() {
    let warning = "UserWarning: CUDA is not available";
    assert!(!codes(warning).is_empty());
    assert_eq!(codes(&format!("{warning}\nKeyError: 'rank'")), [""; 0]);
    assert!(!codes(&format!("KeyError: 'rank'\n{warning}")).is_empty());
    // No GPU is a usual reason for an empty list.
    assert!(!codes(&format!("{warning}\nIndexError: list index out of range")).is_empty());
    assert!(!codes("Warning: CUDA warning: misaligned address\nKeyError: 1").is_empty());
    assert!(!codes("RuntimeError: CUDA is not available\nKeyError: 'rank'").is_empty());
}

#[test]
fn a_line_is_unrecognized_only_if_something_about_a_gpu_failed() {
    let count = |log: &str| LogReader::read(log.as_bytes()).unrecognized.len();
    for log in ["NVRM: Xid (PCI:0000:01:00): 998, pid=1", "cuDNN error 77", "GPU task failed"] {
        assert_eq!(count(log), 1, "{log}");
    }
    for log in ["CUDA error: no error", "KeyError: 'gpu'", "ssh to gpu01: Connection refused"] {
        assert_eq!(count(log), 0, "{log}");
    }
}

#[test]
fn noise_hides_only_itself_in_a_log_that_lost_its_line_breaks() {
    let noise = "Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot \
                 open shared object file. ";
    let filler = "step done. ".repeat(60);
    assert_eq!(codes(&[noise, &filler, noise].concat()), [""; 0]);
    assert_eq!(codes(&[noise, &filler, "CUDA out of memory"].concat())[0], "vram-low");
}

#[test]
fn the_tables_use_only_codes_signs_and_values_that_exist() {
    let table = &*rules::TABLE;
    let advice = || fixes::TABLE.fix.iter().chain(table.remedies.values().flat_map(|own| &own.fix));
    let leanings = || table.likelier.iter().chain(&table.unlikely).chain(&table.impossible);
    let lists =
        leanings().map(|(codes, _)| codes).chain(fixes::TABLE.fix.iter().map(|own| &own.codes));
    for code in lists.flat_map(|codes| codes.split(' ')) {
        assert!(codes::find(code).is_ok(), "{code}");
    }
    let source =
        [include_str!("details.rs"), include_str!("values.rs"), include_str!("memory/phase.rs")]
            .concat();
    let is_in_code = |name: &str| {
        source.contains(&format!("\"{name}\"")) || source.contains(&format!("<{name}>"))
    };
    let conditions = advice().map(|own| &own.when).chain(leanings().map(|(_, when)| when));
    for when in conditions.chain(table.remedies.values().map(|own| &own.when)) {
        for sign in when.split([' ', '|', '!']).filter(|sign| !sign.is_empty()) {
            let sign = sign.trim_start_matches("line-");
            let is_later =
                sign.strip_prefix("later-").is_some_and(|own| table.later.contains_key(own));
            assert!(table.signs.contains_key(sign) || is_later || is_in_code(sign), "{sign}");
        }
    }
    for name in advice().flat_map(|own| own.text.split(['{', '}']).skip(1).step_by(2)) {
        assert!(is_in_code(name), "{name}");
    }
}
