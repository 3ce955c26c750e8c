"""A backend's private memory, as the kernel counts it, stays within the limit."""

from pathlib import Path

import pytest

from support.memory import PeakMemory, PeakParallelMemory
from test.helpers.joins import claim_rows
from test.helpers.oracle import FORCED, OFF, PARALLEL, assert_ran, outcome, set_all

pytestmark = [
    pytest.mark.skipif(
        not Path("/proc/self/status").exists(), reason="needs Linux's figures"
    ),
    pytest.mark.unsanitized("needs the usual malloc"),
]

MB = 1024 * 1024
LIMIT = {"work_mem": "4MB", "hash_mem_multiplier": 2}
LIMIT_BYTES = 8 * MB

# Batches, file buffers, and what a new backend loads for its first query.
CONSTANT = 4 * MB
# A few values, in each place that they pass.
CONSTANT_WITH_LARGE_VALUES = 16 * MB

BIG = "repeat(md5({}::text), 32768)"
GROUPING = "select from build group by payload having sum(id) < 0"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(f"""
            create table probe as select generate_series(1, 500000) id;
            create table build as select id, 1 hot, md5(id::text) payload from probe;
            create table few as select id, 1 hot from generate_series(1, 2000) id;
            create table documents as select id, id % 2 parity, {BIG.format("id")} body
                from generate_series(1, 100) id""")
        for table, rows in {
            "probe": 10**7,
            "build": 500,
            "few": 2000,
            "documents": 100,
        }.items():
            claim_rows(connection, table, rows)


def growth(connection, query, node):
    assert_ran(connection, query, node, FORCED | LIMIT, analyze=False)
    with PeakMemory(connection.info.backend_pid) as peak:
        ours = outcome(connection, query, FORCED | LIMIT)
    assert ours.sqlstate is None, ours
    return peak.growth


@pytest.mark.parametrize(
    ("query", "node"),
    [
        ("select max(payload) from probe join build using (id)", "AccelHashJoin"),
        (
            "select max(payload) from probe p full join build b on p.id = b.hot",
            "AccelHashJoin",
        ),
        ("select sum(a.id + b.id) from few a join few b using (hot)", "AccelHashJoin"),
        (GROUPING, "AccelAggregate"),
        (
            "select max(payload) from probe p join build b"
            " on p.id is not distinct from b.id",
            "AccelHashJoin",
        ),
        (
            "select max(payload) from probe p join build b"
            " on p.id = b.id or p.id = -b.id",
            "AccelHashJoin",
        ),
        (
            "select max(payload) from probe p join build b"
            " on p.id between b.id and b.hot",
            "AccelHashJoin",
        ),
        (
            "with c as materialized (table build)"
            " select max(payload) from (table c union all table c) u",
            "AccelCteScan",
        ),
        ("select count(distinct id * 7) from build", "AccelAggregate"),
        (
            "select max(payload) from build"
            " where (payload, id) not in (select payload, nullif(id, 9) from build)",
            "AccelHashJoin",
        ),
        (
            "select max(payload) from build a where id < 0"
            " or id in (select id from build b where b.hot = a.hot)",
            "AccelMarkJoin",
        ),
        ("select * from build order by payload offset 1e9", "AccelSort"),
        (
            "select distinct on (id / 3) * from build order by id / 3, id offset 1e9",
            "AccelSort",
        ),
        (
            "select max(payload), max(n) from (select *, count(*) over () n"
            " from build) w",
            "AccelWindow",
        ),
        (
            "select payload from build except all select id::text from few offset 1e9",
            "AccelSetOp",
        ),
        (
            "select from build group by cube (payload, hot) having sum(id::float8) < 0",
            "AccelAggregate",
        ),
        (
            "select percentile_disc(0.5) within group (order by payload),"
            " count(distinct id), count(distinct payload) from build group by hot",
            "AccelAggregate",
        ),
        (
            "select length(string_agg(payload, '')) from build group by id % 1000",
            "AccelAggregate",
        ),
    ],
    ids=[
        "estimate_too_low",
        "hot_key",
        "fan_out",
        "groups",
        "null_safe",
        "arms",
        "range",
        "cte",
        "distinct",
        "in",
        "mark",
        "sort",
        "best_of_each",
        "one_partition",
        "set_operation",
        "grouping_sets",
        "one_group",
        "growing_states",
    ],
)
def test_many_rows(connection, query, node):
    assert growth(connection, query, node) < LIMIT_BYTES + CONSTANT


@pytest.mark.parametrize(
    ("query", "shares"),
    [
        ("select max(payload) from probe p full join build b using (id)", False),
        ("select max(payload) from probe p full join build b on p.id = b.hot", False),
        (
            "select max(payload) from probe p"
            " full join (select * from build where id % 4 = 0) b using (id)",
            True,
        ),
        (GROUPING, False),
        (GROUPING, True),
    ],
    ids=["estimate_too_low", "hot_key", "shared_table", "groups", "shared_groups"],
)
def test_workers_and_what_they_share(connection, query, shares):
    settings = FORCED | LIMIT | PARALLEL
    if query == GROUPING:
        settings |= {"enable_parallel_hash": shares}
    with PeakParallelMemory(connection.info.backend_pid) as peak:
        # On a busy machine the samples may miss a short peak.
        for _ in range(10):
            ours = outcome(connection, query, settings)
            if peak.worker_growth > MB and (
                peak.shared_growth > CONSTANT or not shares
            ):
                break
    assert ours == outcome(connection, query, OFF)
    steps = assert_ran(connection, query, "AccelAggregate", settings)
    # Each step of a grouping has its own limit, and the leader runs them all.
    in_leader = len(steps) if query == GROUPING else 1
    in_worker = in_leader if shares else 1
    assert MB < peak.worker_growth < in_worker * LIMIT_BYTES + CONSTANT
    assert peak.growth < in_leader * (LIMIT_BYTES + CONSTANT)
    assert (peak.shared_growth > CONSTANT) == shares
    assert peak.shared_growth < 3 * LIMIT_BYTES


COMPUTED = (
    f"(select id, 1 hot, {BIG.format('id')} body from few where id <= {{}} offset 0)"
)
TWO_COMPUTED = f"{COMPUTED.format(60)} a join {COMPUTED.format(60)} b"
ONE_REPEATED = f"{COMPUTED.format(1)} a join few b using (hot) where b.id < 150"

LARGE_VALUES = {
    "stored_key": "select count(*) from documents a join documents b using (body)",
    "stored_group": "select count(*) from documents group by body",
    "stored_extreme": "select length(max(body)) from documents",
    "stored_extremes": "select length(min(body)) from documents group by parity",
    "computed_key": f"select count(*) from {TWO_COMPUTED} using (body)",
    "computed_payload": f"select max(length(a.body || b.body))"
    f" from {TWO_COMPUTED} using (id)",
    "computed_group": f"select count(*) from few where id < 100"
    f" group by {BIG.format('id')}",
    "computed_late": f"select count({BIG.format('id')}) from few where id > 1850",
    "computed_for_some": f"select count(case when id > 1850"
    f" then {BIG.format('id')} end) from few",
    "in_join_filter": f"select count(*) from few a join few b on a.id = b.id"
    f" and (a.id < 1850 or {BIG.format('a.id')} > b.id::text)",
    "in_semi_join_filter": f"select count(*) from few a"
    f" where exists (select from few b where a.id = b.id and case when a.id > 1850"
    f" then {BIG.format('a.id')} end > b.id::text)",
    "not_in": f"select count(*) from {COMPUTED.format(60)} a"
    f" where body not in (select body from {COMPUTED.format(60)} b )",
    "repeated_into_groups": f"select count(*) from {ONE_REPEATED} group by a.body,"
    f" b.id",
    "repeated_into_a_table": f"select max(length(j.body)) from probe p"
    f" left join (select b.id, a.body from {ONE_REPEATED}) j using (id)",
}


@pytest.mark.parametrize("name", LARGE_VALUES)
def test_values_of_a_megabyte(connection, name):
    query = LARGE_VALUES[name]
    node = "AccelHashJoin" if " b " in query else "AccelAggregate"
    assert growth(connection, query, node) < LIMIT_BYTES + CONSTANT_WITH_LARGE_VALUES


REPEATED = """
    select max(a.body) || count(distinct b.id) from tiny a
    join tiny b on a.id = b.id and a.body || b.id <> b.body and b.id <> {}
        group by a.id"""


@pytest.fixture
def tiny(connection):
    connection.execute("""
        create temp table tiny as select id, md5(id::text) body
            from generate_series(1, 4) id;
        analyze tiny""")
    # A memo would grow with the distinct arguments, up to its limit.
    set_all(connection, FORCED | {"join_accel.enable_subquery_memo": "off"})


def test_unnested_subquery(connection):
    """The apply and the nodes of its plan each have the limit, and take turns."""
    query = "select max((select max(payload) from build where id = p.id)) from probe p"
    assert growth(connection, query, "AccelApply") < 2 * LIMIT_BYTES + CONSTANT


def test_executions_do_not_grow_the_process(connection, tiny):
    query = REPEATED.format(0)
    assert_ran(connection, query, "AccelHashJoin")
    loop = "do $$ begin for i in 1..{} loop perform from ({}) q; end loop; end $$"
    connection.execute(loop.format(100, query))
    with PeakMemory(connection.info.backend_pid) as peak:
        connection.execute(loop.format(10_000, query))
    assert peak.growth < MB / 2


def test_rescans_do_not_grow_the_process(connection, tiny):
    query = f"""select count(({REPEATED.format("o.id")} order by 1 limit 1))
                from (select generate_series(1, {{}}) id) o"""
    assert_ran(connection, query.format(100), "AccelHashJoin")
    with PeakMemory(connection.info.backend_pid) as peak:
        connection.execute(query.format(100_000))
    assert peak.growth < MB / 2


@pytest.mark.parametrize("changing", ["a", "b"], ids=["outer", "subquery"])
def test_not_in_rescans_do_not_grow_the_process(connection, tiny, changing):
    a, b = (f"{side}.id <> o.id" if side == changing else "true" for side in "ab")
    query = f"""select count((select max(body) from tiny a where {a} and (id, body)
                    not in (select nullif(id, 2), body from tiny b where {b})))
                from (select generate_series(1, {{}}) id) o"""
    assert_ran(connection, query.format(100), "AccelHashJoin")
    with PeakMemory(connection.info.backend_pid) as peak:
        connection.execute(query.format(100_000))
    assert peak.growth < MB / 2
