"""The visible checks of the follow-up to Hw 8. A probe's docstring is its hint."""
# ruff: noqa: F403, F405

import contextlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from binclass.assignments.hw8 import titanic as hw8
from binclass.assignments.hw8.titanic import question, read_each, required, sizes, two_by_two
from binclass.checks import *
from binclass.checks.labelled import Reader
from binclass.checks.leaks import follows_test_outcomes
from binclass.checks.models import (
    distinct_candidates,
    fitted_model,
    fitted_search,
    fold_scores,
    held_out,
    holds_out_each_row_equally,
    ranking,
    rows_of,
)

# Reading the six models and their searches.

METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc")
# Each model's variable, and the scikit-learn classes that it may be or hold.
FAMILIES = {
    "logit": ("LogisticRegression", "LogisticRegressionCV"),
    "knn": ("KNeighborsClassifier",),
    "tree": ("DecisionTreeClassifier",),
    "forest": ("RandomForestClassifier",),
    "svm": ("SVC", "NuSVC", "LinearSVC"),
    "network": ("MLPClassifier",),
}
model_name = partial(one_of, options=FAMILIES)


def own_metric(answers: Answers) -> str:
    """Any of scikit-learn's, since one that is not on offer has cost its point in part 5.3."""
    from sklearn.metrics import get_scorer_names

    is_known = isinstance(answers.metric, str) and answers.metric in get_scorer_names()
    return answers.metric if is_known else one_of(answers.metric, "metric", METRICS)


def each_model(value: Any, name: str, read: Reader = vector) -> Data:
    return each_labelled(value, name, list(FAMILIES), read)


def number_by_model(value: Any, name: str) -> Data:
    return each_model(by_label(value, name), name, number)


def describe(answers: Answers, name: str) -> Data:
    """The model's kind, and its scores for the training rows beside those of a copy fitted on them here."""
    from sklearn.base import clone

    model, (X, y) = fitted_model(getattr(answers, name), name), rows_of(answers, "train")
    settings = model.get_params()
    return {
        "family": name,
        "classes": [type(each).__name__ for each in (model, *settings.values())],
        "is_seeded": all(isinstance(settings[key], int) for key in settings if key.endswith("random_state")),
        "metric": own_metric(answers),
        "ranking": ranking(model, X),
        "refitted": ranking(attempt(clone(model).fit, X, y), X),
        "follows_test": follows_test(answers, name, lambda each: repr(fitted_model(each, name))),
    }


def follows_test(answers: Answers, name: str, read: Callable[[Any], str]) -> bool:
    """The other answers stay as they are, so that no other search runs again."""
    others = [each for family in FAMILIES if family != name for each in (family, f"{family}_search")]
    given = [*others, "folds", "cv_scores"]
    return follows_test_outcomes(answers, name, read, outcome="Survived", given=given)


def scores_by_metric(model: Any, X: Any, y: Any, cv: Any, own: str) -> dict[str, list[float]]:
    from sklearn.model_selection import cross_validate

    metrics = list(dict.fromkeys([*METRICS, own]))
    results = attempt(cross_validate, model, X, y, cv=cv, scoring=metrics)
    return {metric: results[f"test_{metric}"].tolist() for metric in metrics}


def tuning(answers: Answers, name: str) -> Data:
    """A search's scores, with the chosen candidate's scores computed afresh."""
    from sklearn.base import clone
    from sklearn.metrics import get_scorer

    search = fitted_search(getattr(answers, f"{name}_search"), f"{name}_search")
    seen, train, test = describe(answers, name), rows_of(answers, "train"), rows_of(answers, "test")
    settings, table = search.cv_results_["params"], fold_scores(search, seen["metric"])
    candidates = [clone(search.estimator).set_params(**each) for each in settings]
    means = np.nan_to_num(table.mean(axis=1))
    model = fitted_model(getattr(answers, name), name)
    matching = [place for place, each in enumerate(settings) if _has_settings(model, each)]
    chosen = max(matching, key=means.__getitem__, default=None)
    shown = int(means.argmax()) if chosen is None else chosen
    seen |= {"table": table, "chosen": chosen, "shown": shown, "folds": held_out(search.cv, *train)}
    seen["candidates"] = distinct_candidates(search, seen["metric"])
    seen["scoring"] = "accuracy" if search.scoring is None else str(search.scoring)
    scores = partial(scores_by_metric, cv=search.cv, own=seen["metric"])
    seen["again"] = scores(candidates[shown], *train)
    # A model that was built by hand may differ from every candidate, and has scores of its own.
    is_candidate = repr(model) == repr(candidates[shown])
    seen["kept_again"] = seen["again"] if is_candidate else scores(model, *train)
    # The test rows are read only to explain scores, or a choice, that the training rows do not explain.
    seen["with_test_rows"], seen["test_scores"] = [], []
    if not any(np.allclose(table[shown], again) for again in seen["again"].values()):
        all_features = np.vstack([matrix(train[0], "X_train"), matrix(test[0], "X_test")])
        for rows in (test, (all_features, np.r_[train[1], test[1]])):
            with contextlib.suppress(Mistake):
                seen["with_test_rows"] += scores(candidates[shown], *rows).values()
    if means[shown] < means.max():
        score = get_scorer(seen["metric"])
        seen["test_scores"] = [
            attempt(score, attempt(each.fit, *train), *test) if mean else 0.0
            for each, mean in zip(candidates, means, strict=True)
        ]
    return seen


def outputs_on_test_rows(answers: Answers) -> Data:
    """What each model that is ready says about the test rows."""
    outputs = {}
    for name in FAMILIES:
        with contextlib.suppress(NotAttempted, Mistake):
            model = fitted_model(getattr(answers, name), name)
            predicted = labels(attempt(model.predict, answers.X_test), name)
            outputs[name] = {"labels": predicted, "ranking": ranking(model, answers.X_test)}
    return {"outputs": outputs}


def _has_settings(model: Any, settings: Mapping[str, Any]) -> bool:
    """Whether or not either is in a pipeline, which puts its step's name before each setting."""
    own = model.get_params()
    own = {key.rpartition("__")[2]: value for key, value in own.items()} | own
    pairs = ((own.get(key, own.get(key.rpartition("__")[2])), value) for key, value in settings.items())
    return all(repr(left) == repr(right) or np.array_equal(left, right) for left, right in pairs)


# What can be told about folds, a search or a table of models without knowing the right answer.

MISSING = "a model is missing"
FEWEST_FOLDS = FEWEST_CANDIDATES = 3
TREE_LIMITS = (
    *("max_depth", "max_leaf_nodes", "min_samples_leaf", "min_samples_split"),
    *("min_weight_fraction_leaf", "min_impurity_decrease", "ccp_alpha"),
)
TO_TUNE = {
    "knn": ("n_neighbors",),
    "tree": TREE_LIMITS,
    "forest": (*TREE_LIMITS, "max_features"),
    "svm": ("C", "nu"),
    "network": ("alpha", "hidden_layer_sizes"),
}


def folds_share_out_the_rows(seen: Seen) -> None:
    folds = required(seen, "folds")
    hint = f"Use at least {FEWEST_FOLDS} folds. Can two scores show a spread?"
    refuse_if(len(folds) < FEWEST_FOLDS, "too few folds", hint)
    if not holds_out_each_row_equally(folds, seen.size):
        hint = "Every training row, and no other, should take its turn in a held-out fold."
        raise Mistake("folds do not share out the training rows", hint)


def folds_stay_the_same(seen: Seen) -> None:
    hint = "`folds` gives other folds each time it is used. What would make its shuffle repeat?"
    refuse_if(required(seen, "folds") != seen.folds_again, "folds change between models", hint)


def is_of_its_family(seen: Seen) -> None:
    if not set(seen.classes) & set(FAMILIES[seen.family]):
        hint = f"`{seen.family}` should be a `{FAMILIES[seen.family][0]}`, alone or in a pipeline."
        raise Mistake("wrong kind of model", hint)


def has_candidates(seen: Seen) -> None:
    if len(seen.candidates) < FEWEST_CANDIDATES:
        hint = f"The search should score at least {FEWEST_CANDIDATES} settings. Another seed is not one."
        raise Mistake("too few candidates", f"{hint} Are some repeats, or did some of its fits fail?")
    asked = TO_TUNE[seen.family]
    if not any(len({each.get(setting) for each in seen.candidates}) > 1 for setting in asked):
        hint = f"No two candidates differ in a setting that the question names, such as `{asked[0]}`."
        raise Mistake("another setting tuned", hint)


def chose_a_candidate(seen: Seen) -> None:
    if seen.chosen is None:
        hint = f"`{seen.family}` has settings that its search never tried. What evidence is there for them?"
        raise Mistake("model is not one of the candidates", hint)


def has_every_model(seen: Seen, name: str) -> None:
    if absent := [model for model in FAMILIES if model not in required(seen, name)]:
        credit = 1 - len(absent) / len(FAMILIES)
        raise Mistake(MISSING, f"`{name}` has nothing for {', '.join(absent)}.", credit=credit)


def is_an_interval(seen: Seen, name: str) -> None:
    ends = required(seen, name)
    hint = f"`{name}` should be two numbers: the lower end, then the upper."
    refuse_if(len(ends) != 2 or not ends[0] <= ends[1], WRONG_FORM, hint)


# The questions of the follow-up to Hw 8, and what each one reads.

TUNE = "lecture 8, section 6"
# For each challenger, its hint and where it is taught.
CHALLENGERS = {
    "knn": ("Try `n_neighbors` from 1 to about 50.", "lecture 6, section 2"),
    "tree": ("Try `max_depth` from 1 to about 12.", "lecture 6, section 5"),
    "forest": ("Try `min_samples_leaf` from 1 to about 20.", "lecture 6, section 6"),
    "svm": ("Try `C` and `gamma` in powers of ten.", "lecture 6, section 10"),
    "network": (
        "Try `alpha` in powers of ten. If it warns that it has not converged, raise `max_iter`.",
        "lecture 7, section 10",
    ),
}


@question(*hw8.SPLIT_FORM, revisit=hw8.LEAKAGE)
def split(answers: Answers) -> Data:
    """Copy your answer to part 2.1 of Hw 8."""
    return hw8.split.read(answers)


@question(*hw8.FEATURES_FORM, after=[split], revisit=hw8.LEAKAGE)
def features(answers: Answers) -> Data:
    """Copy your answer to part 2.2 of Hw 8."""
    return hw8.features.read(answers)


@question(folds_share_out_the_rows, folds_stay_the_same, after=[features], revisit=TUNE)
def ground_rules(answers: Answers) -> Data:
    """Look up `StratifiedKFold`. If it shuffles, which argument makes it shuffle the same way each time?"""
    X, y = rows_of(answers, "train")
    metric = partial(one_of, options=METRICS)
    seen = read_each(answers, metric=metric, folds=lambda folds, name: held_out(folds, X, y))
    return seen | {"folds_again": seen["folds"] and held_out(answers.folds, X, y), "size": len(y)}


@question(is_of_its_family, after=[ground_rules], revisit="lecture 8, section 5")
def benchmark(answers: Answers) -> Data:
    """`cross_val_score` takes `cv` and `scoring`. It fits copies, and leaves your model as it was."""
    seen, train = describe(answers, "logit"), rows_of(answers, "train")
    seen |= {"table": [vector(answers.logit_scores, "logit_scores")], "shown": 0}
    held_out(answers.folds, *train)  # Refuses folds that cannot be used.
    model = fitted_model(answers.logit, "logit")
    return seen | {"again": scores_by_metric(model, *train, answers.folds, seen["metric"])}


def _tuning(family: str, advice: str, revisit: str) -> Question:
    def read(answers: Answers) -> Data:
        return tuning(answers, family)

    read.__name__ = f"{family}_tuning"
    hint = "`GridSearchCV` takes a model, a dict of lists, `cv` and `scoring`. See its `best_estimator_`."
    tests = is_of_its_family, has_candidates, chose_a_candidate
    return question(*tests, after=[ground_rules], hint=f"{hint}\n{advice}", revisit=revisit)(read)


TUNING = [_tuning(family, *details) for family, details in CHALLENGERS.items()]


@question(partial(has_every_model, name="cv_scores"), after=[ground_rules], revisit=TUNE)
def comparison(answers: Answers) -> Data:
    """A search keeps each fold's scores in `cv_results_`, and the winner's position in `best_index_`.

    Or call `cross_val_score` on each model again.
    """
    return read_each(answers, cv_scores=each_model, cv_mean=number_by_model, cv_se=number_by_model)


@question(after=[comparison], revisit=TUNE, withheld=True)
def choice(answers: Answers) -> Data:
    """Subtract first, fold by fold: `cv_scores.rsub(column, axis=0)` takes every column from one."""
    seen = read_each(answers, gap=number_by_model, gap_se=number_by_model, best=model_name)
    seen["follows_test"] = seen["best"] is not None and follows_test(answers, "best", str)
    return seen | outputs_on_test_rows(answers)


@question(partial(has_every_model, name="confusions"), after=[ground_rules], revisit=hw8.CONFUSION)
def confusion_matrices(answers: Answers) -> Data:
    """Do for each model what you did for one in Hw 8. A dict comprehension keeps it short."""
    seen = read_each(answers, confusions=partial(each_model, read=two_by_two))
    return seen | outputs_on_test_rows(answers) | sizes(answers)


@question(
    *(partial(is_an_interval, name=name) for name in ("interval", "gain_interval")),
    after=[choice],
    revisit=hw8.TEST_ONCE,
)
def intervals(answers: Answers) -> Data:
    """`rng.integers(n, size=n)` draws the positions of one resample. Use them for the truth and for both
    models.

    The interval runs between two percentiles of the resampled scores.
    """
    seen = read_each(answers, test_score=number, interval=vector, gain_interval=vector, rival=model_name)
    seen |= {"best": model_name(answers.best, "best"), "metric": own_metric(answers)}
    return seen | outputs_on_test_rows(answers)


check, check_all, hint = visible_checks(__name__)
