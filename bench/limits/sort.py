"""Sorting a large table by keys of several types, in memory and with files."""

from argparse import ArgumentParser, Namespace

from bench import options
from bench.measure import ACCEL, STOCK, Engine
from bench.peers import DUCKDB, peers_with_copy
from bench.postgres import TUNED, Database
from bench.report import Findings, Table, progress, ratio_cell, time_cell
from support.sqlfile import Query

# Each is distinct in every row, so that the last row is the same in every engine.
KEYS = {
    "integer": "scattered::int",
    "timestamp": "timestamp '2020-01-01' + scattered * interval '70 ms'",
    "numeric": "(scattered / 100.0)::numeric(12, 2)",
    "icu_text": 'left(md5(scattered::text), 16) collate "en-x-icu"',
}
WORK_MEM = ["2GB", "4MB"]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rows",
        type=options.positive_integer,
        default=10_000_000,
        help="(%(default)s)",
    )


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    rows = arguments.rows
    database.load(
        f"create table by_{name} as select id, {key} as k"
        f" from generate_series(1, {rows}) id,"
        " lateral (select id * 1103515245::int8 % 2147483647 scattered) s"
        for name, key in KEYS.items()
    )
    queries = [
        Query(name, f"select id, k from by_{name} order by k offset {rows - 1}")
        for name in KEYS
    ]
    table = Table("key", "work_mem", STOCK, ACCEL, DUCKDB, "speed-up", f"vs {DUCKDB}")
    with peers_with_copy([DUCKDB], database, queries, 1) as peers:
        for query, work_mem in ((q, each) for q in queries for each in WORK_MEM):
            progress(query.name)
            settings = {**TUNED, "work_mem": work_mem, **dict(arguments.set)}
            with database.sessions(settings) as sessions:
                engines: dict[str, Engine] = {**sessions, **peers}
                timings = options.method_of(arguments).measure(query.text, engines)
            findings.record(query.name, timings)
            table.row(
                query.name,
                work_mem,
                *(time_cell(timings[name]) for name in (STOCK, ACCEL, DUCKDB)),
                *(
                    ratio_cell(timings[name], timings[ACCEL])
                    for name in (STOCK, DUCKDB)
                ),
            )
