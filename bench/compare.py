"""Whether two results hold the same rows, in any order."""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

Row = tuple[object, ...]
Rows = Sequence[Row]


def identical(expected: Rows, actual: Rows) -> bool:
    """The same values, down to their types and a numeric's display scale."""
    return Counter(map(repr, expected)) == Counter(map(repr, actual))


def equivalent(expected: Rows, actual: Rows) -> bool:
    """Allows for other engines' number types, rounding and unpadded char(n)."""
    left, right = (
        sorted(([_plain(value) for value in row] for row in rows), key=_order)
        for rows in (expected, actual)
    )
    return len(left) == len(right) and all(
        len(a) == len(b) and all(map(_close, a, b))
        for a, b in zip(left, right, strict=True)
    )


def _plain(value: object) -> float | str | None:
    if isinstance(value, int | float | Decimal):
        return float(value)
    return None if value is None else str(value).rstrip(" ")


def _order(row: list[float | str | None]) -> list[str]:
    # Rounded, so that a difference in the last digits does not reorder rows.
    return [f"{v:.3f}" if isinstance(v, float) else repr(v) for v in row]


def _close(a: object, b: object) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        if a.is_integer() and b.is_integer():
            return a == b
        return math.isclose(a, b, rel_tol=1e-10, abs_tol=1e-5)
    return a == b
