"""A coordinator and two throwaway shard servers, joined by postgres_fdw."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from psycopg import sql

from support.cluster import PORT, SUPERUSER, Cluster, Settings
from test.helpers.server import keep_groups_above_joins

SHARDS = 2
BUCKETS = 8  # over all shards
ORDERS = 40_000

TABLES = {
    "orders": ("id", "id bigint, region int"),
    "lines": ("order_id", "order_id bigint, quantity int"),
}
ROWS = {
    "orders": f"select g, g % 5 from generate_series(1, {ORDERS}) g",
    "lines": f"select g / 3, g % 7 from generate_series(1, {3 * ORDERS}) g",
}
EXAMPLE = (
    "select count(*), sum(total) from ("
    "select id, sum(quantity) as total from orders join lines on order_id = id"
    " group by id having sum(quantity) > 12) large_orders"
)

COMMON: Settings = {"autovacuum": "off", "jit": "off", "shared_buffers": "32MB"}

# Without these two, joins and aggregates are not sent to the shards.
COORDINATOR: Settings = {
    **COMMON,
    "enable_partitionwise_join": "on",
    "enable_partitionwise_aggregate": "on",
}

# auto_explain is here only to show what a shard ran.
SHARD: Settings = {
    **COMMON,
    "shared_preload_libraries": "auto_explain",
    "auto_explain.log_min_duration": 0,
}

# postgres_fdw runs its queries as cursors.  Log entries go on in indented lines.
CURSOR_PLAN = re.compile(r"\tQuery Text: DECLARE .*\n(?:\t.*\n)+")


@dataclass(frozen=True)
class Shards:
    coordinator: Cluster
    shards: list[Cluster]

    @contextmanager
    def shard_plans(self) -> Iterator[list[str]]:
        """A list that, after the block, has the plans that each shard ran in it."""
        starts = [len(shard.log()) for shard in self.shards]
        plans: list[str] = []
        yield plans
        for shard, start in zip(self.shards, starts, strict=True):
            plans.append("".join(CURSOR_PLAN.findall(shard.log(), start)))


def fill_shard(shard: Cluster, number: int) -> None:
    """Its share of the hashes is partitioned again, so that its joins are colocated."""
    with shard.connect() as connection:
        keep_groups_above_joins(connection)
        connection.execute("set auto_explain.log_min_duration = -1")
        for table, (key, columns) in TABLES.items():
            connection.execute(
                f"create table {table} ({columns}) partition by hash ({key})"
            )
            for bucket in range(number, BUCKETS, SHARDS):
                connection.execute(
                    f"create table {table}_{bucket} partition of {table}"
                    f" for values with (modulus {BUCKETS}, remainder {bucket})"
                )
            connection.execute(
                f"insert into {table} select * from ({ROWS[table]}) r (key)"
                f" where satisfies_hash_partition('{table}'::regclass,"
                f" {SHARDS}, {number}, key::bigint)"
            )
        connection.execute("analyze")


def link_shards(coordinator: Cluster, shards: list[Cluster]) -> None:
    with coordinator.connect() as connection:
        keep_groups_above_joins(connection)
        connection.execute("create extension postgres_fdw")
        for table, (key, columns) in TABLES.items():
            connection.execute(
                f"create table {table} ({columns}) partition by hash ({key})"
            )
        for number, shard in enumerate(shards):
            host = sql.quote(str(shard.socket_directory))
            connection.execute(
                f"create server shard{number} foreign data wrapper postgres_fdw"
                f" options (host {host}, port '{PORT}', dbname 'postgres',"
                " async_capable 'true', use_remote_estimate 'true', fetch_size '10000')"
            )
            connection.execute(
                f"create user mapping for {SUPERUSER} server shard{number}"
                f" options (user '{SUPERUSER}')"
            )
            for table in TABLES:
                connection.execute(
                    f"create foreign table {table}_{number} partition of {table}"
                    f" for values with (modulus {SHARDS}, remainder {number})"
                    f" server shard{number} options (table_name '{table}')"
                )


@contextmanager
def running_shards() -> Iterator[Shards]:
    with ExitStack() as stack:
        coordinator = stack.enter_context(Cluster(COORDINATOR))
        shards = [stack.enter_context(Cluster(SHARD)) for _ in range(SHARDS)]
        for number, shard in enumerate(shards):
            fill_shard(shard, number)
        link_shards(coordinator, shards)
        yield Shards(coordinator, shards)
