"""Lab 2's checks, hints and ready-made steps. A probe's docstring is its hint."""
# ruff: noqa: F403, F405

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from statsmodels.formula import api as formulas

from binclass.assignments.credit_labs import checks
from binclass.assignments.credit_labs.accounts import *
from binclass.assignments.logit_formulas import Logit
from binclass.checks import *
from binclass.checks.models import predicted_probabilities

check, check_all, hint = visible_checks(__name__)
ready_made = ReadyMade()

FEATURES = ["two_behind", "times_late", "paid_nothing", "log2_limit"]
PREDICTORS = PERSONAL + CONDUCT
RATES = ["false positive rate", "false negative rate"]


# Parts 1 and 2: cleaning the file, splitting it and exploring it.

CODED = ["EDUCATION", "MARRIAGE"]


def identify(frame: Any, name: str) -> Data:
    """Which clients a table holds, with the coded columns in which it differs from the data file."""
    if isinstance(frame, pd.DataFrame) and frame.index.name == "ID" and "ID" not in frame.columns:
        frame = frame.reset_index()
    columns_of(frame, name, ["default"])
    own = columns_of(frame, name, ["ID", *CODED, *(column for column in STATUS if column in frame.columns)])
    if not len(ids := own.pop("ID")):
        raise Mistake("no clients", f"`{name}` has no rows.")
    file = accounts_by_id()[list(own)].reindex(ids)
    changed = {column: values for column, values in own.items() if not same(values, file[column])}
    return {"ID": ids, "changed": changed}


def rebuild(identity: Data) -> pd.DataFrame:
    """Those clients' rows, from the data file and the student's own cleaning."""
    hint = "The check knows each client by the `ID` column. Did you change it?"
    refuse_if(not np.isin(identity["ID"], accounts_by_id().index).all(), "IDs changed", hint)
    changed = {column: np.nan_to_num(values) for column, values in identity["changed"].items()}
    return accounts_by_id().loc[np.array(identity["ID"], int)].assign(**changed)


@ready_made.recipe("clean_codes", "clients")
def cleaned() -> pd.DataFrame:
    return load_accounts().replace({"EDUCATION": {0: 4, 5: 4, 6: 4}, "MARRIAGE": {0: 3}})


@probe(revisit="lecture 8, section 2")
def clean_codes(answers: Answers) -> Data:
    """Start from `credit.copy()`. A column's `replace` takes a list of old values and one new value.

    It returns a new column, which you must assign back.
    """
    clients = identify(answers.clients, "clients")
    columns_of(answers.clients, "clients", PREDICTORS)
    return {"clients": clients}


@judge(clean_codes, weight=0)
def keeps_every_client(seen: Seen) -> None:
    everyone = accounts_by_id().index
    if len(seen.clients["ID"]) == len(everyone) and set(seen.clients["ID"]) != set(everyone):
        hint = "Some `ID`s have changed. Did you assign to whole rows? Name the column: `.loc[rows, column]`."
        raise Mistake("rows overwritten", hint)
    hint = f"`clients` should hold all {len(everyone):,} clients, once each. Recode the odd rows instead."
    refuse_if(sorted(seen.clients["ID"]) != sorted(everyone), "clients dropped", hint)


@judge(clean_codes, weight=3)
def folds_odd_codes_into_other(seen: Seen) -> None:
    raw, clean = (each.loc[seen.clients["ID"]] for each in (accounts_by_id(), cleaned().set_index("ID")))
    hint = "Did you assign the result back? In pandas 3, `inplace=True` on a column does nothing."
    other = Mistake("wrong recoding", "The documented codes should stay, and all the rest become “other”.")
    for column in CODED:
        before, after = raw[column].to_numpy(), clean[column].to_numpy()
        unchanged = Slip("undocumented codes remain", before, f"`{column}` is as it was. {hint}")
        require_match(seen.clients["changed"].get(column, before), after, [unchanged], other, name=column)


@judge(clean_codes)
def leaves_the_status_alone(seen: Seen) -> None:
    hint = "Leave the status as it is. Part 2 asks what its codes mean."
    refuse_if(set(seen.clients["changed"]) & set(STATUS), "status recoded", hint)


@ready_made.recipe("split_clients", "train", "test")
def split(clients: pd.DataFrame) -> list[pd.DataFrame]:
    return train_test_split(clients, test_size=0.3, stratify=clients["default"], random_state=2005)


@probe(after=[clean_codes], revisit="lecture 8, section 1")
def split_clients(answers: Answers) -> Data:
    """Give `train_test_split` the one table `clients`, and it returns two: the training part first."""
    return {name: identify(getattr(answers, name), name) for name in ("train", "test", "clients")}


@judge(split_clients)
def splits_soundly(seen: Seen) -> None:
    checks.require_sound_split(seen.train["ID"], seen.test["ID"], seen.clients["ID"])
    if set(CODED) & set(seen.clients["changed"]) and not set(CODED) & set(seen.train["changed"]):
        hint = "`train` has the undocumented codes again. Did you split `credit`, or an earlier `clients`?"
        raise Mistake("cleaning lost", hint, credit=0.5)


@ready_made.recipe("status_rates", "rate_by_status")
def rates_by_status(train: pd.DataFrame) -> pd.Series:
    return train.groupby("PAY_1")["default"].mean()


status_rates = value_question(
    "status_rates",
    variable="rate_by_status",
    read=lambda rates, name: by_label(rates, name, heading="mean|rate|share"),
    uses={"train": lambda train, name: columns_of(train, name, ["PAY_1", "default"])},
    after=[split_clients],
    hint="The mean of a column of zeros and ones is the share of ones. Which column should you `groupby`?",
    revisit="lecture 8, section 3",
)


def _defaults(train: Data) -> pd.Series:
    return pd.DataFrame(train).groupby("PAY_1")["default"].sum()


COUNTS = Slip("wrong denominator", _defaults, "Of the clients who have this status, what share defaulted?")
matches_formula(
    status_rates,
    lambda train: rates_by_status(pd.DataFrame(train)),
    slips=[
        Slip(
            "test rows explored",
            lambda: rates_by_status(load_accounts()),
            "These are the rates of all the clients. Which may you look at?",
        ),
        COUNTS,
        COUNTS.giving(lambda train: _defaults(train) / sum(train["default"])),
        COUNTS.giving(lambda train: _defaults(train) / len(train["default"])),
    ],
    within=RATE,
    otherwise=Mistake("wrong rates", "Average `default` within each `PAY_1` of `train`."),
)


# Part 3: the paper's two measures, and its logit.

# Sound choices of scaler, solver and mild penalty move the probabilities by less than this.
SOUND_DISTANCE = 0.03
# No slip is this near to the right probabilities, so none needs to be fitted.
SAME_MODEL = 2e-4


def forecasts() -> Data:
    rng = np.random.default_rng(2)
    chances = [rng.beta(2, 4, size).round(3) for size in (61, 237, 413)]
    return {"cases": [{"y": (rng.random(len(p)) < p).astype(int), "p": p} for p in chances]}


@ready_made.recipe("paper_measures", "score")
def scoring_function() -> Callable[[ArrayLike, ArrayLike], dict[str, float]]:
    return lambda y, p: {"error": error_rate(y, p), "area ratio": area_ratio(y, p)}


@probe(examples=forecasts, revisit="lecture 4, section 6")
def paper_measures(answers: Answers, cases: list[Data]) -> Data:
    """`p >= 0.5` gives the predictions, and the error is the share of them that differ from `y`.

    `metrics.roc_auc_score` takes the outcomes first, then the probabilities.
    """
    results = [attempt_on_example(answers.score, pd.Series(case["y"]), np.array(case["p"])) for case in cases]
    rows = [labelled_numbers(each, "score(y, p)", ["error", "area ratio"]) for each in results]
    errors, ratios = np.transpose(rows)
    return {"errors": errors, "ratios": ratios}


@judge(paper_measures)
def measures_the_error(seen: Seen, inputs: Seen) -> None:
    hint = "Predict default when `p >= 0.5`. What share of predictions is wrong?"
    errors, other = [error_rate(**case) for case in inputs.cases], Mistake("wrong error rate", hint)
    require_match(seen.errors, errors, [checks.ACCURACY], other, name="error", within=RATE)


@judge(paper_measures)
def measures_the_area_ratio(seen: Seen, inputs: Seen) -> None:
    of_labels = [area_ratio(case["y"], np.array(case["p"]) >= 0.5) for case in inputs.cases]
    known = [checks.AUC, checks.FROM_LABELS.giving(of_labels)]
    other = Mistake("wrong area ratio", "How is the area ratio related to AUC?")
    ratios = [area_ratio(**case) for case in inputs.cases]
    require_match(seen.ratios, ratios, known, other, name="area ratio", within=RATE)


def plain_logit(
    train: pd.DataFrame, test: pd.DataFrame, columns: list[str] = PREDICTORS, **options: Any
) -> np.ndarray:
    """The test rows' probabilities, from a logit on these columns taken as numbers."""
    return Logit.fit(train[columns], train["default"], **options).probabilities(test[columns])


@ready_made.recipe("paper_logit", "p_paper")
def paper_probabilities(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    return plain_logit(train, test)


@probe(after=[split_clients], revisit="lecture 8, section 5")
def paper_logit(answers: Answers) -> Data:
    """`make_pipeline(StandardScaler(), LogisticRegression())` scales and fits together.

    Fit it on `train[PREDICTORS]`, then take column 1 of `predict_proba(test[PREDICTORS])`.
    """
    p = probabilities(answers.p_paper, "p_paper")
    return {"p": p, "train": identify(answers.train, "train"), "test": identify(answers.test, "test")}


@judge(paper_logit)
def reproduces_the_logit(seen: Seen) -> None:
    train, test, p = rebuild(seen.train), rebuild(seen.test), np.array(seen.p)
    checks.require_test_rows(len(p), len(train), len(test), "p_paper")
    hint = "`train` needs both payers and defaulters. Did you split at random?"
    refuse_if(train["default"].nunique() < 2, "one class only", hint)
    hint = "No model of default is this good. Is `default` among its columns?"
    refuse_if(np.mean(np.abs(p - test["default"])) < 0.05, checks.OUTCOME_LEAK, hint)
    if np.isin(p, (0, 1)).all():
        raise checks.LABELS.mistake()
    # With no penalty, and with scikit-learn's usual one.
    distance = min(_distance(p, plain_logit(train, test, penalty=each)) for each in (0, 1))
    if distance < SAME_MODEL:
        return
    nearest = min(_slips(train, test), key=lambda slip: _distance(p, slip.value))
    # Solvers and scalers differ a little, so a slip cannot fit exactly. It must explain most of the distance.
    if _distance(p, nearest.value) < min(distance / 3, SOUND_DISTANCE):
        raise nearest.mistake()
    hint = (
        "Did all 23 `PREDICTORS` go in as numbers, with little or no penalty? "
        "If the solver warned that it had not converged, scale the columns first."
    )
    refuse_if(distance > SOUND_DISTANCE, "not the paper's logit", hint)


def _distance(p: np.ndarray, q: np.ndarray) -> float:
    return float(np.sqrt(np.mean((p - q) ** 2)))


def _slips(train: pd.DataFrame, test: pd.DataFrame) -> Iterator[Slip]:
    """The probabilities that each common mistake would give on the student's own split."""
    logit, X = Logit.fit(train[PREDICTORS], train["default"]), test[PREDICTORS].to_numpy(float)
    yield checks.OTHER_CLASS.giving(1 - logit.probabilities(X))
    hint = "The test rows were scaled by their own means. Whose means did the model learn with?"
    rescaled = Logit(logit.beta, X.mean(axis=0), X.std(axis=0)).probabilities(X)
    yield Slip("scaler refitted on the test rows", rescaled, hint, credit=0.5)
    hint = "This model has seen the test clients. Which table went to `fit`?"
    for rows in (pd.concat([train, test]), test):
        if rows["default"].nunique() == 2:
            yield Slip("fitted on the test rows", plain_logit(rows, test), hint)
    share = train["default"].mean()
    balanced = np.where(train["default"], 1 - share, share)
    yield checks.REWEIGHTED.giving(plain_logit(train, test, weights=balanced))
    hint = "The model has no constant. statsmodels adds none unless you ask, with `sm.add_constant`."
    yield Slip("no intercept", plain_logit(train, test, intercept=False), hint, credit=0.5)
    hint = "The paper's logit takes the 23 `PREDICTORS`, and no `ID`."
    for columns in (["ID", *PREDICTORS], CONDUCT):
        yield Slip("wrong columns", plain_logit(train, test, columns), hint, credit=0.5)


# Part 4: a pipeline that treats repayment status as categories. It is judged by how it behaves.

SAMPLE = 40
UNSEEN_STATUS = 9


def _pipeline(answers: Answers) -> Any:
    """The scorecard, or the winner of the search that tuned it."""
    return getattr(answers.scorecard, "best_estimator_", answers.scorecard)


def _inputs(model: Any, rows: pd.DataFrame) -> list[str]:
    hint = "`scorecard` should be one scikit-learn pipeline that ends in the logit."
    refuse_if(not hasattr(model, "steps"), WRONG_FORM, hint)
    columns = list(getattr(model, "feature_names_in_", CONDUCT))
    if missing := [column for column in columns if column not in rows.columns]:
        hint = f"`scorecard` expects a column `{missing[0]}`. Can it take a client's row as it is in `test`?"
        raise Mistake("prepared outside the pipeline", hint)
    return columns


def _predict(model: Any, rows: pd.DataFrame) -> np.ndarray:
    return predicted_probabilities(model, rows[_inputs(model, rows)], "scorecard")


def _left_out(model: Any, train: pd.DataFrame) -> list[str]:
    given = _inputs(model, train)
    dropped = attempt(checks.left_out, model, train[given], [column for column in CONDUCT if column in given])
    return [column for column in CONDUCT if column in dropped or column not in given]


def _refits(model: Any, train: pd.DataFrame, test: pd.DataFrame) -> Data:
    """What the pipeline gives a few clients, and what it would give after a fit on either set of rows."""
    columns, sample = _inputs(model, train), train.head(SAMPLE)

    def outputs(fitted: Any) -> Data:
        prepared = fitted[:-1].transform(sample[columns]) if len(fitted) > 1 else sample[columns]
        return {"p": _predict(fitted, sample), "prepared": np.ravel(abs(prepared).sum(axis=1)).astype(float)}

    def refit(rows: pd.DataFrame) -> Data:
        return outputs(clone(model).fit(rows[columns], rows["default"]))

    own, honest = attempt(outputs, model), attempt(refit, train)
    unchanged = all(same(own[key], honest[key]) for key in own)
    leaky = [] if unchanged else [attempt(refit, rows) for rows in (pd.concat([train, test]), test)]
    return {"own": own, "honest": honest, "leaky": leaky}


@ready_made.recipe("category_pipeline", "scorecard")
def fitted_scorecard(train: pd.DataFrame) -> Any:
    return checks.category_logit().fit(train[CONDUCT], train["default"])


@probe(after=[split_clients], revisit="lecture 8, section 4")
def category_pipeline(answers: Answers) -> Data:
    """`make_column_transformer` takes pairs of (transformer, list of columns), and drops the rest.

    Put it before `LogisticRegression(max_iter=1000)` in `make_pipeline`, and fit on `train[CONDUCT]`.
    """
    model, train, test = _pipeline(answers), answers.train, answers.test
    identity = identify(train, "train")
    identify(test, "test")
    columns_of(train, "train", CONDUCT)
    p_train, sample = _predict(model, train), train.head(SAMPLE)
    barred = [column for column in ["default", "ID", *PERSONAL] if column in sample.columns]
    shuffled = {c: _predict(model, sample.assign(**{c: np.roll(sample[c], 1)})) for c in barred}
    unseen = str(UNSEEN_STATUS) if isinstance(sample["PAY_1"].iloc[0], str) else UNSEEN_STATUS
    return {
        "train": identity,
        "p_train": p_train,
        "library": type(model[-1]).__module__,
        "uses": [column for column, p in shuffled.items() if not same(p, p_train[:SAMPLE], atol=0)],
        "numbers": checks.taken_as_numbers(partial(_predict, model), train),
        "left_out": _left_out(model, train),
        "accepts_new": not mistake_of(_predict, model, sample.assign(**dict.fromkeys(STATUS, unseen))),
        **_refits(model, train, test),
    }


@judge(category_pipeline, weight=0)
def is_a_logit_without_the_outcome(seen: Seen) -> None:
    hint = "The predictions use `default`. Will you know it in September?"
    refuse_if("default" in seen.uses, checks.OUTCOME_LEAK, hint)
    if seen.library.startswith("sklearn.") and not seen.library.startswith("sklearn.linear_model"):
        raise Mistake("not a logit", "End the pipeline with a logistic regression. Lab 3 tries the others.")


@judge(category_pipeline, weight=3)
def takes_every_column_in_its_form(seen: Seen) -> None:
    if seen.numbers:
        hint = f"Each step in `{seen.numbers[0]}` adds the same amount to the log-odds. Is it encoded?"
        raise Mistake(checks.STILL_A_NUMBER, hint, credit=0 if "PAY_1" in seen.numbers else 0.5)
    checks.require_every_column(seen.left_out)


@judge(category_pipeline, weight=2)
def learns_from_the_training_rows(seen: Seen) -> None:
    def is_leaky(output: str) -> bool:
        own = np.array(seen.own[output])
        honest = np.abs(own - seen.honest[output]).max()
        return any(np.abs(own - leaky[output]).max() < honest / 10 for leaky in seen.leaky)

    hint = "`scorecard` has seen the test clients. What went to `fit`?"
    refuse_if(is_leaky("p"), "fitted on the test rows", hint)
    hint = "The scaler or the encoder has seen the test clients. Fit the whole pipeline on `train`."
    refuse_if(is_leaky("prepared"), "prepared before the split", hint)


@judge(category_pipeline, weight=2)
def fits_the_training_rows(seen: Seen) -> None:
    train = rebuild(seen.train)
    y, p = train["default"].to_numpy(), np.array(seen.p_train)
    # A logit's mean probability is the share of positives, under the weights that it was fitted with.
    if abs((p[y == 0].mean() + p[y == 1].mean()) / 2 - 0.5) < 0.02:
        raise checks.REWEIGHTED.mistake()
    benchmark = log_loss(y, plain_logit(train, train))
    # Missing columns have already cost their points.
    hint = "It fits `train` worse than the paper's logit. Is the money scaled, and inside the pipeline?"
    refuse_if(not seen.left_out and log_loss(y, p) > 1.02 * benchmark, "poor fit", hint)


@judge(category_pipeline)
def judges_conduct_alone(seen: Seen) -> None:
    if seen.uses:
        raise Mistake("not conduct alone", f"The predictions depend on `{seen.uses[0]}`. Use only `CONDUCT`.")


@judge(category_pipeline)
def copes_with_a_new_status(seen: Seen) -> None:
    hint = "A status that is not in `train` raises an error. See `OneHotEncoder`'s `handle_unknown`."
    refuse_if(not seen.accepts_new, "fails on a new status", hint)


@ready_made.recipe("scorecard_forecast", "p_hat")
def forecast(scorecard: Any, test: pd.DataFrame) -> np.ndarray:
    return scorecard.predict_proba(test[list(getattr(scorecard, "feature_names_in_", CONDUCT))])[:, 1]


@probe(after=[category_pipeline], revisit="lecture 4, section 1")
def scorecard_forecast(answers: Answers) -> Data:
    """The pipeline prepares the columns itself. Give `predict_proba` the same columns of `test` as you gave
    `fit` of `train`.
    """
    p, n_train = probabilities(answers.p_hat, "p_hat"), len(identify(answers.train, "train")["ID"])
    identify(answers.test, "test")
    checks.require_test_rows(len(p), n_train, len(answers.test), "p_hat")
    return {"p": p, "own": _predict(_pipeline(answers), answers.test)}


@judge(scorecard_forecast)
def forecasts_with_the_scorecard(seen: Seen) -> None:
    other = Mistake("not the scorecard's forecast", "Did you change `scorecard` or `test` after making it?")
    require_match(seen.p, seen.own, [checks.OTHER_CLASS, checks.LABELS], other, name="p_hat", within=ROUNDED)


# Part 5: odds ratios and marginal effects, from statsmodels.


def _fitted(answers: Answers) -> Any:
    fit = answers.explained
    if not (hasattr(fit, "conf_int") and isinstance(fit.params, pd.Series)):
        hint = "`explained` should be what statsmodels' `.fit()` returns, for a formula or named columns."
        raise Mistake(WRONG_FORM, hint)
    return fit


@ready_made.recipe("driver_odds", "explained", "odds_ratios")
def explanation(train: pd.DataFrame) -> tuple[Any, pd.DataFrame]:
    fit = formulas.logit("default ~ " + " + ".join(FEATURES), drivers(train)).fit(disp=False)
    ends = fit.conf_int()
    return fit, np.exp(pd.DataFrame({"odds ratio": fit.params, "low": ends[0], "high": ends[1]}))


@probe(after=[split_clients], revisit="lecture 1, section 10")
def driver_odds(answers: Answers) -> Data:
    """`smf.logit("default ~ a + b", drivers(train)).fit()` fits a logit with an intercept.

    `params` and `conf_int()` are on the scale of log-odds. Which function undoes a logarithm?
    """
    fit = _fitted(answers)
    return {
        "table": labelled_table(answers.odds_ratios, "odds_ratios", FEATURES, ["odds ratio", "low", "high"]),
        "slopes": labelled_numbers(fit.params, "explained.params", FEATURES),
        "ends": labelled_table(fit.conf_int(), "explained.conf_int()", FEATURES, ["0", "1"]),
        "n_coefficients": len(fit.params),
        "n_rows": fit.nobs,
        "train": identify(answers.train, "train"),
    }


@judge(driver_odds)
def fits_the_small_logit(seen: Seen) -> None:
    rows = drivers(rebuild(seen.train))
    hint = f"`explained` was fitted on {seen.n_rows:,.0f} rows."
    refuse_if(seen.n_rows != len(rows), "not fitted on the training rows", hint)
    hint = "There is one coefficient too few. A formula adds the constant for you."
    refuse_if(seen.n_coefficients == len(FEATURES), "no intercept", hint)
    logit = Logit.fit(rows[FEATURES], rows["default"], standardise=False)
    if not same(seen.slopes, logit.beta[1:], atol=1e-3):
        raise Mistake("not the logit asked for", "Fit a logit, not a probit or a line, on the four features.")


@judge(driver_odds)
def turns_coefficients_into_odds(seen: Seen) -> None:
    table, within = np.array(seen.table), Tolerance(rtol=1e-4, decimals=2)
    hint = "A coefficient adds to the log-odds. What multiplies the odds?"
    logs = Slip("log-odds, not odds ratios", np.log, hint)
    other = Mistake("wrong odds ratios", "By what factor do the odds change when a feature rises by one?")
    require_match(table[:, 0], np.exp(seen.slopes), [logs], other, name="odds ratio", within=within)
    hint = "Take the 95% interval of each coefficient, and treat its ends as you did the coefficient."
    refuse_if(not matches(table[:, 1:], np.exp(seen.ends), within), "wrong intervals", hint, credit=0.5)


def _one_more_unit(fit: Any) -> pd.Series:
    """The average change in probability when each feature rises by one, or a dummy goes from 0 to 1."""
    X, beta = fit.model.exog, fit.params.to_numpy()
    changes = []
    for column, unit in zip(X.T, np.eye(len(beta)), strict=True):
        start = X * (1 - unit) if np.isin(column, (0, 1)).all() else X
        changes.append(np.mean(fit.model.predict(beta, start + unit) - fit.model.predict(beta, start)))
    return pd.Series(changes, fit.params.index)


def marginal_effects(explained: Any, **options: Any) -> pd.Series:
    return explained.get_margeff(**options).summary_frame().iloc[:, 0]


@ready_made.recipe("driver_effects", "effects")
def average_effects(explained: Any) -> pd.Series:
    return marginal_effects(explained, dummy=True)


@probe(after=[driver_odds], revisit="lecture 1, section 11")
def driver_effects(answers: Answers) -> Data:
    """`explained.get_margeff` averages over the clients by default. Look up its `dummy` option.

    Its `summary_frame()` is a table, with the effects in the first column.
    """
    effects, fit = labelled_numbers(answers.effects, "effects", FEATURES), _fitted(answers)

    def own(**options: Any) -> list[float]:
        found = attempt(marginal_effects, fit, **options)
        return labelled_numbers(found, "explained.get_margeff()", FEATURES)

    return {
        "effects": effects,
        "slopes": labelled_numbers(fit.params, "explained.params", FEATURES),
        "average": own(dummy=True),
        "counted": own(dummy=True, count=True),
        "stepped": labelled_numbers(attempt(_one_more_unit, fit), "explained.params", FEATURES),
        "derivatives": own(),
        "at_mean": [own(at="mean", dummy=dummy) for dummy in (True, False)],
    }


@judge(driver_effects)
def averages_the_effects(seen: Seen) -> None:
    # For a feature that is not a dummy, a whole step is as sound as the derivative.
    sound = np.array([seen.average, seen.counted, seen.stepped])
    chosen = [
        next((each for each in sound[:, at] if matches(effect, each, RATE)), sound[0, at])
        for at, effect in enumerate(seen.effects)
    ]
    at_mean = "This is one imaginary, average client. Average over the real ones."
    jump = "A 0/1 feature cannot change a little. What happens when it jumps from 0 to 1?"
    known = [
        Slip("coefficients, not effects", seen.slopes, "These change the log-odds, not the probability."),
        Slip("derivative of a dummy", seen.derivatives, jump, credit=0.5),
        *(Slip("effects at the mean", effects, at_mean) for effects in seen.at_mean),
    ]
    hint = "Use `explained` to find the change in each training client's probability, then average."
    require_match(seen.effects, chosen, known, Mistake("wrong effects", hint), name="effects", within=RATE)


# Parts 6 and 7: whose card to freeze, what that costs, and who bears the errors.

POLICIES = ["nobody", "everybody", "late", "paper", "scorecard"]
GROUPS = ["men", "women", "under 30", "30 to 39", "40 to 49", "50 and over"]


def _scored(answers: Answers, values: np.ndarray, name: str) -> Data:
    """The clients whom these values describe. Predicting the wrong ones has already cost its points."""
    for table in ("test", "train", "clients"):
        found = identify(getattr(answers, table), table)
        if len(found["ID"]) == len(values):
            return found
    raise Mistake("wrong length", f"`{name}` should have one entry for each test client.")


def _frozen(answers: Answers) -> Data:
    frozen = labels(answers.frozen, "frozen")
    return {"frozen": frozen, "rows": _scored(answers, frozen, "frozen")}


@ready_made.recipe("freeze_rule", "tau", "frozen", "matrix")
def decisions(p_hat: ArrayLike, test: pd.DataFrame) -> tuple[float, np.ndarray, np.ndarray]:
    frozen = np.ravel(p_hat) >= TAU
    return TAU, frozen, count_outcomes(test["default"], frozen)


@probe(after=[scorecard_forecast], revisit="lecture 4, section 9")
def freeze_rule(answers: Answers) -> Data:
    """Freezing costs `(1 - p) * C_FP` on average, and leaving alone `p * C_FN`. Where are they equal?

    `metrics.confusion_matrix` takes the truth first.
    """
    return {
        "tau": number(answers.tau, "tau"),
        **_frozen(answers),
        "matrix": matrix(answers.matrix, "matrix"),
        "p": probabilities(answers.p_hat, "p_hat"),
        "n_train": len(identify(answers.train, "train")["ID"]),
    }


@judge(freeze_rule)
def derives_the_threshold(seen: Seen) -> None:
    known = [checks.COSTS_SWAPPED.giving(1 - TAU), checks.CUT_AT_HALF.giving(0.5)]
    hint = "Derive it from the two costs. If the test clients choose it, the cost you report is too low."
    other = Mistake("threshold not from the costs", hint)
    require_match(seen.tau, TAU, known, other, name="tau", within=ROUNDED)


@judge(freeze_rule)
def applies_the_threshold(seen: Seen) -> None:
    p = np.array(seen.p)
    if not any(same(seen.frozen, rule) for rule in (p >= seen.tau, p > seen.tau)):
        hint = "Freeze a card when `p_hat` is at least `tau`. Remember that `predict` always cuts at 0.5."
        raise Mistake("threshold not applied", hint)


@judge(freeze_rule)
def counts_the_four_outcomes(seen: Seen) -> None:
    counts = count_outcomes(rebuild(seen.rows)["default"], seen.frozen)
    hint = "The four counts add up to the number of training clients."
    refuse_if(np.sum(seen.matrix) == seen.n_train != counts.sum(), checks.TRAINING_ROWS, hint)
    other = Mistake("wrong counts", "Count `default` (rows) against `frozen` (columns), with 0 first.")
    require_match(seen.matrix, counts, [checks.TRANSPOSED], other, name="matrix")


def simple_policies(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    nobody = np.zeros(len(rows), dtype=bool)
    return {"nobody": nobody, "everybody": ~nobody, "late": rows.PAY_1.to_numpy() >= 1}


@ready_made.recipe("policy_costs", "costs")
def priced_policies(test: pd.DataFrame, p_paper: ArrayLike, tau: float, frozen: ArrayLike) -> pd.Series:
    rules = simple_policies(test) | {"paper": np.ravel(p_paper) >= tau, "scorecard": np.ravel(frozen)}
    return pd.Series({name: cost_per_client(test["default"], rule) for name, rule in rules.items()})


@probe(after=[paper_logit, freeze_rule], revisit="lecture 4, section 10")
def policy_costs(answers: Answers) -> Data:
    """Write one function from a True/False array to a cost, and call it five times.

    The false positives are `freeze & (y == 0)`, and the false negatives `~freeze & (y == 1)`.
    """
    costs = labelled_numbers(answers.costs, "costs", POLICIES)
    p_paper = probabilities(answers.p_paper, "p_paper")
    paper = {"p_paper": p_paper, "paper_rows": _scored(answers, p_paper, "p_paper")}
    return {"costs": costs, "tau": number(answers.tau, "tau"), **paper, **_frozen(answers)}


@judge(policy_costs)
def prices_each_policy(seen: Seen) -> None:
    rows, paper_rows = rebuild(seen.rows), rebuild(seen.paper_rows)

    def priced(c_fp: float = C_FP, c_fn: float = C_FN, tau: float = seen.tau) -> np.ndarray:
        rules = [(rows, rule) for rule in simple_policies(rows).values()]
        rules += [(paper_rows, np.array(seen.p_paper) >= tau), (rows, seen.frozen)]
        return np.array([cost_per_client(whose["default"], rule, c_fp, c_fn) for whose, rule in rules])

    given, right = pd.Series(seen.costs, POLICIES), pd.Series(priced(), POLICIES)
    share_right = np.mean([matches(given[name], right[name], ROUNDED) for name in POLICIES])
    unfair = "A fair contest gives both models your `tau`."
    known = [
        checks.TOTAL_COST.giving(right * len(rows)),
        checks.COSTS_SWAPPED.giving(priced(C_FN, C_FP)),
        Slip("paper's logit cut at 0.5", priced(tau=0.5), unfair, credit=0.8),
    ]
    hint = "Whom does the policy freeze, and how many errors of each kind follow?"
    other = Mistake("wrong cost", hint, credit=float(share_right))
    require_match(given, right, known, other, name="costs", within=ROUNDED)


def counts_by_group(rows: pd.DataFrame, frozen: ArrayLike) -> np.ndarray:
    """Four rows, for TN, FP, FN and TP, with a column for each group."""
    y, flags = rows["default"].to_numpy(), np.ravel(frozen)
    return np.transpose([count_outcomes(y[each], flags[each]).ravel() for each in groups(rows).values()])


@ready_made.recipe("group_errors", "audit")
def audited(test: pd.DataFrame, frozen: ArrayLike) -> pd.DataFrame:
    tn, fp, fn, tp = counts_by_group(test, frozen)
    return pd.DataFrame([fp / (fp + tn), fn / (fn + tp)], RATES, list(groups(test))).T


@probe(after=[freeze_rule], revisit="lecture 8, section 8")
def group_errors(answers: Answers) -> Data:
    """Loop over `groups(test).items()`, and make a confusion matrix from each group's members alone.

    Both rates are read along a row: out of the group's payers, and out of its defaulters.
    """
    return {"audit": labelled_table(answers.audit, "audit", GROUPS, RATES), **_frozen(answers)}


@judge(group_errors)
def conditions_on_the_truth(seen: Seen) -> None:
    tn, fp, fn, tp = counts_by_group(rebuild(seen.rows), seen.frozen)
    right = np.c_[fp / (fp + tn), fn / (fn + tp)]
    divisor = "Out of whom? One rate is out of payers, the other out of defaulters."
    misses = "The false negative rate counts the defaulters missed."
    known = [
        Slip("rates swapped", np.fliplr, "A false positive is a frozen client who would have paid."),
        Slip("wrong denominator", np.c_[fp / (fp + tp), fn / (fn + tn)], divisor),
        Slip("wrong denominator", np.c_[fp, fn] / np.c_[tn + fp + fn + tp], divisor),
        Slip("recall, not misses", np.c_[fp / (fp + tn), tp / (fn + tp)], misses, credit=0.5),
        checks.TRANSPOSED.giving(np.c_[fn / (fn + tn), fp / (fp + tp)]),
    ]
    other = Mistake("wrong rates", "Does each row use only that group's clients?")
    require_match(seen.audit, right, known, other, name="audit", within=RATE)
