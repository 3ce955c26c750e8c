"""The command line that the benchmarks share."""

import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import psycopg

from bench.measure import Method, QueryFailed, QueryTimeout
from bench.paths import WORKLOAD_DIRECTORY
from bench.report import say

DEFAULT_PROCESSES = 3  # PostgreSQL's default: a leader and two workers


def positive_number(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise ArgumentTypeError("must be above zero")
    return float(text)


def positive_integer(text: str) -> int:
    positive_number(text)
    return int(text)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ArgumentTypeError(f"not a regular expression: {error}") from error


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise ArgumentTypeError("expected NAME=VALUE")
    return name.strip(), value.strip()


def svg_path(text: str) -> Path:
    """Checked now, and not after a long run."""
    if not text.endswith(".svg") or not Path(text).parent.is_dir():
        raise ArgumentTypeError("expected an .svg file in an existing directory")
    return Path(text)


def add_method_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--repeats",
        type=positive_integer,
        default=Method.repeats,
        metavar="N",
        help="runs after the one that warms up (%(default)s)",
    )
    parser.add_argument(
        "--least-seconds",
        type=float,
        default=Method.least_seconds,
        metavar="SECONDS",
        help="go on repeating a query until so much time has passed (%(default)s)",
    )
    parser.add_argument(
        "--slow",
        type=positive_number,
        default=Method.slow,
        metavar="SECONDS",
        help="do not repeat a run that takes longer (%(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=positive_number,
        default=Method.timeout,
        metavar="SECONDS",
        help="give up a run that takes longer (%(default)s)",
    )
    parser.add_argument(
        "--shared-buffers", default="4GB", metavar="SIZE", help="(%(default)s)"
    )
    parser.add_argument(
        "--set",
        type=assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting for the measured sessions, stock's too; may be repeated",
    )


def add_comparison_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "filter",
        type=pattern,
        nargs="?",
        default="",
        help="a regular expression: run the queries whose names hold a match",
    )
    parser.add_argument(
        "--defaults",
        action="store_true",
        help="leave work_mem, JIT and parallel query at PostgreSQL's defaults",
    )
    parser.add_argument(
        "--cache",
        action="store_true",
        help="fill the column cache, and measure with and without it",
    )
    parser.add_argument("--no-peers", action="store_true", help="run only PostgreSQL")


def add_directory_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--directory",
        type=Path,
        default=WORKLOAD_DIRECTORY,
        help="where the workload files are (bench/sql/workloads)",
    )


def method_of(arguments: Namespace) -> Method:
    return Method(
        arguments.repeats, arguments.slow, arguments.timeout, arguments.least_seconds
    )


def cores_of(arguments: Namespace) -> int:
    """As many as PostgreSQL can use."""
    available = len(os.sched_getaffinity(0))
    return min(DEFAULT_PROCESSES, available) if arguments.defaults else 1


def run_command(main: Callable[[], int]) -> NoReturn:
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        say()
        sys.exit(130)
    except QueryTimeout:
        sys.exit("error: a query timed out")
    except (psycopg.Error, QueryFailed, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
