"""Statements at PostgreSQL's limits get stock's answer, or stock's error."""

import pytest

from test.helpers.oracle import FORCED, OFF, SMALL_MEMORY, assert_same, outcome


@pytest.fixture(scope="module", autouse=True)
def table(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(
            "create table t as select generate_series(1, 100) k; analyze t"
        )


def listed(pattern, count, separator=", "):
    return separator.join(pattern.format(i=i) for i in range(count))


@pytest.mark.parametrize("settings", [{}, SMALL_MEMORY], ids=["in_memory", "spilling"])
def test_1600_columns(connection, settings):
    connection.execute(
        f"create temp table wide as select"
        f" {listed('nullif(k + {i}, 900)::int2 c{i}', 1600)} from t"
    )
    small_batches = settings | {"join_accel.batch_size": 16}
    for query, node in (
        ("select b.* from t full join wide b on t.k = b.c1", "AccelHashJoin"),
        ("select a.* from wide a left join t on t.k = a.c1599", "AccelHashJoin"),
        (
            f"select {listed('sum(c{i})', 1600)} from wide group by c0 % 2",
            "AccelAggregate",
        ),
        ("select distinct * from wide", "AccelAggregate"),
    ):
        assert_same(connection, query, node, small_batches)


def test_32_keys(connection):
    keys = listed("(a.k + {i})::text = (b.k + {i})::text", 32, " and ")
    assert_same(connection, f"select * from t a join t b on {keys}", "AccelHashJoin")


@pytest.mark.parametrize("join", ["join", "left join", "full join"])
def test_50_tables(connection, join):
    joins = " ".join(f"{join} t t{i + 1} on t{i + 1}.k = t{i}.k + 1" for i in range(49))
    nodes = assert_same(connection, f"select * from t t0 {joins}", "AccelHashJoin")
    assert len(nodes) == 49


def test_1000_conjuncts(connection):
    scan = listed("a.k * 7 <> {i} * 11", 1000, " and ")
    pair = listed("a.k + {i} <> b.k * 20", 1000, " and ")
    query = f"select * from t a join t b on a.k = b.k where {scan} and {pair}"
    (node,) = assert_same(connection, query, "AccelHashJoin")
    assert len(node["Pairs per Conjunct"]) == 1000


@pytest.mark.parametrize(
    "query",
    [
        "select sum(a.k{}) from t a",
        "select a.k from t a join t b on a.k = b.k and a.k{} > b.k",
        "select a.k from t a join t b on a.k = b.k and a.k + b.k{} > 0",
    ],
    ids=["aggregate", "one_side", "both_sides"],
)
def test_nesting_to_the_stack_limit(connection, query):
    """The deepest sum that stock takes is found by bisection."""
    stack = {"max_stack_depth": "300kB"}

    def nested(depth):
        return query.format(" + a.k" * depth)

    fits, fails = 1, 8192
    while fails - fits > 1:
        depth = (fits + fails) // 2
        if outcome(connection, nested(depth), OFF | stack).sqlstate:
            fails = depth
        else:
            fits = depth
    # Our frames lie between stock's, and take the room of a few levels.
    assert_same(connection, nested(fits - 10), settings=stack)
    assert_same(connection, nested(fits - 10), "AccelScan")
    assert outcome(connection, nested(2 * fails), FORCED | stack).sqlstate == "54001"


def test_list_of_a_million_items(connection):
    items = ",".join(map(str, range(0, 3_000_000, 3)))
    query = f"select * from t where k = any ('{{{items}}}')"
    assert_same(connection, query, "AccelScan")
