"""A query that ends badly leaves no file, pin or shared segment, and the next works."""

import pytest

from test.helpers.joins import JOINS, assert_join, create_sides, digest, numbered
from test.helpers.oracle import (
    FORCED,
    PARALLEL,
    SMALL_MEMORY,
    applied,
    assert_ran,
    outcome,
)

SPILLING = FORCED | SMALL_MEMORY
IN_WORKERS = SPILLING | PARALLEL | {"parallel_leader_participation": "off"}
JOIN = JOINS["Full"].format("p.k = b.k")
GROUPING = "select k, max(payload) from probe group by k"
# Wide, since temp_file_limit misses what a file still buffers when it is closed.
PAYLOAD = "repeat(id::text, 30)"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        create_sides(connection, *[numbered(20_000, "id k", PAYLOAD)] * 2)
        connection.execute("""
            create extension pg_buffercache;
            create function signal_self(id int, terminate bool) returns int
            language plpgsql stable parallel safe as $$ begin
                if id = 19000 then
                    perform case when terminate
                        then pg_terminate_backend(pg_backend_pid())
                                 else pg_cancel_backend(pg_backend_pid()) end,
                                     pg_sleep(60);
                end if;
                return id;
            end $$""")


@pytest.fixture(scope="module", autouse=True)
def segments_as_files(cluster):
    before = dict(cluster.settings)
    cluster.restart({"dynamic_shared_memory_type": "mmap"})
    yield
    cluster.settings = before
    cluster.restart()


def resources(cluster, connection):
    """Temporary files, shared segments, and pins on the two tables."""
    pins = connection.execute("""
        select from pg_buffercache where pinning_backends > 0 and relfilenode in
            (pg_relation_filenode('probe'), pg_relation_filenode('build'))""")
    return {
        "files": cluster.temporary_files(),
        "segments": sorted(cluster.data_directory.glob("pg_dynshmem/*")),
        "pins": pins.rowcount,
    }


@pytest.fixture(autouse=True)
def nothing_left(cluster, connection):
    # A session keeps the segment that its first parallel query makes.
    assert_join(connection, "Full", settings=IN_WORKERS)
    before = resources(cluster, connection)
    assert (before["files"], before["pins"]) == ([], 0)
    yield
    assert resources(cluster, connection) == before
    assert assert_join(connection, "Full", settings=SPILLING)["Spilled"] > 0


@pytest.mark.parametrize("settings", [SPILLING, IN_WORKERS], ids=["serial", "parallel"])
@pytest.mark.parametrize("query", [JOIN, GROUPING], ids=["join", "aggregate"])
def test_temp_file_limit(connection, query, settings):
    node = "AccelHashJoin" if query == JOIN else "AccelAggregate"
    assert_ran(connection, digest(query), node, settings, analyze=False)
    limited = settings | {"temp_file_limit": "64kB"}
    assert outcome(connection, digest(query), limited).sqlstate == "53400"


@pytest.mark.parametrize(
    ("call", "sqlstate"),
    [
        ("1 / ({} - 19000)", "22012"),
        ("signal_self({}, false)", "57014"),
        ("signal_self({}, true)", "57P01"),
    ],
    ids=["error", "cancelled", "terminated"],
)
@pytest.mark.parametrize(
    "condition",
    ["p.k = {b}", "{p} = b.k", "p.k = b.k and {p} <> b.id"],
    ids=["building", "reading_the_probe_side", "filtering"],
)
def test_worker_fails(connection, condition, call, sqlstate):
    condition = condition.format(p=call.format("p.id"), b=call.format("b.id"))
    query = digest(JOINS["Full"].format(condition))
    (node,) = assert_ran(connection, query, "AccelHashJoin", IN_WORKERS, analyze=False)
    assert node["Build"] == "Shared"
    assert outcome(connection, query, IN_WORKERS).sqlstate == sqlstate


@pytest.mark.parametrize(
    ("query", "settings", "held"),
    [(JOIN, SPILLING, "files"), (GROUPING, SPILLING, "files"), (JOIN, FORCED, "pins")],
    ids=["spilled_join", "spilled_aggregate", "scan"],
)
@pytest.mark.parametrize("ending", ["close c", "rollback to s"])
def test_cursor_ends_half_way(cluster, connection, query, settings, held, ending):
    assert_ran(connection, query, "AccelScan", settings, analyze=False)
    with applied(connection, settings), connection.transaction():
        connection.execute(f"savepoint s; declare c cursor for {query}; move 5000 c")
        assert resources(cluster, connection)[held]
        connection.execute(ending)
        assert not resources(cluster, connection)[held]


def test_cursor_outlives_a_subtransaction_that_read_it(connection):
    with applied(connection, SPILLING), connection.transaction():
        connection.execute(f"declare c cursor for {JOIN}")
        with connection.transaction(force_rollback=True):
            connection.execute("move 5000 c")
        assert connection.execute("move all c").rowcount == 15_000
