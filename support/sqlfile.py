"""Reads SQL files of set-up and named queries.

A statement ends with a semicolon at the end of a line.  One that starts with
`/* name */` or `/* name, 10x */` is a query, the latter with a target speed-up.
`set name = value` applies to the queries after it.  Any other statement is set-up if
it comes before the line `-- queries` and the first query.  Otherwise it is run in each
session that measures a later query.  The line `-- schema: app` stands for the set-up
in app/schema.sql, which is looked for in the folders above the file.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

QUERY = re.compile(r"/\* ([\w.]+)(?:, ([\d.]+)x)? \*/\s*(.*)", re.DOTALL)
SETTING = re.compile(r"set ([\w.]+) = '?([^']*)'?", re.IGNORECASE)
SCHEMA = re.compile(r"^-- schema: (\w+)$", re.MULTILINE)
END_OF_SETUP = re.compile(r"^-- queries$", re.MULTILINE)
WRITE = re.compile(r"\b(insert|update|delete|merge)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Query:
    name: str
    text: str
    target: float | None = None
    settings: dict[str, str] = field(default_factory=dict)
    session_setup: tuple[str, ...] = ()


@dataclass(frozen=True)
class SqlFile:
    setup: list[str]
    queries: list[Query]
    schema: Path | None = None  # a file whose set-up comes before this one's

    def query(self, name: str) -> Query:
        return {query.name: query for query in self.queries}[name]


def writes(query: str) -> bool:
    return WRITE.search(query) is not None


def read_sql(path: Path) -> SqlFile:
    text = path.read_text()
    setup: list[str] = []
    session_setup: list[str] = []
    queries: list[Query] = []
    settings: dict[str, str] = {}
    for past_setup, part in enumerate(END_OF_SETUP.split(text, maxsplit=1)):
        for statement in _statements(part):
            if query := QUERY.fullmatch(statement):
                target = float(query[2]) if query[2] else None
                context = dict(settings), tuple(session_setup)
                queries.append(Query(query[1], query[3], target, *context))
            elif setting := SETTING.fullmatch(statement):
                settings[setting[1]] = setting[2]
            elif past_setup or queries:
                session_setup.append(statement)
            else:
                setup.append(statement)
    schema = SCHEMA.search(text)
    return SqlFile(setup, queries, _find_schema(path, schema[1]) if schema else None)


def _statements(text: str) -> Iterator[str]:
    text = re.sub(r"(?m)^--.*$", "", text)
    return filter(None, map(str.strip, re.split(r"(?m);[ \t]*$", text)))


def _find_schema(path: Path, name: str) -> Path:
    for folder in path.resolve().parents:
        if (schema := folder / name / "schema.sql").exists():
            return schema
    raise FileNotFoundError(f"{path}: no folder above it has {name}/schema.sql")
