"""Random tables, with every kind of index and with statistics that mislead.

All tables have the same columns, so that any can take any part in a query:

    id      unique, from 1, and in the order of the pages
    seq     nearly unique, and nearly in that order
    ref     scattered, with a few rows for each value
    hot     skewed: the lowest values have most of the rows
    tenant  one of four, which shard repeats, so that the two are correlated
    maybe   like ref, with NULLs

The text in code, the array in tags and the range in span are made from ref or seq.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Index:
    """A kind of index, and a condition on alias {t} and integer {v} that it serves."""

    kind: str
    definition: str
    lookup: str
    order: str | None = None  # the column in whose order it returns all rows
    most_rows: int = 100_000  # of a table on which it is quick to build


PRIMARY_KEY = Index("unique", "(id)", "{t}.id = {v}", "id")
INDEXES = [
    Index("btree", "(ref)", "{t}.ref = {v}", "ref"),
    Index("btree", "(seq)", "{t}.seq = {v}", "seq"),
    Index("btree", "(maybe)", "{t}.maybe = {v}", "maybe"),
    Index("skewed btree", "(hot)", "{t}.hot = {v}", "hot"),
    Index("composite", "(tenant, ref)", "{t}.tenant = 1 and {t}.ref = {v}"),
    Index("composite", "(ref, seq)", "{t}.ref = {v} and {t}.seq > 9", "ref"),
    Index("expression", "(lower(code))", "lower({t}.code) = 'code' || {v}"),
    Index("expression", "((id / 2))", "{t}.id / 2 = {v}"),
    Index("partial", "(ref) where not deleted", "{t}.ref = {v} and not {t}.deleted"),
    Index("covering", "(ref) include (id, amount)", "{t}.ref = {v}", "ref"),
    Index("hash", "using hash (code)", "{t}.code = 'Code' || {v}"),
    Index("gin", "using gin (tags)", "{t}.tags @> array[{v}]"),
    Index("gist", "using gist (span)", "{t}.span @> {v}", most_rows=30_000),
    Index("brin", "using brin (seq) with (pages_per_range = 4)", "{t}.seq = {v}"),
]

# One table of each class.
SIZES = [
    (60_000, 100_000),
    (20_000, 30_000),
    (3000, 10_000),
    (300, 1000),
    (20, 100),
    (3, 10),
    (0, 1),
]
MOST_WIDE_ROWS = 30_000
STATISTICS = {
    "fresh": 8,
    "missing": 2,
    "taken early": 1,
    "taken before a change": 1,
    "too many rows": 1,
    "too few rows": 1,
    "too few values": 1,
}

# They return the keys start, start + step, ..., whatever the planner was told.
KEY_FUNCTIONS = {"keys_1": 1, "keys_1000": 1000, "keys_100000": 100_000}
FUNCTIONS = [
    f"create function {name}(start int, step int, n int) returns setof int stable"
    f" parallel safe rows {rows} language plpgsql as 'begin return query"
    " select start + step * g from generate_series(0, n - 1) g; end'"
    for name, rows in KEY_FUNCTIONS.items()
]


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    indexes: list[Index]
    statistics: str
    fan_out: int  # the rows for each value of ref
    padding: int
    partitioning: str | None
    partitions: int
    temporary: bool
    vacuumed: bool

    def highest(self, column: str) -> int:
        """The column's values lie between 1 and this."""
        scattered = column in ("ref", "maybe")
        return max(1, self.rows // self.fan_out if scattered else self.rows)

    def setup(self) -> Iterator[str]:
        yield from self._create()
        if self.statistics == "taken early":
            yield self._insert(1, self.rows // 1000)
            yield f"analyze {self.name}"
            yield self._insert(self.rows // 1000 + 1, self.rows)
        elif self.statistics == "taken before a change":
            # Every column then held one value.
            yield self._insert(1, min(self.rows, 1000), "1")
            yield f"analyze {self.name}"
            yield f"truncate {self.name}"
            yield self._insert(1, self.rows)
        else:
            yield self._insert(1, self.rows)
        for index in self.indexes:
            unique = index is PRIMARY_KEY
            yield f"create {'unique ' * unique}index on {self.name} {index.definition}"
        if self.vacuumed:
            yield f"vacuum {self.name}"
        if self.statistics not in ("missing", "taken early", "taken before a change"):
            yield from self._analyze()

    def _create(self) -> Iterator[str]:
        create = f"create {'temp ' * self.temporary}table {self.name}"
        yield (
            f"{create} (id int not null, seq int not null, ref int not null, hot int,"
            " tenant int, shard int, maybe int, deleted boolean, amount numeric(8, 2),"
            " code text, tags int[], span int4range, pad text)"
            + (f" partition by {self.partitioning} (id)" if self.partitioning else "")
        )
        step = self.rows // max(self.partitions, 1) + 1
        for n in range(self.partitions):
            bounds = f"from ({n * step}) to ({(n + 1) * step})"
            if self.partitioning == "hash":
                bounds = f"with (modulus {self.partitions}, remainder {n})"
            yield f"{create}_{n} partition of {self.name} for values {bounds}"
        # ANALYZE then samples every row, so that a seed always gives the same plans.
        yield f"alter table {self.name} alter deleted set statistics 400"

    def _insert(self, first: int, last: int, row: str = "g") -> str:
        return (
            f"insert into {self.name} select g, n + n % 3, r, {self.rows} / (1 + s),"
            " n % 4, n % 4, case when n % 10 > 0 then r end, n % 20 = 0, n % 997 / 4.0,"
            " 'Code' || r, array[r, r + 1], int4range(n, n + 3),"
            f" repeat('x', {self.padding}) from (select g, {row} as n,"
            f" 1 + {row} * 7919 % {self.highest('ref')} as r,"
            f" {row} * 7717 % {self.highest('id')} as s"
            f" from generate_series({first}, {last}) g) rows"
        )

    def _analyze(self) -> Iterator[str]:
        leaves = [f"{self.name}_{n}" for n in range(self.partitions)]
        if self.statistics == "too few values":
            for column in ("ref", "seq", "maybe", "code"):
                yield f"alter table {self.name} alter {column} set (n_distinct = 10)"
        yield f"analyze {self.name}"
        factor = {"too many rows": "* 1000", "too few rows": "/ 1000"}
        if self.statistics in factor:
            names = ", ".join(f"'{name}'" for name in leaves or [self.name])
            yield (
                f"update pg_class set reltuples = reltuples {factor[self.statistics]}"
                f" where relname in ({names})"
            )


def random_table(random: Random, name: str, rows: int) -> Table:
    possible = [index for index in INDEXES if rows <= index.most_rows]
    indexes = random.sample(possible, random.randint(3, 6))
    if random.random() < 0.9:
        indexes.append(PRIMARY_KEY)
    if rows <= 1000 and random.random() < 0.5:
        indexes = []
    partitioned = rows >= 1000 and random.random() < 0.25
    return Table(
        name,
        rows,
        indexes,
        statistics=random.choices(list(STATISTICS), list(STATISTICS.values()))[0],
        fan_out=random.choice((1, 3, 10)),
        padding=random.choice((0, 0, 100, 600)) if rows <= MOST_WIDE_ROWS else 0,
        partitioning=random.choice(("hash", "range")) if partitioned else None,
        partitions=random.choice((2, 4, 12)) if partitioned else 0,
        temporary=random.random() < 0.2,
        vacuumed=random.random() < 0.7,
    )


def random_tables(random: Random) -> list[Table]:
    """The largest comes first."""
    sizes = map(random.choice, SIZES)
    return [random_table(random, f"t{n}", rows) for n, rows in enumerate(sizes)]
