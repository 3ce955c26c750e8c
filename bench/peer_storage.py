"""Copies PostgreSQL's tables into the files that DuckDB and DataFusion read."""

import re
from pathlib import Path

import duckdb
from psycopg import sql

from bench.report import progress
from support.cluster import Connection
from support.sqlfile import Query

DUCKDB_FILE = "tables.duckdb"

TABLES = """
    select relname, array_agg(attname::text order by attnum),
        array_agg(case when typtype = 'e' then 'text' when typname = 'jsonb' then 'json'
            else format_type(atttypid, atttypmod) end order by attnum)
    from pg_class c join pg_attribute on attrelid = c.oid
        join pg_type t on t.oid = atttypid
    where relnamespace = current_schema()::regnamespace and relkind in ('r', 'p')
        and attnum > 0 and not attisdropped
    group by relname
"""


def copy_tables(
    source: Connection, queries: list[Query], directory: Path, *, parquet: bool
) -> None:
    """Copies the tables of the current schema that the queries name."""
    words = {word for query in queries for word in re.findall(r"\w+", query.text)}
    csv = directory / "table.csv"
    with duckdb.connect(directory / DUCKDB_FILE) as target:
        target.execute("set enable_progress_bar = false")
        for table, names, types in source.execute(TABLES).fetchall():
            if table not in words:
                continue
            progress(f"copying {table} for the other engines")
            columns = dict(zip(names, types, strict=True))
            _export(source, table, columns, csv)
            quoted = sql.Identifier(table).as_string()
            target.execute(
                f"create table {quoted} as from read_csv(?, columns = ?,"
                " header = false, auto_detect = false, allow_quoted_nulls = false)",
                [str(csv), columns],
            )
            csv.unlink()
            if parquet:
                target.table(quoted).write_parquet(str(directory / f"{table}.parquet"))


def _export(source: Connection, table: str, types: dict[str, str], csv: Path) -> None:
    statement = sql.SQL("copy (select {} from {}) to stdout (format csv)").format(
        sql.SQL(", ").join(_portable(*column) for column in types.items()),
        sql.Identifier(table),
    )
    with csv.open("wb") as file, source.cursor().copy(statement) as copy:
        for data in copy:
            file.write(data)


def _portable(column: str, type_name: str) -> sql.Composable:
    name = sql.Identifier(column)
    if type_name.endswith("[]"):
        return sql.SQL("to_json({})").format(name)
    if type_name.startswith("character("):
        return sql.SQL("{}::text").format(name)  # drops the padding
    return name
