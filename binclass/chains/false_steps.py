"""Finds the first step of a chain that is not true, and says how its two lines differ."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice

from binclass.chains import trees
from binclass.chains.trees import DERIVATIVE, MULTIPLY, POWER, SUM, Tree, is_a, minus, over, times, total
from binclass.chains.values import Calculator, Notation, Point, close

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
