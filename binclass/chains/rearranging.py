"""The rule for an identity with no derivative to work out: a line is work unless it only restates one side.

A line restates a side if it is a copy (the same after tidying, or multiplied out), or if it respells some of
the side's pieces. Either is work after all when it leads towards the other side.
"""

from functools import cached_property

from binclass.chains import trees
from binclass.chains.forms import Form, factors, outline
from binclass.chains.pieces import Pieces, Shape, added_or_multiplied
from binclass.chains.trees import ADD, MULTIPLY, POWER, Tree, is_a, subtrees, times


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

    def is_half_way(self, line: Tree) -> bool:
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
