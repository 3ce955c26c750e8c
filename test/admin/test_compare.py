"""join_accel_compare() runs a query on and off, and leaves no trace."""

import psycopg
import pytest
from psycopg.rows import dict_row

from test.helpers.oracle import PARALLEL, set_all

REPORT = "select k, count(*), null from t a join t b using (id, k) group by k"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""create extension join_accel;
            create table t as select id, id % 9 k from generate_series(1, 50000) id;
            analyze t; create sequence s;
            create function run(command text) returns int language plpgsql
                as 'begin execute command; return 1; end';
            create domain deleting as int check (run('delete from t') = 1)""")


def compare(connection, query):
    cursor = connection.cursor(row_factory=dict_row)
    return cursor.execute("select * from join_accel_compare(%s)", [query]).fetchone()


@pytest.mark.parametrize("settings", [{}, {"join_accel.enabled": "off"}, PARALLEL])
def test_report(connection, settings):
    set_all(connection, settings)
    before = connection.execute("show all").fetchall()
    result = compare(connection, REPORT + ";")
    assert min(result.pop("stock_ms"), result.pop("accel_ms")) > 0
    assert list(result.values()) == [True, 9, "accelerated", None]
    assert connection.execute("show all").fetchall() == before


@pytest.mark.parametrize(
    "query",
    [
        "select current_setting('join_accel.enabled')",
        "select where current_setting('join_accel.enabled')::bool",
        "select nullif('', e), nullif(e, '') from substr('', 1) x,"
        " lateral (select case when current_setting('join_accel.enabled')::bool"
        " then '' else 'a' end e) s",
    ],
)
def test_difference_is_seen(connection, query):
    result = compare(connection, query)
    assert (result["rows_agree"], result["plan"]) == (False, "stock")


def test_one_snapshot(connection, cluster, database):
    """The first run waits until another session has added a row."""
    with cluster.connect(database) as writer:
        writer.execute("create table u (n int); select pg_advisory_lock(1)")
        call = "select pg_advisory_xact_lock_shared(1)::text, (select count(*) from u)"
        query = f"select rows_agree from join_accel_compare($${call}$$)"
        connection.pgconn.send_query(query.encode())
        while not writer.execute("select from pg_locks where not granted").rowcount:
            pass
        writer.execute("insert into u values (1); select pg_advisory_unlock(1)")
        assert connection.pgconn.get_result().get_value(0, 0) == b"t"
        assert connection.pgconn.get_result() is None


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("select random()", "volatile"),
        ("select * from (select id from t limit 5) s", "without ORDER BY"),
        ("select id from t order by k limit 5", "tie"),
        ("select distinct on (k) id from t", "DISTINCT ON"),
        ("select sum(id::float8) from t", "rounding"),
        ("select (select array_agg(id) from t)", "aggregate without ORDER BY"),
        ("select array_agg(id order by k) from t", "aggregate without ORDER BY"),
        ("select array(select k from t group by k)", "ARRAY without"),
        ("select array(select id from t order by k)", "ARRAY without"),
        ("select array(select k from t group by k order by k)", None),
        ("select string_agg(k::text, ',' order by k::text) from t", None),
        ("select lag(id) over (order by k) from t", "window function"),
        ("select count(*) from t tablesample system (50)", "samples"),
        ("select array_agg(id order by id), max(k::text), sum(id) from t", None),
    ],
)
def test_caveats(connection, query, words):
    result = compare(connection, query)
    assert words in result["caveat"] if words else result["caveat"] is None
    assert result["rows_agree"] is not False


def test_queries_within_a_function(connection):
    connection.execute("""create function pg_temp.some_groups() returns setof int stable
        language plpgsql
        as 'begin return query select k from t group by k limit 2; end'""")
    result = compare(connection, "select * from pg_temp.some_groups()")
    assert "function whose own queries" in result["caveat"]
    assert result["plan"] == "accelerated"


@pytest.mark.parametrize(
    ("query", "sqlstate"),
    [
        ("delete from t", "25006"),
        ("with d as (delete from t returning id) table d", "25006"),
        ("select * into copied from t", "25006"),
        ("select * from t for update", "25006"),
        ("select * from (select * from t for share) s", "25006"),
        ("select nextval('s')", "25006"),
        ("select run('delete from t')", "25006"),
        ("select '{1}'::deleting[]", "25006"),
        ("commit", "25006"),
        ("select 1; delete from t", "22023"),
        ("", "22023"),
        ("selec", "42601"),
        ("select $1", "42P02"),
        ("select 1 / (id - 7) from t", "22012"),
    ],
)
def test_errors(connection, query, sqlstate):
    with pytest.raises(psycopg.Error) as error:
        compare(connection, query)
    assert error.value.sqlstate == sqlstate
    assert connection.execute("select count(*) from t").fetchall() == [(50000,)]


def test_temporary_writes_are_undone_and_the_caller_may_write(connection):
    with connection.transaction(force_rollback=True):
        connection.execute("create temp table own (n int)")
        compare(connection, "select run('insert into own values (1)')")
        connection.execute("""do $$ begin perform join_accel_compare('select 1 / 0');
            exception when division_by_zero then delete from t where id = 1; end $$""")
        assert compare(connection, "table t")["stock_rows"] == 49999
        assert connection.execute("table own").fetchall() == []


def test_callers_rights(connection):
    connection.execute("set role pg_monitor")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        compare(connection, REPORT)
