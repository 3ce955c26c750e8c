"""The method that every benchmark shares.

The engines take turns, so that a change in the machine's load meets them all.  One
round warms the caches, several more follow, and the best time counts.  A short query
gets many rounds, since its best time is easily missed.  The result of every run is
compared with that of the first engine, which is stock PostgreSQL.
"""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from bench.compare import Rows

STOCK = "stock"
ACCEL = "join_accel"
CACHED = "with cache"

MOST_ROUNDS = 2000


class QueryTimeout(Exception):
    pass


class QueryFailed(Exception):
    pass


class Engine(Protocol):
    def run(self, query: str, timeout: float) -> tuple[float, Rows]:
        """Seconds taken and the rows; raises QueryTimeout or QueryFailed."""

    def agrees(self, expected: Rows, actual: Rows) -> bool: ...


@dataclass
class Timing:
    seconds: float = math.inf  # after a timeout, a lower bound
    runs: int = 0
    timed_out: bool = False
    error: str | None = None
    wrong: bool = False
    checked: bool = False

    @property
    def finished(self) -> bool:
        return self.runs > 0 and self.error is None

    @property
    def faulty(self) -> bool:
        return self.wrong or self.error is not None

    @property
    def valid(self) -> bool:
        return self.finished and not self.wrong


@dataclass(frozen=True)
class Method:
    repeats: int = 3
    slow: float = 10  # seconds beyond which a run is not repeated
    timeout: float = 300
    least_seconds: float = 0  # for which the rounds go on, beyond the repeats

    def measure(self, query: str, engines: Mapping[str, Engine]) -> dict[str, Timing]:
        timings = {name: Timing() for name in engines}
        order = list(engines)
        reference = order[0]
        expected: Rows | None = None
        for _ in self._rounds():
            for name in order:
                engine, timing = engines[name], timings[name]
                rows = self._run_once(engine, query, timing)
                if name == reference and expected is None:
                    expected = rows
                if rows is not None and expected is not None:
                    timing.checked = True
                    timing.wrong |= not engine.agrees(expected, rows)
            # The first place follows another engine, and finds the CPU's caches cold.
            order[:2] = reversed(order[:2])
        return timings

    def _rounds(self) -> Iterator[int]:
        end = time.monotonic() + self.least_seconds
        for number in range(1 + max(self.repeats, MOST_ROUNDS)):
            if number > self.repeats and time.monotonic() >= end:
                return
            yield number

    def _run_once(self, engine: Engine, query: str, timing: Timing) -> Rows | None:
        too_slow = timing.runs > 0 and timing.seconds > self.slow
        if too_slow or timing.timed_out or timing.error is not None:
            return None
        try:
            seconds, rows = engine.run(query, self.timeout)
        except QueryTimeout:
            timing.timed_out = timing.runs == 0
            timing.seconds = min(timing.seconds, self.timeout)
            return None
        except QueryFailed as error:
            timing.error = str(error).strip().partition("\n")[0]
            return None
        timing.seconds = min(timing.seconds, seconds)
        timing.runs += 1
        return rows


def ratio(slower: Timing, faster: Timing) -> float | None:
    """How many times as fast the second is: at least that, if the first timed out."""
    if faster.valid and (slower.valid or slower.timed_out):
        return slower.seconds / faster.seconds
    return None
