//! Which GPUs a text names, and how many.

use std::collections::{BTreeMap, BTreeSet};

use super::Pasted;
use super::statements::{Key, Statements};
use crate::facts::assume;
use crate::matrix::Matrix;
use crate::snapshot::{FactKey, Gpu};
use crate::util::units::{Capability, Size};

const BRANDS: [&str; 6] = ["geforce", "gtx", "nvidia", "quadro", "rtx", "tesla"];

pub fn has_brand(lower_case: &str) -> bool {
    BRANDS.iter().any(|brand| lower_case.contains(brand))
}

/// Nearly every GPU's name has a number, and answers such as "yes" have none.
pub fn has_number(name: &str) -> bool {
    name.contains(|c: char| c.is_ascii_digit()) || name.to_lowercase().contains("titan")
}

/// Whether the driver's name for a GPU has the digits of the table's.
pub fn has_number_of(own: &str, name: &str) -> bool {
    name.split(|c: char| !c.is_ascii_digit()).all(|digits| own.contains(digits))
}

/// The GPUs that a name such as `2x A100` stands for. If it ends in `...`, its last word is
/// dropped.
pub fn known(name: &str, matrix: &Matrix) -> Option<Vec<Gpu>> {
    let whole = match name.split_once("...") {
        Some((start, _)) => start.rsplit_once([' ', '-'])?.0,
        None => name,
    };
    let ends = whole.match_indices([',', ';', '(', '/']).chain(whole.match_indices(" with "));
    let first = ends.map(|(at, _)| &whole[..at]).min_by_key(|start| start.len());
    // A bare number would be read as a compute capability.
    let names = [whole]
        .into_iter()
        .chain(first)
        .filter(|name| !name.trim().parse::<Capability>().is_ok_and(|own| own.major < 100));
    names.into_iter().find_map(|name| assume::counted_gpus(name, matrix).ok())
}

impl Pasted {
    pub(super) fn take_gpus(
        &mut self,
        said: &Statements,
        table: BTreeMap<usize, Gpu>,
        matrix: &Matrix,
    ) {
        let models = |names: &BTreeSet<String>| -> BTreeMap<String, Vec<Gpu>> {
            let found = names.iter().filter_map(|name| known(name, matrix));
            found.filter_map(|gpus| Some((gpus.first()?.name.clone()?, gpus))).collect()
        };
        let listed = said.iter().filter(|(key, _)| matches!(key, Key::ListedGpu(_)));
        let listed: Vec<_> = listed.map(|(_, names)| models(names)).collect();
        let mentioned = models(said.all(&Key::Gpu));
        let mut all: BTreeMap<_, _> = listed.iter().flatten().collect();
        let is_list_whole = listed.iter().all(|one| one.len() == 1)
            && mentioned.keys().all(|name| all.contains_key(name));
        all.extend(&mentioned);

        let typed_count = mentioned.values().map(Vec::len).max().filter(|count| *count > 1);
        let count = said.one(&Key::GpuCount).and_then(|count| count.parse().ok());
        let count = count.or((!listed.is_empty()).then_some(listed.len())).or(typed_count);
        let capability =
            said.one(&Key::Capability).map(|own| format!("sm_{}", own.replace('.', "")));
        let names: Vec<String> = match all.len() {
            0 => Vec::from_iter(capability.filter(|name| matrix.gpus().lookup(name).is_ok())),
            1 => all.keys().map(|name| (*name).clone()).collect(),
            _ if is_list_whole => listed.iter().flat_map(BTreeMap::keys).cloned().collect(),
            _ => Vec::new(),
        };
        if names.is_empty() && (!listed.is_empty() || !said.all(&Key::Gpu).is_empty()) {
            self.unclear_facts.push(FactKey::Gpu);
        }
        let count = count.filter(|count| names.len() < 2 && *count != names.len());
        for name in &names {
            self.add(FactKey::Gpu, Some(name));
        }
        match count {
            Some(count @ 1..=assume::MAX_GPUS) => self.add(FactKey::Gpus, Some(&count.to_string())),
            _ if names.is_empty() && said.one(&Key::GpuCount) == Some("0") => {
                self.add(FactKey::Gpu, Some("none"));
            }
            _ => {}
        }
        let names_size = |name: &&String| all.len() == 1 && name.to_lowercase().contains("gb");
        let sized = said.all(&Key::Gpu).iter().chain(said.all(&Key::ListedGpu(0))).find(names_size);
        let in_name = sized.and_then(|name| known(name, matrix)?.first()?.total_bytes);
        let total_bytes =
            said.one(&Key::Memory).and_then(|size| size.parse::<Size>().ok()).or(in_name);
        self.cards = match table.is_empty() {
            true => vec![
                Gpu { total_bytes, ..Gpu::default() };
                count.unwrap_or(names.len()).min(assume::MAX_GPUS)
            ],
            false => table.into_values().collect(),
        };
    }
}
