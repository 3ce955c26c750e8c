"""DuckDB, on its own storage, and DataFusion, on Parquet, as engines to measure.

Each runs in a process of its own, which can be held to a number of cores, stopped at
the timeout, and lost to a crash without ending the benchmark.
"""

import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection as Pipe
from multiprocessing.process import BaseProcess
from pathlib import Path

import duckdb

from bench.compare import Rows, equivalent
from bench.measure import QueryFailed, QueryTimeout
from bench.peer_storage import DUCKDB_FILE, copy_tables
from bench.postgres import OFF, Database
from support.sqlfile import Query, writes

DUCKDB = "DuckDB"
DATAFUSION = "DataFusion"


def _open_duckdb(directory: Path, cores: int) -> Callable[[str], Rows]:
    connection = duckdb.connect(
        directory / DUCKDB_FILE,
        config={"threads": cores, "autoinstall_known_extensions": False},
    )
    connection.execute("set enable_progress_bar = false")
    connection.execute("set timezone = 'UTC'")

    def fetch(query: str) -> Rows:
        rows: Rows = connection.execute(query).fetchall()
        return rows

    def execute(query: str) -> Rows:
        if not writes(query):
            return fetch(query)
        connection.begin()
        try:
            return fetch(query)
        finally:
            connection.rollback()

    return execute


def _open_datafusion(directory: Path, cores: int) -> Callable[[str], Rows]:
    import datafusion  # slow to import, and only some benchmarks use it

    config = datafusion.SessionConfig().with_target_partitions(cores)
    # Otherwise 0.06 + 0.01 is a float, just short of 0.07.
    config = config.set("datafusion.sql_parser.parse_float_as_decimal", "true")
    context = datafusion.SessionContext(config)
    for path in directory.glob("*.parquet"):
        context.register_parquet(path.stem, path)
    return lambda query: [tuple(row.values()) for row in context.sql(query).to_pylist()]


OPENERS = {DUCKDB: _open_duckdb, DATAFUSION: _open_datafusion}


def _serve(name: str, directory: Path, cores: int, pipe: Pipe) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    allowed = sorted(os.sched_getaffinity(0))[-cores:]
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), allowed)
    execute = OPENERS[name](directory, cores)
    pipe.send("ready")
    while True:
        query = pipe.recv()
        start = time.perf_counter()
        try:
            rows = execute(query)
        except Exception as error:  # DataFusion raises nothing narrower
            pipe.send(QueryFailed(str(error)))
        else:
            pipe.send((time.perf_counter() - start, rows))


class Peer:
    def __init__(self, name: str, directory: Path, cores: int) -> None:
        self._arguments = (name, directory, cores)
        self._process: BaseProcess | None = None

    def run(self, query: str, timeout: float) -> tuple[float, Rows]:
        try:
            if self._process is None:
                self._start()
            self._pipe.send(query)
            if not self._pipe.poll(timeout):
                self.stop()
                raise QueryTimeout
            answer: tuple[float, Rows] | QueryFailed = self._pipe.recv()
        except (EOFError, OSError) as error:
            self.stop()
            raise QueryFailed("its process ended") from error
        if isinstance(answer, QueryFailed):
            raise answer
        return answer

    def agrees(self, expected: Rows, actual: Rows) -> bool:
        return equivalent(expected, actual)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        with far_end:
            process = context.Process(target=_serve, args=(*self._arguments, far_end))
            process.start()
        self._process = process
        self._pipe.recv()


@contextmanager
def peers_with_copy(
    names: Sequence[str],
    database: Database,
    queries: list[Query],
    cores: int,
    schema: str = "public",
) -> Iterator[dict[str, Peer]]:
    """The named engines, each with the tables that the queries read."""
    with ExitStack() as stack:
        temporary = tempfile.TemporaryDirectory(prefix="join_accel-peers-")
        directory = Path(stack.enter_context(temporary))
        if names:
            with database.connect({**OFF, "search_path": schema}) as source:
                copy_tables(source, queries, directory, parquet=DATAFUSION in names)
        peers = {name: Peer(name, directory, cores) for name in names}
        for peer in peers.values():
            stack.callback(peer.stop)
        yield peers
