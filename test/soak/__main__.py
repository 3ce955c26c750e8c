"""Mixes writes, DDL, VACUUM, cancels and reports in 20 sessions, with a standby.

Each report is compared with join_accel on and off in one snapshot.  The run fails at a
difference, a crash, a session that has grown, or a temporary file that is left.
"""

import sys
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Event

import psycopg

from support.cluster import Cluster, Connection, Settings
from test.helpers.server import SERVER_FAULT
from test.soak.sessions import INTERRUPTIONS, SCHEMA, Fault, maintain, report, write

Turn = Callable[[Connection, Random], str]

SETTINGS: Settings = {
    "join_accel.cache_size": "1GB",
    "synchronous_commit": "on",
    "max_standby_streaming_delay": "2s",
}
MOST_SESSION_BYTES = 16 * 1024 * 1024
SESSION_BYTES = "select sum(total_bytes) from pg_backend_memory_contexts"


def run_session(cluster: Cluster, turn: Turn, seed: int, stop: Event) -> Counter[str]:
    random = Random(seed)
    counts: Counter[str] = Counter()
    try:
        while not stop.is_set():
            try:
                with cluster.connect() as connection:
                    while not stop.is_set():
                        counts[turn(connection, random)] += 1
                    size = connection.execute(SESSION_BYTES).fetchall()[0][0]
                    if size > MOST_SESSION_BYTES:
                        raise Fault(f"a session has grown to {size} bytes")
            except psycopg.OperationalError as error:
                # Replay may end a whole session.  A crash shows in the log.
                if error.sqlstate not in {None, *INTERRUPTIONS}:
                    raise
                counts["new sessions"] += 1
    finally:
        stop.set()
    return counts


def check_server(cluster: Cluster) -> None:
    cluster.wait_until_ready()
    if fault := SERVER_FAULT.search(log := cluster.log()):
        raise Fault(log[max(0, fault.start() - 500) : fault.end() + 3000])
    time.sleep(1)  # for the backends to exit
    if files := [f for f in cluster.temporary_files() if "join_accel" not in f.name]:
        raise Fault(f"files are left: {files}")


def soak(seconds: float, seed: int) -> Counter[str]:
    with Cluster(SETTINGS) as primary:
        with primary.connect() as connection:
            connection.execute(SCHEMA)
        with Cluster(SETTINGS, primary=primary) as standby:
            sessions: list[tuple[Cluster, Turn]] = [
                *[(primary, write)] * 5,
                (primary, maintain),
                *[(primary, report)] * 9,
                *[(standby, report)] * 5,
            ]
            stop = Event()
            with ThreadPoolExecutor(len(sessions)) as pool:
                results = [
                    pool.submit(run_session, cluster, turn, seed + number, stop)
                    for number, (cluster, turn) in enumerate(sessions)
                ]
                try:
                    stop.wait(seconds)
                finally:
                    stop.set()
            check_server(primary)
            check_server(standby)
            return sum((result.result() for result in results), Counter())


def main() -> None:
    parser = ArgumentParser(prog="python -m test.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="(%(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="(%(default)s)")
    arguments = parser.parse_args()
    try:
        counts = soak(60 * arguments.minutes, arguments.seed)
    except Fault as fault:
        sys.exit(str(fault))
    print(", ".join(f"{count} {name}" for name, count in counts.most_common()))
    if not counts["compared reports"]:
        sys.exit("no report was compared")


if __name__ == "__main__":
    main()
