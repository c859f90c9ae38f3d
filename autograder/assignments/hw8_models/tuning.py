"""Part 5: common folds, a benchmark, and five models tuned on the training rows."""

from collections.abc import Callable
from itertools import takewhile

import numpy as np
from scipy.stats import sem

from autograder.assignments.hw8.titanic.fitting import TUNED_ON_TEST_ROWS, on_test_rows
from autograder.assignments.hw8.titanic.sample import Earlier, Sample
from autograder.assignments.hw8_models import searches
from autograder.assignments.hw8_models.searches import claimed_scores, metrics_that_repeat, repeats
from binclass.assignments.hw8.titanic.form import required
from binclass.assignments.hw8.titanic.questions import TEST_ONCE
from binclass.assignments.hw8_models import form
from binclass.assignments.hw8_models.questions import TUNE, TUNING, benchmark, ground_rules
from binclass.checks import Mistake, Seen, judge, same
from binclass.checks.comparing import mistake_of, raise_unless_charged

Test = Callable[[Seen, Earlier], None]


@judge(ground_rules, weight=0)
def has_training_rows(earlier: Earlier) -> None:
    Sample.latest(earlier)


@judge(ground_rules)
def names_a_metric(seen: Seen) -> None:
    required(seen, "metric")


shares_out_the_rows = judge(ground_rules, weight=1.5)(form.folds_share_out_the_rows)
keeps_the_folds = judge(ground_rules, weight=1.5)(form.folds_stay_the_same)


def _is_of_the_kind_asked_for(seen: Seen, earlier: Earlier) -> None:
    Sample.latest(earlier)
    form.is_of_its_family(seen)


def _is_fitted_on_training_rows(seen: Seen, earlier: Earlier) -> None:
    if not searches.depends_on_chance(seen) and not same(seen.ranking, seen.refitted, atol=0.02):
        hint = f"Fitting `{seen.family}` on `X_train` gives another model than yours. Which rows did it see?"
        raise Mistake("not fitted on the training rows", hint, revisit=TEST_ONCE)


def _is_chosen_without_test_rows(seen: Seen) -> None:
    # A search of the test rows has cost its own points.
    if seen.follows_test and not _searched_test_rows(seen):
        raise on_test_rows(f"`{seen.family}`")


benchmark_is_a_logit = judge(benchmark, weight=0)(_is_of_the_kind_asked_for)


@judge(benchmark)
def benchmark_is_fitted(seen: Seen, earlier: Earlier) -> None:
    _is_fitted_on_training_rows(seen, earlier)
    _is_chosen_without_test_rows(seen)


@judge(benchmark, weight=3)
def cross_validates_the_benchmark(seen: Seen, earlier: Earlier) -> None:
    metrics = metrics_that_repeat(seen, earlier)
    if seen.metric in metrics:
        return
    if metrics:
        raise _other_metric("logit_scores", credit=2 / 3)
    if repeats(claimed_scores(seen), seen.again[seen.metric], exactly=False):
        raise _other_folds("logit_scores")
    raise Mistake("wrong fold scores", "`logit_scores` should hold one score for each of `folds`.")


def _other_metric(name: str, credit: float = 0) -> Mistake:
    hint = f"`{name}` is not scored by your `metric`. What does scikit-learn use unless it is told?"
    return Mistake("scored by another metric", hint, credit=credit, revisit=TUNE)


def _other_folds(name: str) -> Mistake:
    hint = f"`{name}` does not come from your `folds`. Could one model then win by having easier ones?"
    return Mistake("not the common folds", hint, revisit=TUNE)


def _uses_the_common_folds(seen: Seen, earlier: Earlier) -> None:
    if searches.folds_are_fixed(earlier) and not searches.has_common_folds(seen, earlier):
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
    if _searched_test_rows(seen):
        hint = f"The scores of `{name}` come out only with the test rows in it. What is left to test on?"
        raise Mistake(TUNED_ON_TEST_ROWS, hint, revisit=TEST_ONCE)
    # Scores by a metric that is not on offer cannot be repeated, and have cost their point.
    if not metrics_that_repeat(seen, earlier) and seen.scoring in seen.again:
        hint = f"Cross-validating on `X_train` does not give the scores of `{name}`. What was it fitted on?"
        raise Mistake("search does not repeat", hint, revisit=TUNE)
    _is_fitted_on_training_rows(seen, earlier)


def _keeps_a_good_candidate(seen: Seen, earlier: Earlier) -> None:
    _is_chosen_without_test_rows(seen)
    form.chose_a_candidate(seen)
    if searches.kept_one_near_the_best(seen):
        return
    behind = searches.best_scores(seen) - claimed_scores(seen)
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
        before = takewhile(lambda each: each.family != seen.family, searches.by_family(earlier).values())
        tests = {"logit": cross_validates_the_benchmark.decide}
        charged = (mistake_of(tests.get(each.family, test), each, earlier) for each in before)
        raise_unless_charged(mistake_of(test, seen, earlier), charged)

    return decide


_SEARCH_TESTS: dict[Callable[..., None], float] = {
    _is_of_the_kind_asked_for: 0,
    form.has_candidates: 1.5,
    _charged_once(_uses_the_common_folds): 1,
    _charged_once(_uses_the_metric): 1,
    _charged_once(_searches_the_training_rows): 2,
    _charged_once(_keeps_a_good_candidate): 1.5,
}
judges = [judge(each, weight=weight)(test) for each in TUNING for test, weight in _SEARCH_TESTS.items()]
