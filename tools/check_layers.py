"""Checks that the source's dependencies point one way.

A layer includes only the layers below it, and no files call each other in a circle.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# From the top; "" is the files directly in src/.
LAYERS = ["", "admin", "plan", "exec", "tree", "storage", "rows", "expr", "vector"]
LAYERS += ["kernel"]

# The planner hands the executor a plan, and both know that from tree/ alone.
STRANGERS = {"plan", "exec"}

# These follow a tree by recursion, with a file for each kind of its nodes.
RECURSIVE_LAYERS = {"plan", "expr"}

# Every layer but the kernels may include these.
COMMON_HEADERS = {"compat.h", "settings.h"}

KERNEL_SYSTEM_HEADERS = {
    *("assert.h", "float.h", "inttypes.h", "limits.h", "math.h", "stdalign.h"),
    *("stdatomic.h", "stdbool.h", "stddef.h", "stdint.h", "stdlib.h", "string.h"),
    *("arm_neon.h", "cpuid.h", "immintrin.h"),  # the compiler's
    "xxhash.h",
}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
DEFINITION = re.compile(r"^(?!static)\w.*\n(\w+)\(", re.MULTILINE)
NAME = re.compile(r"(?<![\w.>])\w+(?=\()")


def layer_of(file: Path, source: Path) -> str:
    parts = file.relative_to(source).parts
    return parts[0] if len(parts) > 1 else ""


def own_header(file: Path, name: str, source: Path) -> Path | None:
    for directory in (file.parent, source):
        header = (directory / name).resolve()
        if header.is_file() and header.is_relative_to(source):
            return header
    return None


def may_include(file: Path, name: str, source: Path) -> bool:
    layer = layer_of(file, source)
    header = own_header(file, name, source)
    if header is None or name in COMMON_HEADERS:
        return layer != "kernel" or name in KERNEL_SYSTEM_HEADERS
    other = layer_of(header, source)
    return other in LAYERS[LAYERS.index(layer) :] and {layer, other} != STRANGERS


def names_used(code: str) -> set[str]:
    """The functions that a file calls and does not define."""
    return set(NAME.findall(code)) - set(re.findall(r"^(\w+)\(", code, re.MULTILINE))


def call_circle(source: Path) -> list[str]:
    """Files of which each calls the one before, and the first the last; or none."""
    code = {
        str(file.relative_to(source.parent)): COMMENT.sub("", file.read_text())
        for file in source.rglob("*.c")
        if layer_of(file, source) not in RECURSIVE_LAYERS
    }
    home = {name: file for file in code for name in DEFINITION.findall(code[file])}
    callees = {
        file: {home[name] for name in names_used(text) if name in home}
        for file, text in code.items()
    }
    try:
        TopologicalSorter(callees).prepare()
    except CycleError as error:
        return list(error.args[1][1:])
    return []


def violations(source: Path) -> Iterator[str]:
    for file in sorted(source.rglob("*.[ch]")):
        shown = file.relative_to(source.parent)
        if layer_of(file, source) not in LAYERS:
            yield f"{shown}: belongs to no layer"
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if "PG_VERSION_NUM" in line and file != source / "compat.h":
                yield f"{shown}:{number}: PG_VERSION_NUM belongs in compat.h"
            include = INCLUDE.match(line)
            if include and not may_include(file, include[1], source):
                yield f"{shown}:{number}: may not include {include[1]}"
    if circle := call_circle(source):
        yield f"these call each other in a circle: {', '.join(circle)}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path("src").resolve())) or None)
