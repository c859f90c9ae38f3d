"""Parts 6.1 and 6.2: the table of fold scores, and a choice that it supports."""

import numpy as np
import pandas as pd

from autograder.assignments.hw8.titanic.fitting import on_test_rows
from autograder.assignments.hw8.titanic.sample import Earlier, Sample
from autograder.assignments.hw8_models import searches
from autograder.assignments.hw8_models.bootstrap import score
from autograder.assignments.hw8_models.searches import claimed_scores, repeats
from binclass.assignments.hw8.titanic.form import required
from binclass.assignments.hw8.titanic.questions import TEST_ONCE
from binclass.assignments.hw8_models import form
from binclass.assignments.hw8_models.questions import choice, comparison
from binclass.assignments.hw8_models.reading import FAMILIES, METRICS
from binclass.checks import Mistake, NotAttempted, Seen, Slip, Tolerance, judge, matches, require_match

WITHIN = Tolerance(1e-5, 1e-6, decimals=3, percent=True)
WRONG_SCORES = "wrong fold scores"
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
    if not (table.std() > 1e-9).any() or 2 * len(columns.keys() & searches.by_family(earlier)) < len(columns):
        raise NotAttempted("This needs your models' fold scores, in `cv_scores`, first.")
    return table


def _by_model(seen: Seen, name: str, models: pd.Index) -> pd.Series:
    """A model may be left out if its value is 0, as the leader's gap is."""
    return pd.Series(required(seen, name), dtype=float).reindex(models, fill_value=0)


def _are_fold_scores_of(search: Seen, scores: list[float], earlier: Earlier) -> bool:
    """Whether they were taken from the model's search, or computed again."""
    if repeats(scores, claimed_scores(search), exactly=True):
        return True  # If those are wrong, they have cost their points in part 5.
    if not searches.kept_one_near_the_best(search) and matches(scores, searches.best_scores(search)):
        return True  # Keeping another candidate has cost its points there too.
    exactly = searches.has_common_folds(search, earlier) and not searches.depends_on_chance(search)
    return repeats(scores, search.again[search.metric], exactly=exactly)


@judge(comparison, weight=0)
def comes_from_the_models(seen: Seen, earlier: Earlier) -> None:
    Sample.latest(earlier)
    required(seen, "cv_scores")
    try:
        _own_table(earlier)
    except NotAttempted:
        hint = "`cv_scores` should hold what your own models score on each of `folds`, by your `metric`."
        raise Mistake(WRONG_SCORES, hint) from None


@judge(comparison, weight=4)
def gathers_the_fold_scores(seen: Seen, earlier: Earlier) -> None:
    known = {name: each for name, each in searches.by_family(earlier).items() if name in seen.cv_scores}
    if wrong := [
        name for name in known if not _are_fold_scores_of(known[name], seen.cv_scores[name], earlier)
    ]:
        hint = f"These columns are not the fold scores of the model that you kept: {', '.join(wrong)}."
        raise Mistake(WRONG_SCORES, hint, credit=(len(known) - len(wrong)) / len(FAMILIES))
    form.has_every_model(seen, "cv_scores")


@judge(comparison)
def averages_the_folds(seen: Seen, earlier: Earlier) -> None:
    truth = _own_table(earlier).mean()
    wrong = Mistake("wrong mean score", "Average each model over the folds.")
    require_match(_by_model(seen, "cv_mean", truth.index), truth, (), wrong, name="cv_mean", within=WITHIN)


@judge(comparison, weight=2)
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
    return [
        by * errors**power
        for power, by in factors.items()
        if by > 0 and matches(own, by * truth**power, WITHIN)
    ]


@judge(choice)
def measures_the_gaps(seen: Seen, earlier: Earlier) -> None:
    truth = next(iter(_differences(earlier).values())).mean()
    wrong = Mistake("wrong gaps", "How far is each model's mean score behind the leader's?")
    require_match(_by_model(seen, "gap", truth.index).abs(), truth, (), wrong, name="gap", within=WITHIN)


@judge(choice, weight=2)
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


@judge(choice, weight=3)
def chooses_what_the_evidence_supports(seen: Seen, earlier: Earlier) -> None:
    table, by_leader, best = _own_table(earlier), _differences(earlier), required(seen, "best")
    if seen.follows_test:
        raise on_test_rows("`best`", CHOSEN_ON_TEST_ROWS)
    for leader, differences in by_leader.items() if best in table else ():
        behind, own = differences[best], (seen.gap_se or {}).get(best, 0)
        # A standard error that is too large has been named above. The choice may still follow from it.
        if behind.mean() <= max(2 * behind.sem(), table[leader].sem(), 2 * min(own, behind.std())) + 1e-9:
            return
    metric, y = next(iter(searches.by_family(earlier).values())).metric, Sample.latest(earlier).test.y
    ready = {name: each for name, each in seen.outputs.items() if len(each["labels"]) == len(y)}
    tested = {name: score(metric, y, each) for name, each in ready.items() if metric in METRICS}
    if len(tested) > 1 and [name for name in tested if tested[name] == max(tested.values())] == [best]:
        hint = f"Your folds put `{best}` clearly behind, and the test rows put it first. Which may choose?"
        raise Mistake(CHOSEN_ON_TEST_ROWS, hint, revisit=TEST_ONCE)
    hint = f"By your own `cv_scores`, is `{best}` within two standard errors of the leader?"
    raise Mistake("choice goes against the cross-validation", hint)
