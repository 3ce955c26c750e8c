"""A short run of the fuzzer for slowness, and proof that it notices each fault."""

from contextlib import closing

import pytest

from test.slowness import judge as judge_module
from test.slowness.campaign import Campaign
from test.slowness.judge import Judge, Verdict
from test.slowness.queries import Query

SEEDS = (1, 2, 3)
QUERIES_PER_SEED = 400


@pytest.fixture
def judge(cluster, database):
    # Patient, so that a busy machine does not skip many queries.
    with closing(Judge(cluster, database, short_ms=300)) as judge:
        yield judge


@pytest.fixture
def plant(monkeypatch):
    """Gives our side one more setting than stock's."""

    def plant(setting):
        ours = f"{judge_module.OURS}; set local {setting}"
        monkeypatch.setattr(judge_module, "OURS", ours)

    return plant


@pytest.mark.parametrize(
    ("text", "fault", "verdict"),
    [
        ("select * from t where k = 7", "cpu_tuple_cost = 1", Verdict.OTHER_PLAN),
        (
            "select sum(k) from t where k < 9",
            "enable_indexscan = off",
            Verdict.MORE_WORK,
        ),
        ("select max(day) from t", "datestyle = German", Verdict.WRONG_ROWS),
        ("select count(*) from t", "role = pg_monitor", Verdict.ERROR),
    ],
)
def test_planted_fault(judge, plant, text, fault, verdict):
    judge.load(
        [
            "create table t as select k, date '2020-01-01' + k % 99 as day"
            " from generate_series(1, 20000) k",
            "create index on t (k)",
            "analyze t",
        ]
    )
    judge.short_ms = 60_000
    judge.configure({"enable_bitmapscan": "off"})
    query = Query("planted", text, (), [], any_rows=False)
    assert judge.judge(query).verdict in (Verdict.STOCK_PLAN, Verdict.NOT_SLOWER)
    plant(fault)
    if verdict is not Verdict.OTHER_PLAN:
        plant("join_accel.force = on")
    assert judge.judge(query).verdict is verdict


def test_failure_is_a_script(cluster, judge, plant, tmp_path):
    plant("join_accel.force = on")
    plant("enable_indexscan = off")
    failures = Campaign(judge).run_round(1)
    failure = next(f for f in failures if f.judgment.verdict is Verdict.MORE_WORK)
    script = tmp_path / "failure.sql"
    script.write_text(failure.script())
    with cluster.database() as name:
        printed = cluster.run_client(
            "psql", "-v", "ON_ERROR_STOP=1", "-f", script, name
        )
    assert printed.count("QUERY PLAN") == 2


def test_inflated_statistics_start_no_workers(judge):
    """The last query has an empty outer side, so stock never starts its Gather."""
    assert not list(Campaign(judge).run_round(9003, 550))


def test_seeded_run(judge):
    campaign = Campaign(judge)
    for seed in SEEDS:
        for failure in campaign.run_round(seed, QUERIES_PER_SEED):
            pytest.fail(f"{failure.name}:\n{failure.script()}", pytrace=False)
    assert not list(campaign.gaps())
