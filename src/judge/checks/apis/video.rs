//! NVENC and NVDEC: the driver's libraries, the GPU's engines, and each build of libavcodec.

use crate::judge::checks::software::with_needs;
use crate::judge::checks::{NOT_CHECKED, unexamined, why_no_gpu};
use crate::judge::fixes::{driver, gpus};
use crate::judge::job::Subject;
use crate::judge::stack::{Stack, VisibleGpu};
use crate::report::symptoms::{
    NO_DECODER_LIBRARY, NO_ENCODER_DEVICE, NO_ENCODER_LIBRARY, NVENC_TOO_OLD, Placeholder,
    UNKNOWN_ENCODER,
};
use crate::report::{
    CheckId, Condition, Diagnostics, Finding, Fix, JobNeed, Status, codes, in_order,
};
use crate::snapshot::{Api, Avcodec, Codec, Gpu, Software};
use crate::util::text;
use crate::util::units::Version;

/// What the job asks of one of the two.
struct Use<'a> {
    stack: &'a Stack<'a>,
    api: Api,
    /// `Yes` under `--require`, and else `No`.
    need: JobNeed,
    codecs: Vec<Codec>,
    /// The software that cannot load without the driver's library.
    linking: Vec<(&'a Software, JobNeed)>,
    /// The builds that the user named. Under `--require`, if there is none, all that were found.
    builds: Vec<(&'a Software, &'a Avcodec)>,
}

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    for api in Api::VIDEO {
        let own = Use::of(stack, api);
        // `--require nvenc` for an FFmpeg asks nothing about its NVDEC.
        let has_named_build = !own.builds.is_empty() && !stack.job.requires_video();
        if own.need == JobNeed::No && own.linking.is_empty() && !has_named_build {
            continue;
        }
        let (causes, gap) = (own.causes(), own.gap());
        let (status, summary) = match (causes.is_empty(), &gap) {
            (false, _) => (Status::Skip, format!("{api} cannot be used")),
            (true, Some(_)) => (Status::Unknown, format!("{api} {NOT_CHECKED}")),
            (true, None) => (Status::Pass, own.summary()),
        };
        diagnostics.row(CheckId::Video, status, summary);
        let mut findings =
            Vec::from_iter(own.of_builds().into_iter().map(|one| one.hidden_by(&causes)));
        findings.splice(..0, causes);
        let gap = gap.map(|gap| gap.needed(own.need).about_all(own.names()));
        let of_job = findings.iter().filter(|finding| finding.need() == own.need);
        let gap = gap.map(|gap| gap.hidden_by(of_job));
        diagnostics.extend(findings.into_iter().chain(gap).map(Finding::hidden_by_missing_gpus));
    }
}

impl<'a> Use<'a> {
    fn of(stack: &'a Stack<'a>, api: Api) -> Self {
        let is_required = stack.job.requires(api);
        let all = if stack.job.is_only_image() { Vec::new() } else { with_needs(stack) };
        let links_it = |one: &Software| {
            one.files.iter().any(|file| !file.is_plugin && file.apis.contains(&api))
        };
        let linking =
            all.iter().copied().filter(|(one, need)| links_it(one) && *need != JobNeed::No);
        let mut builds =
            Vec::from_iter(all.iter().filter_map(|(one, _)| Some((*one, one.avcodec.as_ref()?))));
        // Many packages bring a libavcodec for the CPU, and use the GPU for other work.
        builds.retain(|(one, build)| match is_required {
            true => build.has(api) || one.is_program(),
            false => build.has(api) && one.is_ffmpeg(),
        });
        if !is_required || builds.iter().any(|(one, _)| stack.is_asked_about(one)) {
            builds.retain(|(one, _)| stack.is_asked_about(one));
        }
        let codecs = stack.job.requirements.iter().filter_map(|one| match one.subject {
            Subject::Api(own, codec) if own == api => codec,
            _ => None,
        });
        let need = if is_required { JobNeed::Yes } else { JobNeed::No };
        Self { stack, api, need, codecs: codecs.collect(), linking: linking.collect(), builds }
    }

    fn names(&self) -> Vec<String> {
        let linking = self.linking.iter().map(|(one, _)| one);
        linking.chain(self.builds.iter().map(|(one, _)| one)).map(|one| one.name.clone()).collect()
    }

    /// What stands against every build, in the order in which it matters.
    fn causes(&self) -> Vec<Finding> {
        let stopped = self.stops_linking_software().filter(|_| self.need == JobNeed::No);
        let others = [self.of_gpu(), self.of_library()].into_iter().flatten();
        in_order(
            stopped
                .into_iter()
                .chain(others.map(|one| one.needed(self.need).about_all(self.names()))),
        )
    }

    fn not_loading(&self, headline: &str) -> Option<Finding> {
        let part = self.stack.machine.apis.known()?.video_part(self.api);
        let finding = super::not_loading(self.stack, self.api, part, headline)?;
        Some(finding.typical(if self.api == Api::Nvenc {
            NO_ENCODER_LIBRARY
        } else {
            NO_DECODER_LIBRARY
        }))
    }

    fn stops_linking_software(&self) -> Option<Finding> {
        let (first, need) = self.linking.iter().max_by_key(|(_, need)| *need)?;
        let finding =
            self.not_loading(&format!("{} cannot load without {}.", first.label(), self.api))?;
        let names = [first].into_iter().chain(self.linking.iter().map(|(one, _)| one));
        Some(finding.needed(*need).about_all(names.map(|one| one.name.clone())))
    }

    fn of_library(&self) -> Option<Finding> {
        let apis = self.stack.machine.apis.known()?;
        let headline = format!("{} does not work here.", self.api);
        let failure = apis
            .nvenc_version
            .failure()
            .filter(|own| self.api == Api::Nvenc && !unexamined::says_nothing(own));
        let crashed = failure.map(|failure| {
            let finding =
                codes::VIDEO_UNAVAILABLE.fail(&headline).detail(format!("Error: {failure}"));
            finding.without_symptoms().fix(driver::reinstall(self.stack))
        });
        self.not_loading(&headline).or(crashed).or_else(|| {
            let finding =
                super::of_other_driver(self.stack, self.api, apis.video_part(self.api), &headline)?;
            Some(finding.uncertain("It may work all the same."))
        })
    }

    fn of_gpu(&self) -> Option<Finding> {
        let (stack, api) = (self.stack, self.api);
        let serves = |gpu: &Gpu| {
            let own = stack.matrix.codecs(api, gpu)?;
            Some(!own.is_empty() && self.codecs.iter().all(|codec| own.contains(codec)))
        };
        let gpu = self.stack.used_gpus().find(|gpu| serves(gpu.facts) == Some(false))?;
        let own = stack.matrix.codecs(api, gpu.facts)?;
        let (verb, engine) =
            if api == Api::Nvenc { ("encode", "encoder") } else { ("decode", "decoder") };
        let lacking = text::list(self.codecs.iter().filter(|codec| !own.contains(codec)));
        let finding = match own.is_empty() {
            true => codes::VIDEO_UNAVAILABLE
                .fail(format!("{} has no video {engine} ({api}).", gpu.label()))
                .detail("No driver or setting can add one."),
            false => codes::VIDEO_UNAVAILABLE
                .fail(format!("{} cannot {verb} {lacking}.", gpu.label()))
                .detail(format!("Its {api} has only {}.", text::list(own))),
        };
        let finding = if api == Api::Nvenc {
            finding.typical(NO_ENCODER_DEVICE)
        } else {
            finding.without_symptoms()
        };
        let other_codec = (!own.is_empty()).then(|| Fix::advice("Use one of its codecs."));
        let finding = finding
            .on_gpus([gpu.index])
            .fixes(gpus::use_others(stack, |gpu| serves(gpu) == Some(true)));
        Some(
            finding
                .fixes(other_codec)
                .fix(Fix::advice(format!("Let the CPU {verb} it, or use a GPU such as the L4."))),
        )
    }

    fn of_builds(&self) -> Vec<Finding> {
        let faults =
            Vec::from_iter(self.builds.iter().map(|(one, build)| self.of_build(one, build)));
        let has_good_one = faults.iter().any(Option::is_none);
        let weigh = |((software, build), fault): (&(&Software, &Avcodec), Option<Finding>)| {
            Some(fault?.needed(self.need_of(software, build, has_good_one)).about(&software.name))
        };
        self.builds.iter().zip(faults).filter_map(weigh).collect()
    }

    /// One that was only found is the job's if nothing else could be.
    fn need_of(&self, software: &Software, build: &Avcodec, has_good_one: bool) -> JobNeed {
        if self.stack.is_asked_about(software) {
            return self.need;
        }
        if has_good_one {
            return JobNeed::No;
        }
        let job = self.stack.job;
        let names_other = job.command.is_some()
            || !job.programs.is_empty()
            || !job.packages.other_named.is_empty();
        let is_only_way = build.has(self.api) && self.linking.is_empty() && !names_other;
        let condition =
            if software.is_program() { Condition::UsesProgram } else { Condition::UsesPackage };
        JobNeed::unless_known(is_only_way, condition)
    }

    fn of_build(&self, software: &Software, build: &Avcodec) -> Option<Finding> {
        let (api, label) = (self.api, software.label());
        let absent =
            self.codecs.iter().find(|codec| api == Api::Nvenc && !build.encoders.contains(codec));
        if build.has(api) && absent.is_none() {
            return self.too_new(software, build);
        }
        let encoder = format!("{}_nvenc", absent.unwrap_or(&Codec::H264).word());
        let what = if build.has(api) { encoder.clone() } else { api.to_string() };
        let finding = codes::VIDEO_UNAVAILABLE
            .fail(format!("{label} is built without {what}."))
            .detail(format!("File: {}", build.path))
            .fix(Fix::advice(format!(
                "Use a build that has {what}, such as a recent FFmpeg from conda-forge."
            )));
        Some(match api {
            Api::Nvenc => {
                finding.typical(UNKNOWN_ENCODER).error_value(Placeholder::Needed, encoder)
            }
            _ => finding.without_symptoms(),
        })
    }

    fn too_new(&self, software: &Software, build: &Avcodec) -> Option<Finding> {
        let stack = self.stack;
        let needed = build.nvenc_version.as_ref().filter(|_| self.api == Api::Nvenc)?;
        let offered = self.offered().filter(|offered| *offered < needed)?;
        let oldest =
            stack.matrix.video().nvenc.get(needed).map(|row| row.driver(stack.machine.host.os));
        let since =
            oldest.map(|driver| format!(", which came with driver {driver}")).unwrap_or_default();
        let finding = codes::VIDEO_UNAVAILABLE
            .fail(format!("The driver is too old for NVENC in {}.", software.label()))
            .detail(format!("It needs NVENC {needed}{since}. {} It has NVENC {offered}.", stack.your_driver()))
            .detail(format!("File: {}", build.path))
            .typical(NVENC_TOO_OLD)
            .error_value(Placeholder::Needed, needed)
            .error_value(Placeholder::Found, offered)
            .fix(Fix::advice(format!(
                "Use a build for NVENC {offered} or older. A distribution's own FFmpeg, or an earlier release, often is one."
            )));
        Some(finding.fixes(driver::upgrade(stack, oldest.cloned())))
    }

    /// The library's own word, or else the table's.
    fn offered(&self) -> Option<&'a Version> {
        let machine = self.stack.machine;
        machine.apis.known().and_then(|apis| apis.nvenc_version.known()).or_else(|| {
            let driver = machine.driver.version.as_ref().filter(|_| !self.stack.is_tegra())?;
            let mut rows = self.stack.matrix.video().nvenc.iter().rev();
            Some(rows.find(|(_, row)| row.driver(machine.host.os) <= driver)?.0)
        })
    }

    /// What could not be examined. A described machine is taken to have the whole driver.
    fn gap(&self) -> Option<Finding> {
        let (stack, api) = (self.stack, self.api);
        if stack.machine.apis.known().is_none() && !stack.machine.is_described() {
            let failure = stack.machine.apis.failure();
            return Some(unexamined::of_host(stack, CheckId::Video, &api.to_string(), failure));
        }
        let is_unknown = |gpu: &&VisibleGpu| {
            stack.matrix.codecs(api, gpu.facts).is_none() || gpu.facts.is_mig_instance
        };
        let mut encoding =
            self.builds.iter().filter(|(_, build)| api == Api::Nvenc && build.has(api));
        let is_open = |build: &Avcodec| build.nvenc_version.is_none() || self.offered().is_none();
        let reason = if stack.gpus.is_empty() {
            why_no_gpu(stack).to_owned()
        } else if let Some(gpu) = self.stack.used_gpus().find(is_unknown) {
            format!("The tables do not say whether {} has it.", gpu.label())
        } else {
            let (software, _) = encoding.find(|(_, build)| is_open(build))?;
            format!("It is not known whether the driver is new enough for {}.", software.label())
        };
        let test = match api {
            Api::Nvenc => "Try it: ffmpeg -f lavfi -i color=d=1 -c:v h264_nvenc -f null -",
            _ => "Try it: ffmpeg -c:v h264_cuvid -i VIDEO -f null -",
        };
        let finding =
            codes::NOT_CHECKED.warn(format!("{api} could not be checked.")).detail(reason);
        Some(finding.under(CheckId::Video).fix(Fix::advice(test)))
    }

    fn summary(&self) -> String {
        let api = self.api;
        let codecs =
            self.stack.used_gpus().filter_map(|gpu| self.stack.matrix.codecs(api, gpu.facts));
        let codecs = text::list(codecs.min_by_key(|own| own.len()).unwrap_or_default());
        let version = self.offered().filter(|_| api == Api::Nvenc).map(|own| format!(" {own}"));
        let limit = match self.stack.machine.apis.known() {
            None => ", by the tables alone",
            Some(_) if api == Api::Nvenc && self.builds.is_empty() => " (no FFmpeg was checked)",
            Some(_) => "",
        };
        format!("{api}{} for {codecs}{limit}", version.unwrap_or_default())
    }
}
