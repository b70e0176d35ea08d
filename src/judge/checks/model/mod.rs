//! Will the model fit and run here?

mod advice;
mod files;
mod fit;
mod room;
mod verdict;

use super::features;
use crate::judge::job::Engine;
use crate::judge::stack::Stack;
use crate::report::{
    CheckId, Diagnostics, Finding, Fix, MemoryBar, MemoryPart, MemoryUse, ModelFigures, Status,
    codes,
};
use crate::snapshot::{Model, Weights};
use crate::util::text;
use crate::util::units::Size;
use fit::Setup;
use room::Room;

pub fn check(stack: &Stack, diagnostics: &mut Diagnostics) {
    let Some(stored) = &stack.machine.model else { return };
    let serving = &stack.job.serving;
    // Other engines load a GGUF file as they load any other.
    let model = &match serving.engine {
        Some(Engine::Vllm | Engine::Sglang) => {
            let weights = Weights { host_bytes: Size(0), ..stored.weights };
            Model { is_gguf: false, weights, ..stored.clone() }
        }
        _ => stored.clone(),
    };
    let layout = room::layout(stack, model);
    let converts = serving.engine.is_some() && !serving.keeps_float32;
    let as_stored = Setup { model, serving, layout, cache_type: serving.cache_type, converts };
    let room = Room::of(stack, layout).filter(|_| model.weights.bytes.0 > 0);
    let is_short = room.as_ref().is_some_and(|room| as_stored.required().likely() > room.usable());
    let setup = Setup { converts: converts || (is_short && serving.engine.is_none()), ..as_stored };
    let longest = || setup.longest_context(room.as_ref()?.usable());
    let context = setup.required_context().or_else(longest);

    let of_fit =
        [files::bad_files(stack, model), verdict::does_not_fit(stack, &setup, room.as_ref())];
    let mut findings = Vec::from_iter(
        of_fit.into_iter().flatten().map(|finding| finding.rests_on(serving.certainty.clone())),
    );
    findings.extend(verdict::beyond_limit(&setup));
    findings.extend(not_checked(stack, &setup, room.as_ref()));
    findings.extend(features::of_weights(stack, model));
    diagnostics.extend(findings.into_iter().map(|finding| {
        let finding = finding.about(&model.name).under(CheckId::Model);
        finding.hidden_if(|cause, _| cause.kind == &codes::TOO_FEW_GPUS)
    }));

    let figures = ModelFigures {
        name: model.name.clone(),
        weights_bytes: model.weights.bytes,
        kv_cache_bytes: context.and_then(|context| setup.cache(context, 1)),
        context,
        memory: room.as_ref().map(|room| bar(&setup, room, context.unwrap_or(0))),
    };
    let status = if room.is_some() { Status::Pass } else { Status::Unknown };
    diagnostics.row(CheckId::Model, status, summary(&setup, &figures));
    diagnostics.model = Some(figures);
}

fn summary(setup: &Setup, figures: &ModelFigures) -> String {
    let model = setup.model;
    if model.weights.bytes.0 == 0 {
        return format!("{}: its size is unknown", model.name);
    }
    let pending = if model.awaits_download { " (not downloaded yet)" } else { "" };
    let mut parts = vec![format!("{}: {} of weights{pending}", model.name, model.weights.bytes)];
    parts.push(match (figures.context, figures.kv_cache_bytes) {
        _ if model.cache.is_none() => "cache unknown for this architecture".to_owned(),
        (Some(context), Some(cache)) if setup.required_context().is_some() => {
            format!("{cache} of {} cache for {} tokens", setup.cache_type, text::number(context))
        }
        (Some(context), _) if figures.context == model.max_context => {
            format!("its full context of {} tokens fits", text::number(context))
        }
        (Some(context), _) if model.max_context.is_none() => {
            format!(
                "there is room for {} tokens, if the model takes as many",
                text::number(context)
            )
        }
        (Some(context), _) => format!("a context of {} tokens fits", text::number(context)),
        (None, _) if figures.memory.is_some() => "no room for a cache".to_owned(),
        (None, _) => "the GPU's memory is unknown".to_owned(),
    });
    format!("{} (for inference, not training)", parts.join("; "))
}

fn bar(setup: &Setup, room: &Room, context: u64) -> MemoryBar {
    let need = setup.need(context);
    let parts = [
        (MemoryUse::Weights, need.weights),
        (MemoryUse::Cache, need.cache),
        (MemoryUse::Overhead, need.overhead),
        (MemoryUse::Others, room.total.minus(room.free)),
        (MemoryUse::Left, room.free.minus(need.likely())),
        (MemoryUse::Missing, need.likely().minus(room.free)),
    ];
    let parts = parts.map(|(kind, bytes)| MemoryPart { kind, bytes: room.shown(bytes) });
    MemoryBar { label: room.label(), total_bytes: room.shown(room.total), parts: parts.into() }
}

fn not_checked(stack: &Stack, setup: &Setup, room: Option<&Room>) -> Option<Finding> {
    let name = &setup.model.name;
    if room.is_none() {
        // The row says so, and the user left it out or another finding has the cause.
        if stack.machine.is_described() || stack.gpus.is_empty() || setup.model.weights.bytes.0 == 0
        {
            return None;
        }
        let finding = codes::NOT_CHECKED.warn(format!("Whether {name} fits could not be checked."));
        let fix = Fix::advice(format!(
            "Say how much is free, such as: {}",
            stack.caller().with("assume", "free-vram=24GiB")
        ));
        return Some(finding.detail("The free memory of the GPU is unknown.").fix(fix));
    }
    setup.required_context().filter(|_| setup.model.cache.is_none())?;
    let finding = codes::NOT_CHECKED
        .warn(format!("The cache of {name} could not be checked."))
        .detail("Its files do not describe an architecture that we know. Only its weights count.");
    Some(finding.fix(Fix::advice(format!(
        "If you know what the job needs in all, give that to {}.",
        stack.caller().option("min-vram")
    ))))
}
