"""Tests whether a model was chosen on the test rows, by making the choice again with other test outcomes."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from binclass.checks.answers import Answers
from binclass.checks.equality import Tolerance, matches
from binclass.checks.replay import Namespace, Notebook, Replay

PREPARED = {"train", "test", "X_train", "X_test", "y_train", "y_test"}
SAME_FIT = Tolerance(1e-3, 1e-4)


def follows_test_outcomes(
    answers: Answers, name: str, read: Callable[[Any], Any], *, outcome: str, given: Collection[str] = ()
) -> bool:
    """Whether `read` of this variable changes when `y_test` and `test[outcome]` are reversed.

    Only the statements behind the variable run again, and only if one reads those two. The prepared rows and
    the `given` variables stay as they are, so that a leak in them is not charged a second time.
    """
    notebook = Notebook(answers)
    statements = notebook.statements_behind(name, PREPARED | set(given))
    if not any(each.reads & {"y_test", "test"} for each in statements):
        return False

    def reverse(position: int, namespace: Namespace) -> None:
        if position == 0:
            y, test = namespace["y_test"], namespace.get("test")
            namespace["y_test"] = 1 - (np.array(y) if isinstance(y, list) else y)
            if test is not None and outcome in getattr(test, "columns", ()):
                namespace["test"] = test.assign(**{outcome: 1 - test[outcome]})

    def replay(**options: Any) -> Replay | None:
        return notebook.replay(lambda namespace: {name: read(namespace[name])}, only=statements, **options)

    real = read(getattr(answers, name))
    if not (altered := replay(before=reverse)) or matches(altered.seen[name], real, SAME_FIT):
        return False
    # Chance, or a statement that was not run again, could also have made the difference.
    control = replay()
    if not control or control.failed != altered.failed:
        return False
    return matches(control.seen[name], real, SAME_FIT)
