"""SQL text as a tree that knows how it could be simpler.

The shrinker edits fragments in place.  So one that must be repeated, as an
expression is in GROUP BY, is the same object each time.
"""

from collections.abc import Iterator, Sequence


class Fragment:
    __slots__ = ("kind", "parts", "simpler")

    def __init__(self, *parts: "Part", kind: str = "", simpler: Sequence[str] = ()):
        """A descendant of the same kind, or a simpler text, may take its place."""
        self.parts = parts
        self.kind = kind
        self.simpler = simpler

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def children(self) -> list["Fragment"]:
        return [part for part in self.parts if isinstance(part, Fragment)]

    def nearest(self, kind: str) -> Iterator["Fragment"]:
        for child in self.children():
            if child.kind == kind:
                yield child
            else:
                yield from child.nearest(kind)

    def replacements(self) -> list[tuple["Part", ...]]:
        """The parts that it could have instead, the boldest change first."""
        descendants = self.nearest(self.kind) if self.kind else ()
        return [*((text,) for text in self.simpler), *(d.parts for d in descendants)]


Part = str | Fragment


def optional(*parts: Part) -> Fragment:
    return Fragment(*parts, simpler=[""])


def any_subset(parts: Sequence[Part]) -> Fragment:
    """The parts in a row, nested so that half of them can go in one step."""
    if len(parts) <= 1:
        return optional(*parts)
    middle = len(parts) // 2
    return optional(any_subset(parts[:middle]), any_subset(parts[middle:]))


def listed(parts: Sequence[Part], separator: str = ", ") -> Fragment:
    """A list that keeps all its items."""
    return Fragment(*[piece for part in parts for piece in (separator, part)][1:])


def shrinking_list(parts: Sequence[Part], separator: str = ", ") -> Fragment:
    """A list that may lose any item but the first."""
    return Fragment(parts[0], any_subset([Fragment(separator, p) for p in parts[1:]]))
