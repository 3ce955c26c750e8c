"""Sort keys, and the further keys that leave no doubt about the order of rows."""

from collections.abc import Sequence
from random import Random

from test.fuzz.expressions import Output
from test.fuzz.fragment import Fragment

DIRECTIONS = ("", "", " desc", " nulls first", " desc nulls last")


def sort_keys(random: Random, values: Sequence[Output]) -> list[Fragment]:
    return [Fragment(value, random.choice(DIRECTIONS)) for _, value in values]


def tie_breakers(random: Random, values: Sequence[Output]) -> list[Fragment]:
    """Rows that tie on these keys print the values alike."""
    return sort_keys(random, values) + [
        Fragment("concat(", value, ') collate "C"')
        for type, value in values
        if type.canonical_form != "{}"
    ]


def numbered(query: Fragment) -> Fragment:
    """Rows are compared in any order, so this makes their order a column."""
    return Fragment("select row_number() over (), * from (", query, ") q")
