"""The ready-made version of each step, which is also the formula that its judge compares with."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from binclass.assignments.credit_labs.accounts import area_ratio
from binclass.checks.steps import ReadyMade

ready_made = ReadyMade()
Step = TypeVar("Step", bound=Callable[..., Any])


def offered(step: Step) -> Step:
    ready_made.values(step.__name__, **{step.__name__: step})
    return step


@offered
def bin_edges(x: pd.Series, n_bins: int) -> np.ndarray:
    return np.r_[-np.inf, np.unique(np.quantile(x, np.arange(1, n_bins) / n_bins)), np.inf]


@offered
def to_bins(X: pd.DataFrame, edges: Mapping[Any, Any]) -> pd.DataFrame:
    return X.apply(lambda x: pd.cut(x, edges[x.name], labels=False))


def shares(bins: pd.Series, y: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each bin's share of all the goods, and of all the bads."""
    table = pd.crosstab(bins, y, normalize="columns")
    return table[0], table[1]


@offered
def weight_of_evidence(bins: pd.Series, y: pd.Series) -> pd.Series:
    goods, bads = shares(bins, y)
    return (goods / bads).map(np.log)


@offered
def information_value(bins: pd.Series, y: pd.Series) -> float:
    goods, bads = shares(bins, y)
    return float((goods - bads) @ np.log(goods / bads))


@offered
def shortlist(iv: pd.Series, floor: float) -> list[str]:
    return list(iv[iv >= floor].sort_values(ascending=False).index)


@offered
def look_up(bins: pd.DataFrame, tables: Mapping[Any, pd.Series]) -> pd.DataFrame:
    return bins.apply(lambda column: column.map(tables[column.name]))


def logit_coefficients(W: pd.DataFrame, y: pd.Series, C: float) -> pd.Series:
    model = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-8).fit(W, y)
    return pd.Series([*model.intercept_, *model.coef_[0]], ["const", *W.columns])


@offered
def fit_logit(W: pd.DataFrame, y: pd.Series) -> pd.Series:
    return logit_coefficients(W, y, C=1e12)


@offered
def scaling(base_points: float, base_odds: float, pdo: float) -> tuple[float, float]:
    factor = pdo / np.log(2)
    return factor, base_points - factor * np.log(base_odds)


@offered
def bin_points(
    woe: pd.Series, slope: float, intercept: float, k: int, factor: float, offset: float
) -> pd.Series:
    return ((offset - factor * intercept) / k - factor * slope * woe).round()


@offered
def ks_statistic(y: ArrayLike, points: ArrayLike) -> float:
    is_bad, values = np.asarray(y) == 1, np.asarray(points)
    return float(ks_2samp(values[is_bad], values[~is_bad], method="asymp").statistic)


@offered
def points_at(p: float, factor: float, offset: float) -> float:
    return float(offset - factor * np.log(p / (1 - p)))


@offered
def reasons(own: pd.Series, best: pd.Series, n: int) -> pd.Series:
    return (best - own).nlargest(n)


@offered
def challenger(X: pd.DataFrame, y: pd.Series, X_new: pd.DataFrame) -> np.ndarray:
    boosted = HistGradientBoostingClassifier(early_stopping=True, max_depth=3, random_state=0).fit(X, y)
    return boosted.predict_proba(X_new)[:, 1]


def gaps(y: np.ndarray, new: np.ndarray, old: np.ndarray, samples: np.ndarray) -> list[float]:
    return [area_ratio(y[rows], new[rows]) - area_ratio(y[rows], old[rows]) for rows in samples]


@offered
def gap_interval(y: np.ndarray, new: np.ndarray, old: np.ndarray, samples: np.ndarray) -> np.ndarray:
    return np.quantile(gaps(y, new, old, samples), [0.025, 0.975])
