"""Colocated and broadcast joins: when they are chosen, and what they return."""

import pytest

from test.helpers import oracle, partitioned
from test.helpers.oracle import (
    FORCED,
    OFF,
    ON,
    PARALLEL,
    SMALL_MEMORY,
    assert_same,
    collect_notices,
    set_all,
)
from test.helpers.partitioned import (
    BROADCAST,
    PLAIN,
    colocated,
    distributions,
    hashed,
    ranges,
)

PARTITIONWISE = {
    "enable_partitionwise_join": "on",
    "enable_partitionwise_aggregate": "on",
}
NO_BROADCAST = {"join_accel.enable_broadcast": "off"}
WORKERS_ONLY = PARALLEL | {"parallel_leader_participation": "off"}

TEXT = "k text, j int, v int"
LAYOUTS = {
    "h16": ("hash (k)", hashed(16)),
    "h8": ("hash (k)", hashed(8)),
    "h12": ("hash (k)", hashed(12)),
    "h3": ("hash (k)", hashed(3)),
    "by_j": ("hash (j)", hashed(4)),
    "by_kj": ("hash (k, j)", hashed(4)),
    "by_jk": ("hash (j, k)", hashed(4)),
    "by_expression": ("hash (coalesce(k, 5))", hashed(4)),
    "other_class": ("hash (k odd_ops)", hashed(4)),
    "ranged": ("range (k)", ranges(100, 200)),
    "shifted": ("range (k)", ranges(100, 250)),
    "words": ("hash (k)", hashed(4), TEXT),
    "varwords": ("hash (k)", hashed(2), "k varchar(9), j int, v int"),
    "c_words": ('hash (k collate "C")', hashed(4), TEXT),
}

SETUP = """
create function odd_hash(int, bigint) returns bigint immutable language sql
    as 'select $1 / 10 + $2 % 2';
create operator class odd_ops for type int using hash
    as operator 1 =, function 2 odd_hash(int, bigint);
create table small as select g * 3 as k, g % 5 as j from generate_series(0, 120) g;
insert into small values (null, 1);
create table plain as select g % 300 as k, g as v from generate_series(1, 900) g;
"""

ROWS = "select nullif(g % 310, 9), g % 40, g from generate_series(1, 1500) g"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        set_all(connection, OFF)
        connection.execute(SETUP)
        for name, layout in LAYOUTS.items():
            partitioned.create(connection, name, *layout)
            connection.execute(f"insert into {name} {ROWS}")
        partitioned.create(connection, "large", "hash (k)", hashed(16))
        connection.execute(
            "insert into large select g, g % 40, g from generate_series(1, 40000) g"
        )
        connection.execute("analyze")


def notices(connection, query, settings):
    found = collect_notices(connection)
    oracle.outcome(connection, query, settings | {"join_accel.log_declined": "on"})
    return found


def scans_run(connection, query, settings=FORCED):
    nodes = oracle.plan_nodes(connection, query, settings)
    return [n for n in nodes if "Relation Name" in n and n["Actual Loops"]]


@pytest.mark.parametrize(
    ("tables_joined", "groups"),
    [
        ("h16 a join h16 b using (k)", 16),
        ("h16 a join h8 b using (k)", 8),
        ("h12 a join h8 b using (k)", 4),
        ("by_kj a join by_kj b using (j, k)", 4),
        ("ranged a join ranged b using (k)", 3),
        ("words a join varwords b using (k)", 2),
        ("by_expression a join h8 b on coalesce(a.k, 5) = b.k", 4),
    ],
)
def test_one_colocated_node(connection, tables_joined, groups):
    query = f"select a.v, b.v from {tables_joined}"
    assert distributions(connection, query) == [colocated(groups)]


@pytest.mark.parametrize(
    ("tables_joined", "reason"),
    [
        ("h8 a join by_j b using (k)", "does not equate the whole partition keys"),
        ("h8 a join h8 b on a.k + 1 = b.k", "does not equate the whole"),
        ("by_kj a join by_kj b using (k)", "does not equate the whole"),
        ("by_kj a join by_jk b using (k, j)", "does not equate the whole"),
        ("by_kj a join h8 b using (k)", "different numbers of columns"),
        ("h8 a join h3 b using (k)", "no common divisor"),
        ("h8 a join other_class b using (k)", "different operator classes"),
        ("h8 a join h8 b on a.k::oid = b.k::oid", "operator is not in"),
        ("words a join c_words b using (k)", "different collations"),
        ('words a join words b on a.k = b.k collate "C"', "different collations"),
        ("h8 a join ranged b using (k)", "different methods"),
        ("ranged a join shifted b using (k)", "different bounds"),
    ],
)
def test_refusal_and_its_reason(connection, tables_joined, reason):
    query = f"select a.v, b.v from {tables_joined}"
    assert distributions(connection, query, NO_BROADCAST) == [PLAIN]
    for settings in (FORCED, ON | {"join_accel.min_cost": 0}):
        found = notices(connection, query, settings)
        assert any("to colocate" in n and reason in n for n in found), found


def test_colocated_join_is_not_reported(connection):
    assert notices(connection, "select * from h8 join h16 using (k)", FORCED) == []


def test_plain_tables_have_no_distribution(connection):
    assert distributions(connection, "select * from plain join small using (k)") == [
        PLAIN
    ]


@pytest.mark.parametrize(
    "query",
    [
        "select * from h8 join small using (k)",
        "select * from small join h8 using (j)",
        "select * from h8 left join small using (k)",
        "select * from small left join h8 using (k)",
        "select * from small full join ranged using (k)",
        "select * from h8 where k in (select k from small)",
        "select * from small where k in (select k from h8)",
        "select * from small s where not exists (select from h8 where k = s.k)",
    ],
)
@pytest.mark.parametrize("settings", [{}, PARALLEL], ids=["serial", "parallel"])
def test_broadcast(connection, query, settings):
    assert distributions(connection, query, settings) == [BROADCAST]


def test_broadcast_side_is_read_once(connection):
    query = "select count(*) from h8 join small using (j) join h16 on h8.k = h16.k"
    assert sorted(distributions(connection, query)) == [BROADCAST, colocated(8)]
    assert {scan["Actual Loops"] for scan in scans_run(connection, query)} == {1}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"join_accel.broadcast_threshold": "8kB"}, BROADCAST),
        ({"join_accel.broadcast_threshold": "1kB"}, PLAIN),
        ({"join_accel.broadcast_threshold": 0}, PLAIN),
        (NO_BROADCAST, PLAIN),
    ],
)
def test_broadcast_threshold(connection, settings, expected):
    query = "select v from h8 join small using (k)"
    assert distributions(connection, query, settings) == [expected]


def test_colocation_switch(connection):
    query = "select * from h8 join h16 using (k)"
    settings = {"join_accel.enable_colocation": "off"}
    assert distributions(connection, query, settings) == [BROADCAST]


# The parentheses fix the order of the joins.
@pytest.mark.parametrize(
    ("tables_joined", "expected"),
    [
        ("(h16 a join h8 b using (k)) join h12 c using (k)", [4, 8]),
        ("(h12 a join h8 b using (k)) join h16 c using (k)", [4, 4]),
        ("(h16 a full join h16 b using (k)) full join h8 c using (k)", [8, 16]),
        ("(h16 a left join h8 b using (k)) left join h8 c on b.k = c.k", [8, 8]),
        ("(h16 a left join small b using (j)) join h8 c on a.k = c.k", [8, None]),
        ("(small b join h16 a using (k)) left join h8 c on b.k = c.k", [8, None]),
        ("(h16 a full join small b using (k)) left join h8 c using (k)", [None, None]),
        ("(h16 a join small b using (j)) left join h8 c on b.k = c.k", [None, None]),
        (
            "(h3 b full join by_expression a using (j))"
            " full join h8 c on coalesce(a.k, 5) = c.k",
            [None, None],
        ),
        (
            "(h8 b full join by_expression a on coalesce(a.k, 5) = b.k and a.v < 99)"
            " full join h8 c on coalesce(a.k, 5) = c.k",
            [None, 4],
        ),
    ],
)
@pytest.mark.parametrize("settings", [{}, PARALLEL], ids=["serial", "parallel"])
def test_output_keeps_its_buckets(connection, tables_joined, expected, settings):
    query = f"select count(*), sum(a.v), sum(b.j), sum(c.v) from {tables_joined}"
    found = distributions(connection, query, settings | {"join_collapse_limit": 1})
    assert [groups for _, groups in found] == expected


@pytest.mark.parametrize(
    ("query", "groups"),
    [
        ("select k, sum(v) from h8 group by k", 8),
        ("select distinct j, k from by_kj", 4),
        ("select a.k, avg(b.v) from h12 a left join h8 b using (k) group by 1", 4),
        ("select k, sum(v) from h8 join small using (k) group by k", 8),
        ("select b.k, count(*) from h8 a left join h8 b on a.k = b.k and b.v < 99"
         " group by 1", None),
        ("select k, count(*) from h8 full join h16 using (k) group by k", None),
        ("select k, sum(v) from by_kj group by k", None),
    ],
)  # fmt: skip
@pytest.mark.parametrize("settings", [{}, PARALLEL])
def test_grouping_on_the_key(connection, query, groups, settings):
    lowest = assert_same(connection, query, "AccelAggregate", settings)[-1]
    assert lowest.get("Bucket Groups") == groups
    assert_same(connection, query, "AccelScan", settings | PARTITIONWISE)


def test_distinct_aggregate_on_the_key(connection):
    query = "select k, count(distinct j) from h8 group by k"
    steps = assert_same(connection, query, "AccelAggregate")
    assert [step.get("Bucket Groups") for step in steps] == [None, 8]


@pytest.mark.parametrize("node", ["AccelHashJoin", "AccelAggregate"])
def test_groups_fit_where_the_whole_spills(connection, node):
    query = "select k, sum(a.v + b.v) from large a join large b using (k) group by k"
    settings = {"work_mem": "256kB"}
    whole = settings | {"join_accel.enable_colocation": "off"}
    assert assert_same(connection, query, node, settings)[0]["Spilled"] == 0
    assert assert_same(connection, query, node, whole)[0]["Spilled"] > 0


@pytest.mark.parametrize("node", ["AccelHashJoin", "AccelAggregate"])
def test_a_large_group_spills(connection, node):
    query = (
        "select a.k, sum(a.v), min(b.v), max(b.j) from large a left join large b"
        " on a.k = b.k and a.j < b.j + a.v % 2 group by 1"
    )
    settings = SMALL_MEMORY | {"hash_mem_multiplier": 1}
    [found] = assert_same(connection, query, node, settings)
    assert found["Bucket Groups"] == 16
    assert found["Spilled"] > 0


def test_a_misjudged_broadcast_spills(connection):
    query = (
        "select a.k, sum(p.v) from h8 a left join"
        " (select g % 300 as k, g as v from generate_series(1, 20000) g"
        "  where g + 0 = g) p on p.k = a.j group by 1"
    )
    [join] = assert_same(connection, query, "AccelHashJoin", SMALL_MEMORY)
    assert join["Distribution"] == "Broadcast"
    assert join["Spilled"] > 0
    assert join["Plans"][1]["Actual Loops"] == 8


def test_chosen_without_force(connection):
    query = "select sum(a.v + b.v) from large a join large b using (k)"
    assert distributions(connection, query, ON) == [colocated(16)]


def test_partitionwise_join_keeps_a_node_for_each_partition(connection):
    query = "select sum(a.v + b.v) from large a join large b using (k)"
    assert distributions(connection, query, PARTITIONWISE | ON) == [PLAIN] * 16


@pytest.mark.parametrize(
    "query",
    [
        "select count(*) from large a full join large b using (k)",
        "select k, count(*) from large a join large b using (k) group by k",
    ],
)
def test_workers_take_whole_groups(connection, query):
    [join] = assert_same(connection, query, "AccelHashJoin", WORKERS_ONLY)
    assert join["Parallel Aware"]
    assert join["Peak Memory"] > 0
    scans = scans_run(connection, query, FORCED | WORKERS_ONLY)
    assert [(s["Parallel Aware"], s["Actual Loops"]) for s in scans] == [
        (False, 1)
    ] * 32


def test_no_worker_starts(connection):
    query = "select count(*) from large a join large b using (k)"
    settings = PARALLEL | {"max_parallel_workers": 0}
    [join] = assert_same(connection, query, "AccelHashJoin", settings)
    assert join["Parallel Aware"]


def test_gather_is_rescanned(connection):
    query = (
        "select * from (values (1), (2), (3)) v (n) left join"
        " (select count(*) from large a join large b using (k)) c on n < count"
    )
    settings = PARALLEL | {
        "enable_material": "off",
        "join_accel.enable_aggregate": "off",
        "join_accel.enable_nested_loop": "off",
        "join_accel.enable_range_join": "off",
    }
    assert distributions(connection, query, settings) == [colocated(16)]
    nodes = oracle.plan_nodes(connection, query, FORCED | settings)
    assert [n["Actual Loops"] for n in nodes if n["Node Type"] == "Gather"] == [3]


@pytest.mark.parametrize(
    "subquery",
    [
        "select count(*) from h8 a join h12 b using (k) where a.k in (n, n + 1)",
        "select count(*) from h8 a left join h12 b on a.k = b.k and b.k in (n, 7)",
        "select count(*) from h8 a join h12 b on a.k = b.k and a.v < b.v + n",
        "select 1 from h8 a join h12 b using (k) where a.v + b.v > n * 250 limit 1",
        "select max(c) from (select count(*) c from h8 a join small s on a.j = s.j"
        " and s.k < n * 9 join h16 b on a.k = b.k group by a.k) groups",
    ],
)
def test_rescans(connection, subquery):
    query = f"select n, ({subquery}) from generate_series(1, 14) n"
    assert "Colocated" in dict(distributions(connection, query))


@pytest.mark.parametrize(
    "value", ["5", "(select 5)", "current_setting('block_size')::int / 1000"]
)
def test_pruned_partitions_are_not_read(connection, value):
    query = f"select * from h8 a left join h16 b on a.k = b.k and b.k = {value}"
    assert distributions(connection, query) == [colocated(8)]
    assert len(scans_run(connection, query)) == 8 + 1


def test_append_counts_its_rows(connection):
    query = "select count(*) from h8 a full join h16 b using (k)"
    [join] = assert_same(connection, query, "AccelHashJoin")
    assert [(n["Actual Rows"], n["Actual Loops"]) for n in join["Plans"]] == [
        (1500, 1)
    ] * 2


@pytest.mark.parametrize(
    "condition",
    [
        "a.j not in (select k from small where k > 0)",
        "a.j + b.j not in (select k from small where k > 0)",
        "(a.k not in (select k from h16 where k is null or k < 50)) is null",
    ],
)
@pytest.mark.parametrize("settings", [{}, PARALLEL], ids=["serial", "parallel"])
def test_not_in_sees_every_partition(connection, condition, settings):
    query = (
        f"select k, count(*) from h8 a join h12 b using (k) where {condition}"
        " group by k"
    )
    found = distributions(connection, query, settings)

    # Stock may gather the side with the subquery, which then has no buckets.
    assert settings == PARALLEL or found[0] == colocated(4)


def test_condition_that_reads_no_table(connection):
    query = (
        "select k, count(*) from (select k from h8 join h16 using (k)"
        " where current_setting('block_size') <> '') a left join h12 using (k)"
        " group by k"
    )
    assert assert_same(connection, query, "AccelScan")


def test_a_thousand_partitions(connection):
    # This one reads a batch of each partition, and then finds its table empty.
    abandoning = (
        "select count(*) from many a join many b using (k)"
        " where b.v / (b.j + 1) not between 0 and 60000"
    )
    query = "select count(*) from many a join many b using (k)"
    with connection.transaction(force_rollback=True):
        partitioned.create(connection, "many", "hash (k)", hashed(1000))
        connection.execute(
            "insert into many select g, g % 9, g from generate_series(1, 20000) g"
        )
        assert distributions(connection, abandoning) == [colocated(1000)]
        assert distributions(connection, query) == [colocated(1000)]
        set_all(connection, FORCED)
        lines = [line for (line,) in connection.execute(f"explain {query}")]
    scans = [line for line in lines if "(AccelScan) on many_" in line]
    assert len(scans) == 2000
    assert len(lines) - len(scans) < 12


def test_cursor(connection):
    query = "select a.v, b.v from h8 a join h12 b using (k)"
    expected = oracle.outcome(connection, query, OFF).rows
    with connection.transaction():
        set_all(connection, FORCED)
        assert distributions(connection, query) == [colocated(4)]
        connection.execute(f"declare pairs cursor for {query}")
        parts = [oracle.outcome(connection, "fetch 900 pairs").rows for _ in range(9)]
    assert sum(parts[1:], parts[0]) == expected


def test_inheritance_feeds_batches(connection):
    with connection.transaction(force_rollback=True):
        connection.execute("create table child (v int, extra text, k int)")
        connection.execute("alter table child inherit plain")
        connection.execute("insert into child select v, 'x', k from h8")
        query = "select sum(v) from plain join small using (k)"
        assert distributions(connection, query) == [PLAIN]
        assert (
            list(map(oracle.provider, scans_run(connection, query)))
            == ["AccelScan"] * 3
        )


def test_index_scans_of_partitions(connection):
    query = (
        "select * from ranged a join ranged b using (k) where a.k between 90 and 110"
    )
    with connection.transaction(force_rollback=True):
        connection.execute("create index on ranged (k)")
        settings = {"enable_seqscan": "off", "enable_nestloop": "off"}
        assert distributions(connection, query, settings) == [colocated(3)]


def test_cached_plan_follows_attach_and_detach(cluster, database, connection):
    query = "select a.v, b.v from h16 a full join changing b using (k)"
    changes = {
        "select": 8,
        "alter table changing detach partition changing_1": 8,
        "alter table changing detach partition changing_5 concurrently": 8,
        "insert into changing_1 select * from changing_5;"
        f" alter table changing attach partition changing_1 {hashed(4)[1]}": 4,
    }
    partitioned.create(connection, "changing", "hash (k)", hashed(8))
    connection.execute(f"insert into changing {ROWS}")

    # Another session makes the changes, since changing a setting drops cached plans.
    set_all(connection, FORCED)
    connection.execute(f"prepare pairs as {query}")
    with cluster.connect(database) as other:
        for change, groups in changes.items():
            other.execute(change)
            expected = oracle.outcome(other, query, OFF)
            assert oracle.outcome(connection, "execute pairs") == expected
            [join] = oracle.assert_ran(connection, "execute pairs", "AccelHashJoin", {})
            assert join["Bucket Groups"] == groups


@pytest.mark.parametrize(
    ("other", "groups"), [("dated", 4), ("h8", 4), ("h12", 4), ("h3", None)]
)
@pytest.mark.parametrize("join", ["join", "full join"])
def test_table_that_is_partitioned_by_another_key_first(
    connection, join, other, groups
):
    with connection.transaction(force_rollback=True):
        connection.execute("""
            create table dated (k int, j int, v int) partition by range (v);
            create table early partition of dated for values from (0) to (700)
                partition by hash (k);
            create table late (v int, j int, k int) partition by hash (k);
            alter table dated attach partition late default""")
        partitioned.add_partitions(connection, "early", hashed(4))
        partitioned.add_partitions(connection, "late", hashed(8))
        connection.execute(f"insert into dated {ROWS}; analyze dated")
        query = f"select a.v, b.v from dated a {join} {other} b on a.k = b.k"
        expected = colocated(groups) if groups else PLAIN
        assert distributions(connection, query, NO_BROADCAST) == [expected]


def test_ordered_append_of_merged_sub_partitions(connection):
    with connection.transaction(force_rollback=True):
        for name, cut in (("first", 500), ("second", 700)):
            partitioned.create(connection, name, "range (v)", [])
            for number, bound in enumerate(ranges(cut, 9999)[:2]):
                connection.execute(
                    f"create table {name}{number} partition of {name} {bound}"
                    " partition by hash (k)"
                )
                partitioned.add_partitions(connection, f"{name}{number}", hashed(2))
            connection.execute(
                f"insert into {name} {ROWS}; create index on {name} (v, k)"
            )
        query = "select v, k from first join second using (v, k) order by 1, 2"
        settings = {
            "enable_sort": "off",
            "enable_nestloop": "off",
            "random_page_cost": 1,
        }
        assert_same(connection, query, "AccelHashJoin", settings)
