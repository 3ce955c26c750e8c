"""The expected output of the isolation specs is the same for stock as for our nodes."""

import re

from support.installation import REPOSITORY


def test_writes_print_what_stock_prints():
    expected = (REPOSITORY / "test/isolation/expected/writes.out").read_text()
    outputs = {"forced": [], "stock": []}
    for mode, output in re.findall(
        r"starting permutation: (\w+) (.*?)(?=\nstarting|\Z)", expected, re.DOTALL
    ):
        outputs[mode].append(re.sub(rf"step {mode}: .*", "", output).strip())
    assert len(outputs["stock"]) > 10
    assert outputs["forced"] == outputs["stock"]
