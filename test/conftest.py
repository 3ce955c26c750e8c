"""One cluster for the whole run, and a fresh database for each module."""

import pytest

from support import instrumentation
from support.cluster import Cluster
from test.helpers.server import SERVER_FAULT, SETTINGS


@pytest.fixture(scope="session")
def cluster():
    with Cluster(SETTINGS) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def database(cluster):
    with cluster.database() as name:
        yield name


@pytest.fixture
def connection(cluster, database):
    """A new session in the module's database, with join_accel loaded."""
    with cluster.connect(database) as connection:
        yield connection


@pytest.fixture(autouse=True)
def healthy_server(request):
    """Fails the test during which the server crashed or leaked, and shows why."""
    if "cluster" not in request.fixturenames:
        yield
        return
    cluster = request.getfixturevalue("cluster")
    with cluster.log_path.open(errors="replace") as log:
        log.seek(0, 2)
        yield
        written = log.read()
    if fault := SERVER_FAULT.search(written):
        cluster.wait_until_ready()
        excerpt = written[max(0, fault.start() - 500) : fault.end() + 5000]
        pytest.fail(f"in the server's log:\n{excerpt}", pytrace=False)


def pytest_runtest_setup(item):
    marker = item.get_closest_marker("unsanitized")
    if marker and instrumentation.chosen() == "sanitize":
        pytest.skip(*marker.args)


def pytest_collection_modifyitems(items):
    """Quick and basic tests go first."""
    first = {"test_kernels.py": 0, "test_regress.py": 1}
    items.sort(key=lambda item: first.get(item.path.name, len(first)))


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None:
        return

    def tests(*outcomes):
        return {r.nodeid for name in outcomes for r in reporter.stats.get(name, [])}

    failed = tests("failed", "error")
    print(f"{len(tests('passed') - failed)} passed, {len(failed)} failed")
