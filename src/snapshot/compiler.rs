use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Fact, Outcome};
use crate::util::units::{Capability, Version};

/// The nvcc that a build in this shell would run, and what it would compile with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Nvcc {
    pub path: String,
    pub version: Option<Version>,
    /// From its `crt/host_config.h`. Empty when that was not found or not understood.
    #[serde(default)]
    pub limits: Vec<CompilerLimit>,
    /// Whether its flags turn those limits off.
    #[serde(default)]
    pub allows_any_compiler: bool,
    /// None when it was not looked for.
    #[serde(default)]
    pub host_compiler: Option<HostCompiler>,
    /// Those that could take its place. They are looked for only when it may not serve.
    #[serde(default)]
    pub other_compilers: Vec<InstalledCompiler>,
    /// Whether `-lcudart`, with which an extension is linked, finds nothing.
    #[serde(default)]
    pub lacks_cudart: bool,
    /// What `--build` compiled.
    #[serde(default)]
    pub compilations: Vec<Compilation>,
}

impl Nvcc {
    pub fn at(path: String, version: Option<Version>) -> Self {
        Self {
            path,
            version,
            limits: Vec::new(),
            allows_any_compiler: false,
            host_compiler: None,
            other_compilers: Vec::new(),
            lacks_cudart: false,
            compilations: Vec::new(),
        }
    }

    pub fn limit(&self, family: CompilerFamily) -> Option<&CompilerLimit> {
        self.limits.iter().find(|limit| limit.family == family)
    }

    /// The limit that a compiler is outside of.
    pub fn limit_against(&self, compiler: &CompilerRelease) -> Option<&CompilerLimit> {
        self.limit(compiler.family).filter(|limit| !limit.allows(compiler.number()))
    }

    /// An older nvcc ignores `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS`.
    pub fn reads_flag_variables(&self) -> bool {
        self.version.as_ref().is_none_or(|version| *version >= Version::new(&[11, 5]))
    }
}

/// The C++ compiler to which nvcc hands the code for the CPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct HostCompiler {
    /// Its path or, if it is absent, the name that was asked for.
    pub program: String,
    /// The variable that chose it.
    pub variable: Option<String>,
    /// Skipped when it was not asked, or is of no family that we know.
    pub release: Fact<CompilerRelease>,
}

/// A compiler that is installed, known by its file's name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct InstalledCompiler {
    pub release: CompilerRelease,
    /// Its program for C.
    pub c: String,
    /// Its program for C++.
    pub cxx: String,
}

/// Which compiler a program is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CompilerRelease {
    pub family: CompilerFamily,
    pub version: Version,
}

impl CompilerRelease {
    /// What the toolkit's header compares: the major, or for MSVC 19.38 the number 1938.
    pub fn number(&self) -> u32 {
        let (major, minor) = (self.version.major(), self.version.minor());
        match self.family {
            CompilerFamily::Gcc | CompilerFamily::Clang => major,
            CompilerFamily::Msvc => major.saturating_mul(100).saturating_add(minor),
        }
    }
}

impl fmt::Display for CompilerRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.family, self.version)
    }
}

/// The kinds of host compiler whose limits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum CompilerFamily {
    Gcc,
    Clang,
    Msvc,
}

impl fmt::Display for CompilerFamily {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gcc => "gcc",
            Self::Clang => "clang",
            Self::Msvc => "MSVC",
        })
    }
}

/// The releases of one family that a toolkit accepts, both ends included: majors, or `_MSC_VER`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CompilerLimit {
    pub family: CompilerFamily,
    pub oldest: Option<u32>,
    pub newest: Option<u32>,
}

impl CompilerLimit {
    pub fn allows(&self, number: u32) -> bool {
        self.oldest.is_none_or(|oldest| number >= oldest)
            && self.newest.is_none_or(|newest| number <= newest)
    }
}

/// "gcc 13 or older", "MSVC 19.10 to 19.49".
impl fmt::Display for CompilerLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = self.family;
        let spell = |number: u32| match family {
            CompilerFamily::Gcc | CompilerFamily::Clang => number.to_string(),
            CompilerFamily::Msvc => format!("{}.{:02}", number / 100, number % 100),
        };
        match (self.oldest.map(spell), self.newest.map(spell)) {
            (Some(oldest), Some(newest)) => write!(f, "{family} {oldest} to {newest}"),
            (Some(oldest), None) => write!(f, "{family} {oldest} or newer"),
            (None, Some(newest)) => write!(f, "{family} {newest} or older"),
            (None, None) => write!(f, "any {family}"),
        }
    }
}

/// The result of compiling the test file for one architecture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Compilation {
    /// None is nvcc's default, which is used when no GPU is known.
    pub compute_capability: Option<Capability>,
    /// A failure's detail is the compiler's first error.
    pub outcome: Outcome,
}

/// The words of `NVCC_PREPEND_FLAGS` or `NVCC_APPEND_FLAGS`.
#[derive(Debug, Default, PartialEq)]
pub struct NvccFlags<'a> {
    /// The value of the last `-ccbin`.
    pub host_compiler: Option<&'a str>,
    pub others: Vec<&'a str>,
}

impl<'a> NvccFlags<'a> {
    pub const PREPEND: &'static str = "NVCC_PREPEND_FLAGS";
    pub const APPEND: &'static str = "NVCC_APPEND_FLAGS";

    pub fn parse(text: &'a str) -> Self {
        let is_option = |word| matches!(word, "-ccbin" | "--compiler-bindir");
        let mut is_quoted = false;
        let ends_word = |c: char| {
            is_quoted ^= c == '"';
            c.is_whitespace() && !is_quoted
        };
        let mut words = text.split(ends_word).filter(|word| !word.is_empty());
        let mut flags = Self::default();
        while let Some(word) = words.next() {
            match word.split_once('=') {
                Some((option, value)) if is_option(option) => flags.host_compiler = Some(value),
                None if is_option(word) => flags.host_compiler = words.next(),
                _ => flags.others.push(word),
            }
        }
        Self { host_compiler: flags.host_compiler.map(|name| name.trim_matches('"')), ..flags }
    }

    pub fn allow_any_compiler(&self) -> bool {
        let is_it = |word: &&str| word.trim_start_matches('-') == "allow-unsupported-compiler";
        self.others.iter().any(is_it)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_compiler_counts_in_any_spelling() {
        for (text, compiler, others) in [
            (" -ccbin=/env/bin/c++", Some("/env/bin/c++"), &[][..]),
            ("-ccbin a -O2 --compiler-bindir b", Some("b"), &["-O2"]),
            (r#"-ccbin "C:\a b\cl.exe" -DX=1"#, Some(r"C:\a b\cl.exe"), &["-DX=1"]),
            ("-O2 -ccbin", None, &["-O2"]),
        ] {
            let expected = NvccFlags { host_compiler: compiler, others: others.to_vec() };
            assert_eq!(NvccFlags::parse(text), expected);
        }
    }
}
