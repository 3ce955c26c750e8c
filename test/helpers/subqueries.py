"""Which subqueries a plan runs as joins, and what is said of the others."""

from support.cluster import Connection, Settings
from test.helpers.oracle import FORCED, PlanNode, collect_notices, plan_nodes

ANTI = "Null-Aware Anti"
MARK = "Mark"


def joins(
    connection: Connection,
    query: str,
    settings: Settings = FORCED,
    *,
    analyze: bool = True,
) -> list[PlanNode]:
    """The null-aware and mark joins of a plan; with analyze, those that ran."""
    return [
        node
        for node in plan_nodes(connection, query, settings, analyze=analyze)
        if node.get("Join Type") in (ANTI, MARK) and node.get("Actual Loops", 1)
    ]


def notices(
    connection: Connection, query: str, settings: Settings = FORCED
) -> list[str]:
    messages = collect_notices(connection)
    logged = {**settings, "join_accel.log_declined": "on"}
    plan_nodes(connection, query, logged, analyze=False)
    return [message for message in messages if "subquery" in message]
