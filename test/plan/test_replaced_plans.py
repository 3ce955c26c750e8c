"""What an index, a sort or a join's order spares stock is not computed by us either."""

import pytest

from test.helpers.oracle import OFF, ON, assert_same, outcome, plan_nodes

SETTINGS = {**ON, "join_accel.min_cost": 0}
FEW = "o.a + 0 = 1 and o.b + 0 = 1"  # by the estimate; they are all


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table orders as select id, 1 a, 1 b, id % 4000 * 2 + 1 item
                from generate_series(1, 20000) id;
            create table items as
                select id, id / 2 k, id % 2 n,
                       case when id % 2 = 1 then id::text else 'x' end digits
                from generate_series(2, 18001) id;
            create unique index on items (id);
            create index on items (k, n desc);
            create table parts (k int, n int, divisor int) partition by list (n);
            create table parts_0 partition of parts for values in (0);
            create table parts_1 partition of parts for values in (1);
            insert into parts select k, n, n from items;
            create index on parts (k);
            create table marks as select id % 2000 k, (id % 2000 < 10)::int d
                from generate_series(1, 40000) id;
            create function one() returns int stable language plpgsql
                as 'begin return 1; end';
            create sequence counter""")
        connection.execute("vacuum analyze")


LOOKUPS = {
    "placeholder": """select count(x) from orders o left join
        (select id, coalesce(digits::int, 0) x from items) i on i.id = o.item where""",
    "stable_index_condition": """select count(digits) from orders o join items i
        on i.k = o.item and i.n = one() and 1 / (i.n * o.a) > 0 where""",
    "pruning": """select count(*) from orders o join parts i
        on i.k = o.item and 1 / i.divisor > 0 and i.n >= o.a * o.b * o.a where""",
    "first_match_in_index_order": """select count(*) from orders o where exists
        (select from items i where i.k = o.item and o.a / i.n > 0) and""",
}


@pytest.mark.parametrize("name", LOOKUPS)
@pytest.mark.parametrize("force", ["on", "off"])
def test_row_that_no_lookup_reaches(connection, name, force):
    settings = SETTINGS | {"join_accel.force": force, "enable_bitmapscan": "off"}
    assert_same(connection, f"{LOOKUPS[name]} {FEW}", "AccelScan", settings)


def test_outer_side_that_is_made_unique_by_a_sort(connection):
    query = f"""select count(digits) from items where (id, n::money) in
        (select item + 2, a::money from orders o where {FEW})"""
    assert_same(connection, query, "AccelScan", SETTINGS)


@pytest.mark.parametrize(
    ("query", "node"),
    [
        ("select k, 1 / count(distinct nullif(d, 0)) {} limit 3", "AccelAggregate"),
        ("select k, count(distinct d) {} limit 3", "AccelAggregate"),
    ],
)
def test_group_beyond_a_limit(connection, query, node):
    assert_same(connection, query.format("from marks group by k order by k"), node)


def test_having_beyond_a_limit(connection):
    assert_same(
        connection,
        """select k from marks group by k having 1 / max(distinct d) > 0
           order by k limit 3""",
        "AccelScan",
    )


@pytest.mark.parametrize("limit", ["limit 2", ""])
def test_volatile_output_follows_the_order_of_groups(connection, limit):
    query = f"""select k, count(distinct d), nextval('counter') from marks
        group by k order by k {limit}"""
    restart = "alter sequence counter restart;"
    assert outcome(connection, restart + query, SETTINGS) == outcome(
        connection, restart + query, OFF
    )
    assert "AccelAggregate" in str(plan_nodes(connection, query, SETTINGS))


def test_merge_join_ends_before_a_group_that_raises(connection):
    query = """select sum(count), sum(r) from
        (select k, sum(1 / d) r, count(distinct d) from marks group by k) g
        join orders o on g.k = o.id
        where o.id + 0 < 5 and o.a + 0 = 1 and o.b + 0 = 1"""
    settings = {"work_mem": "64kB", "enable_nestloop": "off"}
    stock = plan_nodes(connection, query, OFF | settings, analyze=False)
    assert "Merge Join" in [node["Node Type"] for node in stock]
    assert_same(connection, query, "AccelScan", settings)
