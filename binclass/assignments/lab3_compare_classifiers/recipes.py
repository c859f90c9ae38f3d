"""The ready-made version of each step. The judges use some of them to work out the right values."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from binclass.assignments.credit_labs import accounts
from binclass.assignments.credit_labs.subsample import Subsampled
from binclass.assignments.lab2_credit_default.recipes import category_logit
from binclass.checks.steps import ReadyMade

ready_made = ReadyMade()
MODELS = ["logit", "knn", "tree", "forest", "svm", "network"]
MEASURES = ["error", "area ratio", "cost"]
Tune = Callable[[Any, Mapping[str, Any]], Any]


@ready_made.recipe("split_rows", "X_train", "X_test", "y_train", "y_test")
def split(X: pd.DataFrame, y: pd.Series) -> list[Any]:
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=2005)


ready_made.values("shared_folds", folds=StratifiedKFold(3, shuffle=True, random_state=0))


@ready_made.recipe("tuning_function", "tune")
def tuner(X_train: pd.DataFrame, y_train: pd.Series, folds: Any) -> Tune:
    return lambda model, grid: GridSearchCV(model, grid, cv=folds, scoring="roc_auc").fit(X_train, y_train)


def scaled(model: Any) -> Any:
    return make_pipeline(StandardScaler(), model)


def _search_recipe(name: str, model: Any, setting: str, values: list[float]) -> None:
    ready_made.recipe(f"tuned_{name}", f"{name}_search")(lambda tune: tune(clone(model), {setting: values}))


_forest = RandomForestClassifier(50, max_samples=0.25, random_state=0)
_svm = Subsampled(CalibratedClassifierCV(SVC(class_weight="balanced"), cv=3, ensemble=False))
_network = MLPClassifier(early_stopping=True, learning_rate_init=0.01, batch_size=500, random_state=0)
_search_recipe("logit", category_logit(), "logisticregression__C", [0.01, 0.1, 1])
_search_recipe("knn", scaled(KNeighborsClassifier()), "kneighborsclassifier__n_neighbors", [10, 100, 300])
_search_recipe("tree", DecisionTreeClassifier(random_state=0), "min_samples_leaf", [20, 200, 1000])
_search_recipe("forest", _forest, "min_samples_leaf", [5, 20, 200])
_search_recipe("svm", scaled(_svm), "subsampled__estimator__estimator__C", [0.03, 0.3, 3])
_search_recipe("network", scaled(_network), "mlpclassifier__hidden_layer_sizes", [2, 8, 32])


@ready_made.recipe("choose_champion", "searches", "cv_scores", "champion")
def leaderboard(
    logit_search: Any,
    knn_search: Any,
    tree_search: Any,
    forest_search: Any,
    svm_search: Any,
    network_search: Any,
) -> tuple[dict[str, Any], pd.Series, Any]:
    entries = [logit_search, knn_search, tree_search, forest_search, svm_search, network_search]
    scores = pd.Series([search.best_score_ for search in entries], MODELS)
    return dict(zip(MODELS, entries, strict=True)), scores, scores.idxmax()


@ready_made.recipe("one_look", "p_test")
def forecasts(searches: Mapping[str, Any], X_test: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: search.predict_proba(X_test)[:, 1] for name, search in searches.items()})


@ready_made.recipe("results_table", "results")
def measured(y_test: ArrayLike, p_test: pd.DataFrame) -> pd.DataFrame:
    def measures(p: pd.Series) -> list[float]:
        cost = accounts.cost_per_client(y_test, p >= accounts.TAU)
        return [accounts.error_rate(y_test, p), accounts.area_ratio(y_test, p), cost]

    return pd.DataFrame({name: measures(p) for name, p in p_test.items()}, MEASURES).T


def paired_bootstrap(y: ArrayLike, p: pd.DataFrame, n_draws: int) -> pd.DataFrame:
    outcomes, columns, rng = np.asarray(y), p.to_numpy().T, np.random.default_rng(0)
    samples = (rng.integers(len(p), size=len(p)) for _ in range(n_draws))
    ratios = [[accounts.area_ratio(outcomes[rows], column[rows]) for column in columns] for rows in samples]
    return pd.DataFrame(ratios, columns=p.columns)


@ready_made.recipe("paired_draws", "bootstrap", "draws")
def resampled(y_test: ArrayLike, p_test: pd.DataFrame) -> tuple[Callable[..., pd.DataFrame], pd.DataFrame]:
    return paired_bootstrap, paired_bootstrap(y_test, p_test, 500)


def middle(draws: pd.DataFrame, share: float = 0.95) -> pd.DataFrame:
    return draws.quantile([(1 - share) / 2, (1 + share) / 2]).set_axis(["low", "high"]).T


@ready_made.recipe("bootstrap_intervals", "intervals", "gaps")
def both_intervals(draws: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return middle(draws), middle(draws.sub(draws["logit"], axis=0))
