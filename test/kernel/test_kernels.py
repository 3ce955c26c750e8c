"""Runs each program in this folder, on this CPU and on emulated ones."""

import os
import re

import pytest

from support import instrumentation
from support.installation import REPOSITORY, run

PROGRAMS = sorted(path.stem for path in REPOSITORY.glob("test/kernel/test_*.c"))

PORTS = {
    "clang": ("clang", "-Werror", []),
    "aarch64": ("aarch64-linux-gnu-gcc", "-Werror -static", ["qemu-aarch64"]),
    "x86_64_without_avx2": (
        "x86_64-linux-gnu-gcc",
        "-Werror -static",
        ["qemu-x86_64", "-cpu", "Nehalem"],
    ),
}


def check_program(name, flavor, compiler, flags, emulator=()):
    program = f"build/kernels/{flavor}/test/kernel/{name}"
    variables = [f"FLAVOR={flavor}", f"CC={compiler}", f"EXTRA_FLAGS={flags}"]
    lock = REPOSITORY / "build" / f"kernels-{flavor}.lock"
    lock.parent.mkdir(exist_ok=True)
    make = ["make", "-s", "-f", "tools/kernels.mk", f"-j{os.cpu_count()}"]
    run(["flock", lock, *make, *variables, program], REPOSITORY)
    scratch = REPOSITORY / "build" / "kernels" / flavor
    output = run(
        [*emulator, REPOSITORY / program],
        environment={**os.environ, "GCOV_PREFIX": str(scratch / "counts")},
    )
    instrumentation.collect_coverage(scratch, name)
    assert re.fullmatch(r"[1-9]\d* passed, 0 failed", output.splitlines()[-1])


@pytest.mark.parametrize("name", PROGRAMS)
def test_kernel(name):
    compiler = os.environ.get("CC") or "gcc"
    flavor = re.sub(r"\W", "_", f"{compiler}_{instrumentation.chosen() or 'plain'}")
    check_program(name, flavor, compiler, instrumentation.compiler_flags())


@pytest.mark.ports
@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("port", PORTS)
def test_ported_kernel(port, name):
    check_program(name, port, *PORTS[port])
