//! Options that cancel each other. They are no error, because a variable may set either one.

use std::path::Path;

use super::arguments::Options;
use super::parse::CommandLine;
use super::variables;
use crate::report::CheckId;
use crate::requirements::project;

/// One line each.
pub fn all(line: &CommandLine, options: &Options) -> Vec<String> {
    let is_typed = |long: &str| line.typed.iter().any(|own| own == long);
    let mut warnings = Vec::new();
    if line.command == "run" {
        warnings.extend(variables::flag("disable").err());
    }
    if is_typed("format") && options.output.print_json && options.output.file.is_none() {
        warnings.push("format does nothing without output".to_owned());
    }
    for long in &line.typed {
        let other = cancelled_by(long, options, is_typed("list"));
        warnings.extend(other.map(|other| format!("--{long} does nothing together with {other}")));
    }
    let has_files = !options.packages.requirements.is_empty() || options.project.is_some();
    if is_typed("extra")
        && !has_files
        && !(line.command == "check" && project::is_project(Path::new(".")))
    {
        warnings.push("--extra does nothing without -r".to_owned());
    }
    let describes_cache = options.cache.context.is_some() || options.cache.kv_cache_dtype.is_some();
    if describes_cache
        && line.command == "check"
        && options.probes.model.is_none()
        && options.machine.from.is_none()
    {
        warnings.push("--context and --kv-cache-dtype do nothing without --model".to_owned());
    }
    let needs = [
        ("min-vram", options.needs.min_vram.is_some(), CheckId::Vram),
        ("gpus", options.needs.gpus.is_some(), CheckId::Gpu),
    ];
    for (long, is_given, check) in needs {
        if is_given && options.machine.skip.contains(&check) {
            warnings.push(format!("--{long} does nothing together with --skip {check}"));
        }
    }
    warnings.extend(swapped_facts(options, is_typed));
    warnings.extend(variables::unknown());
    warnings
}

fn cancelled_by(long: &str, options: &Options, lists_hosts: bool) -> Option<&'static str> {
    let describes_gpu =
        || options.machine.assume.iter().any(|fact| fact.key().replaces_driver_probe());
    match long {
        "deep" | "wait" if options.machine.from.is_some() => Some("--from"),
        "deep" | "wait" | "python"
            if options.machine.no_probe && options.machine.from.is_none() =>
        {
            Some("--no-probe")
        }
        "deep" | "wait" if describes_gpu() => Some("an assumed GPU or driver"),
        "json" | "format" | "output" if lists_hosts => Some("--list"),
        _ => None,
    }
}

/// A variable that was left over would change what is checked, with nothing to show for it.
fn swapped_facts(options: &Options, is_typed: impl Fn(&str) -> bool) -> Option<String> {
    let file = options.machine.from.as_ref()?.display();
    if !is_typed("from") {
        return Some(format!(
            "{} is set, so {file} is checked, and not this machine",
            variables::name("from")
        ));
    }
    (options.machine.python.is_some() && !is_typed("python")).then(|| {
        format!(
            "{} is set, so its packages are checked, and not those in {file}",
            variables::name("python")
        )
    })
}
