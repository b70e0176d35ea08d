//! What was asked for and will have no effect. It is accepted, because released programs may pass it.

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use super::arguments::Options;
use super::environment;
use super::groups::{self, VARIABLE_PREFIX};
use crate::report::CheckId;
use crate::util::text;

/// One line each. A variable that is spelled right is meant for every command, so it gets none.
pub fn all(program: &Command, given: &ArgMatches, options: &Options) -> Vec<String> {
    let command = given.subcommand_name().unwrap_or("check");
    let typed = groups::options(program).filter(|(option, _)| groups::is_typed(option, given));
    let (used, unused): (Vec<&str>, Vec<&str>) =
        typed.map(|(_, long)| long).partition(|long| groups::uses(command, long));
    let mut warnings = Vec::new();
    if !unused.is_empty() {
        let unused = text::list(unused.iter().map(|long| format!("--{long}")));
        warnings.push(format!("the {command} command does not use {unused}"));
    }
    if command == "run" {
        warnings.extend(environment::flag("disable").err());
    }
    if used.contains(&"format") && options.print_json && options.output.is_none() {
        warnings.push("format does nothing without output".to_owned());
    }
    let is_extra_typed = used.contains(&"extra");
    for long in used {
        let other = overruled_by(long, options);
        warnings.extend(other.map(|other| format!("--{long} does nothing together with {other}")));
    }
    if is_extra_typed && options.requirements.is_empty() {
        warnings.push("--extra does nothing without -r".to_owned());
    }
    let describes_cache = options.context.is_some() || options.kv_cache_dtype.is_some();
    if describes_cache && command == "check" && options.model.is_none() && options.from.is_none() {
        warnings.push("--context and --kv-cache-dtype do nothing without --model".to_owned());
    }
    let uses = |long| groups::uses(command, long);
    let needs = [
        ("min-vram", options.min_vram.is_some(), CheckId::Vram),
        ("gpus", options.gpus.is_some(), CheckId::Gpu),
    ];
    for (long, is_given, check) in needs {
        if is_given && uses(long) && uses("skip") && options.skip.contains(&check) {
            warnings.push(format!("--{long} does nothing together with --skip {check}"));
        }
    }
    if uses("from") {
        warnings.extend(swapped_facts(given, options));
    }
    warnings.extend(unknown_variables(program));
    warnings
}

fn overruled_by(long: &str, options: &Options) -> Option<&'static str> {
    let describes_gpu = || options.assume.iter().any(|fact| fact.key().replaces_driver_probe());
    match long {
        "deep" | "wait" if options.from.is_some() => Some("--from"),
        "deep" | "wait" | "python" if options.no_probe && options.from.is_none() => {
            Some("--no-probe")
        }
        "deep" | "wait" if describes_gpu() => Some("an assumed GPU or driver"),
        "json" | "format" | "output" if options.list.is_some() => Some("--list"),
        _ => None,
    }
}

/// A variable that was left over would change what is checked, with nothing to show for it.
fn swapped_facts(given: &ArgMatches, options: &Options) -> Option<String> {
    let file = options.from.as_ref()?.display();
    let is_typed = |id| given.value_source(id) == Some(ValueSource::CommandLine);
    if !is_typed("from") {
        return Some(format!(
            "{} is set, so {file} is checked, and not this machine",
            groups::variable("from")
        ));
    }
    (options.python.is_some() && !is_typed("python")).then(|| {
        format!(
            "{} is set, so its packages are checked, and not those in {file}",
            groups::variable("python")
        )
    })
}

fn unknown_variables(program: &Command) -> Vec<String> {
    let known: Vec<String> =
        groups::options(program).map(|(_, long)| groups::variable(long)).collect();
    let endings = || known.iter().filter_map(|name| name.strip_prefix(VARIABLE_PREFIX));
    let mut warnings = Vec::new();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        let upper = name.to_uppercase();
        let Some(ending) = upper.strip_prefix(VARIABLE_PREFIX) else { continue };
        let is_known = known.iter().any(|one| *one == name || (cfg!(windows) && *one == upper));
        // A Dockerfile keeps the release that it installs in VERSION.
        if is_known || ["VERSION", "DISABLE"].contains(&ending) || value.is_empty() {
            continue;
        }
        let meant = text::closest(ending, endings());
        let hint = meant.map(|meant| format!("; did you mean {VARIABLE_PREFIX}{meant}?"));
        warnings.push(format!(
            "{name} is not a known variable, and does nothing{}",
            hint.unwrap_or_default()
        ));
    }
    warnings
}
