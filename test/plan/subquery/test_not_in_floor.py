"""Subquery joins never do worse than stock, whatever the estimates say."""

import pytest

from test.helpers import oracle
from test.helpers.oracle import FORCED, OFF, ON, SMALL_MEMORY, assert_same
from test.helpers.subqueries import joins, notices
from test.helpers.wire import Wire

# The planner expects "few" to keep nearly all rows of t, and "most" hardly any.
TABLES = """
create table t as select g as id, g % 5000 as k, nullif(g % 70, 0) as a
    from generate_series(1, 30000) g;
create table big as select g as id, g % 50000 as k, nullif(g % 97, 0) as a
    from generate_series(1, 200000) g;
create table heap as select * from big;
create table s as select g as id, g % 40 as a from generate_series(1, 200) g;
create index on big (k);
create index on t (id);
analyze
"""
FEW = "(t.id > 3) is distinct from true"
MOST = "t.id * 0 = 0 and t.k * 0 = 0"

ANY_COST = ON | {"join_accel.min_cost": 0}
ONLY_SUBQUERIES = {
    f"join_accel.enable_{name}": "off"
    for name in ("scan", "hash_join", "aggregate", "subquery_memo")
}
INDEXED = "a not in (select a from big where big.k = t.k)"
UNINDEXED = "k not in (select k from heap where heap.id = t.id)"
UNHASHED = "id not in (select id from heap)"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(TABLES)


def pages(connection, query, settings):
    with oracle.applied(connection, settings):
        explain = f"explain (analyze, buffers, timing off, format json) {query}"
        connection.execute(explain)
        plan = connection.execute(explain).fetchone()[0][0]["Plan"]
    return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


def plan(connection, query, settings):
    with oracle.applied(connection, settings):
        return connection.execute(f"explain (verbose) {query}").fetchall()


@pytest.mark.parametrize(
    "query",
    [
        f"select id from t where {FEW} and {INDEXED}",
        f"select id from t where id > 3 or {INDEXED}",
        f"select id from t where {INDEXED} limit 3",
        f"select id from t where {FEW} and {UNINDEXED}",
        f"select id from t where {FEW} and {UNHASHED}",
        f"select id, {UNHASHED} from t limit 3",
        "select count(*) from t where k % 9 + 1 not in (select id from heap)",
        "select id from t where id > 0 or a in (select a from heap where id < 99)",
    ],
)
def test_few_rows_cost_few_pages(connection, query):
    settings = ANY_COST | SMALL_MEMORY
    assert_same(connection, query, settings=settings)
    assert joins(connection, query, settings)
    stock = pages(connection, query, OFF | SMALL_MEMORY)
    assert pages(connection, query, settings) <= 2 * stock + 20


@pytest.mark.parametrize("rows", ["true", MOST], ids=["expected", "unexpected"])
@pytest.mark.parametrize(
    "test",
    [
        INDEXED,
        "a <> all (select a from big where big.k = t.k)",
        "(a = 1 or a in (select a from big where big.k = t.k))",
    ],
)
def test_many_rows_end_the_calls(connection, rows, test):
    query = f"select id from t where {rows} and {test}"
    assert_same(connection, query, settings=ON)
    (node,) = joins(connection, query, ON)
    assert 0 < node["SubPlan Calls"] < 5000


def test_spilled_table_is_given_up_for_rows_that_cannot_wait(connection):
    query = f"select id from t where 9 / id >= 0 and {INDEXED} offset 0 limit 20000"
    settings = ANY_COST | SMALL_MEMORY
    assert_same(connection, query, settings=settings)
    (node,) = joins(connection, query, settings)
    assert node["Spilled"] > 0
    assert node["SubPlan Calls"] >= 20000


@pytest.mark.parametrize(
    ("query", "settings", "reason"),
    [
        (f"select id from t where id <= 3 and {INDEXED}", ON, "cheaper"),
        (f"select id from t where id <= 3 and {INDEXED}", ANY_COST, "cheaper"),
        (
            f"select id from t where id = 3 and {UNHASHED}",
            ON | SMALL_MEMORY | {"join_accel.min_cost": 1e9},
            "cheaper",
        ),
        (
            f"select id from t where {INDEXED}",
            FORCED | {"join_accel.enable_decorrelation": "off"},
            "enable_decorrelation",
        ),
        (
            "select from t where a not in"
            " (select a from big where big.k = t.k and big.id > t.id)",
            ON,
            "an index may serve",
        ),
        (
            "select from t, s where t.id < s.id"
            " and t.a + s.a not in (select a from s where random() < 2)",
            FORCED,
            "volatile",
        ),
        (
            "select from t where "
            + " or ".join(f"a in (select a from s where id > {i})" for i in range(17)),
            FORCED,
            "over 16",
        ),
    ],
)
def test_plan_without_a_join_is_stock(connection, query, settings, reason):
    settings = settings | ONLY_SUBQUERIES
    stock = plan(connection, query, settings | OFF)
    assert plan(connection, query, settings) == stock
    assert reason in notices(connection, query, settings)[0]


@pytest.mark.parametrize("test", [INDEXED, UNINDEXED, UNHASHED])
def test_notices_do_not_change_the_plan(connection, test):
    query = f"select from t where {test} and a not in (select 9 / a + t.k from s)"
    logged = ON | {"join_accel.log_declined": "on"}
    assert joins(connection, query, ON, analyze=False)
    assert plan(connection, query, logged) == plan(connection, query, ON)
    assert len(notices(connection, query, ON)) == 1


FAILS = "select a from s where s.a = t.a and s.id = $1::int"


@pytest.mark.parametrize("mode", [ANY_COST, FORCED], ids=["on", "forced"])
@pytest.mark.parametrize(
    "query",
    [
        f"select id from t where (exists ({FAILS}) or $1 = '')",
        f"select id from t where (k not in ({FAILS}) or $1 = '')",
        f"select id from t where not (k in ({FAILS}) and $1 <> '')",
        f"select id from (select id, k in ({FAILS}) from t) t (id) cross join"
        " (select a, k from t limit 1) u where true",
        f"select (k in ({FAILS})) = nullif($1 = '', true) from t where true",
    ],
)
def test_sublink_that_is_folded_away(connection, mode, query):
    live = "a not in (select a from s where s.id = u.k)"
    connection.execute(
        f"prepare p(text) as select (select count(*) from ({query}) q), count(*)"
        f" from t u where {live}"
    )
    assert_same(connection, "execute p('')", "AccelHashJoin", mode)


@pytest.mark.parametrize("mode", [ON, FORCED], ids=["on", "forced"])
def test_serializable_lookups_lock_no_table(connection, mode):
    oracle.set_all(connection, mode | ONLY_SUBQUERIES)
    connection.execute(f"prepare p as select count(*) from t where {FEW} and {INDEXED}")
    expected = connection.execute("execute p").fetchall()
    (node,) = joins(connection, "execute p", {})
    assert node["SubPlan Calls"] == (0 if mode is FORCED else 3)

    connection.execute("begin isolation level serializable")
    assert connection.execute("execute p").fetchall() == expected
    assert connection.execute(
        "select count(*) from pg_locks where locktype = 'relation'"
        " and relation = 'big'::regclass and mode = 'SIReadLock'"
    ).fetchall() == [(0,)]


@pytest.mark.parametrize("force", ["on", "off"])
@pytest.mark.parametrize(
    "query",
    [
        "select id from t where a not in (select a from s)",
        "select id from t where k > 9 and a not in (select a from s) offset 5",
        "select id from t where id not in (select k + 25000 from heap where k < 4000)",
        "select id from t where id not in (select id * 2 from heap)",
        "select id from t where a not in (select a from s) order by t.id",
        f"select id from t where {INDEXED} and (k = 1 or a in (select a from s))",
        "select id, (select t.k), a in (select a from s) from t",
    ],
)
def test_portal_of_the_protocol_names_its_row(cluster, database, force, query):
    with Wire(cluster, database) as wire:
        wire.query(f"set join_accel.force = {force}; set join_accel.min_cost = 0")
        if "order by" in query:
            wire.query("set enable_seqscan = off")
        wire.query("set work_mem = '256kB'; begin")
        assert "Build Side" in str(wire.query(f"explain {query}"))
        wire.bind("portal", query)
        for count in (1, 700, 3, 9000):
            last = wire.execute("portal", count)[-1]
            deleted = wire.query("delete from t where current of portal returning id")
            assert deleted == [last[:1]]
