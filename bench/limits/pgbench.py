"""Short transactions with and without the library loaded."""

import re
from argparse import ArgumentParser, Namespace

from psycopg import sql

from bench import options
from bench.postgres import Database, single_value
from bench.report import Findings, Table, progress, say, verdict

SCRIPTS = ("select-only", "tpcb-like")
TARGET_LOSS = 0.02


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scale", type=options.positive_integer, default=10, help="(%(default)s)"
    )
    parser.add_argument(
        "--seconds",
        type=options.positive_integer,
        default=5,
        help="of each run (%(default)s)",
    )
    parser.set_defaults(repeats=7)


def alter_database(database: Database, action: sql.Composable) -> None:
    with database.connect() as connection:
        name = sql.Identifier(database.name)
        connection.execute(sql.SQL("alter database {} {}").format(name, action))


def assignment(name: str, value: str) -> sql.Composable:
    return sql.SQL("set {} = {}").format(sql.Identifier(name), value)


def preload(database: Database, *, loaded: bool) -> None:
    if loaded:
        alter_database(database, assignment("session_preload_libraries", "join_accel"))
    else:
        alter_database(database, sql.SQL("reset session_preload_libraries"))
    with database.connect() as connection:
        query = "select count(*) from pg_settings where name = 'join_accel.enabled'"
        if bool(single_value(connection, query)) != loaded:
            raise RuntimeError(f"join_accel is {'not ' * loaded}loaded")


def transactions_per_second(database: Database, script: str, seconds: int) -> float:
    output = database.cluster.run_client(
        "pgbench", f"--builtin={script}", f"--time={seconds}", database.name
    )
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    database.cluster.restart({"session_preload_libraries": ""})
    for name, value in arguments.set:
        alter_database(database, assignment(name, value))
    progress("loading pgbench's tables")
    database.cluster.run_client(
        "pgbench", "--initialize", f"--scale={arguments.scale}", database.name
    )
    table = Table("script", "without", "with", "loss", "spread", "at most", "")
    for script in SCRIPTS:
        rates: dict[bool, list[float]] = {False: [], True: []}
        for turn in range(1 + arguments.repeats):
            progress(f"{script}, round {turn + 1} of {1 + arguments.repeats}")
            # Updates age the tables, so neither side always goes first.
            for loaded in (False, True) if turn % 2 else (True, False):
                preload(database, loaded=loaded)
                rate = transactions_per_second(database, script, arguments.seconds)
                rates[loaded].append(rate)
        without, with_library = max(rates[False]), max(rates[True])
        loss = 1 - with_library / without
        table.row(
            script,
            *(f"{without:,.0f}", f"{with_library:,.0f}", f"{loss:.1%}"),
            f"{1 - min(rates[False]) / without:.1%}",
            *(f"{TARGET_LOSS:.0%}", verdict(loss <= TARGET_LOSS)),
        )
    say("The best run's transactions a second, one client.")
    say("spread: from the best to the worst run without the library: the noise.")
