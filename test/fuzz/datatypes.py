"""The types of columns and expressions, and their values."""

from dataclasses import dataclass
from random import Random

from test.fuzz.fragment import Fragment, Part

DEFINITIONS = (
    "create collation caseless"
    " (provider = icu, locale = '@colStrength=secondary', deterministic = false);"
    " create domain folded as text collate caseless;"
    " create domain checked as int4 check (value <> 123456789);"
    " create type mood as enum ('sad', 'calm', 'glad');"
    " create type moneyrange as range (subtype = money);"
)


@dataclass(frozen=True)
class DataType:
    name: str
    # The value that stands for an integer.  Comparable types agree on it.
    numbered: str
    extremes: str
    comparable: str = ""
    # Other ways to declare a column of the type.
    variants: tuple[str, ...] = ()
    # Gives one spelling to values that are equal and yet print differently.
    canonical_form: str = "{}"
    has_min_max: bool = True

    def value(self, random: Random, distinct: int = 8, odd: float = 0.2) -> str:
        """One of so many ordinary values or, with the odds given, an extreme."""
        if random.random() < odd:
            return self.cast(random.choice(self.extremes.split("|")))
        return self.nth(str(random.randrange(distinct)))

    def nth(self, number: str) -> str:
        return self.cast(self.numbered.format(number))

    def cast(self, text: str) -> str:
        return f"({text})::{self.name}"

    def canonical(self, value: Part) -> Fragment:
        before, after = self.canonical_form.split("{}")
        return Fragment(before, value, after)

    def comparable_type(self, random: Random) -> "DataType":
        if self.comparable and random.random() < 0.3:
            return TYPES[random.choice(self.comparable.split())]
        return self


FLOAT_EXTREMES = "'-0'|'NaN'|'-NaN'|'Infinity'|'-Infinity'|0.1|-2.5|16777217|1e-37|3e38"
TIME_EXTREMES = "'infinity'|'-infinity'|'0001-12-31 BC'|'1999-12-31'|'2024-02-29'"
STAMP_EXTREMES = TIME_EXTREMES + "|'1999-12-31 23:59:59.999999'|'294276-12-31'"
# Around changes of the clocks in the zones of settings.py.
STAMP_EXTREMES += "|'2018-11-04 00:30'|'2018-02-17 23:30'|'2011-12-30 12:00'"
# No number has two spellings, so equal documents print alike.
JSON_EXTREMES = (
    """'{}'|'[]'|'null'|'"a"'|'1'|'[1, "a", null, [2], {"a": 1}]'"""
    """|'{"a": null, "b": {"a": "é€", "c": true}}'|'{"a": -2.50, "": 1e30}'"""
    "|jsonb_build_object('a', 1, 'b', repeat('ab', 1100))"
)

TYPES = {
    datatype.name: datatype
    for datatype in [
        DataType("bool", "{} % 2 = 0", "true", has_min_max=False),
        DataType("int2", "{}", "-1|-32768|32767|255|256", "int4 int8"),
        DataType(
            "int4",
            "{}",
            "-1|-2147483648|2147483647|65536|32768|-7|1000",
            "int2 int8 int8 numeric float8",
            variants=("checked",),
        ),
        DataType(
            "int8",
            "{}",
            "-1|-9223372036854775808|9223372036854775807|4294967297|2147483648",
            "int2 int4 int4 numeric",
        ),
        DataType("float4", "{}", FLOAT_EXTREMES, "float8", (), "({} + 0::float4)"),
        DataType(
            "float8", "{}", FLOAT_EXTREMES + "|1e308", "float4 int4", (), "({} + 0)"
        ),
        DataType(
            "numeric",
            "{}",
            "1.0|1.00|0.000|-2.5|0.05|'NaN'|'Infinity'|'-Infinity'|1e-20|1e38|10000"
            "|999999999999999999|9223372036854775808|-99999999999999.9999|12345.678",
            "int4 int8",
            variants=("numeric(60, 2)",),
            canonical_form="trim_scale({})",
        ),
        DataType(
            "text",
            "'a' || {}",
            "''|' '|'a'|'A1'|'a1 '|'é€😀'|'a%_'|'12'|'twelve bytes'|'twelve bytes+'"
            "|'twelve bytes-'|repeat('ab', 70)|repeat('ab', 1100)",
            "bpchar",
            variants=("varchar", 'text collate "und-x-icu"'),
        ),
        DataType(
            "bpchar",
            "'a' || {}",
            "''|' '|'a1 '|'a1   '|' a1'|'é '|'a longer one than 16  '",
            "text",
            variants=("char(30)",),
            canonical_form="{}::text::bpchar",
        ),
        DataType(
            "folded", "'a' || {}", "'A1'|'A2'|''|'B'|'b'", "", (), "lower({})::folded"
        ),
        DataType(
            "date",
            "date '2000-01-01' + {} * 20",
            TIME_EXTREMES + "|'5874897-12-31'",
            "timestamp timestamptz",
        ),
        DataType("timestamp", "date '2000-01-01' + {} * 20", STAMP_EXTREMES, "date"),
        DataType("timestamptz", "date '2000-01-01' + {} * 20", STAMP_EXTREMES, "date"),
        DataType("time", "time '0:00' + {} * interval '1s'", "'24:00'|'12:00:00.5'"),
        DataType(
            "interval",
            "{} * interval '1 day'",
            "'24 hours'|'1 month'|'30 days'|'-1 second'",
            canonical_form="justify_interval({})",
        ),
        DataType(
            "uuid",
            "md5({}::text)",
            "repeat('0', 32)|repeat('f', 32)|rpad('8', 32, '0')|lpad('1', 32, '0')",
            has_min_max=False,
        ),
        DataType("oid", "{}", "4294967295|2147483648"),
        DataType('"char"', "{} % 100", "-128|-1|127", has_min_max=False),
        DataType("mood", "(enum_range(null::mood))[1 + {} % 3]", "'sad'"),
        DataType("bytea", "int4send({})", "''|'\\x00'|'\\xff'", has_min_max=False),
        DataType(
            "jsonb",
            "jsonb_build_object('a', {0}, 'b', jsonb_build_object('a', 'a' || {0}),"
            " 'c', array[{0} % 3, 1])",
            JSON_EXTREMES,
            has_min_max=False,
        ),
        DataType(
            "int4[]",
            "array[{}, 1]",
            "'{}'|'{null}'|'{1,null,3}'|'{{1,2},{3,4}}'|'[0:1]={2,3}'",
        ),
    ]
}

BOOL, INT2, INT4, INT8 = (TYPES[name] for name in ("bool", "int2", "int4", "int8"))
