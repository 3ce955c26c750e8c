"""Compares random queries with and without join_accel, in a throwaway cluster."""

import argparse
import itertools
import random
import sys
import time
from contextlib import closing

from support.cluster import Cluster
from support.installation import REPOSITORY
from test.fuzz.campaign import Campaign
from test.fuzz.history import CACHE_ON
from test.fuzz.judge import SHORT_MS, Judge
from test.fuzz.shrink import Shrinker
from test.helpers.counts import print_counts

FAILURE_DIRECTORY = REPOSITORY / "build" / "fuzz"
PROGRESS_EVERY = 25

SETTINGS = {
    **CACHE_ON,
    "autovacuum": "off",
    "jit": "off",
    "log_min_messages": "fatal",
    "max_parallel_workers_per_gather": 0,
    "max_wal_size": "64MB",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make fuzz ARGS=", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**9), help="of the first round")
    add("--queries", type=int, default=100_000, help="stop when so many are compared")
    add("--seconds", type=float, default=float("inf"), help="stop after this time")
    add("--failures", type=int, default=1, help="stop when so many are found")
    add("--short-ms", type=int, default=SHORT_MS, help="skip what takes stock longer")
    add("--shrink-seconds", type=float, default=60, help="for each failure")
    return parser.parse_args()


def fuzz(campaign: Campaign, options: argparse.Namespace) -> int:
    """Returns the number of failures."""
    start, failures = time.monotonic(), 0
    for rounds, seed in enumerate(itertools.count(options.seed), 1):
        if failure := campaign.run_round(seed):
            failures += 1
            Shrinker(campaign.judge, failure, options.shrink_seconds).shrink()
            FAILURE_DIRECTORY.mkdir(parents=True, exist_ok=True)
            path = FAILURE_DIRECTORY / f"{seed}.sql"
            path.write_text(failure.script())
            print(f"{failure.judgment.verdict.value}: {path}", flush=True)
        seconds = time.monotonic() - start
        done = (
            campaign.compared() >= options.queries
            or seconds >= options.seconds
            or failures >= options.failures
        )
        if done or rounds % PROGRESS_EVERY == 0:
            progress = f"{campaign.compared():,} queries compared in {seconds:.0f} s"
            print(f"seeds {options.seed} to {seed}: {progress}", flush=True)
        if done:
            break
    return failures


def main() -> int:
    options = parse_arguments()
    with (
        Cluster(SETTINGS) as cluster,
        closing(Judge(cluster, "postgres", options.short_ms)) as judge,
    ):
        campaign = Campaign(judge)
        failures = fuzz(campaign, options)
    print_counts("Plans in the explained sample", campaign.features)
    print_counts("Queries", {v.value: n for v, n in campaign.verdicts.items()})
    gaps = list(campaign.gaps())
    print("", *gaps, f"{failures} failures", sep="\n")
    return 1 if failures or gaps else 0


if __name__ == "__main__":
    sys.exit(main())
