//! Prints a result and saves it, in the form that was asked for.

mod file;
mod ranks;

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::arguments::{Format, Options};
use crate::probe;
use crate::render::report::{self, Detail};
use crate::render::{Page, changes, markdown};
use crate::report::Report;
use crate::summary::chunks;
use crate::util::input::BadInput;
use crate::util::text::{self, printable};
use crate::util::{privacy, used_files};
use file::{OutputFile, Replaces};

/// How long a job waits for its report to be saved, unless `--timeout` is shorter.
const SAVE_TIMEOUT: Duration = Duration::from_secs(10);

pub fn choose_colour(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        clap::ColorChoice::Auto => {}
    }
}

/// One result, in each form.
pub struct Document<'a> {
    pub text: Page,
    /// Its argument says whether to indent.
    pub json: &'a dyn Fn(bool) -> Result<String, BadInput>,
    /// None puts the text in a code block.
    pub markdown: Option<&'a dyn Fn() -> Result<String, BadInput>>,
    /// Of a check. The Python module gets its texts whatever `--quiet` or the rank says.
    pub report: Option<&'a Report>,
}

impl Document<'_> {
    fn in_form(&self, format: Format, indented: bool) -> Result<String, BadInput> {
        match (format, self.markdown) {
            (Format::Text, _) => Ok(self.text.as_str().to_owned()),
            (Format::Json, _) => (self.json)(indented),
            (Format::Markdown, Some(markdown)) => markdown(),
            (Format::Markdown, None) => Ok(markdown::code_block("text", &self.text.to_plain())),
        }
    }

    /// A line of its own after the JSON, so that the module's `.data` is what `--json` prints.
    fn texts_for_python(&self) -> String {
        let texts = match self.report {
            Some(own) => {
                let (shared, line) = report::shared_line(&own.checks);
                let mut texts = json!({
                    "text": report::page(own, Detail::Normal).to_plain(),
                    "refusal": report::refusal(own).to_plain(),
                    "shared_checks": text::join(shared, " "),
                    "shared_line": line,
                });
                if let Some((heading, lines)) = changes::lines(own, Detail::Verbose) {
                    let all = format!("{heading}\n{}", lines.join("\n"));
                    texts["changes"] = text::shareable(&all).into();
                }
                texts
            }
            None => json!({"text": self.text.to_plain()}),
        };
        format!("{texts}\n")
    }

    fn for_file(&self, format: Format) -> Result<String, BadInput> {
        Ok(anstream::adapter::strip_str(&self.in_form(format, false)?).to_string())
    }

    /// Saves a report before a job starts. Every rank may call it, and gets a file of its own.
    pub fn save(&self, format: Format, options: &Options) -> Result<(), BadInput> {
        let Some(path) = file(options) else { return Ok(()) };
        let (contents, limit) = (self.for_file(format)?, options.time_limit().min(SAVE_TIMEOUT));
        in_time(path, limit, move |path| {
            OutputFile::new(path, Replaces::OnlyReports)?.write(contents.as_bytes())
        })
    }

    pub fn printed(&self, options: &Options, indented: bool) -> Result<String, BadInput> {
        self.in_form(printed_format(options), indented)
    }

    /// JSON is indented on a terminal; else one line, so that many hosts can share a stream.
    pub fn emit(&self, options: &Options) -> Result<(), BadInput> {
        self.emit_as(options.format(), options)
    }

    pub fn emit_as(&self, format: Format, options: &Options) -> Result<(), BadInput> {
        let is_elsewhere = file(options).is_some() || options.output.print_json;
        let printed = if is_elsewhere { printed_format(options) } else { format };
        let mut text = self.in_form(printed, io::stdout().is_terminal())?;
        if options.output.print_json {
            text += &self.texts_for_python();
        }
        let Some(path) = file(options) else { return to_stdout(&text) };
        let (contents, limit) = (self.for_file(format)?, options.time_limit());
        let model = options.probes.model.clone();
        let target = in_time(path, limit, move |path| {
            // An engine reads more of a model's files than we do.
            let folder =
                std::path::absolute(path).ok().and_then(|path| path.parent()?.canonicalize().ok());
            let is_models =
                folder.is_some() && folder == model.and_then(|model| model.canonicalize().ok());
            OutputFile::new(path, if is_models { Replaces::OnlyReports } else { Replaces::AnyText })
        })?;
        to_stdout(&text)?;
        // Last, so that a wrong path does not cost the result.
        in_time(path, limit, move |_| target.write(contents.as_bytes()))
    }
}

/// A FIFO that nobody reads, or a hung mount, would keep us for ever.
fn in_time<T: Send + 'static>(
    path: &Path,
    limit: Duration,
    work: impl FnOnce(&Path) -> Result<T, BadInput> + Send + 'static,
) -> Result<T, BadInput> {
    let own = path.to_owned();
    probe::within(limit, move || work(&own))
        .map_err(|problem| BadInput::in_file(path, format!("writing it {problem}")))?
}

/// What the options name is an input even if its check is skipped, so that nothing reads it.
pub fn note_named_files(options: &Options) {
    options.named_files().for_each(|path| used_files::note(path));
    if options.machine.redact {
        options.probes.model.iter().for_each(|model| privacy::add_work(&model.to_string_lossy()));
    }
}

fn file(options: &Options) -> Option<&Path> {
    options.output.file.as_deref().filter(|path| *path != Path::new("-"))
}

pub fn printed_format(options: &Options) -> Format {
    match file(options) {
        _ if options.output.print_json => Format::Json,
        Some(_) => Format::Text,
        None => options.format(),
    }
}

/// False if only JSON is printed and saved.
pub fn needs_text(options: &Options) -> bool {
    options.output.print_json || printed_format(options) != Format::Json
}

/// The JSON gets the schema number before the document's own fields.
pub fn emit(options: &Options, text: Page, document: &impl Serialize) -> Result<(), BadInput> {
    #[derive(Serialize)]
    struct Versioned<T> {
        schema: u32,
        #[serde(flatten)]
        document: T,
    }
    let versioned = Versioned { schema: crate::snapshot::SCHEMA, document };
    Document {
        text,
        json: &|indented| json_line(&versioned, indented),
        markdown: None,
        report: None,
    }
    .emit(options)
}

/// In a job step, it is made fit to pass through `srun`.
pub fn report_json(report: &Report, indented: bool) -> Result<String, BadInput> {
    if indented || std::env::var_os("SLURM_STEP_ID").is_none() {
        return json_line(report, indented);
    }
    Ok(chunks::add_checksums(json_line(report, false)?.trim_end()) + "\n")
}

pub fn report_markdown(report: &Report, options: &Options) -> Result<String, BadInput> {
    Ok(markdown::report(report, &options.job_words, &json_line(&report.machine, false)?))
}

pub fn json_line(document: &impl Serialize, indented: bool) -> Result<String, BadInput> {
    let json = if indented {
        serde_json::to_string_pretty(document)
    } else {
        serde_json::to_string(document)
    };
    let json = json.map_err(|error| BadInput(error.to_string()))?;
    let json = text::edit_json_strings(&json, text::shareable);
    if json.bytes().all(|byte| byte <= b'~') {
        return Ok(json + "\n");
    }
    let mut text = String::new();
    for c in json.chars() {
        // Plain ASCII steers no terminal, and survives a shell that decodes it in an old code page.
        if c > '~' {
            text.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            text.push(c);
        }
    }
    Ok(text + "\n")
}

/// A reader that has gone away, as `head` does, is no error.
pub fn to_stdout(text: &str) -> Result<(), BadInput> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(BadInput(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn to_stderr(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// For a problem that does not stop the command.
pub fn warn(warning: &str) {
    to_stderr(&format!("warning: {}\n", printable(warning)));
}
