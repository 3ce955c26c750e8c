"""IN lists give stock's answers, and get the strategy that suits them."""

import random

import pytest

from test.helpers.collations import portable
from test.helpers.oracle import (
    FORCED,
    OFF,
    ON,
    assert_ran,
    assert_same,
    outcome,
    plan_nodes,
    provider,
)

# For each type: values that are in the table.  Lists are drawn from them too.
LONG = "a shared prefix of some length "
VALUES = {
    "bool": ["true", "false"],
    '"char"': ["a", "z", "", "\\377"],
    "int2": [-32768, -1, 0, 1, 2, 255, 256, 32767],
    "int4": [-(2**31), -1, 0, 1, 65536, 65537, 2**31 - 1],
    "int8": [-(2**63), -1, 0, 1, 2**32, 2**32 + 1, 2**63 - 1],
    "oid": [0, 1, 2**31, 2**32 - 1],
    "money": ["-1.50", "0", "1.50"],
    "float4": ["0", "-0", "NaN", "-NaN", "Infinity", "0.1", "1.5"],
    "float8": ["0", "-0", "NaN", "-NaN", "-Infinity", "0.1", "1.5"],
    "numeric": [
        "0",
        "1",
        "1.00",
        "1." + "0" * 40,
        "1e30",
        f"{10**30}.0",
        "NaN",
        "-2.5",
    ],
    "date": ["-infinity", "1999-12-31", "2000-01-01", "infinity"],
    "time": ["00:00", "12:00", "24:00"],
    "timestamp": ["-infinity", "2000-01-01", "2000-01-01 00:00:00.000001"],
    "timestamptz": ["2000-01-01 01:00+01", "2000-01-01 00:00+00", "infinity"],
    "mood": ["sad", "fine", "glad"],
    "positive": [1, 2, 70000],
    "uuid": ["0" * 32, "0" * 31 + "1", "1" + "0" * 31, "f" * 32],
    "text": ["", "a", "a ", "seven77", "eight888", "é", LONG + "1", LONG + "2"],
    "varchar": ["", "a", "a ", LONG + "1", LONG + "2"],
    "bpchar": ["", " ", "a", "a" + " " * 9, LONG + "1", LONG + "1  ", LONG + "2"],
    "text collate blind": ["name", "NAME", "other", LONG, LONG.upper()],
    "name": ["a", "b", LONG],
    "bytea": ["", "\\x00", "\\x0000"],
    "interval": ["1 day", "24 hours", "1 month", "30 days", "1 second"],
    "jsonb": ["1", "1.0", '{"a": 1}', "null"],
    "inet": ["10.0.0.1", "10.0.0.1/8", "::1"],
    "int4range": ["[1,3)", "[1,2]", "empty"],
    "pair": ["(1,1.0)", "(1,1.00)", "(1,)", "(2,1)"],
}


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        script = """
            create type mood as enum ('sad', 'fine', 'glad');
            create type pair as (a int, b numeric);
            create domain positive as int check (value > 0);
            create collation blind
                (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
            create table t as
                select g as id, nullif(g % 1000, 0) as k, nullif(g % 7, 6)::int2 as a,
                       nullif(g % 11, 10)::int8 as b, nullif(g % 3, 2) = 1 as flag,
                       (array['x', 'a longer string', 'y', null])[g % 4 + 1] as s,
                       nullif(g % 5, 4) / 2.0 as n, (g % 13)::float4 / 10::float4 as r
                from generate_series(1, 6000) as s(g);
            analyze t"""
        connection.execute(portable(connection, script))


def strategies(connection, query, settings=FORCED):
    """Compares the query with stock, and returns the strategies that EXPLAIN shows."""
    assert_same(connection, query, "AccelScan", settings)
    nodes = plan_nodes(connection, query, {**FORCED, **settings})
    return [name for node in nodes for name in node.get("IN Strategy", [])]


def check_everywhere(connection, test, table="t", settings=FORCED):
    """A test is a list both as a filter and as a three-valued result."""
    for query in (
        f"select id from {table} where {test}",
        f"select id from {table} where ({test}) is null",
        f"select id from {table} where ({test}) is false",
    ):
        assert strategies(connection, query, settings), query


def array_of(values, type_name):
    items = ", ".join("null" if v is None else f"'{v}'" for v in values)
    return f"array[{items}]::{type_name.split(' collate')[0]}[]"


@pytest.mark.parametrize("type_name", VALUES)
def test_type(connection, type_name):
    values = VALUES[type_name]
    connection.execute(f"create temp table v (id serial, x {type_name})")
    connection.execute(
        f"insert into v (x) select x from generate_series(1, 20), "
        f"lateral (select unnest({array_of([*values, None], type_name)})) as u(x)"
    )
    lists = [[v] for v in values]
    lists += [[], [None], values[::2], values[1::2] * 3, [*values[:2], None]]
    for items in lists:
        array = array_of(items, type_name)
        check_everywhere(connection, f"x = any ({array})", "v")
        check_everywhere(connection, f"x <> all ({array})", "v")


@pytest.mark.parametrize(
    "test",
    [
        "a in (65536, 65537, 2)",
        "k = any ('{4294967297, 256}'::int8[])",
        "b = any ('{1, -1, 7}'::int2[])",
        "r = any ('{0.1, 0.5, 1}'::float8[])",
        "r::float8 <> all ('{0.1, 0.5}'::float4[])",
        "k = any ('{{1, 255}, {0, null}}'::int[])",
        "k = any ('[5:7]={1, 2, 9}'::int[])",
        "k <> all ((select null::int[])::int[])",
        "k + 1 in (3, 500)",
        "case when flag then k in (1, 4, 7) else s not in ('x', 'z') end",
        "k in (1, 2, a)",
        "k = any (string_to_array(current_setting('block_size') || ',5', ',')::int[])",
    ],
)
@pytest.mark.parametrize("batch_size", [7, 1024])
def test_form(connection, test, batch_size):
    check_everywhere(connection, test, settings={"join_accel.batch_size": batch_size})


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("k in (5, 3, 4, 3)", ["Range"]),
        (f"k not in {tuple(range(100, 400))}", ["Range"]),
        (f"k in {tuple(range(0, 900, 9))}", ["Bitmap"]),
        (f"k in {tuple(range(5, 10**9, 10**7))}", ["Hash"]),
        ("s in ('x', 'a longer string')", ["Hash"]),
        ("k = any (array(select 4))", ["Hash"]),
        (f"a in (1, 2) or k in {tuple(range(0, 900, 9))}", ["Range", "Bitmap"]),
        ("(a, b) in ((1, 2), (3, 4), (5, 6))", ["Hash"]),
        ("(a, b) in ((1, 2), (1, 3), (1, 4))", ["Range"]),
        ("k = all ('{1, 1}')", []),
        ("k <> any ('{1, 2}')", []),
        ("k < any ('{1, 9}')", []),
        ("k = any (array[a, b])", []),
        (
            "numrange(n, 9) = any ('{empty}') and k::money = any ('{1}')",
            ["Hash", "Range"],
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_strategy(connection, test, expected):
    found = strategies(connection, f"select id from t where {test}")
    assert sorted(found) == sorted(expected)


def test_short_list_is_branchless_only_with_simd(connection):
    query = "select id from t where k in (3, 500, 999, 100000000)"
    connection.execute("set join_accel.simd = scalar")
    assert strategies(connection, query) == ["Hash"]
    for level in ("avx2", "avx512", "neon"):
        if outcome(connection, f"set join_accel.simd = {level}").sqlstate is None:
            assert strategies(connection, query) == ["Branchless"]


def test_switch(connection):
    query = "select id from t where k in (1, 9) or (a, b) in ((1, 2), (3, 4), (5, 6))"
    assert len(strategies(connection, query)) == 2
    assert strategies(connection, query, {"join_accel.enable_in_list": "off"}) == []


def test_type_that_cannot_be_hashed(connection):
    connection.execute("""
        create temp table v as select g as id, (g % 8)::bit(3) as x
        from generate_series(1, 99) as s(g)""")
    query = "select id from v where x in (b'001', b'101')"
    assert strategies(connection, query) == []


@pytest.mark.parametrize("storage", ["external", "extended"])
def test_toasted_operand(connection, storage):
    connection.execute(f"""
        create temp table v (id int, s text, c bpchar, n numeric);
        alter table v alter s set storage {storage}, alter c set storage {storage},
                      alter n set storage {storage};
        insert into v
        select g, repeat('ab', 3000 * (g % 3)) || g % 2, g % 4 || repeat(' ', 9000),
               (repeat('12', 5000) || g % 3)::numeric
        from generate_series(1, 60) as s(g)""")
    for test in (
        "s in ('0', 'x')",
        "s in (repeat('ab', 3000) || 1, '1')",
        "c in ('1', '3 ')",
        "n in ((repeat('12', 5000) || '1.0')::numeric, 1)",
        "(s, c) in ((repeat('ab', 3000) || 1, '1'), ('0', '2'), ('1', '3'))",
    ):
        assert strategies(connection, f"select id from v where {test}")


def test_parameters_of_a_generic_plan(connection):
    connection.execute("""
        set plan_cache_mode = force_generic_plan;
        prepare by_key(int8[]) as select id from t where k = any ($1);
        prepare not_named(text[]) as select id from t where s <> all ($1);
        prepare by_pair(int, int, int, int) as
            select id from t where (a, b) not in (($1, $2), ($3, $4), ($2, $3))""")
    for call in (
        "by_key('{1, 2, 3}')",
        "by_key('{4, null, 5000000000}')",
        "by_key('{}')",
        "by_key(null)",
        """not_named('{x, "a longer string"}')""",
        "not_named('{x, null}')",
        "by_pair(1, 2, 3, 4)",
        "by_pair(1, null, 3, 4)",
        "by_pair(null, null, 3, 4)",
    ):
        assert strategies(connection, f"execute {call}") == ["Hash"]


def test_array_that_changes_between_rescans(connection):
    connection.execute("""
        create temp table wanted as
        select g as id,
               array(select x * (g / 2) from generate_series(1, g / 2 * 30) x) as ks
        from generate_series(0, 20) as s(g);
        insert into wanted values (21, null), (22, '{1, null}'), (23, '{1, 2}')""")
    for test in ("k = any (w.ks)", "k::text <> all (w.ks::text[])"):
        query = f"select w.id, (select sum(id) from t where {test}) from wanted w"
        assert strategies(connection, query) == ["Hash"]


def test_plain_explain_evaluates_nothing(connection):
    query = "select id from t where k = any (array(select 1 / (id - 1) from t))"
    nodes = assert_ran(connection, query, "AccelScan", analyze=False)
    assert nodes[0]["IN Strategy"] == ["Hash"]
    assert_same(connection, query, "AccelScan", sqlstate="22012")


def test_errors_are_stocks(connection):
    failing = "array(select 1 / (id - 1) from t)"
    assert_same(
        connection,
        f"select id from t where case when id < 0 then k = any ({failing}) end",
        "AccelScan",
    )
    for array in ("'{}'", "(select null::int[])::int[]"):
        query = f"select id from t where 1 / (id - 50) = any ({array})"
        assert_same(connection, query, "AccelScan", sqlstate="22012")
    assert_same(connection, "select id from t where 9 / (50 - id) in (0, 7) limit 3")


@pytest.mark.parametrize("cast", ["int8", "text", "numeric"])
def test_million_items(connection, cast):
    """Stock would search the array for each row, so it answers with a join."""
    items = (
        f"select (g * 1000003 % 999999937)::{cast} from generate_series(1, 1e6::int8) g"
    )
    value = f"(id * 500001.5)::int8::{cast}"
    query = f"select id from t where {value} = any (array({items}))"
    expected = outcome(connection, f"select id from t where {value} in ({items})", OFF)
    assert expected.rows
    assert outcome(connection, query, FORCED) == expected


ROW_FIELDS = {
    "a": [0, 1, 2, 3, 70000],
    "b": [0, 1, 5, 9, 2**40],
    "flag": ["true", "false"],
    "s": ["'x'", "'a longer string'", "'absent'"],
    "n": ["0.0", "0.50", "1.5", "1." + "0" * 30],
    "r": ["0.5::float4", "0.1::float4", "0.1::float8", "'-0'::float8"],
}


@pytest.mark.parametrize("seed", range(24))
def test_row_list(connection, seed):
    generator = random.Random(seed)
    columns = generator.sample(sorted(ROW_FIELDS), 2 + seed % 3)
    rows = [[generator.choice(ROW_FIELDS[c]) for c in columns] for _ in range(40)]
    for row in rows[: seed % 4]:
        row[generator.randrange(len(columns))] = "null"

    def spell(row):
        return f"({', '.join(map(str, row))})"

    for operator in ("in", "not in"):
        test = f"{spell(columns)} {operator} {spell(map(spell, rows))}"
        for around in ("{}", "id % 5 > 0 and {}", "{} or id < 99"):
            assert_same(connection, f"select id from t where {around.format(test)}")
        for truth in ("null", "true"):
            query = f"select id from t where ({test}) is {truth}"
            assert strategies(connection, query) == ["Hash"]


@pytest.mark.parametrize("operator", ["in", "not in"])
@pytest.mark.parametrize("around", ["{}", "id % 5 > 0 and {}", "{} or id < 99"])
def test_row_list_is_found_among_other_conditions(connection, operator, around):
    test = f"(k, b) {operator} {tuple((i, i % 11) for i in range(500))}"
    query = f"select id from t where {around.format(test)}"
    assert strategies(connection, query) == ["Hash"]


def test_row_list_keeps_its_short_circuit(connection):
    query = "select id from t where (a, 6 / a) in ((1, 6), (2, 3), (3, 2))"
    assert strategies(connection, query) == []


def test_row_list_in_a_join_filter(connection):
    rows = tuple((i % 7, i % 11) for i in range(40))
    for operator in ("in", "not in"):
        query = f"""select l.id, r.id from t l left join t r
                    on l.k = r.id and (l.a, r.b) {operator} {rows}"""
        assert assert_same(connection, query, "AccelHashJoin")[0]["IN Strategy"] == [
            "Hash"
        ]


@pytest.mark.parametrize("form", ["k in {}", "(k, b) in {}", "(k, b) not in {}"])
def test_long_list_is_accelerated_without_force(connection, form):
    items = tuple((i, i) if "," in form else i for i in range(900))
    query = f"select count(*) from t where {form.format(items)}"
    assert_same(connection, query, "AccelScan", ON | {"join_accel.min_cost": 0})


def test_better_index_scan_wins(connection):
    connection.execute("""
        create temp table big as select g as id, g % 1000 as k
        from generate_series(1, 200000) as s(g);
        create index on big (id);
        analyze big""")
    indexed = plan_nodes(connection, "select * from big where id in (3, 70, 9000)", ON)
    assert any("Index Cond" in node for node in indexed)
    assert not any(map(provider, indexed))
    assert_ran(connection, "select * from big where k in (3, 70, 900)", "AccelScan", ON)
