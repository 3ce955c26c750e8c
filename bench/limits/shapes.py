"""How joins without a plain equality, and subqueries, grow with ten times the rows."""

from argparse import ArgumentParser, Namespace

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

GROWTH = 10
TARGET = 15

JOIN = "select count(*), sum(a.v + b.v) from a join b on "
OF_ROW = "from b where b.k = a.k"
SHAPES = {
    "null-safe": JOIN + "a.k is not distinct from b.k",
    "OR": JOIN + "a.k = b.k or a.id = b.k",
    "band": JOIN + "a.id between b.k and b.k + 2",
    "overlap": JOIN + "int4range(a.id, a.id + 2) && int4range(b.id, b.id + b.v % 3)",
    "aggregate subquery": f"select sum((select count(*) {OF_ROW})) from a",
    "single-row subquery": "select sum((select v from b where b.id = a.k)) from a",
    "lateral": "select sum(l.v) from a, lateral"
    f" (select v {OF_ROW} order by id limit 2) l",
    "as-of": "select sum(l.v) from a, lateral"
    " (select v from b where b.id <= a.k order by id desc limit 1) l",
    "CTE": "with c as materialized (table b)"
    " select count(*) from c join c d on c.id = d.k",
    "delete using": "delete from a using b where b.k = a.id and a.v + b.v = 0",
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rows",
        type=options.positive_integer,
        default=50_000,
        help="of each table, in the smaller run (%(default)s)",
    )
    # Stock is quadratic here.
    parser.set_defaults(timeout=5)


def setup(schema: str, rows: int) -> list[str]:
    generated = (
        f"select id, nullif((random() * {rows})::int, 7) as k, id % 1000 as v"
        f" from generate_series(1, {rows}) as id"
    )
    tables = [f"create table {schema}.{name} as {generated}" for name in "ab"]
    return [f"create schema {schema}", "select setseed(0.5)", *tables]


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    sizes = {"small": arguments.rows, "large": arguments.rows * GROWTH}
    database.load(line for size in sizes.items() for line in setup(*size))
    method = options.method_of(arguments)
    table = Table(
        "rows a table",
        f"{STOCK} {sizes['small']:,}",
        *(f"accel {rows:,}" for rows in sizes.values()),
        *("accel grows", "at most", "", "accel MB"),
    )
    for name, query in SHAPES.items():
        results = []
        for schema, rows in sizes.items():
            progress(f"{name}, {rows:,} rows")
            settings = {**TUNED, "search_path": schema, **dict(arguments.set)}
            with database.sessions(settings) as sessions:
                results.append(method.measure(query, sessions))
            findings.record(f"{name}, {rows:,} rows", results[-1])
        small, large = (timings[ACCEL] for timings in results)
        growth = ratio(large, small)
        table.row(
            name,
            *map(time_cell, (results[0][STOCK], small, large)),
            ratio_cell(large, small),
            f"{TARGET}x",
            verdict(large.valid and growth is not None and growth <= TARGET),
            megabytes_cell(sessions[ACCEL].peak_bytes),
        )
