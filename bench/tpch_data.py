"""Loads TPC-H data from tpchgen-cli, and the schemas that derive from it."""

import os
import shutil
import subprocess
import sysconfig

from psycopg import sql

from bench.paths import SQL_DIRECTORY
from bench.postgres import Database
from bench.report import progress
from support.cluster import Connection
from support.sqlfile import read_sql

TABLES = (
    "region",
    "nation",
    "supplier",
    "customer",
    "part",
    "partsupp",
    "orders",
    "lineitem",
)
CHUNK_BYTES = 1 << 20


def find_generator() -> str:
    """pip puts it beside this Python, which need not be on the PATH."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if program := shutil.which("tpchgen-cli", path=path):
        return program
    raise FileNotFoundError("tpchgen-cli is missing: pip install tpchgen-cli")


def statements(name: str) -> list[str]:
    return read_sql(SQL_DIRECTORY / f"{name}.sql").setup


def load_tpch(database: Database, scale: float, schema: str, *, indexes: bool) -> None:
    with database.connect() as connection, connection.transaction():
        for statement in statements("tpch_tables"):
            connection.execute(statement)
        for table in TABLES:
            progress(f"loading {table}")
            _copy_generated(connection, table, scale)
    if schema == "ssb":
        database.load(["analyze", *statements("ssb_tables")])
        _prewarm(database, "ssb")
        return
    keys = statements("tpch_keys") + (statements("tpch_indexes") if indexes else [])
    if schema == "bucketed":
        keys += statements("bucketed_tables")
        keys += statements("bucketed_indexes") if indexes else []
    database.load(keys)
    _prewarm(database, "public")


def _prewarm(database: Database, schema: str) -> None:
    """No scan caches a table that exceeds a quarter of shared_buffers."""
    database.execute(
        [
            "create extension pg_prewarm",
            "select pg_prewarm(oid) from pg_class"
            f" where relkind = 'r' and relnamespace = '{schema}'::regnamespace",
        ]
    )


def _copy_generated(connection: Connection, table: str, scale: float) -> None:
    command = [find_generator(), "csv", "--stdout", "--quiet"]
    command += [f"--scale-factor={scale}", f"--tables={table}"]
    statement = sql.SQL("copy {} from stdin (format csv, header, freeze)")
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as generator,
        connection.cursor().copy(statement.format(sql.Identifier(table))) as copy,
    ):
        assert generator.stdout is not None
        while chunk := generator.stdout.read(CHUNK_BYTES):
            copy.write(chunk)
    if generator.returncode != 0:
        raise subprocess.CalledProcessError(generator.returncode, command)
