"""Every encoding gives back the very values that it was given."""

import pytest

from test.helpers.oracle import FORCED, OFF, outcome
from test.storage.cache.caching import (
    VERIFIED,
    cached_columns,
    counted,
    fill,
    run,
    served,
)

# More than the rows after which a dictionary may be closed, and a frame of one row.
ROWS = 4097


def one_of(kind, *values):
    listed = ", ".join("null" if v is None else f"'{v}'" for v in values)
    return f"(array[{listed}]::{kind}[])[1 + g % {len(values)}]"


COLUMNS = {
    "integers": [
        "null::int",
        "42",
        "g",
        "g / 100",
        "g * 3000 - 7",
        "case when g % 1024 = 0 then g end",
        "case when g > 2048 then g end",
        "hashint8extended(g, 0)",
        "hashint8extended(g, 0) >> 7",
        "hashint8extended(g / 40, 0)",
        "hashint8extended(g % (1 + g / 10), 0)",
        one_of("int8", -(2**63), 2**63 - 1),
        one_of("int8", -(2**63), 2**63 - 1, 0, None),
        one_of("int4", -(2**31), 2**31 - 1),
        one_of("int2", -32768, 32767, None),
        one_of("oid", 0, 2**32 - 1, 2**31),
        one_of("bool", "t", "f", None),
        one_of('"char"', "a", "\\377"),
    ],
    "floats and times": [
        one_of("float8", "NaN", "-0", "0", "-Infinity", "5e-324", None),
        one_of("float4", "NaN", "-0", "0", "Infinity", "-1.5"),
        "g / 7.0::float8",
        one_of("date", "-infinity", "infinity", "2000-01-01"),
        one_of("timestamptz", "-infinity", "infinity", "2000-01-01", None),
        "timestamp '2020-01-01' + g * interval '1 minute'",
        "g * interval '25 hours'",
        one_of("timetz", "12:00+02", "11:00+01"),
    ],
    "numerics": [
        "(g / 100.0)::numeric(12, 2)",
        "round(g / 7.0, g % 6)",
        "(g - 2000) * 1e30",
        "case when g = 1500 then 1e40 when g % 9 > 0 then g end",
        one_of("numeric", "1.0", "1.00", "1", "0.000", None),
        one_of("numeric", "NaN", "Infinity", "-Infinity", "1e-300", "5"),
        one_of("numeric", "99999999999999999", "-99999999999999999", "1e17", "1e18"),
        "null::numeric",
    ],
    "strings": [
        "null::text",
        "''::text",
        one_of("text", "", "1234567", "12345678", "\u00e9" * 4, None),
        "g::text",
        "md5(g::text)",
        "case when g % 7 > 0 then left(md5(g::text), 3 + g % 30) end",
        "case when g < 2500 then md5(g::text) when g > 4000 then 'a' end",
        "(g % 20)::char(9)",
        "case when g % 500 = 0 then repeat(g::text, 9000) else lpad('', g % 200) end",
    ],
    "other references": [
        "md5(g::text)::uuid",
        "md5((g % 3)::text)::uuid",
        "g::text::name",
        "format('(%s,1)', g)::tid",
        "case when g % 3 > 0 then lpad(to_hex(g), 12, '0')::macaddr end",
        "array[g, null, g % 3]",
        "jsonb_build_object('a', g)",
        "int4send(g)",
        "point(g, -g)",
    ],
}


@pytest.mark.parametrize("columns", COLUMNS.values(), ids=COLUMNS)
def test_values(connection, columns):
    listed = ", ".join(f"{text} as c{number}" for number, text in enumerate(columns))
    run(
        connection,
        f"create table t as select g as k, {listed} from generate_series(1, {ROWS}) g",
    )
    pages = fill(connection)
    assert list(cached_columns(connection).values()) == [pages] * (len(columns) + 1)
    for query in ("select * from t", "select * from t where k % 13 = 1"):
        stock = outcome(connection, query, OFF)
        for settings in (FORCED, VERIFIED, {**FORCED, "join_accel.simd": "scalar"}):
            assert outcome(connection, query, settings) == stock
        assert counted(connection, query, FORCED) == pages


def test_sizes(connection):
    run(
        connection,
        "create table t as select 5 as same, g / 1000 as runs, g % 16 as four_bits,"
        " (g % 16 / 4.0)::numeric(9, 2) as scaled, md5((g % 16)::text) as coded"
        " from generate_series(1, 60000) g",
    )
    fill(connection)
    sizes = dict(connection.execute("select column_name, bytes from join_accel_cache"))
    assert sizes["same"] == sizes["runs"] <= 8192
    assert max(sizes.values()) <= 8192 + 60000 * 5 / 8


def test_missing_values(connection):
    run(
        connection,
        "create table t as select generate_series(1, 3000) as k",
        "alter table t add i int default 7, add n numeric default 1.50, add z text,"
        " add s text default 'a longer string', add u uuid default md5('a')::uuid",
        "insert into t select g, g, g, g, g, null from generate_series(1, 3000) g",
    )
    pages = fill(connection)
    assert served(connection, "select * from t", FORCED) == pages


def test_huge_default_is_left_to_the_heap(connection):
    """Each of the old rows would get a copy, once the dictionary is closed."""
    run(
        connection,
        "create table t as select generate_series(1, 5000) as k",
        "delete from t where k <= 3000",
        "vacuum t",
        "alter table t add s text default repeat('x', 600000)",
        "insert into t select g, g from generate_series(1, 2500) g",
    )
    pages = fill(connection)
    assert cached_columns(connection) == {"k": pages, "s": 0}
    assert served(connection, "select count(s), sum(k) from t") > 0


def test_fullest_and_empty_pages(connection):
    run(
        connection,
        "create table t (); insert into t select from generate_series(1, 3000)",
        "delete from t where ctid < '(2,0)' or ctid between '(4,0)' and '(6,0)'",
    )
    assert fill(connection) == served(connection, "select count(*) from t") > 0
    run(connection, "delete from t")
    assert fill(connection) == served(connection, "select count(*) from t") > 0
    run(connection, "vacuum t")
    assert fill(connection) == 0
