//! Text from people and from other programs, followed all the way to the page.

use std::path::Path;
use std::sync::LazyLock;

use crate::facts::assume::Assumed;
use crate::install::{PackageSpecs, Request, Wanted};
use crate::judge::job::Job;
use crate::logs::LogReader;
use crate::matrix::Matrix;
use crate::probe::worker::protocol::{self, Event};
use crate::render::{self, Page, report::Detail};
use crate::report::{Policy, Report, Verdict};
use crate::snapshot::{Fact, Snapshot};
use crate::summary::{SummaryBuilder, stream::Stream};
use crate::util::input::BadInput;
use crate::util::text;

pub static MATRIX: LazyLock<Matrix> = LazyLock::new(|| Matrix::load(None).unwrap());
pub static MACHINE: LazyLock<Snapshot> = LazyLock::new(|| {
    let facts = ["gpu=RTX 4090", "driver=535.129.03", "arch=x86_64", "python=3.11"];
    let mut machine = Snapshot::unknown();
    let facts = facts.map(|fact| fact.parse().unwrap());
    Assumed::gather(&facts, &MATRIX).unwrap().apply(&mut machine, &MATRIX);
    machine
});

/// NULs divide the bytes into the files `0`, `1` and so on, so that no include reads a real file.
pub fn requirements(bytes: &[u8]) -> usize {
    let text = String::from_utf8_lossy(bytes);
    let load = |path: &Path| {
        let file = path.to_str().and_then(|name| text.split('\0').nth(name.parse().ok()?));
        file.map(str::to_owned).ok_or_else(|| BadInput::in_file(path, "no such file"))
    };
    match Request::read(Wanted { paths: vec!["0".into()], ..Wanted::default() }, &load) {
        Ok(request) => {
            let mut machine = MACHINE.clone();
            let packages = request.on(&mut machine);
            check(machine, &packages).planned.len()
        }
        Err(problem) => {
            assert!(problem.0.starts_with("0: "), "it names no file: {problem}");
            0
        }
    }
}

/// Each cause quotes a line that exists, briefly.
pub fn logs(bytes: &[u8]) -> usize {
    static REPORT: LazyLock<Report> =
        LazyLock::new(|| check(MACHINE.clone(), &PackageSpecs::default()));
    let scan = LogReader::read(bytes);
    let text = crate::facts::pasted::Pasted::read(scan.ends(), &MATRIX);
    text.over(&MACHINE, &MATRIX);
    let explanation = crate::logs::explain(&scan, &text, &REPORT, &MATRIX);
    for cause in &explanation.matches {
        assert!(!cause.fix.is_empty());
        assert!((1..=bytes.split(|byte| *byte == b'\n').count()).contains(&cause.line_number));
        assert!(
            (1..=300 + "......".len()).contains(&cause.line.chars().count()),
            "{:?}",
            cause.line
        );
    }
    assert_harmless(render::explain::log(&explanation, Detail::Verbose));
    explanation.matches.len() + explanation.memory.iter().count()
}

/// An event that was read can be sent again, and the GPUs that it tells of can be checked.
pub fn protocol(bytes: &[u8]) -> usize {
    let events: Vec<Event> =
        String::from_utf8_lossy(bytes).lines().filter_map(protocol::parse).collect();
    let (count, mut machine, mut gpus) = (events.len(), MACHINE.clone(), Vec::new());
    for event in events {
        let line = format!("@cuda-preflight {}", serde_json::to_string(&event).unwrap());
        assert_eq!(protocol::parse(&line).as_ref(), Some(&event));
        match event {
            Event::Gpu(_, gpu) => gpus.push(*gpu),
            Event::CudaVersion(version) => machine.driver.cuda_version = Some(version),
            Event::DriverVersion(version) => machine.driver.version = Some(version),
            Event::Count(count) => machine.driver.gpus_without_mask = Some(count),
            _ => {}
        }
    }
    if count > 0 {
        machine.gpus = Fact::from_found(gpus);
        check(machine, &PackageSpecs::default());
    }
    count
}

/// No host is both ready and not, and one that is not fails the whole.
pub fn reports(bytes: &[u8]) -> usize {
    let (mut stream, mut builder) = (Stream::default(), SummaryBuilder::default());
    for line in lines(bytes) {
        stream.push(line, &mut |item| builder.add(item)).unwrap();
    }
    stream.finish(&mut |item| builder.add(item));
    let summary = builder.into_summary(None, None);
    assert!(summary.ready.is_disjoint(&summary.not_ready));
    assert!(summary.ready.len() <= summary.reports);
    assert_eq!(summary.verdict == Verdict::Fail, !summary.not_ready.is_empty());
    assert_harmless(render::summary::page(&summary, Detail::Verbose));
    summary.reports
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty())
}

pub fn check(machine: Snapshot, packages: &PackageSpecs) -> Report {
    let report =
        crate::judge::run(machine, &MATRIX, &Job::default(), packages.clone(), &Policy::default());
    assert_harmless(render::report::page(&report, Detail::Verbose));
    report
}

/// Nothing on the page steers a terminal but line ends and our own few styles.
pub fn assert_harmless(page: Page) {
    let styles = ["0m", "1m", "2m", "31m", "32m", "33m", "36m"];
    let page = page.as_str();
    for (at, found) in page.match_indices(text::is_terminal_control) {
        let style = page[at..].strip_prefix("\x1b[");
        let is_ours = style.is_some_and(|rest| styles.iter().any(|ours| rest.starts_with(ours)));
        assert!(found == "\n" || is_ours, "{found:?} in {page:?}");
    }
}
