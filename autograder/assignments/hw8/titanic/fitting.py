"""Part 3: the fitted model, and its odds ratios."""

import numpy as np
from scipy.special import expit

from autograder.assignments.hw8.titanic import logit
from autograder.assignments.hw8.titanic.arithmetic import Array, in_any_order
from autograder.assignments.hw8.titanic.columns import functions_of, raw
from autograder.assignments.hw8.titanic.logit import Logit
from autograder.assignments.hw8.titanic.sample import Earlier, Sample
from binclass.assignments.hw8.titanic.form import holds_probabilities, required
from binclass.assignments.hw8.titanic.questions import LEAKAGE, TEST_ONCE, logit_fit, odds
from binclass.checks import Mistake, NotAttempted, Seen, Slip, Tolerance, judge, require_match, same

OTHER_CLASS = "probability of the wrong class"
TUNED_ON_TEST_ROWS = "tuned on the test rows"
COEFFICIENTS = "lecture 1, section 7 (What the coefficients do)"
LINKS = "lecture 1, section 6 (Logit and probit from latent utility)"
DESCENT = "lecture 3, section 5 (Gradient descent)"
CONVERGED = 10 * logit.SOLVER_STOPS
NEARLY_BEST, NEARLY_BEST_WITH_GAPS = 0.95, 0.85  # Enough for a solver that was stopped early.
HIGH_CORRELATION = 0.85
LOG_ODDS = Slip("log odds in place of odds", np.log, "That is the coefficient. On what scale is it?")


def on_test_rows(changed: str, name: str = TUNED_ON_TEST_ROWS) -> Mistake:
    hint = (
        f"We changed who survived among the test passengers and ran your code again, and {changed} changed."
    )
    return Mistake(name, f"{hint} Which rows may a choice rest on?", revisit=TEST_ONCE)


def own_models(fit: Seen | None, sample: Sample) -> list[Logit]:
    """The model of the coefficients, and that of `p_train`. A mistake in one leaves the other right."""
    if fit is None:
        return []
    both = logit.from_coefficients(fit, sample), logit.from_probabilities(fit.p_train, sample.train.X)
    return [model for model in both if model is not None and np.abs(model.beta[1:]).max() > 1e-9]


def can_build_on(fit: Seen | None, sample: Sample, later: Seen) -> bool:
    """A later part is judged on any coefficients, unless it and they are only numbers that were typed."""
    if fit is None or not fit.coefficients or not np.isfinite(fit.coefficients).all():
        return False
    if later.from_coefficients and own_models(fit, sample):
        return True
    return fit.coefficients != np.round(fit.coefficients, 1).tolist() or _fits_roughly(fit, sample)


def _fits_roughly(fit: Seen, sample: Sample) -> bool:
    X, y = sample.train.X, sample.train.y
    return np.isfinite(X).all(axis=1).sum() > X.shape[1] and any(
        _is_fitted(model, X, y)
        or _lacks_intercept(model, X, y)
        or logit.correlation_with_best_fit(model, X, y) > HIGH_CORRELATION
        for model in own_models(fit, sample)
    )


def _is_fitted(model: Logit, X: Array, y: Array) -> bool:
    enough = NEARLY_BEST if np.isfinite(X).all() else NEARLY_BEST_WITH_GAPS
    return logit.share_of_best_fit(model, X, y) > enough or logit.gradient_left(model, X, y) < CONVERGED


def _lacks_intercept(model: Logit, X: Array, y: Array) -> bool:
    """Its intercept is 0, and neither the data nor a penalty put it there. A full set of dummies is one."""
    if abs(model.beta[0]) > 1e-5 or logit.gradient_left(model, X, y) < CONVERGED:
        return False
    Z = model.design(logit.complete_rows(X, y)[0])
    return not np.allclose(Z[:, 1:] @ np.linalg.lstsq(Z[:, 1:], Z[:, 0])[0], 1) and (
        logit.gradient_left(model, X, y, first=1) < CONVERGED
        or logit.correlation_with_best_fit(model, X, y) > HIGH_CORRELATION
    )


def _is_typed(fit: Seen, sample: Sample) -> bool:
    """Whether round coefficients are all there is behind `p_train`, and are not a fit's after rounding."""
    X, model = sample.train.X, logit.from_coefficients(fit, sample)
    if model is None or not np.array_equal(model.beta[1:], model.beta[1:].round(2)):
        return False
    is_all_there_is = not fit.p_train or same(expit(model.scores(X)), fit.p_train, atol=1e-6)
    return is_all_there_is and logit.gradient_left(model, X, sample.train.y) > logit.ROUNDING


def _is_another_model(fit: Seen, sample: Sample) -> bool:
    """Whether `p_train` rises with the linear score along another curve than σ, as a probit's does."""
    X, p, models = sample.train.X, np.array(fit.p_train or []), own_models(fit, sample)
    if len(models) != 1 or len(p) != len(X) or len(set(p)) <= 2 or models[0].gives(X, p):
        return False
    is_rising = (np.diff(p[models[0].scores(X).argsort()]) > -logit.ROUNDING).all()
    return bool(is_rising) and logit.gradient_left(models[0], X, sample.train.y) > CONVERGED


@judge(logit_fit, weight=0)
def is_a_logit_of_these_passengers(seen: Seen, earlier: Earlier) -> None:
    sample = Sample.latest(earlier)
    if not _fits_roughly(seen, sample) or _is_typed(seen, sample):
        hint = "No logistic regression of `y_train` on `X_train` has these numbers. Did a fit give them?"
        raise Mistake("not a fitted logistic regression", hint)
    if _is_another_model(seen, sample):
        hint = "`p_train` rises with your linear score, but is not σ of it. Which model did you fit?"
        raise Mistake("another model than the logit", hint, credit=0.4, revisit=LINKS)


@judge(logit_fit, weight=3)
def fits_the_training_rows(seen: Seen, earlier: Earlier) -> None:
    sample = Sample.latest(earlier)
    X, y, models = sample.train.X, sample.train.y, own_models(seen, sample)
    if all(_lacks_intercept(model, X, y) for model in models):
        hint = "Your model must give even odds when every feature is 0. Which term would free it?"
        raise Mistake("no intercept", hint, credit=1 / 3, revisit=COEFFICIENTS)
    if (left := logit.gradient_left(models[0], X, y)) > CONVERGED:
        small = min(CONVERGED / 2, left / 10)
        for rows in (sample.whole, sample.test):
            if np.isfinite(rows.X).all() and logit.gradient_left(models[0], rows.X, rows.y) < small:
                hint = "These estimates solve the problem with the test rows in it. Which rows may `fit` see?"
                raise Mistake("model fitted on the test rows", hint, revisit=LEAKAGE)
    if seen.follows_test:
        raise on_test_rows("`p_train`")
    if not any(_is_fitted(model, X, y) for model in models):
        hint = (
            "Other coefficients fit clearly better. Did you fit a logit to every column, until it converged?"
        )
        raise Mistake("fit stops short", hint, credit=1 / 3, revisit=DESCENT)


@judge(logit_fit, weight=2)
def coefficients_give_the_probabilities(seen: Seen, earlier: Earlier) -> None:
    sample = Sample.latest(earlier)
    _, _, p = (np.array(required(seen, name)) for name in ("intercept", "coefficients", "p_train"))
    model = logit.from_coefficients(seen, sample)
    if model and model.gives(sample.train.X, p):
        return
    holds_probabilities(seen, "p_train")
    if model and model.gives(sample.train.X, 1 - p):
        raise Mistake(OTHER_CLASS, "`p_train` is low where your model expects survival. Which column is it?")
    hint = "σ(`intercept` + `X_train` @ `coefficients`) should be `p_train`. Is each slope beside its column?"
    raise Mistake("coefficients do not give the probabilities", hint)


@judge(odds, weight=0)
def has_coefficients_to_read(seen: Seen, earlier: Earlier) -> None:
    if not can_build_on(earlier.get("logit_fit"), Sample.latest(earlier), seen):
        raise NotAttempted("This needs the `coefficients` of a fitted model first.")


@judge(odds)
def exponentiates(seen: Seen, earlier: Earlier) -> None:
    # Either list may start with the constant.
    truth = np.exp(earlier["logit_fit"].coefficients[-Sample.latest(earlier).train.X.shape[1] :])
    own, within = required(seen, "odds_ratios")[-len(truth) :], Tolerance(logit.ROUNDING, decimals=2)
    wrong = Mistake("wrong odds ratios", "By what factor does one more unit of a feature multiply the odds?")
    require_match(own, truth, [LOG_ODDS], wrong, name="odds_ratios", within=in_any_order(within))


@judge(odds, weight=2)
def compares_a_woman_with_a_man(seen: Seen, earlier: Earlier) -> None:
    ratio, sample = required(seen, "odds_ratio_female"), Sample.latest(earlier)
    X, is_woman = sample.train.X, raw(sample.train.passengers, "Sex")
    columns, models = functions_of(X, is_woman), own_models(earlier["logit_fit"], sample)
    if not (columns and models):
        return  # Sex was left out, which has cost its points, or enters only through interactions.
    woman, man = X[[is_woman.argmax(), is_woman.argmin()]]
    gaps = [((woman - man) / model.scale)[columns] for model in models]
    truths = [np.exp(gap @ model.beta[1:][columns]) for gap, model in zip(gaps, models, strict=True)]
    own = logit.slopes(seen.odds_ratios, X.shape[1])
    also = truths + ([] if own is None else [np.prod(own[columns] ** gap) for gap in gaps])
    hint = "`odds_ratio_female` compares a man with a woman. Who has the higher value in your column?"
    slips = [Slip("odds ratio upside down", 1 / each, hint, credit=0.5) for each in truths]
    slips += [LOG_ODDS.giving(sign * np.log(each)) for each in truths for sign in (1, -1)]
    hint = "Change one passenger from man to woman. Which of your columns move, and by how much does each?"
    wrong, within = Mistake("wrong odds ratio for sex", hint), Tolerance(0.01, decimals=1)
    require_match(ratio, truths[0], slips, wrong, name="odds_ratio_female", within=within, also=also)
