"""Runs TPC-H or the Star Schema Benchmark beside stock, DuckDB and DataFusion."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from dataclasses import replace

from bench import options
from bench.measure import ACCEL, CACHED, STOCK
from bench.paths import SQL_DIRECTORY
from bench.peers import DATAFUSION, DUCKDB, peers_with_copy
from bench.plans import share_outside
from bench.postgres import (
    CACHE_ON,
    OFF,
    OFF_AND_ON,
    OFF_ON_AND_CACHED,
    ON,
    TUNED,
    Database,
    benchmark_cluster,
    processes,
)
from bench.report import (
    Findings,
    Table,
    megabytes_cell,
    progress,
    ratio_cell,
    say,
    time_cell,
)
from bench.summary import Results, print_summary
from bench.tpch_data import find_generator, load_tpch
from support.cluster import Settings
from support.sqlfile import Query, read_sql

TITLES = {
    "tpch": "TPC-H",
    "ssb": "Star Schema Benchmark",
    "bucketed": "TPC-H on hash-partitioned tables",
}
BUCKETED: Settings = {"search_path": "bucketed, public"}
BUCKETED_VARIANTS: Mapping[str, Settings] = {
    STOCK: {**OFF, **BUCKETED},
    ACCEL: {**ON, **BUCKETED},
    "plain stock": OFF,
    "plain accel": ON,
}


def parse_arguments() -> Namespace:
    parser = ArgumentParser(prog="python -m bench.tpch", description=__doc__)
    options.add_comparison_options(parser)
    parser.add_argument(
        "--scale", type=options.positive_number, default=1, help="(%(default)s)"
    )
    parser.add_argument(
        "--schema",
        choices=list(TITLES),
        default="tpch",
        help="bucketed runs q05, or what the filter names, beside the plain tables",
    )
    parser.add_argument(
        "--cores",
        type=options.positive_integer,
        metavar="N",
        help="for every engine (1; with --defaults, what PostgreSQL uses)",
    )
    parser.add_argument(
        "--no-indexes", action="store_true", help="keep only the primary keys"
    )
    parser.add_argument("--chart", type=options.svg_path, metavar="FILE.svg")
    options.add_method_options(parser)
    arguments = parser.parse_args()
    if not chosen_queries(arguments):
        parser.error("no query matches the filter; names are like q05, or q2.1 in ssb")
    if arguments.cache and arguments.schema == "bucketed":
        parser.error("--cache goes with the schemas tpch and ssb")
    return arguments


def chosen_queries(arguments: Namespace) -> list[Query]:
    suite = "ssb" if arguments.schema == "ssb" else "tpch"
    file = read_sql(SQL_DIRECTORY / f"{suite}_queries.sql")
    if arguments.schema == "bucketed" and not arguments.filter.pattern:
        return [file.query("q05")]
    fraction = f"{0.0001 / arguments.scale:.10f}".rstrip("0")
    return [
        replace(query, text=query.text.replace(":fraction", fraction))
        for query in file.queries
        if arguments.filter.search(query.name)
    ]


def run_queries(
    database: Database, arguments: Namespace, findings: Findings
) -> Results:
    queries = chosen_queries(arguments)
    method = options.method_of(arguments)
    schema = "ssb" if arguments.schema == "ssb" else "public"
    settings = {
        **({} if arguments.defaults else TUNED),
        **(processes(arguments.cores) if arguments.cores else {}),
        "search_path": schema,
        **dict(arguments.set),
    }
    variants = BUCKETED_VARIANTS if arguments.schema == "bucketed" else OFF_AND_ON
    if arguments.cache:
        variants = OFF_ON_AND_CACHED
        say(database.fill_cache(schema))
    subject = CACHED if arguments.cache else ACCEL
    names = [] if arguments.no_peers else [DUCKDB, DATAFUSION]
    engines = [*variants, *names]
    rivals = [name for name in engines if name != subject]

    results: Results = {}
    with peers_with_copy(names, database, queries, cores(arguments), schema) as peers:
        ratios = (f"vs {name}" for name in rivals)
        table = Table("query", *engines, *ratios, "outside", "accel MB", first_width=8)
        for query in queries:
            progress(query.name)
            with database.sessions(settings, variants) as sessions:
                timings = method.measure(query.text, {**sessions, **peers})
                outside = "-"
                if timings[subject].finished:
                    plan = sessions[subject].explain(
                        query.text, "analyze", 2 * method.timeout
                    )
                    outside = f"{share_outside(plan):.0%}"
            results[query.name] = timings
            findings.record(query.name, timings)
            table.row(
                query.name,
                *map(time_cell, timings.values()),
                *(ratio_cell(timings[name], timings[subject]) for name in rivals),
                outside,
                megabytes_cell(sessions[subject].peak_bytes),
            )
    return results


def cores(arguments: Namespace) -> int:
    return int(arguments.cores or options.cores_of(arguments))


def main() -> int:
    arguments = parse_arguments()
    find_generator()
    findings = Findings(peers=(DUCKDB, DATAFUSION))
    settings = CACHE_ON if arguments.cache else {}
    with benchmark_cluster(arguments.shared_buffers, settings) as cluster:
        title = (
            f"{TITLES[arguments.schema]}, scale {arguments.scale:g}, "
            f"PostgreSQL {cluster.major_version}, "
            f"{cores(arguments)} core{'s' * (cores(arguments) > 1)}"
            f"{', default settings' * arguments.defaults}"
            f"{', no secondary indexes' * arguments.no_indexes}"
        )
        say(title)
        database = Database(cluster, cluster.create_database())
        indexes = not arguments.no_indexes
        load_tpch(database, arguments.scale, arguments.schema, indexes=indexes)
        results = run_queries(database, arguments, findings)
    print_summary(results)
    status = findings.conclude()
    say("Ratios above 1 favour join_accel; means are geometric.")
    say("outside: the share of its time that join_accel spends in stock nodes.")
    if arguments.chart:
        from bench.charts import draw_bars  # matplotlib is needed only here

        draw_bars(arguments.chart, title, results)
    return status


if __name__ == "__main__":
    options.run_command(main)
