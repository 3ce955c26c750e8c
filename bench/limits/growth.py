"""Running a query on two sets of tables, of which one has ten times the rows."""

from argparse import Namespace
from collections.abc import Callable, Mapping

from bench import options
from bench.measure import ACCEL, STOCK, ratio
from bench.postgres import TUNED, Database
from bench.report import (
    Findings,
    Table,
    megabytes_cell,
    progress,
    ratio_cell,
    time_cell,
    verdict,
)
from support.cluster import Settings

GROWTH = 10
TARGET = 15


def measure_growth(
    database: Database,
    arguments: Namespace,
    findings: Findings,
    setup: Callable[[str, int], list[str]],
    queries: Mapping[str, str],
    settings: Settings,
) -> None:
    """The setup makes a schema of the given name, with so many rows in each table."""
    sizes = {"small": arguments.rows, "large": arguments.rows * GROWTH}
    database.load(line for size in sizes.items() for line in setup(*size))
    method = options.method_of(arguments)
    table = Table(
        "rows a side",
        *(f"{name} {rows:,}" for name in ("stock", "accel") for rows in sizes.values()),
        *("accel grows", "at most", "", "accel MB"),
    )
    for name, query in queries.items():
        results = []
        for schema, rows in sizes.items():
            progress(f"{name}, {rows:,} rows")
            chosen = {**TUNED, **settings, "search_path": schema, **dict(arguments.set)}
            with database.sessions(chosen) as sessions:
                results.append(method.measure(query, sessions))
            findings.record(f"{name}, {rows:,} rows", results[-1])
        small, large = (timings[ACCEL] for timings in results)
        growth = ratio(large, small)
        table.row(
            name,
            *(time_cell(each[engine]) for engine in (STOCK, ACCEL) for each in results),
            ratio_cell(large, small),
            f"{TARGET}x",
            verdict(large.valid and growth is not None and growth <= TARGET),
            megabytes_cell(sessions[ACCEL].peak_bytes),
        )
