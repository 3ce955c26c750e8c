"""Joins without a plain equality: null-safe keys, arms, ranges, and all pairs."""

import pytest

from test.helpers.joins import AS_WRITTEN, JOINS, create_sides, digest, numbered
from test.helpers.oracle import ON, PARALLEL, SMALL_MEMORY, assert_same

COLUMNS = """
    case when id % 11 > 0 then (random() * 300)::int end k,
    case when id % 7 > 0 then (random() * 300)::int end j,
    case when id % 13 > 0 then int8range(nullif(id, 9), nullif(id + id % 4, 7)) end r,
    id % 5 g, (random() * 20)::int span,
    'a rather long word ' || (random() * 300)::int t,
    round((random() * 300)::numeric, id % 3) n,
    date '2011-12-01' + (random() * 60)::int d,
    timestamptz '2011-12-01' + (random() * 1400)::int * interval '1 hour' ts"""

# With the label of EXPLAIN that shows how the pairs are found.
CONDITIONS = {
    "p.k is not distinct from b.k": "Hash Cond",
    "(p.k = b.k or p.k is null and b.k is null)": "Hash Cond",
    "p.g = b.g and p.t is not distinct from b.t": "Hash Cond",
    "(p.k = b.k or p.j = b.j)": "Hashed Arms",
    "p.k in (b.k, b.j, b.id)": "Hashed Arms",
    "(p.t = b.t and p.g < b.g or p.n = b.n)": "Hashed Arms",
    "p.g = b.g and (p.k = b.j or p.j = b.k)": "Hashed Arms",
    "p.k > b.k + 280": "Range Cond",
    "p.k between b.k and b.j": "Range Cond",
    "p.k <= b.j and p.j >= b.k and p.g = b.g": "Range Cond",
    "p.n >= b.n and p.n < b.k and p.span = 3": "Range Cond",
    "p.t < b.t and p.g = b.span": "Range Cond",
    "p.k >= b.k and (b.j is null or p.k < b.j)": "Range Cond",
    "p.d >= b.ts and p.ts < b.d": "Range Cond",
    "p.ts::timestamp > b.ts and p.g = b.span": "Range Cond",
    "int4range(p.id, p.id + p.span) && int4range(b.id, b.id + b.span)": "Range Cond",
    "int4range(b.id, b.id + b.span) @> p.k": "Range Cond",
    "p.r @> b.r": "Range Cond",
    "p.r <@ b.r": "Range Cond",
    "p.r && b.r": "Range Cond",
    "(p.ts, p.ts + interval '1h')"
    " overlaps (b.ts, b.ts - b.span * interval '1h')": "Range Cond",
    "(p.k # b.k) = 5": "Pairs",
    "p.t like b.t || '%'": "Pairs",
}

# PostgreSQL has no plan for a full join without an equality.
QUERIES = {name: query for name, query in JOINS.items() if name != "Full"}
SETTINGS = AS_WRITTEN | {"timezone": "Pacific/Apia"}


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        create_sides(connection, numbered(300, COLUMNS), numbered(200, COLUMNS))
        connection.execute(f"""
            create table large as {numbered(4000, COLUMNS)};
            create table indexed as {numbered(30000, "id % 9000 k, id % 5 g")};
            create index on indexed (id); create index on indexed (k);
            analyze large, indexed""")


@pytest.mark.parametrize("condition", CONDITIONS)
def test_every_join_type(connection, condition):
    for name, query in QUERIES.items():
        query = digest(query.format(condition))
        if name != "Inner":
            assert_same(connection, query, settings=SETTINGS)
            continue
        (join,) = assert_same(connection, query, "AccelHashJoin", SETTINGS)
        assert CONDITIONS[condition] in join
        assert join.get("Rows Searched", 1) > 0


@pytest.mark.parametrize("name", QUERIES)
@pytest.mark.parametrize(
    "condition",
    [
        "p.k is not distinct from b.k",
        "(p.k = b.k or p.j = b.j)",
        "p.k between b.k and b.j",
        "(p.k # b.k) = 5",
    ],
)
def test_join_type_is_ours(connection, name, condition):
    query = digest(QUERIES[name].format(condition))
    assert_same(connection, query, "AccelHashJoin", SETTINGS)


def test_full_join_beside_an_equality(connection):
    query = digest(JOINS["Full"].format("p.g = b.g and p.k between b.k and b.j"))
    (join,) = assert_same(connection, query, "AccelHashJoin")
    assert (join["Join Type"], join["Rows Searched"] > 0) == ("Full", True)


@pytest.mark.parametrize("join", ["join", "left join"])
@pytest.mark.parametrize(
    "condition",
    [
        "a.id is not distinct from nullif(b.id, 9)",
        "(a.id = b.id or a.id = b.j)",
        "a.id between b.id and b.k",
        "(a.id # b.id) = 5",
    ],
)
def test_spilling(connection, join, condition):
    query = f"""select count(*), max(a.t || b.t), sum(a.n + b.n)
        from large a {join} large b on {condition} where a.g < 2"""
    settings = SMALL_MEMORY | {"hash_mem_multiplier": 1}
    (node,) = assert_same(connection, query, "AccelHashJoin", settings)
    assert node["Spilled"] > 0


@pytest.mark.parametrize(
    "condition",
    ["a.k is not distinct from b.k", "(a.k = b.k or a.j = b.j)", "a.k < b.k - 250"],
)
@pytest.mark.parametrize("settings", [ON, ON | PARALLEL], ids=["serial", "parallel"])
def test_without_force(connection, condition, settings):
    query = f"""select count(*), sum(a.id - b.id) from large a join large b
        on {condition} where b.g = 1"""
    assert_same(connection, query, "AccelHashJoin", settings)


@pytest.mark.parametrize(
    "condition", ["(i.id = a.id or i.k = a.id)", "i.id between a.id and a.k"]
)
@pytest.mark.parametrize(
    ("rows", "method"), [("a.id + 0 < 3", "Nested Loop"), ("a.id + 0 > 3", "Hash Join")]
)
def test_index_is_left_only_for_many_rows(connection, condition, rows, method):
    query = f"""select count(*), sum(i.g) from large a join indexed i on {condition}
        where {rows}"""
    settings = ON | {"random_page_cost": 1.1, "join_accel.min_cost": 100}
    (join,) = assert_same(connection, query, "AccelHashJoin", settings)
    assert join["Method Taken"] in (method, "Both" if method == "Hash Join" else method)


@pytest.mark.parametrize(
    "condition",
    [
        "p.g > 0 and b.g > 0 and (p.g <> b.g or p.k / b.g = b.k / p.g)",
        "(b.g = 0 or p.k = 100 / b.g)",
        "p.k + 400 < b.k and p.k > 100 / b.g",
    ],
)
def test_operand_that_stock_skips_does_not_raise(connection, condition):
    query = digest(JOINS["Inner"].format(condition))
    assert_same(connection, query, "AccelHashJoin")


@pytest.mark.parametrize(
    ("switch", "condition", "label"),
    [
        ("enable_or_join", "(p.k = b.k or p.j = b.j)", "Hashed Arms"),
        ("enable_range_join", "p.k < b.k", "Range Cond"),
    ],
)
def test_switch(connection, switch, condition, label):
    query = digest(JOINS["Inner"].format(condition))
    settings = {f"join_accel.{switch}": "off"}
    (join,) = assert_same(connection, query, "AccelHashJoin", settings)
    assert label not in join
    with pytest.raises(AssertionError, match="did not run"):
        settings["join_accel.enable_nested_loop"] = "off"
        assert_same(connection, query, "AccelHashJoin", settings)


def test_empty_and_null_ranges_make_no_pairs(connection):
    query = """select count(*) from probe p join build b
        on p.r && b.r and p.id > 9 and b.id > 9"""
    (node,) = assert_same(connection, query, "AccelHashJoin", SETTINGS)
    assert node["Rows Removed by Join Filter"] < 300 * 200 / 20
