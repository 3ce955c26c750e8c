"""The check of includes finds each kind of fault."""

import pytest

from tools.check_layers import LAYERS, violations


@pytest.mark.parametrize(
    ("file", "line", "allowed"),
    [
        ("exec/a.c", '#include "rows/own.h"', True),
        ("plan/a.c", '#include "tree/own.h"', True),
        ("rows/a.c", '#include "postgres.h"', True),
        ("rows/a.c", '#include "compat.h"', True),
        ("kernel/a.c", "#include <xxhash.h>", True),
        ("compat.h", "#if PG_VERSION_NUM", True),
        ("rows/a.c", '#include "exec/own.h"', False),
        ("rows/a.c", '#include "../exec/own.h"', False),
        ("exec/a.c", '#include "plan/own.h"', False),
        ("plan/a.c", '#include "exec/own.h"', False),
        ("kernel/a.c", '#include "rows/own.h"', False),
        ("kernel/a.c", '#include "compat.h"', False),
        ("kernel/a.c", "#include <postgres.h>", False),
        ("exec/a.c", "#if PG_VERSION_NUM", False),
        ("misc/a.c", "", False),
    ],
)
def test_line(tmp_path, file, line, allowed):
    for layer in LAYERS:
        (tmp_path / layer).mkdir(exist_ok=True)
        (tmp_path / layer / "own.h").touch()
    (tmp_path / "compat.h").touch()
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(line)
    assert len(list(violations(tmp_path))) == (0 if allowed else 1)


@pytest.mark.parametrize(
    ("layer", "last_calls", "allowed"),
    [("exec", "abs", True), ("exec", "a", False), ("plan", "a", True)],
)
def test_circle(tmp_path, layer, last_calls, allowed):
    (tmp_path / layer).mkdir()
    for name, callee in [("a", "b"), ("b", "c"), ("c", last_calls)]:
        function = f"void\n{name}(void)\n{{\n\t{callee}();\n}}\n"
        (tmp_path / layer / f"{name}.c").write_text(function)
    assert len(list(violations(tmp_path))) == (0 if allowed else 1)
