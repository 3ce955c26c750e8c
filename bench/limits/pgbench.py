"""Short transactions with and without the library loaded."""

import math
import os
import re
from argparse import ArgumentParser, Namespace
from statistics import median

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
        type=options.positive_number,
        default=0.5,
        help="of each run (%(default)s)",
    )
    parser.set_defaults(repeats=60)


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


def transactions_per_second(database: Database, script: str, count: int) -> float:
    output = database.cluster.run_client(
        "pgbench", f"--builtin={script}", f"--transactions={count}", database.name
    )
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def paired_rates(
    database: Database, script: str, arguments: Namespace
) -> list[dict[bool, float]]:
    """The machine's speed drifts, so only neighbouring runs can be compared."""
    count = math.ceil(
        transactions_per_second(database, script, 2000) * arguments.seconds
    )
    pairs: list[dict[bool, float]] = []
    for turn in range(arguments.repeats):
        progress(f"{script}, round {turn + 1} of {arguments.repeats}")
        pairs.append({})
        # Updates age the tables, so neither side always goes first.
        for loaded in (False, True) if turn % 2 else (True, False):
            preload(database, loaded=loaded)
            pairs[-1][loaded] = transactions_per_second(database, script, count)
    return pairs


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    # On two cores, waking the other process takes longer than a transaction.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    database.cluster.restart({"session_preload_libraries": ""})
    for name, value in arguments.set:
        alter_database(database, assignment(name, value))
    progress("loading pgbench's tables")
    database.cluster.run_client(
        "pgbench", "--initialize", f"--scale={arguments.scale}", database.name
    )
    table = Table("script", "without", "with", "loss", "from", "to", "at most", "")
    for script in SCRIPTS:
        pairs = paired_rates(database, script, arguments)
        losses = sorted(1 - pair[True] / pair[False] for pair in pairs)
        outer = max(0, int(len(losses) / 2 - math.sqrt(len(losses))))
        table.row(
            script,
            *(f"{median(p[loaded] for p in pairs):,.0f}" for loaded in (False, True)),
            *(f"{x:.1%}" for x in (median(losses), losses[outer], losses[-1 - outer])),
            *(f"{TARGET_LOSS:.0%}", verdict(median(losses) <= TARGET_LOSS)),
        )
    say("Medians of transactions a second, with one client, and of the pairs' losses.")
    say("from, to: the 95% confidence interval of that loss.")
