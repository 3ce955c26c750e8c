"""One process against two, on a small and a large build side."""

from argparse import ArgumentParser, Namespace

from bench import options
from bench.measure import ACCEL, ratio
from bench.plans import is_gather, walk
from bench.postgres import OFF_AND_ON, TUNED, Database, processes
from bench.report import Findings, Table, progress, ratio_cell, time_cell, verdict
from support.sqlfile import read_sql

QUERIES = ("join_dense", "join_large")
TARGET = 1.7


def add_options(parser: ArgumentParser) -> None:
    options.add_directory_option(parser)


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    workload = read_sql(arguments.directory / "joins.sql")
    method = options.method_of(arguments)
    database.load(workload.setup)
    variants = {
        f"{engine} x{count}": {**switch, **processes(count)}
        for engine, switch in OFF_AND_ON.items()
        for count in (1, 2)
    }
    table = Table("query", "1 process", "2 processes", "plan", "speed-up", "target", "")
    for query in map(workload.query, QUERIES):
        progress(query.name)
        with database.sessions({**TUNED, **dict(arguments.set)}, variants) as sessions:
            timings = method.measure(query.text, sessions)
            findings.record(query.name, timings)
            for engine in OFF_AND_ON:
                one, two = timings[f"{engine} x1"], timings[f"{engine} x2"]
                session = sessions[f"{engine} x2"]
                plan = session.explain(query.text, "costs off", method.timeout)["Plan"]
                met = (ratio(one, two) or 0) >= TARGET
                table.row(
                    f"{query.name}, {engine}",
                    time_cell(one),
                    time_cell(two),
                    "parallel" if any(map(is_gather, walk(plan))) else "serial",
                    ratio_cell(one, two),
                    *((f"{TARGET}x", verdict(met)) if engine == ACCEL else ()),
                )
