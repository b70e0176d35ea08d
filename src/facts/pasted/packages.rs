//! The frameworks in a text, and the packages on top of them that the tables know.

use super::Pasted;
use super::statements::{Key, Statements, agreed, regex};
use crate::install::TORCH;
use crate::matrix::Matrix;
use crate::matrix::libraries::is_on_top;
use crate::requirements::{Spec, is_relevant, leading_name};
use crate::snapshot::FactKey;

/// Whether it is one that we can check.
pub fn stated(typed: &str, version: &str, matrix: &Matrix, said: &mut Statements) -> bool {
    let name = match leading_name(typed).as_str() {
        "pytorch" => TORCH.to_owned(),
        "tf" => "tensorflow".to_owned(),
        other => other.to_owned(),
    };
    let is_known =
        (is_relevant(&name) && !is_on_top(&name)) || matrix.releases().package.contains_key(&name);
    if is_known && !typed.contains([' ', '/']) {
        said.add(Key::Package(name), version);
        return true;
    }
    false
}

/// `build` is the third column of conda's list.
pub fn row(
    name: &str,
    version: &str,
    build: Option<&str>,
    matrix: &Matrix,
    said: &mut Statements,
) -> bool {
    let build = build.filter(|build| *build != "pypi_0" && !build.contains(['/', '\\']));
    match (name, build) {
        ("cudatoolkit", _) => said.add(Key::Cuda, version),
        // Which of its parts a job finds depends on the others that are there.
        ("cuda-cudart" | "cuda-version", _) => {
            said.add(Key::Package("conda's CUDA".into()), "none")
        }
        ("pytorch", Some(build)) => {
            let cuda = regex(r"cuda([0-9]+)\.?([0-9])(?:_|$)").captures(build);
            let cuda = cuda.map(|found| format!("{}.{}", &found[1], &found[2]));
            let kind = cuda.as_deref().or(build.contains("cpu").then_some("None"));
            said.add(Key::TorchFromConda, build);
            kind.into_iter().for_each(|kind| said.add(Key::TorchBuild, kind));
            return stated(name, version, matrix, said);
        }
        // The tables do not describe conda's other builds.
        (_, Some(_)) => return false,
        _ if stated(name, version, matrix, said) => said.add(Key::Listed, &leading_name(name)),
        _ => return false,
    }
    true
}

impl Pasted {
    pub fn specs(&self) -> Vec<Spec> {
        let specs = self.packages.iter().filter_map(|text| Spec::of_any_package(text).ok());
        let as_installed = |spec: Spec| Spec {
            is_reported: true,
            is_from_conda: self.has_condas_torch && spec.name == TORCH,
            ..spec
        };
        specs.map(as_installed).collect()
    }

    pub(super) fn take_packages(&mut self, said: &Statements, matrix: &Matrix) {
        self.has_condas_torch = !said.all(&Key::TorchFromConda).is_empty();
        let all = said.iter().filter_map(|(key, versions)| match key {
            Key::Package(name) => Some((name, versions)),
            _ => None,
        });
        for (name, versions) in all {
            match agreed(versions).and_then(|version| self.requirement(name, version, said)) {
                Some(requirement) => self.packages.push(requirement),
                None => self.unclear.push(name.clone()),
            }
        }
        // Alone, they would be checked with the PyTorch that they ask for, and not with this one.
        if self.unclear.iter().any(|name| name == TORCH) {
            let on_top = &matrix.releases().package;
            self.packages.retain(|text| !on_top.contains_key(&leading_name(text)));
        }
    }

    /// None where the text does not say which of several builds it is.
    fn requirement(&self, name: &str, version: &str, said: &Statements) -> Option<String> {
        let has = |start: &str| {
            said.iter().any(|(key, _)| matches!(key, Key::Package(name) if name.starts_with(start)))
        };
        let is_listed = said.all(&Key::Listed).contains(name);
        let is_arm = self.fact(FactKey::Arch) == Some("aarch64");
        let (release, tag) = version.split_once('+').unwrap_or((version, ""));
        // Any other tag marks a build from source.
        let is_from_source = !["", "cpu"].contains(&tag) && !tag.starts_with("cu");
        if is_from_source || name == "cupy" || !version.starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let of_torch = said.one(&Key::TorchBuild).map(|cuda| match cuda {
            "None" => "cpu".to_owned(),
            cuda => format!("cu{}", cuda.replace('.', "")),
        });
        let exact = if release.matches('.').count() > 1 {
            version.to_owned()
        } else if tag.is_empty() {
            format!("{release}.*")
        } else {
            format!("{release}.0+{tag}")
        };
        match (name, of_torch) {
            (TORCH, Some(build)) if tag.is_empty() && !exact.ends_with('*') => {
                Some(format!("{name}=={exact}+{build}"))
            }
            // Only in pip's list does no tag mean PyPI's build. Arm machines mostly use NVIDIA's.
            (TORCH, _) if tag.is_empty() && (!is_listed || is_arm) => None,
            ("tensorflow", _) if has("nvidia-cudnn") && !has(TORCH) => {
                Some(format!("{name}[and-cuda]=={exact}"))
            }
            ("jax" | "jaxlib", _)
                if !has("jax-cuda") && !is_listed && said.all(&Key::JaxOnCpu).is_empty() =>
            {
                None
            }
            _ => Some(format!("{name}=={exact}")),
        }
    }
}
