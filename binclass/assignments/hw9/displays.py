"""The tables with which a student tests their own work."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import sympy as sp
from IPython.display import display

from binclass.assignments.hw9 import every_column, exact_curve_at, variants
from binclass.assignments.hw9.accounts import FEATURES
from binclass.assignments.logit_cases import call_for_number


def show_tails(stable_log_likelihood: Callable[..., Any]) -> None:
    """One account's log-likelihood at each far score: the student's value, and the exact one."""
    variant, rows = variants.current, []
    for score, y in [(-variant.far, 1), (-variant.far, 0), (variant.far, 1), (variant.far, 0)]:
        p = exact_curve_at(int(score))
        is_surprise = (score < 0) == y
        exact = float(sp.log(p if y else 1 - p).evalf(maxn=500)) if is_surprise else 0.0
        arguments = np.array([0.0, 1]), np.array([[1, score]]), np.array([float(y)])
        with np.errstate(all="ignore"):
            own = call_for_number(stable_log_likelihood, "stable_log_likelihood", *arguments)
        rows.append([f"{score:g}", y, *(f"{round(each, 6) + 0.0:.8g}" for each in (own, exact))])
    display(pd.DataFrame(rows, columns=["score", "y", "yours", "exact"]).set_index(["score", "y"]))


def show_both_fits(beta_hat: Any, standard_errors: Any, glm: Any) -> None:
    columns = {
        "your estimate": beta_hat,
        "statsmodels' estimate": glm.params,
        "your s.e.": standard_errors,
        "statsmodels' s.e.": glm.bse,
    }
    display(
        pd.DataFrame({name: every_column(each, name) for name, each in columns.items()}, FEATURES).round(4)
    )
