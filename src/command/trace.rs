//! Follows a command through wrappers, shells and scripts to the program that is the job.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::options::ProgramOptions;
use super::process::{ProcessState, Word, program_name};
use super::{python, shell};
use crate::matrix::commands::{CommandTable, ProgramKind, Setting, Syntax};
use crate::probe::files;
use crate::report::Certainty;
use crate::snapshot::VISIBLE_DEVICES;

/// Far above any start script. What is past a limit is not followed.
pub const MAX_SCRIPT_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 16;
const MAX_STEPS: usize = 2000;

/// A program, as it will be started.
#[derive(Clone, Debug)]
pub struct Start {
    pub name: String,
    pub program: Option<PathBuf>,
    pub python: Option<PathBuf>,
    pub arguments: Vec<Word>,
    pub process: ProcessState,
    /// Whether it is the job, and starts with these variables and in this folder.
    pub certainty: Certainty,
    /// Whether it will find the files as they are now.
    pub files: Certainty,
    /// Whether it will find the driver as it is now.
    pub driver: Certainty,
}

/// The steps of a command so far.
pub struct Trace<'t> {
    table: &'t CommandTable,
    /// The last program that may be the job, and how many there were.
    job: Option<Start>,
    pub jobs: usize,
    certainty: Certainty,
    files: Certainty,
    driver: Certainty,
    depth: usize,
    pub steps: usize,
}

impl Start {
    pub fn unknown(process: ProcessState, certainty: Certainty) -> Self {
        let (name, arguments, files, driver) = Default::default();
        Self { name, program: None, python: None, arguments, process, certainty, files, driver }
    }
}

impl<'t> Trace<'t> {
    pub fn follow(words: &[OsString], process: ProcessState, table: &'t CommandTable) -> Start {
        let (certainty, files, driver) = Default::default();
        let mut trace =
            Self { table, job: None, jobs: 0, certainty, files, driver, depth: 0, steps: 0 };
        trace.start(process.clone(), &Vec::from_iter(words.iter().map(Word::of)), true);
        let job = trace.job.unwrap_or_else(|| Start::unknown(process, Certainty::Certain));
        // Even a step after it may hide the real job.
        Start { certainty: trace.certainty.and(job.certainty), ..job }
    }

    /// `what` is not followed, and could change anything.
    pub fn doubt(&mut self, what: &str) {
        self.certainty = self.certainty.clone().and(because(&format!("the command has {what}")));
    }

    /// Notes that a step may change the files which later programs find.
    pub fn doubt_files(&mut self, step: &str) {
        self.files = self.files.clone().and(because(&format!("the command first {step}")));
    }

    pub fn knows_files(&self) -> bool {
        self.files.is_certain()
    }

    /// Notes that a job found after the first `jobs` may never start.
    pub fn doubt_job_since(&mut self, jobs: usize) {
        if let Some(job) = self.job.as_mut().filter(|_| self.jobs > jobs) {
            let doubt = because(&format!("{} starts only on a condition", job.name));
            job.certainty = job.certainty.clone().and(doubt);
        }
    }

    pub fn job(&self) -> (Option<Start>, usize) {
        (self.job.clone(), self.jobs)
    }

    pub fn restore_job(&mut self, job: (Option<Start>, usize)) {
        (self.job, self.jobs) = job;
    }

    /// Scripts can start each other without end.
    pub fn nested(&mut self, follow: impl FnOnce(&mut Self)) {
        self.steps += 1;
        if self.depth >= MAX_DEPTH || self.steps > MAX_STEPS {
            return self.doubt("too many steps");
        }
        self.depth += 1;
        follow(self);
        self.depth -= 1;
    }

    /// `is_last` says that the whole command fails if this one does.
    pub fn start(&mut self, process: ProcessState, words: &[Word], is_last: bool) {
        match words {
            [] => {}
            [Word::Unknown, ..] => self.doubt("a program whose name only the shell can work out"),
            [Word::Known(word), arguments @ ..] => {
                self.nested(|trace| trace.start_program(process, word, arguments, is_last));
            }
        }
    }

    fn start_program(
        &mut self,
        process: ProcessState,
        word: &OsStr,
        arguments: &[Word],
        is_last: bool,
    ) {
        let name = program_name(word);
        if shell::NAMES.contains(&name.as_str()) {
            return shell::start(self, process, word, arguments, is_last);
        }
        let row = self.table.find(&name, arguments.first().and_then(Word::text));
        let kind = row.map_or(ProgramKind::Unknown, |(syntax, _)| syntax.kind);
        if let Some((syntax, taken)) = row
            && matches!(
                kind,
                ProgramKind::Env | ProgramKind::Uv | ProgramKind::Wrapper | ProgramKind::OtherUser
            )
        {
            return self.start_wrapper(&name, syntax, process, &arguments[taken..], is_last);
        }
        let program = process.which(word);
        let head = program
            .as_deref()
            .and_then(|path| files::read_start_as_text(path, 1024))
            .unwrap_or_default();
        let python = program.as_deref().and_then(|path| python::of_program(path, &head, &process));
        if let (Some(script), None, None) = (&program, row, &python)
            && let Some(mut words) = shell_of_script(&head)
        {
            // The kernel gives a script the path by which it was found.
            let has_folder = Path::new(word).components().count() > 1;
            words.push(if has_folder { Word::of(word) } else { Word::of(script) });
            words.extend_from_slice(arguments);
            return self.start(process, &words, is_last);
        }
        let (certainty, files, driver) =
            (Certainty::Certain, self.files.clone(), self.driver.clone());
        let arguments = arguments.to_vec();
        self.record(
            Start { name, program, python, arguments, process, certainty, files, driver },
            kind,
        );
    }

    /// The last program is the job, unless it is plainly only a helper of an earlier one.
    fn record(&mut self, start: Start, kind: ProgramKind) {
        if kind != ProgramKind::Reader {
            self.doubt_files(&format!("runs {}", start.name));
        }
        if kind == ProgramKind::SystemInstaller {
            self.driver = because(&format!("the command first runs {}", start.name));
        }
        let is_aside = matches!(kind, ProgramKind::Reader | ProgramKind::Writer);
        let has_no_gpu =
            start.process.get(VISIBLE_DEVICES).is_some_and(|mask| mask.is_empty() || mask == "-1");
        let earlier = self.job.as_ref().filter(|_| self.jobs > 0);
        let is_helper = earlier.is_some_and(|earlier| {
            is_aside
                || (has_no_gpu
                    && earlier.process.get(VISIBLE_DEVICES) != start.process.get(VISIBLE_DEVICES))
                || (self.is_known_gpu_job(earlier) && !self.is_known_gpu_job(&start))
        });
        if !is_helper {
            self.job = Some(start);
        }
        self.jobs += usize::from(!is_aside);
    }

    fn is_known_gpu_job(&self, start: &Start) -> bool {
        use ProgramKind::{Accelerate, Deepspeed, LlamaCpp, Sglang, Torchrun, Vllm};
        let target = python::what_it_runs(start, self.table);
        let row = self.table.find(&target.name, target.arguments.first().and_then(Word::text));
        row.is_some_and(|(syntax, _)| {
            matches!(syntax.kind, Vllm | Sglang | LlamaCpp | Torchrun | Deepspeed | Accelerate)
        })
    }

    fn start_wrapper(
        &mut self,
        name: &str,
        syntax: &Syntax,
        mut process: ProcessState,
        arguments: &[Word],
        is_last: bool,
    ) {
        let options = ProgramOptions::read(syntax, arguments, &process);
        self.certainty = self.certainty.clone().and(options.certainty.clone());
        let mut words = options.operands.get(syntax.operands..).unwrap_or_default().to_vec();
        match syntax.kind {
            ProgramKind::Env => self.apply_env(&options, &mut process, &mut words),
            ProgramKind::Uv => self.apply_uv(&options, &mut process, &mut words),
            ProgramKind::OtherUser => self.doubt(&format!("{name}, which changes the user")),
            _ => {}
        }
        self.start(process, &words, is_last);
    }

    fn apply_env(
        &mut self,
        options: &ProgramOptions,
        process: &mut ProcessState,
        words: &mut Vec<Word>,
    ) {
        if options.text(Setting::Clear).is_some() {
            process.variables.clear();
        }
        options.all(Setting::Unset).for_each(|name| process.unset(name));
        if let Some(folder) = options.text(Setting::Folder) {
            process.folder.push(folder);
        }
        while let Some((name, value)) = words.first().and_then(|word| word.text()?.split_once('='))
        {
            process.set(name, value);
            words.remove(0);
        }
    }

    /// `uv run` uses the project's environment, but first brings it up to date.
    fn apply_uv(
        &mut self,
        options: &ProgramOptions,
        process: &mut ProcessState,
        words: &mut Vec<Word>,
    ) {
        let programs = python::programs_of_uv(process);
        let script = words.first().and_then(Word::text).filter(|word| word.ends_with(".py"));
        let text = script.and_then(|script| {
            files::read_start_as_text(&process.folder.join(script), MAX_SCRIPT_BYTES as u64)
        });
        let has_own_packages = text.is_some_and(|text| text.contains("# /// script"));
        if options.text(Setting::NoSync).is_none() || programs.is_none() || has_own_packages {
            self.doubt_files("lets uv install packages");
        }
        if options.text(Setting::Module).is_some() {
            words.splice(..0, ["python", "-m"].map(Word::of));
        } else if script.is_some() {
            words.insert(0, Word::of("python"));
        }
        if let Some(programs) = programs {
            process.put_first_on_path(programs);
        }
    }
}

fn because(reason: &str) -> Certainty {
    Certainty::Uncertain(format!(
        "This is not certain, because {reason}. To be sure, put `cuda-preflight run --` right \
         before the job's own program."
    ))
}

/// The words of a script's first line, if they name a shell.
fn shell_of_script(head: &str) -> Option<Vec<Word>> {
    let words = head.strip_prefix("#!")?.lines().next()?.split_whitespace();
    let words = Vec::from_iter(words.filter(|word| *word != "-S"));
    let names_shell = words.iter().any(|word| shell::NAMES.contains(&program_name(word).as_str()));
    names_shell.then(|| words.into_iter().map(Word::of).collect())
}
