"""Where stock streams rows, it may need few of them, no file and no worker."""

import pytest

from test.helpers.oracle import OFF, ON, assert_same, outcome, plan_nodes, provider

GROUPS = "select s, sum(1 / (s - 9000)) total from events group by s"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table events as select id, id / 40 s, md5(id::text) t
                from generate_series(1, 400000) id;
            create unique index on events (id);
            create index on events (s);
            create table documents as select id, repeat(md5(id::text), 300) body
                from generate_series(1, 3000) id;
            create unique index on documents (id)""")
        connection.execute("vacuum analyze")


@pytest.mark.parametrize(
    "statement",
    [
        f"do $$ declare x record; begin {GROUPS} order by s into x; end $$; select 1",
        f"""do $$ declare x record; begin
            for x in {GROUPS} order by s loop exit; end loop; end $$; select 1""",
        f"with g as materialized ({GROUPS}) select exists (select from g)",
        f"with g as materialized ({GROUPS}) select count(*) from (table g limit 5) z",
        """select * from (select s, sum(1 / (s - 9000)),
           row_number() over (order by s) n from events group by s) z where n <= 5""",
        """select 5 > any
           (select s from events group by s having sum(1 / (s - 9000)) <> 7)""",
    ],
)
@pytest.mark.parametrize("force", ["on", "off"])
def test_consumer_that_stops_unannounced(connection, statement, force):
    settings = {
        "join_accel.force": force,
        "enable_hashagg": "off",
        "enable_sort": "off",
        "max_parallel_workers_per_gather": 0,
    }
    assert_same(connection, statement, settings=settings)


def test_the_same_groups_raise_when_all_are_read(connection):
    assert_same(connection, GROUPS, "AccelAggregate", sqlstate="22012")


@pytest.mark.parametrize(
    "query",
    [
        "select max(m) from (select id, max(t) m from events group by id) z",
        "select max(a.t), sum(b.s) from events a join events b using (id)",
    ],
)
def test_no_file_under_a_tight_limit(connection, query):
    settings = {
        "work_mem": "1MB",
        "enable_hashagg": "off",
        "enable_hashjoin": "off",
        "max_parallel_workers_per_gather": 0,
    }
    assert_same(connection, query, settings=ON | settings | {"temp_file_limit": 64})


def test_no_file_for_a_subquery_under_a_tight_limit(connection):
    query = """select max(t) from events o
        where id < 0 or s not in (select s from events i where i.id = o.id)"""
    settings = ON | {"work_mem": "64kB", "max_parallel_workers_per_gather": 0}
    assert_same(connection, query, "AccelMarkJoin", settings)
    assert_same(connection, query, settings=settings | {"temp_file_limit": 0})


def test_no_worker_starts_under_a_false_condition(connection):
    query = "select s, max(t) from events where current_user = 'x' group by s"
    settings = {"parallel_setup_cost": 100, "parallel_tuple_cost": 10}

    def launched(flags):
        nodes = plan_nodes(connection, query, settings | flags)
        return sum(node.get("Workers Launched", 0) for node in nodes)

    assert launched(ON) <= launched(OFF)
    assert outcome(connection, query, ON) == outcome(connection, query, OFF)


def test_long_value_is_unpacked_only_for_a_row_with_a_partner(connection):
    query = """select count(d.id) from events e left join documents d
        on d.id = e.id + 0 and body like '%abc%' where e.id * 0 = 0 and e.s * 0 = 0"""
    settings = ON | {
        "max_parallel_workers_per_gather": 0,
        "random_page_cost": 1.1,
        "enable_material": "off",
    }
    (join,) = assert_same(connection, query, "AccelHashJoin", settings)
    assert "body" in join["Join Filter"]
    scans = [n for n in plan_nodes(connection, query, settings) if provider(n)]
    assert not any("body" in node.get("Filter", "") for node in scans)
