"""The terms and factors that the sum, product and chain rules give, known by their values."""

from collections.abc import Iterator

from binclass.chains import trees
from binclass.chains.forms import summands
from binclass.chains.pieces import ZERO, Pieces, Shape, powers_in
from binclass.chains.trees import DERIVATIVE, Tree, derivative, is_a, over, times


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
