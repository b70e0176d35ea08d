//! What is read from an environment's files, held against what its real interpreter says.

use serde_json::{Value, json};

use super::{Machine, Run};

/// Prints the same facts as [`facts_of`], with the folders that exist and are not Python's own.
pub const ASK_PYTHON: &str = "import json, os, sys
own = os.path.dirname(os.__file__)
is_own = lambda p: os.path.normcase(p) == os.path.normcase(own) or p.endswith(('lib-dynload', 'DLLs'))
roots = (sys.prefix, sys.base_prefix)
folders = [p for p in sys.path if os.path.isdir(p) and not is_own(p) and p not in roots]
print(json.dumps([list(sys.version_info[:2]), sys.prefix, sys.base_prefix, folders]))";

/// The minor version, the two prefixes and the import path.
pub fn facts_of(python: &Value) -> Value {
    let numbers = python["version"].as_str().unwrap().split('.').take(2);
    let version = Vec::from_iter(numbers.map(|number| number.parse::<u32>().unwrap()));
    let roots = [&python["prefix"], &python["base_prefix"]];
    let folders =
        python["import_path"].as_array().unwrap().iter().filter(|one| !roots.contains(one));
    json!([version, roots[0], roots[1], Vec::from_iter(folders)])
}

/// Behind any links, as `lib64` is one in a virtual environment.
fn real(facts: &Value) -> Value {
    match facts {
        Value::String(path) => json!(std::fs::canonicalize(path).unwrap()),
        Value::Array(items) => items.iter().map(real).collect(),
        other => other.clone(),
    }
}

impl Machine {
    /// Both as found and as named, it is what its Python says.
    #[track_caller]
    pub fn assert_read_as_python_reads(&self, prefix: &str) {
        let program = format!("{prefix}/bin/python3");
        let said = Run::of(self.command_for(&program).args(["-c", ASK_PYTHON])).json();
        let version = Run::of(self.command_for(&program).arg("-V")).stdout;
        for arguments in [&[prefix][..], &["--python", prefix]] {
            let python = self.check(arguments).fact("/python/value");
            assert_eq!(real(&facts_of(&python)), real(&said), "{arguments:?}");
            let read = format!("Python {}", python["version"].as_str().unwrap());
            assert!(version.starts_with(&read), "{version} is not {read}");
        }
    }
}
