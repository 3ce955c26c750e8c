"""How long a query runs on after its statement_timeout, in each kind of work."""

import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from bench import options
from bench.measure import ACCEL, STOCK, QueryTimeout
from bench.paths import WORKLOAD_DIRECTORY
from bench.plans import Node, is_gather, walk
from bench.postgres import TUNED, Database, Session
from bench.report import Findings, Table, progress, say, verdict
from support.sqlfile import Query, read_sql

TARGET_MS = 100
LONGEST_SECONDS = 2
MOMENTS = [tenth / 10 for tenth in range(1, 10)]  # of the query's duration

LONG_PLANNING = WORKLOAD_DIRECTORY / "never_slower" / "planning.sql"

SELF_JOIN = "select count(*), sum(a.v + b.v) from large a join large b using (k)"
PHASES = [
    Query(
        "build",
        "select sum(v) from large join overestimated() as probe (k) using (k)",
        settings={"work_mem": "1GB"},
    ),
    Query(
        "a hot key's run",
        "select count(*) from hot a join hot b on a.k = b.k and a.v + b.v < 0",
    ),
    Query("spilling", SELF_JOIN, settings={"work_mem": "1MB"}),
    Query(
        "a null-safe key",
        "select count(*) from hot a join hot b"
        " on a.k is not distinct from b.k and a.v + b.v < 0",
    ),
    Query(
        "the arms of an OR",
        "select count(*) from large a join large b on a.k = b.k or a.k = b.v",
    ),
    Query(
        "a range",
        "select count(*) from large a join large b on a.k between b.k - 9 and b.k",
    ),
    Query("all pairs", "select count(*) from hot a join hot b on a.v + b.v < 0"),
    Query(
        "an unnested subquery",
        "select sum((select count(*) from large b where b.k = a.k)) from large a",
        settings={"work_mem": "16MB"},
    ),
    Query(
        "a sort in memory",
        "select * from large order by v, k desc offset 1e9",
        settings={"work_mem": "1GB"},
    ),
    Query(
        "a sort with files",
        "select * from large order by k::text offset 1e9",
        settings={"work_mem": "1MB"},
    ),
    Query(
        "one large partition",
        "select max(s) from (select sum(v) over () s from large) w",
        settings={"work_mem": "1MB"},
    ),
    Query("one large group", "select cardinality(array_agg(k order by v)) from large"),
    Query(
        "grouping sets", "select count(*) from large group by cube (k, v) offset 1e9"
    ),
    Query(
        "a set operation",
        "select k from large except all select v from large offset 1e9",
    ),
    Query(
        "waiting for workers",
        SELF_JOIN,
        settings={
            "max_parallel_workers_per_gather": "2",
            "parallel_leader_participation": "off",
            "parallel_setup_cost": "0",
            "min_parallel_table_scan_size": "0",
        },
    ),
]
REPLACED_NODES = {"Aggregate", "Hash Join", "Nested Loop", "SetOp", "Sort", "WindowAgg"}
# Another join method would not have the phase.
HASH_JOIN_ONLY = {
    "enable_mergejoin": "off",
    "enable_nestloop": "off",
    "join_accel.force": "on",
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rows",
        type=options.positive_integer,
        default=5_000_000,
        help="of the large table (%(default)s)",
    )


def setup(rows: int) -> list[str]:
    return [
        "create table large as select g::bigint * 1000003 as k, g % 1000 as v"
        f" from generate_series(1, {rows}) as s(g)",
        f"create table hot as select 1 as k, v from large limit {rows // 5}",
        # The planner builds on the other side, and then nothing is left to probe.
        "create function overestimated() returns setof bigint rows 1000000000"
        " language plpgsql as 'begin return next 1000003; end'",
    ]


def overshoots_ms(session: Session, query: str) -> list[float]:
    """One for each moment at which the query was still running."""
    duration: float = LONGEST_SECONDS
    for _ in range(2):  # the first run is cold
        with suppress(QueryTimeout):
            duration = min(duration, session.run(query, LONGEST_SECONDS)[0])
    overshoots = []
    for timeout in (duration * moment for moment in MOMENTS):
        start = time.perf_counter()
        with suppress(QueryTimeout):
            session.run(query, timeout)
        # A query that ignores the timeout and finishes late counts too.
        if (late := time.perf_counter() - start - timeout) > 0:
            overshoots.append(late * 1000)
    return overshoots


def is_accelerated_whole(plan: Node) -> bool:
    """Leaving aside the subqueries that an apply keeps for its first calls."""
    return plan["Node Type"] not in REPLACED_NODES and all(
        is_accelerated_whole(child)
        for child in plan.get("Plans", [])
        if child["Parent Relationship"] != "SubPlan"
    )


def row(name: str, late: dict[str, list[float]], flaw: str | None = None) -> list[str]:
    """A flaw in the plan takes the verdict's place."""
    outcome = flaw or verdict(bool(late[ACCEL]) and max(late[ACCEL]) <= TARGET_MS)
    worst = (f"{max(each):.1f}" if each else "-" for each in late.values())
    return [name, *worst, str(len(late[ACCEL])), str(TARGET_MS), outcome]


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    planning = read_sql(LONG_PLANNING)
    database.load([*setup(arguments.rows), *planning.setup])
    table = Table("phase", STOCK, ACCEL, "cancels", "target", "", first_width=30)
    for query in planning.queries:
        progress(query.name)
        with database.sessions({**TUNED, **dict(arguments.set)}) as sessions:
            late = {n: overshoots_ms(s, query.text) for n, s in sessions.items()}
        table.row(*row(query.name, late))
    for phase in PHASES:
        progress(phase.name)
        settings = {**TUNED, **HASH_JOIN_ONLY, **phase.settings, **dict(arguments.set)}
        with database.sessions(settings) as sessions:
            plan = sessions[ACCEL].explain(phase.text, "costs off", arguments.timeout)
            late = {n: overshoots_ms(s, phase.text) for n, s in sessions.items()}
        wants_workers = "parallel_leader_participation" in phase.settings
        flaw = None
        if not is_accelerated_whole(plan["Plan"]):
            flaw = "not accelerated"
        elif wants_workers and not any(map(is_gather, walk(plan["Plan"]))):
            flaw = "not parallel"
        table.row(*row(phase.name, late, flaw))
    say("The worst delay in ms, over timeouts spread across the query's run.")
