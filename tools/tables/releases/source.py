"""Facts that stand only in a package's Python source. None of it is run."""

from __future__ import annotations

import ast
import functools
import json
import re
from collections.abc import Iterator

from ..sources import sdist
from ..sources.archive import Wheel
from ..sources.pypi import File
from ..sources.targets import in_order

RECORDS = r"[^/]+/(cpp_lib\.json|version\.py)"


def texts(file: File, pattern: str) -> dict[str, str]:
    wheel = Wheel(file)
    return {name: wheel.text(name) for name in wheel.names(pattern)}


@functools.cache
def recorded(wheel: File) -> dict[str, str]:
    """The `cuda` and `torch` that the build wrote into the wheel, if it did."""
    found = {}
    for name, text in texts(wheel, RECORDS).items():
        if name.endswith(".json"):
            built = json.loads(text)["version"]
            found["torch"] = built["torch"]
            if built["cuda"]:
                found["cuda"] = f"{built['cuda'] // 100}.{built['cuda'] % 100}"
        elif number := re.search(r"^cuda = (\d+)$", text, re.MULTILINE):
            found["cuda"] = f"{int(number[1]) // 1000}.{int(number[1]) % 1000 // 10}"
    return found


def build_fields(file: File) -> dict[str, str]:
    """What a setup.py can generate, and the oldest nvcc that it lets through."""
    setup = ast.unparse(ast.parse(sdist.texts(file).get("setup.py", "")))
    targets = re.findall(r"code=((?:sm|compute)_\d+[af]?)", setup)
    check = re.search(r"if bare_metal_version < Version\('([\d.]+)'\):\s+raise", setup)
    return {"targets": in_order(targets), "oldest_nvcc": check[1] if check else ""}


def unguarded(statements: list[ast.stmt], modules: set[str]) -> Iterator[ast.stmt]:
    """What an import may run outside any `try`, given the wheel's own compiled modules."""
    for statement in statements:
        if not isinstance(statement, ast.If):
            yield statement
            continue
        own = re.match(r"importlib\.util\.find_spec\('\.+(\w+)'", ast.unparse(statement.test))
        if not own or own[1] in modules:
            yield from unguarded(statement.body, modules)
        if not own or own[1] not in modules:
            yield from unguarded(statement.orelse, modules)


def accepted_flash_attn(wheel: File, module: str, modules: set[str]) -> list[str]:
    text = texts(wheel, re.escape(module)).get(module, "")
    bounds, raises = {}, False
    for statement in unguarded(ast.parse(text).body, modules):
        code = ast.unparse(statement)
        if bound := re.match(r"FLASH_VER_(MIN|LAST) = (.+)", code):
            bounds[bound[1]] = ".".join(re.findall(r"\d+", bound[2]))
        raises |= isinstance(statement, ast.Raise) and "FLASH_VER_LAST" in code
    return [f"flash-attn>={bounds['MIN']},<={bounds['LAST']}"] if raises else []
