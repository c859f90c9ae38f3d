"""Lab 3's checks, hints and ready-made steps. A probe's docstring is its hint."""
# ruff: noqa: F403, F405

import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import *
from binclass.assignments.credit_labs.subsample import Subsampled
from binclass.checks import *
from binclass.checks.models import *

check, check_all, hint = visible_checks(__name__)
ready_made = ReadyMade()

MODELS = ["logit", "knn", "tree", "forest", "svm", "network"]
MEASURES = ["error", "area ratio", "cost"]
Tune = Callable[[Any, Mapping[str, Any]], Any]


# Reading a fitted grid search without running it again.

SAMPLE = 200
CHANGING, USED_UP = "changing", "used up"


def checked_rows(answers: Answers, part: str) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = rows_of(answers, part)
    hint = f"`y_{part}` should hold one outcome for each row of `X_{part}`, and both classes."
    refuse_if(len(table(X, f"X_{part}")) != len(y) or len(np.unique(y)) < 2, "outcomes do not match", hint)
    return X, y


def fingerprint(folds: Any, X: pd.DataFrame, y: np.ndarray) -> str:
    """Equal for two schemes that hold out the same rows."""
    if not is_repeatable(folds):
        return USED_UP if isinstance(folds, Iterator) else CHANGING
    return str(zlib.crc32(str(held_out(folds, X, y)).encode()))


def describe(search: Any, name: str, answers: Answers) -> Data:
    """What kind of model it tuned, on which folds, by which measure, and on how many rows."""
    X, y = checked_rows(answers, "train")
    inside = inner_models(fitted_search(search, name, refitted=True).best_estimator_)
    sample = np.concatenate([np.flatnonzero(y == outcome)[: SAMPLE // 2] for outcome in (0, 1)])
    p = predicted_probabilities(search, X.iloc[sample], name)
    hint = f"`{name}` should choose its candidate by the best score."
    refuse_if(not hasattr(search, "best_score_"), WRONG_FORM, hint)
    return {
        "classes": [kind.__name__ for part in inside for kind in type(part).__mro__],
        "prepares": any(hasattr(part, "transform") for part in inside[1:]),
        "weighted": any(getattr(part, "class_weight", None) for part in inside),
        "candidates": len(distinct_candidates(search)),
        "folds": fingerprint(search.cv, X, y),
        "shared_folds": fingerprint(answers.folds, X, y),
        "score": number(attempt(search.score, X.iloc[sample], y[sample]), name),
        "area_ratio": area_ratio(y[sample], p),
        "rows": max(map(_rows_seen, inside)),
        "n_train": len(X),
        "n_test": len(table(answers.X_test, "X_test")),
    }


def _rows_seen(part: Any) -> int:
    """How many rows it was fitted on, where it keeps a record, and otherwise 0."""
    if hasattr(part, "tree_"):
        return int(part.tree_.n_node_samples[0])
    if hasattr(part, "estimators_samples_"):
        return int(max(rows.max() for rows in part.estimators_samples_)) + 1
    return int(np.max(getattr(part, "n_samples_seen_", getattr(part, "n_samples_fit_", 0))))


# Part 1: the rules of the contest, which are one split, one set of folds and one way to tune.


@ready_made.recipe("split_rows", "X_train", "X_test", "y_train", "y_test")
def split(X: pd.DataFrame, y: pd.Series) -> list[Any]:
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=2005)


@probe(revisit="lecture 8, section 1")
def split_rows(answers: Answers) -> Data:
    """`train_test_split(X, y, ...)` returns four things: both parts of `X`, then both parts of `y`."""
    if isinstance(answers.y_train, pd.DataFrame) and isinstance(answers.X_test, pd.Series):
        raise Mistake("parts in the wrong order", "`y_train` holds features. In what order do the four come?")
    seen = {}
    for part in ("train", "test"):
        X, y = checked_rows(answers, part)
        status = columns_of(X, f"X_{part}", ["PAY_1"])["PAY_1"]
        ids = vector(X.index, f"X_{part}.index")
        seen[part] = {"ID": ids, "y": y, "status": status, "has_outcome": "default" in X.columns}
    return seen


@judge(split_rows)
def splits_soundly(seen: Seen) -> None:
    accounts = accounts_by_id()
    hint = "The check knows each client by the index of `X`. Did you reset it?"
    refuse_if(not np.isin(seen.train["ID"] + seen.test["ID"], accounts.index).all(), "IDs changed", hint)
    for part in (seen.train, seen.test):
        hint = "`default` is one of the features. Split `X` as it was given."
        refuse_if(part["has_outcome"], checks.OUTCOME_LEAK, hint)
        hint = "They are not these clients'. Split `X` and `y` together."
        refuse_if(not same(part["y"], accounts.loc[part["ID"], "default"]), "outcomes shuffled", hint)
        if not same(part["status"], accounts.loc[part["ID"], "PAY_1"]):
            hint = "The columns have been changed. Leave scaling to each model's pipeline, inside the folds."
            raise Mistake("scaled outside the pipeline", hint, credit=0.5)
    checks.require_sound_split(seen.train["ID"], seen.test["ID"], accounts.index)


ready_made.values("shared_folds", folds=StratifiedKFold(3, shuffle=True, random_state=0))


@probe(after=[split_rows], revisit="lecture 8, section 5")
def shared_folds(answers: Answers) -> Data:
    """`StratifiedKFold` takes the number of folds. If it shuffles, what makes it do so alike each time?"""
    folds, (X, y) = answers.folds, checked_rows(answers, "train")
    repeats = is_repeatable(folds)
    covers = repeats and holds_out_each_row_equally(held_out(folds, X, y), len(X))
    return {"repeats": repeats, "covers": covers}


@judge(shared_folds)
def repeats_and_covers(seen: Seen) -> None:
    hint = "They will differ next time. Keep the splitter itself, with a whole number as `random_state`."
    refuse_if(not seen.repeats, "folds not repeatable", hint)
    refuse_if(not seen.covers, "not a set of folds", "Each training client should be held out equally often.")


def scaled(model: Any) -> Any:
    return make_pipeline(StandardScaler(), model)


@ready_made.recipe("tuning_function", "tune")
def tuner(X_train: pd.DataFrame, y_train: pd.Series, folds: Any) -> Tune:
    return lambda model, grid: GridSearchCV(model, grid, cv=folds, scoring="roc_auc").fit(X_train, y_train)


@probe(after=[split_rows, shared_folds], revisit="lecture 8, section 6")
def tuning_function(answers: Answers) -> Data:
    """`GridSearchCV` takes the model, the grid, `cv` and `scoring`. Its name for AUC is `"roc_auc"`.

    `fit` returns the search itself.
    """
    # Naive Bayes is the quickest model to fit that still ranks the clients.
    search = attempt(answers.tune, scaled(GaussianNB()), {"gaussiannb__var_smoothing": [1e-3]})
    return describe(search, "tune(model, grid)", answers)


@judge(tuning_function, weight=0)
def tunes_what_it_is_given(seen: Seen) -> None:
    hint = "`tune` should search the `model` and `grid` that it is given."
    refuse_if("GaussianNB" not in seen.classes or seen.candidates != 1, "arguments ignored", hint)


def on_the_training_rows(seen: Seen) -> None:
    # A model that keeps no record has seen 0 rows, and one that subsamples has seen fewer than it was given.
    if seen.rows > seen.n_train or ("GaussianNB" in seen.classes and seen.rows != seen.n_train):
        has_test_rows = seen.rows > seen.n_train or seen.rows == seen.n_test
        name = "tuned on the test rows" if has_test_rows else "not tuned on all the training rows"
        raise Mistake(name, f"The search saw {seen.rows:,} rows, and `X_train` has {seen.n_train:,}.")


def on_the_shared_folds(seen: Seen) -> None:
    # A search that was given `folds.split(...)` keeps no record of its folds.
    hint = "Every model must meet the same folds. What did you give as `cv`?"
    refuse_if(seen.folds not in (seen.shared_folds, USED_UP), "different folds", hint)


def by_auc(seen: Seen) -> None:
    hint = (
        "Unless `scoring` says otherwise, a search judges by accuracy. "
        "A scorer of your own gets labels unless it asks for probabilities."
    )
    is_auc = any(same(seen.score, each, atol=1e-3) for each in (seen.area_ratio, (seen.area_ratio + 1) / 2))
    refuse_if(not is_auc, "not tuned by AUC", hint)


RULES = (on_the_training_rows, on_the_shared_folds, by_auc)
for each_rule in RULES:
    judge(tuning_function)(each_rule)


# Part 2: six tuned models. Any grid is accepted, if the contest stays fair.

# A forest holds trees, so it is looked for first. What is none of these may be the student's own logit.
FAMILIES = {
    "forest": {"ForestClassifier", "BaggingClassifier"},
    "tree": {"DecisionTreeClassifier"},
    "knn": {"KNeighborsClassifier"},
    "svm": {"SVC", "NuSVC", "LinearSVC"},
    "network": {"MLPClassifier"},
}
NEEDS_NO_SCALING = {"tree", "forest"}
STEP_NAMES = "In a pipeline, a setting is named by its step in lower case, two underscores, and its own name."


def contestant(model: str, estimator: Any, grid: Data, hint: str, revisit: str) -> Question:
    """Declares the question, the judge and the ready-made step for the search in `MODEL_search`."""
    variable = f"{model}_search"

    def read(answers: Answers) -> Data:
        search, X = getattr(answers, variable), answers.X_train
        seen = describe(search, variable, answers)
        offered = [column for column in CONDUCT if column in X.columns]
        seen["left_out"] = attempt(checks.left_out, search.best_estimator_, X, offered)
        if model == "logit":
            predict = partial(predicted_probabilities, search, name=variable)
            seen["numbers"] = checks.taken_as_numbers(predict, X)
        return seen

    read.__name__ = f"tuned_{model}"
    question = probe(after=[tuning_function], hint=hint, revisit=revisit)(read)
    ready_made.recipe(question.name, variable)(lambda tune: tune(clone(estimator), grid))

    @judge(question)
    def competes_fairly(seen: Seen, earlier: dict[str, Seen]) -> None:
        family = next((name for name, kinds in FAMILIES.items() if kinds & set(seen.classes)), "logit")
        hint = f"`{variable}` holds another model. Is it a copy of a cell?"
        refuse_if(family != model, "wrong kind of model", hint)
        tuning = earlier.get("tuning_function")
        for rule in RULES:
            raise_unless_charged(mistake_of(rule, seen), [mistake_of(rule, tuning)] if tuning else [])
        hint = "This model depends on the units of its columns. What should come before it in a pipeline?"
        refuse_if(model not in NEEDS_NO_SCALING and not seen.prepares, "columns not scaled", hint, credit=0.5)
        if model == "logit" and seen.numbers:
            hint = f"This logit takes `{seen.numbers[0]}` as a number. Is that the scorecard, or the paper's?"
            raise Mistake(checks.STILL_A_NUMBER, hint, credit=0.5)
        checks.require_every_column(seen.left_out)
        if seen.weighted and model != "svm" and "CalibratedClassifierCV" not in seen.classes:
            hint = "Class weights inflate the probabilities. What would that do to the cost in part 4?"
            raise Mistake("classes reweighted", hint, credit=0.5)
        hint = "Give the grid two or more different values that fit, for a setting other than the seed."
        refuse_if(seen.candidates < 2, "nothing to tune", hint, credit=0.5)

    return question


tuned_logit = contestant(
    "logit",
    checks.category_logit(),
    {"logisticregression__C": [0.01, 0.1, 1]},
    '`make_column_transformer((OneHotEncoder(handle_unknown="ignore"), STATUS), (StandardScaler(), MONEY))` '
    f"prepares the columns.\n{STEP_NAMES}",
    "lecture 3, section 12",
)
tuned_knn = contestant(
    "knn",
    scaled(KNeighborsClassifier()),
    {"kneighborsclassifier__n_neighbors": [10, 100, 300]},
    f"{STEP_NAMES}\nHere that is `kneighborsclassifier__n_neighbors`. `model.get_params()` lists them all.",
    "lecture 6, section 3",
)
tuned_tree = contestant(
    "tree",
    DecisionTreeClassifier(random_state=0),
    {"min_samples_leaf": [20, 200, 1000]},
    "With no pipeline, the grid's key is the setting's own name, such as `min_samples_leaf`.",
    "lecture 6, section 5",
)
tuned_forest = contestant(
    "forest",
    RandomForestClassifier(50, max_samples=0.25, random_state=0),
    {"min_samples_leaf": [5, 20, 200]},
    "Fixed settings go to `RandomForestClassifier` itself. Only the one being tuned goes in the grid.",
    "lecture 6, section 6",
)
tuned_svm = contestant(
    "svm",
    scaled(Subsampled(CalibratedClassifierCV(SVC(class_weight="balanced"), cv=3, ensemble=False))),
    {"subsampled__estimator__estimator__C": [0.03, 0.3, 3]},
    "Build from the inside: the `SVC`, the calibration around it, `Subsampled`, and last the pipeline.\n"
    "Each of the two wrappers calls what it holds `estimator`, which explains the long name of `C`.",
    "lecture 6, section 10",
)
tuned_network = contestant(
    "network",
    scaled(MLPClassifier(early_stopping=True, learning_rate_init=0.01, batch_size=500, random_state=0)),
    {"mlpclassifier__hidden_layer_sizes": [2, 8, 32]},
    f"{STEP_NAMES}\nA single number, such as 16, means one hidden layer of that many neurons.",
    "lecture 7, section 10",
)


# Parts 3 and 4: naming the champion by cross-validation, then one look at the test rows.


def _searches(answers: Answers) -> dict[str, Any]:
    searches = answers.searches
    if not isinstance(searches, Mapping) or not all(name in searches for name in MODELS):
        raise Mistake(WRONG_FORM, f"`searches` should be a dict with the keys {', '.join(MODELS)}.")
    return {name: fitted_search(searches[name], f'searches["{name}"]', refitted=True) for name in MODELS}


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


@probe(
    after=[tuned_logit, tuned_knn, tuned_tree, tuned_forest, tuned_svm, tuned_network],
    revisit="lecture 8, section 7",
)
def choose_champion(answers: Answers) -> Data:
    """A search keeps its winner's mean score on the held-out folds in `best_score_`.

    A Series' `idxmax` gives the label of its largest entry.
    """
    searches, scores = _searches(answers), labelled_numbers(answers.cv_scores, "cv_scores", MODELS)
    best = [search.best_score_ for search in searches.values()]
    chosen, test_auc = MODELS.index(one_of(answers.champion, "champion", MODELS)), []
    # Predicting the test rows takes seconds, so it is done only when there is something to explain.
    if not matches(scores, best, ROUNDED) or chosen != np.argmax(best):
        X, y = checked_rows(answers, "test")
        test_auc = [area_under_roc(y, predicted_probabilities(searches[name], X, name)) for name in MODELS]
    return {"scores": scores, "best": best, "chosen": chosen, "test_auc": test_auc}


ON_TEST = Slip(
    "chosen on the test rows",
    None,
    "This follows the test scores. If they choose, what is left to test the winner?",
)


@judge(choose_champion)
def lists_the_cross_validated_scores(seen: Seen) -> None:
    other = Mistake("not the cross-validated scores", "Which score did each get on its held-out folds?")
    within = Tolerance(atol=1e-4, decimals=2, percent=True)
    known = [ON_TEST.giving(seen.test_auc)]
    require_match(seen.scores, seen.best, known, other, name="cv_scores", within=within)


@judge(choose_champion)
def follows_the_scores(seen: Seen) -> None:
    if seen.scores[seen.chosen] == max(seen.scores):
        return
    if seen.test_auc and seen.chosen == np.argmax(seen.test_auc):
        raise ON_TEST.mistake()
    raise Mistake("not the best score", "We agreed that the highest cross-validated AUC would win.")


def _forecasts(answers: Answers) -> dict[str, np.ndarray]:
    return columns_of(answers.p_test, "p_test", MODELS, probabilities)


@ready_made.recipe("one_look", "p_test")
def forecasts(searches: Mapping[str, Any], X_test: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: search.predict_proba(X_test)[:, 1] for name, search in searches.items()})


@probe(after=[choose_champion], revisit="lecture 8, section 7")
def one_look(answers: Answers) -> Data:
    """A fitted search predicts with its best model, so `search.predict_proba(X_test)` works.

    A dict of arrays makes a DataFrame.
    """
    p, (X, _) = _forecasts(answers), checked_rows(answers, "test")
    checks.require_test_rows(len(p["logit"]), len(checked_rows(answers, "train")[0]), len(X), "p_test")
    sample = np.linspace(0, len(X) - 1, SAMPLE).astype(int)
    searches, rows = _searches(answers), X.iloc[sample]
    own = {name: predicted_probabilities(searches[name], rows, name) for name in MODELS}
    return {"given": {name: p[name][sample] for name in MODELS}, "own": own}


def _nearly_all_agree(given: Any, right: Any) -> bool:
    """Nearest neighbours may break a tie in distance differently in a smaller batch."""
    return bool(np.mean(np.abs(np.subtract(given, right, dtype=float)) < 6e-3) > 0.95)


@judge(one_look)
def forecasts_with_each_model(seen: Seen) -> None:
    for name in MODELS:
        other = Mistake("not this model's forecast", "Did you change its search after making `p_test`?")
        known = [checks.LABELS, checks.OTHER_CLASS]
        require_match(seen.given[name], seen.own[name], known, other, name=name, within=_nearly_all_agree)


def forecasts_and_outcomes(answers: Answers) -> Data:
    """`p_test`, with the outcomes of its clients. Predicting the wrong ones has already cost its points."""
    p = _forecasts(answers)
    for part in ("test", "train"):
        _, y = checked_rows(answers, part)
        if len(y) == len(p["logit"]):
            return {"p": p, "y": y}
    raise Mistake("wrong length", "`p_test` should have one row for each test client.")


@ready_made.recipe("results_table", "results")
def measured(y_test: ArrayLike, p_test: pd.DataFrame) -> pd.DataFrame:
    rows = {
        name: [error_rate(y_test, p), area_ratio(y_test, p), cost_per_client(y_test, p >= TAU)]
        for name, p in p_test.items()
    }
    return pd.DataFrame(rows, MEASURES).T


@probe(after=[one_look], revisit="lecture 4, section 10")
def results_table(answers: Answers) -> Data:
    """Write a function from one column of `p_test` to a dict of three numbers, and apply it to each.

    The error cuts at 0.5, the cost cuts at `TAU`, and the area ratio does not cut at all.
    """
    results = labelled_table(answers.results, "results", MODELS, MEASURES)
    return {"results": results.T, **forecasts_and_outcomes(answers)}


def _each_model(seen: Seen, measure: Callable[[Any, np.ndarray], float]) -> list[float]:
    return [measure(seen.y, np.array(p)) for p in seen.p.values()]


@judge(results_table)
def reports_the_errors(seen: Seen) -> None:
    # KNN can give exactly one half, which `predict` and `round` count as a payer.
    right, also = _each_model(seen, error_rate), [_each_model(seen, lambda y, p: error_rate(y, p > 0.5))]
    other = Mistake("wrong error rate", "The paper's error cuts at 0.5.")
    require_match(seen.results[0], right, [checks.ACCURACY], other, name="error", within=RATE, also=also)


@judge(results_table)
def reports_the_area_ratios(seen: Seen) -> None:
    def of_labels(cut: float) -> Slip:
        return checks.FROM_LABELS.giving(_each_model(seen, lambda y, p: area_ratio(y, p >= cut)))

    right, known = _each_model(seen, area_ratio), [of_labels(0.5), of_labels(TAU), checks.AUC]
    other = Mistake("wrong area ratio", "`area_ratio` takes the outcomes first, then the probabilities.")
    require_match(seen.results[1], right, known, other, name="area ratio", within=RATE)


@judge(results_table)
def reports_the_costs(seen: Seen) -> None:
    def priced(cut: float, *costs: float) -> list[float]:
        return _each_model(seen, lambda y, p: cost_per_client(y, p >= cut, *costs))

    known = [
        checks.CUT_AT_HALF.giving(priced(0.5)),
        checks.COSTS_SWAPPED.giving(priced(TAU, C_FN, C_FP)),
        checks.TOTAL_COST.giving(lambda right: right * len(seen.y)),
    ]
    other = Mistake("wrong cost", "Count each kind of error at `TAU`, and price it.")
    # A tree or KNN can give exactly `TAU`, where either action costs the same on average.
    also = [priced(np.nextafter(TAU, 1))]
    require_match(seen.results[2], priced(TAU), known, other, name="cost", within=ROUNDED, also=also)


# Part 5: the paired bootstrap, and its intervals.

TRIAL_DRAWS, FEWEST_DRAWS = 200, 200
# Honest spreads from 200 draws differ by about 6%, so this is five standard errors on a log scale.
SPREAD_FACTOR = 1.33
ENDS = ["low", "high"]


def twin_forecasts() -> Data:
    """A small test set in which the models are the same, so that only unpaired draws can tell them apart."""
    rng = np.random.default_rng(3)
    p = rng.beta(2, 3, 300)
    return {"y": (rng.random(len(p)) < p).astype(int), "p": p}


def _draws(answers: Answers) -> dict[str, np.ndarray]:
    draws = columns_of(answers.draws, "draws", MODELS)
    if not (len(draws["logit"]) > 1 and np.isfinite(list(draws.values())).all()):
        raise Mistake("draws missing", "`draws` should have a number for every model in every draw.")
    return draws


def paired_bootstrap(y: ArrayLike, p: pd.DataFrame, n_draws: int) -> pd.DataFrame:
    outcomes, columns, rng = np.asarray(y), p.to_numpy().T, np.random.default_rng(0)
    samples = (rng.integers(len(p), size=len(p)) for _ in range(n_draws))
    ratios = [[area_ratio(outcomes[rows], column[rows]) for column in columns] for rows in samples]
    return pd.DataFrame(ratios, columns=p.columns)


ready_made.values("paired_draws", bootstrap=paired_bootstrap)
ready_made.recipe("paired_draws", "draws")(lambda y_test, p_test: paired_bootstrap(y_test, p_test, 500))


@probe(examples=twin_forecasts, after=[one_look], revisit="lecture 6, section 6")
def paired_draws(answers: Answers, y: list[int], p: list[float]) -> Data:
    """`rng.integers(len(y), size=len(y))` draws row numbers with replacement. Draw them once per round.

    Pick rows by position, with `.iloc` or from NumPy arrays: the index of `y_test` holds client IDs.
    """
    twins = pd.DataFrame(dict.fromkeys(MODELS, p))
    trial = attempt_on_example(answers.bootstrap, pd.Series(y), twins, TRIAL_DRAWS)
    first, second = columns_of(trial, "bootstrap(y, p, n_draws)", MODELS[:2]).values()
    return {"first": first, "second": second, "draws": _draws(answers), **forecasts_and_outcomes(answers)}


@judge(paired_draws, weight=0)
def makes_the_draws_asked_for(seen: Seen) -> None:
    hint = "`bootstrap` should return `n_draws` rows, for any `n_draws`."
    refuse_if(len(seen.first) != TRIAL_DRAWS, "wrong number of draws", hint)


@judge(paired_draws, weight=2)
def resamples_the_clients(seen: Seen, inputs: Seen) -> None:
    draws, whole = np.array(seen.first), area_ratio(inputs.y, inputs.p)
    spread = paired_bootstrap(inputs.y, pd.DataFrame({"p": inputs.p}), 1_000)["p"].std()
    hint = "Every draw is the same. Do you sample with replacement, and seed once, outside the loop?"
    refuse_if(np.ptp(draws) < 1e-9, "draws do not vary", hint)
    if abs(draws.mean() - (whole + 1) / 2) < spread / 2:
        raise checks.AUC.mistake()
    hint = "The draws do not centre on the area ratio of `y` and `p`. Do you take the same rows of both?"
    refuse_if(not abs(draws.mean() - whole) < spread / 2, "draws off centre", hint)
    if not 1 / SPREAD_FACTOR < draws.std() / spread < SPREAD_FACTOR:
        how = "more" if draws.std() > spread else "less"
        hint = f"The draws vary {how} than they should. Does each take `len(y)` clients, with replacement?"
        raise Mistake("wrong sample size", hint)
    # A sound function can still be given the wrong rows, or match the right ones by label.
    for name, own in seen.draws.items():
        centred = abs(np.mean(own) - area_ratio(seen.y, seen.p[name])) <= np.std(own) / 2 + 1e-3
        hint = (
            f"The draws for `{name}` do not centre on its area ratio. Are they from `y_test` and your "
            "latest `p_test`? Their indexes may differ, so match their rows by position."
        )
        refuse_if(len(own) >= FEWEST_DRAWS and not centred, "not draws of the test results", hint)


@judge(paired_draws, weight=2)
def scores_every_model_on_the_same_clients(seen: Seen) -> None:
    hint = "Two identical models got different scores in one draw. Do all models meet the same sample?"
    refuse_if(not np.array_equal(seen.first, seen.second, equal_nan=True), "draws not paired", hint)


@judge(paired_draws)
def draws_enough(seen: Seen) -> None:
    hint = f"The tails of an interval need at least {FEWEST_DRAWS} draws."
    refuse_if(len(seen.draws["logit"]) < FEWEST_DRAWS, "too few draws", hint)


def middle(draws: pd.DataFrame, share: float = 0.95) -> pd.DataFrame:
    return draws.quantile([(1 - share) / 2, (1 + share) / 2]).set_axis(ENDS).T


@ready_made.recipe("bootstrap_intervals", "intervals", "gaps")
def both_intervals(draws: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return middle(draws), middle(draws.sub(draws["logit"], axis=0))


@probe(after=[paired_draws], revisit="lecture 8, section 7")
def bootstrap_intervals(answers: Answers) -> Data:
    """`draws.quantile(q)` gives one number for each model. A 95% interval leaves 2.5% in each tail.

    `draws.sub(draws["logit"], axis=0)` subtracts within each draw.
    """
    return {
        "intervals": labelled_table(answers.intervals, "intervals", MODELS, ENDS),
        "gaps": labelled_table(answers.gaps, "gaps", MODELS[1:], ENDS),
        "draws": _draws(answers),
    }


def _require_middle(name: str, given: Any, draws: pd.DataFrame, known: list[Slip], other: Mistake) -> None:
    """Any rule for a quantile lands within a draw or so of the usual one. A normal interval is sound too."""
    ends, slack = np.array([0.025, 0.975]), 1.5 / len(draws)
    lowest, highest = (draws.quantile(np.clip(ends + shift, 0, 1)).T.to_numpy() for shift in (-slack, slack))
    normal = np.column_stack([draws.mean() + z * draws.std() for z in (-1.96, 1.96)])
    if ((lowest <= given) & (given <= highest)).all() or same(given, normal, atol=0.02 * draws.std().max()):
        return
    hint = "How much should each tail hold, if both hold 5% together?"
    narrow = Slip("90% interval", middle(draws, 0.9), hint, credit=0.5)
    require_match(given, middle(draws), [narrow, *known], other, name=name, within=RATE)


@judge(bootstrap_intervals)
def takes_the_middle_of_the_draws(seen: Seen) -> None:
    other = Mistake("wrong intervals", "Between which two quantiles does the middle 95% of a column lie?")
    _require_middle("intervals", seen.intervals, pd.DataFrame(seen.draws), [], other)


@judge(bootstrap_intervals)
def subtracts_within_each_draw(seen: Seen) -> None:
    hint = "A table minus a column matches the column's index to the table's columns. Which axis is meant?"
    refuse_if(np.isnan(seen.gaps).any(), "gaps missing", f"`gaps` has missing values. {hint}")
    draws, ends = pd.DataFrame(seen.draws), np.array(seen.intervals)
    leads = draws[MODELS[1:]].sub(draws["logit"], axis=0)
    sign = "A model that beats the logit should have a positive gap."
    unpaired = "That loses the pairing. Subtract first, in each draw."
    known = [
        Slip("gaps reversed", middle(-leads), sign, credit=0.5),
        *(Slip("intervals subtracted", ends[1:] - logit, unpaired) for logit in (ends[0], ends[0, ::-1])),
    ]
    other = Mistake("wrong gaps", "In each draw, subtract the logit's area ratio. Then take the quantiles.")
    _require_middle("gaps", seen.gaps, leads, known, other)
