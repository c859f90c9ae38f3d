"""Whether a chain proves an identity: every step is true, and real work lies between the two sides."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial
from itertools import islice
from typing import Any

import sympy as sp

from binclass.chains import trees
from binclass.chains.trees import (
    DERIVATIVE,
    MULTIPLY,
    PI,
    POWER,
    RAISE,
    SPECIAL,
    SUM,
    TOO_LARGE,
    Calculator,
    Notation,
    Point,
    TooMuchWork,
    Tree,
    add,
    close,
    exp,
    is_a,
    log,
    minus,
    order_of,
    over,
    read_lines,
    subtract,
    times,
    total,
)
from binclass.chains.working import Differentiating, Pieces, Rearranging, outline
from binclass.chains.writing import as_tree
from binclass.checks import Mistake

# Finds the first step of a chain that is not true, and says how its two lines differ.

MAX_SIGNS = 100  # The signs of one line that are tried the other way.
SHOWN_SEEDS = range(4)
NOT_REAL = "Look for a division by 0 or a log of a negative."


class Comparison:
    """Tests whether trees are equal, at one point for each seed."""

    def __init__(self, notation: Notation, seeds: Iterable[int]) -> None:
        self.notation = notation
        self.calculators = [Calculator(notation, notation.point(seed)) for seed in seeds]
        self._known: dict[tuple[Tree, Calculator], Decimal | None] = {}

    def is_real(self, tree: Tree) -> bool:
        return all(self._value(tree, calculate) is not None for calculate in self.calculators)

    def equal(self, left: Tree, right: Tree) -> bool:
        return all(self._equal_at(left, right, calculate) for calculate in self.calculators)

    def first_false_step(self, lines: list[Tree]) -> str:
        """What to tell the student, or nothing if every step is true."""
        for number, line in enumerate(lines, 1):
            if not self.is_real(line):
                return f"Line {number} is not always a real number. {NOT_REAL}"
            if number > 1 and not self.equal(before := lines[number - 2], line):
                said = [self._name_slip(before, line), self._example(before, line, number)]
                return " ".join([f"Line {number} is not equal to line {number - 1}.", *filter(None, said)])
        return ""

    def corrected(self, line: Tree, truth: Tree) -> Tree:
        """The line with one slip undone, if that makes it equal to `truth`. Otherwise the line itself."""
        return next((tree for tree, _ in self._corrections(line) if self.equal(truth, tree)), line)

    def _name_slip(self, before: Tree, after: Tree) -> str:
        for one, other in ((after, before), (before, after)):
            for tree, advice in self._corrections(one):
                if self.equal(other, tree):
                    return advice
        return ""

    def _corrections(self, line: Tree) -> Iterator[tuple[Tree, str]]:
        """The line with each of the usual slips undone, and what to say of that slip."""
        yield minus(line), "It has the opposite sign."
        if size := self.notation.size:
            yield over(line, size), f"One of them lacks the factor 1/{size}."
            yield over(total(line), size), "One is about a single observation, and the other about the mean."
        for factor in (2, *self.notation.numbers, *self.notation.columns):
            yield _with_factor(line, factor), f"One of them lacks the factor {factor}."
        for tree in islice(_with_one_sign_changed(line), MAX_SIGNS):
            yield tree, "Changing one sign would make them equal."

    def _example(self, before: Tree, after: Tree, number: int) -> str:
        """The two values at a point with short numbers, which is not one of the points that decide."""
        for seed in SHOWN_SEEDS:
            point = self._short_point(seed)
            calculate = Calculator(self.notation, point)
            old, new = self._value(before, calculate), self._value(after, calculate)
            if old is None or new is None or close(old, new):
                continue
            digits = next(n for n in range(4, 60) if f"{old:.{n}g}" != f"{new:.{n}g}")
            first, second = (_shown(value, digits) for value in (old, new))
            where = self._describe(point, trees.add(before, after))
            return f"{where} {number - 1} is {first} and line {number} is {second}."
        return ""

    def _short_point(self, seed: int) -> Point:
        point = {}
        for name, values in self.notation.point(seed).items():
            low, high = self.notation.ranges.get(name, (-2, 2))
            places = 1 - Decimal(high - low).adjusted() + (high - low <= 1)
            point[name] = tuple(round(value, places).normalize() for value in values)
        return point

    def _describe(self, point: Point, both: Tree) -> str:
        used = list(trees.subtrees(self.notation.written_out(both)))
        has_rows = any(is_a(each, SUM) for each in used)
        settings = []
        for name in (name for name in self.notation.names if name in used and name in point):
            is_column = has_rows and name in (*self.notation.columns, self.notation.outcome)
            shown = [f"{value:f}" for value in point[name]]
            settings.append(f"{name} = ({', '.join(shown)})" if is_column else f"{name} = {shown[0]}")
        return f"At {', '.join(settings)}, line" if settings else "Line"

    def _equal_at(self, left: Tree, right: Tree, calculate: Calculator) -> bool:
        first, second = self._value(left, calculate), self._value(right, calculate)
        return first is not None and second is not None and close(first, second)

    def _value(self, tree: Tree, calculate: Calculator) -> Decimal | None:
        if (tree, calculate) not in self._known:
            try:
                self._known[tree, calculate] = calculate(tree)
            except ArithmeticError:
                self._known[tree, calculate] = None
        return self._known[tree, calculate]


def _with_factor(line: Tree, factor: Tree) -> Tree:
    """The line times this factor, which goes inside any sum over the rows."""
    sums = dict.fromkeys(each for each in trees.subtrees(line) if is_a(each, SUM))
    for each in sums:
        line = trees.replaced(line, each, total(times(each[1], factor)))
    return line if sums else times(line, factor)


def _with_one_sign_changed(line: Tree) -> Iterator[Tree]:
    """The line with the sign of one term, argument or exponent changed: once, and then in every copy."""
    yield from _changed_in_one_place(line)
    inside = list(trees.subtrees(line))
    for repeated in dict.fromkeys(each for each in inside if inside.count(each) > 1):
        for changed in _changed_at_the_top(repeated):
            yield trees.replaced(line, repeated, changed)


def _changed_in_one_place(tree: Tree) -> Iterator[Tree]:
    yield from _changed_at_the_top(tree)
    inner = trees.operands(tree)
    for at, operand in enumerate(inner):
        for changed in _changed_in_one_place(operand):
            yield trees.with_operands(tree, [*inner[:at], changed, *inner[at + 1 :]])


def _changed_at_the_top(tree: Tree) -> Iterator[Tree]:
    inner = trees.operands(tree)
    if is_a(tree, POWER):
        if tree[2] != -1:  # That is a division, where no sign was typed.
            yield (POWER, tree[1], -tree[2], tree[3])
    elif not is_a(tree, MULTIPLY, DERIVATIVE, SUM):
        for at, operand in enumerate(inner):
            yield trees.with_operands(tree, [*inner[:at], minus(operand), *inner[at + 1 :]])


def _shown(value: Decimal, digits: int) -> str:
    return "0" if close(value, 0) else f"{value:.{digits}g}"


FALSE_STEP = "a step does not follow"
UNFINISHED = "chain does not join the two sides"
NO_WORK = "no working shown"
PART_CREDIT = 0.5
MAX_CORRECTED = 6  # The false lines of one chain that are searched for a slip.

# What a line can be to the identity.
LEFT, RIGHT, WORK, OTHER = "left", "right", "work", "other"

Values = list[Decimal] | None
Sides = tuple[Tree, Tree]


@dataclass(frozen=True)
class Identity:
    notation: Notation
    left: Tree
    right: Tree
    rearranged: tuple[Sides, ...] = ()  # The same claim, put another way.
    one_move: bool = False  # The sides are so close that respelling one of them is the work.
    product_rule: tuple[Tree, Tree] | None = None  # Has no effect: that rule's result is always recognised.
    ask: str = ""  # A question for a student whose chain shows no work.

    @property
    def statements(self) -> list[Sides]:
        """Every pair of ends that a chain may have."""
        differences = [(subtract(self.left, self.right), 0), (subtract(self.right, self.left), 0)]
        return [(self.left, self.right), *self.rearranged, *differences]


def verify(identity: Identity, lines: Any, seeds: Iterable[int]) -> None:
    """Raise the `Mistake` in these untrusted lines, if there is one, testing at a point for each seed."""
    try:
        _verify(identity, read_as_typed(lines, identity.notation), Comparison(identity.notation, seeds))
    except (TooMuchWork, RecursionError):
        hint = "A line has too many brackets, sums or derivatives inside one another."
        raise Mistake(TOO_LARGE, hint) from None


def read_as_typed(lines: Any, notation: Notation) -> list[Tree]:
    """Trees from untrusted JSON, in which a function keeps its name."""
    calls = {name: partial(lambda *call: call, name) for name in notation.functions}
    return read_lines(lines, notation.names, calls)


def _verify(identity: Identity, lines: list[Tree], comparison: Comparison) -> None:
    readings = []
    for sides in identity.statements:
        readings.append(_Reading(identity, sides, lines, comparison))
        if len(readings[-1].ends) == 2:
            break
    reading = max(readings, key=lambda each: len(each.ends))
    if fault := comparison.first_false_step(lines):
        has_work = reading.earns_half() or reading.with_slips_corrected().earns_half()
        raise Mistake(FALSE_STEP, fault, credit=PART_CREDIT if has_work else 0.0)
    if len(reading.ends) < 2:
        raise Mistake(UNFINISHED, _what_is_missing(reading.ends), credit=PART_CREDIT * reading.earns_half())
    if not reading.has_work():
        is_half_way = reading.earns_half()
        opening = (
            "The first derivative is there, but the chain then jumps to the other side, so it earns half."
            if is_half_way
            else "Every line is true, but the chain jumps from one side of the identity to the other, so it "
            f"earns nothing. {reading.rule.advice}"
        )
        ask = identity.ask or "What happens in that jump?"
        hint = f"{opening} {ask} Give that a line of its own, inside `with as_written():`."
        raise Mistake(NO_WORK, hint, credit=PART_CREDIT * is_half_way)


class _Reading:
    """A chain, read as a proof of one statement of the identity."""

    def __init__(self, identity: Identity, sides: Sides, lines: list[Tree], comparison: Comparison) -> None:
        self.identity, self.sides, self.lines, self.comparison = identity, sides, lines, comparison
        self.true_lines = [line for line in lines if comparison.equal(sides[0], line)]
        self._choose_rule()
        self._is_work = cache(lambda line: self.rule.is_work(self._for_rule(line)))
        self.roles = [self._side_of(line) for line in self.true_lines]
        self.ends = set(self.roles) - {OTHER}

    def has_work(self) -> bool:
        """Whether a line is work. If both sides are there, it must lie between them."""
        return any(map(self._is_work, self._candidates()))

    def earns_half(self) -> bool:
        return self.has_work() or any(
            self.rule.is_half_way(self._for_rule(each)) for each in self._candidates()
        )

    def with_slips_corrected(self) -> "_Reading":
        false = [line for line in self.lines if line not in self.true_lines][:MAX_CORRECTED]
        corrected = {line: self.comparison.corrected(line, self.sides[0]) for line in false}
        lines = [corrected.get(line, line) for line in self.lines]
        return _Reading(self.identity, self.sides, lines, self.comparison)

    def _choose_rule(self) -> None:
        identity, sides = self.identity, self.sides
        self._moved: list[Tree] = []
        self._sign = 1
        if sides in identity.statements[-2:] and bool(order_of(identity.left)) != bool(
            order_of(identity.right)
        ):
            # A proof that derivative - target is 0 is judged with the target added back to each line.
            sides = (identity.left, identity.right)
            start, target = sorted(sides, key=order_of, reverse=True)
            self._moved, self._sign = [target], 1 if self.sides[0] == subtract(start, target) else -1
        start, target = sorted(sides, key=order_of, reverse=True)
        self.rule: Differentiating | Rearranging
        if order_of(start) and not order_of(target):
            self.rule = Differentiating(
                identity.notation, start, target, [*map(self._for_rule, self.true_lines)]
            )
        else:
            self.rule = Rearranging(Pieces(identity.notation), sides, one_move=identity.one_move)

    def _for_rule(self, line: Tree) -> Tree:
        return add(times(self._sign, line), *self._moved) if self._moved else line

    def _side_of(self, line: Tree) -> str:
        named = list(zip((LEFT, RIGHT), self.sides, strict=True))
        for role, side in named:
            if outline(line) == outline(side):
                return role
        for role, side in named:
            if self.rule.resembles(line, side) and (
                self._is_written_out(line, side) or not self._is_work(line)
            ):
                return role
        return OTHER

    def _is_written_out(self, line: Tree, side: Tree) -> bool:
        first, second = (outline(self.identity.notation.written_out(each)) for each in (line, side))
        return first == second

    def _candidates(self) -> list[Tree]:
        if len(self.ends) < 2:
            sides = set(map(outline, self.sides))
            return [line for line in self.true_lines if outline(line) not in sides] if self.ends else []
        return [
            line
            for at, line in enumerate(self.true_lines)
            if any(
                first in self.roles[:at] and last in self.roles[at + 1 :]
                for first, last in [(LEFT, RIGHT), (RIGHT, LEFT)]
            )
        ]


def _what_is_missing(ends: set[str]) -> str:
    if not ends:
        return "No line is a side of this identity. Begin with one side, exactly as the question gives it."
    missing = RIGHT if LEFT in ends else LEFT
    return (
        f"Every step is true, but no line is the {missing}-hand side as the question gives it. "
        "Keep going, and make sure that the chain is inside `with as_written():`."
    )


# The author's side of a chain: an identity in SymPy becomes an `Identity`.

Functions = dict[str, Callable[[Tree], Tree]]
TRIAL_SEEDS = range(4)
INDEX, SIZE = "i", "N"

# Any proof may use these.
HYPERBOLIC: Functions = {
    "sinh": lambda u: over(subtract(exp(u), exp(minus(u))), 2),
    "cosh": lambda u: over(add(exp(u), exp(minus(u))), 2),
    "tanh": lambda u: over(("sinh", u), ("cosh", u)),
    "sech": lambda u: over(1, ("cosh", u)),
}
# A proof may use all of these, and pi, if its identity uses one of them.
FURTHER: Functions = {name: partial(lambda *call: call, name) for name in (*SPECIAL, RAISE)} | {
    "tan": lambda u: over(("sin", u), ("cos", u)),
    "cot": lambda u: over(("cos", u), ("sin", u)),
    "sec": lambda u: over(1, ("cos", u)),
    "csc": lambda u: over(1, ("sin", u)),
    "coth": lambda u: over(("cosh", u), ("sinh", u)),
    "csch": lambda u: over(1, ("sinh", u)),
    "asinh": lambda u: log(add(u, (POWER, add(1, (POWER, u, 2, 1)), 1, 2))),
    "atanh": lambda u: over(log(over(add(1, u), subtract(1, u))), 2),
    "erfc": lambda u: subtract(1, ("erf", u)),
}


def identity(
    left: sp.Expr,
    right: sp.Expr,
    *,
    where: Mapping[sp.Basic, sp.Basic] | None = None,
    ranges: Mapping[sp.Symbol, tuple[float, float]] | None = None,
    per_row: Iterable[sp.Symbol] = (),
    outcome: sp.Symbol | None = None,
    also: Iterable[tuple[sp.Expr, sp.Expr]] = (),
    one_move: bool = False,
    ask: str = "",
) -> Identity:
    """The claim that `left` equals `right`. Raises `ValueError` if it is false, or cannot be checked."""
    where, pairs = where or {}, [(left, right), *also]
    expressions = [sp.sympify(each, strict=True) for each in (*sum(pairs, ()), *where.values())]
    try:
        notation = _notation(expressions, where, ranges or {}, per_row, outcome)
        statements = [tuple(read_as_typed([*map(as_tree, pair)], notation)) for pair in pairs]
        bodies = [notation.functions[str(name)](1) for name in where if str(name) in notation.functions]
        read_as_typed([*notation.definitions.values(), *bodies], notation)
        _require_true(pairs, statements, notation)
    except Mistake as mistake:
        raise ValueError(f"The identity {left} = {right} cannot be checked. {mistake.hint}") from None
    except RecursionError:
        raise ValueError("A name in `where` is defined in terms of itself.") from None
    return Identity(notation, *statements[0], tuple(statements[1:]), one_move, ask=ask)  # type: ignore


def _notation(
    expressions: list[sp.Basic],
    where: Mapping[sp.Basic, sp.Basic],
    ranges: Mapping[sp.Symbol, tuple[float, float]],
    per_row: Iterable[sp.Symbol],
    outcome: sp.Symbol | None,
) -> Notation:
    definitions = {
        name.name: as_tree(meaning) for name, meaning in where.items() if isinstance(name, sp.Symbol)
    }
    own = {
        str(name): _function(name, meaning) for name, meaning in where.items() if str(name) not in definitions
    }
    bodies = [each.expr if isinstance(each, sp.Lambda) else each for each in expressions]
    used = [part for each in bodies for part in trees.subtrees(as_tree(each))]
    needs_more = any(part == PI or is_a(part, *FURTHER) for part in used)
    size = SIZE if any(is_a(part, SUM) for part in used) else ""
    columns, outcome_name = tuple(map(str, per_row)), str(outcome or "")
    symbols = {symbol for each in expressions for symbol in each.free_symbols}
    signs = {each.name: (0, 2) for each in symbols if each.is_nonnegative}
    signs |= {each.name: (-2, 0) for each in symbols if each.is_nonpositive}
    if size and not columns:
        raise ValueError("Name the symbols that differ between the rows of a sum: `per_row=[x_i]`.")
    return Notation(
        numbers=tuple(sorted({each.name for each in symbols} - {*definitions, *columns, outcome_name, size})),
        columns=columns,
        outcome=outcome_name,
        size=size,
        definitions=definitions | ({PI: times(4, ("atan", 1))} if needs_more else {}),
        functions=own
        | {
            name: each
            for name, each in (HYPERBOLIC | (FURTHER if needs_more else {})).items()
            if name not in own
        },
        ranges=signs | {str(name): (float(low), float(high)) for name, (low, high) in ranges.items()},
    )


def _function(name: sp.Basic, meaning: sp.Basic) -> Callable[[Tree], Tree]:
    if not isinstance(meaning, sp.Lambda) or len(meaning.variables) != 1:
        raise ValueError(f"Define {name} in `where` with one argument, as `{name}: Lambda(x, ...)`.")
    return partial(trees.replaced, as_tree(meaning.expr), meaning.variables[0].name)


def _require_true(pairs: list[tuple[sp.Expr, sp.Expr]], statements: list[tuple], notation: Notation) -> None:
    comparison = Comparison(notation, TRIAL_SEEDS)
    for (left, right), sides in zip(pairs, statements, strict=True):
        if outline(sides[0]) == outline(sides[1]):
            raise ValueError(
                f"Both ends are {right}. If SymPy has tidied one, write them inside `with as_written():`."
            )
        if fault := comparison.first_false_step(list(sides)):
            raise ValueError(
                f"{left} = {right} does not hold. {fault} If it holds only in a range, give `ranges=`."
            )
