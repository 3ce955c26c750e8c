"""Runtime filters: which rows a join's scans drop, and that none is missed."""

import pytest

from test.helpers.joins import AS_WRITTEN, JOINS, create_sides, digest, numbered
from test.helpers.oracle import FORCED, SMALL_MEMORY, UNCHANGED, assert_same, plan_nodes

ROWS = 20_000


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        create_sides(
            connection,
            numbered(
                ROWS, "nullif(id % 1000, 0) k, id % 1000 || ' as text' t, id % 7 as day"
            ),
            numbered(100, "id k, id || ' as text' t"),
        )
        connection.execute("""
            create table days as select generate_series(0, 6) as day;
            create table wide as
                select id, repeat('x', 200) payload from generate_series(1, 2000) id;
            analyze days, wide""")


def dropped(connection, query, settings=UNCHANGED):
    """Compares the query with stock, and returns the rows that its scans dropped."""
    settings = AS_WRITTEN | settings
    assert_same(connection, digest(query), "AccelHashJoin", settings)
    nodes = plan_nodes(connection, digest(query), FORCED | settings)
    return sum(node.get("Rows Removed by Runtime Filter", 0) for node in nodes)


@pytest.mark.parametrize("join_type", JOINS)
def test_only_unwanted_rows_are_dropped(connection, join_type):
    exact = 0 if join_type in ("Left", "Full", "Anti") else 0.9 * ROWS
    assert dropped(connection, JOINS[join_type].format("p.k = b.k")) == exact
    for condition in ("p.t = b.t", "p.t = b.t and p.k = b.k"):
        assert (
            0.9 * exact
            <= dropped(connection, JOINS[join_type].format(condition))
            <= exact
        )


def test_through_a_join(connection):
    in_order = {"join_collapse_limit": 1}
    query = (
        "select p.id, d.day from probe p {} join days d on p.day = d.day + 3"
        " join build b on p.k = b.k"
    )
    assert dropped(connection, query.format("left"), in_order) == 0.9 * ROWS
    assert dropped(connection, query.format("inner"), in_order) > 0.9 * ROWS


def test_through_append(connection):
    query = (
        "select u.id from (table probe union all table probe) u join build using (k)"
    )
    assert dropped(connection, query) == 2 * 0.9 * ROWS


def test_from_a_spilled_build_side(connection):
    query = "select p.id, w.payload from probe p join wide w using (id)"
    assert dropped(connection, query, SMALL_MEMORY) > 0.8 * ROWS


def test_useless_filter_switches_off(connection):
    query = "select p.id from probe p join days d on p.day = d.day where d.day > 0"
    assert 0 < dropped(connection, query) < ROWS / 7 / 2


def test_setting(connection):
    query = JOINS["Inner"].format("p.k = b.k")
    assert dropped(connection, query, {"join_accel.enable_runtime_filter": "off"}) == 0


@pytest.mark.parametrize("key", ["k", "t"])
def test_rescan_with_other_build_rows(connection, key):
    inner = digest(JOINS["Inner"].format(f"p.{key} = b.{key} and b.id / 30 = o"))
    query = f"select o, j.* from generate_series(0, 4) o, lateral ({inner}) j"
    assert dropped(connection, query) > 0
