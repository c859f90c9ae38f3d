"""Which modules one run depends on, from what its kernel says that it has imported.

A student's code can falsify this. That earns no points: it can only make their own work be run again
too often or too seldom.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from autograder.core.model import Job
from autograder.grading.run.installed import EVERYTHING

MAX_MODULES = 2000
MODULE = re.compile(r"\w{1,100}|binclass(\.\w{1,100}){1,10}")
# What another program imports is not reported. An installer is never started.
STARTS_A_PROGRAM = re.compile(
    r"\b(subprocess|multiprocessing|popen|system|getoutput)\b|%(bash|sh|script|sx|python3?)\b"
    r"|(^|=)[ \t]*!(?!.*\binstall\b)",
    re.MULTILINE,
)


class Loaded:
    def __init__(self, job: Job) -> None:
        self._reported: set[str] = set()
        self._is_complete = not any(map(STARTS_A_PROGRAM.search, code_of(job)))

    def hear(self, names: object, *, is_kernel_lost: bool = False) -> None:
        if isinstance(names, list) and len(self._reported) <= MAX_MODULES:
            self._reported.update(name for name in names if isinstance(name, str) and MODULE.fullmatch(name))
        self._is_complete &= not is_kernel_lost and len(self._reported) <= MAX_MODULES

    @property
    def modules(self) -> Iterable[str]:
        """None under a kernel other than our own."""
        return self._reported if self._is_complete or not self._reported else [EVERYTHING]


def code_of(job: Job) -> Iterator[str]:
    """That of its cells, and of the scripts and notebooks beside it."""
    yield from (cell.source for cell in job.notebook.cells if cell.cell_type == "code")
    for name, file in job.files.items():
        if name.endswith((".py", ".ipy", ".ipynb")):
            yield (file.read_bytes() if isinstance(file, Path) else file).decode(errors="replace")
