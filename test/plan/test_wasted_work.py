"""Work that stock is spared by an empty side or by few rows, whatever the estimates."""

import pytest

from test.helpers.oracle import (
    HASH_JOINS,
    OFF,
    ON,
    PARALLEL,
    SMALL_MEMORY,
    applied,
    assert_same,
    plan_nodes,
    provider,
)
from test.slowness.work import work_of

SETTINGS = {**ON, "join_accel.min_cost": 0}

# The statistics of "inflated" and "stale" are off by 1,000, in either direction.
TABLES = """
create table big as select g id, g % 6000 k, g % 7 n from generate_series(1, 60000) g;
create table inflated as select g id, g % 90 k, repeat('x', 900) pad
    from generate_series(1, 2000) g;
create table stale as select g id, g * 7919 % 6000 k, repeat('x', 80) pad
    from generate_series(1, 60000) g;
create table padded as select id, pad from inflated where id <= 300;
create table keyless as select g id, nullif(g % 100, 0) k
    from generate_series(1, 300) g;
create table other as select g id, g * 2 k, g % 50 n from generate_series(1, 30000) g;
create table skewed as select g id, greatest(1, g - 50000) a
    from generate_series(1, 60000) g;
create index on skewed (a, id);
create table parts (k int, n int) partition by hash (k);
create table parts_0 partition of parts for values with (modulus 2, remainder 0);
create table parts_1 partition of parts for values with (modulus 2, remainder 1);
insert into parts select g, g % 4 from generate_series(1, 30000) g;
create table roomy as select g id, g % 3000 k, repeat('x', 600) pad
    from generate_series(1, 10000) g;
create table scattered as select g id, g * 7919 % 20000 k, 0 n
    from generate_series(1, 20000) g;
create index on scattered (k, id);
create unique index on big (id);
create index on big (k);
create index on stale (id);
create index on stale (k);
create index on other (k);
alter table skewed alter a set statistics 0;
analyze;
update pg_class set reltuples = reltuples * 1000 where relname = 'inflated';
update pg_class set reltuples = reltuples / 1000 where relname like 'stale%'
"""


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(TABLES)


def weight(connection, query, settings):
    with applied(connection, settings):
        explain = f"explain (analyze, buffers, timing off, format json) {query}"
        connection.execute(explain)
        return work_of(connection.execute(explain).fetchone()[0][0]["Plan"]).weight


CASES = {
    "empty_outer_side": (
        "select count(n) from inflated i left join big using (k) where i.id + 0 < 0",
        HASH_JOINS,
    ),
    "only_null_keys": (
        """select count(*) from keyless l where l.id % 100 < 1 and exists
            (select from big b where b.k = l.k and b.n > 9 - l.id % 20)""",
        HASH_JOINS,
    ),
    "empty_side_above_merge_join": (
        """select count(*) from big b join other o on o.k = b.id
            join keyless l on l.id = o.n + b.n where l.id < (select 0) + 0""",
        {"join_collapse_limit": 1, "enable_nestloop": "off", "random_page_cost": 1}
        | SMALL_MEMORY,
    ),
    "merge_join_that_ends_early": (
        """select count(*) from padded l where l.id + 0 < 4 and exists
            (select from skewed s where s.a = 1 and s.id = l.id)""",
        {"enable_nestloop": "off", "enable_hashagg": "off", "random_page_cost": 0.1},
    ),
    "merge_join_with_scattered_rows": (
        """select count(*) from roomy l join scattered s using (k)
            where l.id + 0 < 4 and s.id > 9 and s.n >= 0""",
        {"enable_nestloop": "off", "random_page_cost": 0.5} | SMALL_MEMORY,
    ),
    "lookups_in_stale_table": (
        """select count(s.k) from other o left join stale s using (id)
            where o.k + 0 < 600 and o.k < 600 and o.n * 0 = 0""",
        {"enable_mergejoin": "off"},
    ),
    "scattered_rows_of_stale_table": (
        "select sum(id) from stale where k < 26",
        {"enable_bitmapscan": "off"},
    ),
    "hashed_subquery_under_limit": (
        """select id from other where k < 16000 and id not in
            (select k from inflated where id + 0 < 9) limit 10""",
        {"work_mem": "256MB"},
    ),
    "spill_under_limit": (
        """select 1 from (select * from generate_series(1, 200000) id, parts_0
            where k = 1 offset 0) b join parts p on p.k = b.id where p.n + 0 < 1
            and p.n * 1 = 0 limit 1""",
        HASH_JOINS | {"work_mem": "64kB"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_little_more_work_than_stock(connection, name):
    query, settings = CASES[name]
    assert_same(connection, query, settings=SETTINGS | settings)
    stock = weight(connection, query, OFF | settings)
    assert weight(connection, query, SETTINGS | settings) <= 2 * stock + 50_000


def test_decorrelated_subquery_costs_the_planner_what_its_calls_do(connection):
    query = """select id from other o
        where id < 5000 and n not in (select n from big b where b.k = o.k)"""
    (join,) = assert_same(connection, query, "AccelHashJoin", SETTINGS)
    stock = plan_nodes(connection, query, OFF, analyze=False)[0]
    assert join["Startup Cost"] == stock["Startup Cost"]
    assert join["Total Cost"] == pytest.approx(stock["Total Cost"], rel=0.01)


@pytest.mark.parametrize("batch_size", [7, 1024])
@pytest.mark.parametrize(("nrows", "buys"), [(1100, False), (9000, True)])
def test_subquery_is_read_only_if_many_calls_are_left(
    connection, nrows, buys, batch_size
):
    query = f"""select id, n from other o
        where id + 0 <= {nrows} and n not in (select n from big b where b.k = o.id)"""
    settings = SETTINGS | {"join_accel.batch_size": batch_size}
    (join,) = assert_same(connection, query, "AccelHashJoin", settings)
    assert (join["SubPlan Calls"] < nrows) == buys


def assert_merge_join_is_hashed(connection, query, settings):
    stock = plan_nodes(connection, query, OFF | settings, analyze=False)
    assert "Merge Join" in [node["Node Type"] for node in stock]
    assert_same(connection, query, "AccelHashJoin", SETTINGS | settings)


@pytest.mark.parametrize("counted", ["*", "wide"], ids=["built", "probing"])
@pytest.mark.parametrize("kind", ["inner", "left"])
def test_merge_join_computes_no_inner_key_for_null_keys(connection, counted, kind):
    with connection.transaction(force_rollback=True):
        connection.execute("""create table a as
            select null::int k, repeat('x', 150) wide from generate_series(1, 9000)""")
        query = f"""select count({counted})
            from a {kind} join b on a.k = 100000 / (b.id - 2500)"""
        connection.execute("create table b as select id from other; analyze a, b")
        assert_merge_join_is_hashed(connection, query, {})


@pytest.mark.parametrize("work_mem", ["64kB", "4MB"])
@pytest.mark.parametrize("first_key", [0, 15000, 99999])
def test_table_is_built_at_the_first_key(connection, first_key, work_mem):
    query = f"""select count(*), sum(o.id), sum(b.id) from big b
        left join other o on o.k + 0 = case when b.id > {first_key} then b.id end"""
    assert_merge_join_is_hashed(connection, query, {"work_mem": work_mem})


def test_one_outer_row_needs_no_adaptive_join(connection):
    query = "select count(c.n) from big b join big c on c.k = b.k where b.id = 7"
    assert_same(connection, query, settings=SETTINGS)
    nodes = plan_nodes(connection, query, SETTINGS)
    assert "AccelHashJoin" not in map(provider, nodes)


def test_many_short_strings_are_not_spilled_one_by_one(connection):
    strings = ", ".join(f"(g % 9)::text c{n}" for n in range(100))
    connection.execute(f"""
        create temp table strings as
            select g id, {strings} from generate_series(1, 4000) g;
        analyze strings""")
    query = "select * from strings a join strings b using (id)"
    settings = {**ON, **HASH_JOINS, "join_accel.min_cost": 0, "hash_mem_multiplier": 1}
    assert_same(connection, query, "AccelHashJoin", settings | {"work_mem": "16MB"})
    nodes = plan_nodes(connection, query, settings | {"work_mem": "2MB"})
    assert "AccelHashJoin" not in map(provider, nodes)


def test_first_batch_for_an_exists_is_one_row(connection):
    query = """select exists (select from (select k from big order by k offset 0) s
        full join keyless on keyless.id = s.k)"""
    assert_same(connection, query, "AccelHashJoin", SETTINGS)
    nodes = plan_nodes(connection, query, SETTINGS)
    (source,) = (
        node for node in nodes if node["Node Type"] in ("Index Scan", "Index Only Scan")
    )
    assert source["Actual Rows"] == 1


def test_workers_get_stocks_pages_for_a_loop_that_may_stop(connection):
    query = """select b.id from big b join keyless l on l.k = b.k or l.id = b.id
        where b.n > 0 limit 3000"""
    settings = (
        SETTINGS | PARALLEL | {"parallel_tuple_cost": 0.1, "enable_bitmapscan": "off"}
    )
    nodes = plan_nodes(connection, query, settings, analyze=False)
    assert [n["Node Type"] for n in nodes if n["Parallel Aware"]] == ["Seq Scan"]


def test_short_runs_go_back_to_calls_if_the_subquery_spills(connection):
    connection.execute("""create function pg_temp.few() returns setof int rows 100000
        stable language plpgsql
        as 'begin return query select generate_series(1, 20); end'""")
    query = """select count(v) from generate_series(1, 900) g left join
        (select v from pg_temp.few() v
        where v < 0 or v in (select o.id from other o where o.k = v)) l on g + v > 0"""
    settings = SETTINGS | SMALL_MEMORY | {"enable_material": "off"}
    settings |= {"join_accel.enable_nested_loop": "off"}
    (join,) = assert_same(connection, query, "AccelMarkJoin", settings)
    assert join["Spilled"] > 0
    assert join["SubPlan Calls"] > 0.9 * 900 * 20
