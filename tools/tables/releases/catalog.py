"""Which packages the table has, and how much of each is read."""

from __future__ import annotations

import datetime
from dataclasses import dataclass

# The release of torch 1.7.
TORCH_1_7 = datetime.date(2020, 10, 1)


@dataclass(frozen=True)
class Package:
    name: str
    since: datetime.date = datetime.date(2023, 10, 1)
    # Its wheels' binaries are read, and a version without wheels has no row.
    has_binaries: bool = False
    # pip runs a compiler for its sdist.
    is_compiled: bool = False
    # It takes nearly any torch, so it adds nothing to a package that requires torch itself.
    is_lenient: bool = False
    # Its user raises its floor with every release, which would give each of those a row.
    is_companion: bool = False
    # The module that may refuse a flash-attn as it is imported.
    flash_check: str | None = None


# They pin torch, so an extra that brings one changes the torch that is installed.
SERVERS = ["sglang", "vllm"]

LENIENT = [
    "accelerate",
    "deepspeed",
    "diffusers",
    "lightning",
    "openai-whisper",
    "peft",
    "pytorch-lightning",
    "sentence-transformers",
    "timm",
    "transformers",
    "trl",
    "ultralytics",
]

ALL = [
    Package("axolotl"),
    Package("bitsandbytes", has_binaries=True),
    Package("ctranslate2", has_binaries=True),
    Package("faster-whisper"),
    Package("flash-attn", is_compiled=True),
    Package("flashinfer-python"),
    Package("llama-cpp-python", is_compiled=True),
    Package("pyannote-audio"),
    Package("sgl-kernel", has_binaries=True),
    Package("sglang", has_binaries=True),
    Package("sglang-kernel", has_binaries=True),
    Package("torchaudio", since=TORCH_1_7, has_binaries=True),
    Package("torchcodec", has_binaries=True),
    Package("torchvision", since=TORCH_1_7, has_binaries=True),
    Package("unsloth"),
    Package("unsloth-zoo", is_companion=True),
    Package("vllm", has_binaries=True),
    Package("whisperx"),
    Package("xformers", has_binaries=True, flash_check="xformers/ops/fmha/flash.py"),
    *(Package(name, is_lenient=True) for name in LENIENT),
]
PACKAGES = {package.name: package for package in sorted(ALL, key=lambda package: package.name)}
