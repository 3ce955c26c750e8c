"""Random aggregate calls, none of whose results depends on the order of rows."""

from collections.abc import Callable

from test.fuzz.datatypes import BOOL, INT4, INT8, TYPES
from test.fuzz.expressions import Expressions, Output, Scope
from test.fuzz.fragment import Fragment, Part, listed, optional
from test.fuzz.ordering import sort_keys, tie_breakers

FLOAT8, INTERVAL, NUMERIC, TEXT = (
    TYPES[name] for name in ("float8", "interval", "numeric", "text")
)
EXACT_TYPES = ("int2", "int4", "int8", "numeric")
SPREADS = ("var_pop", "var_samp", "variance", "stddev_pop", "stddev_samp", "stddev")
FRACTIONS = ("0", "0.25", "0.5", "0.5", "0.9", "1", "null::float8")
HYPOTHETICALS = ("rank", "dense_rank", "percent_rank", "cume_dist")

# Workers can begin these, and none has a kernel.  The argument is an int4.
COMBINABLE = (
    "bit_xor({})",
    "bit_or({})",
    "bit_and({})",
    "regr_count({}, 1)",
    "sum({}::money)",
    "total({})",
    "total({})",
)


def as_text(call: Fragment) -> Output:
    """It does not pass on the collation of its arguments."""
    return TEXT, Fragment("((", call, ')::text collate "default")')


class Aggregates:
    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.random = expressions.random
        self.chance = expressions.chance

    def call(self, scope: Scope) -> Output:
        kinds: dict[Callable[[Scope], Output], int] = {
            self.with_one_total: 74,
            self.spread: 5,
            self.combinable: 7,
            self.ordered: 6,
            self.collected: 3,
            self.ordered_set: 5,
        }
        type, call = self.random.choices(list(kinds), list(kinds.values()))[0](scope)
        return type, Fragment(Fragment(call, f"::{type.name}"), simpler=[type.nth("1")])

    def filter(self, scope: Scope) -> Part:
        if not self.chance(0.15):
            return ""
        return optional(" filter (where ", self.expressions.condition(scope, 1), ")")

    def with_one_total(self, scope: Scope, over: Part = "") -> Output:
        """With an OVER clause, a window function."""
        random, expressions = self.random, self.expressions
        type, value = expressions.any_value(scope)
        end = Fragment(")", self.filter(scope), over)
        function = random.choice(["sum", "sum", "avg"])
        distinct = "distinct " if self.chance(0.2) and not over else ""
        odds = random.random()
        if odds < 0.15:
            return INT8, Fragment("count(*", end)
        if odds < 0.4 and type.has_min_max:
            function = random.choice(["min", "max"])
            return type, type.canonical(Fragment(f"{function}({distinct}", value, end))
        if odds < 0.45:
            # Sums of small whole numbers are exact in any order.
            whole = Fragment("(", expressions.value(INT4, scope, 1), " % 50)")
            cast = random.choice(["::float4", "::float8"])
            return FLOAT8, Fragment(f"{function}({distinct}", whole, cast, end)
        if odds < 0.5:
            function = random.choice(["bool_or", "bool_and", "every"])
            condition = expressions.condition(scope, 1)
            return BOOL, Fragment(f"{function}({distinct}", condition, end)
        if odds < 0.53:
            type, value = INTERVAL, expressions.value(INTERVAL, scope, 1)
        if odds < 0.9 and type.name in (*EXACT_TYPES, "interval"):
            value = type.canonical(value) if distinct else value
            result = INTERVAL if type is INTERVAL else NUMERIC
            return result, Fragment(f"{function}({distinct}", value, end)
        return INT8, Fragment(f"count({distinct}", value, end)

    def spread(self, scope: Scope) -> Output:
        type = TYPES[self.random.choice(EXACT_TYPES)]
        value = self.expressions.value(type, scope, 1)
        if self.chance(0.15):
            value = Fragment("distinct ", type.canonical(value))
        function = self.random.choice(SPREADS)
        return NUMERIC, Fragment(f"{function}(", value, ")", self.filter(scope))

    def combinable(self, scope: Scope) -> Output:
        before, after = self.random.choice(COMBINABLE).split("{}")
        distinct = "distinct " if self.chance(0.1) else ""
        value = self.expressions.value(INT4, scope, 1)
        return NUMERIC, Fragment(before, distinct, value, after, self.filter(scope))

    def ordered(self, scope: Scope) -> Output:
        """One that shows the order of its rows, and so says which it wants."""
        random = self.random
        type, value = self.expressions.any_value(scope)
        function = random.choice(
            ["array_agg", "array_agg", "string_agg", "jsonb_agg", "latest", "appended"]
        )
        if function == "appended":
            type, value = INT4, self.expressions.value(INT4, scope, 1)
        # Arrays cannot be gathered unless they have the same shape.
        elif function == "string_agg" or type.name.endswith("[]"):
            type, value = TEXT, Fragment("(", value, ")::text collate ", '"C"')
        if distinct := "distinct " * self.chance(0.3):
            value = type.canonical(value)
            keys = sort_keys(random, [(type, value)])
        else:
            first = [self.expressions.any_value(scope)] if self.chance(0.6) else []
            keys = sort_keys(random, first) + tie_breakers(random, [(type, value)])
        separator = ", ','" if function == "string_agg" else ""
        arguments = Fragment(distinct, value, separator, " order by ", listed(keys))
        return as_text(Fragment(f"{function}(", arguments, ")", self.filter(scope)))

    def collected(self, scope: Scope) -> Output:
        """A state that grows, of which only the size is returned."""
        before, type, after = self.random.choice(
            [
                ("cardinality(array_agg(", INT4, ")"),
                ("cardinality(array_agg(", NUMERIC, ")"),
                ("length(string_agg(", TEXT, ", '--')"),
                ("json_array_length(json_agg(", TEXT, ")"),
            ]
        )
        value = self.expressions.value(type, scope, 1)
        return INT4, Fragment(before, value, after, self.filter(scope), ")")

    def ordered_set(self, scope: Scope) -> Output:
        random = self.random
        type, value = self.expressions.any_value(scope)
        fraction, odds = random.choice(FRACTIONS), random.random()
        result = type
        if odds < 0.35:
            result, type = FLOAT8, TYPES[random.choice(["int2", "int4", "int8"])]
            value = self.expressions.value(type, scope, 1)
            call = f"percentile_cont({fraction})"
        elif odds < 0.7:
            call = f"percentile_disc({fraction})"
        elif odds < 0.85:
            call = "mode()"
        else:
            result = FLOAT8
            call = f"{random.choice(HYPOTHETICALS)}({type.value(random)})"
        (key,) = sort_keys(random, [(type, value)])
        return result, result.canonical(
            Fragment(call, " within group (order by ", key, ")", self.filter(scope))
        )
