"""Which plans are ours with default settings, and what is said of the others."""

import pytest

from test.helpers.oracle import (
    FORCED,
    OFF,
    ON,
    assert_same,
    collect_notices,
    outcome,
    plan_nodes,
    provider,
    set_all,
)
from test.helpers.server import keep_groups_above_joins

JOIN = (
    "select d.region, sum(f.amount) from facts f join dims d on f.dim = d.id group by 1"
)
NODES = {"AccelScan", "AccelHashJoin", "AccelAggregate"}


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table dims as select id, id % 5 region
                from generate_series(1, 1000) id;
            create table facts as
                select id, id % 1000 dim, id % 97 amount
                    from generate_series(1, 50000) id;
            alter table dims add primary key (id);
            alter table facts add primary key (id)""")
        connection.execute("vacuum analyze")
        keep_groups_above_joins(connection)


def planned(connection, query, settings):
    nodes = plan_nodes(connection, query, settings, analyze=False)
    return set(map(provider, nodes)) - {""}


def test_chosen_without_force(connection):
    assert planned(connection, JOIN, ON) == NODES
    assert_same(connection, JOIN, "AccelHashJoin", ON)


@pytest.mark.parametrize(
    "query",
    [
        "select * from facts where id = 7",
        "select * from facts f join dims d on f.dim = d.id where f.id in (7, 8)",
        "select * from facts order by id limit 10",
        "select * from facts f join dims d on f.dim = d.id order by f.id limit 10",
        "select max(id) from facts",
        "select count(*) from facts where id < 20",
        "select * from facts",
    ],
)
def test_keeps_the_stock_plan(connection, query):
    explain = f"explain (costs off) {query}"
    assert outcome(connection, explain, ON) == outcome(connection, explain, OFF)


def test_disabled_is_as_if_not_loaded(cluster, database, connection):
    options = "-c session_preload_libraries="
    with cluster.connect(database, options=options) as bare:
        loaded = bare.execute("select from pg_settings where name = 'join_accel.force'")
        assert loaded.rowcount == 0
        stock = plan_nodes(bare, JOIN, analyze=False)
    assert plan_nodes(connection, JOIN, FORCED | OFF, analyze=False) == stock


@pytest.mark.parametrize(
    ("setting", "lost"),
    [
        ("join_accel.enabled", NODES),
        ("join_accel.enable_scan", {"AccelScan"}),
        ("join_accel.enable_hash_join", {"AccelHashJoin"}),
        ("join_accel.enable_aggregate", {"AccelAggregate"}),
    ],
)
def test_setting_replans_a_prepared_statement(connection, setting, lost):
    set_all(connection, FORCED)
    connection.execute(f"prepare cached as {JOIN}")
    assert planned(connection, "execute cached", {}) == NODES
    with connection.transaction():
        connection.execute(f"set local {setting} = off")
        assert planned(connection, "execute cached", {}) == NODES - lost
    assert planned(connection, "execute cached", {}) == NODES


@pytest.mark.parametrize(
    ("setting", "lost"),
    [
        ("enable_seqscan", "AccelScan"),
        ("enable_hashjoin", "AccelHashJoin"),
        ("enable_hashagg", "AccelAggregate"),
    ],
)
def test_obeys_stock_switches(connection, setting, lost):
    nodes = planned(connection, JOIN, FORCED | {setting: "off"})
    assert nodes - {"AccelSort"} == NODES - {lost}


def test_generic_plan_with_parameters(connection):
    connection.execute(f"prepare generic(int) as {JOIN} having sum(f.amount % $1) > $1")
    for value in (1, 7):
        settings = {"plan_cache_mode": "force_generic_plan"}
        assert_same(connection, f"execute generic({value})", "AccelAggregate", settings)


FROM = "from facts f join dims d on f.dim = d.id"


@pytest.mark.parametrize(
    ("query", "setting", "reason"),
    [
        (
            f"select {FROM} where f.id = 7",
            "join_accel.force",
            "estimated to be cheaper",
        ),
        (JOIN, "join_accel.enable_hash_join", "join_accel.enable_hash_join is off"),
        (JOIN, "enable_hashjoin", "enable_hashjoin is off"),
        (JOIN, "join_accel.enable_aggregate", "join_accel.enable_aggregate is off"),
        (JOIN, "enable_hashagg", "enable_hashagg is off"),
        (
            "delete from facts f using dims d where f.dim = d.id",
            "join_accel.enable_writes",
            "changes or locks rows",
        ),
        (f"select {FROM} for update", "join_accel.enable_writes", "locks rows"),
        (f"select {FROM} and f.amount > d.region * random()", None, "volatile"),
        (
            "select from facts f join dims d on f.dim + d.id = 7",
            "join_accel.enable_nested_loop",
            "must test every pair",
        ),
        (
            "select from dims d, generate_series(1, d.id) g where g = region",
            None,
            "lateral",
        ),
        (
            "select percentile_disc(dim / 1e6) within group (order by id) from facts"
            " group by dim",
            None,
            "direct argument",
        ),
        ("select count(*) from facts group by amount::money", None, "cannot be hashed"),
        (
            "select count(*) from facts group by rollup (dim)",
            "join_accel.enable_grouping_sets",
            "grouping_sets is off",
        ),
        ("select count(*), grouping(dim) from facts group by dim", None, "GROUPING"),
        ("select sum(random()) from facts", None, "volatile"),
    ],
)
def test_log_declined(connection, query, setting, reason):
    notices = collect_notices(connection)
    settings = FORCED | ({setting: "off"} if setting else {})
    planned(connection, query, settings)
    assert notices == []
    planned(connection, query, settings | {"join_accel.log_declined": "on"})
    assert [reason in notice for notice in notices] == [True], notices


@pytest.mark.parametrize(
    ("query", "settings", "reason"),
    [
        (f"select {FROM} order by f.id offset 40000", {}, "needs the order"),
        (f"select {FROM} where f.id < 900 order by f.id limit 800", {}, "the order"),
        (
            "select count(*) from facts group by id order by id limit 30000",
            {},
            "may stop before it has read all groups",
        ),
    ],
)
def test_log_declined_without_force(connection, query, settings, reason):
    notices = collect_notices(connection)
    settings = settings | {"join_accel.log_declined": "on", "join_accel.min_cost": 0}
    settings |= {"enable_sort": "off", "enable_incremental_sort": "off"}
    planned(connection, query, ON | settings)
    assert [reason in notice for notice in notices] == [True], notices


def test_statement_below_min_cost_is_stocks(connection):
    explain = f"explain verbose {JOIN}"
    cost = plan_nodes(connection, JOIN, OFF, analyze=False)[0]["Total Cost"]
    above, below = ({"join_accel.min_cost": cost + step} for step in (1, -1))
    assert outcome(connection, explain, ON | above) == outcome(connection, explain, OFF)
    assert planned(connection, JOIN, ON | below) == NODES
    assert planned(connection, JOIN, FORCED | above) == NODES


def test_estimates_are_stocks(connection):
    stock, ours = (
        plan_nodes(connection, JOIN, mode, analyze=False)[0] for mode in (OFF, ON)
    )
    assert provider(ours) == "AccelAggregate"
    for figure in ("Startup Cost", "Total Cost", "Plan Rows"):
        assert ours[figure] == stock[figure]


def test_forced_join_is_not_run_again_for_each_outer_row(connection):
    query = """select count(*) from generate_series(1, 5) g left join
        (dims a full join dims b on a.id = b.id + 1) on (g < a.id) is not false"""
    (node,) = assert_same(
        connection, query, "AccelHashJoin", {"join_accel.enable_nested_loop": "off"}
    )
    assert node["Actual Loops"] == 1


def test_volatile_argument_of_an_aggregate_leaves_the_join_to_us(connection):
    connection.execute("create temp sequence calls")
    query = f"""select count(nextval('calls')),
        max(currval('calls')) - min(currval('calls')) {FROM}"""
    assert_same(connection, query, "AccelHashJoin", {"join_accel.force": "off"})
