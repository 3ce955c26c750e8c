"""AccelAggregate: each function and type, in memory, spilling and in workers."""

import pytest

from test.helpers.joins import digest
from test.helpers.oracle import PARALLEL, SMALL_MEMORY, assert_same

NODE = "AccelAggregate"

# Floats are multiples of 1/4, so that their sums do not depend on the order.
SUMMABLE = {
    "i2": "n::int2",
    "i4": "n * 2000000",
    "i8": "n * 9000000000000000",
    "f4": "(n % 64 / 4.0)::float4",
    "f8": "(n / 4.0)::float8",
    "price": "(n / 7.0)::numeric(9, 2)",
    "mixed": "trim_scale(round(n * 10.0 ^ (n % 23) / 7, abs(n) % 21))",
    "special": "case n when 1 then 'NaN' when 2 then 'Infinity' else n::numeric end",
    "positive": "abs(n)::natural_number",
}
ORDERED = {
    "day": "date '2000-01-01' + n",
    "moment": "to_timestamp(n * 1e6)",
    "clock": "time '12:00' + n * interval '1 s'",
    "span": "n * interval '1 hour'",
    "word": "repeat(n::text, abs(n) % 5)",
    "short": "n::varchar(9)",
    "padded": "n::char(9)",
    "toasted": "repeat(n::text, case when n % 100 = 0 then 3000 else 1 end)",
    "list": "array[n % 3, n]",
    "object": "n::oid",
    "cash": "n::money",
    "mood": "(enum_range(null::mood))[abs(n) % 3 + 1]",
    "address": "inet '10.0.0.0' + n",
}
COLUMNS = SUMMABLE | ORDERED

MODES = {
    "plain": {},
    "batch_7": {"join_accel.batch_size": 7},
    "scalar": {"join_accel.simd": "scalar"},
    "stock_scan": {"join_accel.enable_scan": "off"},
    "small_memory": SMALL_MEMORY,
    "parallel": PARALLEL | SMALL_MEMORY | {"parallel_leader_participation": "off"},
    "gathered": PARALLEL | {"enable_parallel_hash": "off"},
}


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    columns = ", ".join(f"{value} as {name}" for name, value in COLUMNS.items())
    with cluster.connect(database) as connection:
        connection.execute(f"""
            create type mood as enum ('sad', 'calm', 'glad');
            create domain natural_number as int check (value >= 0);
            select setseed(0);
            create table t as select id, nullif(id % 5, 0) few, id / 2 many, {columns}
            from (select id, case when random() < 0.9
                then (random() * 2000)::int - 1000 end n
                  from generate_series(1, 6000) id offset 0) numbers;
            alter table t add primary key (id);
            analyze t""")


@pytest.fixture(params=MODES)
def mode(request):
    return MODES[request.param]


def every_aggregate(suffix=""):
    calls = [f"{f}({c})" for c in SUMMABLE for f in ("sum", "avg")]
    calls += [f"{f}({c})" for c in COLUMNS for f in ("count", "min", "max")]
    return ", ".join(f"{call} {suffix}" for call in ["count(*)", *calls])


@pytest.mark.parametrize(
    "rest", ["", "where id < 0", "where i4 is null", "group by few", "group by many"]
)
def test_every_aggregate(connection, mode, rest):
    query = f"select {every_aggregate()} from t {rest}"
    nodes = assert_same(
        connection, digest(query) if "many" in rest else query, NODE, mode
    )
    if "many" in rest:
        assert any(node["Spilled"] for node in nodes) or "work_mem" not in mode


def test_workers_aggregate_partially(connection):
    query = f"select few, {every_aggregate()} from t group by few"
    nodes = assert_same(connection, query, NODE, PARALLEL)
    assert [node.get("Partial Mode") for node in nodes] == [None, "Partial"]


def test_filter(connection, mode):
    query = f"select few, {every_aggregate('filter (where few > 1 and i2 > 0)')} from t"
    assert_same(connection, f"{query} group by few", NODE, mode)


@pytest.mark.parametrize("key", [c for c in COLUMNS if c != "cash"])
def test_key_types(connection, key):
    query = f"select {key}, few, count(*), sum(id) from t group by 1, 2"
    assert_same(connection, digest(query), NODE, SMALL_MEMORY)


@pytest.mark.parametrize(
    "query",
    [
        "select few, sum(100 / i2) filter (where i2 <> 0) from t group by few",
        "select few, 9 / (count(*) - count(few)) from t group by few"
        " having count(few) = 0",
        "select many from t group by many having sum(i2) > 0 and min(word) < '5'",
        "select count(*) from t having count(*) < 0",
        "select few from t group by few having max(id) > (select 5997 + few % 1)",
        "select few + 1, (few + 1) * sum(i2) from t group by few + 1",
        "select id, word, toasted, sum(price) from t group by id",
        "select count(distinct word) from t",
        "select count(distinct i2), sum(distinct i2), avg(distinct i2) from t"
        " where id < 0",
        "select few, count(distinct few), count(*) from t group by few",
        "select few, count(distinct mixed), avg(i8), min(word), count(*) from t"
        " group by few",
        "select many, sum(distinct i8) filter (where i2 > 0), max(f4) from t"
        " group by many",
        "select distinct word, few from t",
        "select distinct few, 1, few + 1 from t",
        "select count(*), sum(c) from (select count(*) c from t group by word) g"
        " group by c",
        "select few, rank() over (order by sum(i2)) from t group by few",
        "select few, generate_series(1, count(*) / 600) from t group by few",
        "select o, (select sum(i2 + o) from t where few = 1)"
        " from generate_series(1, 3) o",
        "select o, g.* from generate_series(1, 3) o,"
        " lateral (select many from t group by many having sum(i2) > o * 500) g",
    ],
)
def test_clauses(connection, mode, query):
    assert_same(connection, digest(query), NODE, mode)


@pytest.mark.parametrize(
    ("call", "sqlstate"),
    [
        ("sum(9223372036854775807 + 0 * id)", None),
        ("avg(-9223372036854775807 - sign(id)::int8)", None),
        ("sum(99999999999999999 + 0.0 * id)", None),
        ("sum('-0'::float8 * id), avg('-0'::float8 * id)", None),
        ("sum('Infinity'::float8 * i2), avg('Infinity'::float8 * id)", None),
        ("sum(1e308::float8 + id)", "22003"),
        ("sum(3e38::float4 + i2::float4)", "22003"),
        ("avg(1e200::float8 * i2)", "22003"),
        ("sum(i4 * 2)", "22003"),
    ],
)
def test_overflow(connection, call, sqlstate):
    for rest in ("", "group by few"):
        assert_same(connection, f"select {call} from t {rest}", NODE, sqlstate=sqlstate)


def test_spilled_partitions_spill_again(connection):
    query = (
        "select repeat(g::text, 20), count(*) from generate_series(1, 60000) g"
        " group by 1"
    )
    (node, *_) = assert_same(connection, digest(query), NODE, SMALL_MEMORY)[::-1]
    assert node["Spilled"] > 1.3 * 60_000 * 100 / 1024


@pytest.mark.parametrize(
    "keys",
    [
        "id / 5",
        "id / 4, id / 6",
        "(id / 9)::text",
        "nullif(id / 3 % 900, 7)",
        "id / 3 * 1.0 ^ (id % 2)",
    ],
)
@pytest.mark.parametrize("settings", [{}, SMALL_MEMORY], ids=["in_memory", "spilling"])
def test_rows_of_a_group_lie_together(connection, keys, settings):
    source = "generate_series(1, 20000) id"
    query = f"select count(*), sum(id), min(id) from {source} group by {keys}"
    assert_same(connection, query, NODE, settings)


@pytest.mark.parametrize(
    "query", ["select from t group by i4", "select from t a full join t b using (i4)"]
)
def test_privilege_on_the_keys_equality_is_checked(connection, query):
    with connection.transaction(force_rollback=True):
        connection.execute("""
            create role grouper; grant select on t to grouper;
            revoke execute on function int4eq from public; set local role grouper""")
        assert_same(
            connection, query, settings={"enable_sort": "off"}, sqlstate="42501"
        )


def test_execute_privilege_is_checked(connection):
    with connection.transaction(force_rollback=True):
        connection.execute("""
            create role summer; grant select on t to summer;
            revoke execute on function sum(int4) from public; set local role summer""")
        assert_same(connection, "select sum(i4) from t", sqlstate="42501")
        assert_same(connection, "select avg(i4) from t", NODE, PARALLEL)
        assert_same(connection, "select avg(i4), count(distinct few) from t", NODE)


@pytest.mark.parametrize(
    "key",
    ["g % 5000", "g % 5000 - 1", "nullif(g % 5000, 4999)", "g % 3000 * (g / 9000)"],
)
@pytest.mark.parametrize("memory", ["4MB", "64kB"])
def test_small_whole_numbers_as_keys(connection, key, memory):
    query = (
        f"select {key}, count(*), sum(g) from generate_series(1, 90000) g group by 1"
    )
    assert_same(connection, query, "AccelAggregate", {"work_mem": memory})
