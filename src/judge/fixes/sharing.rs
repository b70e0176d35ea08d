//! Frameworks in one environment share NVIDIA's wheels, of which pip keeps one version each.

use super::cudnn::supports_gpus;
use crate::judge::stack::{Binary, Stack};
use crate::matrix::libraries::Library;
use crate::report::Fix;
use crate::snapshot::{LibraryUse, Origin, Os};
use crate::util::units::Version;

/// For two frameworks that no choice of wheels can both serve.
pub fn own_environment(one: &str, other: &str) -> Fix {
    Fix::advice(format!("Give {one} an environment of its own. It cannot share one with {other}."))
}

/// Which cuDNN wheel to install for a binary.
pub enum CudnnWheel<'a> {
    /// It suits the other frameworks too.
    Shared(&'a Version),
    /// Another framework needs another version of the same wheel.
    Contested { version: &'a Version, rival: Box<Binary<'a>> },
}

/// None if no wheel suits both the binary and the GPUs.
pub fn cudnn_wheel<'a>(stack: &Stack<'a>, binary: &Binary<'a>) -> Option<CudnnWheel<'a>> {
    let others = other_users(stack, binary);
    let pins = [binary].into_iter().chain(&others).filter_map(|user| pin(stack, user));
    let (os, major) = (stack.machine.host.os, binary.cuda()?.major());
    let rows = stack.matrix.cudnn.release.values().rev().filter(|row| row.cuda.contains(&major));
    let mut versions: Vec<&Version> =
        pins.chain(rows.filter_map(|row| row.wheel_for(os))).collect();
    versions.retain(|version| supports_gpus(stack, version) && accepts(stack, binary, version));

    let suits_all = |version: &&Version| others.iter().all(|other| accepts(stack, other, version));
    if let Some(shared) = versions.iter().copied().find(suits_all) {
        return Some(CudnnWheel::Shared(shared));
    }
    let version = *versions.first()?;
    let rival = others.into_iter().find(|other| !accepts(stack, other, version))?;
    Some(CudnnWheel::Contested { version, rival: Box::new(rival) })
}

pub fn loads_cudnn_wheel(binary: &Binary) -> bool {
    let chosen = binary.use_of(Library::Cudnn).and_then(|library| library.chosen.as_ref());
    chosen.is_some_and(|file| file.origin == Origin::Wheel)
}

/// The frameworks that take their cuDNN from the same wheel, or whose own fix would.
fn other_users<'a>(stack: &Stack<'a>, binary: &Binary) -> Vec<Binary<'a>> {
    let uses_wheel = |library: &LibraryUse| match library.chosen.as_ref().or(library.others.first())
    {
        Some(file) => file.origin == Origin::Wheel,
        None => !loads_cudnn_wheel(binary),
    };
    let all = stack.frameworks.iter().filter_map(|framework| {
        Some(Binary::of_framework(stack, framework, framework.build.known()?))
    });
    all.filter(|other| other.framework != binary.framework)
        .filter(|other| other.cuda().map(Version::major) == binary.cuda().map(Version::major))
        .filter(|other| other.use_of(Library::Cudnn).is_some_and(uses_wheel))
        .collect()
}

/// The one version that pip will allow beside it, unless that is of no use on these GPUs.
fn pin<'a>(stack: &Stack, binary: &Binary<'a>) -> Option<&'a Version> {
    let built_with = binary.build.cudnn.as_ref()?;
    let is_pin = binary.loading.pins_wheels
        && stack.machine.host.os != Os::Windows
        && built_with.numbers().len() == 4;
    (is_pin && supports_gpus(stack, built_with)).then_some(built_with)
}

fn accepts(stack: &Stack, binary: &Binary, cudnn: &Version) -> bool {
    if let Some(pin) = pin(stack, binary) {
        return pin == cudnn;
    }
    let built_with = binary.build.cudnn.as_ref();
    built_with.is_some_and(|own| cudnn.major() == own.major() && cudnn.minor() >= own.minor())
}
