"""Loads the workloads' data, at any scale, and once for the files that share it."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from bench.postgres import Database
from support.cluster import Cluster
from support.sqlfile import SqlFile, read_sql

# The files write a table's size, and whatever is derived from it, as a round number of
# five digits or more.  Smaller numbers count what a short query asks for, and large
# ones that are not round are the multipliers and masks that scatter keys.
SIZE = re.compile(r"(?<![\w.])[1-9]\d{3,}0(?![\w.])")
# The time between two rows shrinks, so that they span the same dates and partitions.
TIME_STEP = re.compile(r"\bg ?\* ?interval '[^']*'")

LOADING = "loading"


def scaled(statement: str, scale: int) -> str:
    """Set-up that makes `scale` times the rows in every large table."""
    if scale == 1:
        return statement
    statement = SIZE.sub(lambda size: str(int(size[0]) * scale), statement)
    return TIME_STEP.sub(rf"\g<0> / {scale}", statement)


@dataclass
class DataSet:
    """The contents of one database, and the files that run in it."""

    setup: list[str]
    workloads: dict[str, SqlFile] = field(default_factory=dict)


def data_sets(workloads: Mapping[str, SqlFile], scale: int) -> list[DataSet]:
    sets: dict[object, DataSet] = {}
    for name, workload in workloads.items():
        key = workload.schema or name
        if key not in sets:
            shared = read_sql(workload.schema).setup if workload.schema else []
            sets[key] = DataSet([scaled(statement, scale) for statement in shared])
        sets[key].setup += [scaled(statement, scale) for statement in workload.setup]
        sets[key].workloads[name] = workload
    return list(sets.values())


def loaded_workloads(
    cluster: Cluster, workloads: Mapping[str, SqlFile], scale: int, *, keep: bool
) -> Iterator[tuple[Database, str, SqlFile]]:
    """Each file with its name and its database, which is dropped unless kept."""
    for data in data_sets(workloads, scale):
        database = _load(cluster, data.setup)
        for name, workload in data.workloads.items():
            yield database, name, workload
        cluster.wait_until_ready()
        if not keep:
            cluster.drop_database(database.name)


def _load(cluster: Cluster, setup: list[str]) -> Database:
    """Names the database after its set-up, once complete, for later runs to find."""
    name = "data_" + hashlib.sha256("\n".join(setup).encode()).hexdigest()[:16]
    with cluster.connect() as connection:
        found = connection.execute("select from pg_database where datname = %s", [name])
        if not found.rowcount:
            connection.execute(f"drop database if exists {LOADING}")
            Database(cluster, cluster.create_database(LOADING)).load(setup)
            connection.execute(f"alter database {LOADING} rename to {name}")
    return Database(cluster, name)
