"""Random expressions that are defined for every input."""

from dataclasses import replace
from random import Random

import c_types as c
from c_memory import MAX_M, MAX_N, Array, Index, Member, nested_index, repeating_index, walking_index
from c_types import FLOATS, I32, INTEGERS, U32, Type, Value, number

#: No float expression is larger, so that a sum of whole ones over every iteration is exact in any order.
MAX_FLOAT = 1 << 20
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


class Expressions:
    """What is in scope in a function. In the text, `@` is the induction and `$` a number from 1 to 7
    that differs between the copies of an unrolled body."""

    def __init__(self, random: Random, arrays: list[Array], has_floats: bool, is_exact: bool) -> None:
        self.random, self.arrays, self.has_floats = random, arrays, has_floats
        #: Whether floats are kept whole and small, so that no reordering or fusing can change them.
        self.is_exact = is_exact
        self.count = "n"
        #: The bound of the inner loop, within one.
        self.inner: str | None = None
        #: In a loop that promises independent iterations, the one index of each array that it writes.
        self.owned: dict[str, Index] | None = None
        self.variables = [c.any_of("k", I32), Value("m", I32, 0, MAX_M)]
        self.variables += [c.any_of("f", c.F32)] * has_floats
        self.tables: list[str] = []

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def index(self, array: Array) -> Index:
        if self.owned and array.name in self.owned:
            return self.owned[array.name]
        if self.inner and self.chance(0.7):
            return nested_index(self.random, self.count, self.inner)
        if self.chance(0.06):
            length = self.random.choice([4, 16, 64, 256])
            return Index(self.below(length).text, str(length))
        return (repeating_index if self.chance(0.08) else walking_index)(self.random, self.count)

    def element(self, array: Array, index: Index | None = None) -> str:
        index = index or self.index(array)
        array.lengths.add(index.length)
        return f"{array.name}[{index.text}]"

    def place(self, array: Array, index: Index | None = None, member: Member | None = None) -> tuple[str, Type]:
        member = member or self.random.choice(array.element.members)
        return self.element(array, index) + (member.name and f".{member.name}"), member.type

    def leaf(self) -> Value:
        kind = self.random.random()
        if kind < 0.62:
            return c.any_of(*self.place(self.random.choice(self.arrays)))
        if kind < 0.82:
            return self.random.choice(self.variables[-4:])
        if kind < 0.88:
            return Value("(int32_t)@", I32, 0, MAX_N)
        if kind < 0.94:
            return Value("$", I32, 1, 7)
        return number(self.random.choice([0, 1, 2, 3, 7, 10, 64, 127, 128, 255, 1000, 32767, -1, -5, -128]))

    def below(self, power_of_two: int) -> Value:
        return c.bitwise(self.integer(0), "&", number(power_of_two - 1))

    def condition(self, depth: int = 1) -> str:
        if depth > 0 and self.chance(0.15):
            return f"({self.condition(0)} {self.random.choice(['&&', '||', '&', '|'])} {self.condition(0)})"
        x = self.value(self.random.randint(0, depth))
        if not x.type.is_float and self.chance(0.15):
            return f"(({x.text} & {1 << self.random.randrange(4)}) != 0)"
        y = self.like(x.type, 0) if self.chance(0.4) else number(self.random.choice([0, 0, 1, 3, 9, 60]))
        return f"({x.text} {self.random.choice(COMPARISONS)} {y.text})"

    def value(self, depth: int) -> Value:
        if depth == 0:
            return self.leaf()
        return self.real(depth) if self.has_floats and self.chance(0.5) else self.integer(depth)

    def like(self, type: Type, depth: int) -> Value:
        return self.real(depth, type) if type.is_float else self.integer(depth)

    def storable(self, value: Value, type: Type) -> str:
        """`value` as it may be assigned to an object of `type`."""
        if type.is_float:
            return self.within(value, type.high).text
        if value.type.is_float:
            return c.cast(value, I32).text
        if type.bits < 32 and value.type.signed and not value.fits(type) and self.chance(0.2):
            return c.clamped(value, type.low, type.high).text
        return value.text

    def within(self, value: Value, size: int) -> Value:
        if value.size <= size:
            return value
        if value.type.is_float:
            return c.clamped(value, -size, size)
        if self.chance(0.5):
            return c.bitwise(value, "&", number((1 << (size + 1).bit_length() - 1) - 1))
        return c.shift(value, ">>", number(value.size.bit_length() - size.bit_length() + 1))

    def integer(self, depth: int) -> Value:
        if depth == 0:
            leaf = self.leaf()
            return c.cast(leaf, I32) if leaf.type.is_float else leaf
        x, kind = self.integer(depth - 1), self.random.random()
        if kind < 0.36:
            return c.arithmetic(x, self.random.choice("++--*"), self.integer(depth - 1))
        if kind < 0.48:
            return c.bitwise(x, self.random.choice("&|^"), self.integer(depth - 1))
        if kind < 0.60:
            amount = self.below(8) if self.chance(0.25) else number(self.random.choice([1, 1, 2, 4, 7, 8, 15, 16, 31]))
            return c.shift(x, self.random.choice(["<<", ">>", ">>"]), amount)
        if kind < 0.68:
            return c.cast(x, self.random.choice(INTEGERS))
        if kind < 0.76:
            return c.choice(self.condition(0), x, self.integer(depth - 1))
        if kind < 0.83:
            return self.extreme(x, self.integer(depth - 1))
        if kind < 0.89:
            return self.quotient(x)
        return self.unusual_integer(x, depth)

    def extreme(self, x: Value, y: Value) -> Value:
        x, y = c.balanced(x, y)
        return c.choice(f"{x.text} {self.random.choice(COMPARISONS[:4])} {y.text}", x, y)

    def quotient(self, x: Value) -> Value:
        operator = self.random.choice("/%")
        if self.chance(0.6):
            x, y = c.balanced(x, number(self.random.choice([2, 3, 5, 7, 8, 10, 255, 1000])))
            return c.wrapped(f"({x.text} {operator} {y.text})", x.type, min(x.low, 0), max(x.high, 0))
        y = self.integer(0)
        x, y = c.balanced(x, y)
        if x.low == x.type.low and y.low < 0:
            x, y = c.cast(x, x.type.unsigned()), c.cast(y, x.type.unsigned())
        low = -x.size if x.type.signed else 0
        return c.wrapped(f"({y.text} ? {x.text} {operator} {y.text} : 0)", x.type, low, x.size)

    def unusual_integer(self, x: Value, depth: int) -> Value:
        word, kind = c.cast(x, U32).text, self.random.randrange(8)
        if kind == 0 and x.type.signed and x.low > x.type.low:
            return Value(f"({x.text} < 0 ? -{x.text} : {x.text})", x.type, 0, x.size)
        if kind == 1:
            forms = [f"__builtin_popcount({word})", f"__builtin_clz({word} | 1)", f"({word} ? __builtin_ctz({word}) : 32)"]
            return Value(self.random.choice(forms), I32, 0, 32)
        if kind == 2:
            forms = [f"__builtin_bswap32({word})", f"__builtin_rotateleft32({word}, {self.below(32).text})"]
            return c.any_of(self.random.choice(forms), U32)
        if kind == 3:
            return self.looked_up(x)
        if kind == 4 and self.has_floats:
            return c.cast(self.real(depth - 1), I32)
        if kind == 5:
            y = self.integer(0)
            return c.shift(c.arithmetic(c.arithmetic(x, "+", y), "+", number(1)), ">>", number(1))
        return Value(f"(int){self.condition(0)}", I32, 0, 1)

    def looked_up(self, x: Value) -> Value:
        type, length = self.random.choice(INTEGERS[:8]), self.random.choice([4, 8, 16, 16, 32, 64])
        name = f"table{len(self.tables)}"
        entries = ", ".join(str(self.random.randint(type.low + 1, type.high)) for _ in range(length))
        self.tables.append(f"static const {type.name} {name}[{length}] = {{{entries}}};")
        return c.any_of(f"{name}[{x.text} & {length - 1}]", type)

    def real(self, depth: int, type: Type | None = None) -> Value:
        type = type or self.random.choice(FLOATS)
        if depth == 0:
            leaf = self.leaf()
            return c.cast(leaf if leaf.type.is_float else self.within(leaf, 255), type)
        x, y, kind = self.real(depth - 1, type), self.real(depth - 1, type), self.random.random()
        suffix = "f" if type.bits == 32 else ""
        if kind < 0.55:
            result = c.arithmetic(x, self.random.choice("+-*"), y)
            return result if result.size <= MAX_FLOAT else x
        if kind < 0.65:
            return c.choice(self.condition(0), x, y)
        if kind < 0.72:
            return self.extreme(x, y)
        size = max(x.size, y.size, 1)
        # The sum with 0 settles the sign of a zero, which `fmin` and `fmax` leave open.
        forms = [
            f"(__builtin_{self.random.choice(['fmin', 'fmax'])}{suffix}({x.text}, {y.text}) + 0)",
            f"__builtin_fabs{suffix}({x.text})",
            f"(-{x.text})",
            c.cast(c.cast(x, self.random.choice(FLOATS)), type).text,
        ]
        if not self.is_exact:
            forms += [
                f"({x.text} / (__builtin_fabs{suffix}({y.text}) + 1))",
                f"({x.text} * 0.37{suffix})",
                f"__builtin_sqrt{suffix}(__builtin_fabs{suffix}({x.text}))",
                # clang cannot see that this is not negative, so the call may set `errno`.
                f"(__builtin_sqrt{suffix}({x.text} + {2 * x.size + 1}) * 0.25{suffix})",
                f"({x.text} >= 0 ? __builtin_sqrt{suffix}({x.text}) : {y.text})",
                f"__builtin_{self.random.choice(['floor', 'ceil', 'rint', 'round'])}{suffix}({x.text})",
                f"__builtin_copysign{suffix}({x.text}, {y.text})",
            ]
        return replace(x, text=self.random.choice(forms), low=-size, high=size)
