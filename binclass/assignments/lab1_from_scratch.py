"""Lab 1's checks, hints and ready-made steps. A step's docstring is its hint.

The ready-made steps call the libraries, so they are the truth for the checks and give no answer away.
"""
# ruff: noqa: F403, F405
# A slip may call the step that it belongs to, and mypy cannot follow that.
# mypy: disable-error-code="has-type"

import tracemalloc
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from statsmodels.discrete.discrete_model import Logit
from statsmodels.tools.numdiff import approx_fprime

from binclass import data
from binclass.assignments import logit_formulas as formulas
from binclass.assignments.logit_cases import *
from binclass.assignments.logit_formulas import slip
from binclass.checks import *
from binclass.checks.declared import calls_no_library, lending, read_alone
from binclass.checks.steps import ready as ready  # Students' saved notebooks import it from here.

check, check_all, hint = visible_checks(__name__)
ready_made = ReadyMade()

SIX_DIGITS = Tolerance(atol=1e-7)
LIBRARIES = (*ESTIMATORS, "scipy.special", formulas.__name__)
# Three shapes, none of them the lab's own.
PROBLEMS = [problem(101, 40, 3), problem(102, 25, 2), problem(103, 90, 6)]
FIRST_DATA = PROBLEMS[0]["X"], PROBLEMS[0]["y"]
written = partial(ready_made.step, examples=PROBLEMS, call=call_for_vector, without=LIBRARIES)


def data_of(problems: Sequence[Data], **settings: Any) -> list[Data]:
    """The arguments of a function that finds its own `beta`."""
    return [{"X": each["X"], "y": each["y"], **settings} for each in problems]


def _call_for_matrix(function: Callable[..., Any], name: str, *arguments: Any) -> Array:
    return matrix(attempt(function, *arguments), name)


def _model(X: Array, y: Array) -> Logit:
    return Logit(y, X, check_rank=False, hasconst=True)


# Parts 1 and 2: the sigmoid, the loss and its gradient.

# An h at which the ways of taking a difference give clearly different results.
COARSE = 0.1


@written(
    "sigmoid_step",
    examples={"z": np.linspace(-11.3, 9.1, 17)},
    measure=at_extremes(call_for_vector, EXTREME_SCORES),
    revisit=STABLE_SECTION,
    slips=[formulas.FLIPPED],
    otherwise=Mistake(
        "not the sigmoid", "Try `np.array([-2.0, 0.0, 2.0])`: you should get 0.119, 0.5 and 0.881."
    ),
    weight=0,
)
def sigmoid(z: Array) -> Array:
    """Compute `small = np.exp(-np.abs(z))` once. Both forms have the denominator `1 + small`, and `np.where(z
    >= 0, ..., ...)` can choose the numerator.
    """
    return expit(z)


@judge(sigmoid)
def sigmoid_is_guarded(seen: Seen) -> None:
    hint = "It is right for ordinary scores, but not at ±1000. What is `inf / inf`?"
    refuse_if(not same(seen.extreme, sigmoid(EXTREME_SCORES), atol=1e-6), formulas.OVERFLOW, hint, credit=0.6)


@written(
    "loss_step",
    call=call_for_number,
    measure=at_extremes(call_for_number, *EXTREME_PROBLEM),
    revisit=STABLE_SECTION,
    slips=[
        *formulas.LOSS_SLIPS,
        slip(
            "sign of the margin flipped",
            formulas.loss_with_scores_negated,
            "Should a large margin cost more?",
        ),
        slip(
            "1 in place of exp(0)",
            lambda beta, X, y: np.logaddexp(1, (1 - 2 * y) * (X @ beta)).mean(),
            "`np.logaddexp` takes two exponents. Which power of e is 1?",
        ),
    ],
    otherwise=Mistake(
        "not the log loss", "With every coefficient 0 the loss should be log 2, or 0.693. Is it?"
    ),
    weight=0,
)
def log_loss(beta: Array, X: Array, y: Array) -> float:
    """The scores are `X @ beta`, and `2 * y - 1` turns 0 and 1 into -1 and 1. Since 1 is exp(0), what two
    arguments make `np.logaddexp` give one row's loss?
    """
    log_chances = log_softmax(np.outer(X @ beta, [0, 1]), axis=1)
    return -np.choose(np.asarray(y, dtype=int), log_chances.T).mean()


@judge(log_loss)
def loss_is_guarded(seen: Seen) -> None:
    right = log_loss(*EXTREME_PROBLEM)
    hint = "A margin of -1000 should cost about 1000. Clipping caps it, and hides how bad a guess is."
    refuse_if(1 < seen.extreme < 0.99 * right, "loss capped by clipping", hint, credit=0.8)
    hint = "It is right for ordinary scores, but not at ±1000. Can you avoid forming the probability?"
    refuse_if(not same(seen.extreme, right), formulas.OVERFLOW, hint, credit=0.6)


@written(
    "gradient_step",
    measure=at_extremes(call_for_vector, *EXTREME_PROBLEM),
    after=[sigmoid],
    revisit=GRADIENT_SECTION,
    slips=formulas.GRADIENT_SLIPS,
    otherwise=Mistake(
        "not the gradient", "At `beta` = 0 the first entry should be 0.5 less the mean of `y`. Is it?"
    ),
    weight=0,
)
def gradient(beta: Array, X: Array, y: Array) -> Array:
    """First make the errors, a flat array with one entry for each row. Then `X.T @ errors` sums error times
    input, for every column at once.
    """
    with np.errstate(over="ignore"):
        return -_model(X, y).score(beta) / len(y)


@judge(gradient)
def gradient_is_guarded(seen: Seen) -> None:
    hint = "It fails at scores of ±1000. Does it use your `sigmoid`?"
    refuse_if(not same(seen.extreme, gradient(*EXTREME_PROBLEM)), formulas.OVERFLOW, hint, credit=0.6)


def _bumpy(beta: Array) -> float:
    return np.sin(beta).sum() + np.prod(beta + 2)


@written(
    "finite_difference_step",
    examples=[{"beta": each["beta"], "h": COARSE} for each in PROBLEMS],
    call=lambda function, name, beta, h: call(function, name, len(beta), _bumpy, beta, h),
    revisit="lecture 2, section 10",
    slips=[
        slip(
            "divided by h, not 2h",
            lambda right: 2 * right,
            "How far apart are the two points that you compare?",
        ),
        slip(
            "multiplied by h", lambda right: COARSE**2 * right, "Python reads `a / 2 * h` as `(a / 2) * h`."
        ),
        slip(
            "one-sided difference",
            lambda beta: approx_fprime(beta, _bumpy, COARSE),
            "Move in both directions: the errors of the two sides then cancel.",
        ),
    ],
    within=SIX_DIGITS,
    otherwise=Mistake(
        "not a central difference",
        "Does it use the `function` and the `h` that it is given, and move one entry at a time?",
    ),
)
def numerical_gradient(
    function: Callable[[Array], float] = _bumpy, beta: ArrayLike = (), h: float = 1e-5
) -> Array:
    """Each row of `h * np.eye(len(beta))` moves one coefficient and leaves the others alone. Add it to `beta`
    and subtract it, but do not change `beta` itself.
    """
    # The judge gives only `beta` and `h`, so the default `function` is the one that the check tries.
    return approx_fprime(np.asarray(beta, dtype=float), function, 2 * h, centered=True).ravel()


# Part 3: gradient descent, and its learning rate.

SECTION = "lecture 3, section 5"
DESCENT_RATE, STEPS = 0.7, 6
BUDGET, GOAL = 30, 1e-6

IN_PLACE = slip(
    "every row is the same array",
    lambda path: path[[-1] * (STEPS + 1)],
    "`beta -= ...` changes the array that is already in your list. Can you make a new one?",
)
ONE_SHORT = slip(
    "path one row short",
    lambda path: path[1:],
    "Your path is one row short. It needs the start, and then a row for every step.",
)
UPHILL = slip(
    "steps uphill",
    lambda X, y: gradient_descent(X, y, -DESCENT_RATE, STEPS),
    "The gradient points uphill. Should you add it or subtract it?",
)


@written(
    "descent_step",
    examples=data_of(PROBLEMS, rate=DESCENT_RATE, steps=STEPS),
    call=_call_for_matrix,
    after=[gradient],
    revisit=SECTION,
    slips=[
        IN_PLACE,
        IN_PLACE.giving(lambda path: path[[0] + [-1] * STEPS]),
        UPHILL,
        ONE_SHORT,
        ONE_SHORT.giving(lambda path: path[:-1]),
    ],
    within=SIX_DIGITS,
    otherwise=Mistake(
        "not gradient descent",
        "Row 0 should be zeros. Does each later row use `rate`, and the gradient at the row before it?",
    ),
)
def gradient_descent(X: Array, y: Array, rate: float, steps: int) -> Array:
    """Start a list with `np.zeros(X.shape[1])`. In a loop, work out the next coefficients from `path[-1]` and
    append them. Return `np.array(path)`.
    """
    start = np.zeros(X.shape[1])
    return np.array([*accumulate(range(steps), lambda at, _: at - rate * gradient(at, X, y), initial=start)])


ready_made.values("rates_step", good_rate=5.0, bad_rate=50.0)


@probe(revisit=SECTION)
def rates_step(answers: Answers) -> Data:
    """Try `plot_descent([1, 3, 10, 30])`. Which curve drops fastest, and which never comes down? Then try
    rates near the best one.
    """
    return {name: number(getattr(answers, name), name) for name in ("good_rate", "bad_rate")}


@judge(rates_step)
def the_good_rate_arrives(seen: Seen) -> None:
    _require_positive(seen.good_rate, "good_rate")
    gaps = _gaps(seen.good_rate)
    if not gaps[-1] < GOAL:
        # A rate a little too large also lowers the loss at every step, so ask which way is better.
        is_too_small = (np.diff(gaps) < 0).all() and _gaps(1.01 * seen.good_rate)[-1] < gaps[-1]
        advice = "It is still falling: raise the rate." if is_too_small else "It overshoots: lower the rate."
        hint = f"After {BUDGET} steps at `good_rate`, the loss is {gaps[-1]:.1e} above its minimum. {advice}"
        raise Mistake("good rate does not arrive", hint)


@judge(rates_step)
def the_bad_rate_fails(seen: Seen) -> None:
    _require_positive(seen.bad_rate, "bad_rate")
    gaps = _gaps(seen.bad_rate)
    hint = f"After {BUDGET} steps at `bad_rate`, the loss is no higher than at the start. Raise it."
    refuse_if(gaps[-1] <= gaps[0], "bad rate does not fail", hint)


def _require_positive(rate: float, name: str) -> None:
    refuse_if(not 0 < rate < np.inf, "not a learning rate", f"`{name}` should be a positive number.")


def _gaps(rate: float) -> Array:
    """How far the loss is above its minimum at each step, on the standardised Spector data."""
    spector = data.load_spector()
    X, y = with_ones(scale(spector[["GPA", "TUCE", "PSI"]])), spector.GRADE.to_numpy()
    losses = [log_loss(beta, X, y) for beta in gradient_descent(X, y, rate, BUDGET)]
    return np.array(losses) - log_loss(newton(X, y), X, y)


# Parts 4 and 5: the Hessian, Newton's method, standard errors and the penalty.

TALL, STRENGTH = 1500, 0.07


def _memory_on_tall_data(function: Callable[..., Any], *parameters: str) -> Data:
    case = problem(104, TALL, 3)
    tracemalloc.start()
    try:
        attempt(function, *(case[each] for each in parameters))
        return {"memory": tracemalloc.get_traced_memory()[1]}
    finally:
        tracemalloc.stop()


def _builds_no_large_matrix(seen: Seen) -> None:
    if seen.memory > TALL**2 * np.dtype(float).itemsize / 2:
        hint = (
            "The numbers are right, but for 30,000 rows that matrix would take 7 GB. "
            "Can you scale each row of `X` by its weight without `np.diag`?"
        )
        raise Mistake("builds an N × N matrix", hint, credit=0.5)


@written(
    "hessian_step",
    call=_call_for_matrix,
    measure=lambda own: _memory_on_tall_data(own, "beta", "X", "y"),
    after=[sigmoid],
    revisit="lecture 2, section 9",
    slips=[
        formulas.SUMMED,
        formulas.OVER_COEFFICIENTS,
        slip(
            "Hessian of the log-likelihood", np.negative, "The loss is a bowl. What sign has its curvature?"
        ),
        slip("weights missing", lambda X: X.T @ X / len(X), "That is least squares' Hessian. Where is W?"),
    ],
    within=SIX_DIGITS,
    otherwise=Mistake("not the Hessian", "Is each weight p times 1 - p?"),
    weight=0,
)
def hessian(beta: Array, X: Array, y: Array) -> Array:
    """`X.T` has shape (d, N) and the weights have shape (N,), so `X.T * weights` scales each observation by
    its weight. That is X'W.
    """
    return -_model(X, y).hessian(beta) / len(y)


judge(hessian)(_builds_no_large_matrix)


def _stopping_on(sign: int, strength: float) -> Callable[[Array, Array], Array]:
    """Newton's method with no absolute value in its test, for steps of this sign."""

    def fit(X: Array, y: Array) -> Array:
        beta, step = np.zeros(X.shape[1]), np.full(X.shape[1], sign)
        penalty = strength * np.diag(np.arange(len(beta)) > 0)
        while (sign * step).max() > 1e-8:
            slope = gradient(beta, X, y) + penalty @ beta
            step = np.linalg.solve(hessian(beta, X, y) + penalty, slope)
            beta = beta - step
        return beta

    return fit


STOPS_EARLY = slip(
    "no absolute value in the stopping rule",
    None,
    "It stops early on some data. Would your test take a step of -5 for a small one?",
)


def _one_signed() -> list[Data]:
    """Every entry of a step has the same sign, which fools a stopping rule that has no absolute value."""
    X = problem(109, 60, 2)["X"]
    y = (X[:, 1] + np.random.default_rng(109).logistic(1, size=60) > 0) * 1.0
    return [{"X": X, "y": y}, {"X": X, "y": 1 - y}]


def _newton_examples() -> list[Data]:
    """Gradient descent would never finish the last of these."""
    awkward = problem(106, 120, 3)
    return data_of([*PROBLEMS, *_one_signed(), awkward | {"X": awkward["X"] * [1, 1000, 0.01]}])


def _measure_newton(own: Callable[..., Any]) -> Data:
    X, y = FIRST_DATA
    ignored, converged = list[str](), call_for_vector(own, "newton", X, y)
    for setting in ({"max_steps": 1}, {"tolerance": 100}):
        with suppress(Mistake, TypeError, ValueError):  # To raise an error at the limit is to heed it.
            if same(np.ravel(attempt(own, X.copy(), y.copy(), **setting)), converged):
                ignored += setting
    return {"ignored": ignored} | _memory_on_tall_data(own, "X", "y")


@written(
    "newton_step",
    examples=_newton_examples,
    measure=_measure_newton,
    after=[gradient, hessian],
    revisit="lecture 3, section 6",
    slips=[
        slip(
            "stops after one step",
            lambda X, y: np.linalg.solve(X.T @ X / 4, X.T @ (y - 0.5)),
            "Is your `return` inside the loop, or its test reversed?",
        ),
        *(STOPS_EARLY.giving(_stopping_on(sign, 0)) for sign in (1, -1)),
    ],
    within=SIX_DIGITS,
    otherwise=Mistake(
        "does not reach the minimum",
        "It should match statsmodels to six digits. Print each step: they should shrink fast. "
        "Do you subtract the step, and stop only when every entry is small in absolute value?",
    ),
    weight=0,
)
def newton(X: Array, y: Array, tolerance: float = 1e-8, max_steps: int = 50) -> Array:
    """`np.linalg.solve(H, g)` gives the step. Subtract it, and leave the loop when `np.abs(step).max()` is
    below the tolerance.
    """
    return _model(X, y).fit(disp=False, tol=tolerance, maxiter=max_steps).params


@judge(newton)
def newton_is_small_and_stops_when_told(seen: Seen) -> None:
    _builds_no_large_matrix(seen)
    if seen.ignored:
        hint = f"The answer is right, but `{seen.ignored[0]}` changes nothing. When should the loop end?"
        raise Mistake("stopping rule ignored", hint, credit=0.8)


@written(
    "errors_step",
    examples=lambda: [each | {"beta": newton(each["X"], each["y"])} for each in PROBLEMS],
    after=[hessian],
    revisit="lecture 3, section 8",
    slips=[
        slip("variances, not standard errors", np.square, "One square root is missing."),
        slip(
            "information not scaled by N",
            lambda right, y: right * np.sqrt(len(y)),
            "Your errors would not shrink as the sample grows. Is `hessian` a sum or a mean?",
        ),
        slip(
            "diagonal taken before inverting",
            lambda beta, X, y: np.diag(len(y) * hessian(beta, X, y)) ** -0.5,
            "That ignores how the estimates are correlated. Invert the whole matrix first.",
        ),
    ],
    otherwise=Mistake(
        "not the standard errors",
        "Follow the formula from the inside out: multiply by N, invert, take the diagonal, then its root.",
    ),
)
def standard_errors(beta: Array, X: Array, y: Array) -> Array:
    """Undo the Hessian's 1/N, invert with `np.linalg.inv`, and take out the diagonal with `np.diag`. Those
    are variances.
    """
    return _model(X, y).fit(beta, disp=False).bse


def _penalised(strength: float, rows: int, **settings: Any) -> LogisticRegression:
    return LogisticRegression(C=1 / (strength * rows), solver="newton-cholesky", tol=1e-12, **settings)


def _ridge_examples() -> list[Data]:
    """The last has classes that a line separates."""
    X = problem(107, 30, 3)["X"]
    return data_of([*PROBLEMS, *_one_signed(), {"X": X, "y": (X[:, 1] > 0) * 1.0}], strength=STRENGTH)


@written(
    "ridge_step",
    examples=_ridge_examples,
    measure=lambda own: {"unpenalised": call_for_vector(own, "ridge", *FIRST_DATA, 0.0)},
    after=[gradient, hessian],
    revisit="lecture 3, section 12",
    slips=[
        *(STOPS_EARLY.giving(_stopping_on(sign, STRENGTH)) for sign in (1, -1)),
        slip(
            "intercept penalised",
            lambda X, y: _penalised(STRENGTH, len(y), fit_intercept=False).fit(X, y).coef_,
            "The first coefficient should have no penalty. What is the top left entry of D?",
        ),
        slip("penalty doubled", lambda X, y: ridge(X, y, 2 * STRENGTH), "Differentiate λβ²/2."),
        slip("penalty halved", lambda X, y: ridge(X, y, STRENGTH / 2), "Differentiate λβ²/2."),
        slip("penalty divided by N", lambda X, y: ridge(X, y, STRENGTH / len(y)), "Only J is a mean."),
    ],
    within=SIX_DIGITS,
    otherwise=Mistake(
        "not the penalised minimum",
        "Do the gradient and the Hessian have their penalty term, for every slope and not the intercept?",
    ),
    weight=0,
)
def ridge(X: Array, y: Array, strength: float, tolerance: float = 1e-8, max_steps: int = 50) -> Array:
    """Copy your `newton`. Before the loop, make D from `np.eye` and set its first entry to 0. Then add one
    term to the gradient and one to the Hessian.
    """
    if strength == 0:
        return newton(X, y, tolerance, max_steps)
    model = _penalised(strength, len(y)).fit(X[:, 1:], y)
    return np.append(model.intercept_, model.coef_)


@judge(ridge)
def ridge_uses_its_strength(seen: Seen) -> None:
    hint = "With `strength=0` it should agree with `newton`."
    refuse_if(not same(seen.unpenalised, newton(*FIRST_DATA), atol=1e-7), "strength ignored", hint)


# Part 6: the class, and its use inside scikit-learn.

PART_CREDIT = 0.4
CLASS_STRENGTH = 0.2
FOLDS = 5


class ScratchLogit(ClassifierMixin, BaseEstimator):
    def __init__(self, strength: float = 0.0) -> None:
        self.strength = strength

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, outcomes = with_ones(X), np.asarray(y, dtype=float)
        self.classes_ = np.array([0, 1])
        self.beta_ = ridge(inputs, outcomes, self.strength)
        self.standard_errors_ = None if self.strength else standard_errors(self.beta_, inputs, outcomes)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        return expit(np.outer(with_ones(X) @ self.beta_, [-1, 1]))

    def predict(self, X: ArrayLike) -> Array:
        return self.predict_proba(X).argmax(axis=1)


def _training_and_new_rows() -> Data:
    case = problem(108, 80, 5)
    return {"X": case["X"][:65, 1:], "y": case["y"][:65], "new": case["X"][65:, 1:]}


def _attribute(model: Any, name: str) -> np.ndarray:
    if getattr(model, name, None) is None:
        raise Mistake("attribute missing", f"After `fit` with no penalty, the model should have `{name}`.")
    return vector(getattr(model, name), name)


@probe(examples=_training_and_new_rows, after=[standard_errors, ridge], revisit="lecture 3, section 13")
def class_step(answers: Answers, **rows: Any) -> Data:
    """Each method is a few lines, as your functions do the work. `fit` and `predict_proba` both begin with
    `with_ones(X)`. `np.column_stack` makes the two columns, and `predict` can call `predict_proba`.
    """
    own = answers.ScratchLogit
    return read_alone(own, lambda: _fit_and_predict(own, **rows), ready_made.functions, LIBRARIES)


ready_made.values("class_step", ScratchLogit=ScratchLogit)
judge(class_step, weight=0)(calls_no_library)


def _fit_and_predict(own: Any, X: list[list[float]], y: list[float], new: list[list[float]]) -> Data:
    model = attempt(clone, attempt(own))
    returns_self = attempt(model.fit, np.array(X), np.array(y)) is model
    penalised = attempt(own, strength=CLASS_STRENGTH)
    attempt(penalised.fit, pd.DataFrame(X), pd.Series(y, dtype=int))
    chances = attempt(model.predict_proba, np.array(new))
    hint = f"`predict_proba` needs a column for each class. For {len(new)} rows it gave {np.shape(chances)}."
    refuse_if(np.shape(chances) != (len(new), 2), "not two columns", hint)
    return {
        "returns_self": returns_self,
        "beta": _attribute(model, "beta_"),
        "errors": _attribute(model, "standard_errors_"),
        "classes": _attribute(model, "classes_"),
        "penalised": _attribute(penalised, "beta_"),
        "has_penalised_errors": getattr(penalised, "standard_errors_", None) is not None,
        "chances": [vector(column, "predict_proba") for column in np.transpose(np.asarray(chances))],
        "predictions": labels(attempt(model.predict, pd.DataFrame(new)), "predict"),
    }


@judge(class_step)
def fits_as_the_libraries_do(seen: Seen, inputs: Seen) -> None:
    truth = ScratchLogit().fit(inputs.X, inputs.y)
    hint = "`beta_` is one entry short. Who adds the column of ones?"
    refuse_if(len(seen.beta) == len(truth.beta_) - 1, NO_INTERCEPT, hint)
    hint = "With no penalty, `beta_` should match statsmodels, intercept first."
    refuse_if(not same(seen.beta, truth.beta_), "wrong coefficients", hint)
    penalised = ScratchLogit(CLASS_STRENGTH).fit(inputs.X, inputs.y).beta_
    ignored = slip("strength ignored", truth.beta_, "Does `fit` pass `self.strength` on?")
    other = Mistake(
        "wrong penalised coefficients", "With a penalty, does `fit` call `ridge`?", credit=PART_CREDIT
    )
    require_match(seen.penalised, penalised, [ignored], other, name="beta_")
    if not same(seen.errors, np.asarray(truth.standard_errors_)):
        hint = "`standard_errors_` should come from the fitted `beta_`, and from `X` with its column of ones."
        raise Mistake("wrong standard errors", hint, credit=PART_CREDIT)
    hint = "scikit-learn chains its calls. What should `fit` return?"
    refuse_if(not seen.returns_self, "fit does not return self", hint, credit=PART_CREDIT)
    hint = "With a penalty our formula does not apply, so `standard_errors_` should be `None`."
    refuse_if(seen.has_penalised_errors, "standard errors despite a penalty", hint, credit=0.8)
    hint = "`classes_` should be `np.array([0, 1])`."
    refuse_if(not same(seen.classes, truth.classes_), "wrong classes", hint, credit=PART_CREDIT)


@judge(class_step)
def predicts_from_its_own_coefficients(seen: Seen, inputs: Seen) -> None:
    columns = with_ones(inputs.new)[:, -len(seen.beta) :]
    p = sigmoid(columns @ seen.beta) if columns.shape[1] == len(seen.beta) else np.array([])
    refuse_if(len(set(p)) < 2, "wrong coefficients", "`beta_` should hold the fitted coefficients.")
    hint = "scikit-learn reads the columns in the order of `classes_`. Which class comes first?"
    refuse_if(same(seen.chances, [p, 1 - p]), "columns swapped", hint, credit=PART_CREDIT)
    hint = "Is the second column the sigmoid of the new rows' scores?"
    refuse_if(not same(seen.chances, [1 - p, p]), "wrong probabilities", hint)
    hint = "`predict` should give 1 where the probability of class 1 is at least 0.5."
    refuse_if(not same(seen.predictions, p >= 0.5), "wrong predictions", hint, credit=0.6)


@probe(after=[class_step], revisit="lecture 8, section 6")
def pipeline_step(answers: Answers) -> Data:
    """`make_pipeline` takes the steps in order. `cross_val_score` takes the pipeline, `credit_X` and
    `credit_y`, and then `cv` and `scoring`.
    """
    pipeline, X, y = answers.pipeline, answers.credit_X, answers.credit_y
    if not isinstance(pipeline, Pipeline):
        raise Mistake(WRONG_FORM, "`pipeline` should come from `make_pipeline`.")

    def scores_of(model: Pipeline) -> Array:
        return attempt(cross_val_score, model, X, y, cv=FOLDS, scoring="roc_auc", error_score="raise")

    steps = [type(each).__name__ for _, each in pipeline.steps]
    try:
        rerun = scores_of(pipeline)
    except Mistake:
        # If only an earlier function is at fault, no scores can be had, and that has cost its own points.
        with lending(pipeline[-1], ready_made.functions):
            rerun = scores_of(pipeline)
        return {"steps": steps, "scores": rerun, "rerun": rerun}
    return {"steps": steps, "scores": vector(answers.auc_scores, "auc_scores"), "rerun": rerun}


@ready_made.recipe("pipeline_step", "pipeline", "auc_scores")
def _cross_validated(credit_X: pd.DataFrame, credit_y: pd.Series) -> tuple[Pipeline, Array]:
    pipeline = make_pipeline(StandardScaler(), ScratchLogit())
    return pipeline, cross_val_score(pipeline, credit_X, credit_y, cv=FOLDS, scoring="roc_auc")


@judge(pipeline_step)
def scores_their_own_pipeline(seen: Seen) -> None:
    hint = "The pipeline should end in your own `ScratchLogit()`."
    refuse_if(seen.steps[-1] != "ScratchLogit", "not your estimator", hint)
    if not matches(seen.scores, seen.rerun, Tolerance(atol=1e-4, decimals=2, percent=True)):
        hint = f'`auc_scores` should hold a score for each fold, with `cv={FOLDS}` and `scoring="roc_auc"`.'
        raise Mistake("not the cross-validated AUC", hint, credit=PART_CREDIT)
    hint = "Put a `StandardScaler()` before the estimator."
    refuse_if(not any(name.endswith("Scaler") for name in seen.steps), "no scaler", hint, credit=0.6)
