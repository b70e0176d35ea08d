//! Which host compiler nvcc would run, and what that compiler is.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{installed, trial};
use crate::probe::process;
use crate::probe::{files, session::Session};
use crate::snapshot::{CompilerFamily, CompilerRelease, Fact, HostCompiler, Nvcc, NvccFlags};
use crate::util::units::Version;

const DEFAULT: &str = if cfg!(windows) { "cl.exe" } else { "gcc" };

pub fn find(session: &Session, nvcc: &Nvcc, root: Option<&Path>, ask: bool) -> HostCompiler {
    let (variable, name) = chosen(nvcc).unzip();
    let found = locate(name.as_deref().unwrap_or(DEFAULT), root)
        .or_else(|| name.is_none().then(from_visual_studio)?);
    let variable = variable.map(str::to_owned);
    let Some(path) = found else {
        let program = name.unwrap_or_else(|| DEFAULT.to_owned());
        return HostCompiler { program, variable, release: Fact::Absent };
    };
    let release = if ask { identify(session, &path) } else { Fact::Skipped };
    HostCompiler { program: files::text(path), variable, release }
}

pub fn is_any_allowed(nvcc: &Nvcc) -> bool {
    let allows = |name| NvccFlags::parse(&flags(nvcc, name)).allow_any_compiler();
    allows(NvccFlags::PREPEND) || allows(NvccFlags::APPEND)
}

/// The `-ccbin` that PyTorch puts on nvcc's command line.
pub fn passed_by_torch(compiler: &HostCompiler) -> Option<String> {
    if cfg!(unix) {
        return variable("CC");
    }
    // setuptools puts Visual Studio's compiler on PATH, which comes to the same.
    (compiler.variable.is_none() && !compiler.release.is_absent()).then(|| compiler.program.clone())
}

fn variable(name: &str) -> Option<String> {
    files::variable_path(name).map(|value| value.to_string_lossy().into_owned())
}

fn flags(nvcc: &Nvcc, name: &str) -> String {
    variable(name).filter(|_| nvcc.reads_flag_variables()).unwrap_or_default()
}

/// nvcc takes the last `-ccbin`. The order is NVCC_PREPEND_FLAGS, PyTorch's `CC`, NVCC_APPEND_FLAGS.
fn chosen(nvcc: &Nvcc) -> Option<(&'static str, String)> {
    let in_flags =
        |name| Some((name, NvccFlags::parse(&flags(nvcc, name)).host_compiler?.to_owned()));
    let named = |name, is_read: bool| Some((name, variable(name).filter(|_| is_read)?));
    let reads_ccbin = nvcc.version.as_ref().is_none_or(|own| *own >= Version::new(&[12, 6]));
    in_flags(NvccFlags::APPEND)
        .or_else(|| named("CC", cfg!(unix)))
        .or_else(|| in_flags(NvccFlags::PREPEND))
        .or_else(|| named("NVCC_CCBIN", reads_ccbin))
}

/// nvcc puts its own folders before PATH. Debian keeps a gcc there that starts a supported one.
fn locate(name: &str, root: Option<&Path>) -> Option<PathBuf> {
    let path = Path::new(name);
    if path.is_dir() && path.components().count() > 1 {
        return Some(path.join(DEFAULT)).filter(|program| program.is_file());
    }
    let own = ["lib/nvidia-cuda-toolkit/bin", "bin"].map(|folder| Some(root?.join(folder)));
    let folders = own.into_iter().flatten().chain(files::variable_paths("PATH"));
    let here = env::current_dir().unwrap_or_default();
    which::which_in(name, env::join_paths(folders).ok(), here).or_else(|_| which::which(name)).ok()
}

/// setuptools finds the newest Visual Studio by itself.
fn from_visual_studio() -> Option<PathBuf> {
    let newest = installed::in_visual_studio().into_iter().max_by_key(|one| one.release.number());
    newest.map(|compiler| compiler.cxx.into())
}

fn identify(session: &Session, program: &Path) -> Fact<CompilerRelease> {
    let stage = files::name(program);
    session.enter(&stage);
    let mut command = Command::new(program);
    if cfg!(unix) {
        // Unlike --version, this fails for a gcc without C++, and identifies a renamed compiler.
        command.args(["-E", "-dM", "-x", "c++", "/dev/null"]).env("LC_ALL", "C");
    }
    let mut macros = String::new();
    let ended = process::run_streaming(&mut command, "", session.deadline, |line| {
        let is_macro = line.starts_with("#define");
        if is_macro {
            macros.extend([line, "\n"]);
        }
        is_macro
    });
    let release = if cfg!(unix) { from_macros(&macros) } else { from_banner(&ended.output) };
    match (release, ended.cause) {
        (Some(release), _) => Fact::Known(release),
        (None, Some(cause)) => Fact::Failed(trial::failure(&stage, cause, &ended.output)),
        (None, None) => Fact::Skipped,
    }
}

fn from_macros(macros: &str) -> Option<CompilerRelease> {
    // These pose as gcc or clang, and have limits of their own.
    const OTHERS: [&str; 5] =
        ["__ICC", "__INTEL_CLANG_COMPILER", "__NVCOMPILER", "__GRCO_CLANG_COMPILER__", "__ibmxl__"];
    if OTHERS.iter().any(|name| files::defined(macros, name).is_some()) {
        return None;
    }
    let release = |family, names: [&str; 2]| {
        let [major, minor] = names.map(|name| files::defined(macros, name)?.parse().ok());
        Some(CompilerRelease { family, version: Version::new(&[major?, minor?]) })
    };
    release(CompilerFamily::Clang, ["__clang_major__", "__clang_minor__"])
        .or_else(|| release(CompilerFamily::Gcc, ["__GNUC__", "__GNUC_MINOR__"]))
}

/// cl.exe prints its banner in the system's language, so only the number is read.
fn from_banner(output: &str) -> Option<CompilerRelease> {
    let banner = output.lines().find(|line| line.contains("Microsoft"))?;
    let mut numbers = banner.split_whitespace().filter_map(Version::leading);
    let version = numbers.find(|version| version.numbers().len() > 2)?.release();
    Some(CompilerRelease { family: CompilerFamily::Msvc, version })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clang_is_not_taken_for_the_gcc_that_it_poses_as() {
        let gcc = "#define __GNUC__ 4\n#define __GNUC_MINOR__ 2\n";
        let clang = format!("{gcc}#define __clang_major__ 18\n#define __clang_minor__ 1\n");
        assert_eq!(from_macros(gcc).unwrap().to_string(), "gcc 4.2");
        assert_eq!(from_macros(&clang).unwrap().to_string(), "clang 18.1");
        assert_eq!(from_macros(&format!("{gcc}#define __NVCOMPILER 1\n")), None);
    }

    #[test]
    fn the_banner_of_cl_is_read_in_any_language() {
        for banner in [
            "Microsoft (R) C/C++ Optimizing Compiler Version 19.38.33130 for x64",
            "用于 x64 的 Microsoft (R) C/C++ 优化编译器 19.38.33130 版",
        ] {
            assert_eq!(from_banner(banner).unwrap().number(), 1938);
        }
    }
}
