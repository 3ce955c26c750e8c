"""A database made with version 1.0 works with this one, before and after its update."""

import io
import os
import re
import subprocess
import tarfile

import pytest

from support.cluster import Cluster
from support.installation import REPOSITORY, run
from test.helpers import oracle

pytestmark = pytest.mark.packages

RELEASE = "f446cf5c17dc"
REPORT = "select k % 7, count(*) from fact join dimension using (k) group by 1"

SETTINGS = """select name, vartype, boot_val, context, min_val, max_val, enumvals
    from pg_settings where name like 'join_accel.%'"""
OBJECTS = """
    select pg_describe_object(classid, objid, 0),
        obj_description(objid, classid::regclass::name),
        (select pg_get_functiondef(oid) || coalesce(proacl::text, '')
            from pg_proc where oid = objid),
        (select pg_get_viewdef(oid) || coalesce(relacl::text, '')
            from pg_class where oid = objid)
    from pg_depend where deptype = 'e'
        and refobjid = (select oid from pg_extension where extname = 'join_accel')"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    tree = tmp_path_factory.mktemp("released")
    command = ["git", "archive", RELEASE]
    archive = subprocess.check_output(command, cwd=REPOSITORY)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(tree)
    return tree


def rows(connection, query):
    return {repr(row) for row in connection.execute(query)}


def check_released_interface(connection, old_settings):
    oracle.assert_same(connection, REPORT, "AccelHashJoin", oracle.ON)
    assert old_settings <= rows(connection, SETTINGS)
    status = "select version, preloaded from join_accel_status()"
    connection.execute("select join_accel_disable()")
    assert connection.execute(status).fetchall() == [("1.1", False)]
    connection.execute("select join_accel_enable()")
    assert connection.execute(status).fetchall() == [("1.1", True)]


def test_database(released):
    def install(installation):
        make = ["make", "-s", f"-j{os.cpu_count()}", "install"]
        run([*make, *installation.make_variables("-O0")], released)

    with Cluster({"session_preload_libraries": ""}, install=install) as cluster:
        with cluster.connect() as connection:
            connection.execute("""create extension join_accel;
                select join_accel_enable();
                create table fact as select generate_series(1, 200000) % 1000 k;
                create table dimension as select generate_series(1, 1000) k; analyze;
                create view status as select * from join_accel_status()""")
            assert rows(connection, "select version from status") == {"('1.0',)"}
            old_settings = rows(connection, SETTINGS)
            old_objects = rows(connection, OBJECTS)

        cluster.installation.install_extension("-Werror")
        with cluster.connect() as connection:
            check_released_interface(connection, old_settings)
            connection.execute("alter extension join_accel update")
            check_released_interface(connection, old_settings)
            connection.execute("table join_accel_stats; table join_accel_cache")
            updated = rows(connection, OBJECTS)

        with cluster.database() as name, cluster.connect(name) as connection:
            connection.execute("create extension join_accel")
            assert old_objects < updated == rows(connection, OBJECTS)


def test_install_script_is_unchanged(released):
    script = "sql/join_accel--1.0.sql"
    assert (REPOSITORY / script).read_bytes() == (released / script).read_bytes()


def test_make_targets(released):
    targets = re.findall(
        r"^([a-z-]+):$", (released / "tools/developer.mk").read_text(), re.MULTILINE
    )
    assert "bench-tpch" in targets
    run(["make", "--dry-run", *targets], REPOSITORY)


def test_explain_labels(released):
    """The tests of each node show that they are printed."""
    tables = re.findall(r"^\|[^|]*", (released / "docs/explain.md").read_text(), re.M)
    labels = re.findall(r"`([^`]+)`", "".join(tables))
    source = "".join(path.read_text() for path in REPOSITORY.glob("src/exec/**/*.c"))
    assert "Peak Memory" in labels
    assert [label for label in labels if f'"{label}"' not in source] == []
