"""The settings of the servers that tests start."""

from support.cluster import Settings

# Plans depend only on what a test sets up and asks for.
SETTINGS: Settings = {
    "autovacuum": "off",
    "jit": "off",
    "max_wal_size": "64MB",
    "max_parallel_workers_per_gather": 0,
    "statement_timeout": "120s",
}
