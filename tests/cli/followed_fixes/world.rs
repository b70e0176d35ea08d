//! A described machine, and what has been installed and set on it since.
//!
//! `--assume` has room for one toolkit, one ptxas and one cuDNN. A fix installs a second beside the
//! first, so those go into the machine's snapshot.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::*;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct World {
    pub facts: Vec<String>,
    pub specs: Vec<String>,
    pub uses_all_gpus: bool,
    pub driver: Option<String>,
    pub python: Option<String>,
    /// Those that were installed since, the newest install first.
    pub toolkits: Vec<String>,
    /// What `pip --target` put in each folder.
    pub targets: BTreeMap<String, Vec<String>>,
    /// The folders that were put on each search path, with the wheel that each belongs to.
    pub paths: BTreeMap<String, Vec<Folder>>,
    pub variables: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    pub path: String,
    pub content: Content,
    pub version: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Cudnn,
    Runtime,
    Ptxas,
}

impl World {
    pub fn described(facts: &str, specs: &str) -> Self {
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        Self { facts: words(facts), specs: words(specs), ..Self::default() }
    }

    /// The options that describe the machine before any fix.
    pub fn description(&self) -> Vec<&str> {
        let mut arguments = assuming("arch=x86_64");
        arguments.extend(self.facts.iter().flat_map(|fact| ["--assume", fact]));
        arguments.extend(self.job());
        arguments
    }

    fn job(&self) -> Vec<&str> {
        let specs = self.specs.iter().flat_map(|spec| ["--for", spec]);
        specs.chain(["--gpus", "all"].into_iter().filter(|_| self.uses_all_gpus)).collect()
    }

    /// `first` is the report on the machine as it was described.
    pub fn check_again(&self, reader: &Machine, first: &Value) -> Value {
        let file = reader.write("changed.json", self.edit(first["machine"].clone()).to_string());
        let driver = self.driver.as_ref().map(|version| format!("driver={version}"));
        let python = self.python.as_ref().map(|version| format!("python={version}"));
        let mut arguments = vec!["--json", "--from", &file];
        arguments.extend(driver.iter().flat_map(|driver| ["--assume", driver]));
        arguments.extend(python.iter().flat_map(|python| ["--assume", python]));
        arguments.extend(self.job());
        reader.run(&arguments).json()
    }

    fn edit(&self, mut machine: Value) -> Value {
        for version in self.toolkits.iter().rev() {
            add_toolkit(&mut machine, version);
        }
        for folder in self.paths.values().flatten().rev() {
            let (path, version) = (&folder.path, &folder.version);
            match folder.content {
                Content::Ptxas => add_ptxas(&mut machine, &format!("{path}/ptxas"), version),
                Content::Cudnn => put_first(
                    &mut machine["cudnn"],
                    json!({"path": path, "origin": "library-path", "version": known(json!(version))}),
                ),
                Content::Runtime => machine["runtimes"]
                    .as_array_mut()
                    .unwrap()
                    .insert(0, json!({"path": path, "origin": "library-path", "version": version})),
            }
        }
        for (name, value) in &self.variables {
            machine["env"][name] = json!(value);
        }
        machine
    }
}

fn put_first(fact: &mut Value, item: Value) {
    let mut items = fact["value"].as_array().cloned().unwrap_or_default();
    items.insert(0, item);
    *fact = known(items.into());
}

fn add_ptxas(machine: &mut Value, path: &str, version: &str) {
    let ptxas = json!({"path": path, "origin": "path", "version": known(json!(version))});
    put_first(&mut machine["ptxas"], ptxas);
}

fn add_toolkit(machine: &mut Value, version: &str) {
    // One new toolkit says nothing of those that were never looked for.
    let is_unknown = machine["toolkits"]["state"] == "skipped";
    let others = machine["toolkits"].get_mut("value").and_then(Value::as_array_mut);
    others.into_iter().flatten().for_each(|other| other["active"] = json!(false));
    let root = format!("/usr/local/cuda-{version}");
    let ptxas = format!("{root}/bin/ptxas");
    let toolkit = json!({
        "root": root, "origin": "assumed", "active": true, "version": version,
        "nvcc": format!("{root}/bin/nvcc"), "ptxas": ptxas, "libraries": format!("{root}/lib64"),
        "libdevice": format!("{root}/nvvm/libdevice/libdevice.10.bc"),
    });
    if !is_unknown {
        put_first(&mut machine["toolkits"], toolkit);
    }
    add_ptxas(machine, &ptxas, version);
}
