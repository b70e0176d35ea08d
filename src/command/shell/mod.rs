//! Follows a shell's line or script. `tests` holds it to the real dash and bash.

mod builtins;
mod state;
mod words;

use std::ffi::OsStr;
use std::path::Path;

use brush_parser::ast::{
    AndOr, AndOrList, Assignment, AssignmentName, AssignmentValue, Command,
    CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, IoFileRedirectKind,
    IoFileRedirectTarget, IoRedirect, Pipeline, Program, SeparatorOperator, SimpleCommand,
};
use brush_parser::{Parser, ParserOptions};

use super::process::{ProcessState, Word, program_name};
use super::trace::{MAX_SCRIPT_BYTES, Trace};
use crate::probe::files;
use state::ShellState;

pub const NAMES: [&str; 5] = ["sh", "bash", "dash", "ash", "zsh"];

/// The parser needs stack for each block inside another.
const MAX_BLOCKS: usize = 500;

struct ShellReader<'a, 't> {
    trace: &'a mut Trace<'t>,
    state: ShellState,
    is_bash: bool,
}

/// How a command ends.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Succeeds,
    MayFail,
    /// The shell ends too, by `exec` or `exit`.
    Exits,
    ExitsWithError,
}

impl End {
    fn is_final(self) -> bool {
        matches!(self, Self::Exits | Self::ExitsWithError)
    }
}

/// `sh OPTIONS -c LINE NAME ARGUMENTS`, or `sh OPTIONS SCRIPT ARGUMENTS`.
pub fn start(
    trace: &mut Trace,
    process: ProcessState,
    program: &OsStr,
    words: &[Word],
    is_last: bool,
) {
    let (name, jobs) = (program_name(program), trace.jobs);
    // These read a file of their own first, or take options from a variable.
    let start_up =
        ["BASH_ENV", "SHELLOPTS", "BASHOPTS"].into_iter().find(|name| process.get(name).is_some());
    if let Some(variable) = start_up.filter(|_| name != "dash") {
        trace.doubt(&format!("a shell that reads {variable}"));
    }
    if name == "zsh" || cfg!(windows) {
        trace.doubt(&format!("the shell {name}"));
    }
    let mut shell =
        ShellReader { trace, state: ShellState::new(process, program), is_bash: name == "bash" };
    let (letters, operands) = shell.set_options(words, "c");
    match operands {
        [Word::Known(line), rest @ ..] if letters.contains('c') => {
            if let [name, arguments @ ..] = rest {
                (shell.state.name, shell.state.arguments) = (name.clone(), arguments.to_vec());
            }
            shell.text(&line.to_string_lossy(), is_last);
        }
        [Word::Known(script), arguments @ ..] => {
            (shell.state.name, shell.state.arguments) = (Word::of(script), arguments.to_vec());
            shell.file(script.as_ref(), is_last);
        }
        _ => shell.trace.doubt("a shell whose commands are unknown"),
    }
    // It may stop at an error before its job, and its caller would go on.
    if !is_last {
        trace.doubt_job_since(jobs);
    }
}

fn parse(text: &str) -> Option<Program> {
    // brush-parser panics on a number that is too large for `2>` or `~1`.
    let is_large = |digits: &mut dyn Iterator<Item = char>| {
        digits.take_while(char::is_ascii_digit).nth(9).is_some()
    };
    if text.split(['<', '>']).rev().skip(1).any(|before| is_large(&mut before.chars().rev()))
        || text
            .split('~')
            .skip(1)
            .any(|after| is_large(&mut after.trim_start_matches(['+', '-']).chars()))
    {
        return None;
    }
    Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program().ok()
}

/// An upper bound on the number of blocks in a script.
fn blocks(text: &str) -> usize {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let openers = ["if", "while", "until", "for", "case", "coproc", "function"];
    text.matches(['(', '{', '[', '!']).count() + words.filter(|word| openers.contains(word)).count()
}

impl ShellReader<'_, '_> {
    fn file(&mut self, path: &Path, is_last: bool) -> End {
        let text = files::read_start_as_text(
            &self.state.process.folder.join(path),
            MAX_SCRIPT_BYTES as u64 + 1,
        );
        // An earlier step may have written it.
        if text.is_none() || !self.trace.knows_files() {
            self.doubt(&format!("the script {}", program_name(path)));
        }
        self.text(&text.unwrap_or_default(), is_last)
    }

    fn text(&mut self, text: &str, is_last: bool) -> End {
        if text.len() > MAX_SCRIPT_BYTES || blocks(text) > MAX_BLOCKS {
            return self.doubt("a very long script");
        }
        // dash reads `&>` as `&` and `>`, which ends a list even in a step that never runs.
        if text.contains("&>") {
            self.needs_bash("&>");
        }
        let Some(program) = parse(text) else {
            return self.doubt("a script that could not be read");
        };
        let items = program.complete_commands.into_iter().flat_map(|list| list.0);
        self.list(&CompoundList(items.collect()), is_last)
    }

    fn doubt(&mut self, what: &str) -> End {
        self.trace.doubt(what);
        End::MayFail
    }

    /// For syntax that shells other than bash read differently.
    fn needs_bash(&mut self, what: &str) {
        if !self.is_bash {
            self.doubt(&format!("{what}, which only bash knows"));
        }
    }

    fn list(&mut self, list: &CompoundList, is_last: bool) -> End {
        let mut end = End::Succeeds;
        for (place, item) in list.0.iter().enumerate() {
            let is_last = is_last && place + 1 == list.0.len();
            end = match item.1 {
                SeparatorOperator::Sequence => self.chain(&item.0, is_last),
                SeparatorOperator::Async => self.subshell(|shell| shell.chain(&item.0, false)),
            };
            if end.is_final() {
                break;
            }
        }
        end
    }

    /// `a && b || c`.
    fn chain(&mut self, chain: &AndOrList, is_last: bool) -> End {
        // In a last `a && b`, either b runs or the whole command fails. So b is as good as sure.
        let is_last = is_last && chain.additional.iter().all(|step| matches!(step, AndOr::And(_)));
        let mut end = self.pipeline(&chain.first, is_last);
        for step in &chain.additional {
            end = match (step, end) {
                (_, End::Exits | End::ExitsWithError) | (AndOr::Or(_), End::Succeeds) => end,
                (AndOr::And(next), End::Succeeds) => self.pipeline(next, is_last),
                (AndOr::And(next), End::MayFail) if is_last => match self.pipeline(next, is_last) {
                    End::Succeeds => End::MayFail,
                    other => other,
                },
                (AndOr::And(next) | AndOr::Or(next), End::MayFail) => self.on_condition(next),
            };
        }
        end
    }

    /// A step that may not run does no harm if it changes nothing, as in `|| exit 1`.
    fn on_condition(&mut self, step: &Pipeline) -> End {
        let (before, jobs) = (self.state.clone(), self.trace.jobs);
        let end = self.pipeline(step, false);
        self.trace.doubt_job_since(jobs);
        if end == End::Exits || (end != End::ExitsWithError && self.state != before) {
            self.doubt("a step that runs only on a condition");
        }
        self.state = before;
        End::MayFail
    }

    fn subshell(&mut self, follow: impl FnOnce(&mut ShellReader) -> End) -> End {
        let (state, is_bash, jobs) = (self.state.clone(), self.is_bash, self.trace.jobs);
        let mut end = End::MayFail;
        self.trace.nested(|trace| end = follow(&mut ShellReader { trace, state, is_bash }));
        // Of several programs in it, an error may keep the last from starting.
        self.trace.doubt_job_since(jobs + 1);
        if end == End::Succeeds { end } else { End::MayFail }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, is_last: bool) -> End {
        if pipeline.timed.is_some() {
            self.needs_bash("time");
        }
        if pipeline.bang {
            return self.doubt("a step with !");
        }
        if let [command] = &pipeline.seq[..] {
            return self.command(command, is_last);
        }
        let jobs = self.trace.jobs;
        for command in &pipeline.seq {
            // What follows the job only takes its output.
            let job = (self.trace.jobs > jobs).then(|| self.trace.job());
            self.subshell(|shell| shell.command(command, false));
            job.into_iter().for_each(|job| self.trace.restore_job(job));
        }
        End::MayFail
    }

    fn command(&mut self, command: &Command, is_last: bool) -> End {
        let (compound, redirects) = match command {
            Command::Simple(simple) => return self.simple(simple, is_last),
            Command::Compound(compound, redirects) => (compound, redirects),
            Command::Function(_) if self.state.exports_all => {
                return self.doubt("a function that bash exports");
            }
            Command::Function(function) => {
                self.state.functions.insert(function.fname.value.clone());
                return End::Succeeds;
            }
            Command::ExtendedTest(..) => return self.doubt("a test with [["),
        };
        let redirects = Vec::from_iter(redirects.iter().flat_map(|list| &list.0));
        let writes = self.redirects(&redirects);
        self.note_writing(writes);
        match compound {
            CompoundCommand::BraceGroup(group) if redirects.is_empty() => {
                self.list(&group.list, is_last)
            }
            CompoundCommand::Subshell(inner) => {
                self.subshell(|shell| shell.list(&inner.list, is_last))
            }
            CompoundCommand::IfClause(_) | CompoundCommand::CaseClause(_) => {
                self.doubt("an if or a case")
            }
            _ => self.doubt("a loop or another block"),
        }
    }

    fn simple(&mut self, command: &SimpleCommand, is_last: bool) -> End {
        let (mut assignments, mut redirects, mut words) = (Vec::new(), Vec::new(), Vec::new());
        let name = command.word_or_name.as_ref().map(|word| word.value.as_str());
        words.extend(name.map(|name| self.fields(name)).unwrap_or_default());
        let before = command.prefix.iter().flat_map(|prefix| &prefix.0).map(|item| (item, true));
        let after = command.suffix.iter().flat_map(|suffix| &suffix.0).map(|item| (item, false));
        for (item, is_before) in before.chain(after) {
            match item {
                Item::AssignmentWord(assignment, _) if is_before => assignments.push(assignment),
                // Its value is not split into words.
                Item::AssignmentWord(assignment, _) if name == Some("export") => {
                    let known = self.known_assignment(assignment);
                    words.extend(known.map(|(name, value)| Word::of(format!("{name}={value}"))));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.extend(self.fields(&word.value))
                }
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::ProcessSubstitution(..) => _ = self.doubt("<( or >("),
            }
        }
        let writes = self.redirects(&redirects);
        let end = self.run(&assignments, &words, is_last);
        self.note_writing(writes);
        // A file that cannot be opened fails the command.
        if end == End::Succeeds && !redirects.is_empty() { End::MayFail } else { end }
    }

    fn run(&mut self, assignments: &[&Assignment], words: &[Word], is_last: bool) -> End {
        if words.is_empty() {
            let steps = self.trace.steps;
            for assignment in assignments {
                let Some((name, value)) = self.name_and_value(assignment) else { continue };
                self.set_variable(&name, value);
            }
            // A line of only assignments has the exit status of its last `$(...)`.
            return if self.trace.steps == steps { End::Succeeds } else { End::MayFail };
        }
        // Assignments before a command are for that command alone.
        let mut own: Vec<(String, String)> = Vec::new();
        for assignment in assignments {
            // Shells differ in whether an assignment sees an earlier one of the same command.
            let value = assignment.value.to_string();
            if value.contains('$') && own.iter().any(|(earlier, _)| value.contains(earlier)) {
                self.doubt("an assignment that uses the one before it");
            }
            own.extend(self.known_assignment(assignment));
        }
        let mut process = self.state.process.clone();
        own.into_iter().for_each(|(name, value)| process.set(&name, value));
        self.builtin_or_program(process, words, is_last)
    }

    fn known_assignment(&mut self, assignment: &Assignment) -> Option<(String, String)> {
        let (name, value) = self.name_and_value(assignment)?;
        if value.text().is_none() {
            self.doubt(&format!("a value of {name} that only the shell can work out"));
        }
        Some((name, value.text()?.to_owned()))
    }

    fn name_and_value(&mut self, assignment: &Assignment) -> Option<(String, Word)> {
        match (&assignment.name, &assignment.value) {
            (AssignmentName::VariableName(name), AssignmentValue::Scalar(value))
                if !assignment.append =>
            {
                Some((name.clone(), self.value(&value.value)))
            }
            _ => {
                self.doubt("an array or +=");
                None
            }
        }
    }

    /// Whether one of them writes to a file.
    fn redirects(&mut self, redirects: &[&IoRedirect]) -> bool {
        let mut writes = false;
        for redirect in redirects {
            let (target, is_output) = match redirect {
                IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(file)) => {
                    (file, !matches!(kind, IoFileRedirectKind::Read))
                }
                IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => continue,
                IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(other)) => {
                    (other, other.value != "-" && other.value.parse::<u8>().is_err())
                }
                IoRedirect::OutputAndError(file, _) => (file, true),
                IoRedirect::HereDocument(_, here)
                    if !here.requires_expansion || !here.doc.value.contains(['$', '`']) =>
                {
                    continue;
                }
                _ => {
                    self.doubt("a redirection that is not followed");
                    continue;
                }
            };
            let is_device =
                self.value(&target.value).text().is_some_and(|path| path.starts_with("/dev/"));
            writes |= is_output && !is_device;
        }
        writes
    }

    fn note_writing(&mut self, writes: bool) {
        if writes {
            self.trace.doubt_files("writes a file");
        }
    }
}
