"""A private copy of a PostgreSQL installation, and join_accel built for it.

PostgreSQL finds its libraries and shared files relative to its executable, so
a copy that keeps the directories' relative positions works under any prefix,
and `make install DESTDIR=prefix` fills it.
"""

import fcntl
import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent


class CommandError(RuntimeError):
    """A program failed; the message holds its output."""


def run(
    command: Sequence[str | Path],
    directory: Path | None = None,
    environment: Mapping[str, str] = os.environ,
) -> str:
    """Runs a build tool, free of a calling make's variables; returns its output."""
    inherited_from_make = {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "DESTDIR"}
    result = subprocess.run(
        command,
        cwd=directory,
        env={k: v for k, v in environment.items() if k not in inherited_from_make},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        umask=0o022,
        check=False,
    )
    return output_of(result)


def output_of(result: subprocess.CompletedProcess[str]) -> str:
    if result.returncode != 0:
        command = shlex.join(map(str, result.args))
        raise CommandError(f"{command} failed:\n{result.stdout}{result.stderr or ''}")
    return result.stdout


@cache
def configured(pg_config: str, option: str) -> str:
    return run([pg_config, f"--{option}"]).strip()


@cache
def compiler_knows(compiler: str, flag: str) -> bool:
    """Whether a warning or feature flag, chosen for another compiler, can be kept."""
    if not flag.startswith(("-W", "-f")):
        return True
    probe = [*shlex.split(compiler), "-Werror", "-Wall", flag, "-E", "-xc", os.devnull]
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0


class Installation:
    """The installation that pg_config describes, as seen under a private prefix."""

    def __init__(self, prefix: Path, pg_config: str | None = None) -> None:
        wanted = pg_config or os.environ.get("PG_CONFIG") or "pg_config"
        found = shutil.which(wanted)
        if found is None:
            raise FileNotFoundError(f"{wanted} not found: set PG_CONFIG")
        self.pg_config = os.path.abspath(found)
        self.prefix = prefix
        self.version = configured(self.pg_config, "version")
        number = self.version.split()[1]
        self.major_version = int(number[:2])
        self.bindir = self.relocated("bindir")

    def relocated(self, option: str) -> Path:
        """Where a path that pg_config reports lies in the copy."""
        return self.prefix / configured(self.pg_config, option).lstrip("/")

    def copy_postgres(self) -> None:
        """Copies the server, without any join_accel that is installed in it."""
        unwanted = shutil.ignore_patterns("join_accel*", "*.a", "man", "doc")
        for option in ("bindir", "pkglibdir", "sharedir"):
            target = self.relocated(option)
            source = configured(self.pg_config, option)
            # Relative links are kept: library version links would triple the size.
            shutil.copytree(source, target, symlinks=True, ignore=unwanted)
            self._repoint_outward_links(Path(source), target)
            for parent in target.relative_to(self.prefix).parents:
                (self.prefix / parent).chmod(0o755)
        original = Path(configured(self.pg_config, "bindir")).parent
        if (original / "conda-meta").is_dir():
            self._rewrite_conda_paths(original)

    def _rewrite_conda_paths(self, original: Path) -> None:
        """Moves conda's programs as conda does, since they do not find the way alone.

        Their paths are compiled in, each followed by padding for a longer one.
        """
        added = os.fsencode(self.prefix)
        path = re.escape(os.fsencode(original)) + rb"/[\w/]+"
        padded_path = re.compile(rb"(%b)\0{%d}(?=\0)" % (path, len(added)))
        for name in ("postgres", "initdb"):
            program = self.bindir / name
            moved = padded_path.sub(lambda old: added + old[1], program.read_bytes())
            program.write_bytes(moved)

    @staticmethod
    def _repoint_outward_links(source: Path, target: Path) -> None:
        for link in target.rglob("*"):
            if link.is_symlink() and not link.exists():
                link.unlink()
                link.symlink_to((source / link.relative_to(target)).resolve())

    def make_variables(self, extra_flags: str = "") -> list[str]:
        """What make needs to build for this installation and install in the copy."""
        own_compiler = configured(self.pg_config, "cc")
        # A binary distribution may name a compiler that only its builder had.
        available = own_compiler if shutil.which(own_compiler.split()[0]) else "gcc"
        compiler = os.environ.get("CC") or available
        flags = configured(self.pg_config, "cflags").split()
        if compiler != own_compiler:
            flags = [flag for flag in flags if compiler_knows(compiler, flag)]
            # The server's headers, too, were configured for the other compiler.
            headers = configured(self.pg_config, "includedir-server")
            flags += ["-isystem", shlex.quote(headers)]
            flags += ["-idirafter", shlex.quote(str(REPOSITORY / "support/include"))]
        return [
            f"PG_CONFIG={self.pg_config}",
            f"DESTDIR={self.prefix}",
            f"CC={compiler}",
            f"CFLAGS={' '.join(flags)} {extra_flags}",
        ]

    def install_extension(self, extra_flags: str = "") -> Path:
        """Builds this checkout, installs it, and returns the build directory."""
        identity = [self.pg_config, self.version, os.environ.get("CC"), extra_flags]
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:8]
        directory = REPOSITORY / "build" / f"pg{self.major_version}-{digest}"
        directory.mkdir(parents=True, exist_ok=True)
        make = ["make", "-s", "-f", "../../Makefile", f"-j{os.cpu_count() or 1}"]
        with (directory / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            run([*make, *self.make_variables(extra_flags), "install"], directory)
        return directory
