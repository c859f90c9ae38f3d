"""Parts 1 and 2: cleaning the file, splitting it and exploring it."""

from typing import Any

import numpy as np
import pandas as pd

from binclass.assignments.credit_labs.accounts import STATUS, load_accounts
from binclass.assignments.credit_labs.checks import require_sound_split
from binclass.assignments.lab2_credit_default import recipes
from binclass.checks import (
    RATE,
    Answers,
    Mistake,
    Seen,
    Slip,
    judge,
    matches_formula,
    probe,
    require_match,
    same,
    value_question,
)
from binclass.checks.labelled import by_label, columns_of
from binclass.checks.questions import Data

CODED = ["EDUCATION", "MARRIAGE"]


def identify(frame: Any, name: str) -> Data:
    """Which clients a table holds, with the coded columns in which it differs from the data file."""
    if isinstance(frame, pd.DataFrame) and frame.index.name == "ID" and "ID" not in frame.columns:
        frame = frame.reset_index()
    columns_of(frame, name, ["default"])
    own = columns_of(frame, name, ["ID", *CODED, *(column for column in STATUS if column in frame.columns)])
    if not len(ids := own.pop("ID")):
        raise Mistake("no clients", f"`{name}` has no rows.")
    file = load_accounts().set_index("ID")[list(own)].reindex(ids)
    return {
        "ID": ids,
        "changed": {column: own[column] for column in own if not same(own[column], file[column])},
    }


def rebuild(*identities: Data) -> list[pd.DataFrame]:
    """Those clients' rows, from the data file and the student's own cleaning."""
    accounts = load_accounts().set_index("ID", drop=False)
    if not all(np.isin(found["ID"], accounts.index).all() for found in identities):
        raise Mistake("IDs changed", "The check knows each client by the `ID` column. Did you change it?")
    return [
        accounts.loc[np.array(found["ID"], int)].assign(
            **{c: np.nan_to_num(each) for c, each in found["changed"].items()}
        )
        for found in identities
    ]


@probe(
    "1.1 Clean the codes",
    hint="Start from `credit.copy()`. A column's `replace` takes a list of old values and one new value.\n"
    "It returns a new column, which you must assign back.",
    revisit="lecture 8, section 2 (Clean the data)",
)
def clean_codes(answers: Answers) -> Data:
    clients = identify(answers.clients, "clients")
    columns_of(answers.clients, "clients", recipes.PREDICTORS)
    return {"clients": clients}


@judge(clean_codes, weight=0)
def keeps_every_client(seen: Seen) -> None:
    everyone = load_accounts().ID
    if len(seen.clients["ID"]) == len(everyone) and set(seen.clients["ID"]) != set(everyone):
        hint = "Some `ID`s have changed. Did you assign to whole rows? Name the column: `.loc[rows, column]`."
        raise Mistake("rows overwritten", hint)
    if sorted(seen.clients["ID"]) != sorted(everyone):
        hint = f"`clients` should hold all {len(everyone):,} clients, once each. Recode the odd rows instead."
        raise Mistake("clients dropped", hint)


@judge(clean_codes, weight=3)
def folds_odd_codes_into_other(seen: Seen) -> None:
    raw, clean = (
        each.set_index("ID").loc[seen.clients["ID"]] for each in (load_accounts(), recipes.cleaned())
    )
    hint = "Did you assign the result back? In pandas 3, `inplace=True` on a column does nothing."
    other = Mistake("wrong recoding", "The documented codes should stay, and all the rest become “other”.")
    for column in CODED:
        before, after = raw[column].to_numpy(), clean[column].to_numpy()
        unchanged = Slip("undocumented codes remain", before, f"`{column}` is as it was. {hint}")
        require_match(seen.clients["changed"].get(column, before), after, [unchanged], other, name=column)


@judge(clean_codes)
def leaves_the_status_alone(seen: Seen) -> None:
    if set(seen.clients["changed"]) & set(STATUS):
        raise Mistake("status recoded", "Leave the status as it is. Part 2 asks what its codes mean.")


@probe(
    "1.2 Lock the test clients away",
    after=[clean_codes],
    hint="Give `train_test_split` the one table `clients`, and it returns two: the training part first.",
    revisit="lecture 8, section 1 (Formulate the problem)",
)
def split_clients(answers: Answers) -> Data:
    return {name: identify(getattr(answers, name), name) for name in ("train", "test", "clients")}


@judge(split_clients)
def splits_soundly(seen: Seen) -> None:
    require_sound_split(seen.train["ID"], seen.test["ID"], seen.clients["ID"])
    if set(CODED) & set(seen.clients["changed"]) and not set(CODED) & set(seen.train["changed"]):
        hint = "`train` has the undocumented codes again. Did you split `credit`, or an earlier `clients`?"
        raise Mistake("cleaning lost", hint, credit=0.5)


status_rates = value_question(
    "status_rates",
    "2.1 Default rate by repayment status",
    variable="rate_by_status",
    read=lambda rates, name: by_label(rates, name, heading="mean|rate|share"),
    uses={"train": lambda train, name: columns_of(train, name, ["PAY_1", "default"])},
    after=[split_clients],
    hint="The mean of a column of zeros and ones is the share of ones. Which column should you `groupby`?",
    revisit="lecture 8, section 3 (Explore)",
)


def _defaults(train: Data) -> pd.Series:
    return pd.DataFrame(train).groupby("PAY_1")["default"].sum()


COUNTS = Slip("wrong denominator", _defaults, "Of the clients who have this status, what share defaulted?")
matches_formula(
    status_rates,
    lambda train: recipes.rates_by_status(pd.DataFrame(train)),
    slips=[
        Slip(
            "test rows explored",
            lambda: recipes.rates_by_status(load_accounts()),
            "These are the rates of all the clients. Which may you look at?",
        ),
        COUNTS,
        COUNTS.giving(lambda train: _defaults(train) / sum(train["default"])),
        COUNTS.giving(lambda train: _defaults(train) / len(train["default"])),
    ],
    within=RATE,
    otherwise=Mistake("wrong rates", "Average `default` within each `PAY_1` of `train`."),
)
