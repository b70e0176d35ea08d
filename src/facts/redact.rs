//! `--redact`. Names are removed before the check, so that `--from` gives the same report.

use std::env;

use regex::{Captures, Regex};

use crate::probe;
use crate::requirements::is_relevant;
use crate::snapshot::{Fact, Gpu, Snapshot, Software, Unmet};
use crate::util::input::BadInput;
use crate::util::{json, privacy, text};

pub const HOST: &str = "host";
const SLURMS_NAME: &str = "SLURMD_NODENAME";
/// Under sudo, a scheduler or a notebook server, the account is not the person.
const USER_VARIABLES: [&str; 9] = [
    "USER",
    "LOGNAME",
    "USERNAME",
    "SUDO_USER",
    "DOAS_USER",
    "SLURM_JOB_USER",
    "PBS_O_LOGNAME",
    "JUPYTERHUB_USER",
    "NB_USER",
];

/// From here on, all output loses the names of this machine and of `machine`.
pub fn hide_names(machine: &Snapshot) {
    let variables = |names: &[&str]| {
        let values = |name: &&str| [machine.env.get(*name).cloned(), env::var(name).ok()];
        Vec::from_iter(names.iter().flat_map(values).flatten())
    };
    let mut homes = variables(&["HOME", "USERPROFILE", "SUDO_HOME"]);
    homes.extend(env::home_dir().map(|home| home.display().to_string()));
    let mut hosts = variables(&[SLURMS_NAME, "NODE_NAME", "HOSTNAME"]);
    hosts.extend([machine.host.name.clone(), probe::host_name()]);
    // A host name such as `h100` is no secret, and hiding it would hide the GPU's name too.
    let cards = machine.gpus.items().iter().filter_map(|gpu| gpu.name.as_deref());
    let cards = Vec::from_iter(cards.map(str::to_lowercase));
    hosts.retain(|host| !cards.iter().any(|card| card.contains(&host.to_lowercase())));
    privacy::start(&homes, &variables(&USER_VARIABLES), &hosts);
    machine.model.iter().for_each(|model| privacy::add_work(&model.name));
}

pub fn redacted(mut machine: Snapshot) -> Result<Snapshot, BadInput> {
    hide_names(&machine);
    if !machine.host.name.is_empty() {
        HOST.clone_into(&mut machine.host.name);
    }
    machine.env.entry(SLURMS_NAME.into()).and_modify(|name| HOST.clone_into(name));
    if let Fact::Known(gpus) = &mut machine.gpus {
        hide_processes(gpus);
    }
    if let Fact::Known(packages) = &mut machine.packages {
        hide_requirements(packages);
    }
    let uuids = machine.gpus.items().iter().map(|gpu| gpu.uuid.clone().unwrap_or_default());
    let uuids = Vec::from_iter(uuids.map(|uuid| uuid.to_lowercase()));
    // These may name a GPU by a few digits, which elsewhere are a word: `GPU-bench`.
    for (_, list) in machine.env.iter_mut().filter(|(name, _)| name.ends_with("_VISIBLE_DEVICES")) {
        *list = with_numbered_uuids(list, 1, &uuids);
    }
    let unreadable = |error: serde_json::Error| BadInput(error.to_string());
    let json = serde_json::to_string(&machine).map_err(unreadable)?;
    let json = with_numbered_uuids(&json, 8, &uuids);
    let json = text::edit_json_strings(&json, privacy::hide);
    let value = serde_json::from_str(&json).map_err(unreadable)?;
    json::from_value(&value).map_err(|error| BadInput(format!("not a valid snapshot: {error}")))
}

/// What a GPU package requires may be the user's own, and have nothing to do with GPUs.
fn hide_requirements(packages: &mut [Software]) {
    let listed = Vec::from_iter(packages.iter().map(|package| package.name.clone()));
    let is_private =
        |name: &String| !listed.contains(name) && !is_relevant(name) && !name.starts_with("cuda-");
    for unmet in packages.iter_mut().flat_map(|package| &mut package.unmet) {
        let names = match unmet {
            Unmet::Absent { name, by, .. } => vec![name, by],
            Unmet::LostFile { name, path, .. } if is_private(name) => vec![name, path],
            Unmet::LostFile { .. } | Unmet::OtherVersion { .. } => continue,
        };
        names
            .into_iter()
            .filter(|name| is_private(name))
            .for_each(|name| "hidden".clone_into(name));
    }
}

/// NVIDIA's own services are nobody's secret, and must not be taken for jobs.
pub fn hide_processes(gpus: &mut [Gpu]) {
    let processes = gpus.iter_mut().flat_map(|gpu| gpu.processes.iter_mut().flatten());
    for name in processes.filter_map(|process| process.name.as_mut()) {
        if !name.starts_with("nvidia-") {
            "process".clone_into(name);
        }
    }
}

fn with_numbered_uuids(text: &str, least_digits: usize, uuids: &[String]) -> String {
    let digits = format!("[[:xdigit:]]{{{least_digits}}}[[:xdigit:]-]*");
    let uuid = Regex::new(&format!("(?<kind>GPU-|MIG-)(?<digits>{digits})"))
        .expect("only a number is put in the pattern");
    let numbered = |found: &Captures| {
        let digits = found["digits"].to_lowercase();
        let is_meant = |own: &String| own.get(4..).is_some_and(|own| own.starts_with(&digits));
        match uuids.iter().position(is_meant) {
            Some(number) => privacy::uuid(&found["kind"], number),
            None if privacy::is_numbered(&found[0]) => found[0].to_owned(),
            None => privacy::uuid(&found["kind"], uuids.len()),
        }
    };
    uuid.replace_all(text, numbered).into_owned()
}
