"""Files that are damaged, lost or contended for all end in the right rows."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from test.helpers.oracle import FORCED, OFF, applied, outcome
from test.storage.cache.caching import (
    CHUNK_PAGES,
    SUMS,
    WHILE_COPYING,
    WHILE_SAVING,
    cached_columns,
    counted,
    create_cached,
    create_table,
    directory_pattern,
    files_in,
    fill,
    open_cache_files,
    pages_of,
    paused,
    run,
    served,
    value,
    wait_until_blocked,
)

FILL = "select join_accel_cache_fill('t')"
DIGEST = "select count(*), sum(k), sum(v), sum(hashtext(s)), sum(hashtext(m)) from t"


def flip(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


DAMAGES = {
    "empty": lambda data: b"",
    "halved": lambda data: data[: len(data) // 2],
    "last byte lost": lambda data: data[:-1],
    "zeros": lambda data: bytes(len(data)),
    "ones": lambda data: b"\xff" * len(data),
    "bit at the start": lambda data: flip(data, 9),
    "bit in the middle": lambda data: flip(data, len(data) * 2 // 3),
    "bit at the end": lambda data: flip(data, len(data) - 12),
    "missing": None,
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_damaged_file(connection, cluster, damage):
    run(
        connection,
        "create table t as select g as k, g * 7919 % 1000 as v,"
        " 'string ' || g % 50 as s, md5(g::text) as m from generate_series(1, 8000) g",
        "vacuum t",
    )
    pages = fill(connection)
    paths = files_in(cluster, directory_pattern(connection))
    assert len(paths) == 6
    for path in paths:
        if damage:
            path.write_bytes(damage(path.read_bytes()))
        else:
            path.unlink()
        assert outcome(connection, DIGEST, FORCED) == outcome(connection, DIGEST, OFF)
        run(connection, "select * from join_accel_cache")
        assert fill(connection) == pages
    assert served(connection, DIGEST) == pages


def test_damaged_stamp(connection, cluster):
    """It must not vouch for a page that has changed."""
    create_cached(connection)
    (manifest,) = cluster_files(cluster, connection, "0.0")
    run(connection, "delete from t where ctid = '(5,1)'", "vacuum t")
    served(connection)
    data = manifest.read_bytes()
    verified = b"\1" * 5 + b"\0" + b"\1" * 50
    assert data.count(verified) == 1
    manifest.write_bytes(data.replace(verified, b"\1" * len(verified)))
    assert served(connection) == pages_of(connection) - 1


def cluster_files(cluster, connection, *names):
    paths = files_in(cluster, directory_pattern(connection))
    return [path for path in paths if path.name in names]


def test_files_in_the_wrong_place(connection, cluster):
    create_cached(connection)
    first, second = cluster_files(cluster, connection, "0.1", "0.2")
    outdated = second.read_bytes()
    second.write_bytes(first.read_bytes())
    served(connection)
    run(connection, "update t set v = -1 where k = 20")
    fill(connection)
    second.write_bytes(outdated)
    served(connection)


def test_directory_that_cannot_be_written(connection, cluster):
    create_table(connection, pages=300)
    assert counted(connection) == 0
    directory = files_in(cluster, directory_pattern(connection))[0].parent
    directory.chmod(0o500)
    try:
        assert served(connection) == 0 == fill(connection)
    finally:
        directory.chmod(0o700)
    assert served(connection) == pages_of(connection)


@pytest.mark.parametrize("point", [WHILE_COPYING, WHILE_SAVING])
@pytest.mark.parametrize("query", [FILL, SUMS])
def test_cancelled_fill(connection, other, query, point):
    create_table(connection, pages=300)
    assert counted(connection) == 0
    pid = connection.info.backend_pid
    with paused(other, connection, query, point) as result:
        run(other, f"select pg_cancel_backend({pid})")
        assert result.result().sqlstate == "57014"
    assert value(other, f"select count(*) from pg_locks where pid = {pid}") == 0
    assert not open_cache_files(connection)
    assert served(connection) == pages_of(connection)


def test_error_in_a_scan_closes_the_files(connection):
    create_cached(connection)
    with connection.transaction():
        failed = outcome(connection, "select sum(v / (k - 500)) from t", FORCED)
        assert failed.sqlstate == "22012"
        assert not open_cache_files(connection)
        assert served(connection) > 0
        assert not open_cache_files(connection)


def test_two_fillers(connection, other, cluster, database):
    """A scan does not wait for the first.  The function does, and keeps its columns."""
    create_table(connection, pages=300)
    assert counted(connection) == 0
    with cluster.connect(database) as first, cluster.connect(database) as second:
        pid = second.info.backend_pid
        with (
            ThreadPoolExecutor(1) as pool,
            paused(other, first, "select join_accel_cache_fill('t', '{k}')"),
        ):
            assert served(connection) == 0
            waiting = pool.submit(fill, second, "t", "v")
            wait_until_blocked(other, pid)
    assert waiting.result() == pages_of(connection)
    assert cached_columns(connection).keys() == {"k", "v"}
    assert served(connection) == pages_of(connection)


@pytest.mark.parametrize(
    "meanwhile",
    [
        ["select join_accel_cache_drop()"],
        ["update t set v = -v where k % 3 = 0", FILL],
        ["delete from t where k % 3 = 0", "select join_accel_cache_fill('t', '{s}')"],
    ],
    ids=["evicted", "rebuilt", "column added"],
)
def test_files_change_under_a_cursor(connection, other, meanwhile):
    """The cursor first asks for the last column when the files have changed."""
    create_table(connection, pages=CHUNK_PAGES + 100)
    fill(connection, columns="k, v")
    query = "select k, v, row_number() over () from t where k < 3000 or s like '%5'"
    with applied(connection, OFF):
        expected = connection.execute(query).fetchall()
    with applied(connection, FORCED), connection.transaction():
        run(connection, f"declare c no scroll cursor for {query}")
        rows = connection.execute("fetch 5 from c").fetchall()
        assert open_cache_files(connection)
        run(other, *meanwhile)
        rows += connection.execute("fetch all from c").fetchall()
    assert rows == expected
    assert not open_cache_files(connection)
