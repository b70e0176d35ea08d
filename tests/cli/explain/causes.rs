//! Logs, from public bug reports where they come from a fixture. Their causes are model-labelled.

use serde_json::Value;

use crate::support::*;

pub fn explain(machine: &Machine, log: impl AsRef<[u8]>, options: &[&str]) -> Run {
    let file = machine.write("crash.log", log);
    machine.run(&[&["explain", &file], options].concat())
}

pub fn elsewhere(log: impl AsRef<[u8]>) -> Value {
    explain(&Machine::bare(), log, &["--json", "--no-probe"]).json()
}

pub fn codes(explanation: &Value) -> Vec<&str> {
    explanation["matches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|cause| cause["code"].as_str().unwrap())
        .collect()
}

#[test]
fn the_machine_confirms_one_cause_with_its_fix_and_rules_out_others() {
    const LOG: &str = "Epoch 1\nRuntimeError: No CUDA GPUs are available\n";
    let mut machine = Machine::healthy();
    let matches = explain(&machine, LOG, &["--json"]).json()["matches"].take();
    let hidden =
        matches.as_array().unwrap().iter().find(|one| one["code"] == "gpu-hidden").unwrap();
    assert_eq!((&hidden["confirmed"], &hidden["line_number"]), (&false.into(), &2.into()));
    assert_eq!(elsewhere(LOG)["matches"][0]["confirmed"], Value::Null);

    machine.set("CUDA_VISIBLE_DEVICES", "3");
    let text = explain(&machine, LOG, &[]).stdout;
    assert!(text.contains("CONFIRMED") && text.contains("CUDA_VISIBLE_DEVICES"), "{text}");
    let snapshot = machine.write("snapshot.json", machine.run(&["snapshot"]).stdout);
    let first = explain(&Machine::bare(), LOG, &["--json", "--from", &snapshot]).json()["matches"]
        [0]
    .take();
    assert_eq!((&first["code"], &first["confirmed"]), (&"gpu-hidden".into(), &true.into()));
    assert_eq!(first["line"], "RuntimeError: No CUDA GPUs are available");
}

#[test]
fn a_frameworks_fault_is_not_ruled_out_where_there_is_no_framework() {
    let run = explain(&Machine::healthy(), "CUDA error 209", &["--json"]).json();
    assert_eq!(
        (codes(&run)[0], &run["matches"][0]["confirmed"]),
        ("no-kernels-for-gpu", &Value::Null)
    );
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    const ERROR: &str =
        "RuntimeError: CUDA error: no kernel image is available for execution on the device";
    let plain = elsewhere(ERROR);
    let (head, tail) = ERROR.split_at(32);
    let kernel = "warn 20:21:13.123: StdErr from Kernel Process";
    for log in [
        format!("\u{1b}[0;31m{head}\u{1b}[0m{tail}\r\n").into_bytes(),
        format!("{head}\n{tail}").into_bytes(),
        format!("2026-01-02T03:04:05.678Z {head}\r\n2026-01-02T03:04:05.679Z {tail}").into_bytes(),
        format!("{kernel} {head}\n\n{kernel} {tail}").into_bytes(),
        format!("[rank3]: {head}\n[rank3]: {tail}").into_bytes(),
        format!("│ {head} │\n│ {tail} │").into_bytes(),
        format!(r#"  "text": "ok\n\u001b[31m{head}\n{tail}\n","#).into_bytes(),
        format!(" 10%|#\r 20%|##\r{ERROR}").into_bytes(),
        format!("\u{feff}ok\r\n{ERROR}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [&[0xff, 0x00, 0xc3][..], ERROR.as_bytes()].concat(),
    ] {
        assert_eq!(codes(&elsewhere(&log)), codes(&plain), "{}", String::from_utf8_lossy(&log));
    }
}

#[test]
fn the_earlier_error_comes_first_with_any_line_ending() {
    for end in ["\n", "\r"] {
        let explanation = elsewhere(format!("CUDA out of memory{end}Failed to find C compiler"));
        assert_eq!(codes(&explanation)[..2], ["vram-low", "c-compiler-missing"]);
    }
}

#[test]
fn a_log_with_no_known_fault_says_so() {
    for log in [
        "",
        "ImportError: libGL.so.1: cannot open shared object file",
        "I am new to GPUs, and have an RTX 4090 with CUDA 12.4",
    ] {
        let run = explain(&Machine::healthy(), log, &[]);
        assert!(run.code == 0 && run.stdout.starts_with("This log contains no known"), "{run:?}");
    }
    Machine::bare().run(&["explain", "absent.log"]).refused("absent.log");
    Machine::bare().run(&["explain", "/dev/zero"]).refused("longer than the limit");
    Machine::bare().run(&["explain", "-", "--from", "-"]).refused("both");
}

#[test]
fn a_quoted_line_stays_text_and_shows_the_error() {
    let log = format!(
        "{}\u{7}\u{1b}]0;title CUDA out of memory {}",
        "x ".repeat(5000),
        "y ".repeat(5000)
    );
    let text = explain(&Machine::bare(), log, &["--no-probe", "--color", "always"]).stdout;
    assert!(
        !text.contains('\u{7}')
            && !text.contains("\u{1b}]")
            && text.contains("title")
            && text.len() < 2000,
        "{text}"
    );
}

#[test]
fn the_figures_tell_where_the_memory_went() {
    let old = |total, live, free, reserved| {
        format!(
            "CUDA out of memory. Tried to allocate 4.00 GiB (GPU 0; {total} GiB total capacity; \
             {live} already allocated; {free} GiB free; {reserved} reserved in total by PyTorch)"
        )
    };
    let new = |process, live, idle| {
        format!(
            "CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 79.15 \
             GiB of which 1.10 GiB is free. Including non-PyTorch memory, this process has \
             {process} GiB memory in use. Of the allocated memory {live} GiB is allocated by \
             PyTorch, and {idle} is reserved by PyTorch but unallocated."
        )
    };
    let pool = |mb: u64, live_mb: u64| {
        format!(
            "Created device /device:GPU:0 with {mb} MB memory:  -> device: 0, name: NVIDIA H100 \
             80GB HBM3, pci bus id: 0000:01:00.0\nAllocator (GPU_0_bfc) ran out of memory trying \
             to allocate 256.00MiB (rounded to 268435456)\nLimit:   {}\nInUse:   {}\nMaxInUse: 1",
            mb << 20,
            live_mb << 20
        )
    };
    for (log, cause) in [
        (old("5.81", "0 bytes", "3.94", "0 bytes"), "held-by-others"),
        (old("23.70", "12.00 GiB", "1.50", "21.00 GiB"), "fragmented"),
        (old("23.70", "19.00 GiB", "3.00", "19.50 GiB"), "job-too-large"),
        (old("23.70", "2.00 GiB", "20.00", "2.10 GiB"), "unclear"),
        (new("20.00", "19.00", "300.00 MiB"), "held-by-others"),
        (new("78.00", "60.00", "17.20 GiB"), "fragmented"),
        (new("78.00", "76.50", "700.00 MiB"), "job-too-large"),
        (pool(1500, 1400), "held-by-others"),
        (pool(78_000, 50_000), "fragmented"),
        (pool(78_000, 77_900), "job-too-large"),
        ("CUDA_ERROR_OUT_OF_MEMORY".to_owned(), "unclear"),
    ] {
        let memory = elsewhere(&log)["memory"].take();
        assert_eq!(memory["cause"], cause, "{log}: {memory}");
        assert_eq!(
            memory["message"].as_str().unwrap().contains("Reinstalling will not help"),
            cause == "job-too-large"
        );
        assert_eq!(elsewhere(textwrap::fill(&log, 50))["memory"], memory, "{log}");
    }
    let xla = "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 40000000000 bytes.";
    assert_eq!(
        explain(&Machine::healthy(), xla, &["--json"]).json()["memory"]["cause"],
        "job-too-large"
    );
}

#[test]
fn a_cause_is_not_ruled_out_by_an_unknown_fact_or_by_another_framework() {
    const OLD_DRIVER: &str = "The NVIDIA driver on your system is too old";
    const CPU_TORCH: &str = "Torch not compiled with CUDA enabled";
    for (log, facts, spec, confirmed) in [
        (OLD_DRIVER, "gpu=3090", "torch==2.3.1", None),
        (OLD_DRIVER, "gpu=3090 driver=550.54", "torch==2.3.1", Some(false)),
        (
            "Could not load dynamic library 'libcudnn.so.8'",
            "gpu=3090 driver=550.54",
            "tensorflow==2.10.1",
            None,
        ),
        (
            "libdevice not found at ./libdevice.10.bc",
            "gpu=3090 driver=550.54 cuda=12.4",
            "torch==2.3.1",
            None,
        ),
        (CPU_TORCH, "gpu=3090 driver=550.54", "jax[cuda12]==0.4.30", None),
        (CPU_TORCH, "gpu=3090 driver=550.54", "torch==2.3.1", Some(false)),
    ] {
        let options =
            [&assuming(facts)[..], &["--json", "--assume", "arch=x86_64", "--for", spec]].concat();
        let first = explain(&Machine::bare(), log, &options).json()["matches"][0].take();
        assert_eq!(first["confirmed"].as_bool(), confirmed, "{log} on {facts}: {first}");
    }
}

#[test]
fn what_healthy_machines_print_matches_nothing() {
    for log in [
        "        Double Bit ECC                    : N/A",
        "max locked memory       (kbytes, -l) unlimited",
        "Device: cuda:0 NVIDIA GeForce RTX 4090 : cudaMallocAsync\nFailed to import a node",
        "     12 except torch.cuda.OutOfMemoryError:",
        "-- CUDA architectures default value: sm_52",
        "psycopg2.errors.OutOfMemory: out of shared memory.",
        "NOTE: The SHMEM allocation limit is set to the default of 64MB.",
        "Allocator (GPU_0_bfc) ran out of memory trying to allocate 2GiB. The caller\nindicates \
         that this is not a failure",
    ] {
        assert_eq!(codes(&elsewhere(log)), [""; 0], "{log}");
    }
}

#[test]
fn memory_is_not_blamed_on_others_or_on_the_job_without_evidence() {
    let created = |gpu, mb| format!("Created device /device:GPU:{gpu} with {mb} MB memory:\n");
    let ran_out = |gpu| {
        format!(
            "Allocator (GPU_{gpu}_bfc) ran out of memory trying to allocate 1.00GiB\nSum Total of \
             in-use chunks: 0.80GiB"
        )
    };
    let alone = "CUDA out of memory. Tried to allocate 1.00 GiB. GPU 0 has a total capacity of \
                 23.64 GiB of which 200.00 MiB is free. Process 48213 has 23.43 GiB memory in \
                 use. Of the allocated memory 19.50 GiB is allocated by PyTorch, and 120.00 MiB \
                 is reserved by PyTorch but unallocated.";
    let vllm =
        |free| format!("Free memory on device ({free}/23.64 GiB) on startup is less than desired");
    for (log, cause) in [
        (created(0, 1700) + &ran_out(0), "unclear"),
        (created(0, 21348) + &created(1, 900) + &ran_out(1), "held-by-others"),
        (alone.to_owned(), "job-too-large"),
        (vllm("23.10"), "unclear"),
        (vllm("3.10"), "held-by-others"),
    ] {
        assert_eq!(elsewhere(&log)["memory"]["cause"], cause, "{log}");
    }
}
