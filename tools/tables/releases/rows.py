"""Reads the facts of one build."""

from __future__ import annotations

from ..compat import Row
from ..sources import product, tags
from . import requirements, source, torch_range
from .builds import Build
from .catalog import Package

# Both in the order of the table.
GPU_FIELDS = ["cuda", "cuda_files", "targets", "parts", "libraries", "driver_function"]
BINARY_FIELDS = ["torch", *GPU_FIELDS, "brings", "accepts", "cpu"]


def binaries(build: Build) -> product.Binaries:
    return product.binaries(build.file)[build.platform]


def torch_of(build: Build, twin: Build | None) -> str | None:
    """`twin` is the same release for Linux x86-64."""
    symbols = set(binaries(build)["torch_imports"])
    if not symbols:
        return None
    if torch_range.is_stable(symbols):
        return torch_range.measure(symbols)
    if built_for := build.torch_pin() or source.recorded(build.file).get("torch"):
        return torch_range.of_release(built_for)
    if build.platform != torch_range.MEASURED_PLATFORM and twin:
        return torch_of(twin, None)
    return torch_range.measure(symbols)


def binary_fields(package: Package, build: Build, twin: Build | None) -> Row:
    read = binaries(build)
    gpu = {name: read["row"][name] for name in GPU_FIELDS if read["row"][name]}
    facts = {"torch": torch_of(build, twin), **gpu}
    # The record is more exact: PTX is often absent, and 12.5 and 12.6 share theirs.
    if facts.get("cuda"):
        facts["cuda"] = source.recorded(build.file).get("cuda", facts["cuda"])
    wheels = {need.name for need in requirements.unconditional(build.needs(), build.pythons)}
    facts["brings"] = sorted(wheels.intersection(read["row"]["brings"]))
    if package.flash_check:
        modules = set(read["modules"])
        facts["accepts"] = source.accepted_flash_attn(build.file, package.flash_check, modules)
    return {**facts, "cpu": read["has_libraries"] and not gpu}


def tag_fields(build: Build) -> Row:
    """What the names of its files say, which costs no download."""
    return {
        "python_from": None,
        "python_to": None,
        **tags.python_fields(build.pythons),
        "glibc": build.glibc,
    }


def metadata_fields(package: Package, build: Build) -> Row:
    needs = requirements.deciding(package.name, build.needs())
    facts = {**tag_fields(build), "requires": requirements.spell(needs, build.pythons)}
    if package.is_compiled and not build.file.tags:
        return {**facts, "compiled": True, **source.build_fields(build.file)}
    return facts
