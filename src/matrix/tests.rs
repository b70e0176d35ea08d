//! The tables must agree with themselves and with each other.

use super::*;
use crate::snapshot::Os;
use crate::util::units::Version;

fn matrix() -> Matrix {
    Matrix::load(None).unwrap()
}

fn v(text: &str) -> Version {
    text.parse().unwrap()
}

#[test]
fn every_file_in_compat_is_embedded_with_its_sources_and_date() {
    let tables = matrix().as_json(None);
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/compat")).unwrap();
    assert_eq!(files.count(), table_names().count());
    for name in table_names() {
        assert!(!tables[name]["sources"].as_array().unwrap().is_empty(), "{name}");
        let date: toml::value::Datetime = tables[name]["date"].as_str().unwrap().parse().unwrap();
        assert!(date.date.is_some(), "{name}");
    }
}

#[test]
fn drivers_and_ptx_rise_with_each_cuda_release() {
    let matrix = matrix();
    let rows: Vec<_> = matrix.cuda.release.iter().collect();
    for pair in rows.windows(2) {
        let ((_, older), (version, newer)) = (pair[0], pair[1]);
        assert!(older.linux_driver.major() < newer.linux_driver.major(), "{version}");
        assert!(older.ptx <= newer.ptx, "{version}");
    }
    for (version, _) in rows {
        for os in [Os::Linux, Os::Windows] {
            let paired = matrix.cuda.paired_driver(version, os).unwrap();
            assert_eq!(matrix.cuda.supported_by(&paired).unwrap().0, version);
        }
    }
}

#[test]
fn architectures_name_releases_that_exist() {
    let matrix = matrix();
    for (capability, row) in &matrix.architectures.capability {
        for cuda in row.last_cuda.iter().chain([&row.first_cuda]).filter(|cuda| cuda.major() >= 9) {
            assert!(matrix.cuda.toolkits().any(|known| known == cuda), "{capability}");
        }
        assert!(row.last_cuda.as_ref().is_none_or(|last| *last >= row.first_cuda), "{capability}");
    }
}

#[test]
fn cudnn_rows_name_known_gpus_and_their_own_wheels() {
    let matrix = matrix();
    for (version, row) in &matrix.cudnn.release {
        assert!(matrix.architectures.get(row.oldest_gpu).is_some(), "{version}");
        assert!(matrix.architectures.get(row.newest_gpu).is_some(), "{version}");
        for wheel in row.wheel.iter().chain(&row.windows_wheel) {
            assert!(std::ptr::eq(matrix.cudnn.row(wheel).unwrap(), row), "{version}");
        }
    }
}

#[test]
fn minor_version_compatibility_starts_with_cuda_11() {
    let too_old = DriverFit::TooOld(Unverified(false));
    let matrix = matrix();
    for (cuda, driver, fit) in [
        ("10.2", "418.39", too_old),
        ("9.0", "375.26", too_old),
        ("11.1", "450.51.06", too_old),
        ("11.0", "450.51.06", DriverFit::Full),
        ("11.1", "450.102.04", DriverFit::WithoutJit),
        ("12.4", "525.60.11", DriverFit::WithoutJit),
        ("13.0", "550.163.01", too_old),
        ("11.8", "580.65.06", DriverFit::Full),
        ("14.0", "700.10", DriverFit::Unknown),
    ] {
        let got = matrix.cuda.fit(&v(cuda), Some(&v(driver)), None, Os::Linux);
        assert_eq!(got, fit, "CUDA {cuda} on {driver}");
    }
}

#[test]
fn framework_tables_are_whole_and_unambiguous() {
    let matrix = matrix();
    for id in crate::snapshot::FrameworkId::ALL {
        let table = matrix.framework(id);
        assert!(table.build.keys().all(|key| table.release.contains_key(&key.release)), "{id}");
        let mut defaults = std::collections::BTreeSet::new();
        for build in table.published(id, |_| true) {
            let (key, wheel) = (build.key, build.wheel);
            for platform in &key.platforms {
                let slot = (build.version, build.name(), platform);
                assert!(!wheel.default || defaults.insert(slot), "{id} {key}");
            }
            for target in wheel.targets.0.iter().filter(|target| !target.ptx) {
                let cuda = wheel.cuda.as_ref().filter(|cuda| cuda.has_minor());
                let support =
                    cuda.map(|cuda| matrix.architectures.support(cuda, target.capability));
                assert!(
                    support.is_none_or(|support| support == Support::Yes),
                    "{id} {key}: {target}"
                );
            }
        }
    }
}
