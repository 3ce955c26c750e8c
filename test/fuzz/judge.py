"""Runs a statement with and without join_accel, and says whether both agree."""

import json
import re
from dataclasses import dataclass
from enum import Enum

import psycopg
from psycopg.pq import TransactionStatus

from support.cluster import Cluster, Connection, Settings
from test.fuzz.history import TAKE_SNAPSHOT
from test.fuzz.queries import Risk, Statement
from test.helpers import oracle
from test.helpers.collations import portable
from test.helpers.oracle import OFF, Outcome, PlanNode

# The library stays loaded, so stock's side is what a user gets by turning it off.
STOCK: Settings = {**OFF, "max_parallel_workers_per_gather": 0}
OURS: Settings = {}
# VACUUM takes no row for all-visible whose commit is not yet flushed.
WRITER: Settings = {**STOCK, "synchronous_commit": "on"}

SHORT_MS = 100
OUR_TIMEOUT = "2s"
# A forced plan may be quadratic, and a machine busy.
SECOND_TIMEOUT = "100s"

DATA_EXCEPTION = "22"
CARDINALITY_VIOLATION = "21000"
QUERY_CANCELED = "57014"


class Verdict(Enum):
    SAME_ROWS = "same rows"
    BOTH_RAISE = "both raise"
    ONE_MAY_RAISE = "one plan raises, as it may"
    TOO_SLOW = "too slow to compare"
    REFUSED = "refused by stock"
    WRONG_ROWS = "wrong rows"
    NEW_ERROR = "new error"
    LOST_ERROR = "lost error"
    WARNING = "warning"
    CRASH = "crash"


COMPARED = (Verdict.SAME_ROWS, Verdict.BOTH_RAISE)
FAULTS = (
    Verdict.WRONG_ROWS,
    Verdict.NEW_ERROR,
    Verdict.LOST_ERROR,
    Verdict.WARNING,
    Verdict.CRASH,
)


@dataclass(frozen=True)
class Judgment:
    verdict: Verdict
    details: str = ""


def is_data_error(outcome: Outcome) -> bool:
    # Casting NaN to an integer counts as an unsupported feature.
    casts_nan = outcome.message.startswith("cannot convert")
    finds_second_row = outcome.sqlstate == CARDINALITY_VIOLATION
    return (
        casts_nan
        or finds_second_row
        or (outcome.sqlstate or "").startswith(DATA_EXCEPTION)
    )


def verdict_on(stock: Outcome, ours: Outcome, risk: Risk) -> Verdict:
    """Stock gave rows or a data error.  Which bad row comes first is open."""
    if ours.sqlstate and not is_data_error(ours):
        return Verdict.NEW_ERROR
    if stock.sqlstate and ours.sqlstate:
        return Verdict.BOTH_RAISE
    if not stock.sqlstate and not ours.sqlstate:
        return Verdict.SAME_ROWS if stock == ours else Verdict.WRONG_ROWS
    if risk is Risk.ANYWHERE or (risk is Risk.SKIPPED and stock.sqlstate):
        return Verdict.ONE_MAY_RAISE
    return Verdict.NEW_ERROR if ours.sqlstate else Verdict.LOST_ERROR


def insist(connection: Connection, command: str) -> None:
    """A timeout that fires as a statement ends cancels the next one instead."""
    try:
        connection.execute(command.encode())
    except psycopg.errors.QueryCanceled:
        connection.execute(command.encode())


def run(connection: Connection, script: str, timeout: str, start: str) -> Outcome:
    """Undoes what the script wrote.  `start` may begin a transaction."""
    limited = f"{start}set local statement_timeout = '{timeout}'; {script}"
    outcome = oracle.outcome(connection, limited)
    if connection.info.transaction_status != TransactionStatus.IDLE:
        insist(connection, "rollback")
    return outcome


def nodes_of(explained: Outcome) -> list[PlanNode]:
    ((text,),) = explained.rows
    # PostgreSQL puts a MERGE's counts into the list of its tables, which is no JSON.
    document = re.sub(r',\s*"Tuples \w+": \d+', "", text or "")
    return list(oracle.walk(json.loads(document)[0]["Plan"]))


def is_rescanned(parent: PlanNode, child: PlanNode) -> bool:
    role = child["Parent Relationship"]
    return role == "SubPlan" or (parent["Node Type"], role) == ("Nested Loop", "Inner")


def as_commands(settings: Settings) -> str:
    return "".join(f"set {name} = '{value}';\n" for name, value in settings.items())


class Judge:
    """Keeps a session for each side, and survives a crash of the server."""

    def __init__(
        self, cluster: Cluster, database: str, short_ms: int = SHORT_MS
    ) -> None:
        self.stock_timeout = f"{short_ms}ms"
        self.cluster = cluster
        self.database = database
        self.warnings: list[str] = []
        self.start = ""
        self.connect()

    def connect(self) -> None:
        self.stock: Connection = self.cluster.connect(self.database)
        self.ours: Connection = self.cluster.connect(self.database)
        self.ours.add_notice_handler(self.note_warning)
        self.writer: Connection = self.cluster.connect(self.database)
        oracle.set_all(self.writer, WRITER)
        self.snapshot_holder: Connection = self.cluster.connect(self.database)
        self.in_old_snapshot = ""

    def close(self) -> None:
        for connection in (self.stock, self.ours, self.writer, self.snapshot_holder):
            connection.close()

    def note_warning(self, notice: psycopg.errors.Diagnostic) -> None:
        if notice.severity_nonlocalized == "WARNING":
            self.warnings.append(notice.message_primary or "")

    def load(self, setup: str) -> None:
        """Replaces all tables."""
        self.snapshot_holder.rollback()
        self.in_old_snapshot = ""
        self.apply("drop schema public cascade; create schema public")
        for line in portable(self.writer, setup).splitlines():
            self.apply(line)

    def apply(self, line: str) -> None:
        if line == TAKE_SNAPSHOT:
            self.take_snapshot()
            return
        try:
            self.writer.execute(line.encode())
        finally:
            if not self.writer.broken:
                self.writer.rollback()

    def take_snapshot(self) -> None:
        begin = "begin isolation level repeatable read"
        self.snapshot_holder.rollback()
        self.snapshot_holder.execute(begin)
        ((name,),) = self.snapshot_holder.execute("select pg_export_snapshot()")
        self.in_old_snapshot = f"{begin}; set transaction snapshot '{name}'; "

    def configure(self, settings: Settings) -> None:
        for connection, own in ((self.stock, STOCK), (self.ours, OURS)):
            insist(connection, f"reset all; {as_commands({**settings, **own})}")

    def judge(
        self, statement: Statement, plan: list[PlanNode] | None = None
    ) -> Judgment:
        """If the rows agree and a list is given, the nodes that ran are added to it."""
        self.warnings.clear()
        self.start = self.in_old_snapshot if statement.has_old_snapshot else ""
        try:
            judgment = self.compare(statement)
            if plan is not None and judgment.verdict is Verdict.SAME_ROWS:
                judgment = self.explain(statement, plan)
        except psycopg.OperationalError:
            return Judgment(Verdict.CRASH, self.recover())
        if self.warnings:
            return Judgment(Verdict.WARNING, self.warnings[0])
        return judgment

    def compare(self, statement: Statement) -> Judgment:
        script = statement.script()
        stock = run(self.stock, script, self.stock_timeout, self.start)
        if stock.sqlstate == QUERY_CANCELED:
            return Judgment(Verdict.TOO_SLOW)
        if stock.sqlstate and not is_data_error(stock):
            return Judgment(Verdict.REFUSED, stock.message)
        ours = run(self.ours, script, OUR_TIMEOUT, self.start)
        if ours.sqlstate == QUERY_CANCELED:
            if self.restarts_workers(statement):
                return Judgment(Verdict.TOO_SLOW)
            ours = run(self.ours, script, SECOND_TIMEOUT, self.start)
        verdict = verdict_on(stock, ours, statement.risk)
        if verdict is Verdict.NEW_ERROR and self.stock_raises_in_parallel(script, ours):
            verdict = Verdict.ONE_MAY_RAISE
        return Judgment(
            verdict, oracle.difference(stock, ours) if verdict in FAULTS else ""
        )

    def stock_raises_in_parallel(self, script: str, ours: Outcome) -> bool:
        """Stock's side runs without workers, but its plans with them differ."""
        if not is_data_error(ours):
            return False
        off = f"set local join_accel.enabled = off; {script}"
        return is_data_error(run(self.ours, off, SECOND_TIMEOUT, self.start))

    def restarts_workers(self, statement: Statement) -> bool:
        """The planner was told that they are free, and may start some for each row."""
        script = statement.script("explain (format json) ")
        explained = run(self.ours, script, SECOND_TIMEOUT, self.start)
        return not explained.sqlstate and any(
            node["Node Type"].startswith("Gather")
            for parent in nodes_of(explained)
            for child in parent.get("Plans", [])
            if is_rescanned(parent, child)
            for node in oracle.walk(child)
        )

    def explain(self, statement: Statement, plan: list[PlanNode]) -> Judgment:
        script = statement.script(
            "explain (analyze, verbose, timing off, format json) "
        )
        explained = run(self.ours, script, SECOND_TIMEOUT, self.start)
        if is_data_error(explained):
            return Judgment(Verdict.ONE_MAY_RAISE)
        if explained.sqlstate:
            return Judgment(Verdict.NEW_ERROR, f"in EXPLAIN, {explained}")
        plan += nodes_of(explained)
        return Judgment(Verdict.SAME_ROWS)

    def recover(self) -> str:
        """Returns what the server logged of its crash."""
        self.close()
        self.cluster.stop(immediate=True)
        lines = self.cluster.log().splitlines()
        self.cluster.start()
        self.connect()
        signs = [line for line in lines if "TRAP" in line or "by signal" in line]
        return "\n".join(signs[-1:])
