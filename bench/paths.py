"""Where the SQL files of the benchmarks are."""

from pathlib import Path

SQL_DIRECTORY = Path(__file__).parent / "sql"
WORKLOAD_DIRECTORY = SQL_DIRECTORY / "workloads"
