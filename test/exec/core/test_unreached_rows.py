"""Batches read ahead, but a row that stock never reaches raises no error.

Under HASH_JOINS, stock's order of rows and its choice of the side to build are ours.
"""

import pytest

from test.helpers.joins import JOINS, claim_rows, create_sides, numbered
from test.helpers.oracle import (
    FORCED,
    HASH_JOINS,
    OFF,
    UNCHANGED,
    applied,
    assert_ran,
    assert_same,
    outcome,
    plan_nodes,
)

BAD_TEXT = "22P02"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    """Row 20 of each side has digits that are none; build row 20 has no pair."""
    digits = "case when id = 20 then 'x' else '7' end digits"
    with cluster.connect(database) as connection:
        create_sides(
            connection,
            numbered(3000, f"id % 10 k, {digits}"),
            numbered(40, f"case when id <> 20 then id % 10 end k, {digits}"),
        )
        connection.execute("""
            create table good as select generate_series(0, 9) k;
            create table emptied as select * from good;
            analyze good, emptied;
            delete from emptied""")


# Each yields a row for every probe row, in order, and fails at the 20th.
STREAMS = {
    "scan_filter": "select id from probe where digits::int > 0",
    "scan_output": "select digits::int from probe where id > 0",
    "overflow": "select id from probe where id + 2147483628 > 0",
    "probe_filter": "select id from probe join good using (k) where digits::int > 0",
    "key": "select id from probe join good g on digits::int = g.k",
    "join_filter": "select id from probe p join good g on p.k = g.k"
    " and digits::int > -g.k",
    "left_filter": "select id from probe p left join good g on p.k = g.k"
    " and digits::int > g.k",
    "left_qual": "select id from probe p left join good g using (k)"
    " where coalesce(g.k, 0) + digits::int > 0",
    "join_output": "select digits::int + g.k from probe join good g using (k)",
    "semi": "select id from probe p where exists"
    " (select from good g where p.k = g.k and digits::int > -g.k)",
    "anti": "select id from probe p where not exists"
    " (select from good g where p.k = g.k and digits::int < -g.k)",
    "two_joins": "select id from probe p join good g using (k)"
    " join good h on h.k = g.k + 0 * digits::int",
    "stock_below": "select 1 from (select k, digits::int, row_number() over ()"
    " from probe"
    " where ctid > '(0,0)' offset 0) p left join good g on g.k = p.digits"
    " where g.k is distinct from -1",
    "append_below": "select id from (select * from probe where digits::int > 0"
    " union all select * from probe) p join good using (k)",
}

# Each reads the first {n} rows of a stream.
CONSUMERS = {
    "limit": "{stream} limit {n}",
    "limit_over_append": "({stream}) union all select 1 limit {n}",
    "exists": "select exists (select from ({stream}) s(x)"
    " where x is not null offset {n} - 1)",
    "run_condition": "select * from (select *, row_number() over () n"
    " from ({stream} offset 0) s) w"
    " where n < {n}",
    "cte": "with s as materialized ({stream}) select count(*)"
    " from (table s limit {n}) l",
    "any": "select -1 < any ({stream} offset {n} - 1)",
}


def our_node(stream):
    return "AccelHashJoin" if "good" in stream else "AccelScan"


@pytest.mark.parametrize("name", STREAMS)
def test_consumer_stops_early(connection, name):
    stream = STREAMS[name]
    sqlstate = "22003" if name == "overflow" else BAD_TEXT
    for consumer in CONSUMERS.values():
        for count, error in ((19, None), (20, sqlstate)):
            query = consumer.format(stream=stream, n=count)
            assert_same(connection, query, our_node(stream), HASH_JOINS, sqlstate=error)


@pytest.mark.parametrize("name", [name for name in STREAMS if "good" in STREAMS[name]])
def test_cursor_stops_early(connection, name):
    assert_ran(connection, STREAMS[name], "AccelHashJoin", analyze=False)
    for mode in (OFF, FORCED):
        with applied(connection, HASH_JOINS | mode), connection.transaction():
            connection.execute(f"declare c cursor for {STREAMS[name]}")
            counts = [connection.execute(f"fetch {n} c").rowcount for n in (1, 18)]
            assert counts == [1, 18]
            assert outcome(connection, "fetch c").sqlstate == BAD_TEXT


def stock_builds_outer_side(connection, query, settings=UNCHANGED):
    nodes = plan_nodes(connection, query, OFF | settings, analyze=False)
    return any(node.get("Join Type") == "Right Anti" for node in nodes)


@pytest.mark.parametrize(
    "rest",
    ["b.id + 10) and digits::int > 0", "b.digits::int + 10)"],
    ids=["filter", "key"],
)
def test_side_that_may_raise_is_not_built(connection, rest):
    """PostgreSQL 15 always streams the outer side of an anti join, however small."""
    query = (
        f"select id from build b where not exists (select from probe p"
        f" where p.k = {rest}"
    )
    if stock_builds_outer_side(connection, query):
        pytest.skip("stock builds that side too")
    join_types = {"order by id": "Right Anti", "": "Anti", "limit 19": "Anti"}
    for ending, join_type in join_types.items():
        (node,) = assert_ran(
            connection, f"{query} {ending}", "AccelHashJoin", analyze=False
        )
        assert node["Join Type"] == join_type

    with_cte = "with c as materialized ({}) table c"
    for stopping, nrows in {
        "{} limit 19": 19,
        f"{with_cte} limit 19": 19,
        f"{with_cte.format(with_cte)} limit 19": 19,
        f"select exists ({with_cte})": 1,
        "with c as ({}) (table c limit 1) union all (table c limit 2)": 3,
        "select from ({} offset 0) s, (values (1), (2)) v limit 1": 1,
        "do $$ declare r int; begin {} into r; end $$": 0,
    }.items():
        ours = outcome(connection, stopping.format(query), FORCED)
        assert (ours.sqlstate, ours.rows.total()) == (None, nrows), stopping


# Each has few rows and a column k, and fails or never ends after the first.
RISKY_SIDES = {
    "output": "select digits::int k from build offset 0",
    "filter": "select k from build where digits::int > 0 offset 0",
    "group": "select min(digits)::int k from (select * from build order by id) b"
    " group by id",
    "having": "select min(k) k from (select * from build order by id) b"
    " group by id having min(digits)::int > 0",
    "union": "select digits::int k from build union all select k from good",
    "join_filter": "select b.k from build b left join good g"
    " on b.id % 10 = g.k and digits::int > g.k offset 0",
    "join_key": "select b.k from build b join good g on digits::int = g.k offset 0",
    "cte": "with s as materialized (select digits::int k from build) table s",
    "recursion": "with recursive s(k) as (select 1 union all table s) table s",
}


@pytest.mark.parametrize("name", RISKY_SIDES)
def test_subquery_that_may_raise_is_not_built(connection, name):
    query = f"""select 1 from ({RISKY_SIDES[name]}) s
        where not exists (select from probe p where p.k > 7 and p.k = s.k) limit 1"""
    streaming = {"enable_hashagg": "off", "enable_mergejoin": "off"}
    if stock_builds_outer_side(connection, query, streaming):
        pytest.skip("stock builds that side too")
    stock = outcome(connection, query, OFF | streaming)
    assert stock.rows.total() == 1
    nodes = assert_ran(
        connection, query, "AccelHashJoin", FORCED | streaming, analyze=False
    )
    assert nodes[0]["Join Type"] == "Anti"
    assert outcome(connection, query, FORCED | streaming) == stock


@pytest.mark.parametrize(
    "side",
    [
        "select k, sum(id * 2) from build group by k having count(*) > 0",
        "select k from build union all select k from good",
        "with s as materialized (select k from build join good using (k)) table s",
    ],
)
def test_harmless_subquery_is_built(connection, side):
    query = f"""select from ({side}) s
        where not exists (select from probe p where p.k = s.k) limit 1000"""
    nodes = assert_same(connection, query, "AccelHashJoin")
    assert nodes[0]["Join Type"] == "Right Anti"


@pytest.mark.parametrize("join_type", JOINS)
def test_cast_on_a_build_row(connection, join_type):
    unpaired = JOINS[join_type].format("p.k = b.k and b.digits::int > p.id")
    assert_same(connection, unpaired, "AccelHashJoin", HASH_JOINS)
    paired = JOINS[join_type].format("p.k = b.id % 10 and b.digits::int > p.id")
    assert_same(connection, paired, "AccelHashJoin", HASH_JOINS, sqlstate=BAD_TEXT)


@pytest.mark.parametrize("join_type", ["Semi", "Anti"])
def test_pairs_after_the_first_match(connection, join_type):
    """Build row 20 is the second of its key."""
    query = JOINS[join_type].format("p.k = b.id % 10 and b.digits::int > -p.id")
    nested_loop = {"enable_hashjoin": "off", "enable_mergejoin": "off"}
    stock = outcome(connection, query, OFF | nested_loop)
    assert stock.sqlstate is None
    assert outcome(connection, query, FORCED) == stock
    assert_ran(connection, query, "AccelHashJoin")


@pytest.mark.parametrize(
    "query",
    [
        "select from probe p join emptied e using (k) where digits::int > 0",
        "select from probe p join emptied e on p.k = e.k where digits::int > 0"
        " and 1 / e.k > 0",
        "select from (select * from probe where digits::int > 0 and id > 16) p"
        " join (select k from emptied group by rollup (k)"
        " having count(*) > 0) e using (k)",
        "select from emptied e left join probe p on p.k = e.k and digits::int > 0",
        "select from emptied e join (select * from build where digits::int > 0"
        " limit 30) b using (k)",
        "select from emptied e where exists"
        " (select from probe p where p.k = e.k and digits::int > 0)",
    ],
)
def test_other_side_is_empty(connection, query):
    assert_same(connection, query, "AccelHashJoin")


@pytest.mark.parametrize("kept", ["materialized", "not materialized"])
@pytest.mark.parametrize("below", ["probe", "probe left join good using (k)"])
def test_other_side_is_empty_in_a_later_scan(connection, below, kept):
    """The first scan reads all probe rows; that says nothing of the second."""
    query = f"""select (
        with p as {kept} (select k from {below} where o = 0 or digits::int > 0)
        select count(*) from p join (select k from good where k >= o) g using (k)
        ) from (values (0), (10), (0)) v(o)"""
    assert_same(connection, query, "AccelHashJoin", HASH_JOINS)


@pytest.mark.parametrize("arms", ["{all} else {few}", "{few} else {all}"])
def test_scan_that_would_drain_a_cte_never_runs(connection, arms):
    taken = "k = 0" if arms.startswith("{few}") else "k > 0"
    arms = arms.format(
        all="(select count(*) from s)", few="(table s offset 18 limit 1)"
    )
    query = f"""with s as ({STREAMS["scan_filter"]})
                select case when {taken} then {arms} end from good where k = 0"""
    assert_same(connection, query, "AccelScan")


def test_demand_passes_through_deeply_nested_ctes(connection):
    query = STREAMS["scan_filter"]
    for level in range(40):
        query = f"with c{level} as materialized ({query}) table c{level}"
    assert_same(connection, f"{query} limit 19", "AccelScan")


def test_key_after_a_null_key(connection):
    query = "select from build b join good g on b.k = g.k and b.digits::int = g.k + 0"
    assert_same(connection, query, "AccelHashJoin", HASH_JOINS)


def test_having_beyond_a_limit(connection):
    query = "select from probe group by k having 1 / count(nullif(k, 5)) >= 0 limit 1"
    assert_same(connection, query, "AccelAggregate")


@pytest.mark.parametrize("total", ["inverse_sum(n)", "sum(n * interval 'infinity')"])
def test_final_function_beyond_a_limit(cluster, connection, total):
    if "interval" in total and cluster.major_version < 17:
        pytest.skip("intervals are finite")
    groups = f"select k, {total} from signs group by k"
    query = f"select s.* from ({groups}) s left join single using (k) limit 1"
    settings = {"enable_sort": "off"}
    with connection.transaction(force_rollback=True):
        connection.execute("""
            create function inverse(int) returns int immutable return 1 / $1;
            create aggregate inverse_sum(int)
                (sfunc = int4pl, stype = int, finalfunc = inverse);
            create table single as select 1 k;
            create table signs as select k, 1 n from generate_series(1, 150) k;
            analyze single, signs""")

        # All groups but the first to come out then fail.
        ((first, _),) = outcome(connection, query, settings | OFF).rows
        connection.execute(
            "insert into signs select k, -1 from signs where k <> %s", [first]
        )
        assert_same(connection, query, "AccelHashJoin", settings)


@pytest.mark.parametrize("table", ["secured", "barrier"])
def test_hidden_rows_reach_no_function(connection, table):
    with connection.transaction(force_rollback=True):
        connection.execute("""
            create table secured as select * from build;
            alter table secured enable row level security;
            create policy visible on secured using (length(digits || id) > 0
                and id <> 20);
            create view barrier with (security_barrier) as
                select * from build where length(digits || id) > 0 and id <> 20;
            create function leak(text) returns int language plpgsql stable cost 0.0001
                as 'begin return $1::int; end';
            create role reader;
            grant select on secured, barrier, probe to reader""")
        claim_rows(connection, "secured", 40)
        connection.execute("set local role reader")
        for condition in (
            "p.k = s.id and leak(s.digits) > 0",
            "p.k = s.id % 10 and leak(s.digits) > p.id",
            "p.k = leak(s.digits)",
        ):
            for join in ("inner", "full"):
                query = (
                    f"select count(*) from probe p {join} join {table} s on {condition}"
                )
                assert_same(connection, query, "AccelHashJoin")
