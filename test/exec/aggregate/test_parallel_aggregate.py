"""Workers that exchange their partial groups, and each finish some of them."""

import pytest

from test.helpers.joins import claim_rows
from test.helpers.oracle import (
    FORCED,
    ON,
    PARALLEL,
    SMALL_MEMORY,
    TEAMS,
    assert_ran,
    assert_same,
    outcome,
    plan_nodes,
)

QUERIES = {
    "integer": "select k, count(*), sum(n), avg(id), min(t) from t group by k",
    "text": "select t, count(k), max(n) from t group by t",
    "two_keys": "select k % 90, n, sum(id) filter (where id > 99) from t group by 1, 2",
    "dependents": "select id, t, n, count(*) from t group by id",
    "large_values": "select repeat(t, 1 + id % 500 / 499 * 9000) from t group by 1",
    "having": "select k from t group by k having sum(id) > 30000",
    "distinct": "select distinct t, k from t",
    "top_n": "select k, sum(id) from t group by k order by 2 desc, 1 limit 7",
    "regrouped": "select c, count(*) from (select count(*) c from t group by k) g"
    " group by c",
    "joined": "select count(*), sum(c) from t"
    " full join (select k, count(*) c from t group by k) g on g.k = t.id",
    "no_rows": "select k, count(*) from t where n < 0 group by k",
}


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table t (id int primary key, k int, t text, n numeric);
            insert into t
            select id, nullif(id * 7919 % 6000, 5), nullif(id % 4000, 7) || ' is long',
                case when id % 1000 = 0 then 1e30 else id % 50 / 4.0 end
            from generate_series(1, 12000) id;
            analyze t""")


in_memory_and_spilling = pytest.mark.parametrize(
    "memory", [{}, SMALL_MEMORY], ids=["in_memory", "spilling"]
)


def shared(nodes):
    return [node for node in nodes if node.get("Groups") == "Shared"]


@pytest.mark.parametrize("team", TEAMS)
@in_memory_and_spilling
def test_same_groups(connection, team, memory):
    for name, query in QUERIES.items():
        nodes = shared(
            assert_same(connection, query, "AccelAggregate", TEAMS[team] | memory)
        )
        assert nodes, name
        if name in ("integer", "text"):
            assert (nodes[0]["Spilled"] > 0) == bool(memory)


@pytest.mark.parametrize("size", [1, 7, 8192])
def test_batch_size(connection, size):
    settings = PARALLEL | {"join_accel.batch_size": size}
    assert shared(assert_same(connection, QUERIES["text"], "AccelAggregate", settings))


@pytest.mark.parametrize("team", TEAMS)
@in_memory_and_spilling
def test_rescan_of_a_gather(connection, team, memory):
    query = (
        "select * from (values (1), (2), (3)) v left join"
        f" (select count(*), sum(count) from ({QUERIES['text']}) g) s on true"
    )
    settings = (
        TEAMS[team]
        | memory
        | {"enable_material": "off", "join_accel.enable_nested_loop": "off"}
    )
    assert shared(assert_same(connection, query, "AccelAggregate", settings))
    nodes = plan_nodes(connection, query, FORCED | settings)
    assert [n["Actual Loops"] for n in nodes if n["Node Type"] == "Gather"] == [3]


def test_limit_leaves_groups_unclaimed(cluster, connection):
    query = f"select count(*) from ({QUERIES['text']} limit (select 5)) g"
    settings = PARALLEL | SMALL_MEMORY
    assert shared(assert_same(connection, query, "AccelAggregate", settings))
    assert not cluster.temporary_files()


def test_error_while_others_wait(cluster, connection):
    query = "select t, sum(1 / (id - 11990)) from t group by t"
    settings = FORCED | PARALLEL | SMALL_MEMORY
    assert shared(
        assert_ran(connection, query, "AccelAggregate", settings, analyze=False)
    )
    assert outcome(connection, query, settings).sqlstate == "22012"
    assert not cluster.temporary_files()


@pytest.mark.parametrize(
    ("key", "switch", "expected"),
    [("k", "on", True), ("k", "off", False), ("n", "on", False)],
)
def test_only_many_groups_are_exchanged(connection, key, switch, expected):
    query = f"select count(*) from t group by {key} having sum(id) = 7"
    with connection.transaction(force_rollback=True):
        claim_rows(connection, "t", 10_000_000)
        connection.execute(
            "update pg_statistic set stadistinct = 30000 where staattnum = 2"
            " and starelid = 't'::regclass"
        )
        costs = {"parallel_tuple_cost": 0.1, "enable_parallel_hash": switch}
        nodes = assert_same(connection, query, "AccelAggregate", ON | PARALLEL | costs)
    assert nodes[-1]["Partial Mode"] == "Partial"
    assert bool(shared(nodes)) == expected
