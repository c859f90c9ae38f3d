"""The hidden judges of the Titanic notebook's parts 3 and 4. They work from the student's own features."""
# ruff: noqa: F403, F405

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit, logit

from autograder.assignments.hw8.titanic_features import (
    NO_SPLIT,
    Earlier,
    Rows,
    Sample,
    functions_of,
    in_any_order,
    linear_map,
)
from binclass.assignments.hw8 import titanic
from binclass.assignments.hw8.titanic import COUNTS, ON_TRAINING_ROWS, one_per_test_row, required
from binclass.assignments.logit_cases import Array
from binclass.assignments.logit_formulas import Logit
from binclass.checks import *

# Recognising a fitted logit from its numbers alone, whichever library, solver or penalty made it.

ROUNDING = 6e-3  # Lets a probability or a coefficient be rounded to two decimals.
SOLVER_STOPS = 1e-4  # The gradient at which scikit-learn's solvers stop.
CONVERGED = 10 * SOLVER_STOPS
NEARLY_BEST, NEARLY_BEST_WITH_GAPS = 0.95, 0.85  # Enough for a solver that was stopped early.
HIGH_CORRELATION = 0.85


def gives(model: Logit, X: Array, p: Array) -> bool:
    """Whether these are the model's probabilities, perhaps after rounding."""
    rows = np.isfinite(X).all(axis=1)
    if len(p) != len(X) or not rows.any():
        return False
    Z = model.design(X[rows])
    # σ has a slope of at most 1/4, which bounds what rounding the coefficients can do.
    slack = ROUNDING * (1 + np.abs(Z) @ (model.beta == model.beta.round(2)) / 4)
    return bool((np.abs(expit(Z @ model.beta) - p[rows]) < slack).all())


def slopes(values: list[float] | None, columns: int) -> Array | None:
    """One number per feature. A leading extra one is the constant's, as statsmodels lists it."""
    if values is None or len(values) not in (columns, columns + 1):
        return None
    return np.array(values[-columns:], dtype=float)


def gradient_left(model: Logit, rows: Rows, first: int = 0) -> float:
    """How far the first-order conditions are from holding, for the likeliest penalty and class weights.

    With `first=1`, the intercept's condition is left out.
    """
    X, y = rows.without_gaps
    Z, beta = model.design(X), model.beta
    misses, errors = [], y - expit(Z @ beta)
    # The last weight for survivors is the one that would explain the intercept.
    for ratio in (1, (1 - y.mean()) / y.mean(), -errors[y == 0].sum() / errors[y == 1].sum()):
        weights = np.where(y == 1, ratio, 1)
        gradient = Z.T @ (weights * errors) / weights.sum()
        if not np.isfinite(gradient).all():
            return np.inf
        for penalised in (np.r_[0, beta[1:]], beta):  # Some solvers penalise the intercept.
            ridge_and_lasso = np.column_stack([penalised, np.sign(penalised)])
            # The lasso holds whatever it penalises at 0, as long as that gradient is small.
            is_free = np.r_[penalised is not beta or beta[0] != 0, beta[1:] != 0]
            strengths = nnls(ridge_and_lasso[is_free], gradient[is_free])[0]
            miss = np.abs(gradient - ridge_and_lasso @ strengths) - np.where(is_free, 0, strengths[1])
            misses.append((miss / np.maximum(1, Z.std(axis=0)))[first:].max())
            if misses[-1] < SOLVER_STOPS:
                return float(misses[-1])
    return float(min(misses))


def is_fitted(model: Logit, rows: Rows) -> bool:
    """Whether it has converged, or is most of the way from the log loss with no features to the lowest."""
    X, y = rows.without_gaps
    scores = (np.full(len(y), logit(y.mean())), model.scores(X), rows.best_fit.scores(X))
    start, reached, lowest = (np.mean(np.logaddexp(0, z) - y * z) for z in scores)
    enough = NEARLY_BEST if rows.is_complete.all() else NEARLY_BEST_WITH_GAPS
    return (start - reached) / (start - lowest) > enough or gradient_left(model, rows) < CONVERGED


def ranks_as_the_best_fit(model: Logit, rows: Rows) -> bool:
    X = rows.without_gaps[0]
    return np.corrcoef(model.scores(X), rows.best_fit.scores(X))[0, 1] > HIGH_CORRELATION


def lacks_intercept(model: Logit, rows: Rows) -> bool:
    """Its intercept is 0, and neither the data nor a penalty put it there. A full set of dummies is one."""
    if abs(model.beta[0]) > 1e-5 or gradient_left(model, rows) < CONVERGED:
        return False
    Z = model.design(rows.without_gaps[0])
    return not np.allclose(Z[:, 1:] @ np.linalg.lstsq(Z[:, 1:], Z[:, 0])[0], 1) and (
        gradient_left(model, rows, first=1) < CONVERGED or ranks_as_the_best_fit(model, rows)
    )


def _on_each_scale(beta: Array, X: Array) -> Iterator[Logit]:
    yield Logit(beta)
    low, lower, middle, upper, high = np.nanpercentile(X, [0, 25, 50, 75, 100], axis=0)
    standard = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
    for centre, scale in (standard, (low, high - low), (middle, upper - lower)):
        yield Logit(beta, centre, np.where(scale > 0, scale, 1))


class Fit:
    """The student's answer to part 3, right or wrong, with the rows that it was given."""

    def __init__(self, earlier: Earlier) -> None:
        seen = earlier.get("logit_fit", Seen(intercept=None, coefficients=None, p_train=None))
        self.intercept, self.coefficients = seen.intercept, seen.coefficients
        self.p_train = np.array(seen.p_train or [], dtype=float)
        sample = Sample.latest(earlier)
        self.train, self.test, self.whole = sample.train, sample.test, sample.whole
        self.has_p_train = len(self.p_train) == len(self.train.X)

    @cached_property
    def stated(self) -> Logit | None:
        """The model of `intercept` and `coefficients`, on the scale where it gives `p_train` if any does."""
        X = self.train.X
        beta = slopes(self.coefficients, X.shape[1])
        if beta is None or self.intercept is None or not np.isfinite([self.intercept, *beta]).all():
            return None
        constant = self.coefficients[0] if len(self.coefficients) > len(beta) else 0.0
        beta = np.r_[self.intercept if constant == self.intercept else self.intercept + constant, beta]
        return next((each for each in _on_each_scale(beta, X) if gives(each, X, self.p_train)), Logit(beta))

    @cached_property
    def models(self) -> list[Logit]:
        """The stated model, and the logit that gives `p_train`. A mistake in one leaves the other right."""
        beta = linear_map(self.train.X, logit(self.p_train), 1e-2) if self.has_p_train else None
        both = self.stated, None if beta is None else Logit(beta)
        return [model for model in both if model and np.abs(model.beta[1:]).max() > 1e-9]

    def fits_roughly(self) -> bool:
        tests = is_fitted, lacks_intercept, ranks_as_the_best_fit
        has_enough_rows = self.train.is_complete.sum() > self.train.X.shape[1]
        return has_enough_rows and any(test(model, self.train) for model in self.models for test in tests)

    def is_typed(self) -> bool:
        """Whether round coefficients are all there is behind `p_train`, and are not a rounded fit's."""
        model, p = self.stated, self.p_train
        if model is None or not np.array_equal(model.beta[1:], model.beta[1:].round(2)):
            return False
        is_all_there_is = not p.size or same(model.probabilities(self.train.X), p, atol=1e-6)
        return is_all_there_is and gradient_left(model, self.train) > ROUNDING

    def is_another_model(self) -> bool:
        """Whether `p_train` rises with the linear score along another curve than σ, as a probit's does."""
        X, p, models = self.train.X, self.p_train, self.models
        if len(models) != 1 or not self.has_p_train or len(set(p)) <= 2 or gives(models[0], X, p):
            return False
        is_rising = (np.diff(p[models[0].scores(X).argsort()]) > -ROUNDING).all()
        return bool(is_rising) and gradient_left(models[0], self.train) > CONVERGED

    def supports(self, later: Seen) -> bool:
        """A later part is judged on any coefficients, unless it and they are only numbers that were typed."""
        if not self.coefficients or not np.isfinite(self.coefficients).all():
            return False
        is_round = self.coefficients == np.round(self.coefficients, 1).tolist()
        return bool(later.from_coefficients and self.models) or not is_round or self.fits_roughly()


# Part 3: the fitted model, and its odds ratios.

OTHER_CLASS = "probability of the wrong class"
TUNED_ON_TEST_ROWS = "tuned on the test rows"
LOG_ODDS = Slip("log odds in place of odds", np.log, "That is the coefficient. On what scale is it?")


def on_test_rows(changed: str, name: str = TUNED_ON_TEST_ROWS) -> Mistake:
    trial = "We changed who survived among the test passengers and ran your code again"
    hint = f"{trial}, and {changed} changed. Which rows may a choice rest on?"
    return Mistake(name, hint, revisit=titanic.TEST_ONCE)


@judge(titanic.logit_fit, weight=0)
def is_a_logit_of_these_passengers(earlier: Earlier) -> None:
    fit = Fit(earlier)
    hint = "No logistic regression of `y_train` on `X_train` has these numbers. Did a fit give them?"
    refuse_if(not fit.fits_roughly() or fit.is_typed(), "not a fitted logistic regression", hint)
    if fit.is_another_model():
        hint = "`p_train` rises with your linear score, but is not σ of it. Which model did you fit?"
        raise Mistake("another model than the logit", hint, credit=0.4, revisit="lecture 1, section 6")


@judge(titanic.logit_fit, weight=3)
def fits_the_training_rows(seen: Seen, earlier: Earlier) -> None:
    fit = Fit(earlier)
    if all(lacks_intercept(model, fit.train) for model in fit.models):
        hint = "Your model must give even odds when every feature is 0. Which term would free it?"
        raise Mistake("no intercept", hint, credit=1 / 3, revisit="lecture 1, section 7")
    if (left := gradient_left(fit.models[0], fit.train)) > CONVERGED:
        for rows in (fit.whole, fit.test):
            if rows.is_complete.all() and gradient_left(fit.models[0], rows) < min(CONVERGED / 2, left / 10):
                hint = "These estimates solve the problem with the test rows in it. Which rows may `fit` see?"
                raise Mistake("model fitted on the test rows", hint, revisit=titanic.LEAKAGE)
    if seen.follows_test:
        raise on_test_rows("`p_train`")
    if not any(is_fitted(model, fit.train) for model in fit.models):
        hint = (
            "Other coefficients fit clearly better. Did you fit a logit to every column, until it converged?"
        )
        raise Mistake("fit stops short", hint, credit=1 / 3, revisit="lecture 3, section 5")


@judge(titanic.logit_fit, weight=2)
def coefficients_give_the_probabilities(seen: Seen, earlier: Earlier) -> None:
    fit = Fit(earlier)
    _, _, p = (np.array(required(seen, name)) for name in ("intercept", "coefficients", "p_train"))
    if fit.stated and gives(fit.stated, fit.train.X, p):
        return
    titanic.holds_probabilities(seen, "p_train")
    hint = "`p_train` is low where your model expects survival. Which column is it?"
    refuse_if(fit.stated and gives(fit.stated, fit.train.X, 1 - p), OTHER_CLASS, hint)
    hint = "σ(`intercept` + `X_train` @ `coefficients`) should be `p_train`. Is each slope beside its column?"
    raise Mistake("coefficients do not give the probabilities", hint)


@judge(titanic.odds, weight=0)
def has_coefficients_to_read(seen: Seen, earlier: Earlier) -> None:
    if not Fit(earlier).supports(seen):
        raise NotAttempted("This needs the `coefficients` of a fitted model first.")


@judge(titanic.odds)
def exponentiates(seen: Seen, earlier: Earlier) -> None:
    fit = Fit(earlier)
    truth = np.exp(fit.coefficients[-fit.train.X.shape[1] :])  # Either list may start with the constant.
    own, within = required(seen, "odds_ratios")[-len(truth) :], Tolerance(ROUNDING, decimals=2)
    wrong = Mistake("wrong odds ratios", "By what factor does one more unit of a feature multiply the odds?")
    require_match(own, truth, [LOG_ODDS], wrong, name="odds_ratios", within=in_any_order(within))


@judge(titanic.odds, weight=2)
def compares_a_woman_with_a_man(seen: Seen, earlier: Earlier) -> None:
    ratio, fit = required(seen, "odds_ratio_female"), Fit(earlier)
    X, is_woman, models = fit.train.X, fit.train.raw("Sex"), fit.models
    if not (models and (columns := functions_of(X, is_woman))):
        return  # Sex was left out, which has cost its points, or enters only through interactions.
    woman, man = X[[is_woman.argmax(), is_woman.argmin()]]
    gaps = [((woman - man) / model.scale)[columns] for model in models]
    truths = [np.exp(gap @ model.beta[1:][columns]) for gap, model in zip(gaps, models, strict=True)]
    own = slopes(seen.odds_ratios, X.shape[1])
    also = truths + ([] if own is None else [np.prod(own[columns] ** gap) for gap in gaps])
    hint = "`odds_ratio_female` compares a man with a woman. Who has the higher value in your column?"
    slips = [Slip("odds ratio upside down", 1 / each, hint, credit=0.5) for each in truths]
    slips += [LOG_ODDS.giving(sign * np.log(each)) for each in truths for sign in (1, -1)]
    hint = "Change one passenger from man to woman. Which of your columns move, and by how much does each?"
    wrong, within = Mistake("wrong odds ratio for sex", hint), Tolerance(0.01, decimals=1)
    require_match(ratio, truths[0], slips, wrong, name="odds_ratio_female", within=within, also=also)


# Part 4.1: predictions for the test rows, on which the rest of part 4 is judged.

NOT_THE_MODELS = "predictions are not the model's"
BEYOND_CHANCE = 0.3  # A correlation that random guesses do not reach.


class Predictions(Fit):
    """The student's own predictions, right or wrong, for whichever `rows` they predicted."""

    def __init__(self, earlier: Earlier) -> None:
        super().__init__(earlier)
        seen = earlier.get("predictions", Seen(p_test=None, y_pred=None, from_coefficients=False))
        p = np.array(seen.p_test or [])
        self.labels = np.array(seen.y_pred or p >= 0.5, dtype=float)
        self.p = p if len(p) == len(self.labels) else None
        for rows in (self.test, self.train):
            if len(self.labels) == len(rows.X) and not self._are_made_up(rows, seen):
                self.rows, self.counts = rows, count_outcomes(rows.y, self.labels).ravel()
                return
        raise NotAttempted("This needs your model's predictions, `p_test` and `y_pred`, first.")

    def _are_made_up(self, rows: Rows, seen: Seen) -> bool:
        """Whether they copy the outcomes, or have nothing to do with the features."""
        X, complete = rows.X, rows.is_complete
        if self.train.is_complete.sum() <= X.shape[1] or not complete.any():
            return True
        best = self.train.best_fit.scores(X[complete])
        if np.array_equal(self.labels, rows.y) and not np.array_equal(best >= 0, self.labels[complete]):
            return True
        values = [self.labels] if self.p is None else [self.labels, self.p]
        if any(abs(np.corrcoef(each[complete], best)[0, 1]) > BEYOND_CHANCE for each in values):
            return False
        # A poor model's predictions are still the student's own, and so are predictions in the wrong order.
        in_order = (gives(model, X[model.scores(X).argsort()], np.sort(values[-1])) for model in self.models)
        return not (any(in_order) and self.supports(seen))


@judge(titanic.predictions, weight=0)
def predicts_with_a_model(seen: Seen, earlier: Earlier) -> None:
    sample = Sample.latest(earlier)
    try:
        Predictions(earlier)
    except NotAttempted:
        name = "y_pred" if seen.y_pred else "p_test"
        one_per_test_row(name, len(getattr(seen, name) or ()), len(sample.train.X), len(sample.test.X))
        hint = "These do not follow the features of the test passengers. Are they your model's, for `X_test`?"
        raise Mistake(NOT_THE_MODELS, hint) from None


@judge(titanic.predictions, weight=2)
def gives_the_test_probabilities(seen: Seen, earlier: Earlier) -> None:
    fit, p = Fit(earlier), np.array(required(seen, "p_test"))
    one_per_test_row("p_test", len(p), len(fit.train.X), len(fit.test.X))
    X, p_train = fit.test.X, fit.p_train
    if any(gives(model, X, p) for model in fit.models):
        return
    if len(set(p_train)) != 2 and ((p_train >= 0) & (p_train <= 1)).all():  # Or part 3 was told the same.
        titanic.holds_probabilities(seen, "p_test")
    hint = "`p_test` is low where your model expects survival. Which column is it?"
    refuse_if(any(gives(model, X, 1 - p) for model in fit.models), OTHER_CLASS, hint)
    # If part 3 shows no logit to compare with, it has lost its points, and the gate is all that we can ask.
    if any(not fit.has_p_train or gives(model, fit.train.X, p_train) for model in fit.models):
        hint = "`p_test` should come from the model of part 3, as it was fitted there, applied to `X_test`."
        raise Mistake(NOT_THE_MODELS, hint)


@judge(titanic.predictions)
def cuts_at_a_half(seen: Seen, earlier: Earlier) -> None:
    own, labels = Predictions(earlier), np.array(required(seen, "y_pred"))
    if own.p is None or len(labels) != len(own.p):
        one_per_test_row("y_pred", len(labels), len(own.train.X), len(own.test.X))
    for p in (own.p, *(model.probabilities(own.rows.X) for model in own.models)):
        if p is not None and (labels == (p >= 0.5))[np.abs(p - 0.5) > 1e-6].all():
            return
    raise Mistake("wrong threshold", "`y_pred` should be 1 exactly where `p_test` is at least a half.")


# Parts 4.2 to 4.5: how good the student's own predictions are.

ROC = "lecture 4, section 6"
TRAINING = Slip(ON_TRAINING_ROWS, None, "This describes the training rows. Which rows are unseen?")
AUC_OF_LABELS = Slip("AUC from labels", None, "Can a threshold be moved along zeros and ones?", revisit=ROC)
# Each ratio's weight, and a question that leads to its formula.
RATIOS = {
    "accuracy": (1, "Out of all the test passengers, how many were classed rightly?"),
    "precision": (1.5, "Out of those predicted to survive, how many did?"),
    "recall": (1.5, "Out of those who survived, how many were predicted to?"),
    "specificity": (1, "Out of those who died, how many were predicted to?"),
    "f1": (1, "Which kind of mean does it take of precision and recall?"),
}


def ratios(tn: Any, fp: Any, fn: Any, tp: Any) -> dict[str, Any]:
    """The metrics of four counts, or of four arrays of counts. 0 / 0 is 0, as in scikit-learn."""
    fractions = {
        "accuracy": (tn + tp, tn + fp + fn + tp),
        "precision": (tp, tp + fp),
        "recall": (tp, tp + fn),
        "specificity": (tn, tn + fp),
        "f1": (2 * tp, 2 * tp + fp + fn),
    }
    return {name: above / np.where(below, below, 1) for name, (above, below) in fractions.items()}


def check_matrix(name: str, matrix: Array, rows: Rows, labels: Array, train_size: int) -> None:
    """Name what is wrong with a confusion matrix of these predicted labels."""
    truth, index = count_outcomes(rows.y, labels), np.array(rows.rows)

    def slips() -> Iterator[Slip]:
        hint = f"The rows of `{name}` should be the truth. Which argument comes first?"
        yield Slip("matrix transposed", truth.T, hint, credit=0.5)
        for flipped in (truth[::-1, ::-1], truth[::-1, ::-1].T):
            yield Slip("positive class first", flipped, f"Which class starts `{name}`?", credit=0.5)
        hint = f"`{name}` should count people."
        for total in (truth.sum(axis, keepdims=True) for axis in (None, 0, 1)):
            yield Slip("shares in place of counts", truth / total, hint, credit=0.5)
        if matrix.sum() == train_size != len(labels):
            yield TRAINING.giving(matrix)
        if len(index) == len(labels) and (joined := index < len(labels)).any():
            hint = f"`{name}` counts only {joined.sum()} passengers. Have your two Series the same index?"
            counts = count_outcomes(rows.y[joined], labels[index[joined]])
            yield Slip(titanic.INDEX_LOST, counts, hint, credit=0.5)

    hint = f"Count the predictions against the outcomes, for all {len(labels)} rows."
    require_match(matrix, truth, slips(), Mistake("wrong counts", hint), name=name, within=ROUNDED)


def _own_counts(earlier: Earlier, *, even_perfect: bool = False) -> list[Array]:
    """The student's matrix and their four counts, right or wrong. Perfect ones would excuse a typed 1."""
    seen = earlier.get("confusion_counts")
    both = (seen.confusion or [np.nan] * 4, [getattr(seen, name) for name in COUNTS]) if seen else ()
    counts = (np.array(each, dtype=float).ravel() for each in both)
    return [each for each in counts if np.isfinite(each).all() and (even_perfect or each[1] + each[2] > 0)]


def _counted_training_rows(earlier: Earlier) -> bool:
    seen = earlier.get("confusion_counts")
    return seen is not None and bool(np.sum(seen.confusion or 0) == seen.sizes[0])


@judge(titanic.confusion_counts, weight=2)
def counts_the_four_outcomes(seen: Seen, earlier: Earlier) -> None:
    own, matrix = Predictions(earlier), np.array(required(seen, "confusion"))
    check_matrix("confusion", matrix, own.rows, own.labels, len(own.train.X))


@judge(titanic.confusion_counts)
def names_the_four_counts(seen: Seen, earlier: Earlier) -> None:
    truth, counts = Predictions(earlier).counts, [required(seen, name) for name in COUNTS]
    from_matrix = [each for each in _own_counts(earlier) if np.array_equal(each, np.ravel(seen.confusion))]
    wrong = Mistake("counts misnamed", "A false positive was predicted to survive: which cell is that?")
    require_match(counts, truth, (), wrong, name="[tn, fp, fn, tp]", within=ROUNDED, also=from_matrix)


def _check_ratio(name: str, seen: Seen, earlier: Earlier) -> None:
    own, counted = Predictions(earlier), _own_counts(earlier, even_perfect=name in seen.from_counts)
    truth, also = ratios(*own.counts), [ratios(*each)[name] for each in counted]
    on_training = [count_outcomes(own.train.y, own.p_train >= 0.5)] if own.has_p_train else []
    slips = [TRAINING.giving(ratios(*counts.ravel())[name]) for counts in on_training]
    pair = np.array([seen.precision, seen.recall], dtype=float)
    if name in ("precision", "recall") and matches(pair, [truth["recall"], truth["precision"]], RATE):
        hint = "Which of the two is out of those predicted to survive, and which out of those who did?"
        slips.append(Slip("precision and recall swapped", getattr(seen, name), hint, credit=0.5))
    # One number typed for all three would be its own harmonic mean.
    if name == "f1" and (pair[0] != pair[1] or any(matches(pair[0], each, RATE) for each in truth.values())):
        also.append(2 * pair.prod() / pair.sum())
    # With nobody predicted to survive, a formula gives NaN where scikit-learn gives 0.
    value, wrong = np.nan_to_num(required(seen, name)), Mistake(f"wrong {name}", RATIOS[name][1])
    require_match(value, truth[name], slips, wrong, name=name, within=RATE, also=also)


for ratio_name, (its_weight, _) in RATIOS.items():
    judge(titanic.metrics, weight=its_weight)(partial(_check_ratio, ratio_name))


@judge(titanic.metrics, weight=2)
def gives_the_area_under_the_curve(seen: Seen, earlier: Earlier) -> None:
    own, area = Predictions(earlier), required(seen, "roc_auc")
    rankings = [own.p, *(model.scores(own.rows.X) for model in own.models)]
    truths = [area_under_roc(own.rows.y, each) for each in rankings if each is not None] or [np.nan]
    on_training = [area_under_roc(own.train.y, own.p_train)] if own.has_p_train else []
    slips = [AUC_OF_LABELS.giving(area_under_roc(own.rows.y, own.labels)), *map(TRAINING.giving, on_training)]
    wrong = Mistake("wrong AUC", "It compares the outcomes with the probabilities of survival.", revisit=ROC)
    also = truths + on_training * _counted_training_rows(earlier)
    require_match(area, truths[0], slips, wrong, name="roc_auc", within=RATE, also=also)


@judge(titanic.baseline)
def scores_the_majority_class(seen: Seen, earlier: Earlier) -> None:
    survived, scores = titanic.passengers()["Survived"].to_numpy(), []
    for split in (earlier[name] for name in ("split", "logit_fit") if name in earlier):
        if split.train and split.test:
            for outcomes in ((survived[split.train], survived[split.test]), (split.y_train, split.y_test)):
                if all(each is not None and len(each) for each in outcomes):
                    scores.append([np.mean(np.equal(y, np.mean(outcomes[0]) > 0.5)) for y in outcomes])
    if not scores:
        raise NotAttempted(NO_SPLIT)
    on_train, on_test = np.transpose(scores).tolist()
    hint = "Score the baseline on the same passengers as the model."
    slips = [Slip(ON_TRAINING_ROWS, each, hint, credit=0.5) for each in on_train]
    hint = "Which outcome is commoner in the training rows?"
    slips += [Slip("baseline guesses the rarer class", 1 - each, hint) for each in on_test]
    wrong = Mistake("wrong baseline", "Give every test passenger the same prediction. What share is right?")
    value, also = seen.baseline_accuracy, on_test + on_train * _counted_training_rows(earlier)
    require_match(value, on_test[0], slips, wrong, name="baseline_accuracy", within=RATE, also=also)
