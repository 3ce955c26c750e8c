"""Runs the workload files in stock PostgreSQL, join_accel and DuckDB."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from bench import options
from bench.measure import ACCEL, STOCK, Timing, ratio
from bench.peers import DUCKDB, Peer, peers_with_copy
from bench.postgres import (
    OFF,
    OFF_AND_ON,
    ON,
    TUNED,
    Database,
    Session,
    benchmark_cluster,
    empty_database,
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
from bench.sqlfile import Query, SqlFile, read_sql
from test.cluster import Settings

TARGET_WITH_DEFAULTS = 3

PARTITION_VARIANTS: Mapping[str, Settings] = {
    "colocation off": {**ON, "join_accel.enable_colocation": "off"},
    "stock partitionwise": {**OFF, "enable_partitionwise_join": "on"},
}


class WorkloadRun:
    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.method = options.method_of(arguments)
        self.findings = Findings(peers=(DUCKDB,))
        self.met: dict[str, bool] = {}

    def run_file(self, database: Database, name: str, workload: SqlFile) -> None:
        database.load(workload.setup)
        partitioned = has_partitions(database)
        variants = {**OFF_AND_ON, **(PARTITION_VARIANTS if partitioned else {})}
        names = [] if self.arguments.no_peers else [DUCKDB]
        cores = options.cores_of(self.arguments)
        partition_rows = []
        with peers_with_copy(names, database, workload.queries, cores) as peers:
            table = Table(
                *(name, STOCK, ACCEL, *peers, "speed-up", "target", ""),
                *(f"vs {peer}" for peer in peers),
                *("stock MB", "accel MB"),
            )
            for query in workload.queries:
                progress(query.name)
                with database.sessions(self._settings(query), variants) as sessions:
                    timings = self.method.measure(query.text, {**sessions, **peers})
                    self.findings.record(query.name, timings)
                    table.row(*self._row(query, timings, sessions, peers))
                    if partitioned:
                        row = self._partition_row(query, timings, sessions)
                        partition_rows.append(row)
        if partitioned:
            print_partition_table(name, partition_rows)

    def _settings(self, query: Query) -> Settings:
        settings = {**TUNED, **query.settings}
        if self.arguments.defaults:
            settings = {k: v for k, v in settings.items() if k not in TUNED}
        return settings | dict(self.arguments.set)

    def _row(
        self,
        query: Query,
        timings: Mapping[str, Timing],
        sessions: Mapping[str, Session],
        peers: Mapping[str, Peer],
    ) -> list[str]:
        return [
            query.name,
            *(time_cell(timings[name]) for name in (STOCK, ACCEL, *peers)),
            ratio_cell(timings[STOCK], timings[ACCEL]),
            *self._judge(query, ratio(timings[STOCK], timings[ACCEL])),
            *(ratio_cell(timings[peer], timings[ACCEL]) for peer in peers),
            *(megabytes_cell(sessions[name].peak_bytes) for name in (STOCK, ACCEL)),
        ]

    def _judge(self, query: Query, speed_up: float | None) -> tuple[str, str]:
        target = query.target
        if target is None:
            return "-", ""
        if self.arguments.defaults:
            target = min(target, TARGET_WITH_DEFAULTS)
        self.met[query.name] = speed_up is not None and speed_up >= target
        return f"{target:g}x", verdict(self.met[query.name])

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


def chosen_workloads(arguments: Namespace) -> dict[str, SqlFile]:
    """The filter takes a whole file by its name, or queries by theirs."""
    chosen = {}
    for path in sorted(arguments.directory.glob("*.sql")):
        workload = read_sql(path)
        queries = [
            query
            for query in workload.queries
            if arguments.filter.fullmatch(path.stem)
            or arguments.filter.search(query.name)
        ]
        if queries:
            chosen[path.stem] = SqlFile(workload.setup, queries)
    return chosen


def main() -> int:
    parser = ArgumentParser(prog="python -m bench.workloads", description=__doc__)
    options.add_comparison_options(parser)
    options.add_method_options(parser)
    options.add_directory_option(parser)
    arguments = parser.parse_args()
    workloads = chosen_workloads(arguments)
    if not workloads:
        parser.error(f"no file or query in {arguments.directory} matches the filter")

    run = WorkloadRun(arguments)
    with benchmark_cluster(arguments.shared_buffers) as cluster:
        profile = "default" if arguments.defaults else "tuned"
        say(f"PostgreSQL {cluster.major_version}, {profile} settings")
        for name, workload in workloads.items():
            with empty_database(cluster) as database:
                run.run_file(database, name, workload)
    status = run.findings.conclude()
    say("Ratios above 1 favour join_accel.  MB: the backend's peak private memory,")
    say("beyond that of an idle one and without its parallel workers.")
    say(f"{sum(run.met.values())} of {len(run.met)} targets met.")
    return status


if __name__ == "__main__":
    options.run_command(main)
