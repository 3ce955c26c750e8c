"""Builds that watch the extension inside the server.

JOIN_ACCEL_INSTRUMENT chooses one: "sanitize" or "coverage".  Assertions go with any.
"""

import os
import shutil
from pathlib import Path

from support.installation import REPOSITORY, run

# Every server exports what a failed Assert calls, however it was configured.
ASSERTIONS = "-DUSE_ASSERT_CHECKING"

COMPILER_FLAGS = {
    "": "",
    "sanitize": "-fsanitize=address,undefined -fno-sanitize-recover=all",
    "coverage": "--coverage -fprofile-abs-path",
}


def chosen() -> str:
    return os.environ.get("JOIN_ACCEL_INSTRUMENT", "")


def compiler_flags() -> str:
    return COMPILER_FLAGS[chosen()]


def sanitizer_libraries(scratch: Path) -> str:
    """The runtime, which the server lacks, and an empty library that starts it first.

    Started by the first malloc instead, which p11-kit makes inside newlocale(), it
    corrupts the C library's locale lock and Debian's server hangs.
    """
    starter = scratch / "start_sanitizer.so"
    flags = ["-shared", "-fPIC", "-fsanitize=address", "-Wl,-z,initfirst"]
    run(["gcc", *flags, "-xc", os.devnull, "-o", starter])
    return f"{run(['gcc', '-print-file-name=libasan.so']).strip()}:{starter}"


def server_environment(scratch: Path) -> dict[str, str]:
    """What the server needs to run that build; it may write to scratch."""
    if chosen() == "sanitize":
        return {
            "LD_PRELOAD": sanitizer_libraries(scratch),
            # PostgreSQL frees nothing at exit, and measures its stack by addresses.
            "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0"
            ":abort_on_error=1",
            "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
        }
    if chosen() == "coverage":
        return {"GCOV_PREFIX": str(scratch / "counts")}
    return {}


def collect_coverage(scratch: Path, run_name: str) -> None:
    """Keeps the counts of programs that ended, beside the compiler's notes on them."""
    counts = scratch / "counts"
    for data in list(counts.rglob("*.gcda")):
        notes = Path("/") / data.relative_to(counts).with_suffix(".gcno")
        target = REPOSITORY / "build" / "coverage" / run_name
        target /= notes.parent.relative_to(REPOSITORY / "build")
        target.mkdir(parents=True, exist_ok=True)
        shutil.move(data, target / data.name)
        shutil.copy(notes, target)
