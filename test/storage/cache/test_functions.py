"""The SQL functions and the view, and who may use them."""

import pytest

from test.helpers.oracle import outcome
from test.storage.cache.caching import (
    cached_columns,
    counted,
    create_cached,
    create_table,
    directory_pattern,
    files_in,
    fill,
    pages_of,
    run,
    served,
    value,
)


@pytest.fixture
def stranger(connection, other):
    run(connection, "create role stranger")
    run(other, "set role stranger")
    yield other
    run(connection, "drop owned by stranger; drop role stranger")


def test_view(connection, cluster):
    create_table(connection)
    pages = fill(connection, columns="v, k")
    assert counted(connection, "select sum(v) from t") == pages
    sizes = {
        p.name: p.stat().st_size
        for p in files_in(cluster, directory_pattern(connection))
    }
    assert max(sizes["0.1"], sizes["0.2"]) <= 4096
    assert connection.execute("table join_accel_cache").fetchall() == [
        ("t", "k", 4096, pages, 0),
        ("t", "v", 4096, pages, 1),
    ]


def test_wide_columns_are_cached_only_by_name(connection):
    run(
        connection,
        "create table t as select g as k, repeat('x', 500) as s"
        " from generate_series(1, 99) g; analyze t",
    )
    fill(connection)
    assert cached_columns(connection).keys() == {"k"}
    fill(connection, columns="s")
    assert cached_columns(connection).keys() == {"k", "s"}


def test_drop(connection):
    create_cached(connection)
    create_cached(connection, "u")
    run(connection, "select join_accel_cache_drop('t')")
    assert served(connection) == 0
    assert cached_columns(connection, "u")
    run(connection, "select join_accel_cache_drop()")
    assert not cached_columns(connection, "u")


def test_bad_arguments(connection):
    create_table(connection)
    run(
        connection,
        "create view w as table t; create index i on t (k); create sequence q",
    )
    for arguments, sqlstate in {
        "null": "22004",
        "0": "42P01",
        "'w'": "42809",
        "'i'": "42809",
        "'q'": "42809",
        "'t', '{nothing}'": "42703",
        "'t', '{ctid}'": "42703",
        "'t', '{k, null}'": "42703",
    }.items():
        failed = outcome(connection, f"select join_accel_cache_fill({arguments})")
        assert failed.sqlstate == sqlstate, arguments
    assert value(connection, "select join_accel_cache_fill('t', '{}')") == pages_of(
        connection
    )


def test_only_the_owner_fills_and_drops(connection, stranger):
    pages = create_cached(connection)
    run(connection, "grant select on t to stranger")
    for statement in (
        "select join_accel_cache_fill('t')",
        "select join_accel_cache_drop('t')",
        "select join_accel_cache_drop()",
        "truncate t",
        "drop table t",
    ):
        assert outcome(stranger, statement).sqlstate == "42501"
        assert counted(stranger) == pages, statement
    run(connection, "alter table t owner to stranger")
    run(stranger, "select join_accel_cache_drop('t')")
    assert fill(stranger) == pages


def test_view_shows_only_what_may_be_read(connection, stranger):
    create_cached(connection)
    assert not cached_columns(stranger)
    run(connection, "grant select (v) on t to stranger")
    assert cached_columns(stranger).keys() == {"v"}
    run(connection, "grant select on t to stranger")
    assert cached_columns(stranger).keys() == {"k", "v", "s"}
    run(connection, "alter table t enable row level security")
    assert not cached_columns(stranger)
    run(stranger, "set row_security = off")
    assert not cached_columns(stranger)


def test_upgrade_from_the_first_version(connection):
    """The library also works with the old catalog."""
    run(
        connection,
        "drop extension join_accel; create extension join_accel version '1.0'",
    )
    create_table(connection, pages=300)
    assert served(connection) == pages_of(connection)
    assert outcome(connection, "table join_accel_cache").sqlstate == "42P01"
    run(connection, "alter extension join_accel update")
    assert cached_columns(connection).keys() == {"k", "v", "s"}
