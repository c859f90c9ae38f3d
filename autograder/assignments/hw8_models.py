"""The hidden judges of the follow-up to Hw 8. They work from the student's own folds, metric and models."""
# ruff: noqa: F403, F405

from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import product, takewhile

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import sem

from autograder.assignments.hw8 import titanic_features, titanic_model
from autograder.assignments.hw8.titanic_features import Earlier, Rows, Sample
from autograder.assignments.hw8.titanic_model import AUC_OF_LABELS, TUNED_ON_TEST_ROWS, on_test_rows
from binclass.assignments import hw8_models
from binclass.assignments.hw8.titanic import TEST_ONCE, required
from binclass.assignments.hw8_models import FAMILIES, METRICS, MISSING, TUNE
from binclass.assignments.logit_cases import Array
from binclass.checks import *
from binclass.checks.questions import catalogue

# Parts 5.1 and 5.2: the split and the features, judged as in Hw 8.

for carried in catalogue(titanic_features).judges:
    if hasattr(hw8_models, carried.question.name):
        judge(getattr(hw8_models, carried.question.name), weight=carried.weight)(carried.decide)


# What a search shows, and how far its scores can be expected to repeat.

QUESTION_OF = {family: "benchmark" if family == "logit" else f"{family}_tuning" for family in FAMILIES}
ON_ONE_FOLD = 0.011  # A passenger or two, or rounding.
ROUGHLY = 0.05  # On the mean of the folds, where chance enters the fit.


def claimed_scores(search: Seen) -> Array:
    """The student's own fold scores for the model that they kept."""
    return np.array(search.table[search.shown], dtype=float)


def best_scores(search: Seen) -> Array:
    table = np.nan_to_num(search.table)
    return table[table.mean(axis=1).argmax()]


def depends_on_chance(search: Seen) -> bool:
    """A network's fit also magnifies rounding, which differs with the number of threads."""
    return search.family == "network" or (search.family in ("tree", "forest") and not search.is_seeded)


def folds_are_fixed(earlier: Earlier) -> bool:
    rules = earlier.get("ground_rules")
    return rules is not None and rules.folds is not None and rules.folds == rules.folds_again


def has_common_folds(search: Seen, earlier: Earlier) -> bool:
    is_fixed = folds_are_fixed(earlier)
    return is_fixed and (search.family == "logit" or search.folds == earlier["ground_rules"].folds)


def repeats(scores: ArrayLike, again: ArrayLike, *, exactly: bool) -> bool:
    scores, again = np.asarray(scores, dtype=float), np.asarray(again, dtype=float)
    if exactly or same(scores, again):
        return same(scores, again, atol=ON_ONE_FOLD)
    return scores.size > 1 and bool(np.ptp(scores) > 0 and abs(scores.mean() - again.mean()) < ROUGHLY)


def is_repeatable(search: Seen, earlier: Earlier) -> bool:
    return has_common_folds(search, earlier) and not depends_on_chance(search)


def metrics_that_repeat(search: Seen, earlier: Earlier) -> list[str]:
    """The metrics by which the kept model, cross-validated afresh on the training rows, scores as claimed."""
    claimed, exactly = claimed_scores(search), is_repeatable(search, earlier)
    return [name for name, again in search.again.items() if repeats(claimed, again, exactly=exactly)]


def by_family(earlier: Earlier) -> dict[str, Seen]:
    """What was read of each model in part 5."""
    return {family: earlier[name] for family, name in QUESTION_OF.items() if name in earlier}


# Part 5: common folds, a benchmark, and five models tuned on the training rows.

WRONG_SCORES = "wrong fold scores"
Test = Callable[[Seen, Earlier], None]


@judge(hw8_models.ground_rules, weight=0)
def has_training_rows(earlier: Earlier) -> None:
    Sample.latest(earlier)


@judge(hw8_models.ground_rules)
def names_a_metric(seen: Seen) -> None:
    required(seen, "metric")


judge(hw8_models.ground_rules, weight=1.5)(hw8_models.folds_share_out_the_rows)
judge(hw8_models.ground_rules, weight=1.5)(hw8_models.folds_stay_the_same)


@judge(hw8_models.benchmark, weight=0)
def is_of_the_kind_asked_for(seen: Seen, earlier: Earlier) -> None:
    Sample.latest(earlier)
    hw8_models.is_of_its_family(seen)


def _is_fitted_on_training_rows(seen: Seen) -> None:
    if not depends_on_chance(seen) and not same(seen.ranking, seen.refitted, atol=0.02):
        hint = f"Fitting `{seen.family}` on `X_train` gives another model than yours. Which rows did it see?"
        raise Mistake("not fitted on the training rows", hint, revisit=TEST_ONCE)


def _is_chosen_without_test_rows(seen: Seen) -> None:
    # A search of the test rows has cost its own points.
    if seen.follows_test and not _searched_test_rows(seen):
        raise on_test_rows(f"`{seen.family}`")


@judge(hw8_models.benchmark)
def benchmark_is_fitted(seen: Seen) -> None:
    _is_fitted_on_training_rows(seen)
    _is_chosen_without_test_rows(seen)


@judge(hw8_models.benchmark, weight=3)
def cross_validates_the_benchmark(seen: Seen, earlier: Earlier) -> None:
    metrics = metrics_that_repeat(seen, earlier)
    if seen.metric in metrics:
        return
    if metrics:
        raise _other_metric("logit_scores", credit=2 / 3)
    if repeats(claimed_scores(seen), seen.again[seen.metric], exactly=False):
        raise _other_folds("logit_scores")
    raise Mistake(WRONG_SCORES, "`logit_scores` should hold one score for each of `folds`.")


def _other_metric(name: str, credit: float = 0) -> Mistake:
    hint = f"`{name}` is not scored by your `metric`. What does scikit-learn use unless it is told?"
    return Mistake("scored by another metric", hint, credit=credit, revisit=TUNE)


def _other_folds(name: str) -> Mistake:
    hint = f"`{name}` does not come from your `folds`. Could one model then win by having easier ones?"
    return Mistake("not the common folds", hint, revisit=TUNE)


def _uses_the_common_folds(seen: Seen, earlier: Earlier) -> None:
    if folds_are_fixed(earlier) and not has_common_folds(seen, earlier):
        raise _other_folds(f"{seen.family}_search")


def _uses_the_metric(seen: Seen, earlier: Earlier) -> None:
    if seen.scoring in seen.again:
        is_right = seen.scoring == seen.metric
    else:  # Several metrics, or a scorer of their own making.
        is_right = seen.metric in metrics_that_repeat(seen, earlier) or _searched_test_rows(seen)
    if not is_right:
        raise _other_metric(f"{seen.family}_search")


def _searched_test_rows(seen: Seen) -> bool:
    return any(same(claimed_scores(seen), scores) for scores in getattr(seen, "with_test_rows", ()))


def _searches_the_training_rows(seen: Seen, earlier: Earlier) -> None:
    name = f"{seen.family}_search"
    hint = f"The scores of `{name}` come out only with the test rows in it. What is left to test on?"
    refuse_if(_searched_test_rows(seen), TUNED_ON_TEST_ROWS, hint, revisit=TEST_ONCE)
    # Scores by a metric that is not on offer cannot be repeated, and have cost their point.
    if not metrics_that_repeat(seen, earlier) and seen.scoring in seen.again:
        hint = f"Cross-validating on `X_train` does not give the scores of `{name}`. What was it fitted on?"
        raise Mistake("search does not repeat", hint, revisit=TUNE)
    _is_fitted_on_training_rows(seen)


def _keeps_a_good_candidate(seen: Seen, earlier: Earlier) -> None:
    _is_chosen_without_test_rows(seen)
    hw8_models.chose_a_candidate(seen)
    best, kept = best_scores(seen), claimed_scores(seen)
    if (behind := best - kept).mean() <= max(sem(best), sem(kept)) + 1e-9:
        return
    tested, is_clearly_behind = np.array(seen.test_scores), behind.mean() > 2 * sem(behind)
    if is_clearly_behind and len(tested) and np.flatnonzero(tested == tested.max()).tolist() == [seen.chosen]:
        hint = (
            f"`{seen.family}` is the candidate that does best on the test rows, though cross-validation puts "
            "it well behind. Can its test score still be trusted?"
        )
        raise Mistake(TUNED_ON_TEST_ROWS, hint, revisit=TEST_ONCE)
    hint = f"Another candidate beats `{seen.family}` by over one standard error. Is a higher score better?"
    raise Mistake("choice goes against the cross-validation", hint, revisit=TUNE)


def _charged_once(test: Test) -> Test:
    """A slip that is copied from one search to the next costs only where it first appears."""

    def decide(seen: Seen, earlier: Earlier) -> None:
        before = takewhile(lambda each: each.family != seen.family, by_family(earlier).values())
        tests = {"logit": cross_validates_the_benchmark.decide}
        charged = (mistake_of(tests.get(each.family, test), each, earlier) for each in before)
        raise_unless_charged(mistake_of(test, seen, earlier), charged)

    return decide


_SEARCH_TESTS: dict[Callable[..., str | None], float] = {
    is_of_the_kind_asked_for.decide: 0,
    hw8_models.has_candidates: 1.5,
    _charged_once(_uses_the_common_folds): 1,
    _charged_once(_uses_the_metric): 1,
    _charged_once(_searches_the_training_rows): 2,
    _charged_once(_keeps_a_good_candidate): 1.5,
}
for tuning_question, (search_test, its_weight) in product(hw8_models.TUNING, _SEARCH_TESTS.items()):
    judge(tuning_question, weight=its_weight)(search_test)


# A model's score on the test rows, its bootstrap distribution, and the intervals that it can give.

Outputs = Mapping[str, list[float]]
RESAMPLES = 4000
# How far an end may lie from the percentile, in standard deviations. Basic and BCa intervals are shifted.
SHIFT = 0.8
# With 1,000 resamples, chance moves the share of the scores that an interval leaves out by up to this much.
FEWER_OUTSIDE, MORE_OUTSIDE = 0.03, 0.025
WIDEST_NORMAL = 4.3  # In standard deviations: 2 on each side, and the error in estimating them.


def score(metric: str, y: Array, outputs: Outputs) -> float:
    return float(_scores(metric, y, outputs, np.ones((1, len(y))))[0])


def resampled_scores(metric: str, y: Array, outputs: Outputs) -> Array:
    """Every call draws the same resamples, so the results for two models are paired."""
    return _scores(metric, y, outputs, _times_drawn(len(y)))


def is_interval_of(ends: ArrayLike, scores: Array, level: float = 0.95) -> bool:
    """Whether a bootstrap could give these ends, as shares or percentages, for this share of the scores."""
    scores = np.sort(scores[np.isfinite(scores)])
    inside, spread = int(len(scores) * (level - MORE_OUTSIDE)), scores.std()
    narrowest = np.min(scores[inside:] - scores[: len(scores) - inside])
    widest = max(np.ptp(_middle(scores, min(level + FEWER_OUTSIDE, 1))), WIDEST_NORMAL * spread)
    step = np.ptp(scores) / len(np.unique(scores.round(9)))  # Between neighbouring possible scores.
    return any(
        np.abs(own - _middle(scores, level)).max() <= SHIFT * spread + step + 1e-9
        and narrowest - _rounding(own) <= own[1] - own[0] <= widest + _rounding(own)
        and not _has_typed_width(own, scores)
        for own in (np.asarray(ends), np.asarray(ends) / 100)
    )


def _middle(scores: Array, level: float) -> Array:
    return np.quantile(scores, [(1 - level) / 2, (1 + level) / 2])


def _rounding(ends: Array) -> float:
    return 1e-3 if np.allclose(ends, ends.round(3), 0, 1e-12) else 1e-9


def _has_typed_width(ends: Array, scores: Array) -> bool:
    """As in `score ± 0.05`: the width is round, but the ends are neither rounded nor possible scores."""
    is_round = bool(abs(np.ptp(ends) - np.ptp(ends).round(2)) < 1e-9)
    return is_round and all(np.abs(each - ends[1]).min() > 1e-12 for each in (ends.round(6), scores))


@lru_cache(1)
def _times_drawn(size: int) -> Array:
    """For each resample, how many times it holds each row."""
    draws = np.random.default_rng(0).integers(size, size=(RESAMPLES, size))
    return np.array([np.bincount(rows, minlength=size) for rows in draws], dtype=float)


def _scores(metric: str, y: Array, outputs: Outputs, times: Array) -> Array:
    if metric == "roc_auc":
        ranking, positives, negatives = np.array(outputs["ranking"]), times[:, y == 1], times[:, y == 0]
        wins = (1 + np.sign(np.subtract.outer(ranking[y == 1], ranking[y == 0]))) / 2
        return (positives @ wins * negatives).sum(axis=1) / (positives.sum(axis=1) * negatives.sum(axis=1))
    found = titanic_model.ratios(*(times @ (2 * y + outputs["labels"] == cell) for cell in range(4)))
    found["balanced_accuracy"] = (found["recall"] + found["specificity"]) / 2
    if metric not in found:
        raise NotAttempted("This needs one of the four metrics of part 5.3.")
    return found[metric]


# Parts 6.1 and 6.2: the table of fold scores, and a choice that it supports.

WITHIN = Tolerance(1e-5, 1e-6, decimals=3, percent=True)
CHOSEN_ON_TEST_ROWS = "chosen on the test rows"
WRONG_ERROR = Mistake("wrong standard error", "It should be the standard error of a mean over the folds.")
SPREAD = Slip(
    "standard deviation in place of standard error",
    None,
    "That is the spread of single folds. How much steadier is their mean?",
    credit=0.5,
)


def _own_table(earlier: Earlier) -> pd.DataFrame:
    """The student's fold scores, right or wrong, unless they are constants or no models stand behind them."""
    Sample.latest(earlier)
    columns = getattr(earlier.get("comparison"), "cv_scores", None) or {}
    table = pd.DataFrame({name: pd.Series(scores, dtype=float) for name, scores in columns.items()})
    table = table.replace([np.inf, -np.inf], np.nan).dropna(axis=1, how="all")
    if not (table.std() > 1e-9).any() or 2 * len(columns.keys() & by_family(earlier)) < len(columns):
        raise NotAttempted("This needs your models' fold scores, in `cv_scores`, first.")
    return table


def _by_model(seen: Seen, name: str, models: pd.Index) -> pd.Series:
    """A model may be left out if its value is 0, as the leader's gap is."""
    return pd.Series(required(seen, name), dtype=float).reindex(models, fill_value=0)


def _are_fold_scores_of(search: Seen, scores: list[float], earlier: Earlier) -> bool:
    """Whether they were taken from the model's search, or computed again."""
    if repeats(scores, claimed_scores(search), exactly=True):
        return True  # If those are wrong, they have cost their points in part 5.
    is_the_winners = search.family != "logit" and matches(scores, best_scores(search))
    if is_the_winners and mistake_of(_keeps_a_good_candidate, search, earlier):
        return True  # Keeping another candidate has cost its points there too.
    fresh = (search.again, getattr(search, "kept_again", search.again))
    return any(repeats(scores, each[search.metric], exactly=is_repeatable(search, earlier)) for each in fresh)


@judge(hw8_models.comparison, weight=0)
def comes_from_the_models(seen: Seen, earlier: Earlier) -> None:
    Sample.latest(earlier)
    required(seen, "cv_scores")
    try:
        _own_table(earlier)
    except NotAttempted:
        hint = "`cv_scores` should hold what your own models score on each of `folds`, by your `metric`."
        raise Mistake(WRONG_SCORES, hint) from None


@judge(hw8_models.comparison, weight=4)
def gathers_the_fold_scores(seen: Seen, earlier: Earlier) -> None:
    known = {name: each for name, each in by_family(earlier).items() if name in seen.cv_scores}
    wrong = [name for name in known if not _are_fold_scores_of(known[name], seen.cv_scores[name], earlier)]
    if wrong:
        hint = f"These columns are not the fold scores of the model that you kept: {', '.join(wrong)}."
        raise Mistake(WRONG_SCORES, hint, credit=(len(known) - len(wrong)) / len(FAMILIES))
    hw8_models.has_every_model(seen, "cv_scores")


@judge(hw8_models.comparison)
def averages_the_folds(seen: Seen, earlier: Earlier) -> None:
    truth = _own_table(earlier).mean()
    wrong = Mistake("wrong mean score", "Average each model over the folds.")
    require_match(_by_model(seen, "cv_mean", truth.index), truth, (), wrong, name="cv_mean", within=WITHIN)


@judge(hw8_models.comparison, weight=2)
def gives_standard_errors(seen: Seen, earlier: Earlier) -> None:
    table = _own_table(earlier)
    own, slips = _by_model(seen, "cv_se", table.columns), [SPREAD.giving(table.std(ddof=d)) for d in (0, 1)]
    require_match(own, table.sem(), slips, WRONG_ERROR, name="cv_se", within=WITHIN, also=[table.sem(ddof=0)])


def _differences(earlier: Earlier) -> dict[str, pd.DataFrame]:
    """The leader's score minus each model's, fold by fold, for each model that ties for the lead."""
    table = _own_table(earlier)
    if table.shape[1] < 2:
        raise NotAttempted("This needs two or more models in `cv_scores`.")
    means = table.mean()
    return {name: table.rsub(table[name], axis=0) for name in means.index[means > means.max() - 1e-9]}


def _by_own_formula(errors: pd.Series, earlier: Earlier) -> list[pd.Series]:
    """What the formula behind `cv_se` gives for these standard errors, if it is a multiple of their power."""
    truth = _own_table(earlier).sem()
    own = pd.Series(earlier["comparison"].cv_se or {}, dtype=float).reindex(truth.index)
    factors = {power: (own / truth**power).median() for power in (1, 2)}
    fitting = (power for power, by in factors.items() if by > 0 and matches(own, by * truth**power, WITHIN))
    return [factors[power] * errors**power for power in fitting]


@judge(hw8_models.choice)
def measures_the_gaps(seen: Seen, earlier: Earlier) -> None:
    truth = next(iter(_differences(earlier).values())).mean()
    wrong = Mistake("wrong gaps", "How far is each model's mean score behind the leader's?")
    require_match(_by_model(seen, "gap", truth.index).abs(), truth, (), wrong, name="gap", within=WITHIN)


@judge(hw8_models.choice, weight=2)
def pairs_the_folds(seen: Seen, earlier: Earlier) -> None:
    table, by_leader = _own_table(earlier), _differences(earlier)
    leader = next(iter(by_leader))
    tables = [each.drop(columns=leader) for each in by_leader.values()]
    also = [each.sem(ddof=ddof) for each in tables for ddof in (1, 0)]
    also += [errors for each in tables for errors in _by_own_formula(each.sem(), earlier)]
    slips = [SPREAD.giving(each.std(ddof=ddof)) for each in tables for ddof in (0, 1)]
    hint = "`gap_se` should come from the differences. Did you subtract fold by fold, before summarising?"
    for errors in (table.sem(), table.sem(ddof=0)):
        others, lead = errors.drop(leader), errors[leader]
        unpaired = (others, np.hypot(others, lead), others + lead, others - lead, lead - others)
        slips += [Slip("differences not paired", each, hint) for each in unpaired]
    own = _by_model(seen, "gap_se", tables[0].columns)
    require_match(own, also[0], slips, WRONG_ERROR, name="gap_se", within=WITHIN, also=also)


@judge(hw8_models.choice, weight=3)
def chooses_what_the_evidence_supports(seen: Seen, earlier: Earlier) -> None:
    table, by_leader, best = _own_table(earlier), _differences(earlier), required(seen, "best")
    if seen.follows_test:
        raise on_test_rows("`best`", CHOSEN_ON_TEST_ROWS)
    for leader, differences in by_leader.items() if best in table else ():
        behind, own = differences[best], (seen.gap_se or {}).get(best, 0)
        # A standard error that is too large has been named above. The choice may still follow from it.
        if behind.mean() <= max(2 * behind.sem(), table[leader].sem(), 2 * min(own, behind.std())) + 1e-9:
            return
    metric, y = next(iter(by_family(earlier).values())).metric, Sample.latest(earlier).test.y
    ready = {name: each for name, each in seen.outputs.items() if len(each["labels"]) == len(y)}
    tested = {name: score(metric, y, each) for name, each in ready.items() if metric in METRICS}
    if len(tested) > 1 and [name for name in tested if tested[name] == max(tested.values())] == [best]:
        hint = f"Your folds put `{best}` clearly behind, and the test rows put it first. Which may choose?"
        raise Mistake(CHOSEN_ON_TEST_ROWS, hint, revisit=TEST_ONCE)
    hint = f"By your own `cv_scores`, is `{best}` within two standard errors of the leader?"
    raise Mistake("choice goes against the cross-validation", hint)


# Parts 6.3 and 6.6: the one look at the test rows.

WRONG_INTERVAL = "wrong interval"


def _ready_models(seen: Seen, earlier: Earlier) -> tuple[Rows, dict[str, Outputs]]:
    """The test rows, and what each fitted model says about them."""
    test = Sample.latest(earlier).test
    outputs = {name: each for name, each in seen.outputs.items() if len(each["labels"]) == len(test.y)}
    if not outputs or not np.isfinite(test.y).all():
        raise NotAttempted("This needs the fitted models of part 5 first.")
    return test, outputs


@judge(hw8_models.confusion_matrices)
def counts_each_models_outcomes(seen: Seen, earlier: Earlier) -> None:
    test, outputs = _ready_models(seen, earlier)

    def check(name: str) -> None:
        hint = f"There is no matrix from a fitted model for {name}."
        refuse_if(name not in outputs or name not in seen.confusions, MISSING, hint)
        matrix, labels = np.array(seen.confusions[name]), np.array(outputs[name]["labels"])
        titanic_model.check_matrix(f"confusions['{name}']", matrix, test, labels, seen.sizes[0])

    if found := [mistake for name in FAMILIES if (mistake := mistake_of(check, name))]:
        credit = 1 - sum(1 - each.credit for each in found) / len(FAMILIES)
        raise Mistake(found[0].name, found[0].hint, credit=credit)


def _outputs_of(name: str, seen: Seen, earlier: Earlier) -> tuple[Array, Outputs]:
    test, outputs = _ready_models(seen, earlier)
    refuse_if(name not in outputs, MISSING, f"`{name}` is not a fitted model yet.")
    return test.y, outputs[name]


def _resampled(name: str, seen: Seen, earlier: Earlier) -> list[Array]:
    """By the student's metric, and by whichever gives their `test_score`: that mistake costs once."""
    best = _outputs_of(seen.best, seen, earlier)
    used = [each for each in METRICS if matches(seen.test_score, score(each, *best), RATE)]
    metrics = [seen.metric] if seen.metric in used else [seen.metric, *used]
    return [resampled_scores(metric, *_outputs_of(name, seen, earlier)) for metric in metrics]


def _has_few_digits(ends: list[float]) -> bool:
    return ends == np.round(ends, 2).tolist()


@judge(hw8_models.intervals)
def scores_the_chosen_model(seen: Seen, earlier: Earlier) -> None:
    value, best = required(seen, "test_score"), _outputs_of(seen.best, seen, earlier)
    slips = [AUC_OF_LABELS.giving(score("balanced_accuracy", *best))] * (seen.metric == "roc_auc")
    wrong = Mistake("wrong test score", "It should be your `metric`, for `best`, on the test rows.")
    require_match(value, score(seen.metric, *best), slips, wrong, name="test_score", within=RATE)


@judge(hw8_models.intervals)
def bootstraps_the_score(seen: Seen, earlier: Earlier) -> None:
    hw8_models.is_an_interval(seen, "interval")
    if not any(is_interval_of(seen.interval, scores) for scores in _resampled(seen.best, seen, earlier)):
        hint = (
            "`interval` is not the middle 95% of the resampled scores. Do your percentiles leave out 5% in "
            "all? Are there 1,000 resamples or more, as large as the test set, and drawn with replacement?"
        )
        raise Mistake(WRONG_INTERVAL, hint)


@judge(hw8_models.intervals)
def bootstraps_the_gain(seen: Seen, earlier: Earlier) -> None:
    hint = "`rival` should name another model than `best`."
    refuse_if(required(seen, "rival") == seen.best, "compared with itself", hint)
    hw8_models.is_an_interval(seen, "gain_interval")
    best, rival = (_resampled(name, seen, earlier) for name in (seen.best, seen.rival))
    ends, pairs = seen.gain_interval, list(zip(best, rival, strict=True))
    # Wrong percentiles have cost their points in `interval`.
    levels = [0.95, *_level_of(seen.interval, best[0])]
    if any(is_interval_of(ends, ours - theirs, level) for ours, theirs in pairs for level in levels):
        return _check_rival(seen, earlier)
    hint = "`gain_interval` is as wide as for two separate test sets. Do the models share each resample?"
    unpaired = Slip("resamples not paired", None, hint, credit=0.5)
    negative = Slip("gain has the wrong sign", None, "Which model's score is taken from which?", credit=0.5)
    slips = [unpaired.giving(ours - np.roll(theirs, 1)) for ours, theirs in pairs]
    slips += [negative.giving(theirs - ours) for ours, theirs in pairs]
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
