"""The column cache under updates, while it fills, and beside pgbench's writers."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import mean, median

from bench import options
from bench.limits.pgbench import median_with_interval
from bench.measure import ACCEL, CACHED, STOCK, Timing
from bench.postgres import (
    CACHE_ON,
    OFF_ON_AND_CACHED,
    TUNED,
    Database,
    Session,
    single_value,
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
SCANS = 10
FIRST, SLOWEST, STEADY = "first scan", "slowest scan", "steady"
MOST_WHEN_STALE = 1.1
MOST_WHEN_FILLING = 2

TURN_SECONDS = 0.2
PGBENCH_SCALE = 10


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--part", choices=PARTS, help="measure only that")
    add("--rows", type=options.positive_integer, default=500_000, help="(%(default)s)")
    add(
        "--seconds",
        type=options.positive_integer,
        default=25,
        help="for which pgbench runs (%(default)s)",
    )
    add("--chart", type=options.svg_path, metavar="FILE.svg")
    parser.set_defaults(repeats=5)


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


def summarize(trials: Sequence[Mapping[str, list[Timing]]]) -> dict[str, Timing]:
    """A scan that fills happens once, so it has no best time, and the machine drifts.

    Each is therefore taken in proportion to the scan without the cache just before it.
    """
    usual = median(timing.seconds for trial in trials for timing in trial[ACCEL])

    def scaled(name: str, number: int) -> Timing:
        pairs = [(trial[name][number], trial[ACCEL][number]) for trial in trials]
        proportion = median(own.seconds / other.seconds for own, other in pairs)
        is_wrong = any(timing.wrong for trial in trials for timing in trial[name])
        return Timing(usual * proportion, SCANS, wrong=is_wrong, checked=True)

    cached = [scaled(CACHED, number) for number in range(SCANS)]
    return {
        STOCK: scaled(STOCK, 0),
        ACCEL: scaled(ACCEL, 0),
        FIRST: cached[0],
        SLOWEST: max(cached, key=lambda timing: timing.seconds),
        STEADY: cached[-1],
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


def take_turn(session: Session, timeout: float) -> tuple[float, float]:
    """The writer's transactions a second around one report, and that one's seconds."""
    next_id = "select pg_snapshot_xmax(pg_current_snapshot())::text::bigint"
    first, start = single_value(session.connection, next_id), time.perf_counter()
    seconds, _ = session.run(PGBENCH_REPORT, timeout)
    time.sleep(max(0, TURN_SECONDS - seconds))
    count = single_value(session.connection, next_id) - first
    return count / (time.perf_counter() - start), seconds


def run_writers(database: Database, arguments: Namespace) -> None:
    """The two kinds of report take turns beside one writer, to meet the same noise."""
    progress("pgbench beside reports")
    client = database.cluster.run_client
    client("pgbench", "--initialize", f"--scale={PGBENCH_SCALE}", database.name)
    settings = {**TUNED, **dict(arguments.set)}
    turns: dict[str, list[tuple[float, float]]] = {ACCEL: [], CACHED: []}
    with (
        database.sessions(settings, OFF_ON_AND_CACHED) as sessions,
        ThreadPoolExecutor(1) as pool,
    ):
        duration = f"--time={arguments.seconds}"
        writer = pool.submit(client, "pgbench", "-n", duration, database.name)
        while not turns[ACCEL] or not writer.done():
            for name in (ACCEL, CACHED, CACHED, ACCEL):
                turns[name].append(take_turn(sessions[name], arguments.timeout))
        writer.result()
    table = Table("beside reports", "tps", "report ms", "loss", "from", "to")
    for name, own in turns.items():
        rates, reports = zip(*own, strict=True)
        pairs = zip(rates, turns[ACCEL], strict=True)
        losses = [1 - rate / other for rate, (other, _) in pairs if other > 0]
        table.row(
            name,
            f"{median(rates):,.0f}",
            f"{mean(reports) * 1000:,.1f}",
            *(median_with_interval(losses) if name == CACHED and losses else []),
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
    say()
    say("The scans' times are medians, not best times.")
