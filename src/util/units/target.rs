use std::fmt;
use std::str::FromStr;

use super::Capability;

/// What a binary contains code for: `sm_86`, `compute_90` (PTX), `sm_90a`, `sm_120f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub ptx: bool,
    pub capability: Capability,
    pub suffix: Suffix,
}

/// Which other GPUs can run the code, as its suffix says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suffix {
    None,
    /// `f`: the later minors of its major.
    Family,
    /// `a`: that capability alone.
    Exact,
}

serde_as_text!(Target);

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, suffix) = match (text.strip_suffix('a'), text.strip_suffix('f')) {
            (Some(name), _) => (name, Suffix::Exact),
            (_, Some(name)) => (name, Suffix::Family),
            _ => (text, Suffix::None),
        };
        // The tables have thousands, all in these two forms.
        let short = name.strip_prefix("sm_").or_else(|| name.strip_prefix("compute_"));
        if let Some(Ok(number @ 10..)) = short.map(str::parse) {
            let capability = Capability::from_sm_number(number);
            return Ok(Self { ptx: name.starts_with('c'), capability, suffix });
        }
        match (name.split_once('_'), name.parse()) {
            (Some((kind, _)), Ok(capability)) => {
                Ok(Self { ptx: kind == "compute", capability, suffix })
            }
            _ => Err(format!(
                "'{text}' is not a GPU architecture; write one such as sm_86, sm_90a or compute_90"
            )),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.suffix {
            Suffix::None => "",
            Suffix::Family => "f",
            Suffix::Exact => "a",
        };
        let Capability { major, minor } = self.capability;
        write!(f, "{}_{major}{minor}{suffix}", if self.ptx { "compute" } else { "sm" })
    }
}
