"""What a run must reach in its plans, or it has proved too little."""

from collections.abc import Iterator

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
}
COUNTERS = {
    "Spilled": ["AccelHashJoin", "AccelAggregate"],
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
}
REQUIRED = {
    "AccelScan",
    "AccelHashJoin",
    "AccelAggregate",
    "AccelMarkJoin",
    "AccelApply",
    "AccelCteScan",
    "AccelSubqueryScan",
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
        for label in LABELS:
            values = node.get(label, [])
            for value in values if isinstance(values, list) else [values]:
                yield f"{label}: {value}"
        yield from (f"{label} in {name}" for label in COUNTERS if node.get(label))
