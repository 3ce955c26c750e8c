"""Cases in which a kernel's shortcut does not hold, or costs more than it saves."""

import pytest

from test.helpers.oracle import FORCED, OFF, assert_same, outcome, plan_nodes


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table t as select g i, g % 7 k, 'k' || g s,
                    timestamptz '2024-03-01 00:00+0' + g * interval '1 hour' ts
                from generate_series(-400, 1200) g;
            create table zones as select unnest('{America/New_York, Europe/Berlin,
                Asia/Kathmandu, Australia/Lord_Howe, Pacific/Apia, America/St_Johns,
                Africa/Cairo}'::text[]) as name;
            create table documents as select n,
                    (select jsonb_object_agg('k' || g, case g % 3 when 0 then '[1]'
                        when 1 then to_jsonb(repeat('x', g % 5)) else to_jsonb(g) end)
                    from generate_series(1, n) g) as object,
                    (select jsonb_agg(case g % 2 when 0 then to_jsonb(g)
                        else to_jsonb('k' || g) end)
                    from generate_series(1, n) g) as list
                from unnest('{1, 16, 17, 31, 32, 33, 64, 65, 1000}'::int[]) n;
            analyze""")


@pytest.mark.parametrize("zone", ["UTC+3", "<UTC>-5:30", "Etc/UTC7", "UTC", "CET"])
@pytest.mark.parametrize("name", ["UTC", "utc", "Etc/UTC"])
def test_session_zone_may_define_an_abbreviation(connection, zone, name):
    """From PostgreSQL 18 on, it goes before any other meaning of the name."""
    query = f"""select ts at time zone '{name}', ts::timestamp at time zone '{name}',
        date_trunc('day', ts, '{name}') from t"""
    assert_same(connection, query, "AccelScan", {"timezone": zone})


def test_instants_against_lists_of_local_times(connection):
    local = "'{2024-03-10 02:30, 2024-03-10 03:00, 2024-03-20}'::timestamp[]"
    query = f"""select ts = any ({local}), ts < all ({local}),
        ts::timestamp = any ({local}::timestamptz[]),
        ts - '2024-03-01' in ('24 hours', '1 month') from t"""
    assert_same(connection, query, "AccelScan", {"timezone": "America/New_York"})


def test_more_zones_than_are_remembered(connection):
    query = """select name, (select sum(extract(epoch from ts at time zone name))
        from t where k <> n) from zones, generate_series(1, 3) n"""
    assert_same(connection, query, "AccelScan")


@pytest.mark.parametrize("size", [1, 16, 17, 31, 32, 33, 64, 65, 1000])
def test_large_containers_are_searched(connection, size):
    document = f"(select {{}} from documents where n = {size})"
    pairs, items = document.format("object"), document.format("list")
    query = f"""select i, {pairs} -> s, {pairs} ->> s, {pairs} ? s, {items} -> i,
        {items} ? s, {pairs} @> ('{{"' || s || '": ' || i || '}}')::jsonb from t"""
    assert_same(connection, query, "AccelScan")


def test_least_needs_no_permission(connection):
    with connection.transaction(force_rollback=True):
        connection.execute("""create role chooser; grant select on t to chooser;
            revoke execute on function int4gt, int4lt from public; set role chooser""")
        query = "select least(i, k), greatest(i, k) from t"
        assert_same(connection, query, "AccelScan")
        assert outcome(connection, "select i > k from t", OFF).sqlstate == "42501"


def test_replaced_subquery_is_not_row_by_row(connection):
    query = "select i from t where i > (select max(k) from t u where u.s = t.s)"
    nodes = plan_nodes(connection, query, FORCED)
    applies = [n for n in nodes if n.get("Custom Plan Provider") == "AccelApply"]
    assert applies
    assert not any("Row by Row" in node for node in applies)
