"""Builds the extension with warnings as errors, with the compiler in CC."""

import sys
import tempfile
from pathlib import Path

from support.installation import CommandError, Installation
from support.instrumentation import ASSERTIONS


def build_strictly(prefix: Path) -> None:
    """Both ways: a variable that only an Assert reads is unused in a release."""
    for flags in ("-Werror", f"-Werror {ASSERTIONS}"):
        Installation(prefix).install_extension(flags)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as prefix:
        try:
            build_strictly(Path(prefix))
        except CommandError as error:
            sys.exit(str(error))
