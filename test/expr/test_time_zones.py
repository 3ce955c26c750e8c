"""Dates against instants, where a zone's offset changes at midnight or by a day."""

import pytest

from test.helpers.oracle import FORCED, OFF, assert_same, outcome

ZONES = ["UTC", "America/Sao_Paulo", "Pacific/Apia", "Asia/Kathmandu", "<-1345>+13:45"]


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table moments as
                select date '2011-10-01' + g / 48 d,
                    timestamptz '2011-09-30 12:00+0' + g * interval '30 min' ts
                from generate_series(0, 9000) g
                union all select d, d::timestamp at time zone 'UTC'
                from unnest('{1800-01-01, 1892-07-04, 0044-03-15 BC, 2101-06-18,
                    4714-11-26 BC, 294276-12-30, infinity, -infinity}'::date[]) d;
            create table extremes as select d, ts
                from unnest('{4714-11-24 BC, 294277-01-01, infinity}'::date[]) d,
                    unnest('{4714-11-24 00:00+0 BC, 294276-12-31 23:59:59+0, infinity,
                        -infinity}'::timestamptz[]) ts""")


@pytest.mark.parametrize("zone", ZONES)
def test_same_as_stock(connection, zone):
    settings = {"timezone": zone}
    tests = "d, ts, d < ts, d = ts, ts <= d, d > now(), ts < date '2011-12-30'"
    casts = "ts::date, d::timestamptz"
    assert_same(
        connection, f"select {tests}, {casts} from moments", "AccelScan", settings
    )
    assert_same(connection, f"select {tests} from extremes", "AccelScan", settings)


def test_prepared_statement_follows_the_zone(connection):
    query = "select ts::date, count(*) from moments where d < ts group by 1"
    outcome(connection, f"prepare q as {query}; execute q", FORCED)
    for zone in ZONES:
        stock = outcome(connection, query, OFF | {"timezone": zone})
        assert outcome(connection, "execute q", FORCED | {"timezone": zone}) == stock
