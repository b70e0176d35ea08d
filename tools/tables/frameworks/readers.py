"""Reads the variant and the row of a framework's wheel. The fields are in the tables' order."""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from packaging.version import Version

from .. import compat
from ..compat import Row
from ..nvidia import ptxas
from ..outcome import Trouble
from ..sources import fatbin, product, pypi, targets
from ..sources.archive import Wheel
from . import offers
from .needs import floor, range_of, required, wheel_extras, wheel_ranges
from .offers import Offer

Build = tuple[str, Row]
CPU: Build = "cpu", {"default": True}


def declared(wheel: Wheel, framework: str, pattern: str) -> dict[str, Any] | None:
    """Has the product read the files in which a build describes itself. None for a CPU build."""
    with tempfile.TemporaryDirectory() as site:
        for name in wheel.names(rf"[^/]+\.dist-info/METADATA|{framework}/(__init__\.py|{pattern})"):
            wheel.unpack(name, Path(site))
        machine = product.snapshot("--python", sys.executable, PYTHONPATH=site)
    builds = [one["build"] for one in machine["frameworks"] if one["id"] == framework]
    if [build["state"] for build in builds] == ["absent"]:
        return None
    build: dict[str, Any] = builds[0].get("value", {}) if builds else {}
    if not (build.get("cuda") and build.get("cudnn") and build.get("targets")):
        raise Trouble(f"the product cannot read the build of {wheel.file.name}: {builds}")
    return build


def kernels(offer: Offer) -> tuple[str, str]:
    """The CUDA release and the targets of its fat binaries."""
    row = product.binaries(offer.file)[offer.platform]["row"]
    if not (row["cuda"] and row["targets"]):
        raise Trouble(f"the product finds no GPU code in {offer.file.name}")
    return row["cuda"], row["targets"]


def bundled_ptxas(wheel: Wheel, pattern: str) -> str | None:
    """Not by running it, for it may be for another platform."""
    names = wheel.names(rf"{pattern}(\.exe)?")
    return ptxas.version_in(wheel.zip.read(names[0])) if names else None


def torch(offer: Offer) -> Build:
    wheel = Wheel(offer.file)
    build = declared(wheel, "torch", r"version\.py|include/ATen/cuda/CUDAConfig\.h")
    if not build:
        return CPU
    triton = range_of(offer, "triton") or ""
    return f"cu{build['cuda'].replace('.', '')}", {
        "default": True,
        "self_contained": True,
        "cuda": build["cuda"],
        "cudnn": build["cudnn"],
        "targets": " ".join(build["targets"]),
        "ptxas": bundled_ptxas(wheel, "torch/bin/ptxas"),
        # A range stands for the newest of its minor.
        "triton": floor(triton, 3 if triton.startswith("==") else 2),
    }


def triton(offer: Offer) -> Build:
    wheel, folder = Wheel(offer.file), "triton/backends/nvidia"
    first = bundled_ptxas(wheel, f"{folder}/bin/ptxas")
    second = bundled_ptxas(wheel, f"{folder}/bin/ptxas-blackwell")
    chooser = wheel.text(f"{folder}/compiler.py").partition("def get_ptxas(")[2].split("\n\n")[0]
    limit = re.search(r"arch (?:>=|<) (\d+)", chooser)
    if not first or (second and not limit):
        raise Trouble(f"which ptxas {offer.file.name} uses is not known")
    row = {"default": True, "self_contained": True, "ptxas": first}
    if second and limit:
        row |= {"second_ptxas": second, "second_ptxas_from": targets.capability(limit[1])}
    return "cuda", row


def tensorflow(offer: Offer) -> Build:
    records = r"python/platform/build_info\.py|include/.*/(cuda_config|cudnn_version)\.h"
    wheel = Wheel(offer.file)
    # From 2.22 only the library says which targets come with PTX. A CPU build's is not fetched.
    with_library = rf"{records}|libtensorflow_cc\.so\.2"
    build = declared(wheel, "tensorflow", records) and declared(wheel, "tensorflow", with_library)
    if not build:
        return CPU
    return f"cuda{Version(build['cuda']).major}", {
        "default": True,
        "wheel_extras": wheel_extras(offer),
        "cuda": build["cuda"],
        "cudnn": compat.minor(Version(build["cudnn"])),
        **wheel_ranges(offer),
        "targets": " ".join(build["targets"]),
    }


def oldest_cuda_of_jax(plugin: Offer) -> Version:
    """From the check that the plugin makes as it starts."""
    [pjrt] = [one for one in required(plugin) if one.name.endswith("pjrt")]
    [version] = pjrt.specifier.filter(pypi.releases(pjrt.name))
    wheel = Wheel(
        pypi.representative(pypi.wheels_for(pypi.releases(pjrt.name)[version], plugin.platform))
    )
    start_up = wheel.text(wheel.name(r"jax_plugins/[^/]+/__init__\.py"))
    if found := re.search(r'_version_check\("CUDA",[^)]*min_supported_version=(\d+)', start_up):
        return Version(f"{int(found[1]) // 1000}.{int(found[1]) % 1000 // 10}")
    raise Trouble(f"the oldest CUDA that {wheel.file.name} accepts is not known")


def jax(offer: Offer) -> Build:
    if not offer.plugin_of:
        return CPU
    cuda, code = kernels(offer)
    plugins = offers.jax_plugins(offer.plugin_of)
    # The extra that names its CUDA comes first.
    own = sorted((extra for extra, one in plugins.items() if one.name == offer.name), reverse=True)
    oldest, major = oldest_cuda_of_jax(offer), Version(cuda).major
    return f"cuda{major}", {
        "extras": [extra for extra in own if not plugins[extra].extras],
        "wheel_extras": [extra for extra in own if plugins[extra].extras],
        "cuda": cuda,
        "oldest_cuda": str(oldest) if oldest > Version(str(major)) else None,
        "cudnn": floor(range_of(offer, "nvidia-cudnn"), 2),
        **wheel_ranges(offer),
        "targets": code,
    }


def cupy(offer: Offer) -> Build:
    cuda, code = kernels(offer)
    row = {"default": True, "wheel_extras": wheel_extras(offer), "cuda": cuda, "targets": code}
    return offer.name.removeprefix("cupy-"), row


def onnxruntime(offer: Offer) -> Build:
    wheel = Wheel(offer.file)
    providers = wheel.names(r".*onnxruntime_providers_cuda\.(so|dll)")
    if not providers:
        return CPU
    info = wheel.text("onnxruntime/capi/build_and_package_info.py")
    cuda = re.search(r"^cuda_version = .(\d+\.\d+)", info, re.MULTILINE)
    code = fatbin.general_targets(wheel.zip.read(providers[0]))
    if not (cuda and code):
        raise Trouble(f"the CUDA or the GPU code of {offer.file.name} is not known")
    return f"cuda{Version(cuda[1]).major}", {
        "default": True,
        "wheel_extras": wheel_extras(offer),
        "cuda": cuda[1],
        "cudnn": floor(range_of(offer, "nvidia-cudnn"), 1),
        **wheel_ranges(offer),
        "targets": targets.in_order(code),
    }


READERS: dict[str, Callable[[Offer], Build]] = {
    read.__name__: read for read in (torch, triton, tensorflow, jax, cupy, onnxruntime)
}
