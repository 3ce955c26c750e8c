"""Parallel queries on a server whose /dev/shm is as small as a container's."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.cluster import Cluster, server_account
from test.helpers.joins import assert_join, create_sides, numbered
from test.helpers.oracle import FORCED, OFF, ON, PARALLEL, assert_ran, outcome
from test.helpers.server import SETTINGS

MB = 1024 * 1024
SESSIONS = 12
GROUPING = "select k, count(*), max(id) from many group by k having count(*) > 2"


def with_small_shm():
    """A launcher that mounts it in a namespace of the server's own."""
    account = server_account()
    script = (
        "mount -t tmpfs -o size=64m tmpfs /dev/shm && exec setpriv --clear-groups"
        f' --reuid={account.get("user")} --regid={account.get("group")} "$@"'
    )
    return ["unshare", "--mount", "--propagation=private", "sh", "-c", script, "sh"]


@pytest.fixture(scope="module")
def cluster():
    probe = ["env", *with_small_shm(), "true"]
    if subprocess.run(probe, capture_output=True, check=False).returncode != 0:
        pytest.skip("needs the right to make a mount namespace")
    workers = {"max_worker_processes": 24, "max_parallel_workers": 24}
    with Cluster(SETTINGS | workers, launcher=with_small_shm()) as cluster:
        yield cluster


@pytest.fixture
def ballast(cluster):
    """A file in the server's /dev/shm, which stands for what others have taken."""
    pid = (cluster.data_directory / "postmaster.pid").read_text().split()[0]
    path = Path(f"/proc/{pid}/root/dev/shm/ballast")
    system = os.statvfs(path.parent)
    assert system.f_blocks * system.f_frsize == 64 * MB
    yield path
    path.unlink(missing_ok=True)


def test_concurrent_groupings(cluster, database, connection):
    connection.execute("""
        create table many as select id, md5((id % 199999)::text) k
            from generate_series(1, 400000) id;
        analyze many""")
    nodes = assert_ran(connection, GROUPING, "AccelAggregate", FORCED | PARALLEL)
    assert any(node.get("Groups") == "Shared" for node in nodes)
    stock = outcome(connection, GROUPING, OFF)

    def run(mode):
        with cluster.connect(database) as session:
            return outcome(session, GROUPING, mode | PARALLEL)

    with ThreadPoolExecutor(SESSIONS) as pool:
        modes = [FORCED, FORCED, ON] * (SESSIONS // 3)
        assert list(pool.map(run, modes)) == [stock] * SESSIONS


@pytest.mark.parametrize("key", ["id", "id % 30000 * 100003::int8"])
def test_join_with_less_and_less(connection, ballast, key):
    """The index finds no room, then the rows, and at last the Bloom filters."""
    side = numbered(90000, f"{key} k")
    create_sides(connection, side, side)
    settings = PARALLEL | {"work_mem": "64MB"}
    spilled = []
    for taken in (0, 10, 11, 12, 13, 14, 20):
        ballast.write_bytes(bytes(taken * MB))
        node = assert_join(connection, "Right", settings=settings)
        assert node["Build"] == "Shared"
        spilled.append(node["Spilled"] > 0)
    assert (spilled[0], spilled[-1]) == (False, True)
