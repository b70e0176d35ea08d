//! Every value that a text gives for each fact, before they are compared.

use std::collections::{BTreeMap, BTreeSet};

/// For one fact. No real text has nearly so many that agree.
const MAX_VALUES: usize = 64;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Os,
    Arch,
    Python,
    Site,
    Shm,
    Driver,
    /// Three CUDA versions: nvidia-smi's, a toolkit's, and a typed one, which may be either.
    DriversCuda,
    Cuda,
    TypedCuda,
    Cudnn,
    /// One of the machine's GPUs, and one in a list of them all.
    Gpu,
    ListedGpu(usize),
    GpuCount,
    Capability,
    Memory,
    Package(String),
    /// Whether a list of what is installed names this package, and so would show its local tag.
    Listed,
    /// `12.1` or `cpu`.
    TorchBuild,
    TorchFromConda,
    JaxOnCpu,
}

#[derive(Default)]
pub struct Statements(BTreeMap<Key, BTreeSet<String>>);

impl Statements {
    pub fn add(&mut self, key: Key, value: &str) {
        let values = self.0.entry(key).or_default();
        if values.len() < MAX_VALUES {
            values.insert(value.trim().to_owned());
        }
    }

    pub fn all(&self, key: &Key) -> &BTreeSet<String> {
        static NONE: BTreeSet<String> = BTreeSet::new();
        self.0.get(key).unwrap_or(&NONE)
    }

    pub fn one(&self, key: &Key) -> Option<&str> {
        agreed(self.all(key))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &BTreeSet<String>)> {
        self.0.iter()
    }
}

/// The most exact, if the others are only less so: `2.1` and `2.1.0` agree with `2.1.0+cu121`.
pub fn agreed(values: &BTreeSet<String>) -> Option<&str> {
    let longest = values.iter().max_by_key(|value| value.len())?;
    let agrees = |value: &String| {
        longest
            .strip_prefix(value)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '+']))
    };
    values.iter().all(agrees).then_some(longest)
}

/// Compiles a pattern with ASCII classes, because Unicode's are slow to compile and to search with.
pub fn regex(pattern: &str) -> regex::Regex {
    let classes = [
        (r"\w", "[[:word:]]"),
        (r"\s", "[[:space:]]"),
        (r"\S", "[^[:space:]]"),
        (r"\b", r"(?-u:\b)"),
    ];
    let pattern = classes.iter().fold(pattern.to_owned(), |own, (from, to)| own.replace(from, to));
    regex::Regex::new(&pattern).expect("the pattern is a constant")
}
