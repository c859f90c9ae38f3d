"""Testing one of a student's functions with working versions of the earlier ones, so a mistake costs once."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any


@contextmanager
def lending(answer: Any, versions: Mapping[str, Any]) -> Iterator[None]:
    """In the block, the function or estimator `answer` finds `versions` in place of the notebook's own."""
    namespace = globals_of(answer)
    own = {name: namespace[name] for name in versions if name in namespace}
    namespace.update({name: versions[name] for name in own})
    try:
        yield
    finally:
        namespace.update(own)


def globals_of(answer: Any) -> dict[str, Any]:
    """The variables that a function, or an estimator's `fit`, can see."""
    return getattr(getattr(answer, "fit", answer), "__globals__", {})
