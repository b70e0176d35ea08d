//! Reads conda's `environment.yml`.
//!
//! conda's packages are other builds than PyPI's, and its solver matches them. So only Python, the
//! frameworks and PyTorch's own packages are taken from them. The `pip:` section is a requirements file.

mod match_spec;

use std::path::Path;

use super::graph::{Gap, ROOT};
use super::reader::FileReader;
use super::{Unread, foreign, left_out, pip};
use crate::requirements::Spec;
use crate::requirements::spec::{Marker, parse_range};
use crate::util::units::{Variant, Version};
use crate::util::yaml::{self, YamlNode};
use match_spec::MatchSpec;

const TORCH_NAMES: [&str; 3] = ["pytorch", "pytorch-gpu", "pytorch-cpu"];
const BESIDE_TORCH: [&str; 2] = ["torchvision", "torchaudio"];
const CUDA_NAMES: [&str; 7] =
    ["cuda", "cuda-", "cudatoolkit", "cudatoolkit-", "cudnn", "libcublas", "pytorch-cuda"];
/// `pytorch-cuda` is only in PyTorch's own channel, which ended with 2.5.1.
const WITH_PYTORCH_CUDA: &str = "<2.6";

pub fn read(reader: &mut FileReader, path: &Path, text: &str) -> Result<(), String> {
    let document = yaml::parse(text).map_err(|error| error.to_string())?;
    let Some(YamlNode::List(entries)) = document.get("dependencies") else {
        return Err(foreign::yaml());
    };
    let mut packages = Vec::new();
    for entry in entries {
        if let Some((_, text)) = entry.text() {
            packages.push(MatchSpec::parse(text));
            continue;
        }
        for (key, value) in entry.pairs() {
            read_section(reader, path, key, value)?;
        }
    }
    let find = |name: &str| packages.iter().find(|package| package.name == name);
    let python = find("python").map(MatchSpec::range).transpose()?;
    reader.contents.python = python.filter(|range| !range.is_empty()).map(Marker::Python);

    let others = packages.iter().filter(|package| !TORCH_NAMES.contains(&&*package.name));
    let others = others.filter_map(|package| other_framework(package).transpose());
    let torch = torch(&packages)?;
    let tag = torch.as_ref().and_then(|torch| torch.variant.clone());
    let beside = packages.iter().filter(|one| tag.is_some() && BESIDE_TORCH.contains(&&*one.name));
    let beside = beside.map(|package| beside_torch(package, tag.clone()));
    reader.contents.is_for_conda = true;
    reader.contents.brings_cuda = packages.iter().any(is_part_of_cuda);
    for spec in torch.map(Ok).into_iter().chain(beside).chain(others) {
        let spec = Spec { is_from_conda: true, ..spec? };
        if !reader.contents.graph.specs().any(|of_pip| replaces(of_pip, &spec)) {
            reader.contents.graph.add(ROOT, spec)?;
        }
    }
    Ok(())
}

fn read_section(
    reader: &mut FileReader,
    path: &Path,
    key: &str,
    value: &YamlNode,
) -> Result<(), String> {
    if key == "pip" {
        let lines: Option<Vec<_>> = value.items().iter().map(YamlNode::text).collect();
        let lines = lines.ok_or("each entry below pip: must be one line of a requirements file")?;
        return pip::read_section(reader, path, &lines);
    }
    if !key.starts_with("sel(") {
        return Err(foreign::yaml());
    }
    let name = MatchSpec::parse(value.text().unwrap_or_default().1).name;
    let is_framework = Spec::named(&name).is_ok_and(|spec| left_out::is_gpu_framework(&spec));
    if !is_framework
        && !name.starts_with("pytorch-")
        && !["cudatoolkit", "cpuonly"].contains(&&*name)
    {
        return Ok(());
    }
    let unread = Unread {
        headline: format!("{} has {name} under {key}, which is not followed", reader.contents.name),
        advice: "Name the build that this machine gets with --for.".into(),
    };
    reader.contents.graph.add_gap(ROOT, Marker::Always, Gap::Any(unread))
}

/// pip runs last, and keeps conda's package only if that meets its requirement.
fn replaces(of_pip: &Spec, of_conda: &Spec) -> bool {
    let is_met = match of_conda.pinned() {
        Some(version) => of_pip.allows(&version),
        None => of_pip.pinned().is_none(),
    };
    of_pip.name == of_conda.name && (!is_met || of_pip.variant.is_some())
}

fn is_part_of_cuda(package: &MatchSpec) -> bool {
    let name = &package.name;
    CUDA_NAMES.iter().any(|own| own == name || (own.ends_with('-') && name.starts_with(own)))
}

fn beside_torch(package: &MatchSpec, variant: Option<Variant>) -> Result<Spec, String> {
    let mut spec = Spec::named(&package.name)?;
    spec.set_range(&package.range()?);
    Ok(Spec { variant, ..spec })
}

fn other_framework(package: &MatchSpec) -> Result<Option<Spec>, String> {
    let Some(mut spec) = Spec::named(&package.name).ok().filter(left_out::is_gpu_framework) else {
        return Ok(None);
    };
    spec.set_range(&package.range()?);
    Ok(Some(Spec { from_source: true, ..spec }))
}

fn torch(packages: &[MatchSpec]) -> Result<Option<Spec>, String> {
    let own: Vec<_> = packages.iter().filter(|one| TORCH_NAMES.contains(&&*one.name)).collect();
    let find = |name: &str| packages.iter().find(|package| package.name == name);
    let helper = find("pytorch-cuda");
    if own.is_empty() && helper.is_none() {
        return Ok(None);
    }
    let mut range = own.iter().map(|one| one.range()).collect::<Result<Vec<_>, _>>()?.concat();
    let mut spec = Spec::named("torch")?;
    spec.set_range(&range);
    if helper.is_some() && spec.pinned().is_none() {
        range.extend(parse_range(WITH_PYTORCH_CUDA)?);
        spec.set_range(&range);
    }
    let is_for_cpu = find("cpuonly").or(find("pytorch-cpu")).is_some();
    spec.variant = own
        .iter()
        .find_map(|one| tag_of_build(&one.build))
        .or_else(|| is_for_cpu.then(|| Variant::new("cpu")))
        .or_else(|| helper.or(find("cudatoolkit"))?.release().map(|cuda| tag_of(&cuda)));
    Ok(Some(Spec { from_source: spec.variant.is_none(), ..spec }))
}

/// From `py3.10_cuda11.8_cudnn8.7.0_0`, `cuda126_mkl_py312h1234_300` or `cpu_generic`.
fn tag_of_build(build: &str) -> Option<Variant> {
    if build.contains("cpu") {
        return Some(Variant::new("cpu"));
    }
    let cuda = Version::leading(build.split_once("cuda")?.1)?;
    let cuda = if cuda.has_minor() { cuda } else { Variant::new(format!("cu{cuda}")).cuda()? };
    cuda.has_minor().then(|| tag_of(&cuda))
}

fn tag_of(cuda: &Version) -> Variant {
    Variant::new(format!("cu{}{}", cuda.major(), cuda.minor()))
}
