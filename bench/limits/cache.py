"""The column cache under updates, while it fills, and beside pgbench's writers."""

import re
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import mean, median

from bench import options
from bench.measure import ACCEL, CACHED, STOCK, Timing
from bench.postgres import (
    CACHE_ON,
    OFF_ON_AND_CACHED,
    TUNED,
    Database,
    Session,
)
from bench.report import Findings, Table, progress, ratio_cell, say, time_cell, verdict

PARTS = ("updates", "fills", "writers")
PERCENTS_UPDATED = (0, 0.1, 1, 10, 100)

# About 60 rows to a page.
SALES = """
    create table original as select g as id, date '2020-01-01' + g / 1000 as day,
        abs(hashint4(g)) % 50000 as customer, 1 + abs(hashint4(-g)) % 50 as quantity,
        (abs(hashint8(g + 7)) % 100000 / 100.0)::numeric(12, 2) as price,
        (array['delivered', 'returned', 'on its way'])[1 + abs(hashint4(g + 1)) % 3]
            as status,
        md5(g::text) || md5((-g)::text) as note
    from generate_series(1, {rows}) g"""
REPORT = "select status, count(*), sum(price * quantity) from sale group by 1"
FILLING_QUERIES = {
    "one integer": "select sum(quantity) from sale",
    "the report": REPORT,
    "unique strings": "select count(*) from sale where note like 'ab%'",
}
PGBENCH_REPORT = "select bid, count(*), sum(abalance) from pgbench_accounts group by 1"

# Enough for the cache to fill or refresh itself, and be read a few times.
SCANS = 12
FIRST, SLOWEST, STEADY = "first scan", "slowest scan", "steady"
MOST_WHEN_STALE = 1.1
MOST_WHEN_FILLING = 2

REPORTS_PER_SECOND = 5
PGBENCH_SCALE = 10


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--part", choices=PARTS, help="measure only that")
    add("--rows", type=options.positive_integer, default=10**6, help="(%(default)s)")
    add(
        "--seconds",
        type=options.positive_integer,
        default=2,
        help="for each run of pgbench (%(default)s)",
    )
    add("--chart", type=options.svg_path, metavar="FILE.svg")


def time_scans(
    sessions: Mapping[str, Session], query: str, timeout: float
) -> dict[str, list[Timing]]:
    """Stock goes first, so it pays for the hints and pruning that any scan would."""
    _, expected = sessions[STOCK].run(query, timeout)
    series: dict[str, list[Timing]] = {name: [] for name in sessions}
    for number in range(SCANS):
        for name in sessions if number == 0 else (ACCEL, CACHED):
            seconds, rows = sessions[name].run(query, timeout)
            is_wrong = not sessions[name].agrees(expected, rows)
            series[name].append(Timing(seconds, SCANS, wrong=is_wrong, checked=True))
    return series


def best(timings: Sequence[Timing]) -> Timing:
    return min(timings, key=lambda timing: (not timing.wrong, timing.seconds))


def summarize(trials: Sequence[Mapping[str, list[Timing]]]) -> dict[str, Timing]:
    """Each scan has its best time of all trials.  Without the cache, the median counts."""
    series = {
        name: [best(same) for same in zip(*(t[name] for t in trials), strict=True)]
        for name in trials[0]
    }
    return {
        STOCK: best(series[STOCK]),
        ACCEL: sorted(series[ACCEL], key=lambda t: t.seconds)[SCANS // 2],
        FIRST: series[CACHED][0],
        SLOWEST: max(series[CACHED], key=lambda t: (t.wrong, t.seconds)),
        STEADY: best(series[CACHED][-2:]),
    }


def measure(
    database: Database, arguments: Namespace, setup: Sequence[str], query: str
) -> dict[str, Timing]:
    trials = []
    with database.sessions(
        {**TUNED, **dict(arguments.set)}, OFF_ON_AND_CACHED
    ) as sessions:
        for _ in range(arguments.repeats):
            database.execute(setup)
            trials.append(time_scans(sessions, query, arguments.timeout))
    return summarize(trials)


def table_of_scans(heading: str) -> Table:
    ratios = ("first/accel", "slowest/accel")
    return Table(heading, STOCK, ACCEL, FIRST, SLOWEST, STEADY, *ratios, "")


def print_scans(table: Table, label: str, timings: Mapping[str, Timing]) -> None:
    seconds = {name: timing.seconds for name, timing in timings.items()}
    is_met = max(seconds[FIRST], seconds[STEADY]) <= MOST_WHEN_STALE * seconds[ACCEL]
    is_met &= seconds[SLOWEST] <= min(
        MOST_WHEN_FILLING * seconds[ACCEL], seconds[STOCK]
    )
    table.row(
        label,
        *map(time_cell, timings.values()),
        *(ratio_cell(timings[scan], timings[ACCEL]) for scan in (FIRST, SLOWEST)),
        verdict(is_met),
    )


def fresh_sales() -> list[str]:
    return [
        "drop table if exists sale",
        "create table sale as table original",
        "vacuum analyze sale",
    ]


def run_updates(database: Database, arguments: Namespace, findings: Findings) -> None:
    table = table_of_scans("rows updated")
    results = {}
    for percent in PERCENTS_UPDATED:
        label = f"{percent}%"
        setup = [
            *fresh_sales(),
            "select join_accel_cache_fill('sale', '{status, price, quantity}')",
            "update sale set quantity = quantity + 1"
            f" where abs(hashint4(id + 3)) % 1000 < {percent * 10}",
        ]
        results[label] = measure(database, arguments, setup, REPORT)
        findings.record(label, results[label])
        print_scans(table, label, results[label])
    if arguments.chart:
        from bench.charts import draw_lines  # matplotlib is needed only here

        names = {ACCEL: "no cache", FIRST: FIRST, SLOWEST: SLOWEST, STEADY: STEADY}
        lines = {
            label: {name: timings[key] for key, name in names.items()}
            for label, timings in results.items()
        }
        title = f"A report on {arguments.rows:,} cached rows, one core"
        draw_lines(arguments.chart, title, "rows updated since the fill", lines)


def run_fills(database: Database, arguments: Namespace, findings: Findings) -> None:
    database.execute(fresh_sales())
    table = table_of_scans("from an empty cache")
    for label, query in FILLING_QUERIES.items():
        timings = measure(
            database, arguments, ["select join_accel_cache_drop()"], query
        )
        findings.record(label, timings)
        print_scans(table, label, timings)
    database.execute(["drop table original"])
    say(database.fill_cache())


def write_beside_reports(
    database: Database, session: Session, arguments: Namespace
) -> tuple[float, float]:
    """Transactions a second, and the mean seconds of a report."""
    command = ["pgbench", "--no-vacuum", f"--time={arguments.seconds}", database.name]
    reports = []
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(database.cluster.run_client, *command)
        while not reports or not writer.done():
            reports.append(session.run(PGBENCH_REPORT, arguments.timeout)[0])
            time.sleep(max(0, 1 / REPORTS_PER_SECOND - reports[-1]))
    return float(re.findall(r"tps = ([\d.]+)", writer.result())[0]), mean(reports)


def run_writers(database: Database, arguments: Namespace) -> None:
    progress("loading pgbench's tables")
    database.cluster.run_client(
        "pgbench", "--initialize", f"--scale={PGBENCH_SCALE}", database.name
    )
    results: dict[str, list[tuple[float, float]]] = {ACCEL: [], CACHED: []}
    with database.sessions(
        {**TUNED, **dict(arguments.set)}, OFF_ON_AND_CACHED
    ) as sessions:
        for _ in range(arguments.repeats):
            for name in (ACCEL, CACHED, CACHED, ACCEL):
                progress(f"pgbench beside reports, {name}")
                results[name].append(
                    write_beside_reports(database, sessions[name], arguments)
                )
    table = Table("beside reports", "tps", "least", "most", "report ms")
    for name, runs in results.items():
        rates, reports = zip(*runs, strict=True)
        table.row(
            name,
            *(f"{pick(rates):,.0f}" for pick in (median, min, max)),
            f"{mean(reports) * 1000:,.1f}",
        )


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    parts = [arguments.part] if arguments.part else PARTS
    database.cluster.restart({**CACHE_ON, "synchronous_commit": "on"})
    database.execute(["create extension join_accel", SALES.format(rows=arguments.rows)])
    if "updates" in parts:
        run_updates(database, arguments, findings)
    if "fills" in parts:
        run_fills(database, arguments, findings)
    if "writers" in parts:
        run_writers(database, arguments)
