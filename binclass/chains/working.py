"""Whether a line of a chain is real work, or only restates one side of the identity.

`Rearranging` and `Differentiating` are the two rules. They compare expressions by their `Form`, and by the
values of their `Pieces`.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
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
    derivative,
    exp,
    is_a,
    log,
    operands,
    order_of,
    over,
    subtrees,
    times,
    with_operands,
)
from binclass.checks.expressions import ADD, DERIVATIVE, EXP, LOG, MULTIPLY, PI, POWER, RAISE, SUM, Tree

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


# The rule for an identity with no derivative to work out: a line is work unless it only restates one side.
# A line restates a side if it is a copy (the same after tidying, or multiplied out), or if it respells some
# of the side's pieces. Either is work after all when it leads towards the other side.
# A side that is one symbol or number has no pieces, and every true line is a spelling of it. Then a line must
# also rest on a piece of the other side.


class Rearranging:
    advice = (
        "Writing out a definition, reordering, multiplying by 1, adding 0 or respelling a piece leaves a "
        "side as it was."
    )

    def __init__(
        self, pieces: Pieces, sides: tuple[Tree, Tree], lines: Sequence[Tree], *, one_move: bool
    ) -> None:
        self.pieces, self.sides, self.lines, self.one_move = pieces, sides, lines, one_move
        self.notation = pieces.notation
        self.tidy = Form(self.notation, spelling=one_move, multiply_out=False)
        self.expand = Form(self.notation, spelling=one_move)

    def resembles(self, line: Tree, side: Tree) -> bool:
        """Whether the line can stand for this side, provided that it is not itself work."""
        return (
            self._contains(line, side)
            if self._tidying_is_the_work
            else self.expand(line) == self.expand(side)
        )

    def is_work(self, line: Tree) -> bool:
        if self._bare is None or not self.may_be_work(line):
            return self.may_be_work(line)
        if self._holds_the_answer(line):
            return False
        # A line such as log(exp(z)) ends many proofs, so some line has to belong to this one.
        opened = (each for each in self.lines if not any(map(self._is_the_other_side, subtrees(each))))
        return any(self._pieces_used(each) & self._own_pieces for each in opened)

    def may_be_work(self, line: Tree) -> bool:
        """Whether the line is work, or only a person can tell."""
        return self._is_new(line) and (self._bare is None or bool(self._pieces_used(line)))

    def is_half_way(self, line: Tree) -> bool:
        return False

    def shows_a_link(self, line: Tree) -> bool:
        return False

    @cached_property
    def _bare(self) -> Tree | None:
        """The side that is one symbol or number, if there is one."""
        return next((side for side in self.sides if not operands(self.notation.written_out(side))), None)

    @cached_property
    def _own_pieces(self) -> set[Shape]:
        """The terms, arguments and bases in the other side than the bare one, except exp(z) and exp(-z)."""
        parts = subtrees(self.notation.written_out(self._other(self._bare)))
        inside = {each for part in parts if not is_a(part, MULTIPLY) for each in operands(part)}
        common = {exp(times(sign, name)) for name in self.notation.numbers for sign in (1, -1)}
        return set(map(self.pieces.shape, inside)) - set(map(self.pieces.shape, common))

    def _is_the_other_side(self, tree: Tree) -> bool:
        """Whether it is the side that is not bare, with its outermost function still closed."""
        other, written_out = self._other(self._bare), self.notation.written_out
        return is_a(tree, *other[:1]) and written_out(tree) == written_out(other)

    def _holds_the_answer(self, line: Tree) -> bool:
        """Whether the bare symbol stands outside the line's functions, and these come to nothing."""

        def doubled(tree: Tree) -> Tree:
            if is_a(tree, ADD, MULTIPLY, POWER):
                return with_operands(tree, [*map(doubled, operands(tree))])
            return times(2, tree) if tree == self._bare else tree

        twice, rounded = doubled(self._bare), self.pieces.rounded
        has_more_inside = isinstance(self._bare, str) and doubled(line) != trees.replaced(
            line, self._bare, twice
        )
        return has_more_inside and rounded(doubled(line)) == rounded(twice)

    def _pieces_used(self, line: Tree) -> set[Shape]:
        """Those of the other side than the bare one, on which the line depends."""
        line, shape = self.notation.written_out(line), self.pieces.shape
        plain = {shape((POWER, name, power, 1)) for name in self.notation.numbers for power in (-1, 1, 2, 3)}
        wanted = self.pieces.of_side(self._other(self._bare)).keys() - plain
        parts = (each for each in set(subtrees(line)) if shape(each) in wanted)
        return {shape(each) for each in parts if self.pieces.depends_on(line, each)}

    def _is_new(self, line: Tree) -> bool:
        copied = [side for side in self.sides if self._is_copy(line, side)]
        if self._tidying_is_the_work and not copied:
            return True
        if any(self._prepares(line, side) for side in copied):
            return True
        respelled = [side for side in self.sides if side not in copied and self._respells(line, side)]
        restated = copied + respelled
        if not restated or (respelled and (len(restated) == 2 or self.one_move)):
            return True
        return not self._tidying_is_the_work and any(self._leads_on(line, side) for side in restated)

    @cached_property
    def _tidying_is_the_work(self) -> bool:
        """As in (a + b)**2 = a**2 + 2*a*b + b**2. Then only a side as it stands, with padding, is a copy."""
        left, right = self.sides
        return self._is_one_law_of_logs or any(form(left) == form(right) for form in (self.tidy, self.expand))

    @cached_property
    def _is_one_law_of_logs(self) -> bool:
        """Then there is nothing to show but the definitions."""
        split = Form(self.notation, spelling=self.one_move, split_logs=True)
        left, right = self.sides
        return split(left) == split(right) and self.expand(left) != self.expand(right)

    def _is_copy(self, line: Tree, side: Tree) -> bool:
        if self._tidying_is_the_work:
            return self._contains(line, side)
        if self.tidy(line) == self.tidy(side):
            return True
        is_multiplied_out = len(self.tidy.terms(line)) == len(self.expand.terms(line)) > 1
        return is_multiplied_out and self.expand(line) == self.expand(side)

    def _contains(self, line: Tree, side: Tree) -> bool:
        if self.tidy(line) != self.tidy(side):
            return False
        other = self._other(side)
        if not self._is_one_law_of_logs:
            line, side, other = map(self.notation.written_out, (line, side, other))
        wanted = outline(side)
        if outline(line) == outline(other):
            return False
        # The x in log(exp(x)) is no copy of the side x, if the other side has an x in it too.
        search = added_or_multiplied if wanted in map(outline, subtrees(other)) else subtrees
        return wanted in map(outline, search(line))

    def _respells(self, line: Tree, side: Tree) -> bool:
        if outline(side) in map(outline, added_or_multiplied(line)):
            return False  # The side is there as it stands, and the rest vanishes for a reason of its own.
        # Padding such as (side + 1) - 1 must not pass for a respelling of the other side, (something) - 1.
        keep = None if self._tidying_is_the_work else self.pieces.shape(side)
        respelled = self.pieces.respelled(line, self.pieces.of_side(side), keep=keep)
        return self.tidy(line) != self.tidy(side) == self.tidy(respelled)

    def _prepares(self, line: Tree, side: Tree) -> bool:
        """Whether numerator and denominator are multiplied by just what gives the other side."""
        other = self._other(side)
        new, old, wanted = (self._numerator(each) for each in (line, side, other))
        is_fraction = wanted != self.pieces.rounded(other)
        return is_fraction and new == wanted != old

    def _leads_on(self, line: Tree, side: Tree) -> bool:
        """Whether something of the side has cancelled, or has given way to something of the other side."""
        old, new = self._landmarks(side), self._landmarks(line)
        inside = list(subtrees(self.notation.written_out(line)))
        shown = {self.pieces.shape(each) for each in inside if not is_a(each, POWER) or each[2] > 0}
        gone = old - set(map(self.pieces.shape, inside))  # Here exp(-x) is still there as 1 / exp(x).
        if (old - shown and new <= old) or (gone and (new - old) & self._landmarks(self._other(side))):
            return True
        return self.tidy(line) == self.tidy(side) and self._count_names(line) < self._count_names(side)

    def _count_names(self, tree: Tree) -> int:
        return sum(isinstance(each, str) for each in subtrees(self.notation.written_out(tree)))

    def _landmarks(self, tree: Tree) -> set[Shape]:
        """The shapes of the functions and of the brackets in denominators."""
        found = []
        for each in subtrees(self.notation.written_out(tree)):
            if is_a(each, POWER):
                found += [base for base, power in factors(each) if power < 0 and is_a(base, ADD)]
            elif trees.operands(each) and not is_a(each, ADD, MULTIPLY):
                found.append(each)
        return set(map(self.pieces.shape, found)) - {()}

    def _numerator(self, tree: Tree) -> tuple[str, ...]:
        above = (each for each in factors(self.notation.written_out(tree)) if each[1] > 0)
        return self.pieces.rounded(times(*((POWER, base, power, 1) for base, power in above)))

    def _other(self, side: Tree) -> Tree:
        return self.sides[side == self.sides[0]]


# The terms and factors that the sum, product and chain rules give, known by their values.


class DerivativeRules:
    def __init__(self, pieces: Pieces) -> None:
        self.pieces, self.notation = pieces, pieces.notation

    def is_named(self, tree: Tree) -> bool:
        """Whether this is a function that has a definition, such as f(x)."""
        return isinstance(tree, tuple) and self.notation.meaning(tree) is not None

    def term_by_term(self, line: Tree) -> Iterator[Tree]:
        """The line's terms, with the derivative of a sum as a sum of derivatives."""
        for term in summands(line):
            items = powers_in(term)
            match [each for each in items if is_a(each, DERIVATIVE)]:
                case [(_, operand, name) as pending]:
                    items.remove(pending)
                    yield from (times(*items, derivative(each, name)) for each in summands(operand))
                case _:
                    yield term

    def terms(self, operand: Tree, name: str) -> Iterator[Shape]:
        """The terms of the sum rule, and those of the product rule."""
        for term in summands(operand):
            match self.pieces.varying_factors(term):
                case [str(symbol)] if symbol in self.notation.definitions:
                    yield from self.terms(self.notation.definitions[symbol], name)
                case items:
                    yield self.pieces.shape(derivative(term, name))
                    yield from (self.pieces.shape(over(times(term, derivative(u, name)), u)) for u in items)

    def inner(self, operand: Tree, name: str) -> Iterator[Shape]:
        """The derivative of each piece that is not linear. Only an outermost function is opened."""
        waiting = [] if is_a(operand, DERIVATIVE) else [self.notation.meaning(operand) or operand]
        while waiting:
            for piece in trees.subtrees(waiting.pop()):
                if not self.pieces.is_linear(piece, name):
                    yield self.pieces.shape(derivative(piece, name))
                if isinstance(piece, str) and piece in self.notation.definitions:
                    waiting.append(self.notation.definitions[piece])

    def named_links(self, operand: Tree) -> Iterator[Shape]:
        """The chain rule's factors from one defined symbol to the next, as from a loss to p, and p to z."""
        definitions = self.notation.definitions
        inside = subtrees(definitions.get(operand, operand))
        for name in {each for each in inside if each in definitions} - {PI}:
            yield self.pieces.shape(derivative(operand, name))
            yield from self.named_links(name)

    def links(self, operand: Tree, name: str) -> set[Shape] | None:
        """The factors that the chain rule gives, or None if another rule is needed too."""
        tree, links = self.notation.written_out(operand), set[Shape]()
        while inside := trees.operands(tree):
            varying = [each for each in inside if self.pieces.sample(derivative(each, name)) != ZERO]
            if len(varying) != 1 or is_a(tree, DERIVATIVE):
                return None
            links.add(self.pieces.shape(over(derivative(tree, name), derivative(varying[0], name))))
            tree = varying[0]
        return links - {()}


def derivatives_in(tree: Tree) -> list[Tree]:
    """Those that are not inside another."""
    if is_a(tree, DERIVATIVE):
        return [tree]
    return [each for operand in trees.operands(tree) for each in derivatives_in(operand)]


# The rule for an identity with a derivative: a line is work if it shows a result of differentiating.
# A line that only rewrites what is under the derivative sign is not work. Nor is the target, tidied,
# multiplied out or with its pieces respelled, unless it displays something that only differentiating
# produces: a term of the sum or product rule, or a factor of the chain rule. Any other true line counts as
# work.


class Differentiating:
    advice = (
        "No line shows the result of differentiating: each is the derivative, not yet worked out, or the "
        "other side in a new spelling."
    )

    def __init__(
        self, notation: Notation, start: Tree, target: Tree, lines: Sequence[Tree], *, is_strict: bool
    ) -> None:
        """`start` is the side with the derivative, and `lines` are the chain's true lines.

        If it `is_strict`, writing out a definition is not work even where one rule then gives the target.
        """
        self._size, self._is_strict = notation.size, is_strict
        definitions = {name: self._one_row(tree) for name, tree in notation.definitions.items()}
        notation = replace(notation, definitions=definitions)
        self.pieces, self.form = Pieces(notation), Form(notation, spelling=False)
        self.rules = DerivativeRules(self.pieces)
        self.start, self.target = self._one_row(start), self._one_row(target)
        self.lines = [self._one_row(line) for line in lines]
        self.derivatives = {each for line in (self.start, *self.lines) for each in derivatives_in(line)}

    def resembles(self, line: Tree, side: Tree) -> bool:
        """Whether the line can stand for this side, provided that it is not itself work."""
        return self.form(self._one_row(line)) == self.form(self._one_row(side))

    def is_work(self, line: Tree) -> bool:
        line = self._one_row(line)
        if self._only_names_derivatives(line):
            given = {outline(each[1]) for each in derivatives_in(self.start)}
            is_rewritten = any(outline(each[1]) not in given for each in derivatives_in(line))
            return is_rewritten and not self._is_strict and self._gives_the_target_at_once(line)
        if self.shows_a_link(line) or not self._restates_the_target(line):
            return True
        if outline(line) == outline(self.target):
            # Where differentiating gives the target itself, all that can be asked is that it is not copied.
            inside = set(map(_sorted, added_or_multiplied(line)))
            is_copy = sum(_sorted(each) in inside for each in self.lines) > 1
            if not is_copy and self._gives_the_target_at_once(self.start):
                return True
        return self._shows_a_rule(line)

    may_be_work = is_work

    def is_half_way(self, line: Tree) -> bool:
        """Whether the line has worked out the first of two derivatives."""
        return 0 < max(map(order_of, self._pending(line)), default=0) < order_of(self.start)

    def shows_a_link(self, line: Tree) -> bool:
        """Whether the line, true or false, works out a factor of the chain rule that the target lacks."""
        line = self._one_row(line)
        parts = (each for each in added_or_multiplied(line) if self._links and not order_of(each))
        return any(self.pieces.shape(u) in self._links and self.pieces.depends_on(line, u) for u in parts)

    @cached_property
    def _links(self) -> set[Shape]:
        links = {link for each in derivatives_in(self.start) for link in self.rules.named_links(each[1])}
        parts = list(added_or_multiplied(self.target))
        # Where SymPy has flattened a product, the student may group its factors in any way.
        groups = (self.pieces.groups(operands(each)) for each in parts if is_a(each, MULTIPLY))
        return links - {(), *map(self.pieces.shape, parts), *(shape for each in groups for _, shape in each)}

    def _pending(self, line: Tree) -> list[Tree]:
        """The derivatives that are left to work out. That of a linear function is as good as done."""
        return [each for each in derivatives_in(line) if not self.pieces.is_linear(*each[1:])]

    def _only_names_derivatives(self, line: Tree) -> bool:
        """Whether the line is the start, or has only plain symbols outside its derivative signs."""
        if self.form(line) == self.form(self.start):
            return True
        atoms = [self.form.atoms[atom] for product, _ in self.form.terms(line) for atom, _ in product]
        return bool(self._pending(line)) and all(isinstance(a, str) or is_a(a, DERIVATIVE) for a in atoms)

    def _restates_the_target(self, line: Tree) -> bool:
        if self._has_log(self.target) and not self._has_log(line):
            return False  # Tidying cancels a log against an exp, but the derivative itself may have neither.
        pieces = self.pieces.of_side(self.target)
        powers = [(POWER, piece, power, 1) for piece in pieces.values() for power in (2, 3)]
        known = {self.pieces.shape(each): each for each in powers} | pieces | {(): 1}
        known.pop(self.pieces.shape(self.target), None)
        return self.form(self.target) in (self.form(line), self.form(self.pieces.respelled(line, known)))

    def _has_log(self, tree: Tree) -> bool:
        return any(is_a(each, LOG) for each in trees.subtrees(self.pieces.notation.written_out(tree)))

    def _gives_the_target_at_once(self, line: Tree) -> bool:
        """Whether the sum rule alone, or the chain rule alone, turns this line into the target."""
        terms = self.pieces.without_cancelling(self.rules.term_by_term(line))
        if len(terms) > 1:
            values = set(map(self.pieces.rounded, terms))
            openings = self.pieces.openings(self.target)
            return any(values == set(map(self.pieces.rounded, each)) for each in openings)
        pending = [each for term in terms for each in derivatives_in(term)]
        if len(pending) != 1 or (links := self.rules.links(*pending[0][1:])) is None:
            return False
        split = [part for each in self.pieces.varying_factors(self.target) for part in _split_exp(each)]
        return links <= {shape for _, shape in self.pieces.groups(split)}

    def _shows_a_rule(self, line: Tree) -> bool:
        """Whether a restatement of the target has a term or a factor from differentiating, which it lacks."""
        shape, whole = self.pieces.shape, self.pieces.shape(self.target)
        new, old = self.pieces.openings(line), self.pieces.openings(self.target)
        rule_terms = {term for each in self.derivatives for term in self.rules.terms(*each[1:])} - {(), whole}
        target_terms = {shape(term) for terms in old for term in terms} - {whole}
        if any(shape(term) in rule_terms - target_terms for terms in new for term in terms):
            return True
        if self._is_padded_product(line):
            return False
        # In a term of the target itself, some factors may equal an inner derivative by chance.
        new = [[term for term in terms if shape(term) not in target_terms - rule_terms] for terms in new]
        inner = {one for each in self._sources(line) for one in self.rules.inner(*each[1:])} - {whole}
        first = {shape(each[1]) for each in self.derivatives if is_a(each[1], DERIVATIVE)}
        return bool(
            self._multiples(new, inner) - self._multiples(old, inner)
            or self._multiples(new[:1], inner) - self._multiples(old[:1], inner)
            or self._multiples(self.pieces.openings(line)[:1], first) - self._multiples(old[:1], first)
        )

    def _is_padded_product(self, line: Tree) -> bool:
        """As in target * u / u. A target of one factor can honestly come so: 1 / f * f * (1 - f)."""
        has_target = outline(self.target) in map(outline, added_or_multiplied(line))
        return has_target and len(powers_in(self.target)) > 1 and self.form(line) == self.form(self.target)

    def _sources(self, line: Tree) -> Iterator[Tree]:
        """The derivatives whose chain rule the line may show. f * (a respelled piece) does not show f's."""
        is_respelled = self.form(line) != self.form(self.target)
        for each in self.derivatives:
            if not (is_respelled and self.rules.is_named(each[1]) and powers_in(line).count(each[1]) == 1):
                yield each

    def _multiples(self, openings: list[list[Tree]], shapes: set[Shape]) -> set[tuple[Shape, Shape]]:
        """Each of these shapes that is some, but not all, of a term's factors, with that term's value."""
        found = set()
        for term in (term for terms in openings for term in terms):
            items = [part for each in self.pieces.varying_factors(term) for part in _split_power(each)]
            is_whole = self.pieces.shape(term) == self.pieces.shape(self.target)
            shown = {shape for _, shape in self.pieces.groups(items)} & shapes - {(), self.pieces.shape(term)}
            found |= {(shape, () if is_whole else self.pieces.rounded(term)) for shape in shown}
        return found

    def _one_row(self, tree: Tree) -> Tree:
        """The tree for a sample of one observation, where a sum or a mean is just its term."""
        if is_a(tree, SUM):
            return self._one_row(tree[1])
        if tree == self._size:
            return 1
        return trees.with_operands(tree, [self._one_row(each) for each in trees.operands(tree)])


def _split_power(factor: Tree) -> list[Tree]:
    """u**3 as u and u**2, which is enough to find one u in it."""
    if is_a(factor, POWER) and factor[2] > 1 and factor[3] == 1:
        return [factor[1], (POWER, factor[1], factor[2] - 1, 1)]
    return [factor]


def _split_exp(factor: Tree) -> list[Tree]:
    return [trees.exp(each) for each in summands(factor[1])] if is_a(factor, EXP) else [factor]


def _sorted(tree: Tree) -> Tree:
    inner = [_sorted(each) for each in trees.operands(tree)]
    return trees.with_operands(tree, sorted(inner, key=str) if is_a(tree, ADD, MULTIPLY) else inner)
