"""A scan reads only the pages on which an index finds a join's few keys."""

import pytest

from support.cluster import Cluster
from test.helpers.joins import (
    AS_WRITTEN,
    JOINS,
    claim_rows,
    create_sides,
    digest,
    numbered,
)
from test.helpers.oracle import (
    FORCED,
    HASH_JOINS,
    OFF,
    ON,
    TEAMS,
    UNCHANGED,
    assert_ran,
    assert_same,
    outcome,
    plan_nodes,
    set_all,
)
from test.helpers.server import SETTINGS

SKIPPED = "Pages Skipped by Index"
HASHED = HASH_JOINS | AS_WRITTEN
JOIN = JOINS["Inner"].format("p.k = b.k")


def create(connection, probe_key="id / 3", build_key="id * 300", index="(k)"):
    create_sides(
        connection,
        numbered(20_000, f"{probe_key} k"),
        numbered(20, f"case when id <> 5 then {build_key} end k"),
    )
    connection.execute(f"create index searched on probe {index}".encode())
    claim_rows(connection, "probe", 1_000_000)


def skipped_in(nodes):
    return sum(node.get(SKIPPED, 0) for node in nodes)


def skipped(connection, query=JOIN, settings=UNCHANGED):
    """Compares the query with stock, and returns the pages that its scans skipped."""
    settings = HASHED | settings
    return skipped_in(assert_same(connection, digest(query), "AccelScan", settings))


def pages_without_a_match(connection):
    query = """select pg_relation_size('probe') / 8192
            - count(distinct (ctid::text::point)[0])
        from probe where k in (select k from build)"""
    ((count,),) = outcome(connection, query, OFF).rows
    return int(count)


@pytest.mark.parametrize("join_type", JOINS)
def test_join_types(connection, join_type):
    create(connection)
    keeps_all = join_type in ("Left", "Full", "Anti")
    expected = 0 if keeps_all else pages_without_a_match(connection)
    # Or the planner may read the whole index to make a side unique.
    settings = {"cpu_index_tuple_cost": 1}
    query = JOINS[join_type].format("p.k = b.k")
    assert skipped(connection, query, settings) == expected


@pytest.mark.parametrize(
    ("probe_key", "build_key"),
    [
        ("(id - 9000)::int2", "(id * 300 - 3000) + id % 2 * 65536::int8"),
        ("id * 1000003::int8", "id * 100 * 1000003"),
        ("id::text::varchar", "(id * 300)::text"),
        ("repeat(id::text, 2000)", "repeat((id * 300)::text, 2000)"),
        ("id::char(9)", "(id * 300)::char(5)"),
        ("id / 4.0", "(id * 75)::numeric(9, 1)"),
        ("id * 1e30", "id * 3e32"),
        (
            "coalesce(nullif(id - 300, 300), 'NaN'::float8)",
            "(array['-0', 'NaN'])[id]::float8",
        ),
        ("md5(id::text)::uuid", "md5((id * 300)::text)::uuid"),
        ("date '2000-01-01' - id", "date '2000-01-01' - id * 300"),
    ],
)
def test_key_types(connection, probe_key, build_key):
    create(connection, probe_key, build_key)
    assert outcome(connection, JOIN, OFF).rows
    assert skipped(connection) == pages_without_a_match(connection) > 0


@pytest.mark.parametrize(
    ("index", "searches"),
    [
        ("(k desc, id)", True),
        ("(k text_pattern_ops)", True),
        ("(id, k)", False),
        ("(k) where id > 5000", False),
        ("(reverse(k))", False),
        ('(k collate "POSIX")', False),
        ("(k bpchar_ops)", False),
        ("using hash (k)", False),
    ],
)
def test_kinds_of_index(connection, index, searches):
    create(connection, "id::text", "(id * 300)::text", index)
    assert bool(skipped(connection)) == searches


def test_one_of_two_keys(connection):
    create(connection)
    assert skipped(
        connection, JOINS["Inner"].format("p.id % 3 = b.id % 3 and p.k = b.k")
    )


@pytest.mark.parametrize("team", TEAMS)
def test_parallel(connection, team):
    create(connection)
    assert skipped(connection, JOIN, TEAMS[team]) == pages_without_a_match(connection)


@pytest.mark.parametrize(("step", "scattered"), [(10, False), (300, True)])
def test_pages_that_are_not_cached(cluster, database, step, scattered):
    with cluster.connect(database) as connection:
        create(connection, build_key=f"id * {step}")
        stock = outcome(connection, JOIN, OFF)
    cluster.restart()
    with cluster.connect(database) as connection:
        assert outcome(connection, f"{JOIN} order by 1", FORCED | HASHED) == stock
    cluster.restart()
    with cluster.connect(database) as connection:
        cold = skipped_in(plan_nodes(connection, digest(JOIN), FORCED | HASHED))
        assert skipped(connection) == pages_without_a_match(connection)
        assert (cold < pages_without_a_match(connection) / 2) == scattered


@pytest.mark.parametrize(("limit", "searches"), [(3, False), (20, True)])
def test_scan_that_may_stop_reads_some_pages_first(connection, limit, searches):
    create_sides(connection, numbered(400_000, "id k"), numbered(20, "id * 20000 k"))
    connection.execute("create index on probe (k)")
    claim_rows(connection, "probe", 1_000_000)
    assert (
        bool(skipped(connection, f"select from ({JOIN} limit {limit}) s")) == searches
    )


def test_partitions_with_columns_in_another_order(connection):
    create(connection)
    with connection.transaction(force_rollback=True):
        connection.execute("""
            create table parted (k int, id int, payload text) partition by range (id);
            alter table parted attach partition probe for values from (0) to (30000);
            create table rest partition of parted default;
            insert into rest select k, id + 30000, payload from probe;
            create index on rest (k)""")
        assert skipped(
            connection, JOIN.replace("probe", "parted")
        ) > pages_without_a_match(connection)


def test_rescan_with_other_keys(connection):
    create(connection)
    inner = digest(f"{JOIN} and b.id % 4 = o")
    query = f"select o, j.* from generate_series(0, 4) o, lateral ({inner}) j"
    assert skipped(connection, query)


def test_old_snapshot_finds_rows_that_changed_since(cluster, database, connection):
    create(connection)
    connection.execute("delete from probe where id % 5 = 0")
    connection.execute("vacuum probe")
    connection.execute("update probe set payload = 'in place' where k % 600 = 0")
    with connection.transaction(), cluster.connect(database) as writer:
        connection.execute("set transaction isolation level repeatable read")
        before = outcome(connection, JOIN, OFF)
        writer.execute("update probe set k = k + 1 where k % 300 in (0, 299)")
        writer.execute("vacuum probe")
        assert outcome(connection, JOIN, FORCED | HASHED) == before
        assert skipped(connection)
    assert outcome(connection, JOIN, OFF) != before
    assert skipped(connection)


@pytest.mark.parametrize(
    ("probe_key", "nkeys", "searches"),
    [
        ("id", 20, True),
        ("id", 500, False),
        ("id % 9", 1, False),
        ("id % 200", 1, False),
    ],
    ids=["few", "many_keys", "many_entries", "many_pages"],
)
def test_search_must_pay(connection, probe_key, nkeys, searches):
    create_sides(
        connection, numbered(200_000, f"{probe_key} k"), numbered(nkeys, "id k")
    )
    connection.execute("create index on probe (k)")
    assert bool(skipped(connection, JOIN, ON)) == searches


def test_condition_that_may_raise_sees_every_row(connection):
    create(connection)
    query = f"{JOIN} where 1 / (p.id - 10000) < 9"
    assert_same(connection, query, "AccelScan", HASHED, sqlstate="22012")


@pytest.mark.parametrize(
    "setting",
    [
        {"enable_indexscan": "off"},
        {"enable_bitmapscan": "off"},
        {"join_accel.enable_runtime_filter": "off"},
    ],
    ids=str,
)
def test_switches(connection, setting):
    create(connection)
    assert not skipped(connection, JOIN, setting)


@pytest.fixture
def prepared(connection):
    """Stock's outcome of the statement "cached", whose plan searches the index."""
    create(connection)
    stock = outcome(connection, JOIN, OFF)
    set_all(connection, FORCED | HASHED | {"lock_timeout": "1s"})
    connection.execute(f"prepare cached as {JOIN}")
    assert skipped_in(assert_ran(connection, "execute cached", "AccelScan", UNCHANGED))
    return stock


def test_serializable_scan_locks_no_index(connection, prepared):
    with connection.transaction():
        connection.execute("set transaction isolation level serializable")
        assert outcome(connection, "execute cached") == prepared
        locks = """select from pg_locks
            where relation = 'searched'::regclass and mode = 'SIReadLock'"""
        assert connection.execute(locks).rowcount == 0


def test_locked_index_is_not_waited_for(cluster, database, connection, prepared):
    with cluster.connect(database) as other, other.transaction():
        # REINDEX would also invalidate the plan, and any planner waits for the lock.
        other.execute("alter index searched set tablespace pg_default")
        assert outcome(connection, "execute cached") == prepared


def test_index_dropped_under_a_cursor(connection, prepared):
    with connection.transaction():
        connection.execute(
            f"declare c cursor for {JOIN} order by 1; drop index searched"
        )
        assert outcome(connection, "fetch all c") == prepared


def test_the_next_scan_starts_at_the_first_page():
    """A scan of a table that is large for the buffers starts where the last was."""
    settings = SETTINGS | {"shared_buffers": 256}
    with Cluster(settings) as cluster, cluster.connect() as connection:
        connection.execute("""
            create table wide as select id, repeat('x', 200)
                from generate_series(1, 40000) id;
            create index on wide (id);
            create table sought as select id from wide
                where (ctid::text::point)[0] in (15, 16);
            analyze""")
        assert skipped(connection, "select * from wide join sought using (id)") > 0
        first = outcome(connection, "select id from wide limit 1", OFF)
        assert first.rows.keys() == {("1",)}
