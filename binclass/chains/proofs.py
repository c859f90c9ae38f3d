"""Whether a chain proves an identity: every step is true, and real work lies between the two sides."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property
from itertools import islice, product
from typing import Any, NamedTuple

from binclass.chains import trees
from binclass.chains.forms import Pieces, outline
from binclass.chains.trees import (
    TOO_LARGE,
    Calculator,
    Notation,
    Point,
    TooMuchWork,
    add,
    close,
    exp,
    is_a,
    minus,
    order_of,
    over,
    read_lines,
    subtract,
    times,
    total,
)
from binclass.chains.working import Differentiating, Rearranging, Reducing
from binclass.checks.plain import DERIVATIVE, MULTIPLY, PI, POWER, SUM, Tree
from binclass.checks.questions import Mistake, Undecided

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


def _with_one_change(line: Tree, changes: Changes) -> Iterator[Tree]:
    """The line with one of its expressions changed: in one place, and then in every copy."""
    yield from _changed_in_one_place(line, changes)
    inside = list(trees.subtrees(line))
    for repeated in dict.fromkeys(each for each in inside if inside.count(each) > 1):
        for changed in changes(repeated):
            yield trees.replaced(line, repeated, changed)


def _changed_in_one_place(tree: Tree, changes: Changes) -> Iterator[Tree]:
    yield from changes(tree)
    inner = trees.operands(tree)
    for at, operand in enumerate(inner):
        for changed in _changed_in_one_place(operand, changes):
            yield trees.with_operands(tree, [*inner[:at], changed, *inner[at + 1 :]])


def _exponents_changed(tree: Tree) -> Iterator[Tree]:
    if is_a(tree, POWER):
        _, base, above, below = tree
        yield from ((POWER, base, above + step, below) for step in (below, -below) if above + step)


def _signs_changed(tree: Tree) -> Iterator[Tree]:
    """With the sign of one term, argument or exponent changed."""
    inner = trees.operands(tree)
    if is_a(tree, POWER):
        if tree[2] != -1:  # That is a division, where no sign was typed.
            yield (POWER, tree[1], -tree[2], tree[3])
    elif not is_a(tree, MULTIPLY, DERIVATIVE, SUM):
        for at, operand in enumerate(inner):
            yield trees.with_operands(tree, [*inner[:at], minus(operand), *inner[at + 1 :]])


def _shown(value: Decimal, digits: int) -> str:
    return "0" if close(value, 0) else f"{value:.{digits}g}"


# The verdict on a whole chain.

FALSE_STEP = "a step does not follow"
UNFINISHED = "chain does not join the two sides"
NO_WORK = "no working shown"
ONLY_NAMED = "a derivative is only named"
BY_SYMPY = "SymPy did the work"
UNCLEAR = "the working is unclear"
PART_CREDIT = 0.5
MAX_CORRECTED = 6  # The false lines of one chain that are searched for a slip.

# What a line can be to the identity.
LEFT, RIGHT, WORK, OTHER = "left", "right", "work", "other"

Sides = tuple[Tree, Tree]


@dataclass(frozen=True)
class Identity:
    notation: Notation
    left: Tree
    right: Tree
    rearranged: tuple[Sides, ...] = ()  # The same claim, put another way.
    one_move: bool = False  # The sides are so close that respelling one of them is the work.
    ask: str = ""  # A question for a student whose chain shows no work.
    work_out: tuple[str, ...] = ()  # Names and operations, of which one line must be free.

    @property
    def statements(self) -> list[Sides]:
        """Every pair of ends that a chain may have."""
        differences = [(subtract(self.left, self.right), 0), (subtract(self.right, self.left), 0)]
        return [(self.left, self.right), *self.rearranged, *differences]


def verify(identity: Identity, lines: Any, seeds: Iterable[int], calculated: Any = ()) -> None:
    """Raise the `Mistake` in these untrusted lines, testing at a point for each seed, or else `Undecided`.

    `calculated` has the places of the lines that SymPy worked out, or is None if only some unknown ones.
    """
    try:
        read = read_lines(lines, identity.notation)
    except Mistake as mistake:
        if _has_both_ends(identity, lines):
            raise Undecided(mistake.name, mistake.hint) from None
        raise
    places = calculated if isinstance(calculated, list | tuple) else range(len(read))
    by_sympy = {line for at, line in enumerate(read) if at in places}
    # To SymPy, f(x).diff(x) is only a way to write a derivative. That need not be a calculation.
    by_hand = {line for at, line in enumerate(read) if at not in places}
    unsure = {line for line in by_sympy if calculated is None or order_of(line)}
    try:
        _verify(identity, _Lines(read, by_hand, by_hand | unsure), Equality(identity.notation, seeds))
    except (TooMuchWork, RecursionError):
        hint = "A line has too many brackets, sums or derivatives inside one another for the check."
        raise Undecided(TOO_LARGE, hint) from None


def _has_both_ends(identity: Identity, lines: Any) -> bool:
    """Whether a chain that cannot be read whole has the identity's sides as its first and last lines."""
    with suppress(Mistake):
        if isinstance(lines, list) and lines:
            ends = set(map(outline, read_lines([lines[0], lines[-1]], identity.notation)))
            return any(ends == set(map(outline, sides)) for sides in identity.statements)
    return False


class _Lines(NamedTuple):
    in_order: list[Tree]
    by_hand: set[Tree]  # Those that SymPy did not work out.
    maybe_by_hand: set[Tree]


def _verify(identity: Identity, lines: _Lines, equality: Equality) -> None:
    readings = []
    for sides in identity.statements:
        readings.append(_Reading(identity, sides, lines, equality))
        if len(readings[-1].ends) == 2:
            break
    reading = max(readings, key=lambda each: len(each.ends))
    if fault := equality.first_false_step(lines.in_order):
        if reading.earns_half() or (corrected := reading.with_slips_corrected()).earns_half():
            raise Mistake(FALSE_STEP, fault, credit=PART_CREDIT)
        if len(corrected.ends) == 2 and (corrected.may_have_work() or corrected.has_unexplained_line()):
            raise Undecided(FALSE_STEP, f"{fault} The check cannot tell whether the rest earns half.")
        raise Mistake(FALSE_STEP, fault)
    if len(reading.ends) < 2:
        if not reading.earns_half() and reading.may_have_work():
            raise Undecided(UNFINISHED, _what_is_missing(reading.ends))
        raise Mistake(UNFINISHED, _what_is_missing(reading.ends), credit=PART_CREDIT * reading.earns_half())
    _require_work(reading)


def _require_work(reading: "_Reading") -> None:
    """Of a chain that is true and joins the two sides."""
    identity = reading.identity
    if reading.has_work():
        if not reading.is_worked_out():
            names = " or ".join(
                f"`{name}`".replace(f"`{DERIVATIVE}`", "`Derivative`") for name in identity.work_out
            )
            hint = f"This earns half. Add a line between the two ends that has no {names} left in it."
            raise Mistake(ONLY_NAMED, hint, credit=PART_CREDIT)
        return
    ask = f"{identity.ask or 'What happens in that jump?'} Give that a line of its own"
    ask += ", typed by you inside `with as_written():`."
    if reading.may_have_work():
        opening = "Every line is true, but the check cannot tell whether one of them shows your own work."
        raise Undecided(UNCLEAR, f"{opening} {ask}")
    if reading.earns_half():
        opening = (
            "The first derivative is there, but the chain then jumps to the other side, so it earns half."
        )
        raise Mistake(NO_WORK, f"{opening} {ask}", credit=PART_CREDIT)
    if any(map(reading.is_work, reading.candidates)):
        opening = "A line that comes from `diff`, `doit`, `simplify` or their relatives earns nothing."
        raise Mistake(BY_SYMPY, f"{opening} {ask}")
    opening = "Every line is true, but the chain jumps from one side of the identity to the other"
    raise Mistake(NO_WORK, f"{opening}, so it earns nothing. {reading.rule.advice} {ask}")


class _Reading:
    """A chain, read as a proof of one statement of the identity."""

    def __init__(self, identity: Identity, sides: Sides, lines: _Lines, equality: Equality) -> None:
        self.identity, self.sides, self.lines, self.equality = identity, sides, lines, equality
        self.true_lines = [line for line in lines.in_order if equality.equal(sides[0], line)]
        self.false_lines = [line for line in lines.in_order if line not in self.true_lines]
        self._choose_rule()
        self.is_work = cache(lambda line: self.rule.is_work(self._for_rule(line)))
        self._may_be_work = cache(lambda line: self.rule.may_be_work(self._for_rule(line)))
        self.roles = [self._side_of(line) for line in self.true_lines]
        self.ends = set(self.roles) - {OTHER}

    def has_work(self) -> bool:
        return any(self.is_work(line) for line in self.candidates if line in self.lines.by_hand)

    def may_have_work(self) -> bool:
        return any(self._may_be_work(line) for line in self.candidates if line in self.lines.maybe_by_hand)

    def earns_half(self) -> bool:
        true, false = (
            [self._for_rule(line) for line in lines if self.ends and line in self.lines.by_hand]
            for lines in (self.candidates, self.false_lines)
        )
        return (
            self.has_work()
            or any(map(self.rule.is_half_way, true))
            or any(map(self.rule.shows_a_link, false))
        )

    def is_worked_out(self) -> bool:
        """Whether a line that is no copy of a side is free of all that is to be worked out."""
        names, sides = self.identity.work_out, set(map(outline, self.sides))
        return not names or any(
            outline(line) not in sides or self.is_work(line)
            for line in self.lines.by_hand
            if not any(part in names or is_a(part, *names) for part in trees.subtrees(line))
        )

    def has_unexplained_line(self) -> bool:
        """Whether a false line, which is more than a number, might be an attempt at the work."""
        lines = self.lines.maybe_by_hand.intersection(self.false_lines)
        return any(isinstance(part, str) for line in lines for part in trees.subtrees(line))

    def with_slips_corrected(self) -> "_Reading":
        corrected = {
            line: self.equality.corrected(line, self.sides[0]) for line in self.false_lines[:MAX_CORRECTED]
        }
        in_order, *groups = ([corrected.get(line, line) for line in each] for each in self.lines)
        return _Reading(self.identity, self.sides, _Lines(in_order, *map(set, groups)), self.equality)

    @cached_property
    def candidates(self) -> list[Tree]:
        """The true lines that could be the work. If both sides are there, that lies between them."""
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
            # The chain rule's factors, side by side, may already be the other side.
            or self.rule.shows_a_link(self._for_rule(line))
        ]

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
            lines = [*map(self._for_rule, self.true_lines)]
            self.rule = Differentiating(
                identity.notation, start, target, lines, is_strict=bool(identity.work_out)
            )
            return
        pieces = Pieces(identity.notation)
        long, bare = sorted(sides, key=lambda side: not trees.operands(identity.notation.written_out(side)))
        if trees.operands(identity.notation.written_out(bare)):
            self.rule = Rearranging(pieces, sides, one_move=identity.one_move)
        else:
            self.rule = Reducing(pieces, long, bare, self.true_lines, one_move=identity.one_move)

    def _for_rule(self, line: Tree) -> Tree:
        return add(times(self._sign, line), *self._moved) if self._moved else line

    def _side_of(self, line: Tree) -> str:
        named = list(zip((LEFT, RIGHT), self.sides, strict=True))
        for role, side in named:
            if outline(line) == outline(side):
                return role
        for role, side in named:
            if self.rule.resembles(line, side) and (
                self._is_written_out(line, side) or not self._may_be_work(line)
            ):
                return role
        return OTHER

    def _is_written_out(self, line: Tree, side: Tree) -> bool:
        first, second = (outline(self.identity.notation.written_out(each)) for each in (line, side))
        return first == second


def _what_is_missing(ends: set[str]) -> str:
    if not ends:
        return "No line is a side of this identity. Begin with one side, exactly as the question gives it."
    missing = RIGHT if LEFT in ends else LEFT
    return (
        f"Every step is true, but no line is the {missing}-hand side as the question gives it. "
        "Keep going, and make sure that the chain is inside `with as_written():`."
    )
