"""The author's side of a chain: an identity in SymPy becomes an `Identity`."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

import sympy as sp

from binclass.chains import trees
from binclass.chains.false_steps import Comparison
from binclass.chains.forms import outline
from binclass.chains.proofs import Identity, read_as_typed
from binclass.chains.trees import (
    PI,
    POWER,
    RAISE,
    SUM,
    Tree,
    add,
    exp,
    is_a,
    log,
    minus,
    over,
    subtract,
    times,
)
from binclass.chains.values import SPECIAL, Notation
from binclass.chains.writing import as_tree
from binclass.checks import Mistake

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
) -> Identity:
    """The claim that `left` equals `right`. Raises `ValueError` if it is false, or cannot be checked."""
    where, pairs = where or {}, [(left, right), *also]
    expressions = [sp.sympify(each, strict=True) for each in (*sum(pairs, ()), *where.values())]
    try:
        notation = _notation(expressions, where, ranges or {}, per_row, outcome)
        statements = [tuple(read_as_typed([*map(as_tree, pair)], notation)) for pair in pairs]
        bodies = [notation.functions[str(name)](1) for name in where if str(name) in notation.functions]
        read_as_typed([*notation.definitions.values(), *bodies], notation)
        _require_true(pairs, statements, notation)
    except Mistake as mistake:
        raise ValueError(f"The identity {left} = {right} cannot be checked. {mistake.hint}") from None
    except RecursionError:
        raise ValueError("A name in `where` is defined in terms of itself.") from None
    return Identity(notation, *statements[0], tuple(statements[1:]), one_move, ask=ask)  # type: ignore


def _notation(
    expressions: list[sp.Basic],
    where: Mapping[sp.Basic, sp.Basic],
    ranges: Mapping[sp.Symbol, tuple[float, float]],
    per_row: Iterable[sp.Symbol],
    outcome: sp.Symbol | None,
) -> Notation:
    definitions = {
        name.name: as_tree(meaning) for name, meaning in where.items() if isinstance(name, sp.Symbol)
    }
    own = {
        str(name): _function(name, meaning) for name, meaning in where.items() if str(name) not in definitions
    }
    bodies = [each.expr if isinstance(each, sp.Lambda) else each for each in expressions]
    used = [part for each in bodies for part in trees.subtrees(as_tree(each))]
    needs_more = any(part == PI or is_a(part, *FURTHER) for part in used)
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
        functions=own
        | {
            name: each
            for name, each in (HYPERBOLIC | (FURTHER if needs_more else {})).items()
            if name not in own
        },
        ranges=signs | {str(name): (float(low), float(high)) for name, (low, high) in ranges.items()},
    )


def _function(name: sp.Basic, meaning: sp.Basic) -> Callable[[Tree], Tree]:
    if not isinstance(meaning, sp.Lambda) or len(meaning.variables) != 1:
        raise ValueError(f"Define {name} in `where` with one argument, as `{name}: Lambda(x, ...)`.")
    return partial(trees.replaced, as_tree(meaning.expr), meaning.variables[0].name)


def _require_true(pairs: list[tuple[sp.Expr, sp.Expr]], statements: list[tuple], notation: Notation) -> None:
    comparison = Comparison(notation, TRIAL_SEEDS)
    for (left, right), sides in zip(pairs, statements, strict=True):
        if outline(sides[0]) == outline(sides[1]):
            raise ValueError(
                f"Both ends are {right}. If SymPy has tidied one, write them inside `with as_written():`."
            )
        if fault := comparison.first_false_step(list(sides)):
            raise ValueError(
                f"{left} = {right} does not hold. {fault} If it holds only in a range, give `ranges=`."
            )
