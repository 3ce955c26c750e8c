"""Runs the workload files in stock PostgreSQL, join_accel and DuckDB."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from bench import options
from bench.matrix import MatrixRun
from bench.measure import ACCEL, CACHED, STOCK, Engine, Timing
from bench.peers import DUCKDB, Peer, peers_with_copy
from bench.plans import share_outside
from bench.postgres import (
    CACHE_ON,
    OFF,
    OFF_AND_ON,
    ON,
    WITH_CACHE,
    Database,
    Session,
    benchmark_cluster,
    query_settings,
    single_value,
)
from bench.report import (
    Findings,
    Table,
    megabytes_cell,
    progress,
    ratio_cell,
    say,
    time_cell,
    verdict,
)
from bench.speed_ups import SpeedUp
from bench.summary import Results, print_summary
from bench.workload_data import loaded_workloads
from support.cluster import Settings
from support.sqlfile import Query, SqlFile, read_sql, writes

NEVER_SLOWER = re.compile(r"never_slower/.*|app/short")

PARTITION_VARIANTS: Mapping[str, Settings] = {
    "colocation off": {**ON, "join_accel.enable_colocation": "off"},
    "stock partitionwise": {**OFF, "enable_partitionwise_join": "on"},
}


class WorkloadRun:
    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.method = options.method_of(arguments)
        self.findings = Findings(peers=(DUCKDB,))
        self.speed_ups: list[SpeedUp] = []
        self.results: Results = {}
        self.cached = [CACHED] if arguments.cache else []

    def run_file(self, database: Database, name: str, workload: SqlFile) -> None:
        about_speed_ups = not workload.schema and not NEVER_SLOWER.fullmatch(name)
        partitioned = about_speed_ups and has_partitions(database)
        variants = {**OFF_AND_ON, **(PARTITION_VARIANTS if partitioned else {})}
        if self.cached:
            variants[CACHED] = WITH_CACHE
            say(database.fill_cache())
        names = [] if self.arguments.no_peers else [DUCKDB]
        cores = options.cores_of(self.arguments)
        partition_rows = []
        with peers_with_copy(names, database, workload.queries, cores) as peers:
            table = Table(
                *(name, STOCK, ACCEL, *self.cached, *peers, "speed-up", "target", ""),
                *("cached speed-up" for _ in self.cached),
                *(f"vs {peer}" for peer in peers),
                *("outside", "stock MB", "accel MB"),
                first_width=30,
            )
            for query in workload.queries:
                progress(query.name)
                settings = self._settings(query)
                with database.sessions(
                    settings, variants, query.session_setup
                ) as sessions:
                    # A role or a prepared statement means nothing to a peer.
                    engines: dict[str, Engine] = {**sessions}
                    engines |= {} if query.session_setup else peers
                    timings = self.method.measure(query.text, engines)
                    self.findings.record(query.name, timings)
                    timings = {
                        name: timings.get(name, Timing())
                        for name in (*sessions, *peers)
                    }
                    self.results[query.name] = timings
                    table.row(*self._row(query, timings, sessions, peers))
                    if partitioned:
                        row = self._partition_row(query, timings, sessions)
                        partition_rows.append(row)
                if writes(query.text):
                    # The next query should not meet the rows that were rolled back.
                    database.execute(["vacuum"])
        if partitioned:
            print_partition_table(name, partition_rows)

    def summarize(self) -> None:
        say("Ratios above 1 favour join_accel.  MB: the backend's peak private memory,")
        say("beyond that of an idle one and without its parallel workers.")
        say("outside: the share of its time that join_accel spends in stock nodes.")
        print_summary(self.results)
        say()
        met = [each.met for each in self.speed_ups if each.target is not None]
        say(f"{sum(met)} of {len(met)} targets met.")

    def _settings(self, query: Query) -> Settings:
        settings = query_settings(query, defaults=self.arguments.defaults)
        return settings | dict(self.arguments.set)

    def _row(
        self,
        query: Query,
        timings: Mapping[str, Timing],
        sessions: Mapping[str, Session],
        peers: Mapping[str, Peer],
    ) -> list[str]:
        shown = (STOCK, ACCEL, *self.cached, *peers)
        return [
            query.name,
            *(time_cell(timings[name]) for name in shown),
            ratio_cell(timings[STOCK], timings[ACCEL]),
            *self._judge(query, timings),
            *(ratio_cell(timings[STOCK], timings[name]) for name in self.cached),
            *(ratio_cell(timings[peer], timings[ACCEL]) for peer in peers),
            self._outside(query, timings[ACCEL], sessions[ACCEL]),
            *(megabytes_cell(sessions[name].peak_bytes) for name in (STOCK, ACCEL)),
        ]

    def _outside(self, query: Query, timing: Timing, session: Session) -> str:
        if timing.faulty or not timing.finished or not is_plain_query(query):
            return "-"
        plan = session.explain(query.text, "analyze", self.method.timeout)
        return f"{share_outside(plan):.0%}"

    def _judge(self, query: Query, timings: Mapping[str, Timing]) -> tuple[str, str]:
        speed_up = SpeedUp.of(query, timings, defaults=self.arguments.defaults)
        self.speed_ups.append(speed_up)
        if speed_up.target is None:
            return "-", ""
        return f"{speed_up.target:g}x", verdict(speed_up.met)

    def _partition_row(
        self,
        query: Query,
        timings: Mapping[str, Timing],
        sessions: Mapping[str, Session],
    ) -> list[str]:
        row = [query.name]
        for name in PARTITION_VARIANTS:
            row += [time_cell(timings[name]), ratio_cell(timings[name], timings[ACCEL])]
        healthy = not any(timings[name].faulty for name in sessions)
        for name in (STOCK, ACCEL):
            if healthy and timings[name].finished:
                count = sessions[name].count_temporary_files
                row.append(str(count(query.text, self.method.timeout)))
            else:
                row.append("-")
        return row


def is_plain_query(query: Query) -> bool:
    return query.text.lower().startswith(("select", "with")) and not writes(query.text)


def has_partitions(database: Database) -> bool:
    with database.connect(OFF) as connection:
        return bool(
            single_value(connection, "select count(*) from pg_partitioned_table")
        )


def print_partition_table(name: str, rows: list[list[str]]) -> None:
    variants = (text for each in PARTITION_VARIANTS for text in (each, "speed-up"))
    table = Table(name, *variants, "stock temp files", "accel temp files")
    for row in rows:
        table.row(*row)


def names_of(file: str) -> set[str]:
    """What a filter may call app/short: that, app or short."""
    return {file, *file.split("/")}


def chosen_workloads(arguments: Namespace) -> dict[str, SqlFile]:
    """The filter takes a folder or a file by its name, or queries by theirs."""
    files = {
        path.relative_to(arguments.directory).with_suffix("").as_posix(): read_sql(path)
        for path in sorted(arguments.directory.rglob("*.sql"))
    }
    wanted = arguments.filter
    names_files = any(wanted.pattern in names_of(name) for name in files)
    chosen = {}
    for name, workload in files.items():
        if not wanted.pattern:
            usual = not arguments.matrix or NEVER_SLOWER.fullmatch(name)
            queries = workload.queries if usual else []
        elif any(map(wanted.fullmatch, names_of(name))):
            queries = workload.queries
        else:
            queries = (
                []
                if names_files
                else [q for q in workload.queries if wanted.search(q.name)]
            )
        if queries:
            chosen[name] = replace(workload, queries=queries)
    return chosen


def parse_arguments(parser: ArgumentParser) -> Namespace:
    options.add_comparison_options(parser)
    options.add_method_options(parser)
    options.add_directory_option(parser)
    parser.add_argument(
        "--scale",
        type=options.positive_integer,
        default=1,
        metavar="N",
        help="load N times the rows into the large tables (%(default)s)",
    )
    parser.add_argument(
        "--matrix",
        action="store_true",
        help="run the never-slower files, or what the filter takes, with tuned and"
        " default settings and random_page_cost 4 and 1.1; implies --no-peers",
    )
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="DIRECTORY",
        help="keep the loaded data there, and use what an earlier run has left",
    )
    parser.set_defaults(least_seconds=1)
    if parser.parse_args().matrix:
        # Each query is measured four times over, so a long one gets fewer runs.
        parser.set_defaults(repeats=1)
    return parser.parse_args()


def main() -> int:
    parser = ArgumentParser(prog="python -m bench.workloads", description=__doc__)
    arguments = parse_arguments(parser)
    workloads = chosen_workloads(arguments)
    if not workloads:
        parser.error(f"no file or query in {arguments.directory} matches the filter")

    run = MatrixRun(arguments) if arguments.matrix else WorkloadRun(arguments)
    scale, keep = arguments.scale, arguments.keep
    settings = CACHE_ON if arguments.cache else {}
    with benchmark_cluster(arguments.shared_buffers, settings, keep) as cluster:
        profile = "default" if arguments.defaults else "tuned"
        profile = "tuned and default" if arguments.matrix else profile
        say(f"PostgreSQL {cluster.major_version}, {profile} settings, scale {scale}")
        for loaded in loaded_workloads(cluster, workloads, scale, keep=bool(keep)):
            run.run_file(*loaded)
    status = run.findings.conclude()
    run.summarize()
    return status


if __name__ == "__main__":
    options.run_command(main)
