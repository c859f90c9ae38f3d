"""The ready-made version of each step. The judges use some of them to work out the right values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from statsmodels.formula import api as formulas

from binclass.assignments.credit_labs import accounts
from binclass.assignments.credit_labs.accounts import CONDUCT, MONEY, PERSONAL, STATUS
from binclass.checks.measures import count_outcomes
from binclass.checks.steps import ReadyMade

ready_made = ReadyMade()
FEATURES = ["two_behind", "times_late", "paid_nothing", "log2_limit"]
PREDICTORS = PERSONAL + CONDUCT
RATES = ["false positive rate", "false negative rate"]


@ready_made.recipe("clean_codes", "clients")
def cleaned() -> pd.DataFrame:
    return accounts.load_accounts().replace({"EDUCATION": {0: 4, 5: 4, 6: 4}, "MARRIAGE": {0: 3}})


@ready_made.recipe("split_clients", "train", "test")
def split(clients: pd.DataFrame) -> list[pd.DataFrame]:
    return train_test_split(clients, test_size=0.3, stratify=clients["default"], random_state=2005)


@ready_made.recipe("status_rates", "rate_by_status")
def rates_by_status(train: pd.DataFrame) -> pd.Series:
    return train.groupby("PAY_1")["default"].mean()


@ready_made.recipe("paper_measures", "score")
def scoring_function() -> Callable[[ArrayLike, ArrayLike], dict[str, float]]:
    return lambda y, p: {"error": accounts.error_rate(y, p), "area ratio": accounts.area_ratio(y, p)}


def plain_logit(rows: pd.DataFrame, columns: list[str] = PREDICTORS, C: float = 1e4, **options: Any) -> Any:
    """A logit on these columns taken as numbers, by default with a penalty too weak to matter."""
    # Centring would put back some of what a model without an intercept lacks.
    scaler = StandardScaler(with_mean=options.get("fit_intercept", True))
    logit = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-6, **options)
    return make_pipeline(scaler, logit).fit(rows[columns], rows["default"])


@ready_made.recipe("paper_logit", "p_paper")
def paper_probabilities(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    return plain_logit(train).predict_proba(test[PREDICTORS])[:, 1]


def category_logit() -> Any:
    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), STATUS), (StandardScaler(), MONEY)
    )
    return make_pipeline(prepare, LogisticRegression(solver="newton-cholesky"))


@ready_made.recipe("category_pipeline", "scorecard")
def fitted_scorecard(train: pd.DataFrame) -> Any:
    return category_logit().fit(train[CONDUCT], train["default"])


@ready_made.recipe("scorecard_forecast", "p_hat")
def forecast(scorecard: Any, test: pd.DataFrame) -> np.ndarray:
    return scorecard.predict_proba(test[list(getattr(scorecard, "feature_names_in_", CONDUCT))])[:, 1]


@ready_made.recipe("driver_odds", "explained", "odds_ratios")
def explanation(train: pd.DataFrame) -> tuple[Any, pd.DataFrame]:
    fit = formulas.logit("default ~ " + " + ".join(FEATURES), accounts.drivers(train)).fit(disp=False)
    ends = fit.conf_int()
    return fit, np.exp(pd.DataFrame({"odds ratio": fit.params, "low": ends[0], "high": ends[1]}))


def marginal_effects(explained: Any, **options: Any) -> pd.Series:
    return explained.get_margeff(**options).summary_frame().iloc[:, 0]


@ready_made.recipe("driver_effects", "effects")
def average_effects(explained: Any) -> pd.Series:
    return marginal_effects(explained, dummy=True)


@ready_made.recipe("freeze_rule", "tau", "frozen", "matrix")
def decisions(p_hat: ArrayLike, test: pd.DataFrame) -> tuple[float, np.ndarray, np.ndarray]:
    frozen = np.ravel(p_hat) >= accounts.TAU
    return accounts.TAU, frozen, count_outcomes(test["default"], frozen)


@ready_made.recipe("policy_costs", "costs")
def priced_policies(test: pd.DataFrame, p_paper: ArrayLike, tau: float, frozen: ArrayLike) -> pd.Series:
    rules = simple_policies(test) | {"paper": np.ravel(p_paper) >= tau, "scorecard": np.ravel(frozen)}
    return pd.Series({name: accounts.cost_per_client(test["default"], rule) for name, rule in rules.items()})


def simple_policies(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    nobody = np.zeros(len(rows), dtype=bool)
    return {"nobody": nobody, "everybody": ~nobody, "late": rows.PAY_1.to_numpy() >= 1}


def counts_by_group(rows: pd.DataFrame, frozen: ArrayLike) -> np.ndarray:
    """Four rows, for TN, FP, FN and TP, with a column for each group."""
    y, flags = rows["default"].to_numpy(), np.ravel(frozen)
    return np.transpose(
        [count_outcomes(y[each], flags[each]).ravel() for each in accounts.groups(rows).values()]
    )


@ready_made.recipe("group_errors", "audit")
def audited(test: pd.DataFrame, frozen: ArrayLike) -> pd.DataFrame:
    tn, fp, fn, tp = counts_by_group(test, frozen)
    return pd.DataFrame([fp / (fp + tn), fn / (fn + tp)], RATES, list(accounts.groups(test))).T
