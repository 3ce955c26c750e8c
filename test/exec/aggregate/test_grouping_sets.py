"""GROUPING SETS, ROLLUP and CUBE give stock's rows."""

import pytest

from test.helpers.oracle import FORCED, assert_same, assert_same_order, plan_nodes
from test.helpers.reports import MODES, create_facts

AGGREGATE = "AccelAggregate"

SETS = {
    "rollup (few, word, most)": 4,
    "cube (few, word, most)": 8,
    "few, rollup ((word, most))": 2,
    "grouping sets ((few), (few), (), (), (word, most))": 5,
    "distinct rollup (few, word), rollup (few, most)": 5,
}
CALLS = [
    "count(*), sum(price), avg(few), max(word), stddev(most), bit_or(id)",
    "count(distinct word), sum(f4), array_agg(few order by id) filter (where id < 99)",
]


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        create_facts(connection)
        connection.execute("alter table facts add primary key (id)")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("sets", SETS)
def test_sets(connection, sets, mode):
    for calls in CALLS:
        query = f"""select few, word, most, grouping(few), grouping(most, few, word),
            {calls} from facts group by {sets}"""
        nodes = assert_same(connection, query, AGGREGATE, MODES[mode])
        assert nodes[0]["Grouping Sets"] == SETS[sets]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "query",
    [
        "select few, count(*), sum(id) from facts where id < 0"
        " group by grouping sets (few, (), ())",
        "select few + 1, few, coalesce(word, '-'), sum(few + 1) from facts"
        " group by cube (few + 1, few, word)",
        "select few, count(*) from facts group by rollup (few)"
        " having few is null or grouping(few) = 1",
        "select id, url, few, count(*) from facts group by id, rollup (few)",
        "select k, count(*) from (select coalesce(few, 9) k from facts) s"
        " group by rollup (k)",
        "select few, rank() over (order by sum(id)) from facts"
        " group by rollup (few, flag)",
        "select few from facts group by cube (few, flag)",
        "select b.few, count(*)"
        " from facts a left join facts b on b.id = a.id * 2 group by rollup (b.few)",
        "select few, (select few + 1), sum((select max(x)"
        " from generate_series(0, few) x)) from facts group by rollup (few)",
    ],
)
def test_surroundings(connection, query, mode):
    assert_same(connection, query, AGGREGATE, MODES[mode])
    connection.execute("set join_accel.force = on")
    assert connection.execute(f"explain (verbose) {query}").fetchall()


@pytest.mark.parametrize("mode", MODES)
def test_order(connection, mode):
    query = """select url, most, count(*) from facts group by rollup (url, most)
        order by url, most"""
    assert_same_order(connection, query, AGGREGATE, MODES[mode])


@pytest.mark.parametrize(
    "query",
    [
        "select few, few, count(*) from facts group by grouping sets (1, 2)",
        "select 1 k, few, count(*) from facts group by rollup (k, few)",
        "select (few + id) * 2, rank() over () from facts group by rollup (few + id)",
        "select count(*) from facts group by grouping sets ((), ())",
    ],
)
def test_ambiguous_keys(connection, query):
    assert_same(connection, query)


def test_switch(connection):
    settings = FORCED | {"join_accel.enable_grouping_sets": "off"}
    query = "select few, count(*) from facts group by rollup (few)"
    assert plan_nodes(connection, query, settings)[0]["Node Type"] == "Aggregate"
