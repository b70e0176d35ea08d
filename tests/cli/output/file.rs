//! `--output` loses nothing: no input, no earlier report, and no other rank's.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::support::*;

fn read(machine: &Machine, file: &str) -> String {
    fs::read_to_string(machine.path(file)).unwrap()
}

fn names_in(machine: &Machine, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(machine.path(folder)).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|one| one.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

/// Runs a shell line in which `"$0"` is the program.
fn in_shell(machine: &Machine, line: &str) -> Run {
    let line = format!("PATH=$PATH:/usr/bin:/bin; {line}");
    Run::of(machine.command_for("/bin/sh").args(["-c", &line, BINARY]))
}

#[test]
fn no_file_that_was_read_or_named_is_written_over() {
    let machine = with_torch();
    machine.model("m", llama(), 1000).gguf("m.gguf", "llama", llama_settings(), &[("w", 64)]);
    machine.write("r.txt", "-r base.txt\n-c pins.txt");
    machine.write("base.txt", "torch");
    machine.write("pins.txt", "numpy<2");
    machine.write("tables/cuda.toml", "# ours");
    machine.write("a.log", "CUDA error: out of memory");
    machine.script("tool", "true");
    machine.ptxas("bin/ptxas", "12.2.140", "89");
    machine.link("soft", "base.txt");
    fs::hard_link(machine.path("base.txt"), machine.path("hard")).unwrap();
    for (words, file) in [
        ("--model m.gguf", "m.gguf"),
        ("--model m.gguf --skip model", "m.gguf"),
        ("--model m", "m/model.safetensors"),
        ("--model m", "m/config.json"),
        ("-r r.txt", "base.txt"),
        ("recommend -r r.txt", "pins.txt"),
        ("-r r.txt", "soft"),
        ("-r r.txt", "hard"),
        ("--program tool", "tool"),
        ("matrix --compat tables", "tables/cuda.toml"),
        ("explain a.log", "m/../a.log"),
        ("check", "env/bin/python"),
        ("check", "bin/ptxas"),
        ("snapshot", "env/site/torch/version.py"),
    ] {
        let before = fs::read(machine.path(file)).unwrap();
        let run = machine.run(&Vec::from_iter(words.split(' ').chain(["--output", file])));
        assert_eq!(fs::read(machine.path(file)).unwrap(), before, "{words} {file}");
        run.refused("it is an input too");
    }
    in_shell(&machine, r#""$0" explain - --output a.log <a.log"#).refused("it is an input too");
    machine.run(&["--output", "m.gguf"]).refused("it is not a text file");
}

#[test]
fn in_a_models_folder_only_a_report_is_replaced() {
    let machine = Machine::healthy();
    machine.model("m", llama(), 1000).write("m/tokenizer.json", "{}");
    machine.run(&["--model", "m", "--output", "m/tokenizer.json"]).refused("may need it");
    assert_eq!(read(&machine, "m/tokenizer.json"), "{}");
    for _ in 0..2 {
        assert_eq!(machine.run(&["--model", "m", "--output", "m/report.txt"]).code, 0);
    }
}

#[test]
fn run_replaces_nothing_but_a_report_and_starts_the_job_all_the_same() {
    let machine = Machine::healthy();
    machine.script("inner.sh", "echo started");
    machine.script("start.sh", "name=inner; ./$name.sh");
    let before = read(&machine, "inner.sh");
    for command in [&["./inner.sh"][..], &["/bin/sh", "-c", "cd . && ./inner.sh"], &["./start.sh"]]
    {
        let run = machine.run(&[&["run", "--output", "inner.sh", "--"], command].concat());
        assert_eq!((run.code, run.stdout.as_str()), (0, "started\n"), "{run:?}");
        assert!(run.stderr.contains("warning: the report was not saved: inner.sh"), "{run:?}");
        assert_eq!(read(&machine, "inner.sh"), before);
    }
}

#[test]
fn run_replaces_its_report_of_any_form_on_every_start() {
    let machine = Machine::with(driver535().gpu(rtx4090().free_mib(900)));
    machine.write("report", "");
    for form in
        ["--json", "--format=markdown", "-v", "--format=text", "-q", "-q --gpus=2", "--json"]
    {
        let before = read(&machine, "report");
        let run = in_shell(
            &machine,
            &format!(r#""$0" run --warn-only {form} --output report cat report"#),
        );
        assert!(!run.stderr.contains("not saved") && run.stdout != before, "{form}: {run:?}");
        assert_eq!(run.stdout, read(&machine, "report"));
    }
}

#[test]
fn a_save_that_fails_keeps_the_old_report_and_stops_no_job() {
    let machine = Machine::healthy();
    machine.place("out/r.json");
    machine.run(&["--output", "out/r.json"]);
    let before = read(&machine, "out/r.json");
    let limited =
        |words| in_shell(&machine, &format!(r#"ulimit -f 1; "$0" --output out/r.json {words}"#));
    assert_eq!(limited("--gpus 2").code, 2);
    assert_eq!(limited("run echo started").stdout, "started\n");
    assert_eq!(
        (read(&machine, "out/r.json"), names_in(&machine, "out")),
        (before, vec!["r.json".into()])
    );
    for file in ["/dev/full", "absent/r.json", "out", "unread"] {
        let line = format!(
            r#"mkfifo unread; "$0" run --warn-only --timeout 2 --output {file} echo started"#
        );
        let run = in_shell(&machine, &line);
        assert!(run.stdout == "started\n" && run.stderr.contains("not saved"), "{run:?}");
    }
}

#[test]
fn a_file_is_replaced_in_one_step_and_keeps_its_links_and_its_mode() {
    let machine = Machine::healthy();
    let file = machine.write("out/r.json", "pending");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
    let reader = fs::File::open(&file).unwrap();
    machine.link("latest.json", "out/r.json");
    machine.link("next.json", "out/new.json");
    for (link, file) in [("latest.json", "out/r.json"), ("next.json", "out/new.json")] {
        assert_eq!(machine.run(&["--output", link]).code, 0);
        assert!(machine.path(link).is_symlink() && read(&machine, file).starts_with("{\"schema\""));
    }
    assert_eq!(std::io::read_to_string(reader).unwrap(), "pending");
    let mode = |file: &str| fs::metadata(machine.path(file)).unwrap().mode() & 0o777;
    assert_eq!((mode("out/r.json"), mode("out/new.json")), (0o640, mode(&machine.write("a", ""))));
    assert_eq!(names_in(&machine, "out"), ["new.json", "r.json"]);
}

#[test]
fn a_stream_is_written_to_and_not_replaced() {
    let mut machine = Machine::healthy();
    machine.set("RANK", "1").link("log-link", "/dev/stdout");
    for line in [
        r#""$0" snapshot --output /dev/stdout"#,
        r#""$0" snapshot --output log-link"#,
        r#"mkfifo fifo; cat fifo & "$0" snapshot --output fifo; wait"#,
        r#"exec 3>held 4<held; "$0" snapshot --output /dev/fd/3; cat <&4"#,
    ] {
        assert_eq!(in_shell(&machine, line).json()["schema"], 1, "{line}");
    }
    let line = r#"{ echo before; "$0" run --json --output /dev/stdout echo after; } >job.log"#;
    in_shell(&machine, line);
    let log = read(&machine, "job.log");
    assert!(log.starts_with("before\n{\"schema\"") && log.ends_with("}\nafter\n"), "{log}");
}

#[test]
fn each_rank_keeps_its_report_and_one_that_failed_fails_the_summary() {
    let launchers = [
        "LOCAL_RANK=# LOCAL_WORLD_SIZE=3",
        "OMPI_COMM_WORLD_LOCAL_RANK=# OMPI_COMM_WORLD_LOCAL_SIZE=3",
        "SLURM_PROCID=# SLURM_LOCALID=# SLURM_STEP_TASKS_PER_NODE=3 SLURM_STEP_ID=0",
        // One task on each of three machines that share a disk.
        "SLURM_PROCID=# SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=1(x3) CUDA_VISIBLE_DEVICES=#",
    ];
    for (variables, full) in launchers.into_iter().zip([0, 1, 2, 1]) {
        let gpus = (0..3).map(|gpu| if gpu == full { h100().free_mib(4000) } else { h100() });
        let machine = Machine::with(gpus.fold(driver580(), |driver, gpu| driver.gpu(gpu)));
        for (folder, words) in [("check", &["check"][..]), ("run", &["run", "/bin/true"])] {
            let file = machine.place(&format!("{folder}/r.json"));
            for rank in ["0", "1", "2"] {
                let variables = variables.replace('#', rank);
                let mut command = machine.command(&[words[0], "--min-vram", "70GiB", "--output"]);
                command.envs(variables.split(' ').filter_map(|pair| pair.split_once('=')));
                Run::of(command.arg(&file).args(&words[1..]));
            }
            assert_eq!(names_in(&machine, folder), ["r.json", "r.rank1.json", "r.rank2.json"]);
            let summary = in_shell(&machine, &format!(r#""$0" summarize --json {folder}/*.json"#));
            assert_eq!((summary.code, &summary.json()["reports"]), (1, &3.into()), "{variables}");
        }
    }
}
