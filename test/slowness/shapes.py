"""Names what a plan holds, to show what a run has reached."""

import re
from collections.abc import Iterator

from test.helpers.oracle import PlanNode, provider, walk
from test.slowness.work import is_ours

REQUIRED = {
    "AccelAggregate",
    "AccelApply, Join Type: Left Lateral",
    "AccelApply, Join Type: Subquery",
    "AccelApply, Method Taken: Calls",
    "AccelApply, Method Taken: Unnested Plan",
    "AccelCteScan",
    "AccelHashJoin",
    "AccelHashJoin with Hashed Arms",
    "AccelHashJoin with Range Cond",
    "AccelHashJoin, Method Taken: Hash Join",
    "AccelHashJoin, Method Taken: Nested Loop",
    "AccelScan",
    "AccelScan, Method Taken: Batch Scan",
    "AccelScan, Method Taken: Index Scan",
    "Bitmap Heap Scan",
    "CTE Scan",
    "Function Scan",
    "Index Only Scan",
    "Index Scan",
    "Limit",
    "Merge Join",
    "Nested Loop",
    "SubPlan",
    "our node under Limit",
    "our node under ModifyTable",
    "our node under LockRows",
    "our node never run",
}

WATCHED_PARENTS = ("Limit", "LockRows", "ModifyTable")

# A label whose value is in capitalized words names a choice that the node made.
CHOICE = re.compile(r"[A-Z][A-Za-z -]*")
COMMON_LABELS = {
    "Custom Plan Provider",
    "Node Type",
    "Parent Relationship",
    "Subplan Name",
}


def shapes_of(plan: PlanNode) -> Iterator[str]:
    for node in walk(plan):
        yield provider(node) or node["Node Type"]
        if node.get("Parent Relationship") == "SubPlan":
            yield "SubPlan"
        if node["Node Type"] in WATCHED_PARENTS and any(map(is_ours, walk(node))):
            yield f"our node under {node['Node Type']}"
        if is_ours(node):
            yield from _variants(node)


def _variants(node: PlanNode) -> Iterator[str]:
    for label, value in node.items():
        if (
            label not in COMMON_LABELS
            and isinstance(value, str)
            and CHOICE.fullmatch(value)
        ):
            yield f"{provider(node)}, {label}: {value}"
    for search in node.keys() & {"Hashed Arms", "Range Cond"}:
        yield f"{provider(node)} with {search}"
    if node.get("Actual Loops") == 0:
        yield "our node never run"
    if node.get("Actual Loops", 0) > 1:
        yield "our node run repeatedly"
    if node.get("Temp Written Blocks"):
        yield "our node with temporary files"
