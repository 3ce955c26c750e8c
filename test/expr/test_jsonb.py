"""Kernels for jsonb on seeded documents, plain and toasted."""

import json
import random

import pytest

from test.helpers.oracle import FORCED, ON, assert_same, plan_nodes

KEYS = ["", "a", "b", "ab", "é", "a longer key", *(f"k{n}" for n in range(40))]
SCALARS = [None, True, False, 0, -1.5, 10**30, "", "a", "12", 'a "long" string']


def document(chance, depth=0):
    kind = chance.randrange(4 if depth < 3 else 1)
    size = chance.choice([0, 1, 2, 3, 40 if depth == 0 else 4])
    if kind == 0:
        return chance.choice(SCALARS)
    if kind == 1:
        return [document(chance, depth + 1) for _ in range(size)]
    keys = chance.sample(KEYS[: size + 4], size)
    return {key: document(chance, depth + 1) for key in keys}


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    chance = random.Random(1)
    documents = [json.dumps(document(chance)) for _ in range(600)]
    with cluster.connect(database) as connection:
        connection.execute(
            "create table t as select unnest(%s::jsonb[]) j", [documents]
        )
        connection.execute("""
            create table large (id int, j jsonb);
            alter table large alter j set storage external;
            insert into large select g, jsonb_build_object(
                'a', g, 'b', 'b' || g, 'c', repeat('c', 20000))
                from generate_series(1, 100) g;
            insert into t select j from large where id < 5 union all select null;
            insert into t values (jsonb_build_object('a', repeat('a', 9000), 'b', 1));
            analyze""")


@pytest.mark.parametrize("settings", [FORCED, ON | {"join_accel.min_cost": 0}])
def test_extraction(connection, settings):
    keys = [*(f"'{key}'" for key in KEYS[::3]), "'a'", "0", "2", "33", "-1", "-50"]
    paths = ["{}", "{a}", "{a,b}", "{0,a}", "{a,-1}", "{b,+1}", "{1,x}", "{a,b,0}"]
    values = [f"j {op} {key}" for key in keys for op in ("->", "->>")]
    values += [f"j {op} '{path}'" for path in paths for op in ("#>", "#>>")]
    values += ["j -> 'a' -> 'b' ->> 0"]
    query = f"select {', '.join(values)} from t where j is not null"
    assert_same(connection, query, "AccelScan", settings)


def test_keys_and_containment(connection):
    chance = random.Random(2)
    parts = [document(chance, 2) for _ in range(40)]
    parts += [{key: value} for key in KEYS[:3] for value in SCALARS]
    values = [f"j ? '{key}'" for key in KEYS[:8]]
    values += [f"j @> '{json.dumps(part)}'" for part in parts]
    query = f"select j, {', '.join(values)} from t where j is not null"
    assert_same(connection, query, "AccelScan")


@pytest.mark.parametrize("type_name", ["int2", "int8", "numeric", "float8", "bool"])
def test_casts(connection, type_name):
    cast = f"(j ->> 'a')::{type_name}"
    query = f"select {cast} from t where j ->> 'a' in ('0', '1')"
    assert_same(connection, query, "AccelScan")
    query = f"select {cast} from t where j ->> 'a' in ('0', 'a')"
    assert_same(connection, query, "AccelScan", sqlstate="22P02")


def test_value_is_detoasted_once(connection):
    def pages_read(query):
        connection.execute("set join_accel.force = on")
        plan = connection.execute(f"explain (analyze, buffers, format json) {query}")
        top = plan.fetchone()[0][0]["Plan"]
        return top["Shared Hit Blocks"] + top["Shared Read Blocks"]

    once = "select j ->> 'a' from large where id > 0"
    thrice = "select j ->> 'a', j -> 'b' from large where j ? 'c'"
    assert_same(connection, thrice, "AccelScan")
    assert "Row by Row" not in plan_nodes(connection, thrice, FORCED)[0]
    assert 100 < pages_read(thrice) <= pages_read(once) + 10
