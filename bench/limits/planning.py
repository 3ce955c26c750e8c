"""Planning time and memory for a join of 12 tables, and for one of many partitions."""

from argparse import ArgumentParser, Namespace

from bench import options
from bench.compare import Rows
from bench.measure import ACCEL, STOCK, ratio
from bench.postgres import Database, Session
from bench.report import (
    Findings,
    Table,
    megabytes_cell,
    progress,
    ratio_cell,
    time_cell,
    verdict,
)

TABLES = 12
JOIN_TARGET = 1.3
PARTITION_TARGET = 1.5


class Planner:
    """An engine that only plans, and so has no rows to compare."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def run(self, query: str, timeout: float) -> tuple[float, Rows]:
        plan = self._session.explain(query, "summary", timeout)
        return plan["Planning Time"] / 1000, []

    def agrees(self, expected: Rows, actual: Rows) -> bool:
        return True


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--partitions",
        type=options.positive_integer,
        default=1000,
        help="on each side (%(default)s)",
    )
    parser.set_defaults(repeats=10)


def setup(partitions: int) -> list[str]:
    links = ", ".join(f"g % {2000 * n} as k{n}" for n in range(1, TABLES))
    statements = []
    for n in range(TABLES):
        statements += [
            f"create table t{n} as select g as id, g % 100 as v, {links}"
            f" from generate_series(1, {2000 * n or 200000}) as s(g)",
            f"alter table t{n} add primary key (id)",
        ]
    for side in ("a", "b"):
        statements += [
            f"create table {side} (id int, v int) partition by hash (id)",
            f"do $$ begin for r in 0..{partitions - 1} loop execute format("
            f"'create table {side}_%s partition of {side} for values with"
            f" (modulus {partitions}, remainder %s)', r, r); end loop; end $$",
            f"insert into {side} select g, g % 100"
            f" from generate_series(1, {500 * partitions}) as s(g)",
        ]
    return statements


def join_of_tables(*, star: bool) -> str:
    joins = (
        f"join t{n} on t{n}.id = t{0 if star else n - 1}.k{n}" for n in range(1, TABLES)
    )
    return f"select t1.v, sum(t0.v) from t0 {' '.join(joins)} group by t1.v"


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    database.load(setup(arguments.partitions))
    # By default the planner searches the orders of only eight tables at a time.
    exhaustive = {"join_collapse_limit": TABLES, "geqo": "off"}
    partitioned = "select sum(a.v + b.v) from a join b using (id)"
    cases: list[tuple[str, str, dict[str, object], float]] = [
        (f"{TABLES} tables, chain", join_of_tables(star=False), {}, JOIN_TARGET),
        (f"{TABLES} tables, star", join_of_tables(star=True), {}, JOIN_TARGET),
        ("star, every order", join_of_tables(star=True), exhaustive, JOIN_TARGET),
        (f"{arguments.partitions:,} partitions", partitioned, {}, PARTITION_TARGET),
    ]
    table = Table(
        *("planning", STOCK, ACCEL, "ratio", "at most", ""),
        *("stock MB", "accel MB", "ratio", ""),
    )
    for name, query, settings, target in cases:
        progress(name)
        with database.sessions(settings | dict(arguments.set)) as sessions:
            planners = {engine: Planner(each) for engine, each in sessions.items()}
            timings = options.method_of(arguments).measure(query, planners)
        findings.record(name, timings)
        slowdown = ratio(timings[ACCEL], timings[STOCK])
        stock, accel = sessions[STOCK].peak_bytes, sessions[ACCEL].peak_bytes
        memory = accel / stock if stock and accel else None
        table.row(
            name,
            *map(time_cell, timings.values()),
            ratio_cell(timings[ACCEL], timings[STOCK]),
            f"{target}x",
            verdict(slowdown is not None and slowdown <= target),
            megabytes_cell(stock),
            megabytes_cell(accel),
            *((f"{memory:.2f}x", verdict(memory <= target)) if memory else ()),
        )
