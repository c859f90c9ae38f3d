"""Part 1: the rules of the contest, which are one split, one set of folds and one way to tune."""

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import load_accounts
from binclass.assignments.credit_labs.checks import require_sound_split
from binclass.assignments.lab3_compare_classifiers import searches
from binclass.assignments.lab3_compare_classifiers.recipes import scaled
from binclass.checks import Answers, Mistake, Seen, attempt, judge, probe, same, vector
from binclass.checks.labelled import columns_of
from binclass.checks.models import held_out, holds_out_each_row_equally, is_repeatable
from binclass.checks.questions import Data


@probe(
    "1.1 Lock the test clients away",
    hint="`train_test_split(X, y, ...)` returns four things: both parts of `X`, then both parts of `y`.",
    revisit="lecture 8, section 1 (Formulate the problem)",
)
def split_rows(answers: Answers) -> Data:
    if isinstance(answers.y_train, pd.DataFrame) and isinstance(answers.X_test, pd.Series):
        raise Mistake("parts in the wrong order", "`y_train` holds features. In what order do the four come?")
    seen = {}
    for part in ("train", "test"):
        X, y = searches.checked_rows(answers, part)
        status = columns_of(X, f"X_{part}", ["PAY_1"])["PAY_1"]
        ids = vector(X.index, f"X_{part}.index")
        seen[part] = {"ID": ids, "y": y, "status": status, "has_outcome": "default" in X.columns}
    return seen


@judge(split_rows)
def splits_soundly(seen: Seen) -> None:
    accounts = load_accounts().set_index("ID")
    if not np.isin(seen.train["ID"] + seen.test["ID"], accounts.index).all():
        raise Mistake("IDs changed", "The check knows each client by the index of `X`. Did you reset it?")
    for part in (seen.train, seen.test):
        if part["has_outcome"]:
            raise Mistake(checks.OUTCOME_LEAK, "`default` is one of the features. Split `X` as it was given.")
        if not same(part["y"], accounts.loc[part["ID"], "default"]):
            raise Mistake("outcomes shuffled", "They are not these clients'. Split `X` and `y` together.")
        if not same(part["status"], accounts.loc[part["ID"], "PAY_1"]):
            hint = "The columns have been changed. Leave scaling to each model's pipeline, inside the folds."
            raise Mistake("scaled outside the pipeline", hint, credit=0.5)
    require_sound_split(seen.train["ID"], seen.test["ID"], accounts.index)


@probe(
    "1.2 One set of folds",
    after=[split_rows],
    hint="`StratifiedKFold` takes the number of folds. If it shuffles, what makes it do so alike each time?",
    revisit="lecture 8, section 5 (Fit a benchmark)",
)
def shared_folds(answers: Answers) -> Data:
    folds, (X, y) = answers.folds, searches.checked_rows(answers, "train")
    repeats = is_repeatable(folds)
    covers = repeats and holds_out_each_row_equally(held_out(folds, X, y), len(X))
    return {"repeats": repeats, "covers": covers}


@judge(shared_folds)
def repeats_and_covers(seen: Seen) -> None:
    if not seen.repeats:
        hint = "They will differ next time. Keep the splitter itself, with a whole number as `random_state`."
        raise Mistake("folds not repeatable", hint)
    if not seen.covers:
        raise Mistake("not a set of folds", "Each training client should be held out equally often.")


@probe(
    "1.3 One way to tune",
    after=[split_rows, shared_folds],
    hint='`GridSearchCV` takes the model, the grid, `cv` and `scoring`. Its name for AUC is `"roc_auc"`.\n'
    "`fit` returns the search itself.",
    revisit="lecture 8, section 6 (Tune by cross-validation)",
)
def tuning_function(answers: Answers) -> Data:
    # Naive Bayes is the quickest model to fit that still ranks the clients.
    search = attempt(answers.tune, scaled(GaussianNB()), {"gaussiannb__var_smoothing": [1e-3]})
    return searches.describe(search, "tune(model, grid)", answers)


@judge(tuning_function, weight=0)
def tunes_what_it_is_given(seen: Seen) -> None:
    if "GaussianNB" not in seen.classes or seen.candidates != 1:
        raise Mistake("arguments ignored", "`tune` should search the `model` and `grid` that it is given.")


def on_the_training_rows(seen: Seen) -> None:
    # A model that keeps no record has seen 0 rows, and one that subsamples has seen fewer than it was given.
    if seen.rows > seen.n_train or ("GaussianNB" in seen.classes and seen.rows != seen.n_train):
        has_test_rows = seen.rows > seen.n_train or seen.rows == seen.n_test
        name = "tuned on the test rows" if has_test_rows else "not tuned on all the training rows"
        raise Mistake(name, f"The search saw {seen.rows:,} rows, and `X_train` has {seen.n_train:,}.")


def on_the_shared_folds(seen: Seen) -> None:
    # A search that was given `folds.split(...)` keeps no record of its folds.
    if seen.folds not in (seen.shared_folds, searches.USED_UP):
        raise Mistake("different folds", "Every model must meet the same folds. What did you give as `cv`?")


def by_auc(seen: Seen) -> None:
    if not any(same(seen.score, each, atol=1e-3) for each in (seen.area_ratio, (seen.area_ratio + 1) / 2)):
        raise Mistake(
            "not tuned by AUC",
            "Unless `scoring` says otherwise, a search judges by accuracy. "
            "A scorer of your own gets labels unless it asks for probabilities.",
        )


RULES = (on_the_training_rows, on_the_shared_folds, by_auc)
tune_keeps_the_rules = [judge(tuning_function)(rule) for rule in RULES]
