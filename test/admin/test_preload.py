"""Turning join_accel on and off for a database."""

import psycopg
import pytest

from support.cluster import Cluster

SETTING = "session_preload_libraries"


@pytest.fixture(scope="module")
def cluster():
    """A server that preloads nothing."""
    with Cluster({SETTING: ""}) as cluster:
        yield cluster


class Database:
    """Each call is a new session."""

    def __init__(self, cluster, name):
        self.cluster = cluster
        self.name = name

    def connect(self, **options):
        return self.cluster.connect(self.name, **options)

    def run(self, *statements, **options):
        """Returns the notices and warnings."""
        messages = []
        with self.connect(**options) as connection:
            connection.add_notice_handler(
                lambda n: messages.append(f"{n.message_primary} {n.message_hint}")
            )
            for statement in statements:
                connection.execute(statement)
        return "\n".join(messages)

    def value(self, query, **options):
        with self.connect(**options) as connection:
            return connection.execute(query).fetchone()[0]

    def loads(self, **options):
        query = "select count(*) > 0 from pg_settings where name = 'join_accel.force'"
        return self.value(query, **options)

    def says_preloaded(self, **options):
        return self.value("select preloaded from join_accel_status()", **options)

    def stored(self):
        return self.value(
            "select (select setconfig from pg_db_role_setting, pg_database d where"
            " setdatabase = d.oid and setrole = 0 and datname = current_database())"
        )


@pytest.fixture
def db(cluster):
    with cluster.database("app") as name:
        database = Database(cluster, name)
        database.run("create extension join_accel", "create role alice login")
        yield database
    Database(cluster, "postgres").run(
        "drop owned by alice", "drop role alice", "alter role all reset all"
    )


@pytest.fixture
def server_with(cluster):
    original = dict(cluster.settings)
    yield cluster.restart
    cluster.settings = original
    cluster.restart()


ENABLE = "select join_accel_enable()"
DISABLE = "select join_accel_disable()"


def test_create_extension_loads_and_points_to_enable(db):
    db.run("drop extension join_accel")
    assert "join_accel_enable()" in db.run(
        "create extension join_accel", "show join_accel.force"
    )
    assert not db.loads()


def test_create_extension_is_quiet_when_preloaded(db):
    db.run(
        "drop extension join_accel", f"alter database app set {SETTING} = join_accel"
    )
    assert db.run("create extension join_accel") == ""


def test_enable_and_disable_are_idempotent(db):
    assert not db.says_preloaded()
    assert db.run(ENABLE, f"{ENABLE}, join_accel_enable()") == ""
    assert db.stored() == [f"{SETTING}=join_accel"]
    assert db.loads() and db.says_preloaded() and db.says_preloaded(user="alice")
    assert not Database(db.cluster, "postgres").loads()
    assert db.run(DISABLE, DISABLE) == ""
    assert db.stored() is None
    assert not db.loads() and not db.says_preloaded()


def test_rollback_undoes_enable(db):
    db.run("begin", ENABLE, "rollback")
    assert not db.loads()


def test_odd_database_name(cluster):
    with cluster.database('My "db"; it\'s 100% é') as name:
        db = Database(cluster, name)
        db.run("create extension join_accel", ENABLE)
        assert db.loads()
        db.run(DISABLE)
        assert not db.loads()


def test_keeps_the_databases_libraries(db):
    db.run(f"alter database app set {SETTING} = '$libdir/auto_explain', plpgsql")
    before = db.stored()
    db.run(ENABLE)
    assert db.stored() == [f"{before[0]}, join_accel"]
    db.run(DISABLE)
    assert db.stored() == before


def test_recognizes_the_library_by_its_path(db):
    db.run(f"alter database app set {SETTING} = '$libdir/join_accel.so'")
    before = db.stored()
    db.run(ENABLE)
    assert db.stored() == before
    db.run(DISABLE)
    assert not db.loads()


@pytest.mark.parametrize("hidden_by", ["nothing", "session", "role"])
def test_keeps_the_servers_libraries(server_with, db, hidden_by):
    server_with({SETTING: "auto_explain"})
    if hidden_by == "role":
        db.run(f"alter role postgres in database app set {SETTING} = plpgsql")
    db.run(f"set {SETTING} = plpgsql" if hidden_by == "session" else "", ENABLE)
    assert db.stored() == [f"{SETTING}=auto_explain, join_accel"]
    db.run(DISABLE)
    assert db.stored() is None


def test_keeps_the_libraries_of_all_roles(db):
    db.run(f"alter role all set {SETTING} = auto_explain", ENABLE)
    assert db.stored() == [f"{SETTING}=auto_explain, join_accel"]


def test_warns_of_a_role_with_its_own_list(db):
    db.run(f"alter role alice set {SETTING} = auto_explain")
    assert '"alice" will not load' in db.run(ENABLE)
    assert not db.loads(user="alice") and not db.says_preloaded(user="alice")
    db.run(f"alter role alice set {SETTING} = join_accel")
    assert '"alice" still load' in db.run(DISABLE)


@pytest.mark.parametrize("setting", [SETTING, "shared_preload_libraries"])
def test_warns_when_the_server_preloads(server_with, db, setting):
    server_with({setting: "join_accel"})
    assert db.says_preloaded()
    assert "still load" in db.run(DISABLE)
    assert "still load" in db.run("drop extension join_accel")


@pytest.mark.parametrize("call", [ENABLE, DISABLE])
@pytest.mark.parametrize("granted", [[], [0], [1], [0, 1]], ids=str)
def test_needs_the_privileges_of_alter_database(db, call, granted):
    grants = [
        "alter database app owner to alice",
        f"grant set on parameter {SETTING} to alice",
    ]
    db.run(ENABLE if call == DISABLE else "", *(grants[i] for i in granted))
    if len(granted) == len(grants):
        db.run(call, user="alice")
        assert db.loads() == (call == ENABLE)
    else:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            db.run(call, user="alice")


def test_refused_in_a_read_only_transaction(db):
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        db.run("begin read only", ENABLE)


@pytest.mark.parametrize(
    "drop",
    [
        "drop extension join_accel",
        "drop schema home cascade",
        "drop owned by alice cascade",
    ],
)
def test_drop_disables(db, drop):
    db.run(
        "create schema home authorization alice",
        "alter extension join_accel set schema home",
    )
    with db.connect() as older_session:  # which has not loaded the library
        db.run("select home.join_accel_enable()")
        older_session.execute(drop)
    assert db.stored() is None


def test_drop_says_that_it_disables(db):
    assert "removed join_accel" in db.run(ENABLE, "drop extension join_accel")


def test_other_drops_change_nothing(db):
    db.run(ENABLE, "create extension citext", "drop extension citext")
    db.run("create schema hers authorization alice")
    db.run("drop schema hers", user="alice")
    assert db.loads()


def test_other_drops_do_not_load_the_library(db):
    with pytest.raises(psycopg.errors.UndefinedObject):
        db.run("create schema other", "drop schema other", "show join_accel.force")


def test_dump_and_restore(cluster, db, tmp_path):
    db.run(f"alter database app set {SETTING} = auto_explain", ENABLE)
    before = db.stored()
    dump = tmp_path / "dump"
    cluster.run_client("pg_dump", "--format=custom", "--file", dump, "app")
    restore = ["pg_restore", "--exit-on-error", "--clean"]
    cluster.run_client(*restore, "--create", "--dbname=postgres", dump)
    assert db.stored() == before
    assert db.loads()
    db.run("drop extension join_accel")
    assert db.stored() == [f"{SETTING}=auto_explain"]
