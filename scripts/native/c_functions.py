"""Random C functions with no undefined behaviour, each with the code that calls it."""

import re
from random import Random

from c_memory import Array, random_element, walking_index
from c_statements import Statements

HINTS = ["vectorize(enable)", "vectorize_width(4)", "vectorize_width(16) interleave_count(2)", "interleave_count(4)"]
HINTS += ["unroll(disable)", "vectorize(enable) vectorize_predicate(enable)"]
INDUCTIONS = ["int", "int", "int", "long", "unsigned", "size_t", "size_t", "short", "uint16_t"]


def copy(body: list[str], induction: str, random: Random) -> list[str]:
    """`body` for one value of the induction."""
    digit = str(random.randint(1, 7))
    return [line.replace("@", induction).replace("$", digit) for line in body]


def copies(body: list[str], inductions: list[str], random: Random) -> list[str]:
    return [line for induction in inductions for line in ["{", *copy(body, induction, random), "}"]]


def loop(scope: Statements, has_pragma: bool) -> list[str]:
    """A loop, or a block that was unrolled by hand."""
    random, type = scope.random, scope.random.choice(INDUCTIONS)
    shape = "up" if has_pragma else random.choice(["up"] * 8 + ["down", "step", "do", "unrolled", "unrolled", "block"])
    count = random.choice(["n"] * 12 + ["7", "16", "33", "64", "257"])
    count = random.choice(["2", "4", "4", "8", "8", "16"]) if shape == "block" else count
    is_parallel = has_pragma and scope.chance(0.6)
    scope.count, scope.clauses, scope.can_leave = count, [], shape not in ("block", "do")
    scope.owned = {array.name: walking_index(random, count) for array in scope.arrays[:2]} if is_parallel else None
    is_copied = shape in ("unrolled", "block")
    body = scope.block(random.choice([1, 1, 2] if is_copied else [1, 1, 1, 2, 2, 3, 5]), 1 if is_copied else 2)
    if shape == "block":
        return copies(body, [str(position) for position in range(int(count))], random)
    if shape == "unrolled":
        times = random.choice([2, 3, 4, 4, 8])
        inductions = [f"(i + {position})" for position in range(times)]
        return [f"for ({type} i = 0; i + {times} <= {count}; i += {times}) {{", *copies(body, inductions, random), "}"]
    body = copy(body, "i", random)
    if shape == "do":
        return [f"if ({count} > 0) {{ {type} i = 0; do {{", *body, f"}} while (++i != {count}); }}"]
    head = {
        "up": f"i = {random.choice(['0', '0', '0', '1', 'm'])}; i < {count}; i++",
        "down": f"i = {count}; i-- > 0;",
        "step": f"i = 0; i < {count}; i += {random.choice(['2', '3', '4', 'stride'])}",
    }[shape]
    return [*([pragma(scope, is_parallel)] if has_pragma else []), f"for ({type} {head}) {{", *body, "}"]


def pragma(scope: Statements, is_parallel: bool) -> str:
    if not is_parallel:
        return f'PRAGMA("clang loop {scope.random.choice(HINTS)}")'
    if scope.chance(0.3) and not any("bins" in clause for clause in scope.clauses):
        return 'PRAGMA("clang loop vectorize(assume_safety)")'
    return f'PRAGMA("omp simd {" ".join(scope.clauses)}")'


def caller(name: str, arrays: list[Array], may_overlap: bool, is_exact: bool) -> list[str]:
    """A function that makes the arrays, each no longer than it must be, and calls `name`."""
    lines = [f"CALLER void call_{name}(int n, int m, int stride, int32_t k, float f) {{"]
    for array in arrays:
        lengths = ", ".join(["1", *sorted(array.lengths)])
        lines.append(f"long {array.name}_length = LONGEST({lengths});")
    for array in arrays:
        element = array.element
        alike = [other for other in arrays if other.element is element and not other.is_restrict]
        group = alike if may_overlap and not array.is_restrict and len(alike) > 1 else [array]
        longest = f"LONGEST({', '.join(f'{other.name}_length' for other in group)})"
        is_shared = len(group) > 1
        length = f"{longest} + overlap_room()" if is_shared else longest
        made = f"make_array({length}, sizeof({element.name}), _Alignof({element.name}))"
        if array is not group[0]:
            made = f"overlap_room() ? {group[0].name}_start + overlap_offset() : {made}"
        lines.append(f"{element.name} *{array.name}_start = {made};")
        for member in element.members:
            offset = f"offsetof({element.name}, {member.name})" if member.name else "0"
            lines += [f"holds_floats({offset}, {member.type.bits // 8}, {int(is_exact)});"] * member.type.is_float
        shift = " + overlap_offset()" * (is_shared and array is group[0])
        lines.append(f"{element.name} *{array.name} = {array.name}_start{shift};")
    return [*lines, f"{name}({', '.join(array.name for array in arrays)}, n, m, stride, k, f);", "}"]


def indented(lines: list[str]) -> str:
    text, depth = "", 0
    for line in lines:
        text += "  " * (depth - line.startswith("}")) + line + "\n"
        depth += line.count("{") - line.count("}")
    return text


def function(seed: int, is_fast_math: bool, has_floats: bool = True) -> str:
    """The function `fSEED` and its caller `call_fSEED`."""
    random, name = Random(seed), f"f{seed}"
    has_floats, has_pragma = has_floats and random.random() < 0.4, random.random() < 0.15
    elements = [random_element(random, f"Record{seed}_{at}", has_floats) for at in range(random.randint(1, 3))]
    restrict_share = random.choice([0.0, 0.5, 1.0, 1.0])
    arrays = [Array(letter, random.choice(elements), random.random() < restrict_share) for letter in "abcde"]
    del arrays[random.randint(2, 5) :]
    # A pragma lets LLVM's own vectorizer reorder a sum, should the plugin leave the loop to it.
    scope = Statements(random, arrays, has_floats, is_exact=is_fast_math or has_pragma)
    scope.start()
    loops = [line for _ in range(random.choice([1, 1, 1, 1, 2])) for line in loop(scope, has_pragma)]
    pointers = [
        f"{'' if array.is_written else 'const '}{array.element.name} *{'restrict ' * array.is_restrict}{array.name}"
        for array in arrays
    ]
    head = f"SUBJECT void {name}({', '.join(pointers)}, int n, int m, int stride, int32_t k, float f) {{"
    ending = ["done:;"] * any("goto" in line for line in loops)
    subject = [head, *scope.tables, *scope.before, *loops, *ending, *scope.after, "}"]
    definitions = [element.definition for element in elements if element.definition]
    return indented([*definitions, *subject, *caller(name, arrays, not has_pragma, scope.is_exact)])


def is_removable(line: str) -> bool:
    """Whether a function without this line is still defined, if it still compiles."""
    return bool(re.match(r"\s+(?!for |done|} |case |default|PRAGMA).*(;|; })$", line))


def program(functions: list[str]) -> str:
    """A file of functions for `runtime.c` to call."""
    names = re.findall(r"^CALLER void (\w+)", "".join(functions), re.MULTILINE)
    return "\n".join(['#include "runtime.h"\n', *functions, f"Caller *const callers[] = {{{', '.join(names)}, 0}};\n"])
