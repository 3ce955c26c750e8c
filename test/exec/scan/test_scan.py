"""AccelScan sees, locks and counts what a sequential scan does."""

import psycopg
import pytest

from test.helpers.oracle import (
    FORCED,
    HASH_JOINS,
    OFF,
    applied,
    assert_ran,
    assert_same,
    outcome,
    plan_nodes,
    provider,
    set_all,
)
from test.helpers.wire import Wire

QUERY = "select * from t where id % 3 > 0"


@pytest.fixture(autouse=True)
def table(connection):
    connection.execute("""
        drop table if exists t;
        create table t as select id, id::text word from generate_series(1, 2000) id""")


@pytest.fixture
def other(cluster, database):
    with cluster.connect(database) as connection:
        yield connection


@pytest.mark.parametrize("vacuum", ["select", "vacuum t", "vacuum freeze t"])
def test_snapshot_hides_later_changes(connection, other, vacuum):
    other.execute(vacuum)
    with connection.transaction():
        connection.execute("set transaction isolation level repeatable read")
        before = outcome(connection, QUERY, OFF)
        other.execute("update t set word = 'new' where id % 5 = 0")
        other.execute("delete from t where id between 500 and 1200")
        other.execute("insert into t select generate_series(1, 300)")
        other.execute("select from t where id % 7 = 0 for share")
        # The first scan sets the hint bits that the second relies on.
        assert outcome(connection, QUERY, FORCED) == before
        assert outcome(connection, QUERY, FORCED) == before
    assert_same(connection, QUERY, "AccelScan")


def test_statement_does_not_see_its_own_rows(connection):
    with connection.transaction():
        connection.execute("insert into t values (1)")
        assert_ran(connection, f"insert into t {QUERY}", "AccelScan")
        assert connection.execute(QUERY).rowcount == 2 * 1335


@pytest.mark.parametrize("read_first", [True, False])
def test_serializable_write_skew(connection, other, read_first):
    connection.execute("vacuum t")
    assert_ran(connection, QUERY, "AccelScan")
    steps = [QUERY, "insert into t values (1)"][:: 1 if read_first else -1]
    for session in (connection, other):
        set_all(session, FORCED)
        session.execute("begin isolation level serializable")
    with pytest.raises(psycopg.errors.SerializationFailure):
        for step in [*steps, "commit"]:
            connection.execute(step)
            other.execute(step)


@pytest.mark.parametrize(
    "query",
    [
        "select * from keyed where id = 1",
        "select * from keyed join (values (1), (7)) as wanted(id) using (id)",
    ],
)
def test_serializable_lookup_locks_no_table(connection, query):
    connection.execute("""drop table if exists keyed;
        create table keyed (id int primary key, v int);
        insert into keyed select generate_series(1, 9000);
        analyze keyed""")
    set_all(connection, FORCED)
    connection.execute("begin isolation level serializable")
    connection.execute(query)
    assert not connection.execute(
        "select from pg_locks where mode ~ 'SIRead' and locktype = 'relation'"
        " and relation = 'keyed'::regclass"
    ).rowcount


def test_statistics_counters(connection):
    connection.execute("delete from t where id % 10 = 0")
    query = "select (select count(*) from t where id > o) from generate_series(1, 3) o"
    counters = """select array[pg_stat_get_xact_numscans(t),
        pg_stat_get_xact_tuples_returned(t),
                         pg_stat_get_xact_tuples_fetched(t),
                             pg_stat_get_xact_blocks_fetched(t)]
                  from to_regclass('t') t"""

    def counted(mode):
        with connection.transaction():
            (before,) = connection.execute(counters).fetchone()
            outcome(
                connection, query, mode | {"join_accel.enable_subquery_memo": "off"}
            )
            (after,) = connection.execute(counters).fetchone()
        return [a - b for a, b in zip(after, before, strict=True)]

    assert_ran(connection, query, "AccelScan")
    assert counted(FORCED) == counted(OFF)


def test_temporary_table_with_few_buffers(connection):
    connection.execute("set temp_buffers = 100")
    connection.execute(
        "create temp table big as select * from t, generate_series(1, 20) n"
    )
    query = "select count(*), max(b.word) from big a join big b using (id, n)"
    assert len(assert_same(connection, query, "AccelScan")) == 2


def test_added_and_dropped_columns(connection):
    connection.execute("""
        alter table t add gone int8, add small int2 default -3,
            add label text default 'a label';
        insert into t values (1, null, 1, null, 'own'), (2, 'x', null, 4, null);
        alter table t drop gone, add price numeric default 1.50, add nothing uuid""")
    assert_same(connection, QUERY, "AccelScan")


@pytest.mark.parametrize("scroll", ["", "scroll"])
def test_cursor_moves_backward_and_names_its_row(connection, scroll):
    with applied(connection, FORCED), connection.transaction():
        connection.execute(f"declare c {scroll} cursor for {QUERY}; move 100 c")
        assert connection.execute("fetch prior c").fetchall() == [(148, "148")]
        update = "update t set word = '' where current of c returning id"
        assert connection.execute(update).fetchall() == [(148,)]


def test_scrolling_over_a_join(connection):
    query = "select a.id from t a join t b using (id)"
    assert_ran(connection, query, "AccelHashJoin")
    with applied(connection, FORCED), connection.transaction():
        connection.execute(f"declare c scroll cursor with hold for {query}")
        forward = connection.execute("fetch 1500 c").fetchall()
    assert connection.execute("fetch backward all c").fetchall() == forward[-2::-1]


def test_portal_of_the_protocol_names_its_row(cluster, database):
    with Wire(cluster, database) as wire:
        wire.query("set join_accel.force = on; begin")
        assert "AccelScan" in wire.query(f"explain {QUERY}")[0][0]
        wire.bind("portal", QUERY)
        for count in (1, 700, 3):
            last = wire.execute("portal", count)[-1]
            assert wire.query("delete from t where current of portal returning *") == [
                last
            ]


@pytest.mark.parametrize(
    "query",
    [
        "select nextval('s') from t where id % 3 > 0 limit 5",
        "select id from t where nextval('s') % 3 > 0 limit 5",
        "select nextval('s') from t a join t b using (id) limit 5",
        "select (select nextval('s') + 0 * id) from t a join t b using (id) limit 5",
        "select 1 from t a join t b on a.id = b.id and nextval('s') > b.id - a.id"
        " limit 5",
        "select 1 from (select id, nextval('s') from t) a left join t b using (id)"
        " limit 5",
        "select sum(nextval('s')) from t where id % 3 > 0",
        "select q.* from generate_series(1, 3) o, lateral"
        " (select o, sum(n) from (select nextval('s') n from t) v) q",
    ],
)
def test_volatile_function_runs_as_often(connection, query):
    def run(mode):
        connection.execute("drop sequence if exists s; create sequence s")
        settings = mode | HASH_JOINS
        return outcome(connection, query, settings), outcome(
            connection, "select currval('s')"
        )

    stock = run(OFF)
    assert stock[1].sqlstate is None
    assert run(FORCED) == stock


def test_rescan_in_the_middle(connection):
    query = """select o, s.* from generate_series(0, 2100, 300) o,
               lateral (select * from t where id > o limit 3) s"""
    (scan,) = assert_same(connection, query, "AccelScan")
    assert scan["Actual Loops"] == 8


@pytest.mark.parametrize(
    "query",
    [
        "select xmin from t where id > 5",
        "select t from t where id > 5",
        "select id from t tablesample system (100) where id > 5",
    ],
)
def test_left_to_the_stock_scan(connection, query):
    assert_same(connection, query)
    assert not any(map(provider, plan_nodes(connection, query, FORCED)))


@pytest.mark.parametrize(
    "query",
    [
        "select ctid, tableoid, id from t where id > 5",
        "select ctid, max(id) from t where ctid::text like '%7)' group by 1",
        "select a.id, b.ctid from t a join t b on a.ctid = b.ctid where a.id % 3 = 0",
    ],
)
def test_system_columns(connection, query):
    connection.execute(
        "update t set id = id where id % 7 = 0; delete from t where id % 5 = 0"
    )
    assert_same(connection, query, "AccelScan")
