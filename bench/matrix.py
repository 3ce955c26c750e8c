"""Runs workloads under each of the settings that "never slower" must hold for."""

from argparse import Namespace
from itertools import product

from bench import options
from bench.measure import ACCEL, STOCK
from bench.postgres import Database, query_settings, share_one_core
from bench.report import Findings, Table, progress, ratio_cell, say, time_cell, verdict
from bench.speed_ups import SpeedUp, geometric_mean, slowest
from support.sqlfile import Query, SqlFile

PAGE_COSTS = (4, 1.1)
PROFILES = {
    f"{'default' if defaults else 'tuned'} {page_cost}": (defaults, page_cost)
    for defaults, page_cost in product((False, True), PAGE_COSTS)
}
SLOWEST_SHOWN = 12


class MatrixRun:
    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.method = options.method_of(arguments)
        self.findings = Findings()
        self.speed_ups: dict[str, list[SpeedUp]] = {name: [] for name in PROFILES}

    def run_file(self, database: Database, name: str, workload: SqlFile) -> None:
        headings = (text for profile in PROFILES for text in (STOCK, profile))
        table = Table(name, *headings, first_width=30)
        for query in workload.queries:
            progress(query.name)
            cells = [self._measure(database, query, profile) for profile in PROFILES]
            table.row(query.name, *(cell for pair in cells for cell in pair))

    def _measure(self, database: Database, query: Query, profile: str) -> list[str]:
        defaults, page_cost = PROFILES[profile]
        settings = query_settings(query, defaults=defaults)
        settings |= {"random_page_cost": page_cost, **dict(self.arguments.set)}
        with database.sessions(settings, setup=query.session_setup) as sessions:
            share_one_core(sessions.values())
            timings = self.method.measure(query.text, sessions)
        self.findings.record(f"{query.name}, {profile}", timings)
        speed_up = SpeedUp.of(query, timings, defaults=defaults)
        self.speed_ups[profile].append(speed_up)
        return [time_cell(timings[STOCK]), ratio_cell(timings[STOCK], timings[ACCEL])]

    def summarize(self) -> None:
        columns = self.speed_ups.values()
        rows = sorted(zip(*columns, strict=True), key=lambda row: slowest(row).ratio)
        table = Table("slowest", *PROFILES, "target", "", first_width=30)
        for place, row in enumerate(rows):
            met = all(each.met for each in row)
            if place < SLOWEST_SHOWN or not met:
                target = f"{row[0].target:g}x" if row[0].target else "-"
                ratios = (f"{each.ratio:.2f}x" for each in row)
                table.row(row[0].query, *ratios, target, verdict(met))
        table.row("geometric mean", *(f"{geometric_mean(c):.2f}x" for c in columns))
        met_cells = (f"{sum(each.met for each in c)} of {len(c)}" for c in columns)
        table.row("targets met", *met_cells)
        say("Stock's time divided by ours.  The headings give random_page_cost.")
