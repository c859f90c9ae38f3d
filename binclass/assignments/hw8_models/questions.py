"""The questions of the follow-up to Hw 8, and what each one reads."""

from functools import partial

from binclass.assignments.hw8.titanic import questions as hw8
from binclass.assignments.hw8.titanic.form import question
from binclass.assignments.hw8.titanic.reading import read_each, sizes, two_by_two
from binclass.assignments.hw8_models import form, reading
from binclass.assignments.hw8_models.reading import each_model, model_name, number_by_model
from binclass.checks import Answers, number, vector
from binclass.checks.labelled import one_of
from binclass.checks.models import fitted_model, held_out, rows_of
from binclass.checks.questions import Data, Question

TUNE = "lecture 8, section 6 (Tune by cross-validation)"
NEIGHBOURS = "lecture 6, section 2 (Nearest neighbours)"
DEPTH = "lecture 6, section 5 (Tree depth)"
FORESTS = "lecture 6, section 6 (Random forests)"
KERNELS = "lecture 6, section 10 (Four kernels)"
OVERFITTING = "lecture 7, section 10 (Overfitting and early stopping)"


@question(
    "5.1 Your split", *hw8.SPLIT_FORM, hint="Copy your answer to part 2.1 of Hw 8.", revisit=hw8.LEAKAGE
)
def split(answers: Answers) -> Data:
    return hw8.split.read(answers)


@question(
    "5.2 Your features",
    *hw8.FEATURES_FORM,
    after=[split],
    hint="Copy your answer to part 2.2 of Hw 8.",
    revisit=hw8.LEAKAGE,
)
def features(answers: Answers) -> Data:
    return hw8.features.read(answers)


@question(
    "5.3 One metric and one set of folds",
    form.folds_share_out_the_rows,
    form.folds_stay_the_same,
    after=[features],
    hint="Look up `StratifiedKFold`. If it shuffles, which argument makes it shuffle the same way each time?",
    revisit=TUNE,
)
def ground_rules(answers: Answers) -> Data:
    X, y = rows_of(answers, "train")
    metric = partial(one_of, options=reading.METRICS)
    seen = read_each(answers, metric=metric, folds=lambda folds, name: held_out(folds, X, y))
    return seen | {"folds_again": seen["folds"] and held_out(answers.folds, X, y), "size": len(y)}


@question(
    "5.5 The benchmark",
    form.is_of_its_family,
    after=[ground_rules],
    hint="`cross_val_score` takes `cv` and `scoring`. It fits copies, and leaves your model as it was.",
    revisit="lecture 8, section 5 (Fit a benchmark)",
)
def benchmark(answers: Answers) -> Data:
    seen, train = reading.describe(answers, "logit"), rows_of(answers, "train")
    seen |= {"table": [vector(answers.logit_scores, "logit_scores")], "shown": 0}
    held_out(answers.folds, *train)  # Refuses folds that cannot be used.
    model = fitted_model(answers.logit, "logit")
    return seen | {"again": reading.scores_by_metric(model, *train, answers.folds, seen["metric"])}


def _tuning(title: str, family: str, advice: str, revisit: str) -> Question:
    def read(answers: Answers) -> Data:
        return reading.tuning(answers, family)

    read.__name__ = f"{family}_tuning"
    hint = "`GridSearchCV` takes a model, a dict of lists, `cv` and `scoring`. See its `best_estimator_`."
    tests = form.is_of_its_family, form.has_candidates, form.chose_a_candidate
    return question(title, *tests, after=[ground_rules], hint=f"{hint}\n{advice}", revisit=revisit)(read)


TUNING = (
    _tuning("5.6 Nearest neighbours", "knn", "Try `n_neighbors` from 1 to about 50.", NEIGHBOURS),
    _tuning("5.7 A decision tree", "tree", "Try `max_depth` from 1 to about 12.", DEPTH),
    _tuning("5.8 A random forest", "forest", "Try `min_samples_leaf` from 1 to about 20.", FORESTS),
    _tuning("5.9 A support vector machine", "svm", "Try `C` and `gamma` in powers of ten.", KERNELS),
    _tuning(
        "5.10 A neural network",
        "network",
        "Try `alpha` in powers of ten. If it warns that it has not converged, raise `max_iter`.",
        OVERFITTING,
    ),
)


@question(
    "6.1 The scores, fold by fold",
    partial(form.has_every_model, name="cv_scores"),
    after=[ground_rules],
    hint="A search keeps each fold's scores in `cv_results_`, and the winner's position in `best_index_`.\n"
    "Or call `cross_val_score` on each model again.",
    revisit=TUNE,
)
def comparison(answers: Answers) -> Data:
    return read_each(answers, cv_scores=each_model, cv_mean=number_by_model, cv_se=number_by_model)


@question(
    "6.2 Choose",
    after=[comparison],
    hint="Subtract first, fold by fold: `cv_scores.rsub(column, axis=0)` takes every column from one.",
    revisit=TUNE,
)
def choice(answers: Answers) -> Data:
    seen = read_each(answers, gap=number_by_model, gap_se=number_by_model, best=model_name)
    seen["follows_test"] = seen["best"] is not None and reading.follows_test(answers, "best", str)
    return seen | reading.outputs_on_test_rows(answers)


@question(
    "6.3 Open the test rows",
    partial(form.has_every_model, name="confusions"),
    after=[ground_rules],
    hint="Do for each model what you did for one in Hw 8. A dict comprehension keeps it short.",
    revisit=hw8.CONFUSION,
)
def confusion_matrices(answers: Answers) -> Data:
    seen = read_each(answers, confusions=partial(each_model, read=two_by_two))
    return seen | reading.outputs_on_test_rows(answers) | sizes(answers)


@question(
    "6.6 Intervals for the test score",
    *(partial(form.is_an_interval, name=name) for name in ("interval", "gain_interval")),
    after=[choice],
    hint="`rng.integers(n, size=n)` draws the positions of one resample. Use them for the truth and for "
    "both models.\nThe interval runs between two percentiles of the resampled scores.",
    revisit=hw8.TEST_ONCE,
)
def intervals(answers: Answers) -> Data:
    seen = read_each(answers, test_score=number, interval=vector, gain_interval=vector, rival=model_name)
    seen |= {"best": model_name(answers.best, "best"), "metric": reading.own_metric(answers)}
    return seen | reading.outputs_on_test_rows(answers)
