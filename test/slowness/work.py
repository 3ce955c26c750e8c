"""What a plan cost to run, from the counts of EXPLAIN (ANALYZE, BUFFERS) alone.

Plain counts would fail a right choice: reading a table in batches touches more rows
than many index lookups, and is quicker.  So each count is weighed by about the
nanoseconds that it takes.
"""

import json
from dataclasses import dataclass

from test.helpers.oracle import PlanNode, provider, walk

BUFFER = 200
BATCH_PAGE = 600  # a buffer, and checking and splitting all of its rows
ROW = 50
BATCH_ROW = 8  # or an index entry that only goes into a bitmap
TEMP_BLOCK = 4000
WORKER = 2_000_000


@dataclass(frozen=True)
class Work:
    buffers: int = 0
    batch_pages: int = 0
    rows: int = 0
    batch_rows: int = 0
    temp_blocks: int = 0
    workers: int = 0

    @property
    def weight(self) -> int:
        return (
            self.buffers * BUFFER
            + self.batch_pages * BATCH_PAGE
            + self.rows * ROW
            + self.batch_rows * BATCH_ROW
            + self.temp_blocks * TEMP_BLOCK
            + self.workers * WORKER
        )


def is_ours(node: PlanNode) -> bool:
    return provider(node).startswith("Accel")


def work_of(plan: PlanNode) -> Work:
    # A subplan is printed, with all of its counts, under each node that reads it.
    nodes = list({json.dumps(node): node for node in walk(plan)}.values())
    batch_scans = [node for node in nodes if is_ours(node) and "Relation Name" in node]
    batch_pages = min(sum(map(_own_buffers, batch_scans)), _buffers(plan))
    return Work(
        buffers=_buffers(plan) - batch_pages,
        batch_pages=batch_pages,
        rows=sum(_rows(node) for node in nodes if not _has_cheap_rows(node)),
        batch_rows=sum(_rows(node) for node in nodes if _has_cheap_rows(node)),
        temp_blocks=plan["Temp Read Blocks"] + plan["Temp Written Blocks"],
        workers=sum(n.get("Workers Planned", 0) * n["Actual Loops"] for n in nodes),
    )


def _has_cheap_rows(node: PlanNode) -> bool:
    if node["Node Type"] == "Append":  # it hands on the batches of its children
        return all(map(is_ours, node.get("Plans", [])))
    return is_ours(node) or node["Node Type"] == "Bitmap Index Scan"


def _buffers(node: PlanNode) -> int:
    """With those of the nodes below it."""
    kinds = ("Shared Hit", "Shared Read", "Local Hit", "Local Read")
    return sum(node[f"{kind} Blocks"] for kind in kinds)


def _own_buffers(node: PlanNode) -> int:
    return max(0, _buffers(node) - sum(map(_buffers, node.get("Plans", []))))


def _rows(node: PlanNode) -> int:
    """Those that it returned and those that it looked at and dropped."""
    removed = (count for key, count in node.items() if key.startswith("Rows Removed"))
    return int((node["Actual Rows"] + sum(removed)) * node["Actual Loops"])
