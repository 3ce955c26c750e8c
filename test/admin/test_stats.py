"""join_accel_stats counts over all sessions of each database."""

import time

import psycopg
import pytest
from psycopg.rows import dict_row

from test.helpers.oracle import ON, PARALLEL, SMALL_MEMORY, outcome

NROWS = 100000
REPORT = "select count(*) from t a join t b using (id)"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(f"""create extension join_accel;
            create table t as select generate_series(1, {NROWS}) id; analyze t""")


@pytest.fixture
def stats(cluster, database):
    """Reads this database's row, from a session of its own."""
    with cluster.connect(database, row_factory=dict_row) as watcher:
        watcher.execute("set join_accel.enabled = off; select join_accel_stats_reset()")
        query = "select * from join_accel_stats where datname = current_database()"
        yield lambda: watcher.execute(query).fetchone()


@pytest.mark.parametrize("settings", [ON, ON | PARALLEL], ids=["serial", "parallel"])
def test_statement_counts_once(connection, stats, settings):
    outcome(connection, "select sum(id) from t", settings)
    assert (stats()["accelerated"], stats()["rows_scanned"]) == (1, NROWS)
    assert stats()["spills"] == 0


def test_each_execution_counts_and_explain_does_not(connection, stats):
    connection.execute(
        f"prepare p as {REPORT}; execute p; execute p; explain execute p"
    )
    assert stats()["accelerated"] == 2


def test_statement_of_a_function_in_a_worker(cluster, connection, stats):
    connection.execute("""create function total() returns bigint stable parallel safe
        language plpgsql as 'begin return (select sum(id) from t); end'""")
    name = (
        "debug_parallel_query" if cluster.major_version > 15 else "force_parallel_mode"
    )
    outcome(connection, "select total()", {name: "on"} | PARALLEL)
    assert stats()["accelerated"] == 1


def test_spills(connection, stats):
    outcome(connection, REPORT, SMALL_MEMORY)
    assert stats()["spills"] == 1
    assert stats()["spilled_bytes"] > NROWS


@pytest.mark.parametrize(
    ("column", "query", "settings"),
    [
        ("volatile", "select from t where random() < 0 group by id + random()", {}),
        ("switched_off", "select count(*) from t", {"join_accel.enable_aggregate": 0}),
        (
            "switched_off",
            "select from t where id not in (select id + 0 from t)",
            {"join_accel.enable_null_aware": 0, "join_accel.enable_scan": 0},
        ),
        ("volatile", "select from t where random() < 0", {}),
        ("switched_off", "table t order by id", {"join_accel.enable_sort": 0}),
        ("early_stop", "select from t where 9 / id > 0 limit 30000", {}),
        ("other", "select from t", {}),
    ],
)
def test_reasons(connection, stats, column, query, settings):
    outcome(connection, query, settings)
    assert (stats()[f"declined_{column}"], stats()["accelerated"]) == (1, 0)


def test_cheap_statements_arrive_by_the_end_of_the_session(cluster, database, stats):
    with cluster.connect(database) as connection:
        for _ in range(200):
            connection.execute("select 1")
        assert 0 < stats()["declined_cheap"] < 200
    deadline = time.monotonic() + 30
    while stats()["declined_cheap"] < 200 and time.monotonic() < deadline:
        time.sleep(0.01)
    assert stats()["declined_cheap"] == 200


def test_other_databases_have_their_own_rows(connection, stats):
    connection.execute(REPORT)
    query = "select accelerated from join_accel_stats where datname = 'template0'"
    assert connection.execute(query).fetchall() == [(0,)]


def test_anyone_reads_and_few_reset(connection, stats):
    before = stats()["stats_reset"]
    connection.execute("set role pg_monitor; table join_accel_stats")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute("select join_accel_stats_reset()")
    connection.execute("reset role; select join_accel_stats_reset()")
    assert stats()["stats_reset"] > before
