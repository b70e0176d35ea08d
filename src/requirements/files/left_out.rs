//! Reports the parts of a file that may install a framework, and were not followed.

use super::Unread;
use super::graph::Gap;
use super::reader::ParsedFile;
use crate::requirements::spec::{MarkerContext, Spec};
use crate::snapshot::FrameworkId;

const MAX_SHOWN: usize = 8;
/// Each try walks the whole file.
const MAX_EXTRAS_TRIED: usize = 200;

pub fn of(
    file: &ParsedFile,
    gaps: &[&Gap],
    wanted: &[Spec],
    target: &MarkerContext,
) -> Vec<Unread> {
    let frameworks: Vec<&Spec> = wanted.iter().filter(|spec| is_gpu_framework(spec)).collect();
    let is_pinned = !frameworks.is_empty() && frameworks.iter().all(|spec| spec.pinned().is_some());
    let counts = |gap: &&Gap| match gap {
        Gap::Dependencies(_) if is_pinned => None,
        Gap::Any(unread) | Gap::Dependencies(unread) => Some(unread.clone()),
    };
    let mut unread: Vec<Unread> = gaps.iter().filter_map(counts).take(MAX_SHOWN).collect();
    if frameworks.is_empty() && file.graph.specs().any(is_gpu_framework) {
        let has_reason = !unread.is_empty();
        unread.extend(
            only_in_extras(file, target).or_else(|| not_here(file).filter(|_| !has_reason)),
        );
    }
    unread
}

/// Many packages bring ONNX Runtime's CPU build, and Triton only comes with PyTorch.
pub fn is_gpu_framework(spec: &Spec) -> bool {
    FrameworkId::of_distribution(&spec.name).is_some_and(|id| id != FrameworkId::Triton)
        && spec.name != "onnxruntime"
}

fn only_in_extras(file: &ParsedFile, target: &MarkerContext) -> Option<Unread> {
    let framework_with = |extra: &String| {
        let mut target = target.clone();
        target.extras.insert(extra.clone());
        let framework = file.graph.walk(&target).specs.into_iter().find(|s| is_gpu_framework(s))?;
        Some((extra.clone(), &framework.name))
    };
    let found: Vec<_> =
        file.extras.iter().take(MAX_EXTRAS_TRIED).filter_map(framework_with).collect();
    let (_, framework) = found.first()?;
    let mut options: Vec<String> =
        found.iter().take(MAX_SHOWN).map(|(extra, _)| format!("--extra {extra}")).collect();
    options.extend((found.len() > MAX_SHOWN).then(|| "another".to_owned()));
    Some(Unread {
        headline: format!("{} has {framework} only in an extra that you did not choose", file.name),
        advice: format!("Name the one that you will install: {}.", options.join(", or ")),
    })
}

fn not_here(file: &ParsedFile) -> Option<Unread> {
    let framework = file.graph.specs().find(|spec| spec.is_locked && is_gpu_framework(spec))?;
    Some(Unread {
        headline: format!("{} has {}, but does not install it here", file.name, framework.name),
        advice: "If your job needs it, lock the project again for this system and Python.".into(),
    })
}
