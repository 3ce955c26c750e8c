"""Joins under a Gather, however many processes take part."""

import pytest

from test.helpers.joins import (
    JOINS,
    assert_join,
    claim_rows,
    create_sides,
    digest,
    numbered,
)
from test.helpers.oracle import (
    FORCED,
    ON,
    PARALLEL,
    SMALL_MEMORY,
    TEAMS,
    assert_same,
    plan_nodes,
)
from test.helpers.wire import Wire

RETURNS_BUILD_ROWS = ["Right", "Full", "Right Semi", "Right Anti"]
RETURNS_NO_BUILD_ROWS = [name for name in JOINS if name not in RETURNS_BUILD_ROWS]


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    key = "case when id % 9 > 0 then (random() * 9000)::int end"
    side = numbered(9000, f"{key} k, {key} || ' is a long key' t")
    with cluster.connect(database) as connection:
        create_sides(connection, side, side)


@pytest.fixture(params=TEAMS)
def team(request):
    return TEAMS[request.param]


@pytest.fixture(params=[False, True], ids=["in_memory", "spilling"])
def memory(request):
    return SMALL_MEMORY | {"hash_mem_multiplier": 1} if request.param else {}


def test_private_build(connection, team, memory):
    settings = team | memory | {"enable_parallel_hash": "off"}
    for join_type in RETURNS_NO_BUILD_ROWS:
        node = assert_join(connection, join_type, settings=settings)
        assert (node["Build"], node["Spilled"] > 0) == ("Private", bool(memory))


def test_shared_build(connection, team, memory):
    conditions = ["p.k = b.k", "p.t = b.t and p.id > b.id"] * 2
    for join_type, condition in zip(RETURNS_BUILD_ROWS, conditions, strict=True):
        node = assert_join(connection, join_type, condition, team | memory)
        assert (node["Build"], node["Spilled"] > 0) == ("Shared", bool(memory))


def test_large_build_side_is_shared(connection, memory):
    settings = PARALLEL | memory | {"enable_nestloop": "off"}
    with connection.transaction(force_rollback=True):
        claim_rows(connection, "probe", 1_000_000)
        claim_rows(connection, "build", 900_000)
        for join_type in RETURNS_NO_BUILD_ROWS:
            node = assert_join(connection, join_type, "p.id = b.id", settings)
            assert (node["Build"], node["Spilled"] > 0) == ("Shared", bool(memory))


def test_workers_share_the_scan_of_a_selective_build_side(connection):
    """Starting them is paid once, so a second parallel scan adds no such cost."""
    query = "select count(*) from probe join build b using (id) where b.k = 7"
    with connection.transaction(force_rollback=True):
        connection.execute("insert into build (id) select generate_series(-500000, 0)")
        claim_rows(connection, "probe", 10_000_000)
        claim_rows(connection, "build", 500_000)
        settings = PARALLEL | ON | {"parallel_setup_cost": 1000}
        (node,) = assert_same(connection, query, "AccelHashJoin", settings)
        assert node["Build"] == "Shared"


def test_one_process_may_collect_what_all_can_index(connection):
    """Its rows are within its own limit, and their table within the sum."""
    settings = TEAMS["leader_only"] | {"work_mem": "200kB", "hash_mem_multiplier": 1}
    node = assert_join(connection, "Right", settings=settings)
    assert (node["Build"], node["Spilled"]) == ("Shared", 0)
    assert node["Peak Memory"] > 200


@pytest.mark.parametrize("distinct", [40, 60_000], ids=["repeated", "mostly_unique"])
def test_workers_index_one_table_together(connection, distinct):
    with connection.transaction(force_rollback=True):
        key = f"nullif(id % {distinct}, 9) * 1000003::int8"
        create_sides(connection, numbered(20, f"{key} k"), numbered(70_000, f"{key} k"))
        node = assert_join(connection, "Full", settings=PARALLEL)
        assert (node["Build"], node["Table Kind"]) == ("Shared", "Hash")


@pytest.mark.parametrize(
    ("setting", "before", "after"),
    [
        ("work_mem", "64kB", "96kB"),
        ("work_mem", "96kB", "64kB"),
        ("work_mem", "4MB", "180kB"),
        ("join_accel.enable_runtime_filter", "on", "off"),
        ("join_accel.batch_size", "1", "1024"),
        ("join_accel.batch_size", "1024", "1"),
    ],
)
def test_setting_changes_before_workers_start(
    cluster, database, setting, before, after
):
    """The leader starts at Bind and workers at Execute; a reload may come between."""
    query = digest(JOINS["Right"].format("p.t = b.t and slow(p.id) where slow(b.id)"))
    settings = FORCED | PARALLEL | SMALL_MEMORY | {"hash_mem_multiplier": 1}
    with Wire(cluster, database) as wire:
        wire.query("begin; set join_accel.enabled = off")
        stock = wire.query(digest(JOINS["Right"].format("p.t = b.t")))
        wire.query("""
            create function slow(id int) returns bool stable parallel safe cost 1
            language plpgsql as 'begin
                if id % 300 = 0 then perform pg_sleep(0.01); end if; return true;
            end'""")
        for name, value in (settings | {setting: before}).items():
            wire.query(f"set {name} = '{value}'")
        assert "Build: Shared" in str(wire.query(f"explain {query}"))
        wire.bind("portal", query)
        wire.query(f"set {setting} = '{after}'")
        assert wire.execute("portal", 0) == stock
        wire.query("rollback")


def test_empty_shared_build(connection, team):
    node = assert_join(connection, "Right Semi", "p.k = b.k and b.id < 0", team)
    assert (node["Build"], node["Actual Rows"]) == ("Shared", 0)


def test_stacked_shared_builds(connection, team, memory):
    query = digest(
        "select p.id, b.id, c.payload from probe p full join build b on p.k = b.k"
        " full join build c on p.t = c.t"
    )
    nodes = assert_same(connection, query, "AccelHashJoin", team | memory)
    assert [node["Build"] for node in nodes] == ["Shared"] * 2


@pytest.mark.parametrize("join", ["left", "full"])
def test_rescan_of_a_gather(connection, team, memory, join):
    query = (
        "select * from (values (1), (2), (3)) v left join"
        f" (select count(*), sum(p.id + b.id) from probe p {join}"
        f" join build b using (k)) j"
        " on true"
    )
    settings = (
        team
        | memory
        | {
            "enable_material": "off",
            "join_accel.enable_aggregate": "off",
            "join_accel.enable_nested_loop": "off",
        }
    )
    assert_same(connection, query, "AccelHashJoin", settings)
    nodes = plan_nodes(connection, query, FORCED | settings)
    assert [n["Actual Loops"] for n in nodes if n["Node Type"] == "Gather"] == [3]


def test_limit_leaves_workers_in_the_middle(connection, team, memory):
    join = JOINS["Full"].format("p.k = b.k")
    query = f"select count(*) from ({join} limit (select 5)) j"
    (node,) = assert_same(connection, query, "AccelHashJoin", team | memory)
    assert node["Build"] == "Shared"


def test_parallel_append_on_both_sides(connection, memory):
    both = "(select id, k from {0} union all select -id, k + 1 from {0} where id > 99)"
    query = digest(
        f"select * from {both.format('probe')} p"
        f" full join {both.format('build')} b using (k)"
    )
    (node,) = assert_same(connection, query, "AccelHashJoin", PARALLEL | memory)
    assert node["Build"] == "Shared"
