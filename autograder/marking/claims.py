"""Who has which answer open. It is kept in a file, so that two servers on one work folder agree."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
from pydantic import TypeAdapter, ValidationError

from autograder.base.files import write_whole

SECONDS = 150  # An open page renews its claim sooner than this, even in a hidden tab.


@dataclass(frozen=True)
class Claim:
    marker: str
    assignment: str
    question: str
    answer_id: str
    time: float


BY_PAGE = TypeAdapter(dict[str, Claim])


@contextmanager
def open_claims(workdir: Path) -> Iterator[dict[str, Claim]]:
    """By the id of each open page. Changes are saved at the end, and nobody else makes any meanwhile."""
    path = workdir / ".marking-claims.json"
    with filelock.FileLock(workdir / ".marking-lock"):
        try:
            saved = BY_PAGE.validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            saved = {}
        claims = {page: claim for page, claim in saved.items() if time.time() - claim.time < SECONDS}
        yield claims
        if claims != saved:
            write_whole(path, BY_PAGE.dump_json(claims))
