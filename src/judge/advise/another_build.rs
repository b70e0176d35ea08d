//! Puts the chosen builds into the findings that ask for [`Fix::another_build`].

use super::candidates::{Candidate, specs};
use super::environment::Environment;
use super::replacement::{Replacement, choose};
use crate::install::{PackageSpecs, wheel_of};
use crate::judge::checks;
use crate::judge::fixes::packages::{Change, change_framework};
use crate::judge::stack::Stack;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::profile;
use crate::report::{Deferred, Finding, Fix, Policy, Step};
use crate::snapshot::{Framework, Os};
use crate::util::text;

/// Each framework gets one build for the whole report, which also works with those chosen before it.
pub fn fill_in_builds(stack: &Stack, findings: &mut [Finding]) {
    let now =
        Environment { packages: stack.job.packages.clone(), frameworks: stack.frameworks.to_vec() };
    let wheels = wheels_of_first_fixes(findings);
    let with_wheels = (!wheels.is_empty()).then(|| now.with(stack, &wheels));
    let mut environments: Vec<Environment> = [now].into_iter().chain(with_wheels).collect();
    for framework in stack.frameworks {
        let asks = |fix: &Fix| fix.deferred == Some(Deferred::AnotherBuild(framework.id));
        if !findings.iter().any(|finding| finding.fixes.iter().any(asks)) {
            continue;
        }
        let replacement = choose(stack, framework, &environments);
        let offer = Offer { stack, framework, replacement: &replacement, now: &environments[0] };
        let mut is_first_fix = false;
        for finding in findings.iter_mut() {
            let Some(place) = finding.fixes.iter().position(asks) else { continue };
            finding.fixes.retain(|fix| !asks(fix));
            is_first_fix |= offer.put_into(finding, place) && place == 0;
        }
        if let (Replacement::Builds(builds), true) = (&replacement, is_first_fix)
            && let Some(last) = environments.last()
        {
            let requirements: Vec<String> =
                builds.iter().flat_map(|build| build.requirements.clone()).collect();
            let next = last.with(stack, &requirements);
            environments.splice(1.., [next]);
        }
    }
}

/// What the other fixes of the report put into the environment.
fn wheels_of_first_fixes(findings: &[Finding]) -> Vec<String> {
    let shown = Policy::default().counted(findings.to_vec());
    let first_fixes = shown.iter().filter_map(|finding| finding.fixes.first());
    let wheels = first_fixes.flat_map(Fix::pip_arguments).filter(|one| one.starts_with("nvidia-"));
    wheels.cloned().collect()
}

struct Offer<'a> {
    stack: &'a Stack<'a>,
    framework: &'a Framework,
    replacement: &'a Replacement<'a>,
    now: &'a Environment,
}

impl Offer<'_> {
    /// Whether the finding got builds to install.
    fn put_into(&self, finding: &mut Finding, place: usize) -> bool {
        match self.replacement {
            Replacement::Builds(builds) if self.helps(&builds[0], finding) => {
                if place == 0 || !self.only_pins_cudnn(builds) {
                    // A new driver keeps every package, so it comes first where one cannot follow.
                    let is_stuck = builds.iter().any(|build| !self.change(build).stuck.is_empty());
                    let place = if is_stuck { finding.fixes.len() } else { place };
                    finding.fixes.insert(place, self.install(builds));
                }
                return true;
            }
            Replacement::Apart(build) if self.helps(build, finding) => {
                finding.fixes.push(self.apart(build));
            }
            _ if self.needs_wsl() || finding.fixes.is_empty() => {
                finding.fixes.push(self.none_works());
            }
            _ => {}
        }
        false
    }

    /// Whether the build is free of this problem, or has it less badly.
    fn helps(&self, build: &Candidate, finding: &Finding) -> bool {
        let is_same = |other: &&Finding| {
            other.kind == finding.kind
                && (other.gpus == finding.gpus
                    || other.gpus.iter().any(|gpu| finding.gpus.contains(gpu)))
        };
        let before = checks::build_findings(self.stack, self.framework);
        let own = before.iter().find(|own| own.headline == finding.headline);
        let after = if own.is_some() { &build.findings } else { &build.companion_findings };
        let Some(after) = after.iter().filter(is_same).map(|other| other.severity()).max() else {
            return true;
        };
        // Its own severity: the report lowers the failures of a framework that the job may not use.
        after < own.unwrap_or(finding).severity()
    }

    fn is_same_build(&self, build: &Candidate) -> bool {
        Some(build.build.version) == self.framework.release().as_ref()
            && build.build.wheel.cuda.as_ref() == self.framework.cuda()
    }

    /// Then it says no more than the fix that installs that cuDNN.
    fn only_pins_cudnn(&self, builds: &[Candidate]) -> bool {
        let [build] = builds else { return false };
        build.requirements.len() > 1
            && self.is_same_build(build)
            && wheel_of(self.framework, Library::Cudnn).is_some()
    }

    fn install(&self, builds: &[Candidate]) -> Fix {
        if let [build] = builds
            && self.is_installed_already(build)
        {
            let mut arguments = build.pip_arguments();
            arguments.insert(0, "--force-reinstall".to_owned());
            let text = format!(
                "Install the published build of {}. Your copy differs from it.",
                self.framework.label()
            );
            return Fix::new(text, [Step::PipInstall(arguments)]);
        }
        let (mut steps, mut remarks) = (Vec::new(), String::new());
        for build in builds {
            // Two distributions of one framework overwrite each other's files.
            let old = self.stack.frameworks.iter().filter(|old| {
                old.id == build.build.id
                    && old.is_installed()
                    && old.distribution != build.build.name()
            });
            steps.extend(old.map(|old| Step::PipUninstall(vec![old.distribution.clone()])));
            let change = self.change(build);
            remarks += &change.remarks();
            steps.extend(change.steps);
        }
        let names = builds.iter().map(|build| build.requirements.join(" with "));
        let reason = if builds.len() > 1 { " They must change together." } else { "" };
        Fix::new(format!("Use {} instead.{reason}{remarks}", text::list(names)), steps)
    }

    fn change(&self, build: &Candidate) -> Change<'_> {
        change_framework(self.stack, &build.build, &build.requirements)
    }

    /// Whether pip would find the requirement satisfied, and do nothing.
    fn is_installed_already(&self, build: &Candidate) -> bool {
        let specs = specs(&build.requirements);
        if specs.len() > 1 || specs.iter().any(|spec| !spec.extras.is_empty()) {
            return false;
        }
        let (machine, matrix) = (self.stack.machine, self.stack.matrix);
        let meant = PackageSpecs::of(specs).resolve(machine, matrix, &machine.frameworks);
        self.framework.is_installed() && meant.first().is_some_and(|one| one.is_installed())
    }

    fn apart(&self, build: &Candidate) -> Fix {
        let others = text::list(self.now.others(self.framework.id).map(Framework::label));
        let others = if others.is_empty() { "your other packages".to_owned() } else { others };
        Fix::advice(format!(
            "Use {} instead, in an environment of its own. It cannot share one with {others}.",
            build.requirements.join(" with ")
        ))
    }

    fn needs_wsl(&self) -> bool {
        self.stack.machine.host.os == Os::Windows
            && !profile(self.framework.id).has_windows_gpu_builds
    }

    fn none_works(&self) -> Fix {
        let text = if self.needs_wsl() {
            "Use it in WSL. This command shows what works without WSL."
        } else {
            "No other known build works better on this machine. This command shows why."
        };
        Fix::new(text, [Step::Run(format!("cuda-preflight recommend {}", self.framework.id))])
    }
}
