"""Whether a chain proves an identity: every step is true, and real work lies between the two sides."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial
from typing import Any

from binclass.chains.differentiating import Differentiating
from binclass.chains.false_steps import Comparison
from binclass.chains.forms import outline
from binclass.chains.pieces import Pieces
from binclass.chains.rearranging import Rearranging
from binclass.chains.trees import TOO_LARGE, Tree, add, order_of, read_lines, subtract, times
from binclass.chains.values import Notation, TooMuchWork
from binclass.checks import Mistake

FALSE_STEP = "a step does not follow"
UNFINISHED = "chain does not join the two sides"
NO_WORK = "no working shown"
PART_CREDIT = 0.5
MAX_CORRECTED = 6  # The false lines of one chain that are searched for a slip.

# What a line can be to the identity.
LEFT, RIGHT, WORK, OTHER = "left", "right", "work", "other"

Values = list[Decimal] | None
Sides = tuple[Tree, Tree]


@dataclass(frozen=True)
class Identity:
    notation: Notation
    left: Tree
    right: Tree
    rearranged: tuple[Sides, ...] = ()  # The same claim, put another way.
    one_move: bool = False  # The sides are so close that respelling one of them is the work.
    product_rule: tuple[Tree, Tree] | None = None  # Has no effect: that rule's result is always recognised.
    ask: str = ""  # A question for a student whose chain shows no work.

    @property
    def statements(self) -> list[Sides]:
        """Every pair of ends that a chain may have."""
        differences = [(subtract(self.left, self.right), 0), (subtract(self.right, self.left), 0)]
        return [(self.left, self.right), *self.rearranged, *differences]


def verify(identity: Identity, lines: Any, seeds: Iterable[int]) -> None:
    """Raise the `Mistake` in these untrusted lines, if there is one, testing at a point for each seed."""
    try:
        _verify(identity, read_as_typed(lines, identity.notation), Comparison(identity.notation, seeds))
    except (TooMuchWork, RecursionError):
        hint = "A line has too many brackets, sums or derivatives inside one another."
        raise Mistake(TOO_LARGE, hint) from None


def read_as_typed(lines: Any, notation: Notation) -> list[Tree]:
    """Trees from untrusted JSON, in which a function keeps its name."""
    calls = {name: partial(lambda *call: call, name) for name in notation.functions}
    return read_lines(lines, notation.names, calls)


def _verify(identity: Identity, lines: list[Tree], comparison: Comparison) -> None:
    readings = []
    for sides in identity.statements:
        readings.append(_Reading(identity, sides, lines, comparison))
        if len(readings[-1].ends) == 2:
            break
    reading = max(readings, key=lambda each: len(each.ends))
    if fault := comparison.first_false_step(lines):
        has_work = reading.earns_half() or reading.with_slips_corrected().earns_half()
        raise Mistake(FALSE_STEP, fault, credit=PART_CREDIT if has_work else 0.0)
    if len(reading.ends) < 2:
        raise Mistake(UNFINISHED, _what_is_missing(reading.ends), credit=PART_CREDIT * reading.earns_half())
    if not reading.has_work():
        is_half_way = reading.earns_half()
        opening = (
            "The first derivative is there, but the chain then jumps to the other side, so it earns half."
            if is_half_way
            else "Every line is true, but the chain jumps from one side of the identity to the other, so it "
            f"earns nothing. {reading.rule.advice}"
        )
        ask = identity.ask or "What happens in that jump?"
        hint = f"{opening} {ask} Give that a line of its own, inside `with as_written():`."
        raise Mistake(NO_WORK, hint, credit=PART_CREDIT * is_half_way)


class _Reading:
    """A chain, read as a proof of one statement of the identity."""

    def __init__(self, identity: Identity, sides: Sides, lines: list[Tree], comparison: Comparison) -> None:
        self.identity, self.sides, self.lines, self.comparison = identity, sides, lines, comparison
        self.true_lines = [line for line in lines if comparison.equal(sides[0], line)]
        self._choose_rule()
        self._is_work = cache(lambda line: self.rule.is_work(self._for_rule(line)))
        self.roles = [self._side_of(line) for line in self.true_lines]
        self.ends = set(self.roles) - {OTHER}

    def has_work(self) -> bool:
        """Whether a line is work. If both sides are there, it must lie between them."""
        return any(map(self._is_work, self._candidates()))

    def earns_half(self) -> bool:
        return self.has_work() or any(
            self.rule.is_half_way(self._for_rule(each)) for each in self._candidates()
        )

    def with_slips_corrected(self) -> "_Reading":
        false = [line for line in self.lines if line not in self.true_lines][:MAX_CORRECTED]
        corrected = {line: self.comparison.corrected(line, self.sides[0]) for line in false}
        lines = [corrected.get(line, line) for line in self.lines]
        return _Reading(self.identity, self.sides, lines, self.comparison)

    def _choose_rule(self) -> None:
        identity, sides = self.identity, self.sides
        self._moved: list[Tree] = []
        self._sign = 1
        if sides in identity.statements[-2:] and bool(order_of(identity.left)) != bool(
            order_of(identity.right)
        ):
            # A proof that derivative - target is 0 is judged with the target added back to each line.
            sides = (identity.left, identity.right)
            start, target = sorted(sides, key=order_of, reverse=True)
            self._moved, self._sign = [target], 1 if self.sides[0] == subtract(start, target) else -1
        start, target = sorted(sides, key=order_of, reverse=True)
        self.rule: Differentiating | Rearranging
        if order_of(start) and not order_of(target):
            self.rule = Differentiating(
                identity.notation, start, target, [*map(self._for_rule, self.true_lines)]
            )
        else:
            self.rule = Rearranging(Pieces(identity.notation), sides, one_move=identity.one_move)

    def _for_rule(self, line: Tree) -> Tree:
        return add(times(self._sign, line), *self._moved) if self._moved else line

    def _side_of(self, line: Tree) -> str:
        named = list(zip((LEFT, RIGHT), self.sides, strict=True))
        for role, side in named:
            if outline(line) == outline(side):
                return role
        for role, side in named:
            if self.rule.resembles(line, side) and (
                self._is_written_out(line, side) or not self._is_work(line)
            ):
                return role
        return OTHER

    def _is_written_out(self, line: Tree, side: Tree) -> bool:
        first, second = (outline(self.identity.notation.written_out(each)) for each in (line, side))
        return first == second

    def _candidates(self) -> list[Tree]:
        if len(self.ends) < 2:
            sides = set(map(outline, self.sides))
            return [line for line in self.true_lines if outline(line) not in sides] if self.ends else []
        return [
            line
            for at, line in enumerate(self.true_lines)
            if any(
                first in self.roles[:at] and last in self.roles[at + 1 :]
                for first, last in [(LEFT, RIGHT), (RIGHT, LEFT)]
            )
        ]


def _what_is_missing(ends: set[str]) -> str:
    if not ends:
        return "No line is a side of this identity. Begin with one side, exactly as the question gives it."
    missing = RIGHT if LEFT in ends else LEFT
    return (
        f"Every step is true, but no line is the {missing}-hand side as the question gives it. "
        "Keep going, and make sure that the chain is inside `with as_written():`."
    )
