"""join_accel beside other modules, on a standby, and through pg_upgrade."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest

from support.cluster import Cluster, server_account
from support.installation import output_of
from test.helpers.oracle import (
    FORCED,
    OFF,
    PARALLEL,
    applied,
    assert_same,
    collect_notices,
    outcome,
)

TABLE = "create table t as select id, id % 10 k from generate_series(1, 2000) id"
QUERY = "select a.k, sum(b.id) from t a join t b on a.k = b.id group by 1"
MODULES = {"shared_preload_libraries": "pg_stat_statements, join_accel, auto_explain"}


@pytest.fixture(scope="module")
def cluster():
    with Cluster(MODULES | {"autovacuum": "off"}) as cluster:
        yield cluster


@pytest.fixture(scope="module", autouse=True)
def table(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(TABLE)


@pytest.mark.parametrize("settings", [{}, PARALLEL], ids=["serial", "parallel"])
def test_auto_explain(connection, settings):
    plans = collect_notices(connection)
    explaining = {
        "auto_explain.log_min_duration": 0,
        "auto_explain.log_level": "notice",
        "auto_explain.log_analyze": "on",
        "auto_explain.log_verbose": "on",
    }
    with applied(connection, FORCED | settings | explaining), connection.transaction():
        connection.execute(QUERY)
        assert "AccelHashJoin" in plans[-1] and "Table Kind: Direct" in plans[-1]
        connection.execute(f"declare unread cursor for {QUERY}; close unread")
        assert "AccelHashJoin" in plans[-1] and "never executed" in plans[-1]


def test_pg_stat_statements(connection):
    connection.execute("create extension pg_stat_statements")
    connection.execute("select pg_stat_statements_reset()")
    assert_same(connection, QUERY, "AccelHashJoin")
    entries = connection.execute(
        "select calls, rows from pg_stat_statements where query like 'select a.k%'"
    )
    assert entries.fetchall() == [(2, 2 * 9)]


def test_jit_compiles_the_stock_nodes_around_ours(connection):
    if not connection.execute("select pg_jit_available()").fetchone()[0]:
        pytest.skip("this PostgreSQL has no JIT")
    query = """select sum(a.id + floor(random())), max(a.ctid) from t a
               join t b on a.k = b.id and a.id + b.id > (select min(c.k) from t c
                   where c.id = b.k)"""
    jit = {"jit_above_cost": 0}
    assert_same(connection, query, "AccelHashJoin", jit)
    assert "JIT:" in str(
        outcome(connection, f"explain analyze {query}", FORCED | jit).rows
    )


@contextmanager
def standby_of(cluster):
    feedback = {"hot_standby_feedback": "on", "wal_receiver_status_interval": "1s"}
    with Cluster(MODULES | feedback) as standby:
        standby.stop()
        shutil.rmtree(standby.data_directory)
        run_as_server(
            standby,
            "pg_basebackup",
            *("-D", standby.data_directory, "-h", cluster.socket_directory),
            *("--write-recovery-conf", "--checkpoint=fast", "--no-sync"),
        )
        standby.start()
        yield standby


def test_hot_standby(cluster, database, connection):
    connection.execute("vacuum t")
    with connection.transaction(force_rollback=True):
        connection.execute("update t set k = 1 where id % 3 = 0")
        with standby_of(cluster) as standby, standby.connect(database) as reader:
            assert reader.execute("select pg_is_in_recovery()").fetchone() == (True,)
            assert_same(reader, QUERY, "AccelScan")
            assert_same(reader, QUERY, "AccelHashJoin", PARALLEL)


def test_standby_searches_no_index_newer_than_its_snapshot(
    cluster, database, connection
):
    query = "select count(*) from shrinking join (values (7), (1007)) v (id) using (id)"
    connection.execute("create table shrinking as table t; analyze shrinking")
    with standby_of(cluster) as standby, standby.connect(database) as reader:
        before = outcome(reader, query, OFF)
        # Until feedback arrives, pruning on the primary would end the reader's session.
        wait_for_row(connection, "pg_stat_replication where backend_xmin is not null")
        with reader.transaction():
            reader.execute("set transaction isolation level repeatable read; select")
            connection.execute("delete from shrinking where id = 1007")
            connection.execute("create index concurrently on shrinking (id)")
            connection.execute("create table replayed ()")
            with standby.connect(database) as watcher:
                wait_for_row(watcher, "pg_class where relname = 'replayed'")
            assert outcome(reader, query, FORCED) == before
        (scan,) = assert_same(reader, query, "AccelScan")
        assert scan["Pages Skipped by Index"] > 0


def wait_for_row(connection, source):
    deadline = time.monotonic() + 60
    while not connection.execute(f"select from {source}").rowcount:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def run_as_server(cluster, program, *arguments):
    output_of(
        subprocess.run(
            [cluster.bindir / program, *arguments],
            cwd=cluster.socket_directory,
            env=cluster.client_environment(),
            capture_output=True,
            text=True,
            check=False,
            **server_account(),
        )
    )


@pytest.mark.unsanitized("its servers lack the runtime")
def test_pg_upgrade():
    """The extension stays enabled, from PG_CONFIG_15's version or else the same."""
    not_preloaded = {"session_preload_libraries": ""}
    oldest = os.environ.get("PG_CONFIG_15")
    with Cluster(not_preloaded, pg_config=oldest) as old, Cluster(not_preloaded) as new:
        with old.connect() as connection:
            connection.execute("create extension join_accel")
            connection.execute("select join_accel_enable()")
        old.stop()
        new.stop()
        if old.major_version < 18 <= new.major_version:
            run_as_server(
                new, "pg_checksums", "--disable", "--no-sync", new.data_directory
            )
        run_as_server(
            new,
            "pg_upgrade",
            *("-b", old.bindir, "-d", old.data_directory),
            *("-B", new.bindir, "-D", new.data_directory),
            *("--socketdir", new.socket_directory, "--no-sync"),
        )
        new.start()
        with new.connect() as connection:
            connection.execute(TABLE)
            assert_same(connection, QUERY, "AccelHashJoin")
            status = connection.execute("select preloaded from join_accel_status()")
            assert status.fetchall() == [(True,)]
