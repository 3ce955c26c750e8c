"""Stock PostgreSQL as the judge of join_accel's answers.

    nodes = assert_same(connection, "select ...", node="AccelHashJoin")
    assert nodes[0]["Join Type"] == "Left"

Everything here works inside a transaction too, and leaves the settings as they were.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.pq.abc import PGresult

from support.cluster import Connection, Settings

Row = tuple[str | None, ...]
PlanNode = dict[str, Any]

UNCHANGED: Settings = {}
OFF: Settings = {"join_accel.enabled": "off"}
ON: Settings = {"join_accel.enabled": "on", "join_accel.force": "off"}
FORCED: Settings = {"join_accel.enabled": "on", "join_accel.force": "on"}
HASH_JOINS: Settings = {"enable_mergejoin": "off", "enable_nestloop": "off"}
SMALL_MEMORY: Settings = {"work_mem": "64kB"}
PARALLEL: Settings = {
    "max_parallel_workers_per_gather": 2,
    "min_parallel_table_scan_size": 0,
    "parallel_setup_cost": 0,
    "parallel_tuple_cost": 0,
}
TEAMS: dict[str, Settings] = {
    "everyone": PARALLEL,
    "workers_only": {**PARALLEL, "parallel_leader_participation": "off"},
    "leader_only": {**PARALLEL, "max_parallel_workers": 0},
}

ROWS_SHOWN = 5


@dataclass(frozen=True)
class Outcome:
    """A statement's rows as the server prints them, in any order, or its error."""

    rows: Counter[Row] = field(default_factory=Counter)
    column_types: tuple[int, ...] = ()
    sqlstate: str | None = None
    message: str = field(default="", compare=False)

    def __str__(self) -> str:
        if self.sqlstate:
            return f"error {self.sqlstate}: {self.message}"
        return f"{self.rows.total()} rows of types {self.column_types}"


def set_all(connection: Connection, settings: Settings) -> None:
    for name, value in settings.items():
        connection.execute("select set_config(%s, %s, false)", [name, str(value)])


@contextmanager
def applied(connection: Connection, settings: Settings) -> Iterator[None]:
    """Changes settings for the length of the block."""
    previous = {
        name: connection.execute("select current_setting(%s)", [name]).fetchall()[0][0]
        for name in settings
    }
    set_all(connection, settings)
    try:
        yield
    finally:
        usable = (TransactionStatus.IDLE, TransactionStatus.INTRANS)
        if connection.info.transaction_status in usable:
            set_all(connection, previous)


def collect_notices(connection: Connection) -> list[str]:
    """The list grows by the text of each notice that the connection gets from now."""
    notices: list[str] = []
    connection.add_notice_handler(lambda n: notices.append(n.message_primary or ""))
    return notices


def savepoint(connection: Connection) -> AbstractContextManager[object]:
    """Keeps an error from ending the transaction, if one is open."""
    if connection.info.transaction_status == TransactionStatus.INTRANS:
        return connection.transaction()
    return nullcontext()


def outcome(
    connection: Connection, query: str, settings: Settings = UNCHANGED
) -> Outcome:
    """Runs statements, for the last one's outcome.  A lost connection raises."""
    with applied(connection, settings):
        try:
            with savepoint(connection):
                cursor = connection.execute(query.encode())
        except psycopg.Error as error:
            if connection.broken or error.sqlstate is None:
                raise
            return Outcome(sqlstate=error.sqlstate, message=str(error))
    while cursor.nextset():
        pass
    result = cursor.pgresult
    assert result is not None
    fields = range(result.nfields)
    columns = [column_as_text(result, field) for field in fields]
    rows = zip(*columns, strict=True) if columns else [()] * result.ntuples
    return Outcome(Counter(rows), tuple(map(result.ftype, fields)))


def column_as_text(result: PGresult, field: int) -> list[str | None]:
    values = map(result.get_value, range(result.ntuples), repeat(field))
    return [v if v is None else v.decode("utf-8", "backslashreplace") for v in values]


def difference(stock: Outcome, ours: Outcome) -> str:
    lines = [f"stock:      {stock}", f"join_accel: {ours}"]
    if not stock.sqlstate and not ours.sqlstate:
        missing, extra = stock.rows - ours.rows, ours.rows - stock.rows
        for label, rows in (("missing", missing), ("extra", extra)):
            for row, count in rows.most_common(ROWS_SHOWN):
                lines.append(f"{label} {count} x {str(row)[:200]}")
    return "\n".join(lines)


def plan_nodes(
    connection: Connection,
    query: str,
    settings: Settings = UNCHANGED,
    *,
    analyze: bool = True,
) -> list[PlanNode]:
    """The nodes of EXPLAIN's JSON, parents first."""
    options = "analyze, timing off, format json" if analyze else "format json"
    with applied(connection, settings), savepoint(connection):
        rows = connection.execute(f"explain ({options}) {query}".encode()).fetchall()
    return list(walk(rows[0][0][0]["Plan"]))


def walk(node: PlanNode) -> Iterator[PlanNode]:
    yield node
    for child in node.get("Plans", []):
        yield from walk(child)


def provider(node: PlanNode) -> str:
    return str(node.get("Custom Plan Provider", ""))


def assert_ran(
    connection: Connection,
    query: str,
    node: str,
    settings: Settings = FORCED,
    *,
    analyze: bool = True,
) -> list[PlanNode]:
    """Returns the nodes of that name that ran (without analyze: that were planned)."""
    nodes = plan_nodes(connection, query, settings, analyze=analyze)
    found = [
        n for n in nodes if provider(n) == node and (not analyze or n["Actual Loops"])
    ]
    names = [provider(n) or n["Node Type"] for n in nodes]
    assert found, f"{node} did not run in {names}:\n{query}"
    return found


def assert_same(
    connection: Connection,
    query: str,
    node: str | None = None,
    settings: Settings = UNCHANGED,
    *,
    sqlstate: str | None = None,
) -> list[PlanNode]:
    """Compares a query off and forced, both under the settings, which may unforce it.

    Stock must succeed, or raise the given SQLSTATE, so that a mistyped query cannot
    pass.  If a node is named, it must run; those that did are returned.
    """
    accelerated = {**FORCED, **settings}
    stock = outcome(connection, query, {**settings, **OFF})
    assert stock.sqlstate == sqlstate, f"stock gave {stock}:\n{query}"
    ours = outcome(connection, query, accelerated)
    assert ours == stock, f"{query}\nwith {accelerated}\n{difference(stock, ours)}"
    if node is None:
        return []
    return assert_ran(connection, query, node, accelerated, analyze=sqlstate is None)


def assert_same_order(
    connection: Connection, query: str, node: str, settings: Settings = UNCHANGED
) -> list[PlanNode]:
    """Like assert_same, for a query that leaves no doubt about the order of rows."""

    def rows(own: Settings) -> list[Row]:
        with applied(connection, own):
            result = connection.execute(query.encode()).pgresult
        assert result is not None
        columns = (column_as_text(result, field) for field in range(result.nfields))
        return list(zip(*columns, strict=True))

    accelerated = {**FORCED, **settings}
    stock, ours = rows({**settings, **OFF}), rows(accelerated)
    wrong = (pair for pair in zip(stock, ours, strict=False) if pair[0] != pair[1])
    assert (len(ours), next(wrong, None)) == (len(stock), None), query
    return assert_ran(connection, query, node, accelerated)
