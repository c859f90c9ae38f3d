"""Part 2: six tuned models. Any grid is accepted, if the contest stays fair."""

from functools import partial

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import CONDUCT
from binclass.assignments.lab3_compare_classifiers import rules
from binclass.assignments.lab3_compare_classifiers.searches import describe
from binclass.checks import Answers, Mistake, Seen, attempt, judge, probe
from binclass.checks.comparing import mistake_of, raise_unless_charged
from binclass.checks.models import predicted_probabilities
from binclass.checks.questions import Data, Question, declare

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


def contestant(model: str, title: str, hint: str, revisit: str) -> Question:
    """Declares the question and the judge for the search in `MODEL_search`."""
    variable = f"{model}_search"

    def read(answers: Answers) -> Data:
        search, X = getattr(answers, variable), answers.X_train
        seen = describe(search, variable, answers)
        offered = [column for column in CONDUCT if column in X.columns]
        seen["left_out"] = attempt(checks.left_out, search.best_estimator_, X, offered)
        if model == "logit":
            seen["numbers"] = checks.taken_as_numbers(
                partial(predicted_probabilities, search, name=variable), X
            )
        return seen

    read.__name__ = f"tuned_{model}"
    question = probe(title, after=[rules.tuning_function], hint=hint, revisit=revisit)(read)

    def competes_fairly(seen: Seen, earlier: dict[str, Seen]) -> None:
        family = next((name for name, kinds in FAMILIES.items() if kinds & set(seen.classes)), "logit")
        if family != model:
            raise Mistake("wrong kind of model", f"`{variable}` holds another model. Is it a copy of a cell?")
        tuning = earlier.get("tuning_function")
        for rule in rules.RULES:
            raise_unless_charged(mistake_of(rule, seen), [mistake_of(rule, tuning)] if tuning else [])
        if model not in NEEDS_NO_SCALING and not seen.prepares:
            hint = "This model depends on the units of its columns. What should come before it in a pipeline?"
            raise Mistake("columns not scaled", hint, credit=0.5)
        if model == "logit" and seen.numbers:
            hint = f"This logit takes `{seen.numbers[0]}` as a number. Is that the scorecard, or the paper's?"
            raise Mistake(checks.STILL_A_NUMBER, hint, credit=0.5)
        checks.require_every_column(seen.left_out)
        if seen.weighted and model != "svm" and "CalibratedClassifierCV" not in seen.classes:
            hint = "Class weights inflate the probabilities. What would that do to the cost in part 4?"
            raise Mistake("classes reweighted", hint, credit=0.5)
        if seen.candidates < 2:
            hint = "Give the grid two or more different values that fit, for a setting other than the seed."
            raise Mistake("nothing to tune", hint, credit=0.5)

    declare(judge(question)(competes_fairly))
    return question


tuned_logit = contestant(
    "logit",
    "2.1 The benchmark: a logit",
    '`make_column_transformer((OneHotEncoder(handle_unknown="ignore"), STATUS), (StandardScaler(), MONEY))` '
    f"prepares the columns.\n{STEP_NAMES}",
    "lecture 3, section 12 (What a penalty does)",
)
tuned_knn = contestant(
    "knn",
    "2.2 Nearest neighbours",
    f"{STEP_NAMES}\nHere that is `kneighborsclassifier__n_neighbors`. `model.get_params()` lists them all.",
    "lecture 6, section 3 (Distances, and why to scale)",
)
tuned_tree = contestant(
    "tree",
    "2.3 A decision tree",
    "With no pipeline, the grid's key is the setting's own name, such as `min_samples_leaf`.",
    "lecture 6, section 5 (Tree depth)",
)
tuned_forest = contestant(
    "forest",
    "2.4 A random forest",
    "Fixed settings go to `RandomForestClassifier` itself. Only the one being tuned goes in the grid.",
    "lecture 6, section 6 (Random forests)",
)
tuned_svm = contestant(
    "svm",
    "2.5 A support vector machine",
    "Build from the inside: the `SVC`, the calibration around it, `Subsampled`, and last the pipeline.\n"
    "Each of the two wrappers calls what it holds `estimator`, which explains the long name of `C`.",
    "lecture 6, section 10 (Four kernels)",
)
tuned_network = contestant(
    "network",
    "2.6 A neural network",
    f"{STEP_NAMES}\nA single number, such as 16, means one hidden layer of that many neurons.",
    "lecture 7, section 10 (Overfitting and early stopping)",
)
