//! `--redact`, `--format` and `--output`.

use serde_json::Value;
use simulated_driver::Gpu;

use crate::support::*;

/// A user with a home, a scratch folder, a job on the GPU, and a UUID in a variable.
fn private(holder: &Sleeper) -> (Machine, Vec<String>) {
    let mut machine =
        Machine::with(driver535().gpu(rtx4090().process(holder.0.id(), Some(20_000))));
    let uuid = machine.check(&[]).fact("/gpus/value/0/uuid").as_str().unwrap()[..12].to_owned();
    machine.toolkit("people/wintermute/cuda", "11.2.67", TARGETS);
    machine.prepend("PATH", "scratch/tmp_wintermute").prepend("PATH", "people/wintermute/cuda/bin");
    machine.set("HOME", machine.text("people/wintermute")).set("CUDA_VISIBLE_DEVICES", &uuid);
    machine.set("NODE_NAME", "lab-7.example.org").set("SLURMD_NODENAME", "lab-7");
    (machine, [&uuid, "wintermute", "lab-7", "sleep"].map(str::to_owned).into())
}

#[test]
fn nothing_private_is_in_any_form_and_the_verdict_stays() {
    let holder = Sleeper::start();
    let (machine, secrets) = private(&holder);
    let plain = machine.check(&[]);
    assert!(secrets.iter().all(|secret| plain.stdout.contains(secret)), "{plain:?}");
    let log =
        format!("lab-7:12 /home/neighbour/a.py {}: out of shared memory", machine.env["HOME"]);
    let log = machine.write("log", format!("{log} CUDA error: out of memory"));
    for words in
        ["-v", "--json", "--format markdown", "snapshot", "recommend", &format!("explain {log}")]
    {
        let run = machine.run(&Vec::from_iter(words.split(' ').chain(["--redact"])));
        let said = run.stdout + &run.stderr;
        assert!(
            !secrets.iter().any(|secret| said.contains(secret)) && !said.contains("neighbour"),
            "{said}"
        );
    }
    assert_eq!(machine.check(&["--redact"]).findings(), plain.findings());
    for form in ["--json", "--format=markdown"] {
        let saved = machine.write("saved", machine.run(&["--redact", form]).stdout);
        assert_eq!(Machine::bare().check(&["--from", &saved]).findings(), plain.findings());
    }
}

#[test]
fn a_saved_machine_keeps_its_findings_without_its_names() {
    let machine = Machine::bare();
    let on_windows = include_str!("../../fixtures/schema-1/windows-report.json");
    for saved in include_str!("../../fixtures/simulated.jsonl").lines().chain([on_windows]) {
        let check = |more: &[&str]| {
            machine.check(&[&["--from", &machine.write("a", saved)], more].concat())
        };
        assert_eq!(check(&["--redact"]).findings(), check(&[]).findings());
    }
    let mut report: Value = serde_json::from_str(on_windows).unwrap();
    report["machine"]["env"]["PATH"] = r"C:\Users\Some One\bin;D:\x".into();
    let run = machine.check(&["--redact", "--from", &machine.write("a", report.to_string())]);
    assert_eq!(run.fact("/env/PATH"), r"C:\Users\user\bin;D:\x");
}

#[test]
fn a_file_gets_the_form_and_the_terminal_the_text() {
    let machine = Machine::healthy();
    let text = machine.run(&[]).stdout;
    for (words, start) in [
        ("--output a --format json", "{\"schema\""),
        ("--output a --json --format markdown", "**The GPU works, "),
        ("--output a.md", "**The GPU works, "),
        ("--output b.JSON", "{\"schema\""),
        ("--output a.txt --color never", "Check "),
    ] {
        let words = Vec::from_iter(words.split(' '));
        assert_eq!(machine.run(&words).stdout, text);
        assert!(
            std::fs::read_to_string(machine.path(words[1])).unwrap().starts_with(start),
            "{words:?}"
        );
    }
    let run = machine.run(&["run", "--output", "r.json", "--", "/bin/echo", "started"]);
    assert!(run.stdout == "started\n" && run.stderr.contains("The GPU works, "), "{run:?}");
    assert_eq!(machine.run(&["summarize", "r.json"]).code, 0);
    assert_eq!(machine.run(&["snapshot", "--output", "s"]).stdout, "");
    machine.check(&["--from", "s"]).expect(&[]);
    assert!(
        machine.run(&["explain", "no-gpu", "--format", "markdown"]).stdout.starts_with("```text\n")
    );
    machine.run(&["run", "--output", "r.txt", "/bin/true"]);
    assert_eq!(std::fs::read_to_string(machine.path("r.txt")).unwrap(), text);
    let run = machine.run(&["--output", "absent/a"]);
    assert!(run.code == 2 && run.stdout == text && run.stderr.contains("absent/a"), "{run:?}");
    machine.run(&["explain", "r.txt", "--output", "./r.txt"]).refused("it is an input too");
    machine.run(&["--from", "s", "--output", "s"]).refused("it is an input too");
}

#[test]
fn markdown_has_the_options_that_replay_it() {
    let mut machine = Machine::healthy();
    machine.set("CUDA_PREFLIGHT_MIN_VRAM", "90GiB");
    let page = machine.run(&["--strict", "--for", "torch<2", "--format", "markdown"]).stdout;
    assert!(page.contains("\n--min-vram 90GiB --for 'torch<2' --skip host --strict\n"), "{page}");
    let again =
        Machine::bare().check(&["--from", &machine.write("a.md", page), "--min-vram=90GiB"]);
    again.expect(&["fail vram-low"]);
}

/// What `explain --redact` quotes of a line.
fn quoted(user: &str, host: &str, line: &str) -> String {
    let mut machine = Machine::bare();
    machine.set("USER", user).set("SLURMD_NODENAME", host);
    let error = "CUDA error: no kernel image is available";
    let run =
        machine.run(&["explain", "--no-probe", "--redact", "--json", &format!("{error} {line}")]);
    run.json()["matches"][0]["line"].as_str().unwrap()[error.len() + 1..].to_owned()
}

#[test]
fn a_name_is_hidden_wherever_it_stands() {
    for (line, hidden) in [
        (
            "mute@box7: on box7. \"BOX7\" box7.lab.org box7",
            "user@host: on host. \"host\" host host",
        ),
        (
            "/mnt/box7/a /data/Mute /s/mute01 /t/x-of-mute",
            "/mnt/host/a /data/user /s/user /t/x-of-user",
        ),
        ("/mnt/c/Users/Some One/a C:\\Users\\Some One", "/mnt/c/Users/user/a C:\\Users\\user"),
        ("GPU-8932F937-D72C 8932f937-d72c-4106-c12f-20bd9faed9f6", "GPU-hidden hidden"),
    ] {
        assert_eq!(quoted("mute", "box7", line), hidden);
    }
    assert_eq!(quoted("a", "test", "x@test test:12 host=test"), "x@host host:12 host=host");
}

#[test]
fn a_word_that_only_looks_like_a_name_stays() {
    let line =
        "/dev/shm /usr/local/cuda /a/site-packages/torch/b GPU-bench, a test of torch: RTX 4090";
    for (user, host) in [("dev", "test"), ("local", "4090"), ("torch", "torch")] {
        assert_eq!(quoted(user, host, line), line);
    }
    let mut machine = Machine::with(driver535().gpu(Gpu::new("NVIDIA H100", (9, 0), 81559)));
    let run = machine.set("SLURMD_NODENAME", "h100").check(&["--redact"]);
    assert_eq!(run.fact("/gpus/value/0/name"), "NVIDIA H100");
}

#[test]
fn errors_and_pasted_tables_lose_their_names_too() {
    let mut machine = Machine::bare();
    machine.run(&["--redact", "--from", "/home/mute/absent"]).refused("/home/user/absent");
    let log = "|   0  NVIDIA A10G   Off | 00000000:00:1E.0 Off |   0 |\n\
        |  0%   30C    P0    58W / 300W |  22000MiB / 23028MiB |      0%      Default |\n\
        |    0   N/A  N/A      4242      C   secret-job      21900MiB |\n\
        torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total \
        capacity of 22.19 GiB of which 100.00 MiB is free. Of the allocated memory 10.00 MiB is \
        allocated by PyTorch, and 1.00 MiB is reserved by PyTorch but unallocated.";
    let words = ["explain", "--no-probe", &machine.write("log", log)];
    assert!(machine.run(&words).stdout.contains("secret-job"));
    assert!(!machine.set("CUDA_PREFLIGHT_REDACT", "1").run(&words).stdout.contains("secret-job"));
}

#[test]
fn a_name_stays_text_in_markdown() {
    let name = "```|<img src=x> @all [a](b)";
    let machine = Machine::with(driver535().gpu(Gpu::new(name, (8, 9), 24564)));
    let page = machine.run(&["--format", "markdown"]).stdout;
    assert!(page.contains(r"\`\`\`\|\<img src=x\> @<!---->all \[a\](b)"), "{page}");
    let again = machine.check(&["--from", &machine.write("a.md", page)]);
    assert_eq!(again.fact("/gpus/value/0/name"), name);
}

#[test]
fn the_person_behind_sudo_and_a_models_owner_lose_their_names() {
    let mut machine = Machine::healthy();
    machine.set("USER", "root").set("SUDO_USER", "wintermute").prepend("PATH", "wintermute/bin");
    machine.model("wintermute-7b", llama(), 1000);
    machine.gguf("ft_wintermute.gguf", "llama", llama_settings(), &[("w", 64)]);
    for (model, shown) in [
        ("wintermute-7b", "user-7b"),
        ("ft_wintermute.gguf", "ft_user"),
        ("wintermute/absent", "user/absent"),
        ("wintermute-absent", "user-absent"),
    ] {
        let run = machine.run(&["--redact", "--json", "--model", model]);
        let said = run.stdout + &run.stderr;
        assert!(said.contains(shown) && !said.contains("wintermute"), "{said}");
    }
}

#[test]
fn a_pod_loses_its_own_name_and_its_nodes() {
    let mut machine = Machine::bare();
    machine.set("KUBERNETES_SERVICE_HOST", "cluster").set("NODE_NAME", "node-7");
    let pod = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let log = format!("CUDA error: out of memory on node-7, me@{}", pod.trim());
    let run = machine.run(&["explain", "--redact", "--json", &log]);
    assert_eq!(run.json()["matches"][0]["line"], "CUDA error: out of memory on host, me@host");
}

#[test]
fn a_summary_loses_the_names_of_every_host() {
    let holder = Sleeper::start();
    let (machine, mut secrets) = private(&holder);
    let mut report = machine.check(&["--min-vram", "20GiB"]).json();
    report["findings"][0]["fix"][0]["command"] = "sbatch --exclude=straylight".into();
    let other = Machine::bare();
    for host in ["straylight", "lab-8"] {
        report["host"] = host.into();
        other.write(&format!("{host}.json"), report.to_string());
    }
    other.write("lab-9.json", "");
    let words = "summarize straylight.json lab-8.json lab-9.json --expect straylight,lab-[8-9]";
    let run = |more: &str| other.run(&Vec::from_iter(words.split(' ').chain(more.split(' '))));
    let plain = run("--json").stdout;
    assert!(plain.contains("wintermute") && plain.contains("sleep (pid"), "{plain}");
    secrets.extend(["straylight".into(), "lab-".into()]);
    for form in ["-v", "--json", "--format markdown", "--list not-ready"] {
        let run = run(&format!("--redact {form}"));
        assert_eq!((run.code, run.stderr.as_str()), (1, ""));
        assert!(!secrets.iter().any(|secret| run.stdout.contains(secret)), "{run:?}");
    }
    let summary = run("--redact --json").json();
    assert_eq!(summary["findings"][0]["hosts"], serde_json::json!(["host1", "host3"]));
    assert_eq!(summary["missing"], serde_json::json!(["host2"]));
}
