"""The oracle notices each kind of difference."""

import pytest

from test.helpers.oracle import assert_same, outcome

ENABLED = "current_setting('join_accel.enabled')::bool"


@pytest.mark.parametrize(
    "query",
    [
        f"select {ENABLED}",
        f"select 1 from generate_series(0, {ENABLED}::int)",
        f"select case when {ENABLED} then 1.0 else 1.00 end",
        f"select case when {ENABLED} then '' end",
        f"select 1 / (not {ENABLED})::int",
        "select mistyped",
    ],
    ids=["value", "duplicates", "scale", "null", "error", "invalid"],
)
def test_rejects(connection, query):
    with pytest.raises(AssertionError):
        assert_same(connection, query)


def test_rejects_a_plan_without_the_node(connection):
    with pytest.raises(AssertionError, match="did not run"):
        assert_same(connection, "select 1", "AccelScan")


def test_ignores_order(connection):
    assert_same(connection, f"values (true), (false) order by column1 = {ENABLED}")


def test_leaves_transaction_and_settings_intact(connection):
    with connection.transaction():
        assert_same(connection, "select 1 / 0", sqlstate="22012")
        assert outcome(connection, "show join_accel.force").rows == {("off",): 1}
