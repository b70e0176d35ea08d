//! What must be true after following a report's fixes.

use serde_json::Value;

use super::follow::{Followed, Kind, follow, left_out, package};
use super::world::World;
use crate::support::*;

/// A finding can hide the next: first the driver, then the build, then its libraries.
const MAX_ROUNDS: usize = 3;

/// One described machine, and its first report.
pub struct Trial {
    reader: Machine,
    start: World,
    pub report: Value,
    /// Many fixes lead to the same machine, which is checked only once.
    checked: Vec<(World, Value)>,
    pub followed: Vec<Kind>,
}

impl Trial {
    pub fn of(start: World) -> Self {
        Self::on(Machine::bare(), start)
    }

    pub fn on(reader: Machine, start: World) -> Self {
        let report = reader.run(&[&start.description()[..], &["--json"]].concat()).json();
        Self { reader, start, report, checked: Vec::new(), followed: Vec::new() }
    }

    fn check(&mut self, world: &World) -> Value {
        if let Some((_, report)) = self.checked.iter().find(|(other, _)| other == world) {
            return report.clone();
        }
        let report = world.check_again(&self.reader, &self.report);
        self.checked.push((world.clone(), report.clone()));
        report
    }

    /// Everything that is wrong with the fixes, one line each.
    pub fn faults(&mut self) -> Vec<String> {
        let mut faults = Vec::new();
        for finding in list(&self.report.clone(), "findings") {
            for fix in list(finding, "fix") {
                let fault = self.follow_one(finding, fix).err();
                faults.extend(fault.map(|why| format!("{why}: {} {}", name(finding), fix["text"])));
            }
        }
        faults.extend(self.follow_all().err().map(|why| format!("together, {why}")));
        let description = self.start.description().join(" ");
        faults.into_iter().map(|fault| format!("{fault}\n    {description}")).collect()
    }

    fn follow_one(&mut self, finding: &Value, fix: &Value) -> Result<(), String> {
        let mut world = self.start.clone();
        match follow(&mut world, fix, &self.report)? {
            Followed::Done => {}
            Followed::NothingCan => return self.doubt(finding, fix),
            Followed::CannotBeDescribed => return Ok(()),
        }
        self.followed.push(Kind::of(fix));
        self.keeps_the_rest(&world, finding, fix)?;
        let after = self.check(&world);
        // A library in a folder of its own cannot be described on a system that is unknown.
        let is_unseen =
            |other: &Value| rests_on_unknown_system(other) && Kind::of(fix) != Kind::Build;
        let remains = |other: &Value| {
            is_same(finding, other) && !is_milder(other, finding) && !is_unseen(other)
        };
        if list(&after, "findings").iter().any(remains) {
            return Err("it remains".to_owned());
        }
        // Another framework that could not even load may now get as far as its next problem.
        let got_further = |new: &Value| {
            new["affects"] != finding["affects"]
                && failures(&self.report).any(|old| {
                    let lacks = |what: &str| problem(old).starts_with(what);
                    old["affects"] == new["affects"]
                        && (lacks("library-missing")
                            || lacks("cudnn-missing") && new["code"] == "cudnn-dropped-gpu")
                })
        };
        match failures(&after).find(|new| !got_further(new) && !self.failed_before(new)) {
            Some(new) => Err(format!("it raises {}", name(new))),
            None => Ok(()),
        }
    }

    /// Nothing that was asked for is lost, and a first fix leaves alone the pins that it can.
    fn keeps_the_rest(&self, world: &World, finding: &Value, fix: &Value) -> Result<(), String> {
        let gone = left_out(fix["text"].as_str().unwrap());
        for old in self.start.specs.iter().filter(|old| !gone.contains(&package(old))) {
            let new = world.specs.iter().find(|new| package(new) == package(old));
            let new = new.ok_or_else(|| format!("it loses {old}"))?;
            // These two releases accept every PyTorch since 1.11.
            let is_free = ["transformers==4.37.2", "accelerate==0.27.2"].contains(&old.as_str());
            let has_engine = self.start.specs.iter().any(|spec| spec.starts_with("vllm"));
            if is_free && !has_engine && *fix == finding["fix"][0] && new != old {
                return Err(format!("it moves {old}"));
            }
        }
        Ok(())
    }

    /// Whether `recommend` finds a build, with no pins and nothing else beside it.
    fn is_recommended(&self, name: &str) -> bool {
        let bare = World { specs: Vec::new(), uses_all_gpus: false, ..self.start.clone() };
        self.reader.run(&[&["recommend", name], &bare.description()[..]].concat()).code == 0
    }

    /// Giving up would pass every other rule, so it must be true as well.
    fn doubt(&self, finding: &Value, fix: &Value) -> Result<(), String> {
        let text = fix["text"].as_str().unwrap();
        let mut hopeless = left_out(text);
        hopeless.retain(|_| text.contains(" works here."));
        if text.contains("No other known") && finding["severity"] == "fail" {
            hopeless.extend(finding["subject"].as_str());
        }
        if let Some(name) = hopeless.into_iter().find(|name| self.is_recommended(name)) {
            return Err(format!("yet {name} is recommended"));
        }
        let Some(framework) = finding["affects"][0].as_str() else { return Ok(()) };
        let mut alone = World { specs: Vec::new(), ..self.start.clone() };
        if !text.contains("environment of its own") {
            return Ok(());
        }
        let named = text
            .split(' ')
            .filter(|word| word.contains("=="))
            .map(|word| word.trim_end_matches(','));
        alone.specs = named.map(str::to_owned).collect();
        if alone.specs.is_empty() {
            let own = self.start.specs.iter().filter(|spec| spec.starts_with(framework));
            alone.specs = own.cloned().collect();
        }
        let last = Self::of(alone).follow_all()?;
        match failures(&last).any(|failure| is_same(finding, failure)) {
            true => Err("it remains there".to_owned()),
            false => Ok(()),
        }
    }

    /// Also if another finding hid it then. Ignoring that one shows it.
    fn failed_before(&self, failure: &Value) -> bool {
        // A fix can make an old doubt certain: it describes more of the system, or frees cuDNN.
        let was_in_doubt = |old: &Value| {
            let may_resolve = old["message"].to_string().contains("pip may go back");
            (rests_on_unknown_system(old) || may_resolve) && is_same(old, failure)
        };
        let is_in = |report: &Value| {
            failures(report).any(|old| includes(old, failure))
                || list(report, "findings").iter().any(was_in_doubt)
        };
        if is_in(&self.report) {
            return true;
        }
        let codes = failures(&self.report).filter(|old| old["code"] != failure["code"]);
        let mut arguments = self.start.description();
        arguments.extend(codes.flat_map(|old| ["--ignore", old["code"].as_str().unwrap()]));
        arguments.push("--json");
        is_in(&self.reader.run(&arguments).json())
    }

    /// Follows the first fix of every finding, and again while there are failures. Returns the last
    /// report, whose failures all say that nothing can be done.
    pub fn follow_all(&mut self) -> Result<Value, String> {
        let (mut world, mut report) = (self.start.clone(), self.report.clone());
        let mut visited = Vec::new();
        for _ in 0..=MAX_ROUNDS {
            visited.push(world.clone());
            let mut has_work = false;
            for finding in list(&report, "findings") {
                let Some(fix) = list(finding, "fix").first() else { continue };
                let is_done = follow(&mut world, fix, &report)? == Followed::Done;
                has_work |= is_done && (visited.len() == 1 || finding["severity"] == "fail");
            }
            if !has_work {
                return Ok(report);
            }
            if visited.contains(&world) {
                return Err(format!("they go round in circles: {:?}", names(&report)));
            }
            report = self.check(&world);
            if let Some(new) = failures(&report).find(|failure| !self.failed_before(failure)) {
                return Err(format!("they raise {}", name(new)));
            }
        }
        Err(format!("they never end: {:?}", names(&report)))
    }
}

pub fn list<'a>(value: &'a Value, field: &str) -> &'a [Value] {
    value[field].as_array().unwrap()
}

pub fn failures(report: &Value) -> impl Iterator<Item = &Value> {
    list(report, "findings").iter().filter(|finding| finding["severity"] == "fail")
}

/// "cudnn-missing of tensorflow".
fn name(finding: &Value) -> String {
    let subject = list(finding, "affects").first().unwrap_or(&finding["check"]);
    format!("{} of {}", finding["code"].as_str().unwrap(), subject.as_str().unwrap())
}

/// A part that is not found gets another code once some other version of it is there.
fn problem(finding: &Value) -> String {
    let renamed = [
        ("cuda-mismatch", "library-missing"),
        ("cudnn-mismatch", "cudnn-missing"),
        ("ptxas-too-old", "ptxas-missing"),
    ];
    renamed.into_iter().fold(name(finding), |name, (new, old)| name.replace(new, old))
}

/// cuDNN can be one of several missing libraries, or a finding of its own.
fn includes(old: &Value, new: &Value) -> bool {
    let lists_cudnn = old["message"].as_str().unwrap().contains("cudnn");
    problem(old) == problem(new)
        || (lists_cudnn && problem(old).replace("library-", "cudnn-") == problem(new))
}

fn rests_on_unknown_system(finding: &Value) -> bool {
    finding["message"].as_str().unwrap().contains("Your system was not checked")
}

fn names(report: &Value) -> Vec<String> {
    list(report, "findings").iter().map(name).collect()
}

/// One code can stand for a problem of each GPU or package, and a fix need only solve its own.
fn is_same(one: &Value, other: &Value) -> bool {
    let (gpus, others) = (list(one, "gpus"), list(other, "gpus"));
    // One finding may be about several packages.
    let names_subject =
        other["headline"].to_string().contains(one["subject"].as_str().unwrap_or(""));
    problem(one) == problem(other)
        && one["check"] == other["check"]
        && (one["subject"] == other["subject"] || names_subject)
        && (gpus == others || gpus.iter().any(|gpu| others.contains(gpu)))
}

/// On a GPU that the job does not use, "does not work" and "starts slowly" are both warnings.
fn is_milder(new: &Value, old: &Value) -> bool {
    let is_slow = |finding: &Value| finding["headline"].as_str().unwrap().contains("slow to start");
    rank(new) < rank(old) || (is_slow(new) && !is_slow(old))
}

fn rank(finding: &Value) -> Option<usize> {
    ["note", "warn", "fail"].iter().position(|severity| finding["severity"] == *severity)
}
