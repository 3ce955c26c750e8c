"""Parallel workers that read the subquery of a mark join together."""

import pytest

from test.helpers.oracle import (
    FORCED,
    OFF,
    ON,
    PARALLEL,
    SMALL_MEMORY,
    TEAMS,
    assert_same,
    outcome,
    walk,
)
from test.helpers.subqueries import joins

BLOCKED = 40_000

# With a Gather in the subquery, the outer query could have none.
COSTLY_ROWS = {"parallel_tuple_cost": 100, "parallel_setup_cost": 0, "work_mem": "64MB"}
NOT_IN = "select count(*), sum(id) from visit where a not in ({})"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(f"""
            create table visit as
                select id, nullif(id * 3 % 50021, 9) a, nullif(id % 4001, 0) b,
                    'the visitor called ' || id * 3 name
                from generate_series(1, 60000) id;
            create table blocked with (fillfactor = 15) as
                select id a, nullif(id % 3989, 0) b, 'the visitor called ' || id name
                from generate_series(1, {BLOCKED}) id;
            create table kinds as select generate_series(1, 900) b;
            create table parts (like blocked) partition by range (a);
            create table low partition of parts for values from (minvalue) to (20000);
            create table high partition of parts default;
            insert into parts table blocked;
            analyze""")


def shared_scans(connection, query, settings):
    """The scans that the participants shared below a mark join's subquery."""
    settings = PARALLEL | COSTLY_ROWS | settings
    assert_same(connection, query, settings=settings)
    (join,) = joins(connection, query, FORCED | settings)
    assert join["Parallel Aware"]
    return [
        node
        for node in walk(join["Plans"][-1])
        if node["Parallel Aware"] and node["Actual Loops"]
    ]


@pytest.mark.parametrize("team", TEAMS)
@pytest.mark.parametrize("memory", [{}, SMALL_MEMORY], ids=["in_memory", "spilling"])
@pytest.mark.parametrize(
    "query",
    [
        NOT_IN.format("select a from blocked"),
        "select sum(id * ((name, b) in (select name, b from blocked))::int) from visit",
    ],
    ids=["anti", "mark"],
)
def test_each_row_is_read_once(connection, query, memory, team):
    """Stock, which would not hash the subquery in little memory, gets enough."""
    settings = TEAMS[team] | COSTLY_ROWS
    stock = outcome(connection, query, settings | OFF)
    assert outcome(connection, query, FORCED | settings | memory) == stock
    (join,) = joins(connection, query, FORCED | settings | memory)
    scan = join["Plans"][-1]
    assert join["Parallel Aware"] and scan["Parallel Aware"]
    assert scan["Actual Rows"] * scan["Actual Loops"] == pytest.approx(BLOCKED, abs=3)


@pytest.mark.parametrize(
    ("subquery", "nshared"),
    [
        ("select a from parts", 2),
        ("select a from parts where a < 19000 + length(current_user)", 1),
        ("select a from blocked where b > 3 union all select -a from low", 2),
        ("select a from blocked join kinds using (b)", 1),
        ("select a from blocked left join kinds k using (b) where k.b is null", 1),
        ("select a from blocked where a + 0 < 0 or b + 0 < 0", 1),
        ("select coalesce(a, 0) from blocked full join kinds using (b)", 0),
        ("select max(a) from blocked group by b", 0),
        ("select a from blocked order by a limit 30000", 0),
    ],
)
def test_what_can_be_divided(connection, subquery, nshared):
    assert len(shared_scans(connection, NOT_IN.format(subquery), {})) == nshared


@pytest.mark.parametrize(("table", "nshared"), [("blocked", 1), ("low", 0)])
def test_only_a_large_subquery_is_shared(connection, table, nshared):
    query = f"select count(*) from visit where a not in (select a from {table})"
    assert len(shared_scans(connection, query, ON)) == nshared


def test_rescanned_gather(connection):
    query = """select * from generate_series(1, 3) g left join
        (select count(*) from visit where a not in (select a from blocked)) v on true"""
    assert shared_scans(connection, query, {"enable_material": "off"})


def test_error_in_one_share(cluster, connection):
    query = NOT_IN.format("select 1 / (a - 30000) from blocked")
    settings = PARALLEL | COSTLY_ROWS
    assert_same(connection, query, "AccelHashJoin", settings, sqlstate="22012")
    assert not cluster.temporary_files()
