//! How the user gives options to this program, so that advice can be typed as it stands.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Caller {
    #[default]
    CommandLine,
    /// The Python module, whose keywords are the options.
    Python,
}

impl Caller {
    /// An option in a sentence: `--min-vram`, or `the argument min_vram`.
    pub fn option(self, name: &str) -> String {
        match self {
            Self::CommandLine => format!("--{name}"),
            Self::Python => format!("the argument {}", keyword(name)),
        }
    }

    /// `--deep`, or `deep=True`.
    pub fn flag(self, name: &str) -> String {
        match self {
            Self::CommandLine => self.option(name),
            Self::Python => format!("{}=True", keyword(name)),
        }
    }

    /// `--for torch`, or `for_="torch"`. The value is ours, or the name of a package.
    pub fn with(self, name: &str, value: impl ToString) -> String {
        let value = value.to_string();
        match self {
            Self::CommandLine if value.contains(['<', '>']) => format!("--{name} '{value}'"),
            Self::CommandLine => format!("--{name} {value}"),
            Self::Python if value.parse::<u64>().is_ok() => format!("{}={value}", keyword(name)),
            Self::Python => format!("{}={value:?}", keyword(name)),
        }
    }

    /// A whole check with one option.
    pub fn check_with(self, name: &str, value: impl ToString) -> String {
        let option = self.with(name, value);
        match self {
            Self::CommandLine => format!("cuda-preflight {option}"),
            Self::Python => format!("cuda_preflight.check({option})"),
        }
    }
}

/// Python reserves `for` and `from`.
fn keyword(option: &str) -> String {
    match option {
        "for" | "from" => format!("{option}_"),
        _ => option.replace('-', "_"),
    }
}
