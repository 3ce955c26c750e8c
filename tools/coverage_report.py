"""Sums the line counts that the tests left under build/coverage."""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from support.installation import REPOSITORY, Installation, run

COVERAGE = REPOSITORY / "build" / "coverage"


def count_files() -> list[Path]:
    """Not those of the older server in the test of pg_upgrade, whose lines differ."""
    tested = f"pg{Installation(COVERAGE).major_version}-"
    return [
        data
        for data in COVERAGE.rglob("*.gcda")
        if not (build := data.relative_to(COVERAGE).parts[1]).startswith("pg")
        or build.startswith(tested)
    ]


def line_counts() -> dict[Path, Counter[int]]:
    counts: dict[Path, Counter[int]] = defaultdict(Counter)
    for data in count_files():
        report = json.loads(run(["gcov", "--json-format", "--stdout", data]))
        for file in report["files"]:
            path = Path(report["current_working_directory"], file["file"]).resolve()
            if path.is_relative_to(REPOSITORY / "src"):
                for line in file["lines"]:
                    counts[path][line["line_number"]] += line["count"]
    return counts


def print_share(name: object, missed: int, lines: int) -> None:
    print(f"{1 - missed / lines:7.1%} {lines - missed:6} of {lines:<6} {name}")


def main() -> None:
    counts = line_counts()
    if not counts:
        sys.exit("The tests left no coverage counts.")
    uncovered = []
    for path, lines in sorted(counts.items()):
        name = path.relative_to(REPOSITORY)
        text = path.read_text().splitlines()
        missed = sorted(number for number, count in lines.items() if count == 0)
        uncovered += [f"{name}:{number}:{text[number - 1]}\n" for number in missed]
        print_share(name, len(missed), len(lines))
    print_share("total", len(uncovered), sum(map(len, counts.values())))
    (COVERAGE / "uncovered.txt").write_text("".join(uncovered))
    print("The lines that never ran are in build/coverage/uncovered.txt.")


if __name__ == "__main__":
    main()
