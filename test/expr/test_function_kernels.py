"""Each row of the table of kernels, against stock, on its types' edge values."""

import re

import pytest

from support.installation import REPOSITORY
from test.helpers.oracle import assert_same

TEXTS = ["", " ", "a", "a ", "A", "abcdefg", "abcdefgh", "abcdefgh  ", "é", "aé€😀 b"]
TEXTS += ["a%", "%b", "%c%e%", "_b%", "a\\", "%\\%", "a" * 200 + "b"]
FLOATS = [
    "0",
    "-0",
    "1",
    "-1.5",
    "2.5",
    "0.1",
    "32767.5",
    "2147483648",
    "1e-45",
    "3e38",
]
FLOATS += ["NaN", "Infinity", "-Infinity"]
DAYS = ["infinity", "-infinity", "4714-11-24 BC", "0001-12-31 BC", "0001-01-01"]
DAYS += ["1900-03-01", "1999-12-31", "2000-01-01", "2000-02-29", "2024-12-31"]
INSTANTS = [
    *DAYS,
    "1999-12-31 23:59:59.999999",
    "2000-01-01 13:14",
    "294276-12-31 23:59",
]

INTERVALS = ["0", "1 us", "-90 min", "24 hours", "1 day", "-1 day 1 hour", "30 days"]
INTERVALS += ["1 month", "-13 months 3 days", "178000000 years", "2562047788 hours"]
DOCUMENTS = ["null", "1.50", '"a"', "true", "[]", "{}", '["a", 1, null, {"a": 2}, [3]]']
DOCUMENTS += [
    '{"a": null}',
    '{"a": 1.5, "A": false, "": "é", "abcdefgh": "a longer one"}',
]
DOCUMENTS += ['{"a": {"b": [0, "x\\"y"]}, "é": 1e30}', '{"a": 1.5}', '{"a": {}}']

EDGE_VALUES = {
    "bool": ["false", "true"],
    "char": ["", "a", "b", "\\377"],
    "oid": [0, 1, 2**31 - 1, 2**31, 2**32 - 1],
    "int2": [0, 1, -1, 2, -7, 181, 182, 2**15 - 1, -(2**15)],
    "int4": [0, 1, -1, 2, 3, -7, 8, 46341, 2**15, (5 << 16) + 6, 2**31 - 1, -(2**31)],
    "int8": [0, 1, -1, 2, -7, 2**31, 2**53 + 1, 2**57, -(2**57), 2**63 - 1, -(2**63)],
    "float4": FLOATS,
    "float8": [*FLOATS, "5e-324", "1e308", "9223372036854775808", "16777217"],
    "numeric": [
        *["0", "0.00", "1", "1.0", "-1.50", "2.5", "0.05", "0.049", "999.995", "10000"],
        *[
            "32767.5",
            "1e-18",
            "1e-19",
            2**57 - 1,
            -(2**57),
            "12345678.87654321",
            "1e40",
        ],
        *["1." + "0" * 40, "NaN", "Infinity", "-Infinity"],
    ],
    "date": [*DAYS, "294276-12-31", "294277-01-01", "5874897-12-31"],
    "time": ["00:00", "12:00:00.000001", "24:00"],
    "timestamp": INSTANTS,
    "timestamptz": INSTANTS,
    "uuid": [a * 16 + b * 16 for a in "07f" for b in "08"],
    "interval": INTERVALS,
    "jsonb": DOCUMENTS,
    "_text": [
        "{}",
        "{a}",
        "{a,b}",
        "{a,b,1}",
        "{0}",
        "{-1,a}",
        "{a,NULL}",
        "{{a},{b}}",
    ],
    "text": TEXTS,
    "bpchar": TEXTS,
    "anyenum": ["low", "high"],
}
TYPE_NAMES = {"char": '"char"', "anyenum": "level"}
FIELDS = ["year", "QUARTER", "month", "day", "doy", "dow", "isodow", "hour", "minute"]
FIELDS += ["week", "second", "epoch", "nonsense"]
ZONES = ["UTC", "America/New_York", "asia/kathmandu", "EST", "MSK", "UTC+3", "nonsense"]

# Arguments that name something, by function and position.
NAMES = {
    ("extract", 0): FIELDS,
    ("date_part", 0): FIELDS,
    ("date_trunc", 0): FIELDS,
    ("date_trunc", 2): ZONES,
    ("timezone", 0): ZONES,
}

FAMILIES = {
    "COMPARISONS": ["EQ", "NE", "LT", "LE", "GT", "GE"],
    "EQUALITIES": ["EQ", "NE"],
    "ORDERINGS": ["LT", "LE", "GT", "GE"],
    "ARITHMETIC": ["PL", "MI", "MUL", "DIV"],
}

# The names of fmgroids.h: that of an overloaded function includes its argument types.
CATALOG = """
    select upper(case when count(*) over (partition by proname) = 1 then proname::text
                      else proname || '_' || array_to_string(types, '_') end),
           proname, types, prorettype = 'bool'::regtype, proisstrict
    from pg_proc, lateral (
        select array(select typname::text
                     from unnest(proargtypes) with ordinality as a(oid, n)
                     join pg_type using (oid) order by n) as types) t
    where pronamespace = 'pg_catalog'::regnamespace
"""

SETUP = """
    create type level as enum ('low', 'high');
    create function error_of(query text) returns text language plpgsql as $$
    begin
        execute query;
        return null;
    exception when others then
        return sqlstate;
    end $$;
"""


def table_rows():
    """Each function in the table, and whether that says it can never raise."""
    source = (REPOSITORY / "src/expr/functions.c").read_text()
    for name, rest in re.findall(r"^\t\{F_(\w+),(.*)\}", source, re.MULTILINE):
        yield name, "SAFE" in rest and "_field_as" not in rest
    for family, prefix, suffix in re.findall(r"(\w+)\(F_(\w+), (_\w+)?", source):
        for operation in FAMILIES[family]:
            yield prefix + operation + suffix, family != "ARITHMETIC"


@pytest.fixture(scope="module")
def catalog(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(SETUP)
        return {name: rest for name, *rest in connection.execute(CATALOG)}


def literals(function, types):
    """For each argument, its values in SQL."""
    for position, name in enumerate(types):
        values = [f"'{v}'" for v in NAMES.get((function, position), EDGE_VALUES[name])]
        yield [f"{v}::{TYPE_NAMES.get(name, name)}" for v in [*values, "null"]]


def as_argument(value, type_name):
    return f"variadic {value}" if type_name == "_text" else value


def create_combinations(connection, function, arguments, types):
    """Column a<n> is an argument, i<n> its number, and error what stock makes of it."""
    sources, columns = [], []
    for n, values in enumerate(arguments):
        rows = (
            f"({i}, {value}, $${as_argument(value, types[n])}$$)"
            for i, value in enumerate(values)
        )
        sources.append(f"(values {', '.join(rows)}) as t{n}(i{n}, a{n}, s{n})")
        columns.append(f"i{n}, a{n}")
    spelled = " || ', ' || ".join(f"s{n}" for n in range(len(arguments)))
    connection.execute(
        f"""create temp table t as
            select row_number() over () as id, {", ".join(columns)},
                   error_of('select "{function}"(' || {spelled} || ')') as error
            from {", ".join(sources)}""".encode()
    )


@pytest.mark.parametrize(("name", "never_raises"), list(table_rows()))
def test_function(connection, catalog, name, never_raises):
    function, types, is_boolean, is_strict = catalog[name]
    assert is_strict
    arguments = list(literals(function, types))
    create_combinations(connection, function, arguments, types)
    columns = [f"a{n}" for n in range(len(types))]

    def call(values):
        return f'"{function}"({", ".join(map(as_argument, values, types))})'

    def check(select, where, sqlstate=None):
        query = f"select id, {select} from t where {where}"
        assert_same(connection, query, "AccelScan", sqlstate=sqlstate)

    with_constant = [
        f"case i{n} when {i} then {call([*columns[:n], value, *columns[n + 1 :]])} end"
        for n, values in enumerate(arguments)
        for i, value in enumerate(values)
        if len(arguments) > 1
    ]
    check(", ".join([call(columns), *with_constant]), "error is null")
    condition = call(columns) if is_boolean else f"{call(columns)} is not null"
    check("1", f"case when error is null then {condition} end")

    failures = connection.execute(
        "select id, error from t where error is not null order by md5(id::text) limit 8"
    ).fetchall()
    assert not (never_raises and failures)
    for row, sqlstate in failures:
        check(call(columns), f"error is null or id = {row}", sqlstate)


@pytest.mark.parametrize("sign", ["", "-"])
@pytest.mark.parametrize(
    "bound",
    [
        "2.5" + "0" * 25,
        "2.4" + "9" * 20,
        "2.5" + "0" * 18 + "1",
        "1e-40",
        "1e20",
        "'NaN'",
    ],
)
def test_numeric_column_against_a_long_constant(connection, sign, bound):
    tests = ", ".join(
        f"n {op} {sign}({bound}::numeric)" for op in ("<", "<=", "=", ">")
    )
    source = "(select (g / 100.0)::numeric(9, 2) n from generate_series(-300, 300) g)"
    connection.execute(f"create temp table prices as {source}")
    assert_same(connection, f"select n, {tests} from prices", "AccelScan")
