"""The credit-card accounts as the labs see them, and the measures by which their models are judged."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from binclass import data
from binclass.checks.measures import area_under_roc

STATUS, BILLS, PAYMENTS = ([f"{stem}{m}" for m in range(1, 7)] for stem in ("PAY_", "BILL_AMT", "PAY_AMT"))
MONEY = ["LIMIT_BAL", *BILLS, *PAYMENTS]
PERSONAL = ["SEX", "EDUCATION", "MARRIAGE", "AGE"]
CONDUCT = STATUS + MONEY

# The costs that lectures 4 and 8 assume, in TWD.
C_FP, C_FN = 2_000, 10_000
TAU = C_FP / (C_FP + C_FN)

# Yeh and Lien (2009), on their validation sample.
PAPER = pd.DataFrame(
    {"error": [0.18, 0.16, 0.17, 0.17], "area ratio": [0.44, 0.45, 0.536, 0.54]},
    index=["logit", "knn", "tree", "network"],
)


@cache
def accounts_by_id() -> pd.DataFrame:
    """The checks' own copy of the accounts, read once. Nobody changes it."""
    accounts = data.load_credit().rename(columns={"PAY_0": "PAY_1", data.DEFAULT: "default"})
    return accounts.set_index("ID", drop=False)


def load_accounts() -> pd.DataFrame:
    """The whole file, with September's status named `PAY_1` and the outcome named `default`."""
    return accounts_by_id().reset_index(drop=True)


def drivers(accounts: pd.DataFrame) -> pd.DataFrame:
    """The outcome, and four plain features that a credit committee can discuss."""
    columns = {
        "default": accounts["default"],
        "two_behind": (accounts.PAY_1 >= 2).astype(int),
        "times_late": (accounts[STATUS[1:]] > 0).sum(axis=1),
        "paid_nothing": (accounts.PAY_AMT1 == 0).astype(int),
        "log2_limit": np.log2(accounts.LIMIT_BAL),
    }
    return pd.DataFrame(columns)


def groups(accounts: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each group by sex and by age, an array that is True for its members."""
    sex, age = accounts.SEX.to_numpy(), accounts.AGE.to_numpy()
    return {
        "men": sex == 1,
        "women": sex == 2,
        "under 30": age < 30,
        "30 to 39": (age >= 30) & (age < 40),
        "40 to 49": (age >= 40) & (age < 50),
        "50 and over": age >= 50,
    }


def area_ratio(y: ArrayLike, p: ArrayLike) -> float:
    """2 AUC − 1, for outcomes `y` and probabilities `p`. It is quick enough to call thousands of times."""
    return 2 * area_under_roc(y, p) - 1


def error_rate(y: ArrayLike, p: ArrayLike) -> float:
    return float(np.mean((np.asarray(p) >= 0.5) != np.asarray(y)))


def cost_per_client(y: ArrayLike, frozen: ArrayLike, c_fp: float = C_FP, c_fn: float = C_FN) -> float:
    defaults, flagged = np.asarray(y) == 1, np.asarray(frozen) == 1
    return float(np.mean(c_fp * (flagged & ~defaults) + c_fn * (~flagged & defaults)))
