"""Dates, instants and buckets, also where an offset changes at midnight or by a day."""

import pytest

from test.helpers.oracle import FORCED, OFF, ON, assert_same, outcome, set_all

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


UNITS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second"]
IN_SESSION_ZONE = [
    *(f"date_trunc('{unit}', ts)" for unit in UNITS),
    *(f"extract({field} from ts)" for field in ("day", "dow", "hour", "minute")),
    *(f"ts + interval '{step}'" for step in ("1 day", "-1 month", "1 day -90 min")),
    *("ts::date", "ts::timestamp", "local::timestamptz", "local < ts", "ts = local"),
    *("ts - interval '1 week'", "ts at time zone '{0}'", "local at time zone '{0}'"),
]

# Within a day and an hour of a zone's first and last changes, and of its largest ones.
AROUND_TRANSITIONS = """
    create temp table around as
    with weeks as (
        select week, extract(timezone from week + interval '168 hours')
                     - extract(timezone from week) as change
        from generate_series(timestamptz '1880-01-01+0', '2042-01-01+0', '168 h') week),
    changes as (select * from weeks where change <> 0),
    chosen as (
        (select week from changes order by week limit 2)
        union (select week from changes order by week desc limit 2)
        union (select week from changes order by abs(change) desc, week limit 2)),
    hours as (
        select hour from chosen,
            generate_series(week, week + interval '168 hours', '1 hour') hour
        where extract(timezone from hour)
            <> extract(timezone from hour - interval '1 h')
        union select '2024-03-10 07:00+0')
    select ts, (ts at time zone (hour::timestamp - (hour at time zone 'UTC'))) as local
    from hours, unnest('{-25 h, -24 h, -23 h, 0, 23 h, 24 h}'::interval[]) far,
        unnest('{-61 min, -1 h, -30 min, -1 us, 1 us, 0, 1 h}'::interval[]) near,
        lateral (select hour + far + near) as instant(ts)"""

SHARDS = 4


@pytest.mark.parametrize("shard", range(SHARDS))
def test_every_zone_around_its_transitions(connection, shard):
    listed = "select name from pg_timezone_names where name !~ '^posix' order by 1"
    zones = [name for (name,) in connection.execute(listed)]
    assert len(zones) > 300
    for zone in zones[shard::SHARDS]:
        set_all(connection, {"timezone": zone})
        connection.execute(f"drop table if exists around; {AROUND_TRANSITIONS}")
        values = ", ".join(IN_SESSION_ZONE).format(zone)
        query = f"select ts, {values}, date_trunc('day', ts, '{zone}') from around"
        assert_same(connection, query, "AccelScan")


def test_prepared_buckets_follow_the_zone(connection):
    query = """select date_trunc('day', ts), count(*),
                      to_char(date_trunc('hour', ts, 'UTC'), 'DD')
               from moments where isfinite(ts) group by 1, 3"""
    outcome(connection, f"prepare q as {query}; execute q", FORCED)
    for zone in ZONES:
        stock = outcome(connection, query, OFF | {"timezone": zone})
        assert outcome(connection, "execute q", FORCED | {"timezone": zone}) == stock


def test_buckets_are_grouped_by_us_although_each_row_seems_a_group(connection):
    connection.execute("""
        create temp table events as
            select timestamptz '2024-01-01' + g * interval '3 min' ts
            from generate_series(1, 200000) g;
        analyze events""")
    query = "select date_trunc('month', ts), count(*) from events group by 1 order by 1"
    (node,) = assert_same(connection, query, "AccelAggregate", ON)
    assert "Row by Row" not in node["Plans"][0]
