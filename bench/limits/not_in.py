"""How NOT IN slows down with ten times the rows on both sides."""

from argparse import ArgumentParser, Namespace

from bench import options
from bench.limits.growth import measure_growth
from bench.postgres import Database
from bench.report import Findings

CONDITIONS = {
    "one column": "a not in (select a from blocked)",
    "three columns": "(a, b, c) not in (select a, b, c from blocked)",
    "correlated": "a not in (select a from blocked where blocked.b = visit.b)",
    "three with 10% NULLs": "(x, y, z) not in (select x, y, z from blocked)",
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rows",
        type=options.positive_integer,
        default=20_000,
        help="on each side, in the smaller run (%(default)s)",
    )
    # Stock is quadratic here.
    parser.set_defaults(timeout=30)


def setup(schema: str, rows: int) -> list[str]:
    """x, y and z are a, b and c with NULLs, independently in each column."""
    value = f"(random() * {4 * rows})::int"
    nullable = (
        f"case when random() >= 0.1 then {source} end as {name}"
        for source, name in zip("abc", "xyz", strict=True)
    )
    generated = (
        f"select *, {', '.join(nullable)} from (select {value} as a, {value} as b,"
        f" {value} as c from generate_series(1, {rows})) as s"
    )
    return [
        f"create schema {schema}",
        "select setseed(0.5)",
        f"create table {schema}.visit as {generated}",
        # A row of NULLs alone would decide every answer without a search.
        f"create table {schema}.blocked as select * from ({generated}) as s"
        " where coalesce(x, y, z) is not null",
    ]


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    queries = {
        name: f"select count(*) from visit where {condition}"
        for name, condition in CONDITIONS.items()
    }
    measure_growth(database, arguments, findings, setup, queries, {"work_mem": "4MB"})
