"""A short run of the fuzzer, and proof that it notices a difference."""

from contextlib import closing

import pytest

from support.cluster import Cluster
from test.fuzz import judge as judge_module
from test.fuzz.campaign import Campaign
from test.fuzz.history import CACHE_ON
from test.fuzz.judge import Judge, Verdict
from test.fuzz.shrink import Shrinker
from test.helpers.server import SETTINGS

# More rounds than the least are run only while a feature is unreached.
LEAST_ROUNDS = 4
MOST_ROUNDS = 40


@pytest.fixture(scope="module")
def cluster():
    with Cluster(SETTINGS | CACHE_ON) as cluster:
        yield cluster


@pytest.fixture
def judge(cluster, database):
    with closing(Judge(cluster, database)) as judge:
        yield judge


def test_seeded_run(judge):
    campaign = Campaign(judge)
    for seed in range(1, MOST_ROUNDS + 1):
        if failure := campaign.run_round(seed):
            Shrinker(judge, failure, seconds=30).shrink()
            pytest.fail(f"seed {seed}:\n{failure.script()}", pytrace=False)
        if seed >= LEAST_ROUNDS and not campaign.unreached():
            break
    assert not list(campaign.gaps())


def test_difference_is_found_and_shrunk(judge, monkeypatch):
    monkeypatch.setitem(judge_module.OURS, "datestyle", "German")
    rounds = map(Campaign(judge).run_round, range(2, MOST_ROUNDS))
    failure = next(filter(None, rounds))
    assert failure.judgment.verdict is Verdict.WRONG_ROWS
    Shrinker(judge, failure, seconds=60).shrink()
    assert len(str(failure.setup).splitlines()) < 12
    assert "join_accel.batch_size" not in failure.script()
