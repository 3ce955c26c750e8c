"""Scans and joins that choose between an index and batches as they run."""

from contextlib import contextmanager

import pytest

from test.helpers.oracle import (
    OFF,
    ON,
    PARALLEL,
    SMALL_MEMORY,
    TEAMS,
    assert_same,
    outcome,
    plan_nodes,
    provider,
    set_all,
)

ITEMS = 60_000

# The planner takes the conditions to be independent, and expects hardly a row.
UNDERESTIMATED = "o.a + 0 = 1 and o.b + 0 = 1"

LOOPS = {
    **ON,
    "enable_mergejoin": "off",
    "enable_memoize": "off",
    "join_accel.min_cost": 0,
}
JOINS = {
    "inner": "select o.id, i.label, i.n + o.a from orders o join {} i on {} where {}",
    "left": "select o.id, i.label from orders o left join {} i on {} where {}",
    "semi": "select o.* from orders o where exists (select from {} i where {}) and {}",
    "anti": "select o.* from orders o where not exists (select from {} i where {})"
    " and {}",
}


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(f"""
            create table orders as
                select id, 1 a, 1 b, nullif(id * 7919 % {ITEMS + 500}, 5) item,
                       'order number ' || id note
                from generate_series(1, 30000) id;
            create table items as
                select id, id / 3 family, id % 10 n, 'the item ' || id label,
                       id * 7919 % {ITEMS} scattered
                from generate_series(1, {ITEMS}) id;
            create table parts (like items) partition by hash (id);
            create table parts_0 partition of parts
                for values with (modulus 2, remainder 0);
            create table parts_1 (label text, scattered int, n int, family int, id int);
            alter table parts attach partition parts_1
                for values with (modulus 2, remainder 1);
            insert into parts select * from items;
            create unique index on items (id);
            create unique index on parts (id);
            create index on items (family);
            create index on items (scattered);
            create index on items (lower(label))""")
        connection.execute("vacuum analyze")


def adaptive(connection, query, settings, name="AccelHashJoin"):
    """Compares with stock, and returns the one adaptive node."""
    (node,) = (
        node
        for node in assert_same(connection, query, name, settings)
        if node.get("Adaptive")
    )
    return node


def join(kind="inner", table="items", on="i.id = o.item", rows=30000):
    return JOINS[kind].format(table, on, f"{UNDERESTIMATED} and o.id + 0 <= {rows}")


def lookups(node):
    return node["Plans"][2]["Plans"][1]["Actual Loops"]


@pytest.mark.parametrize("kind", JOINS)
@pytest.mark.parametrize("table", ["items", "parts"])
@pytest.mark.parametrize(
    ("rows", "method"),
    [(0, "Nested Loop"), (3, "Nested Loop"), (90, "Nested Loop"), (30000, "Hash Join")],
)
def test_join_chooses_by_its_outer_rows(connection, kind, table, rows, method):
    node = adaptive(connection, join(kind, table, rows=rows), LOOPS)
    assert node["Method Taken"] == method
    if method == "Hash Join":
        assert lookups(node) < 100
    else:
        assert lookups(node) == rows


@pytest.mark.parametrize("kind", JOINS)
@pytest.mark.parametrize(
    "on",
    [
        "i.family = o.item",
        "i.family = o.item and i.n <> o.id % 10",
        "i.id = o.item and i.n > 2",
        "i.id = o.item + 1",
        "lower(i.label) = 'the item ' || o.item",
    ],
)
@pytest.mark.parametrize(
    "settings",
    [{}, SMALL_MEMORY, {"join_accel.batch_size": 7}],
    ids=["plain", "small_memory", "small_batches"],
)
def test_join_switches_with_any_condition(connection, kind, on, settings):
    node = adaptive(connection, join(kind, on=on), LOOPS | settings)
    assert node["Method Taken"] == "Hash Join"


@pytest.mark.parametrize("kind", JOINS)
@pytest.mark.parametrize("table", ["items", "parts"])
def test_rows_that_no_lookup_finds_do_not_raise(connection, kind, table):
    on = "i.id = o.item and 100 / (i.id - 5) < 50"
    node = adaptive(connection, join(kind, table, on), LOOPS)
    assert node["Method Taken"] == "Hash Join"


def test_row_that_a_lookup_finds_raises(connection):
    on = f"i.id = o.item and 100 / (i.id - {29000 * 7919 % (ITEMS + 500)}) < 50"
    assert_same(connection, join(on=on), "AccelHashJoin", LOOPS, sqlstate="22012")


def test_outer_rows_from_a_stock_node(connection):
    query = f"""select o.note, i.label from items i join
        (select *, row_number() over () from orders) o on i.id = o.item
        where {UNDERESTIMATED} and row_number + 0 <= {{}}"""
    for rows, method in (90, "Nested Loop"), (30000, "Hash Join"):
        assert adaptive(connection, query.format(rows), LOOPS)["Method Taken"] == method


@contextmanager
def skewed_table(connection, *, common_key, one_in, statistics=-1):
    """For the block, a table "skewed" whose other keys are unique."""
    with connection.transaction(force_rollback=True):
        connection.execute(f"""
            create table skewed as
                select case when id % {one_in} = 0 then {common_key} else id end k, id
                from generate_series(1, 1000000) id;
            create index on skewed (k);
            alter table skewed alter k set statistics {statistics};
            analyze skewed""")
        yield


def test_first_keys_with_many_rows_do_not_mislead(connection):
    query = f"""select count(*), sum(s.id) from orders o join skewed s on s.k = o.id
        where {UNDERESTIMATED} and o.id + 0 <= 800"""
    with skewed_table(connection, common_key=1, one_in=500):
        assert adaptive(connection, query, LOOPS)["Method Taken"] == "Nested Loop"


def test_join_switches_late_when_later_keys_find_more(connection):
    query = f"""select count(*), sum(s.id) from orders o join skewed s
        on s.k = case when o.id % 100 = 0 and o.id > 500 then 0 else -1 end
        where {UNDERESTIMATED} and o.id + 0 <= 4000"""
    with skewed_table(connection, common_key=0, one_in=50, statistics=0):
        node = adaptive(connection, query, LOOPS)
    assert node["Method Taken"] == "Hash Join"
    assert 500 < lookups(node) < 3000


@pytest.mark.parametrize("kind", JOINS)
@pytest.mark.parametrize("team", TEAMS)
@pytest.mark.parametrize("shares", ["on", "off"])
@pytest.mark.parametrize(
    ("rows", "method"), [(150, "Nested Loop"), (30000, "Hash Join")]
)
def test_join_in_workers(connection, kind, team, shares, rows, method):
    query = f"select count(*), sum(hashtext(q::text)) from ({join(kind, rows=rows)}) q"
    settings = LOOPS | TEAMS[team] | {"enable_parallel_hash": shares}
    node = adaptive(connection, query, settings)
    assert node["Build"] == ("Shared" if shares == "on" else "Private")

    # A worker that starts late finds no outer rows.
    assert node["Method Taken"] in (method, "Both" if rows > 150 else method)


def test_gather_that_is_run_again(connection):
    query = f"""select g, x.* from generate_series(1, 3) g left join
        (select count(*), sum(n) from ({join()}) j (id, label, n)) x on true"""
    stock = outcome(connection, query, OFF)
    settings = LOOPS | PARALLEL | {"enable_material": "off"}
    assert outcome(connection, query, settings) == stock


def test_loop_stays_under_a_limit(connection):
    nodes = plan_nodes(connection, join() + " limit 5", LOOPS, analyze=False)
    assert "Nested Loop" in [node["Node Type"] for node in nodes]
    assert "AccelHashJoin" not in map(provider, nodes)


def test_partly_read_cte_keeps_looking_up(connection):
    query = f"""with j as materialized ({join()})
        select count(*) from (select from j limit 500) first"""
    assert adaptive(connection, query, LOOPS)["Method Taken"] == "Nested Loop"


@pytest.mark.parametrize(
    ("query", "method"),
    [
        (join(), "Nested Loop"),
        ("select sum(n) from items where id > (select 100)", "Index Scan"),
    ],
)
def test_cached_plan_keeps_its_index_when_serializable(connection, query, method):
    set_all(connection, LOOPS)
    connection.execute(f"prepare cached as {query}")
    connection.execute("execute cached")
    connection.execute("begin isolation level serializable")
    nodes = plan_nodes(connection, "execute cached")
    assert [node["Method Taken"] for node in nodes if "Adaptive" in node] == [method]


SCANS = {**ON, "join_accel.min_cost": 0, "random_page_cost": 1.1}


@pytest.mark.parametrize("other", ["enable_bitmapscan", "enable_indexscan"])
@pytest.mark.parametrize("team", [{}, *TEAMS.values()], ids=["serial", *TEAMS])
@pytest.mark.parametrize(
    ("column", "count", "method", "skips"),
    [
        ("id", 0, "Index Scan", False),
        ("id", 20, "Index Scan", False),
        ("id", 3000, "Batch Scan", True),
        ("id", 50000, "Batch Scan", False),
        ("scattered", 60, "Index Scan", False),
        ("scattered", 50000, "Batch Scan", False),
    ],
)
def test_scan_chooses_by_what_the_index_finds(
    connection, other, team, column, count, method, skips
):
    query = f"""select count(*), sum(n), max(label) from items
        where {column} >= (select 900) and {column} < (select {900 + count})"""
    settings = SCANS | team | {other: "off", "min_parallel_index_scan_size": 0}
    node = adaptive(connection, query, settings, "AccelScan")
    assert node["Method Taken"] == method
    assert ("Pages Skipped by Index" in node) == skips


def test_scan_through_two_indexes(connection):
    query = """select sum(id + 1), max(label) from items where n > 1 and
        (id between 1 and 3000 or family between 9000 and 9900)"""
    node = adaptive(connection, query, SCANS, "AccelScan")
    assert node["Method Taken"] == "Batch Scan"


def test_rows_outside_the_range_do_not_raise(connection):
    query = """select sum(n) from items
        where 100 / (id - 899) < 7 and id >= (select 900) and id < (select 59000)"""
    node = adaptive(connection, query, SCANS, "AccelScan")
    assert node["Method Taken"] == "Batch Scan"


def test_scan_sees_updated_and_deleted_rows(connection):
    query = """select count(*), sum(n) from items
        where id >= (select 900) and id < (select 4000)"""
    with connection.transaction(force_rollback=True):
        connection.execute("""
            update items set n = n + 1 where id % 7 = 0 and id < 5000;
            delete from items where id % 11 = 0 and id < 5000""")
        assert "Pages Skipped by Index" in adaptive(
            connection, query, SCANS, "AccelScan"
        )


@pytest.mark.parametrize(
    ("switch", "query"),
    [
        ("join_accel.enable_adaptive_join", join()),
        (
            "join_accel.enable_adaptive_scan",
            "select sum(n) from items where id between (select 1) and (select 9)",
        ),
    ],
)
def test_switch(connection, switch, query):
    def is_adaptive(value):
        nodes = plan_nodes(connection, query, LOOPS | {switch: value}, analyze=False)
        return any("Adaptive" in node for node in nodes)

    assert is_adaptive("on")
    assert not is_adaptive("off")


def test_scan_leaves_a_bitmap_although_the_join_only_peeks_at_first(connection):
    connection.execute("""
        create temp table sales as
            select g % 100 + 1 item, g % 3 tenant, repeat('x', 200) note
            from generate_series(1, 30000) g;
        create index on sales (tenant);
        analyze sales;
        set app.tenant = '1'""")
    query = """select count(*), max(s.note) from sales s join items i on i.id = s.item
               where s.tenant = current_setting('app.tenant')::int and i.n + 0 < 9
                   and i.id < 101"""
    settings = {**LOOPS, "enable_nestloop": "off", "random_page_cost": 1}
    scans = assert_same(
        connection, query, "AccelScan", settings | {"enable_indexscan": 0}
    )
    assert [s["Method Taken"] for s in scans if s["Alias"] == "s"] == ["Batch Scan"]
