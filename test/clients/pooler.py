"""PgBouncer in transaction mode, in front of a throwaway cluster."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from support.cluster import PORT, START_SECONDS, SUPERUSER, Cluster, server_account

POOLER_PORT = PORT + 1  # only names the socket file


@contextmanager
def pooler(cluster: Cluster) -> Iterator[None]:
    """All clients of a database share one backend."""
    directory = cluster.socket_directory
    (directory / "users.txt").write_text(f'"{SUPERUSER}" ""\n')
    (directory / "pgbouncer.ini").write_text(f"""
[databases]
* = host={directory} port={PORT}
[pgbouncer]
listen_port = {POOLER_PORT}
unix_socket_dir = {directory}
auth_type = trust
auth_file = {directory}/users.txt
pool_mode = transaction
default_pool_size = 1
""")
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    command = [program or "pgbouncer", "--quiet", str(directory / "pgbouncer.ini")]
    with subprocess.Popen(command, **server_account()) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not (directory / f".s.PGSQL.{POOLER_PORT}").exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("PgBouncer did not start")
                time.sleep(0.02)
            yield
        finally:
            process.kill()
