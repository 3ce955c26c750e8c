"""Builds the extension with warnings as errors, with the compiler in CC."""

import sys
import tempfile
from pathlib import Path

from support.installation import CommandError, Installation

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as prefix:
        try:
            Installation(Path(prefix)).install_extension("-Werror")
        except CommandError as error:
            sys.exit(str(error))
