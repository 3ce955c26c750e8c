"""Scans of chunks in which served and changed pages alternate."""

import pytest

from test.helpers.oracle import (
    FORCED,
    OFF,
    ON,
    TEAMS,
    applied,
    outcome,
)
from test.helpers.wire import Wire
from test.storage.cache.caching import (
    CACHED,
    CHUNK_PAGES,
    SUMS,
    VERIFIED,
    counted,
    create_cached,
    create_table,
    fill,
    pages_of,
    run,
    served,
    value,
    workers_of,
)


def create_mixed(connection, pages=2 * CHUNK_PAGES + 100):
    """Too few pages change for a rebuild: single ones, a stretch, and the last."""
    create_table(connection, pages=pages)
    run(connection, "vacuum analyze t")
    covered = fill(connection)
    run(
        connection,
        "update t set v = -v where k % 900 = 1 or k between 3000 and 3200",
        "delete from t where k between 4000 and 4100",
        "insert into t select -g, g, 'late' from generate_series(1, 40) g",
    )
    return covered


def rows_in_order(connection, query, settings):
    with applied(connection, settings):
        return connection.execute(query).fetchall()


def test_parallel_scans(connection):
    pages = create_mixed(connection)
    join = "select count(*), sum(a.v + b.k) from t a join t b on a.v = b.k"
    for team, settings in TEAMS.items():
        assert pages * 0.9 < served(connection, SUMS, settings) < pages
        assert served(connection, join, settings) > pages * 0.9
        assert bool(workers_of(connection, SUMS, settings)) == (team != "leader_only")


def test_rescanned_gather(connection):
    create_mixed(connection)
    query = "select * from (values (1), (2), (3)) n left join t on v = 7"
    settings = {
        **TEAMS["everyone"],
        "enable_material": "off",
        "join_accel.enable_hash_join": "off",
    }
    assert served(connection, query, settings) > 2 * pages_of(connection)


@pytest.mark.parametrize("batch_size", [1, 7, 1024, 8192])
def test_rows_and_their_addresses_come_in_order(connection, batch_size):
    create_mixed(connection, CHUNK_PAGES + 100 if batch_size > 7 else 300)
    for query in (
        "select * from t",
        "select ctid, tableoid, k from t where v = 7",
        "select ctid, s from t",
        "select k from t where v < 500 offset 1500 limit 3",
    ):
        expected = rows_in_order(connection, query, OFF)
        for mode in (FORCED, VERIFIED):
            settings = {**mode, "join_accel.batch_size": batch_size}
            assert rows_in_order(connection, query, settings) == expected
            assert counted(connection, query, settings) > 0


def test_scan_that_starts_within_a_chunk(connection):
    """As a synchronized one does, of a table over a quarter of shared_buffers."""
    pages = create_mixed(connection, 4200)
    query = "select k from t"
    with applied(connection, OFF):
        run(connection, "select from t offset 20000 limit 1")
    expected = rows_in_order(connection, query, OFF)
    assert expected[0] != (2,)
    assert rows_in_order(connection, query, FORCED) == expected
    assert served(connection) > pages * 0.9
    assert served(connection, SUMS, TEAMS["everyone"]) > pages * 0.9


def test_rescans(connection):
    pages = create_mixed(connection, 300)
    query = (
        "select n, (select sum(v) from t where k % 7 = n),"
        " (select k from t where v + 0 = n limit 1) from generate_series(1, 5) n"
    )
    settings = {"join_accel.enable_subquery_memo": "off"}
    assert served(connection, query, settings) > 4 * pages


def test_loop_over_a_tiny_table_reads_the_heap(connection):
    pages = create_cached(connection, pages=10)
    query = "select (select sum(v) from t where k % 7 = n) from generate_series(1, 5) n"
    settings = {"join_accel.enable_subquery_memo": "off"}
    assert served(connection, query, settings) == pages


def test_column_that_few_rows_need_is_looked_up(connection):
    create_table(connection, pages=200)
    pages = fill(connection, columns="k")
    assert served(connection, "select max(s) from t where k % 1000 = 0") == pages
    assert counted(connection, "select s from t limit 3000", FORCED) < pages / 2


def test_statements_that_write(connection):
    create_cached(connection)
    run(connection, "create table keys as select generate_series(1, 900, 200) as k")
    update = "update t set v = -1 from keys where t.k = keys.k returning t.*"
    results = []
    for mode in (OFF, FORCED):
        with connection.transaction(force_rollback=True):
            results.append(outcome(connection, update, mode))
        fill(connection)
    assert results[0] == results[1]
    assert counted(connection, update, FORCED) > 0


def test_where_current_of(connection, cluster, database):
    create_cached(connection)
    with Wire(cluster, database) as wire:
        wire.query("set join_accel.force = on; begin")
        assert CACHED in str(wire.query("explain analyze table t"))
        wire.bind("portal", "table t")
        for count in (1, 300, 3):
            last = wire.execute("portal", count)[-1]
            deleted = wire.query("delete from t where current of portal returning *")
            assert deleted == [last]


def test_row_security(connection):
    pages = create_cached(connection)
    run(
        connection,
        "create role reader; grant select on t to reader",
        "alter table t enable row level security",
        "create policy p on t using (k % 50 <> 0)",
        "create function peek(s text) returns bool immutable language plpgsql"
        " cost 0.01 as $$ begin assert s <> 'string 100'; return true; end $$",
        "set role reader",
    )
    assert served(connection, f"{SUMS} where peek(s)") == pages
    run(connection, "reset role; drop owned by reader; drop role reader")


def test_partitions(connection):
    run(
        connection,
        "create table t (k int, v int, s text) partition by range (k)",
        "create table low partition of t for values from (0) to (4000)",
        "create table high (s text, x int, v int, k int); alter table high drop x",
        "alter table t attach partition high for values from (4000) to (8000)",
        "create unlogged table rest partition of t default",
        "insert into t select g, g % 7, 's' || g % 5 from generate_series(1, 9000) g",
        "analyze t",
    )
    pages = pages_of(connection, "low") + pages_of(connection, "high")
    assert fill(connection, columns="k, v, s") == pages == served(connection)
    assert served(connection, SUMS, TEAMS["everyone"]) == pages
    run(connection, "update t set k = 5000 where k = 1")
    assert served(connection, "select s, sum(k) from t group by s") >= pages - 2


def test_materialized_view(connection):
    create_table(connection, "base")
    run(
        connection,
        "create materialized view t as table base; create unique index on t (k)",
    )
    assert fill(connection) == served(connection) > 0
    run(connection, "update base set v = -1 where k = 1")
    run(connection, "refresh materialized view concurrently t")
    assert served(connection) > 0


def test_statistics_count_each_row_once(connection):
    create_mixed(connection, 300)
    query = "select seq_tup_read from pg_stat_xact_user_tables where relname = 't'"
    counts = []
    for mode in (OFF, ON, VERIFIED):
        with connection.transaction():
            before = value(connection, query)
            outcome(connection, SUMS, mode)
            counts.append(value(connection, query) - before)
    assert counts == counts[:1] * 3


def test_switch(connection):
    create_cached(connection)
    assert served(connection, SUMS, {"join_accel.enable_cache": "off"}) == 0


def test_short_cached_scan_starts_no_workers(connection):
    connection.execute("""
        create table t as select g k, g % 100 v, repeat('s', 50) s
            from generate_series(1, 300000) g""")
    run(connection, "vacuum analyze t")
    query = "select count(*), sum(k) from t where v < 50"
    settings = {**ON, "max_parallel_workers_per_gather": 2}
    assert workers_of(connection, query, settings) > 0
    fill(connection)
    assert workers_of(connection, query, settings) == 0
    assert served(connection, query, settings) == pages_of(connection)
