"""The cache fills, refreshes and shrinks by itself."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from test.helpers.oracle import FORCED, TEAMS, outcome
from test.storage.cache.caching import (
    CACHE_SIZE,
    CHUNK_PAGES,
    WITHOUT_LIBRARY,
    bytes_on_disk,
    cached_columns,
    counted,
    create_cached,
    create_table,
    directory_pattern,
    files_in,
    fill,
    pages_of,
    run,
    served,
    set_size,
    wait_until,
    wait_until_blocked,
)

HASHES = "select sum(length(a)), sum(length(b)) from {}"


@pytest.fixture(autouse=True)
def usual_size(connection):
    yield
    set_size(connection, CACHE_SIZE)


def create_hashes(connection, name):
    """Of 256 pages or more, with two columns that take about 730kB each."""
    run(
        connection,
        f"create table {name} as select md5(g::text) as a, md5((-g)::text) as b"
        " from generate_series(1, 21000) g",
    )


def test_reload_turns_it_on_and_off(connection, cluster):
    create_table(connection, pages=300)
    set_size(connection, "0")
    assert served(connection) == 0
    assert outcome(connection, "select join_accel_cache_fill('t')").sqlstate == "55000"
    assert not files_in(cluster)
    set_size(connection, "10MB")
    assert served(connection) == pages_of(connection)
    set_size(connection, "0")
    assert served(connection) == 0
    wait_until(lambda: not counted(connection) and not files_in(cluster))


@pytest.mark.parametrize("team", [{}, TEAMS["everyone"], TEAMS["workers_only"]])
def test_repeated_scans_fill_what_they_read(connection, team):
    create_table(connection, pages=2 * CHUNK_PAGES + 100)
    query = "select sum(v), max(s) filter (where k = 5) from t"
    settings = {**FORCED, **team}
    assert counted(connection, query, settings) == 0
    assert not cached_columns(connection)
    counts = [counted(connection, query, settings) for _ in range(6)]
    pages = pages_of(connection)
    assert counts[0] > 0
    assert counts[-1] == pages == served(connection, query)
    assert cached_columns(connection) == {"k": pages, "v": pages}

    # Another query adds its column.
    wait_until(
        lambda: served(connection) and cached_columns(connection).get("s") == pages
    )


def test_counting_needs_no_column(connection):
    create_table(connection, pages=300)
    assert served(connection, "select count(*) from t") == pages_of(connection)
    assert not cached_columns(connection)


def test_small_table_is_left_alone(connection, cluster):
    create_table(connection, pages=100)
    assert served(connection) == 0
    assert not files_in(cluster, directory_pattern(connection))


def test_scan_that_may_stop_never_fills(connection):
    create_table(connection, pages=300)
    assert counted(connection) == 0
    for query in (
        "select * from t limit 5",
        "select * from t where v < 0 limit 1",
        "select exists (select from t where v < 0)",
    ):
        assert served(connection, query, FORCED) == 0
    assert not cached_columns(connection)
    assert counted(connection) > 0


def test_stale_chunk_is_refreshed(connection):
    create_cached(connection, pages=300)
    run(connection, "update t set v = v + 1 where k % 20 = 0")
    assert counted(connection) < 100
    assert served(connection) == pages_of(connection)


def test_growing_table_is_followed(connection):
    """New pages, too, are copied only when a second scan reads them."""
    pages = create_cached(connection, pages=600)
    run(
        connection,
        "insert into t select g, 1, 'string 100' from generate_series(1, 9000) g",
    )
    assert pages_of(connection) > CHUNK_PAGES
    assert counted(connection) <= pages
    assert served(connection) == pages_of(connection)


def test_table_that_keeps_changing_is_left_alone(connection):
    create_cached(connection)
    rebuilt = []
    for _ in range(40):
        run(connection, "update t set v = v + 1 where k % 8 = 0")
        rebuilt.append(counted(connection) > 30)
    assert 2 <= sum(rebuilt) <= 5


def test_size_is_kept_and_lowered(connection, cluster):
    for name in "tuw":
        create_hashes(connection, name)
    set_size(connection, "2MB")
    for name in "tuw":
        served(connection, HASHES.format(name))
        assert bytes_on_disk(cluster) <= 2 << 20
    assert cached_columns(connection).keys() == {"a", "b"}

    set_size(connection, "1MB")
    scan = "select count(*) from t"
    wait_until(
        lambda: counted(connection, scan) >= 0 and bytes_on_disk(cluster) <= 1 << 20
    )
    assert len(cached_columns(connection)) == 1
    served(connection, HASHES.format("t"))
    assert bytes_on_disk(cluster) <= 1 << 20


def test_hotter_table_takes_the_room(connection):
    for name in "tu":
        create_hashes(connection, name)
    set_size(connection, "2MB")
    fill(connection)
    wait_until(lambda: counted(connection, HASHES.format("u")))
    assert len(cached_columns(connection)) < 2


def test_fill_takes_the_room_or_warns(connection, cluster):
    notices = []
    connection.add_notice_handler(lambda notice: notices.append(notice.sqlstate))
    for name in "tu":
        create_hashes(connection, name)
    set_size(connection, "2MB")
    assert fill(connection) == fill(connection, "u") == pages_of(connection)
    assert not notices
    assert not cached_columns(connection)
    set_size(connection, "1MB")
    assert fill(connection) == 0
    assert notices == ["53400"]


def test_account_forgets_files_that_were_taken_away(connection, cluster):
    create_hashes(connection, "t")
    set_size(connection, "2MB")
    for _ in range(3):
        assert fill(connection) == pages_of(connection)
        for path in files_in(cluster):
            path.unlink()


def test_statement_older_than_a_reload_evicts_nothing(connection, other):
    create_table(connection)
    set_size(other, "0")
    pid = other.info.backend_pid
    run(connection, "select pg_advisory_lock(1)")
    body = "perform pg_advisory_lock(1); perform pg_sleep(0.15); perform sum(v) from t;"
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(run, other, f"do $$ begin {body} end $$")
        wait_until_blocked(connection, pid)
        set_size(connection, CACHE_SIZE)
        pages = fill(connection)
        run(connection, "select pg_advisory_unlock(1)")
        waiting.result()
    assert counted(connection) == pages


@pytest.mark.parametrize("command", ["drop table t", "truncate t"])
def test_files_go_with_the_table(connection, cluster, command):
    create_cached(connection)
    pattern = directory_pattern(connection)
    assert files_in(cluster, pattern)
    run(connection, command)
    assert not files_in(cluster, pattern)


@pytest.mark.parametrize("command", ["drop table t", "truncate t", "vacuum full t"])
def test_orphans_are_swept(connection, cluster, database, command):
    create_cached(connection)
    pattern = directory_pattern(connection)
    with cluster.connect(database, options=WITHOUT_LIBRARY) as stock:
        run(stock, command)
    assert files_in(cluster, pattern)
    assert not cached_columns(connection)
    assert not files_in(cluster, pattern)


def test_next_scan_removes_the_files_of_a_rewritten_table(connection, cluster):
    create_cached(connection)
    run(connection, "vacuum full t")
    assert counted(connection) == 0
    assert not files_in(cluster, directory_pattern(connection))


def test_files_go_with_a_column_or_database(connection, cluster):
    create_cached(connection)
    run(connection, "alter table t drop v")
    names = [path.name for path in files_in(cluster, directory_pattern(connection))]
    assert names == ["0.0", "0.1", "0.3", "usage"]
    with cluster.database() as name, cluster.connect(name) as session:
        run(session, "create extension join_accel")
        create_cached(session)
        pattern = directory_pattern(session)
    assert not files_in(cluster, pattern)
