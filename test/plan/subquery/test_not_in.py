"""NOT IN, IN and EXISTS as joins: where they apply, and what they leave alone."""

import pytest

from test.helpers import oracle
from test.helpers.oracle import (
    FORCED,
    OFF,
    PARALLEL,
    SMALL_MEMORY,
    assert_same,
    collect_notices,
)
from test.helpers.subqueries import ANTI, MARK, joins, notices

TABLES = """
create table t as select g as id, nullif(g % 70, 0) as a, nullif(g % 7, 0) as b,
    nullif(g % 11, 0) as k, 'name ' || g % 90 as name from generate_series(1, 3000) g;
create table s as select g as id, g % 40 as a, nullif(g % 5, 0) as b,
    nullif(g % 13, 0) as k, 'NAME ' || g % 30 as name from generate_series(1, 200) g;
create table big as select g as id, nullif(g * 7 % 20011, 14) as a, g * 2 as even,
    nullif(g % 1009, 0) as b, nullif(g % 997, 0) as c, g % 500 as k,
    md5(g::text) as name from generate_series(1, 20000) g;
create table nothing (a int, name text);
create table parts (id int, a int, b int) partition by hash (id);
create table parts_0 partition of parts for values with (modulus 2, remainder 0);
create table parts_1 (b int, a int, id int);
alter table parts attach partition parts_1 for values with (modulus 2, remainder 1);
insert into parts select id, a, b from t;
create index on t (id);
create index on big (k);
create view allowed as select * from t where a not in (select a from s);
analyze
"""


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(TABLES)


def check(connection, query, types, settings=oracle.UNCHANGED):
    assert_same(connection, query, settings=settings)
    found = joins(connection, query, {**FORCED, **settings})
    assert [node["Join Type"] for node in found] == types, query
    return found


def where(condition, table="t"):
    return f"select id from {table} where {condition}"


IN_S = "in (select a from s)"
IN_GROUP = "in (select a from s where s.k = t.k)"

SHAPES = {
    "not_in": (where(f"a not {IN_S}"), [ANTI]),
    "all": (where("a <> all (select a from s)"), [ANTI]),
    "not_any": (where("not (a = any (select a from s))"), [ANTI]),
    "row_all": (where("(a, b) <> all (select a, b from s)"), [ANTI]),
    "correlated_all": (where("a <> all (select a from s where t.k = s.k)"), [ANTI]),
    "filtered": (
        where("a not in (select a from s where s.k = t.k and s.id + t.b > 99)"),
        [ANTI],
    ),
    "two": (where(f"a not {IN_S} and id not {IN_GROUP}"), [ANTI, ANTI]),
    "other_types": (
        where("(a::int8, b::numeric) not in (select a::int2, b from s)"),
        [ANTI],
    ),
    "strings": (where("upper(name) not in (select upper(name) from s)"), [ANTI]),
    "arrays": (where("array[a] || b not in (select array[a] || b from s)"), [ANTI]),
    "or": (where(f"b = 1 or a {IN_GROUP}"), [MARK]),
    "exists": (where("b = 1 or exists (select from s where s.a = t.a)"), [MARK]),
    "exists_filtered": (
        "select not exists (select from s where a = t.a and b < t.b limit 1) from t",
        [MARK],
    ),
    "top_n": (f"select id, a {IN_GROUP} from t order by -id limit 9 offset 2", [MARK]),
    "whole_row": (f"select t, ctid, a {IN_S} from t", [MARK]),
    "having": (f"select k from t group by k having count(a) / 7 not {IN_S}", [ANTI]),
    "having_correlated": (
        f"select k from t group by k having min(a) not {IN_GROUP}",
        [ANTI],
    ),
    "rollup": (f"select a, a {IN_S}, grouping(a) from t group by rollup (a)", [MARK]),
    "group_key": (f"select a {IN_S}, count(*) from t group by 1", [MARK]),
    "in_aggregate": (
        f"select k, sum(id) filter (where a {IN_GROUP}), max(b) from t group by k",
        [MARK],
    ),
    "in_stock_aggregate": (
        "select bit_xor(id) filter (where a <> all (select a from s)) from t",
        [MARK],
    ),
    "above_join": (
        f"select t.id from t join s u on u.id = t.id where t.a + u.b not {IN_S}",
        [ANTI],
    ),
    "above_outer_join": (
        f"select t.id, u.id {IN_S} from t left join s u on u.id = t.id",
        [MARK],
    ),
    "view": ("select id from allowed", [ANTI]),
    "cte": ("with c as materialized (select * from allowed) select * from c", [ANTI]),
    "scalar_subquery": ("select (select count(*) from allowed)", [ANTI]),
    "of_join": (where("a not in (select s.a from s join s u on u.id = s.b)"), [ANTI]),
    "of_groups": (where("a not in (select sum(b) from s group by k)"), [ANTI]),
    "of_union": (where("a not in (select a from s union select 50)"), [ANTI]),
    "nested": (where("a not in (select id from allowed)"), [ANTI, ANTI]),
    "partitions": (where(f"a not {IN_S}", "parts"), [ANTI]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(connection, shape):
    query, types = SHAPES[shape]
    for node in check(connection, query, types):
        name = "AccelMarkJoin" if node["Join Type"] == MARK else "AccelHashJoin"
        assert oracle.provider(node) == name
    assert_same(connection, query, settings=PARALLEL)
    assert_same(connection, query, settings={"join_accel.enable_scan": "off"})
    assert connection.execute(f"explain verbose {query}").rowcount > 0


def test_correlated_in_is_some_join(connection):
    """From 17 PostgreSQL makes it a semi join itself."""
    query = where(f"a {IN_GROUP}")
    assert_same(connection, query)
    nodes = oracle.plan_nodes(connection, query, FORCED)
    assert any("Join Type" in node for node in nodes)
    assert not any("Subplan Name" in node for node in nodes)


def test_explain(connection):
    query = where("a not in (select a from s where s.k = t.k and s.id > t.id)")
    (node,) = check(connection, query, [ANTI])
    assert node["Hash Cond"] == "((t.k = s.k) AND (t.a = s.a))"
    assert node["Join Filter"] == "(s.id > t.id)"
    assert node["Peak Memory"] > 0
    assert node["Spilled"] == 0


@pytest.mark.parametrize("switch", ["enabled", "enable_null_aware"])
def test_switches(connection, switch):
    settings = {**FORCED, f"join_accel.{switch}": "off"}
    assert not joins(connection, where(f"a not {IN_GROUP}"), settings)


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ("a not in (select count(*) from s where s.k = t.k)", "groups"),
        ("a not in (select s.a + t.b from s)", "more than plain conditions"),
        ("a not in (select 9 / a from s where s.k = t.k and s.id < 9)", "could fail"),
        ("a < all (select a from s)", "not a hashable equality"),
        ("a not in (select a from s where random() < 2)", "volatile"),
        ("a not in (select a from s for share)", "locks rows"),
    ],
)
def test_declined(connection, condition, reason):
    assert_same(connection, where(condition))
    (notice,) = notices(connection, where(condition))
    assert reason in notice


def test_lost_bet_leaves_the_stock_plan(connection):
    query = f"select * from t left join s u on u.id = t.id and t.a not {IN_GROUP}"
    others = ("scan", "hash_join")
    settings = FORCED | {f"join_accel.enable_{name}": "off" for name in others}
    assert oracle.plan_nodes(
        connection, query, settings, analyze=False
    ) == oracle.plan_nodes(connection, query, OFF, analyze=False)


LATE_ERROR = "select id + 0 / (15000 - id) from big"


@pytest.mark.parametrize(
    "query",
    [
        where("1 / (id - id) not in (select a from nothing)"),
        where(f"b = 3 or 9 / (b - 3) {IN_S}"),
        where(f"case when b <> 3 then 9 / (b - 3) not {IN_S} end"),
        where("id > 0 or a in (select 1 / (id - id) from s)"),
        where("id < 0 and a not in (select 1 / (id - id) from s)"),
        where(f"id not in ({LATE_ERROR})"),
        where(f"9 / (50 - id) + 50 not {IN_S}") + " limit 5",
        where("id < 9 or a in (select 1 / (id - id) from s)") + " limit 5",
        f"select id * 2999 in ({LATE_ERROR}) from t limit 5",
        where("b not in (select b from s where s.k = t.k and t.id / (s.k - 12) < 5)"),
    ],
)
def test_no_error_from_unreached_rows(connection, query):
    assert_same(connection, query, settings=SMALL_MEMORY)
    assert joins(connection, query, FORCED | SMALL_MEMORY)


def test_unreached_subquery_is_not_read(connection):
    query = where("id > 0 or a in (select even from big)")
    (node,) = check(connection, query, [MARK], SMALL_MEMORY)
    assert node["Plans"][1]["Actual Loops"] == 0


def test_reached_rows_still_raise(connection):
    query = where(f"-id not in ({LATE_ERROR})")
    assert_same(connection, query, "AccelHashJoin", SMALL_MEMORY, sqlstate="22012")


def test_rescans(connection):
    for outer, inner in (("t.k = u.id", "true"), ("true", "s.id <> u.id")):
        count = f"select count(*) from t where {outer} and a not in "
        query = (
            f"select ({count} (select a from s where {inner} and s.id < 30)) from s u"
        )
        (node,) = check(connection, f"{query} where u.id < 9", [ANTI])
        assert node["Actual Loops"] == 8


def test_order_is_kept_through_a_spill(connection):
    query = "select id from (select * from big order by name offset 0) b"
    query += " where id not in (select even from big)"
    with oracle.applied(connection, OFF):
        expected = connection.execute(query).fetchall()
    with oracle.applied(connection, FORCED | SMALL_MEMORY):
        assert connection.execute(query).fetchall() == expected
    assert joins(connection, query, FORCED | SMALL_MEMORY)[0]["Spilled"] > 0


@pytest.mark.parametrize(
    "condition",
    [
        "id not in (select even from big)",
        "name not in (select name from big where id % 3 > 0)",
        "k not in (select 7 from big)",
        "(b, c) not in (select c, b from big)",
        "(id, b, c) not in (select a, b, c from big where b > 5)",
        "b not in (select c from big u where u.k = big.k)",
        "b not in (select c from big u where u.k = big.k and u.id > big.id)",
    ],
)
@pytest.mark.parametrize("parallel", [{}, PARALLEL], ids=["serial", "parallel"])
def test_spilling(connection, condition, parallel):
    query = f"select id, {condition} from big"
    small = FORCED | SMALL_MEMORY | parallel | {"join_accel.batch_size": 256}
    assert oracle.outcome(connection, query, small) == oracle.outcome(
        connection, query, OFF
    )
    (node,) = joins(connection, query, small)
    assert node["Spilled"] > 0
    assert node["Peak Memory"] <= 2 * 64 + 128


def test_temp_file_limit(cluster, connection):
    query = where("name not in (select name from big)", "big")
    limited = FORCED | SMALL_MEMORY | {"temp_file_limit": "64kB"}
    assert oracle.outcome(connection, query, limited).sqlstate == "53400"
    assert joins(connection, query, FORCED | SMALL_MEMORY)[0]["Spilled"] > 0
    assert not cluster.temporary_files()


def test_correlated_form_runs_in_workers(connection):
    query = f"select count(*) from t where a not {IN_GROUP}"
    settings = PARALLEL | {"parallel_leader_participation": "off"}
    (node,) = check(connection, query, [ANTI], settings)
    assert node["Parallel Aware"]
    assert node["Peak Memory"] > 0


@pytest.mark.parametrize(("outer", "inner"), [("big", "s"), ("s", "big")])
def test_memory_follows_the_smaller_side(connection, outer, inner):
    query = where(f"(a, b) not in (select a, b from {inner})", outer)
    (node,) = check(connection, query, [ANTI], SMALL_MEMORY)
    assert node["Build Side"] == ("Outer" if outer == "s" else "Subquery")
    assert node["Spilled"] == 0


@pytest.mark.parametrize(
    "statement",
    [
        f"delete from t where a not {IN_S}",
        f"delete from parts where a not {IN_S}",
        "delete from t where id not in (select id + 1 from t where b = 1)",
        f"update t set b = -1 where a not {IN_GROUP}",
        f"update t set name = (a {IN_S})::text",
        f"update t set (a, b) = (select t.b, t.a) where a not {IN_S}",
        "insert into t select * from allowed",
    ],
)
def test_changing_rows(connection, statement):
    results = []
    for mode in (OFF, FORCED):
        with connection.transaction(force_rollback=True):
            results.append(oracle.outcome(connection, f"{statement} returning *", mode))
    assert results[0].rows
    assert results[0] == results[1]
    assert len(joins(connection, statement, analyze=False)) == 1


def test_functions_and_prepared_statements(connection):
    body = f"select id from t where a not {IN_GROUP} and b = $1"
    connection.execute(
        f"""
        create function in_sql(int) returns setof int language sql as '{body}';
        create function in_loop(int) returns setof int language plpgsql as
            'declare n int; begin for n in {body} loop return next n; end loop; end';
        create function inlined() returns setof int stable language sql as
            'select id from t where a not {IN_S}';
        prepare counted(int) as {body};
        set plan_cache_mode = force_generic_plan
        """
    )
    check(connection, "execute counted(3)", [ANTI])
    check(connection, "select * from inlined()", [ANTI])

    # Without a join, planning the body would say why.
    for function in ("in_sql", "in_loop"):
        query = f"select * from {function}(3)"
        assert_same(connection, query)
        messages = collect_notices(connection)
        logged = FORCED | {"join_accel.log_declined": "on"}
        oracle.outcome(connection, query, logged)
        assert not messages
        oracle.outcome(connection, query, logged | {"join_accel.enable_null_aware": 0})
        assert messages


def test_cursor_keeps_its_position(connection):
    oracle.set_all(connection, FORCED)
    with connection.transaction(force_rollback=True):
        connection.execute("declare c cursor for select id from allowed")
        first = connection.execute("fetch 2 from c").fetchone()
        assert connection.execute("fetch prior from c").fetchone() == first
        deleted = connection.execute("delete from t where current of c returning id")
        assert deleted.fetchall() == [first]


def test_scroll_cursor_keeps_its_initplans(connection):
    """The scan of the subquery in FROM ends up right below the cursor's Material."""
    query = "select * from (select id from t where a > (select 68) offset 0) s"
    oracle.assert_ran(connection, query, "AccelScan")
    with connection.transaction():
        declare = f"close all; declare c scroll cursor for {query}"
        assert_same(connection, f"{declare}; fetch 9 c")


def test_permissions_and_row_security(connection):
    query = where(f"a not {IN_GROUP}")
    with connection.transaction(force_rollback=True):
        connection.execute(
            """
            create role reader;
            grant select on t to reader;
            grant select (a) on s to reader;
            alter table s enable row level security;
            create policy few on s using (id < 50);
            set local role reader
            """
        )
        assert_same(connection, query, sqlstate="42501")
        connection.execute("reset role; grant select on s to reader")
        unrestricted = oracle.outcome(connection, query, FORCED)
        connection.execute("set local role reader")
        check(connection, query, [ANTI])
        assert oracle.outcome(connection, query, FORCED) != unrestricted


def test_plan_invalidation(connection):
    oracle.set_all(connection, FORCED)
    with connection.transaction(force_rollback=True):
        connection.execute(f"prepare kept as {where(f'a not {IN_GROUP}')}")
        assert joins(connection, "execute kept")
        connection.execute("drop view allowed cascade")
        connection.execute("alter table s alter a type numeric using a + 0.5 * (a % 2)")
        assert oracle.outcome(connection, "execute kept") == oracle.outcome(
            connection, where(f"a not {IN_GROUP}"), OFF
        )


@pytest.mark.parametrize("expression", ["t.k + 1", "t.k / 2"])
def test_correlation_that_looks_like_a_grouping_expression(connection, expression):
    assert_same(
        connection,
        f"""select t.k, {expression}, 2 in (select b from s where s.id = {expression})
        from t group by grouping sets ((t.k), ({expression}))""",
    )
    check(connection, where(f"a not {IN_GROUP}") + " group by rollup (id)", [ANTI])


@pytest.mark.parametrize("first", ["true", "s.id in (select id from big)"])
def test_condition_after_a_false_one_is_not_folded(connection, first):
    subquery = f"select a from s where {first} and 0 <> 0 and b > 1 / 0 and s.k = t.k"
    assert_same(connection, where(f"a not in ({subquery})"))


@pytest.mark.parametrize("off", ["bitmapscan", "indexscan", "indexonlyscan"])
def test_index_key_that_fails_for_unreached_rows(connection, off):
    settings = {f"enable_{name}": "off" for name in ("hashjoin", "mergejoin", off)}
    assert_same(
        connection,
        """select id from t where id < 30 and a not in (
        select big.k from s join big on big.k = 100 / (s.id - 200)
        where s.id = t.id)""",
        settings=settings,
    )


@pytest.mark.parametrize("off", ["bitmapscan", "indexscan", "indexonlyscan"])
def test_initplan_in_an_index_key(connection, off):
    """No row of s has such an id, so stock never scans big."""
    query = where(
        "id > 2990 and a not in"
        " (select big.k from s, big where big.k = {} and s.id = t.id)"
    )
    scans = ("seqscan", "hashjoin", "mergejoin", off)
    settings = {f"enable_{name}": "off" for name in scans}
    check(connection, query.format("s.a"), [ANTI], settings)
    failing = query.format("(select 1 / min(a) from s)")
    assert_same(connection, failing, settings=settings)
    (notice,) = notices(connection, failing, FORCED | settings)
    assert "could fail" in notice


@pytest.mark.parametrize("total", ["sum({})", "avg({})"])
@pytest.mark.parametrize("value", ["1e308::float8", "9e131071"])
def test_total_that_overflows_in_an_unreached_group(connection, total, value):
    """Stock aggregates only the groups that t asks for, and 12 is not among them."""
    groups = f"select k, {total} filter (where k = 12) total from s group by k"
    query = where(f"id < 9 and a not in (select total from ({groups}) g where k = t.k)")
    check(connection, query.format("7::numeric(9, 2)"), [ANTI])
    assert_same(connection, query.format(value))
    (notice,) = notices(connection, query.format(value))
    assert "could fail" in notice


@pytest.mark.parametrize(
    "query",
    [
        "select b, case when sum(id) > 0 then count(a not in ({0}) or null) end"
        " from t group by b",
        "select b from t group by b"
        " having count(a in ({0}) or null) > 9 or count(k in ({0}) or null) > 9",
    ],
    ids=["case", "or"],
)
def test_guards_around_an_aggregate_do_not_guard_its_rows(connection, query):
    subquery = "select a from s where s.k = t.k"
    stock_aggregate = {"join_accel.enable_aggregate": "off"}
    check(
        connection, query.format(subquery), [MARK] * query.count("{0}"), stock_aggregate
    )
