"""Correlated subqueries and LATERAL joins, by calls and by an unnested plan."""

import pytest

from test.helpers.joins import digest
from test.helpers.oracle import (
    FORCED,
    ON,
    SMALL_MEMORY,
    assert_ran,
    assert_same,
    outcome,
    plan_nodes,
)

UNNESTED = "Unnested Plan"
OF_USER = "from orders o where o.user_id = u.id"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table users as
                select id, nullif(id % 7, 0) region, 'the user called ' || id name
                from generate_series(1, 3000) id;
            create table orders as
                select id, nullif(hashint4(id) & 2047, 5) user_id, id % 90 item,
                    nullif(id % 1000, 3) / 4.0 total, id * 7 % 20011 placed,
                    'the order called ' || id note
                from generate_series(1, 20000) id;
            create table items as select id, id % 4 kind from generate_series(0, 80) id;
            create table sales (like orders) partition by hash (item);
            create table sales_0 partition of sales
                for values with (modulus 2, remainder 0);
            create table sales_1 (note text, placed int, total numeric, item int,
                user_id int, id int);
            alter table sales attach partition sales_1
                for values with (modulus 2, remainder 1);
            insert into sales table orders;
            alter table users add primary key (id);
            create index on orders (user_id);
            create index on orders (placed);
            create index on sales (user_id);
            create table dated (user_id int, day date, total int)
                partition by range (day);
            create table past partition of dated
                for values from (minvalue) to ('2000-01-01');
            create table future partition of dated
                for values from ('3000-01-01') to (maxvalue);
            create table present partition of dated default;
            insert into dated select id % 90, date '1900-01-01' + id * 999, id % 9 + 1
                from generate_series(1, 900) id;
            create index on present ((100 / total), user_id);
            insert into dated values (-1, '1900-01-01', 0);
            analyze""")


def applies(connection, query, settings=None):
    return assert_same(connection, digest(query), "AccelApply", settings or {})


def methods(connection, query, settings=None):
    return [node.get("Method Taken") for node in applies(connection, query, settings)]


VALUES = [
    f"(select count(*) {OF_USER})",
    f"(select count(distinct item) + coalesce(sum(total), -1) {OF_USER})",
    f"(select avg(total) filter (where item < 40) {OF_USER} and placed > u.region)",
    f"(select max(note) || u.name {OF_USER})",
    f"(select count(*) {OF_USER} having count(*) > 9)",
    f"(select sum(total) {OF_USER} group by user_id)",
    f"(select note {OF_USER} order by total desc nulls last, id limit 1)",
    "(select name from users v where v.id = u.id * 2)",
    "(select id from orders where placed <= u.id order by placed desc limit 1)",
    "(select max(placed) from orders where placed < u.id * 3)",
    "(select count(*) from dated d where d.user_id = u.id and day > current_date)",
    "(select count(*) from sales s where s.user_id = u.id)",
    "(select sum(kind) from orders o join items i on i.id = o.item"
    " where o.user_id = u.id)",
    "(select count(*) from orders o where o.user_id = u.id and item = 1"
    " or o.user_id = u.id and total > 200)",
    "(select count(*) from orders where user_id = u.id + 1 or placed = u.id * 2)",
    "(select id from orders where user_id <= u.id order by user_id desc, id limit 1)",
    f"u.id + 1 not in (select item {OF_USER})",
    f"u.region in (select count(*) {OF_USER} group by item % 3)",
    f"u.region < all (select total {OF_USER})",
]


@pytest.mark.parametrize("value", VALUES)
def test_select_list(connection, value):
    assert methods(connection, f"select id, {value} from users u") == [UNNESTED]


@pytest.mark.parametrize(
    "query",
    [
        f"select id from users u where region < (select count(*) {OF_USER})",
        f"select case when region > 3 then (select min(id) {OF_USER}) end from users u",
        f"select region, sum((select count(*) {OF_USER})) from users u group by 1",
        "select user_id from orders g group by 1"
        " having count(*) > (select region from users where id = g.user_id)",
        "select o.id from users u join orders o on o.user_id = u.id"
        " and o.placed = (select max(placed + 0) from orders p where p.user_id = u.id)",
        "select o.id from users u left join orders o on o.id ="
        " (select id from orders p where p.user_id = u.id order by total, id limit 1)",
        "with c as materialized (select item, total from orders where id < 900)"
        " select * from c where total > (select avg(total) from c d"
        " where d.item = c.item)",
    ],
)
def test_other_places(connection, query):
    assert methods(connection, query) == [UNNESTED]


def test_several_in_one_statement(connection):
    query = f"select {', '.join(VALUES[:3])} from users u"
    assert methods(connection, query) == [UNNESTED] * 3


@pytest.mark.parametrize(
    "subquery",
    [
        f"select count(*), max(note) {OF_USER}",
        f"select id, note {OF_USER} order by total, id limit 3",
        f"select id, note {OF_USER} and placed < u.id * 5 order by placed desc limit 1",
        "select id from orders where placed >= u.id order by placed limit 2",
    ],
)
@pytest.mark.parametrize("join", ["join", "left join"])
def test_lateral(connection, join, subquery):
    query = f"select u.name, l.* from users u {join} lateral ({subquery}) l on true"
    assert methods(connection, query) == [UNNESTED]


@pytest.mark.parametrize("settings", [{}, ON], ids=["forced", "unforced"])
def test_second_row_raises(connection, settings):
    query = f"select (select id {OF_USER} and (item = 7 or u.id < 0)) from users u"
    assert_same(connection, query, "AccelApply", settings, sqlstate="21000")


@pytest.mark.parametrize(
    "value",
    [
        f"(select id {OF_USER} and id <= 300 + 9000 * (user_id = 100)::int"
        " and id > 299)",
        f"(select sum(1 / (user_id - 100)) {OF_USER})",
        f"(select 1 / (min(user_id + 0) - 100) {OF_USER})",
        f"(select count(*) {OF_USER} and 1 / (user_id - 100) = 0)",
    ],
)
@pytest.mark.parametrize(
    "query",
    [
        "select {} from users u where id + 0 <> 100",
        "select case when id <> 100 then {} end from users u",
    ],
)
def test_nothing_raises_for_a_group_that_no_row_asks_for(connection, query, value):
    assert outcome(connection, f"select {value} from users u").sqlstate
    assert methods(connection, query.format(value)) == [UNNESTED]


def test_limit_spares_later_rows(connection):
    query = f"select (select sum(1 / (user_id - 100)) {OF_USER}) from users u limit 99"
    assert_same(connection, query, "AccelApply")


def test_few_distinct_arguments_are_called_once_each(connection):
    query = """select (select string_agg(note, ',' order by id) from orders o
        where o.id < 9 and o.item > u.region) from users u"""
    (node,) = applies(connection, query, ON)
    assert node["Subquery Calls"] == 7


def test_small_batches_share_a_small_memo(connection):
    query = """select (select string_agg(note, ',' order by id) from orders o
        where o.id < 9 and o.item > p.item) from orders p where p.id % 90 < 3"""
    (node,) = applies(connection, query, ON | SMALL_MEMORY)
    assert node["Subquery Calls"] == 3


@pytest.mark.parametrize(
    ("version", "expression"),
    [
        (16, "json_array(o.id, u.region)::text"),
        (16, "json_object('a': o.id returning jsonb)::text"),
        (16, "(o.note is json)::text"),
        (17, "json_value(to_jsonb(o.id), '$' default 'none' on error)"),
        (15, "case when o.id > 9 then o.note when u.id > 9 then u.name end"),
    ],
)
def test_parts_that_are_no_expressions(cluster, connection, version, expression):
    if cluster.major_version < version:
        pytest.skip(f"needs PostgreSQL {version}")
    applies(connection, f"select (select max({expression}) {OF_USER}) from users u")
    key = expression.replace("o.note", "u.name").replace("o.id", "u.id")
    query = f"select count(*) from users u join orders o on o.user_id = length({key})"
    assert_same(connection, f"{query} where u.id < 99", "AccelHashJoin")


def test_equal_arguments_that_look_different_are_kept_apart(connection):
    query = """select (select round(1.0, u.region)::text || min(id) from items
        where id > round(1.0, u.region)) from users u"""
    applies(connection, query)
    query = """select (select s.n::text || count(*) from items where id > s.n)
        from (select round(1.0, region) n from users offset 0) s"""
    applies(connection, query)


@pytest.mark.parametrize(
    ("rows", "method"), [("id + 0 < 9", "Calls"), ("id + 0 > 9", UNNESTED)]
)
def test_index_is_left_only_for_many_rows(connection, rows, method):
    query = f"select (select sum(total) {OF_USER}) from users u where {rows}"
    assert methods(connection, query, ON) == [method]


def test_short_query_keeps_its_plan(connection):
    query = f"select (select sum(total) {OF_USER}) from users u where id < 9"
    nodes = plan_nodes(connection, query, ON)
    assert not any("Custom Plan Provider" in node for node in nodes)


def test_spilling(connection):
    query = """select note, (select max(note) from orders p
        where p.placed = o.id and p.item < o.user_id) from orders o"""
    small = SMALL_MEMORY | {"hash_mem_multiplier": 1}
    (node,) = applies(connection, query, small)
    assert (node["Method Taken"], node["Spilled"] > 0) == (UNNESTED, True)


@pytest.mark.parametrize(
    "value",
    [
        "repeat(note, 900)",
        "length(max(repeat(note, 900)))",
        "count(distinct repeat(note, 900))",
    ],
)
def test_long_values_are_called_for(connection, value):
    query = f"""select (select {value} from orders p where p.placed = o.id)
        from orders o where id <= 8000"""
    (node,) = applies(connection, query, ON)
    assert (node["Method Taken"], node["Plans"][1]["Actual Loops"]) == ("Calls", 0)


def test_long_sort_keys_are_called_for(connection):
    query = f"""select (select id {OF_USER} order by repeat(note, 99), id limit 1)
        from users u"""
    assert methods(connection, query, ON) == ["Calls"]


def test_computed_string_is_unnested_if_calls_are_slow(connection):
    query = """select (select max(upper(note)) from orders o where o.id = u.id)
        from users u where id < 200"""
    assert methods(connection, query, ON) == [UNNESTED]


def test_unnested_plan_spends_its_budget(connection):
    """A call filters p before the join; the unnested plan meets 200 million pairs."""
    query = """select (select count(*) from orders p join orders q
        on q.item % 2 = p.item % 2 where p.placed = o.id and p.total + o.id < 0)
        from orders o"""
    (node,) = applies(connection, query, ON)
    assert (node["Method Taken"], node["Plans"][1]["Actual Loops"]) == ("Calls", 1)


def test_rescan_with_another_parameter(connection):
    query = f"""select (select sum((select count(*) {OF_USER} and item < i.id))
        from users u where id % 10 = 0) from items i where id < 9"""
    assert any(node["Actual Loops"] > 1 for node in applies(connection, query))


@pytest.mark.parametrize(
    "condition",
    [
        "item > (select max(id) from items where id < g * 20)",
        "item in (select id from items where id < g * 20 and id not in (select g))",
        "exists (select from items where id = item and id < g * 20"
        " and kind not in (select id from items where id < g))",
    ],
)
def test_inner_subquery_follows_a_parameter_from_further_out(connection, condition):
    query = f"""select (select sum((select count(*) {OF_USER} and {condition}))
        from users u where id < 50) from generate_series(1, 3) g"""
    applies(connection, query)


def test_gate_spares_an_aggregate(connection):
    query = f"""select (select s from (select sum(1 / (user_id - 100)) s {OF_USER}) y
        where u.id <> 100) from users u"""
    applies(connection, query)


def test_index_of_one_partition_says_nothing_of_another(connection):
    query = """select (select count(*) from dated d
        where d.user_id = u.id and 100 / total = u.region * 10) from users u"""
    applies(connection, query, {"enable_seqscan": "off"})


@pytest.mark.parametrize("memory", [{}, SMALL_MEMORY], ids=["in_memory", "spilling"])
def test_limit_takes_the_same_of_equal_rows(connection, memory):
    query = f"select id, (select id {OF_USER} order by user_id limit 1) from users u"
    assert methods(connection, query, memory) == [UNNESTED]


@pytest.mark.parametrize("other", ["items", "(select * from items where id + 0 < 0)"])
def test_key_is_computed_only_where_stock_does(connection, other):
    """Not after a NULL in an earlier key, nor if the other side is empty."""
    empty = other != "items"
    query = f"""select count(*) from (select id, nullif(kind, 1) kind from items) u
        join {other} i on i.kind = u.kind and i.id =
            (select id {OF_USER} and (u.kind is null or {empty} or id < 0))"""
    settings = {"enable_nestloop": "off", "enable_mergejoin": "off"}
    assert_same(connection, query, settings=settings)
    assert_ran(connection, query, "AccelApply", FORCED | settings, analyze=False)


def test_subquery_of_a_lookup_moves_above_its_loop(connection):
    query = """select count(*) from items i join orders o on o.user_id = i.id
        where o.total > (select avg(total) from orders p where p.item = o.item)"""
    settings = ON | {"enable_mergejoin": "off", "random_page_cost": 0.1}
    (node,) = assert_same(connection, query, "AccelApply", settings)
    assert (node["Actual Loops"], node["Method Taken"]) == (1, UNNESTED)


def test_volatile_subquery_runs_for_every_row(connection):
    connection.execute("create temp sequence calls")
    query = """select count(distinct (select nextval('calls') where u.region > -1))
        from users u where region > 0"""
    assert_same(connection, query)


@pytest.mark.parametrize(
    ("switch", "taken"),
    [("enable_decorrelation", [None]), ("enable_subquery_memo", [])],
)
def test_switch(connection, switch, taken):
    settings = ON | {f"join_accel.{switch}": "off"}
    nodes = plan_nodes(connection, f"select {VALUES[0]} from users u", settings)
    assert [n.get("Method Taken") for n in nodes if "Arguments" in n] == taken


def test_partitions_do_not_multiply_the_plan(connection):
    connection.execute("create table many (id int) partition by hash (id)")
    for i in range(100):
        connection.execute(
            f"create table many_{i} partition of many"
            f" for values with (modulus 100, remainder {i})"
        )
    connection.execute("insert into many select generate_series(1, 300); analyze many")
    query = """select count(*) from many a
        where id > (select count(*) from many b where b.id % 9 = a.id % 9)"""
    assert 0 < len(assert_same(connection, query, "AccelApply")) <= 10
