"""EXPLAIN works in every form, and counts the rows that stock counts."""

import itertools

import pytest

from test.helpers.joins import JOINS, create_sides, numbered
from test.helpers.oracle import (
    FORCED,
    OFF,
    PARALLEL,
    applied,
    assert_ran,
    plan_nodes,
    provider,
)

QUERY = """
    select b.payload, count(distinct p.k), avg(p.id) filter (where p.id > 3)
    from (select * from probe where id % 4 > 0 union all select * from probe
        where id < 9) p
    left join build b on p.k = b.k and p.id > b.id
    where coalesce(b.id, 0) <> 5 group by 1 having count(*) > 3"""


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        create_sides(connection, numbered(3000, "id % 120 k"), numbered(100, "id k"))


@pytest.mark.parametrize("settings", [{}, PARALLEL], ids=["serial", "parallel"])
def test_every_form(connection, settings):
    forms = itertools.product(["text", "json", "xml", "yaml"], *[["on", "off"]] * 2)
    with applied(connection, FORCED | settings):
        for form, verbose, analyze in forms:
            options = f"format {form}, verbose {verbose}, analyze {analyze}"
            text = str(
                connection.execute(f"explain ({options}) {QUERY}".encode()).fetchall()
            )
            text = text.replace("-", " ")
            for label in (
                "AccelScan",
                "AccelAggregate",
                "Hash Cond",
                "Join Filter",
                "Group Key",
            ):
                assert label in text
            assert ("Peak Memory" in text) == (analyze == "on")


def test_plain_explain_reads_nothing(connection):
    with connection.transaction():
        scans = "select pg_stat_get_xact_numscans('probe'::regclass)"
        before = connection.execute(scans).fetchone()
        assert any(map(provider, plan_nodes(connection, QUERY, FORCED, analyze=False)))
        assert connection.execute(scans).fetchone() == before


@pytest.mark.parametrize(
    "query", [QUERY, JOINS["Full"].format("p.k = b.k and p.id > b.id")]
)
def test_row_counts_are_stock(connection, query):
    def counts(mode):
        labels = [
            "Actual Rows",
            "Rows Removed by Filter",
            "Rows Removed by Join Filter",
        ]
        settings = {
            "enable_mergejoin": "off",
            "join_accel.enable_range_join": "off",
            "join_accel.enable_subquery_memo": "off",
        }
        nodes = plan_nodes(connection, query, mode | settings)
        kept = [
            n
            for n in nodes
            if n is nodes[0]
            or n["Node Type"] == "Append"
            or "Hash Cond" in n
            or "Alias" in n
        ]
        return sorted([node.get(label, 0) for label in labels] for node in kept)

    assert counts(FORCED) == counts(OFF)


def test_counters_include_workers(connection):
    query = JOINS["Inner"].format("p.k = b.k and p.id > b.id")
    workers = PARALLEL | {"parallel_leader_participation": "off"}
    serial, parallel = (
        next(
            n for n in plan_nodes(connection, query, FORCED | mode) if "Hash Cond" in n
        )
        for mode in ({}, workers)
    )
    assert parallel["Parallel Aware"]
    assert parallel["Pairs per Conjunct"] == serial["Pairs per Conjunct"] == ["2500"]
    assert parallel["Peak Memory"] > 0


@pytest.mark.parametrize(
    "query",
    [
        "select (r).column2 from w join pg_am on amname = (r).column1::text",
        "select sum((r).column2) from w",
    ],
)
def test_fields_of_records_keep_their_names(connection, query):
    records = "with w as materialized (select r from (values (1, 2), (3, 4)) r)"
    with applied(connection, FORCED):
        plan = connection.execute(f"explain verbose {records} {query}").fetchall()
    assert "(w.r).column2" in str(plan)


@pytest.mark.parametrize(
    "rest",
    [
        "join build b on p.k = b.k and {} > b.id",
        "join build b on {} = b.k",
        "where {} not in (select id from build)",
    ],
    ids=["join_filter", "key", "compared_value"],
)
def test_parameters_of_subplans_keep_their_names(connection, rest):
    value = "(select max(s.id) from build s where s.k = p.k)"
    query = f"select p.id, p.payload from probe p {rest.format(value)}"
    assert_ran(connection, query, "AccelHashJoin", analyze=False)
    settings = FORCED | {"join_accel.enable_subquery_memo": "off"}
    nodes = plan_nodes(connection, query, settings, analyze=False)
    assert {n["Filter"] for n in nodes if "Filter" in n} == {"(k = p.k)"}
