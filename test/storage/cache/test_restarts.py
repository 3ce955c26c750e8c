"""What needs a server of its own: crashes, a wrong map, a full disk."""

import os
import signal
import subprocess

import psycopg
import pytest

from support.cluster import Cluster, server_account
from test.helpers.oracle import outcome
from test.storage.cache.caching import (
    CACHING,
    WHILE_COPYING,
    WHILE_SAVING,
    cache_root,
    cached_columns,
    create_cached,
    create_table,
    files_in,
    fill,
    pages_of,
    paused,
    run,
    served,
    value,
    wait_until,
)

FILL = "select join_accel_cache_fill('t')"


@pytest.fixture(scope="module")
def own_cluster():
    with Cluster(CACHING | {"remove_temp_files_after_crash": "off"}) as cluster:
        with cluster.connect() as connection:
            run(connection, "create extension join_accel")
        yield cluster


@pytest.fixture
def server(own_cluster):
    with own_cluster.connect() as connection:
        run(connection, "drop table if exists t, u")
    return own_cluster


@pytest.mark.parametrize("point", [WHILE_COPYING, WHILE_SAVING])
def test_crash_during_a_fill(server, point):
    """Positions of the WAL may be issued again, so even whole files must go."""
    recoveries = server.log().count("ready to accept connections")
    with server.connect() as holder, server.connect() as filler:
        create_cached(holder, "u")
        create_table(holder)
        with paused(holder, filler, FILL, point) as result:
            old_files = files_in(server)
            os.kill(filler.info.backend_pid, signal.SIGKILL)
            assert isinstance(result.exception(), psycopg.OperationalError)
            holder.close()
    wait_until(lambda: server.log().count("ready to accept connections") > recoveries)
    assert files_in(server) == old_files
    with server.connect() as connection:
        assert served(connection, "select sum(v) from u") == served(connection) == 0
        assert not files_in(server)
        assert fill(connection) == served(connection) == pages_of(connection)


def test_bit_of_the_map_without_the_flag_of_the_page(server):
    """No writer would clear it.  The restart also removes all files."""
    with server.connect() as connection:
        pages = create_cached(connection)
        run(connection, "checkpoint")
        table_file = value(connection, "select pg_relation_filepath('t')")
        path = server.data_directory / f"{table_file}_vm"
        all_set = path.read_bytes()
        run(connection, "delete from t where ctid = '(5,1)'")
    server.stop()
    path.write_bytes(all_set)
    server.start()
    assert not cache_root(server).exists()
    with server.connect() as connection:
        assert fill(connection) == served(connection) == pages
        run(connection, "delete from t where ctid = '(5,2)'")
        assert served(connection) == pages - 1


def test_snapshots_that_can_expire(server):
    if server.major_version >= 17:
        pytest.skip("old_snapshot_threshold is gone")
    server.restart({"old_snapshot_threshold": 60})
    with server.connect() as connection:
        create_table(connection, pages=300)
        assert "old_snapshot_threshold" in outcome(connection, FILL).message
        assert served(connection) == 0
    server.restart({"old_snapshot_threshold": -1})


def test_backup_leaves_the_files_out(server, tmp_path):
    with server.connect() as connection:
        create_cached(connection)
    assert files_in(server)
    server.run_client("pg_basebackup", "-D", tmp_path, "-cfast", "-Xnone", "--no-sync")
    assert not list(tmp_path.rglob("*join_accel*"))


def with_small_disk():
    """A launcher that mounts 1MB for temporary files, in the server's own namespace."""
    account = server_account()
    script = (
        'mkdir -p "$3/base/pgsql_tmp" && mount -t tmpfs -o size=1m tmpfs'
        ' "$3/base/pgsql_tmp" && exec setpriv --clear-groups'
        f' --reuid={account.get("user")} --regid={account.get("group")} "$@"'
    )
    return ["unshare", "--mount", "--propagation=private", "sh", "-c", script, "sh"]


def test_full_disk(tmp_path):
    probe = ["env", *with_small_disk(), "true", "-D", tmp_path]
    if subprocess.run(probe, capture_output=True, check=False).returncode != 0:
        pytest.skip("needs the right to make a mount namespace")
    with (
        Cluster(CACHING, launcher=with_small_disk()) as cluster,
        cluster.connect() as connection,
    ):
        run(
            connection,
            "create extension join_accel",
            "create table t as select g as k, 1 as v, md5(g::text) as s"
            " from generate_series(1, 40000) g",
        )
        # The last column is larger than the disk.
        assert fill(connection) == 0
        assert cached_columns(connection).keys() == {"k", "v"}
        served(connection)
        assert served(connection, "select sum(k) from t") == pages_of(connection)

        # The last tenth is left to others.
        run(connection, "select join_accel_cache_drop()")
        root = f"/proc/{connection.info.backend_pid}/root{cluster.data_directory}"
        with open(f"{root}/base/pgsql_tmp/ballast", "wb") as ballast:
            ballast.write(bytes(940 * 1024))
        assert fill(connection, columns="v") == 0
        assert served(connection, "select sum(v) from t") == 0
