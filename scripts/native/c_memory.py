"""The arrays of a generated function, and the indices that stay within them."""

from dataclasses import dataclass, field
from random import Random

from c_types import FLOATS, INTEGERS, U32, Type

#: The most iterations of an outer loop and of an inner one, as `runtime.c` has them.
MAX_N, MAX_M = 300, 9


@dataclass(frozen=True)
class Member:
    """A field of a structure, or with no name the whole element."""

    name: str
    type: Type
    is_bit_field: bool = False

    def declaration(self) -> str:
        if self.is_bit_field:
            return f"{'int' if self.type.signed else 'unsigned'} {self.name} : {self.type.bits};"
        return f"{self.type.name} {self.name};"


@dataclass
class Element:
    """What an array is made of."""

    name: str
    members: list[Member]
    definition: str = ""


@dataclass
class Array:
    """A pointer parameter."""

    name: str
    element: Element
    is_restrict: bool
    is_written: bool = False
    #: Expressions in `n`, `m` and `stride`, of which the greatest is the number of elements.
    lengths: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Index:
    """A subscript that is not negative, and is less than `length`."""

    text: str
    length: str


def random_element(random: Random, name: str, has_floats: bool) -> Element:
    def scalar() -> Type:
        return random.choice(FLOATS if has_floats and random.random() < 0.6 else INTEGERS)

    if random.random() < 0.7:
        type = scalar()
        return Element(type.name, [Member("", type)])
    usual, is_mixed, has_bits = scalar(), random.random() < 0.4, random.random() < 0.25
    members = []
    for position in range(random.choice([2, 2, 3, 3, 4, 4, 5, 8])):
        if has_bits and random.random() < 0.6:
            bits = Type(U32.name, random.choice([2, 3, 5, 6, 8, 11, 17]), signed=random.random() < 0.4)
            members.append(Member(f"m{position}", bits, is_bit_field=True))
        else:
            members.append(Member(f"m{position}", scalar() if is_mixed else usual))
    packing = "__attribute__((packed)) " if is_mixed and random.random() < 0.3 else ""
    fields = " ".join(member.declaration() for member in members)
    return Element(name, members, f"typedef struct {packing}{{ {fields} }} {name};")


def walking_index(random: Random, count: str) -> Index:
    """An index that differs for each value of the induction `@`, which is less than `count`."""
    offset, scale = random.choice([0, 1, 1, 2, 3, 5, 8, 17]), random.choice([2, 2, 3, 4, 7])
    forms = [
        (12, Index("@", count)),
        (4, Index(f"@ + {offset}", f"{count} + {offset}")),
        (3, Index(f"{scale} * @ + {offset % scale}", f"{scale} * ({count} - 1) + {offset % scale} + 1")),
        (1, Index(f"{count} - 1 - @", count)),
        (1, Index("@ * stride", f"({count} - 1) * stride + 1")),
        (1, Index("@ + m", f"{count} + m")),
    ]
    return random.choices([form for _, form in forms], [weight for weight, _ in forms])[0]


def repeating_index(random: Random, count: str) -> Index:
    """An index that several iterations share."""
    divisor = random.choice([2, 2, 3, 4, 8])
    return random.choice([
        Index(f"@ / {divisor}", f"({count} - 1) / {divisor} + 1"),
        Index(f"@ % {divisor}", str(divisor)),
        Index("@ ^ 1", f"{count} + 1"),
        Index(str(divisor - 2), str(divisor - 1)),
        Index("m", "m + 1"),
    ])  # fmt: skip


def nested_index(random: Random, count: str, inner: str) -> Index:
    """An index within an inner loop, whose induction `j` is less than `inner`."""
    return random.choice([
        Index(f"@ * {inner} + j", f"{count} * {inner}"),
        Index(f"j * {count} + @", f"{count} * {inner}"),
        Index("@ + j", f"{count} + {inner}"),
        Index("j", inner),
    ])  # fmt: skip
