//! The sentences that say why a release was chosen, or why none was.

use super::builds::has_cuda_of;
use super::change::Change;
use super::ladder::{AS_ASKED, AS_ASKED_FOR_ANOTHER_PYTHON, Ladder, NEAREST};
use super::obstacle::{self, Obstacle};
use super::search::{Proposal, Search};
use super::trial::{Trial, is_about_compiling, lacks_libraries, specs_of};
use crate::judge::checks;
use crate::judge::fixes::driver::{known_branches, last_branch};
use crate::judge::stack::Stack;
use crate::matrix::Published;
use crate::matrix::profiles::profile;
use crate::report::{Finding, Installable, Policy, Severity, codes};
use crate::snapshot::{Caller, Driver, Fact, Framework};
use crate::util::text;
use crate::util::units::Version;

pub fn why_no_framework_works(stack: &Stack) -> Option<String> {
    let driver = &stack.machine.driver;
    if stack.gpus.is_empty() && (driver.version.is_none() || checks::cuda_was_asked(stack)) {
        let (check, assume) = match stack.caller() {
            Caller::CommandLine => {
                ("cuda-preflight", "--assume gpu=H100 --assume driver=580.95.05")
            }
            Caller::Python => ("check()", r#"assume={"gpu": "H100", "driver": "580.95.05"}"#),
        };
        return Some(format!(
            "CUDA sees no GPU here. Run {check} to see why. To plan for another machine, describe \
             it: {assume}"
        ));
    }
    if let Some(finding) = checks::unsupported_by_driver(stack) {
        return Some(format!("Fix the driver first. {}", as_sentences(&finding)));
    }
    if stack.is_tegra() && driver.cuda_version.is_none() {
        let reason = "On a Jetson, CUDA comes with JetPack. Install the packages that NVIDIA builds \
                      for your JetPack version.";
        return Some(reason.to_owned());
    }
    None
}

fn as_sentences(finding: &Finding) -> String {
    format!("{}.", finding.message(Caller::default()).trim_end_matches('.'))
}

/// `is_lone`: only a framework was asked for.
pub fn why_this<'a>(search: &Search<'a>, found: &Proposal<'a>, is_lone: bool) -> Vec<String> {
    let (Some(chosen), true) = (found.change.builds.first(), is_lone) else {
        return vec![why_this_set(search, found)];
    };
    let mut newer = asked_builds(search);
    newer.retain(|build| build.version > chosen.version);
    let python = search.now.environment.machine.python_version();
    let works = |build: &Published<'a>| {
        build.suits_python(python) && search.alone(build).worst() <= search.alone(chosen).worst()
    };
    let others = search.before.frameworks.iter().filter(|other| other.id != chosen.id);
    let others = others.filter(|other| profile(other.id).companion_of.is_none());
    let mut beside: Vec<String> = others.map(Framework::label).collect();
    beside.extend(search.members.packages.iter().map(|member| member.name.clone()));
    let why = match what_stops(search, &newer) {
        _ if !beside.is_empty() && newer.iter().any(works) => {
            return vec![format!(
                "This is the latest build that works beside {}.",
                text::list(beside)
            )];
        }
        Some(why) => format!("Why not the latest? {why}"),
        None if search.published.iter().any(|build| build.version > chosen.version) => {
            "This is the latest GPU build that your requirement allows.".to_owned()
        }
        None => "This is the latest known GPU build for your system.".to_owned(),
    };
    let with_driver = newer.first().and_then(|_| with_newer_driver(search, AS_ASKED, Some(chosen)));
    [why].into_iter().chain(with_driver).collect()
}

fn why_this_set(search: &Search, found: &Proposal) -> String {
    let installed = found.after.framework(search.members.id).filter(|own| own.is_installed());
    if let (Some(torch), []) = (installed, &found.change.builds[..]) {
        return format!("This keeps the installed {}.", torch.label());
    }
    match worst_finding(&search.now) {
        Some(why) => format!("Why not what pip would choose? {why}"),
        None => "These are the latest releases that fit your request and this machine.".to_owned(),
    }
}

fn asked_builds<'a>(search: &Search<'a>) -> Vec<Published<'a>> {
    let mut builds = search.published.clone();
    if let Some(spec) = &search.members.asked {
        builds.retain(|build| spec.allows(build.version) && has_cuda_of(build, spec));
    }
    builds
}

/// What is wrong with the newest that this Python can have, in its variant nearest to working.
pub fn what_stops<'a>(search: &Search<'a>, builds: &[Published<'a>]) -> Option<String> {
    let (newest, python) = (builds.first()?, search.now.environment.machine.python_version());
    let installable = || builds.iter().filter(|build| build.suits_python(python));
    let Some(version) = installable().next().map(|build| build.version) else {
        let from = &newest.release.python_from;
        let to = newest.newest_python().map_or("or newer".to_owned(), |to| format!("to {to}"));
        return Some(format!("{} {} needs Python {from} {to}.", newest.name(), newest.version));
    };
    let variants = installable().filter(|build| build.version == version);
    let nearest = variants.map(|build| search.alone(build)).min_by_key(|one| one.findings.len())?;
    nearest.findings.first().map(as_sentences)
}

/// The worst problem of what pip would install.
pub fn worst_finding(trial: &Trial) -> Option<String> {
    let mut findings = Policy::default().counted(trial.findings.clone());
    findings.retain(|finding| {
        let is_of_companion =
            finding.framework.is_some_and(|id| profile(id).companion_of.is_some());
        finding.severity() > Severity::Note
            && !is_of_companion
            && ![&codes::NOT_CHECKED, &codes::NO_FRAMEWORK_NAMED].contains(&finding.kind)
            && !is_about_compiling(finding, &trial.job)
    });
    // A newer driver does not help a GPU that is too old.
    let rank = |one: &&Finding| (!one.is_failure(), one.kind == &codes::DRIVER_TOO_OLD);
    findings.iter().min_by_key(rank).map(as_sentences)
}

/// What is in the way. With it comes the build to use, if it only needs an environment of its own.
pub fn why_none<'a>(
    search: &Search<'a>,
    ladder: &Ladder,
    is_lone: bool,
) -> (String, Option<Proposal<'a>>) {
    let stack = &search.now.stack();
    let (mut sentences, mut has_cause) = (Vec::new(), false);
    for way in obstacle::find(search, ladder) {
        let all = way.without.as_ref().map(|without| text::list(&without.change.requirements));
        let works = all.as_ref().map(|all| format!("Without it, this works: {all}."));
        match way.obstacle {
            Obstacle::OtherFrameworks(labels) => {
                let labels = text::list(labels);
                return (format!("It cannot share an environment with {labels}."), way.without);
            }
            Obstacle::Windows => sentences.push(format!(
                "Windows is in the way. Use WSL or Linux, where this works: {}.",
                all.unwrap_or_default()
            )),
            Obstacle::Glibc => sentences.push(glibc_is_in_the_way(stack, &all.unwrap_or_default())),
            Obstacle::Clash(name) | Obstacle::Pin(name) => {
                sentences.push(format!("{name} is in the way: it does not work beside the rest."));
                sentences.extend(works);
                has_cause = true;
            }
            Obstacle::Packages(_) if works.is_none() => continue,
            Obstacle::Packages(names) => {
                let verb = if names.len() == 1 { "is" } else { "are" };
                sentences.push(format!("{} {verb} in the way.", text::list(&names)));
                sentences.extend(why_not_packages(search, &names));
                sentences.extend(works);
                has_cause = true;
            }
        }
    }
    if !has_cause {
        sentences.insert(0, what_fails(search, is_lone));
    }
    let is_windows_alone = sentences.len() > 1 && !has_cause;
    if !is_windows_alone {
        sentences.extend(with_other_request(search));
        sentences.extend(with_newer_driver(search, ladder, None));
    }
    (sentences.join(" "), None)
}

fn what_fails(search: &Search, is_lone: bool) -> String {
    let names: Vec<String> = search.members.packages.iter().map(|one| one.name.clone()).collect();
    if !is_lone {
        let why = why_not_packages(search, &names).or_else(|| worst_finding(&search.now));
        return format!("No release works on this machine now. {}", why.unwrap_or_default())
            .trim_end()
            .to_owned();
    }
    let builds = asked_builds(search);
    if builds.is_empty() {
        let platform = search.now.environment.machine.host.platform();
        return format!("There is no such GPU build for {platform}.");
    }
    let why = what_stops(search, &builds).or_else(|| worst_finding(&search.now));
    format!("No build works on this machine now. {}", why.unwrap_or_default()).trim_end().to_owned()
}

/// What is wrong with their newest releases. pip's own choice may be so old that it shows nothing.
fn why_not_packages(search: &Search, names: &[String]) -> Option<String> {
    let mut environment = search.now.environment.clone();
    for member in names.iter().filter_map(|name| search.members.member(name)) {
        let Some(rows) = environment.matrix.releases().package.get(&member.name) else { continue };
        let mut versions: Vec<_> = rows.values().flat_map(|row| &row.versions.0).collect();
        let range = member.asked.iter().flat_map(|spec| &spec.written);
        versions.retain(|version| range.clone().all(|own| own.contains(version)));
        let newest = versions.into_iter().max().map(|own| Installable::exactly(&member.name, own));
        if member.asked.as_ref().is_some_and(|spec| spec.pinned().is_none()) {
            environment.packages.ask_for(specs_of(newest.as_slice()));
        }
    }
    let mut trial = environment.check();
    let is_theirs = |finding: &Finding| names.iter().any(|name| finding.is_about(name));
    // Those of PyTorch would hide them.
    if trial
        .findings
        .iter()
        .any(|one| is_theirs(one) && one.is_failure() && !is_about_compiling(one, &trial.job))
    {
        trial.findings.retain(is_theirs);
    }
    worst_finding(&trial)
}

pub fn glibc_is_in_the_way(stack: &Stack, what_works: &str) -> String {
    format!(
        "This system's glibc {} is in the way. In a container with a newer distribution, this \
         works: {what_works}.",
        text::list(&stack.machine.host.glibc)
    )
}

/// Whether it is the user's Python or pins that are in the way.
fn with_other_request(search: &Search) -> Option<String> {
    let own = search.now.environment.machine.python_version().map(Version::release);
    let with_python = |found: Proposal| {
        let (own, all) = (text::list(&own), text::list(&found.change.requirements));
        let python = text::list(found.change.python);
        format!("Python {own} is in the way. With Python {python}, this works: {all}.")
    };
    if let Some(found) = search.first(AS_ASKED_FOR_ANOTHER_PYTHON) {
        return Some(with_python(found));
    }
    let found = search.first(NEAREST)?;
    let moved: Vec<&str> = found.change.moved.iter().filter_map(Installable::name).collect();
    let members = search.members.packages.iter().filter_map(|member| member.asked.as_ref());
    let mut pins: Vec<_> = members.filter(|spec| moved.contains(&&*spec.name)).collect();
    pins.splice(..0, &search.members.asked);
    pins.retain(|spec| spec.as_requirement() != spec.name || spec.cuda_hints().next().is_some());
    if pins.is_empty() {
        return None;
    }
    let pins = text::list(pins.iter().map(|spec| spec.as_requirement()));
    let all = text::list(&found.change.requirements);
    Some(format!("What you ask for is in the way: {pins}. The nearest that works is {all}."))
}

fn with_newer_driver(
    search: &Search,
    ladder: &Ladder,
    chosen: Option<&Published>,
) -> Option<String> {
    let stack = &search.now.stack();
    let (table, os) = (&stack.matrix.cuda, stack.machine.host.os);
    let current = stack.machine.driver.version.as_ref()?;
    let branch = newest_branch(stack).filter(|branch| *branch > table.branch_of(current))?;
    let upgraded = search.now.environment.edited(|machine| {
        let version = Some(Version::new(&[branch, 999]));
        machine.driver = Driver { version, libcuda: Fact::Skipped, ..Driver::default() };
    });
    let found = obstacle::on_machine(search, upgraded).first(ladder)?;
    let better = found.change.builds.first()?;
    if chosen.is_some_and(|chosen| better.version <= chosen.version) {
        return None;
    }
    let cuda = better.wheel.cuda.as_ref().or(better.wheel.ptxas.as_ref())?;
    let minimum = table.minimum_driver(cuda, os).filter(|minimum| minimum > current);
    let needed = minimum.or_else(|| table.paired_driver(cuda, os))?;
    let mut labels = vec![format!("{} {}", better.name(), better.version)];
    let is_asked =
        |name: &String| search.members.member(name).is_some_and(|one| one.asked.is_some());
    let packages = found.change.packages.iter().filter(|package| is_asked(&package.release.name));
    labels.extend(packages.map(|package| package.software.label()));
    Some(format!("With driver {needed} or newer, you could use {}.", text::list(labels)))
}

/// The newest driver branch that supports these GPUs.
fn newest_branch(stack: &Stack) -> Option<u32> {
    let last = last_branch(stack);
    known_branches(stack).rfind(|branch| last.is_none_or(|last| *branch <= last))
}

/// What else to know before installing.
pub fn remarks<'a>(search: &Search<'a>, change: &Change<'a>, after: &Trial) -> Vec<String> {
    let stack = &search.now.stack();
    let mut remarks = Vec::new();
    for package in change.packages.iter().filter(|package| package.release.row.compiled) {
        remarks.push(format!(
            "{} has no wheel, so pip may compile it. That needs nvcc, can take hours, and was not tested.",
            package.release.name
        ));
    }
    let is_theirs = |finding: &&Finding| {
        finding.severity() > Severity::Note
            && finding.kind != &codes::CPU_ONLY_BUILD
            && change.packages.iter().any(|package| finding.is_about(&package.release.name))
    };
    for finding in Policy::default().counted(after.findings.clone()).iter().filter(is_theirs) {
        remarks.push(match lacks_libraries(finding) {
            true => format!("{} The further commands mend that.", finding.headline),
            false => format!("Note: {}", as_sentences(finding)),
        });
    }
    if let Some(build) = change.builds.first() {
        remarks.extend(remarks_on_build(search, build));
    }
    remarks.extend(unknowns(stack));
    remarks
}

fn remarks_on_build<'a>(search: &Search<'a>, build: &Published<'a>) -> Vec<String> {
    let (alone, mut remarks) = (search.alone(build), Vec::new());
    if let Some(finding) = alone.findings.first() {
        remarks.push(format!("Note: {}", as_sentences(finding)));
    } else if let Some(finding) = alone.companion_findings.first() {
        remarks.push(format!(
            "Note: torch.compile may not work, because of a problem with Triton. {}",
            finding.headline
        ));
    }
    if alone.cudnn_pin.is_some() {
        remarks
            .push("The cuDNN version is pinned because newer ones do not support your GPU.".into());
    }
    if let Some(call) = profile(build.id).libraries.preload_call
        && !build.wheel.wheel_extras.is_empty()
    {
        remarks.push(format!("Call {call} before you create a session."));
    }
    remarks.extend(system_needs(&search.now.stack(), build));
    remarks
}

/// What a build that includes no CUDA takes from the system.
pub fn system_needs(stack: &Stack, build: &Published) -> Option<String> {
    let wheel = build.wheel;
    if wheel.self_contained || !wheel.wheel_extras.is_empty() {
        return None;
    }
    let cuda = wheel.cuda.as_ref()?;
    let mut needs = vec![format!("CUDA {cuda}")];
    needs.extend(wheel.cudnn.as_ref().map(|cudnn| format!("cuDNN {cudnn}")));
    if profile(build.id).compiler.is_xla()
        && let Some(refused) = stack.not_yet_supported(Some(cuda), &[])
    {
        needs.extend(refused.nearest_release.map(|ptxas| format!("ptxas {ptxas} or newer")));
    }
    Some(format!("It needs {} on your system.", text::list(needs)))
}

fn unknowns(stack: &Stack) -> Vec<String> {
    let facts = [
        (stack.capabilities().is_empty(), "The GPU"),
        (stack.driver_cuda().is_none(), "The driver version"),
        (stack.machine.python_version().is_none(), "The Python version"),
    ];
    let unknown = facts.into_iter().filter(|(is_unknown, _)| *is_unknown);
    unknown.map(|(_, what)| format!("{what} was not checked.")).collect()
}
