"""The functions and operators that expressions are made of.

In a template $int4 stands for an expression of that type, and $T for one of the
result's type.  Operands with the same suffix, as in $int4_a, are one expression.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from test.fuzz.datatypes import TYPES, DataType

UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
FIELDS = ("epoch", "year", "month", "day", "isodow", "doy", "hour", "minute")
ZONES = ("'America/Sao_Paulo'", "'Australia/Lord_Howe'", "'UTC+3'", "'EST'")
KEYS = ("'a'", "'b'", "'c'", "$text")
SUBSCRIPTS = (*KEYS, "0", "-1", "($int4 % 4)")
PATHS = ("'{a}'", "'{b,a}'", "'{c,0}'", "'{}'")
DOCUMENTS = ('{"a": 1}', '{"b": {"a": "a2"}}', '{"c": [2, 1.0]}', "[1]", '"a"', "{}")
REGEXES = ("a1", "^A1", "a1?2", "a[1-3]$", "a1|a2", "(ab)+ab", "ve by.*s\\+", "a1{2}")


def within_range(template: str) -> str:
    """Keeps the template's timestamp, whose suffix is _a, far from overflow."""
    operand = re.findall(r"\$\w+_a", template)[0]
    return f"case when {operand} between '1000-1-1' and '3000-1-1' then {template} end"


# Whatever their operands, these raise no error.
TOTAL = {
    " ".join(TYPES): [
        "case when $bool then $T else $T end",
        "case when $bool then $T when $bool then $T end",
        "case $int4 when 1 then $T when $int4 then $T else $T end",
        "coalesce($T, $T)",
        "nullif($T, $T)",
        "greatest($T, $T)",
        "least($T, $T, $T)",
        "case when $T_a > $T then $T_a else coalesce($T, $T_a) end",
    ],
    "int2 int4 int8": [
        "$T % 3::int2",
        "$T / 2::int2",
        "$T / 2::int2 + $T / 4::int2",
        "$T / 2::int2 - $T / 4::int2",
        "$T % 100::int2 * ($T % 100::int2)",
        "-($T / 2::int2)",
        "abs($T / 2::int2)",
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
        "position($text in $text)",
        "strpos($text, '1')",
        "case when $jsonb_a ->> 'a' ~ '^[0-9]+$' then ($jsonb_a ->> 'a')::int4 end",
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
        "date_part('hour', $timestamptz)",
        "date_part('epoch', $interval)",
        "$int8::text::float8",
        *(f"{function}($T)" for function in ("abs", "floor", "ceil", "round")),
    ],
    "numeric": [
        "$T + $T",
        "$T - $T",
        "$T * $T",
        "$T * (1 - $T)",
        "$T * $int4",
        "-$T",
        "$T / 7",
        "$T / nullif($T, 0)",
        "round($T / nullif($T, 0), 2)",
        "trunc($T / 0.3, 1)",
        "($T::text || '')::numeric",
        *(f"{function}($T)" for function in ("abs", "floor", "ceil", "trunc")),
        *(f"{function}($T / 3)" for function in ("floor", "ceil", "round")),
        "$int8::numeric",
        "round($T, 1)",
        "round($T, $int4 % 5)",
        "extract(year from $date)",
        "extract(month from $date)",
        "extract(day from $timestamp)",
        "extract(quarter from $timestamp)",
        *(f"extract({field} from $timestamptz)" for field in FIELDS),
        "extract(epoch from $date)",
        "extract(epoch from $interval)",
    ],
    "text": [
        "$T || $T",
        "$bpchar::text",
        "$int4::text",
        "upper($T)",
        "lower($T)",
        "initcap($T)",
        "trim($T)",
        "ltrim($T, 'ab')",
        "rtrim($T, '1é')",
        "split_part($T, 'b', 2)",
        "split_part($T, $T, 1)",
        "to_char($timestamptz, 'YYYY-MM')",
        "concat($T, $int4)",
        *(f"$jsonb ->> {subscript}" for subscript in SUBSCRIPTS),
        *(f"$jsonb #>> {path}" for path in PATHS),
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
    "timestamp timestamptz": [
        *(f"date_trunc('{unit}', $T)" for unit in UNITS),
        within_range("$T_a + $interval"),
        within_range("$T_a - interval '1 month 1 day 1 hour'"),
        within_range("date_bin('15 minutes', $T_a, '2001-01-01')"),
    ],
    "timestamp": [
        "$timestamptz::timestamp",
        within_range("$date_a + interval '1 month'"),
        *(within_range(f"$timestamptz_a at time zone {zone}") for zone in ZONES),
    ],
    "timestamptz": [
        within_range("$timestamp_a::timestamptz"),
        *(within_range(f"$timestamp_a at time zone {zone}") for zone in ZONES),
        *(within_range(f"date_trunc('day', $T_a, {zone})") for zone in ZONES),
    ],
    "interval": [within_range("$timestamptz_a - '2000-03-01 12:00'")],
    "jsonb": [
        *(f"$T -> {subscript}" for subscript in SUBSCRIPTS),
        *(f"$T #> {path}" for path in PATHS),
    ],
    "int4[]": ["array[$int4, $int4, $int4]"],
    "bool": [
        "$text like 'a%'",
        "$text like '%b'",
        "$text not like '%1%'",
        "$text like '_1'",
        "$text like '%e%b_t%'",
        "$text like $text",
        "$text ilike 'A1%'",
        "$text not ilike '%B_T%'",
        "starts_with($text, $text)",
        "$timestamp < $timestamptz",
        "$jsonb @> $jsonb",
        *(f"$text {op} '{regex}'" for op in ("~", "!~*") for regex in REGEXES),
        *(f"$jsonb ? {key}" for key in KEYS),
        *(f"$jsonb @> '{document}'" for document in DOCUMENTS),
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
        "abs($T)",
        "$text::@",
        "($jsonb ->> 'a')::@",
        *(f"${name}::@" for name in ("int4", "int8", "float4", "float8", "numeric")),
    ],
    "int2 int4 int8": ["$T % $T", "$T / $int2", "$T * $int2", "$T / (-1)::int2"],
    "int4": ["$date - $date", "($numeric / $numeric)::int4"],
    "numeric": ["$T::numeric(6, 2)", "$T::numeric(18)", "floor($T / $T)"],
    "text": ["substr($T, $int4, $int4)", "split_part($T, 'a', $int4)"],
    "date": ["$T + $int4", "$T - $int4"],
    "timestamp": ["$date::timestamp", "$T + $interval"],
    "timestamptz": [
        "$T - $interval",
        "$timestamp at time zone 'Pacific/Apia'",
        "date_bin($interval, $T, $T)",
    ],
    "interval": ["$timestamp - $timestamp"],
    "bool": ["$text like '%1\\'", "$text ~ 'a1('", "$text ~ $text"],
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
            operation.pieces.append(piece.replace("::@", f"::{result.name}"))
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
