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


@pytest.mark.parametrize("call", ["lag(price)", "last_value(price)"])
def test_ignore_nulls(connection, call):
    query = f"select id, {call} ignore nulls over (order by id) from sale"
    assert_same(connection, query, "AccelSort")


def test_side_of_a_semi_join_is_made_unique(connection):
    query = "select count(*) from keyed where item in (select item + 0 from sale)"
    settings = {"enable_hashjoin": "off", "enable_mergejoin": "off"}
    assert len(assert_same(connection, query, "AccelAggregate", settings)) == 2
