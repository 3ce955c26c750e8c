"""The ways in which a simpler cache would return stale rows."""

import psycopg
import pytest

from support.cluster import Cluster
from test.helpers.oracle import FORCED, OFF, TEAMS, applied, outcome
from test.storage.cache.caching import (
    CACHING,
    CHUNK_PAGES,
    SUMS,
    WITHOUT_LIBRARY,
    cached_columns,
    counted,
    create_cached,
    create_table,
    fill,
    open_cache_files,
    pages_of,
    pages_touched,
    paused,
    run,
    served,
    value,
    workers_of,
)

MINIMAL = {"wal_level": "minimal", "max_wal_senders": 0, "wal_skip_threshold": 0}
SNAPSHOT = "begin isolation level repeatable read; select 1"
WRITES = [
    "update t set v = -1 where k = 20",
    "delete from t where k = 20",
    "insert into t values (0, 5, 'new')",
]

# Enough for repeated scans to fill the cache.
ADMITTED_PAGES = 300


@pytest.fixture(
    scope="module",
    params=["replica-checksums", "replica", "minimal-checksums", "minimal"],
)
def cluster(request):
    if request.param == "replica-checksums":
        yield request.getfixturevalue("caching_cluster")
        return
    settings = CACHING | (MINIMAL if "minimal" in request.param else {})
    with Cluster(settings, checksums="checksums" in request.param) as cluster:
        yield cluster


def copy_frozen(connection, first, count):
    with connection.cursor().copy("copy t from stdin (freeze)") as copy:
        copy.write("".join(f"{k}\t{k % 9}\ts\n" for k in range(first, first + count)))


def load_frozen(connection, rows=1000):
    """Under wal_level = minimal, this leaves every LSN at 0."""
    with connection.transaction():
        run(connection, "create table t (k int, v int, s text) with (fillfactor = 10)")
        copy_frozen(connection, 1, rows)


def assert_never_served(connection, query=SUMS, settings=FORCED):
    assert [counted(connection, query, settings) for _ in range(3)] == [0, 0, 0]


@pytest.mark.parametrize("then", ["select", "vacuum t", "vacuum freeze t"])
def test_writes_to_all_visible_pages(connection, then):
    pages = create_cached(connection)
    for write in WRITES:
        assert fill(connection) == pages == served(connection)
        run(connection, write, then)
        served(connection)
        run(connection, "vacuum t")
        pages = pages_of(connection)


@pytest.mark.parametrize("write", WRITES)
def test_write_to_a_settled_page(connection, write):
    create_table(connection)
    pages = fill(connection)
    assert served(connection) == pages == pages_of(connection)
    run(connection, write)
    assert pages - 2 <= served(connection) <= pages - (write != WRITES[2])


def test_each_chunk_has_its_own_bits_of_the_map(connection):
    pages = create_cached(connection, pages=CHUNK_PAGES + 100)
    blocks = [3, CHUNK_PAGES - 1, CHUNK_PAGES, CHUNK_PAGES + 6]
    for number, block in enumerate(blocks, 1):
        run(connection, f"delete from t where ctid = '({block},1)'")
        assert served(connection) == pages - number


def test_stamp_spares_the_pages(connection):
    pages = create_cached(connection)
    served(connection)
    assert pages_touched(connection) < 5
    run(connection, WRITES[1], "vacuum t")
    assert pages_touched(connection) >= pages
    assert pages_touched(connection) < 5


def test_write_behind_the_filler(connection, other, cluster, database):
    """The greatest LSN of the chunk would hide it, since a later page has a greater."""
    create_table(connection)
    with (
        cluster.connect(database) as filler,
        paused(other, filler, "select join_accel_cache_fill('t')"),
    ):
        run(
            connection,
            "update t set v = -1 where ctid = '(0,1)'",
            "select from t where ctid = '(55,1)' for update",
        )
    assert served(connection) == pages_of(connection) - 1
    run(connection, "vacuum t")
    served(connection)


@pytest.mark.parametrize("write", WRITES)
def test_snapshot_older_than_the_fill(connection, other, write):
    create_table(connection)
    run(other, SNAPSHOT)
    run(connection, write)
    assert fill(connection) == pages_of(connection)
    assert served(other) == 0
    assert served(connection) == pages_of(connection)


def test_all_visible_pages_serve_an_older_snapshot(connection, other):
    create_table(connection)
    run(connection, "vacuum t")
    run(other, SNAPSHOT)
    run(connection, WRITES[1])
    assert served(other) == 0
    assert fill(connection) - 1 == served(other)


@pytest.mark.parametrize("write", WRITES)
def test_fill_under_an_old_snapshot(connection, other, write):
    create_table(connection)
    run(other, SNAPSHOT)
    run(connection, write)
    assert fill(other) < pages_of(connection)
    assert 0 < served(connection) < pages_of(connection)


@pytest.mark.parametrize("end", ["commit", "rollback"])
@pytest.mark.parametrize("write", WRITES)
def test_fill_during_a_write(connection, other, write, end):
    """Neither end moves the page's LSN."""
    create_table(connection)
    run(other, "begin", write)
    assert fill(connection) < pages_of(connection)
    assert served(other) > 0
    run(other, end)
    assert served(connection) > 0


def test_deleter_within_a_multixact(connection, other, cluster, database):
    create_table(connection)
    with cluster.connect(database) as locker:
        run(locker, "begin; select from t where k = 20 for key share")
        run(other, "begin; update t set s = repeat('x', 1900) where k = 20")
        run(locker, "commit")
    fill(connection)
    run(other, "commit")
    assert served(connection) > 0


def test_own_writes_and_savepoints(connection):
    pages = create_cached(connection)
    run(connection, "begin; savepoint s", WRITES[1])
    assert fill(connection) == pages - 1 == served(connection)
    run(connection, "rollback to s")
    assert served(connection) == pages - 1
    run(connection, "commit")


def test_cursor_outlasts_writes(connection, other):
    """The window keeps the scan ours, since a cursor could not name its row."""
    create_cached(connection)
    query = "select ctid, *, row_number() over () from t"
    with applied(connection, OFF):
        expected = connection.execute(query).fetchall()
    with applied(connection, FORCED), connection.transaction():
        run(connection, f"declare c no scroll cursor for {query}")
        rows = connection.execute("fetch 5 from c").fetchall()
        assert open_cache_files(connection)
        run(other, "update t set v = 0 where k % 2 = 0", "vacuum t")
        run(connection, "delete from t where k % 3 = 0")
        rows += connection.execute("fetch all from c").fetchall()
    assert rows == expected


def test_row_locks_and_freezing(connection, other):
    pages = create_cached(connection)
    run(other, "begin; select from t where k = 20 for update")
    assert served(connection) >= pages - 1
    assert fill(connection) == pages
    run(other, "commit", "vacuum freeze t")
    served(connection)


def test_write_skew_is_found(connection, other):
    create_cached(connection)
    for session in (connection, other):
        run(session, "begin isolation level serializable")
        assert served(session) == 0
    run(connection, "update t set v = 0 where ctid = '(1,1)'")
    run(other, "update t set v = 0 where ctid = '(2,1)'", "commit")
    with pytest.raises(psycopg.errors.SerializationFailure):
        run(connection, "commit")


def test_file_that_is_new_in_the_transaction(connection):
    """COPY FREEZE keeps the bits of the map, and a second TRUNCATE the file."""
    rows = ADMITTED_PAGES * 22
    load_frozen(connection)
    fill(connection)
    run(connection, "begin; truncate t")
    copy_frozen(connection, 1, rows)
    assert_never_served(connection)
    assert_never_served(connection, settings=FORCED | TEAMS["workers_only"])
    assert workers_of(connection, SUMS, TEAMS["workers_only"]) > 0
    assert outcome(connection, "select join_accel_cache_fill('t')").sqlstate == "55000"
    copy_frozen(connection, rows, 1)
    assert served(connection) == 0
    run(connection, "truncate t")
    copy_frozen(connection, 7, rows)
    assert served(connection) == 0
    run(connection, "commit")
    assert served(connection) > 0


def test_pages_that_were_never_logged(connection):
    load_frozen(connection)
    pages = fill(connection)
    assert served(connection) == pages
    run(connection, WRITES[0], "vacuum t")
    assert served(connection) < pages

    # Only its row in pg_class tells such a file from an earlier one of that number.
    fill(connection)
    run(connection, "grant select on t to public")
    is_logged = value(connection, "show wal_level") != "minimal"
    assert is_logged == bool(cached_columns(connection))


def test_truncated_pages_come_back_empty(connection, cluster):
    load_frozen(connection)
    pages = fill(connection)
    run(connection, "delete from t where k > 500", "vacuum t", "checkpoint")
    assert pages_of(connection) < pages

    # As when a table is extended by many pages at once.
    path = cluster.data_directory / value(
        connection, "select pg_relation_filepath('t')"
    )
    with path.open("ab") as file:
        file.write(bytes(8192 * (pages - pages_of(connection))))
    assert served(connection) > 0


def test_vacuum_truncates_the_table(connection):
    pages = create_cached(connection)
    run(connection, "delete from t where ctid >= '(30,0)'", "vacuum t")
    assert served(connection) == 30 == pages_of(connection)
    run(
        connection,
        f"insert into t select g, 1, 'a' from generate_series(1, {pages * 9}) g",
    )
    served(connection)
    run(connection, "vacuum t")
    assert served(connection) >= 29


def test_truncated_map(connection):
    pages = create_cached(connection)
    run(connection, "create extension pg_visibility")
    run(connection, "select pg_truncate_visibility_map('t')")
    assert served(connection) == pages
    run(connection, WRITES[1], "vacuum t")
    served(connection)


def test_surgery(connection):
    pages = create_cached(connection)
    run(connection, "create extension pg_surgery")
    run(connection, """select heap_force_kill('t', '{"(2,1)"}')""")
    assert served(connection) == pages - 1
    run(connection, "delete from t where ctid = '(4,1)'")
    assert fill(connection) == pages
    run(connection, """select heap_force_freeze('t', '{"(4,1)"}')""")
    assert served(connection) == pages - 1


@pytest.mark.parametrize("kind", ["unlogged", "temporary"])
def test_tables_without_lsns(connection, kind):
    create_table(connection, pages=ADMITTED_PAGES, kind=kind)
    run(connection, "vacuum t")
    assert outcome(connection, "select join_accel_cache_fill('t')").sqlstate == "42809"
    assert_never_served(connection)
    run(connection, WRITES[0], "vacuum t")
    assert served(connection) == 0


def test_catalogs(connection):
    """ANALYZE changes a row of pg_class in place."""
    refused = outcome(connection, "select join_accel_cache_fill('pg_class')")
    assert refused.sqlstate == "42809"
    assert "in place" in refused.message


@pytest.mark.parametrize(
    "rewrite",
    [
        "truncate t; insert into t values (1, 2, 'a')",
        "vacuum full t",
        "create index i on t (v); cluster t using i",
        "alter table t alter v type bigint using v + 1",
        "alter table t set unlogged; update t set v = 1; alter table t set logged",
        "alter table t set tablespace elsewhere",
    ],
)
def test_new_file(connection, cluster, database, rewrite):
    create_cached(connection)
    with cluster.connect(database, options=WITHOUT_LIBRARY) as stock:
        if "elsewhere" in rewrite:
            run(stock, "set allow_in_place_tablespaces = on")
            run(stock, "create tablespace elsewhere location ''")
        run(stock, rewrite)
    assert served(connection) == 0
    assert fill(connection) == served(connection) > 0
    run(connection, "drop table t", "drop tablespace if exists elsewhere")


def test_rewrite_that_is_rolled_back(connection, cluster, database):
    pages = create_cached(connection)
    with cluster.connect(database, options=WITHOUT_LIBRARY) as stock:
        run(stock, "begin; truncate t; insert into t values (1, 2, 'a'); rollback")
    assert served(connection) == pages


def test_column_that_is_added_twice(connection):
    pages = create_cached(connection)
    query = "select count(*), max(c) from t"
    run(connection, "begin; alter table t add c int default 1")
    assert served(connection, query) == 0
    run(connection, "rollback", "alter table t add c text default 'another value'")
    assert fill(connection) == pages == served(connection, query)
    run(connection, "alter table t drop c, add c int default 3")
    assert fill(connection) == pages == served(connection, query)


def test_database_that_is_made_again(cluster, connection):
    """It has the same OID, files and LSNs."""
    query = "select count(*), max(c) from t"
    with cluster.database() as template:
        with cluster.connect(template) as session:
            run(session, "create extension join_accel")
            create_table(session)
            run(session, "vacuum freeze t")
        for default in (1, 2):
            run(
                connection,
                f"create database again template {template}"
                " oid 900000 strategy file_copy",
            )
            with cluster.connect("again") as session:
                run(session, f"alter table t add c int default {default}")
                assert fill(session) == served(session, query) > 0
            with cluster.connect(options=WITHOUT_LIBRARY) as stock:
                run(stock, "drop database again with (force)")


def test_new_type_without_a_rewrite(connection):
    run(
        connection,
        "create table t as select g - 2000 as n, (g % 9)::text::bytea as b"
        " from generate_series(1, 5000) g",
        "create cast (bytea as text) without function",
    )
    pages = fill(connection)
    run(connection, "alter table t alter n type oid, alter b type text using b::text")
    run(connection, "drop cast (bytea as text)")
    assert not cached_columns(connection)
    assert fill(connection) == pages
    assert served(connection, "select count(*), max(n) from t where n > 9999") == pages
    assert served(connection, "select count(*) from t where b = '3'") == pages


def test_column_that_lacks_changed_pages(connection, other):
    """An older snapshot adds it, and cannot copy the pages that only newer ones use."""
    create_table(connection)
    run(connection, "vacuum t")
    run(other, SNAPSHOT)
    run(connection, WRITES[0])
    pages = fill(connection, columns="k")
    fill(other)
    assert cached_columns(connection)["v"] < pages
    assert served(connection) > 0
    run(other, "commit")
    fill(connection)
    assert cached_columns(connection)["v"] == pages


def test_toasted_values(connection):
    run(
        connection,
        "create table t (k int, s text); alter table t alter s set storage external",
        "insert into t select g, repeat(g::text, 9 + 3000 * (g % 50 = 0)::int)"
        " from generate_series(1, 3000) g",
    )
    query = "select count(*), max(md5(s)), sum(length(s)) from t where s like '%0'"
    assert fill(connection) == served(connection, query)
    run(connection, "delete from t where k = 100", "vacuum t")
    served(connection, query)
    fill(connection)
    toast = value(
        connection, "select reltoastrelid::regclass from pg_class where relname = 't'"
    )
    run(connection, f"vacuum full {toast}")
    assert served(connection, query) == pages_of(connection)
