"""Parts 6.3 and 6.6: the one look at the test rows."""

import numpy as np

from autograder.assignments.hw8.titanic.arithmetic import Array
from autograder.assignments.hw8.titanic.evaluating import AUC_OF_LABELS, check_matrix
from autograder.assignments.hw8.titanic.sample import Earlier, Sample
from autograder.assignments.hw8_models.bootstrap import Outputs, is_interval_of, resampled_scores, score
from binclass.assignments.hw8.titanic.form import required
from binclass.assignments.hw8_models import form
from binclass.assignments.hw8_models.questions import confusion_matrices, intervals
from binclass.assignments.hw8_models.reading import FAMILIES, METRICS
from binclass.checks import RATE, Mistake, NotAttempted, Seen, Slip, judge, matches, require_match
from binclass.checks.comparing import mistake_of

MISSING, WRONG_INTERVAL = "a model is missing", "wrong interval"


def ready_models(seen: Seen, earlier: Earlier) -> tuple[Array, dict[str, Outputs]]:
    """The test rows' outcomes, and what each fitted model says about those rows."""
    y = Sample.latest(earlier).test.y
    outputs = {name: each for name, each in seen.outputs.items() if len(each["labels"]) == len(y)}
    if not outputs or not np.isfinite(y).all():
        raise NotAttempted("This needs the fitted models of part 5 first.")
    return y, outputs


@judge(confusion_matrices)
def counts_each_models_outcomes(seen: Seen, earlier: Earlier) -> None:
    outputs, test = ready_models(seen, earlier)[1], Sample.latest(earlier).test

    def check(name: str) -> None:
        if name not in outputs or name not in seen.confusions:
            raise Mistake(MISSING, f"There is no matrix from a fitted model for {name}.")
        matrix, labels = np.array(seen.confusions[name]), np.array(outputs[name]["labels"])
        check_matrix(f"confusions['{name}']", matrix, test, labels, seen.sizes[0])

    if found := [mistake for name in FAMILIES if (mistake := mistake_of(check, name))]:
        credit = 1 - sum(1 - each.credit for each in found) / len(FAMILIES)
        raise Mistake(found[0].name, found[0].hint, credit=credit)


def _outputs_of(name: str, seen: Seen, earlier: Earlier) -> tuple[Array, Outputs]:
    y, outputs = ready_models(seen, earlier)
    if name not in outputs:
        raise Mistake(MISSING, f"`{name}` is not a fitted model yet.")
    return y, outputs[name]


def _resampled(name: str, seen: Seen, earlier: Earlier) -> list[Array]:
    """By the student's metric, and by whichever gives their `test_score`: that mistake costs once."""
    best = _outputs_of(seen.best, seen, earlier)
    used = [each for each in METRICS if matches(seen.test_score, score(each, *best), RATE)]
    metrics = [seen.metric] if seen.metric in used else [seen.metric, *used]
    return [resampled_scores(metric, *_outputs_of(name, seen, earlier)) for metric in metrics]


def _has_few_digits(ends: list[float]) -> bool:
    return ends == np.round(ends, 2).tolist()


@judge(intervals)
def scores_the_chosen_model(seen: Seen, earlier: Earlier) -> None:
    value, best = required(seen, "test_score"), _outputs_of(seen.best, seen, earlier)
    slips = [AUC_OF_LABELS.giving(score("balanced_accuracy", *best))] * (seen.metric == "roc_auc")
    wrong = Mistake("wrong test score", "It should be your `metric`, for `best`, on the test rows.")
    require_match(value, score(seen.metric, *best), slips, wrong, name="test_score", within=RATE)


@judge(intervals)
def bootstraps_the_score(seen: Seen, earlier: Earlier) -> None:
    form.is_an_interval(seen, "interval")
    if not any(is_interval_of(seen.interval, scores) for scores in _resampled(seen.best, seen, earlier)):
        hint = (
            "`interval` is not the middle 95% of the resampled scores. Do your percentiles leave out 5% in "
            "all? Are there 1,000 resamples or more, as large as the test set, and drawn with replacement?"
        )
        raise Mistake(WRONG_INTERVAL, hint)


@judge(intervals)
def bootstraps_the_gain(seen: Seen, earlier: Earlier) -> None:
    if required(seen, "rival") == seen.best:
        raise Mistake("compared with itself", "`rival` should name another model than `best`.")
    form.is_an_interval(seen, "gain_interval")
    best, rival = (_resampled(name, seen, earlier) for name in (seen.best, seen.rival))
    ends, pairs = seen.gain_interval, list(zip(best, rival, strict=True))
    # Wrong percentiles have cost their points in `interval`.
    levels = [0.95, *_level_of(seen.interval, best[0])]
    if any(is_interval_of(ends, ours - theirs, level) for ours, theirs in pairs for level in levels):
        return _check_rival(seen, earlier)
    hint = "`gain_interval` is as wide as for two separate test sets. Do the models share each resample?"
    slips = [
        Slip("resamples not paired", ours - np.roll(theirs, 1), hint, credit=0.5) for ours, theirs in pairs
    ]
    hint = "Which model's score is taken from which?"
    slips += [Slip("gain has the wrong sign", theirs - ours, hint, credit=0.5) for ours, theirs in pairs]
    fitting = {slip.name: slip for slip in slips if is_interval_of(ends, slip.value)}
    if len(fitting) == 1 and not _has_few_digits(ends):
        raise fitting.popitem()[1].mistake()
    raise Mistake(WRONG_INTERVAL, "`gain_interval` is not the middle 95% of the resampled differences.")


def _level_of(ends: list[float] | None, scores: Array) -> list[float]:
    """The share of the scores between these ends, if they are percentiles but not those of a 95% interval."""
    if ends is None or len(ends) != 2 or _has_few_digits(ends) or is_interval_of(ends, scores):
        return []
    inside = [np.mean((ends[0] - edge < scores) & (scores < ends[1] + edge)) for edge in (-1e-9, 1e-9)]
    level = float(np.mean(inside))
    return [level] if 0.3 < level < 0.998 and is_interval_of(ends, scores, level) else []


def _check_rival(seen: Seen, earlier: Earlier) -> None:
    table = getattr(earlier.get("comparison"), "cv_scores", None) or {}
    means = {name: np.mean(table[name]) for name in table if name != "logit" and name in seen.outputs}
    is_strongest = not any(mean > means.get(seen.rival, np.inf) + 1e-9 for mean in means.values())
    if not (is_strongest if seen.best == "logit" else seen.rival == "logit" or "logit" not in seen.outputs):
        hint = "Any model looks good beside a weak rival. Which one does part 6.6 ask you to beat?"
        raise Mistake("wrong rival", hint, credit=0.5)
