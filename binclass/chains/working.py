"""Whether a line of a chain is real work, or only restates one side of the identity."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from binclass.chains import trees
from binclass.chains.forms import (
    ZERO,
    Form,
    Pieces,
    Shape,
    added_or_multiplied,
    factors,
    outline,
    powers_in,
    summands,
)
from binclass.chains.trees import (
    Notation,
    derivative,
    exp,
    is_a,
    operands,
    order_of,
    over,
    subtrees,
    times,
    with_operands,
)
from binclass.checks.plain import ADD, DERIVATIVE, EXP, LOG, MULTIPLY, PI, POWER, SUM, Tree

# The rule for an identity with no derivative to work out: a line is work unless it only restates one side.
# A line restates a side if it is a copy (the same after tidying, or multiplied out), or if it respells some
# of the side's pieces. Either is work after all when it leads towards the other side.


class Rearranging:
    advice = (
        "Writing out a definition, reordering, multiplying by 1, adding 0 or respelling a piece leaves a "
        "side as it was."
    )

    def __init__(self, pieces: Pieces, sides: tuple[Tree, Tree], *, one_move: bool) -> None:
        self.pieces, self.sides, self.one_move = pieces, sides, one_move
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

    def may_be_work(self, line: Tree) -> bool:
        """Whether the line is work, or only a person can tell."""
        return self.is_work(line)

    def is_half_way(self, line: Tree) -> bool:
        return False

    def shows_a_link(self, line: Tree) -> bool:
        return False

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


class Reducing(Rearranging):
    """The rule where one side is a bare symbol or number, as in g(F(z)) = z.

    Every true line is a spelling of that side, so a line of work must also rest on a piece of the long one.
    """

    def __init__(
        self, pieces: Pieces, long: Tree, bare: Tree, lines: Sequence[Tree], *, one_move: bool
    ) -> None:
        super().__init__(pieces, (long, bare), one_move=one_move)
        self.long, self.bare, self.lines = long, bare, lines
        self.written_out, shape = self.notation.written_out, pieces.shape
        plain = {(POWER, name, power, 1) for name in self.notation.numbers for power in (-1, 1, 2, 3)}
        self.long_pieces = pieces.of_side(long).keys() - set(map(shape, plain))
        # Its terms, arguments and bases. Many an identity has exp(z), so that does not tell this one apart.
        parts = subtrees(self.written_out(long))
        inside = {each for part in parts if not is_a(part, MULTIPLY) for each in operands(part)}
        common = {exp(times(sign, name)) for name in self.notation.numbers for sign in (1, -1)}
        self.own_pieces = self.long_pieces & set(map(shape, inside)) - set(map(shape, common))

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
        is_copy = outline(self.written_out(self.long)) in map(outline, subtrees(self.written_out(line)))
        spelled_out = (each for each in subtrees(line) if operands(each) and self.written_out(each) == each)
        return not is_copy and any(self.pieces.shape(each) in self.own_pieces for each in spelled_out)

    def _pieces_used(self, line: Tree) -> set[Shape]:
        """Those of the long side on which the line's value depends."""
        line, shape = self.written_out(line), self.pieces.shape
        parts = (each for each in set(subtrees(line)) if shape(each) in self.long_pieces)
        return {shape(each) for each in parts if self.pieces.depends_on(line, each)}

    def _is_the_long_side(self, tree: Tree) -> bool:
        """With its outermost function still closed."""
        return is_a(tree, *self.long[:1]) and self.written_out(tree) == self.written_out(self.long)

    def _holds_the_answer(self, line: Tree) -> bool:
        """Whether the bare symbol stands outside the line's functions, and these come to nothing."""
        twice = times(2, self.bare)

        def doubled(tree: Tree) -> Tree:
            if is_a(tree, ADD, MULTIPLY, POWER):
                return with_operands(tree, [*map(doubled, operands(tree))])
            return twice if tree == self.bare else tree

        is_inside_too = isinstance(self.bare, str) and doubled(line) != trees.replaced(line, self.bare, twice)
        return is_inside_too and self.pieces.rounded(doubled(line)) == self.pieces.rounded(twice)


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
