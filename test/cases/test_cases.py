"""Every query in this folder gives stock's rows, or stock's SQLSTATE, in every mode.

A file runs alone in an empty database, one statement a line: the set-up, then
"-- queries", after which a line that starts with /* name */ is compared.
"""

import re
from functools import cache
from pathlib import Path

import pytest

from test.helpers import oracle
from test.helpers.collations import portable
from test.helpers.oracle import FORCED, OFF, ON, PARALLEL, SMALL_MEMORY

CASES = sorted(Path(__file__).parent.glob("*.sql"))

VARIANTS = {
    **{f"batch_{size}": {"join_accel.batch_size": size} for size in (1, 7, 1024)},
    "small_memory": SMALL_MEMORY,
    "parallel": PARALLEL,
}

# They stop early, so stock's own answer depends on which worker is first.
SERIAL_ONLY = {"beyond_limit", "overflow_beyond_limit", "beyond_exists"}


def queries(cluster, case, settings):
    """Runs a file, yielding each query with the connection that is ready for it."""
    with cluster.database() as database, cluster.connect(database) as connection:
        setup, body = portable(connection, case.read_text()).split("-- queries\n")
        oracle.set_all(connection, OFF)
        for line in [*setup.splitlines(), "vacuum analyze"]:
            connection.execute(line)
        oracle.set_all(connection, settings)
        for line in body.splitlines():
            if name := re.match(r"/\* (\w+) \*/", line):
                yield name[1], line, connection
            else:
                connection.execute(line)


def outcomes(cluster, case, settings):
    return {
        name: oracle.outcome(connection, query)
        for name, query, connection in queries(cluster, case, settings)
    }


@cache
def stock_outcomes(cluster, case):
    return outcomes(cluster, case, OFF)


@pytest.fixture(params=CASES, ids=lambda case: case.stem)
def case(request):
    return request.param


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    "mode", [ON | {"join_accel.min_cost": 0}, FORCED], ids=["on", "forced"]
)
def test_same_as_stock(cluster, case, mode, variant):
    stock = stock_outcomes(cluster, case)
    ours = outcomes(cluster, case, {**mode, **VARIANTS[variant]})
    ignored = SERIAL_ONLY if variant == "parallel" else set()
    differences = [
        f"{name}:\n{oracle.difference(stock[name], ours[name])}"
        for name in stock
        if ours[name] != stock[name] and name not in ignored
    ]
    if differences:
        pytest.fail("\n\n".join(differences), pytrace=False)


def test_queries_are_valid(cluster, case):
    """A syntax error or a wrong name would be "the same" in every mode."""
    stock = stock_outcomes(cluster, case)
    assert len(stock) == case.read_text().count("\n/* ")
    assert not [n for n in stock if (stock[n].sqlstate or "").startswith("42")]


def test_forcing_reaches_our_nodes(cluster, case):
    providers = {
        oracle.provider(node)
        for _, query, connection in queries(cluster, case, FORCED)
        if "*/ fetch" not in query
        for node in oracle.plan_nodes(connection, query, analyze=False)
    }
    assert any(name.startswith("Accel") for name in providers)
