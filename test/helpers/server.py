"""The settings of the servers that tests start, and what their logs must not say."""

import re

from support.cluster import Connection, Settings

# Plans depend only on what a test sets up and asks for.
SETTINGS: Settings = {
    "autovacuum": "off",
    "jit": "off",
    "max_wal_size": "64MB",
    "max_parallel_workers_per_gather": 0,
    "statement_timeout": "120s",
}

SERVER_FAULT = re.compile(
    r"terminated by signal|PANIC:|TRAP:|Sanitizer|runtime error:"
    r"|WARNING: .*(leak|was not closed|still referenced)"
)


def keep_groups_above_joins(connection: Connection) -> None:
    """For the database's new sessions, on a PostgreSQL that has eager aggregation."""
    if connection.info.server_version >= 190000:
        name = connection.info.dbname
        connection.execute(
            f"alter database {name} set enable_eager_aggregate = off".encode()
        )
