"""AccelHashJoin in memory: every join type over every kind of key and of data."""

import pytest

from test.helpers.joins import (
    AS_WRITTEN,
    JOINS,
    assert_join,
    claim_rows,
    create_sides,
    digest,
    numbered,
)
from test.helpers.oracle import PARALLEL, SMALL_MEMORY, assert_same

LONG = "repeat(md5(n::text), 200)"

# The key of each side for a number n, and the kind of table that it gets.
KEYS = {
    "dense": ("n", "n", "Direct"),
    "negative": ("(-n)::int2", "(-n)::int2", "Direct"),
    "sparse": ("n * 1000003", "n * 1000003", "Hash"),
    "int8_ends": (
        "(9223372036854775807 - n / 2) * (1 - n % 2 * 2) - n % 2",
        "(9223372036854775807 - n / 2) * (1 - n % 2 * 2) - n % 2",
        "Hash",
    ),
    "int8_int2": ("n + (n % 2)::int8 * 4294967296", "n::int2", "Direct"),
    "int4_int8": ("n", "n + (n % 2)::int8 * 4294967296", "Hash"),
    "oid": ("(4294967295 - n)::oid", "(4294967295 - n)::oid", "Direct"),
    "date": ("date '2000-01-01' - n", "date '2000-01-01' - n", "Direct"),
    "timestamptz": ("to_timestamp(n * 1e5)", "to_timestamp(n * 1e5)", "Hash"),
    "float8": (
        "case n when 1 then 'NaN' when 2 then '-0' else n::float8 / 3 end",
        "case n when 1 then -'NaN'::float8 when 2 then 0 else n::float8 / 3 end",
        "Hash",
    ),
    "float4_float8": ("(n / 10.0)::float4", "(n / 10.0)::float8", "Hash"),
    "numeric": (
        "round(n * 10.0 ^ (n % 25), id % 4 * 9)",
        "round(n * 10.0 ^ (n % 25), id % 3)",
        "Hash",
    ),
    "uuid": ("md5(n::text)::uuid", "md5(n::text)::uuid", "Hash"),
    "text": ("repeat(n::text, n % 9)", "repeat(n::text, n % 9)::varchar", "Hash"),
    "bpchar": ("(n * n * n)::char(12)", "(n * n * n || ' ')::bpchar", "Hash"),
    "name_text": ("n::text::name", "n::text", "Hash"),
    "toasted": (LONG, LONG, "Hash"),
    "interval": ("n * interval '1 day'", "n * interval '24 hours'", "Hash"),
    "array": ("array[n, null]", "array[n, null]", "Hash"),
    "jsonb": ("to_jsonb(n)", "to_jsonb(n * 1.0)", "Hash"),
}


def random_keys(count, key, distinct, null_share):
    number = f"case when random() >= {null_share} then (random() * {distinct})::int end"
    return (
        f"select id, payload, case when n is not null then {key} end k"
        f" from ({numbered(count, f'{number} n')} offset 0) numbers"
    )


@pytest.mark.parametrize("name", KEYS)
def test_key_types(connection, name):
    probe, build, kind = KEYS[name]
    create_sides(
        connection, random_keys(300, probe, 150, 0.1), random_keys(200, build, 150, 0.1)
    )
    for join_type in JOINS:
        assert assert_join(connection, join_type)["Table Kind"] == kind


@pytest.mark.parametrize("key", ["n", "n || ' is a long key'"], ids=["int", "text"])
@pytest.mark.parametrize("null_share", [0, 0.5, 1])
@pytest.mark.parametrize("distinct", [3, 100, 100_000])
def test_nulls_and_duplicates(connection, key, null_share, distinct):
    create_sides(
        connection,
        random_keys(1100, key, min(distinct, 2000), null_share),
        random_keys(100, key, distinct, null_share),
    )
    for join_type in JOINS:
        size = 7 if distinct == 100 else 1024
        assert_join(connection, join_type, settings={"join_accel.batch_size": size})


@pytest.mark.parametrize("key", ["id", "-id", "id * 1000003", "id::text"])
def test_unique_keys(connection, key):
    create_sides(connection, numbered(2000, f"{key} k"), numbered(1500, f"{key} k"))
    for join_type in JOINS:
        assert_join(connection, join_type, "p.k = b.k and p.id > 9 and b.id > 19")


@pytest.mark.parametrize("emptied", [["probe"], ["build"], ["probe", "build"]], ids=str)
def test_empty_sides(connection, emptied):
    create_sides(connection, numbered(50, "id k"), numbered(50, "id k"))
    for table in emptied:
        connection.execute(f"delete from {table}")
    for join_type in JOINS:
        assert_join(connection, join_type)


def test_several_keys(connection):
    keys = ", ".join(
        f"nullif((random() * 4)::int, 0)::{type} k{i}"
        for i, type in enumerate(["int2", "text", "numeric", "float8"])
    )
    create_sides(connection, numbered(900, keys), numbered(300, keys))
    condition = "p.k0 + 1 = b.k0 and b.k1 = p.k1 and p.k2 = b.k2 and p.k3 = b.k3"
    for join_type in JOINS:
        assert assert_join(connection, join_type, condition)["Table Kind"] == "Hash"


def test_equal_keys_stored_differently(connection):
    create_sides(connection, *[random_keys(30, LONG, 20, 0)] * 2)
    connection.execute("alter table build alter k set storage external")
    connection.execute("update build set k = k || '' where id % 3 = 0")
    connection.execute("alter table build alter k set storage plain")
    connection.execute("update build set k = k || '' where id % 3 = 1")
    assert assert_join(connection, "Inner")["Actual Rows"] > 0


def test_changed_and_uncommitted_rows(cluster, database, connection):
    create_sides(connection, *[random_keys(2000, "n", 900, 0.1)] * 2)
    with (
        cluster.connect(database) as other,
        other.transaction(),
        connection.transaction(),
    ):
        for table in ("probe", "build"):
            other.execute(f"update {table} set k = k + 1 where id % 7 = 0")
            other.execute(f"delete from {table} where id % 7 = 1")
            connection.execute(f"update {table} set k = k + 2 where id % 7 = 2")
            connection.execute(f"delete from {table} where id % 7 = 3")
            with connection.transaction(force_rollback=True):
                connection.execute(f"update {table} set k = 1 where id % 7 = 4")
        for join_type in JOINS:
            assert_join(connection, join_type)


@pytest.mark.parametrize("join_type", JOINS)
def test_rescans(connection, join_type):
    """The table may be kept only if the parameter is on the other side."""
    create_sides(connection, *[random_keys(200, "n", 90, 0.1)] * 2)
    for condition in (
        "p.k = b.k and p.id % 4 = o",
        "p.k = b.k and b.id % 4 = o",
        "p.k + o = b.k",
        "p.k = b.k + o",
        "p.k = b.k and p.id > (b.id # o)",
    ):
        inner = digest(JOINS[join_type].format(condition))
        query = f"select o, j.* from generate_series(0, 4) o, lateral ({inner}) j"
        (node,) = assert_same(connection, query, "AccelHashJoin")
        assert node["Actual Loops"] == 5


@pytest.mark.parametrize(
    "setting",
    [
        "enable_scan",
        "enable_aggregate",
        "enable_in_list",
        "enable_lazy_filter",
        "enable_runtime_filter",
        "enable_null_aware",
        "enable_colocation",
        "enable_broadcast",
        "simd",
    ],
)
def test_switches_change_no_row(connection, setting):
    create_sides(connection, *[random_keys(500, "n::text", 200, 0.1)] * 2)
    condition = "p.k = b.k and p.id % 3 in (0, 1) and length(p.payload) <= length(b.k)"
    settings = {f"join_accel.{setting}": "scalar" if setting == "simd" else "off"}
    for join_type in JOINS:
        assert_join(connection, join_type, condition, settings)


CHAINED = """select p.id, c.id from
    (select * from probe p where exists (select from build b where {b} = {p} {more})) p
    join third c on {p} = {c}"""

# The keys of two tables, what is compared, and whether one can stand for the other.
CHAINED_KEYS = {
    "integers": ("n", "n::int8", "{}.k", True),
    "text": ("repeat(n::text, 5)", "repeat(n::text, 5)::varchar", "{}.k", True),
    "numeric": ("n * 1.0", "n * 1.00", "{}.k", True),
    "two_types": ("n::float4", "n::float8", "{}.k", False),
    "expression": ("n", "n", "{}.k + {}.id % 2", False),
}


@pytest.mark.parametrize("name", CHAINED_KEYS)
@pytest.mark.parametrize(("build_rows", "type"), [(10, "Semi"), (10**7, "Right Semi")])
def test_later_join_reads_the_key_of_a_subquery(connection, name, build_rows, type):
    """Of three equal keys, the planner may join the subquery's to the third."""
    probe, build, key, stands_in = CHAINED_KEYS[name]
    create_sides(
        connection,
        random_keys(3000, probe, 3000, 0.1),
        random_keys(3000, build, 2000, 0.1),
    )
    connection.execute("drop table if exists third; create table third as table probe")
    claim_rows(connection, "build", build_rows)
    claim_rows(connection, "probe", 10**8 // build_rows)
    # Only from 18 on does stock compute every outer key, as a build of that side would.
    if name == "expression" and connection.info.server_version < 180000:
        type = "Semi"
    keys = {side: key.replace("{}", side) for side in "bpc"}
    in_order = AS_WRITTEN | {"join_collapse_limit": 1, "from_collapse_limit": 1}
    for more in ("", "and b.id <> p.id"):
        query = CHAINED.format(more=more, **keys)
        for settings in (in_order, in_order | SMALL_MEMORY, in_order | PARALLEL):
            nodes = assert_same(connection, query, "AccelHashJoin", settings)
            # Without a stand-in it returns the match, which workers cannot.
            is_ours = type in [node["Join Type"] for node in nodes]
            assert is_ours or (not stands_in and "parallel_setup_cost" in settings)
