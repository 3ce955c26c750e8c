"""Scans that have stopped keep so few pins that buffers last as long as in stock."""

import pytest

from support.cluster import Cluster
from test.helpers.oracle import FORCED, ON, assert_ran, assert_same, outcome, set_all
from test.helpers.server import SETTINGS

TABLE = """table t as select id, repeat('x', 60) from generate_series(1, 100000) id;
           analyze t"""


def stopped_scans(connection, count):
    """Each stops on pages of its own, far enough in to have pinned ahead."""
    if connection.info.server_version >= 170000:
        count //= 4  # stock's scans pin ahead too, and must not run out themselves
    return " union all ".join(
        f"(select id from t where id > {3000 + 95000 // count * number} limit 1)"
        for number in range(count)
    )


@pytest.mark.parametrize(("buffers", "scans"), [(200, 60), (100, 95)])
def test_local_buffers(connection, buffers, scans):
    if connection.info.server_version // 10000 == 17:
        scans //= 4  # there a stock scan pins 16 local buffers, however few are left
    set_all(connection, {"temp_buffers": buffers})
    connection.execute(f"create temp {TABLE}")
    assert_same(connection, stopped_scans(connection, scans), "AccelScan")
    assert_same(connection, stopped_scans(connection, scans), settings=ON)


def test_few_shared_buffers():
    settings = SETTINGS | {"shared_buffers": 128, "synchronize_seqscans": "off"}
    with Cluster(settings) as cluster, cluster.connect() as connection:
        connection.execute(f"create {TABLE}")
        assert_same(connection, stopped_scans(connection, 100), "AccelScan")
        assert_same(connection, stopped_scans(connection, 100), settings=ON)


def test_an_error_returns_the_allowance(connection):
    connection.execute(f"create extension pg_buffercache; create {TABLE}")
    pins = """select (select count(*) from pg_buffercache where pinning_backends > 0
                  and relfilenode = pg_relation_filenode('t') and id > 0)
              from (select id from t where id > 50000 limit 1) x"""
    assert_ran(connection, pins, "AccelScan")
    before = outcome(connection, pins, FORCED)
    assert before.rows.keys() != {("1",)}
    for _ in range(20):
        failed = outcome(connection, "select sum(1 / (id - 50000)) from t", FORCED)
        assert failed.sqlstate == "22012"
    assert outcome(connection, pins, FORCED) == before
