"""A throwaway PostgreSQL cluster with this checkout's join_accel installed.

    from support.cluster import Cluster

    with Cluster({"shared_buffers": "1GB"}) as cluster:
        with cluster.database() as name, cluster.connect(name) as connection:
            connection.execute("select 1")

The import works from the repository's root: in pytest, and in `python -m bench.demo`.
PG_CONFIG chooses the PostgreSQL.  Every session loads join_accel, unless the settings
override session_preload_libraries.

The server's copy, its data and its only socket are in one temporary directory.
Under root the server runs as "nobody".
"""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from psycopg.rows import TupleRow

from support import instrumentation
from support.installation import Installation, output_of

Connection = psycopg.Connection[TupleRow]
Settings = Mapping[str, object]

SUPERUSER = "postgres"
PORT = 5432  # only names the socket file
START_SECONDS = 120
STOP_SECONDS = 10

DEFAULT_SETTINGS: Settings = {
    "session_preload_libraries": "join_accel",
    "fsync": "off",
    "synchronous_commit": "off",
    "full_page_writes": "off",
    "timezone": "GMT",
    "log_timezone": "GMT",
}


@contextmanager
def handling_signals(handler: Callable[..., object]) -> Iterator[None]:
    """Gives the signals that end a program to the handler, unless they are ignored."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) != signal.SIG_IGN:
                    previous = signal.signal(number, handler)
                    stack.callback(signal.signal, number, previous)
        yield


def server_account() -> dict[str, Any]:
    """Arguments for subprocess that give up root, which PostgreSQL refuses."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def temporary_parent() -> str:
    """TMPDIR, if the server can reach it and a socket's path fits under it."""
    parent = tempfile.gettempdir()
    probe = subprocess.run(["test", "-x", parent], check=False, **server_account())
    return parent if probe.returncode == 0 and len(parent) < 60 else "/tmp"


class Cluster:
    """Runs while its `with` block does; Ctrl-C and SIGTERM end both."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        pg_config: str | None = None,
        assertions: bool = True,
        install: Callable[[Installation], object] | None = None,
        keep_in: Path | None = None,
        launcher: Sequence[str] = (),
        checksums: bool | None = None,
        primary: "Cluster | None" = None,
    ) -> None:
        """`install` puts join_accel into the copy, in place of this checkout's.

        This checkout's is built with `assertions`, which a benchmark turns off.
        With `keep_in`, the data lies under that directory and outlasts the cluster.
        A `launcher` is given the server's command to exec, and gives up root itself.
        Data `checksums` are as initdb likes, unless chosen.
        With a `primary`, this is a standby of that cluster.
        """
        self.settings = {**DEFAULT_SETTINGS, **(settings or {})}
        self._pg_config = pg_config
        self._assertions = assertions
        self._install = install
        self._launcher = launcher
        self._keep_in = keep_in
        self._checksums = checksums
        self._primary = primary
        self._server: subprocess.Popen[bytes] | None = None
        self._database_numbers = itertools.count(1)

    def __enter__(self) -> "Cluster":
        with ExitStack() as stack:
            stack.enter_context(handling_signals(signal.default_int_handler))
            self.directory = Path(
                tempfile.mkdtemp(prefix="join_accel-", dir=temporary_parent())
            )
            self.socket_directory = self.directory / "server"
            self.data_directory = self.socket_directory / "data"
            self.log_path = self.directory / "server.log"
            stack.callback(self._remove)
            self._copy_installation()
            self._initialize()
            self.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def connect(self, database: str = "postgres", **options: Any) -> Connection:
        """An autocommit connection that prepares no statement by itself."""
        defaults: dict[str, Any] = {
            "user": SUPERUSER,
            "autocommit": True,
            "prepare_threshold": None,
        }
        return psycopg.connect(
            host=str(self.socket_directory),
            hostaddr="",  # or PGHOSTADDR would lead to another server
            port=PORT,
            dbname=database,
            **(defaults | options),
        )

    def create_database(self, name: str | None = None) -> str:
        name = name or f"database_{next(self._database_numbers)}"
        with self.connect() as connection:
            connection.execute(
                sql.SQL("create database {}").format(sql.Identifier(name))
            )
        return name

    def drop_database(self, name: str) -> None:
        with self.connect() as connection:
            connection.execute(
                sql.SQL("drop database {} with (force)").format(sql.Identifier(name))
            )

    @contextmanager
    def database(self, name: str | None = None) -> Iterator[str]:
        """The name of an empty database that lasts as long as the block."""
        name = self.create_database(name)
        yield name
        self.drop_database(name)

    def client_environment(self) -> dict[str, str]:
        """An environment in which psql and its kin reach this cluster."""
        return {k: v for k, v in os.environ.items() if not k.startswith("PG")} | {
            "PGHOST": str(self.socket_directory),
            "PGPORT": str(PORT),
            "PGUSER": SUPERUSER,
        }

    def run_client(self, program: str, *arguments: str | Path) -> str:
        """Runs psql, pg_dump or the like against this cluster; returns its output."""
        result = subprocess.run(
            [self.bindir / program, *arguments],
            env=self.client_environment(),
            capture_output=True,
            text=True,
            check=False,
        )
        return output_of(result)

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def temporary_files(self) -> list[Path]:
        """With the directories that workers share, which pg_ls_tmpdir() omits."""
        return list(self.data_directory.glob("base/pgsql_tmp/*"))

    def start(self) -> None:
        settings = self.settings | {
            "listen_addresses": "",
            "port": PORT,
            "unix_socket_directories": f'"{self.socket_directory}"',
        }
        # A file and not options, so that ALTER SYSTEM can override them.
        with (self.data_directory / "postgresql.conf").open("w") as file:
            for name, value in settings.items():
                quoted = str(value).replace("\\", "\\\\").replace("'", "''")
                file.write(f"{name} = '{quoted}'\n")
        with self.log_path.open("ab") as log:
            self._server = subprocess.Popen(
                [*self._launcher, self.bindir / "postgres", "-D", self.data_directory],
                cwd=self.socket_directory,
                env=self._server_environment()
                | instrumentation.server_environment(self.socket_directory),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **({} if self._launcher else server_account()),
            )
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        """Waits for start-up, or for the recovery that follows a crash."""
        deadline = time.monotonic() + START_SECONDS
        while self._server and self._server.poll() is None:
            probe = [str(self.bindir / "pg_isready"), "--quiet"]
            if subprocess.call(probe, env=self.client_environment()) == 0:
                return
            if time.monotonic() > deadline:
                break
            time.sleep(0.05)
        raise RuntimeError(f"PostgreSQL is not running:\n{self.log()[-4000:]}")

    def stop(self, *, immediate: bool = False) -> None:
        if self._server is None:
            return
        self._server.send_signal(signal.SIGQUIT if immediate else signal.SIGINT)
        try:
            self._server.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            # The postmaster kills the processes that do not obey this one.
            self._server.send_signal(signal.SIGQUIT)
            self._server.wait()
        self._server = None

    def restart(self, settings: Settings | None = None) -> None:
        self.stop()
        self.settings.update(settings or {})
        self.start()

    def _copy_installation(self) -> None:
        self.directory.chmod(0o755)
        self.installation = Installation(self.directory / "root", self._pg_config)
        self.bindir = self.installation.bindir
        self.major_version = self.installation.major_version
        self.installation.copy_postgres()
        if self._install:
            self._install(self.installation)
        else:
            flags = instrumentation.compiler_flags()
            if self._assertions:
                flags += f" {instrumentation.ASSERTIONS}"
            self.installation.install_extension(flags)

    def _initialize(self) -> None:
        # Logins are trusted, so only the server's user may enter.
        self.socket_directory.mkdir(mode=0o700)
        if account := server_account():
            os.chown(self.socket_directory, account["user"], account["group"])
        if self._keep_in:
            self.data_directory = self._keep_in.resolve() / str(self.major_version)
            if self.data_directory.exists():
                return
            self.data_directory.mkdir(parents=True)
            if account:
                os.chown(self.data_directory, account["user"], account["group"])
        program, *options = self._command_for_data()
        options += ["--no-sync", "-U", SUPERUSER, "-D", str(self.data_directory)]
        result = subprocess.run(
            [self.bindir / program, *options],
            cwd=self.socket_directory,
            env=self._server_environment(),
            capture_output=True,
            text=True,
            check=False,
            **account,
        )
        output_of(result)

    def _command_for_data(self) -> list[str]:
        if self._primary:
            source = [f"--host={self._primary.socket_directory}", f"--port={PORT}"]
            return ["pg_basebackup", *source, "--checkpoint=fast", "-R"]
        command = ["initdb", "--encoding=UTF8", "--locale=C", "--auth=trust"]
        if self._checksums:
            command.append("--data-checksums")
        elif self._checksums is not None and self.major_version >= 18:
            command.append("--no-data-checksums")
        return command

    @staticmethod
    def _server_environment() -> dict[str, str]:
        kept = {k: os.environ[k] for k in ["LD_LIBRARY_PATH"] if k in os.environ}
        return kept | {"PATH": os.defpath, "LC_ALL": "C"}

    def _remove(self) -> None:
        # A second Ctrl-C must not leave a server behind.
        with handling_signals(lambda *_: None):
            # Only processes that exit in order write their coverage counts.
            orderly = self._keep_in or instrumentation.chosen() == "coverage"
            self.stop(immediate=not orderly)
            instrumentation.collect_coverage(self.socket_directory, self.directory.name)
            shutil.rmtree(self.directory)
