"""The check of includes finds each kind of fault."""

import pytest

from tools.check_layers import violations


@pytest.mark.parametrize(
    ("file", "line", "allowed"),
    [
        ("exec/a.c", '#include "pg/own.h"', True),
        ("pg/a.c", '#include "postgres.h"', True),
        ("kernel/a.c", "#include <xxhash.h>", True),
        ("pg/compat.h", "#if PG_VERSION_NUM", True),
        ("pg/a.c", '#include "exec/own.h"', False),
        ("pg/a.c", '#include "../exec/own.h"', False),
        ("exec/a.c", '#include "plan/own.h"', True),
        ("exec/a.c", '#include "plan/own.h"\n#include "plan/other.h"', False),
        ("kernel/a.c", '#include "pg/own.h"', False),
        ("kernel/a.c", "#include <postgres.h>", False),
        ("exec/a.c", "#if PG_VERSION_NUM", False),
    ],
)
def test_line(tmp_path, file, line, allowed):
    for layer in ("plan", "exec", "pg", "kernel"):
        (tmp_path / layer).mkdir()
        (tmp_path / layer / "own.h").touch()
        (tmp_path / layer / "other.h").touch()
    (tmp_path / file).write_text(line)
    assert len(list(violations(tmp_path))) == (0 if allowed else 1)
