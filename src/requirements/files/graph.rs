//! What a file installs, for any machine: packages, and the conditions under which each is reached.
//! A plain list is the root's children. Extras, groups and a lock's dependencies add levels.

use std::collections::HashMap;
use std::mem;

use super::Unread;
use crate::requirements::spec::{Marker, MarkerContext, Spec};

pub type Id = usize;
pub const ROOT: Id = 0;

/// The largest real locks have a few thousand packages.
pub const MAX_PACKAGES: usize = 50_000;
const MAX_LINKS: usize = 250_000;
/// Reaching a node can turn on an extra, which changes markers, so the walk is repeated.
const MAX_ROUNDS: usize = 8;

#[derive(Clone, Debug)]
pub struct Graph {
    nodes: Vec<Node>,
    links: usize,
}

#[derive(Clone, Debug, Default)]
struct Node {
    spec: Option<Spec>,
    gap: Option<Gap>,
    /// The extras that count as chosen once this node is reached.
    switches: Vec<String>,
    links: Vec<(Id, Marker)>,
}

/// A place where packages may be missing from the graph.
#[derive(Clone, Debug)]
pub enum Gap {
    Any(Unread),
    /// What another project needs. It cannot change a framework that is pinned.
    Dependencies(Unread),
}

/// In the order of the file.
pub struct Reached<'a> {
    pub specs: Vec<&'a Spec>,
    pub gaps: Vec<&'a Gap>,
}

impl Default for Graph {
    fn default() -> Self {
        Self { nodes: vec![Node::default()], links: 0 }
    }
}

impl Graph {
    /// A node that nothing leads to yet.
    pub fn node(&mut self, spec: Option<Spec>) -> Result<Id, String> {
        if self.nodes.len() > MAX_PACKAGES {
            return Err(format!("more than the limit of {MAX_PACKAGES} packages and extras"));
        }
        self.nodes.push(Node { spec, ..Node::default() });
        Ok(self.nodes.len() - 1)
    }

    pub fn link(&mut self, from: Id, to: Id, marker: Marker) -> Result<(), String> {
        self.links += 1;
        if self.links > MAX_LINKS {
            return Err(format!("more than the limit of {MAX_LINKS} dependencies"));
        }
        self.nodes[from].links.push((to, marker));
        Ok(())
    }

    /// An empty node below `parent`.
    pub fn branch(&mut self, parent: Id, marker: Marker) -> Result<Id, String> {
        let id = self.node(None)?;
        self.link(parent, id, marker)?;
        Ok(id)
    }

    /// A package below `parent`, under its own marker.
    pub fn add(&mut self, parent: Id, mut spec: Spec) -> Result<Id, String> {
        let id = self.branch(parent, mem::take(&mut spec.marker))?;
        self.nodes[id].spec = Some(spec);
        Ok(id)
    }

    pub fn add_gap(&mut self, parent: Id, marker: Marker, gap: Gap) -> Result<(), String> {
        let id = self.branch(parent, marker)?;
        self.nodes[id].gap = Some(gap);
        Ok(())
    }

    pub fn switch_on(&mut self, id: Id, name: String) {
        self.nodes[id].switches.push(name);
    }

    pub fn is_empty(&self) -> bool {
        self.links == 0
    }

    /// Every package, for any machine.
    pub fn specs(&self) -> impl Iterator<Item = &Spec> {
        self.nodes.iter().filter_map(|node| node.spec.as_ref())
    }

    /// The id that the next node gets.
    pub fn next_id(&self) -> Id {
        self.nodes.len()
    }

    pub fn specs_from(&mut self, first: Id) -> impl Iterator<Item = &mut Spec> {
        self.nodes[first..].iter_mut().filter_map(|node| node.spec.as_mut())
    }

    pub fn remove(&mut self, names: &[String]) {
        for node in &mut self.nodes {
            node.spec.take_if(|spec| names.contains(&spec.name));
        }
    }

    /// The packages from `first` on are installed later. Each keeps an earlier one that meets it.
    pub fn replace_earlier(&mut self, first: Id) {
        let (earlier, later) = self.nodes.split_at_mut(first);
        let mut by_name = HashMap::new();
        for node in earlier {
            if let Some(name) = node.spec.as_ref().map(|spec| spec.name.clone()) {
                by_name.insert(name, &mut node.spec);
            }
        }
        for new in later.iter_mut().filter_map(|node| node.spec.as_mut()) {
            let Some(old) = by_name.get_mut(&new.name) else { continue };
            if old.as_ref().is_some_and(|old| new.keeps(old)) {
                (new.index, new.other_index) = (None, None);
            } else {
                **old = None;
            }
        }
    }

    /// Takes the packages and the gaps out of the nodes. The links stay.
    pub fn take_specs(&mut self) -> Vec<(Id, Spec)> {
        let take = |(id, node): (Id, &mut Node)| {
            node.gap = None;
            Some((id, node.spec.take()?))
        };
        self.nodes.iter_mut().enumerate().filter_map(take).collect()
    }

    pub fn walk(&self, target: &MarkerContext) -> Reached<'_> {
        let (mut target, mut nodes) = (target.clone(), Vec::new());
        for _ in 0..MAX_ROUNDS {
            let before = target.extras.len();
            nodes = self.reach(&target);
            target.extras.extend(nodes.iter().flat_map(|node| node.switches.iter().cloned()));
            if target.extras.len() == before {
                break;
            }
        }
        Reached {
            specs: nodes.iter().filter_map(|node| node.spec.as_ref()).collect(),
            gaps: nodes.iter().filter_map(|node| node.gap.as_ref()).collect(),
        }
    }

    fn reach(&self, target: &MarkerContext) -> Vec<&Node> {
        let (mut is_reached, mut open) = (vec![false; self.nodes.len()], vec![ROOT]);
        while let Some(id) = open.pop() {
            if mem::replace(&mut is_reached[id], true) {
                continue;
            }
            let links = self.nodes[id].links.iter();
            let new = links.filter(|(to, marker)| !is_reached[*to] && marker.holds(target));
            open.extend(new.map(|(to, _)| to));
        }
        self.nodes.iter().zip(is_reached).filter_map(|(node, is)| is.then_some(node)).collect()
    }
}
