"""Computing an expression once for a value that repeats, and for several uses."""

import pytest

from support.memory import PeakMemory
from test.helpers.oracle import FORCED, OFF, ON, assert_same, outcome, plan_nodes

ROWS = 20_000
NO_MEMO = {"join_accel.enable_memo": "off"}


@pytest.fixture(scope="module", autouse=True)
def tables(cluster, database):
    with cluster.connect(database) as connection:
        connection.execute(f"""
            create table t as
                select id, nullif(id % 7, 3) n, 'the kind ' || nullif(id % 20, 0) kind,
                       (id % 3 || '.' || repeat('0', id % 4))::numeric price,
                       'number ' || id label
                from generate_series(1, {ROWS}) id;
            create table small as select g id from generate_series(1, 3) g;
            create sequence calls;
            create function noted(anyelement) returns text language plpgsql stable
                as $$begin perform nextval('calls'); return $1 || '!'; end$$;
            create function drawn(text) returns text language plpgsql volatile
                as $$begin return noted($1); end$$;
            analyze""")


def count_calls(connection, query, settings=FORCED):
    connection.execute("select setval('calls', 1)")
    assert outcome(connection, query, settings).sqlstate is None
    return connection.execute("select last_value - 1 from calls").fetchone()[0]


@pytest.mark.parametrize("settings", [FORCED, ON | {"join_accel.min_cost": 0}])
@pytest.mark.parametrize(
    "expression", ["noted(kind)", "noted(n)", "array[noted(kind), price::text]"]
)
def test_function_runs_about_once_for_each_value(connection, expression, settings):
    query = f"select {expression}, count(*) from t group by 1"
    assert_same(connection, query, "AccelAggregate", settings)
    assert count_calls(connection, query, settings) < ROWS / 20
    assert count_calls(connection, query, settings | NO_MEMO) == ROWS


def test_volatile_function_runs_for_every_row(connection):
    query = "select count(drawn(kind)), max(drawn(kind)) from t where n > 0"
    assert count_calls(connection, query) == count_calls(connection, query, OFF)


@pytest.mark.parametrize(
    "expression",
    [
        "noted(price)",
        "concat(kind, n, price)",
        "noted(label)",
        "noted(id / 100)",
        "repeat(kind, n * 50)",
        "nullif(initcap(kind), 'The Kind 1')",
        "kind ~ '1$' is distinct from label ~ '1$'",
    ],
)
@pytest.mark.parametrize("work_mem", ["64kB", "4MB"])
def test_same_as_stock(connection, expression, work_mem):
    query = f"select id, {expression} from t where id > 0"
    assert_same(connection, query, "AccelScan", {"work_mem": work_mem})


def test_results_are_forgotten_when_a_parameter_changes(connection):
    inner = "select max(concat(kind, s.id)) from t where n < s.id + 1"
    assert_same(connection, f"select ({inner}) from small s", "AccelScan")


def test_only_values_that_are_reached_raise(connection):
    risky = "noted(100 / n)::text || (kind || n)::int"
    query = (
        f"select case when id < 0 then {risky} else noted(n) end from t where id > 0"
    )
    assert_same(connection, query, "AccelScan")
    day = f"case when id < {ROWS} then '2024-01-01' else label end"
    late = f"select ({day})::date from t where id > 0"
    assert_same(connection, late, "AccelScan", sqlstate="22007")
    assert_same(connection, f"{late} limit {ROWS - 1}", "AccelScan")


@pytest.mark.unsanitized("the sanitizer holds on to freed memory")
def test_memory_is_bounded(connection):
    connection.execute("""
        create temp table pairs as
            select repeat('x', 200) || g / 3 s from generate_series(1, 300000) g""")
    query = "select count(reverse(s)) from pairs"
    assert_same(connection, query, "AccelScan", {"work_mem": "1MB"})
    with PeakMemory(connection.info.backend_pid) as memory:
        outcome(connection, query, FORCED | {"work_mem": "1MB"})
    assert memory.growth < 8 * 2**20


def test_repeated_subexpression_runs_once_for_a_row(connection):
    query = "select noted(label), noted(label) = 'a' from t where noted(label) <> ''"
    assert_same(connection, query, "AccelScan")
    assert count_calls(connection, query) == ROWS
    assert count_calls(connection, query, OFF) == 3 * ROWS


@pytest.mark.parametrize("limit", ["", "limit 5000"])
def test_repeated_subexpression_keeps_its_guards(connection, limit):
    quotient = "noted(100 / n)"
    query = f"""select id, case when n > 4 then {quotient} end,
                    case n when 0 then '' when 1 then {quotient} else {quotient} end
                from t where n = 0 or {quotient} <> '50!' {limit}"""
    assert_same(connection, query, "AccelScan")


def test_explain_names_what_has_no_kernel(connection):
    query = "select lower(kind), noted(n + 1) from t where md5(label) is not null"
    (node,) = plan_nodes(connection, query, FORCED)
    assert node["Row by Row"] == ["md5(label)", "noted((n + 1))"]
    (node,) = plan_nodes(connection, "select lower(kind) from t where n > 1", FORCED)
    assert "Row by Row" not in node


def test_constraint_of_a_domain_runs_for_every_row(connection):
    connection.execute("create domain counted as int check (nextval('calls') > 0)")
    query = "select count((id % 3)::counted) from t"
    assert_same(connection, query, "AccelScan")
    assert count_calls(connection, query) == ROWS
