"""AccelHashJoin beyond its memory: partitions, their recursion, chunks and swaps."""

import pytest

from test.helpers.joins import JOINS, assert_join, create_sides, digest, numbered
from test.helpers.oracle import SMALL_MEMORY, assert_same

WIDE = "repeat(id::text, 60)"


def assert_all_spill(connection, settings=SMALL_MEMORY):
    nodes = [
        assert_join(connection, join_type, f"p.k = b.k{extra}", settings)
        for join_type in JOINS
        for extra in ("", " and p.id > b.id")
    ]
    assert all(node["Spilled"] > 0 for node in nodes)
    return nodes


@pytest.mark.parametrize("type", ["int", "text", "numeric", "float4"])
def test_partitions(connection, type):
    key = f"case when id % 9 > 0 then (random() * 6000)::int::{type} end k"
    create_sides(connection, *[numbered(6000, key)] * 2)
    assert_all_spill(connection)


def test_partitions_are_split_again(connection):
    side = numbered(12_000, "id k", WIDE)
    create_sides(connection, side, side)
    stored = 2 * 12_000 * 60 * 4 / 1024
    for join_type in ("Inner", "Full"):
        node = assert_join(connection, join_type, settings=SMALL_MEMORY)
        assert node["Spilled"] > 1.5 * stored


@pytest.mark.parametrize("batch_size", [7, 1024])
def test_hot_key_is_joined_in_chunks(connection, batch_size):
    """Both sides of the hot key's partition exceed memory, so a swap cannot help."""
    wide = "repeat(md5(id::text), 50)"
    create_sides(
        connection,
        numbered(400, "case when id % 2 = 0 then 1 else nullif(id, 9) end k", wide),
        numbered(300, "case when id % 9 > 0 then 1 else nullif(id, 9) end k", wide),
    )
    settings = SMALL_MEMORY | {"join_accel.batch_size": batch_size}
    for join_type in JOINS:
        condition = "p.k = b.k and p.id > b.id and p.payload < b.payload"
        query = JOINS[join_type].format(condition)
        query = digest(
            query.replace(", p.payload,", ",").replace(", b.payload from", " from")
        )
        (node,) = assert_same(connection, query, "AccelHashJoin", settings)
        assert (node["Join Type"], node["Spilled"] > 0) == (join_type, True)


def test_one_key_holds_all_rows(connection):
    create_sides(connection, numbered(9000, "id k"), numbered(9000, "5000 k"))
    assert_all_spill(connection)


def test_only_null_keys(connection):
    create_sides(connection, *[numbered(900, "null::int k", WIDE)] * 2)
    for join_type in ("Right", "Full", "Right Anti"):
        assert assert_join(connection, join_type, settings=SMALL_MEMORY)["Spilled"] > 0


def test_larger_build_side_is_swapped(connection):
    create_sides(
        connection, numbered(300, "nullif(id * 20, 40) k"), numbered(9000, "id / 2 k")
    )
    nodes = assert_all_spill(
        connection, SMALL_MEMORY | {"join_accel.enable_range_join": "off"}
    )
    assert all(node["Swapped Partitions"] > 0 for node in nodes)


@pytest.mark.parametrize("limit", ["", "limit 1"])
def test_rescans(connection, limit):
    create_sides(connection, *[numbered(6000, "id k")] * 2)
    inner = f"{JOINS['Full'].format('p.k + o = b.k')} {limit}"
    query = f"select o, (select count(*) from ({inner}) j) from generate_series(1, 3) o"
    (node,) = assert_same(connection, query, "AccelHashJoin", SMALL_MEMORY)
    assert node["Spilled"] > 0
