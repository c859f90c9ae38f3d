"""The author's side of a proof: two ends in SymPy become an `Identity`, and a question that asks for it."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import sympy as sp

from binclass.chains import trees
from binclass.chains.forms import outline
from binclass.chains.proofs import Equality, Identity, verify
from binclass.chains.trees import (
    SPECIAL,
    Notation,
    add,
    exp,
    is_a,
    log,
    minus,
    over,
    read_lines,
    subtract,
    times,
)
from binclass.chains.writing import ChainVariable, as_trees, calculated_lines
from binclass.checks.answers import Answers
from binclass.checks.plain import DERIVATIVE, PI, POWER, RAISE, SUM, Tree, as_tree
from binclass.checks.questions import Data, Judge, Mistake, NotAttempted, Question, Seen, declare
from binclass.checks.variants import Variant, Variants

CELL_FAILED = "the chain's cell failed"
# The seeds of the points at which lines are compared.
VISIBLE_SEEDS = (0, 1)
GRADING_SEEDS = (2, 3)


@dataclass(eq=False, kw_only=True)
class ProofQuestion(Question):
    make_identity: Callable[[], Identity]

    @property
    def identity(self) -> Identity:
        return self.make_identity()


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
    variable = variable or name
    followed = ChainVariable(variable)

    def read(answers: Answers) -> Data:
        try:
            lines = getattr(answers, variable)
        except NotAttempted as absent:
            advice = "If you wrote a chain, does its cell run without an error, and say"
            raise NotAttempted(f"{absent} {advice} `{variable} = chain(...)`?") from None
        if error := followed.error_since(lines):
            raise Mistake(
                CELL_FAILED,
                f"It stopped with `{error}`, so `{variable}` still holds an earlier chain. "
                "Correct the cell, and run it again.",
            )
        read = as_trees(lines, variable)
        return {"lines": read, "calculated": calculated_lines(answers, variable, len(read))}

    @cache
    def identity_for(variant: Variant | None) -> Identity:
        parts = {"left": left, "right": right, **notation}
        return identity(
            **{key: each(variant) if inspect.isfunction(each) else each for key, each in parts.items()}
        )

    def make_identity() -> Identity:
        return identity_for(variants and variants.current)

    make_identity()  # A false identity is refused at once. `course check` tries the other variants.
    question = ProofQuestion(
        name, title, read, hint=hint, revisit=revisit, is_checked_whole=True, make_identity=make_identity
    )
    declare(_judge(question, VISIBLE_SEEDS, weight=0))
    return declare(question)


def proof_holds(*questions: ProofQuestion, seeds: tuple[int, int] = GRADING_SEEDS) -> None:
    """Give these proofs their points. Call it in a homework's hidden module, or beside a lab's questions.

    `seeds` choose two more points at which every step must be true. Take one even and one odd, so that both
    halves of each range are tried.
    """
    for question in questions:
        declare(_judge(question, seeds, weight=1))


def _judge(question: ProofQuestion, seeds: tuple[int, int], *, weight: float) -> Judge:
    def holds(seen: Seen) -> None:
        verify(question.identity, getattr(seen, "lines", None), seeds, getattr(seen, "calculated", ()))

    return Judge(question, holds, weight)


# From SymPy to an `Identity`.

Functions = dict[str, Callable[[Tree], Tree]]
TRIAL_SEEDS = range(4)
INDEX, SIZE = "i", "N"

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
        notation = _notation(expressions, where, ranges or {}, per_row, outcome)
        statements = [read_lines(as_trees(pair, "ends"), notation) for pair in pairs]
        notation = _with_definitions(notation, where)
        _require_true(pairs, statements, notation)
    except Mistake as mistake:
        raise ValueError(f"The identity {left} = {right} cannot be checked. {mistake.hint}") from None
    except RecursionError:
        raise ValueError("A name in `where` is defined in terms of itself.") from None
    names = tuple(DERIVATIVE if each is sp.Derivative else str(each) for each in work_out)
    (first, second), *others = ((pair[0], pair[1]) for pair in statements)
    return Identity(notation, first, second, tuple(others), one_move, ask, names)


def _notation(
    expressions: list[sp.Basic],
    where: Mapping[sp.Basic, sp.Basic],
    ranges: Mapping[sp.Symbol, tuple[float, float]],
    per_row: Iterable[sp.Symbol],
    outcome: sp.Symbol | None,
) -> Notation:
    """Each name in `where` is listed, and does not have its meaning yet."""
    definitions = {name.name: 0 for name in where if isinstance(name, sp.Symbol)}
    own: Functions = {str(name): exp for name in where if str(name) not in definitions}
    bodies = [each.expr if isinstance(each, sp.Lambda) else each for each in expressions]
    used = [part for each in bodies for part in trees.subtrees(as_tree(each))]
    needs_more = any(part == PI or is_a(part, *FURTHER) for part in used if not _is_plain_power(part))
    size = SIZE if any(is_a(part, SUM) for part in used) else ""
    columns, outcome_name = tuple(map(str, per_row)), str(outcome or "")
    symbols = {symbol for each in expressions for symbol in each.free_symbols}
    signs = {each.name: (0, 2) for each in symbols if each.is_nonnegative}
    signs |= {each.name: (-2, 0) for each in symbols if each.is_nonpositive}
    if size and not columns:
        raise ValueError("Name the symbols that differ between the rows of a sum: `per_row=[x_i]`.")
    return Notation(
        numbers=tuple(sorted({each.name for each in symbols} - {*definitions, *columns, outcome_name, size})),
        columns=columns,
        outcome=outcome_name,
        size=size,
        definitions=definitions | ({PI: times(4, ("atan", 1))} if needs_more else {}),
        functions=own | HYPERBOLIC | (FURTHER if needs_more else {}),
        ranges=signs | {str(name): (float(low), float(high)) for name, (low, high) in ranges.items()},
    )


def _is_plain_power(tree: Tree) -> bool:
    """Such as x ** 1.5, or x ** (3 / 2) as it was typed."""
    return is_a(tree, RAISE) and not any(isinstance(each, str) for each in trees.subtrees(tree[2]))


def _with_definitions(notation: Notation, where: Mapping[sp.Basic, sp.Basic]) -> Notation:
    """Each meaning is read as a student's line is, so it may use any of the names."""
    definitions, functions = dict(notation.definitions), dict(notation.functions)
    for name, meaning in where.items():
        if isinstance(name, sp.Symbol):
            (definitions[name.name],) = read_lines(as_trees([meaning], name.name), notation)
        elif isinstance(meaning, sp.Lambda) and len(meaning.variables) == 1:
            argument = meaning.variables[0].name
            inside = replace(notation, numbers=(*notation.numbers, argument))
            (body,) = read_lines(as_trees([meaning.expr], str(name)), inside)
            functions[str(name)] = partial(trees.replaced, body, argument)
        else:
            raise ValueError(f"Define {name} in `where` with one argument, as `{name}: Lambda(x, ...)`.")
    return replace(notation, definitions=definitions, functions=functions)


def _require_true(
    pairs: list[tuple[sp.Expr, sp.Expr]], statements: list[list[Tree]], notation: Notation
) -> None:
    equality = Equality(notation, TRIAL_SEEDS)
    for (left, right), sides in zip(pairs, statements, strict=True):
        if outline(sides[0]) == outline(sides[1]):
            raise ValueError(
                f"Both ends are {right}. If SymPy has tidied one, write them inside `with as_written():`."
            )
        if fault := equality.first_false_step(sides):
            raise ValueError(
                f"{left} = {right} does not hold. {fault} If it holds only in a range, give `ranges=`."
            )
