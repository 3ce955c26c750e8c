"""A volatile function is called as often as in stock, wherever it stands."""

import pytest

from test.helpers.oracle import FORCED, OFF, ON, outcome, plan_nodes, provider

GROUPS = "(select k, count(*) n from t group by k)"
SHAPES = [
    f"select sum(n) from {GROUPS} g where {{}} > -n",
    f"select sum(n + {{}} * 0) from {GROUPS} g",
    f"select k from {GROUPS} g where {{}} > -n order by n, k",
    f"select sum(v) from t join (select * from {GROUPS} g where {{}} > -n) h using (k)",
    "select count(*) from (select k from t where v > 0 offset 0) s where {} > -k",
    "select count(*) from (select distinct k from t) s where {} > -k",
    "select count(*) from (select k from t union select v from t) s where {} > -k",
    "select count(*) from (select k from t except select v from t) s where {} > -k",
    "select count(*) from (select k, rank() over (order by v) from t) s where {} > -k",
    f"with c as materialized {GROUPS} select sum(n) from c where {{}} > -n",
    f"with c as materialized {GROUPS} select sum(n + {{}} * 0) from c",
    f"with c as {GROUPS} select count(*) from c join (table c) d using (k)"
    " where {} > -c.n",
    f"with c as {GROUPS} select count(*) from c"
    " where {} > -k and n < (select sum(n) from c)",
    "select count(*) from t, (select k from t group by k having {} > -sum(v)) s"
    " where s.k = t.id",
    "select count(*) from (select k from t group by rollup (k) having {} > -sum(v)) s",
    "select count(*) filter (where {} > -k), count(distinct v) from t",
    "select count(*) from (select distinct on (k) k, {} from t order by k, id) s",
    "select count(*) from (select k from t order by {} * 0 + k offset 0) s",
    "select max(s) from (select sum({} * 0 + k) over (partition by v) s from t) w",
    "select count(*) from t a left join t b on a.id = b.id and {} > -a.k - b.k",
    "select count(*) from t where k not in (select v from t) or {} > -k",
    "select sum({} * 0 + (select count(*) from t b where b.k = a.k)) from t a"
    " where id < 300",
    "select count(*) from t a, lateral (select max(v) m from t b where b.k = a.k) l"
    " where id < 300 and {} > -m - id",
]
CALLS = ["nextval('calls')", "(nextval('calls') + 1)", "pg_temp.counted()"]


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""create sequence calls;
            create table t as select id, id % 50 k, id % 7 v
                from generate_series(1, 3000) id; analyze""")


def result_and_calls(connection, query, settings):
    connection.execute("select setval('calls', 1)")
    result = outcome(connection, query, settings)
    return result, connection.execute("select last_value - 1 from calls").fetchone()[0]


@pytest.mark.parametrize("shape", SHAPES)
def test_number_of_calls(connection, shape):
    connection.execute("""create function pg_temp.counted() returns bigint
        language plpgsql as $$ begin return nextval('calls'); end $$""")
    for query in map(shape.format, CALLS):
        stock = result_and_calls(connection, query, OFF)
        assert stock[0].sqlstate is None
        assert stock[1] > 1
        for settings in (FORCED, ON | {"join_accel.min_cost": 0}):
            assert result_and_calls(connection, query, settings) == stock, query
        assert any(map(provider, plan_nodes(connection, query, FORCED)))
