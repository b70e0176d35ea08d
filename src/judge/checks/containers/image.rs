//! `--image`: what an image's variables ask of the driver and the GPUs.
//!
//! NVIDIA's images bring a newer libcuda of their own, for forward compatibility. It works only on
//! data center GPUs, and on the driver branches that `NVIDIA_REQUIRE_CUDA` lists.

use super::requirement::{Values, evaluate};
use super::routes::{self, Routes};
use crate::judge::checks::{apis, why_no_gpu};
use crate::judge::fixes::{container, driver, driver::parts};
use crate::judge::job::Image;
use crate::judge::stack::{Stack, VisibleGpu};
use crate::matrix::{DriverFit, Support};
use crate::report::symptoms::{FORWARD_COMPATIBILITY, Placeholder, UNSATISFIED_CONDITION};
use crate::report::{
    Certainty, CheckId, Diagnostics, Finding, Fix, ImageResult, Scope, Severity, Status, codes,
    in_order,
};
use crate::snapshot::Api;
use crate::util::text;
use crate::util::units::Version;

const CAPABILITIES: [&str; 8] =
    ["all", "compute", "compat32", "graphics", "utility", "video", "display", "ngx"];

struct ImageOnHost<'a> {
    stack: &'a Stack<'a>,
    image: &'a Image,
    /// Whether the engine refuses a container for its variables. None if that is unknown.
    is_enforced: Option<bool>,
}

/// A requirement that does not hold.
enum Unmet<'a> {
    Condition(&'a str),
    Invalid,
}

pub fn check(stack: &Stack, image: &Image, engines: &[Routes], diagnostics: &mut Diagnostics) {
    let own = ImageOnHost { stack, image, is_enforced: routes::enforcement(engines) };
    let gap = own.gap();
    let cuda = image.cuda().map(|cuda| format!(", CUDA {cuda}")).unwrap_or_default();
    let status = if gap.is_some() { Status::Unknown } else { Status::Pass };
    diagnostics.row(CheckId::Containers, status, format!("{}{cuda}", image.label()));
    let of_cuda = in_order([own.of_gpus(), own.of_driver(), gap].into_iter().flatten());
    let others = [own.of_processor(), own.of_capabilities()].into_iter().flatten();
    let all = Vec::from_iter(of_cuda.into_iter().chain(others));
    let has_engine = engines.iter().any(|own| own.working().is_some());
    let fits = all.iter().all(|one| one.severity() == Severity::Note)
        && (has_engine || engines.is_empty());
    diagnostics.image = Some(ImageResult { label: image.label(), fits, has_engine });
    diagnostics
        .extend(all.into_iter().map(|one| one.under(CheckId::Containers).hidden_by_missing_gpus()));
}

impl<'a> ImageOnHost<'a> {
    fn gap(&self) -> Option<Finding> {
        let stack = self.stack;
        let (reason, advice) = match self.image.cuda() {
            // What is named then stands for it.
            None if !stack.job.is_only_image() => return None,
            None => (
                "Its variables do not say which CUDA it has.",
                "Name what is in it, such as --for torch==2.9.0, or run cuda-preflight in it.",
            ),
            Some(_) if stack.gpus.is_empty() => {
                (why_no_gpu(stack), "Describe the GPU, such as --assume gpu=T4.")
            }
            Some(cuda) if stack.driver_fit(&cuda) == DriverFit::Unknown => (
                "The driver's version is unknown.",
                "Describe the driver, such as --assume driver=580.",
            ),
            Some(_) => return None,
        };
        let finding = codes::NOT_CHECKED.warn("The image could not be checked.").detail(reason);
        Some(finding.fix(Fix::advice(advice)))
    }

    /// A described GPU may have one of two brands, and then either will do.
    fn unmet<'b>(&self, requirements: &'b [String]) -> Option<Unmet<'b>> {
        let stack = self.stack;
        let on_gpu = |expression: &'b str, gpu: Option<&VisibleGpu>| {
            let brands = gpu.map(|gpu| stack.matrix.gpus().brands(gpu.facts)).unwrap_or_default();
            let values = |brand| Values {
                cuda: stack.driver_cuda(),
                driver: stack.machine.driver.version.as_ref(),
                arch: gpu.and_then(|gpu| gpu.facts.compute_capability).map(|own| own.to_version()),
                brand,
            };
            let results = brands.iter().map(|brand| evaluate(expression, &values(Some(brand))));
            match results
                .max_by_key(|result| *result == Some(true))
                .unwrap_or_else(|| evaluate(expression, &values(None)))
            {
                Some(true) => None,
                Some(false) => Some(Unmet::Condition(expression.split_whitespace().next()?)),
                None => Some(Unmet::Invalid),
            }
        };
        let gpus = || self.stack.used_gpus().map(Some).chain(stack.gpus.is_empty().then_some(None));
        requirements.iter().find_map(|own| gpus().find_map(|gpu| on_gpu(own, gpu)))
    }

    /// Whether the engine refuses the container.
    fn refusal(&self) -> Certainty {
        match if self.image.disables_requirements() { Some(false) } else { self.is_enforced } {
            Some(true) => Certainty::Certain,
            Some(false) => Certainty::uncertain(
                "That is not enforced here. The container starts, and may fail later.",
            ),
            None => Certainty::uncertain(
                "NVIDIA's hook then refuses the container. With CDI it starts, and may fail later.",
            ),
        }
    }

    fn of_driver(&self) -> Option<Finding> {
        let stack = self.stack;
        let fit = self.image.cuda().map_or(DriverFit::Unknown, |cuda| stack.driver_fit(&cuda));
        let is_too_old = matches!(fit, DriverFit::TooOld(_));
        let requirements = self.image.requirements();
        let headline = match self.unmet(&requirements) {
            None if is_too_old => return self.with_later_major(),
            None if fit == DriverFit::WithoutJit => return self.with_later_minor(),
            None => return None,
            Some(Unmet::Condition(condition)) if is_too_old || is_about_driver(condition) => {
                let finding = self
                    .too_old()
                    .detail(format!("It requires {condition}. {}", stack.your_driver()))
                    .typical(UNSATISFIED_CONDITION)
                    .error_value(Placeholder::Needed, condition);
                return Some(if is_too_old { finding } else { finding.rests_on(self.refusal()) });
            }
            Some(Unmet::Condition(condition)) => {
                format!("This GPU does not meet the image's requirement {condition}.")
            }
            // Its value may be anything, such as a licence key.
            Some(Unmet::Invalid) => {
                "One of the image's NVIDIA_REQUIRE_* variables is not valid.".to_owned()
            }
        };
        let fix = Fix::advice(
            "If the image works all the same, start it with -e NVIDIA_DISABLE_REQUIRE=1.",
        );
        Some(codes::REQUIREMENT_UNMET.fail(headline).rests_on(self.refusal()).fix(fix))
    }

    fn too_old(&self) -> Finding {
        let finding = codes::DRIVER_TOO_OLD
            .fail(format!("The driver is too old for {}.", self.image.label()));
        finding.fixes(self.newer_driver_or_older_image())
    }

    fn newer_driver_or_older_image(&self) -> Vec<Fix> {
        let stack = self.stack;
        let cuda = self.image.cuda().filter(|cuda| stack.driver_fit(cuda) != DriverFit::Full);
        let needed = cuda.and_then(|cuda| stack.paired_driver(&cuda));
        let older = stack
            .driver_cuda()
            .map(|own| Fix::advice(format!("Use a tag of the image for CUDA {own} or older.")));
        older.into_iter().chain(driver::upgrade(stack, needed)).collect()
    }

    /// Nothing stops the container from starting, but only its own libcuda can run its CUDA.
    fn with_later_major(&self) -> Option<Finding> {
        let finding = self.too_old().detail(self.versions()?);
        if let Some(reason) = self.why_compat_fails() {
            return Some(finding.detail(reason).typical(FORWARD_COMPATIBILITY));
        }
        if self.has_forward_compatibility() {
            return self.newer_than_driver();
        }
        let doubt = "The image may bring a newer libcuda, which works on data center GPUs and some drivers.";
        Some(if self.image.has_compat() { finding.uncertain(doubt) } else { finding })
    }

    /// The driver could run its CUDA, but the toolkit prefers the image's libcuda on every GPU.
    fn with_later_minor(&self) -> Option<Finding> {
        let Some(reason) = self.why_compat_fails() else { return self.newer_than_driver() };
        let finding = codes::FORWARD_COMPAT_MISMATCH
            .fail(format!("CUDA may not start in {}.", self.image.label()))
            .details([self.versions()?, reason])
            .typical(FORWARD_COMPATIBILITY)
            .uncertain("It works if the toolkit leaves that libcuda out, or the image has none.")
            .with_scope(Scope::Job)
            .fixes(self.newer_driver_or_older_image());
        Some(finding.fix(Fix::advice("Delete /usr/local/cuda/compat in the image.")))
    }

    fn versions(&self) -> Option<String> {
        Some(format!("It has CUDA {}. {}", self.image.cuda()?, self.stack.your_driver()))
    }

    fn allows_compat(&self, gpu: &VisibleGpu) -> Option<bool> {
        self.stack.matrix.gpus().has_forward_compatibility(gpu.facts)
    }

    fn why_compat_fails(&self) -> Option<String> {
        let gpu = self
            .stack
            .used_gpus()
            .find(|gpu| self.image.has_compat() && self.allows_compat(gpu) == Some(false))?;
        Some(format!("The image brings a newer libcuda, but {} does not allow that.", gpu.label()))
    }

    fn has_forward_compatibility(&self) -> bool {
        let mut gpus = self.stack.used_gpus().peekable();
        self.image.lists_branches()
            && gpus.peek().is_some()
            && gpus.all(|gpu| self.allows_compat(gpu) == Some(true))
    }

    fn newer_than_driver(&self) -> Option<Finding> {
        let how = match self.has_forward_compatibility() {
            true => {
                "The image lists this driver for forward compatibility, and brings its own libcuda."
            }
            false => "Compiled kernels run, but the driver cannot compile that CUDA's PTX.",
        };
        let note =
            codes::TOOLKIT_NEWER_THAN_DRIVER.note("The image's CUDA is newer than the driver's.");
        Some(note.detail(self.versions()?).detail(how).without_symptoms())
    }

    fn of_gpus(&self) -> Option<Finding> {
        let (table, cuda) = (&self.stack.matrix.architectures, self.image.cuda()?);
        self.stack.used_gpus().find_map(|gpu| {
            let capability = gpu.facts.compute_capability?;
            let finding = |age| {
                codes::NO_KERNELS_FOR_GPU
                    .fail(format!("The image's CUDA {cuda} is too {age} for {}.", gpu.label()))
            };
            let use_tag = |release: &Version, which| {
                Fix::advice(format!("Use a tag of the image for CUDA {release} or {which}."))
            };
            let finding = match table.support(&cuda, capability) {
                Support::Dropped { last } => finding("new").fix(use_tag(last, "older")),
                Support::NotYet { first }
                    if self.image.states_cuda() && !self.runs_earlier_kernels(&cuda, gpu) =>
                {
                    finding("old")
                        .uncertain("Only software that has PTX works, and it is slow to start.")
                        .fix(use_tag(first, "newer"))
                }
                _ => return None,
            };
            Some(finding.rests_on(table.unverified(capability)).on_gpus([gpu.index]))
        })
    }

    /// A GPU runs the kernels of the earlier ones of its family: 8.9 those of 8.6.
    fn runs_earlier_kernels(&self, cuda: &Version, gpu: &VisibleGpu) -> bool {
        let table = &self.stack.matrix.architectures;
        let Some(own) = gpu.facts.compute_capability else { return false };
        let mut earlier =
            table.capability.keys().filter(|other| other.major == own.major && **other < own);
        earlier.any(|other| table.support(cuda, *other) == Support::Yes)
    }

    fn of_processor(&self) -> Option<Finding> {
        let own = &self.stack.machine.host.arch;
        let other = self.image.arch.as_ref().filter(|arch| *arch != own)?;
        let finding = codes::REQUIREMENT_UNMET
            .fail(format!("The image is for {other} processors, and this host has {own}."));
        let finding = finding.uncertain("The same tag may have another image for this host.");
        Some(finding.fix(Fix::advice("Pull and inspect the image for this host, with --platform.")))
    }

    /// Only NVIDIA's hook reads them, and `-e` can change them.
    fn of_capabilities(&self) -> Option<Finding> {
        if self.is_enforced == Some(false) {
            return None;
        }
        let given = self.image.capabilities();
        let words = Vec::from_iter(given.split(',').map(str::trim).filter(|own| !own.is_empty()));
        let has = |word| words.contains(&word) || words.contains(&"all");
        let required =
            Api::all().find(|api| self.stack.job.requires(*api) && !has(parts::capability(*api)));
        let unknown = words.iter().find(|word| !CAPABILITIES.contains(word));
        let (finding, added) = match (unknown, required) {
            (Some(word), _) => (
                codes::REQUIREMENT_UNMET
                    .fail(format!("The image asks for the unknown capability '{word}'.")),
                None,
            ),
            _ if !has("compute") => (
                codes::CONTAINER_NO_COMPUTE
                    .fail("The image does not ask for the driver's CUDA library."),
                Some("compute"),
            ),
            (None, Some(api)) => {
                let headline =
                    format!("The image does not ask for the driver's libraries for {api}.");
                (
                    apis::unavailable(api).fail(headline).without_symptoms(),
                    Some(parts::capability(api)),
                )
            }
            (None, None) => return None,
        };
        let valid = words.iter().copied().filter(|word| CAPABILITIES.contains(word));
        let wanted = text::join(valid.chain(added.or((!has("compute")).then_some("compute"))), ",");
        let finding = finding
            .detail(format!("Its NVIDIA_DRIVER_CAPABILITIES is '{given}'."))
            .with_scope(Scope::Job);
        Some(
            finding
                .uncertain("With CDI, or with -e, that does not count.")
                .fix(container::with_capabilities(&wanted)),
        )
    }
}

fn is_about_driver(condition: &str) -> bool {
    let condition = condition.to_ascii_lowercase();
    condition.contains("cuda>") || condition.contains("driver>")
}
