"""The lines of a chain as trees: built, read from untrusted data, computed, and tested for equality."""

import decimal
import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import islice, product
from typing import Any

import mpmath

from binclass.checks.plain import ADD, DERIVATIVE, EXP, LOG, MULTIPLY, PI, POWER, RAISE, SUM, Tree
from binclass.checks.questions import Mistake

MAX_LINES = 40
MAX_NODES = 400
MAX_DEPTH = 50
MAX_NUMBER = 10**6
MAX_EXPONENT = 12
MAX_ORDER = 3

NOT_A_CHAIN = "not a chain"
NOT_ALLOWED = "expression not allowed"
TOO_LARGE = "derivation too large"


def add(*terms: Tree) -> Tree:
    return (ADD, *terms)


def times(*factors: Tree) -> Tree:
    return (MULTIPLY, *factors)


def minus(term: Tree) -> Tree:
    return times(-1, term)


def subtract(left: Tree, right: Tree) -> Tree:
    return add(left, minus(right))


def over(above: Tree, below: Tree) -> Tree:
    return times(above, raised(below, -1))


def raised(base: Tree, power: int | Fraction) -> Tree:
    return base if power == 1 else (POWER, base, *power.as_integer_ratio())


def exp(exponent: Tree) -> Tree:
    return (EXP, exponent)


def log(argument: Tree) -> Tree:
    return (LOG, argument)


def derivative(expression: Tree, name: str) -> Tree:
    return (DERIVATIVE, expression, name)


def is_a(tree: Tree, *kinds: str) -> bool:
    return isinstance(tree, tuple) and tree[0] in kinds


def operands(tree: Tree) -> tuple[Tree, ...]:
    """The expressions directly inside this one."""
    if not isinstance(tree, tuple):
        return ()
    return tree[1:2] if is_a(tree, POWER, DERIVATIVE) else tree[1:]


def with_operands(tree: Tree, new: Sequence[Tree]) -> Tree:
    return (tree[0], *new, *tree[1 + len(new) :]) if isinstance(tree, tuple) else tree


def mapped(change: Callable[[Tree], Tree], tree: Tree) -> Tree:
    return with_operands(tree, [*map(change, operands(tree))])


def subtrees(tree: Tree) -> Iterator[Tree]:
    """The tree, and then every expression inside it."""
    yield tree
    for operand in operands(tree):
        yield from subtrees(operand)


def replaced(tree: Tree, old: Tree, new: Tree) -> Tree:
    return new if tree == old else mapped(lambda each: replaced(each, old, new), tree)


def order_of(tree: Tree) -> int:
    """The largest number of derivatives inside one another."""
    return is_a(tree, DERIVATIVE) + max(map(order_of, operands(tree)), default=0)


def derivatives_in(tree: Tree) -> list[Tree]:
    """Those that are not inside another."""
    if is_a(tree, DERIVATIVE):
        return [tree]
    return [each for operand in operands(tree) for each in derivatives_in(operand)]


def added_or_multiplied(tree: Tree) -> list[Tree]:
    """The tree, and every expression in it that is not inside a function."""
    inner = operands(tree) if is_a(tree, ADD, MULTIPLY, POWER) else ()
    return [tree, *(each for operand in inner for each in added_or_multiplied(operand))]


def factors(tree: Tree, power: Any = 1, *, roots: bool = False) -> Iterator[tuple[Tree, int | Fraction]]:
    """A product's factors, each with its power, which is negative in the denominator and whole by default."""
    if is_a(tree, MULTIPLY):
        for factor in tree[1:]:
            yield from factors(factor, power, roots=roots)
    elif is_a(tree, POWER) and (roots or tree[3] == 1):
        yield from factors(tree[1], power * Fraction(*tree[2:]), roots=roots)
    else:
        yield tree, power


def powers_in(tree: Tree) -> list[Tree]:
    """A product's factors, each as one tree with its power."""
    return [raised(base, power) for base, power in factors(tree)]


def summands(tree: Tree) -> list[Tree]:
    """A sum's terms, with plain brackets and constant multiples of brackets opened."""
    if is_a(tree, ADD):
        return [part for term in tree[1:] for part in summands(term)]
    if is_a(tree, MULTIPLY):
        numbers = [each for each in tree[1:] if all(isinstance(b, int) or b == PI for b, _ in factors(each))]
        if len(others := [each for each in tree[1:] if each not in numbers]) == 1:
            return [times(*numbers, part) for part in summands(others[0])]
    return [tree]


@lru_cache(maxsize=4096)
def outline(tree: Tree) -> str:
    """The expression as it was typed, apart from order and grouping. Nothing is collected or cancelled."""
    terms = []
    for term in summands(tree):
        number, powers = Fraction(1), defaultdict[tuple[str, bool], Fraction](Fraction)
        for base, power in factors(term, roots=True):
            if isinstance(base, int) and power in (1, -1) and base:
                number *= Fraction(base) ** int(power)
            else:
                text = outline(base) if is_a(base, ADD) else str(mapped(outline, base)).replace("'", "")
                powers[text, power > 0] += power
        terms.append(f"{number}{''.join(sorted(f'*{base}^{n}' for (base, _), n in powers.items()))}")
    return f"({'+'.join(sorted(terms))})"


# Reading the lines of a student's chain.


def read_lines(lines: Any, notation: "Notation") -> list[Tree]:
    """Trees from untrusted JSON, within the limits, and with whole numbers only."""
    if not isinstance(lines, list):
        raise Mistake(NOT_A_CHAIN, "Give the lines of the derivation to `chain(...)`.")
    if len(lines) > MAX_LINES:
        raise Mistake(TOO_LARGE, f"A chain may have up to {MAX_LINES} lines.")
    return [_Reader(number, notation).read(line, 1, 0) for number, line in enumerate(lines, 1)]


class _Reader:
    def __init__(self, line: int, notation: "Notation") -> None:
        self.line, self.names, self.functions, self.nodes = line, notation.names, notation.functions, 0

    def read(self, node: Any, depth: int, order: int) -> Tree:
        self.nodes += 1
        self._limit(self.nodes, MAX_NODES, "symbols and operations")
        self._limit(depth, MAX_DEPTH, "levels of nesting")
        match node:
            case int():
                self._limit(abs(node), MAX_NUMBER, "as a number")
                return int(node)  # JSON's true and false match here too.
            case math.pi:
                return self.read(PI, depth, order)
            case float() if not math.isnan(node):  # Python has already turned a typed 1 / 3 into a float.
                self._limit(abs(node), MAX_NUMBER, "as a number")
                above, below = Fraction(node).limit_denominator(MAX_NUMBER).as_integer_ratio()
                return above if below == 1 else over(above, below)
            case str() if node in self.names:
                return node
            case str():
                allowed = ", ".join(f"`{name}`" for name in self.names)
                hint = f"Line {self.line} uses `{node:.30}`. This derivation's symbols are {allowed}."
                raise Mistake(NOT_ALLOWED, hint)
            case [str(kind), *operands] if kind in (ADD, MULTIPLY) and operands:
                return (kind, *(self.read(operand, depth + 1, order) for operand in operands))
            case [str(kind), base, int(above), int(below)] if kind == POWER and below > 0:
                self._limit(max(abs(above), below), MAX_EXPONENT, "in an exponent")
                return (POWER, self.read(base, depth + 1, order), above, below)
            case [str(kind), expression, str(name)] if kind == DERIVATIVE:
                self._limit(order + 1, MAX_ORDER, "derivatives inside one another")
                return derivative(self.read(expression, depth + 1, order + 1), self.read(name, depth, order))
            case [str(kind), base, exponent] if kind == RAISE:
                exponent = self.read(exponent, depth + 1, order)
                if (fraction := _as_fraction(exponent)) is not None:
                    return self.read((POWER, base, *fraction.as_integer_ratio()), depth, order)
                if isinstance(base, int) and RAISE not in self.functions:
                    hint = "A power of a number needs a plain exponent. For a power of e, write `exp(...)`."
                    raise Mistake(NOT_ALLOWED, hint)
                return (RAISE, self.read(base, depth + 1, order), exponent)
            case [str(kind), operand] if kind in (EXP, LOG, SUM, *self.functions) and kind != RAISE:
                return (kind, self.read(operand, depth + 1, order))
            case ["Sum", *_]:
                raise Mistake(NOT_ALLOWED, "A sum runs over the observations: `Sum(term, (i, 1, N))`.")
        is_named = isinstance(node, list | tuple) and node and isinstance(node[0], str)
        what = f"`{node[0]:.30}`" if is_named else "something"
        known = ", ".join(f"`{name}`" for name in [EXP, LOG, *self.functions, "Derivative"] if name != RAISE)
        hint = f"Line {self.line} uses {what}, which the check cannot read. It knows {known}."
        raise Mistake(NOT_ALLOWED, hint)

    def _limit(self, count: float, limit: int, what: str) -> None:
        if count > limit:
            raise Mistake(TOO_LARGE, f"Line {self.line} goes past the limit of {limit:,} {what}.")


def _as_fraction(tree: Tree) -> Fraction | None:
    """The value of plain arithmetic, such as the exponent -(3 / 2), which is kept as it was typed."""
    if isinstance(tree, int):
        return Fraction(tree)
    inner = [_as_fraction(each) for each in operands(tree)]
    numbers = [each for each in inner if each is not None and abs(each) <= MAX_NUMBER >= each.denominator]
    if len(numbers) < len(inner):
        return None
    if is_a(tree, POWER):
        return numbers[0] ** tree[2] if tree[3] == 1 and numbers[0] else None
    if is_a(tree, ADD, MULTIPLY):
        return sum(numbers, Fraction(0)) if is_a(tree, ADD) else math.prod(numbers, start=Fraction(1))
    return None


# The value of a tree at a point, to 60 digits. Lines that agree at random points are taken as equal.

PRECISE = decimal.Context(prec=60, Emax=999, Emin=-999)
# Central differences of up to third order are then good to about 1e-24.
NUDGE = Decimal("1e-12")
TOLERANCE = Decimal("1e-18")
ROWS = 3
MAX_OPERATIONS = 5000
# The functions that are computed by mpmath, under SymPy's names. All others are defined from these.
SPECIAL = {name: getattr(mpmath, name) for name in ("sin", "cos", "asin", "acos", "atan", "erf")}
SPECIAL["Abs"] = abs

Point = Mapping[str, tuple[Decimal, ...]]
Nudges = tuple[tuple[str, int, Decimal], ...]  # Each moves a name, in one row, by a small amount.


class TooMuchWork(Exception):
    """Brackets, sums, derivatives or definitions inside one another take the computing past its limit."""


@dataclass(frozen=True)
class Notation:
    """What the names in a derivation stand for."""

    numbers: tuple[str, ...]
    columns: tuple[str, ...]  # Each has a value for every observation.
    outcome: str  # 0 or 1 for each observation.
    size: str  # The number of observations.
    definitions: Mapping[str, Tree]
    functions: Mapping[str, Callable[[Tree], Tree]]
    ranges: Mapping[str, tuple[float, float]]

    @property
    def names(self) -> list[str]:
        return list(filter(None, [*self.numbers, *self.columns, self.outcome, self.size, *self.definitions]))

    def meaning(self, tree: Tree) -> Tree | None:
        """The definition of a name, or of a function at its argument. Anything else has none."""
        if isinstance(tree, str):
            return self.definitions.get(tree)
        if isinstance(tree, tuple) and tree[0] in self.functions and tree[0] not in (RAISE, *SPECIAL):
            return self.functions[tree[0]](tree[1])
        return None

    def written_out(self, tree: Tree) -> Tree:
        """The tree with every definition put in, except that of pi."""
        if tree != PI and (meaning := self.meaning(tree)) is not None:
            return self.written_out(meaning)
        return mapped(self.written_out, tree)

    def point(self, seed: int) -> Point:
        """Random values for each name and row, in the upper half of its range if the seed is even."""
        source = random.Random(seed)

        def draw(name: str) -> Decimal:
            low, high = self.ranges.get(name, (-2, 2))
            return Decimal((low + high) / 2 + (high - low) / 4 * (-1) ** seed * source.uniform(0.3, 1.7))

        point = {name: (draw(name),) * ROWS for name in self.numbers}
        point |= {name: tuple(draw(name) for _ in range(ROWS)) for name in self.columns}
        outcomes = tuple(Decimal((seed + row) % 2) for row in range(ROWS))
        return point | {self.outcome: outcomes, self.size: (Decimal(ROWS),) * ROWS}


class Calculator:
    """Computes trees at one point. A derivative is a central difference."""

    def __init__(self, notation: Notation, point: Point) -> None:
        self.notation, self.point, self._operations = notation, point, 0
        self.known: dict[tuple[Tree, int, Nudges], tuple[Decimal, int]] = {}  # Each with its operations.

    def __call__(self, tree: Tree) -> Decimal | None:
        """None where the tree has no real value. It may raise `TooMuchWork`."""
        self._operations = 0
        with decimal.localcontext(PRECISE), suppress(ArithmeticError):
            return self._value(tree, 0, ())
        return None

    def _value(self, tree: Tree, row: int, nudges: Nudges) -> Decimal:
        """What is known counts again, so that the limit also bounds the size of a tree when written out."""
        before, key = self._operations, (tree, row, nudges)
        if key not in self.known:
            value = Decimal(tree) if isinstance(tree, int) else self._computed(*key)
            if not value.is_finite():
                raise ArithmeticError
            self.known[key] = value, 1 if isinstance(tree, str) else 1 + self._operations - before
        value, operations = self.known[key]
        self._operations = before + operations
        if self._operations > MAX_OPERATIONS:
            raise TooMuchWork
        return value

    def _computed(self, tree: Tree, row: int, nudges: Nudges) -> Decimal:
        meaning = self.notation.meaning(tree)
        if isinstance(tree, str):
            is_shared = tree in self.notation.numbers
            moved = (by for name, at, by in nudges if name == tree and (at == row or is_shared))
            return sum(moved, self.point[tree][row] if meaning is None else self._value(meaning, row, nudges))
        if meaning is not None:
            return self._value(meaning, row, nudges)
        if is_a(tree, SUM):
            return sum((self._value(tree[1], each, nudges) for each in range(ROWS)), Decimal(0))
        if is_a(tree, DERIVATIVE):
            up, down = (self._value(tree[1], row, (*nudges, (tree[2], row, by))) for by in (NUDGE, -NUDGE))
            return (up - down) / (2 * NUDGE)
        values = [self._value(each, row, nudges) for each in operands(tree)]
        if is_a(tree, ADD, MULTIPLY):
            return Decimal(sum(values) if is_a(tree, ADD) else math.prod(values))
        if is_a(tree, POWER, RAISE):
            return values[0] ** (Decimal(tree[2]) / tree[3] if is_a(tree, POWER) else values[1])
        return _transcendental(tree[0], values[0])


def close(left: Decimal | None, right: Decimal | int | None) -> bool:
    return left is not None and right is not None and abs(left - right) <= TOLERANCE * (1 + abs(left))


@lru_cache(maxsize=4096)
def _transcendental(kind: str, argument: Decimal) -> Decimal:
    if kind not in SPECIAL:
        return argument.exp() if kind == EXP else argument.ln()
    with mpmath.workdps(PRECISE.prec):
        value = SPECIAL[kind](mpmath.mpf(str(argument)))
        return Decimal("NaN" if value.imag else str(value.real))


# Finds the first step of a chain that is not true, and says how its two lines differ.

MAX_CHANGES = 100  # The signs of one line that are tried the other way, and likewise its exponents.
SHOWN_SEEDS = range(4)
NOT_REAL = "Look for a division by 0 or a log of a negative."
Changes = Callable[[Tree], Iterator[Tree]]


class Equality:
    """Tests whether trees are equal, at one point for each seed."""

    def __init__(self, notation: Notation, seeds: Iterable[int]) -> None:
        self.notation = notation
        self.calculators = [Calculator(notation, notation.point(seed)) for seed in seeds]

    def equal(self, left: Tree, right: Tree) -> bool:
        return all(close(calculate(left), calculate(right)) for calculate in self.calculators)

    def first_false_step(self, lines: list[Tree]) -> str:
        """What to tell the student, or nothing if every step is true."""
        for number, line in enumerate(lines, 1):
            if not self.equal(line, line):
                return f"Line {number} is not always a real number. {NOT_REAL}"
            if number > 1 and not self.equal(before := lines[number - 2], line):
                slip = self.slip_in(line, before)[1] or self.slip_in(before, line)[1]
                said = [slip, self._example(before, line, number)]
                return " ".join([f"Line {number} is not equal to line {number - 1}.", *filter(None, said)])
        return ""

    def slip_in(self, line: Tree, truth: Tree) -> tuple[Tree, str]:
        """The line with one slip undone so that it equals `truth`, and what to say. Else the line itself."""
        return next((each for each in self._corrections(line) if self.equal(truth, each[0])), (line, ""))

    def _corrections(self, line: Tree) -> Iterator[tuple[Tree, str]]:
        """The line with each of the usual slips undone, and what to say of that slip."""
        yield minus(line), "It has the opposite sign."
        if size := self.notation.size:
            yield over(line, size), f"One of them lacks the factor 1/{size}."
            yield over((SUM, line), size), "One is about a single observation, and the other about the mean."
        numbers = self.notation.numbers
        pi = [PI] if PI in self.notation.definitions else []
        for factor in (2, *pi, *numbers, *self.notation.columns):
            for each in (factor, over(1, factor)):
                yield _with_factor(line, each), f"One of them lacks the factor {factor}."
        for tree in islice(_with_one_change(line, _signs_changed), MAX_CHANGES):
            yield tree, "Changing one sign would make them equal."
        for tree in islice(_with_one_change(line, _exponents_changed), MAX_CHANGES):
            yield tree, "Changing one exponent by 1 would make them equal."
        for name, sign in product(numbers, (1, -1)):
            yield times(line, exp(times(sign, name))), "One of them lacks a factor."

    def _example(self, before: Tree, after: Tree, number: int) -> str:
        """The two values at a point with short numbers, which is not one of the points that decide."""
        for seed in SHOWN_SEEDS:
            point = {name: self._shortened(name, each) for name, each in self.notation.point(seed).items()}
            calculate = Calculator(self.notation, point)
            old, new = calculate(before), calculate(after)
            if old is None or new is None or close(old, new):
                continue
            digits = next(n for n in range(4, 60) if f"{old:.{n}g}" != f"{new:.{n}g}")
            first, second = ("0" if close(value, 0) else f"{value:.{digits}g}" for value in (old, new))
            where = self._describe(point, add(before, after))
            return f"{where} {number - 1} is {first} and line {number} is {second}."
        return ""

    def _shortened(self, name: str, values: Sequence[Decimal]) -> tuple[Decimal, ...]:
        low, high = self.notation.ranges.get(name, (-2, 2))
        places = 1 - Decimal(high - low).adjusted() + (high - low <= 1)
        return tuple(round(value, places).normalize() for value in values)

    def _describe(self, point: Point, both: Tree) -> str:
        used = list(subtrees(self.notation.written_out(both)))
        has_rows = any(is_a(each, SUM) for each in used)
        settings = []
        for name in (name for name in self.notation.names if name in used and name in point):
            is_column = has_rows and name in (*self.notation.columns, self.notation.outcome)
            shown = [f"{value:f}" for value in point[name]]
            settings.append(f"{name} = ({', '.join(shown)})" if is_column else f"{name} = {shown[0]}")
        return f"At {', '.join(settings)}, line" if settings else "Line"


def _with_factor(line: Tree, factor: Tree) -> Tree:
    """The line times this factor, which goes inside any sum over the rows."""
    sums = dict.fromkeys(each for each in subtrees(line) if is_a(each, SUM))
    for each in sums:
        line = replaced(line, each, (SUM, times(each[1], factor)))
    return line if sums else times(line, factor)


def _with_one_change(line: Tree, changes: Changes) -> Iterator[Tree]:
    """The line with one of its expressions changed: in one place, and then in every copy."""
    yield from _changed_in_one_place(line, changes)
    inside = list(subtrees(line))
    for repeated in dict.fromkeys(each for each in inside if inside.count(each) > 1):
        for changed in changes(repeated):
            yield replaced(line, repeated, changed)


def _changed_in_one_place(tree: Tree, changes: Changes) -> Iterator[Tree]:
    yield from changes(tree)
    inner = operands(tree)
    for at, operand in enumerate(inner):
        for changed in _changed_in_one_place(operand, changes):
            yield with_operands(tree, [*inner[:at], changed, *inner[at + 1 :]])


def _exponents_changed(tree: Tree) -> Iterator[Tree]:
    if is_a(tree, POWER):
        _, base, above, below = tree
        yield from ((POWER, base, above + step, below) for step in (below, -below) if above + step)


def _signs_changed(tree: Tree) -> Iterator[Tree]:
    """With the sign of one term, argument or exponent changed."""
    inner = operands(tree)
    if is_a(tree, POWER):
        if tree[2] != -1:  # That is a division, where no sign was typed.
            yield (POWER, tree[1], -tree[2], tree[3])
    elif not is_a(tree, MULTIPLY, DERIVATIVE, SUM):
        for at, operand in enumerate(inner):
            yield with_operands(tree, [*inner[:at], minus(operand), *inner[at + 1 :]])
