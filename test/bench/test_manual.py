"""The benchmarks write their own tables into the manual."""

import re
import subprocess

import pytest

from bench.manual import measure_again
from bench.measure import ACCEL, STOCK, Timing
from bench.summary import print_summary

PRINTS_TWO = r"printf 'title\n|  a |\n\n| b |\nlegend\n'"


def measurement(command, kept, tables):
    return f"Prose.\n\n```sh\n{command}\n```\n\n<!-- {kept} -->\n{tables}<!-- end -->\n"


@pytest.mark.parametrize(
    ("kept", "tables"),
    [("all tables", "\n| a |\n\n| b |\n\n"), ("last table", "\n| b |\n\n")],
)
def test_only_the_chosen_tables_change(tmp_path, kept, tables):
    page = tmp_path / "page.md"
    other = measurement("false", kept, "| old |\n")
    page.write_text(other + measurement(PRINTS_TWO, kept, "| old |\n") + other)
    assert measure_again(page, re.compile("printf")) == 1
    assert page.read_text() == other + measurement(PRINTS_TWO, kept, tables) + other


def test_a_failed_benchmark_writes_nothing(tmp_path):
    page = tmp_path / "page.md"
    text = measurement(f"{PRINTS_TWO}; false", "all tables", "| old |\n")
    page.write_text(text)
    with pytest.raises(subprocess.CalledProcessError):
        measure_again(page, re.compile(""))
    assert page.read_text() == text


def test_a_mean_leaves_out_what_a_peer_did_not_run(capsys):
    def took(seconds):
        return Timing(seconds, runs=1)

    print_summary(
        {
            "q1": {STOCK: took(8), ACCEL: took(1), "peer": took(0.5)},
            "q2": {STOCK: took(2), ACCEL: took(1), "peer": Timing()},
        }
    )
    rows = re.sub(" +", " ", capsys.readouterr().out).splitlines()[-2:]
    assert rows == [
        "| join_accel vs stock | 2 of 2 | 4,000.0 | 1,000.0 | 4.00x | q2 2.00x |",
        "| join_accel vs peer | 1 of 2 | 500.0 | 1,000.0 | 0.50x | q1 0.50x |",
    ]
