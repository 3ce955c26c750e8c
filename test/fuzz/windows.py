"""Random window functions.

Most give rows that tie the same result.  The others count rows, so their window is
ordered by everything that tells two rows of the result apart.  Rows that still tie may
change places, which shows unless a select list has only one such order.
"""

from collections.abc import Sequence

from test.fuzz.aggregates import FLOAT8, Aggregates
from test.fuzz.datatypes import INT4, INT8
from test.fuzz.expressions import Output, Scope, typed
from test.fuzz.fragment import Fragment, Part, listed
from test.fuzz.ordering import sort_keys, tie_breakers
from test.fuzz.schema import Column

OFFSETS = (0, 1, 1, 2, 3, 7, 64, 99, 3000)
PEER_FRAMES = (
    *("",) * 6,
    " range between current row and unbounded following",
    " range between current row and current row",
    " range between unbounded preceding and unbounded following",
    " rows between unbounded preceding and unbounded following",
    " groups between unbounded preceding and current row",
    " groups between 1 preceding and current row",
    " range unbounded preceding exclude group",
)
RANKINGS = {
    "rank()": INT8,
    "dense_rank()": INT8,
    "percent_rank()": FLOAT8,
    "cume_dist()": FLOAT8,
}


def clause(words: str, items: Sequence[Part]) -> Part:
    return Fragment(words, listed(items)) if items else ""


class Windows:
    """Makes those of one select list."""

    def __init__(self, aggregates: Aggregates, scope: Scope) -> None:
        self.aggregates = aggregates
        self.expressions = aggregates.expressions
        self.random = aggregates.random
        self.scope = scope
        # What the results so far depend on.
        self.inputs: list[Output] = []

    def calls(self, others: list[Output]) -> list[Output]:
        """`others` is the rest of the select list."""
        count = self.random.choice([0, 0, 1, 1, 2])
        calls = [self.call_on_peers() for _ in range(count)]
        if not calls or self.expressions.chance(0.3):
            calls += self.calls_on_rows(others)
        return [(type, typed(type, "(", c, f")::{type.name}")) for type, c in calls]

    def keys(self, *counts: int) -> list[Output]:
        count = self.random.choice(counts)
        keys = [self.expressions.any_value(self.scope) for _ in range(count)]
        self.inputs += keys
        return keys

    def partition(self) -> Part:
        return clause("partition by ", [key for _, key in self.keys(0, 0, 1, 1, 1, 2)])

    def window_of_peers(self) -> Fragment:
        order = sort_keys(self.random, self.keys(0, 1, 1, 1, 2))
        return Fragment(self.partition(), clause(" order by ", order))

    def window_of_rows(self, others: list[Output]) -> Fragment:
        partition = self.partition()
        order = sort_keys(self.random, self.keys(0, 1, 1, 2))
        order += tie_breakers(self.random, others) + sort_keys(self.random, self.inputs)
        return Fragment(partition, clause(" order by ", order))

    def call_on_peers(self) -> Output:
        window = self.window_of_peers()
        if self.expressions.chance(0.4):
            function, type = self.random.choice(list(RANKINGS.items()))
            return type, Fragment(f"{function} over (", window, ")")
        frame = self.random.choice(PEER_FRAMES) if window.parts[-1] else ""
        over = Fragment(" over (", window, frame, ")")
        return self.aggregates.with_one_total(self.scope, over)

    def calls_on_rows(self, others: list[Output]) -> list[Output]:
        """They read only a few columns, by which their window is ordered too."""
        columns = self.random.choices(self.scope, k=2)
        read = [(column.type, Fragment(column.name)) for column in columns]
        window = self.window_of_rows(others + read)
        frames = [self.frame_of_rows() for _ in range(self.random.choice([1, 1, 2]))]
        return [
            self.call_on_rows(
                columns, Fragment(" over (", window, self.random.choice(frames), ")")
            )
            for _ in range(self.random.randint(1, 3))
        ]

    def frame_of_rows(self) -> str:
        random = self.random
        if self.expressions.chance(0.25):
            return random.choice(PEER_FRAMES)
        start, end = sorted(random.choices(range(5), k=2))
        first, last = (
            [
                "unbounded preceding",
                f"{random.choice(OFFSETS)} preceding",
                "current row",
                f"{random.choice(OFFSETS)} following",
                "unbounded following",
            ][place]
            for place in (min(start, 3), max(end, 1))
        )
        return f" rows between {first} and {last}"

    def call_on_rows(self, columns: list[Column], over: Fragment) -> Output:
        random = self.random
        odds = random.random()
        if odds < 0.1:
            return INT8, Fragment("row_number()", over)
        if odds < 0.2:
            return INT4, Fragment(f"ntile({1 + random.choice(OFFSETS)})", over)
        if odds < 0.55:
            return self.aggregates.with_one_total(columns, over)
        type, value = self.expressions.any_value(columns)
        arguments: list[Part] = [value]
        function = random.choice(
            ["lag", "lag", "lead", "lead", "first_value", "last_value", "nth_value"]
        )
        if function == "nth_value":
            arguments.append(str(1 + random.choice(OFFSETS)))
        elif function in ("lag", "lead"):
            offset = str(random.choice([*OFFSETS, -1, -5]))
            fallback = self.expressions.leaf(type, columns)
            arguments += (offset, fallback)[: random.randint(0, 2)]
        return type, Fragment(f"{function}(", listed(arguments), ")", over)
