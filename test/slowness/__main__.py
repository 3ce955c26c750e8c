"""Looks for queries on which join_accel does far more work than stock PostgreSQL."""

import argparse
import itertools
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

from support.cluster import Cluster
from support.installation import REPOSITORY
from test.helpers.counts import print_counts
from test.slowness.campaign import QUERIES_PER_ROUND, Campaign, Failure
from test.slowness.judge import FACTOR, SHORT_MS, Judge

FAILURE_DIRECTORY = REPOSITORY / "build" / "slowness"

SETTINGS = {
    "autovacuum": "off",
    "log_min_messages": "fatal",
    "max_wal_senders": 0,
    "shared_buffers": "512MB",
    "wal_level": "minimal",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="make fuzz-slowness ARGS=", description=__doc__
    )
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**9), help="of the first round")
    add("--queries", type=int, default=100_000, help="stop when so many are compared")
    add("--seconds", type=float, default=float("inf"), help="start no round after it")
    add("--failures", type=int, default=1, help="stop when so many are found")
    add("--round", type=int, default=QUERIES_PER_ROUND, help="queries for each schema")
    add("--factor", type=float, default=FACTOR, help="times stock's work that fails")
    add("--short-ms", type=int, default=SHORT_MS, help="skip what takes stock longer")
    return parser.parse_args()


def fuzz(campaign: Campaign, options: argparse.Namespace) -> Iterator[Failure]:
    start = time.monotonic()
    for seed in itertools.count(options.seed):
        wanted = options.queries - campaign.compared()
        # Enough that a few skipped queries do not call for another schema.
        yield from campaign.run_round(seed, min(options.round, 2 * wanted))
        seconds = time.monotonic() - start
        progress = f"{campaign.compared():,} queries compared in {seconds:.0f} s"
        print(f"seeds {options.seed} to {seed}: {progress}", flush=True)
        if campaign.compared() >= options.queries or seconds >= options.seconds:
            return


def main() -> int:
    options = parse_arguments()
    failures: Counter[str] = Counter()
    with (
        Cluster(SETTINGS) as cluster,
        closing(Judge(cluster, "postgres", options.factor, options.short_ms)) as judge,
    ):
        campaign = Campaign(judge)
        for failure in itertools.islice(fuzz(campaign, options), options.failures):
            FAILURE_DIRECTORY.mkdir(parents=True, exist_ok=True)
            path = FAILURE_DIRECTORY / f"{failure.name}.sql"
            path.write_text(failure.script())
            print(f"{failure.summary()}: {path}", flush=True)
            failures[f"{failure.judgment.verdict.value}: {failure.query.family}"] += 1
    print_counts("Plans", campaign.shapes)
    print_counts("Queries", {v.value: n for v, n in campaign.verdicts.items()})
    if failures:
        print_counts("Failures", failures)
    gaps = list(campaign.gaps())
    print("", *gaps, f"{failures.total()} failures", sep="\n")
    return 1 if failures or gaps else 0


if __name__ == "__main__":
    sys.exit(main())
