"""Measures how join_accel behaves at its limits, and what it costs elsewhere."""

from argparse import ArgumentParser

from bench import options
from bench.limits import (
    cache,
    cancel,
    memo,
    memory,
    not_in,
    parallel,
    pgbench,
    planning,
    shapes,
    sort,
    work_mem,
)
from bench.peers import DUCKDB
from bench.postgres import benchmark_cluster, empty_database
from bench.report import Findings, say

COMMANDS = {
    "work-mem": work_mem,
    "memory": memory,
    "parallel": parallel,
    "cancel": cancel,
    "not-in": not_in,
    "shapes": shapes,
    "pgbench": pgbench,
    "planning": planning,
    "cache": cache,
    "memo": memo,
    "sort": sort,
}


def main() -> int:
    parser = ArgumentParser(prog="python -m bench.limits", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__
        )
        options.add_method_options(command)
        module.add_options(command)
    arguments = parser.parse_args()

    findings = Findings(peers=(DUCKDB,))
    # Planning locks every partition.
    settings = {"max_locks_per_transaction": 1024}
    with (
        benchmark_cluster(arguments.shared_buffers, settings) as cluster,
        empty_database(cluster) as database,
    ):
        say(f"PostgreSQL {cluster.major_version}")
        COMMANDS[arguments.command].run(database, arguments, findings)
    return findings.conclude()


if __name__ == "__main__":
    options.run_command(main)
