"""Each kind of declined work has a reason, in a notice and in EXPLAIN (ACCEL)."""

import pytest

from test.helpers.collations import has_icu


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table small as select generate_series(1, 100) id;
            create table large as select generate_series(1, 100000) id; analyze""")


def notices_of(connection, query):
    notices = {}
    connection.add_notice_handler(
        lambda n: notices.update({n.message_primary: n.message_detail})
    )
    connection.execute(f"set join_accel.log_declined = on; explain {query}")
    return notices


@pytest.mark.parametrize(
    ("what", "query"),
    [
        ("the join of a with b", "select from small a join small b using (id)"),
        ("the aggregation", "select count(*) from small"),
        ("the DISTINCT", "select distinct id from small"),
        ("the sort", "select id from small order by id"),
        ("the window", "select count(*) over () from small"),
        ("the set operation", "table small except table small"),
        ("the set operation", "table small union table small"),
    ],
)
def test_cheaper_comes_with_figures(connection, what, query):
    reason = f"join_accel declined {what}: PostgreSQL's plan is estimated to be cheaper"
    assert "join_accel.min_cost is 500" in notices_of(connection, query)[reason]


def test_grouping_over_partitions_is_no_set_operation(connection):
    connection.execute("""create temp table p (a int) partition by list (a);
        create temp table p1 partition of p for values in (1);
        create temp table p2 partition of p default""")
    notices = "".join(notices_of(connection, "select a + 1 from p group by 1"))
    assert "the aggregation" in notices
    assert "set operation" not in notices


def test_equality_is_not_denied(connection):
    if not has_icu(connection):
        pytest.skip("needs a nondeterministic collation")
    connection.execute("""
        create collation blind (provider = icu, locale = 'und', deterministic = false);
        create temp table n as select id::text::name collate blind n from large;
        analyze n; set enable_mergejoin = off""")
    notices = "".join(notices_of(connection, "select from n a join n b using (n)"))
    assert "does not agree with its equality" in notices


def test_explain_option(cluster, connection):
    if cluster.major_version < 18:
        pytest.skip("extensions can add options to EXPLAIN from 18")
    query = "select sum(id + random()) from large"
    reason = "the aggregation: it calls a volatile function"

    def explain(options):
        return [line for (line,) in connection.execute(f"explain ({options}) {query}")]

    assert explain("accel") == [*explain("accel off"), f"Declined: {reason}"]
    assert explain("accel, analyze, format json")[0][0]["Declined"] == [reason]
    assert connection.execute("show join_accel.log_declined").fetchall() == [("off",)]
