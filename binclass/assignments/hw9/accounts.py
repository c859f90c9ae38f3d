"""Each variant's own sample of the credit data."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binclass.checks import Variant
from binclass.data import DEFAULT, load_credit

FEATURES = ["constant", "months_late", "log_limit", "utilisation", "log_payment"]
SAMPLES = 8


def load_sample(variant: Variant) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """`X`, with a column for each of `FEATURES`, and `y`. No two variants share an account."""
    sample = _accounts().iloc[variant.number :: SAMPLES]
    return np.array(sample[FEATURES], dtype=float), np.array(sample[DEFAULT], dtype=float)


@cache
def _accounts() -> pd.DataFrame:
    accounts = load_credit()
    return pd.DataFrame(
        {
            "constant": 1.0,
            "months_late": accounts.PAY_0.clip(0, 3),
            "log_limit": np.log(accounts.LIMIT_BAL / 100_000),
            "utilisation": (accounts.BILL_AMT1 / accounts.LIMIT_BAL).clip(0, 1),
            "log_payment": np.log1p(accounts.PAY_AMT1 / 1000),
            DEFAULT: accounts[DEFAULT],
        }
    )
