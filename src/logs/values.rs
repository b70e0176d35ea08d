//! The values that a fix takes from a log, such as the CUDA that its error asks for.

use std::sync::LazyLock;

use super::details::Details;
use crate::matrix::libraries::{self, Library, version_in_name};
use crate::snapshot::{FrameworkId, Os};
use crate::util::pattern::Pattern;
use crate::util::units::{Capability, Version};

/// A group's name is the value's. `{v}` stands for a version. No group takes a character that a
/// shell reads.
const VALUES: &[&str] = &[
    r"(?:sm|compute)_(?<arch>[0-9]{2,3})",
    r"(?:Unknown CUDA arch \(|not support CC )(?<capability>[0-9]{1,2}\.[0-9])",
    r"(?i)cuda(?: version| toolkit)? ?>= ?(?<cuda>{v})",
    r"(?i)(?:requires?|needs) (?:at least )?cuda (?:version |toolkit )?(?<cuda>{v})",
    r"(?i)cuda (?:version |toolkit )?(?<cuda>{v}) (?:or|and) (?:newer|above|higher|later)",
    r"(?i)(?:or|and) (?:newer|above|higher|later).{0,12}(?:got|found|have|detected)[a-z :]{0,24}(?<found>{v})",
    r"(?:used to compile\s+PyTorch \(|compiled with Cuda )(?<cuda>{v})",
    r"(?:driver for nvenc is|NVIDIA Driver Release) (?<driver>{v})",
    r"too old \(found version (?<driver_integer>[0-9]{4,5})",
    r"gcc versions later than (?<gcc>[0-9]+)",
    r"(?<library>\blib[a-zA-Z][\w-]{1,40}\.so(?:\.[0-9]+){0,3}|\b\w{1,40}64_[0-9_]+\.dll)",
    r"(?:site|dist)-packages[/\\]+(?<owner>[A-Za-z][A-Za-z0-9_]{0,60})",
];
/// PyTorch's frames in a traceback that only pass on the error of another package.
const PASSING_FRAMES: [&str; 5] = ["_ops.py", "autograd", "module.py", "_contextlib", "_library"];

static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let whole =
        |pattern: &&str| Pattern::new(pattern.replace("{v}", r"[0-9]{1,4}(?:\.[0-9]{1,4}){1,2}"));
    VALUES.iter().map(whole).collect()
});

impl Details<'_> {
    /// What stands for `{name}` in a fix.
    pub fn value(&self, name: &str) -> Option<String> {
        let (log, shown) = (self.log, |version: Version| version.to_string());
        match name {
            "arch" => self.capability().map(|own| format!("{}{}", own.major, own.minor)),
            "first_cuda" => {
                Some(log.matrix.architectures.get(self.capability()?)?.first_cuda.to_string())
            }
            "last_cuda" => {
                log.matrix.architectures.get(self.capability()?)?.last_cuda.clone().map(shown)
            }
            "gpu_arch" => self.gpu().map(|own| format!("{}{}", own.major, own.minor)),
            "gpu_capability" => self.gpu().map(|own| own.to_string()),
            "gpu_cuda" => Some(log.matrix.architectures.get(self.gpu()?)?.first_cuda.to_string()),
            "driver" => self.stated("driver").or_else(|| {
                log.matrix.cuda.paired_driver(&self.version("cuda")?.release(), log.os()).map(shown)
            }),
            "driver_cuda" => self.drivers_cuda().map(shown),
            "library" | "owner" => stated(&self.quote.text, name),
            "library_cuda" => self.wheel().map(|(_, cuda, _)| cuda.to_string()),
            "wheel" => self.wheel().map(|(wheel, ..)| wheel),
            "wheel_folder" => self.wheel().map(|(.., folder)| folder),
            "path_variable" => {
                Some(if self.has("windows") { "PATH" } else { "LD_LIBRARY_PATH" }.into())
            }
            "package" => self.package(),
            "known" => self.known(),
            "known_with_torch" => self.known_with_torch(),
            _ => self.stated(name),
        }
    }

    /// In the line, else in the rest of the log.
    fn stated(&self, name: &str) -> Option<String> {
        stated(&self.quote.text, name).or_else(|| stated(self.log.scan.ends(), name))
    }

    pub fn version(&self, name: &str) -> Option<Version> {
        self.stated(name)?.parse().ok()
    }

    /// The one that the line itself names.
    pub fn capability(&self) -> Option<Capability> {
        let line = &self.quote.text;
        match stated(line, "arch") {
            Some(number) => Some(Capability::from_sm_number(number.parse().ok()?)),
            None => stated(line, "capability")?.parse().ok(),
        }
    }

    /// That of the machine's GPUs, if they are alike.
    fn gpu(&self) -> Option<Capability> {
        let mut all = self.log.machine.gpus.items().iter().map(|gpu| gpu.compute_capability);
        let first = all.next()??;
        all.all(|own| own == Some(first)).then_some(first)
    }

    fn drivers_cuda(&self) -> Option<Version> {
        if let Some(integer) = self.stated("driver_integer") {
            return Some(Version::from_cuda_integer(integer.parse().ok()?));
        }
        Some(
            self.log.matrix.cuda.supported_by(self.log.machine.driver.version.as_ref()?)?.0.clone(),
        )
    }

    /// The requirement that installs the line's library, its CUDA major, and its folder.
    fn wheel(&self) -> Option<(String, u32, String)> {
        let file = self.value("library")?;
        let is_cudnn = libraries::stem(&file).starts_with(Library::Cudnn.name());
        let library = if is_cudnn { Library::Cudnn } else { Library::of_file(&file)? };
        let major = version_in_name(&file)?.major();
        let toolkit = self.log.machine.active_toolkit();
        let is_cuda_11 =
            toolkit.and_then(|own| own.version.as_ref()).map(Version::major) == Some(11);
        // The name of a cuDNN file does not say which CUDA it is for.
        let (cuda, pin) = match library {
            Library::Cudnn if major >= 8 => {
                (if is_cuda_11 { 11 } else { 12 }, format!("=={major}.*"))
            }
            _ if library.has_cuda_major() => (major, String::new()),
            _ => return None,
        };
        let os = if file.ends_with(".dll") { Os::Windows } else { Os::Linux };
        Some((library.wheel(cuda)? + &pin, cuda, library.wheel_folder(os, cuda)))
    }

    /// The one that the line names a file of, else the last in the traceback.
    fn package(&self) -> Option<String> {
        let is_frame = |line: &&str| !PASSING_FRAMES.iter().any(|name| line.contains(name));
        let mut frames = self
            .log
            .scan
            .ends()
            .lines()
            .rev()
            .filter(is_frame)
            .filter(|line| line.contains("File "));
        let module =
            self.value("owner").or_else(|| frames.find_map(|line| stated(line, "owner")))?;
        Some(module.to_lowercase().replace('_', "-"))
    }

    /// A package that `recommend` has builds of, and that the error comes from.
    fn known(&self) -> Option<String> {
        if self.log.has_own_code() {
            return None;
        }
        let of_framework =
            |name: &str| match FrameworkId::of_distribution(name.trim_end_matches("lib"))? {
                FrameworkId::Triton => Some(FrameworkId::Torch.to_string()),
                id => Some(id.to_string()),
            };
        let named = FrameworkId::ALL
            .iter()
            .map(FrameworkId::to_string)
            .find(|id| self.has(&format!("line-{id}")));
        match named.filter(|_| self.value("owner").is_none()).or_else(|| self.package()) {
            Some(package) => of_framework(&package).or_else(|| self.on_top(&package)),
            None => self.log.frameworks().iter().find_map(|id| of_framework(&id.to_string())),
        }
    }

    /// The package of the tables that this text names last, such as flash-attn for `flash-attn-2-cuda`.
    fn on_top(&self, text: &str) -> Option<String> {
        let names = self.log.matrix.releases().package.keys();
        let named = names.filter_map(|name| Some((text.rfind(name.as_str())?, name)));
        named.max().map(|(_, name)| name.clone())
    }

    /// The words for `recommend` that keep PyTorch, and find a build of the line's package for it.
    fn known_with_torch(&self) -> Option<String> {
        let line = self.quote.text.to_lowercase().replace('_', "-");
        // An environment or a project is often named after a package.
        let package = self.on_top(line.rsplit("-packages").next()?)?;
        let machine = self.log.machine;
        let mut frameworks = self.log.planned.iter().chain(&machine.frameworks);
        let torch = frameworks
            .find(|own| own.id == FrameworkId::Torch)
            .map(|own| format!("torch=={}", own.version));
        Some(format!("{} {package}", machine.host.shell.word(torch.as_deref().unwrap_or("torch"))))
    }
}

fn stated(text: &str, name: &str) -> Option<String> {
    let (group, lower_case) = (format!("<{name}>"), text.to_ascii_lowercase());
    let patterns = PATTERNS.iter().zip(VALUES).filter(|(_, source)| source.contains(&group));
    let mut regexes = patterns.filter_map(|(pattern, _)| pattern.regex_for(&lower_case));
    let found = regexes.find_map(|regex| regex.captures(text.as_bytes())?.name(name))?;
    Some(String::from_utf8_lossy(found.as_bytes()).into_owned())
}
