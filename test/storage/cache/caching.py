"""Tables to cache, and checks that their rows are stock's and came from the cache."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from support.cluster import Cluster, Connection, Settings
from test.helpers.oracle import (
    FORCED,
    OFF,
    ON,
    UNCHANGED,
    Outcome,
    assert_ran,
    difference,
    outcome,
    plan_nodes,
)
from test.helpers.server import SETTINGS

CACHE_SIZE = "1GB"
CACHING: Settings = {
    **SETTINGS,
    "join_accel.cache_size": CACHE_SIZE,
    "join_accel.min_cost": 0,
    "max_wal_size": "1GB",
    # VACUUM takes no row for all-visible whose commit is not yet flushed.
    "synchronous_commit": "on",
}
VERIFIED: Settings = {**FORCED, "join_accel.verify_cache": "on"}
WITHOUT_LIBRARY = "-c session_preload_libraries="

CACHED = "Pages from Cache"
RULED_OUT = "Pages Skipped by Range"
CHUNK_PAGES = 1021
SUMS = "select count(*), sum(k), sum(v), min(s), max(s) from t"

# As in fill.c.
WHILE_COPYING = 1000000001
WHILE_SAVING = 1000000002

PATIENCE_SECONDS = 60


def value(connection: Connection, query: str) -> Any:
    return connection.execute(query.encode()).fetchall()[0][0]


def run(connection: Connection, *statements: str) -> None:
    for statement in statements:
        connection.execute(statement.encode())


def create_table(
    connection: Connection, name: str = "t", *, pages: int = 60, kind: str = ""
) -> None:
    """About so many pages, each with 16 rows and room for more."""
    run(
        connection,
        f"create {kind} table {name} with (fillfactor = 10) as"
        " select g as k, g * 7919 % 1000 as v, 'string ' || 100 + g % 50 as s"
        f" from generate_series(1, {pages * 16}) g",
    )


def pages_of(connection: Connection, table: str = "t") -> int:
    return int(value(connection, f"select pg_relation_size('{table}') / 8192"))


def fill(connection: Connection, table: str = "t", columns: str = "") -> int:
    named = f", '{{{columns}}}'" if columns else ""
    return int(value(connection, f"select join_accel_cache_fill('{table}'{named})"))


def create_cached(connection: Connection, name: str = "t", *, pages: int = 60) -> int:
    """An all-visible table.  Returns its pages."""
    create_table(connection, name, pages=pages)
    run(connection, f"vacuum analyze {name}")
    assert fill(connection, name) == pages_of(connection, name)
    return pages_of(connection, name)


def cached_columns(connection: Connection, table: str = "t") -> dict[str, int]:
    """The pages that each covers."""
    query = (
        "select column_name, pages from join_accel_cache where table_name::text = %s"
    )
    return dict(connection.execute(query, [table]).fetchall())


def counted(
    connection: Connection,
    query: str = SUMS,
    settings: Settings = ON,
    label: str = CACHED,
) -> int:
    """Runs the query once, in which a scan of ours must run."""
    scans = assert_ran(connection, query, "AccelScan", settings)
    return sum(scan.get(label, 0) for scan in scans)


def served(
    connection: Connection,
    query: str = SUMS,
    settings: Settings = UNCHANGED,
    *,
    label: str = CACHED,
) -> int:
    """Compares with stock: unforced, forced and verified.  Then counts, unforced."""
    # Stock comes last, since it prunes pages and so gives them new LSNs.
    modes = (ON, FORCED, VERIFIED)
    outcomes = [outcome(connection, query, {**mode, **settings}) for mode in modes]
    stock = outcome(connection, query, {**settings, **OFF})
    assert not stock.sqlstate, f"stock gave {stock}:\n{query}"
    for mode, ours in zip(modes, outcomes, strict=True):
        assert ours == stock, f"{query}\nwith {mode}\n{difference(stock, ours)}"
    return counted(connection, query, {**ON, **settings}, label)


def pages_touched(connection: Connection, query: str = SUMS) -> int:
    plan = value(connection, f"explain (analyze, buffers, format json) {query}")
    return sum(plan[0]["Plan"][f"Shared {way} Blocks"] for way in ("Hit", "Read"))


def workers_of(connection: Connection, query: str, settings: Settings) -> int:
    nodes = plan_nodes(connection, query, {**ON, **settings})
    return sum(node.get("Workers Launched", 0) for node in nodes)


def cache_root(cluster: Cluster) -> Path:
    return cluster.data_directory / "base/pgsql_tmp/pgsql_tmp_join_accel"


def directory_pattern(connection: Connection, table: str = "t") -> str:
    """Matches the table's directory, below the root."""
    query = (
        f"select '*/' || oid || '.' || '{table}'::regclass::oid"
        " from pg_database where datname = current_database()"
    )
    return str(value(connection, query))


def files_in(cluster: Cluster, directories: str = "*/*") -> list[Path]:
    return sorted(cache_root(cluster).glob(f"{directories}/*"))


def bytes_on_disk(cluster: Cluster) -> int:
    return sum(-(-path.stat().st_size // 4096) * 4096 for path in files_in(cluster))


def open_cache_files(connection: Connection) -> list[str]:
    names = []
    for link in Path(f"/proc/{connection.info.backend_pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            names.append(str(link.readlink()))
    return [name for name in names if "pgsql_tmp_join_accel" in name]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.01)


def set_size(connection: Connection, size: str) -> None:
    """The size must be written as SHOW prints it."""
    run(
        connection,
        f"alter system set join_accel.cache_size = '{size}'",
        "select pg_reload_conf()",
    )
    wait_until(lambda: value(connection, "show join_accel.cache_size") == size)


def wait_until_blocked(watcher: Connection, pid: int) -> None:
    wait_until(lambda: value(watcher, f"select pg_blocking_pids({pid}) <> '{{}}'"))


@contextmanager
def paused(
    holder: Connection, filler: Connection, query: str, point: int = WHILE_COPYING
) -> Iterator[Future[Outcome]]:
    """Keeps a statement that fills the table t at that point until the block ends."""
    keys = f"'t'::regclass::oid::int, {point}"
    pid = filler.info.backend_pid
    run(holder, f"select pg_advisory_lock({keys})")
    with ThreadPoolExecutor(1) as pool:
        try:
            result = pool.submit(outcome, filler, query)
            wait_until_blocked(holder, pid)
            yield result
        finally:
            if not holder.closed:
                run(holder, "select pg_advisory_unlock_all()")
