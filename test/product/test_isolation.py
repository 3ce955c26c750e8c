"""The isolation spec of joins that write runs our nodes, and expects stock's output."""

import re

from support.installation import REPOSITORY
from test.helpers.oracle import FORCED, assert_ran


def test_writes_print_what_stock_prints():
    expected = (REPOSITORY / "test/isolation/expected/writes.out").read_text()
    outputs = {"forced": [], "stock": []}
    for mode, output in re.findall(
        r"starting permutation: (\w+) (.*?)(?=\nstarting|\Z)", expected, re.DOTALL
    ):
        outputs[mode].append(re.sub(rf"step {mode}: .*", "", output).strip())
    assert len(outputs["stock"]) > 10
    assert outputs["forced"] == outputs["stock"]


def test_writes_run_our_joins(connection):
    spec = (REPOSITORY / "test/isolation/specs/writes.spec").read_text()
    setup, _, *statements = re.findall(
        r"^\{\n(.*?);\n\}", spec, re.DOTALL | re.MULTILINE
    )
    connection.execute(setup)
    assert len(statements) == 7
    for statement in statements:
        settings = FORCED | {"enable_nestloop": "off"}
        assert_ran(connection, statement, "AccelHashJoin", settings, analyze=False)
