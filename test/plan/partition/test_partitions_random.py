"""Seeded joins over layouts, join types, pruning and NULL keys, against stock."""

import math
import random

import pytest

from test.helpers import partitioned
from test.helpers.oracle import OFF, PARALLEL, SMALL_MEMORY, plan_nodes, set_all
from test.helpers.partitioned import colocated, distributions, hashed, ranges

# Tables that can be colocated with each other, and the number of their buckets.
FAMILIES = {
    "hash": {"h16": 16, "h12": 12, "h8": 8, "mixed": 4, "gaps": 8, "nested": 4},
    "pair": {"pair6": 6, "pair4": 4},
    "range": {"range_a": 4, "range_b": 4},
    "list": {"list_a": 3, "list_b": 3},
}

PRUNING = [
    "true",
    "true",
    "k in (3, 4, 150, 151, 290)",
    "k = any (array[3, 4, 150, current_setting('block_size')::int / 64])",
    "(k = (select 4) or k = (select 150))",
    "(k is null or k in (4, 5, 200))",
    "v % 3 = 0",
]

COLOCATING = [{}, {"join_accel.batch_size": 7}, SMALL_MEMORY]

# In the others stock may gather each side by itself, or join each partition.
MODES = [
    *COLOCATING,
    PARALLEL,
    {"enable_partitionwise_join": "on", "enable_partitionwise_aggregate": "on"},
]


def makes_a_side_unique(connection, query, mode):
    """Stock may run a semi join as an inner join to a side's distinct keys."""
    nodes = plan_nodes(connection, query, OFF | mode, analyze=False)
    return any(node["Node Type"] in ("Aggregate", "Unique") for node in nodes)


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        set_all(connection, OFF)
        create_tables(connection)
        for seed, name in enumerate(n for family in FAMILIES.values() for n in family):
            connection.execute(f"select setseed({seed / 100})")
            connection.execute(
                f"insert into {'h8_all' if name == 'gaps' else name} (k, j, v)"
                " select nullif((random() * 320)::int / 20 * 20 + g % 20, 7),"
                " nullif(g % 3, 2), g from generate_series(1, 500) g"
            )
            connection.execute(
                f"insert into {'h8_all' if name == 'gaps' else name} (k, j, v)"
                " values (null, 1, 0), (null, null, 0), (4, 1, 3), (150, 0, 3)"
            )
        connection.execute("alter table h8_all rename to gaps")
        connection.execute("drop table h8_all_2, h8_all_5")
        connection.execute("analyze")


def create_tables(connection):
    def create(*arguments):
        partitioned.create(connection, *arguments)

    create("h16", "hash (k)", hashed(16))
    create("h12", "hash (k)", hashed(12), "v int, k bigint, j int")
    create("h8", "hash (k)", hashed(8), "k smallint, j int, v int")
    create("h8_all", "hash (k)", hashed(8))
    create("mixed", "hash (k)", [*hashed(4)[:3], hashed(8)[3]])
    connection.execute("create table reordered (v int, gone text, j int, k int)")
    connection.execute("alter table reordered drop gone")
    connection.execute(f"alter table mixed attach partition reordered {hashed(8)[7]}")
    create("nested", "hash (k)", [f"{b} partition by range (v)" for b in hashed(4)])
    for number in range(4):
        partitioned.add_partitions(connection, f"nested_{number}", ranges(100, 300))
    create("pair6", "hash (k, j)", hashed(6))
    create("pair4", "hash (k, j)", hashed(4))
    lists = [f"for values in (null, {str([*range(0, 300, 3)])[1:-1]})"]
    lists += [f"for values in ({str([*range(1, 300, 3)])[1:-1]})", "default"]
    for suffix, order in (("a", 1), ("b", -1)):
        create(f"range_{suffix}", "range (k)", ranges(80, 160, 240)[::order])
        create(f"list_{suffix}", "list (k)", lists[::order])


def side(choice, table, alias):
    return f"(select * from {table} where {choice.choice(PRUNING)}) {alias}"


def condition(choice, family, left, right):
    clauses = [f"{left}.k = {right}.k"]
    if family == "pair" or choice.random() < 0.2:
        clauses.append(f"{right}.j = {left}.j")
    if choice.random() < 0.3:
        clauses.append(f"{left}.v < {right}.v + 100")
    choice.shuffle(clauses)
    return " and ".join(clauses)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", ["inner", "left", "right", "full", "semi", "anti"])
def test_two_tables(connection, family, kind):
    choice = random.Random(family + kind)
    buckets = FAMILIES[family]
    for mode in MODES * (2 if family == "hash" else 1):
        a, b = choice.choices(list(buckets), k=2)
        left, right = side(choice, a, "a"), side(choice, b, "b")
        on = condition(choice, family, "a", "b")
        query = {
            "semi": f"select * from {left} where exists"
            f" (select from {right} where {on})",
            "anti": f"select * from {left} where not exists"
            f" (select from {right} where {on})",
        }.get(kind, f"select * from {left} {kind} join {right} on {on}")
        expected = colocated(math.gcd(buckets[a], buckets[b]))
        found = distributions(connection, query, mode)
        if mode in COLOCATING and not makes_a_side_unique(connection, query, mode):
            assert found == [expected], (query, mode)


@pytest.mark.parametrize("seed", range(12))
def test_three_tables_and_grouping(connection, seed):
    choice = random.Random(seed)
    family = choice.choice(["hash", "hash", *FAMILIES])
    for mode in MODES:
        a, b, c = choice.choices(list(FAMILIES[family]), k=3)
        first, second = choice.choices(["inner", "left", "right", "full"], k=2)
        key = choice.choice("abc")
        query = (
            f"select {key}.k, {key}.j, count(*), sum(a.v), sum(b.v), sum(c.v)"
            f" from {side(choice, a, 'a')} {first} join {side(choice, b, 'b')}"
            f" on {condition(choice, family, 'a', 'b')}"
            f" {second} join {side(choice, c, 'c')}"
            f" on {condition(choice, family, choice.choice('ab'), 'c')} group by 1, 2"
        )
        found = [name for name, _ in distributions(connection, query, mode)]
        assert mode not in COLOCATING or found == ["Colocated"] * 2, (query, mode)
