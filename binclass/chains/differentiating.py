"""The rule for an identity with a derivative: a line is work if it shows a result of differentiating.

A line that only rewrites what is under the derivative sign is not work. Nor is the target, tidied, multiplied
out or with its pieces respelled, unless it displays something that only differentiating produces: the
derivative of one term, or the inner derivative of the chain rule. Any other true line counts as work.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from binclass.chains import trees
from binclass.chains.forms import Form, outline, summands
from binclass.chains.pieces import ZERO, Pieces, Shape, added_or_multiplied, powers_in
from binclass.chains.trees import ADD, DERIVATIVE, EXP, POWER, SUM, Tree, derivative, is_a, order_of, times
from binclass.chains.values import Notation

Size = tuple[str, ...]  # Equal for two terms when their values are.


class Differentiating:
    advice = (
        "No line shows the result of differentiating: each is the derivative, not yet worked out, or the "
        "other side in a new spelling."
    )

    def __init__(self, notation: Notation, start: Tree, target: Tree, lines: Sequence[Tree]) -> None:
        """`start` is the side with the derivative, and `lines` are the chain's true lines."""
        self._size = notation.size
        definitions = {name: self._one_row(tree) for name, tree in notation.definitions.items()}
        self.notation = replace(notation, definitions=definitions)
        self.pieces, self.form = Pieces(self.notation), Form(self.notation, spelling=False)
        self.start, self.target = self._one_row(start), self._one_row(target)
        self.lines = [self._one_row(line) for line in lines]
        self.derivatives = {each for line in (self.start, *self.lines) for each in _derivatives_in(line)}

    def resembles(self, line: Tree, side: Tree) -> bool:
        return self.form(self._one_row(line)) == self.form(self._one_row(side))

    def is_work(self, line: Tree) -> bool:
        line = self._one_row(line)
        if self._only_names_derivatives(line):
            given = {outline(each[1]) for each in _derivatives_in(self.start)}
            is_rewritten = any(outline(each[1]) not in given for each in _derivatives_in(line))
            return is_rewritten and self._gives_the_target_at_once(line)
        respelled = self.pieces.respelled(line, {**self.pieces.of_side(self.target), (): 1})
        if self.form(self.target) not in (self.form(line), self.form(respelled)):
            return True
        if outline(line) == outline(self.target):
            # Where differentiating gives the target itself, all that can be asked is that it is not copied.
            inside = set(map(_sorted, added_or_multiplied(line)))
            is_copy = sum(_sorted(each) in inside for each in self.lines) > 1
            if not is_copy and self._gives_the_target_at_once(self.start):
                return True
        return self._shows_a_term(line) or self._shows_an_inner_derivative(line)

    def is_half_way(self, line: Tree) -> bool:
        """Whether the line has worked out the first of two derivatives."""
        pending = [each for each in _derivatives_in(line) if not self.pieces.is_linear(*each[1:])]
        return 0 < max(map(order_of, pending), default=0) < order_of(self.start)

    def _only_names_derivatives(self, line: Tree) -> bool:
        """Whether the line is the start, or has only plain symbols outside its derivative signs."""
        if self.form(line) == self.form(self.start):
            return True
        if all(self.pieces.is_linear(*each[1:]) for each in _derivatives_in(line)):
            return False
        atoms = [self.form.atoms[atom] for product, _ in self.form.terms(line) for atom, _ in product]
        return all(isinstance(atom, str) or is_a(atom, DERIVATIVE) for atom in atoms)

    def _gives_the_target_at_once(self, line: Tree) -> bool:
        """Whether the sum rule alone, or the chain rule alone, turns this line into the target."""
        terms = self._terms(self._term_by_term(line))
        if len(terms) > 1:
            sizes = set(map(self.pieces.rounded, terms))
            return any(sizes == set(map(self.pieces.rounded, each)) for each in self._openings(self.target))
        pending = [each for term in terms for each in _derivatives_in(term)]
        if len(pending) != 1 or (links := self._links(*pending[0][1:])) is None:
            return False
        split = [part for each in powers_in(self.target) for part in _split_exp(each)]
        return links <= {
            shape for _, shape in self.pieces.groups([each for each in split if self.pieces.shape(each)])
        }

    def _term_by_term(self, line: Tree) -> Iterator[Tree]:
        for term in summands(line):
            items = powers_in(term)
            pending = [each for each in items if is_a(each, DERIVATIVE)]
            if len(pending) != 1:
                yield term
                continue
            items.remove(pending[0])
            for inner in summands(pending[0][1]):
                yield times(*items, derivative(inner, pending[0][2]))

    def _links(self, tree: Tree, name: str) -> set[Shape] | None:
        """The factors that the chain rule gives, or None if another rule is needed too."""
        tree, links = self.notation.written_out(tree), set[Shape]()
        while trees.operands(tree):
            inner = [
                each for each in trees.operands(tree) if self.pieces.sample(derivative(each, name)) != ZERO
            ]
            if len(inner) != 1 or is_a(tree, DERIVATIVE):
                return None
            links.add(self.pieces.shape(trees.over(derivative(tree, name), derivative(inner[0], name))))
            tree = inner[0]
        return links - {()}

    def _shows_a_term(self, line: Tree) -> bool:
        """Whether the line has the derivative of one term of a sum, and the target does not."""
        wanted = {
            self.pieces.shape(derivative(term, name))
            for _, operand, name in self.derivatives
            for term in self._defined_terms(operand)
        }
        new, old = (
            {self.pieces.shape(term) for terms in self._openings(each) for term in terms}
            for each in (line, self.target)
        )
        return bool((wanted & new) - old - {(), self.pieces.shape(self.target)})

    def _shows_an_inner_derivative(self, line: Tree) -> bool:
        """Whether a term has the derivative of something inside as a factor, and the target does not."""
        has_target = outline(self.target) in map(outline, added_or_multiplied(line))
        if has_target and len(powers_in(self.target)) > 1 and self.form(line) == self.form(self.target):
            return False  # In target * u / u, some of the factors may equal an inner derivative by chance.
        first = {self.pieces.shape(each[1]) for each in self.derivatives if is_a(each[1], DERIVATIVE)}
        inner = {
            self.pieces.shape(derivative(piece, name))
            for _, operand, name in self.derivatives
            for piece in self._inside(operand)
            if not self.pieces.is_linear(piece, name)
        } - {self.pieces.shape(self.target)}
        new, old = self._openings(line), self._openings(self.target)
        return bool(
            self._multiples(new, inner) - self._multiples(old, inner)
            or self._multiples(new[:1], inner | first) - self._multiples(old[:1], inner | first)
        )

    def _multiples(self, openings: list[list[Tree]], shapes: set[Shape]) -> set[tuple[Shape, Size]]:
        """Each of these shapes that is some, but not all, of the factors of a term, with that term's size."""
        found = set()
        for term in (term for terms in openings for term in terms):
            items = [part for each in self.pieces.varying_factors(term) for part in _split_power(each)]
            size = (
                () if self.pieces.shape(term) == self.pieces.shape(self.target) else self.pieces.rounded(term)
            )
            found |= {
                (shape, size)
                for _, shape in self.pieces.groups(items)
                if shape in shapes - {(), self.pieces.shape(term)}
            }
        return found

    def _inside(self, operand: Tree) -> Iterator[Tree]:
        """The pieces of an operand. A function is written out only if it is the whole operand."""
        if is_a(operand, DERIVATIVE):
            return
        if (meaning := self.notation.meaning(operand)) is not None and isinstance(operand, tuple):
            operand = meaning
        waiting = [operand]
        while waiting:
            for piece in trees.subtrees(waiting.pop()):
                yield piece
                if isinstance(piece, str) and piece in self.notation.definitions:
                    waiting.append(self.notation.definitions[piece])

    def _defined_terms(self, tree: Tree) -> Iterator[Tree]:
        for term in summands(tree):
            match [each for each in powers_in(term) if self.pieces.shape(each)]:
                case [str(name)] if name in self.notation.definitions:
                    yield from self._defined_terms(self.notation.definitions[name])
                case _:
                    yield term

    def _openings(self, line: Tree) -> list[list[Tree]]:
        """The line's terms as they stand, and then with each bracket in turn multiplied out."""
        terms = self._terms(summands(line))
        openings = [terms]
        terms = terms + [each for each in summands(line) if self.pieces.sample(each) == ZERO]
        for place, term in enumerate(terms):
            items = powers_in(term)
            for at, bracket in enumerate(items):
                if is_a(bracket, ADD):
                    opened = [times(*items[:at], each, *items[at + 1 :]) for each in summands(bracket)]
                    openings.append(self._terms([*terms[:place], *opened, *terms[place + 1 :]]))
        return openings

    def _terms(self, terms: Iterable[Tree]) -> list[Tree]:
        """Without those that are 0, and without pairs that cancel."""
        kept: dict[Size, list[Tree]] = {}
        for term in terms:
            if opposites := kept.get(self.pieces.rounded(trees.minus(term))):
                opposites.pop()
            elif self.pieces.sample(term) != ZERO:
                kept.setdefault(self.pieces.rounded(term), []).append(term)
        return [term for same in kept.values() for term in same]

    def _one_row(self, tree: Tree) -> Tree:
        """The tree for a sample of one observation, where a sum or a mean is just its term."""
        if is_a(tree, SUM):
            return self._one_row(tree[1])
        if tree == self._size:
            return 1
        return trees.with_operands(tree, [self._one_row(each) for each in trees.operands(tree)])


def _derivatives_in(tree: Tree) -> list[Tree]:
    return [each for each in trees.subtrees(tree) if is_a(each, DERIVATIVE)]


def _split_power(factor: Tree) -> list[Tree]:
    """u**3 as u and u**2, which is enough to find one u in it."""
    if is_a(factor, POWER) and factor[2] > 1 and factor[3] == 1:
        return [factor[1], (POWER, factor[1], factor[2] - 1, 1)]
    return [factor]


def _split_exp(factor: Tree) -> list[Tree]:
    return [trees.exp(each) for each in summands(factor[1])] if is_a(factor, EXP) else [factor]


def _sorted(tree: Tree) -> Tree:
    inner = [_sorted(each) for each in trees.operands(tree)]
    return trees.with_operands(tree, sorted(inner, key=str) if is_a(tree, ADD, trees.MULTIPLY) else inner)
