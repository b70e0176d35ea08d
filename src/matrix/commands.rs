use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::util::units::SpacedList;

type NameList = SpacedList<String>;

/// `commands.toml`: the programs that `run` understands.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandTable {
    pub date: String,
    pub sources: Vec<String>,
    pub command: BTreeMap<String, Syntax>,
}

/// How one program is started. The table's own comment explains the fields.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Syntax {
    pub kind: ProgramKind,
    pub started_by: Vec<String>,
    pub options: BTreeMap<Setting, NameList>,
    pub flags: NameList,
    pub values: NameList,
    pub maybe_values: NameList,
    pub lists: NameList,
    pub usual: BTreeMap<String, NameList>,
    pub operands: usize,
    pub variables: NameList,
    pub harmless_variables: NameList,
    pub files: NameList,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProgramKind {
    Vllm,
    Sglang,
    LlamaCpp,
    Torchrun,
    Deepspeed,
    Accelerate,
    Python,
    Installer,
    SystemInstaller,
    Env,
    Uv,
    Wrapper,
    /// A wrapper that changes the user, and with it the home folder and the rights.
    OtherUser,
    Reader,
    Writer,
    #[default]
    Unknown,
}

/// What an option or a variable sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Setting {
    Model,
    Repository,
    Context,
    CacheType,
    KeyType,
    ValueType,
    Dtype,
    Quantization,
    MemoryShare,
    GpuLayers,
    Fit,
    TensorParallel,
    PipelineParallel,
    DataParallel,
    Processes,
    Machines,
    Plan,
    Devices,
    FirstDevice,
    SplitMode,
    Module,
    Code,
    Clear,
    Unset,
    Folder,
    NoSync,
}

impl CommandTable {
    /// The row of a program or module, and how many of its arguments belong to its name.
    pub fn find(&self, name: &str, first_argument: Option<&str>) -> Option<(&Syntax, usize)> {
        for syntax in self.command.values() {
            for start in &syntax.started_by {
                match start.split_once(' ') {
                    None if start == name => return Some((syntax, 0)),
                    Some((own, action)) if own == name && Some(action) == first_argument => {
                        return Some((syntax, 1));
                    }
                    _ => {}
                }
            }
        }
        None
    }
}
