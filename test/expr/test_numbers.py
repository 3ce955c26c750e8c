"""Division, rounding, LEAST and GREATEST on seeded numbers."""

import random

import pytest

from test.helpers.oracle import FORCED, ON, assert_same


def number(chance):
    digits = chance.choice([1, 1, 2, 4, 5, 9, 14, 15, 16, 17, 18, 20, 36, 38])
    units = chance.choice([10**digits - 1, 10**digits, 5, chance.randrange(10**digits)])
    return f"{chance.choice('+-')}{units}e-{chance.choice([0, 0, 1, 2, 4, 7, 16, 20])}"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    chance = random.Random(1)
    columns = [[number(chance) for _ in range(8000)] for _ in "ab"]
    with cluster.connect(database) as connection:
        connection.execute(
            "create table t as select unnest(%s::numeric[]) a, unnest(%s::numeric[]) b",
            columns,
        )
        connection.execute("""
            insert into t
                values (null, 1), (1, null), (null, null), ('NaN', 2), (1.0, 1);
            create type level as enum ('low', 'high');
            alter type level add value 'middle' before 'high'""")
        connection.execute("""
            create table levels as
                select a, b from unnest(enum_range(null::level)) a,
                    unnest(enum_range(null::level)) b;
            analyze""")


@pytest.mark.parametrize("settings", [FORCED, ON | {"join_accel.min_cost": 0}])
@pytest.mark.parametrize("divisor", ["b", "25.0", "-3", "0.007"])
@pytest.mark.parametrize(
    "value",
    [
        *("{}", "floor({})", "ceil({})", "round({})", "round({}, 2)", "trunc({}, 3)"),
        *("round({}, 16)", "round({}, -1)", "abs({}) * 100", "{} + a > 0.5"),
        "floor({0}), round({0}, 4), {0}",
    ],
)
def test_quotients(connection, value, divisor, settings):
    query = f"select a, b, {value.format(f'a / {divisor}')} from t where b <> 0"
    assert_same(connection, query, "AccelScan", settings)


def test_quotient_as_an_integer(connection):
    query = "select a, b, (a / b)::int8 from t where abs(a) < 1e18 * abs(b)"
    assert_same(connection, query, "AccelScan")
    query = "select floor(a / b) from t where a > 0"
    assert_same(connection, query, "AccelScan", sqlstate="22012")


@pytest.mark.parametrize("function", ["least", "greatest"])
@pytest.mark.parametrize(
    "operands", ["a, b", "a, 1.00, b", "null, a", "a::float8, b, -0.0"]
)
def test_extremes(connection, function, operands):
    query = f"select a, b, {function}({operands}) from t where a is distinct from 7"
    (node,) = assert_same(connection, query, "AccelScan")
    assert "Row by Row" not in node


def test_enum_with_a_value_added_in_between(connection):
    query = (
        "select a, b, a < b, a >= 'middle', least(a, b) from levels where a >= 'low'"
    )
    assert_same(connection, query, "AccelScan")
