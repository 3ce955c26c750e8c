"""Reads the SQL files of the benchmarks.

A statement ends with a semicolon at the end of a line.  One that starts with
`/* name */` or `/* name, 10x */` is a query, the latter with a target speed-up.
`set name = value` applies to the queries after it.  The rest is set-up, and comes
before the first query.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

SQL_DIRECTORY = Path(__file__).parent / "sql"
WORKLOAD_DIRECTORY = SQL_DIRECTORY / "workloads"

QUERY = re.compile(r"/\* ([\w.]+)(?:, ([\d.]+)x)? \*/\s*(.*)", re.DOTALL)
SETTING = re.compile(r"set ([\w.]+) = '?([^']*)'?", re.IGNORECASE)


@dataclass(frozen=True)
class Query:
    name: str
    text: str
    target: float | None = None
    settings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class SqlFile:
    setup: list[str]
    queries: list[Query]

    def query(self, name: str) -> Query:
        return {query.name: query for query in self.queries}[name]


def read_sql(path: Path) -> SqlFile:
    text = re.sub(r"(?m)^--.*$", "", path.read_text())
    setup: list[str] = []
    queries: list[Query] = []
    settings: dict[str, str] = {}
    for statement in filter(None, map(str.strip, re.split(r"(?m);[ \t]*$", text))):
        if query := QUERY.fullmatch(statement):
            target = float(query[2]) if query[2] else None
            queries.append(Query(query[1], query[3], target, dict(settings)))
        elif setting := SETTING.fullmatch(statement):
            settings[setting[1]] = setting[2]
        elif queries:
            raise ValueError(f"{path}: set-up after the first query: {statement}")
        else:
            setup.append(statement)
    return SqlFile(setup, queries)
