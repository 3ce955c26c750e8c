"""The functions and operators that expressions are made of.

In a template $int4 stands for an expression of that type, and $T for one of the
result's type.  Operands with the same suffix, as in $int4_a, are one expression.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from test.fuzz.datatypes import TYPES, DataType

# Whatever their operands, these raise no error.
TOTAL = {
    " ".join(TYPES): [
        "case when $bool then $T else $T end",
        "case when $bool then $T when $bool then $T end",
        "case $int4 when 1 then $T when $int4 then $T else $T end",
        "coalesce($T, $T)",
        "nullif($T, $T)",
        "greatest($T, $T)",
    ],
    "int2 int4 int8": [
        "$T % 3::int2",
        "$T / 2::int2",
        "$T / 2::int2 + $T / 4::int2",
        "$T / 2::int2 - $T / 4::int2",
        "$T % 100::int2 * ($T % 100::int2)",
        "-($T / 2::int2)",
        "$T & 5::int2",
        "$T % nullif($T, 0::int2)",
        "case when $T_a > 0 then $T / $T_a end",
        "case when $T_a between -100 and 100 then $T_a * 300::int2 else $T end",
    ],
    "int2": ["($int8 % 1000)::int2", "($int4 % 1000)::int2"],
    "int4": [
        "$int2::int4 + $int2",
        "$bool::int4",
        "length($text)",
        "length($bpchar)",
        "($array)[$int4]",
        "($array)[1]",
        "case when $int8_a between -9 and 9 then $int8_a::int4 end",
        "case when $text_a ~ '^[0-9][0-9]?$' then $text_a::int4 else $T end",
    ],
    "int8": ["$int4::int8", "$int4::int8 + $int4", "$int4::int8 * $int4"],
    "float4": ["$int4::float4", "$int8::float4", "-$T"],
    "float8": [
        "$float4::float8",
        "$int8::float8",
        "$float4::float8 * $float4",
        "$float4 + $int4::float8",
        "date_part('year', $timestamp)",
        "date_part('dow', $timestamp)",
    ],
    "numeric": [
        "$T + $T",
        "$T - $T",
        "$T * $T",
        "$T * (1 - $T)",
        "$T * $int4",
        "-$T",
        "$T / 7",
        "$int8::numeric",
        "round($T, 1)",
        "round($T, $int4 % 5)",
        "extract(year from $date)",
        "extract(month from $date)",
        "extract(day from $timestamp)",
        "extract(quarter from $timestamp)",
    ],
    "text": [
        "$T || $T",
        "$bpchar::text",
        "$int4::text",
        "upper($T)",
        "left($T, $int2)",
        "substr($T, $int4 % 4)",
        "substr($T, 2, 1)",
        "substring($T from $int4 % 4 for 13)",
    ],
    "date": [
        "$timestamp::date",
        "$timestamptz::date",
        "date '2000-01-01' + $int2::int4",
    ],
    "timestamp": ["date_trunc('month', $T)", "$timestamptz::timestamp"],
    "int4[]": ["array[$int4, $int4, $int4]"],
    "bool": [
        "$text like 'a%'",
        "$text like '%b'",
        "$text not like '%1%'",
        "$text like '_1'",
        "$text like '%e%b_t%'",
        "$text like $text",
        "$date <= $timestamptz",
        "$timestamptz < $date",
        "$bpchar like 'a1%'",
        "$int4 = any ($array)",
        "$int8 <> all ($array)",
        "$int4 < any ($array)",
        "$int4_a = 0 or 100 / $int4_a > $int4",
    ],
}

PARTIAL = {
    "int2 int4 int8 float4 float8 numeric": [
        "$T + $T",
        "$T - $T",
        "$T * $T",
        "$T / $T",
        "-$T",
        *(f"${name}::@" for name in ("int4", "int8", "float4", "float8", "numeric")),
    ],
    "int2 int4 int8": ["$T % $T", "$T / $int2", "$T * $int2", "$T / (-1)::int2"],
    "int4": ["$text::int4", "$date - $date"],
    "numeric": ["$T::numeric(6, 2)", "$T::numeric(18)"],
    "text": ["substr($T, $int4, $int4)"],
    "date": ["$T + $int4", "$T - $int4"],
    "timestamp": ["$date::timestamp", "$T + $interval"],
    "bool": ["$text like '%1\\'"],
}

OPERAND = re.compile(r"\$([a-zA-Z0-9]+(?:_[a-z])?)")


@dataclass(frozen=True)
class Operation:
    # Texts, and between them indexes into the operands.
    pieces: list[str | int]
    operands: list[DataType]


def parse(template: str, result: DataType) -> Operation:
    types = TYPES | {"T": result, "array": TYPES["int4[]"]}
    operation = Operation([], [])
    labelled: dict[str, int] = {}
    for position, piece in enumerate(OPERAND.split(f"({template})")):
        if position % 2 == 0:
            operation.pieces.append(piece.replace("@", result.name))
            continue
        if "_" not in piece or piece not in labelled:
            labelled[piece] = len(operation.operands)
            operation.operands.append(types[piece.partition("_")[0]])
        operation.pieces.append(labelled[piece])
    return operation


def by_result(templates: dict[str, list[str]]) -> dict[str, list[Operation]]:
    operations: dict[str, list[Operation]] = defaultdict(list)
    for names, group in templates.items():
        for name in names.split():
            operations[name] += [parse(template, TYPES[name]) for template in group]
    return operations


TOTAL_OPERATIONS = by_result(TOTAL)
PARTIAL_OPERATIONS = by_result(PARTIAL)
