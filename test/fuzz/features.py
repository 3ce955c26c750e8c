"""What a run must reach in its plans, or it has proved too little."""

import re
from collections.abc import Iterator

from test.fuzz.reports import MAX_TOP_N
from test.helpers.oracle import PlanNode, provider

LABELS = {
    "Join Type": [
        "Inner",
        "Left",
        "Right",
        "Full",
        "Semi",
        "Anti",
        "Right Semi",
        "Right Anti",
        "Null-Aware Anti",
        "Mark",
        "Subquery",
        "Lateral",
        "Left Lateral",
    ],
    "Method Taken": ["Calls", "Unnested Plan"],
    "Pairs": ["All"],
    "Table Kind": ["Direct", "Hash"],
    "IN Strategy": ["Range", "Bitmap", "Branchless", "Hash"],
    "Build": ["Private", "Shared"],
    "Partial Mode": ["Partial"],
    "Groups": ["Shared"],
    "Distribution": ["Colocated", "Broadcast"],
    "Command": ["Intersect", "Intersect All", "Except", "Except All"],
}
COUNTERS = {
    "Spilled": [
        "AccelHashJoin",
        "AccelAggregate",
        "AccelSort",
        "AccelWindow",
        "AccelSetOp",
    ],
    "Rows Removed by Join Filter": ["AccelHashJoin"],
    "Rows Removed by Runtime Filter": ["AccelScan"],
    "Pages Skipped by Index": ["AccelScan"],
    "Pages from Cache": ["AccelScan"],
    "Pages Skipped by Range": ["AccelScan"],
    "Hashed Arms": ["AccelHashJoin"],
    "Range Cond": ["AccelHashJoin"],
    "Rows Searched": ["AccelHashJoin"],
    "Rows Already Changed": ["AccelHashJoin"],
    "SubPlan Calls": ["AccelMarkJoin"],
    "Rows Withheld from Sort": ["AccelScan"],
    "Grouping Sets": ["AccelAggregate"],
    "Rows Kept": ["AccelSort"],
    "Ranks Kept": ["AccelSort"],
    "Dense Ranks Kept": ["AccelSort"],
    "For Each": ["AccelSort"],
}
WITHOUT_KERNEL = re.compile(r"PARTIAL (bit_\w+|regr_count|total)\(")
REQUIRED = {
    "AccelScan",
    "AccelHashJoin",
    "AccelAggregate",
    "AccelMarkJoin",
    "AccelApply",
    "AccelCteScan",
    "AccelSubqueryScan",
    "AccelSort",
    "AccelWindow",
    "AccelSetOp",
    "a quota under a LIMIT",
    "a hashed UNION",
    "an aggregate without a kernel in workers",
    "a null-safe key",
    "cached pages in an old snapshot",
    *(
        f"a join under {command}"
        for command in ("Update", "Delete", "Merge", "LockRows")
    ),
    *(f"{label}: {value}" for label, values in LABELS.items() for value in values),
    *(f"{label} in {node}" for label, nodes in COUNTERS.items() for node in nodes),
}


def changes(node: PlanNode) -> str | None:
    return "LockRows" if node["Node Type"] == "LockRows" else node.get("Operation")


def is_union(node: PlanNode) -> bool:
    """A DISTINCT over a UNION ALL looks the same."""
    return (
        provider(node) == "AccelAggregate"
        and node["Plans"][-1]["Node Type"] == "Append"
        and node.get("Output") == node.get("Group Key")
    )


def features_of(plan: list[PlanNode], *, has_old_snapshot: bool) -> Iterator[str]:
    for node in plan:
        name = provider(node)
        if any(
            provider(child) == "AccelHashJoin" for child in node.get("Plans", [])
        ) and (command := changes(node)):
            yield f"a join under {command}"
        if not name or not node["Actual Loops"]:
            continue
        yield name
        if has_old_snapshot and node.get("Pages from Cache"):
            yield "cached pages in an old snapshot"
        if "IS DISTINCT FROM" in node.get("Hash Cond", ""):
            yield "a null-safe key"
        if node.get("Rows Kept", 0) > MAX_TOP_N:
            yield "a quota under a LIMIT"
        if is_union(node):
            yield "a hashed UNION"
        if node.get("Workers") and WITHOUT_KERNEL.search(str(node.get("Output"))):
            yield "an aggregate without a kernel in workers"
        for label in LABELS:
            values = node.get(label, [])
            for value in values if isinstance(values, list) else [values]:
                yield f"{label}: {value}"
        yield from (f"{label} in {name}" for label in COUNTERS if node.get(label))
