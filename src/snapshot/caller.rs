//! How the user gives options to this program, so that advice can be typed as it stands.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Caller {
    #[default]
    CommandLine,
    /// The Python module, whose keywords are the options.
    Python,
}

impl Caller {
    /// `--min-vram`, or `min_vram=`.
    pub fn option(self, name: &str) -> String {
        match (self, name) {
            (Self::CommandLine, _) => format!("--{name}"),
            (Self::Python, "for" | "from") => format!("{name}_="),
            (Self::Python, _) => format!("{}=", name.replace('-', "_")),
        }
    }

    /// `--deep`, or `deep=True`.
    pub fn flag(self, name: &str) -> String {
        match self {
            Self::CommandLine => self.option(name),
            Self::Python => self.option(name) + "True",
        }
    }

    /// `--for torch`, or `for_="torch"`. The value is ours, or the name of a package.
    pub fn with(self, name: &str, value: impl ToString) -> String {
        let (option, value) = (self.option(name), value.to_string());
        match self {
            Self::CommandLine if value.contains(['<', '>']) => format!("{option} '{value}'"),
            Self::CommandLine => format!("{option} {value}"),
            Self::Python if value.parse::<u64>().is_ok() => option + &value,
            Self::Python => format!("{option}{value:?}"),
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
