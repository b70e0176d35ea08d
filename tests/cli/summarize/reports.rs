use serde_json::{Value, json};

use crate::support::*;

fn report(facts: &str) -> Value {
    described(facts, "").json()
}

fn healthy() -> Value {
    report("gpu=H100 gpus=8 driver=550.54.15 cuda=12.4")
}

fn broken() -> Value {
    report("gpu=H100 gpus=7 driver=535.104.05 cuda=11.2")
}

fn on(host: &str, report: &Value) -> String {
    let mut report = report.clone();
    report["host"] = host.into();
    report.to_string()
}

fn summarize(input: impl AsRef<[u8]>, options: &[&str]) -> Run {
    let machine = Machine::bare();
    let file = std::fs::File::open(machine.write("reports", input)).unwrap();
    Run::of(machine.command(&["summarize"]).args(options).stdin(file))
}

fn cluster() -> Vec<String> {
    let (healthy, broken) = (healthy(), broken());
    (1..=6).map(|n| on(&format!("gpu0{n}"), if n == 4 { &broken } else { &healthy })).collect()
}

#[test]
fn hosts_are_grouped_by_finding_and_odd_facts_stand_out() {
    let run = summarize(cluster().join("\n"), &[]);
    let text = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for row in [
        "ptxas-too-old FAIL 1 gpu04",
        "ready ok 5 gpu[01-03,05-06]",
        "driver differs 1 gpu04: 535.104.05, but 5 hosts have 550.54.15",
        "gpus differs 1 gpu04: 7, but 5 hosts have 8",
        "Fix:",
        "Not ready: 1 of 6 hosts. No GPU was tested on 5 ready hosts.",
    ] {
        assert!(text.contains(row), "no '{row}' in\n{}", run.stdout);
    }
    assert_eq!(run.code, 1);
    assert_eq!(summarize(cluster().join("\n"), &["--ignore", "ptxas-too-old"]).code, 0);
    let quiet = summarize(on("a", &healthy()), &["-q"]);
    assert_eq!((quiet.code, quiet.stdout.as_str()), (0, ""));
}

#[test]
fn frameworks_and_nccl_are_compared() {
    let with = |host, torch: &str, nccl: &str| {
        let mut report = healthy();
        let libraries = json!([{"component": "nccl", "chosen": {"version": nccl}}]);
        report["machine"]["frameworks"] =
            json!([{"id": "torch", "version": torch, "libraries": libraries}]);
        on(host, &report)
    };
    let input =
        [with("a", "2.4.0", "2.20.5"), with("b", "2.4.0", "2.18.1"), with("c", "2.3.1", "2.20.5")];
    let differences = summarize(input.join("\n"), &["--json"]).json()["differences"].take();
    assert_eq!(differences[0]["fact"], "nccl");
    assert_eq!(differences[0]["values"][1], json!({"value": "2.18.1", "hosts": ["b"]}));
    assert_eq!(differences[1]["values"][1], json!({"value": "2.3.1", "hosts": ["c"]}));
}

/// One line of each host in turn.
fn shuffled(hosts: Vec<Vec<String>>) -> Vec<String> {
    let longest = hosts.iter().map(Vec::len).max().unwrap();
    (0..longest)
        .flat_map(|line| hosts.iter().filter_map(move |host| host.get(line).cloned()))
        .collect()
}

fn pieces(line: &str, length: usize) -> Vec<String> {
    line.as_bytes().chunks(length).map(|piece| String::from_utf8(piece.into()).unwrap()).collect()
}

#[test]
fn every_way_of_collecting_reports_gives_the_same_summary() {
    let reports = cluster();
    let plain = reports.join("\n");
    let indented = |report: &str| format!("{:#}", serde_json::from_str::<Value>(report).unwrap());
    let labelled = |label: &str, cut: &dyn Fn(&str) -> Vec<String>| {
        let lines = |(rank, report): (usize, &String)| {
            let label = label.replace('#', &(rank * 3).to_string());
            cut(report).iter().map(|line| format!("{label}{line}")).collect()
        };
        shuffled(reports.iter().enumerate().map(lines).collect()).join("\n").into_bytes()
    };
    let at_snapshot = |report: &str| {
        let (before, after) = report.split_at(report.rfind("{\"schema\"").unwrap());
        vec![before.to_owned(), after.to_owned()]
    };
    let expected = summarize(&plain, &["--json"]).json();
    for input in [
        labelled("#: ", &|report| pieces(report, 1024)),
        labelled("#: ", &|report| pieces(report, 7)),
        labelled("#: ", &at_snapshot),
        labelled("node#: ", &|report| vec![report.to_owned()]),
        labelled("[1,#]<stdout>:", &|report| vec![report.to_owned()]),
        labelled("node#: ", &|report| indented(report).lines().map(str::to_owned).collect()),
        reports.iter().map(|report| indented(report)).collect::<String>().into_bytes(),
        reports.concat().into_bytes(),
        format!("[{}]", reports.join(",")).into_bytes(),
        format!("\u{feff}{}\r\n\r\n", plain.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let start = String::from_utf8_lossy(&input[..60]).into_owned();
        assert_eq!(summarize(input, &["--json"]).json(), expected, "{start}");
    }
    let machine = Machine::bare();
    let files =
        [machine.write("a", reports[..2].join("\n")), machine.write("b", reports[2..].join("\n"))];
    assert_eq!(machine.run(&["summarize", "--json", &files[0], &files[1]]).json(), expected);
}

#[test]
fn pieces_that_slurm_mixed_find_their_own_reports() {
    let reports =
        [("a", "550.54.15"), ("b", "550.90.07"), ("c", "550.54.15")].map(|(host, driver)| {
            let mut machine = Machine::bare();
            let mut snapshot =
                report(&format!("gpu=H100 gpus=8 driver={driver}"))["machine"].take();
            snapshot["host"]["name"] = host.into();
            let file = machine.write("snapshot", snapshot.to_string());
            machine.set("SLURM_STEP_ID", "0").check(&["--from", &file]).stdout
        });
    let expected = summarize(reports.concat(), &["--json"]).json();
    assert_eq!(expected["differences"][0]["values"][1]["hosts"], json!(["b"]));
    let [a, b, c] = reports.map(|report| pieces(&report, 1024));
    // The second line of this order is valid JSON, with one host's name and another's facts.
    let deceptive = [&b[..1], &c[..], &a[..1], &b[1..], &a[1..]].concat();
    for order in [deceptive, shuffled(vec![a, b, c])] {
        assert_eq!(summarize(order.concat(), &["--json"]).json(), expected);
    }
}

#[test]
fn what_cannot_be_read_is_counted_and_a_cut_failure_still_fails() {
    let (healthy, broken) = (on("a", &healthy()), on("b", &broken()));
    let noise = "{open\nsrun: job 7 queued\n\n{'a': 1}";
    let run = summarize([noise, &healthy[..500], &healthy, &healthy].join("\n"), &[]);
    assert!(run.stdout.contains("Could not read 1 report and 3 other lines."), "{run:?}");
    assert!(run.code == 0 && run.stdout.contains("1 host, from 2 reports"), "{run:?}");
    assert_eq!(summarize([&healthy[..500], &healthy].join("\n"), &["--strict"]).code, 1);

    let run = summarize([&broken[..500], &healthy].concat(), &["--json"]);
    assert_eq!((run.code, &run.json()["not_ready"]), (1, &json!(["b"])));
    summarize(noise, &[]).refused("no report could be read");
    summarize("", &[]).refused("no report could be read");
    Machine::bare().run(&["summarize", "absent.json"]).refused("absent.json");
    Machine::bare().run(&["summarize", "/dev/zero"]).refused("longer than the limit");
}

#[test]
fn an_empty_file_is_a_lost_report() {
    let machine = Machine::bare();
    let files = [machine.write("a.json", on("a", &healthy())), machine.write("killed.json", "")];
    let run = machine.run(&["summarize", "--strict", &files[0], &files[1]]);
    assert!(run.code == 1 && run.stdout.contains("killed.json"), "{run:?}");
}

#[test]
fn a_repeated_host_is_ready_only_if_it_always_was() {
    let run = summarize([on("a", &broken()), on("a", &healthy())].join("\n"), &["--json"]);
    assert_eq!(
        (run.code, &run.json()["ready"], &run.json()["reports"]),
        (1, &json!([]), &json!(2))
    );
}

#[test]
fn a_hosts_name_stays_text() {
    let run = summarize(on("a\u{1b}[2J", &broken()), &["--color", "always"]);
    assert!(run.stdout.contains("a\\u{1b}[2J") && !run.stdout.contains("\u{1b}[2J"));
}

#[test]
fn each_host_is_checked_against_the_jobs_needs() {
    let reports = on("a", &report("gpu=H100 gpus=8 vram=80g free-vram=79g driver=550.54.15"));
    let met = ["--gpus", "8", "--min-vram", "70GiB", "--require", "driver>=550"];
    assert_eq!(summarize(&reports, &met).code, 0);
    for (option, value, code) in [
        ("--gpus", "16", "too-few-gpus"),
        ("--min-vram", "900GiB", "vram-low"),
        ("--require", "driver>=999", "requirement-unmet"),
    ] {
        let run = summarize(&reports, &[option, value]);
        assert!(run.code == 1 && run.stdout.contains(code) && run.stderr.is_empty(), "{run:?}");
    }
}

#[test]
fn a_labelled_host_without_a_report_is_not_ready() {
    let report = on("gpu1.lab", &healthy());
    let ssh = "gpu2: ssh: connect to host gpu2 port 22: No route to host";
    for (label, line, missing) in [
        ("gpu1: ", ssh, "gpu2"),
        ("", ssh, "gpu2"),
        ("", "pdsh@login: gpu2: ssh exited with exit code 255", "gpu2"),
        ("a: ", "b: bash: cuda-preflight: command not found", "b"),
        ("0: ", " 1: slurmstepd: error: execve(): No such file", "task 1"),
        ("[1,0]<stdout>:", "[1,1]<stderr>:Killed", "task 1"),
    ] {
        let input = format!("{line}\n{label}Welcome\n{label}{report}\nsrun: done\nWarning: late");
        let summary = summarize(&input, &["--json"]).json();
        let lists = [&summary["ready"], &summary["missing"], &summary["not_ready"]];
        assert_eq!(lists, [&json!(["gpu1.lab"]), &json!([missing]), &json!([missing])], "{line}");
        let run = summarize(&input, &[]);
        assert!(run.code == 1 && run.stdout.contains("Not ready: 1 of 2 hosts did not"), "{run:?}");
        // Slurm cannot exclude a task.
        let listed = if missing == "task 1" { "" } else { missing };
        assert_eq!(summarize(&input, &["--list", "not-ready"]).stdout.trim(), listed);
    }
    let both = summarize(format!("{ssh}\ngpu1: {report}"), &["--json", "--expect", "gpu[1-2].lab"]);
    assert_eq!(both.json()["not_ready"], json!(["gpu2.lab"]));
    assert_eq!(summarize(format!("Loading: cuda/12.4\n{report}"), &[]).code, 0);
}

#[test]
fn each_report_without_a_name_is_a_host() {
    let (healthy, broken) = (healthy().to_string(), broken().to_string());
    let run = summarize([&*healthy, &healthy, &broken, &healthy, &healthy].join("\n"), &[]);
    assert!(
        run.stdout.contains("report[1-2,4-5]") && run.stdout.contains("on report3: "),
        "{run:?}"
    );
    assert!(run.stdout.contains("Not ready: 1 of 5 hosts."), "{run:?}");

    let machine = Machine::healthy();
    machine.write("h100.json", &broken);
    machine.write("two", machine.check(&["--redact"]).stdout.repeat(2));
    let summary = machine.run(&["summarize", "--json", "h100.json", "two"]).json();
    assert_eq!(
        [&summary["not_ready"], &summary["ready"]],
        [&json!(["h100"]), &json!(["two", "two#2"])]
    );
}
