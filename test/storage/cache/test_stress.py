"""Writers, VACUUM and old snapshots against cached reads, also on a standby."""

from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Event

import psycopg

from support.cluster import Cluster
from test.helpers.oracle import FORCED, OFF, outcome
from test.storage.cache.caching import (
    CACHED,
    CACHING,
    VERIFIED,
    cached_columns,
    counted,
    create_table,
    fill,
    pages_of,
    run,
    served,
    value,
    wait_until,
)

PAGES = 120
READS = 120
QUERY = (
    "select count(*), sum(k), sum(v), sum(length(s)), max(ctid) filter (where k = 5)"
    " from t"
)
STANDBY = {"hot_standby_feedback": "off", "max_standby_streaming_delay": 0}
CONFLICTS = ("40001", "40P01")


def write(cluster, database, seed, stop):
    random = Random(seed)
    with cluster.connect(database) as connection:
        while not stop.wait(0.002):
            k = random.randrange(PAGES * 16)
            statement = random.choice(
                [
                    f"update t set v = v + 1 where k = {k}",
                    f"update t set s = repeat('x', {k % 900}) where k = {k}",
                    f"delete from t where k = {k}",
                    f"insert into t values ({k}, 1, 'new')",
                    f"select from t where k = {k} for key share",
                ]
            )
            run(connection, "begin", statement)
            stop.wait(random.choice([0, 0, 0.005]))
            run(connection, random.choice(["commit", "commit", "rollback"]))
            if random.random() < 0.1:
                run(connection, random.choice(["vacuum t", "vacuum freeze t"]))


def read_once(connection, random):
    """Returns the pages that were served."""
    if random.random() < 0.3:
        fill(connection)
    ours = outcome(connection, QUERY, random.choice([FORCED, VERIFIED]))
    stock = outcome(connection, QUERY, OFF)
    if stock.sqlstate in CONFLICTS or ours.sqlstate in CONFLICTS:
        return 0
    assert not stock.sqlstate
    assert ours == stock
    return counted(connection, QUERY, FORCED, CACHED)


def read(cluster, database, seed):
    """Each of two sessions keeps its snapshot for a while."""
    random = Random(seed)
    sessions = {}
    pages = 0
    for _ in range(READS):
        number = random.randrange(2)
        try:
            if number not in sessions:
                sessions[number] = cluster.connect(database)
                run(sessions[number], "begin isolation level repeatable read")
            pages += read_once(sessions[number], random)
            if random.random() < 0.4:
                run(sessions[number], "commit; begin isolation level repeatable read")
        except psycopg.OperationalError:
            # Replay cancels the snapshots that are in its way.
            assert cluster.settings.items() >= STANDBY.items()
            if session := sessions.pop(number, None):
                session.close()
    for session in sessions.values():
        session.close()
    return pages


def stress(primary, readers, database):
    stop = Event()
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, primary, database, seed, stop) for seed in (1, 2)]
        try:
            pages = list(pool.map(read, readers, [database] * 2, (3, 4)))
        finally:
            stop.set()
        for writer in writers:
            writer.result()
    assert min(pages) > PAGES


def test_primary_standby_and_promotion(cluster, database, connection):
    create_table(connection, pages=PAGES)
    run(connection, "create index on t (k)", "vacuum analyze t")
    with Cluster(CACHING | STANDBY, primary=cluster) as standby:
        stress(cluster, [cluster, standby], database)
        run(connection, "update t set v = 0 where k % 100 = 0")
        position = value(connection, "select pg_current_wal_lsn()")
        with standby.connect(database) as session:
            replayed = f"select pg_last_wal_replay_lsn() >= '{position}'"
            wait_until(lambda: value(session, replayed))
            assert fill(session) == pages_of(session) == served(session)
            assert value(session, "select pg_promote()")
            assert cached_columns(session)
            assert served(session) > PAGES / 2
        stress(standby, [standby], database)
        assert "terminated by signal" not in standby.log()
