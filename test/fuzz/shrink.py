"""Makes a failing case small, and writes it as a script for psql."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import psycopg

from support.cluster import Settings
from test.fuzz.fragment import Fragment
from test.fuzz.judge import Judge, Judgment, as_commands
from test.fuzz.queries import Statement


@dataclass
class Failure:
    setup: Fragment
    settings: Settings
    statement: Statement
    judgment: Judgment

    def script(self) -> str:
        heading = [self.judgment.verdict.value, *self.judgment.details.splitlines()]
        if self.statement.has_old_snapshot:
            heading.append("the query ran in the last old snapshot")
        query = self.statement.script().replace("; ", " \\; ")
        if self.statement.writes:
            query += "; rollback"
        return (
            "".join(f"-- {line}\n" for line in heading)
            + f"{self.setup}{as_commands(self.settings)}"
            + f"set join_accel.enabled = off;\n{query};\n"
            + f"set join_accel.enabled = on;\n{query};\n"
        )


class Shrinker:
    """Changes the failure in place, for as long as it keeps its verdict."""

    def __init__(self, judge: Judge, failure: Failure, seconds: float) -> None:
        self.judge = judge
        self.failure = failure
        self.deadline = time.monotonic() + seconds

    def shrink(self) -> None:
        failure = self.failure
        while self.has_time():
            before = failure.script()
            if not self.fails_when_reloaded():
                return
            self.simplify(failure.statement.query, self.fails)
            self.drop_settings()
            self.simplify(failure.setup, self.fails_when_reloaded)
            if failure.script() == before:
                return

    def has_time(self) -> bool:
        return time.monotonic() < self.deadline

    def fails(self) -> bool:
        if not self.has_time():
            return False
        self.judge.configure(self.failure.settings)
        in_explain = self.failure.judgment.details.startswith("in EXPLAIN")
        judgment = self.judge.judge(self.failure.statement, [] if in_explain else None)
        if judgment.verdict is not self.failure.judgment.verdict:
            return False
        self.failure.judgment = judgment
        return True

    def fails_when_reloaded(self) -> bool:
        try:
            self.judge.load(str(self.failure.setup))
        except psycopg.Error:
            return False
        return self.fails()

    def drop_settings(self) -> None:
        for name in list(self.failure.settings):
            settings = self.failure.settings
            self.failure.settings = {n: v for n, v in settings.items() if n != name}
            if not self.fails():
                self.failure.settings = settings

    def simplify(self, root: Fragment, fails: Callable[[], bool]) -> None:
        """Goes breadth first, so that the large cuts are tried before time is up."""
        queue = deque([root])
        while queue and self.has_time():
            fragment = queue.popleft()
            if self.replace(fragment, fails):
                queue.appendleft(fragment)
            else:
                queue += fragment.children()

    @staticmethod
    def replace(fragment: Fragment, fails: Callable[[], bool]) -> bool:
        original, length = fragment.parts, len(str(fragment))
        for parts in fragment.replacements():
            fragment.parts = parts
            if len(str(fragment)) < length and fails():
                return True
        fragment.parts = original
        return False
