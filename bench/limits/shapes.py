"""How joins without a plain equality, and subqueries, grow with ten times the rows."""

from argparse import ArgumentParser, Namespace

from bench import options
from bench.limits.growth import measure_growth
from bench.postgres import Database
from bench.report import Findings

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
    measure_growth(database, arguments, findings, setup, SHAPES, {})
