"""Reading folds, searches and fitted models through scikit-learn's public interface."""

from collections import ChainMap
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from binclass.checks.answers import WRONG_FORM, Answers, attempt, labels, probabilities
from binclass.checks.questions import Mistake

MOST_FOLDS = 50


def rows_of(answers: Answers, part: str) -> tuple[Any, np.ndarray]:
    """`X_train` and `y_train`, or `X_test` and `y_test`."""
    return getattr(answers, f"X_{part}"), labels(getattr(answers, f"y_{part}"), f"y_{part}")


def held_out(folds: Any, X: Any, y: Any) -> list[list[int]]:
    """The positions that each fold holds out. `folds` is anything that scikit-learn takes as `cv`."""
    from sklearn.model_selection import check_cv

    if isinstance(folds, Iterator):
        raise Mistake(WRONG_FORM, "A generator of folds can be used only once. Keep the splitter itself.")

    def split() -> list[list[int]]:
        splitter = check_cv(folds, y, classifier=True)
        if splitter.get_n_splits(X, y) > MOST_FOLDS:
            raise Mistake(WRONG_FORM, f"Use at most {MOST_FOLDS} folds.")
        return [np.sort(np.asarray(held, int)).tolist() for _, held in splitter.split(X, y)]

    return attempt(split)


def is_repeatable(folds: Any) -> bool:
    """Whether it gives the same folds each time. It is not split, which would move a shared generator on."""
    is_seeded = isinstance(getattr(folds, "random_state", 0), int | np.integer)
    return not isinstance(folds, Iterator) and (is_seeded or not getattr(folds, "shuffle", True))


def holds_out_each_row_equally(held: list[list[int]], size: int) -> bool:
    places, times = np.unique([place for fold in held for place in fold], return_counts=True)
    return np.array_equal(places, np.arange(size)) and len(set(times)) == 1


def fitted_model(model: Any, name: str) -> Any:
    """A fitted classifier, or the winner of a search."""
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, type) or not all(hasattr(model, each) for each in ("get_params", "classes_")):
        raise Mistake(WRONG_FORM, f"`{name}` should be a fitted scikit-learn classifier.")
    return model


def fitted_search(search: Any, name: str, *, refitted: bool = False) -> Any:
    """A search after `fit`. With `refitted`, it must also hold its best model."""
    needed = ("cv_results_", "best_estimator_" if refitted else "n_splits_")
    if not all(hasattr(search, each) for each in needed):
        also = ", with `refit` left on" if refitted else ""
        raise Mistake("not a fitted search", f"`{name}` should be the whole search, after `fit`{also}.")
    return search


def fold_scores(search: Any, metric: str = "score") -> np.ndarray:
    """A row for each candidate and a column for each fold. `metric` chooses among a search's several."""
    results = search.cv_results_
    key = next((each for each in ("score", metric, search.refit) if f"split0_test_{each}" in results), None)
    if key is None:
        raise Mistake(WRONG_FORM, "Give the search one metric, with `scoring`.")
    return np.column_stack([results[f"split{fold}_test_{key}"] for fold in range(search.n_splits_)])


def distinct_candidates(search: Any, metric: str = "score") -> list[dict[str, str]]:
    """The settings that were scored, without step names. A repeat or another seed is not a new one."""
    found, is_scored = [], np.isfinite(fold_scores(search, metric)).all(axis=1)
    for settings in compress(search.cv_results_["params"], is_scored):
        inner = [each.get_params() for each in settings.values() if hasattr(each, "get_params")]
        named = {key.rpartition("__")[2]: repr(value) for key, value in ChainMap(settings, *inner).items()}
        named.pop("random_state", None)
        if named not in found:
            found.append(named)
    return found


def inner_models(model: Any) -> list[Any]:
    """A fitted model and, if it is a pipeline or a wrapper, the models inside it."""
    inner = [step for _, step in getattr(model, "steps", [])]
    inner += [transformer for _, transformer, _ in getattr(model, "transformers_", [])]
    inner += [getattr(model, name) for name in ("estimator_", "estimator") if hasattr(model, name)][:1]
    return [model, *(found for each in inner for found in inner_models(each))]


def predicted_probabilities(model: Any, X: Any, name: str) -> np.ndarray:
    """The probability of class 1, for each row."""
    if not hasattr(model, "predict_proba"):
        raise Mistake(
            "no probabilities", f"`{name}` has no `predict_proba`. What turns a score into a chance?"
        )
    return probabilities(np.asarray(attempt(model.predict_proba, X))[:, -1], name)


def ranking(model: Any, X: Any) -> Any:
    """The scores from which a model's ROC curve is drawn."""
    if hasattr(model, "decision_function"):
        return attempt(model.decision_function, X)
    return attempt(model.predict_proba, X)[:, -1]
