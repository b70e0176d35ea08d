use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::arguments::Options;
use super::check::Checker;
use super::output;
use crate::facts::pasted::Pasted;
use crate::facts::{Source, redact};
use crate::logs::{self, Explanation, LogReader, Scan};
use crate::render::explain;
use crate::report::codes;
use crate::snapshot::Snapshot;
use crate::util::input::{self, BadInput, Ending};
use crate::util::text;

pub fn run(options: &Options, what: &[PathBuf]) -> Result<(), BadInput> {
    let Some(first) = what.first() else { return list_codes(options) };
    let typed = text::join(what.iter().map(|word| word.display()), " ");
    let not_a_code = match codes::find(&typed) {
        Ok(kind) => return output::emit(options, explain::kind(kind), kind),
        Err(problem) => problem,
    };
    if typed == "-" || first.exists() {
        if what.len() > 1 {
            return Err(BadInput(
                "explain takes one log. Join several with cat, and give it -".into(),
            ));
        }
        return explain_file(options, first);
    }
    let scan = LogReader::read(typed.as_bytes());
    let is_path = !typed.contains([':', '\n'])
        && [".log", ".txt", ".out", ".err", ".gz"].iter().any(|end| typed.ends_with(end));
    if !is_path && (typed.contains(char::is_whitespace) || scan.has_error()) {
        return explain_scan(options, Checker::new(options)?, &scan);
    }
    if typed.contains(['/', '\\', '.']) {
        return explain_file(options, Path::new(&typed));
    }
    Err(BadInput(format!("there is no such file, and {not_a_code}")))
}

fn list_codes(options: &Options) -> Result<(), BadInput> {
    output::emit(
        options,
        explain::index(codes::all()),
        &json!({"codes": Vec::from_iter(codes::all())}),
    )
}

fn explain_file(options: &Options, log: &Path) -> Result<(), BadInput> {
    if let (true, [other, ..]) = (log == Path::new("-"), &options.readers_of_stdin()[..]) {
        return Err(BadInput(format!("the log and {other} cannot both be standard input")));
    }
    let checker = Checker::new(options)?;
    let mut reader = LogReader::default();
    let ending = input::for_each_piece(log, LogReader::PIECE, |number, piece, continues| {
        reader.push(number, piece, continues);
        Ok(())
    })?;
    let scan = reader.finish();
    if ending == Ending::Cut {
        let say = |result| BadInput::in_file(log, format!("it is cut short or damaged, {result}"));
        // The error may be in the part that is lost.
        if !scan.has_error() {
            return Err(say("and its start has no known error"));
        }
        output::warn(&say("so only its start was read").0);
    }
    explain_scan(options, checker, &scan)
}

fn explain_scan(options: &Options, mut checker: Checker, scan: &Scan) -> Result<(), BadInput> {
    let matrix = checker.facts.matrix.clone();
    let mut text = options.beside_options(Pasted::read(scan.ends(), &matrix));
    if options.machine.redact {
        redact::hide_processes(&mut text.cards);
    }
    let (mut machine, mut is_other_machine) = (checker.source(), false);
    match checker.facts.source {
        // The user has said which machine it is.
        Source::File { .. } => {}
        Source::Nothing => checker.facts.pasted = Some(text.clone()),
        Source::Probe(_) => {
            let changes = text.over(&machine, &matrix);
            is_other_machine = changes.is_none();
            if is_other_machine {
                machine = Snapshot::unknown();
            }
            checker.facts.pasted = changes.or_else(|| Some(text.clone()));
        }
    }
    let report = checker.check_of(machine)?;
    let explanation =
        Explanation { is_other_machine, ..logs::explain(scan, &text, &report, &matrix) };
    let page = explain::log(&explanation, options.detail());
    let text = page.to_plain();
    output::emit(options, page, &WithText { explanation, text })
}

#[derive(Serialize)]
struct WithText<'a> {
    #[serde(flatten)]
    explanation: Explanation<'a>,
    text: String,
}
