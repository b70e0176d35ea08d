use serde_json::{Value, json};

use crate::support::*;

/// One command, on facts that are the same wherever the tests run.
pub struct Case {
    /// Where the command runs. It holds only the case's files.
    reader: Machine,
    snapshot: Option<Value>,
    arguments: Vec<String>,
}

impl Case {
    /// A command that needs no facts.
    pub fn command(arguments: &str) -> Self {
        let mut reader = Machine::bare();
        reader.set("HOME", "/machine/home").env.remove("CUDA_PREFLIGHT_SKIP");
        Self { reader, snapshot: None, arguments: Vec::new() }.with(arguments)
    }

    /// Probes the machine now, and renames its folder `/machine`.
    pub fn on(machine: &Machine) -> Self {
        let folder = machine.text("");
        let text = machine.snapshot().to_string();
        let text = text
            .replace(folder.trim_end_matches('/'), "/machine")
            .replace(&format!("{}-linux-gnu", std::env::consts::ARCH), "x86_64-linux-gnu");
        let snapshot = Some(serde_json::from_str(&text).unwrap());
        Self { snapshot, ..Self::command("--from machine.json") }
    }

    /// A described x86-64 machine: `--assume` for each word of `facts`, `--for` for each of `specs`.
    pub fn assuming(facts: &str, specs: &str) -> Self {
        let described = Self::command(&assuming(&with_arch(facts)).join(" "));
        specs.split_whitespace().fold(described, |case, spec| case.with("--for").with(spec))
    }

    /// Adds each word as an argument. A command goes before the options that are already there.
    pub fn with(mut self, arguments: &str) -> Self {
        self.arguments.extend(arguments.split_whitespace().map(str::to_owned));
        let is_command = |word: &String| ["run", "recommend", "explain"].contains(&word.as_str());
        if let Some(place) = self.arguments.iter().position(is_command) {
            self.arguments[..=place].rotate_right(1);
        }
        self
    }

    /// Sets a fact that a test cannot arrange, by JSON pointer.
    #[track_caller]
    pub fn set(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        let fact = self.snapshot.as_mut().unwrap().pointer_mut(pointer);
        *fact.unwrap_or_else(|| panic!("no fact {pointer}")) = value.into();
        self
    }

    /// Only the system and the shell change. `tools/test/windows` tests what the probes find there.
    pub fn on_windows(self) -> Self {
        self.set("/host/os", "windows")
            .set("/host/shell", "cmd")
            .set("/host/distribution", json!([]))
            .set("/host/shm", json!({"state": "skipped"}))
            .set("/env", json!({"USERPROFILE": r"C:\Users\me"}))
    }

    pub fn file(self, name: &str, contents: &str) -> Self {
        self.reader.write(name, contents);
        self
    }

    /// The check has exactly these findings, notes included, and prints the golden file.
    #[track_caller]
    pub fn reports(self, findings: &[&str]) -> Run {
        let report = self.run(&["--json"]).into_report();
        let text = self.run(&[]);
        assert_eq!(report.findings(), findings, "\n{}", text.stdout);
        assert_eq!(text.code, report.code);
        self.compare(&text, findings);
        report
    }

    /// Any other command ends with this code, and prints the golden file.
    #[track_caller]
    pub fn exits(&self, code: i32) {
        let text = self.run(&[]);
        assert_eq!(text.code, code, "{text:?}");
        self.compare(&text, &[]);
    }

    pub fn json(&self) -> Value {
        self.run(&["--json"]).json()
    }

    fn run(&self, first: &[&str]) -> Run {
        if let Some(snapshot) = &self.snapshot {
            self.reader.write("machine.json", snapshot.to_string());
        }
        Run::of(self.reader.command(first).args(&self.arguments))
    }

    /// The test `golden::driver::no_card` has the file `snapshots/driver/no_card.snap`.
    fn compare(&self, run: &Run, findings: &[&str]) {
        let thread = std::thread::current();
        let test = thread.name().and_then(|name| name.strip_prefix("golden::")).unwrap();
        let (area, name) = test.split_once("::").unwrap();
        let mut text = format!("$ cuda-preflight {}\n{}", self.arguments.join(" "), run.stdout);
        if !run.stderr.is_empty() {
            text += &format!("[stderr]\n{}", run.stderr);
        }
        text += &format!("[exit {}]\n", run.code);
        text.extend(findings.iter().map(|finding| format!("[finding {finding}]\n")));
        insta::with_settings!({
            snapshot_path => format!("snapshots/{area}"),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, { insta::assert_snapshot!(name, text) });
    }
}
