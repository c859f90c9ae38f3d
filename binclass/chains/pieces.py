"""Recognises a piece of an expression by its value, however it is spelled."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import combinations
from math import prod

from binclass.chains import trees
from binclass.chains.forms import SEED, factors, summands
from binclass.chains.trees import ADD, DERIVATIVE, MULTIPLY, POWER, SUM, Tree, is_a, operands, times
from binclass.chains.values import ROWS, Calculator, Notation, TooMuchWork

POINTS = 3
MAX_FACTORS = 9  # Past this, only single factors and pairs are tried.
MAX_EFFORT = 400_000  # Operations, for a whole chain.

Sample = tuple[float, ...]  # An expression's values at the points. They are all 0 if it has none at one.
Shape = tuple[str, ...]  # Equal for two expressions when one is a constant multiple of the other.
ZERO: Sample = (0.0,) * POINTS


class Pieces:
    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self._effort = 0
        self._samples: dict[Tree, Sample] = {}
        self._calculators = []
        for seed in range(SEED, SEED + POINTS):
            # Outcomes strictly between 0 and 1, so that neither y nor 1 - y hides a term.
            outcomes = tuple(1 / Decimal(seed + 3 * row + 3).sqrt() for row in range(ROWS))
            point = {**notation.point(seed), notation.outcome: outcomes}
            self._calculators.append(Calculator(notation, point))

    def sample(self, tree: Tree) -> Sample:
        if tree not in self._samples:
            try:
                values = tuple(float(calculate(tree)) for calculate in self._calculators)
            except ArithmeticError:
                values = ZERO
            self._spend(sum(calculator.operations for calculator in self._calculators))
            self._samples[tree] = values if all(1e-20 < abs(value) < 1e20 for value in values) else ZERO
        return self._samples[tree]

    def rounded(self, tree: Tree) -> tuple[str, ...]:
        """Equal for two expressions when their values are."""
        return tuple(f"{value:.8e}" for value in self.sample(tree))

    def shape(self, tree: Tree) -> Shape:
        """Empty for a constant."""
        return shape_of(self.sample(tree))

    def is_linear(self, tree: Tree, name: str) -> bool:
        return self.sample(trees.derivative(trees.derivative(tree, name), name)) == ZERO

    def groups(self, items: Sequence[Tree]) -> Iterator[tuple[tuple[int, ...], Shape]]:
        """Each choice among these factors, smallest first: their places, and the shape of their product."""
        samples = [self.sample(each) for each in items]
        for size in range(1, len(items) + 1 if len(items) <= MAX_FACTORS else 3):
            for places in combinations(range(len(items)), size):
                self._spend(size)
                yield places, shape_of(tuple(map(prod, zip(*(samples[at] for at in places), strict=True))))

    def varying_factors(self, tree: Tree) -> list[Tree]:
        return [each for each in powers_in(tree) if self.shape(each)]

    def openings(self, line: Tree) -> list[list[Tree]]:
        """The line's terms as they stand, and then with each bracket in turn multiplied out."""
        terms = self.without_cancelling(summands(line))
        openings = [terms]
        terms = terms + [each for each in summands(line) if self.sample(each) == ZERO]
        for place, term in enumerate(terms):
            items = powers_in(term)
            for at, bracket in enumerate(items):
                for inside in (summands(bracket), bracket[1:]) if is_a(bracket, ADD) else ():
                    opened = [times(*items[:at], each, *items[at + 1 :]) for each in inside]
                    openings.append(self.without_cancelling([*terms[:place], *opened, *terms[place + 1 :]]))
        return openings

    def without_cancelling(self, terms: Iterable[Tree]) -> list[Tree]:
        """The terms, less those that are 0 and the pairs that cancel."""
        kept: dict[tuple[str, ...], list[Tree]] = {}
        for term in terms:
            self._spend(1)
            if opposites := kept.get(self.rounded(trees.minus(term))):
                opposites.pop()
            elif self.sample(term) != ZERO:
                kept.setdefault(self.rounded(term), []).append(term)
        return [term for same in kept.values() for term in same]

    def of_side(self, side: Tree) -> dict[Shape, Tree]:
        """What a side is built from: each expression inside it, and each group of a product's factors."""
        side = self.notation.written_out(side)
        found: dict[Shape, Tree] = {}
        for tree in trees.subtrees(side):
            found.setdefault(self.shape(tree), tree)
        for tree in trees.subtrees(side):
            items = self.varying_factors(tree) if is_a(tree, MULTIPLY) else []
            for places, shape in self.groups(items):
                found.setdefault(shape, times(*(items[at] for at in places)))
        wholes = [side, *(tree[1] for tree in trees.subtrees(side) if is_a(tree, SUM))]
        left_out = {(), *map(self.shape, wholes)}
        return {shape: tree for shape, tree in found.items() if shape not in left_out}

    def respelled(self, line: Tree, pieces: dict[Shape, Tree], *, keep: Shape | None = None) -> Tree:
        """The line, with whatever equals one of these pieces spelled as that piece is.

        A bracket that is added to the line is left alone if one of its terms has the shape `keep`.
        So is a derivative of anything that is not linear.
        """
        if is_a(line, POWER) and is_a(line[1], POWER) and line[2:] == line[1][2:] == (-1, 1):
            return self.respelled(line[1][1], pieces, keep=keep)
        is_pending = any(
            is_a(tree, DERIVATIVE) and not self.is_linear(*tree[1:]) for tree in trees.subtrees(line)
        )
        terms = (*line[1:], *summands(line)) if is_a(line, ADD) else summands(line)
        is_kept = any(self.shape(term) == keep for term in terms)
        if not is_pending and not is_kept and (same := self._as_piece(line, pieces)) is not None:
            return same
        if is_a(line, DERIVATIVE):
            return line
        if not is_a(line, ADD) and summands(line) == [line]:
            keep = None
        if not is_a(line, MULTIPLY):
            inner = [self.respelled(each, pieces, keep=keep) for each in operands(line)]
            return trees.with_operands(line, inner)
        items = powers_in(times(*(self._with_denominator_respelled(each, pieces) for each in line[1:])))
        free = [each for each in items if self.shape(each) and not trees.order_of(each)]
        for places, shape in self.groups(free):
            group = [free[at] for at in places]
            if len(group) > 1 and shape and (same := self._as_piece(times(*group), pieces)) is not None:
                for each in group:
                    items.remove(each)
                return times(same, self.respelled(times(1, *items), pieces, keep=keep))
        return times(*(self.respelled(each, pieces, keep=keep) for each in items))

    def _with_denominator_respelled(self, factor: Tree, pieces: dict[Shape, Tree]) -> Tree:
        """A fraction in a denominator is read as typed, before its factors mix with the others."""
        if is_a(factor, POWER) and any(power < 0 for _, power in factors(factor[1])):
            same = None if trees.order_of(factor) else self._as_piece(factor[1], pieces)
            return factor if same is None else trees.with_operands(factor, [same])
        return factor

    def _as_piece(self, tree: Tree, pieces: dict[Shape, Tree]) -> Tree | None:
        piece = pieces.get(self.shape(tree))
        if piece is None or self.sample(tree) == ZERO:
            return None
        ratio = self.sample(tree)[0] / self.sample(piece)[0]
        fraction = Fraction(ratio).limit_denominator(1000)
        is_exact = abs(fraction / ratio - 1) < 1e-12
        return times(trees.over(*fraction.as_integer_ratio()), piece) if is_exact else None

    def _spend(self, operations: int) -> None:
        self._effort += operations
        if self._effort > MAX_EFFORT:
            raise TooMuchWork


def shape_of(sample: Sample) -> Shape:
    ratios = tuple(f"{value / sample[0]:.8e}" for value in sample) if sample[0] else ()
    return ratios if len(set(ratios)) > 1 else ()


def powers_in(tree: Tree) -> list[Tree]:
    """A product's factors, each as one tree with its power."""
    return [base if power == 1 else (POWER, base, power, 1) for base, power in factors(tree)]


def added_or_multiplied(tree: Tree) -> Iterator[Tree]:
    """The tree, and every expression in it that is not inside a function."""
    yield tree
    if is_a(tree, ADD, MULTIPLY, POWER):
        for operand in operands(tree):
            yield from added_or_multiplied(operand)
