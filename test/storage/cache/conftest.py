"""A cluster with the cache on, and for each test an empty schema and an empty cache."""

from collections.abc import Iterator

import pytest

from support.cluster import Cluster, Connection
from test.storage.cache.caching import CACHING, run


@pytest.fixture(scope="package")
def caching_cluster() -> Iterator[Cluster]:
    with Cluster(CACHING, checksums=True) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def cluster(caching_cluster: Cluster) -> Cluster:
    return caching_cluster


@pytest.fixture
def connection(cluster: Cluster, database: str) -> Iterator[Connection]:
    with cluster.connect(database) as connection:
        run(
            connection,
            "drop schema public cascade; create schema public",
            "grant usage on schema public to public; create extension join_accel",
        )
        yield connection


@pytest.fixture
def other(cluster: Cluster, database: str) -> Iterator[Connection]:
    """A second session."""
    with cluster.connect(database) as connection:
        yield connection
