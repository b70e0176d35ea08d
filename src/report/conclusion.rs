//! The closing line: the verdict in words, and what it rests on.

use super::{
    CheckId, ImageResult, Importance, Report, Severity, SoftwareResult, Status, Verdict, codes,
};
use crate::snapshot::{Fact, Outcome};
use crate::util::text;

impl Report {
    /// Whether any check came to a result. The host's row needs no look at the machine.
    fn has_results(&self) -> bool {
        let mut others = self.checks.iter().filter(|check| check.id != CheckId::Host);
        others.any(|check| matches!(check.status, Status::Pass | Status::Warn | Status::Fail))
    }

    /// What is missing for an answer, if anything is.
    pub fn doubt(&self) -> Option<String> {
        let mut unchecked = self.findings.iter().filter(|finding| {
            finding.code == codes::NOT_CHECKED.code && finding.severity > Severity::Note
        });
        if let Some(first) = unchecked.next() {
            return Some(as_clause(&first.headline));
        }
        if !self.has_results() {
            return Some("nothing was checked".to_owned());
        }
        match (self.machine.visible_gpus(), self.machine.gpus == Fact::Skipped) {
            (0, true) => Some("the GPUs are unknown".to_owned()),
            (0, false) => Some("no working GPU was seen".to_owned()),
            _ => None,
        }
    }

    pub(super) fn with_conclusion(mut self, skipped: &[CheckId]) -> Self {
        self.unexamined = unexamined(&self, skipped);
        Self { headline: headline(&self), basis: basis(&self), ..self }
    }
}

fn headline(report: &Report) -> String {
    let (failures, warnings) = (report.count(Severity::Fail), report.count(Severity::Warn));
    let counts = [(failures, "failure"), (warnings, "warning")].into_iter();
    let counts = counts.filter(|(number, _)| *number > 0);
    let counts = text::list(counts.map(|(number, noun)| text::count(number, noun)));
    match report.verdict {
        Verdict::Fail if failures == 0 => {
            return format!("Not ready: {counts}, and --strict is on.");
        }
        Verdict::Fail => return format!("Not ready: {counts}."),
        Verdict::Pass | Verdict::Warn => {}
    }
    let [works, fails, unknown] =
        [SoftwareResult::Works, SoftwareResult::Fails, SoftwareResult::Unknown]
            .map(|result| names(report, result));
    let mut open = unknown.map(|unknown| format!("it is not known whether {unknown} will work"));
    let mut image = report.image.as_ref();
    let mut sentences = vec![match (report.doubt(), works, fails) {
        (Some(doubt), _, Some(fails)) => format!("Not sure: {doubt}, and {fails} will not work."),
        (Some(doubt), _, None) => format!("Not sure: {doubt}."),
        (None, Some(works), Some(fails)) => format!("Ready for {works}, but not for {fails}."),
        (None, Some(works), None) => format!("Ready for {works}."),
        (None, None, Some(fails)) => format!("{}, but {fails} will not.", gpu_works(report)),
        (None, None, None) => {
            let rest = match image.take() {
                Some(image) if image.fits => format!("and {}", outlook(image)),
                Some(image) => format!("but {}", outlook(image)),
                None => open
                    .take()
                    .map_or_else(|| without_software(report), |open| format!("but {open}")),
            };
            format!("{}, {rest}.", gpu_works(report))
        }
    }];
    sentences.extend(open.map(|open| format!("{}.", open.replacen("it", "It", 1))));
    let image = image.filter(|_| report.doubt().is_none());
    sentences.extend(image.map(|image| format!("{}.", outlook(image).replacen("the", "The", 1))));
    if warnings > usize::from(report.doubt().is_some()) {
        sentences.push(format!("There {} {counts}.", if warnings == 1 { "is" } else { "are" }));
    }
    sentences.join(" ")
}

fn outlook(image: &ImageResult) -> String {
    let verb = match (image.fits, image.has_engine) {
        (true, true) => "should start",
        (true, false) => "fits the driver and the GPU",
        (false, _) => "may not run",
    };
    format!("{} {verb}", image.label)
}

fn names(report: &Report, result: SoftwareResult) -> Option<String> {
    const MAX_NAMED: usize = 4;
    let mut all = Vec::from_iter(report.software.iter().filter(|one| one.result == result));
    all.retain(|one| one.importance != Importance::Aside || result == SoftwareResult::Works);
    // "Not sure" has these already, or covers all.
    let is_said = |is_unchecked| result == SoftwareResult::Unknown && is_unchecked;
    all.retain(|one| !is_said(one.is_called_unchecked) && report.machine.visible_gpus() > 0);
    (!all.is_empty()).then(|| text::few(all.iter().map(|one| &one.label), MAX_NAMED))
}

fn gpu_works(report: &Report) -> &'static str {
    let is_tested = report.machine.gpus.items().iter().any(|gpu| gpu.jit == Outcome::Ok);
    if is_tested && !report.machine.is_described() {
        "The GPU works"
    } else {
        "The GPU should work"
    }
}

fn without_software(report: &Report) -> String {
    if let Some(on_cpu) = names(report, SoftwareResult::CpuOnly) {
        return format!("but {on_cpu} will not use it");
    }
    let has_passed =
        |id| report.checks.iter().any(|own| own.id == id && own.status == Status::Pass);
    if let Some(model) = report.model.as_ref().filter(|_| has_passed(CheckId::Model)) {
        return format!("and {} fits", model.name);
    }
    let is_empty = report.machine.knows_packages() && report.software.is_empty();
    format!("but no GPU software was {}", if is_empty { "found" } else { "checked" })
}

/// A headline as the end of another sentence.
fn as_clause(headline: &str) -> String {
    let headline = headline.trim_end_matches('.');
    let first = headline.split(' ').next().unwrap_or_default();
    let is_ordinary = first != "Python" && first.chars().skip(1).all(|c| c.is_ascii_lowercase());
    if is_ordinary {
        headline.replacen(first, &first.to_lowercase(), 1)
    } else {
        headline.to_owned()
    }
}

fn unexamined(report: &Report, skipped: &[CheckId]) -> Vec<String> {
    let mut names = Vec::new();
    for check in &report.checks {
        if check.status == Status::Unknown || skipped.contains(&check.id) {
            names.push(check.id.to_string());
        } else if report.findings_of(&codes::NOT_CHECKED).any(|one| one.check == check.id) {
            let is_health = check.id == CheckId::Gpu;
            names.push(if is_health { "GPU health".to_owned() } else { check.id.to_string() });
        }
    }
    names
}

fn basis(report: &Report) -> String {
    let machine = &report.machine;
    let passed = machine.gpus.items().iter().filter(|gpu| gpu.jit == Outcome::Ok);
    let tested: Vec<usize> = passed.filter_map(|gpu| gpu.cuda_index).collect();
    let mut sentences = vec![match tested.len() {
        0 => "No GPU was tested.".to_owned(),
        1 | 2 => format!("Tested on {}.", text::gpus(&tested)),
        count => format!("Tested on {count} GPUs."),
    }];
    let planned = report
        .software
        .iter()
        .filter(|one| one.planned && one.version.is_some() && one.importance == Importance::Main);
    let planned = text::few(planned.map(|one| &one.name), 3);
    if !planned.is_empty() && report.verdict != Verdict::Fail {
        sentences.push(format!("Not installed yet: {planned}."));
    }
    if !machine.assumed.is_empty() {
        sentences.push(format!("Assumed: {}.", text::list(&machine.assumed)));
    }
    let unexamined = text::list(&report.unexamined);
    if report.has_results() && !unexamined.is_empty() {
        sentences.push(format!("Not checked: {unexamined}."));
    }
    sentences.join(" ")
}
