"""A bounded Sort is spared rows, and returns the same ones in the same order."""

import pytest

from test.helpers.oracle import assert_same

KEYS = [
    "n",
    "n / 100",
    "(n / 7.0)::numeric(9, 2)",
    "trim_scale(n / 8.0) * 10.0 ^ (n % 30)",
    "case when n % 50 = 0 then 'NaN' else n::float8 end",
    "n::text",
    "repeat(n::text, abs(n) % 70)",
    "date '2000-01-01' + n",
    "n::oid",
]


@pytest.fixture(scope="module", autouse=True)
def table(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            select setseed(0);
            create table t as
            select id, case when random() < 0.99
                then (random() * 2000)::int - 1000 end n
            from generate_series(1, 3000) id""")


def withheld(connection, query):
    (scan,) = assert_same(connection, query, "AccelScan")
    return scan.get("Rows Withheld from Sort", 0)


@pytest.mark.parametrize("key", KEYS)
def test_first_rows(connection, key):
    for order in ("", "desc", "nulls first", "desc nulls last"):
        query = (
            f"select array(select id from t order by {key} {order}, id desc"
            f" limit 40 offset 5)"
        )
        assert withheld(connection, query) > 1000


def test_ties_are_all_kept(connection):
    query = "select id from t order by n / 100 fetch first 3 rows with ties"
    assert withheld(connection, query) == 0


def test_bound_changes_at_a_rescan(connection):
    query = """select array(select id from t order by n, id limit o)
               from unnest('{5, 0, 50, null, 2}'::int[]) o"""
    assert withheld(connection, query) > 0
