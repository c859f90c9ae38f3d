"""Comparing expressions: by their values (`Equality`), their `Form`, and the values of their `Pieces`."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import combinations, islice, product
from math import prod

from binclass.chains.trees import (
    ROWS,
    Calculator,
    Notation,
    Point,
    TooMuchWork,
    add,
    close,
    derivative,
    derivatives_in,
    exp,
    factors,
    is_a,
    log,
    mapped,
    minus,
    operands,
    order_of,
    over,
    powers_in,
    raised,
    replaced,
    subtrees,
    summands,
    times,
    with_operands,
)
from binclass.checks.plain import ADD, DERIVATIVE, EXP, LOG, MULTIPLY, PI, POWER, RAISE, SUM, Tree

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


# Recognises a piece of an expression by its value, however it is spelled.

SEEDS = (8, 9, 10)  # Of the points at which pieces are compared.
MAX_FACTORS = 9  # Past this, only single factors and pairs are tried.
MAX_EFFORT = 400_000  # Operations, for a whole chain.

Sample = tuple[Decimal, ...]  # An expression's values at the points. They are all 0 if it has none at one.
Shape = tuple[str, ...]  # Equal for two expressions when one is a constant multiple of the other.
ZERO: Sample = (Decimal(0),) * len(SEEDS)


class Pieces:
    def __init__(self, notation: Notation) -> None:
        self.notation, self._effort, self._calculators = notation, 0, list[Calculator]()
        self.sample, self.shape, self.of_side = cache(self._sample), cache(self._shape), cache(self._of_side)
        for seed in SEEDS:
            # Outcomes strictly between 0 and 1, so that neither y nor 1 - y hides a term.
            outcomes = tuple(1 / Decimal(seed + 3 * row + 3).sqrt() for row in range(ROWS))
            point = {**notation.point(seed), notation.outcome: outcomes}
            self._calculators.append(Calculator(notation, point))

    def _sample(self, tree: Tree) -> Sample:
        values = tuple(calculate(tree) or Decimal(0) for calculate in self._calculators)
        self._spend(1)
        return values if all(value and -20 <= value.adjusted() < 20 for value in values) else ZERO

    def rounded(self, tree: Tree) -> tuple[str, ...]:
        """Equal for two expressions when their values are."""
        return tuple(f"{value:.13e}" for value in self.sample(tree))

    def _shape(self, tree: Tree) -> Shape:
        """Empty for a constant."""
        return _shape_of([*map(float, self.sample(tree))])

    def shapes(self, trees: Iterable[Tree]) -> set[Shape]:
        """Of those that are not constant."""
        return set(map(self.shape, trees)) - {()}

    def pending(self, line: Tree) -> list[Tree]:
        """The derivatives that are left to work out. That of a linear function is as good as done."""
        return [each for each in derivatives_in(line) if self.sample(derivative(each, each[2])) != ZERO]

    def depends_on(self, line: Tree, part: Tree) -> bool:
        """Whether the line's value moves with this part of it. Padding, as in z * u / u, does not."""
        return self.rounded(replaced(line, part, times(over(65, 64), part))) != self.rounded(line)

    def landmarks(self, tree: Tree) -> set[Shape]:
        """The shapes of the functions and of the brackets in denominators."""
        parts = list(filter(operands, subtrees(self.notation.written_out(tree))))
        functions = [each for each in parts if not is_a(each, ADD, MULTIPLY, POWER)]
        below = [base for each in parts if is_a(each, POWER) for base, power in factors(each) if power < 0]
        return self.shapes([*functions, *(each for each in below if is_a(each, ADD))])

    def varying_factors(self, tree: Tree) -> list[Tree]:
        return list(filter(self.shape, powers_in(tree)))

    def groups(self, items: Sequence[Tree]) -> dict[tuple[Tree, ...], Shape]:
        """Each choice among these factors, smallest first, with the shape of its product."""
        sizes = range(1, len(items) + 1 if len(items) <= MAX_FACTORS else 3)
        groups = [group for size in sizes for group in combinations(items, size)]
        self._spend(sum(map(len, groups)))
        samples = {group: zip(*map(self.sample, group), strict=True) for group in groups}
        return {group: _shape_of([float(prod(each)) for each in points]) for group, points in samples.items()}

    def without_cancelling(self, terms: Iterable[Tree]) -> list[Tree]:
        """The terms, less those that are 0 and the pairs that cancel."""
        kept: dict[tuple[str, ...], list[Tree]] = {}
        for term in terms:
            self._spend(1)
            if opposites := kept.get(self.rounded(minus(term))):
                opposites.pop()
            elif self.sample(term) != ZERO:
                kept.setdefault(self.rounded(term), []).append(term)
        return [term for same in kept.values() for term in same]

    def _of_side(self, side: Tree) -> dict[Shape, Tree]:
        """What a side is built from: each expression inside it, and each group of a product's factors."""
        parts = list(subtrees(self.notation.written_out(side)))
        products = (self.groups(self.varying_factors(each)) for each in parts if is_a(each, MULTIPLY))
        found = [(self.shape(each), each) for each in parts]
        found += [(shape, times(*group)) for groups in products for group, shape in groups.items()]
        wholes = self.shapes([side, *(each[1] for each in parts if is_a(each, SUM))])
        return {shape: piece for shape, piece in reversed(found) if shape and shape not in wholes}

    def respelled(self, line: Tree, pieces: dict[Shape, Tree], *, keep: Shape | None = None) -> Tree:
        """The line, with whatever equals one of these pieces spelled as that piece is.

        A sum is left alone if one of its terms has the shape `keep`. So is a derivative that is `pending`.
        """
        if is_a(line, POWER) and is_a(line[1], POWER) and line[2:] == line[1][2:] == (-1, 1):
            return self.respelled(line[1][1], pieces, keep=keep)
        is_kept = self.pending(line) or any(self.shape(term) == keep for term in summands(line))
        if not is_kept and (same := self._as_piece(line, pieces)):
            return same
        if not is_a(line, MULTIPLY):
            return mapped(lambda each: self.respelled(each, pieces, keep=keep), line)
        items = powers_in(times(*(self._with_denominator_respelled(each, pieces) for each in line[1:])))
        free = [each for each in items if self.shape(each) and not order_of(each)]
        for group, shape in self.groups(free).items():
            if len(group) > 1 and shape and (same := self._as_piece(times(*group), pieces)):
                for each in group:
                    items.remove(each)
                return times(same, self.respelled(times(1, *items), pieces, keep=keep))
        return times(*(self.respelled(each, pieces, keep=keep) for each in items))

    def _with_denominator_respelled(self, factor: Tree, pieces: dict[Shape, Tree]) -> Tree:
        """A fraction in a denominator is read as typed, before its factors mix with the others."""
        if is_a(factor, POWER) and not order_of(factor) and any(n < 0 for _, n in factors(factor[1])):
            return with_operands(factor, [self._as_piece(factor[1], pieces) or factor[1]])
        return factor

    def _as_piece(self, tree: Tree, pieces: dict[Shape, Tree]) -> Tree | None:
        piece = pieces.get(self.shape(tree))
        if piece is None or self.sample(tree) == ZERO:
            return None
        ratio = float(self.sample(tree)[0] / self.sample(piece)[0])
        fraction = Fraction(ratio).limit_denominator(1000)
        return times(over(*fraction.as_integer_ratio()), piece) if abs(fraction / ratio - 1) < 1e-12 else None

    def _spend(self, operations: int) -> None:
        self._effort += operations
        if self._effort + len(SEEDS) * len(self._calculators[0].known) > MAX_EFFORT:
            raise TooMuchWork


def _shape_of(sample: Sequence[float]) -> Shape:
    ratios = tuple(f"{value / sample[0]:.8e}" for value in sample) if sample[0] else ()
    return ratios if len(set(ratios)) > 1 else ()


class Form:
    """Gives two trees the same result when they differ only by routine tidying.

    Tidying reorders, collects like terms, cancels equal factors and adds exponents. It never puts fractions
    over one denominator or uses a law of a function, since those steps are real work. So each function, and
    each bracket that tidying cannot open, is multiplied by an arbitrary weight of its own. The value then
    stays the same under tidying, and changes under real work.

    With `multiply_out`, tidying opens the brackets of a product. With `spelling`, 1 differs from exp(0)
    inside a bracket, and exp(-x) from 1 / exp(x).
    """

    def __init__(self, pieces: Pieces, *, spelling: bool = False, multiply_out: bool = True) -> None:
        self.pieces, self.spelling, self.multiply_out = pieces, spelling, multiply_out
        self._weighted = cache(self._with_weights)

    def __call__(self, tree: Tree) -> tuple[str, ...]:
        return self.pieces.rounded(self._weighted(self.pieces.notation.written_out(tree)))

    def _with_weights(self, tree: Tree) -> Tree:
        if is_a(tree, MULTIPLY, POWER):
            return self._product(tree)
        if is_a(tree, EXP) and is_a(tree[1], LOG):
            return self._weighted(tree[1][1])
        tree = mapped(self._weighted, tree)
        if is_a(tree, ADD):
            return self._sum(summands(tree))
        if is_a(tree, DERIVATIVE):  # It acts term by term, as a factor does, and a constant drops out.
            return times(self._sum(filter(self.pieces.shape, summands(tree[1]))), _weight(tree[2]))
        if is_a(tree, LOG):
            exponents = [times(int(power), base[1]) for base, power in factors(tree[1]) if is_a(base, EXP)]
            if not self.pieces.shape(rest := over(tree[1], exp(add(*exponents)))):
                return self._sum([*exponents, log(rest)])
        if is_a(tree, SUM, EXP, RAISE) or not operands(tree):
            return tree
        return times(tree, _weight(tree[0], self.pieces.rounded(tree[1])))

    def _sum(self, terms: Iterable[Tree]) -> Tree:
        kept = self.pieces.without_cancelling(terms)
        return kept[0] if len(kept) == 1 else add(*kept)

    def _product(self, tree: Tree) -> Tree:
        shape, items, brackets = self.pieces.shape, [], defaultdict[tuple, Fraction](Fraction)
        for typed, power in factors(tree, roots=True):
            items.append(raised(base := self._weighted(typed), power))
            if len(set(map(shape, summands(base)))) > 1:
                brackets[shape(base), self.spelling and self._spelled(typed)] += power
        whole = shape(times(*items))
        for bracket, power in brackets.items():
            if power < 0 or power.denominator > 1 or not (self.multiply_out or bracket[0] == whole):
                items.append(raised(_weight(bracket), power))
        return times(*items)

    def _spelled(self, bracket: Tree) -> Hashable:
        found = (each for term in summands(bracket) for each in factors(term) if is_a(each[0], EXP))
        return tuple(sorted((self.pieces.rounded(base[1]), base[1] == 0, int(n)) for base, n in found))


def _weight(*key: Hashable) -> Tree:
    """So near to 1 that the argument of a log or a root keeps its sign."""
    return add(1, over(zlib.crc32(repr(key).encode()), 10**16))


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
