"""Each kind of step in the expression engine, against stock."""

import pytest

from test.helpers.collations import portable
from test.helpers.oracle import FORCED, OFF, applied, assert_ran, assert_same, outcome

SETUP = """
create domain positive as int check (value > 0);
create type pair as (x int, y text);
create collation caseless
    (provider = icu, locale = 'und-u-ks-level2', deterministic = false);

create table t as
select g as id,
       nullif(g % 7, 6) - 2 as a,
       nullif(g % 5, 4) as b,
       (array[true, false, null])[1 + g % 3] as p,
       (array[true, false, null])[1 + g / 3 % 3] as q,
       (g * 37 % 10000 / 100.0 - 20)::numeric(12, 2) as price,
       (nullif(g % 11, 10) / 100.0)::numeric(12, 2) as discount,
       date '1995-12-20' + nullif(g % 400, 7) as day,
       (array['', 'ab', 'Ab', 'ab ', 'special requests', 'é€😀 x', null]
       )[1 + g % 7] as s,
       (array['AIR', 'REG AIR', 'DELIVER IN PERSON', null])[1 + g % 4]::char(20) as c,
       (array['AIR', 'a longer value', null])[1 + g % 3]::varchar(20) as v,
       case g % 50 when 0 then repeat('squeezed é', 2000)
                   when 1 then (select string_agg(md5(g || '.' || n), '')
                                from generate_series(1, 200) n)
                   else 'plain ' || g end as big,
       (array['{}', '{1,2,3}', '{4,null}', '[-1:1]={7,8,9}', '{{1,2},{3,4}}', null]
       )[1 + g % 6]::int[] as ints,
       case when g % 90 = 0 then array_fill('toasted ' || g, array[5000])
            else array['w', 'é' || g, 'a long element ' || g, repeat('x', g % 150)]
            end as words,
       array[g / 7.0, g, 1e30 * g] as amounts,
       array[g / 3.0::float8, -g] as reals,
       array[make_interval(days => g), '1 hour'] as spans,
       array[g % 100, -1]::int2[] as smalls,
       case when g % 4 > 0 then (nullif(g % 3, 0), nullif(g % 2, 0)::text)::pair
            end as r,
       (1 + g % 9)::positive as d,
       jsonb_build_object('k', g % 5) as j
from generate_series(1, 1500) g;
analyze t;

create function lenient(int, text) returns text language plpgsql immutable
    as $$ begin return case when $1 = 1 then null else coalesce($2, '?') end; end $$;
create function unsure(int, int) returns bool language plpgsql immutable strict
    as $$ begin return case when int4ne($1, 0) then int4eq($1, $2) end; end $$;
create function grow(list int[], n int) returns int[] language plpgsql immutable
    as $$ begin list[1] := n; return list; end $$;
create schema odd;
create operator odd.= (function = unsure, leftarg = int, rightarg = int);
"""

CONDITIONS = [
    "p",
    "not p",
    "p and q",
    "p or q",
    "not (p and q) or a > 0",
    "(p or a = 1) and (q or b = 2) and not (a = b)",
    "(p and a > 0) or (q and b > 1) or s = 'ab'",
    *(f"p is {n} {v}" for n in ("", "not") for v in ("true", "false", "unknown")),
    "(p and q) is not false",
    "a is null",
    "a + b is not null",
    "r is null",
    "r is not null",
    "a between -1 and 2",
    "not (a between -1 and 2 and b between 1 and 2)",
    "p or a between 0 and 1",
    "discount between 0.05 and 0.07 and price < 24",
    "discount between 0.045 and 0.0700",
    "price > discount",
    "price * discount >= price",
    "day >= date '1996-01-01' and day < date '1996-01-01' + interval '3 months'",
    "day <= timestamp '1996-02-01 12:00'",
    "day < now() - interval '1 year'",
    "a is distinct from b",
    "a is not distinct from 1",
    "'ab' is distinct from s",
    "a is distinct from (select null::int)",
    "a = (select 1)",
    "a = (select null::int)",
    "a = 0 or 10 / a > 4",
    "a <> 0 and 10 / a > 4",
    "case when a = 0 then p else 10 / a > 4 end",
    "coalesce(p, q, a > 0)",
    "unsure(a, b)",
    "s like 'ab%'",
    "s not like '%special%requests%'",
    "s like '_b%'",
    "s like (select '%b')",
    "s like v",
    "c like '%AIR'",
    "c like 'REG%'",
    "c = 'AIR'",
    "c = v",
    "c::text = v",
    "v = 'a longer value'",
    "s < 'ab'",
    "s < 'ab' collate \"und-x-icu\"",
    "s = 'AB' collate caseless",
    "big like '%zed é%'",
    "big = repeat('squeezed é', 2000)",
    "big <> 'short'",
    "big > s",
    "lower(s) = 'ab'",
    "words[2] = 'é7' or words[5] is null",
    "d > 4",
    "(a, b) < (1, 2)",
    "j ->> 'k' = '3'",
    "a in (select b from t u where u.id < 3)",
    "exists (select from t u where u.id = t.b and u.a < t.a offset 0) or p",
]

VALUES = [
    "null::int, 1, 'a long constant', 1.50, current_date, (select 'from an initplan')",
    "price * (1 - discount) * (1 + discount), price + 1.005, 1 - price, -price",
    "price * a, price / 3, round(price, 1), price::numeric(6, 1), price::float8",
    "id / 7, id % 7, a / -1, id::int8 * id * id",
    "case when p then a when q then b end",
    "case when p then s when a > 0 then 'a long constant' else big end",
    "case when s like 'a%' then price * discount else 0 end",
    "case when id > 0 then 1 else 1 / (id - id) end",
    "case when id < 0 then (select 1 / (min(id) - 1) from t) else a end",
    "case a when 1 then 'one' when b then 'same' when null then 'never' else s end",
    "case a + 1 when 1.0 then price when case b when 1 then 2 else 0 end then 5 end",
    "case c when 'AIR' then 1 when v then 2 end, case v when 'AIR' then id end",
    "case (select 1) when a then b when 1 then id end",
    "case ints::int8[] when smalls::int8[] then 1 when '{1,2,3}' then 2 end",
    "case lower(s) when 'ab' then 1 when upper(s) then 2 end",
    "coalesce(a, b), coalesce(s, v, 'none at all'), coalesce(id, 1 / (id - id))",
    "nullif(a, b), nullif(1, a), nullif(s, 'ab'), nullif(price, 0), nullif(p, q)",
    "length(big), substring(big, 3, 4), left(big, 9), md5(substr(big, 2))",
    "substring(s from a for b), substring(c, 1, 2), length(c), c::text, v::text",
    "extract(year from day), date_part('month', day), day + a, day - date '1996-01-01'",
    "ints[1], ints[a], ints[2][1], ints[1:2], ints[null], ints[1 / (b + 1)]",
    "words[1], words[2], words[3], words[4], words[b], length(words[3])",
    "amounts[b], reals[b], spans[b], smalls[b], (array[5, 6])[b], (array[s, v])[b]",
    "lenient(a, s), lenient(null, s), concat(a, s, price), s || v, abs(a)",
    "grow(smalls, a), grow(smalls, a) || smalls, (grow(smalls, id))[1]",
    "greatest(a, b), (r).y, row(a, s), id::text, j['k'], d + 1, (b + 1)::positive",
    "id::oid, s::name, (a > 0)::int",
    "(select max(u.id) from t u where u.id < t.b)",
]


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(portable(connection, SETUP).encode())


def check(connection, query, settings=None, sqlstate=None):
    query = portable(connection, query)
    assert_same(connection, query, "AccelScan", settings or {}, sqlstate=sqlstate)


@pytest.fixture(params=[7, 1024])
def batches(request):
    return {"join_accel.batch_size": request.param}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_condition(connection, batches, condition):
    check(connection, f"select id from t where {condition}", batches)
    check(connection, f"select id, {condition} from t where id % 13 > 0", batches)


@pytest.mark.parametrize("values", VALUES)
def test_values(connection, batches, values):
    check(connection, f"select id, {values} from t where id > 0", batches)
    check(connection, f"select id, {values} from t where id % 13 > 4", batches)


def test_equality_operator_that_returns_null(connection):
    connection.execute("set search_path = odd, pg_catalog, public")
    check(
        connection, "select id, a is distinct from b, nullif(a, b) from t where id > 0"
    )


@pytest.mark.parametrize(
    ("query", "sqlstate"),
    [
        # NULL stops a qual, but no other AND, and no function's arguments.
        ("select id from t where nullif(id, 5) > 0 and 1 / (id - 5) + 0 + 0 < 9", None),
        ("select nullif(id, 5) > 0 and 1 / (id - 5) < 9 from t where id > 0", "22012"),
        ("select nullif(id, 5) + 1 / (id - 5) from t where id > 0", "22012"),
        ("select ints[1 / (id - 5)] from t where id > 0", None),
        ("select id from t where a = (select 1 / (min(id) - 1) from t)", "22012"),
        ("select a::positive from t where id > 0", "23514"),
        ("select id from t where s like 'a\\'", "22025"),
        ("select substring(s, 1, -1) from t where id > 0", "22011"),
        ("select id from t where 1000 / (id - 900) < 0 limit 5", None),
        (
            "select id, (id || left('x', id / 900))::int from t where id > 0 limit 5",
            None,
        ),
        (
            "select case id when 900 then (select a from t) end from t where p limit 5",
            None,
        ),
    ],
)
def test_errors(connection, query, sqlstate):
    check(connection, query, sqlstate=sqlstate)


def test_ambiguous_collation(connection):
    connection.execute(
        """create temp table two as
           select id, s collate "C" as x, s collate "POSIX" as y from t"""
    )
    check(connection, "select id from two where x = y", sqlstate="42P22")
    check(connection, "select id from two where id < 9 or x = y limit 3")


def test_parameters_change_between_scans(connection):
    inner = "select sum(id) from t where id < n * 10 and big > repeat('p', n)"
    check(connection, f"select n, ({inner}) from generate_series(1, 20) n")


def test_generic_plan(connection):
    connection.execute("set plan_cache_mode = force_generic_plan")
    connection.execute(
        "prepare q(int, text) as select id from t where a > $1 + 1 and s like $2"
    )
    for arguments in ("0, 'a%'", "null, '%'", "-9, '%e_u%'"):
        check(connection, f"execute q({arguments})")


def test_deep_and_wide(connection):
    check(connection, f"select {'(' * 500}id{' + a)' * 500} from t where id > 0")
    conjuncts = " and ".join(f"(id <> {n} or p)" for n in range(1000))
    check(connection, f"select id from t where {conjuncts}")


@pytest.mark.parametrize("function", ["int4pl(int, int)", "unsure(int, int)"])
def test_execute_permission(connection, function):
    with connection.transaction(force_rollback=True):
        connection.execute(
            f"""create role visitor; grant select on t to visitor;
                revoke execute on function {function} from public; set role visitor"""
        )
        query = "select id from t where unsure(a + b, 1)"
        assert outcome(connection, query, OFF).sqlstate == "42501"
        assert outcome(connection, query, FORCED).sqlstate == "42501"


def test_calls_are_tracked(connection):
    connection.execute("set track_functions = pl")
    with connection.transaction():
        assert_ran(connection, "select id from t where unsure(id, 1)", "AccelScan")
        calls = (
            "select calls from pg_stat_xact_user_functions where funcname = 'unsure'"
        )
        assert connection.execute(calls).fetchall() == [(1500,)]


@pytest.mark.unsanitized("it holds freed memory")
def test_large_values_do_not_pile_up(connection):
    connection.execute(
        """create temp table documents as
           select repeat('x', 500000) as body from generate_series(1, 300)"""
    )
    query = """select length(body), length(reverse(body)) from documents
               where body not like '%y%'"""
    with applied(connection, {"join_accel.batch_size": 1024}):
        assert_ran(connection, query, "AccelScan")
    with open(f"/proc/{connection.info.backend_pid}/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert peak < 100_000  # kB; the values of one batch would be 150 MB


@pytest.mark.parametrize(
    ("encoding", "word"), [("LATIN1", "naïveté"), ("EUC_JP", "日本語の本")]
)
def test_other_encodings(cluster, encoding, word):
    name = encoding.lower()
    with cluster.connect() as connection:
        connection.execute(
            f"create database {name} encoding {encoding} template template0"
        )
    with cluster.connect(name, client_encoding="UTF8") as connection:
        connection.execute(
            f"""create table w as
                select left('{word}', n) as s from generate_series(0, 9) n"""
        )
        values = f"length(s), substr(s, 2, 2), left(s, 3), s like '%{word[2]}%'"
        check(connection, f"select {values} from w where s <> 'x'")
    cluster.drop_database(name)
