"""Puts together the facts of each of a package's builds."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import contents, requirements, sampling, source, tags, torch_range
from .builds import Build
from .catalog import Package

Facts = dict[str, Any]
# In the order of the table.
GPU_FIELDS = ["cuda", "cuda_files", "targets", "parts", "libraries", "driver_function"]


class Entry(NamedTuple):
    build: Build
    facts: Facts
    is_unseen: bool


def binaries(build: Build) -> contents.Binaries:
    return contents.binaries(build.file)[build.platform]


def gpu_fields(build: Build) -> Facts:
    """Empty for a build without GPU code."""
    row = binaries(build)["row"]
    return {name: row[name] for name in GPU_FIELDS if row[name]}


def torch_of(build: Build, read: Build, twin: Build | None) -> str | None:
    """`read` is the build whose binaries stand for it, and `twin` that one for Linux x86-64."""
    symbols = set(binaries(read)["torch_imports"])
    if not symbols:
        return None
    if torch_range.is_stable(symbols):
        return torch_range.measure(symbols)
    if built_for := build.torch_pin() or source.recorded(read.file).get("torch"):
        return torch_range.of_release(built_for)
    if build.platform != torch_range.MEASURED_PLATFORM and twin:
        return torch_of(twin, twin, None)
    return torch_range.measure(symbols)


def binary_fields(package: Package, build: Build, read: Build, twin: Build | None) -> Facts:
    facts = {"torch": torch_of(build, read, twin), **gpu_fields(read)}
    # The record is more exact: PTX is often absent, and 12.5 and 12.6 share theirs.
    if facts.get("cuda"):
        facts["cuda"] = source.recorded(read.file).get("cuda", facts["cuda"])
    wheels = {need.name for need in requirements.unconditional(build.needs, build.pythons)}
    facts["brings"] = sorted(wheels.intersection(binaries(read)["row"]["brings"]))
    if package.flash_check:
        modules = set(binaries(read)["modules"])
        facts["accepts"] = source.accepted_flash_attn(build.file, package.flash_check, modules)
    return facts


def metadata_fields(package: Package, build: Build) -> Facts:
    needs = requirements.deciding(package.name, build.needs)
    facts: Facts = {
        **tags.python_fields(build.pythons),
        "glibc": build.glibc,
        "requires": requirements.spell(needs, build.pythons),
    }
    if package.is_compiled and not build.file.tags:
        return {**facts, "compiled": True, **source.build_fields(build.file)}
    return facts


def entries(package: Package, builds: list[Build], has_gpu_build: bool = False) -> list[Entry]:
    """`has_gpu_build` tells of one that is not among `builds`."""
    if not package.has_binaries:
        return [Entry(build, metadata_fields(package, build), False) for build in builds]
    stand_ins = sampling.stand_ins(builds)
    twins = {
        build.version: read
        for build, read in stand_ins.items()
        if build.platform == torch_range.MEASURED_PLATFORM
    }
    is_gpu_package = has_gpu_build or any(map(gpu_fields, stand_ins.values()))
    found = []
    for build in builds:
        facts, read = metadata_fields(package, build), stand_ins.get(build)
        if read:
            facts |= binary_fields(package, build, read, twins.get(build.version))
            is_built = binaries(read)["has_libraries"]
            facts["cpu"] = is_gpu_package and is_built and not gpu_fields(read)
        found.append(Entry(build, facts, read is not build))
    return found
