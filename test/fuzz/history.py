"""What happens to a round's tables between its queries, with the column cache on."""

from random import Random

from test.fuzz.schema import Table

CACHE_ON = {"join_accel.cache_size": "100MB"}

PREAMBLE = "create extension join_accel; -- needs join_accel.cache_size"
TAKE_SNAPSHOT = "-- another session takes the old snapshot here"


def fill_of(table: str) -> str:
    return f"select join_accel_cache_fill('{table}');"


class History:
    """Each event is a line of SQL.  One may fail, as when a row has no partition."""

    def __init__(self, random: Random, tables: list[Table]) -> None:
        self.random = random
        self.tables = tables

    def beginning(self) -> list[str]:
        names = ["odd", *(table.name for table in self.tables)]
        return [PREAMBLE, TAKE_SNAPSHOT, *map(fill_of, names)]

    def events(self) -> list[str]:
        random = self.random
        table = random.choice(self.tables)
        kinds = [self.write, self.vacuum, self.alteration, self.fill, self.snapshot]
        chosen = random.choices(kinds, [6, 3, 1, 3, 0.5], k=random.randint(0, 3))
        # The queries' own writes are rolled back, but also leave pages changed.
        return [
            *(kind(table) for kind in chosen),
            self.fill(random.choice(self.tables)),
        ]

    def write(self, table: Table) -> str:
        random, name = self.random, table.name
        modulus = random.choice([7, 1000, 1000] if table.rows > 100 else [3, 7, 20])
        where = f"where id % {modulus} = {random.randrange(modulus)}"
        column = random.choice(table.columns[1:])
        new_value = column.type.nth("(id % 20)")
        write = random.choice(
            [
                f"update {name} set {column.name} = {new_value} {where}",
                f"update {name} set {column.name} = null {where}",
                f"delete from {name} {where} and id % 2 = 0",
                f"with gone as (delete from {name} {where} returning *)"
                f" insert into {name} table gone",
                f"select from {name} {where} for update",
            ]
        )
        return f"begin; {write}; {random.choice(['commit'] * 4 + ['rollback'])};"

    def vacuum(self, table: Table) -> str:
        return (
            f"vacuum {self.random.choice(['', '', '', 'freeze', 'full'])} {table.name};"
        )

    def alteration(self, table: Table) -> str:
        random, name = self.random, table.name
        column = random.choice(table.columns[4:])
        return random.choice(
            [
                f"alter table {name} drop {column.name}, add {column.name}"
                f" {column.type.name} default {column.type.value(random)};",
                f"create temp table kept as table {name}; truncate {name};"
                f" insert into {name} table kept; drop table kept;",
                f"select join_accel_cache_drop('{name}');",
            ]
        )

    def fill(self, table: Table) -> str:
        if self.random.random() < 0.7:
            return fill_of(table.name)
        names = ", ".join(c.name for c in self.random.sample(table.columns, 2))
        return f"select join_accel_cache_fill('{table.name}', '{{{names}}}');"

    def snapshot(self, _: Table) -> str:
        return TAKE_SNAPSHOT
