//! Which options each command uses. Its help shows only those. It accepts the others too, because
//! released programs may pass them, and warns that they do nothing.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, CommandFactory};

use super::arguments::Arguments;

pub const VARIABLE_PREFIX: &str = "CUDA_PREFLIGHT_";

/// Options by their long names.
type Group = &'static [&'static str];

const NEEDS: Group = &["min-vram", "gpus", "require"];
const PACKAGES: Group = &["for", "requirements", "extra"];
const MACHINE: Group =
    &["python", "assume", "no-probe", "from", "timeout", "compat", "skip", "redact"];
const FILES: Group = &["program", "model", "context", "kv-cache-dtype"];
const VERDICT: Group = &["ignore", "strict"];
const FORMAT: Group = &["json", "format", "output", "color"];
const DETAIL: Group = &["quiet", "verbose"];

/// Whether it changes the verdict, and a snapshot does not record it.
pub fn describes_job(option: &str) -> bool {
    let groups =
        [NEEDS, PACKAGES, VERDICT, &["context", "kv-cache-dtype", "build", "skip", "compat"]];
    groups.iter().any(|group| group.contains(&option))
}

pub fn uses(command: &str, option: &str) -> bool {
    let groups: &[Group] = match command {
        "check" => &[FILES, NEEDS, PACKAGES, MACHINE, VERDICT, FORMAT, DETAIL, &["deep", "wait"]],
        "run" => &[
            FILES,
            NEEDS,
            PACKAGES,
            MACHINE,
            VERDICT,
            FORMAT,
            DETAIL,
            &["deep", "wait", "warn-only"],
        ],
        "recommend" => &[PACKAGES, MACHINE, FORMAT],
        "explain" => &[FILES, NEEDS, PACKAGES, MACHINE, VERDICT, FORMAT, &["deep", "verbose"]],
        "snapshot" => &[MACHINE, FORMAT, &["program", "model", "deep", "gpus"]],
        "summarize" => &[NEEDS, VERDICT, FORMAT, DETAIL, &["compat", "expect", "list", "redact"]],
        "matrix" => &[FORMAT, &["compat"]],
        _ => &[],
    };
    // A snapshot records the compilation.
    if option == "build" {
        return uses(command, "deep");
    }
    groups.iter().any(|group| group.contains(&option))
}

/// The command line, in which each command hides the options that it does not use.
pub fn command() -> Command {
    let program = Arguments::command();
    let all: Vec<Arg> = program.get_arguments().cloned().collect();
    let hide_unless_used = |command: &str, option: Arg| {
        let is_used = option.get_long().is_some_and(|long| uses(command, long));
        option.hide(!is_used)
    };
    // A command's own copy of an option takes the place of the global one.
    let with_options = |command: Command| {
        let name = command.get_name().to_owned();
        command.args(all.iter().map(|option| hide_unless_used(&name, option.clone())))
    };
    program.mut_subcommands(with_options).mut_args(|option| hide_unless_used("check", option))
}

/// Every option that people type, but `--help` and `--version`, with its long name.
pub fn options(program: &Command) -> impl Iterator<Item = (&Arg, &str)> {
    const FOR_PYTHON_MODULE: [&str; 2] = ["default-python", "print-json"];
    let global = program.get_arguments().filter(|option| option.is_global_set());
    global.filter_map(|option| {
        Some((option, option.get_long().filter(|long| !FOR_PYTHON_MODULE.contains(long))?))
    })
}

pub fn is_typed(option: &Arg, given: &ArgMatches) -> bool {
    given.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine)
}

/// The variable that stands in for an option.
pub fn variable(long: &str) -> String {
    format!("{VARIABLE_PREFIX}{}", long.to_uppercase().replace('-', "_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_option_is_hidden_everywhere() {
        let program = command();
        let forgotten: Vec<_> = options(&program)
            .filter(|(_, long)| !uses("run", long) && !uses("summarize", long))
            .collect();
        assert!(forgotten.is_empty(), "{forgotten:?}");
        program.debug_assert();
    }
}
