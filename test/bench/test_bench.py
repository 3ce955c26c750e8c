"""The benchmarks read their files as the format says, and leave the data alone."""

from bench.paths import WORKLOAD_DIRECTORY
from bench.postgres import Session
from bench.workload_data import data_sets, scaled
from support.sqlfile import read_sql


def test_statements_among_queries_are_for_the_later_ones():
    reports = read_sql(WORKLOAD_DIRECTORY / "app" / "reports.sql")
    assert reports.query("bucket_month").session_setup == ()
    assert reports.query("rls_events").session_setup == ("set role saas_app",)
    assert reports.query("rls_events").settings["app.tenant_id"] == "1"

    few_keys = read_sql(WORKLOAD_DIRECTORY / "never_slower" / "few_keys.sql")
    assert few_keys.queries[0].session_setup[0].startswith("create temp table")


def test_files_of_one_schema_share_a_load():
    names = ["app/short", "app/writes", "joins"]
    files = {name: read_sql(WORKLOAD_DIRECTORY / f"{name}.sql") for name in names}
    app, joins = data_sets(files, scale=1)
    assert [list(app.workloads), list(joins.workloads)] == [names[:2], names[2:]]
    assert sum(s.startswith("create table users ") for s in app.setup) == 1


def test_scaling_changes_only_sizes_and_time_steps():
    template = "g * 104729 % {}, g % 1000, 10000.0, g * interval '21 s'{}"
    assert scaled(template.format(20000, ""), 10) == template.format(200000, " / 10")


def test_writes_are_rolled_back(connection):
    session = Session(connection, {}, ["create temp table t as select 1 as k"])
    for _ in range(2):
        assert session.run("update t set k = k + 1 returning k", 60)[1] == [(2,)]
        assert session.run("delete from t", 60)[1] == [(1,)]
