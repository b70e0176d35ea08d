//! Puts a set that works into the findings that ask for [`Fix::another_set`].

use super::set::{self, Keep, Set, Torch};
use crate::install::TORCH;
use crate::install::planned::torch_in_tag;
use crate::judge::stack::Stack;
use crate::report::{Deferred, Finding, Fix, Step};
use crate::requirements::Spec;
use crate::snapshot::FrameworkId;
use crate::util::text;

/// One set serves the whole report.
pub fn fill_in_sets(stack: &Stack, findings: &mut [Finding]) {
    let job = stack.job;
    // Another PyTorch alone would break the packages that come with it.
    let is_tied = !job.packages.plan.torch.is_empty()
        || job.planned.iter().any(|placed| placed.software.links(FrameworkId::Torch));
    let asks = |fix: &Fix| match fix.deferred {
        Some(Deferred::AnotherBuild(FrameworkId::Torch)) => is_tied,
        other => other == Some(Deferred::AnotherSet),
    };
    if !findings.iter().any(|finding| finding.fixes.iter().any(asks)) {
        return;
    }
    let members = members(stack, job.packages.all());
    let asking = || findings.iter().filter(|finding| finding.fixes.iter().any(asks));
    let helps_all = |set: &Set| asking().all(|finding| helps(stack, set, finding));
    let nearest =
        nearest(stack, &members, &helps_all).or_else(|| nearest(stack, &members, &|_| true));
    for finding in findings {
        let Some(place) = finding.fixes.iter().position(asks) else { continue };
        finding.fixes.retain(|fix| !asks(fix));
        match nearest.as_ref().filter(|(set, _)| helps(stack, set, finding)) {
            Some((set, wanted)) => finding.fixes.insert(place, install(stack, set, wanted)),
            None if finding.fixes.is_empty() => finding.fixes.push(none_works(stack)),
            None => {}
        }
    }
}

/// PyTorch, and the packages whose releases we know. Of a lock, only those with binaries.
pub fn members<'s>(stack: &Stack, specs: impl Iterator<Item = &'s Spec>) -> Vec<Spec> {
    let is_member = |spec: &&Spec| {
        let rows = || stack.matrix.releases().package.get(&spec.name);
        spec.name == TORCH
            || stack.job.packages.wheel_of(&spec.name).is_some()
            || (FrameworkId::of_distribution(&spec.name).is_none()
                && rows().is_some_and(|rows| {
                    !spec.is_locked || rows.values().any(|row| row.has_binaries())
                }))
    };
    specs.filter(is_member).cloned().collect()
}

/// The set that changes least of what was asked for, and the specs that gave it.
pub fn nearest<'a>(
    stack: &Stack<'a>,
    asked: &[Spec],
    is_good: &dyn Fn(&Set) -> bool,
) -> Option<(Set<'a>, Vec<Spec>)> {
    let is_read = |spec: &Spec| stack.job.packages.wheel_of(&spec.name).is_some();
    // A wheel by its address stays, and gets the PyTorch that its name asks for.
    let by_address = |spec: &&Spec| !spec.wheels.is_empty() && !is_read(spec);
    let fixed = asked.iter().filter(by_address).find_map(|spec| Some((spec, torch_for(spec)?)));
    if let Some((wheel, torch)) = fixed {
        let rest = asked.iter().filter(|spec| spec.name != wheel.name && spec.name != TORCH);
        let wanted = Vec::from_iter([torch].into_iter().chain(rest.map(Spec::in_any_release)));
        return Some((set::best(stack, &wanted, Keep::Nothing)?, wanted));
    }
    let loosen = |is_loose: &dyn Fn(&Spec) -> bool| -> Vec<Spec> {
        let one = |spec: &Spec| match is_loose(spec) {
            true => spec.in_any_release(),
            false if is_read(spec) && spec.name != TORCH => spec.clone(),
            false => spec.in_any_build(),
        };
        asked.iter().map(one).collect()
    };
    let is_torch = |spec: &Spec| spec.name == TORCH;
    let can_change = |spec: &Spec| {
        spec.file.is_none() || stack.matrix.releases().package.contains_key(&spec.name)
    };
    let is_other = |spec: &Spec| !is_torch(spec) && can_change(spec);
    let has_own_torch = asked.iter().any(|spec| is_torch(spec) && !spec.range.is_empty());
    // First with the very build of PyTorch that was asked for.
    let tagged = asked.iter().filter(|spec| is_torch(spec) && spec.variant.is_some());
    let tagged = tagged.filter_map(|spec| spec.as_requirement().parse().ok()).next();
    let mut ladder = Vec::from_iter(tagged.map(|torch| [vec![torch], loosen(&|_| false)].concat()));
    ladder.push(loosen(&|_| false));
    if has_own_torch {
        ladder.extend([loosen(&is_other), loosen(&is_torch)]);
    }
    ladder.push(loosen(&|spec| is_torch(spec) || is_other(spec)));
    ladder.into_iter().find_map(|wanted| {
        let set = [Keep::Torch, Keep::Nothing]
            .into_iter()
            .find_map(|keep| set::best(stack, &wanted, keep).filter(is_good))?;
        Some((set, wanted))
    })
}

fn torch_for(wheel: &Spec) -> Option<Spec> {
    let range = torch_in_tag(wheel.variant.as_ref()?)?;
    let mut torch: Spec = format!("{TORCH}{range}").parse().ok()?;
    torch.variant.clone_from(&wheel.variant);
    Some(torch)
}

fn helps(stack: &Stack, set: &Set, finding: &Finding) -> bool {
    let is_planned = |id| stack.framework(id).is_some_and(|own| own.is_planned());
    let of_torch = match &set.torch {
        Torch::New(candidate) => candidate.findings.as_slice(),
        Torch::Kept(_) if !finding.framework.is_none_or(is_planned) => return false,
        Torch::Kept(_) | Torch::NotNeeded => &[],
    };
    let is_as_bad = |other: &Finding| {
        let are_alike = other.kind == finding.kind
            || (set::is_preparation(other) && set::is_preparation(finding));
        are_alike && other.severity() >= finding.severity()
    };
    !set.findings.iter().chain(of_torch).any(is_as_bad)
}

fn install(stack: &Stack, set: &Set, wanted: &[Spec]) -> Fix {
    let install = set.install(stack, wanted);
    let in_files =
        if stack.job.packages.files.is_empty() { "" } else { " Change your requirements too." };
    let text =
        format!("Use {} instead.{}{in_files}", text::list(&install.requirements), install.remarks);
    Fix::new(text, install.steps)
}

fn none_works(stack: &Stack) -> Fix {
    let planned = stack.job.planned.iter().map(|placed| &placed.release);
    let names = planned.filter(|one| {
        one.users.is_empty() && stack.matrix.releases().package.contains_key(&one.name)
    });
    let names: Vec<&String> = names.map(|planned| &planned.name).collect();
    if names.is_empty() {
        return Fix::advice("Use a build for this machine, or compile the package here.");
    }
    let command = format!("cuda-preflight recommend {}", stack.machine.host.shell.words(names));
    Fix::new(
        "No other known release works better here. This command shows why.",
        [Step::Run(command)],
    )
}
