"""The verdicts that the judges have given, so that they are never asked the same thing twice."""

import marshal
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from autograder.base.files import digest
from binclass.checks.judging import Outcome, Verdict

# Later formats mark an object that occurs twice, so equal values could give different bytes.
PLAIN_FORMAT = 2


class Memory:
    def __init__(self, judges: Mapping[str, str] | None = None) -> None:
        """`judges` has, by question, a digest of their code. Without it, no other process agrees on a key."""
        self._judges, self._token = judges or {}, secrets.token_hex()
        self._known: dict[str, Verdict] = {}
        self._thread = threading.local()

    def verdict(self, question: str, given: Any, decide: Callable[[], Verdict]) -> Verdict:
        """`given` is all that the judges get to see, as plain data."""
        key = digest([self._judges.get(question, self._token), question, marshal.dumps(given, PLAIN_FORMAT)])
        verdict = self._known.get(key) or decide()
        if verdict.outcome != Outcome.FAULT:  # A fault may not happen again.
            self._known[key] = getattr(self._thread, "used", {})[key] = verdict
        return verdict

    @contextmanager
    def knowing(self, earlier: Mapping[str, Verdict]) -> Iterator[dict[str, Verdict]]:
        """Gives the verdicts that this thread asks for meanwhile, in the form of `earlier`."""
        self._known.update(earlier)
        self._thread.used = used = dict[str, Verdict]()
        try:
            yield used
        finally:
            del self._thread.used
