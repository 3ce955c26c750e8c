"""Partitioned tables for tests, and what their plans say about distribution."""

from itertools import pairwise

from support.cluster import Connection, Settings
from test.helpers.oracle import UNCHANGED, assert_same

COLUMNS = "k int, j int, v int"

BROADCAST = ("Broadcast", None)
PLAIN = (None, None)


def colocated(groups: int) -> tuple[str, int]:
    return ("Colocated", groups)


def hashed(modulus: int) -> list[str]:
    return [
        f"for values with (modulus {modulus}, remainder {r})" for r in range(modulus)
    ]


def ranges(*limits: object) -> list[str]:
    pairs = pairwise(["minvalue", *limits])
    return [*(f"for values from ({a}) to ({b})" for a, b in pairs), "default"]


def create(
    connection: Connection,
    name: str,
    key: str,
    bounds: list[str],
    columns: str = COLUMNS,
) -> None:
    connection.execute(f"create table {name} ({columns}) partition by {key}")
    add_partitions(connection, name, bounds)


def add_partitions(connection: Connection, name: str, bounds: list[str]) -> None:
    connection.execute(
        ";".join(
            f"create table {name}_{number} partition of {name} {bound}"
            for number, bound in enumerate(bounds)
        )
    )


def distributions(
    connection: Connection, query: str, settings: Settings = UNCHANGED
) -> list[tuple[str | None, int | None]]:
    """Compares with stock; returns the labels of our joins that ran, parents first."""
    joins = assert_same(connection, query, "AccelHashJoin", settings)
    return [(join.get("Distribution"), join.get("Bucket Groups")) for join in joins]
