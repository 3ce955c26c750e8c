"""Every aggregate runs in our node, with any mix of DISTINCT, ORDER BY and FILTER."""

import pytest

from test.helpers.oracle import (
    FORCED,
    PARALLEL,
    SMALL_MEMORY,
    applied,
    assert_same,
    plan_nodes,
)
from test.helpers.reports import MODES, create_facts

AGGREGATE = "AccelAggregate"
GROUPS = ["", "group by few", "group by most", 'group by word, "some"']

SPREADS = ["var_pop", "var_samp", "variance", "stddev_pop", "stddev_samp", "stddev"]
EXACT = ["few::int2", "most", "big", "price", "price * 0.0000001", "price * 100000"]

CALLS = {
    "booleans": "bool_and(flag), bool_or(flag), every(id > 5) filter (where flag)",
    "spreads": ", ".join(f"{name}({value})" for name in SPREADS for value in EXACT),
    "unbounded_spreads": "stddev(ragged), var_pop(ragged) filter (where flag)",
    "intervals": "sum(span), avg(span), max(span), avg(span) filter (where flag)",
    "small_states": "bit_xor(id), sum(price::money), regr_count(f8, f4), total(most)",
    "ordered": """string_agg(url, ', ' order by url),
        array_agg(id order by uuid desc, id),
        jsonb_agg(word order by id) filter (where flag), latest(text order by id),
        json_object_agg(id, price order by price nulls first, id), sum(f8 order by id),
        array_agg(array[id, few] order by id), appended(few order by id)""",
    "distinct": """count(distinct uuid), count(distinct word), avg(distinct price),
        array_agg(distinct mood), sum(distinct f4), count(*), max(url),
        count(distinct most) filter (where flag), stddev(distinct "some"),
        string_agg(distinct word, '' order by word desc)""",
    "one_distinct": "count(distinct word), stddev(price), bit_or(id), avg(span)",
    "percentiles": """percentile_cont(0.5) within group (order by price),
        percentile_cont(0.95) within group (order by price),
        percentile_cont(1) within group (order by f8 desc) filter (where flag),
        percentile_disc(0) within group (order by url),
        percentile_disc(0.3) within group (order by url)""",
    "ordered_sets": """mode() within group (order by "some"),
        percentile_cont(array[0.1, 0.9]) within group (order by most),
        percentile_cont(0.5) within group (order by most),
        percentile_cont((select 0.25)) within group (order by span),
        percentile_disc(null::float8) within group (order by id),
        dense_rank(5, 'a') within group (order by "some", word)""",
    "guarded": "array_agg(10 / few order by id) filter (where few > 0)",
}


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        create_facts(connection)
        connection.execute("""
            create aggregate total(numeric) (sfunc = numeric_add, stype = numeric,
                combinefunc = numeric_add, parallel = safe);
            create function second(anyelement, anyelement) returns anyelement
                language sql strict parallel safe as 'select $2';
            create aggregate latest(anyelement) (sfunc = second, stype = anyelement,
                parallel = safe);
            create function pushed(a int[], x int) returns int[] language plpgsql
                parallel safe as 'begin a := a || x; return a; end';
            create aggregate appended(int) (sfunc = pushed, stype = int[],
                initcond = '{}', parallel = safe);
            create function inverse(x int) returns int language sql as 'select 1 / x';
            create aggregate inverse_of_least(int) (sfunc = int4smaller, stype = int,
                finalfunc = inverse)""")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("calls", CALLS)
def test_calls(connection, calls, mode):
    # Several of the ordered ones share a sort, which stock may keep.
    node = None if (calls, mode) == ("ordered", "unforced") else AGGREGATE
    for groups in GROUPS:
        query = f"select {CALLS[calls]} from facts {groups}"
        assert_same(connection, query, node, MODES[mode])


@pytest.mark.parametrize("calls", CALLS)
def test_no_rows(connection, calls):
    assert_same(connection, f"select {CALLS[calls]} from facts where id < 0", AGGREGATE)


@pytest.mark.parametrize("groups", GROUPS)
def test_floats_are_taken_in_order(connection, groups):
    query = f"select stddev(f4), corr(f4, id), count(distinct few) from facts {groups}"
    rounded = query.replace("stddev(f4)", "stddev(f4)::float4").replace(
        "corr(f4, id)", "round(corr(f4, id)::numeric, 9)"
    )
    assert_same(connection, rounded, AGGREGATE)
    hashed = query.replace(", count(distinct few)", "")
    assert_same(connection, hashed, AGGREGATE, {"enable_sort": "off"})


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("groups", GROUPS[:3])
def test_order_of_a_subquery_is_kept(connection, groups, mode):
    query = f"""select array_agg(id), string_agg(word, '') from
        (select * from facts order by url, id) s {groups}"""
    with applied(connection, {"join_accel.enabled": "off"}):
        spelled = query.replace("id)", "id order by url, id)", 1).replace(
            "'')", "'' order by url, id)"
        )
        expected = connection.execute(spelled).fetchall()
    with applied(connection, FORCED | MODES[mode]):
        assert sorted(connection.execute(query).fetchall()) == sorted(expected)


@pytest.mark.parametrize("calls", ["small_states", "spreads", "intervals"])
def test_workers_begin_the_groups(connection, calls):
    query = f"select {CALLS[calls]} from facts group by few"
    nodes = assert_same(connection, query, AGGREGATE, PARALLEL)
    assert nodes[-1]["Partial Mode"] == "Partial"


def test_constant_sort_key_that_stock_leaves_out(cluster, connection):
    query = """select array_agg(g order by current_database()::int, g)
        from generate_series(1, 9) g group by g % 2"""
    sqlstate = "22P02" if cluster.major_version < 16 else None
    assert_same(connection, query, sqlstate=sqlstate)
    by_column = query.replace("current_database()", "-g")
    assert_same(connection, by_column, "AccelAggregate")


def test_growing_states_in_workers(connection):
    query = """select few, length(string_agg(url, '')), cardinality(array_agg(price))
        from facts group by few"""
    assert_same(connection, query, AGGREGATE, PARALLEL)


def test_rescans(connection):
    query = """select n, (select array_agg(a order by a) from (select array_agg(id
        order by id)::text a from facts where few = n group by "some") s)
        from generate_series(0, 3) n"""
    assert_same(connection, query, AGGREGATE)


@pytest.mark.parametrize(
    ("call", "sqlstate"),
    [
        ("percentile_cont(2) within group (order by id)", "22003"),
        ("jsonb_object_agg(word, 1)", "22023"),
        ("sum(interval '100000000 years')", "22008"),
        ("inverse_of_least(few)", "22012"),
    ],
)
def test_errors(connection, call, sqlstate):
    query = f"select {call} from facts group by flag"
    assert_same(connection, query, AGGREGATE, sqlstate=sqlstate)


def test_groups_beyond_a_limit_are_not_finished(connection):
    query = "select inverse_of_least(id - 9) from facts group by id order by id limit 3"
    assert_same(connection, query, settings=SMALL_MEMORY)


def test_owner_must_be_allowed_to_call_its_functions(connection):
    with connection.transaction(force_rollback=True):
        connection.execute("""create role aggregator;
            alter aggregate inverse_of_least(int) owner to aggregator;
            revoke execute on function inverse from public""")
        query = "select inverse_of_least(id) from facts"
        assert_same(connection, query, sqlstate="42501")


def test_expanded_states_are_freed(connection):
    connection.execute("""
        create function counted(s int[], x int) returns int[] language plpgsql
            as 'begin s[1] := s[1] + 1; return s; end';
        create function ncontexts(int[]) returns bigint language sql
            as 'select count(*) from pg_backend_memory_contexts';
        create aggregate contexts(int) (sfunc = counted, stype = int[],
            initcond = '{0}', finalfunc = ncontexts)""")
    query = "select contexts(id) < 1000 from facts"
    assert_same(connection, query, AGGREGATE)


def test_one_sort_for_many_aggregates_stays(cluster, connection):
    if cluster.major_version < 16:
        pytest.skip("aggregates share a sort from 16")
    query = "select array_agg(few order by id), array_agg(url order by id) from facts"
    assert_same(connection, query, "AccelSort", MODES["unforced"])


def test_json_syntax_is_left_to_stock(cluster, connection):
    if cluster.major_version < 16:
        pytest.skip("JSON_ARRAYAGG is new in 16")
    query = "select json_arrayagg(id order by id) from facts group by few"
    assert plan_nodes(connection, query, FORCED)[0]["Node Type"] == "Aggregate"
