"""Batches through the scans of CTEs and subqueries."""

import pytest

from test.helpers.joins import digest
from test.helpers.oracle import (
    FORCED,
    ON,
    SMALL_MEMORY,
    assert_ran,
    assert_same,
    outcome,
    plan_nodes,
)

CTE = "with c as materialized (select id, k, t from facts where id % 9 > 0)"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table facts as
                select id, nullif(id % 1500, 7) k, id % 3 a, id % 2 b,
                    repeat('x', id % 20) || id t
                from generate_series(1, 30000) id;
            analyze facts""")


@pytest.mark.parametrize("settings", [{}, ON], ids=["forced", "unforced"])
@pytest.mark.parametrize("memory", [{}, SMALL_MEMORY], ids=["in_memory", "spilling"])
@pytest.mark.parametrize(
    "query",
    [
        "select count(*), max(x.t || y.t) from c x join c y on x.id = y.k",
        "select max(t) from c x where id > (select avg(id) from c)",
        "select k, max(t) from (table c union all table c) u group by 1",
    ],
)
def test_scans_share_the_rows(connection, query, memory, settings):
    scans = assert_same(connection, f"{CTE} {query}", "AccelCteScan", settings | memory)
    assert len(scans) == 2
    assert any(scan["Spilled"] > 0 for scan in scans) == bool(memory)


@pytest.mark.parametrize("memory", [{}, SMALL_MEMORY], ids=["in_memory", "spilling"])
def test_scans_take_turns(connection, memory):
    query = f"""{CTE} select sum((select id from c y where y.id > x.id * 50
        and y.t <> x.t limit 1)), max(t) from c x where id % 100 = 0"""
    settings = memory | {"join_accel.enable_subquery_memo": "off"}
    scans = assert_same(connection, query, "AccelCteScan", settings)
    assert max(scan["Actual Loops"] for scan in scans) > 100


def test_lone_scan_stores_nothing(connection):
    query = f"{CTE} select k, max(t) from c group by 1"
    (scan,) = assert_same(connection, query, "AccelCteScan", SMALL_MEMORY)
    assert (scan["CTE Name"], scan["Peak Memory"], scan["Spilled"]) == ("c", 0, 0)


def test_cte_runs_only_as_far_as_it_is_read(connection):
    query = """with c as materialized (select id, 1 / (id - 20000) from facts)
        select x.id from c x join (values (1), (2), (3)) v (id) using (id) limit 3"""
    settings = {"enable_mergejoin": "off", "enable_nestloop": "off"}
    assert_same(connection, query, "AccelCteScan", settings)


def test_loop_on_a_wrong_estimate_becomes_a_hash_join(connection):
    query = """with c as (select k, a, b, sum(id) s from facts group by 1, 2, 3)
        select count(*) from c x, c y, c z where y.k = x.k and z.k = x.k
        and (x.a, x.b, y.a, y.b, z.a, z.b) = (1, 1, 1, 1, 2, 0) or false"""
    off = plan_nodes(connection, query, {"join_accel.enabled": "off"}, analyze=False)
    assert "Nested Loop" in [node["Node Type"] for node in off]
    assert len(assert_same(connection, query, "AccelHashJoin", ON)) == 2


@pytest.mark.parametrize("reader", ["{}", "c as materialized ({}) table c"])
def test_both_sides_are_expected_to_have_one_row(connection, reader):
    rare = "id % 1 = 0 and a % 1 = 0 and b = 1"
    cte = f"as materialized (select id from facts where {rare})"
    join = reader.format("select count(*) from x join y using (id)")
    query = f"with x {cte}, y {cte} {'' if reader == '{}' else ','} {join}"
    assert outcome(connection, query, ON).rows == {("15000",): 1}
    assert_ran(connection, query, "AccelHashJoin", ON)


@pytest.mark.parametrize("settings", [{}, ON], ids=["forced", "unforced"])
def test_subquery_scan(connection, settings):
    query = """select count(*), sum(s) from facts join
        (select sum(id) s, k, min(t) from facts group by k offset 0) g using (k)
        where s % 3 = 0"""
    assert_same(connection, digest(query), "AccelSubqueryScan", settings)


def test_switch(connection):
    settings = FORCED | {"join_accel.enable_cte": "off"}
    nodes = plan_nodes(connection, f"{CTE} select max(t) from c", settings)
    assert "CTE Scan" in [node["Node Type"] for node in nodes]
