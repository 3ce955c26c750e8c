"""Rounds of fuzzing.  A round is one schema and its queries, all from one seed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from random import Random

from support.cluster import Settings
from test.slowness import judge
from test.slowness.judge import PASSES, Judge, Judgment, Verdict
from test.slowness.queries import Query, QueryBuilder
from test.slowness.schema import FUNCTIONS, Table, random_tables
from test.slowness.shapes import REQUIRED, shapes_of

QUERIES_PER_ROUND = 2000
QUERIES_PER_SETTINGS = 20
MOST_SKIPPED = 0.1

# VACUUM marks pages all-visible only after a synchronous commit.
SESSION = ["set synchronous_commit = on", "set jit = off", "set temp_buffers = '256MB'"]


def random_settings(random: Random) -> Settings:
    return {
        "join_accel.min_cost": random.choice(
            (0, 0, 100, "default", "default", "default")
        ),
        "random_page_cost": random.choice((4, 4, 1.1, 1.1, 2)),
        "work_mem": random.choice(("64kB", "4MB", "4MB", "256MB")),
        "max_parallel_workers_per_gather": random.choice((0, 0, 0, 2)),
        "plan_cache_mode": random.choice(("force_generic_plan", "force_custom_plan")),
    }


def setup_of(tables: Iterable[Table]) -> list[str]:
    return [*SESSION, *FUNCTIONS, *(s for table in tables for s in table.setup())]


@dataclass(frozen=True)
class Failure:
    name: str
    settings: Settings
    query: Query
    judgment: Judgment
    plans: list[str]

    def summary(self) -> str:
        times = f", {self.judgment.excess:,.1f} times" if self.judgment.excess else ""
        return f"{self.query.family}: {self.judgment.verdict.value}{times}"

    def script(self) -> str:
        """For psql, in an empty database."""
        notes = "\n\n".join([self.summary(), self.judgment.detail, *self.plans])
        run = judge.execution(self.query)
        if self.judgment.verdict is not Verdict.WRONG_ROWS:
            run = f"explain ({judge.ANALYZE}) {run}"
        statements = [
            "load 'join_accel'",
            "set join_accel.enabled = off",
            *setup_of(self.query.tables),
            *judge.assignments(self.settings),
            judge.preparation(self.query),
            run,
            "set join_accel.enabled = on",
            run,
        ]
        comments = [f"-- {line}".rstrip() for line in notes.splitlines()]
        return "\n".join([*comments, "", *(f"{s};" for s in statements), ""])


class Campaign:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.verdicts: Counter[Verdict] = Counter()
        self.shapes: Counter[str] = Counter()

    def run_round(
        self, seed: int, queries: int = QUERIES_PER_ROUND
    ) -> Iterator[Failure]:
        random = Random(seed)
        tables = random_tables(random)
        self.judge.load(setup_of(tables))
        for number in range(queries):
            if number % QUERIES_PER_SETTINGS == 0:
                settings = random_settings(random)
                self.judge.configure(settings)
            query = QueryBuilder(random, tables).query()
            judgment = self.judge.judge(query)
            self.verdicts[judgment.verdict] += 1
            if judgment.plan:
                self.shapes.update(set(shapes_of(judgment.plan)))
            if judgment.verdict not in PASSES:
                plans = self.judge.printed_plans(query, judgment.verdict)
                yield Failure(f"{seed}-{number}", settings, query, judgment, plans)
            if self.judge.connection.broken:
                return

    def compared(self) -> int:
        return self.verdicts.total() - self.verdicts[Verdict.SKIPPED]

    def gaps(self) -> Iterator[str]:
        """The reasons why finding no failure would mean little."""
        for shape in sorted(REQUIRED - self.shapes.keys()):
            yield f"never reached: {shape}"
        if self.verdicts[Verdict.SKIPPED] > MOST_SKIPPED * self.verdicts.total():
            yield "too many queries were skipped"
