"""An apply that computes ahead of a consumer that may stop early."""

import pytest

from test.helpers.oracle import FORCED, ON, SMALL_MEMORY, assert_same, plan_nodes

OF_PART = "from sale s where s.part = p.id"


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute("""
            create table part as
                select id, id % 50 maker, id % 40 stock
                from generate_series(1, 3000) id;
            create table sale as
                select id % 2000 part, (id % 9)::numeric(9, 2) amount,
                    case when id = 1500 then 9e131071 else 1 end loose
                from generate_series(1, 20000) id;
            create table maker as select generate_series(1, 60) id;
            analyze""")


def methods(connection, query, settings):
    assert_same(connection, query, settings=settings)
    nodes = plan_nodes(connection, query, FORCED | settings)
    return [node.get("Method Taken") for node in nodes if "Arguments" in node]


def unnests(connection, query, settings):
    return any(
        m in ("Unnested Plan", "Both") for m in methods(connection, query, settings)
    )


@pytest.mark.parametrize(
    "settings", [{}, ON, SMALL_MEMORY], ids=["forced", "unforced", "spilling"]
)
@pytest.mark.parametrize(
    "query",
    [
        f"select id, (select 0.5 * sum(amount) {OF_PART}) from part p limit 300",
        f"select id from part p where stock > (select avg(amount * 9) / 7 {OF_PART})"
        " limit 200",
        f"select * from part p, lateral (select count(*) {OF_PART}) l limit 300",
    ],
)
def test_limit(connection, query, settings):
    assert unnests(connection, query, settings)


def test_blocks_cover_all_rows(connection):
    query = (
        f"select id, (select count(*) {OF_PART}) from part p where id < 900 limit 999"
    )
    (node,) = assert_same(connection, query, "AccelApply")
    assert node["Plans"][1]["Actual Loops"] > 1


def test_first_rows_are_called_for(connection):
    query = f"select (select count(*) {OF_PART}) from part p limit 1"
    assert not unnests(connection, query, ON)


def test_inner_side_of_a_semi_join(connection):
    query = f"""select id from maker m where exists (select from part p
        where p.maker > m.id and id < 300
            and stock > (select 0.5 * sum(amount) {OF_PART}))"""
    assert unnests(connection, query, ON)


@pytest.mark.parametrize(
    ("value", "is_hashed"),
    [
        (f"(select 0.5 * sum(amount) {OF_PART})", True),
        (f"(select max(part) {OF_PART} and amount > 1)", True),
        (f"(select 9 * sum(loose) {OF_PART})", False),
        (f"(select sum(1 / (part - 99)) {OF_PART})", False),
        (f"(select amount {OF_PART} and part > 98 and amount >= 0)", False),
    ],
)
def test_semi_join_is_hashed_if_its_subquery_cannot_raise(connection, value, is_hashed):
    """PostgreSQL loops, and finds a match for each maker in the first parts."""
    query = f"""select id from maker m where id < 50 and exists
        (select from part p where p.maker = m.id
            and (stock >= 0) = ({value} is null or id > 0))"""
    assert_same(connection, query, settings=ON)
    nodes = plan_nodes(connection, query, ON)
    assert any(n["Node Type"] == "Nested Loop" for n in nodes) != is_hashed
    assert any(n.get("Join Type") == "Right Semi" for n in nodes) == is_hashed


@pytest.mark.parametrize("settings", [{}, ON], ids=["forced", "unforced"])
@pytest.mark.parametrize(
    "query",
    [
        f"select (select 9 * sum(loose) {OF_PART}) from part p",
        f"select (select sum(amount) / (min(part) - 99) {OF_PART}) from part p",
        f"select (select (min(part)::numeric * 1.1)::numeric(2) {OF_PART}) from part p",
        f"select (select min(part)::numeric * 1e131070 > 0 {OF_PART}) from part p",
        f"select (select count(*) {OF_PART}) from part p where 1 / (id - 99) <= 0",
    ],
)
def test_what_can_raise_is_not_computed_ahead(connection, query, settings):
    assert not unnests(connection, f"{query} limit 50", settings)


def test_second_row_raises_only_when_it_is_reached(connection):
    query = (
        f"select (select amount {OF_PART} and (part > 60 or amount > 9)) from part p"
    )
    assert unnests(connection, f"{query} limit 60", {})
    assert_same(connection, f"{query} limit 61", "AccelApply", sqlstate="21000")


def test_serializable_transaction_reads_no_further_than_stock(connection):
    query = f"select (select count(*) {OF_PART}) from part p limit 50"
    settings = {"default_transaction_isolation": "serializable"}
    assert not unnests(connection, query, settings)
