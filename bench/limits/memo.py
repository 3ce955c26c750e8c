"""What the memo gains on values that repeat, and costs on values that do not."""

from argparse import ArgumentParser, Namespace

from bench import options
from bench.measure import ACCEL, STOCK, ratio
from bench.postgres import Database
from bench.report import Findings, Table, progress, ratio_cell, time_cell, verdict

WITHOUT_MEMO = "no memo"
MOST_SLOWDOWN = 1.05
VALUES = {"few": 100, "many": 50_000, "distinct": None}
EXPRESSIONS = ["reverse({})", "md5({})", "{} ~ '[0-9]7$'"]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rows", type=options.positive_integer, default=500_000, help="(%(default)s)"
    )
    parser.set_defaults(repeats=9)


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    rows = arguments.rows
    columns = ", ".join(
        f"'/products/' || g * 7919::int8 % {count or rows} as \"{name}\""
        for name, count in VALUES.items()
    )
    database.load(
        [f"create table t as select {columns} from generate_series(1, {rows}) g"]
    )
    table = Table("expression", STOCK, WITHOUT_MEMO, ACCEL, "time with / without", "")
    settings = dict(arguments.set)
    for expression in (e.format(f'"{name}"') for name in VALUES for e in EXPRESSIONS):
        progress(expression)
        with (
            database.sessions(settings) as sessions,
            database.sessions(settings | {"join_accel.enable_memo": "off"}) as others,
        ):
            engines = {
                STOCK: sessions[STOCK],
                WITHOUT_MEMO: others[ACCEL],
                ACCEL: sessions[ACCEL],
            }
            query = f"select count({expression}) from t"
            timings = options.method_of(arguments).measure(query, engines)
        findings.record(expression, timings)
        slowdown = ratio(timings[ACCEL], timings[WITHOUT_MEMO])
        table.row(
            expression,
            *map(time_cell, timings.values()),
            ratio_cell(timings[ACCEL], timings[WITHOUT_MEMO]),
            verdict(slowdown is not None and slowdown <= MOST_SLOWDOWN),
        )
