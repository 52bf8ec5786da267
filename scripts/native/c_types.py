"""C's arithmetic types, and expressions whose values are known to lie in a range."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Type:
    """An arithmetic type. That of a bit-field has fewer bits than its name says."""

    name: str
    bits: int
    signed: bool = True
    is_float: bool = False

    @property
    def low(self) -> int:
        return -self.high - (not self.is_float) if self.signed else 0

    @property
    def high(self) -> int:
        """For a float, the most that is ever kept in memory."""
        return 100 if self.is_float else (1 << self.bits - self.signed) - 1

    def promoted(self) -> "Type":
        return I32 if self.bits < 32 else self

    def unsigned(self) -> "Type":
        return U64 if self.bits > 32 else U32


I8, I16, I32, I64 = (Type(f"int{bits}_t", bits) for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (Type(f"uint{bits}_t", bits, signed=False) for bits in (8, 16, 32, 64))
F32, F64 = Type("float", 32, is_float=True), Type("double", 64, is_float=True)
INTEGERS = [I8, U8, U8, I16, U16, I32, I32, U32, I64, U64]
FLOATS = [F32, F32, F64]


@dataclass(frozen=True)
class Value:
    """An expression with no side effect, from `low` to `high`."""

    text: str
    type: Type
    low: int
    high: int

    @property
    def size(self) -> int:
        return max(-self.low, self.high)

    def fits(self, type: Type) -> bool:
        return type.low <= self.low and self.high <= type.high


def any_of(text: str, type: Type) -> Value:
    """An object of `type` that may hold anything."""
    return Value(text, type.promoted(), type.low, type.high)


def number(value: int) -> Value:
    return Value(f"({value})" if value < 0 else str(value), I32, value, value)


def wrapped(text: str, type: Type, low: int, high: int) -> Value:
    """`text`, which would lie in this range if `type` had no end."""
    exact = Value(text, type.promoted(), low, high)
    return exact if type.is_float or exact.fits(type) else any_of(text, type)


def cast(value: Value, type: Type) -> Value:
    """A conversion. That of a float to an integer goes through a type that holds it."""
    if value.type == type:
        return value
    if value.type.is_float and not type.is_float and not value.fits(type):
        return cast(cast(value, I32), type)
    return wrapped(f"({type.name}){value.text}", type, value.low, value.high)


def balanced(x: Value, y: Value) -> tuple[Value, Value]:
    """Both after the usual arithmetic conversions."""
    common = max(x.type, y.type, key=lambda type: (type.is_float, type.bits, not type.signed))
    return cast(x, common), cast(y, common)


def arithmetic(x: Value, operator: str, y: Value) -> Value:
    """A sum, difference or product. It is signed only if it cannot overflow."""
    x, y = balanced(x, y)
    pairs = [(a, b) for a in (x.low, x.high) for b in (y.low, y.high)]
    ends = [{"+": a + b, "-": a - b, "*": a * b}[operator] for a, b in pairs]
    result = Value(f"({x.text} {operator} {y.text})", x.type, min(ends), max(ends))
    if x.type.is_float or result.fits(x.type):
        return result
    if x.type.signed:
        return arithmetic(cast(x, x.type.unsigned()), operator, y)
    return any_of(result.text, x.type)


def bitwise(x: Value, operator: str, y: Value) -> Value:
    x, y = balanced(x, y)
    text, span = f"({x.text} {operator} {y.text})", 1 << max(x.size, y.size).bit_length()
    if operator == "&" and max(x.low, y.low) >= 0:
        return Value(text, x.type, 0, min(side.high for side in (x, y) if side.low >= 0))
    return wrapped(text, x.type, -span if min(x.low, y.low) < 0 else 0, span - 1)


def shift(x: Value, operator: str, amount: Value) -> Value:
    """A shift by an amount that is in range. One to the left is signed only if it loses nothing."""
    text = f"({x.text} {operator} {amount.text})"
    if operator == ">>":
        return Value(text, x.type, min(x.low >> amount.low, 0), max(x.high >> amount.low, 0))
    if x.type.signed and (x.low < 0 or x.high << amount.high > x.type.high):
        return shift(cast(x, x.type.unsigned()), operator, amount)
    return wrapped(text, x.type, 0, x.high << amount.high)


def choice(condition: str, x: Value, y: Value) -> Value:
    x, y = balanced(x, y)
    return Value(f"({condition} ? {x.text} : {y.text})", x.type, min(x.low, y.low), max(x.high, y.high))


def clamped(x: Value, low: int, high: int) -> Value:
    """`x`, or the nearer bound. Its type holds both bounds."""
    text = f"({x.text} < {low} ? {low} : {x.text} > {high} ? {high} : {x.text})"
    return Value(text, x.type, low, high)
