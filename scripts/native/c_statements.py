"""Random loop bodies. Each line is a whole statement, or opens or closes a block."""

import c_types as c
from c_expressions import Expressions
from c_memory import Array, Index, walking_index
from c_types import FLOATS, I32, I64, INTEGERS, Type, Value

#: No statement runs more often than this in one call, whatever loops are around it.
MAX_RUNS = 1 << 13


class Statements(Expressions):
    """Writes bodies, and collects what must stand before and after their loops."""

    def start(self) -> None:
        self.before: list[str] = []
        self.after: list[str] = []
        #: For `omp simd`, the clauses of the current loop.
        self.clauses: list[str] = []
        self.names = 0
        self.can_leave = False

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def carried(self, stem: str, type: Type, start: str) -> str:
        """A variable that outlives the loop, and is part of the function's result."""
        name = self.fresh(stem)
        self.before.append(f"{type.name} {name} = {start};")
        self.after.append(f"{'see_float' if type.is_float else 'see'}({name});")
        return name

    def share(self, value: Value, share: float) -> None:
        """Lets later statements read a carried variable, sometimes."""
        if self.owned is None and not value.type.is_float and self.chance(share):
            self.variables.append(value)

    def some_type(self) -> Type:
        return self.random.choice(FLOATS if self.has_floats and self.chance(0.6) else INTEGERS)

    def depth(self) -> int:
        return self.random.choice([0, 1, 1, 1, 2, 2, 3])

    def block(self, count: int, nesting: int) -> list[str]:
        known = len(self.variables)
        lines = [line for _ in range(count) for line in self.statement(nesting)]
        del self.variables[known:]
        return lines

    def statement(self, nesting: int) -> list[str]:
        is_free, can_nest = self.owned is None, nesting > 0
        kinds = [
            (30, self.store),
            (6, self.whole_record),
            (8, self.temporary),
            (14, self.sum),
            (3, self.local_array),
            (2, self.histogram),
            (1, self.prefetch),
            (7 * is_free, self.extremum),
            (7 * is_free, self.recurrence),
            (3 * is_free * (not self.inner), self.compaction),
            (6 * is_free * self.can_leave, self.exit),
            (12 * can_nest, lambda: self.branch(nesting - 1)),
            (1 * can_nest, lambda: self.switch(nesting - 1)),
            (5 * can_nest * (not self.inner), lambda: self.inner_loop(nesting - 1)),
        ]
        return self.random.choices([kind for _, kind in kinds], [weight for weight, _ in kinds])[0]()

    def destination(self) -> Array:
        owned = [array for array in self.arrays if array.name in (self.owned or {})]
        array = self.random.choice(owned or self.arrays[: self.random.choice([1, 2, 2, 6])])
        array.is_written = True
        return array

    def assignment(self, place: str, type: Type) -> str:
        value = self.like(type, self.depth())
        if self.chance(0.3):
            value = c.arithmetic(c.any_of(place, type), self.random.choice("+-"), value)
        return f"{place} = {self.storable(value, type)};"

    def store(self) -> list[str]:
        return [self.assignment(*self.place(self.destination()))]

    def whole_record(self) -> list[str]:
        """Each field of an element, a copy of another element, or zeros."""
        array = self.destination()
        index = self.index(array)
        if self.chance(0.25):
            source = self.random.choice([other for other in self.arrays if other.element is array.element])
            return [f"{self.element(array, index)} = {self.element(source)};"]
        if self.chance(0.15):
            return [f"__builtin_memset(&{self.element(array, index)}, 0, sizeof *{array.name});"]
        members = array.element.members
        return [self.assignment(*self.place(array, index, member)) for member in members if self.chance(0.9)]

    def temporary(self) -> list[str]:
        name, value = self.fresh("t"), self.value(self.depth())
        self.variables.append(Value(name, value.type, value.low, value.high))
        return [f"const {value.type.name} {name} = {value.text};"]

    def sum(self) -> list[str]:
        type = self.some_type()
        term, operator = self.like(type, self.depth()), self.random.choice("+++-")
        if type.is_float:
            term = self.within(term, 1000 if self.is_exact else 1 << 20)
        elif type.signed and type.bits >= 32:
            term = c.cast(self.within(term, (1 << 16 if type == I32 else 1 << 31) - 1), type)
        else:
            operator = self.random.choice("++++-^|&*")
            term = c.cast(term, type.unsigned()) if operator == "*" or term.size >> 30 else term
        name = self.carried("s", type, "-1" if operator == "&" else str(self.random.choice([0, 0, 1, 5])))
        self.clauses.append(f"reduction({operator.replace('-', '+')} : {name})")
        reach = term.size * MAX_RUNS + 5
        is_bounded = type.signed and type.bits >= 32
        self.share(Value(name, type, -reach, reach) if is_bounded else c.any_of(name, type), 0.2)
        return [f"{name} {operator}= {term.text};"]

    def extremum(self) -> list[str]:
        type, candidate = self.some_type(), self.fresh("t")
        value, best = c.cast(self.like(type, self.depth()), type), self.carried("best", type, "3")
        test = f"{candidate} {self.random.choice(['<', '<=', '>', '>='])} {best}"
        forms = [f"{best} = {test} ? {candidate} : {best};", f"if ({test}) {best} = {candidate};"]
        forms += [f"if ({test}) {best} = {candidate}, {self.carried('at', self.random.choice([I32, I64]), '-1')} = @;"]
        if type.is_float:
            forms += [f"{best} = __builtin_fmax{'f' * (type.bits == 32)}({best}, {candidate});"]
        self.share(c.any_of(best, type), 0.2)
        return [f"const {type.name} {candidate} = {value.text};", self.random.choice(forms)]

    def recurrence(self) -> list[str]:
        """A variable that is read and then set: the previous value, a flag, a hash, a run's length."""
        type = self.some_type()
        name = self.carried("r", type, str(self.random.choice([0, 1, 7])))
        own = c.any_of(name, type)
        self.variables.append(own)
        reader = self.store() if self.chance(0.5) else []
        step = self.like(type, self.random.randint(0, 1))
        scaled = c.arithmetic(own, "*", c.number(self.random.choice([-1, 2, 3, 31])))
        value = self.random.choice([
            step,
            step,
            c.choice(self.condition(), step, own),
            c.choice(self.condition(), c.number(1), own),
            c.choice(self.condition(), c.arithmetic(own, "+", c.number(1)), c.number(0)),
            c.arithmetic(own, "+", c.number(3)),
            c.arithmetic(scaled, "+", step),
        ])  # fmt: skip
        return [*reader, f"{name} = {self.storable(value, type)};"]

    def compaction(self) -> list[str]:
        cursor = self.carried("kept", self.random.choice([I32, I64]), "0")
        index = Index(cursor, f"{self.count} + 1")
        if self.chance(0.3):
            source = c.any_of(*self.place(self.random.choice(self.arrays), index))
            place, type = self.place(self.destination())
            return [f"if {self.condition()} {place} = {self.storable(source, type)}, {cursor}++;"]
        store = self.assignment(*self.place(self.destination(), index))
        if self.chance(0.3):
            return [store, f"{cursor} += {self.condition()};"]
        return [f"if {self.condition()} {store[:-1]}, {cursor}++;"]

    def local_array(self) -> list[str]:
        name, length, type = self.fresh("local"), self.random.choice([2, 4, 4, 8]), self.random.choice(INTEGERS)
        if self.chance(0.5):
            fill = f" = {{{', '.join(self.integer(0).text for _ in range(length))}}};"
        else:
            fill = f"; for (int q = 0; q < {length}; q++) {name}[q] = (uint64_t){self.integer(1).text} + q;"
        self.variables.append(c.any_of(f"{name}[{self.below(length).text}]", type))
        return [f"{type.name} {name}[{length}]{fill}", *self.store()]

    def histogram(self) -> list[str]:
        name, length = self.fresh("bins"), self.random.choice([4, 16, 256])
        self.before.append(f"{self.random.choice([c.U8, c.U32, c.U64]).name} {name}[{length}] = {{0}};")
        self.after.append(f"see_bytes({name}, sizeof {name});")
        self.clauses.append(f"reduction(+ : {name}[:{length}])")
        return [f"{name}[{self.below(length).text}] += {self.within(self.integer(0), 255).text};"]

    def prefetch(self) -> list[str]:
        array = self.random.choice(self.arrays)
        return [f"__builtin_prefetch(&{self.element(array, walking_index(self.random, self.count))});"]

    def exit(self) -> list[str]:
        where = self.carried("stop", I32, "-1")
        rare = f"({self.integer(self.random.randint(0, 1)).text} == {self.random.choice(['0', '13', 'k', '127'])})"
        test = rare if self.chance(0.7) else self.condition()
        return [f"if {test} {{ {where} = @; {self.random.choice(['break', 'break', 'goto done', 'continue'])}; }}"]

    def branch(self, nesting: int) -> list[str]:
        test = self.condition()
        test = f"(__builtin_expect({test}, 0))" if self.chance(0.1) else test
        lines = [f"if {test} {{", *self.block(self.random.randint(1, 2), nesting)]
        return [*lines, *(["} else {", *self.block(1, nesting)] if self.chance(0.4) else []), "}"]

    def switch(self, nesting: int) -> list[str]:
        lines = [f"switch ({self.below(8).text}) {{"]
        for label in ["case 0", "case 2: case 5", "default"]:
            lines += [f"{label}: {{", *self.block(1, nesting), "} break;" if self.chance(0.8) else "}"]
        return [*lines, "}"]

    def inner_loop(self, nesting: int) -> list[str]:
        self.inner = self.random.choice(["m", "m", "2", "3", "4", "8"])
        bound = self.inner if self.chance(0.8) else f"{self.inner} && j <= {self.below(8).text}"
        type, total = self.some_type(), self.fresh("t")
        term = c.cast(self.within(self.like(type, self.depth()), 1000), type)
        others = self.block(self.random.choice([0, 0, 1]), nesting)
        self.inner = None
        self.variables.append(c.wrapped(total, type, -9 * term.size, 9 * term.size))
        loop = [f"for (int j = 0; j < {bound}; j++) {{", f"{total} += {term.text};", *others, "}"]
        return [f"{type.name} {total} = 0;", *loop, *self.store()]
