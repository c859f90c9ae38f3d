"""Part 5: odds ratios and marginal effects, from statsmodels."""

from typing import Any

import numpy as np
import pandas as pd

from binclass.assignments.credit_labs.accounts import drivers
from binclass.assignments.lab2_credit_default.preparing import identify, rebuild, split_clients
from binclass.assignments.lab2_credit_default.recipes import FEATURES, marginal_effects, plain_logit
from binclass.checks import (
    RATE,
    Answers,
    Mistake,
    Seen,
    Slip,
    Tolerance,
    attempt,
    judge,
    matches,
    probe,
    require_match,
    same,
)
from binclass.checks.answers import WRONG_FORM
from binclass.checks.labelled import labelled_numbers, labelled_table
from binclass.checks.questions import Data


def _fitted(answers: Answers) -> Any:
    fit = answers.explained
    if not (hasattr(fit, "conf_int") and isinstance(fit.params, pd.Series)):
        hint = "`explained` should be what statsmodels' `.fit()` returns, for a formula or named columns."
        raise Mistake(WRONG_FORM, hint)
    return fit


@probe(
    "5.1 Odds ratios",
    after=[split_clients],
    hint='`smf.logit("default ~ a + b", drivers(train)).fit()` fits a logit with an intercept.\n'
    "`params` and `conf_int()` are on the scale of log-odds. Which function undoes a logarithm?",
    revisit="lecture 1, section 10 (Odds and odds ratios)",
)
def driver_odds(answers: Answers) -> Data:
    fit = _fitted(answers)
    return {
        "table": labelled_table(answers.odds_ratios, "odds_ratios", FEATURES, ["odds ratio", "low", "high"]),
        "slopes": labelled_numbers(fit.params, "explained.params", FEATURES),
        "ends": labelled_table(fit.conf_int(), "explained.conf_int()", FEATURES, ["0", "1"]),
        "n_coefficients": len(fit.params),
        "n_rows": fit.nobs,
        "train": identify(answers.train, "train"),
    }


@judge(driver_odds)
def fits_the_small_logit(seen: Seen) -> None:
    rows = drivers(*rebuild(seen.train))
    if seen.n_rows != len(rows):
        raise Mistake(
            "not fitted on the training rows", f"`explained` was fitted on {seen.n_rows:,.0f} rows."
        )
    if seen.n_coefficients == len(FEATURES):
        raise Mistake(
            "no intercept", "There is one coefficient too few. A formula adds the constant for you."
        )
    scaler, logit = plain_logit(rows, FEATURES)
    if not same(seen.slopes, logit.coef_[0] / scaler.scale_, atol=1e-3):
        raise Mistake("not the logit asked for", "Fit a logit, not a probit or a line, on the four features.")


@judge(driver_odds)
def turns_coefficients_into_odds(seen: Seen) -> None:
    table, within = np.array(seen.table), Tolerance(rtol=1e-4, decimals=2)
    logs = Slip(
        "log-odds, not odds ratios", np.log, "A coefficient adds to the log-odds. What multiplies the odds?"
    )
    other = Mistake("wrong odds ratios", "By what factor do the odds change when a feature rises by one?")
    require_match(table[:, 0], np.exp(seen.slopes), [logs], other, name="odds ratio", within=within)
    if not matches(table[:, 1:], np.exp(seen.ends), within):
        hint = "Take the 95% interval of each coefficient, and treat its ends as you did the coefficient."
        raise Mistake("wrong intervals", hint, credit=0.5)


def _one_more_unit(fit: Any) -> pd.Series:
    """The average change in probability when each feature rises by one, or a dummy goes from 0 to 1."""
    X, beta = fit.model.exog, fit.params.to_numpy()
    changes = []
    for column, unit in zip(X.T, np.eye(len(beta)), strict=True):
        start = X * (1 - unit) if np.isin(column, (0, 1)).all() else X
        changes.append(np.mean(fit.model.predict(beta, start + unit) - fit.model.predict(beta, start)))
    return pd.Series(changes, fit.params.index)


@probe(
    "5.2 Average marginal effects",
    after=[driver_odds],
    hint="`explained.get_margeff` averages over the clients by default. Look up its `dummy` option.\n"
    "Its `summary_frame()` is a table, with the effects in the first column.",
    revisit="lecture 1, section 11 (Marginal effects)",
)
def driver_effects(answers: Answers) -> Data:
    effects, fit = labelled_numbers(answers.effects, "effects", FEATURES), _fitted(answers)

    def own(**options: Any) -> list[float]:
        return labelled_numbers(
            attempt(marginal_effects, fit, **options), "explained.get_margeff()", FEATURES
        )

    return {
        "effects": effects,
        "slopes": labelled_numbers(fit.params, "explained.params", FEATURES),
        "average": own(dummy=True),
        "counted": own(dummy=True, count=True),
        "stepped": labelled_numbers(attempt(_one_more_unit, fit), "explained.params", FEATURES),
        "derivatives": own(),
        "at_mean": [own(at="mean", dummy=dummy) for dummy in (True, False)],
    }


@judge(driver_effects)
def averages_the_effects(seen: Seen) -> None:
    # For a feature that is not a dummy, a whole step is as sound as the derivative.
    sound = np.array([seen.average, seen.counted, seen.stepped])
    chosen = [
        next((each for each in sound[:, at] if matches(effect, each, RATE)), sound[0, at])
        for at, effect in enumerate(seen.effects)
    ]
    at_mean = "This is one imaginary, average client. Average over the real ones."
    jump = "A 0/1 feature cannot change a little. What happens when it jumps from 0 to 1?"
    known = [
        Slip("coefficients, not effects", seen.slopes, "These change the log-odds, not the probability."),
        Slip("derivative of a dummy", seen.derivatives, jump, credit=0.5),
        *(Slip("effects at the mean", effects, at_mean) for effects in seen.at_mean),
    ]
    hint = "Use `explained` to find the change in each training client's probability, then average."
    require_match(seen.effects, chosen, known, Mistake("wrong effects", hint), name="effects", within=RATE)
