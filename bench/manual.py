"""Runs the benchmarks' commands in the manual, and writes their tables below them."""

import re
import subprocess
from argparse import ArgumentParser
from pathlib import Path

from bench import options
from bench.report import say
from support.installation import REPOSITORY

MEASUREMENT = re.compile(
    r"^```sh\n(?P<command>[^\n]+)\n```\n\n"
    r"<!-- (?P<kept>all tables|last table) -->\n(?P<tables>.*?)<!-- end -->$",
    re.MULTILINE | re.DOTALL,
)
TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)


def measured_tables(command: str) -> list[str]:
    """Raises if the benchmark fails, as it does at a wrong row."""
    finished = subprocess.run(
        command, shell=True, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True
    )
    say(finished.stdout)
    finished.check_returncode()
    unpadded = re.sub(r"-{4,}", "---", re.sub(r" {2,}", " ", finished.stdout))
    return TABLE.findall(unpadded)


def measure_again(page: Path, wanted: re.Pattern[str]) -> int:
    """Saves the page after each command, and returns how many ran."""
    commands = [
        found["command"]
        for found in MEASUREMENT.finditer(page.read_text())
        if wanted.search(found["command"])
    ]
    for command in commands:
        say(f"$ {command}")
        tables = measured_tables(command)
        # The page may have been edited while the benchmark ran.
        text = page.read_text()
        place = next(m for m in MEASUREMENT.finditer(text) if m["command"] == command)
        kept = tables if place["kept"] == "all tables" else tables[-1:]
        start, end = place.span("tables")
        page.write_text(text[:start] + "\n".join(["", *kept, ""]) + text[end:])
    return len(commands)


def main() -> int:
    parser = ArgumentParser(prog="python -m bench.manual", description=__doc__)
    parser.add_argument(
        "filter",
        type=options.pattern,
        nargs="?",
        default="",
        help="a regular expression: run the commands that hold a match",
    )
    wanted = parser.parse_args().filter
    try:
        pages = sorted(REPOSITORY.glob("docs/*.md"))
        ran = sum(measure_again(page, wanted) for page in pages)
    except subprocess.CalledProcessError as error:
        parser.exit(1, f"error: {error}\n")
    if not ran:
        parser.error("no command matches the filter")
    return 0


if __name__ == "__main__":
    options.run_command(main)
