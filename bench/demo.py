"""Times a few queries on generated data with join_accel off, on, and with its cache."""

import textwrap
from argparse import ArgumentParser

from bench.measure import ACCEL, CACHED, STOCK, Method, Timing
from bench.options import run_command
from bench.paths import SQL_DIRECTORY
from bench.postgres import (
    CACHE_ON,
    OFF_ON_AND_CACHED,
    TUNED,
    Database,
    benchmark_cluster,
)
from bench.report import Findings, Table, progress, ratio_cell, say, time_cell
from support.sqlfile import Query, read_sql

METHOD = Method(repeats=2, timeout=60)
SHOWN_PLAN = "star_join"


def agreement(*timings: Timing) -> str:
    if any(timing.wrong for timing in timings):
        return "DIFFER"
    return "agree" if all(timing.checked for timing in timings) else "unchecked"


def show_plan(database: Database, query: Query) -> None:
    with database.connect(TUNED) as connection:
        plan = connection.execute(f"explain (costs off) {query.text}").fetchall()
    say()
    say(f"The plan of {query.name}, with join_accel on:\n")
    say(textwrap.indent(textwrap.fill(query.text, 80), "  ") + ";\n")
    for (line,) in plan:
        say(f"  {line}")


def main() -> int:
    ArgumentParser(prog="python -m bench.demo", description=__doc__).parse_args()
    demo = read_sql(SQL_DIRECTORY / "demo.sql")
    findings = Findings()
    with benchmark_cluster("1GB", CACHE_ON) as cluster:
        say(f"PostgreSQL {cluster.major_version}, one core; see bench/sql/demo.sql")
        database = Database(cluster, cluster.create_database())
        database.load(demo.setup)
        say(database.fill_cache())
        table = Table("query", "off", "on", CACHED, "speed-up", CACHED, "rows")
        for query in demo.queries:
            progress(f"running {query.name}")
            with database.sessions(TUNED, OFF_ON_AND_CACHED) as sessions:
                timings = METHOD.measure(query.text, sessions)
            findings.record(query.name, timings)
            ours = timings[ACCEL], timings[CACHED]
            table.row(
                query.name,
                *map(time_cell, timings.values()),
                *(ratio_cell(timings[STOCK], timing) for timing in ours),
                agreement(*ours),
            )
        status = findings.conclude()
        show_plan(database, demo.query(SHOWN_PLAN))
    return status


if __name__ == "__main__":
    run_command(main)
