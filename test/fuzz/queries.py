"""Random statements that have one right answer.

Rows are limited only under a total order.  Where PostgreSQL may return any of
several equal values (a group's key, a minimum, a tie), the query returns the
canonical one, but still groups and sorts the raw ones.
"""

import itertools
import re
from dataclasses import dataclass
from enum import Enum, auto
from random import Random

from test.fuzz.aggregates import Aggregates
from test.fuzz.datatypes import BOOL, INT4
from test.fuzz.expressions import COMPARISONS, Expressions, Output, Scope, typed
from test.fuzz.fragment import Fragment, Part, listed, optional
from test.fuzz.ordering import DIRECTIONS, numbered
from test.fuzz.schema import LARGE_SIZES, Column, Table
from test.fuzz.windows import Windows

JOINS = ("join", "join", "join", "left join", "left join", "right join", "full join")
SET_OPERATIONS = (
    *("union all", "union all", "union", "union"),
    *("intersect", "intersect all", "except", "except all"),
)
LIMITS = (0, 1, 1, 3, 10, 100, 20_000, "all", "all")


class Risk(Enum):
    """Where a statement has expressions that can raise an error."""

    NOWHERE = auto()
    # In the outermost select list, which every plan computes for the same rows.
    OUTPUT = auto()
    # Anywhere in a query of one table, which has only one way to be read.
    SINGLE_SCAN = auto()
    # Only here may one plan raise an error that another does not.
    ANYWHERE = auto()
    # Where stock may skip them.  It is a fault to raise more, but not less.
    SKIPPED = auto()


RISK_WEIGHTS = (78, 9, 5, 8, 0)


@dataclass(frozen=True)
class Statement:
    query: Fragment
    risk: Risk
    arguments: list[str]
    through_cursor: bool = False
    writes: bool = False
    has_old_snapshot: bool = False

    def script(self, explain: str = "") -> str:
        """Commands of which the last returns the rows, or with a prefix the plan."""
        if self.arguments:
            # With its type declared, a parameter may be left unused.
            types = ", ".join(value.rpartition("::")[2] for value in self.arguments)
            return (
                f"deallocate all; prepare q ({types}) as {self.query};"
                f" {explain}execute q ({', '.join(self.arguments)})"
            )
        if self.writes:
            # Before PostgreSQL 17 a MERGE returns nothing, so its table is read.
            merge = None if explain else re.match(r"merge into (\w+)", str(self.query))
            return f"begin; {explain}{self.query}" + (
                f"; table {merge[1]}" if merge else ""
            )
        if self.through_cursor and not explain:
            return (
                f"declare c scroll cursor for {self.query};"
                " move 2 in c; move backward all in c; fetch all from c"
            )
        return f"{explain}{self.query}"


@dataclass(frozen=True)
class Relation:
    """An item of FROM, or a query, whose columns are then named x0, x1 and so on."""

    text: Fragment
    columns: Scope


class QueryBuilder:
    """Makes one statement, which with the odds given reads large tables."""

    def __init__(self, random: Random, tables: list[Table], large_share: float) -> None:
        self.random = random
        self.expressions = Expressions(random, self.sublink, self.scalar_subquery)
        self.aggregates = Aggregates(self.expressions)
        self.chance = self.expressions.chance
        self.aliases = (f"r{number}" for number in itertools.count())
        self.risk = random.choices(list(Risk), RISK_WEIGHTS)[0]
        self.is_ordered = False
        self.tables = tables
        self.large_odds = 0.7 if self.chance(large_share) else 0
        # From then on, it avoids what would take quadratic time.
        self.is_large = False
        # How many more tables it may read, which bounds its running time.
        self.room = random.choice([2, 3] if self.large_odds else [2, 3, 3, 4, 4, 5, 6])
        if self.risk is Risk.SINGLE_SCAN:
            unindexed = [table for table in self.tables if not table.indexed]
            self.risk = self.risk if unindexed else Risk.ANYWHERE
            self.tables, self.room = unindexed or self.tables, 1

    def statement(self) -> Statement:
        expressions = self.expressions
        if self.risk is Risk.NOWHERE and self.chance(0.08):
            return Statement(self.modification(), self.risk, [], writes=True)
        expressions.parameter_share = 0.5 if self.chance(0.1) else 0
        expressions.may_raise = self.risk in (Risk.SINGLE_SCAN, Risk.ANYWHERE)
        query = self.select([], outermost=True).text
        if self.chance(0.5) and self.is_ordered:
            query = numbered(query)
        return Statement(query, self.risk, expressions.arguments, self.chance(0.04))

    def modification(self) -> Fragment:
        target = self.table()
        id = target.columns[0].name
        _, value = self.expressions.any_value(target.columns)
        delete, update = ("delete from ", target.text), ("update ", target.text)
        change, returning = f" set id = -{id}", (f" returning {id}, ", value)
        if self.chance(0.4):
            condition = self.sublink(target.columns) or "true"
            command = self.random.choice([delete, (*update, change)])
            return Fragment(*command, " where ", condition, *returning)

        source = self.from_item(self.random.choice([1, 1, 2]))
        equal_odds = 1 if self.is_large else 0.8
        on = self.expressions.link(
            target.columns, source.columns, equal_odds=equal_odds
        )
        forms: list[tuple[Part, ...]] = [
            (*delete, " using ", source.text, " where ", on, *returning),
            (*update, change, " from ", source.text, " where ", on, *returning),
            (
                f"select {id} from ",
                target.text,
                ", ",
                source.text,
                " where ",
                on,
                f" for update of {id.partition('.')[0]}",
            ),
            (
                "merge into ",
                target.text,
                " using ",
                source.text,
                " on ",
                on,
                f" when matched and {id} % 3 = 0 then update{change}",
            ),
        ]
        return Fragment(*self.random.choice(forms))

    def table(self) -> Relation:
        self.room -= 1
        large = self.chance(self.large_odds)
        fitting = [t for t in self.tables if (t.rows in LARGE_SIZES) == large]
        table, alias = self.random.choice(fitting or self.tables), next(self.aliases)
        self.is_large |= table.rows in LARGE_SIZES
        return Relation(
            Fragment(f"{table.name} {alias}"), aliased(alias, table.columns)
        )

    def derived_table(self, outer: Scope) -> Relation:
        query, alias = self.select(outer), next(self.aliases)
        text = query.text
        if self.room > 0 and self.chance(0.2):
            text = self.set_operation(query)
        elif self.chance(0.15):
            text = Fragment(
                "with w as materialized (", text, ") ", self.cte_reader(query)
            )
        return Relation(
            Fragment("(", text, f") {alias}"), aliased(alias, query.columns)
        )

    def cte_reader(self, cte: Relation) -> Fragment:
        """A query of w with the same columns."""
        first, second = (aliased(alias, cte.columns) for alias in ("w1", "w2"))
        equal_odds = 1 if self.is_large else 0.8
        on = self.expressions.link(first, second, equal_odds=equal_odds)
        forms: list[tuple[Part, ...]] = [
            ("table w",),
            ("select w1.* from w w1 where exists (select from w w2 where ", on, ")"),
            (
                "select w1.* from w w1 where 1 < (select count(*) from w w2 where ",
                on,
                ")",
            ),
            ("select w2.* from w w1 join w w2 on ", on),
        ]
        return Fragment(*self.random.choice(forms[: 2 if self.is_large else None]))

    def set_operation(self, first: Relation) -> Fragment:
        source = self.table()
        operation = self.random.choice(SET_OPERATIONS)
        values = [self.expressions.leaf(c.type, source.columns) for c in first.columns]
        second = optional(
            f" {operation} select ", listed(values), " from ", source.text
        )
        query = Fragment("(", first.text, ")", second)
        if operation == "union all" or all(
            column.type.canonical_form == "{}" for column in first.columns
        ):
            return query
        items = select_list([(c.type, c.type.canonical(c.name)) for c in first.columns])
        return Fragment("select ", items.text, " from (", query, ") s")

    def from_item(self, size: int) -> Relation:
        """A tree of joins of at most so many tables."""
        if size <= 1 or self.room <= 1:
            nests = self.risk is not Risk.SINGLE_SCAN and self.chance(0.15)
            return self.derived_table([]) if nests else self.table()
        left_size = self.random.randint(1, size - 1)
        self.room -= 1
        left = self.from_item(left_size)
        self.room += 1
        join = self.random.choice(JOINS)
        if self.chance(0.3 if self.large_odds else 0.15) and not self.is_large:
            right = self.derived_table(left.columns)
            join = self.random.choice(["join lateral", "left join lateral"])
        else:
            right = self.from_item(size - left_size)
        equal_odds = 1 if join == "full join" or self.is_large else 0.8
        on = self.expressions.link(left.columns, right.columns, equal_odds=equal_odds)
        parts = ("(", left.text, f" {join} ", right.text, " on ", on, ")")
        return Relation(
            Fragment(*parts, kind="join", simpler=[str(left.text), str(right.text)]),
            left.columns + right.columns,
        )

    def source(self, outer: Scope, size: int) -> Relation:
        """FROM and WHERE, which refers to the outer columns if there are any."""
        source = self.from_item(size)
        conjuncts = []
        if outer:
            conjuncts.append(
                self.expressions.link(outer, source.columns, equal_odds=0.85)
            )
        if self.chance(0.5) and (sublink := self.sublink(source.columns + outer)):
            conjuncts.append(sublink)
        if self.chance(0.9 if self.risk is Risk.SINGLE_SCAN else 0.4):
            conjuncts.append(self.expressions.condition(source.columns + outer))
        where = typed(BOOL, listed(conjuncts, " and "))
        clause = optional(" where ", where) if conjuncts else ""
        return Relation(Fragment(" from ", source.text, clause), source.columns)

    def select(self, outer: Scope, *, outermost: bool = False) -> Relation:
        random, expressions = self.random, self.expressions
        joins_many = outermost and not self.large_odds
        sizes = [1, 2, 2, 2, 3, 4] if joins_many else [1, 1, 2]
        source = self.source(outer, random.choice(sizes))
        exact_errors = outermost and self.risk in (Risk.OUTPUT, Risk.SINGLE_SCAN)
        if exact_errors:
            # A subquery may be computed ahead of need, or once for many rows.
            expressions.may_raise, self.room = True, 0
        distinct, grouping = "", Fragment()
        if self.chance(0.45 if outermost else 0.3):
            outputs, grouping = self.grouped(source.columns, having=not exact_errors)
        else:
            scope = source.columns + (outer if self.chance(0.3) else [])
            outputs = [
                expressions.any_value(scope) for _ in range(random.randint(1, 4))
            ]
            if self.chance(0.15) and not exact_errors:
                outputs += Windows(self.aggregates, source.columns).calls(outputs)
            elif self.chance(0.12):
                distinct = "distinct "
                outputs = [(type, type.canonical(value)) for type, value in outputs]
        self.is_ordered = not exact_errors and self.chance(0.5 if outer else 0.15)
        order = Fragment()
        if self.is_ordered:
            order = self.ordering(outputs, by_position=bool(distinct))
            outputs = [(type, type.canonical(value)) for type, value in outputs]
        items = select_list(outputs)
        fence = (
            optional(" offset 0") if not self.is_ordered and self.chance(0.05) else ""
        )
        return Relation(
            Fragment(
                f"select {distinct}", items.text, source.text, grouping, order, fence
            ),
            items.columns,
        )

    def grouped(
        self, scope: Scope, *, having: bool, sets_odds: float = 0.12
    ) -> tuple[list[Output], Fragment]:
        """A select list, and its GROUP BY and HAVING."""
        random, expressions = self.random, self.expressions
        keys = [
            expressions.any_value(scope) for _ in range(random.choice([0, 1, 1, 2, 3]))
        ]
        calls = [
            self.aggregates.call(scope) for _ in range(random.randint(not keys, 3))
        ]
        clauses: list[Part] = []
        values = [value for _, value in keys]
        if keys and self.chance(sets_odds):
            clauses += [" group by ", self.grouping_sets(values)]
            if self.chance(0.6):
                asked = listed(random.sample(values, random.randint(1, len(values))))
                calls.append((INT4, Fragment("grouping(", asked, ")", simpler=["0"])))
        elif keys:
            clauses += [" group by ", listed(values)]
        if having and self.chance(0.2):
            type, call = self.aggregates.call(scope)
            operator = f" {random.choice(COMPARISONS)} "
            clauses.append(
                optional(" having ", call, operator, expressions.constant(type))
            )
        outputs = [(type, type.canonical(value)) for type, value in keys]
        return outputs + calls, Fragment(*clauses)

    def grouping_sets(self, keys: list[Fragment]) -> Fragment:
        """Each key is in some set, and a set may come twice."""
        random = self.random
        subsets = [
            random.sample(keys, random.randint(0, len(keys)))
            for _ in range(random.randint(1, 3))
        ]
        subsets += [[key] for key in keys if not any(key in s for s in subsets)]
        sets = listed([Fragment("(", listed(subset), ")") for subset in subsets])
        forms: list[tuple[Part, ...]] = [
            ("rollup (", listed(keys), ")"),
            ("cube (", listed(keys), ")"),
            ("grouping sets (", sets, ")"),
            (random.choice(["", "distinct "]), keys[0], ", grouping sets (", sets, ")"),
        ]
        return Fragment(*random.choice(forms))

    def ordering(self, outputs: list[Output], *, by_position: bool) -> Fragment:
        keys: list[Part] = [
            Fragment(
                str(n + 1) if by_position else value, self.random.choice(DIRECTIONS)
            )
            for n, (_, value) in enumerate(outputs)
        ]
        self.random.shuffle(keys)
        limit = f" limit {self.random.choice(LIMITS)}"
        offset = " offset 2" if self.chance(0.2) else ""
        return Fragment(" order by ", listed(keys), optional(limit, offset))

    def scalar_subquery(self, scope: Scope) -> Output | None:
        if self.room <= 0 or (self.is_large and self.chance(0.7)):
            return None
        # One with a subquery of its own is not unnested.
        size = self.random.choice([1, 1, 2])
        self.room = min(self.room, size) if self.chance(0.7) else self.room
        source = self.source(scope, size)
        if self.chance(0.6):
            type, call = self.aggregates.call(source.columns)
            return type, typed(type, "(select ", call, source.text, " having true)")
        column = self.random.choice(source.columns)
        type, value = column.type, column.type.canonical(Fragment(column.name))
        order = f" order by {column.name}{self.random.choice(DIRECTIONS)} limit 1"
        if self.risk is Risk.ANYWHERE and self.chance(0.5):
            order = ""
        return type, typed(type, "(select ", value, source.text, order, ")")

    def sublink(self, scope: Scope) -> Fragment | None:
        if self.room <= 0:
            return None
        random, expressions = self.random, self.expressions
        negation = random.choice(["", "not "])
        size = random.choice([1, 1, 1, 2])
        odds = random.random()
        if odds < 0.3:
            source = self.source(scope, size)
            return typed(BOOL, f"({negation}exists (select", source.text, "))")
        correlated = self.chance(0.05 if self.is_large else 0.7 if odds < 0.4 else 0.4)
        source = self.source(scope if correlated else [], size)
        if odds < 0.4:
            type, call = self.aggregates.call(source.columns)
            left = expressions.leaf(type, scope)
            operator = f" {random.choice(COMPARISONS)} (select "
            # HAVING keeps it to one row when the shrinker takes the call away.
            return typed(BOOL, "(", left, operator, call, source.text, " having true))")
        width = random.choice([1, 1, 1, 2, 2, 3])
        pairs = [expressions.matching_pair(scope, source.columns) for _ in range(width)]
        left, right = (listed(side) for side in zip(*pairs, strict=True))
        operator = f"{negation}in"
        if odds < 0.5:
            operator = random.choice(["<> all", "= all", "< any", "<> any"])
        return typed(
            BOOL, "((", left, f") {operator} (select ", right, source.text, "))"
        )


def select_list(outputs: list[Output]) -> Relation:
    items = [Fragment(value, f" as x{n}") for n, (_, value) in enumerate(outputs)]
    columns = [
        Column(f"x{n}", type, is_key=type.name in ("int2", "int4", "int8"))
        for n, (type, _) in enumerate(outputs)
    ]
    return Relation(listed(items), columns)


def aliased(alias: str, columns: Scope) -> Scope:
    return [Column(f"{alias}.{c.name}", c.type, c.is_key) for c in columns]
