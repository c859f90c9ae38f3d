"""What both labs ask of a split, and of predictions for its test part."""

from collections import Counter
from collections.abc import Iterable, Sequence

from binclass.assignments.credit_labs.slips import TRAINING_ROWS
from binclass.checks import Mistake

SMALLEST_TEST_SHARE, LARGEST_TEST_SHARE = 0.1, 0.5


def require_test_rows(count: int, n_train: int, n_test: int, name: str) -> None:
    if count == n_test:
        return
    if count in (n_train, n_train + n_test):
        hint = f"`{name}` has {count:,} rows, and there are {n_test:,} test clients. Whom did you predict?"
        raise Mistake(TRAINING_ROWS, hint)
    raise Mistake("wrong length", f"`{name}` should have one row for each of the {n_test:,} test clients.")


def require_sound_split(train: Sequence[float], test: Sequence[float], everyone: Iterable[float]) -> None:
    """The two lists of IDs share nobody, leave nobody out, and are of workable sizes."""
    both, whole = Counter([*train, *test]), Counter(everyone)
    if any(both[each] > whole[each] for each in set(train) & set(test)):
        hint = "Some clients are in both parts. Did both come from one call of `train_test_split`?"
        raise Mistake("parts overlap", hint)
    if both != whole:
        raise Mistake("clients lost", "Between them, the two parts should hold every client exactly once.")
    share = len(test) / (len(train) + len(test))
    if not SMALLEST_TEST_SHARE <= round(share, 3) <= LARGEST_TEST_SHARE:
        hint = f"The test part has {share:.0%} of the clients, not 10% to 50%. Are the two parts swapped?"
        raise Mistake("test share out of range", hint, credit=0.5)
    if max(train) < min(test) or max(test) < min(train):
        hint = "One part is simply the top of the file. If its order means anything, are the two parts alike?"
        raise Mistake("not split at random", hint, credit=0.5)
