"""Kernels for text on seeded strings and patterns, by collation and encoding."""

import random

import pytest

from test.helpers.oracle import assert_same

LETTERS = {"UTF8": "éİ\u0131ßΣ\u212a😀", "LATIN1": "éÉßÿ", "EUC_JP": "日本ｱΩ"}
REGEX_PARTS = [
    *"abiI.|^$",
    "ab",
    "a*",
    "b?",
    "i+",
    "(a|b)",
    "[ab]",
    r"\.",
    r"\w",
    "b{0}",
]
COLLATIONS = """
    select distinct on (collprovider, collname ~ '^tr') collname from pg_collation
    where collencoding in (-1, pg_char_to_encoding(getdatabaseencoding()))
        and collname ~ '^(C\\.|en.US|tr.TR|pg_c_utf8)'
    union select collname from pg_collation
    where collname in ('C', 'default')
        or collname = 'pg_unicode_fast' and getdatabaseencoding() = 'UTF8'"""


def seeded(parts, count, longest, seed):
    chance = random.Random(seed)
    return [
        "".join(chance.choices(parts, k=chance.randrange(longest)))
        for _ in range(count)
    ]


@pytest.fixture(scope="module", params=LETTERS)
def strings(request, cluster):
    """A session with a table of strings, and the letters beyond ASCII in them."""
    encoding, letters = request.param, LETTERS[request.param]
    name = f"text_{encoding.lower()}"
    with cluster.connect() as connection:
        connection.execute(
            f"create database {name} encoding {encoding} template template0"
        )
    with cluster.connect(name, client_encoding="UTF8") as connection:
        values = seeded("abiIAB ._%", 150, 24, 1) + seeded(
            f"abiI {letters}", 100, 12, 2
        )
        connection.execute("create table t as select unnest(%s::text[]) s", [values])
        connection.execute("insert into t values (null), (repeat('ab I', 5000))")
        yield connection, letters
    cluster.drop_database(name)


def check(connection, values):
    for (collation,) in connection.execute(COLLATIONS).fetchall():
        source = f'(select s collate "{collation}" s from t where s <> $$x$$) t'
        assert_same(
            connection, f"select s, {', '.join(values)} from {source}", "AccelScan"
        )


def test_like(strings):
    connection, letters = strings
    patterns = seeded([*"abiI%%__", r"\_", r"\%", letters[0]], 60, 7, 3)
    check(
        connection, [f"s {op} '{p}'" for p in patterns for op in ("like", "not ilike")]
    )


def test_regular_expressions(strings):
    connection, letters = strings
    patterns = seeded([*REGEX_PARTS, letters[0]], 14, 5, 4)
    check(connection, [f"s {op} '{p}'" for p in patterns for op in ("~", "!~*")])


def test_functions(strings):
    connection, letters = strings
    values = ["lower(s)", "upper(s)", "s || s", "trim(s)", "length(upper(s) || 'a')"]
    for part in ("", " ", "ab", letters[0], f"a{letters[1]}"):
        values += [f"split_part(s, '{part}', {n})" for n in (1, 2, -1, -3)]
        values += [f"position('{part}' in s)", f"starts_with(s, '{part}')"]
        values += [f"{trim}(s, '{part}')" for trim in ("ltrim", "rtrim", "btrim")]
    check(connection, values)
