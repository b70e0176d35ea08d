//! What source code shows without being run: CUDA to compile, and the frameworks that it imports.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Spec, leading_name};
use crate::snapshot::FrameworkId;
use crate::util::input;
use crate::util::units::Size;
use crate::util::walk::{self, Limits, Listing};

const LIMITS: Limits = Limits { depth: 6, folders: 1500, entries: 15_000 };
const MAX_FILE_SIZE: Size = Size::mib(1);
/// What lies in these is no part of the job.
const ASIDE: [&str; 9] =
    ["test", "tests", "doc", "docs", "example", "examples", "benchmarks", "tools", "build"];

/// What is known of a package that is built from source.
#[derive(Clone, Debug, PartialEq)]
pub enum SourceCode {
    /// A repository, an archive, or a folder that has no project in it.
    Unread,
    Cuda(CudaSources),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CudaSources {
    pub name: String,
    pub folder: PathBuf,
    /// The file that shows it, from `folder`.
    pub example: PathBuf,
    pub build: CudaBuild,
    /// Whether PyTorch may compile them, which needs an nvcc of its own major.
    pub may_be_extension: bool,
}

/// What the build files at the top of a project say of its CUDA code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CudaBuild {
    /// It may be compiled at run time, or be only a sample.
    Nothing,
    /// Many builds fall back to the CPU.
    OnCondition,
    Always,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SourceSearch {
    Always,
    /// A stray file is too little to trouble someone who has not asked.
    IfABuildNamesCuda,
}

impl SourceCode {
    /// None for a project with nothing for nvcc.
    pub(super) fn in_folder(name: &str, folder: &Path) -> Option<Self> {
        if !["pyproject.toml", "setup.py"].iter().any(|file| folder.join(file).is_file()) {
            return Some(Self::Unread);
        }
        CudaSources::find(name, folder, SourceSearch::Always).map(Self::Cuda)
    }
}

impl CudaSources {
    pub fn find(name: &str, folder: &Path, search: SourceSearch) -> Option<Self> {
        let (setup, cmake) = (read(&folder.join("setup.py")), read(&folder.join("CMakeLists.txt")));
        let names_cuda = |text: &str| {
            ["cuda", "nvcc", ".cu"].iter().any(|word| text.to_lowercase().contains(word))
        };
        let for_make = names_cuda(&cmake) || names_cuda(&read(&folder.join("Makefile")));
        let build = if always_has_cuda_extension(&setup) || always_uses_cuda(&cmake) {
            CudaBuild::Always
        } else if for_make || names_cuda(&setup) {
            CudaBuild::OnCondition
        } else if search == SourceSearch::Always {
            CudaBuild::Nothing
        } else {
            return None;
        };
        let in_setup = setup.contains("CUDAExtension(").then(|| "setup.py".into());
        Some(Self {
            name: name.to_owned(),
            example: first_cuda_file(folder).or(in_setup)?,
            folder: dunce::canonicalize(folder).ok()?,
            build,
            may_be_extension: setup.contains("torch") || !for_make,
        })
    }
}

fn first_cuda_file(folder: &Path) -> Option<PathBuf> {
    let mut found = None;
    walk::walk(folder, LIMITS, |listing| {
        if found.is_some() || !is_own_code(listing) {
            return false;
        }
        let file = listing.files.iter().find(|file| file.ends_with(".cu"));
        found = file.map(|file| listing.path.join(file));
        true
    });
    Some(found?.strip_prefix(folder).ok()?.to_owned())
}

/// The framework that most of a project's Python files import, with any range from its setup.py.
pub fn imported_framework(folder: &Path) -> Option<Spec> {
    const MAX_FILES: usize = 100;
    let mut sources = Vec::new();
    walk::walk(folder, Limits { depth: 3, entries: 3000, ..LIMITS }, |listing| {
        if sources.len() >= MAX_FILES || !is_own_code(listing) {
            return false;
        }
        let names = listing.files.iter().filter(|file| file.ends_with(".py"));
        sources.extend(names.map(|file| listing.path.join(file)));
        true
    });
    let mut counts: BTreeMap<FrameworkId, usize> = BTreeMap::new();
    for source in sources.iter().take(MAX_FILES) {
        for id in read(source).lines().filter_map(framework_imported_by) {
            *counts.entry(id).or_default() += 1;
        }
    }
    let setup = read(&folder.join("setup.py"));
    let quoted = setup.split(['"', '\'']).filter(|text| text.len() < 64);
    let named = quoted.filter(|text| FrameworkId::of_distribution(&leading_name(text)).is_some());
    let mut listed = named.filter_map(|text| Spec::of_any_package(text).ok());
    let Some((most, _)) = counts.into_iter().rev().max_by_key(|(_, count)| *count) else {
        return listed.next();
    };
    listed
        .find(|spec| {
            FrameworkId::of_distribution(&spec.name) == Some(most) && !spec.range.is_empty()
        })
        .or_else(|| Spec::named(&most.to_string()).ok())
}

pub fn imported_by_script(script: &Path) -> Option<Spec> {
    Spec::named(&read(script).lines().find_map(framework_imported_by)?.to_string()).ok()
}

/// An import that is indented may be optional.
fn framework_imported_by(line: &str) -> Option<FrameworkId> {
    let rest = line.strip_prefix("import ").or_else(|| line.strip_prefix("from "))?;
    let module = rest.split([' ', '.', ',']).next()?;
    FrameworkId::ALL.into_iter().find(|id| id.to_string() == module)
}

fn is_own_code(listing: &Listing) -> bool {
    let is_environment = ["pyvenv.cfg", "conda-meta", "python.exe"].iter().any(|n| listing.has(n));
    let is_aside = ASIDE.iter().any(|name| listing.path.ends_with(name));
    listing.depth == 0 || !(is_environment || is_aside || walk::is_hidden(&listing.path))
}

/// Empty unless it is a file of a usual size. A FIFO would block.
fn read(path: &Path) -> String {
    let text = path.is_file().then(|| input::read_text_up_to(path, MAX_FILE_SIZE).ok());
    text.flatten().unwrap_or_default()
}

/// Whether a call of `CUDAExtension` stands in no `if`, `try` or function.
fn always_has_cuda_extension(setup: &str) -> bool {
    let code: String =
        setup.split(r#"""""#).step_by(2).flat_map(|own| own.split("'''").step_by(2)).collect();
    let mut is_in_block = false;
    for line in code.lines().map(|line| line.split('#').next().unwrap_or_default()) {
        if line.starts_with(|c: char| c.is_alphabetic()) {
            let first = line.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
            let opens = ["if", "elif", "else", "try", "except", "def", "class", "for", "with"];
            is_in_block = opens.contains(&first) && !line.contains("__name__");
        }
        if line.trim_start().starts_with("if ") || line.trim_start().starts_with("try:") {
            is_in_block |= !line.contains("__name__");
        }
        if line.contains("CUDAExtension(") && !is_in_block && !line.contains(" if ") {
            return !setup.contains("optional=True");
        }
    }
    false
}

/// Whether CMake is given CUDA as a language outside any `if`.
fn always_uses_cuda(cmake: &str) -> bool {
    let lines = cmake.lines().map(|line| line.split('#').next().unwrap_or_default());
    let code = Vec::from_iter(lines).join(" ");
    let mut depth = 0_usize;
    for (command, arguments) in code.split(')').filter_map(|call| call.split_once('(')) {
        let command = command.split_whitespace().next_back().unwrap_or_default().to_lowercase();
        let names_cuda = arguments.split_whitespace().any(|word| word == "CUDA");
        match command.as_str() {
            "if" | "function" | "macro" => depth += 1,
            "endif" | "endfunction" | "endmacro" => depth = depth.saturating_sub(1),
            "project" | "enable_language" if depth == 0 && names_cuda => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_build_with_no_way_around_requires_cuda() {
        for (setup, expected) in [
            ("setup(\n  ext_modules=[\n    CUDAExtension('a', ['a.cu'])])", true),
            ("if __name__ == '__main__':\n  setup(ext_modules=[CUDAExtension('a')])", true),
            ("if os.name == 'nt':\n  flags = []\nsetup(ext_modules=[CUDAExtension('a')])", true),
            ("if CUDA_HOME:\n  modules.append(CUDAExtension('a'))", false),
            ("def modules():\n  return [CUDAExtension('a')]", false),
            ("if __name__ == '__main__':\n  try:\n    m = CUDAExtension('a')", false),
            ("modules = [CUDAExtension('a')] if CUDA_HOME else []", false),
            ("modules = [CUDAExtension('a', optional=True)]", false),
            ("'''\nUse CUDAExtension('a') here.\n'''", false),
            ("# modules = [CUDAExtension('a')]", false),
        ] {
            assert_eq!(always_has_cuda_extension(setup), expected, "{setup}");
        }
        for (cmake, expected) in [
            ("project(a\n  LANGUAGES CXX CUDA\n)", true),
            ("if(A AND (B))\nendif()\nENABLE_LANGUAGE(CUDA)", true),
            ("project(a C)\nif (WITH_CUDA)\n  enable_language(CUDA)\nendif()", false),
            ("project(a C) # CUDA", false),
        ] {
            assert_eq!(always_uses_cuda(cmake), expected, "{cmake}");
        }
    }
}
