"""Statements that change or lock rows.  Concurrent changes are in test/isolation."""

import pytest

from test.helpers import partitioned
from test.helpers.oracle import FORCED, OFF, ON, assert_ran, outcome, plan_nodes

COLUMNS = "id int not null, k int, v int default 0, note text"
TARGETS = ["plain", "parted", "heir"]


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        partitioned.create(
            connection, "parted", "hash (k)", partitioned.hashed(3), COLUMNS
        )
        connection.execute(f"""
            create table plain ({COLUMNS});
            insert into plain select id, nullif(id % 900, 4), 0, 'row ' || id
                from generate_series(1, 6000) id;
            insert into parted table plain;
            create table heir (like plain);
            create table younger (more int) inherits (heir);
            insert into heir select * from plain where id % 2 = 0;
            insert into younger select * from plain where id % 2 = 1;
            create table source as select id, id % 700 k, id % 700 * 2 v
                from generate_series(1, 30000) id;
            create table log (id int, event text);
            analyze""")


def effects(connection, statement, settings, table):
    """What it returns, and what it leaves in the table and the log."""
    with connection.transaction(force_rollback=True):
        result = outcome(connection, statement, settings)
        left = f"select tableoid::regclass, * from {table}"
        return result, outcome(connection, left, OFF), outcome(connection, "table log")


def assert_same_effects(connection, statement, table, settings=FORCED, sqlstate=None):
    stock = effects(connection, statement, settings | OFF, table)
    assert stock[0].sqlstate == sqlstate, stock[0]
    assert effects(connection, statement, settings, table) == stock
    with connection.transaction(force_rollback=True):
        return assert_ran(
            connection, statement, "AccelHashJoin", settings, analyze=not sqlstate
        )


STATEMENTS = [
    "update {} t set v = s.v from source s where s.k = t.id returning t.*, s.k",
    "update {} t set k = s.v from source s where s.id = t.id and s.k < 50"
    " returning t.*",
    "update {} t set v = g.n from (select k, count(*) n from source group by 1) g"
    " where g.k = t.k and g.k < 50",
    "update {} t set v = 1 where exists"
    " (select from source s where s.k = t.id and s.id > t.k * 40) returning id",
    "delete from {} t using source s where s.k = t.id returning t.ctid, t.note",
    "delete from {} t where id in (select v from source) returning id",
    "delete from {} t where not exists (select from source s where s.id = t.id * 6)",
    "select t.id from {} t join source s on s.id = t.id where s.k < 9 for update",
]
MERGE = """merge into {} t using (select id, v from source where id % 40 = 0) s
    on s.id = t.id when matched and t.k < 300 then update set v = s.v
    when matched then delete when not matched then insert values (s.id, s.v)"""


@pytest.mark.parametrize("settings", [FORCED, ON], ids=["forced", "unforced"])
@pytest.mark.parametrize("statement", STATEMENTS)
@pytest.mark.parametrize("table", TARGETS)
def test_statement(connection, table, statement, settings):
    settings = settings | {"join_accel.min_cost": 100}
    assert_same_effects(connection, statement.format(table), table, settings)


def test_merge(connection):
    assert_same_effects(connection, MERGE.format("plain"), "plain")
    for table in TARGETS[1:]:
        statement = MERGE.format(table)
        stock = effects(connection, statement, OFF, table)
        assert effects(connection, statement, FORCED, table) == stock
        assert_ran(connection, statement, "AccelHashJoin", analyze=False)


@pytest.mark.parametrize("condition", ["t.id < 90", "s.id < 90"])
def test_merge_into_a_view_with_triggers(cluster, connection, condition):
    if cluster.major_version < 17:
        pytest.skip("MERGE takes a view from 17")
    connection.execute("""
        create temp view fenced as select * from plain offset 0;
        create function pg_temp.note() returns trigger language plpgsql as
            'begin insert into log values (coalesce(new.id, old.id), tg_op);
             return coalesce(new, old); end';
        create trigger note instead of insert or update or delete on fenced
            for each row execute function pg_temp.note()""")
    statement = f"""merge into fenced t
        using (select id from source where id % 40 = 0) s on t.id = s.id
        when matched and {condition} then delete
        when matched then update set v = 1
        when not matched then insert values (s.id) returning merge_action(), t.*"""
    stock = effects(connection, statement, OFF, "plain")
    assert stock[0].rows
    for settings in (ON, FORCED):
        assert effects(connection, statement, settings, "plain") == stock
    assert_ran(connection, statement, "AccelScan", FORCED, analyze=False)


def test_merge_cannot_affect_a_row_twice(connection):
    statement = """merge into plain t using source s on s.k = t.id
        when matched then update set v = s.v"""
    assert_same_effects(connection, statement, "plain", sqlstate="21000")


REPEATS = "update plain t set v = {} from source s where s.k = t.id"


def test_repeated_rows_are_withheld(connection):
    (join,) = assert_same_effects(connection, REPEATS.format("s.v"), "plain")
    assert join["Rows Already Changed"] > 20000


def test_triggers_fire_as_often(connection):
    with connection.transaction(force_rollback=True):
        connection.execute("""
            create function note() returns trigger language plpgsql as $$ begin
                insert into log values (old.id, tg_when);
                return case when old.id % 50 > 0 then new end;
            end $$;
            create trigger early before update on plain
                for each row execute function note();
            create trigger late after update on plain
                for each row execute function note()""")
        assert_same_effects(connection, REPEATS.format("s.v"), "plain")


@pytest.mark.parametrize(
    ("constraint", "value", "sqlstate"),
    [
        ("add check (v >= 0)", "15000 - s.id", "23514"),
        ("alter v set not null", "nullif(s.id, 15000)", "23502"),
    ],
)
def test_ignored_rows_are_still_checked(connection, constraint, value, sqlstate):
    with connection.transaction(force_rollback=True):
        connection.execute(f"alter table plain {constraint}")
        statement = REPEATS.format(value)
        assert_same_effects(connection, statement, "plain", sqlstate=sqlstate)


@pytest.mark.parametrize(("value", "sqlstate"), [("s.k", None), ("-s.k", "42501")])
def test_row_level_security(connection, value, sqlstate):
    with connection.transaction(force_rollback=True):
        connection.execute("""
            alter table plain enable row level security;
            alter table source enable row level security;
            create policy own on plain using (id % 2 = 0) with check (v >= 0);
            create policy own on source using (k % 3 = 0);
            grant all on plain, source, log to pg_monitor;
            set local role pg_monitor""")
        statement = REPEATS.format(value) + " returning t.id"
        assert_same_effects(connection, statement, "plain", sqlstate=sqlstate)


def test_cursor_for_update_knows_its_row(connection):
    query = "select t.id from plain t join source s using (id) for update of t"
    assert_ran(connection, f"declare c cursor for {query}", "AccelScan", analyze=False)
    with connection.transaction(force_rollback=True):
        outcome(connection, f"declare c cursor for {query}; move 76 in c", FORCED)
        fetched = connection.execute("fetch c").fetchall()
        deletion = "delete from plain where current of c returning id"
        assert connection.execute(deletion).fetchall() == fetched


def test_switch(connection):
    settings = FORCED | {"join_accel.enable_writes": "off"}
    nodes = plan_nodes(connection, REPEATS.format("s.v"), settings, analyze=False)
    assert not any("Custom Plan Provider" in node for node in nodes)
