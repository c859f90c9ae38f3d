"""Parts 4.2 to 4.5: how good the student's own predictions are."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from autograder.assignments.hw8.titanic.arithmetic import Array, ratios
from autograder.assignments.hw8.titanic.predicting import Predictions
from autograder.assignments.hw8.titanic.sample import Earlier, Rows
from binclass.assignments.hw8.titanic.form import INDEX_LOST, ON_TRAINING_ROWS, required
from binclass.assignments.hw8.titanic.questions import COUNTS, baseline, confusion_counts, metrics
from binclass.assignments.hw8.titanic.reading import passengers
from binclass.checks import RATE, ROUNDED, Mistake, NotAttempted, Seen, Slip, judge, matches, require_match
from binclass.checks.measures import area_under_roc, count_outcomes

ROC = "lecture 4, section 6 (The ROC curve and AUC)"
TRAINING = Slip(ON_TRAINING_ROWS, None, "This describes the training rows. Which rows are unseen?")
AUC_OF_LABELS = Slip("AUC from labels", None, "Can a threshold be moved along zeros and ones?", revisit=ROC)
# Each ratio's weight, and a question that leads to its formula.
RATIOS = {
    "accuracy": (1, "Out of all the test passengers, how many were classed rightly?"),
    "precision": (1.5, "Out of those predicted to survive, how many did?"),
    "recall": (1.5, "Out of those who survived, how many were predicted to?"),
    "specificity": (1, "Out of those who died, how many were predicted to?"),
    "f1": (1, "Which kind of mean does it take of precision and recall?"),
}


def check_matrix(name: str, matrix: Array, rows: Rows, labels: Array, train_size: int) -> None:
    """Name what is wrong with a confusion matrix of these predicted labels."""
    truth, index = count_outcomes(rows.y, labels), np.array(rows.rows)

    def slips() -> Iterator[Slip]:
        hint = f"The rows of `{name}` should be the truth. Which argument comes first?"
        yield Slip("matrix transposed", truth.T, hint, credit=0.5)
        for flipped in (truth[::-1, ::-1], truth[::-1, ::-1].T):
            yield Slip("positive class first", flipped, f"Which class starts `{name}`?", credit=0.5)
        for total in (truth.sum(axis, keepdims=True) for axis in (None, 0, 1)):
            yield Slip(
                "shares in place of counts", truth / total, f"`{name}` should count people.", credit=0.5
            )
        if matrix.sum() == train_size != len(labels):
            yield TRAINING.giving(matrix)
        if len(index) == len(labels) and (joined := index < len(labels)).any():
            hint = f"`{name}` counts only {joined.sum()} passengers. Have your two Series the same index?"
            yield Slip(INDEX_LOST, count_outcomes(rows.y[joined], labels[index[joined]]), hint, credit=0.5)

    wrong = Mistake(
        "wrong counts", f"Count the predictions against the outcomes, for all {len(labels)} rows."
    )
    require_match(matrix, truth, slips(), wrong, name=name, within=ROUNDED)


def _own_counts(earlier: Earlier, *, even_perfect: bool = False) -> list[Array]:
    """The student's matrix and their four counts, right or wrong. Perfect ones would excuse a typed 1."""
    seen = earlier.get("confusion_counts")
    both = (seen.confusion or [np.nan] * 4, [getattr(seen, name) for name in COUNTS]) if seen else ()
    counts = (np.array(each, dtype=float).ravel() for each in both)
    return [each for each in counts if np.isfinite(each).all() and (even_perfect or each[1] + each[2] > 0)]


def _counted_training_rows(earlier: Earlier) -> bool:
    seen = earlier.get("confusion_counts")
    return seen is not None and bool(np.sum(seen.confusion or 0) == seen.sizes[0])


def _training_probabilities(own: Predictions, earlier: Earlier) -> list[Array]:
    p = getattr(earlier.get("logit_fit"), "p_train", None) or []
    return [np.array(p)] if len(p) == len(own.sample.train.y) else []


@judge(confusion_counts, weight=2)
def counts_the_four_outcomes(seen: Seen, earlier: Earlier) -> None:
    own, matrix = Predictions.of(earlier), np.array(required(seen, "confusion"))
    check_matrix("confusion", matrix, own.rows, own.labels, len(own.sample.train.X))


@judge(confusion_counts)
def names_the_four_counts(seen: Seen, earlier: Earlier) -> None:
    truth, counts = Predictions.of(earlier).counts.ravel(), [required(seen, name) for name in COUNTS]
    from_matrix = [each for each in _own_counts(earlier) if np.array_equal(each, np.ravel(seen.confusion))]
    wrong = Mistake("counts misnamed", "A false positive was predicted to survive: which cell is that?")
    require_match(counts, truth, (), wrong, name="[tn, fp, fn, tp]", within=ROUNDED, also=from_matrix)


def _check_ratio(name: str, seen: Seen, earlier: Earlier) -> None:
    own, counted = Predictions.of(earlier), _own_counts(earlier, even_perfect=name in seen.from_counts)
    truth, also = ratios(*own.counts.ravel()), [ratios(*each)[name] for each in counted]
    on_training = (
        count_outcomes(own.sample.train.y, p >= 0.5) for p in _training_probabilities(own, earlier)
    )
    slips = [TRAINING.giving(ratios(*counts.ravel())[name]) for counts in on_training]
    pair = np.array([seen.precision, seen.recall], dtype=float)
    if name in ("precision", "recall") and matches(pair, [truth["recall"], truth["precision"]], RATE):
        hint = "Which of the two is out of those predicted to survive, and which out of those who did?"
        slips.append(Slip("precision and recall swapped", getattr(seen, name), hint, credit=0.5))
    # One number typed for all three would be its own harmonic mean.
    if name == "f1" and (pair[0] != pair[1] or any(matches(pair[0], each, RATE) for each in truth.values())):
        also.append(2 * pair.prod() / pair.sum())
    # With nobody predicted to survive, a formula gives NaN where scikit-learn gives 0.
    value, wrong = np.nan_to_num(required(seen, name)), Mistake(f"wrong {name}", RATIOS[name][1])
    require_match(value, truth[name], slips, wrong, name=name, within=RATE, also=also)


gives_the_ratios = [judge(metrics, weight=RATIOS[name][0])(partial(_check_ratio, name)) for name in RATIOS]


@judge(metrics, weight=2)
def gives_the_area_under_the_curve(seen: Seen, earlier: Earlier) -> None:
    own, area = Predictions.of(earlier), required(seen, "roc_auc")
    rankings = [own.p, *(model.scores(own.rows.X) for model in own.models)]
    truths = [area_under_roc(own.rows.y, each) for each in rankings if each is not None] or [np.nan]
    on_training = [area_under_roc(own.sample.train.y, p) for p in _training_probabilities(own, earlier)]
    slips = [AUC_OF_LABELS.giving(area_under_roc(own.rows.y, own.labels)), *map(TRAINING.giving, on_training)]
    wrong = Mistake("wrong AUC", "It compares the outcomes with the probabilities of survival.", revisit=ROC)
    also = truths + on_training * _counted_training_rows(earlier)
    require_match(area, truths[0], slips, wrong, name="roc_auc", within=RATE, also=also)


@judge(baseline)
def scores_the_majority_class(seen: Seen, earlier: Earlier) -> None:
    survived, scores = passengers()["Survived"].to_numpy(), []
    for split in (earlier[name] for name in ("split", "logit_fit") if name in earlier):
        if split.train and split.test:
            for outcomes in ((survived[split.train], survived[split.test]), (split.y_train, split.y_test)):
                if all(each is not None and len(each) for each in outcomes):
                    scores.append([np.mean(np.equal(y, np.mean(outcomes[0]) > 0.5)) for y in outcomes])
    if not scores:
        raise NotAttempted("This needs `train` and `test`, as rows of `titanic`, first.")
    on_train, on_test = np.transpose(scores).tolist()
    hint = "Score the baseline on the same passengers as the model."
    slips = [Slip(ON_TRAINING_ROWS, each, hint, credit=0.5) for each in on_train]
    hint = "Which outcome is commoner in the training rows?"
    slips += [Slip("baseline guesses the rarer class", 1 - each, hint) for each in on_test]
    wrong = Mistake("wrong baseline", "Give every test passenger the same prediction. What share is right?")
    value, also = seen.baseline_accuracy, on_test + on_train * _counted_training_rows(earlier)
    require_match(value, on_test[0], slips, wrong, name="baseline_accuracy", within=RATE, also=also)
