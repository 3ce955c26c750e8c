"""AccelSort returns stock's rows in stock's order."""

import pytest

from test.helpers.collations import portable
from test.helpers.oracle import (
    FORCED,
    SMALL_MEMORY,
    applied,
    assert_same,
    assert_same_order,
    collect_notices,
    plan_nodes,
    provider,
)
from test.helpers.reports import MODES, UNFORCED, create_facts

SORT = "AccelSort"

KEYS = [
    *("few", "big", "price", "ragged", "f8", "f4", "flag", "mood", '"day"', '"at"'),
    *("span", "uuid", "word", "url", "text", "word::char(9)", "array[few, most]"),
    *('url collate "und-x-icu"', 'text collate "und-x-icu"', "price / 7", "f8 * 0"),
    "ragged * 0 + price",
    'most, word collate "und-x-icu"',
    "case when id % 2 = 0 then round(price) else price * 1e13 end",
    'few, "some", price',
    'few desc, uuid, "at"',
    'word collate "und-x-icu", url, big',
    'big, "at", big / 3, f8',
]


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        create_facts(connection)
        connection.execute("""
            create table many as select id, hashint4(id) % 50 k, hashint4(-id) % 9000 v
            from generate_series(1, 70000) id; analyze many""")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("direction", ["", "desc", "nulls first", "desc nulls last"])
def test_keys(connection, mode, direction):
    for key in KEYS:
        query = f"select id, url, price from facts order by {key} {direction}, id"
        assert_same_order(connection, portable(connection, query), SORT, MODES[mode])


def test_equal_rows_keep_their_order(connection):
    with applied(connection, FORCED | SMALL_MEMORY):
        rows = connection.execute("select k, id from many order by k").fetchall()
    assert rows == sorted(rows)


def test_files_are_merged_in_levels(connection):
    query = "select * from many order by v, id"
    (sort,) = assert_same_order(connection, query, SORT, SMALL_MEMORY)
    assert sort["Spilled"] > 2 * 70000 * 7 / 1024
    assert sort["Peak Memory"] < 128


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "order", ["v desc, id", "id desc", "k, id", "nullif(k, 3), id"]
)
def test_large_offset(connection, order, mode):
    query = f"select * from many order by {order} limit 30 offset 10000"
    sorts = assert_same_order(connection, query, SORT, MODES[mode])
    assert sorts[0]["Rows Kept"] == 10030


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "query",
    [
        "select distinct on (k) * from many order by k, v desc, id",
        "select distinct on (v, k) * from many order by v, k, id desc",
        "select distinct on (word) word, url from facts order by word, url desc",
        "select distinct on (uuid) uuid, id from facts order by uuid desc, id",
    ],
)
def test_distinct_on(connection, query, mode):
    settings = MODES[mode] | {"max_parallel_workers_per_gather": 0}
    (sort,) = assert_same_order(connection, query, SORT, settings)
    assert sort["Rows Kept"] == 1


@pytest.mark.parametrize("work_mem", ["2MB", "64MB"])
@pytest.mark.parametrize("function", ["row_number", "rank", "dense_rank"])
@pytest.mark.parametrize(
    "key", ["v", "nullif(v / 500, 3) desc", "round(v / 7.0, id % 3)"]
)
def test_rows_that_a_sieve_turns_away(connection, key, function, work_mem):
    order = f"{key}, id" if function == "row_number" else key
    ranked = (
        f"select *, {function}() over (partition by k order by {order}) n from many"
    )
    query = f"select * from ({ranked}) r where n <= 5"
    assert_same(connection, query, SORT, {"work_mem": work_mem})


def test_sieve_of_distinct_values(connection):
    query = """select k % 3, count(distinct id / 5), sum(distinct v),
        count(distinct repeat('x', 9) || id / 4) from many group by 1"""
    for work_mem in ("4MB", "64MB"):
        assert_same(connection, query, "AccelAggregate", {"work_mem": work_mem})


def test_best_rows_of_few_groups_need_no_file(connection):
    query = "select distinct on (k) * from many order by k, v, id"
    (sort,) = assert_same_order(connection, query, SORT, SMALL_MEMORY)
    assert (sort["For Each"], sort["Spilled"]) == (["k"], 0)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("partition", ["", "partition by k"])
@pytest.mark.parametrize(
    ("call", "label"),
    [
        ("row_number() over ({} order by v, id)", "Rows Kept"),
        ("rank() over ({} order by v / 100)", "Ranks Kept"),
        ("dense_rank() over ({} order by v / 100 desc)", "Dense Ranks Kept"),
    ],
)
def test_bounded_rank(connection, call, label, partition, mode):
    ranked = f"select *, {call.format(partition)} n from many"
    settings = MODES[mode] | {"max_parallel_workers_per_gather": 0}
    query = f"select * from ({ranked}) r where n < 4"
    (sort,) = assert_same(connection, query, SORT, settings)
    assert sort[label] == 3


@pytest.mark.parametrize("order", ["k", "v"])
def test_bounded_rank_over_the_sort_of_a_subquery(connection, order):
    query = f"""select * from (select *, rank() over (partition by k order by {order}) r
        from (select * from many order by k, id) s where v = 1) x where r <= 2"""
    assert_same(connection, query, SORT)


def test_bounded_rank_keeps_rows_that_another_function_reads(connection):
    query = """select * from (select id, row_number() over w n, lead(v, 2) over w
        from many window w as (partition by k order by id)) r where n = 1"""
    (sort,) = assert_same(connection, query, SORT)
    assert "Rows Kept" not in sort


@pytest.mark.parametrize("mode", ["unforced", "small_memory"])
def test_rescans(connection, mode):
    query = """select n, array(select id from facts where few = n order by url, id)
        from generate_series(0, 3) n"""
    assert_same(connection, query, SORT, MODES[mode])


def test_merge_join_can_go_back(connection):
    query = "select count(*) from facts a join facts b using (most)"
    settings = {"join_accel.enable_hash_join": "off", "enable_hashjoin": "off"}
    assert len(assert_same(connection, query, SORT, settings)) == 1


@pytest.mark.parametrize("kind", ["", "scroll"])
def test_cursor_can_go_back(connection, kind):
    query = f"""declare c {kind} cursor for select id from facts where few > 0
        order by url, id; move 20 in c; fetch backward 5 from c"""
    assert_same(connection, f"close all; {query}")


def test_wide_rows_keep_stocks_sort(connection):
    nodes = plan_nodes(connection, "select * from facts order by url", UNFORCED)
    assert [node["Node Type"] for node in nodes] == ["Sort", "Seq Scan"]


def test_whole_index_gives_way_only_if_all_rows_are_read(connection):
    def providers(query):
        return {provider(node) for node in plan_nodes(connection, query, UNFORCED)}

    with connection.transaction(force_rollback=True):
        connection.execute("create index on many (id); set local enable_sort = off")
        query = "select v, lag(v) over (order by id) from many"
        assert {SORT, "AccelWindow"} <= providers(query)
        assert providers(f"{query} limit 20000") == {""}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"join_accel.enable_sort": "off"}, "join_accel.enable_sort is off"),
        ({"temp_file_limit": "1GB"}, "temp_file_limit is set"),
    ],
)
def test_reasons(connection, settings, reason):
    notices = collect_notices(connection)
    settings = UNFORCED | settings | {"join_accel.log_declined": "on"}
    nodes = plan_nodes(
        connection, "select k from many where v > 0 order by v", settings
    )
    assert nodes[0]["Node Type"] == "Sort"
    assert any(n.startswith(f"join_accel declined the sort: {reason}") for n in notices)
