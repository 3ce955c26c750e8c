"""Reads the JSON form of EXPLAIN."""

import re
from collections.abc import Iterator
from typing import Any

Node = dict[str, Any]


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.get("Plans", []):
        yield from walk(child)


def is_accelerated(node: Node) -> bool:
    return str(node.get("Custom Plan Provider", "")).startswith("Accel")


def is_gather(node: Node) -> bool:
    return str(node["Node Type"]).startswith("Gather")


def has_accelerated_join(plan: Node) -> bool:
    return any(
        is_accelerated(node) and node["Custom Plan Provider"].endswith("Join")
        for node in walk(plan)
    )


def share_outside(analyzed: dict[str, Any]) -> float:
    """The part of the execution time that was not spent in Accel nodes."""
    inside = _time_inside(analyzed["Plan"], processes=1)
    return min(max(1 - inside / float(analyzed["Execution Time"]), 0), 1)


def _time_inside(node: Node, processes: float) -> float:
    """A node's time includes its children's: take theirs off their callers'."""
    total = _elapsed(node, processes) if is_accelerated(node) else 0
    for child in node.get("Plans", []):
        relationship = child.get("Parent Relationship")
        sharing = processes
        if is_gather(node) and relationship == "Outer":
            sharing = max(child["Actual Loops"] / max(node["Actual Loops"], 1), 1)
        caller = (
            _caller_of_initplan(child, node) if relationship == "InitPlan" else node
        )
        if is_accelerated(caller):
            total -= _elapsed(child, sharing)
        total += _time_inside(child, sharing)
    return total


def _elapsed(node: Node, processes: float) -> float:
    return float(node.get("Actual Total Time", 0) * node["Actual Loops"] / processes)


def _caller_of_initplan(initplan: Node, owner: Node) -> Node:
    """An InitPlan hangs on the top of its query, but runs where it is first needed."""
    name = initplan["Subplan Name"]
    if name.startswith("CTE "):
        scans = (n for n in walk(owner) if n.get("CTE Name") == name[len("CTE ") :])
        return next(scans, owner)
    # "InitPlan 1 (returns $0)" before PostgreSQL 17, "InitPlan 1" since.
    references = re.findall(r"\$\d+", name) or [name]
    mention = re.compile("|".join(re.escape(text) + r"\b" for text in references))
    for node in walk(owner):
        own = [v for k, v in node.items() if k not in ("Plans", "Subplan Name")]
        if mention.search(str(own)):
            return node
    return owner
