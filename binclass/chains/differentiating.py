"""The rule for an identity with a derivative: a line is work if it shows a result of differentiating.

A line that only rewrites what is under the derivative sign is not work. Nor is the target, tidied, multiplied
out or with its pieces respelled, unless it displays something that only differentiating produces: a term of
the sum or product rule, or the inner derivative of the chain rule. Any other true line counts as work.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from binclass.chains import trees
from binclass.chains.derivative_rules import DerivativeRules, derivatives_in
from binclass.chains.forms import Form, outline, summands
from binclass.chains.pieces import Pieces, Shape, added_or_multiplied, powers_in
from binclass.chains.trees import ADD, DERIVATIVE, EXP, LOG, MULTIPLY, POWER, SUM, Tree, is_a, order_of
from binclass.chains.values import Notation


class Differentiating:
    advice = (
        "No line shows the result of differentiating: each is the derivative, not yet worked out, or the "
        "other side in a new spelling."
    )

    def __init__(self, notation: Notation, start: Tree, target: Tree, lines: Sequence[Tree]) -> None:
        """`start` is the side with the derivative, and `lines` are the chain's true lines."""
        self._size = notation.size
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
            return is_rewritten and self._gives_the_target_at_once(line)
        if not self._restates_the_target(line):
            return True
        if outline(line) == outline(self.target):
            # Where differentiating gives the target itself, all that can be asked is that it is not copied.
            inside = set(map(_sorted, added_or_multiplied(line)))
            is_copy = sum(_sorted(each) in inside for each in self.lines) > 1
            if not is_copy and self._gives_the_target_at_once(self.start):
                return True
        return self._shows_a_rule(line)

    def is_half_way(self, line: Tree) -> bool:
        """Whether the line has worked out the first of two derivatives."""
        return 0 < max(map(order_of, self._pending(line)), default=0) < order_of(self.start)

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
