"""NOT IN and IN against stock: all small subqueries, and random larger ones."""

import itertools
import random
from collections import Counter

import pytest

from test.helpers import oracle
from test.helpers.oracle import FORCED, OFF, PARALLEL, SMALL_MEMORY

VALUES = ("null", "1", "2")

# Each reads "{test}", an IN over the outer table "o", whose columns are "{columns}".
POSITIONS = {
    "not_in": "select id from o where not {test}",
    "or": "select id from o where id = 0 or {test}",
    "or_not": "select id from o where id = 0 or not {test}",
    "case": "select id, case when {test} then 1 when not {test} then 0 end from o",
    "is_true": "select id from o where ({test}) is true",
    "is_not_true": "select id from o where ({test}) is not true",
    "select_list": "select id, {test} from o",
    "having": "select min(id) from o group by content, {columns} having not {test}",
}


def subquery_joins(nodes):
    return [
        node
        for node in nodes
        if node.get("Join Type") in ("Null-Aware Anti", "Mark") and node["Actual Loops"]
    ]


def compare(connection, query, settings=oracle.UNCHANGED):
    """Returns the joins that ran.  Stock has its usual memory, to be quick."""
    stock = oracle.outcome(connection, query, OFF)
    ours = oracle.outcome(connection, query, FORCED | settings)
    assert stock.sqlstate is None, f"{stock}\n{query}"
    assert ours == stock, f"{query}\nwith {settings}\n{oracle.difference(stock, ours)}"
    return subquery_joins(oracle.plan_nodes(connection, query, FORCED | settings))


@pytest.fixture(scope="module", params=[1, 2, 3], ids="{}_columns".format)
def columns(request, cluster, database):
    """Fills "s" with all contents of few rows, and "o" with all rows for each."""
    names = ", ".join("abc"[: request.param])
    rows = [", ".join(row) for row in itertools.product(VALUES, repeat=request.param)]
    contents = [
        content
        for size in range({1: 3, 2: 3, 3: 2}[request.param] + 1)
        for content in itertools.combinations(rows, size)
    ]
    stored = (f"({n}, {row})" for n, content in enumerate(contents) for row in content)
    with cluster.connect(database) as connection:
        connection.execute(
            f"""
            drop table if exists s, every_row, o;
            create table s (content, {names}) as values {", ".join(stored)};
            create table every_row ({names}) as
                values {", ".join(f"({row})" for row in rows)};
            create table o as select row_number() over () as id, *
                from generate_series(0, {len(contents) - 1}) content, every_row;
            create index on s (content);
            analyze
            """
        )
    return names


@pytest.mark.parametrize("position", POSITIONS)
def test_every_correlated_content(connection, columns, position):
    test = f"({columns}) in (select {columns} from s where s.content = o.content)"
    assert compare(connection, POSITIONS[position].format(test=test, columns=columns))


@pytest.mark.parametrize("position", POSITIONS)
@pytest.mark.parametrize("build", ["Subquery", "Outer"])
def test_every_uncorrelated_content(connection, columns, position, build):
    """The content is a parameter, so the join is rescanned for each."""
    # The planner expects many rows of a function that takes a parameter.
    source = "s" if build == "Subquery" else "s, generate_series(1, sign(n + 1)::int)"
    test = f"({columns}) in (select {columns} from {source} where content = n)"
    inner = POSITIONS[position].format(test=test, columns=columns)
    outer = "(select n as content, row_number() over () as id, * from every_row) o"
    query = f"""
        select * from (select distinct content as n from o) contents,
        lateral ({inner.replace("from o", f"from {outer}")} offset 0) results
    """
    found = compare(connection, query, {"enable_hashjoin": "off"})
    assert found
    assert {node["Build Side"] for node in found} == {build}


SIZES = {"none": 0, "tiny": 5, "small": 150, "large": 3500}
TYPES = {
    "i": "{}",
    "w": "{}::int8 << 33",
    "n": "{} / 2.0",
    "t": "repeat('ab', {} % 9) || {}",
}


def create_random_tables(connection, chance):
    connection.execute("select setseed(0.25)")
    for name, size in SIZES.items():
        definitions = ["g as id"]
        for (prefix, form), number in itertools.product(TYPES.items(), range(3)):
            spread = chance.choice([3, 40, 5000])
            value = form.replace("{}", f"(abs(hashint4(g * {number + 3})) % {spread})")
            share = chance.choice([0, 0, 0.002, 0.3])
            definitions.append(
                f"case when random() >= {share} then {value} end as {prefix}{number}"
            )
        connection.execute(
            f"create table {name} as select {', '.join(definitions)}"
            f" from generate_series(1, {size}) g; analyze {name}"
        )


def random_query(chance):
    def column_pair():
        prefix = chance.choice("iiwnt")
        other = (
            chance.choice("iwn") if prefix != "t" and chance.random() < 0.2 else prefix
        )
        return f"o.{prefix}{chance.randrange(3)}", f"s.{other}{chance.randrange(3)}"

    outer, inner = (chance.choice([*SIZES, "small", *["large"] * 4]) for _ in "os")
    left, right = zip(
        *(column_pair() for _ in range(chance.randint(1, 3))), strict=True
    )
    correlations = [
        " = ".join(column_pair()) for _ in range(chance.choice([0, 0, 1, 2]))
    ]
    if chance.random() < 0.25:
        correlations.append(chance.choice(["s.id > o.id", "(s.id + o.i0) % 3 = 0"]))
    if correlations and outer == inner == "large":
        outer = "(select * from large where id < 200)"  # stock is quadratic

    source = f"from {inner} s where {' and '.join(correlations) or 'true'}"
    tests = [f"({', '.join(left)}) in (select {', '.join(right)} {source})"] * 4
    test = chance.choice([*tests, f"exists (select {source})"])
    position = chance.choice(
        [*["not_in"] * 3, *(name for name in POSITIONS if name != "having")]
    )
    return POSITIONS[position].format(test=test).replace("from o", f"from {outer} o")


def shapes_of(node):
    condition = node["Hash Cond"]
    yield node["Join Type"]
    yield f"built on {node['Build Side']}"
    for shape, reached in {
        "filtered": "Join Filter" in node,
        "parallel": node["Parallel Aware"],
        "spilled": node["Spilled"] > 0,
        "spilled on several keys": node["Spilled"] > 0 and " AND " in condition,
    }.items():
        if reached:
            yield shape


def test_random_queries(connection):
    chance = random.Random(4)
    create_random_tables(connection, chance)
    reached = Counter()
    for _ in range(120):
        query = random_query(chance)
        settings = {"join_accel.batch_size": chance.choice([3, 64, 1024])}
        settings |= chance.choice([{}, SMALL_MEMORY, SMALL_MEMORY])
        settings |= PARALLEL if chance.random() < 0.15 else {}
        for node in compare(connection, query, settings):
            reached.update(shapes_of(node))
            reached["several columns"] += ", s." in query
            reached["correlated"] += "where true" not in query
    expected = [
        *("Null-Aware Anti", "Mark", "built on Outer", "built on Subquery"),
        *("several columns", "correlated", "filtered", "parallel"),
        *("spilled", "spilled on several keys"),
    ]
    assert all(reached[shape] >= 3 for shape in expected), reached
