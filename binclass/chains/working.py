"""Whether a line of a chain is real work, or only restates one side of the identity."""

import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property
from itertools import combinations
from math import prod

from binclass.chains.trees import (
    ROWS,
    Calculator,
    Notation,
    TooMuchWork,
    add,
    added_or_multiplied,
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
    outline,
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


# The rules for work, one for each kind of identity.


class Rule:
    """What the verdict on a chain asks about each of its lines."""

    advice: str  # For a chain that has no line of work.

    def resembles(self, line: Tree, side: Tree) -> bool:
        """Whether the line can stand for this side, provided that it is not itself work."""
        raise NotImplementedError

    def is_work(self, line: Tree) -> bool:
        raise NotImplementedError

    def may_be_work(self, line: Tree) -> bool:
        """Whether the line is work, or only a person can tell."""
        return self.is_work(line)

    def is_half_way(self, line: Tree) -> bool:
        """Whether the line has worked out the first of two derivatives."""
        return False

    def shows_a_link(self, line: Tree) -> bool:
        """Whether the line, true or false, works out a factor of the chain rule that the target lacks."""
        return False


class Rearranging(Rule):
    """For an identity with no derivative to work out: a line is work unless it only restates one side.

    A line restates a side if it is a copy (the same after tidying, or multiplied out), or if it respells some
    of the side's pieces. Either is work after all when it leads towards the other side.
    """

    advice = (
        "Writing out a definition, reordering, multiplying by 1, adding 0 or respelling a piece leaves a "
        "side as it was."
    )

    def __init__(self, notation: Notation, sides: Sequence[Tree], *, one_move: bool) -> None:
        self.pieces, self.written_out = Pieces(notation), notation.written_out
        self.sides, self.one_move = sides, one_move
        self.tidy = Form(self.pieces, spelling=one_move, multiply_out=False)
        self.expand = Form(self.pieces, spelling=one_move)
        left, right = sides
        is_expansion = self.expand(left) == self.expand(right)
        # Then there is nothing to show but the definitions.
        self.is_one_law_of_logs = not is_expansion and self._in_logs(left) == self._in_logs(right) != set()
        # As in (a + b)**2 = a**2 + 2*a*b + b**2. Then only a side as it stands, with padding, is a copy.
        self.tidying_is_work = is_expansion or self.is_one_law_of_logs or self.tidy(left) == self.tidy(right)

    def resembles(self, line: Tree, side: Tree) -> bool:
        return self._contains(line, side) if self.tidying_is_work else self.expand(line) == self.expand(side)

    def is_work(self, line: Tree) -> bool:
        copied = [side for side in self.sides if self._is_copy(line, side)]
        if (self.tidying_is_work and not copied) or any(self._prepares(line, side) for side in copied):
            return True
        respelled = [side for side in self.sides if side not in copied and self._respells(line, side)]
        restated = copied + respelled
        if not restated or (respelled and (len(restated) == 2 or self.one_move)):
            return True
        return not self.tidying_is_work and any(self._leads_on(line, side) for side in restated)

    def _is_copy(self, line: Tree, side: Tree) -> bool:
        if self.tidying_is_work:
            return self._contains(line, side)
        is_expanded = len(summands(line)) > 1 and self.tidy(line) == self.expand(line) == self.expand(side)
        return is_expanded or self.tidy(line) == self.tidy(side)

    def _contains(self, line: Tree, side: Tree) -> bool:
        """Whether the line is this side as it stands, with padding."""
        if self.tidy(line) != self.tidy(side):
            return False
        other = self._other(side)
        if not self.is_one_law_of_logs:
            line, side, other = map(self.written_out, (line, side, other))
        # The x in log(exp(x)) is no copy of the side x, if the other side has an x in it too.
        search = added_or_multiplied if outline(side) in map(outline, subtrees(other)) else subtrees
        return outline(line) != outline(other) and outline(side) in map(outline, search(line))

    def _respells(self, line: Tree, side: Tree) -> bool:
        if outline(side) in map(outline, added_or_multiplied(line)):
            return False  # The side is there as it stands, and the rest vanishes for a reason of its own.
        # Padding such as (side + 1) - 1 must not pass for a respelling of the other side, (something) - 1.
        respelled = self.pieces.respelled(line, self.pieces.of_side(side), keep=self.pieces.shape(side))
        return self.tidy(line) != self.tidy(side) == self.tidy(respelled)

    def _prepares(self, line: Tree, side: Tree) -> bool:
        """Whether numerator and denominator are multiplied by just what gives the other side."""
        other = self._other(side)
        new, old, wanted = (
            self.pieces.rounded(times(*(raised(base, n) for base, n in factors(each) if n > 0)))
            for each in map(self.written_out, (line, side, other))
        )
        return new == wanted and wanted not in (old, self.pieces.rounded(other))

    def _leads_on(self, line: Tree, side: Tree) -> bool:
        """Whether something of the side has cancelled, or has given way to something of the other side."""
        old, new, wanted = map(self.pieces.landmarks, (side, line, self._other(side)))
        inside, before = (list(subtrees(self.written_out(each))) for each in (line, side))
        shown = {self.pieces.shape(each) for each in inside if not is_a(each, POWER) or each[2] > 0}
        gone = old - set(map(self.pieces.shape, inside))  # Here exp(-x) is still there as 1 / exp(x).
        if (old - shown and new <= old) or (gone and (new - old) & wanted):
            return True
        names, names_before = (sum(isinstance(each, str) for each in parts) for parts in (inside, before))
        return self.tidy(line) == self.tidy(side) and names < names_before

    def _in_logs(self, side: Tree) -> set[Shape]:
        """The factors of which the side takes a logarithm."""
        logs = (each for each in subtrees(self.written_out(side)) if is_a(each, LOG))
        bases = (base for each in logs for base, _ in factors(each[1]))
        return self.pieces.shapes(base[1] if is_a(base, RAISE) else base for base in bases)

    def _other(self, side: Tree) -> Tree:
        return self.sides[side == self.sides[0]]


class Reducing(Rearranging):
    """For an identity whose second side is a bare symbol or number, as in g(F(z)) = z.

    Every true line is a spelling of that side, so a line of work must also rest on a piece of the long one.
    """

    def __init__(
        self, notation: Notation, sides: Sequence[Tree], lines: Sequence[Tree], *, one_move: bool
    ) -> None:
        super().__init__(notation, sides, one_move=one_move)
        self.long, self.bare, self.lines = self.written_out(sides[0]), sides[1], lines
        plain = (raised(name, power) for name in notation.numbers for power in (-1, 1, 2, 3))
        self.long_pieces = self.pieces.of_side(self.long).keys() - self.pieces.shapes(plain)
        # Its terms, arguments and bases. Many an identity has exp(z), so that does not tell this one apart.
        inside = (each for part in subtrees(self.long) if not is_a(part, MULTIPLY) for each in operands(part))
        common = (exp(times(sign, name)) for name in notation.numbers for sign in (1, -1))
        self.own_pieces = self.long_pieces & self.pieces.shapes(inside) - self.pieces.shapes(common)

    def is_work(self, line: Tree) -> bool:
        if not (super().is_work(line) and self._pieces_used(line)) or self._holds_the_answer(line):
            return False
        # A line such as log(exp(z)) ends many proofs, so some line has to belong to this one.
        opened = (each for each in self.lines if not any(map(self._is_the_long_side, subtrees(each))))
        return any(self._pieces_used(each) & self.own_pieces for each in opened)

    def may_be_work(self, line: Tree) -> bool:
        if super().is_work(line) and self._pieces_used(line):
            return True
        # The last step of an inverse, such as (z / root) * root, looks like padding.
        is_copy = outline(self.long) in map(outline, subtrees(self.written_out(line)))
        spelled_out = (each for each in subtrees(line) if self.written_out(each) == each)
        return not is_copy and bool(self.pieces.shapes(spelled_out) & self.own_pieces)

    def _pieces_used(self, line: Tree) -> set[Shape]:
        """Those of the long side on which the line's value depends."""
        line = self.written_out(line)
        parts = (each for each in set(subtrees(line)) if self.pieces.shape(each) in self.long_pieces)
        return self.pieces.shapes(each for each in parts if self.pieces.depends_on(line, each))

    def _is_the_long_side(self, tree: Tree) -> bool:
        """With its outermost function still closed."""
        return is_a(tree, *self.sides[0][:1]) and self.written_out(tree) == self.long

    def _holds_the_answer(self, line: Tree) -> bool:
        """Whether the bare symbol stands outside the line's functions, and these come to nothing."""
        twice = times(2, self.bare)

        def doubled(tree: Tree) -> Tree:
            if is_a(tree, ADD, MULTIPLY, POWER):
                return mapped(doubled, tree)
            return twice if tree == self.bare else tree

        is_inside_too = isinstance(self.bare, str) and doubled(line) != replaced(line, self.bare, twice)
        return is_inside_too and self.pieces.rounded(doubled(line)) == self.pieces.rounded(twice)


class Differentiating(Rule):
    """For an identity with a derivative: a line is work if it shows a result of differentiating.

    A line that only rewrites what is under the derivative sign is not work. Nor is the target, tidied,
    multiplied out or with its pieces respelled, unless it displays something that only differentiating
    produces: a term of the sum or product rule, or a factor of the chain rule. Any other true line is work.
    """

    advice = (
        "No line shows the result of differentiating: each is the derivative, not yet worked out, or the "
        "other side in a new spelling."
    )

    def __init__(
        self, notation: Notation, sides: Sequence[Tree], lines: Sequence[Tree], *, sign: int, is_strict: bool
    ) -> None:
        """The first side has the derivative, and `lines` are the chain's true lines.

        `sign` is 1 if they show that first - second is 0, -1 for second - first, and otherwise 0.
        If it `is_strict`, writing out a definition is not work even where one rule then gives the target.
        """
        self._size, self._sign, self._is_strict = notation.size, sign, is_strict
        self.definitions = {name: self._one_row(tree) for name, tree in notation.definitions.items()}
        self.notation = replace(notation, definitions=self.definitions)
        self.pieces = Pieces(self.notation)
        self.form, self.shape = Form(self.pieces), self.pieces.shape
        self.start, self.target = map(self._one_row, sides)
        self.lines = list(map(self._plain, lines))
        self.derivatives = {each for line in (self.start, *self.lines) for each in derivatives_in(line)}

    def resembles(self, line: Tree, side: Tree) -> bool:
        return self.form(self._plain(line)) == self.form(self._plain(side))

    def is_work(self, line: Tree) -> bool:
        plain = self._plain(line)
        if self._only_names_derivatives(plain):
            given = {outline(each[1]) for each in derivatives_in(self.start)}
            is_rewritten = any(outline(each[1]) not in given for each in derivatives_in(plain))
            return is_rewritten and not self._is_strict and self._gives_the_target_at_once(plain)
        if self.shows_a_link(line) or not self._restates_the_target(plain):
            return True
        if outline(plain) == outline(self.target):
            # Where differentiating gives the target itself, all that can be asked is that it is not copied.
            inside = set(map(_sorted, added_or_multiplied(plain)))
            is_copy = sum(_sorted(each) in inside for each in self.lines) > 1
            if not is_copy and self._gives_the_target_at_once(self.start):
                return True
        return self._shows_a_rule(plain)

    def is_half_way(self, line: Tree) -> bool:
        return 0 < max(map(order_of, self.pieces.pending(line)), default=0) < order_of(self.start)

    def shows_a_link(self, line: Tree) -> bool:
        line = self._plain(line)
        parts = (each for each in added_or_multiplied(line) if self._links and not order_of(each))
        return any(self.shape(each) in self._links and self.pieces.depends_on(line, each) for each in parts)

    def _plain(self, line: Tree) -> Tree:
        """A proof that the sides' difference is 0 is judged with the target added back to each line."""
        return self._one_row(add(times(self._sign, line), self.target) if self._sign else line)

    def _one_row(self, tree: Tree) -> Tree:
        """The tree for a sample of one observation, where a sum or a mean is just its term."""
        if is_a(tree, SUM):
            return self._one_row(tree[1])
        return 1 if tree == self._size else mapped(self._one_row, tree)

    def _only_names_derivatives(self, line: Tree) -> bool:
        """Whether the line is the start, or has only plain symbols outside its derivative signs."""
        if self.form(line) == self.form(self.start):
            return True
        outside = line
        for number, each in enumerate(derivatives_in(line), 2):
            outside = replaced(outside, each, number)
        outside = self.notation.written_out(outside)
        landmarks = self.pieces.landmarks(outside)
        worked = (u for u in subtrees(outside) if self.shape(u) in landmarks and not is_a(u, MULTIPLY))
        return bool(self.pieces.pending(line)) and not any(self.pieces.depends_on(outside, u) for u in worked)

    def _restates_the_target(self, line: Tree) -> bool:
        wanted, found = (subtrees(self.notation.written_out(each)) for each in (self.target, line))
        if any(is_a(each, LOG) for each in wanted) and not any(is_a(each, LOG) for each in found):
            return False  # Tidying cancels a log against an exp, but the derivative itself may have neither.
        pieces = self.pieces.of_side(self.target)
        powers = [raised(piece, power) for piece in pieces.values() for power in (2, 3)]
        known = {self.shape(each): each for each in powers} | pieces | {(): 1}
        known.pop(self.shape(self.target), None)
        return self.form(self.target) in (self.form(line), self.form(self.pieces.respelled(line, known)))

    def _gives_the_target_at_once(self, line: Tree) -> bool:
        """Whether the sum rule alone, or the chain rule alone, turns this line into the target."""
        terms = self.pieces.without_cancelling(each for term in summands(line) for each in _by_sum_rule(term))
        if len(terms) > 1:
            values = set(map(self.pieces.rounded, terms))
            return values in (set(map(self.pieces.rounded, each)) for each in self._openings(self.target))
        if len(pending := derivatives_in(add(*terms))) != 1:
            return False
        _, operand, name = pending[0]
        tree, links = self.notation.written_out(operand), []
        while operands(tree):
            varying = [each for each in operands(tree) if self.pieces.sample(derivative(each, name)) != ZERO]
            if len(varying) != 1 or is_a(tree, DERIVATIVE):
                return False
            links.append(over(derivative(tree, name), derivative(varying[0], name)))
            tree = varying[0]
        return self.pieces.shapes(links) <= self._factor_shapes(self.target, split_exps=True)

    def _shows_a_rule(self, line: Tree) -> bool:
        """Whether a restatement of the target has a term or a factor from differentiating, which it lacks."""
        shapes, whole = self.pieces.shapes, {self.shape(self.target)}
        new, old = self._openings(line), self._openings(self.target)
        rule_terms = shapes(term for each in self.derivatives for term in self._rule_terms(*each[1:])) - whole
        target_terms = shapes(term for terms in old for term in terms) - whole
        if shapes(term for terms in new for term in terms) & rule_terms - target_terms:
            return True
        # As in target * u / u. A target of one factor can honestly come so: 1 / f * f * (1 - f).
        is_tidied = self.form(line) == self.form(self.target)
        has_target = outline(self.target) in map(outline, added_or_multiplied(line))
        if is_tidied and has_target and len(powers_in(self.target)) > 1:
            return False
        # f * (a respelled piece) does not show the chain rule for f.
        alone = [each for each in powers_in(line) if powers_in(line).count(each) == 1 and not is_tidied]
        named = [each for each in alone if operands(each) and self.notation.meaning(each) is not None]
        sources = (each for each in self.derivatives if each[1] not in named)
        inner = shapes(slope for each in sources for slope in self._inner_slopes(*each[1:])) - whole
        first = shapes(each[1] for each in self.derivatives if is_a(each[1], DERIVATIVE))
        # In a term of the target itself, some factors may equal an inner derivative by chance.
        own = [[each for each in terms if self.shape(each) not in target_terms - rule_terms] for terms in new]
        return bool(
            self._multiples(own, inner) - self._multiples(old, inner)
            or self._multiples(own[:1], inner) - self._multiples(old[:1], inner)
            or self._multiples(new[:1], first) - self._multiples(old[:1], first)
        )

    def _openings(self, line: Tree) -> list[list[Tree]]:
        """The line's terms as they stand, and then with each bracket in turn multiplied out."""
        openings = [self.pieces.without_cancelling(summands(line))]
        terms = openings[0] + [each for each in summands(line) if self.pieces.sample(each) == ZERO]
        for place, items in enumerate(map(powers_in, terms)):
            for at, bracket in enumerate(items):
                for inside in (summands(bracket), bracket[1:]) if is_a(bracket, ADD) else ():
                    opened = [times(*items[:at], each, *items[at + 1 :]) for each in inside]
                    openings.append([*terms[:place], *opened, *terms[place + 1 :]])
        return list(map(self.pieces.without_cancelling, openings))

    def _multiples(self, openings: list[list[Tree]], shapes: set[Shape]) -> set[tuple[Shape, Shape]]:
        """Each of these shapes that is some, but not all, of a term's factors, with that term's value."""
        return {
            (shape, () if self.shape(term) == self.shape(self.target) else self.pieces.rounded(term))
            for terms in openings
            for term in terms
            for shape in self._factor_shapes(term) & shapes - {self.shape(term)}
        }

    def _factor_shapes(self, term: Tree, *, split_exps: bool = False) -> set[Shape]:
        """Those of each group of its factors. u**3 counts as u and u**2, which is enough to find one u."""
        items: list[Tree] = []
        for each in self.pieces.varying_factors(term):
            if split_exps and is_a(each, EXP):
                items += map(exp, summands(each[1]))
            elif not split_exps and is_a(each, POWER) and each[2] > 1 == each[3]:
                items += [each[1], raised(each[1], each[2] - 1)]
            else:
                items.append(each)
        return set(self.pieces.groups(items).values())

    # What the sum, product and chain rules give. Each is known only by its values.

    def _rule_terms(self, operand: Tree, name: str) -> Iterator[Tree]:
        """The terms of the sum rule, and those of the product rule."""
        for term in summands(operand):
            match self.pieces.varying_factors(term):
                case [str(symbol)] if symbol in self.definitions:
                    yield from self._rule_terms(self.definitions[symbol], name)
                case items:
                    yield derivative(term, name)
                    yield from (over(times(term, derivative(each, name)), each) for each in items)

    def _inner_slopes(self, operand: Tree, name: str) -> Iterator[Tree]:
        """The derivative of each piece that is not linear. Only an outermost function is opened."""
        waiting = [] if is_a(operand, DERIVATIVE) else [self.notation.meaning(operand) or operand]
        while waiting:
            for piece in subtrees(waiting.pop()):
                yield from self.pieces.pending(derivative(piece, name))
                if piece in self.definitions:
                    waiting.append(self.definitions[piece])

    def _named_links(self, operand: Tree) -> Iterator[Tree]:
        """The chain rule's factors from one defined symbol to the next, as from a loss to p, and p to z."""
        for name in self.definitions.keys() & set(subtrees(self.definitions.get(operand, operand))) - {PI}:
            yield derivative(operand, name)
            yield from self._named_links(name)

    @cached_property
    def _links(self) -> set[Shape]:
        """The named links that the target lacks."""
        links = (link for each in derivatives_in(self.start) for link in self._named_links(each[1]))
        parts = list(added_or_multiplied(self.target))
        # Where SymPy has flattened a product, the student may group its factors in any way.
        groups = (self.pieces.groups(each[1:]).values() for each in parts if is_a(each, MULTIPLY))
        return self.pieces.shapes(links).difference(self.pieces.shapes(parts), *groups)


def _by_sum_rule(term: Tree) -> list[Tree]:
    """The term, with the derivative of a sum as a sum of derivatives."""
    match [each for each in powers_in(term) if is_a(each, DERIVATIVE)]:
        case [(_, operand, name) as pending]:
            return [replaced(term, pending, derivative(each, name)) for each in summands(operand)]
    return [term]


def _sorted(tree: Tree) -> Tree:
    tree = mapped(_sorted, tree)
    return with_operands(tree, sorted(tree[1:], key=str)) if is_a(tree, ADD, MULTIPLY) else tree
