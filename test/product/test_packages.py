"""From each package, an install outside the checkout runs an accelerated join."""

import json
import os
import zipfile

import pytest

from support.cluster import Cluster
from support.installation import REPOSITORY, configured, run
from test.helpers import oracle

pytestmark = pytest.mark.packages

META = json.loads((REPOSITORY / "META.json").read_text())
RELEASE = f"join_accel-{META['version']}"


def make(directory, installation, target):
    variables = installation.make_variables("-O0")  # quicker; the .deb is optimized
    run(["make", "-s", f"-j{os.cpu_count()}", *variables, target], directory)


def check_accelerated_join(cluster):
    with cluster.connect() as connection:
        connection.execute("create extension join_accel; select join_accel_enable()")
    with cluster.connect() as connection:
        connection.execute(
            "create table fact as select generate_series(1, 200000) % 1000 as k;"
            "create table dimension as select generate_series(1, 1000) as k;"
            "analyze"
        )
        query = "select count(*) from fact join dimension using (k)"
        oracle.assert_same(connection, query, "AccelHashJoin", oracle.ON)
        connection.execute("drop extension join_accel")


def installed_files(cluster):
    return list(cluster.installation.prefix.rglob("join_accel*"))


def check_source_tree(tree):
    with Cluster(
        {"session_preload_libraries": ""},
        install=lambda installation: make(tree, installation, "install"),
    ) as cluster:
        check_accelerated_join(cluster)
        assert installed_files(cluster)
        make(tree, cluster.installation, "uninstall")
        assert not installed_files(cluster)
        cluster.connect().close()  # nothing asks for the library any more


def test_archive(tmp_path):
    run(["make", "dist"], REPOSITORY)
    with zipfile.ZipFile(REPOSITORY / "build" / f"{RELEASE}.zip") as archive:
        archive.extractall(tmp_path)
    tree = tmp_path / RELEASE
    assert (tree / "META.json").is_file()
    assert (tree / META["provides"]["join_accel"]["file"]).is_file()
    check_source_tree(tree)


def test_clone(tmp_path):
    run(["git", "clone", "--quiet", REPOSITORY.as_uri(), tmp_path / "clone"])
    check_source_tree(tmp_path / "clone")


def test_deb():
    def install(installation):
        pg_config = installation.pg_config
        if not configured(pg_config, "bindir").startswith("/usr/lib/postgresql/"):
            pytest.skip("this PostgreSQL is not from a Debian package")
        run(["make", "deb", f"PG_CONFIG={pg_config}"], REPOSITORY)
        name = f"postgresql-{installation.major_version}-join-accel_{META['version']}"
        [package] = REPOSITORY.glob(f"build/{name}_*.deb")
        run(["dpkg-deb", "--extract", package, installation.prefix])

    with Cluster({"session_preload_libraries": ""}, install=install) as cluster:
        check_accelerated_join(cluster)
