//! It fails only if the weights and the cache cannot fit. What the engine needs besides is a guess.

use super::advice;
use super::fit::{Layout, Need, Setup, divides};
use super::room::Room;
use crate::judge::checks::vram;
use crate::judge::job::{Context, Engine};
use crate::judge::stack::Stack;
use crate::report::symptoms::{
    HEADS_NOT_DIVISIBLE, NO_MODEL_BUFFER, Placeholder, TORCH_OUT_OF_MEMORY,
};
use crate::report::{Certainty, Finding, Fix, Severity, codes};
use crate::snapshot::Os;
use crate::util::text;
use crate::util::units::Size;

/// The driver keeps about this much of an idle GPU.
const RESERVED: Size = Size::mib(1024);

pub fn does_not_fit(stack: &Stack, setup: &Setup, room: Option<&Room>) -> Option<Finding> {
    if let Some(finding) = indivisible(setup) {
        return Some(finding);
    }
    let room = room?;
    let need = setup.required();
    if need.likely() <= room.usable() && need.least() <= room.most {
        let condition = only_converted(setup, room).or_else(|| only_by_layers(setup, room));
        return condition.or_else(|| budget_is_not_free(stack, setup, room));
    }
    let is_certain = need.least() > room.free.min(room.most);
    let is_fatal = is_certain && !can_go_on(stack, setup, room);
    let severity = if is_fatal { Severity::Fail } else { Severity::Warn };
    let wanted = if is_certain { need.least() } else { need.likely() };
    let is_taken = room.total.minus(room.free) > RESERVED
        && wanted <= if is_certain { room.most } else { room.budget };
    let (name, place) = (&setup.model.name, room.label());
    let certainty = setup.serving.certainty.clone().and(of_context(setup, room));
    let finding = match (is_taken, is_certain && certainty.is_certain()) {
        (true, _) => codes::VRAM_LOW
            .finding(severity, format!("Other processes hold memory that {name} needs.")),
        (false, true) => {
            codes::MODEL_TOO_LARGE.finding(severity, format!("{name} is too large for {place}."))
        }
        (false, false) => {
            codes::MODEL_TOO_LARGE.finding(severity, format!("{name} may not fit on {place}."))
        }
    };
    let mut finding = finding.details(figures(setup, room, need, is_certain)).rests_on(certainty);
    if setup.model.is_gguf && !is_fatal && setup.serving.gpu_layers.is_none() {
        finding =
            finding.detail("llama.cpp can leave some layers on the CPU, which is much slower.");
    }
    finding = match (setup.model.is_gguf, is_fatal) {
        (true, true) => finding.typical(NO_MODEL_BUFFER),
        (true, false) => finding.without_symptoms(),
        (false, _) => finding.typical(TORCH_OUT_OF_MEMORY),
    };
    if is_taken {
        let shortfall = room.shown(need.likely().minus(room.free));
        finding = vram::with_users(stack, room.fullest.facts, shortfall, finding);
    }
    let gpus = room.gpus.iter().map(|gpu| gpu.index);
    Some(finding.fixes(advice::all(stack, setup, room, is_certain)).on_gpus(gpus))
}

fn of_context(setup: &Setup, room: &Room) -> Certainty {
    let is_short_of_cache = setup.need(1).least() <= room.free.min(room.most);
    if setup.serving.context != Context::FullInSomeReleases || !is_short_of_cache {
        return Certainty::Certain;
    }
    Certainty::uncertain(
        "Some releases of the engine take a shorter context. To be sure, state one.",
    )
}

/// llama.cpp lets it pass, and others do if they are told to.
pub fn beyond_limit(setup: &Setup) -> Option<Finding> {
    let (model, Context::Tokens(asked)) = (setup.model, setup.serving.context) else { return None };
    let limit = model.max_context.filter(|limit| *limit < asked && !model.is_gguf)?;
    let finding = codes::MODEL_TOO_LARGE
        .warn(format!("{} takes at most {} tokens.", model.name, text::number(limit)))
        .detail(
            "An engine refuses a longer context, unless you also stretch the model's positions.",
        )
        .without_symptoms();
    setup
        .serving
        .certainty
        .is_certain()
        .then(|| finding.fix(Fix::advice(format!("Use a context of {limit} or less."))))
}

/// Whether the engine starts all the same, and is only slower or takes shorter requests.
fn can_go_on(stack: &Stack, setup: &Setup, room: &Room) -> bool {
    if setup.model.is_gguf {
        // Windows' driver moves the rest to the host's memory.
        return setup.serving.gpu_layers.is_none() || stack.machine.host.os != Os::Linux;
    }
    setup.serving.engine == Some(Engine::Sglang)
        && setup.need(1).least() <= room.free.min(room.most)
}

fn figures(setup: &Setup, room: &Room, need: Need, is_certain: bool) -> Vec<String> {
    let (weights, cache) = (room.shown(need.weights), room.shown(need.cache));
    let each = if room.gpus.len() > 1 && !room.is_pooled { " on each GPU" } else { "" };
    let context = setup.required_context().filter(|_| setup.model.cache.is_some());
    let with_cache = context
        .map(|tokens| format!(", and {cache} for a cache of {} tokens", text::number(tokens)));
    let mut lines = vec![format!(
        "It needs {weights}{each} for its weights{}.",
        with_cache.unwrap_or_default()
    )];
    let is_stated = matches!(setup.serving.context, Context::Tokens(_));
    if context.is_some() && !is_stated && setup.serving.engine == Some(Engine::Vllm) {
        lines.push("Without --max-model-len, vLLM needs room for the model's full context.".into());
    }
    if !is_certain {
        lines.push(format!("The engine needs about {} more.", room.shown(need.overhead)));
    }
    let (free, total) = (room.shown(room.free), room.shown(room.total));
    let limit = if is_certain { room.most } else { room.budget };
    let budget = (limit < room.free).then(|| format!(" The engine takes at most {limit}."));
    lines.push(format!("{free} of {total} is free.{}", budget.unwrap_or_default()));
    lines
}

fn indivisible(setup: &Setup) -> Option<Finding> {
    let (model, (parts, stages)) = (setup.model, setup.serving.parallel?);
    if model.is_gguf || divides(model, parts) {
        return None;
    }
    let usable = largest_divisor(setup, parts);
    let heads = text::list(model.heads);
    let fix = format!(
        "Use --tensor-parallel-size {usable}, or --tensor-parallel-size 1 --pipeline-parallel-size {}.",
        parts.saturating_mul(stages)
    );
    let finding = codes::MODEL_TOO_LARGE
        .fail(format!("{} cannot be divided among {parts} GPUs.", model.name))
        .detail(format!("Tensor parallelism gives each GPU an equal part of its {heads} heads."))
        .typical(HEADS_NOT_DIVISIBLE)
        .error_value(Placeholder::Found, heads)
        .error_value(Placeholder::Needed, parts);
    Some(finding.fix(Fix::advice(fix)))
}

fn largest_divisor(setup: &Setup, gpus: u64) -> u64 {
    const MAX_GPUS: u64 = 1024;
    (1..=gpus.min(MAX_GPUS)).rfind(|parts| divides(setup.model, *parts)).unwrap_or(1)
}

/// An engine that we know converts the weights by itself.
fn only_converted(setup: &Setup, room: &Room) -> Option<Finding> {
    if !setup.converts || setup.serving.engine.is_some() {
        return None;
    }
    let finding = codes::MODEL_TOO_LARGE
        .warn(format!("{} fits on {} only as 16-bit.", setup.model.name, room.label()))
        .detail(format!(
            "Its weights are 32-bit, and take {} as they are.",
            setup.model.weights.bytes
        ))
        .typical(TORCH_OUT_OF_MEMORY);
    Some(finding.fix(Fix::advice("Load it as float16: dtype=torch.float16 in transformers.")))
}

/// It fits, but not in the way that most engines take first.
fn only_by_layers(setup: &Setup, room: &Room) -> Option<Finding> {
    if !room.is_pooled || setup.model.is_gguf {
        return None;
    }
    let (gpus, tensor) = (setup.layout.gpus(), largest_divisor(setup, setup.layout.gpus()));
    let cut = Setup { layout: Layout { tensor, stages: 1 }, ..*setup };
    if cut.required().likely() <= room.usable() {
        return None;
    }
    let fix = format!(
        "Use --pipeline-parallel-size {gpus} in vLLM, or device_map=\"auto\" in transformers."
    );
    let finding = codes::MODEL_TOO_LARGE
        .warn(format!("{} fits on {gpus} GPUs only if each gets whole layers.", setup.model.name))
        .detail(format!("Tensor parallelism can divide its heads only among {tensor} of them."))
        .without_symptoms();
    Some(finding.fix(Fix::advice(fix)))
}

/// Newer releases of vLLM refuse to start then, however small the model is.
fn budget_is_not_free(stack: &Stack, setup: &Setup, room: &Room) -> Option<Finding> {
    let has_share = setup.serving.memory_fraction.is_some();
    if setup.serving.engine != Some(Engine::Vllm) || !has_share || room.budget <= room.free {
        return None;
    }
    let percent = room.free.minus(RESERVED).0 as f64 / room.total.0 as f64 * 100.0;
    let fix =
        format!("Give vLLM less: --gpu-memory-utilization {:.2}", percent.floor().max(1.0) / 100.0);
    let finding = codes::VRAM_LOW
        .warn(format!(
            "vLLM wants {} of {}, and only {} is free.",
            room.budget,
            room.label(),
            room.free
        ))
        .without_symptoms()
        .fix(Fix::advice(fix))
        .on_gpus([room.fullest.index]);
    Some(vram::with_users(stack, room.fullest.facts, room.budget.minus(room.free), finding))
}
