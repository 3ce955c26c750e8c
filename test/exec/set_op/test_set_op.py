"""UNION, INTERSECT and EXCEPT give stock's rows, however stock would compute them."""

import pytest

from test.helpers.oracle import SMALL_MEMORY, assert_same, assert_same_order
from test.helpers.reports import MODES, create_facts

SET_OP = "AccelSetOp"
COMMANDS = ["intersect", "intersect all", "except", "except all"]
COLUMNS = ["few", "most", "word, flag", "uuid, few", "url", "price, mood", "span"]


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        create_facts(connection)


def combined(columns, command, left="id % 3 > 0", right="id % 5 < 2"):
    side = f"select {columns} from facts where"
    return f"{side} {left} {command} {side} {right}"


@pytest.mark.parametrize("mode", ["unforced", "small_batches", "small_memory"])
@pytest.mark.parametrize("command", COMMANDS)
def test_commands(connection, command, mode):
    for columns in COLUMNS[:-1]:
        nodes = assert_same(connection, combined(columns, command), SET_OP, MODES[mode])
        assert nodes[0]["Command"].lower() == command


@pytest.mark.parametrize("command", COMMANDS)
def test_parallel_inputs(connection, command):
    assert_same(connection, combined("most", command), SET_OP, MODES["parallel"])


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("sides", [("id < 0", "id > 0"), ("id > 0", "id < 0")])
def test_empty_side(connection, command, sides):
    assert_same(connection, combined("most", command, *sides), SET_OP)


@pytest.mark.parametrize("command", COMMANDS)
def test_order_of_a_sorted_operation(connection, command):
    query = combined("url, id / 2", command) + " order by 1, 2"
    nodes = assert_same_order(connection, query, SET_OP, SMALL_MEMORY)
    assert nodes[0]["Spilled"] > 0


@pytest.mark.parametrize("mode", MODES)
def test_union(connection, mode):
    for columns in COLUMNS[:-1]:
        query = f"select count(*) from ({combined(columns, 'union')}) s"
        assert_same(connection, query, "AccelAggregate", MODES[mode])
        assert_same(connection, combined(columns, "union"), settings=MODES[mode])


def test_union_is_hashed_by_us(connection):
    nodes = assert_same(connection, combined("most", "union"), "AccelAggregate")
    assert len(nodes[0]["Group Key"]) == 1


def test_union_in_order(connection):
    query = combined("url", "union") + " order by 1"
    assert_same_order(connection, query, "AccelSort", {"enable_hashagg": "off"})


@pytest.mark.parametrize("command", ["union", "except"])
def test_order_shows_in_a_sum_of_floats(connection, command):
    query = f"""select sum(f) from (select 1::float8 / id f from facts {command}
        select 3::float8 / (most + 1) from facts order by 1) s"""
    assert_same(connection, query, "AccelAggregate", SMALL_MEMORY)


@pytest.mark.parametrize("mode", ["unforced", "small_memory"])
def test_rescans(connection, mode):
    inner = combined("most", "except all", right="few = n")
    query = (
        f"select n, (select sum(most) from ({inner}) s) from generate_series(0, 3) n"
    )
    assert_same(connection, query, SET_OP, MODES[mode])


def test_nested_operations_and_other_types(connection):
    query = """(select most from facts except select "some"::bigint from facts)
        intersect all (select price from facts union all select id from facts)"""
    assert (
        len(assert_same(connection, f"select count(*) from ({query}) s", SET_OP)) == 2
    )
