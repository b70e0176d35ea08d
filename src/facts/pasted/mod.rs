//! A machine as people paste it: what tools print, and the short lists of bug reports.

mod gpus;
mod lists;
mod packages;
mod smi;
mod statements;
mod tools;

use std::collections::BTreeSet;

use super::assume::{Assumed, Assumption};
use crate::install::TORCH;
use crate::matrix::Matrix;
use crate::report::TextFacts;
use crate::snapshot::{Fact, FactKey, Gpu, Os, Snapshot};
use crate::util::units::Version;
use statements::{Key, Statements};

/// The facts that a text states clearly, and in one way.
#[derive(Clone, Default)]
pub struct Pasted {
    facts: Vec<StatedFact>,
    /// The facts that it cuts short, or states in two ways.
    unclear_facts: Vec<FactKey>,
    /// Their memory and processes, in the order of the assumed GPUs.
    pub cards: Vec<Gpu>,
    /// As requirements.
    packages: Vec<String>,
    has_condas_torch: bool,
    /// The packages whose version or build is not clear.
    unclear: Vec<String>,
    /// The site-packages folders in its paths.
    pub sites: BTreeSet<String>,
}

#[derive(Clone)]
struct StatedFact {
    assumption: Assumption,
    /// As it is shown, in the form of `--assume`.
    value: String,
}

impl Pasted {
    pub fn read(text: &str, matrix: &Matrix) -> Self {
        let text = &with_plain_spaces(text);
        let mut said = Statements::default();
        tools::read(text, &mut said);
        lists::read(text, matrix, &mut said);
        let table = smi::read(text, &mut said);
        let mut pasted = Self { sites: said.all(&Key::Site).clone(), ..Self::default() };
        pasted.take_system(&said);
        pasted.take_gpus(&said, table, matrix);
        pasted.take_versions(&said, matrix);
        pasted.take_packages(&said, matrix);
        pasted
    }

    fn take(&mut self, key: FactKey, values: &BTreeSet<String>) {
        if !values.is_empty() {
            self.add(key, statements::agreed(values));
        }
    }

    /// A value that is missing, or that `--assume` would refuse, leaves the fact unclear.
    fn add(&mut self, key: FactKey, value: Option<&str>) {
        match value.map(|value| (value, Assumption::parse(key, value))) {
            Some((value, Ok(assumption))) => {
                self.facts.push(StatedFact { assumption, value: value.to_owned() })
            }
            _ => self.unclear_facts.push(key),
        }
    }

    fn take_system(&mut self, said: &Statements) {
        let mut systems = said.all(&Key::Os).clone();
        // WSL shows signs of both.
        if systems.contains("wsl") {
            systems.retain(|name| name == "wsl");
        }
        self.take(FactKey::Os, &systems);
        self.take(FactKey::Arch, said.all(&Key::Arch));
        self.take(FactKey::Python, said.all(&Key::Python));
    }

    fn take_versions(&mut self, said: &Statements, matrix: &Matrix) {
        self.take(FactKey::Driver, said.all(&Key::Driver));
        // People copy the figure of nvidia-smi, which is the driver's.
        let typed = said.all(&Key::TypedCuda).difference(said.all(&Key::DriversCuda));
        let driver = self.assumptions().find_map(|fact| match fact {
            Assumption::Driver(version) => version.as_ref(),
            _ => None,
        });
        let of_driver = driver.and_then(|own| Some(matrix.cuda.supported_by(own)?.0.to_string()));
        let typed = typed.filter(|cuda| Some(*cuda) != of_driver.as_ref());
        // Or they copy the CUDA version of PyTorch's build.
        let torch = said.one(&Key::Package(TORCH.into())).unwrap_or_default();
        let typed = typed.filter(|cuda| !torch.ends_with(&format!("+cu{}", cuda.replace('.', ""))));
        self.take(FactKey::Cuda, &typed.chain(said.all(&Key::Cuda)).cloned().collect());
        self.take(FactKey::Cudnn, said.all(&Key::Cudnn));
        self.take(FactKey::Shm, said.all(&Key::Shm));
    }

    fn assumptions(&self) -> impl Iterator<Item = &Assumption> {
        self.facts.iter().map(|fact| &fact.assumption)
    }

    fn stated(&self, keys: &[FactKey]) -> impl Iterator<Item = &StatedFact> {
        self.facts.iter().filter(|fact| keys.contains(&fact.assumption.key()))
    }

    fn fact(&self, key: FactKey) -> Option<&str> {
        self.facts.iter().find(|fact| fact.assumption.key() == key).map(|fact| fact.value.as_str())
    }

    pub fn os(&self) -> Option<Os> {
        self.assumptions().find_map(|fact| match fact {
            Assumption::Os(os) => Some(*os),
            _ => None,
        })
    }

    /// Whether it says more than the paths of a traceback do.
    pub fn has_gpu_facts(&self) -> bool {
        let is_of_host = |key| matches!(key, FactKey::Os | FactKey::Arch | FactKey::Python);
        !self.packages.is_empty()
            || !self.unclear.is_empty()
            || !self.unclear_facts.is_empty()
            || self.assumptions().any(|fact| !is_of_host(fact.key()))
    }

    pub fn names_gpu(&self) -> bool {
        self.assumptions().any(|fact| matches!(fact, Assumption::Gpu(Some(_))))
            || self.is_unclear(FactKey::Gpu)
    }

    pub fn names_driver(&self) -> bool {
        self.fact(FactKey::Driver).is_some()
    }

    pub fn toolkit(&self) -> Option<Version> {
        self.fact(FactKey::Cuda)?.parse().ok()
    }

    /// If so, the text may be of any machine.
    pub fn has_unclear_hardware(&self) -> bool {
        self.is_unclear(FactKey::Gpu) || self.is_unclear(FactKey::Driver)
    }

    fn is_unclear(&self, key: FactKey) -> bool {
        self.unclear_facts.contains(&key)
    }

    pub fn without_packages(self) -> Self {
        Self { packages: Vec::new(), ..self }
    }

    pub fn summary(&self) -> TextFacts {
        let mut facts: Vec<_> = self
            .facts
            .iter()
            .map(|fact| format!("{}={}", fact.assumption.key(), fact.value))
            .collect();
        let card = self
            .cards
            .first()
            .filter(|_| self.fact(FactKey::Gpu).or(self.fact(FactKey::Gpus)).is_some());
        facts.extend(card.and_then(|card| card.total_bytes).map(|size| format!("vram={size}")));
        facts.extend(self.packages.iter().cloned());
        let unclear = self.unclear_facts.iter().map(FactKey::to_string);
        TextFacts { facts, unclear: unclear.chain(self.unclear.iter().cloned()).collect() }
    }

    pub fn apply(&self, machine: &mut Snapshot, matrix: &Matrix) {
        let facts = self.assumptions().cloned();
        if let Ok(assumed) = Assumed::gather(&Vec::from_iter(facts), matrix) {
            assumed.apply(machine, matrix);
        }
        let Fact::Known(gpus) = &mut machine.gpus else { return };
        for (gpu, card) in gpus.iter_mut().zip(&self.cards) {
            // Without nvidia-smi's table, nothing says how much of it was free.
            (gpu.total_bytes, gpu.free_bytes) = (card.total_bytes, card.free_bytes);
        }
    }

    /// What to lay over a probed machine that it may describe: the software that differs. None if it
    /// describes another machine.
    pub fn over(&self, machine: &Snapshot, matrix: &Matrix) -> Option<Self> {
        let mut stated = Snapshot::unknown();
        self.apply(&mut stated, matrix);
        if self.os().is_some_and(|os| (os == Os::Windows) != (machine.host.os == Os::Windows))
            || has_other_hardware(&stated, machine)
        {
            return None;
        }
        let installed = |name: &str| machine.python.known()?.package(name).map(|own| &own.version);
        let is_installed = |text: &String| {
            let (name, version) = text.split_once("==").unwrap_or_default();
            let own = installed(name.split('[').next().unwrap_or(name));
            own.is_some_and(|own| own.starts_with(version) || version.starts_with(own.as_str()))
                || machine.installed_version(name) == Some(version)
        };
        let mut changes = Self { sites: self.sites.clone(), ..Self::default() };
        if !self.packages.iter().all(is_installed) {
            changes.packages.clone_from(&self.packages);
            changes.has_condas_torch = self.has_condas_torch;
            changes.facts.extend(self.stated(&[FactKey::Python]).cloned());
        }
        let toolkit = |machine: &Snapshot| {
            let active = machine.active_toolkit();
            active?.version.as_ref().map(Version::release)
        };
        if toolkit(&stated).is_some_and(|own| Some(own) != toolkit(machine)) {
            changes.facts.extend(self.stated(&[FactKey::Cuda, FactKey::Cudnn]).cloned());
        }
        Some(changes)
    }
}

/// Web pages, chats and word processors put spaces of their own into what is copied from them.
fn with_plain_spaces(text: &str) -> String {
    let is_invisible = |c: &char| matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}');
    let plain = |c: char| if c.is_whitespace() && !c.is_ascii() { ' ' } else { c };
    text.replace("&nbsp;", " ").chars().filter(|c| !is_invisible(c)).map(plain).collect()
}

fn has_other_hardware(stated: &Snapshot, machine: &Snapshot) -> bool {
    let (theirs, ours) = (stated.gpus.items(), machine.gpus.items());
    if theirs.is_empty() && stated.driver.version.is_none() {
        return stated.gpus.is_absent() && machine.visible_gpus() > 0;
    }
    // A driver that is broken now lists no GPU, and may still be the one of the text.
    let driver = &machine.driver;
    if ours.is_empty() && driver.libcuda.known().is_none() && driver.cards.items().is_empty() {
        return true;
    }
    let is_like = |gpu: &Gpu, own: &Gpu| {
        let is_named =
            |name: &str| own.name.as_ref().is_none_or(|own| gpus::has_number_of(own, name));
        gpu.compute_capability.is_none_or(|stated| Some(stated) == own.compute_capability)
            && gpu.name.as_deref().is_none_or(is_named)
    };
    let versions = stated.driver.version.as_ref().zip(driver.version.as_ref());
    versions.is_some_and(|(stated, own)| !own.numbers().starts_with(stated.numbers()))
        || (!ours.is_empty() && theirs.len() > ours.len().max(driver.cards.items().len()))
        || (!ours.is_empty() && theirs.iter().any(|gpu| !ours.iter().any(|own| is_like(gpu, own))))
}
