"""Joins of two tables, "probe" and "build", whose estimates say which is built."""

from support.cluster import Connection, Settings
from test.helpers.oracle import UNCHANGED, PlanNode, assert_same

PAIRS = "select p.id, p.payload, b.id, b.payload from probe p {} join build b on {{}}"
PROBE_ROWS = (
    "select p.id, p.payload from probe p where {} (select from build b where {{}})"
)
BUILD_ROWS = (
    "select b.id, b.payload from build b where {} (select from probe p where {{}})"
)

# By the Join Type that EXPLAIN must show; each lacks its condition.
JOINS = {
    "Inner": PAIRS.format("inner"),
    "Left": PAIRS.format("left"),
    "Right": PAIRS.format("right"),
    "Full": PAIRS.format("full"),
    "Semi": PROBE_ROWS.format("exists"),
    "Anti": PROBE_ROWS.format("not exists"),
    "Right Semi": BUILD_ROWS.format("exists"),
    "Right Anti": BUILD_ROWS.format("not exists"),
}

# Or a semi join may become an inner join with a side that was made unique.
AS_WRITTEN: Settings = {"enable_hashagg": "off", "enable_sort": "off"}


def claim_rows(connection: Connection, table: str, rows: int) -> None:
    """Makes the planner expect that many rows, however many there are."""
    connection.execute(
        "update pg_class set reltuples = %s, relpages = pg_relation_size(oid) / 8192"
        " where oid = %s::regclass",
        [rows, table],
    )


def create_sides(
    connection: Connection, probe: str, build: str, seed: float = 0
) -> None:
    """Makes both tables from queries that yield id, payload and any keys."""
    connection.execute("drop table if exists probe, build")
    connection.execute("select setseed(%s)", [seed])
    for table, query, rows in (("probe", probe, 1_000_000), ("build", build, 100)):
        connection.execute(f"create table {table} as {query}".encode())
        claim_rows(connection, table, rows)


def numbered(
    count: int, columns: str, payload: str = "nullif(id % 50, 7)::text"
) -> str:
    return (
        f"select id, {payload} payload, {columns} from generate_series(1, {count}) id"
    )


def digest(query: str) -> str:
    """One row that stands for all rows of the query, which is planned on its own."""
    return f"select count(*), sum(hashtext(q::text)) from ({query} offset 0) q"


def assert_join(
    connection: Connection,
    join_type: str,
    condition: str = "p.k = b.k",
    settings: Settings = UNCHANGED,
) -> PlanNode:
    """Compares a join with stock, and returns its node."""
    query = digest(JOINS[join_type].format(condition))
    (node,) = assert_same(
        connection, query, "AccelHashJoin", {**AS_WRITTEN, **settings}
    )
    assert node["Join Type"] == join_type, node
    return node
