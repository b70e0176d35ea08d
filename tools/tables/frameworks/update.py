"""Gives a row to each build that PyPI has and the table lacks. Other rows keep what they say."""

from __future__ import annotations

import copy
import sys

from packaging.version import Version

from .. import compat
from ..compat import Row
from ..outcome import Options, Outcome
from ..sources import tags
from . import needs, offers, readers, table
from .offers import Offer
from .table import Release, Slot


def is_on_pypi(framework: str, row: Row) -> bool:
    if "index" in row or "find_links" in row:
        return False
    return framework != "torch" or "default" in row


def slot_of(framework: str, offer: Offer, release: Release) -> Slot | None:
    for slot, row in release.builds.items():
        if slot.platform != offer.platform:
            continue
        if framework == "jax":
            if offer.name == ("jax" if slot.variant == "cpu" else f"jax-{slot.variant}-plugin"):
                return slot
        elif slot.name == offer.name and is_on_pypi(framework, row):
            return slot
    return None


def add(framework: str, offer: Offer, release: Release) -> None:
    print(f"  opening {offer.file.name}", file=sys.stderr)
    variant, row = readers.READERS[framework](offer)
    if old := slot_of(framework, offer, release):
        del release.builds[old]
    slot = Slot(variant, "jax" if offer.plugin_of else offer.name, offer.platform)
    release.builds[slot] = {
        **{name: value for name, value in row.items() if value},
        "python_to": None,
    }


def follow_pythons(framework: str, offered: list[Offer], release: Release) -> None:
    """Wheels for another Python may come later."""
    firsts = []
    for offer in offered:
        slot = slot_of(framework, offer, release)
        if not slot or not is_on_pypi(framework, release.builds[slot]):
            continue
        real = tags.python_fields(offer.pythons)
        firsts.append(real["python_from"])
        # Pure Python has no last Python, so any that the row gives will do.
        if "python_to" in real:
            release.builds[slot]["python_to"] = real["python_to"]
    release.python_from = min(firsts, key=Version, default=release.python_from)


def changes(
    version: Version, old: Release | None, new: Release, earlier: Release | None
) -> list[str]:
    """A new build is told by how it differs from that of the release before."""
    found = []
    if old and old.python_from != new.python_from:
        found.append(f"{version}: python_from `{old.python_from}` to `{new.python_from}`")
    for slot, row in new.builds.items():
        where = f"{slot.name} {version} {slot.variant} for {slot.platform}"
        if old and slot in old.builds:
            if told := compat.differences(old.builds[slot], row):
                found.append(f"{where}: {told}")
        elif earlier and slot in earlier.builds:
            told = compat.differences(earlier.builds[slot], row) or "no difference"
            found.append(f"{where}: new. From the release before: {told}")
        else:
            found.append(f"{where}: new")
    return found


def gaps(framework: str, version: Version, release: Release) -> list[str]:
    if framework != "torch" or not all("default" in row for row in release.builds.values()):
        return []
    return [
        f"add the builds of {version} that are only on PyTorch's own index, from its build scripts"
    ]


def lost(framework: str, offered: list[Offer], release: Release) -> bool:
    slots = {slot_of(framework, offer, release) for offer in offered}
    return any(
        is_on_pypi(framework, row) for slot, row in release.builds.items() if slot not in slots
    )


def update(framework: str, options: Options) -> Outcome:
    document, outcome = compat.document(framework), Outcome()
    known = table.releases(framework, document.unwrap())
    names = dict.fromkeys(slot.name for release in known.values() for slot in release.builds)
    found = copy.deepcopy(known)
    published = offers.of_framework(framework, names)
    # Early releases of jax have only an sdist.
    listed = [version for version in known if published.get(version)]
    first_wheel = min(listed, default=min(known))
    for version in sorted(one for one in known.keys() | published.keys() if one >= min(known)):
        offered = published.get(version, [])
        if not offered and version not in known:
            continue
        release = found.get(version, Release("3"))
        is_asked = options.is_read_again(framework, version)
        unread = [offer for offer in offered if is_asked or not slot_of(framework, offer, release)]
        if lacking := {need for offer in unread for need in needs.lacking(offer)}:
            outcome.notes.append(f"{version} waits for `{' '.join(sorted(lacking))}`")
            continue
        for offer in unread:
            add(framework, offer, release)
        follow_pythons(framework, offered, release)
        found[version] = release
        earlier = found.get(max((one for one in known if one < version), default=Version("0")))
        outcome.changes += changes(version, known.get(version), release, earlier)
        outcome.gaps += gaps(framework, version, release)
        if version >= first_wheel and lost(framework, offered, release):
            outcome.notes.append(f"PyPI no longer offers every build of {version}")
    outcome.text = table.text(framework, document, found)
    return outcome
