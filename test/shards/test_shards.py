"""With postgres_fdw, the coordinator still pushes down, and the shards accelerate."""

import pytest

from test.helpers import oracle
from test.helpers.oracle import FORCED, OFF, ON, assert_same, collect_notices
from test.shards.servers import EXAMPLE, running_shards

PUSHED_DOWN = [
    EXAMPLE,
    "select id, sum(quantity) from orders join lines on order_id = id group by id",
    "select id from orders join lines on order_id = id where quantity * region = 24",
    "select order_id, count(*) from lines group by order_id",
    "select sum(quantity) from orders_0 join lines_0 on order_id = id",
]


@pytest.fixture(scope="module")
def servers():
    with running_shards() as servers:
        yield servers


@pytest.fixture
def coordinator(servers):
    with servers.coordinator.connect() as connection:
        yield connection


def foreign_scans(connection, query, settings):
    with oracle.applied(connection, settings):
        [[plans]] = connection.execute(f"explain (verbose, format json) {query}")
    return [
        (node["Remote SQL"], node["Async Capable"])
        for node in oracle.walk(plans[0]["Plan"])
        if node["Node Type"] == "Foreign Scan"
    ]


@pytest.mark.parametrize("query", PUSHED_DOWN)
def test_pushdown_is_as_without_us(coordinator, query):
    stock = foreign_scans(coordinator, query, OFF)
    assert all(" JOIN " in remote or "GROUP BY" in remote for remote, _ in stock)
    assert [is_async for _, is_async in stock] in ([True, True], [False])
    for settings in (ON, FORCED):
        assert foreign_scans(coordinator, query, settings) == stock
    assert_same(coordinator, query)


def test_shards_accelerate_their_part(servers, coordinator):
    with servers.shard_plans() as plans:
        sharded = oracle.outcome(coordinator, EXAMPLE)
    assert len(plans) == 2
    for plan in plans:
        assert "AccelAggregate" in plan
        assert "AccelHashJoin" in plan
        assert "Distribution: Colocated" in plan

    # The same join by stock nodes alone, over rows that the shards merely return.
    local = OFF | {
        "enable_partitionwise_join": "off",
        "enable_partitionwise_aggregate": "off",
    }
    assert sharded.rows.total() == 1
    assert sharded == oracle.outcome(coordinator, EXAMPLE, local)


def test_local_join_keeps_asynchronous_scans(coordinator):
    query = "select count(*) from orders join lines on order_id = id"
    settings = {"enable_partitionwise_join": "off"}
    [join] = assert_same(coordinator, query, "AccelHashJoin", settings)
    assert join.get("Distribution") != "Colocated"
    scans = foreign_scans(coordinator, query, FORCED | settings)
    assert [is_async for _, is_async in scans] == [True] * 4


def test_aggregate_of_rows_that_a_shard_returns(coordinator):
    query = "select sum(id) from orders_0 where id::text < user"
    assert_same(coordinator, query, "AccelAggregate")


def test_reason(coordinator):
    query = "select from orders join lines on order_id = id"
    notices = collect_notices(coordinator)
    settings = {"enable_partitionwise_join": "off", "join_accel.log_declined": "on"}
    oracle.plan_nodes(coordinator, query, FORCED | settings, analyze=False)
    assert any("is a foreign table" in notice for notice in notices), notices


def test_local_and_foreign_partitions_together(coordinator):
    query = "select count(*), sum(region) from orders join wanted using (id)"
    with coordinator.transaction(force_rollback=True):
        coordinator.execute(
            "create table wanted as select generate_series(1, 900)::bigint as id;"
            "alter table orders detach partition orders_1;"
            "create table nearby as select region, id from orders_1;"
            "alter table orders attach partition nearby"
            " for values with (modulus 2, remainder 1)"
        )
        [join] = assert_same(coordinator, query, "AccelHashJoin")
    kinds = [oracle.provider(n) or n["Node Type"] for n in oracle.walk(join)]
    assert (kinds.count("Foreign Scan"), kinds.count("AccelScan")) == (1, 2)
