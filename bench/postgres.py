"""PostgreSQL as an engine to measure, with join_accel off or on."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from bench.compare import Rows, identical
from bench.measure import ACCEL, CACHED, STOCK, QueryFailed, QueryTimeout
from bench.report import progress, say
from support.cluster import Cluster, Connection, Settings
from support.memory import PeakMemory
from support.sqlfile import Query, writes

OFF: Settings = {"join_accel.enabled": "off"}
ON: Settings = {"join_accel.enabled": "on", "join_accel.enable_cache": "off"}
WITH_CACHE: Settings = {**ON, "join_accel.enable_cache": "on"}
OFF_AND_ON: Mapping[str, Settings] = {STOCK: OFF, ACCEL: ON}
OFF_ON_AND_CACHED: Mapping[str, Settings] = {**OFF_AND_ON, CACHED: WITH_CACHE}

# More than any benchmark fills.
CACHE_ON: Settings = {"join_accel.cache_size": "20GB"}


def processes(count: int) -> dict[str, object]:
    """The leader works too."""
    return {"max_parallel_workers_per_gather": count - 1}


TUNED: Settings = {"jit": "off", "work_mem": "256MB", **processes(1)}


def query_settings(query: Query, *, defaults: bool) -> dict[str, object]:
    settings = {**TUNED, **query.settings}
    return {k: v for k, v in settings.items() if not (defaults and k in TUNED)}


def benchmark_cluster(
    shared_buffers: str, settings: Settings | None = None, keep_in: Path | None = None
) -> Cluster:
    """Loads quickly, and does no background work while queries are timed."""
    progress("starting a throwaway cluster")
    return Cluster(
        {
            "shared_buffers": shared_buffers,
            "autovacuum": "off",
            "maintenance_work_mem": "512MB",
            "wal_level": "minimal",
            "max_wal_senders": 0,
            "max_wal_size": "8GB",
            "checkpoint_timeout": "1d",
            "timezone": "UTC",
            **(settings or {}),
        },
        assertions=False,
        keep_in=keep_in,
    )


def apply_settings(connection: Connection, settings: Settings) -> None:
    for name, value in settings.items():
        connection.execute("select set_config(%s, %s, false)", [name, str(value)])


def single_value(connection: Connection, query: str) -> Any:
    return connection.execute(query).fetchall()[0][0]


class Session:
    """One backend.  Its first query is the one whose memory is measured, because
    later ones reuse what the allocator has kept.  What a query writes is rolled back.
    """

    def __init__(
        self, connection: Connection, settings: Settings, setup: Iterable[str] = ()
    ) -> None:
        self.connection = connection
        self.peak_bytes: int | None = None
        self._fresh = True
        apply_settings(connection, settings)
        for statement in setup:
            connection.execute(statement)

    def run(self, query: str, timeout: float) -> tuple[float, Rows]:
        watcher = PeakMemory(self.connection.info.backend_pid) if self._fresh else None
        self._fresh = False
        undo = self.connection.transaction(force_rollback=True)
        try:
            self.connection.execute(
                f"set statement_timeout = {math.ceil(timeout * 1000)}"
            )
            with undo if writes(query) else nullcontext(), watcher or nullcontext():
                start = time.perf_counter()
                cursor = self.connection.execute(query)
                seconds = time.perf_counter() - start
        except psycopg.errors.QueryCanceled as error:
            raise QueryTimeout from error
        except psycopg.Error as error:
            raise QueryFailed(error) from error
        if watcher:
            self.peak_bytes = watcher.growth
        return seconds, cursor.fetchall() if cursor.description else [
            (cursor.rowcount,)
        ]

    def agrees(self, expected: Rows, actual: Rows) -> bool:
        return identical(expected, actual)

    def explain(self, query: str, options: str, timeout: float) -> dict[str, Any]:
        _, rows = self.run(f"explain (format json, {options}) {query}", timeout)
        document = rows[0][0]
        assert isinstance(document, list)
        return dict(document[0])

    def count_temporary_files(self, query: str, timeout: float) -> int:
        """Runs the query once more."""
        before = self._temporary_files_so_far()
        self.run(query, timeout)
        return self._temporary_files_so_far() - before

    def _temporary_files_so_far(self) -> int:
        self.connection.execute("select pg_stat_force_next_flush()")
        query = (
            "select temp_files from pg_stat_database where datname = current_database()"
        )
        return int(single_value(self.connection, query))


def share_one_core(sessions: Iterable[Session] = ()) -> None:
    """Pins this process and the sessions' backends, but not their parallel workers.

    Waking a process on another core can take longer than a short statement.
    """
    core = {max(os.sched_getaffinity(0))}
    for pid in (0, *(session.connection.info.backend_pid for session in sessions)):
        os.sched_setaffinity(pid, core)


@dataclass(frozen=True)
class Database:
    cluster: Cluster
    name: str

    def connect(self, settings: Settings | None = None) -> Connection:
        connection = self.cluster.connect(self.name)
        apply_settings(connection, settings or {})
        return connection

    def execute(self, statements: Iterable[str]) -> None:
        """Runs set-up, in stock: the data must not depend on what is measured."""
        with self.connect({**TUNED, **OFF}) as connection:
            for statement in statements:
                progress(statement)
                connection.execute(statement)

    def load(self, statements: Iterable[str]) -> None:
        self.execute([*statements, "vacuum analyze", "checkpoint"])

    def fill_cache(self, schema: str = "public") -> str:
        """Caches the schema's tables, and says how large the cache is."""
        progress("filling the column cache")
        tables = (
            "from pg_class where relkind in ('r', 'm') and relpersistence = 'p'"
            f" and relnamespace = '{schema}'::regnamespace"
        )
        with self.connect() as connection:
            connection.execute("create extension if not exists join_accel")
            connection.add_notice_handler(
                lambda n: say(f"{n.severity}: {n.message_primary}")
            )
            connection.execute(f"select join_accel_cache_fill(oid) {tables}")
            heap = single_value(
                connection, f"select sum(pg_relation_size(oid)) {tables}"
            )
            cache = single_value(connection, "select sum(bytes) from join_accel_cache")
        return (
            f"The cache takes {(cache or 0) / 2**20:,.0f}MB"
            f" for {(heap or 0) / 2**20:,.0f}MB of heap."
        )

    @contextmanager
    def sessions(
        self,
        common: Settings,
        variants: Mapping[str, Settings] = OFF_AND_ON,
        setup: Sequence[str] = (),
    ) -> Iterator[dict[str, Session]]:
        """A new backend for each variant of the settings."""
        self.cluster.wait_until_ready()  # the last query may have crashed the server
        with ExitStack() as stack:
            yield {
                name: Session(
                    stack.enter_context(self.connect()), {**common, **own}, setup
                )
                for name, own in variants.items()
            }


@contextmanager
def empty_database(cluster: Cluster) -> Iterator[Database]:
    with cluster.database() as name:
        yield Database(cluster, name)
        cluster.wait_until_ready()
