"""Time of a large join as work_mem shrinks from 1GB to 1MB."""

from argparse import ArgumentParser, Namespace

from bench import options
from bench.measure import ACCEL, STOCK
from bench.postgres import TUNED, Database
from bench.report import (
    Findings,
    Table,
    megabytes_cell,
    progress,
    ratio_cell,
    time_cell,
)
from support.sqlfile import read_sql

STEPS = ["1GB", *(f"{2**power}MB" for power in range(9, -1, -1))]


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--chart", type=options.svg_path, metavar="FILE.svg")
    options.add_directory_option(parser)


def run(database: Database, arguments: Namespace, findings: Findings) -> None:
    workload = read_sql(arguments.directory / "joins.sql")
    query = workload.query("join_large")
    database.load(workload.setup)
    table = Table("work_mem", STOCK, ACCEL, "speed-up", "stock MB", "accel MB")
    results = {}
    for step in STEPS:
        progress(f"work_mem {step}")
        settings = {**TUNED, **dict(arguments.set), "work_mem": step}
        with database.sessions(settings) as sessions:
            timings = options.method_of(arguments).measure(query.text, sessions)
        results[step] = timings
        findings.record(step, timings)
        table.row(
            step,
            *map(time_cell, timings.values()),
            ratio_cell(timings[STOCK], timings[ACCEL]),
            *(megabytes_cell(session.peak_bytes) for session in sessions.values()),
        )
    if arguments.chart:
        from bench.charts import draw_lines  # matplotlib is needed only here

        draw_lines(arguments.chart, f"{query.name}, one core", "work_mem", results)
