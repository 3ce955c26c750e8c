"""Runs a query with join_accel off and on, and says whether it did worse."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum

import psycopg
from psycopg.errors import Diagnostic
from psycopg.rows import TupleRow

from support.cluster import Cluster, Settings
from test.helpers.oracle import Outcome, PlanNode, difference, outcome, walk
from test.slowness.queries import Query
from test.slowness.work import is_ours, work_of

# The sides share one session, and so its temporary tables.
STOCK = "set local join_accel.enabled = off"
OURS = "set local join_accel.enabled = on"

# Time decides only that a query is not a short one, or that it hangs.
SHORT_MS = 50
UNLESS_HUNG = "set statement_timeout = '60s'"

# With auto_explain, one run gives both the rows and the counts.
AUTO_EXPLAIN = """
    load 'auto_explain';
    set auto_explain.log_analyze = on;
    set auto_explain.log_buffers = on;
    set auto_explain.log_format = json;
    set auto_explain.log_level = notice;
    set auto_explain.log_timing = off
"""
EXPLAINED = "set local auto_explain.log_min_duration = 0"
ANALYZE = "analyze, buffers, timing off, summary off"

# Renting until the rent equals the price costs twice the better choice at worst, and
# the weights are rough.
FACTOR = 3.0
# A node may read a batch more than is asked of it: some 100 microseconds.
ALLOWANCE = 100_000


class Verdict(Enum):
    STOCK_PLAN = "kept stock's plan"
    NOT_SLOWER = "ran with our nodes"
    SKIPPED = "skipped, as stock takes long"
    OTHER_PLAN = "another plan without our nodes"
    MORE_WORK = "far more work"
    WRONG_ROWS = "other rows"
    ERROR = "an error"


PASSES = {Verdict.STOCK_PLAN, Verdict.NOT_SLOWER, Verdict.SKIPPED}


@dataclass(frozen=True)
class Judgment:
    verdict: Verdict
    plan: PlanNode | None = None  # ours
    detail: str = ""
    excess: float = 0  # our work over stock's


def preparation(query: Query) -> str:
    types = ", ".join("int" for _ in query.arguments)
    return f"prepare q {f'({types}) ' if types else ''}as {query.text}"


def execution(query: Query) -> str:
    arguments = ", ".join(map(str, query.arguments))
    return f"execute q ({arguments})" if arguments else "execute q"


def assignments(settings: Settings) -> list[str]:
    return [
        f"reset {name}" if value == "default" else f"set {name} = '{value}'"
        for name, value in settings.items()
    ]


class Judge:
    def __init__(
        self,
        cluster: Cluster,
        database: str,
        factor: float = FACTOR,
        short_ms: int = SHORT_MS,
    ) -> None:
        self.cluster = cluster
        self.database = database
        self.factor = factor
        self.short_ms = short_ms
        self.connection = cluster.connect(database)
        self._logged_plans: list[PlanNode] = []

    def close(self) -> None:
        self.connection.close()

    def load(self, setup: Iterable[str]) -> None:
        """In a new session, since the last may have crashed."""
        if not self.connection.broken:
            self.connection.execute("discard temp")
        self.close()
        self.cluster.wait_until_ready()
        self.connection = self.cluster.connect(self.database)
        self.connection.execute("set join_accel.enabled = off")
        self.connection.execute("drop schema public cascade; create schema public")
        for statement in setup:
            self.connection.execute(statement)
        self.connection.execute(f"{AUTO_EXPLAIN}; {UNLESS_HUNG}")
        self.connection.add_notice_handler(self._receive_plan)

    def configure(self, settings: Settings) -> None:
        self.connection.execute("; ".join(assignments(settings)))

    def judge(self, query: Query) -> Judgment:
        self.connection.execute(f"deallocate all; {preparation(query)}")
        try:
            return self._compare(query)
        except psycopg.Error as error:
            return Judgment(Verdict.ERROR, detail=str(error))

    def printed_plans(self, query: Query, verdict: Verdict) -> list[str]:
        """Stock's and ours, of the query that was judged last."""
        if self.connection.broken:
            return []
        analyze = verdict is Verdict.MORE_WORK
        explain = f"explain ({ANALYZE if analyze else 'costs'}) {execution(query)}"
        plans = []
        for side in (STOCK, OURS):
            with suppress(psycopg.Error):  # planning may be what fails
                lines = self._run(f"{side}; {explain}")
                plans.append("\n".join(line for (line,) in lines))
        return plans

    def _compare(self, query: Query) -> Judgment:
        plan = self._plan(OURS, query)
        if not any(map(is_ours, walk(plan))):
            same = plan == self._plan(STOCK, query)
            return Judgment(Verdict.STOCK_PLAN if same else Verdict.OTHER_PLAN, plan)

        if_short = f"set local statement_timeout = {self.short_ms}"
        expected = self._outcome(f"{STOCK}; {if_short}", query)
        # A timeout that comes as a statement ends is raised by the next one.
        with suppress(psycopg.errors.QueryCanceled):
            self.connection.execute("select")
        if expected.sqlstate == psycopg.errors.QueryCanceled.sqlstate:
            return Judgment(Verdict.SKIPPED)
        assert not expected.sqlstate, f"stock gave {expected}:\n{query.text}"
        stock = work_of(self._logged_plans.pop())
        actual = self._outcome(OURS, query)
        if actual.sqlstate:
            return Judgment(Verdict.ERROR, plan, str(actual))
        plan = self._logged_plans.pop()
        if not agree(query, expected, actual):
            return Judgment(Verdict.WRONG_ROWS, plan, difference(expected, actual))

        ours = work_of(plan)
        if ours.weight > self.factor * stock.weight + ALLOWANCE:
            detail = f"stock:      {stock}\njoin_accel: {ours}"
            excess = ours.weight / max(stock.weight, 1)
            return Judgment(Verdict.MORE_WORK, plan, detail, excess)
        return Judgment(Verdict.NOT_SLOWER, plan)

    def _outcome(self, side: str, query: Query) -> Outcome:
        self._logged_plans.clear()
        return outcome(self.connection, f"{EXPLAINED}; {side}; {execution(query)}")

    def _receive_plan(self, notice: Diagnostic) -> None:
        _, found, document = str(notice.message_primary).partition("plan:\n")
        if found:
            self._logged_plans.append(json.loads(document)["Plan"])

    def _plan(self, side: str, query: Query) -> PlanNode:
        explain = f"explain (format json) {execution(query)}"
        plan: PlanNode = self._run(f"{side}; {explain}")[0][0][0]["Plan"]
        return plan

    def _run(self, statements: str) -> list[TupleRow]:
        """The rows of the last."""
        cursor = self.connection.execute(statements)
        while cursor.nextset():
            pass
        return cursor.fetchall()


def agree(query: Query, expected: Outcome, actual: Outcome) -> bool:
    if query.any_rows:
        return expected.rows.total() == actual.rows.total()
    return expected == actual
