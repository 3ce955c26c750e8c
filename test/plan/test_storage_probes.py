"""Statements that can tell how a value is stored are left to PostgreSQL."""

import pytest

from test.helpers.oracle import FORCED, ON, assert_ran, assert_same, outcome, set_all


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table t as select id, (id % 1000)::numeric(10, 2) n,
                'v' || id % 50 v, repeat('long', 1000 * (id / 49999)) body
            from generate_series(1, 50000) id;
            analyze t;
            create view sizes as select id, pg_column_size(n) size from t;
            create function inlined(numeric) returns int stable language sql
                as 'select PG_COLUMN_SIZE($1)';
            create function parsed(numeric) returns int stable return inlined($1);
            create function procedural(numeric) returns int immutable language plpgsql
                as 'begin return pg_column_size($1); end';
            create operator @# (rightarg = numeric, function = procedural);
            create function recursive(numeric) returns numeric immutable return 0;
            create or replace function recursive(numeric) returns numeric immutable
                return case when $1 < 0 then recursive(-$1) else $1 end""")


@pytest.mark.parametrize("mode", [ON, FORCED], ids=["on", "forced"])
@pytest.mark.parametrize(
    "query",
    [
        "select sum(pg_column_size(n)), sum(pg_column_size(left(v, 2))) from t",
        "select count(*) from t where pg_column_size(n) = 5",
        "select sum(pg_column_size(b.n)) from t a join t b using (id)",
        "select pg_column_size(m) from (select max(v) m from t group by n) x",
        "with c as materialized (select left(v, 2) w from t group by v)"
        " select (select pg_column_size(w)) from c",
        "select pg_column_compression(body), count(*) from t group by 1",
        "select sum(size) from sizes",
        "select sum(inlined(n)) from t",
        "select sum(parsed(n)) from t",
        "select sum(procedural(n)) from t",
        "select sum(@# n) from t",
    ],
)
def test_same_answer(connection, query, mode):
    assert_same(connection, query, settings=mode)


def test_other_statements_are_accelerated(connection):
    set_all(connection, FORCED)
    assert outcome(connection, "select pg_column_size(1)").sqlstate is None
    assert outcome(connection, "select pg_column_size(1 / 0)").sqlstate == "22012"
    assert_ran(connection, "select sum(recursive(n)) from t", "AccelAggregate", {})
