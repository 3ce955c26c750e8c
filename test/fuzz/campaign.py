"""Rounds of fuzzing.  A round is one schema and its queries, all from one seed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random

import psycopg

from test.fuzz.features import REQUIRED, features_of
from test.fuzz.fragment import Fragment, any_subset
from test.fuzz.history import History
from test.fuzz.judge import COMPARED, FAULTS, Judge, Verdict
from test.fuzz.queries import QueryBuilder
from test.fuzz.reports import ReportBuilder
from test.fuzz.schema import random_schema
from test.fuzz.settings import SettingsChooser
from test.fuzz.shrink import Failure
from test.fuzz.traps import TrapBuilder
from test.helpers.oracle import PARALLEL, PlanNode

QUERIES_PER_ROUND = 400
QUERIES_PER_SETTINGS = 5
# Once every feature has been seen; until then, each query is explained.
EXPLAIN_EVERY = 20
MOST_SKIPPED = 0.1
TRAP_SHARE = 0.08
REPORT_SHARE = 0.12
# The other rounds read only the heap.
CACHED_ROUNDS_IN_THREE = 2
OLD_SNAPSHOT_SHARE = 0.15


class Campaign:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.chooser = SettingsChooser(judge.ours)
        self.verdicts: Counter[Verdict] = Counter()
        self.features: Counter[str] = Counter()

    def run_round(self, seed: int) -> Failure | None:
        """Stops at the first failure."""
        random = Random(seed)
        schema = random_schema(random)
        self.judge.load(str(schema.setup))
        is_cached = seed % 3 < CACHED_ROUNDS_IN_THREE
        history = History(random, schema.tables)
        events = self.happen(history.beginning() if is_cached else [])
        for number in range(QUERIES_PER_ROUND):
            if number % QUERIES_PER_SETTINGS == 0:
                events += self.happen(history.events() if is_cached else [])
                settings = self.chooser.choose(random)
                self.judge.configure(settings)
                # Workers share little unless a table has many pages.
                is_parallel = settings.keys() >= PARALLEL.keys()
                is_forced = "join_accel.force" in settings
                # Without force, it also takes many rows for a node of ours to pay.
                large_share = 0.6 if is_parallel else 0.05 if is_forced else 0.2
            odds = random.random()
            if odds < TRAP_SHARE:
                statement = TrapBuilder(random, schema.tables).statement(
                    has_stock_plan=not is_forced and not is_parallel
                )
            elif odds < TRAP_SHARE + REPORT_SHARE:
                statement = ReportBuilder(random, schema.tables).statement()
            else:
                statement = QueryBuilder(random, schema.tables, large_share).statement()
            if is_cached and random.random() < OLD_SNAPSHOT_SHARE:
                statement = replace(statement, has_old_snapshot=not statement.writes)
            plan: list[PlanNode] = []
            explained = number % EXPLAIN_EVERY == 0 or bool(self.unreached())
            judgment = self.judge.judge(statement, plan if explained else None)
            self.verdicts[judgment.verdict] += 1
            self.features.update(
                set(features_of(plan, has_old_snapshot=statement.has_old_snapshot))
            )
            if judgment.verdict in FAULTS:
                setup = Fragment(schema.setup, any_subset(events))
                return Failure(setup, settings, statement, judgment)
        return None

    def happen(self, events: list[str]) -> list[str]:
        """Returns the lines of those that the tables' constraints allowed."""
        lines = []
        for event in events:
            with suppress(psycopg.IntegrityError, psycopg.DataError):
                self.judge.apply(event)
                lines.append(f"{event}\n")
        return lines

    def compared(self) -> int:
        return sum(self.verdicts[verdict] for verdict in COMPARED)

    def unreached(self) -> set[str]:
        return REQUIRED - self.features.keys()

    def gaps(self) -> Iterator[str]:
        """The reasons why finding no failure would mean little."""
        for feature in sorted(self.unreached()):
            yield f"never reached: {feature}"
        if self.compared() < (1 - MOST_SKIPPED) * self.verdicts.total():
            yield "too many queries could not be compared"
