"""What a framework's wheel asks of pip."""

from __future__ import annotations

import re

from packaging.requirements import Requirement
from packaging.version import Version

from ..compat import Row
from ..sources import metadata, pypi
from . import offers
from .offers import Offer

NVIDIAS = re.compile(r"nvidia[-_].*|cuda[-_]toolkit")
FOR_THE_GPU = re.compile(rf"{NVIDIAS.pattern}|triton|jax.*")


def required(offer: Offer, extra: str = "") -> list[Requirement]:
    return metadata.required(offer.file, offer.platform, offer.pythons[0], extra)


def wheel_extras(offer: Offer) -> list[str]:
    """The extras that bring NVIDIA's wheels."""

    def brings(extra: str) -> bool:
        added = set(required(offer, extra)) - set(required(offer))
        return any(NVIDIAS.fullmatch(one.name) for one in added)

    return list(filter(brings, metadata.extras(offer.file)))


def all_required(offer: Offer) -> list[Requirement]:
    return [one for extra in ["", *wheel_extras(offer)] for one in required(offer, extra)]


def range_of(offer: Offer, start: str) -> str | None:
    """As the tables write it: the floor first, and with no `~=`."""
    found = next((one for one in all_required(offer) if one.name.startswith(start)), None)
    terms = []
    for term in found.specifier if found else []:
        if term.operator == "~=":
            *same, raised, _ = Version(term.version).release
            terms += [f">={term.version}", f"<{'.'.join(map(str, [*same, raised + 1]))}"]
        else:
            terms.append(re.sub(r"(\.0)+$", "", str(term)) if term.operator == "<" else str(term))
    return ",".join(sorted(terms, key=lambda term: term.startswith("<"))) or None


def wheel_ranges(offer: Offer) -> Row:
    return {
        "cudnn_wheel": range_of(offer, "nvidia-cudnn"),
        "ptxas_wheel": range_of(offer, "nvidia-cuda-nvcc"),
    }


def floor(limits: str | None, numbers: int) -> str | None:
    found = re.match(r"[>=]=([\d.]+)", limits or "")
    return ".".join(found[1].split(".")[:numbers]) if found else None


def lacking(offer: Offer) -> set[str]:
    """What it needs for the GPU, and PyPI does not have yet."""
    needs = all_required(offer)
    if offer.name == "jax":
        # For jax[cuda] pip passes over such a release, but the product would choose its CPU row.
        needs += offers.jax_plugins(offer).values()
    unmet = [one for one in needs if FOR_THE_GPU.fullmatch(one.name) and not pypi.can_meet(one)]
    return {f"{one.name}{one.specifier}" for one in unmet}
