//! Fixes that the error's own words make exact.

use std::sync::LazyLock;

use regex::Regex;

use crate::matrix::Matrix;
use crate::matrix::libraries::{Library, version_in_name};
use crate::report::{Fix, Kind, Report, Step, codes};
use crate::snapshot::{FrameworkId, Os};
use crate::util::units::Version;

static LIBRARY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)lib\w+\.so\.[0-9]+|\w+64_[0-9_]+\.dll").expect("the pattern is a constant")
});

pub fn fix(kind: &Kind, line: &str, report: &Report, matrix: &Matrix) -> Option<Fix> {
    if [&codes::LIBRARY_MISSING, &codes::CUDA_MISMATCH, &codes::CUDNN_MISSING].contains(&kind) {
        let toolkit = report.machine.toolkits.items().iter().find(|toolkit| toolkit.active);
        let is_cuda_11 =
            toolkit.and_then(|own| own.version.as_ref()).map(Version::major) == Some(11);
        return LIBRARY.find_iter(line).find_map(|file| from_wheel(file.as_str(), is_cuda_11));
    }
    if *kind != codes::PACKAGE_MISMATCH {
        return None;
    }
    let words = line.to_lowercase().replace('_', "-");
    // An environment or a project is often named after a package.
    let words = words.rsplit("-packages").next().unwrap_or(&words);
    let named = matrix
        .releases()
        .package
        .keys()
        .filter_map(|name| Some((words.rfind(name.as_str())?, name)));
    let (_, package) = named.max()?;
    let mut frameworks = report.planned.iter().chain(&report.machine.frameworks);
    let torch = frameworks.find(|framework| framework.id == FrameworkId::Torch);
    let torch = torch.map_or("torch".to_owned(), |torch| format!("torch=={}", torch.version));
    let command =
        format!("cuda-preflight recommend {} {package}", report.machine.host.shell.word(&torch));
    let text = format!("Install a build of {package} that fits PyTorch. This command finds one.");
    Some(Fix::new(text, [Step::Run(command)]))
}

fn from_wheel(file: &str, is_cuda_11: bool) -> Option<Fix> {
    let library =
        if file.contains(Library::Cudnn.name()) { Library::Cudnn } else { Library::of_file(file)? };
    let major = version_in_name(file)?.major();
    // The name of a cuDNN file does not say which CUDA it is for.
    let (cuda, pin) = match library {
        Library::Cudnn if major >= 8 => (if is_cuda_11 { 11 } else { 12 }, format!("=={major}.*")),
        _ if library.has_cuda_major() => (major, String::new()),
        _ => return None,
    };
    let (os, variable) =
        if file.ends_with(".dll") { (Os::Windows, "PATH") } else { (Os::Linux, "LD_LIBRARY_PATH") };
    let folder = library.wheel_folder(os, cuda);
    let text = format!(
        "If the program is for CUDA {cuda}, install {file} with pip. Then add the folder {folder} in \
         site-packages to {variable}."
    );
    let text = if pin.is_empty() {
        text
    } else {
        format!("{text} Use an environment without PyTorch, whose own cuDNN it would replace.")
    };
    Some(Fix::new(text, [Step::install(library.wheel(cuda)?, pin)]))
}
