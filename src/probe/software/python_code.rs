//! What a search of a package's Python code shows. It reads many files, so each question is asked
//! only where something else has raised it.

use regex::bytes::Regex;

use super::distribution::Distribution;
use super::run_time;
use crate::probe::frameworks::ProbeContext;
use crate::snapshot::{DriverUse, Framework, FrameworkId, LibraryUse, Software};

/// Compiled packages whose module cannot be told from their name.
const MODULES: [(&str, &str); 5] = [
    ("opencv", "cv2"),
    ("pillow", "PIL"),
    ("protobuf", "google.protobuf"),
    ("scikit-image", "skimage"),
    ("scikit-learn", "sklearn"),
];

fn contains(own: &Distribution, pattern: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| own.has_python_code_like(&pattern))
}

/// Whether it imports a project's module outside any `try`, `if` or function.
pub fn always_imports(own: &Distribution, project: &str, short_name: Option<&str>) -> bool {
    let known = MODULES.iter().find(|(start, _)| project.starts_with(start));
    let plain = project.trim_start_matches("python-").trim_end_matches("-python");
    let names = [project, plain, plain.trim_start_matches("py"), plain.trim_end_matches("io")];
    let names = names.into_iter().chain(short_name).filter(|name| !name.is_empty());
    let mut names = Vec::from_iter(names.map(|name| name.replace('-', "[_.]")));
    names.extend(known.map(|(_, module)| (*module).to_owned()));
    contains(own, &format!(r"(?mi-u)^(?:import|from) (?:{})\b", names.join("|")))
}

/// Those that its main module always imports. Some packages leave their install to the user.
pub fn undeclared_frameworks(own: &Distribution, installed: &[Framework]) -> Vec<FrameworkId> {
    let code = own.main_module().unwrap_or_default();
    let is_imported = |id: &FrameworkId| {
        let modules = code
            .lines()
            .filter_map(|line| line.strip_prefix("import ").or(line.strip_prefix("from ")));
        modules
            .filter_map(|rest| rest.split([' ', '.', ',']).next())
            .any(|name| name == id.to_string())
    };
    installed.iter().map(|one| one.id).filter(is_imported).collect()
}

/// transformers and Keras leave the choice of a framework to the user. None if there are several.
pub fn optional_framework(own: &Distribution, installed: &[Framework]) -> Option<FrameworkId> {
    let is_imported =
        |id: &FrameworkId| contains(own, &format!(r"(?m-u)^[ \t]*(?:import|from) {id}\b"));
    let mut all =
        installed.iter().map(|one| one.id).filter(|id| id.stands_alone()).filter(is_imported);
    all.next().filter(|_| all.next().is_none())
}

/// For a package with no kernels that has CUDA sources, or hands the driver code.
pub fn runs_nvcc(own: &Distribution, software: &Software, is_chosen: bool) -> bool {
    const RUNS_NVCC: &str =
        r#"(?-u)["']nvcc["']|cpp_extension(?:\.| import .*)\b(?:load|_jit_compile)\b"#;
    let driver_use = software.files.iter().filter_map(|file| file.driver_use).max();
    if software.has_kernels() || driver_use >= Some(DriverUse::CompilesCubins) {
        return false;
    }
    // Nothing else needs a build tool after it is installed.
    if own.has_many_cuda_sources() && own.metadata().required().any(|name| name == "ninja") {
        return true;
    }
    let needs_code = own.has_many_cuda_sources() || driver_use == Some(DriverUse::Unknown);
    is_chosen && needs_code && software.runs_on.is_empty() && contains(own, RUNS_NVCC)
}

/// `libcuda.so`, if that is absent and the package opens the driver under no other name.
pub fn absent_link_name(context: &ProbeContext, own: &Distribution) -> Option<LibraryUse> {
    // Many containers lack it, and searching a large package would slow every check there.
    let library = run_time::absent_link_name(context).filter(|_| own.has_few_python_files())?;
    let opens_it = contains(own, r#"(?-u)(?:CDLL|LoadLibrary)\(\s*["']libcuda\.so["']"#);
    (opens_it && !contains(own, r#"(?-u)["']libcuda\.so\.1["']"#)).then_some(library)
}
