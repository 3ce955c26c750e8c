"""Hundreds of columns or aggregates: the same rows, in little memory, with no files."""

import pytest

from test.helpers.joins import digest
from test.helpers.oracle import ON, PARALLEL, SMALL_MEMORY, assert_same

# Values of every width, that grow wider, null or long in the course of the table.
COLUMNS = [
    "nullif(id % {n}, 1)::text",
    "(id::int8 - 900) ^ (1 + {n} % 5)",
    "nullif(id / {n}, 9)::int8 << {n} % 50",
    "(-id % {n})::int2",
    "case when id > 10 * {n} then repeat('long', id % 9) end",
    "nullif(id % {n}, 0) / 8.0",
    "case when id % {n} > 0 then md5(id::text)::uuid end",
]


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    columns = ", ".join(
        f"{COLUMNS[n % len(COLUMNS)].format(n=n)} c{n}" for n in range(2, 200)
    )
    with cluster.connect(database) as connection:
        connection.execute(f"""
            create table wide as select id, {columns}
                from generate_series(1, 2000) id, generate_series(1, 2);
            create table sales as select id % 1000 k, (id % 1000)::numeric(10, 2) n
                from generate_series(1, 20000) id;
            analyze""")


def pivot(count):
    sums = ", ".join(f"sum(n) filter (where k = {k})" for k in range(count))
    return f"select k / 100, {sums} from sales group by 1"


@pytest.mark.parametrize("team", [{}, PARALLEL], ids=["serial", "parallel"])
@pytest.mark.parametrize("work_mem", ["64kB", "4MB"])
@pytest.mark.parametrize("count", [200, 1000])
def test_few_groups_do_not_spill(connection, count, work_mem, team):
    settings = team | {"work_mem": work_mem}
    for node in assert_same(connection, pivot(count), "AccelAggregate", settings):
        assert node["Spilled"] == 0
        assert node["Peak Memory"] < 8 * 1024
    assert_same(connection, pivot(count), settings=settings | ON)


@pytest.mark.parametrize("team", [{}, PARALLEL], ids=["serial", "parallel"])
@pytest.mark.parametrize(
    ("query", "node"),
    [
        ("select distinct * from wide", "AccelAggregate"),
        ("select * from wide a full join wide b using (id)", "AccelHashJoin"),
    ],
    ids=["distinct", "join"],
)
def test_spilled(connection, query, node, team):
    nodes = assert_same(connection, digest(query), node, team | SMALL_MEMORY)
    assert any(node["Spilled"] > 0 for node in nodes)
    assert_same(connection, digest(query), settings=team | SMALL_MEMORY | ON)


@pytest.mark.parametrize(
    "outer", ["count(*)", "max(c7), sum(c199)", "count(c4), max(x::text)"]
)
def test_some_columns_of_a_subquery(connection, outer):
    query = f"""select {outer} from (select distinct * from wide offset 0) x
                where c14 <> '3'"""
    assert_same(connection, query, "AccelAggregate")
    assert_same(connection, query, settings=ON)
