"""Statements that sort, rank, group or compare many rows of few tables.

Those of queries.py have such steps too, but mostly over too few rows to fill a quota
or a file.
"""

from collections.abc import Callable
from random import Random

from test.fuzz.expressions import Output
from test.fuzz.fragment import Fragment, listed, optional
from test.fuzz.ordering import numbered, sort_keys, tie_breakers
from test.fuzz.queries import QueryBuilder, Relation, Risk, Statement, select_list
from test.fuzz.schema import Table
from test.fuzz.windows import Windows

# Up to this many rows, the sort under a LIMIT remains stock's.
MAX_TOP_N = 10_000
RANK_BOUNDS = ("= 1", "<= 1", "<= 2", "< 4", "= 3", "<= 50", "< 1", "between 2 and 900")


class ReportBuilder:
    def __init__(self, random: Random, tables: list[Table]) -> None:
        self.random = random
        self.queries = QueryBuilder(random, tables, large_share=1)
        self.queries.tables, self.queries.risk = tables, Risk.NOWHERE
        self.queries.room = random.choice([0, 0, 0, 2])
        self.expressions = self.queries.expressions
        self.source = self.queries.source([], 2)
        # No subqueries, which could take quadratic time.
        self.queries.room = 0
        self.windows = Windows(self.queries.aggregates, self.source.columns)

    def statement(self) -> Statement:
        kinds: list[Callable[[], Fragment]] = [
            self.sorted_rows,
            self.distant_page,
            self.first_of_each,
            self.best_ranks,
            self.best_ranks,
            self.windowed,
            self.windowed,
            self.grouped,
            self.grouped,
            self.set_operation,
            self.set_operation,
        ]
        return Statement(self.random.choice(kinds)(), Risk.NOWHERE, [])

    def values(self) -> list[Output]:
        count = self.random.randint(1, 3)
        return [self.expressions.any_value(self.source.columns) for _ in range(count)]

    def select(self, outputs: list[Output]) -> Relation:
        items = select_list(outputs)
        return Relation(
            Fragment("select ", items.text, self.source.text), items.columns
        )

    def sorted_rows(self) -> Fragment:
        values = self.values()
        order = self.queries.ordering(values, by_position=False)
        query = self.select([(type, type.canonical(value)) for type, value in values])
        return numbered(Fragment(query.text, order))

    def distant_page(self) -> Fragment:
        """Copies make up the rows that no table has."""
        query = self.select(self.values())
        columns = [(column.type, Fragment(column.name)) for column in query.columns]
        return numbered(
            Fragment(
                "select * from (",
                listed([query.text] * self.random.choice([2, 4, 6]), " union all "),
                ") s order by ",
                listed(tie_breakers(self.random, columns)),
                f" offset {MAX_TOP_N} limit {self.random.choice([1, 50, 500])}",
            )
        )

    def first_of_each(self) -> Fragment:
        keys, values = self.windows.keys(1, 1, 2), self.values()
        order = sort_keys(self.random, keys) + tie_breakers(self.random, values)
        items = select_list([(t, t.canonical(key)) for t, key in keys] + values)
        return numbered(
            Fragment(
                "select distinct on (",
                listed([key for _, key in keys]),
                ") ",
                items.text,
                self.source.text,
                " order by ",
                listed(order),
            )
        )

    def best_ranks(self) -> Fragment:
        values = self.values()
        function = self.random.choice(["row_number", "rank", "dense_rank"])
        if function == "row_number":
            window = self.windows.window_of_rows(values)
        else:
            window = self.windows.window_of_peers()
        others = []
        if self.expressions.chance(0.3):
            other = self.random.choice(["rank()", "dense_rank()", "count(*)"])
            others.append(optional(f", {other} over (", window, ")"))
        return Fragment(
            "select * from (select ",
            select_list(values).text,
            f", {function}() over (",
            window,
            ") place",
            *others,
            self.source.text,
            f") s where place {self.random.choice(RANK_BOUNDS)}",
        )

    def windowed(self) -> Fragment:
        values = self.values()
        return self.select(values + self.windows.calls(values)).text

    def grouped(self) -> Fragment:
        columns = self.source.columns
        outputs, clauses = self.queries.grouped(columns, having=True, sets_odds=0.4)
        if self.expressions.chance(0.5):
            outputs.append(self.queries.aggregates.combinable(columns))
        return Fragment(self.select(outputs).text, clauses)

    def set_operation(self) -> Fragment:
        query = self.select(self.values())
        for _ in range(self.random.choice([1, 1, 2])):
            query = Relation(self.queries.set_operation(query), query.columns)
        if self.expressions.chance(0.7):
            return query.text
        columns = [(column.type, Fragment(column.name)) for column in query.columns]
        order = listed(tie_breakers(self.random, columns))
        return numbered(Fragment("select * from (", query.text, ") s order by ", order))
