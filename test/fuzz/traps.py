"""Statements of kinds that have gone wrong, and that chance would hardly put together.

Their tables, conditions and values are still random.
"""

from collections.abc import Callable
from random import Random

from test.fuzz.datatypes import INT4
from test.fuzz.fragment import Fragment, listed, optional, shrinking_list
from test.fuzz.queries import QueryBuilder, Relation, Risk, Statement
from test.fuzz.schema import Table

SKIPPED_ROWS = ("{} < 0", "{} * 0 > 0", "{} + 0 is null", "now() < '2000-01-01'")


def column(relation: Relation, name: str) -> str:
    return next(c.name for c in relation.columns if c.name.endswith(f".{name}"))


class TrapBuilder:
    def __init__(self, random: Random, tables: list[Table]) -> None:
        self.random = random
        self.queries = QueryBuilder(random, tables, large_share=0.3)
        self.queries.tables = tables
        self.expressions = self.queries.expressions
        # No further subqueries, which could take quadratic time.
        self.queries.room = 0

    def statement(self, *, has_stock_plan: bool) -> Statement:
        """Some have one right answer only as long as the plan is stock's."""
        kinds: list[Callable[[], Fragment]] = [
            self.rescanned_hashed_subplan,
            self.compared_but_not_hashed,
            self.folded_sublink,
            self.many_aggregates,
            self.correlated_sublink,
        ]
        if has_stock_plan:
            kinds += [self.stored_size, self.unique_in_other_collation, self.empty_side]
        return Statement(self.random.choice(kinds)(), Risk.SKIPPED, [])

    def rescanned_hashed_subplan(self) -> Fragment:
        outer, first, second = (self.queries.table() for _ in range(3))

        def test(inner: Relation, bound: str) -> Fragment:
            left, right = self.expressions.matching_pair(outer.columns, inner.columns)
            operator = self.random.choice([" in ", " in ", " not in "])
            where = f" where {column(inner, 'id')} <= {bound})"
            return Fragment(
                left, operator, "(select ", right, " from ", inner.text, where
            )

        key = f"{column(outer, 'id')} + 0"
        later = self.random.choice(
            [
                test(second, self.random.choice(["g", "20"])),
                Fragment(f"{key} <> all (select id from ", second.text, " limit 9999)"),
            ]
        )
        condition = shrinking_list(
            [test(first, "g"), later], self.random.choice([" or ", " or ", " and "])
        )
        return Fragment(
            "select g, (select count(*) from ",
            outer.text,
            " where ",
            condition,
            ") from generate_series(0, 30, 10) g",
        )

    def correlated_sublink(self) -> Fragment:
        """Without force, its join changes from calls to a table halfway through."""
        outer, inner = self.queries.table(), self.queries.table()
        left, right = self.expressions.matching_pair(outer.columns, inner.columns)
        sublink = Fragment(
            left,
            self.random.choice([" in ", " not in ", " <> all "]),
            "(select ",
            right,
            " from ",
            inner.text,
            " where ",
            self.expressions.link(outer.columns, inner.columns, equal_odds=1),
            ")",
        )
        guard = optional(self.expressions.condition(outer.columns, 0), " or ")
        key = column(outer, "id")
        limit = optional(f" order by {key} limit {self.random.choice([3, 30, 9999])}")
        if self.random.random() < 0.5:
            return Fragment(
                f"select {key}, ", guard, sublink, " from ", outer.text, limit
            )
        return Fragment(
            f"select {key} from ", outer.text, " where ", guard, sublink, limit
        )

    def stored_size(self) -> Fragment:
        source = self.queries.table()

        def size() -> Fragment:
            _, value = self.expressions.any_value(source.columns)
            return Fragment("pg_column_size(", value, ")")

        total = Fragment("sum(", size(), ")")
        return Fragment(
            "select ",
            self.random.choice([size(), total, total]),
            " from ",
            source.text,
            optional(" where ", size(), f" <> {self.random.randint(1, 9)}"),
        )

    def compared_but_not_hashed(self) -> Fragment:
        """A name's hash ignores its collation, and a range over money has none."""
        name, values = self.random.choice(
            [
                ("n", [f"'{letter}{n}'::name" for letter in "Aa" for n in range(9)]),
                ("m", [f"'[0,{n})'::moneyrange" for n in range(18)]),
            ]
        )
        items = shrinking_list(self.random.sample(values, self.random.randint(2, 8)))
        negation = self.random.choice(["", "not "])
        correlated = f"select {name} from odd i where i.id % 50 = o.id and o.id < 50"
        test = self.random.choice(
            [
                Fragment(f"o.{name} {negation}in (", items, ")"),
                Fragment(f"o.id > 50 or o.{name} {negation}in ({correlated})"),
            ]
        )
        return Fragment("select id from odd o where ", test)

    def unique_in_other_collation(self) -> Fragment:
        outer = self.queries.table()
        word = f"('a' || {column(outer, 'id')} % 20) collate caseless"
        return Fragment(
            "select count(*) from ",
            outer.text,
            f" where {word} in (select w from odd",
            optional(f" where id % {self.random.randint(1, 3)} = 0"),
            ")",
        )

    def folded_sublink(self) -> Fragment:
        outer, inner = self.queries.table(), self.queries.table()
        left, right = self.expressions.matching_pair(outer.columns, inner.columns)
        failing = self.random.choice(["1 / 0", "''::text::int4", "2147483647 + 1"])
        subquery = Fragment(
            "(select ",
            right,
            " from ",
            inner.text,
            " where ",
            self.expressions.across(outer.columns, inner.columns, "="),
            f" and {column(inner, 'j')} = {failing})",
        )
        sublink = self.random.choice(
            [Fragment("exists ", subquery), Fragment(left, " not in ", subquery)]
        )
        before, after = self.random.choice(
            [
                ("(", " or 1 = 1)"),
                ("not (", " and 1 = 0)"),
                ("((", ") = null) is null"),
                ("case when 1 = 0 then ", " else true end"),
            ]
        )
        return Fragment(
            "select count(*) from ", outer.text, " where ", before, sublink, after
        )

    def empty_side(self) -> Fragment:
        random = self.random
        full, empty = self.queries.table(), self.queries.table()
        failing = f"100 / ({column(full, 'id')} - {random.randint(1, 3)})"
        rows = Fragment(
            f"(select {column(empty, 'k')} from ",
            empty.text,
            f" where {random.choice(SKIPPED_ROWS).format(column(empty, 'id'))})",
        )
        grouped = Fragment(
            f"(select {column(full, 'k')}, sum({failing}) total from ",
            full.text,
            " group by 1) x",
        )
        return random.choice(
            [
                Fragment(
                    "select count(*) from ",
                    full.text,
                    " join ",
                    rows,
                    " e on e.k = ",
                    failing,
                ),
                Fragment(
                    "select sum(total) from ", grouped, " join ", rows, " e using (k)"
                ),
                Fragment(
                    "select count(*) from ",
                    full.text,
                    f" where {failing} not in ",
                    rows,
                ),
            ]
        )

    def many_aggregates(self) -> Fragment:
        source = self.queries.table()
        value = self.expressions.leaf(INT4, source.columns)
        functions = self.random.sample(["avg", "sum", "min", "count"], 2)
        calls = [
            Fragment(f"{self.random.choice(functions)}(", value, f" % {n + 2})")
            for n in range(self.random.choice([70, 300, 900]))
        ]
        return Fragment(
            "select array[",
            listed(calls),
            "]::numeric[] from ",
            source.text,
            optional(
                f" group by {column(source, 'id')} % {self.random.choice([1, 10])}"
            ),
        )
