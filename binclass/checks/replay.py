"""Running the student's cells again, so that a probe can see what they would give on other data.

A replay runs in a fork of the kernel. It draws nothing, shows nothing, and changes no file, so the notebook
goes on as if it had not happened.
"""

import ast
import contextlib
import gc
import os
import pickle
import random
import select
import signal
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, NoReturn

import numpy as np
from IPython.utils.capture import capture_output

from binclass.checks.answers import Answers
from binclass.checks.dependencies import behind, reads
from binclass.checks.questions import Data

HISTORY = "_ih"  # IPython's list of the cells that have run, with magics turned into Python.
FROM_IPYTHON = ("In", "Out", "get_ipython", "display", "open", "_ih", "_oh", "_dh")
STATEMENT_SECONDS = 3  # Of CPU time. A statement that takes longer fails.
TOTAL_SECONDS = 15  # For all the replays of one probe.
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Python's audit events for what would outlast the fork.
SIDE_EFFECTS = (
    *("os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.truncate", "os.link", "os.symlink", "os.chmod"),
    *("os.system", "os.exec", "os.fork", "os.spawn", "os.posix_spawn", "os.kill", "subprocess.", "shutil."),
    *("socket.connect", "sqlite3.connect"),
)
Namespace = dict[str, Any]


class CannotReplay(OSError):
    """The system cannot fork. A score must not depend on the system, so the question is left unscored."""


class LeftOut(PermissionError):
    """A statement tried to draw or to change a file. The replay goes on without it."""


class Statement(NamedTuple):
    cell: int
    node: ast.stmt


class Replay(NamedTuple):
    seen: Data
    failed: list[int]  # The positions of the statements that raised an error.


class Notebook:
    """The cells that have run so far."""

    is_replaying = False

    def __init__(self, answers: Answers) -> None:
        self._namespace: Any = answers._namespace
        self._deadline = time.monotonic() + TOTAL_SECONDS

    @cached_property
    def statements(self) -> list[Statement]:
        """None are found in a student's own Jupyter, whose history holds every abandoned attempt too."""
        return statements_run(self._namespace) if os.environ.get("NBGRADER_EXECUTION") == "autograde" else []

    def statements_behind(self, name: str, given: Collection[str]) -> list[Statement]:
        """Those that may have made this variable from the `given` ones, in their order."""
        nodes = [each.node for each in self.statements]
        return [self.statements[place] for place in behind(nodes, names=[name], given=given)]

    def is_computed_from(self, name: str, *sources: str) -> bool:
        """Whether the code behind this variable reads one of these. A typed number reads none."""
        return any(reads(each.node).intersection(sources) for each in self.statements_behind(name, sources))

    def replay(
        self,
        read: Callable[[Namespace], Data],
        *,
        before: Callable[[int, Namespace], None] = lambda position, namespace: None,
        seed: int = 0,
        only: Sequence[Statement] | None = None,
    ) -> Replay | None:
        """What `read` finds when the cells have run again, or None where that cannot be done.

        `before` is called ahead of each statement, and may alter the data. Neither function can
        change anything in this process. `seed` decides whatever the student has left to chance.
        The cells start from an empty namespace, or `only` those statements run, on the present one.
        """
        seconds = self._deadline - time.monotonic()
        if Notebook.is_replaying or seconds <= 0 or not self.statements:
            return None

        def run() -> Replay:
            Notebook.is_replaying = True
            gc.freeze()  # A collection would copy every page that the fork shares with the kernel.
            _refuse_side_effects()
            _fix_chance(seed)
            with capture_output():
                if only is None:
                    self._empty_namespace()
                failed = self._run(self.statements if only is None else only, before)
                return Replay(read(self._namespace), failed)

        return _in_fork(run, seconds)

    def _empty_namespace(self) -> None:
        # Magics run in the kernel's own namespace, so that is the one to empty. The old values are
        # kept alive, or an open file among them would write its buffer a second time.
        self._old_values = dict(self._namespace)
        for name in self._old_values.keys() - FROM_IPYTHON:
            if not name.startswith("__"):
                del self._namespace[name]

    def _run(self, statements: Sequence[Statement], before: Callable[[int, Namespace], None]) -> list[int]:
        failed, ended_cell, incomplete_cell = [], None, None
        for position, statement in enumerate(statements):
            if statement.cell == ended_cell:
                continue
            before(position, self._namespace)
            try:
                _execute(statement.node, self._namespace)
            except LeftOut:
                incomplete_cell = statement.cell
            except BaseException:
                failed.append(position)
                # An error ends its cell, unless it may come from a statement that was left out.
                ended_cell = None if statement.cell == incomplete_cell else statement.cell
        return failed


def statements_run(namespace: Mapping[str, Any]) -> list[Statement]:
    cells = enumerate(namespace.get(HISTORY, ()))
    return [Statement(cell, node) for cell, source in cells for node in _parsed(source)]


@lru_cache(1000)
def _parsed(source: str) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError):
        return []


def _execute(node: ast.stmt, namespace: Namespace) -> None:
    # Optimising drops each `assert`, which may be true of the real data only.
    code = compile(ast.Module([node], []), "<replay>", "exec", optimize=1)
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, STATEMENT_SECONDS)
    try:
        exec(code, namespace)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _refuse_side_effects() -> None:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise LeftOut

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if (event == "open" and arguments[2] & WRITING) or event.startswith(SIDE_EFFECTS):
            refuse()

    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    time.sleep = lambda seconds: None
    if figures := sys.modules.get("matplotlib.figure"):
        figures.Figure.__init__ = refuse
    sys.addaudithook(audit)


def _fix_chance(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    vars(np.random.bit_generator)["randbits"] = random.Random(seed).getrandbits  # Seeds `default_rng()`.


def _in_fork(run: Callable[[], Replay], seconds: float) -> Replay | None:
    reading, writing = os.pipe()
    with open(reading, "rb") as incoming, open(writing, "wb") as outgoing:
        try:
            child = os.fork()
        except (AttributeError, OSError) as error:
            raise CannotReplay("This system cannot run the student's cells again.") from error
        if child == 0:
            try:
                outgoing.write(pickle.dumps(run()))
                outgoing.close()
            finally:
                os._exit(0)
        try:
            outgoing.close()
            report = incoming.read() if select.select([incoming], [], [], seconds)[0] else b""
        finally:
            with contextlib.suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    return pickle.loads(report) if report else None
