"""Each kind of declined work has a reason, in a notice and in EXPLAIN (ACCEL)."""

import re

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


@pytest.mark.parametrize(
    "query",
    [
        "select from small where id not in (table small)",
        "select (select y.id from small y where y.id = x.id) from small x",
    ],
)
def test_cheap_subquery_comes_with_figures(connection, query):
    ((notice, figures),) = notices_of(connection, query).items()
    assert re.search("declined the subquery .* estimated to be cheaper", notice)
    assert "join_accel.min_cost is 500" in figures


@pytest.mark.parametrize(
    ("switch", "query", "reason"),
    [
        ("", "select from large where random() < 0.5", "scan of large: it calls a vol"),
        (
            "",
            "select xmin from large where id > 7",
            "scan of large: it reads the whole",
        ),
        ("", "table large", "scan of large: most of its rows go"),
        ("", "select from large where 9 / id > 0 limit 30000", "the query may stop"),
        ("", "select id from large order by -id limit 5", "sort: PostgreSQL's heap"),
        (
            "",
            "select exists (select from large b where b.id = a.id + 1 and b.id > a.id)"
            " from large a",
            "cannot raise an error",
        ),
        ("scan", "select from large where id > 7", "enable_scan is off"),
        ("writes", "delete from large where id > 7", "enable_writes is off"),
        ("sort", "select id from large order by id", "enable_sort is off"),
        ("window", "select count(*) over () from large", "enable_window is off"),
        ("set_op", "table large except table small", "enable_set_op is off"),
        ("set_op", "table large union table small", "enable_set_op is off"),
    ],
)
def test_reason(connection, switch, query, reason):
    if switch:
        connection.execute(f"set join_accel.enable_{switch} = off")
    assert reason in "".join(notices_of(connection, query))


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


def test_explain_option_leaves_out_a_folded_function(cluster, connection):
    if cluster.major_version < 18:
        pytest.skip("extensions can add options to EXPLAIN from 18")
    connection.execute("""create function pg_temp.folded() returns bigint immutable
        language plpgsql as 'begin return (select count(*) from small); end'""")
    plan = connection.execute("explain (accel, costs off) select pg_temp.folded()")
    assert plan.fetchall() == [("Result",)]
