"""pgbench's transactions with and without the library loaded."""

import math
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from random import Random
from statistics import median
from typing import NamedTuple

from psycopg.pq import ExecStatus

from bench import options
from bench.measure import QueryFailed
from bench.postgres import Database, apply_settings, share_one_core, single_value
from bench.report import Findings, Table, progress, say, verdict
from support.cluster import Connection
from support.memory import process_file

# A machine's speed drifts by more from one run of pgbench to the next than the loss
# that is looked for.  So its built-in scripts are sent from here, as it sends them, to
# two backends that take turns of a few milliseconds.
SELECT = "SELECT abalance FROM pgbench_accounts WHERE aid = {aid};"
SCRIPTS = {
    "select-only": [SELECT],
    "tpcb-like": [
        "BEGIN;",
        "UPDATE pgbench_accounts SET abalance = abalance + {delta} WHERE aid = {aid};",
        SELECT,
        "UPDATE pgbench_tellers SET tbalance = tbalance + {delta} WHERE tid = {tid};",
        "UPDATE pgbench_branches SET bbalance = bbalance + {delta} WHERE bid = {bid};",
        "INSERT INTO pgbench_history (tid, bid, aid, delta, mtime)"
        " VALUES ({tid}, {bid}, {aid}, {delta}, CURRENT_TIMESTAMP);",
        "END;",
    ],
}
TARGET_LOSS = {"select-only": 0.01, "tpcb-like": 0.02}
STATEMENTS_PER_TURN = 70


class Cost(NamedTuple):
    """Seconds for one transaction."""

    elapsed: float
    backend_cpu: float


# A turn without the library, and the one next to it with the library.
Pair = tuple[Cost, Cost]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scale", type=options.positive_integer, default=10, help="(%(default)s)"
    )
    parser.add_argument(
        "--seconds",
        type=options.positive_number,
        default=0.5,
        help="for each backend in a round (%(default)s)",
    )
    parser.set_defaults(repeats=60)


def connect(database: Database, arguments: Namespace, *, loaded: bool) -> Connection:
    preload = f"-c session_preload_libraries={'join_accel' if loaded else ''}"
    connection = database.cluster.connect(database.name, options=preload)
    query = "select count(*) from pg_settings where name = 'join_accel.enabled'"
    if bool(single_value(connection, query)) != loaded:
        raise RuntimeError(f"join_accel is {'not ' * loaded}loaded")
    apply_settings(connection, dict(arguments.set))
    return connection


def transaction(script: str, scale: int, random: Random) -> list[bytes]:
    values = {
        "aid": random.randint(1, 100_000 * scale),
        "tid": random.randint(1, 10 * scale),
        "bid": random.randint(1, scale),
        "delta": random.randint(-5000, 5000),
    }
    return [statement.format(**values).encode() for statement in SCRIPTS[script]]


def cpu_seconds(connection: Connection) -> float:
    return int(process_file(connection.info.backend_pid, "schedstat").split()[0]) / 1e9


def take_turn(connection: Connection, script: str, scale: int, random: Random) -> Cost:
    count = STATEMENTS_PER_TURN // len(SCRIPTS[script])
    statements = [s for _ in range(count) for s in transaction(script, scale, random)]
    # Straight to libpq, since the client's time would dilute the loss.
    execute = connection.pgconn.exec_
    cpu_before, start = cpu_seconds(connection), time.perf_counter()
    results = list(map(execute, statements))
    elapsed, cpu = time.perf_counter() - start, cpu_seconds(connection) - cpu_before
    for result in results:
        if result.status == ExecStatus.FATAL_ERROR:
            raise QueryFailed(result.error_message.decode())
    return Cost(elapsed / count, cpu / count)


def run_round(
    database: Database, script: str, arguments: Namespace, random: Random
) -> list[Pair]:
    """With new backends, since one may be lucky in where its memory lies."""
    pairs: list[Pair] = []
    with ExitStack() as stack:
        connections = {
            loaded: stack.enter_context(connect(database, arguments, loaded=loaded))
            for loaded in random.sample((False, True), 2)
        }
        end = time.monotonic() + 2 * arguments.seconds
        while not pairs or time.monotonic() < end:
            costs = {
                loaded: take_turn(connection, script, arguments.scale, random)
                for loaded, connection in connections.items()
            }
            pairs.append((costs[False], costs[True]))
    return pairs


def median_with_interval(losses: Sequence[float]) -> list[str]:
    losses = sorted(losses)
    outer = max(0, int(len(losses) / 2 - math.sqrt(len(losses))))
    return [f"{x:.2%}" for x in (median(losses), losses[outer], losses[-1 - outer])]


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    share_one_core()  # which the restarted server inherits
    database.cluster.restart({"session_preload_libraries": ""})
    progress("loading pgbench's tables")
    database.cluster.run_client(
        "pgbench", "--initialize", f"--scale={arguments.scale}", database.name
    )
    table = Table(
        *("script", "without", "with", "loss", "from", "to", "at most", ""),
        *("CPU loss", "from", "to"),
    )
    random = Random()
    for script, target in TARGET_LOSS.items():
        rounds = []
        for number in range(arguments.repeats):
            progress(f"{script}, round {number + 1} of {arguments.repeats}")
            rounds.append(run_round(database, script, arguments, random))
        sides = zip(*(pair for pairs in rounds for pair in pairs), strict=True)
        losses = [median(1 - a.elapsed / b.elapsed for a, b in r) for r in rounds]
        cpu = [median(1 - a.backend_cpu / b.backend_cpu for a, b in r) for r in rounds]
        table.row(
            script,
            *(f"{1 / median(cost.elapsed for cost in side):,.0f}" for side in sides),
            *median_with_interval(losses),
            *(f"{target:.0%}", verdict(median(losses) <= target)),
            *median_with_interval(cpu),
        )
    say("Medians of transactions a second, with one client, and of the rounds' losses.")
    say("CPU loss: the same by the backend's CPU time, which leaves out the client's.")
    say("from, to: the 95% confidence interval of a loss.")
