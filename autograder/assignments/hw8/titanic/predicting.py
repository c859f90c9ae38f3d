"""Part 4.1: predictions for the test rows, on which the rest of part 4 is judged."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from autograder.assignments.hw8.titanic import logit
from autograder.assignments.hw8.titanic.arithmetic import Array
from autograder.assignments.hw8.titanic.fitting import OTHER_CLASS, can_build_on, own_models
from autograder.assignments.hw8.titanic.sample import Earlier, Rows, Sample
from binclass.assignments.hw8.titanic.form import holds_probabilities, one_per_test_row, required
from binclass.assignments.hw8.titanic.questions import predictions
from binclass.checks import Mistake, NotAttempted, Seen, judge
from binclass.checks.measures import count_outcomes

NOT_THE_MODELS = "predictions are not the model's"
BEYOND_CHANCE = 0.3  # A correlation that random guesses do not reach.


@dataclass(frozen=True)
class Predictions:
    """The student's own predictions, right or wrong, for whichever rows they predicted."""

    sample: Sample
    rows: Rows
    p: Array | None
    labels: Array
    models: list[logit.Logit]

    @classmethod
    def of(cls, earlier: Earlier) -> "Predictions":
        sample, fit = Sample.latest(earlier), earlier.get("logit_fit")
        seen = earlier.get("predictions", Seen(p_test=None, y_pred=None, from_coefficients=False))
        p, models = np.array(seen.p_test or []), own_models(fit, sample)
        labels = np.array(seen.y_pred or p >= 0.5, dtype=float)
        for rows in (sample.test, sample.train):
            own = cls(sample, rows, p if len(p) == len(labels) else None, labels, models)
            if len(labels) == len(rows.X) and not own._are_made_up(fit, seen):
                return own
        raise NotAttempted("This needs your model's predictions, `p_test` and `y_pred`, first.")

    @property
    def counts(self) -> Array:
        return count_outcomes(self.rows.y, self.labels)

    def _are_made_up(self, fit: Seen | None, seen: Seen) -> bool:
        """Whether they copy the outcomes, or have nothing to do with the features."""
        X, train, complete = self.rows.X, self.sample.train, np.isfinite(self.rows.X).all(axis=1)
        if np.isfinite(train.X).all(axis=1).sum() <= X.shape[1] or not complete.any():
            return True
        best = logit.best_fit(train.X, train.y).scores(X[complete])
        if np.array_equal(self.labels, self.rows.y) and not np.array_equal(best >= 0, self.labels[complete]):
            return True
        values = [self.labels] if self.p is None else [self.labels, self.p]
        if any(abs(np.corrcoef(each[complete], best)[0, 1]) > BEYOND_CHANCE for each in values):
            return False
        # A poor model's predictions are still the student's own, and so are predictions in the wrong order.
        in_order = (model.gives(X[model.scores(X).argsort()], np.sort(values[-1])) for model in self.models)
        return not (any(in_order) and can_build_on(fit, self.sample, seen))


@judge(predictions, weight=0)
def predicts_with_a_model(seen: Seen, earlier: Earlier) -> None:
    sample = Sample.latest(earlier)
    try:
        Predictions.of(earlier)
    except NotAttempted:
        name = "y_pred" if seen.y_pred else "p_test"
        one_per_test_row(name, len(getattr(seen, name) or ()), len(sample.train.X), len(sample.test.X))
        hint = "These do not follow the features of the test passengers. Are they your model's, for `X_test`?"
        raise Mistake(NOT_THE_MODELS, hint) from None


@judge(predictions, weight=2)
def gives_the_test_probabilities(seen: Seen, earlier: Earlier) -> None:
    sample, p = Sample.latest(earlier), np.array(required(seen, "p_test"))
    one_per_test_row("p_test", len(p), len(sample.train.X), len(sample.test.X))
    X, fit = sample.test.X, earlier.get("logit_fit")
    models, p_train = own_models(fit, sample), np.array(getattr(fit, "p_train", None) or [])
    if any(model.gives(X, p) for model in models):
        return
    if len(set(p_train)) != 2 and ((p_train >= 0) & (p_train <= 1)).all():  # Or part 3 was told the same.
        holds_probabilities(seen, "p_test")
    if any(model.gives(X, 1 - p) for model in models):
        raise Mistake(OTHER_CLASS, "`p_test` is low where your model expects survival. Which column is it?")
    # If part 3 shows no logit to compare with, it has lost its points, and the gate is all that we can ask.
    if any(len(p_train) != len(sample.train.X) or model.gives(sample.train.X, p_train) for model in models):
        hint = "`p_test` should come from the model of part 3, as it was fitted there, applied to `X_test`."
        raise Mistake(NOT_THE_MODELS, hint)


@judge(predictions)
def cuts_at_a_half(seen: Seen, earlier: Earlier) -> None:
    own, labels = Predictions.of(earlier), np.array(required(seen, "y_pred"))
    if own.p is None or len(labels) != len(own.p):
        one_per_test_row("y_pred", len(labels), len(own.sample.train.X), len(own.sample.test.X))
    for p in (own.p, *(expit(model.scores(own.rows.X)) for model in own.models)):
        if p is not None and (labels == (p >= 0.5))[np.abs(p - 0.5) > 1e-6].all():
            return
    raise Mistake("wrong threshold", "`y_pred` should be 1 exactly where `p_test` is at least a half.")
