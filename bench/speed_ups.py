"""Speed-ups against their targets, and what sums them up."""

import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bench.measure import ACCEL, STOCK, Timing, ratio
from support.sqlfile import Query

TARGET_WITH_DEFAULTS = 3


@dataclass(frozen=True)
class SpeedUp:
    query: str
    ratio: float  # 0 after an error, wrong rows or our timeout
    target: float | None

    @staticmethod
    def of(query: Query, timings: Mapping[str, Timing], *, defaults: bool) -> "SpeedUp":
        target = query.target
        if target is not None and defaults:
            target = min(target, TARGET_WITH_DEFAULTS)
        return SpeedUp(query.name, ratio(timings[STOCK], timings[ACCEL]) or 0, target)

    @property
    def met(self) -> bool:
        return self.ratio > 0 and self.ratio >= (self.target or 0)


def slowest(speed_ups: Iterable[SpeedUp]) -> SpeedUp:
    return min(speed_ups, key=lambda each: each.ratio)


def geometric_mean(speed_ups: Iterable[SpeedUp]) -> float:
    """Over the queries that have a ratio."""
    ratios = [each.ratio for each in speed_ups if each.ratio > 0]
    return statistics.geometric_mean(ratios) if ratios else math.nan
