//! What a log says beside its error: the signs of a program or a system, which the tables test for.

use super::index::INDEX;
use super::scan::Scan;
use super::window::Quote;
use crate::facts::pasted::Pasted;
use crate::matrix::{Matrix, Support};
use crate::snapshot::{Framework, FrameworkId, Os, Snapshot};

/// A log, and the machine that it is taken to be from.
pub struct Log<'a> {
    pub scan: &'a Scan,
    pub text: &'a Pasted,
    pub machine: &'a Snapshot,
    pub matrix: &'a Matrix,
    /// The frameworks that the text or the options name, and that are not installed.
    pub planned: &'a [Framework],
}

/// One line of a log.
#[derive(Clone, Copy)]
pub struct Details<'a> {
    pub log: &'a Log<'a>,
    pub quote: &'a Quote,
    /// A sign that the caller has worked out.
    pub extra_sign: &'a str,
}

impl<'a> Log<'a> {
    pub fn new(
        scan: &'a Scan,
        text: &'a Pasted,
        machine: &'a Snapshot,
        matrix: &'a Matrix,
    ) -> Self {
        Self { scan, text, machine, matrix, planned: &[] }
    }

    pub fn at(&'a self, quote: &'a Quote) -> Details<'a> {
        Details { log: self, quote, extra_sign: "" }
    }

    pub fn os(&self) -> Os {
        self.text.os().unwrap_or(self.machine.host.os)
    }

    pub fn shows(&self, sign: &str) -> bool {
        self.scan.shows(sign)
    }

    pub fn frameworks(&self) -> Vec<FrameworkId> {
        FrameworkId::ALL.into_iter().filter(|id| self.shows(&id.to_string())).collect()
    }

    /// Whether the program brings its own GPU code, so that no framework's state says anything of it.
    pub fn has_own_code(&self) -> bool {
        self.shows("llama-cpp")
            || (self.shows("ollama") && !self.shows("torch"))
            || self.is_native()
    }

    pub fn is_native(&self) -> bool {
        let is_compiled = (self.shows("compiled") || self.shows("build")) && !self.shows("torch");
        (is_compiled || self.shows("libtorch")) && !self.shows("python")
    }
}

impl Details<'_> {
    /// Spaces mean "and", `|` means "or", and `!` means "not".
    pub fn hold(&self, conditions: &str) -> bool {
        let holds = |one: &str| match one.strip_prefix('!') {
            Some(sign) => !self.has(sign),
            None => self.has(one),
        };
        conditions.split_whitespace().all(|any| any.split('|').any(holds))
    }

    pub fn has(&self, sign: &str) -> bool {
        let log = self.log;
        if let Some(sign) = sign.strip_prefix("later-") {
            return log.scan.shows_after(sign, self.quote);
        }
        if let Some(sign) = sign.strip_prefix("line-") {
            return INDEX.is_sign_in(sign, &self.quote.text);
        }
        match sign {
            "windows" => log.os() == Os::Windows,
            "wsl" => log.os() == Os::Wsl,
            "native" => log.is_native(),
            "aside" => self.quote.is_aside,
            "cuda-starts" => ["cuInit", "GetDeviceCount", "initialize CUDA"]
                .iter()
                .any(|call| self.quote.text.contains(call)),
            "gpu-named" => log.text.names_gpu(),
            "driver-named" => log.text.names_driver(),
            "arch-dropped" => self.is_dropped() == Some(true),
            "found-is-enough" => self
                .version("found")
                .zip(self.version("cuda"))
                .is_some_and(|(found, needed)| found >= needed),
            _ => sign == self.extra_sign || log.shows(sign),
        }
    }

    /// Whether a compiler that refuses the line's architecture is too new for it, and not too old.
    fn is_dropped(&self) -> Option<bool> {
        let (table, capability) = (&self.log.matrix.architectures, self.capability()?);
        let toolkit = self.log.text.toolkit().map(|cuda| table.support(&cuda, capability));
        Some(match (toolkit, table.get(capability)) {
            (Some(Support::NotYet { .. }), _) => false,
            (_, Some(row)) => row.last_cuda.is_some(),
            (_, None) => table.capability.keys().all(|known| capability < *known),
        })
    }
}
