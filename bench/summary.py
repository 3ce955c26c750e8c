"""Sums up a suite: the mean and the lowest ratio against each other engine."""

from statistics import geometric_mean

from bench.measure import ACCEL, CACHED, Timing, ratio
from bench.report import Table

Results = dict[str, dict[str, Timing]]  # by query, then by engine


def print_summary(results: Results) -> None:
    table = Table(
        *("geometric means", "queries", "their ms", "our ms"),
        *("mean ratio", "lowest ratio"),
        first_width=28,
    )
    engines = dict.fromkeys(name for timings in results.values() for name in timings)
    for ours in (name for name in (ACCEL, CACHED) if name in engines):
        for theirs in (name for name in engines if name not in (ours, CACHED)):
            if cells := _comparison(results, ours, theirs):
                table.row(f"{ours} vs {theirs}", *cells)


def _comparison(results: Results, ours: str, theirs: str) -> list[str]:
    """A mean covers the queries that have a ratio, and says how many those are."""
    ratios = {
        query: value
        for query, timings in results.items()
        if (value := ratio(timings.get(theirs, Timing()), timings[ours])) is not None
    }
    if not ratios:
        return []
    their_mean, our_mean = (
        geometric_mean(results[query][engine].seconds * 1000 for query in ratios)
        for engine in (theirs, ours)
    )
    bound = ">" * any(results[query][theirs].timed_out for query in ratios)
    lowest = min(ratios, key=ratios.__getitem__)
    return [
        f"{len(ratios)} of {len(results)}",
        f"{bound}{their_mean:,.1f}",
        f"{our_mean:,.1f}",
        f"{bound}{their_mean / our_mean:.2f}x",
        f"{lowest} {ratios[lowest]:.2f}x",
    ]
