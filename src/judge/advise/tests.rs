//! In-process, because it covers some thousands of machines.

use super::*;
use crate::facts::assume::Assumed;
use crate::install::PackageSpecs;
use crate::judge::checks;
use crate::judge::job::Job;
use crate::judge::stack::Stack;
use crate::matrix::Matrix;
use crate::report::{Finding, Policy, Severity};
use crate::requirements::Spec;
use crate::snapshot::{FrameworkId, Snapshot};
use crate::util::units::Version;

#[test]
fn whatever_is_recommended_passes_the_check() {
    let matrix = Matrix::load(None).unwrap();
    let job = Job::default();
    // An unoptimised build takes a sample; CI runs them all on an optimised one.
    let stride = if cfg!(debug_assertions) { 23 } else { 1 };
    let (mut machines, mut recommended) = (0, 0);
    for (capability, row) in &matrix.architectures.capability {
        let branches = matrix.cuda.release.values().map(|release| &release.linux_driver);
        let runs_it = |driver: &&Version| {
            row.first_driver.is_none_or(|first| driver.major() >= first)
                && row.last_driver.is_none_or(|last| driver.major() <= last)
        };
        for driver in branches.filter(runs_it) {
            for system in [
                "os=linux arch=x86_64",
                "os=linux arch=aarch64",
                "os=windows arch=x86_64",
                "os=wsl arch=x86_64",
            ] {
                machines += 1;
                if machines % stride != 0 {
                    continue;
                }
                let facts =
                    format!("{system} gpu={capability} driver={driver} cuda=none cudnn=none");
                let assumptions: Vec<_> =
                    facts.split(' ').map(|fact| fact.parse().unwrap()).collect();
                let mut machine = Snapshot::unknown();
                Assumed::gather(&assumptions, &matrix).unwrap().apply(&mut machine, &matrix);
                let stack = Stack::resolve(&machine, &matrix, &job, &[]);
                let answer = |id: FrameworkId| {
                    recommend(&stack, &[id.to_string().parse().unwrap()]).unwrap().remove(0)
                };
                for candidate in
                    FrameworkId::ALL.map(answer).iter().filter(|one| one.command.is_some())
                {
                    let specs: Vec<Spec> =
                        candidate.requirements.iter().map(|one| one.parse().unwrap()).collect();
                    let frameworks = PackageSpecs::of(specs.clone()).frameworks(&machine, &matrix);
                    let check = Stack {
                        is_trial: true,
                        ..Stack::resolve(&machine, &matrix, &job, &frameworks)
                    };
                    let findings = Policy::default().counted(checks::run(&check).findings);
                    let is_harmless = |finding: &Finding| {
                        finding.severity() < Severity::Fail
                            && finding.kind.code != "unknown-version"
                    };
                    assert!(
                        findings.iter().all(is_harmless),
                        "{facts}: {:?}: {findings:?}",
                        candidate.requirements
                    );
                    assert!(
                        frameworks[0].build.known().is_some()
                            && specs[0].allows(&frameworks[0].release().unwrap())
                    );
                    recommended += 1;
                }
            }
        }
    }
    assert!(recommended * stride > 2000, "{recommended}");
}
