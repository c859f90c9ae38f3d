"""Whether two expressions differ only by routine tidying.

All the lines of a true chain have one value, so they are told apart by a normal form: a sum of products.
Finding it reorders, collects like terms, cancels equal factors and adds exponents. It never puts fractions
over one denominator, and never changes a bracket in a denominator, since those steps are real work.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from math import floor
from typing import Any

from binclass.chains.trees import (
    ADD,
    DERIVATIVE,
    EXP,
    LOG,
    MAX_EXPONENT,
    MULTIPLY,
    PI,
    POWER,
    RAISE,
    SUM,
    Tree,
    exp,
    is_a,
    log,
    operands,
    times,
    with_operands,
)
from binclass.chains.values import MAX_OPERATIONS, Notation, TooMuchWork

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

    def __call__(self, tree: Tree, row: int = 0) -> Decimal:
        return self.value(tree)

    def value(self, tree: Tree) -> Decimal:
        return Decimal(self._place((BRACKET, self.terms(tree))))

    def add(self, terms: list[Tree]) -> Decimal:
        return self.value((ADD, *terms))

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
