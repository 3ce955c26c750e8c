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
    ],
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
    "SubPlan Calls": ["AccelMarkJoin"],
    "Rows Withheld from Sort": ["AccelScan"],
}
REQUIRED = {
    "AccelScan",
    "AccelHashJoin",
    "AccelAggregate",
    "AccelMarkJoin",
    *(f"{label}: {value}" for label, values in LABELS.items() for value in values),
    *(f"{label} in {node}" for label, nodes in COUNTERS.items() for node in nodes),
}


def features_of(plan: list[PlanNode]) -> Iterator[str]:
    for node in plan:
        name = provider(node)
        if not name or not node["Actual Loops"]:
            continue
        yield name
        for label in LABELS:
            values = node.get(label, [])
            for value in values if isinstance(values, list) else [values]:
                yield f"{label}: {value}"
        yield from (f"{label} in {name}" for label in COUNTERS if node.get(label))
