"""AccelWindow gives stock's results for each function and frame."""

import pytest

from test.helpers.oracle import (
    FORCED,
    SMALL_MEMORY,
    assert_same,
    collect_notices,
    plan_nodes,
    provider,
)
from test.helpers.reports import MODES, create_facts

WINDOW = "AccelWindow"

PARTITIONS = ["", "partition by few", 'partition by word, "some"', "partition by most"]

RANKS = "rank(), dense_rank(), percent_rank(), cume_dist()"
BY_POSITION = """row_number(), ntile(1), ntile(7), ntile(5000), lag(url), lead(price),
    lag(uuid, 700), lead(text, 0), lag(big, -2, id), lead(word, 1300, url)"""
VALUES = "first_value(url), last_value(price), nth_value(uuid, 3)"
AGGREGATES = """count(*), count(price), sum(big), sum(most), avg(most), sum(price),
    avg(price), sum(ragged), min(ragged), max(url), min("at"), sum(f8), avg(f4),
    bool_or(flag), sum(span), count(*) filter (where flag)"""

ROW_FRAMES = [
    "unbounded preceding and current row",
    "unbounded preceding and unbounded following",
    "unbounded preceding and 2 preceding",
    "unbounded preceding and 600 following",
    "6 preceding and current row",
    "3 preceding and 1 preceding",
    "2 following and 5 following",
    "1 preceding and 3 preceding",
    "current row and current row",
]
PEER_FRAMES = [
    "range between unbounded preceding and current row",
    "range between current row and current row",
    "groups between unbounded preceding and unbounded following",
]


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        create_facts(connection)


def over(calls, window):
    listed = calls.replace("),", ") over w,")
    return f"select id, {listed} over w from facts window w as ({window})"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("partition", PARTITIONS)
def test_ranks_and_offsets(connection, partition, mode):
    settings = MODES[mode] | {"max_parallel_workers_per_gather": 0}
    for calls, order in [
        (RANKS, ""),
        (RANKS, 'order by "some" desc'),
        (RANKS, "order by ragged, mood"),
        (BY_POSITION, "order by uuid, id"),
    ]:
        assert_same(connection, over(calls, f"{partition} {order}"), WINDOW, settings)


@pytest.mark.parametrize("frame", ROW_FRAMES)
@pytest.mark.parametrize("mode", ["small_batches", "small_memory"])
def test_frames_of_rows(connection, frame, mode):
    for partition in PARTITIONS[1::2]:
        window = f"{partition} order by id rows between {frame}"
        query = over(f"{VALUES}, {AGGREGATES}", window)
        assert_same(connection, query, WINDOW, MODES[mode])


@pytest.mark.parametrize("frame", PEER_FRAMES)
@pytest.mark.parametrize("mode", MODES)
def test_frames_of_peers(connection, frame, mode):
    calls = f'first_value("some"), last_value("some"), {AGGREGATES}'
    for partition in PARTITIONS[:2]:
        query = over(calls, f'{partition} order by "some" {frame}')
        assert_same(connection, query, WINDOW, MODES[mode])


def test_frame_to_the_end_of_the_partition(connection):
    window = """partition by "some" order by id
        rows between 1 following and unbounded following"""
    assert_same(connection, over(f"{VALUES}, {AGGREGATES}", window), WINDOW)


def test_one_large_partition_goes_to_a_file(connection):
    query = "select url, count(*) over (), max(text) over () from facts"
    (window,) = assert_same(connection, query, WINDOW, SMALL_MEMORY)
    assert window["Spilled"] > 0


def test_running_total_keeps_no_rows(connection):
    query = "select url, sum(price) over (order by id) from facts"
    (window,) = assert_same(connection, query, WINDOW, SMALL_MEMORY)
    assert window["Spilled"] == 0


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "query",
    [
        """select id, rank() over (order by most), sum(price) over (partition by few),
            id - lag(id) over (partition by few order by id) from facts""",
        """select few, sum(price), sum(sum(price)) over (order by few) from facts
            group by few""",
        """select * from (select id, row_number() over (partition by few order by id) a,
            rank() over (partition by "some" order by most) b from facts) r
            where a < 900 and b <= 5""",
        """select n, (select sum(r) from (select rank() over (order by most) r
            from facts where few = n) s) from generate_series(0, 3) n""",
        "select id, count(*) over () from facts order by url, id limit 5",
        "select sum(price) over (order by id) from facts where id < 0",
    ],
)
def test_surroundings(connection, query, mode):
    assert_same(connection, query, WINDOW, MODES[mode])


@pytest.mark.parametrize(
    "query",
    [
        "select lag(1 / (id - 6000)) over (order by id) from facts",
        "select sum(1 / (id - 50)) over (order by id) from facts limit 10",
        "select sum(f) over (order by id)"
        " from facts, lateral (select 1e307::float8 f) f limit 5",
        "select 1 / (row_number() over (order by id) - 50) from facts limit 10",
        """select * from (select 1 / (id - 50), row_number() over (order by id) n
            from facts) r where n < 10""",
        """select * from (select row_number() over w n, 10 / (row_number() over w - 5),
            cardinality(array_agg(id) over (partition by few)) from facts
            window w as (partition by few order by id)) r where n <= 3""",
    ],
)
def test_rows_that_stock_does_not_reach(connection, query):
    assert_same(connection, query)


@pytest.mark.parametrize(
    ("call", "sqlstate"),
    [
        ("ntile(0) over ()", "22014"),
        ("nth_value(id, 0) over ()", "22016"),
        ("sum(id) over (order by id rows -1 preceding)", "22013"),
        ("sum(1e307::float8) over (order by id)", "22003"),
    ],
)
def test_errors(connection, call, sqlstate):
    assert_same(connection, f"select {call} from facts", sqlstate=sqlstate)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("stddev(id) over (order by id)", "an aggregate other than"),
        ("sum(id) over (order by most range 3 preceding)", "its frame has"),
        ("sum(id) over (order by id rows 3 preceding exclude ties)", "its frame has"),
        ("lag(id, few) over (order by id)", "not a valid constant"),
    ],
)
def test_others_stay_above_our_sort(connection, call, reason):
    notices = collect_notices(connection)
    query = f"select id, {call} from facts"
    assert_same(connection, query, "AccelSort")
    nodes = plan_nodes(connection, query, FORCED | {"join_accel.log_declined": "on"})
    assert WINDOW not in map(provider, nodes)
    assert any("declined the window" in n and reason in n for n in notices)
