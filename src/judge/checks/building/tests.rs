use super::*;
use crate::facts::assume::{Assumed, Assumption};
use crate::judge::job::Job;
use crate::matrix::Matrix;
use crate::report::Severity;
use crate::snapshot::Snapshot;

fn for_package(facts: &[&str], oldest: Option<&str>) -> Vec<Finding> {
    let (matrix, job, mut machine) =
        (Matrix::load(None).unwrap(), Job::default(), Snapshot::unknown());
    let facts: Vec<Assumption> = facts.iter().map(|fact| fact.parse().unwrap()).collect();
    Assumed::gather(&facts, &matrix).unwrap().apply(&mut machine, &matrix);
    let oldest: Option<Version> = oldest.map(|version| version.parse().unwrap());
    nvcc_faults_at_run_time(
        &Stack::resolve(&machine, &matrix, &job, &[]),
        "kernels 1.0",
        oldest.as_ref(),
        false,
    )
}

#[test]
fn a_package_gets_a_warning_with_its_name_and_a_fix() {
    for (cuda, oldest, expected) in [
        ("cuda=none", None, Some("nvcc-missing")),
        ("cuda=12.4", None, Some("nvcc-too-old")),
        ("cuda=12.8", Some("12.9"), Some("nvcc-too-old")),
        ("cuda=12.9", Some("12.9"), None),
        ("shm=1GiB", Some("12.9"), None),
    ] {
        let findings = for_package(&["gpu=RTX 5090", "driver=580", cuda], oldest);
        let codes: Vec<_> = findings.iter().map(|finding| finding.kind.code).collect();
        assert_eq!(codes, Vec::from_iter(expected), "{cuda}");
        for finding in findings {
            assert_eq!(finding.severity(), Severity::Warn);
            assert!(
                finding.message(Default::default()).contains("kernels 1.0")
                    && !finding.fixes.is_empty()
            );
        }
    }
}
