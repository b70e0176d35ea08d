//! `--since`: what has changed on a machine. A fact that either snapshot does not know is no change.

use serde_json::Value;

use super::setup::{self, Setup};
use crate::report::Change;
use crate::snapshot::{Api, FactKey, FrameworkId, GRAPHICS_VARIABLES, Snapshot, is_setting};
use crate::util::text;

/// One snapshot in both its forms.
struct Day<'a> {
    machine: &'a Snapshot,
    json: Value,
}

/// Some related facts of the first day. None if they were not looked at.
type Part = fn(&Day, other: &Day) -> Option<Setup>;

/// What most often breaks a job comes first.
const PARTS: &[Part] = &[
    driver, libraries, kernel, gpus, toolkit, cudnn, python, frameworks, packages, variables, apis,
    containers, network, wheels,
];

pub fn since(before: &Snapshot, now: &Snapshot) -> Vec<Change> {
    let [before, now] = [before, now]
        .map(|machine| Day { machine, json: serde_json::to_value(machine).unwrap_or_default() });
    let mut changes = Vec::new();
    for part in PARTS {
        let Some((old, new)) = part(&before, &now).zip(part(&now, &before)) else { continue };
        changes.extend(setup::differing(&[&old, &new]).into_iter().map(|fact| Change {
            fact: fact.clone(),
            before: old.get(fact).cloned(),
            after: new.get(fact).cloned(),
        }));
    }
    changes
}

fn driver(day: &Day, _: &Day) -> Option<Setup> {
    let driver = &day.machine.driver;
    (driver.version.is_some() || driver.libcuda.is_absent()).then(|| setup::driver(&day.json))
}

/// After an update they are newer than the driver that runs.
fn libraries(day: &Day, other: &Day) -> Option<Setup> {
    let version = |one: &Day| one.machine.driver.libcuda.known()?.version.clone();
    let is_drivers = |one: &&Day| version(one) == one.machine.driver.version;
    let own = version(day).filter(|_| ![day, other].iter().all(is_drivers))?;
    Some(setup::of([("driver libraries", own.to_string())]))
}

fn apis(day: &Day, _: &Day) -> Option<Setup> {
    let apis = day.machine.apis.known()?;
    let of_video = Api::VIDEO.map(|api| (api, apis.video_part(api)));
    let parts =
        of_video.into_iter().chain(apis.graphics.iter().map(|chain| (chain.api, &chain.part)));
    let present = parts.filter(|(_, part)| part.library.known().is_some());
    Some(present.map(|(api, _)| (format!("{api} library"), "installed".to_owned())).collect())
}

fn containers(day: &Day, _: &Day) -> Option<Setup> {
    let host = day.machine.containers.known()?;
    let docker = host.engines.iter().find_map(|engine| engine.version.as_ref());
    let toolkit = host.toolkit_version.as_ref().map(ToString::to_string);
    let toolkit = toolkit.or((!host.programs.is_empty()).then(|| "installed".to_owned()));
    Some(setup::of([
        ("docker", text::list(docker)),
        ("container toolkit", toolkit.unwrap_or_default()),
    ]))
}

fn kernel(day: &Day, _: &Day) -> Option<Setup> {
    Some(setup::of([("kernel", day.machine.host.kernel.clone()?)]))
}

fn gpus(day: &Day, _: &Day) -> Option<Setup> {
    // With no driver, nothing was there to ask, and CUDA certainly sees none.
    let is_known = day.machine.gpus.is_settled() || day.machine.driver.cuda.failure().is_some();
    (is_known || day.machine.driver.libcuda.is_absent()).then(|| setup::gpus(&day.json))
}

fn toolkit(day: &Day, _: &Day) -> Option<Setup> {
    if !day.machine.toolkits.is_settled() {
        return None;
    }
    let active = day.machine.active_toolkit();
    let name = active.map(|own| own.version.as_ref().map_or(own.root.clone(), ToString::to_string));
    Some(setup::of([("toolkit", name.unwrap_or_default())]))
}

fn cudnn(day: &Day, _: &Day) -> Option<Setup> {
    let copies = Some(&day.machine.cudnn).filter(|fact| fact.is_settled())?;
    let version = copies.items().first().and_then(|first| first.version.known());
    Some(setup::of([("cudnn", text::list(version))]))
}

fn python(day: &Day, other: &Day) -> Option<Setup> {
    let python = Some(&day.machine.python).filter(|fact| fact.is_settled())?.known();
    let mut facts = vec![("python", text::list(day.machine.python_version()))];
    let are_both_read = day.machine.knows_packages() && other.machine.knows_packages();
    if let Some(python) = python.filter(|_| are_both_read) {
        facts.push(("environment", without_home(day.machine, &python.prefix)));
    }
    Some(setup::of(facts))
}

fn frameworks(day: &Day, _: &Day) -> Option<Setup> {
    day.machine.knows_packages().then(|| setup::frameworks(&day.json))
}

/// A package with no GPU code is in a snapshot only if that day's options named it.
fn packages(day: &Day, other: &Day) -> Option<Setup> {
    if !day.machine.packages.is_settled() && !day.machine.python.is_absent() {
        return None;
    }
    let listed = [day, other].into_iter().flat_map(|one| one.machine.packages.items());
    let is_in_both =
        |name| [day, other].iter().all(|one| one.machine.installed_version(name).is_some());
    let compared = listed.filter(|one| one.uses_gpu_or_framework() || is_in_both(&one.name));
    let names = compared.map(|one| one.name.as_str());
    let others = names.filter(|name| FrameworkId::of_distribution(name).is_none());
    Some(setup::of(
        others.filter_map(|name| Some((name, day.machine.installed_version(name)?.into()))),
    ))
}

/// NVIDIA's wheels, and the frameworks' plugins.
fn wheels(day: &Day, _: &Day) -> Option<Setup> {
    let all = day.machine.python.known().into_iter().flat_map(|python| &python.packages);
    let is_said = |name: &str| {
        FrameworkId::of_distribution(name).is_some()
            || day.machine.packages.items().iter().any(|one| one.name == name)
    };
    let wheels = all.filter(|one| !is_said(&one.name));
    day.machine
        .knows_packages()
        .then(|| setup::of(wheels.map(|one| (one.name.as_str(), one.version.clone()))))
}

fn variables(day: &Day, other: &Day) -> Option<Setup> {
    let machine = day.machine;
    if !machine.knows_variables() || machine.is_described() || machine.assumes(FactKey::Os) {
        return None;
    }
    // Earlier releases did not record these.
    let has_graphics = [day, other].iter().all(|one| one.machine.apis.known().is_some());
    let is_compared =
        |name: &str| is_setting(name) || (has_graphics && GRAPHICS_VARIABLES.contains(&name));
    let settings = machine.env.iter().filter(|(name, _)| is_compared(name));
    // An empty value counts: an empty CUDA_VISIBLE_DEVICES hides every GPU.
    Some(settings.map(|(name, value)| (name.clone(), without_home(machine, value))).collect())
}

fn network(day: &Day, _: &Day) -> Option<Setup> {
    let host = &day.machine.host;
    // The first release did not list the ports.
    let is_known = host.kernel.is_some() && (host.infiniband.is_none() || !host.ports.is_empty());
    is_known.then(|| setup::network(&day.json))
}

/// So that a snapshot which was saved with `--redact` does not differ in every path.
fn without_home(machine: &Snapshot, value: &str) -> String {
    let home = machine.variable("HOME").map(|home| home.trim_end_matches('/'));
    let Some(home) = home.filter(|home| !home.is_empty()) else { return value.to_owned() };
    let shorten = |entry: &str| match entry.strip_prefix(home) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("~{rest}"),
        _ => entry.to_owned(),
    };
    text::join(value.split(':').map(shorten), ":")
}
