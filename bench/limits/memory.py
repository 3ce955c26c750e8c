"""The private and shared memory of joins and groupings far larger than work_mem."""

from argparse import ArgumentParser, Namespace
from itertools import product

from bench import options
from bench.measure import ACCEL, Timing
from bench.plans import has_accelerated_join
from bench.postgres import OFF, TUNED, Database, processes
from bench.report import Findings, Table, megabytes_cell, progress, say, verdict
from support.memory import PeakParallelMemory

MB = 2**20
WORK_MEM_MB = (4, 256)
HASH_MEM_MULTIPLIER = 2
CONSTANT = 4 * MB

JOIN = "select count(*), sum(v), sum(w) from fact f {} join big b on f.sparse = {}"
QUERIES = {
    "join": JOIN.format("inner", "b.sparse"),
    # The planner expects 0.5% to pass the first condition, and a third each other.
    "estimate 1,800x too low": JOIN.format(
        "inner", "b.sparse and w / 100 = 0 and w + 1 > 0 and w + 2 > 0"
    ),
    "one key, full join": JOIN.format("full", "b.hot"),
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scale",
        type=options.positive_number,
        default=10,
        help="times the size of join_large (%(default)s)",
    )


def setup(scale: float) -> list[str]:
    facts, keys = round(5_000_000 * scale), round(2_000_000 * scale)
    return [
        f"create table fact as select g::bigint * 7919317 % {keys} * 1000003 as sparse,"
        f" g % 1000 as v from (select generate_series(1, {facts}) as g) s",
        "create table big as select g::bigint * 1000003 as sparse, g % 97 as w,"
        f" 1000003::bigint as hot from (select generate_series(1, {keys}) as g) s",
    ]


def is_within(peak: PeakParallelMemory, limit: int, count: int) -> bool:
    """A shared table may hold the sum of the processes' limits."""
    private = max(peak.growth or 0, peak.worker_growth)
    return (
        private <= limit + CONSTANT and peak.shared_growth <= count * limit + CONSTANT
    )


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    database.load(setup(arguments.scale))
    table = Table("query", "processes", "limit", "leader", "worker", "shared", "")
    for name, query in QUERIES.items():
        progress(name)
        with database.connect({**TUNED, **OFF, "work_mem": "2GB"}) as connection:
            expected = connection.execute(query).fetchall()
        for work_mem, count in product(WORK_MEM_MB, (1, 2)):
            limit = work_mem * HASH_MEM_MULTIPLIER * MB
            settings = {**TUNED, **processes(count), **dict(arguments.set)}
            settings["work_mem"] = f"{work_mem}MB"
            with database.sessions(settings) as sessions:
                session = sessions[ACCEL]
                plan = session.explain(query, "costs off", arguments.timeout)["Plan"]
                with PeakParallelMemory(session.connection.info.backend_pid) as peak:
                    seconds, rows = session.run(query, arguments.timeout)
            wrong = not session.agrees(expected, rows)
            findings.record(
                name, {ACCEL: Timing(seconds, 1, wrong=wrong, checked=True)}
            )
            sizes = (limit, peak.growth, peak.worker_growth, peak.shared_growth)
            table.row(
                name,
                str(count),
                *map(megabytes_cell, sizes),
                verdict(is_within(peak, limit, count))
                if has_accelerated_join(plan)
                else "not accelerated",
            )
    say("The peak growth in MB.")
