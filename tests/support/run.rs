use std::process::Command;

use serde_json::Value;

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The verdict agrees with the exit code and the rows, and every warning or failure has a fix.
    #[track_caller]
    pub fn into_report(self) -> Self {
        let report = self.json();
        assert_eq!(self.code, i32::from(report["verdict"] == "fail"), "{self:?}");
        for finding in report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["severity"] != "note")
        {
            assert!(!finding["fix"].as_array().unwrap().is_empty(), "no fix: {finding}");
            let status = self.status(finding["check"].as_str().unwrap());
            assert!(status == "warn" || status == "fail", "{finding}");
        }
        self
    }

    /// Exactly these warnings and failures, each as "fail no-gpu".
    #[track_caller]
    pub fn expect(self, alarms: &[&str]) -> Self {
        let findings = self.json()["findings"].take();
        let messages: Vec<_> = findings
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["message"].as_str())
            .collect();
        assert_eq!(self.alarms(), alarms, "{messages:?}");
        self
    }

    pub fn alarms(&self) -> Vec<String> {
        self.findings().into_iter().filter(|finding| !finding.starts_with("note")).collect()
    }

    pub fn findings(&self) -> Vec<String> {
        let label = |finding: &Value| {
            format!(
                "{} {}",
                finding["severity"].as_str().unwrap(),
                finding["code"].as_str().unwrap()
            )
        };
        self.json()["findings"].as_array().unwrap().iter().map(label).collect()
    }

    #[track_caller]
    pub fn finding(&self, code: &str) -> Value {
        let findings = self.json()["findings"].take();
        let found = findings.as_array().unwrap().iter().find(|finding| finding["code"] == code);
        found.unwrap_or_else(|| panic!("no {code} in {findings:#}")).clone()
    }

    /// Some finding's message or fix holds each of these.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        let findings = self.json()["findings"].take();
        let mut said = String::new();
        for finding in findings.as_array().unwrap() {
            let fixes = finding["fix"]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(|fix| [&fix["text"], &fix["command"]]);
            said.extend(
                fixes
                    .chain([&finding["message"]])
                    .filter_map(Value::as_str)
                    .flat_map(|text| [text, "\n"]),
            );
        }
        phrases
            .iter()
            .for_each(|phrase| assert!(said.contains(phrase), "no '{phrase}' in:\n{said}"));
        self
    }

    /// The commands of a finding's first fix.
    #[track_caller]
    pub fn fix(&self, code: &str) -> String {
        self.finding(code)["fix"][0]["command"]
            .as_str()
            .expect("the first fix has no command")
            .to_owned()
    }

    #[track_caller]
    fn check_field(&self, id: &str, field: &str) -> String {
        let report = self.json();
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["id"] == id);
        check.unwrap_or_else(|| panic!("no check {id}"))[field].as_str().unwrap().to_owned()
    }

    #[track_caller]
    /// The result of one piece of software.
    pub fn result(&self, name: &str) -> String {
        let all = self.json()["software"].take();
        let own = all.as_array().unwrap().iter().find(|one| one["name"] == name);
        own.map_or("absent", |own| own["result"].as_str().unwrap()).to_owned()
    }

    pub fn status(&self, check: &str) -> String {
        self.check_field(check, "status")
    }

    #[track_caller]
    pub fn summary(&self, check: &str) -> String {
        self.check_field(check, "summary")
    }

    /// A fact of the snapshot, by JSON pointer.
    pub fn fact(&self, pointer: &str) -> Value {
        self.json()["machine"].pointer(pointer).cloned().unwrap_or_default()
    }

    /// Exit code 2, with the cause on stderr and nothing on stdout.
    #[track_caller]
    pub fn refused(self, cause: &str) {
        assert!(
            self.code == 2 && self.stdout.is_empty() && self.stderr.contains(cause),
            "wanted '{cause}': {self:?}"
        );
    }
}
