"""Random tables: their columns, partitions, rows, history and indexes."""

from dataclasses import dataclass
from random import Random

from test.fuzz.datatypes import DEFINITIONS, INT2, INT4, INT8, TYPES, DataType
from test.fuzz.fragment import Fragment, Part, any_subset, listed

SMALL_SIZES = (0, 1, 3, 8, 8, 15, 15, 25, 25, 40)
# Enough to outgrow the least work_mem.
LARGE_SIZES = (2000, 6000)
FAVORITE_TYPES = (
    *("int4", "int8", "text", "text", "numeric", "numeric"),
    *("date", "timestamptz", "jsonb"),
)
USER_AGGREGATES = (
    "create aggregate total(numeric) (sfunc = numeric_add, stype = numeric,"
    " combinefunc = numeric_add, parallel = safe);"
    " create function second(anyelement, anyelement) returns anyelement"
    " language sql strict parallel safe as 'select $2';"
    " create aggregate latest(anyelement) (sfunc = second, stype = anyelement,"
    " parallel = safe);"
    " create aggregate appended(int4) (sfunc = array_append, stype = int4[],"
    " initcond = '{}');"
)
INDEXES = (
    *(f"({key})" for key in ("k", "k", "j", "k, j", "j, k", "c0", "c1")),
    "(k desc nulls last)",
    "(k) include (j, id)",
    "((k % 3::int2))",
    "(k) where j is not null",
    "(j) where k > 2",
    "using hash (k)",
    "using hash (c0)",
    "using brin (j) with (pages_per_range = 1)",
)


@dataclass(frozen=True)
class Column:
    name: str
    type: DataType
    # Likely to be a partition key, and so a good one to join on.
    is_key: bool = False


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[Column]
    rows: int
    indexed: bool


@dataclass(frozen=True)
class Schema:
    tables: list[Table]
    # One statement a line.
    setup: Fragment


def random_schema(random: Random) -> Schema:
    # Few types in one schema, so that its tables have something to join on.
    names = [*random.sample(FAVORITE_TYPES, 2), *random.sample(list(TYPES), 4)]
    palette = [TYPES[name] for name in names]
    sizes = [*random.choices(SMALL_SIZES, k=5), *LARGE_SIZES]
    partitioned_share = random.choice([0, 0, 0.3, 1])
    builders = [
        TableBuilder(random, f"t{number}", rows, palette, partitioned_share)
        for number, rows in enumerate(sizes)
    ]
    return Schema(
        [builder.table for builder in builders],
        any_subset(
            [
                DEFINITIONS + "\n",
                USER_AGGREGATES + "\n",
                *(builder.setup() for builder in builders),
                odd_table(random),
            ]
        ),
    )


def odd_table(random: Random) -> Fragment:
    """Columns on which stock's own plans disagree, and so for traps.py alone."""
    rows = random.choice([40, *LARGE_SIZES])
    letter = "(array['a', 'A'])[1 + g % 2]"
    return statements(
        [
            "create table odd (id int, n name collate caseless, m moneyrange,"
            " w text unique)",
            f"insert into odd select g, {letter} || g % 9,"
            f" moneyrange(0::money, (g % 18)::money), {letter} || g / 2"
            f" from generate_series(1, {rows}) g",
            "vacuum analyze odd",
        ]
    )


def statements(texts: list[Part]) -> Fragment:
    return any_subset([Fragment(text, ";\n") for text in texts])


class TableBuilder:
    def __init__(
        self,
        random: Random,
        name: str,
        rows: int,
        palette: list[DataType],
        partitioned_share: float,
    ) -> None:
        self.random = random
        self.name = name
        self.is_large = rows in LARGE_SIZES
        self.is_partitioned = random.random() < partitioned_share
        self.key = Column("k", random.choice([INT2, INT4, INT4, INT8]), is_key=True)
        types = random.choices(palette, k=random.randint(2, 6))
        self.payload = [Column(f"c{n}", type) for n, type in enumerate(types)]
        columns = [Column("id", INT4), self.key, Column("j", INT4), *self.payload]
        self.declared = {
            c.name: random.choice([c.type.name, c.type.name, *c.type.variants])
            for c in columns
        }
        self.null_share = {c.name: random.choice([0, 0, 0.1, 0.5]) for c in columns}
        self.null_share["id"] = 0
        self.table = Table(name, columns, rows, indexed=random.random() < 0.6)

    def setup(self) -> Fragment:
        analyzed = self.random.random() < 0.8
        return Fragment(
            statements([*self.creation()]),
            statements(self.generated_rows() if self.is_large else self.listed_rows()),
            statements([*self.history(), *self.indexes()]),
            statements([f"vacuum analyze {self.name}"] if analyzed else []),
        )

    def column_list(self, *, shuffled: bool = False) -> str:
        columns = [
            f"{name} {declared}" + (" not null" if self.is_required(name) else "")
            for name, declared in self.declared.items()
        ]
        if shuffled:
            self.random.shuffle(columns)
        return ", ".join(columns)

    def is_required(self, column: str) -> bool:
        return self.null_share[column] == 0 and column in ("id", "k", "c0", "c2")

    def creation(self) -> list[str]:
        columns = self.column_list(shuffled=self.random.random() < 0.5)
        creation = f"create table {self.name} ({columns})"
        if self.is_partitioned:
            result = self.partitioned(creation, self.name, may_nest=True)
        else:
            result = [creation]
        return result + [
            f"alter table {self.name} alter {column.name} set storage external"
            for column in self.payload
            if column.type.name in ("text", "jsonb") and self.random.random() < 0.5
        ]

    def partitioned(self, creation: str, parent: str, *, may_nest: bool) -> list[str]:
        key, bounds = self.partition_layout()
        result = [f"{creation} partition by {key}"]
        for number, bound in enumerate(bounds):
            child = f"{parent}_{number}"
            creation = f"create table {child} partition of {parent} {bound}"
            odds = self.random.random()
            if odds < 0.05 and may_nest:
                result += self.partitioned(creation, child, may_nest=False)
            elif odds < 0.25:
                result.append(
                    f"create table {child} ({self.column_list(shuffled=True)});"
                    f" alter table {parent} attach partition {child} {bound}"
                )
            else:
                result.append(creation)
        return result

    def partition_layout(self) -> tuple[str, list[str]]:
        odds = self.random.random()
        if odds < 0.1:
            lists = ["for values in (0, 2, null)", "for values in (1, 3, 5)"]
            return "list (k)", [*lists, "default"]
        if odds < 0.2:
            cut = self.random.choice([3, 3, 500])
            ranges = [f"(minvalue) to ({cut})", f"({cut}) to (1000)"]
            return "range (k)", [*(f"for values from {r}" for r in ranges), "default"]
        key = self.random.choice([*["k"] * 8, "k, j", "j, k", "j", "c0", "(k % 5)"])
        modulus = self.random.choice([1, 2, 2, 3, 4, 4, 6])
        buckets = [(modulus, remainder) for remainder in range(modulus)]
        if self.random.random() < 0.2:
            buckets[:1] = [(2 * modulus, 0), (2 * modulus, modulus)]
        bounds = [f"for values with (modulus {m}, remainder {r})" for m, r in buckets]
        return f"hash ({key})", bounds

    def storable(self, column: Column, value: str) -> str:
        """A numeric with a precision has no infinity."""
        bounded = self.declared[column.name].startswith("numeric(")
        return (
            value.replace("-Inf", "Inf").replace("Infinity", "NaN")
            if bounded
            else value
        )

    def listed_rows(self) -> list[Part]:
        random = self.random
        columns = self.table.columns[1:]
        shapes = [
            (random.choice([2, 5, 8, 8, 20]), random.choice([0, 0, 0.1, 0.5]))
            for _ in columns
        ]

        def cell(column: Column, distinct: int, odd: float) -> Part:
            if random.random() < self.null_share[column.name]:
                return "null"
            value = self.storable(column, column.type.value(random, distinct, odd))
            return Fragment(value, simpler=["null"])

        return [
            Fragment(
                f"insert into {self.name} ({', '.join(self.declared)}) values ({row}, ",
                listed([cell(c, *s) for c, s in zip(columns, shapes, strict=True)]),
                ")",
            )
            for row in range(self.table.rows)
        ]

    def generated_rows(self) -> list[Part]:
        rows = self.table.rows
        cells = [self.generated_cell(column) for column in self.table.columns[1:]]
        fewer = [str(rows // divisor) for divisor in (300, 50, 10, 3)]
        return [
            Fragment(
                f"insert into {self.name} ({', '.join(self.declared)}) select g, ",
                listed(cells),
                " from generate_series(1, ",
                Fragment(str(rows), simpler=fewer),
                ") g",
            )
        ]

    def generated_cell(self, column: Column) -> Fragment:
        random = self.random

        def below(limit: int) -> str:
            return f"(abs(hashint4(g + {random.randrange(10**6)})) % {limit})"

        distinct = random.choice([500, 2000, 2000, 30000])
        hot_value = self.storable(column, column.type.value(random, odd=0.5))
        return Fragment(
            f"case when {below(100)} < {self.null_share[column.name] * 100} then null"
            f" when {below(100)} < {random.choice([0, 0, 1, 8])} then {hot_value}"
            f" else {column.type.nth(below(distinct))} end",
            simpler=["null", column.type.nth("g")],
        )

    def history(self) -> list[str]:
        """Changes that leave dead rows, dropped columns and short rows behind."""
        random, name = self.random, self.name
        result = []
        if random.random() < 0.3:
            result.append(f"update {name} set j = id % 5 where id % 3 = 0")
        if random.random() < 0.3:
            result.append(f"delete from {name} where id % 7 in (1, 2)")
        if random.random() < 0.2 and len(self.payload) > 1:
            replaced = random.choice(self.payload[1:])
            default = random.choice(["null", replaced.type.value(random)])
            result += [
                f"alter table {name} drop {replaced.name},"
                f" add {replaced.name} {replaced.type.name} default {default}",
                f"update {name} set {replaced.name} = {replaced.type.nth('id')}"
                " where id % 2 = 0",
            ]
        if random.random() < 0.15 and self.is_partitioned:
            result.append(f"drop table {name}_0")
        return result

    def indexes(self) -> list[str]:
        if not self.table.indexed:
            return []
        kinds = self.random.sample(INDEXES, self.random.randint(2, 5))
        result = [f"create index on {self.name} {kind}" for kind in kinds]
        if not self.is_partitioned:
            result.append(f"create unique index on {self.name} (id)")
        return result
