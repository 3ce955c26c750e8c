"""Random queries, most of which stock answers from an index or by stopping early."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from test.slowness.schema import INDEXES, KEY_FUNCTIONS, PRIMARY_KEY, Index, Table

JOIN_TYPES = {"join": 12, "left join": 5, "right join": 1, "full join": 1}


@dataclass(frozen=True)
class Query:
    family: str
    text: str
    arguments: tuple[int, ...]  # for $1, $2 and so on
    tables: list[Table]
    any_rows: bool  # under a LIMIT without an order, only their number is fixed


@dataclass(frozen=True)
class Source:
    """An item of FROM."""

    text: str
    alias: str
    table: Table | None = None  # None for a list of keys, whose one column is id


@dataclass
class Body:
    """FROM and WHERE."""

    sources: list[Source]
    joined: str
    conditions: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        where = f" where {' and '.join(self.conditions)}" if self.conditions else ""
        return f"from {self.joined}{where}"


class QueryBuilder:
    """Makes one query."""

    def __init__(self, random: Random, tables: list[Table]) -> None:
        self.random = random
        self.tables = tables
        self.used: list[Table] = []
        self.aliases = 0
        self.arguments: list[int] = []
        self.has_parameters = self.chance(0.25)
        self.any_rows = False

    def query(self) -> Query:
        families: dict[Callable[[], str], int] = {
            self.lookup: 14,
            self.join: 30,
            self.ordered_page: 10,
            self.early_merge: 5,
            self.empty_side: 5,
            self.sublink: 14,
            self.scalar_subquery: 8,
            self.lateral: 4,
            self.change: 4,
            self.first_groups: 6,
            self.cte: 5,
            self.set_operation: 2,
            self.report: 1,
        }
        family = self.random.choices(list(families), list(families.values()))[0]
        text = family()
        name = family.__name__.replace("_", " ")
        return Query(name, text, tuple(self.arguments), self.used, self.any_rows)

    # The families of queries

    def lookup(self) -> str:
        source = self.large()
        return self.select(Body([source], source.text, [self.few(source)]))

    def join(self) -> str:
        body = self.driver()
        for _ in range(self.random.choice((1, 1, 1, 2, 2, 3, 4, 5))):
            self.add_join(body)
        return self.select(body)

    def ordered_page(self) -> str:
        """Nothing but the LIMIT makes it short."""
        source = self.large()
        body = Body([source], source.text)
        for _ in range(self.random.randint(0, 2)):
            self.add_join(body)
        if self.chance(0.5):
            body.conditions.append(self.filter(self.random.choice(body.sources)))
        if self.chance(0.3):
            self.any_rows = True
            return f"select {self.columns(body)} {body} {self.limit()}"
        order = f"{self.ordered(source)} {self.random.choice(('asc', 'desc'))}"
        return f"select {self.columns(body)} {body} order by {order} {self.with_ties()}"

    def early_merge(self) -> str:
        """One side has only low keys, so a merge join reads little of the other."""
        low, large = self.source(self.random.choice(self.tables[2:])), self.large()
        method = self.random.choice(("join", "join", "left join"))
        on = f"{self.ordered(large)} = {self.key(low)}"
        return self.select(
            Body([low, large], f"{low.text} {method} {large.text} on {on}")
        )

    def empty_side(self) -> str:
        body = self.driver() if self.chance(0.5) else self.whole(self.any_table())
        for _ in range(self.random.randint(1, 2)):
            self.add_join(body)
        key = self.key(self.random.choice(body.sources))
        nothing = (f"{key} + 0 < 0", f"{key} < (select 0)", "(select false)")
        body.conditions.append(self.random.choice(nothing))
        return self.select(body)

    def sublink(self) -> str:
        body = self.driver()
        if self.chance(0.2):
            self.add_join(body)
        for _ in range(self.random.choice((1, 1, 1, 2, 4))):
            outer = self.random.choice(body.sources)
            test = self.subquery_test(outer)
            if self.chance(0.4):
                test = f"({test} or {self.filter(outer)})"
            body.conditions.append(test)
        return self.select(body)

    def scalar_subquery(self) -> str:
        body, inner = self.driver(), self.large()
        rest = f"from {inner.text} where {self.link(body.sources[0], inner)}"
        aggregate = self.random.choice(("count(*)", f"max({self.key(inner)})"))
        scalar = f"(select {aggregate} {rest})"
        if self.chance(0.3):
            scalar = f"(select {inner.alias}.id {rest} order by 1 limit 1)"
        if self.chance(0.3):
            body.conditions.append(f"{scalar} > 1")
            return self.select(body)
        return f"select count(*), sum({scalar}) {body}"

    def lateral(self) -> str:
        body, inner = self.driver(), self.large()
        rest = f"from {inner.text} where {self.link(body.sources[0], inner)}"
        first = f"select {inner.alias}.id {rest} order by 1 desc limit 3"
        if self.chance(0.3):
            first = f"select max({self.key(inner)}) {rest}"
        elif self.chance(0.3):
            column, key = self.ordered(inner), self.key(body.sources[0])
            earlier = f"from {inner.text} where {column} <= {key}"
            first = f"select {column} {earlier} order by 1 desc limit 1"
        source = self.derived(f"lateral ({first})")
        body.sources.append(source)
        body.joined += f" left join {source.text} on true"
        return self.select(body)

    def change(self) -> str:
        """Stays short and leaves the tables as they are, since nearly no row passes."""
        body, target = self.driver(), self.large()
        link, alias = self.link(body.sources[0], target), target.alias
        where = " and ".join(
            [*body.conditions, link, f"{alias}.id + {self.key(body.sources[0])} < 0"]
        )
        rest = f"{body.joined} where {where}"
        return self.random.choice(
            (
                f"update {target.text} set seq = 0 from {rest} returning 1",
                f"delete from {target.text} using {rest} returning 1",
                f"select 1 from {target.text}, {rest} for update of {alias}",
            )
        )

    def first_groups(self) -> str:
        source = self.large()
        body, key = self.whole(source), self.ordered(source)
        if self.chance(0.5):
            self.add_join(body)
        if self.chance(0.3):
            return f"select distinct {key} {body} order by 1 {self.limit()}"
        groups = f"select {key}, {self.aggregates(body)} {body} group by 1"
        if self.chance(0.3):
            groups += f" having count(*) < 50 and min({self.key(source)}) % 2 = 0"
        return f"{groups} order by 1 {self.limit()}"

    def cte(self) -> str:
        inner = self.driver() if self.chance(0.8) else self.whole(self.any_table())
        key = self.key(inner.sources[0])
        groups = self.random.choice(("", "", " group by 1"))
        kind = self.random.choice(("", "materialized ", "not materialized "))
        body = self.whole(self.derived("w"))
        self.add_join(body)
        if self.chance(0.3):
            body.conditions.append(f"{self.key(body.sources[1])} in (select * from w)")
        return f"with w as {kind}(select {key} {inner}{groups}) {self.select(body)}"

    def set_operation(self) -> str:
        arms = [self.driver() for _ in range(2)]
        left, right = (f"select {self.key(arm.sources[0])} {arm}" for arm in arms)
        operator = self.random.choice(("union", "union all", "intersect", "except"))
        body = self.whole(self.derived(f"({left} {operator} {right})"))
        self.add_join(body)
        return self.select(body)

    def report(self) -> str:
        """Reads a table to its end."""
        body = self.whole(self.any_table())
        for _ in range(self.random.randint(0, 2)):
            self.add_join(body)
        key = self.key(body.sources[0])
        return f"select {key} % 10, {self.aggregates(body)} {body} group by 1"

    # Select lists

    def select(self, body: Body) -> str:
        form, key = self.random.random(), self.key(self.random.choice(body.sources))
        if form < 0.45:
            return f"select {self.aggregates(body)} {body}"
        if form < 0.55:
            return f"select {key} % 50, {self.aggregates(body)} {body} group by 1"
        if form < 0.62:
            return f"select count(*) from (select distinct {key} {body}) d"
        if form < 0.7:
            return f"select exists (select {body})"
        if form < 0.8:
            self.any_rows = True
            return f"select {self.columns(body)} {body} {self.limit()}"
        if form < 0.9:
            return f"select {key} {body} order by 1 {self.limit()}"
        rows = f"select {self.columns(body)} {body} offset 0"
        return f"select count(*), sum(hashtext(r::text)) from ({rows}) r"

    def columns(self, body: Body) -> str:
        if self.chance(0.2):
            return f"{self.random.choice(body.sources).alias}.*"
        return ", ".join(map(self.key, body.sources))

    def aggregates(self, body: Body) -> str:
        source = self.random.choice(body.sources)
        choices = [f"{name}({self.key(source)})" for name in ("sum", "min", "max")]
        choices += ["count(*)", f"count(distinct {self.key(source)})"]
        if source.table:
            choices += [f"sum({source.alias}.amount)", f"max({source.alias}.code)"]
        return ", ".join(self.random.sample(choices, self.random.randint(1, 2)))

    def limit(self) -> str:
        offset = self.random.choice(("", "", "", " offset 100"))
        return f"limit {self.integer(self.random.choice((1, 10, 100)))}{offset}"

    def with_ties(self) -> str:
        return f"fetch first {self.random.choice((1, 10, 100))} rows with ties"

    # FROM

    def source(self, table: Table) -> Source:
        if table not in self.used:
            self.used.append(table)
        alias = self.alias()
        return Source(f"{table.name} {alias}", alias, table)

    def derived(self, text: str) -> Source:
        alias = self.alias()
        return Source(f"{text} {alias} (id)", alias)

    def alias(self) -> str:
        self.aliases += 1
        return f"a{self.aliases}"

    def large(self) -> Source:
        return self.source(self.random.choice(self.tables[:3]))

    def any_table(self) -> Source:
        return self.source(self.random.choice(self.tables))

    def whole(self, source: Source) -> Body:
        return Body([source], source.text)

    def driver(self) -> Body:
        """A few rows, of which the planner may expect many; at times the reverse."""
        form = self.random.random()
        if form < 0.45:
            source = self.large()
            return Body([source], source.text, [self.few(source)])
        if form < 0.7:
            return self.whole(self.source(self.random.choice(self.tables[-3:])))
        if form < 0.8:
            source = self.source(self.random.choice(self.tables[2:4]))
            return Body([source], source.text, [self.filter(source)])
        count = self.random.choices((0, 2, 20, 300, 5000), (2, 10, 6, 2, 1))[0]
        start, step = self.random.randint(1, 500), self.random.choice((1, 7, 97))
        name = self.random.choice(list(KEY_FUNCTIONS))
        return self.whole(self.derived(f"{name}({start}, {step}, {count})"))

    def add_join(self, body: Body) -> None:
        outer = self.random.choice(body.sources)
        method = self.random.choices(list(JOIN_TYPES), list(JOIN_TYPES.values()))[0]
        # A side that is kept whole is read whole.
        large = method in ("join", "left join") and self.chance(0.8)
        inner = (
            self.large() if large else self.source(self.random.choice(self.tables[2:]))
        )
        if method == "full join":
            on = f"{inner.alias}.id = {self.key(outer)}"
        else:
            on = self.link(outer, inner)
        if self.chance(0.2):
            on += f" and {self.filter(inner)}"
        body.sources.append(inner)
        body.joined += f" {method} {inner.text} on {on}"

    # Conditions

    def link(self, outer: Source, inner: Source) -> str:
        """Finds a few inner rows for an outer one."""
        assert inner.table
        key = self.key(outer)
        if self.chance(0.08):
            return f"{inner.alias}.id between {key} and {key} + 5"
        if self.chance(0.05):
            return f"{inner.alias}.id > {inner.table.rows} - {key} % 20"
        lookup = self.index(inner.table).lookup.format(t=inner.alias, v=key)
        if self.chance(0.06):
            return f"({lookup} or {inner.alias}.id = {self.key(outer)})"
        if self.chance(0.02):
            return f"{inner.alias}.id is not distinct from {key}"
        if outer.table and self.chance(0.1):
            lookup += f" and {inner.alias}.seq >= {outer.alias}.seq"
        return lookup

    def subquery_test(self, outer: Source) -> str:
        inner = self.large()
        negation = self.random.choice(("", "not "))
        form = self.random.random()
        # Stock reads the whole of an uncorrelated subquery, so that has few rows.
        where = self.few(inner) if form < 0.25 else self.link(outer, inner)
        if self.chance(0.3):
            where += f" and {self.filter(inner)}"
        rest = f"from {inner.text} where {where}"
        if form < 0.5:
            return f"{self.key(outer)} {negation}in (select {self.key(inner)} {rest})"
        return f"{negation}exists (select {rest})"

    def few(self, source: Source) -> str:
        """Holds for a few rows, and an index usually serves it."""
        assert source.table
        table, form = source.table, self.random.random()
        column = self.ordered(source)
        highest = table.highest(column.partition(".")[2])
        width = self.random.choices((0, 3, 30, 300, 5000), (3, 6, 6, 3, 1))[0]
        if form < 0.35:
            value = self.bound(self.random.randint(1, table.highest("ref")))
            return self.index(table).lookup.format(t=source.alias, v=value)
        if form < 0.5:
            return f"{column} > {self.bound(highest - width)}"
        if form < 0.6:
            return f"{column} < {self.bound(width)}"
        if form < 0.72:
            low = self.random.randint(1, highest)
            return f"{column} between {self.bound(low)} and {self.bound(low + width)}"
        if form < 0.87:
            count = self.random.choices((2, 10, 100, 500), (6, 6, 2, 1))[0]
            keys = (self.random.randint(1, highest) for _ in range(count))
            return f"{column} in ({', '.join(map(str, keys))})"
        if form < 0.93:
            return f"{column} = any (array(select keys_1(1, 7, {min(width, 300)})))"
        return f"({self.few(source)} or {self.few(source)})"

    def filter(self, source: Source) -> str:
        """No index serves it, and the planner misjudges most of these."""
        key, alias = self.key(source), source.alias
        choices = [f"{key} % 2 = 0", f"{key} + 0 < 20", f"{key} % 100 < 1"]
        if source.table:
            choices += [
                f"{alias}.tenant = 1 and {alias}.shard = 1",
                f"{alias}.tenant = 1 and {alias}.shard = 2",
                f"{alias}.amount < {self.integer(self.random.choice((1, 100)))}",
                f"{alias}.code like '%7'",
                f"not {alias}.deleted",
            ]
        return self.random.choice(choices)

    # Values

    def index(self, table: Table) -> Index:
        if table.indexes and self.chance(0.97):
            return self.random.choice(table.indexes)
        return self.random.choice([PRIMARY_KEY, *INDEXES[:3]])

    def ordered(self, source: Source) -> str:
        """A column that an index has in order, if there is one."""
        assert source.table
        columns = [index.order for index in source.table.indexes if index.order]
        return f"{source.alias}.{self.random.choice(columns or ['id'])}"

    def key(self, source: Source) -> str:
        columns = ("id", "id", "ref", "ref", "seq", "maybe") if source.table else ["id"]
        return f"{source.alias}.{self.random.choice(columns)}"

    def bound(self, value: int) -> str:
        """The planner does not always get to see it."""
        text = self.integer(value)
        return f"(select {text})" if self.chance(0.3) else text

    def integer(self, value: int) -> str:
        if not self.has_parameters:
            return str(value)
        self.arguments.append(value)
        return f"${len(self.arguments)}"

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability
