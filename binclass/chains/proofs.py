"""Proof questions: an author's `Identity`, and whether a chain proves it with true steps and real work."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import product
from typing import Any

import sympy as sp

from binclass.chains.trees import (
    SPECIAL,
    TOO_LARGE,
    Equality,
    Notation,
    TooMuchWork,
    add,
    exp,
    is_a,
    log,
    minus,
    operands,
    order_of,
    outline,
    over,
    read_lines,
    replaced,
    subtract,
    subtrees,
    times,
)
from binclass.chains.working import Differentiating, Rearranging, Reducing, Rule
from binclass.chains.writing import ChainVariable, as_trees
from binclass.checks.plain import DERIVATIVE, PI, POWER, RAISE, SUM, Tree, as_tree
from binclass.checks.questions import Details, Judge, Mistake, Question, Seen, Undecided, declare
from binclass.checks.variants import Variant, Variants

# The seeds of the points at which lines are compared.
VISIBLE_SEEDS = (0, 1)
GRADING_SEEDS = (2, 3)

Sides = tuple[Tree, Tree]


@dataclass(frozen=True)
class Identity:
    notation: Notation
    left: Tree
    right: Tree
    rearranged: tuple[Sides, ...] = ()  # The same claim, put another way.
    one_move: bool = False  # The sides are so close that respelling one of them is the work.
    ask: str = ""  # A question for a student whose chain shows no work.
    work_out: tuple[str, ...] = ()  # Names and operations, of which one line must be free.

    @property
    def statements(self) -> list[Sides]:
        """Every pair of ends that a chain may have."""
        differences = [(subtract(self.left, self.right), 0), (subtract(self.right, self.left), 0)]
        return [(self.left, self.right), *self.rearranged, *differences]


@dataclass(eq=False, kw_only=True)
class ProofQuestion(Question):
    identity_for: Callable[[Variant | None], Identity]
    variants: Variants | None

    @property
    def identity(self) -> Identity:
        return self.identity_for(self.variants.current if self.variants else None)

    def require_proof(self, seeds: tuple[int, int], seen: Seen) -> None:
        verify(self.identity, getattr(seen, "lines", None), seeds, getattr(seen, "calculated", ()))


def proof_question(
    name: str,
    left: Any,
    right: Any,
    title: str = "",
    *,
    variable: str = "",
    hint: str = "",
    revisit: str = "",
    variants: Variants | None = None,
    **notation: Any,
) -> ProofQuestion:
    """Ask for a chain from `left` to `right`, in the notebook's `variable`, which is `name` unless given.

    `notation` takes `where`, `ranges` and the other options of `identity`.
    With `variants`, either end and any option may be a function of the student's variant.
    Whether a chain holds can be told without a model answer, so the visible check gives the whole verdict.
    `proof_holds` gives the points.
    """

    @cache
    def identity_for(variant: Variant | None) -> Identity:
        parts = {"left": left, "right": right, **notation}
        chosen = {key: each(variant) if inspect.isfunction(each) else each for key, each in parts.items()}
        return identity(**chosen)

    # A false identity is refused at once. `course check` tries the other variants.
    identity_for(variants and variants.current)
    details: Details = {"hint": hint, "revisit": revisit, "is_checked_whole": True}
    read = ChainVariable(variable or name).read
    question = ProofQuestion(name, title, read, identity_for=identity_for, variants=variants, **details)
    declare(Judge(question, partial(question.require_proof, VISIBLE_SEEDS), weight=0))
    return declare(question)


def proof_holds(*questions: ProofQuestion, seeds: tuple[int, int] = GRADING_SEEDS) -> None:
    """Give these proofs their points. Call it in a homework's hidden module, or beside a lab's questions.

    `seeds` choose two more points at which every step must be true. Take one even and one odd, so that both
    halves of each range are tried.
    """
    for question in questions:
        declare(Judge(question, partial(question.require_proof, seeds)))


# From SymPy to an `Identity`.

Functions = dict[str, Callable[[Tree], Tree]]
TRIAL_SEEDS = range(4)
SIZE = "N"

# Any proof may use these.
HYPERBOLIC: Functions = {
    "sinh": lambda u: over(subtract(exp(u), exp(minus(u))), 2),
    "cosh": lambda u: over(add(exp(u), exp(minus(u))), 2),
    "tanh": lambda u: over(("sinh", u), ("cosh", u)),
    "sech": lambda u: over(1, ("cosh", u)),
}
# A proof may use all of these, and pi, if its identity uses one of them.
FURTHER: Functions = {name: partial(lambda *call: call, name) for name in (*SPECIAL, RAISE)} | {
    "tan": lambda u: over(("sin", u), ("cos", u)),
    "cot": lambda u: over(("cos", u), ("sin", u)),
    "sec": lambda u: over(1, ("cos", u)),
    "csc": lambda u: over(1, ("sin", u)),
    "coth": lambda u: over(("cosh", u), ("sinh", u)),
    "csch": lambda u: over(1, ("sinh", u)),
    "asinh": lambda u: log(add(u, (POWER, add(1, (POWER, u, 2, 1)), 1, 2))),
    "atanh": lambda u: over(log(over(add(1, u), subtract(1, u))), 2),
    "erfc": lambda u: subtract(1, ("erf", u)),
}


def identity(
    left: sp.Expr,
    right: sp.Expr,
    *,
    where: Mapping[sp.Basic, sp.Basic] | None = None,
    ranges: Mapping[sp.Symbol, tuple[float, float]] | None = None,
    per_row: Iterable[sp.Symbol] = (),
    outcome: sp.Symbol | None = None,
    also: Iterable[tuple[sp.Expr, sp.Expr]] = (),
    one_move: bool = False,
    ask: str = "",
    work_out: Iterable[Any] = (),
) -> Identity:
    """The claim that `left` equals `right`. Raises `ValueError` if it is false, or cannot be checked."""
    where, pairs = where or {}, [(left, right), *also]
    expressions = [sp.sympify(each, strict=True) for each in (*sum(pairs, ()), *where.values())]
    try:
        notation = _notation(expressions, where, ranges or {}, tuple(map(str, per_row)), str(outcome or ""))
        ends, *others = (_true_ends(*pair, notation) for pair in pairs)
    except Mistake as mistake:
        raise ValueError(f"The identity {left} = {right} cannot be checked. {mistake.hint}") from None
    except RecursionError:
        raise ValueError("A name in `where` is defined in terms of itself.") from None
    names = tuple(DERIVATIVE if each is sp.Derivative else str(each) for each in work_out)
    return Identity(notation, *ends, tuple(others), one_move, ask, names)


def _notation(
    expressions: list[sp.Basic],
    where: Mapping[sp.Basic, sp.Basic],
    ranges: Mapping[sp.Symbol, tuple[float, float]],
    columns: tuple[str, ...],
    outcome: str,
) -> Notation:
    bodies = [each.expr if isinstance(each, sp.Lambda) else each for each in expressions]
    used = [part for each in bodies for part in subtrees(as_tree(each))]
    needs_more = any(part == PI or is_a(part, *FURTHER) for part in used if not _is_plain_power(part))
    size = SIZE if any(is_a(part, SUM) for part in used) else ""
    if size and not columns:
        raise ValueError("Name the symbols that differ between the rows of a sum: `per_row=[x_i]`.")
    symbols = {symbol for each in expressions for symbol in each.free_symbols}
    limits = {each.name: (0.0, 2.0) for each in symbols if each.is_nonnegative}
    limits |= {each.name: (-2, 0) for each in symbols if each.is_nonpositive}
    limits |= {str(name): (float(low), float(high)) for name, (low, high) in ranges.items()}
    # The names are listed first. Each meaning is then read as a student's line is, so it may use any of them.
    definitions: dict[str, Tree] = {name.name: 0 for name in where if isinstance(name, sp.Symbol)}
    functions = {str(name): exp for name in where if str(name) not in definitions} | HYPERBOLIC
    numbers = tuple(sorted({each.name for each in symbols} - {*definitions, *columns, outcome, size}))
    if needs_more:
        definitions[PI], functions = times(4, ("atan", 1)), functions | FURTHER
    notation = Notation(numbers, columns, outcome, size, definitions, functions, limits)
    for name, meaning in where.items():
        if isinstance(name, sp.Symbol):
            (definitions[name.name],) = read_lines(as_trees([meaning], name.name), notation)
        elif isinstance(meaning, sp.Lambda) and len(meaning.variables) == 1:
            inside = replace(notation, numbers=(*numbers, meaning.variables[0].name))
            (body,) = read_lines(as_trees([meaning.expr], str(name)), inside)
            functions[str(name)] = partial(replaced, body, inside.numbers[-1])
        else:
            raise ValueError(f"Define {name} in `where` with one argument, as `{name}: Lambda(x, ...)`.")
    return notation


def _is_plain_power(tree: Tree) -> bool:
    """Such as x ** 1.5, or x ** (3 / 2) as it was typed."""
    return is_a(tree, RAISE) and not any(isinstance(each, str) for each in subtrees(tree[2]))


def _true_ends(left: sp.Expr, right: sp.Expr, notation: Notation) -> Sides:
    first, second = read_lines(as_trees([left, right], "ends"), notation)
    if outline(first) == outline(second):
        advice = "If SymPy has tidied one, write them inside `with as_written():`."
        raise ValueError(f"Both ends are {right}. {advice}")
    if fault := Equality(notation, TRIAL_SEEDS).first_false_step([first, second]):
        advice = "If it holds only in a range, give `ranges=`."
        raise ValueError(f"{left} = {right} does not hold. {fault} {advice}")
    return first, second


# The verdict on a whole chain.

FALSE_STEP = "a step does not follow"
UNFINISHED = "chain does not join the two sides"
NO_WORK = "no working shown"
ONLY_NAMED = "a derivative is only named"
BY_SYMPY = "SymPy did the work"
UNCLEAR = "the working is unclear"
PART_CREDIT = 0.5
MAX_CORRECTED = 6  # The false lines of one chain that are searched for a slip.

# What a line can be to the identity.
LEFT, RIGHT, OTHER = "left", "right", "other"
# Who worked a line out.
STUDENT, EITHER, SYMPY = "student", "either", "SymPy"


def verify(identity: Identity, lines: Any, seeds: Iterable[int], calculated: Any = ()) -> None:
    """Raise the `Mistake` in these untrusted lines, testing at a point for each seed, or else `Undecided`.

    `calculated` has the places of the lines that SymPy worked out, or is None if only some unknown ones.
    """
    try:
        read = read_lines(lines, identity.notation)
    except Mistake as mistake:
        if _has_both_ends(identity, lines):
            raise Undecided(mistake.name, mistake.hint) from None
        raise
    places = calculated if isinstance(calculated, list | tuple) else range(len(read))
    # To SymPy, f(x).diff(x) is only a way to write a derivative. That need not be a calculation.
    authors = [
        STUDENT if at not in places else EITHER if calculated is None or order_of(line) else SYMPY
        for at, line in enumerate(read)
    ]
    try:
        equality, readings = Equality(identity.notation, seeds), list[_Reading]()
        for sides in identity.statements:
            readings.append(_Reading(identity, sides, read, authors, equality))
            if len(readings[-1].ends) == 2:
                break
        reading = max(readings, key=lambda each: len(each.ends))
        _require_true_and_joined(reading)
        _require_work(reading)
    except (TooMuchWork, RecursionError):
        hint = "A line has too many brackets, sums or derivatives inside one another for the check."
        raise Undecided(TOO_LARGE, hint) from None


def _has_both_ends(identity: Identity, lines: Any) -> bool:
    """Whether a chain that cannot be read whole has the identity's sides as its first and last lines."""
    with suppress(Mistake):
        if isinstance(lines, list) and lines:
            ends = set(map(outline, read_lines([lines[0], lines[-1]], identity.notation)))
            return any(ends == set(map(outline, sides)) for sides in identity.statements)
    return False


def _require_true_and_joined(reading: "_Reading") -> None:
    if fault := reading.equality.first_false_step(reading.lines):
        if reading.earns_half() or (corrected := reading.with_slips_corrected()).earns_half():
            raise Mistake(FALSE_STEP, fault, credit=PART_CREDIT)
        if len(corrected.ends) == 2 and (corrected.may_have_work() or corrected.has_unexplained_line()):
            raise Undecided(FALSE_STEP, f"{fault} The check cannot tell whether the rest earns half.")
        raise Mistake(FALSE_STEP, fault)
    if not reading.ends:
        hint = "No line is a side of this identity. Begin with one side, exactly as the question gives it."
        raise Mistake(UNFINISHED, hint)
    if len(reading.ends) == 1:
        missing = RIGHT if LEFT in reading.ends else LEFT
        hint = (
            f"Every step is true, but no line is the {missing}-hand side as the question gives it. "
            "Keep going, and make sure that the chain is inside `with as_written():`."
        )
        if reading.earns_half():
            raise Mistake(UNFINISHED, hint, credit=PART_CREDIT)
        raise (Undecided if reading.may_have_work() else Mistake)(UNFINISHED, hint)


def _require_work(reading: "_Reading") -> None:
    """Of a chain that is true and joins the two sides."""
    identity = reading.identity
    if reading.has_work():
        if not reading.is_worked_out():
            names = "` or `".join("Derivative" if each == DERIVATIVE else each for each in identity.work_out)
            hint = f"This earns half. Add a line between the two ends that has no `{names}` left in it."
            raise Mistake(ONLY_NAMED, hint, credit=PART_CREDIT)
        return
    ask = f"{identity.ask or 'What happens in that jump?'} Give that a line of its own"
    ask += ", typed by you inside `with as_written():`."
    if reading.may_have_work():
        opening = "Every line is true, but the check cannot tell whether one of them shows your own work."
        raise Undecided(UNCLEAR, f"{opening} {ask}")
    if reading.earns_half():
        opening = "The first derivative is there, but the chain then jumps to the other side"
        raise Mistake(NO_WORK, f"{opening}, so it earns half. {ask}", credit=PART_CREDIT)
    if any(map(reading.is_work, reading.candidates)):
        opening = "A line that comes from `diff`, `doit`, `simplify` or their relatives earns nothing."
        raise Mistake(BY_SYMPY, f"{opening} {ask}")
    opening = "Every line is true, but the chain jumps from one side of the identity to the other"
    raise Mistake(NO_WORK, f"{opening}, so it earns nothing. {reading.rule.advice} {ask}")


@dataclass
class _Reading:
    """A chain, read as a proof of one statement of the identity."""

    identity: Identity
    sides: Sides
    lines: list[Tree]
    authors: Sequence[str]
    equality: Equality

    def __post_init__(self) -> None:
        authored = list(zip(self.lines, self.authors, strict=True))
        self.by_hand = {line for line, author in authored if author == STUDENT}
        self.maybe_by_hand = {line for line, author in authored if author != SYMPY}
        self.true_lines = [line for line in self.lines if self.equality.equal(self.sides[0], line)]
        self.false_lines = [line for line in self.lines if line not in self.true_lines]
        self.rule = self._rule()
        self.is_work, self._may_be_work = cache(self.rule.is_work), cache(self.rule.may_be_work)
        self.roles = list(map(self._side_of, self.true_lines))
        self.ends = set(self.roles) - {OTHER}

    def has_work(self) -> bool:
        return any(self.is_work(line) for line in self.candidates if line in self.by_hand)

    def may_have_work(self) -> bool:
        return any(self._may_be_work(line) for line in self.candidates if line in self.maybe_by_hand)

    def earns_half(self) -> bool:
        return bool(self.ends) and (
            self.has_work()
            or any(map(self.rule.is_half_way, self.by_hand.intersection(self.candidates)))
            or any(map(self.rule.shows_a_link, self.by_hand.intersection(self.false_lines)))
        )

    def is_worked_out(self) -> bool:
        """Whether a line that is no copy of a side is free of all that is to be worked out."""
        names, sides = self.identity.work_out, set(map(outline, self.sides))
        return not names or any(
            outline(line) not in sides or self.is_work(line)
            for line in self.by_hand
            if not any(part in names or is_a(part, *names) for part in subtrees(line))
        )

    def has_unexplained_line(self) -> bool:
        """Whether a false line, which is more than a number, might be an attempt at the work."""
        lines = self.maybe_by_hand.intersection(self.false_lines)
        return any(isinstance(part, str) for line in lines for part in subtrees(line))

    def with_slips_corrected(self) -> "_Reading":
        searched = self.false_lines[:MAX_CORRECTED]
        mended = {line: self.equality.slip_in(line, self.sides[0])[0] for line in searched}
        return replace(self, lines=[mended.get(line, line) for line in self.lines])

    @cached_property
    def candidates(self) -> list[Tree]:
        """The true lines that could be the work. If both sides are there, that lies between them."""
        if len(self.ends) < 2:
            sides = set(map(outline, self.sides))
            return [line for line in self.true_lines if outline(line) not in sides]
        return [
            line
            for at, line in enumerate(self.true_lines)
            if {(LEFT, RIGHT), (RIGHT, LEFT)}.intersection(product(self.roles[:at], self.roles[at + 1 :]))
            # The chain rule's factors, side by side, may already be the other side.
            or self.rule.shows_a_link(line)
        ]

    def _rule(self) -> Rule:
        identity, notation, lines = self.identity, self.identity.notation, self.true_lines
        is_difference = self.sides in identity.statements[-2:]
        sides = sorted(identity.statements[0] if is_difference else self.sides, key=order_of, reverse=True)
        if order_of(sides[0]) and not order_of(sides[1]):
            sign = is_difference * (1 if self.sides[0] == subtract(*sides) else -1)
            return Differentiating(notation, sides, lines, sign=sign, is_strict=bool(identity.work_out))
        sides = sorted(self.sides, key=lambda side: not operands(notation.written_out(side)))
        if operands(notation.written_out(sides[1])):
            return Rearranging(notation, sides, one_move=identity.one_move)
        return Reducing(notation, sides, lines, one_move=identity.one_move)

    def _side_of(self, line: Tree) -> str:
        named, written_out = {LEFT: self.sides[0], RIGHT: self.sides[1]}, self.identity.notation.written_out
        for role, side in named.items():
            if outline(line) == outline(side):
                return role
        for role, side in named.items():
            is_written_out = outline(written_out(line)) == outline(written_out(side))
            if self.rule.resembles(line, side) and (is_written_out or not self._may_be_work(line)):
                return role
        return OTHER
