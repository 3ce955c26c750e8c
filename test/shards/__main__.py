"""Starts a coordinator and two throwaway shard servers, joined by postgres_fdw.

    python -m test.shards           # shows a join's plan on the coordinator and shards
    python -m test.shards --psql    # then opens psql on the coordinator

Every server loads join_accel, and listens only on a private socket.  All three are
removed when the script ends.
"""

import subprocess
from argparse import ArgumentParser

from support.cluster import handling_signals
from test.shards.servers import EXAMPLE, running_shards


def main() -> None:
    parser = ArgumentParser(
        prog="python -m test.shards", description=__doc__.split("\n")[0]
    )
    parser.add_argument("--psql", action="store_true", help="open psql at the end")
    arguments = parser.parse_args()

    with running_shards() as servers:
        coordinator = servers.coordinator
        explain = f"explain (costs off) {EXAMPLE}"
        print(coordinator.run_client("psql", "-X", "--echo-queries", "-c", explain))
        with servers.shard_plans() as plans:
            print(coordinator.run_client("psql", "-X", "-c", EXAMPLE))
        for number, plan in enumerate(plans):
            print(f"Shard {number} ran:\n{plan}")
        if arguments.psql:
            # Ctrl-C is for psql.
            with handling_signals(lambda *_: None):
                subprocess.run(
                    [coordinator.bindir / "psql"],
                    env=coordinator.client_environment(),
                    check=False,
                )


if __name__ == "__main__":
    main()
