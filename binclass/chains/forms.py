"""Two ways to tell equal expressions apart: by their `Form`, and by the values of their `Pieces`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import combinations
from math import floor, prod
from typing import Any

from binclass.chains import trees
from binclass.chains.trees import (
    MAX_EXPONENT,
    MAX_OPERATIONS,
    ROWS,
    Calculator,
    Notation,
    TooMuchWork,
    exp,
    is_a,
    log,
    operands,
    over,
    times,
    with_operands,
)
from binclass.checks.plain import ADD, DERIVATIVE, EXP, LOG, MULTIPLY, PI, POWER, RAISE, SUM, Tree

# Whether two expressions differ only by routine tidying.
# All the lines of a true chain have one value, so they are told apart by a normal form: a sum of products.
# Finding it reorders, collects like terms, cancels equal factors and adds exponents. It never puts fractions
# over one denominator, and never changes a bracket in a denominator, since those steps are real work.

SEED = 8  # Of the first point at which the pieces of expressions are compared.
BRACKET, NUMBER = "bracket", "number"
UNIT = Fraction(1)
MAX_PRODUCTS = 20_000  # Of one term by another, for a whole chain.

# An atom is what tidying cannot open. It is known by its place in `Form.atoms`.
Product = tuple[tuple[int, Fraction], ...]  # Atoms, each with its power.
Terms = tuple[tuple[Product, Fraction], ...]  # Products, each with its coefficient.


class Form:
    """Gives two trees the same number when tidying makes them the same.

    With `spelling`, 1 differs from exp(0) inside a bracket, and exp(-x) from 1 / exp(x). With `multiply_out`,
    tidying opens the brackets of a product. With `split_logs`, it makes the log of a product a sum.
    """

    def __init__(
        self, notation: Notation, *, spelling: bool, multiply_out: bool = True, split_logs: bool = False
    ) -> None:
        self.notation = notation
        self.spelling, self.multiply_out, self.split_logs = spelling, multiply_out, split_logs
        self.atoms: list[Any] = []
        self._places: dict[Hashable, int] = {}
        self._products = 0
        self._known: dict[Tree, Terms] = {}

    def __call__(self, tree: Tree) -> int:
        return self._place((BRACKET, self.terms(tree)))

    def terms(self, tree: Tree) -> Terms:
        """The normal form. Two that come from different `Form` objects cannot be compared."""
        if tree not in self._known:
            self._known[tree] = self._tidied(self.notation.written_out(tree))
        return self._known[tree]

    def _tidied(self, tree: Tree) -> Terms:
        if isinstance(tree, int):
            return _collected([((), Fraction(tree))])
        if isinstance(tree, str):
            return self._atom(tree)
        if is_a(tree, ADD):
            return _collected(term for each in tree[1:] for term in self._tidied(each))
        if is_a(tree, MULTIPLY, POWER):
            return self._product(
                (self._tidied(base), power, self._spelled(base)) for base, power in _powers(tree, UNIT)
            )
        if is_a(tree, RAISE):
            return self._tidied(exp(times(tree[2], log(tree[1]))))
        inner = self._tidied(tree[1])
        if is_a(tree, EXP):
            return self._product((self._exp(product), power, ()) for product, power in inner)
        if is_a(tree, LOG):
            return self._log(inner)
        if is_a(tree, SUM, DERIVATIVE):
            return self._linear(inner, tree[0], *tree[2:])
        return self._atom((tree[0], inner))

    def _product(self, bases: Iterable[tuple[Terms, Fraction, Hashable]]) -> Terms:
        powers: dict[int, Fraction] = defaultdict(Fraction)
        for base, power, spelling in bases:
            if not base:
                return ()
            product, coefficient = base[0]
            if len(base) > 1:  # 2 + 2u is twice the bracket 1 + u.
                product = tuple(each for each in product if self.atoms[each[0]] == PI)
                scaled = self._times(base, ((tuple((atom, -n) for atom, n in product), 1 / coefficient),))
                powers[self._place((BRACKET, scaled, spelling))] += power
            for atom, inner in (*product, (self._place((NUMBER, coefficient)), UNIT)):
                powers[atom] += inner * power
        coefficient = UNIT
        for atom in [atom for atom in powers if is_a(self.atoms[atom], NUMBER)]:
            number, whole = self.atoms[atom][1], floor(powers[atom])
            if abs(whole) * (number.numerator * number.denominator).bit_length() > MAX_OPERATIONS:
                raise TooMuchWork
            coefficient *= number**whole
            powers[atom] = Fraction(0) if number == 1 else powers[atom] - whole
        return self._opened(_collected(powers.items()), coefficient)

    def _opened(self, product: Product, coefficient: Fraction) -> Terms:
        brackets = [
            (atom, power)
            for atom, power in product
            if is_a(self.atoms[atom], BRACKET) and power > 0 and power.denominator == 1
            if self.multiply_out or (len(product), power) == (1, 1)
        ]
        terms: Terms = ((tuple(each for each in product if each not in brackets), coefficient),)
        for atom, power in brackets:
            if power > MAX_EXPONENT:
                raise TooMuchWork
            for _ in range(int(power)):
                terms = self._times(terms, self.atoms[atom][1])
        return terms

    def _times(self, left: Terms, right: Terms) -> Terms:
        self._products += len(left) * len(right)
        if self._products > MAX_PRODUCTS:
            raise TooMuchWork
        return _collected((_collected((*a, *b)), m * n) for a, m in left for b, n in right)

    def _exp(self, product: Product) -> Terms:
        if len(product) == 1 and product[0][1] == 1 and is_a(atom := self.atoms[product[0][0]], LOG):
            return atom[1]
        return self._atom((EXP, product))

    def _log(self, inner: Terms) -> Terms:
        if len(inner) == 1 and inner[0][1] == 1:
            product = inner[0][0]
            if self.split_logs or all(is_a(self.atoms[atom], EXP) for atom, _ in product):
                return _collected((self._log_of_atom(atom), power) for atom, power in product)
        return self._atom((LOG, inner))

    def _log_of_atom(self, place: int) -> Product:
        atom = self.atoms[place]
        if is_a(atom, EXP):
            return atom[1]
        return ((self._place((LOG, atom[1] if is_a(atom, BRACKET) else self._atom(atom))), UNIT),)

    def _linear(self, inner: Terms, kind: str, *variable: str) -> Terms:
        """A sum over the rows, or a derivative, taken term by term with the constant factors outside."""
        constants = (
            {PI, self.notation.size, *self.notation.numbers} if kind == SUM else {PI, self.notation.size}
        )
        result: list[tuple[Product, Fraction]] = []
        for product, coefficient in inner:
            outside = tuple(each for each in product if self.atoms[each[0]] in constants)
            inside = tuple(each for each in product if each not in outside)
            if variable and not inside:
                continue
            if variable and [power for _, power in inside] == [1] and is_a(self.atoms[inside[0][0]], SUM):
                taken = self._linear(self._linear(self.atoms[inside[0][0]][1], kind, *variable), SUM)
            else:
                taken = self._atom((kind, ((inside, UNIT),), *variable))
            result += self._times(taken, ((outside, coefficient),))
        return _collected(result)

    def _spelled(self, bracket: Tree) -> Hashable:
        found = (each for term in summands(bracket) for each in factors(term)) if self.spelling else ()
        return tuple(sorted((self.terms(b[1]), b[1] == 0, power) for b, power in found if is_a(b, EXP)))

    def _atom(self, atom: Hashable) -> Terms:
        return ((((self._place(atom), UNIT),), UNIT),)

    def _place(self, atom: Hashable) -> int:
        if atom not in self._places:
            self._places[atom] = len(self.atoms)
            self.atoms.append(atom)
        return self._places[atom]


def factors(tree: Tree, power: int = 1) -> Iterator[tuple[Tree, int]]:
    """A product's factors, each with its whole power, which is negative in the denominator."""
    if is_a(tree, MULTIPLY):
        for factor in tree[1:]:
            yield from factors(factor, power)
    elif is_a(tree, POWER) and tree[3] == 1:
        yield from factors(tree[1], power * tree[2])
    else:
        yield tree, power


def summands(tree: Tree) -> list[Tree]:
    """A sum's terms, with plain brackets and constant multiples of brackets opened."""
    if is_a(tree, ADD):
        return [part for term in tree[1:] for part in summands(term)]
    if is_a(tree, MULTIPLY):
        numbers = [each for each in tree[1:] if _is_number(each)]
        others = [each for each in tree[1:] if not _is_number(each)]
        if len(others) == 1:
            return [times(*numbers, part) for part in summands(others[0])]
    return [tree]


def outline(tree: Tree) -> str:
    """The expression as it was typed, apart from order and grouping. Nothing is collected or cancelled."""
    terms = []
    for term in summands(tree):
        numbers, powers = UNIT, defaultdict[tuple[str, bool], Fraction](Fraction)
        for base, power in _powers(term, UNIT):
            if isinstance(base, int) and power in (1, -1) and base:
                numbers *= Fraction(base) ** int(power)
            elif is_a(base, ADD):
                powers[outline(base), power > 0] += power
            else:
                powers[
                    str(with_operands(base, [*map(outline, operands(base))])).replace("'", ""), power > 0
                ] += power
        terms.append(f"{numbers}{''.join(sorted(f'*{base}^{n}' for (base, _), n in powers.items()))}")
    return f"({'+'.join(sorted(terms))})"


def _is_number(tree: Tree) -> bool:
    return all(isinstance(base, int) or base == PI for base, _ in factors(tree))


def _powers(tree: Tree, power: Fraction) -> Iterator[tuple[Tree, Fraction]]:
    """Like `factors`, but roots are opened too."""
    if is_a(tree, MULTIPLY, POWER):
        for each in operands(tree):
            yield from _powers(each, power * Fraction(*tree[2:]) if is_a(tree, POWER) else power)
    else:
        yield tree, power


def _collected(pairs: Iterable[tuple[Any, Fraction]]) -> tuple[tuple[Any, Fraction], ...]:
    totals: dict[Any, Fraction] = defaultdict(Fraction)
    for key, amount in pairs:
        totals[key] += amount
    return tuple(sorted(pair for pair in totals.items() if pair[1]))


# Recognises a piece of an expression by its value, however it is spelled.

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

    def depends_on(self, line: Tree, part: Tree) -> bool:
        """Whether the line's value moves with this part of it. Padding, as in z * u / u, does not."""
        return self.rounded(trees.replaced(line, part, times(over(65, 64), part))) != self.rounded(line)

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
