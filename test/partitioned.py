"""Partitioned tables for tests, and what their plans say about distribution."""

from itertools import pairwise

from test.oracle import UNCHANGED, assert_same

COLUMNS = "k int, j int, v int"

BROADCAST = ("Broadcast", None)
PLAIN = (None, None)


def colocated(groups):
    return ("Colocated", groups)


def hashed(modulus):
    return [
        f"for values with (modulus {modulus}, remainder {r})" for r in range(modulus)
    ]


def ranges(*limits):
    pairs = pairwise(["minvalue", *limits])
    return [*(f"for values from ({a}) to ({b})" for a, b in pairs), "default"]


def create(connection, name, key, bounds, columns=COLUMNS):
    connection.execute(f"create table {name} ({columns}) partition by {key}")
    add_partitions(connection, name, bounds)


def add_partitions(connection, name, bounds):
    connection.execute(
        ";".join(
            f"create table {name}_{number} partition of {name} {bound}"
            for number, bound in enumerate(bounds)
        )
    )


def distributions(connection, query, settings=UNCHANGED):
    """Compares with stock; returns the labels of our joins that ran, parents first."""
    joins = assert_same(connection, query, "AccelHashJoin", settings)
    return [(join.get("Distribution"), join.get("Bucket Groups")) for join in joins]
