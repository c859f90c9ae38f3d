"""The one way to say "the right value, or else one of these slips"."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain, combinations
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binclass.checks.plain import Formula, at_shared_points, from_plain, is_sympy, to_plain
from binclass.checks.questions import Mistake, Undecided

# Setting an answer beside the right value, entry by entry, whatever containers the two come in.

Labels = list[Any] | None
# What statsmodels, its formulas, R and Stata call it.
INTERCEPT_NAMES = {"const", "constant", "intercept", "(intercept)", "cons"}


class DoesNotAlign(Exception):
    """The shapes or the labels differ. The message ends a sentence that starts with the answer's name."""


class Grid(NamedTuple):
    """A value's entries, with the labels of each axis. An axis that is only numbered 0, 1, 2 has them too."""

    cells: np.ndarray
    labels: tuple[Labels, ...]

    @classmethod
    def of(cls, value: Any) -> "Grid":
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            return cls(np.asarray(value, dtype=float), (None,) * value.ndim)
        if isinstance(value, list) and all(type(entry) is float for entry in value):
            return cls(np.array(value), (None,))
        value = from_plain(to_plain(value))
        if isinstance(value, pd.DataFrame):
            return cls(_cells(value.to_numpy(dtype=object)), (list(value.index), list(value.columns)))
        if isinstance(value, pd.Series | Mapping):
            items = list(value.items())
            return cls(_cells(_vector([entry for _, entry in items])), ([label for label, _ in items],))
        cells = _cells(_nested(sorted(value, key=str) if isinstance(value, Set) else value))
        return cls(cells, (None,) * cells.ndim)

    def squeezed(self) -> "Grid":
        kept = [labels for labels, size in zip(self.labels, self.cells.shape, strict=True) if size != 1]
        return Grid(self.cells.squeeze(), tuple(kept))


class Aligned(NamedTuple):
    """The entries of an answer and of the right value, in one shape and order."""

    given: np.ndarray
    right: np.ndarray
    labels: tuple[Labels, ...]  # Of each axis, where both values have the same ones.
    class_names: dict[int, list[str]]  # By axis, the student's own names for the labels 0 and 1.


def label_key(label: Any) -> str:
    """Equal for labels that differ only in case, in spaces for underscores, or as 1, 1.0 and True do."""
    # A formula calls a dummy `C(grade)[T.B]`, where pandas says `grade_B`. That of 1 or True has no suffix.
    name = re.sub(r"^(?:C\()?(\w+)\)?\[T\.(?:1|True|(.+))\]$", r"\1 \2", str(label))
    name = name.lower().replace("_", " ").strip().removesuffix(".0")
    return {"false": "0", "true": "1"}.get(name, name)


def label_keys(labels: Iterable[Any]) -> list[str]:
    """The key of each label. If one alone is a name for the intercept, it matches all those names."""
    keys = [label_key(label) for label in labels]
    has_one_intercept = sum(key in INTERCEPT_NAMES for key in keys) == 1
    return ["const" if has_one_intercept and key in INTERCEPT_NAMES else key for key in keys]


def align(given: Any, right: Any, *, ordered: bool = False) -> Aligned:
    """Both values in one shape and order. Labels decide where both have them, and otherwise positions."""
    own, wanted = Grid.of(_in_the_form_of(given, right)), Grid.of(right)
    if isinstance(given, Set) or isinstance(right, Set):
        return _align_axes(_sorted(own), _sorted(wanted), ordered)
    if isinstance(right, Mapping) and own.cells.ndim == 2 and wanted.cells.dtype == object:
        wanted = Grid.of(_as_table(right))
    # Where only one of them has rows of equal shape, each of those becomes one entry too.
    if own.cells.ndim == 1 < wanted.cells.ndim and _holds_containers(own):
        wanted = Grid(_vector(wanted.cells.tolist()), wanted.labels[:1])
    elif wanted.cells.ndim == 1 < own.cells.ndim and _holds_containers(wanted):
        own = Grid(_vector(own.cells.tolist()), own.labels[:1])
    shape = own.cells.shape
    if len(shape) != wanted.cells.ndim or (shape != wanted.cells.shape and 1 in shape):
        own, wanted = own.squeezed(), wanted.squeezed()
    if own.cells.ndim == wanted.cells.ndim == 2 and _is_on_its_side(own, wanted):
        own = Grid(own.cells.T, own.labels[::-1])
    return _align_axes(own, wanted, ordered)


def _in_the_form_of(given: Any, right: Any) -> Any:
    """A dict of columns becomes a table, and labels that `reset_index` made a column become labels again."""
    if isinstance(given, Mapping) and np.ndim(right if hasattr(right, "ndim") else 0) == 2:
        return _as_table(given)
    if isinstance(given, pd.DataFrame) and isinstance(right, pd.Series | pd.DataFrame | Mapping):
        extra = given.shape[1] - (right.shape[1] if isinstance(right, pd.DataFrame) else 1)
        if extra > 0 and _is_numbered(list(given.index)):
            indexed = given.iloc[:, extra:].set_axis(pd.MultiIndex.from_frame(given.iloc[:, :extra]))
            if _same_labels(Grid.of(indexed).labels[0], Grid.of(right).labels[0]):
                return indexed
    return given


def _as_table(columns: Mapping[Any, Any]) -> Any:
    with suppress(ValueError, TypeError):
        return pd.DataFrame(columns)
    return columns


def _holds_containers(grid: Grid) -> bool:
    return any(isinstance(cell, list | dict | pd.Series | pd.DataFrame) for cell in grid.cells)


def _is_on_its_side(own: Grid, wanted: Grid) -> bool:
    rows, columns = own.labels
    return (
        not all(map(_is_numbered, wanted.labels))
        and _same_labels(rows, wanted.labels[1])
        and not _same_labels(columns, wanted.labels[1])
        and (not _is_numbered(rows) or _same_labels(columns, wanted.labels[0]))
    )


def _align_axes(own: Grid, wanted: Grid, ordered: bool) -> Aligned:
    if own.cells.shape != wanted.cells.shape:
        raise DoesNotAlign(f"{_size(own, 'is', 'has')}, and should {_size(wanted, 'be', 'have')}")
    cells, shared, class_names = own.cells, list[Labels]([None] * own.cells.ndim), {}
    for axis, (labels, right) in enumerate(zip(own.labels, wanted.labels, strict=True)):
        if labels is None or right is None:
            continue
        keys, right_keys = label_keys(labels), label_keys(right)
        unexpected = (Counter(keys) - Counter(right_keys)).total()
        if right == [0, 1] and all(isinstance(label, str) for label in labels):
            class_names[axis] = keys if unexpected else right_keys
        if unexpected:
            if _is_numbered(labels) or _is_numbered(right) or (axis == 1 and len(right) == 1):
                continue
            # They are not quoted, since a student's function can make labels of its private inputs.
            kind = "labels" if cells.ndim == 1 else ("row labels", "column labels")[axis]
            raise DoesNotAlign(f"has {kind} that are not expected: {unexpected:,} of {len(labels):,}")
        if ordered and keys != right_keys:
            raise DoesNotAlign("has the right labels, in another order")
        own_order, right_order = (np.argsort(each, kind="stable") for each in (keys, right_keys))
        cells, shared[axis] = cells.take(own_order[np.argsort(right_order)], axis), right
    return Aligned(cells, wanted.cells, tuple(shared), class_names)


def _size(grid: Grid, be: str, have: str) -> str:
    match grid.cells.shape:
        case ():
            return f"{be} a single value"
        case (entries,):
            return f"{have} {entries:,} {'entry' if entries == 1 else 'entries'}"
    return f"{have} shape {grid.cells.shape}"


def _same_labels(first: Labels, second: Labels) -> bool:
    if first is None or second is None:
        return False
    return sorted(label_keys(first)) == sorted(label_keys(second))


def _is_numbered(labels: Labels) -> bool:
    return labels is None or labels == list(range(len(labels)))


def _sorted(grid: Grid) -> Grid:
    cells = grid.cells.ravel()
    return Grid(np.sort(cells) if cells.dtype == float else _vector(sorted(cells, key=str)), (None,))


def _vector(entries: Sequence[Any]) -> np.ndarray:
    return np.fromiter(entries, dtype=object, count=len(entries))


def _nested(value: Any) -> np.ndarray:
    """Lists of equal shape become an axis. Lists of unequal shape stay whole, each as one entry."""
    if not isinstance(value, list | tuple):
        return _vector([value]).reshape(())
    if value and all(isinstance(entry, list | tuple) for entry in value):
        rows = [_nested(entry) for entry in value]
        if len({row.shape for row in rows}) == 1:
            return np.stack(rows)
    return _vector(value)


def _cells(cells: np.ndarray) -> np.ndarray:
    is_numeric = all(cell is None or isinstance(cell, float | int | Real) for cell in cells.flat)
    return cells.astype(float) if is_numeric else cells


# The one tolerant equality, and the one rule for rounding and for percentages.

MOST_DECIMALS, DIGITS_KEPT = 6, 2
Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Tolerance:
    """How near an answer must be.

    `decimals` also accepts the right value rounded to that many decimals or more, as long as two significant
    digits remain, or to a whole number if it is above 100. `percent` also accepts it as a percentage.
    `ordered` demands its labels in their order.
    """

    rtol: float = 1e-6
    atol: float = 1e-9
    decimals: int | None = None
    percent: bool = False
    ordered: bool = False

    def accepts(self, given: Numbers, right: Numbers, digits: int = DIGITS_KEPT) -> NDArray[np.bool_]:
        """Which entries agree. All of them must be shares, or all percentages."""
        scales = (1, 100) if self.percent else (1,)
        with np.errstate(all="ignore"):
            return max((self._accepts(given / scale, right, digits) for scale in scales), key=np.sum)

    def _accepts(self, given: Numbers, right: Numbers, digits: int) -> NDArray[np.bool_]:
        agree = np.isclose(given, right, self.rtol, self.atol, equal_nan=True)
        if self.decimals is None or agree.all():
            return agree
        beyond = np.abs(given - right) - self.atol - self.rtol * np.abs(right)
        for places in range(MOST_DECIMALS + 1):
            units = given * 10**places
            is_whole = np.abs(units - units.round()) <= 2e-7 * np.abs(units)
            is_allowed = (places >= self.decimals) | (np.abs(right) > 100)
            has_digits = np.abs(units.round()) >= 10**digits // 10
            agree = agree | (is_whole & is_allowed & has_digits & (beyond <= 0.5 / 10**places))
        return agree


CLOSE = Tolerance()
ROUNDED = Tolerance(1e-5, 1e-6, decimals=2)
RATE = Tolerance(1e-5, 1e-6, decimals=2, percent=True)
# For what an optimiser finds, since each stops in a slightly different place.
ESTIMATE = Tolerance(2e-3, 2e-5, decimals=3)
# A tolerance, or a function of the given and the right value that says whether they agree.
Within = Tolerance | Callable[[Any, Any], bool]


def matches(given: Any, right: Any, within: Within = CLOSE) -> bool:
    """Whether the two hold the same values, in any container.

    NaN matches NaN, but a right value that is nothing but NaN matches nothing.
    """
    if not isinstance(within, Tolerance):
        return bool(within(given, right))
    with suppress(DoesNotAlign, Mistake):
        return _all_agree(*align(given, right, ordered=within.ordered)[:2], within)
    return False


def _all_agree(given: np.ndarray, right: np.ndarray, within: Tolerance) -> bool:
    is_blank = right.size > 0 and np.all(pd.isna(right))
    return not is_blank and bool(_agreeing(given, right, within).all())


def _agreeing(given: np.ndarray, right: np.ndarray, within: Tolerance) -> NDArray[np.bool_]:
    if given.dtype == right.dtype == float:
        return np.asarray(within.accepts(given, right))
    pairs = list(zip(given.flat, right.flat, strict=True))
    is_numeric = np.array([all(map(_is_number, pair)) for pair in pairs], dtype=bool)
    agree = np.array([all(map(_is_number, pair)) or _agree(*pair, within) for pair in pairs], dtype=bool)
    agree[is_numeric] = within.accepts(*(each.ravel()[is_numeric].astype(float) for each in (given, right)))
    return agree.reshape(right.shape)


def _is_number(value: Any) -> bool:
    return value is None or isinstance(value, Real)


def _agree(given: Any, right: Any, within: Tolerance) -> bool:
    if isinstance(given, str) and isinstance(right, str):
        return given.strip() == right.strip()
    if all(isinstance(each, Formula | Real) for each in (given, right)):
        formulas = (each if isinstance(each, Formula) else Formula(float(each)) for each in (given, right))
        return bool(np.allclose(*at_shared_points(*formulas), within.rtol, within.atol))
    is_single = [_is_number(each) or isinstance(each, str | Formula) for each in (given, right)]
    return not all(is_single) and matches(given, right, within)


# One sentence on how an answer differs from the right value. It never quotes the right value.

PLACES_SHOWN = 3
NEARLY = 0.01


def difference(given: Any, right: Any, name: str = "", within: Tolerance = CLOSE) -> str:
    """Its shape, labels, kind, sign, scale or order, or else which entries differ. Empty if it matches."""
    if matches(given, right, within):
        return ""
    subject = _subject(name)
    if given is None:
        return f"{subject} is `None`. Is a `return` missing?"
    try:
        pair = align(given, right, ordered=within.ordered)
    except DoesNotAlign as problem:
        return f"{subject} {problem}."
    except Mistake as mistake:
        return mistake.hint
    with np.errstate(all="ignore"):
        return f"{subject} {_pattern(pair.given, pair.right, within) or _entries(pair, within)}."


def _subject(name: str) -> str:
    return f"`{name}`" if name else "Your answer"


def _pattern(given: np.ndarray, right: np.ndarray, within: Tolerance) -> str:
    """What is true of the value as a whole, if anything is."""
    if given.dtype == right.dtype == float:
        return _pattern_in_numbers(given, right, within)
    kinds = [{_kind(cell) for cell in cells.flat} for cells in (given, right)]
    if kinds[0] != kinds[1] and len(kinds[0]) == len(kinds[1]) == 1:
        return f"holds {kinds[0].pop()}, and should hold {kinds[1].pop()}"
    if given.size == 1 and kinds[0] == kinds[1] == {"an expression"}:
        first, second = at_shared_points(given.item(), right.item())
        return (np.isfinite(first).all() and _sign_or_scale(first, second, "is")) or "is another expression"
    own, wanted = ([str(cell).casefold().split() for cell in cells.flat] for cells in (given, right))
    return "differs only in capital letters or spaces" if own == wanted else ""


def _kind(cell: Any) -> str:
    kinds = {str: "text", Formula: "an expression", float: "numbers", int: "numbers", bool: "numbers"}
    return next((name for kind, name in kinds.items() if isinstance(cell, kind)), "other values")


def _pattern_in_numbers(given: np.ndarray, right: np.ndarray, within: Tolerance) -> str:
    if (~np.isfinite(given) & np.isfinite(right)).any():
        return "holds a missing or infinite value where a number is expected"
    if given.ndim == 2 and given.shape == given.T.shape and matches(given.T, right, within):
        return "has its rows and columns swapped"
    if given.size > 1 and matches(np.sort(given, None), np.sort(right, None), within):
        return "has the right values, in another order"
    if np.allclose(given, right, NEARLY, 0):
        return "is close, but not close enough. It may be rounded, or come from another formula"
    return _sign_or_scale(given, right, "is" if given.size == 1 else "has entries that are all")


def _sign_or_scale(given: np.ndarray, right: np.ndarray, verb: str) -> str:
    if matches(-given, right):
        return "has the opposite sign"
    if len(np.unique(right[right != 0])) < 2:
        return ""  # One number is always some multiple of another.
    factor, shift = np.sum(given * right) / np.sum(right**2), np.mean(given - right)
    if factor > 0 and matches(given, factor * right):
        return f"{verb} too {'far from' if factor > 1 else 'close to'} zero, by one constant factor"
    if factor < 0 and matches(given, factor * right):
        return "has the opposite sign, and another scale"
    if matches(given, right + shift):
        return f"{verb} too {'high' if shift > 0 else 'low'}, by one constant amount"
    return ""


def _entries(pair: Aligned, within: Tolerance) -> str:
    def place(position: Sequence[int]) -> str:
        parts = (axis[at] if axis else int(at) for axis, at in zip(pair.labels, position, strict=True))
        return f"`[{', '.join(f'{part!r:.40}' for part in parts)}]`"

    if pair.given.size <= 1 or np.all(pd.isna(pair.right)):
        return "is not the expected value"
    wrong = np.argwhere(~_agreeing(pair.given, pair.right, within))
    if len(wrong) == pair.given.size:
        return "differs in every entry"
    places = ", ".join(map(place, wrong[:PLACES_SHOWN]))
    start = "starting with" if len(wrong) > PLACES_SHOWN else "at"
    return f"differs in {len(wrong):,} of its {pair.given.size:,} entries, {start} {places}"


# Naming the mistake: a slip, too much rounding, or a doubt.

WRONG_VALUE, TOO_ROUNDED, FOUR_DIGITS = "wrong value", "rounded too much", "right to four digits"
OTHER_SPELLING, OWN_CLASS_NAMES = "written another way", "own names for the classes"
# Names with these words say which class is 0 and which is 1, whatever the outcome is.
CLASS_WORDS = [("0", "1"), ("no", "yes"), ("false", "true"), ("negative", "positive")]
# A number such as 0.85 is near to many things by chance, so it is no evidence of any one slip.
FEWEST_DIGITS = 3


@dataclass(frozen=True, eq=False)
class Slip:
    """A known mistake, and the value that it leads to.

    `value` is that value, or a function that gives it. A parameter that is named after one of the question's
    inputs gets that input, and any other gets the right value. `credit` is the share of the points kept.
    """

    name: str
    value: Any
    hint: str
    _: KW_ONLY
    credit: float = 0.0
    revisit: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and isinstance(self.hint, str) and self.name):
            raise TypeError("Write a slip as Slip(name, value or function, hint).")
        if not 0 <= self.credit <= 1:
            raise ValueError(f"The credit of the slip {self.name!r} is a share of the points, from 0 to 1.")

    def giving(self, value: Any) -> "Slip":
        """The same slip, where it leads to another value."""
        return replace(self, value=value)

    def result(self, right: Any, inputs: Mapping[str, Any] | None = None) -> Any:
        if not callable(self.value) or is_sympy(self.value):
            return self.value
        if isinstance(right, Formula):
            right = right.to_sympy()
        elif isinstance(right, list) and (cells := Grid.of(right).cells).dtype == float:
            right = cells
        with np.errstate(all="ignore"):
            if not inspect.isfunction(self.value):
                return self.value(right)
            inputs, parameters = inputs or {}, inspect.signature(self.value).parameters.values()
            needed = [each.name for each in parameters if each.default is each.empty]
            return self.value(*(inputs.get(name, right) for name in needed))

    def mistake(self) -> Mistake:
        return Mistake(self.name, self.hint, credit=self.credit, revisit=self.revisit)


class Case(NamedTuple):
    """The student's value and the right one, for one set of inputs."""

    given: Any
    right: Any
    inputs: Mapping[str, Any]

    def as_numbers(self) -> tuple[Numbers, Numbers]:
        """Both values as arrays of one shape, or else NaN, which matches nothing."""
        with suppress(DoesNotAlign, Mistake):
            given, right, *_ = align(self.given, self.right)
            if given.dtype == right.dtype == float:
                return given, right
        return np.array(np.nan), np.array(np.nan)


def require_match(
    given: Any,
    right: Any,
    slips: Iterable[Slip] = (),
    otherwise: Mistake | None = None,
    *,
    name: str = "",
    within: Within = CLOSE,
    also: Iterable[Any] = (),
) -> None:
    """Return if `given` is right, or is one of `also`, such as what follows from an earlier mistake.

    If not, raise the slip that the evidence picks out. Failing that, raise `otherwise`, with a sentence on
    how the value called `name` differs. `slips` and `also` are read only when they are needed.
    """
    if not any(are_right([Case(given, sound, {})], name, within) for sound in chain([right], also)):
        raise mistake_in([Case(given, right, {})], slips, otherwise, name=name, within=within)


def are_right(cases: Sequence[Case], name: str, within: Within) -> bool:
    """Whether all match. It raises `Undecided` if that rests on which class a student's label means."""
    if not all(matches(case.given, case.right, within) for case in cases):
        return False
    if isinstance(within, Tolerance) and any(_has_unclear_classes(*case[:2]) for case in cases):
        hint = "has the right values, but the check cannot tell which of its names means class 1."
        raise Undecided(OWN_CLASS_NAMES, f"{_subject(name)} {hint} Label the classes 0 and 1.")
    return True


def _has_unclear_classes(given: Any, right: Any) -> bool:
    """Of two values that match: whether, as with “died” and “survived”, they do so by position alone."""
    entries = given if isinstance(given, list | tuple) else [given]
    if not any(isinstance(each, pd.Series | pd.DataFrame | Mapping) for each in entries):
        return False
    pair = align(given, right)
    for first, second in (map(str.split, names) for names in pair.class_names.values()):
        if (*set(first).difference(second), *set(second).difference(first)) not in CLASS_WORDS:
            return True
    return pair.right.dtype == object and any(map(_has_unclear_classes, pair.given.flat, pair.right.flat))


def mistake_in(
    cases: Sequence[Case], slips: Iterable[Slip], otherwise: Mistake | None, *, name: str, within: Within
) -> Mistake:
    """What is wrong with an answer that does not match in all of these cases."""
    fitting, otherwise = fitting_slips(cases, slips, within), otherwise or Mistake(WRONG_VALUE, "")
    if len({slip.name for slip in fitting}) == 1:
        mistake = fitting[0].mistake()
    elif isinstance(within, Tolerance) and (near := _near_miss(cases, name, within, otherwise.credit)):
        mistake = near
    elif isinstance(within, Tolerance) and all(_may_mean_the_same(case, within) for case in cases):
        hint = f"{_difference_in(cases, name, within)} It may only be written in another way."
        mistake = Undecided(OTHER_SPELLING, hint)
    else:
        # Whichever of several fitting slips it was, the student keeps what each of them would leave.
        credit = max(otherwise.credit, min((slip.credit for slip in fitting), default=0))
        hint = f"{_difference_in(cases, name, within)} {otherwise.hint}".strip()
        mistake = Mistake(otherwise.name, hint, credit=credit, revisit=otherwise.revisit)
    mistake.value = "; ".join(_as_text(case.given) for case in cases)
    return mistake


def fitting_slips(cases: Sequence[Case], slips: Iterable[Slip], within: Within) -> list[Slip]:
    """The slips that give the student's value in every case. Values of few digits must fit exactly."""
    if sum(_digits(case.given) for case in cases) < FEWEST_DIGITS:
        within = Tolerance(percent=isinstance(within, Tolerance) and within.percent)

    def fits(slip: Slip) -> bool:
        is_wrong = False
        for given, right, inputs in cases:
            value = slip.result(right, inputs)
            if not matches(given, value, within):
                return False
            is_wrong = is_wrong or not matches(value, right, within)
        return is_wrong

    return list(filter(fits, slips))


def _difference_in(cases: Sequence[Case], name: str, within: Within) -> str:
    limits = within if isinstance(within, Tolerance) else CLOSE
    if len(cases) > 1 and all(isinstance(value, float | int) for case in cases for value in case[:2]):
        given, right, _ = zip(*cases, strict=True)
        return difference(given, right, f"[{name} for each example]", limits)
    wrong = next(case for case in cases if not matches(case.given, case.right, within))
    return difference(wrong.given, wrong.right, name, limits)


def _near_miss(cases: Sequence[Case], name: str, within: Tolerance, credit: float) -> Mistake | None:
    """For a value that rounding, or an optimiser that stopped sooner, may have taken out of the tolerance."""
    pairs = [case.as_numbers() for case in cases]
    given, right = (np.concatenate([pair[side].ravel() for pair in pairs]) for side in (0, 1))
    is_inexact = np.isfinite(right) & (right != right.round())
    agree, subject = within.accepts(given, right), _subject(name)
    if agree.all() or not is_inexact[~agree].all() or any(np.isnan(each).all() for _, each in pairs):
        return None  # A count is not rounded.
    # A value of 0 is right to four decimals whenever the right one is tiny.
    four_digits = replace(within, rtol=5e-4, atol=5e-5 if np.nanmax(np.abs(right)) > 0.01 else 0)
    if (agree | four_digits.accepts(given, right)).all():
        hint = f"{subject} is right to about four digits, and the check asks for more. Was it rounded?"
        # An author who sets limits of their own has decided how near is near enough.
        kind = Undecided if within in (CLOSE, ROUNDED, RATE, ESTIMATE) else Mistake
        return kind(FOUR_DIGITS, hint, credit=credit)
    if within == ESTIMATE and np.allclose(given, right, NEARLY, 0):
        return Undecided("within 1%", f"{subject} is within 1%, which another sound method could explain.")
    if within.decimals is None or not replace(within, decimals=1).accepts(given, right, digits=0).all():
        return None
    needed = f"at least {within.decimals} decimals, and two significant digits of a small number"
    # Where the larger entries of a table are right, its small ones probably are too.
    is_likely_right = (agree & is_inexact).any() and within.accepts(given, right, digits=0).all()
    hint = f"{subject} has too few digits to tell whether it is right. Keep {needed}."
    return (Undecided if is_likely_right else Mistake)(TOO_ROUNDED, hint, credit=credit)


def _may_mean_the_same(case: Case, within: Tolerance) -> bool:
    """But for capitals, numbers that are written as text, or own names for two classes, in either order."""
    try:
        pair = align(case.given, case.right, ordered=within.ordered)
    except (DoesNotAlign, Mistake):
        return False
    given, right = (_cells(_vector([*map(_respelled, each.flat)])).reshape(each.shape) for each in pair[:2])
    orders = (axes for count in range(3) for axes in combinations(pair.class_names, count))
    return any(_all_agree(np.flip(given, axes) if axes else given, right, within) for axes in orders)


def _respelled(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if number := re.fullmatch(r"\s*(-?\d*\.?\d+)\s*(%?)\s*", cell):
        return float(number[1]) / (100 if number[2] else 1)
    return " ".join(cell.casefold().split())


def _readable(value: Any) -> Grid:
    """Empty for a value that the check cannot read."""
    try:
        return Grid.of(value).squeezed()
    except Mistake:
        return Grid.of([])


def _as_text(value: Any) -> str:
    """To four significant digits, and the same in any container."""
    cells, all_labels = _readable(value)
    for axis, labels in enumerate(all_labels):
        if labels and all(isinstance(label, str) for label in labels):
            cells = cells.take(np.argsort(label_keys(labels), kind="stable"), axis)
    return ", ".join(f"{cell + 0.0:.4g}" if isinstance(cell, Real) else str(cell) for cell in cells.flat)


def _digits(value: Any) -> int:
    """The significant digits of its first distinct numbers, added up."""
    if (cells := _readable(value).cells).dtype != float:
        return FEWEST_DIGITS
    numbers = np.unique(np.abs(cells[np.isfinite(cells)]))[-FEWEST_DIGITS:]
    return sum(len(f"{number:.8e}".partition("e")[0].replace(".", "").rstrip("0")) for number in numbers)
