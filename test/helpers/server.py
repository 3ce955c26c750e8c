"""The settings of the servers that tests start, and what their logs must not say."""

import re

from support.cluster import Settings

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
