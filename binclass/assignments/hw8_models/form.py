"""What can be told about folds, a search or a table of models without knowing the right answer."""

from binclass.assignments.hw8.titanic.form import required
from binclass.assignments.hw8_models.reading import FAMILIES
from binclass.checks import Mistake, Seen
from binclass.checks.answers import WRONG_FORM
from binclass.checks.models import holds_out_each_row_equally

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
    if len(folds) < FEWEST_FOLDS:
        raise Mistake("too few folds", f"Use at least {FEWEST_FOLDS} folds. Can two scores show a spread?")
    if not holds_out_each_row_equally(folds, seen.size):
        hint = "Every training row, and no other, should take its turn in a held-out fold."
        raise Mistake("folds do not share out the training rows", hint)


def folds_stay_the_same(seen: Seen) -> None:
    if required(seen, "folds") != seen.folds_again:
        hint = "`folds` gives other folds each time it is used. What would make its shuffle repeat?"
        raise Mistake("folds change between models", hint)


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
        raise Mistake("a model is missing", f"`{name}` has nothing for {', '.join(absent)}.", credit=credit)


def is_an_interval(seen: Seen, name: str) -> None:
    ends = required(seen, name)
    if len(ends) != 2 or not ends[0] <= ends[1]:
        raise Mistake(WRONG_FORM, f"`{name}` should be two numbers: the lower end, then the upper.")
