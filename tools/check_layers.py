"""Checks that includes point one way: src/*.c -> plan, exec -> pg -> kernel.

The planner and the executor share one header, the description of a node.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The layers whose headers each may include; "" is the files directly in src/.
ALLOWED = {
    "": {"", "plan", "exec", "pg", "kernel"},
    "plan": {"plan", "exec", "pg", "kernel"},
    "exec": {"plan", "exec", "pg", "kernel"},
    "pg": {"pg", "kernel"},
    "kernel": {"kernel"},
}

KERNEL_SYSTEM_HEADERS = {
    *("assert.h", "float.h", "inttypes.h", "limits.h", "math.h", "stdalign.h"),
    *("stdatomic.h", "stdbool.h", "stddef.h", "stdint.h", "stdlib.h", "string.h"),
    *("arm_neon.h", "cpuid.h", "immintrin.h"),  # the compiler's
    "xxhash.h",
}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def layer_of(file: Path, source: Path) -> str:
    parts = file.relative_to(source).parts
    return parts[0] if len(parts) > 1 else ""


def own_header(file: Path, name: str, source: Path) -> Path | None:
    for directory in (file.parent, source):
        header = (directory / name).resolve()
        if header.is_file() and header.is_relative_to(source):
            return header
    return None


def violations(source: Path) -> Iterator[str]:
    shared = set()
    for file in sorted(source.rglob("*.[ch]")):
        shown = file.relative_to(source.parent)
        layer = layer_of(file, source)
        if layer not in ALLOWED:
            yield f"{shown}: belongs to no layer"
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if "PG_VERSION_NUM" in line and file != source / "pg" / "compat.h":
                yield f"{shown}:{number}: PG_VERSION_NUM belongs in pg/compat.h"
            if not (include := INCLUDE.match(line)):
                continue
            if header := own_header(file, include[1], source):
                allowed = layer_of(header, source) in ALLOWED[layer]
                if {layer, layer_of(header, source)} == {"plan", "exec"}:
                    shared.add(str(header.relative_to(source)))
            else:
                allowed = layer != "kernel" or include[1] in KERNEL_SYSTEM_HEADERS
            if not allowed:
                yield f"{shown}:{number}: may not include {include[1]}"
    if len(shared) > 1:
        yield f"plan and exec share more than one header: {', '.join(sorted(shared))}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path("src").resolve())) or None)
