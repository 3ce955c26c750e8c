"""Prints progress, tables and what went wrong."""

import shutil
import sys
from collections.abc import Mapping

from bench.measure import Timing, ratio

ERASE_LINE = "\r\033[K"
LEGEND = "Best times in ms.  * ran only once   ! other rows than stock   > timed out"


def progress(message: str) -> None:
    """One line on stderr, which a terminal overwrites."""
    line = " ".join(message.split())[: shutil.get_terminal_size().columns - 4]
    if sys.stderr.isatty():
        print(f"{ERASE_LINE}{line} ", end="", file=sys.stderr, flush=True)
    else:
        print(f"# {line}", file=sys.stderr, flush=True)


def say(line: str = "") -> None:
    if sys.stderr.isatty():
        print(ERASE_LINE, end="", file=sys.stderr, flush=True)
    print(line, flush=True)


class Table:
    """Prints each row as soon as it is measured, in Markdown."""

    def __init__(self, *headings: str, first_width: int = 24) -> None:
        self._widths = [first_width, *(max(len(text), 9) for text in headings[1:])]
        say()
        self.row(*headings)
        label_rule, *rules = ("-" * width for width in self._widths)
        self.row(label_rule, *(rule[1:] + ":" for rule in rules))

    def row(self, label: str, *cells: str) -> None:
        padded = map(str.rjust, cells, self._widths[1:])
        say(f"| {' | '.join([label.ljust(self._widths[0]), *padded])} |")


def time_cell(timing: Timing) -> str:
    if timing.error is not None:
        return "failed"
    if timing.runs == 0 and not timing.timed_out:
        return "-"
    prefix = "!" if timing.wrong else ">" if timing.timed_out else ""
    digits = sum(timing.seconds < limit for limit in (0.1, 0.01, 0.001))
    return f"{prefix}{'*' * (timing.runs == 1)}{timing.seconds * 1000:,.{digits}f}"


def ratio_cell(slower: Timing, faster: Timing) -> str:
    value = ratio(slower, faster)
    return "-" if value is None else f"{'>' * slower.timed_out}{value:,.2f}x"


def megabytes_cell(size: int | None) -> str:
    return "-" if size is None else f"{size / 2**20:,.1f}"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


class Findings:
    """Wrong rows, errors and timeouts.  Those of a peer do not fail the benchmark."""

    def __init__(self, peers: tuple[str, ...] = ()) -> None:
        self._peers = peers
        self._notes: list[str] = []
        self._timed = False
        self._failed = False

    def record(self, label: str, timings: Mapping[str, Timing]) -> None:
        self._timed = True
        for name, timing in timings.items():
            if note := _note(timing):
                self._notes.append(f"{label}: {name} {note}")
            self._failed |= timing.faulty and name not in self._peers

    def conclude(self) -> int:
        """Prints them, and returns the exit status."""
        if self._timed:
            say()
            say(LEGEND)
        for note in self._notes:
            say(note)
        return int(self._failed)


def _note(timing: Timing) -> str | None:
    if timing.error is not None:
        return f"failed: {timing.error}"
    if timing.wrong:
        return "returned other rows than stock"
    if timing.timed_out:
        return f"timed out after {timing.seconds:g} s"
    return None if timing.checked else "is unchecked: stock gave no rows to compare"
