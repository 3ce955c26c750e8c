"""The lazy join filter, against stock's nested loop."""

import pytest

from test.helpers.joins import JOINS, assert_join, create_sides, digest, numbered
from test.helpers.oracle import (
    FORCED,
    OFF,
    assert_ran,
    assert_same,
    difference,
    outcome,
)

NESTED_LOOP = OFF | {"enable_hashjoin": "off", "enable_mergejoin": "off"}

FILTERS = {
    "array_prefix": " and ".join(f"p.list[{i}] <= b.list[{i}]" for i in (1, 2, 3)),
    "mixed": "p.id % 7 <> b.id % 7 and upper(p.payload) < b.payload || 'x'"
    " and p.n + b.n > 2",
    "or": "(p.list[1] > b.list[2] or length(p.payload) > length(b.payload))",
    "case": "case when p.n > 0 then 10 / p.n else 0 end > case b.n when 0 then 1"
    " else 10 / b.n end",
    "nullable": "nullif(p.n, 2) <> nullif(b.n, 3) and p.payload is distinct"
    " from b.payload",
    "null_literal": "(p.n > b.n or null)",
    "probe_only": "p.id % 3 > 0",
    "build_only": "b.id % 3 > 0",
    "cast": "case when b.n > 0 then b.digits::int end > p.id",
    "case_subject": "case p.digits when lower(left(b.digits || p.digits, 1))"
    " then b.n + 1 end > 0",
}


def side(count, distinct):
    numbers = ", ".join(["(random() * 4)::int"] * 3)
    rows = numbered(
        count,
        f"(random() * {distinct})::int k, nullif(id % 6, 5) n, array[{numbers}] list",
    )
    return (
        f"select *, case when n > 0 then id::text else 'x' end digits from ({rows}) r"
    )


@pytest.mark.parametrize("distinct", [8, 600], ids=["cached", "uncached"])
@pytest.mark.parametrize("name", FILTERS)
def test_same_as_nested_loop(connection, name, distinct):
    create_sides(connection, side(150, distinct), side(100, distinct))
    for join_type, join in JOINS.items():
        query = digest(join.format(f"p.k = b.k and {FILTERS[name]}"))
        stock = outcome(connection, query, NESTED_LOOP)
        assert stock.sqlstate is None
        for size in (7, 64, 8192):
            ours = outcome(connection, query, FORCED | {"join_accel.batch_size": size})
            assert ours == stock, f"{join_type}, {size}\n{difference(stock, ours)}"
        assert_ran(connection, query, "AccelHashJoin")


@pytest.mark.parametrize(
    "condition",
    [
        "p.list[10 / b.k] > 0",
        " or ".join(
            f"coalesce(p.k, b.k) = {n} and 10 / b.k > {n % 2}" for n in range(1, 7)
        ),
    ],
    ids=["subscript", "row_list"],
)
def test_lifted_expression_that_stock_skips(connection, condition):
    rows = numbered(30, "id % 3 k, case when id % 3 > 0 then array[1] end list")
    create_sides(connection, rows, rows)
    query = JOINS["Left"].format(f"p.k = b.k and ({condition})")
    assert_same(connection, query, "AccelHashJoin")


def test_pairs_per_conjunct(connection):
    create_sides(connection, numbered(10, "1 k"), numbered(10, "1 k"))
    node = assert_join(
        connection,
        "Inner",
        "p.k = b.k and p.id > b.id and p.id - b.id = 1",
        {"join_accel.enable_range_join": "off"},
    )
    assert node["Pairs per Conjunct"] == ["100", "45"]
    assert (node["Rows Removed by Join Filter"], node["Actual Rows"]) == (91, 9)


@pytest.mark.parametrize("alias", ["p", "b"])
def test_lifted_expression_runs_per_row(connection, alias):
    create_sides(connection, *[numbered(200, "id % 2 k")] * 2)
    connection.execute("""
        create or replace function counted(int) returns int language plpgsql stable
        as $$ begin raise notice 'called'; return $1; end $$""")
    calls = []
    connection.add_notice_handler(calls.append)
    query = digest(
        JOINS["Inner"].format(f"p.k = b.k and counted({alias}.id) < p.id + b.id")
    )

    def count_calls(lazy):
        calls.clear()
        settings = FORCED | {"join_accel.enable_lazy_filter": lazy}
        settings |= {"join_accel.enable_memo": "off"}
        assert_ran(connection, query, "AccelHashJoin", settings)
        return len(calls)

    assert count_calls("off") == 200 * 100
    assert 200 <= count_calls("on") <= 3 * 200
