"""Work on the packed form: skipping by ranges, and computing by codes."""

import pytest

from test.helpers.oracle import FORCED, HASH_JOINS, ON, assert_same
from test.storage.cache.caching import (
    RULED_OUT,
    counted,
    fill,
    pages_of,
    run,
    served,
    value,
)

ROWS = 12000


@pytest.fixture
def pages(connection):
    run(
        connection,
        "create table t as select g as k, date '2000-01-01' + g / 10 as d,"
        " (g / 100.0)::numeric(9, 2) as n, (g - 6000)::float8 as f,"
        " case when g between 3000 and 7000 then null else g end as gaps,"
        " (array['apple pie', '12', null, 'a longer string', '7'])[1 + g % 5] as s,"
        " (array[1e12, -3, null])[1 + g % 3]::bigint as wide"
        f" from generate_series(1, {ROWS}) g",
        "create table keys as select g * 3 as k from generate_series(1700, 1750) g",
        "create table spread as select k from t where k < 500 or k > 11800",
        "vacuum analyze t, keys, spread",
    )
    return fill(connection)


def test_ranges_skip_pages(connection, pages):
    for condition in (
        "k = 5000",
        "k < 1024",
        "k <= 1025",
        "2048 >= k",
        "k > 11000::bigint",
        "k between 4096 and 4097",
        "k in (3, 11999)",
        "k = any ('{1024, 1025, null}')",
        "k < 10 or k > 11990",
        "d = '2001-01-01'",
        "n > 110.5",
        "n = 20.48",
        "gaps > 2990 and gaps < 7010",
        "gaps is null",
    ):
        query = f"select count(*), sum(k) from t where {condition}"
        assert served(connection, query, label=RULED_OUT) > pages / 3, condition


def test_ranges_lose_no_row(connection, pages):
    for condition in (
        "k <> 5000",
        "k not in (3, 11999)",
        "not k < 6000",
        "k::oid > 6000",
        "f < -5000",
        "f > -3",
        "n < 20.485",
        "n >= 21",
        "gaps is not null",
        "(gaps > 5) is not true",
        "coalesce(gaps, 1) = 1",
        "gaps is distinct from 5",
        "wide < 0",
        "k < 10 or s = '7'",
    ):
        query = f"select count(*), sum(k) from t where {condition}"
        assert served(connection, query) == pages, condition


def test_runtime_filters_skip_pages(connection, pages):
    for keys in ("keys", "spread"):
        query = f"select count(*), sum(n) from t join {keys} using (k)"
        assert served(connection, query, HASH_JOINS, label=RULED_OUT) > pages / 2
        for join in ("left join", "full join"):
            assert served(connection, query.replace("join", join), HASH_JOINS) == pages


def test_top_n_skips_pages(connection, pages):
    for order in ("k", "n", "d, k", "gaps nulls last"):
        query = f"select k, s from t order by {order} limit 5"
        assert served(connection, query, FORCED, label=RULED_OUT) > pages / 3, order
    for order in ("k desc", "gaps desc, k", "gaps nulls first, k desc", "f desc", "f"):
        assert served(connection, f"select k from t order by {order} limit 5", FORCED)


def test_changed_pages_are_not_skipped(connection, pages):
    run(connection, "update t set k = 5000 where k in (1, 9000)")
    assert served(connection, "select count(*) from t where k = 5000", label=RULED_OUT)


def test_skipping_loses_no_error(connection, pages):
    query = "select count(*) from t where 1 / (k - 9000) < 5 and k + 0 + 0 < 100"
    assert_same(connection, query, "AccelScan", ON, sqlstate="22012")
    assert served(
        connection, "select count(*) from t where k < 100 and 1 / (k - 9000) < 5"
    )


@pytest.mark.parametrize("memo", ["on", "off"])
def test_conditions_and_groups_by_codes(connection, pages, memo):
    for query in (
        "select count(*) from t where s ilike 'A%'",
        "select count(*) from t where s !~ 'pie' or s is null",
        "select count(*) from t where (s like 'a%') is unknown",
        "select count(*) from t where s in ('12', 'apple pie') and wide <> -3",
        "select s, count(*), sum(k) from t group by s",
        "select s, wide, count(*) from t where k % 2 = 0 group by 1, 2",
        "select upper(coalesce(s, 'none')), count(*) from t group by 1",
        "select length(s) > 2, count(*) from t group by 1",
        "select t.s, count(*) from t join t u using (k) group by 1",
    ):
        assert served(connection, query, {"join_accel.enable_memo": memo}) >= pages


def test_equal_values_with_two_codes_are_one_group(connection):
    run(
        connection,
        "create table t as select (array['a', 'a  ', 'b'])[1 + g % 3]::bpchar as c,"
        " (array['1 day', '24 hours'])[1 + g % 2]::interval as i"
        " from generate_series(1, 5000) g",
        "analyze t",
    )
    pages = fill(connection)
    assert served(connection, "select count(*) from t group by c, i") == pages


def test_only_values_that_a_row_brings_raise(connection, pages):
    total = "select sum(s::int) from t"
    assert served(connection, f"{total} where k % 5 in (1, 2, 4)") == pages
    assert served(connection, "select sum(case when k % 5 = 1 then s::int end) from t")
    assert_same(connection, total, "AccelScan", ON, sqlstate="22P02")

    # The dictionary still has the values of rows that are gone.
    run(connection, "create table u as select s from t where k % 5 = 1 or k = 5")
    fill(connection, "u")
    run(connection, "delete from u where s = 'apple pie'")
    query = "select count(*) from u where s::int > 3"
    assert served(connection, query) == pages_of(connection, "u") - 1


def test_function_is_called_once_for_each_code(connection, pages):
    run(
        connection,
        "set track_functions = 'all'",
        "create function is_long(s text) returns bool immutable language plpgsql"
        " as $$ begin return length(s) > 5; end $$",
    )
    with connection.transaction():
        assert counted(connection, "select count(*) from t where is_long(s)") == pages
        assert value(connection, "select calls from pg_stat_xact_user_functions") == 5


def test_ranges_of_local_times_do_not_bound_their_instants(connection):
    """A time that the clocks skip is taken to be later than those that follow it."""
    run(
        connection,
        "create table t as select timestamp '2024-03-10 01:50' + g * interval '10 s'"
        " as local from generate_series(0, 450) g",
        "vacuum analyze t",
    )
    fill(connection)
    for condition in (
        "timestamptz '2024-03-10 07:30+0' < local",
        "local > timestamptz '2024-03-10 07:30+0'",
    ):
        query = f"select count(*) from t where {condition}"
        served(connection, query, {"timezone": "America/New_York"})
