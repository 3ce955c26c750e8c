"""Queries for branches that ordinary ones do not reach."""

import pytest

from test.helpers.joins import create_sides, digest, numbered
from test.helpers.oracle import ON, PARALLEL, SMALL_MEMORY, assert_same


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table t as select g id, nullif(g % 70, 0) a, g % 11 k
                from generate_series(1, 3000) g;
            create index on t (id);
            create table s as select g id, g % 40 a, g % 500 k
                from generate_series(1, 20000) g;
            analyze;
            create function expanded(n int) returns int[] language plpgsql immutable
                as $$ declare a int[]; begin a[1] = n; a[2] = 7; return a; end $$;
            create function leak(n int) returns bool language plpgsql stable cost 0.001
                as $$ begin return 1 / (n % 2) = 1; end $$""")


@pytest.mark.parametrize("settings", [{}, SMALL_MEMORY], ids=["in_memory", "spilling"])
def test_expanded_arrays_are_flattened(connection, settings):
    side = "(select expanded(id) list from t offset 0)"
    query = f"select * from {side} x full join {side} y using (list)"
    assert_same(connection, query, "AccelHashJoin", settings)


def test_policy_goes_before_a_cheaper_condition(connection):
    with connection.transaction(force_rollback=True):
        connection.execute("""
            alter table t enable row level security;
            create policy odd on t using (id % 2 = 1);
            create role peeker; grant select on t to peeker; set local role peeker""")
        assert_same(connection, "select id from t where leak(id)", "AccelScan")


def test_only_some_workers_find_a_null(connection):
    build = numbered(60_000, "id k", payload="nullif(id, 1)::text")
    create_sides(connection, numbered(100, "id k"), build)
    query = digest("select b.payload from probe p full join build b using (k)")
    (node,) = assert_same(connection, query, "AccelHashJoin", PARALLEL)
    assert node["Build"] == "Shared"


def test_coalesce_guards_a_subquery(connection):
    query = "select coalesce(nullif(k = 6, false), 10 / (k - 6) in (select a from s))"
    query += " from t"
    assert_same(connection, query, "AccelMarkJoin")


@pytest.mark.parametrize(
    "source",
    [
        "t where (id < 1200 or id > 2000) and",
        "t tablesample bernoulli (50) repeatable (1) where",
        "t where ctid = any (array(select ctid from t)) and",
    ],
    ids=["bitmaps", "sample", "tids"],
)
def test_stock_scans_below_a_null_aware_join(connection, source):
    query = f"select id from {source} a not in (select a from s)"
    assert_same(connection, query, "AccelHashJoin", {"enable_seqscan": "off"})


def test_large_subquery_under_a_limit(connection):
    query = """select id from t where a not in (select a from s where s.k = t.k)
               limit (select 100000)"""
    assert_same(connection, query, "AccelHashJoin", ON | SMALL_MEMORY)
