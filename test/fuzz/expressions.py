"""Random expressions over the columns in scope."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from test.fuzz.datatypes import BOOL, INT4, TYPES, DataType
from test.fuzz.fragment import Fragment, Part, listed, shrinking_list
from test.fuzz.operations import PARTIAL_OPERATIONS, TOTAL_OPERATIONS
from test.fuzz.schema import Column

Scope = list[Column]
Output = tuple[DataType, Fragment]

COMPARISONS = ("=", "=", "<>", "<>", "<", "<=", ">", ">=")
NULL_TESTS = ("is null", "is not null", "is not null")
TRUTH_TESTS = ("is true", "is not true", "is false", "is not false", "is unknown")
CONNECTIVES = (" and ", " or ", " or ")
LIST_LENGTHS = (1, 2, 2, 3, 3, 5, 8, 9, 17, 33, 70)


def typed(type: DataType, *parts: Part) -> Fragment:
    simpler = ["true", "false"] if type is BOOL else [type.nth("1")]
    return Fragment(*parts, kind=type.name, simpler=simpler)


@dataclass(frozen=True)
class Repeatable:
    """An operation of the statement that may stand in it again."""

    type: DataType
    scope: Scope
    may_raise: bool
    text: Fragment


class Expressions:
    """Makes those of one statement, and collects the arguments for its parameters."""

    def __init__(
        self,
        random: Random,
        sublink: Callable[[Scope], Fragment | None],
        scalar: Callable[[Scope], tuple[DataType, Fragment] | None] = lambda _: None,
    ) -> None:
        """Those make a condition and a value of a subquery, if there is room."""
        self.random = random
        self.sublink = sublink
        self.scalar = scalar
        self.may_raise = False
        self.parameter_share = 0.0
        self.arguments: list[str] = []
        self.repeatable: list[Repeatable] = []

    def chance(self, odds: float) -> bool:
        return self.random.random() < odds

    def parameter_or(self, value: str) -> str:
        if not self.chance(self.parameter_share):
            return value
        self.arguments.append(value)
        return f"${len(self.arguments)}::{value.rpartition('::')[2]}"

    def constant(self, type: DataType) -> Fragment:
        value = type.cast("null") if self.chance(0.03) else type.value(self.random)
        return typed(type, self.parameter_or(value))

    def leaf(self, type: DataType, scope: Scope) -> Fragment:
        if self.chance(0.2):
            return self.constant(type)
        if columns := [column for column in scope if column.type is type]:
            return typed(type, self.random.choice(columns).name)
        if integers := [column for column in scope if column.type is INT4]:
            number = f"({self.random.choice(integers).name} & 15)"
            return typed(type, type.nth(number))
        return self.constant(type)

    def value(self, type: DataType, scope: Scope, depth: int) -> Fragment:
        if type is BOOL and depth > 0:
            return self.condition(scope, depth - 1)
        if depth <= 0 or self.chance(0.3):
            return self.leaf(type, scope)
        return self.operation(type, scope, depth - 1)

    def operation(self, type: DataType, scope: Scope, depth: int) -> Fragment:
        earlier = [r for r in self.repetitions(scope) if r.type is type]
        if earlier and self.chance(0.3):
            return self.random.choice(earlier).text
        text = self.new_operation(type, scope, depth)
        # A subquery would read more tables than the statement has room for.
        if "(select" not in str(text):
            self.repeatable.append(Repeatable(type, scope, self.may_raise, text))
        return text

    def repetitions(self, scope: Scope) -> list[Repeatable]:
        return [
            earlier
            for earlier in self.repeatable
            if earlier.scope == scope and (self.may_raise or not earlier.may_raise)
        ]

    def new_operation(self, type: DataType, scope: Scope, depth: int) -> Fragment:
        partial = PARTIAL_OPERATIONS[type.name]
        raising = self.may_raise and partial and self.chance(0.5)
        chosen = self.random.choice(partial if raising else TOTAL_OPERATIONS[type.name])
        operands = [self.value(operand, scope, depth) for operand in chosen.operands]
        return typed(
            type, *(operands[p] if isinstance(p, int) else p for p in chosen.pieces)
        )

    def any_value(self, scope: Scope, depth: int = 2) -> tuple[DataType, Fragment]:
        """Mostly a plain column."""
        if self.chance(0.1) and (sublink := self.sublink(scope)):
            return BOOL, sublink
        if self.chance(0.08) and (scalar := self.scalar(scope)):
            return scalar
        if self.chance(0.25) and (earlier := self.repetitions(scope)):
            repeated = self.random.choice(earlier)
            return repeated.type, repeated.text
        column = self.random.choice(scope)
        if self.chance(0.3 if self.may_raise else 0.7):
            return column.type, typed(column.type, column.name)
        type = column.type
        if self.chance(0.3):
            type = BOOL if self.chance(0.4) else self.random.choice([*TYPES.values()])
        return type, self.value(type, scope, depth)

    def matching_pair(self, left: Scope, right: Scope) -> tuple[Fragment, Fragment]:
        """A value of each scope; the two can be compared, and are often equal."""
        keys = [[c for c in scope if c.is_key] for scope in (left, right)]
        if all(keys) and self.chance(0.45):
            a, b = map(self.random.choice, keys)
        else:
            a = self.random.choice(left)
            wanted = a.type.comparable_type(self.random)
            candidates = [column for column in right if column.type is wanted]
            if not candidates or self.chance(0.1):
                return self.value(a.type, left, 1), self.value(wanted, right, 1)
            b = self.random.choice(candidates)
        return Fragment(a.name), Fragment(b.name)

    def across(self, left: Scope, right: Scope, operator: str) -> Fragment:
        a, b = self.matching_pair(left, right)
        return typed(BOOL, "(", a, f" {operator} ", b, ")")

    def unhashed(self, left: Scope, right: Scope) -> Fragment:
        """A condition between two sides that stock's hash join cannot use."""
        random = self.random
        a, b = self.matching_pair(left, right)
        arms = [
            self.link(left, right, equal_odds=1) for _ in range(self.chance(0.4) * 2)
        ]
        low, high = random.choice([">", ">="]), random.choice(["<", "<="])
        forms: list[tuple[Part, ...]] = [
            (a, " is not distinct from ", b),
            (a, " = ", b, " or ", a, " is null and ", b, " is null"),
            (a, f" {low} ", b, " and ", self.across(left, right, high)),
            (
                self.across(left, right, low),
                " and (",
                a,
                f" {high} ",
                b,
                " or ",
                b,
                " is null)",
            ),
            (self.condition(left + right),),
        ]
        return typed(
            BOOL, "(", *((listed(arms, " or "),) if arms else random.choice(forms)), ")"
        )

    def link(self, left: Scope, right: Scope, *, equal_odds: float) -> Fragment:
        """The condition of a join, or the correlation of a subquery."""
        random = self.random
        first = "=" if self.chance(equal_odds) else random.choice(["", *COMPARISONS])
        is_plain = first and (first == "=" or self.chance(0.3))
        conjuncts = [
            self.across(left, right, first) if is_plain else self.unhashed(left, right)
        ]
        while self.chance(0.35):
            if self.chance(0.15):
                conjuncts.append(self.unhashed(left, right))
            elif self.chance(0.5):
                conjuncts.append(self.across(left, right, random.choice(COMPARISONS)))
            else:
                conjuncts.append(self.condition(random.choice([right, left + right])))
        return typed(BOOL, shrinking_list(conjuncts, " and "))

    def condition(self, scope: Scope, depth: int = 2) -> Fragment:
        random = self.random
        odds = random.random()
        if odds < 0.25 and depth > 0:
            terms = [self.condition(scope, depth - 1) for _ in range(2)]
            return typed(BOOL, "(", listed(terms, random.choice(CONNECTIVES)), ")")
        if odds < 0.32 and depth > 0:
            inner = self.condition(scope, depth - 1)
            if self.chance(0.5):
                return typed(BOOL, "(not ", inner, ")")
            return typed(BOOL, "(", inner, f" {random.choice(TRUTH_TESTS)})")
        if odds < 0.42 and (sublink := self.sublink(scope)):
            return sublink
        if odds < 0.50:
            return self.operation(BOOL, scope, depth - 1)
        if odds < 0.53:
            return self.row_list_test(scope)
        return typed(BOOL, "(", *self.test_of_value(scope, depth), ")")

    def test_of_value(self, scope: Scope, depth: int) -> list[Part]:
        random = self.random
        type, value = self.any_value(scope, depth)
        other = type.comparable_type(random)
        odds = random.random()
        if odds < 0.1:
            return [value, " ", random.choice(NULL_TESTS)]
        if odds < 0.4:
            # A list is cast to a common type, and not every date is a timestamp.
            mixable = "date" not in (type.name, other.name)
            return [value, *self.list_test(other if mixable else type, scope)]
        if odds < 0.45:
            return [value, " between ", self.constant(other), " and ", other.nth("9")]
        operator = random.choice([*COMPARISONS, "is distinct from"])
        if odds < 0.75:
            return [value, f" {operator} ", self.constant(other)]
        return [value, f" {operator} ", self.value(other, scope, depth - 1)]

    def list_items(self, type: DataType) -> list[str]:
        length = self.random.choice(LIST_LENGTHS)
        if self.chance(0.2):
            items = [type.nth(str(1 + number)) for number in range(length)]
        else:
            distinct = self.random.choice([8, 3 * length, 30000])
            odd = self.random.choice([0, 0.3])
            items = [type.value(self.random, distinct, odd) for _ in range(length)]
        if self.chance(0.15):
            items.append(type.cast("null"))
        return items

    def list_test(self, type: DataType, scope: Scope) -> list[Part]:
        items = self.list_items(type)
        if self.chance(0.3) and not type.name.endswith("[]"):
            array = f"array[{', '.join(items * self.chance(0.95))}]::{type.name}[]"
            operator = self.random.choice(["= any", "= any", "<> all", "<> any"])
            return [f" {operator} (", self.parameter_or(array), ")"]
        variable = [self.leaf(type, scope)] if self.chance(0.15) else []
        operator = self.random.choice(["in", "in", "not in"])
        return [f" {operator} (", shrinking_list([*items, *variable]), ")"]

    def row_list_test(self, scope: Scope) -> Fragment:
        columns = self.random.choices(scope, k=self.random.randint(2, 3))

        def field(type: DataType) -> str:
            return type.cast("null") if self.chance(0.05) else type.value(self.random)

        rows = [
            f"({', '.join(field(column.type) for column in columns)})"
            for _ in range(self.random.choice([2, 5, 12]))
        ]
        names = ", ".join(column.name for column in columns)
        operator = self.random.choice(["in", "not in"])
        return typed(BOOL, f"(({names}) {operator} (", shrinking_list(rows), "))")
