"""What each kind of session does in one turn."""

from random import Random

from support.cluster import Connection, Settings
from test.helpers.oracle import FORCED, OFF, ON, PARALLEL, difference, outcome

ROWS = 60000
SCHEMA = f"""
    create extension join_accel;
    create table item as select id, id % 20 shelf, md5(id::text) label
        from generate_series(1, 3000) id;
    create table sale (id int, item int, price numeric(10, 2), note text)
        partition by hash (item);
    create table sale_0 partition of sale for values with (modulus 2, remainder 0);
    create table sale_1 partition of sale for values with (modulus 2, remainder 1);
    insert into sale select id, id * 7 % 3100, id % 977 / 10.0, 'note ' || id % 50
        from generate_series(1, {ROWS}) id;
    create index on sale (id);
    analyze"""

REPORTS = [
    "select shelf, count(*), sum(price) from sale s join item i on i.id = s.item"
    " group by 1",
    "select count(*), sum(id) from sale where item not in (select id from item)",
    "select count(distinct item), count(distinct note), max(note) from sale"
    " group by rollup (id % 3)",
    "select sum(n * price) from (select price, rank() over (partition by item"
    " order by price) n from sale) s",
    "select count(*) from (select item, note from sale"
    " except all select id, label from item) s",
    "select sum((select max(price) from sale s where s.item = i.id)) from item i"
    " where id % 100 = 0",
    "select id, item, price, note from sale order by 3, 1, 2, 4 offset 20000 limit 5",
]
MODES: list[Settings] = [
    ON,
    {**ON, "work_mem": "64kB"},
    {**ON, **PARALLEL},
    {**FORCED, "join_accel.verify_cache": "on"},
]

# Cancelled, in conflict with another session or with replay, or not given a lock.
INTERRUPTIONS = {"57014", "40001", "40P01", "55P03"}


class Fault(Exception):
    """A difference from stock, or an error that has no excuse."""


def attempt(connection: Connection, statement: str, settings: Settings) -> None:
    result = outcome(connection, statement, settings)
    if result.sqlstate and result.sqlstate not in INTERRUPTIONS:
        raise Fault(f"{statement}\n{result}")


def write(connection: Connection, random: Random) -> str:
    id = random.randrange(ROWS)
    statement = random.choice(
        [
            f"update sale set price = (price + 1) % 999 where id = {id}",
            f"update sale set item = (item + 1) % 3100 where id = {id}",
            f"with d as (delete from sale where id = {id} returning *)"
            " insert into sale select id, item, price, note from d",
            "update sale s set note = left(label, 2) from item i"
            f" where i.id = s.item and s.id % 9973 = {id % 9973}",
        ]
    )
    with connection.transaction(force_rollback=random.random() < 0.2):
        attempt(connection, statement, ON)
    connection.execute("select pg_sleep(0.2)")
    return "writes"


def maintain(connection: Connection, random: Random) -> str:
    statement = random.choice(
        [
            "vacuum sale",
            "vacuum (freeze, analyze) item",
            "vacuum full sale_0",
            "alter table sale add column if not exists extra int default 7",
            "alter table sale drop column if exists extra",
            "create index if not exists by_item on sale (item)",
            "drop index if exists by_item",
            "select join_accel_cache_fill('sale')",
            "select join_accel_cache_drop('item')",
        ]
    )
    attempt(connection, statement, {"lock_timeout": "2s"})
    connection.execute("select pg_sleep(1)")
    return "commands"


def report(connection: Connection, random: Random) -> str:
    query, mode = random.choice(REPORTS), random.choice(MODES)
    if random.random() < 0.2:
        timeout = f"set local statement_timeout = {random.randint(1, 200)}"
        attempt(connection, f"{timeout}; {query}", mode)
        return "reports under a timeout"
    with connection.transaction():
        connection.execute("set transaction isolation level repeatable read")
        ours = outcome(connection, query, mode)
        stock = outcome(connection, query, OFF)
    if {ours.sqlstate, stock.sqlstate} & INTERRUPTIONS:
        return "interrupted reports"
    if ours != stock or stock.sqlstate:
        raise Fault(f"{query}\nwith {mode}\n{difference(stock, ours)}")
    return "compared reports"
