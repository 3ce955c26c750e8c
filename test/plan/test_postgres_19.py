"""What is new in PostgreSQL 19's planner and SQL."""

import pytest

from test.helpers.oracle import ON, PARALLEL, assert_same, collect_notices, plan_nodes

REPORT = "select shelf, sum(price), avg(id) from sale join {} using (item) group by 1"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    if cluster.major_version < 19:
        pytest.skip("needs PostgreSQL 19")
    with cluster.connect(database) as connection:
        connection.execute("""
            create table sale as select id, id % 500 item, nullif(id % 7, 0) / 4.0 price
                from generate_series(1, 100000) id;
            create table unkeyed as select item, item % 20 shelf
                from generate_series(0, 499) item;
            create table keyed as table unkeyed;
            alter table keyed add primary key (item); analyze""")


def has_partial_groups(connection, query, settings):
    nodes = plan_nodes(connection, query, settings)
    joins = [node for node in nodes if node["Node Type"].endswith(("Join", "Loop"))]
    return "'Partial Mode': 'Partial'" in str(joins)


@pytest.mark.parametrize("settings", [ON, ON | PARALLEL], ids=["serial", "parallel"])
def test_eager_aggregation_gives_way_over_a_unique_key(connection, settings):
    query = REPORT.format("keyed")
    assert has_partial_groups(connection, query, {"join_accel.enabled": "off"})
    assert_same(connection, query, "AccelHashJoin", settings)
    assert_same(connection, query, "AccelAggregate", settings)


def test_eager_aggregation_stays_where_rows_may_multiply(connection):
    query = REPORT.format("unkeyed")
    notices = collect_notices(connection)
    assert has_partial_groups(connection, query, ON | {"join_accel.log_declined": "on"})
    assert "aggregation: enable_eager_aggregate" in "".join(notices)
    assert_same(connection, query, "AccelHashJoin")


def test_no_gather_is_put_below_another(connection):
    connection.execute("""
        create table a with (parallel_workers = 2) as
            select i % 200 k, i % 7 x from generate_series(1, 20000) i;
        create table b as select i id, i % 10 y from generate_series(0, 199) i;
        create table big with (parallel_workers = 2) as
            select i % 10 y from generate_series(1, 600000) i;
        create function costly(int, int) returns bool language plpgsql immutable
            parallel safe cost 500 as 'begin return $1 + $2 >= 0; end'; analyze""")
    query = """select count(*), sum(s) from big join (select b.y, sum(x) s
        from a join b on a.k = b.id and costly(a.k, b.y) group by 1) z using (y)"""
    settings = {"max_parallel_workers_per_gather": 2, "parallel_tuple_cost": 0.01}
    assert_same(connection, query, "AccelHashJoin", settings)


@pytest.mark.parametrize("call", ["lag(price)", "last_value(price)"])
def test_ignore_nulls(connection, call):
    query = f"select id, {call} ignore nulls over (order by id) from sale"
    assert_same(connection, query, "AccelSort")


def test_side_of_a_semi_join_is_made_unique(connection):
    query = "select count(*) from keyed where item in (select item + 0 from sale)"
    settings = {"enable_hashjoin": "off", "enable_mergejoin": "off"}
    assert len(assert_same(connection, query, "AccelAggregate", settings)) == 2
