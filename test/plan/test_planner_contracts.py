"""What PostgreSQL's planner takes for granted of the nodes that ours replace."""

import pytest

from test.helpers.joins import AS_WRITTEN
from test.helpers.oracle import OFF, ON, PARALLEL, assert_same, outcome

IN_ORDER = AS_WRITTEN | {"join_collapse_limit": 1, "from_collapse_limit": 1}

# The join of a with its subquery comes first, and c may then be joined to b.n.
CHAINED = """from (select * from {0}a a where exists
    (select from {0}b b where b.{1} = a.{1} {2})) a join {0}c c on a.{1} = c.{1}"""


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    """Equal values of n have another scale in each table."""
    with cluster.connect(database) as connection:
        for scale, name in enumerate("abc"):
            connection.execute(f"""
                create table {name} as select id, nullif(id % {40 + scale}, 3) k,
                    round(id % {40 + scale}, {scale}) n from generate_series(1, 200) id;
                create table p{name} (like {name}) partition by hash (n);
                create table p{name}0 partition of p{name}
                    for values with (modulus 2, remainder 0);
                create table p{name}1 partition of p{name}
                    for values with (modulus 2, remainder 1);
                insert into p{name} table {name}""")
        connection.execute("analyze")


@pytest.mark.parametrize("join", ["inner", "left", "full"])
def test_equality_that_is_not_strict_matches_nulls(connection, join):
    query = f"select a.id, b.id from a {join} join b on a.k === b.k"
    with connection.transaction(force_rollback=True):
        connection.execute("""
            create function same(a int, b int) returns bool immutable language plpgsql
                as 'begin return a is not distinct from b; end';
            create operator === (function = same, leftarg = int, rightarg = int,
                commutator = ===, hashes);
            create operator class same_ops for type int using hash
                as operator 1 ===, function 1 hashint4(int)""")
        assert_same(connection, query)
        assert_same(connection, f"{query} and a.id = b.id", "AccelHashJoin")


@pytest.mark.parametrize(
    "query",
    [
        "select c.k, count(*) {} group by 1 order by 2",
        "select c.id, rank() over (order by c.id) {} order by 2",
    ],
    ids=["aggregate", "window"],
)
def test_semi_join_below_an_order_by_of_results(connection, query):
    query = query.format(CHAINED.format("", "n", ""))
    nodes = assert_same(connection, query, "AccelHashJoin", IN_ORDER)
    assert any("Semi" in node["Join Type"] for node in nodes)


@pytest.mark.parametrize("prefix", ["", "p"], ids=["plain", "partitioned"])
@pytest.mark.parametrize("partitionwise", ["off", "on"])
@pytest.mark.parametrize("colocation", ["off", "on"])
def test_scale_of_a_semi_joins_key(connection, prefix, partitionwise, colocation):
    settings = IN_ORDER | {
        "enable_partitionwise_join": partitionwise,
        "join_accel.enable_colocation": colocation,
    }
    for source in (
        CHAINED.format(prefix, "n", ""),
        CHAINED.format(prefix, "n", "and scale(b.n) = a.k") + " and a.k = c.k",
        CHAINED.format(prefix, "n", "and scale(b.n) * a.k = a.id") + " and a.id = c.id",
    ):
        query = f"select a.id, a.n, c.id, c.n {source}"
        assert outcome(connection, query, OFF).rows
        assert_same(connection, query, "AccelHashJoin", settings)
        assert_same(connection, query, "AccelHashJoin", settings | PARALLEL)


def test_lookup_in_a_union_with_a_table_that_has_no_index(connection):
    """The loop's parameter must be pushed into the scan of that table too."""
    explain = """explain (costs off) select * from a
        join (table archive union all table recent) u on u.id = a.k where a.id = 7"""
    with connection.transaction(force_rollback=True):
        connection.execute("""
            create table archive as select generate_series(1, 100000) id, 0 v;
            create table recent as select generate_series(1, 10000) id, 0 v;
            create index on archive (id);
            analyze archive, recent""")
        stock = outcome(connection, explain, OFF)
        assert "Index Scan" in str(stock.rows)
        assert outcome(connection, explain, ON) == stock


def test_gather_keeps_the_partitionwise_groups_below_it(connection):
    """add_partial_path frees a path that loses, whoever points to it."""
    connection.execute("""
        create table ranges (id int, k int) partition by range (k);
        create table low partition of ranges for values from (0) to (1000);
        create table middle partition of ranges for values from (1000) to (2000);
        create table high partition of ranges default;
        insert into ranges select id, id % 3000 from generate_series(1, 30000) id;
        analyze ranges""")
    query = (
        "select k, count(*), rank() over (order by k, id) from ranges group by k, id"
    )
    settings = {
        "enable_partitionwise_aggregate": "on",
        "max_parallel_workers_per_gather": 8,
        "cpu_tuple_cost": 0.1,
        "parallel_leader_participation": "off",
    }
    ours = outcome(connection, query, ON | PARALLEL | settings)
    assert ours == outcome(connection, query, OFF)
    assert ours.rows.total() == 30000


def test_gather_keeps_a_scan_that_costs_as_much_as_an_index(connection):
    """A set operation enters its arms' partial paths again, and frees any that lose."""
    connection.execute("""
        create table indexed as select id from generate_series(1, 300000) id;
        create index on indexed (id)""")
    connection.execute("vacuum analyze indexed")
    costs = {"min_parallel_index_scan_size": 0, "max_parallel_workers_per_gather": 4}
    for setup_cost in (300, 1000):
        settings = ON | PARALLEL | costs | {"parallel_setup_cost": setup_cost}
        for bound in range(20_000, 300_000, 2000):
            query = f"""explain select id from indexed
                where id < {bound} and md5(id::text) < '1'
                intersect select generate_series(1, 1000)"""
            assert not outcome(connection, query, settings).sqlstate
