"""The statements of a notebook: which of them lie behind a value, and what they would give on other data."""

import ast
import contextlib
import gc
import os
import pickle
import random
import re
import select
import signal
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from binclass.checks.questions import Data

# The grader reads dependencies with this module, so NumPy, pandas and IPython are imported only where needed.
if TYPE_CHECKING:
    from binclass.checks.answers import Answers

# Dependencies are found from the names that each statement reads and changes.

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
# A call whose result is thrown away is taken to change its object or its arguments, except for these.
ONLY_SHOWS = {"print", "display", "head", "tail", "info", "describe", "value_counts", "round", "plot", "hist"}
# A library's function, such as plt.show, is taken to change nothing, except for these.
CHANGES_A_LIBRARY = re.compile(r"seed|shuffle|use|rc|update|set(_\w+)?")


def behind(
    statements: Sequence[ast.stmt],
    *,
    names: Collection[str] = (),
    starts: Collection[int] = (),
    given: Collection[str] = (),
) -> list[int]:
    """The positions of all that `names` depend on at the end, or that the statements at `starts` depend on.

    The `starts` are among them. The search does not go past a name that is `given`.
    """
    libraries = frozenset(
        name for each in statements if isinstance(each, IMPORTS) for name in defined_by(each)
    )
    last = len(statements) - 1 if names else max(starts, default=-1)
    found, read_by_functions = set[int](), set[str]()
    while True:  # A function reads its names when it is called, so they may be set after it.
        needed, known = {*names, *read_by_functions}, len(read_by_functions)
        for place in range(last, -1, -1):
            statement = statements[place]
            if place in starts or _changes(statement, libraries) & needed:
                found.add(place)
                if isinstance(statement, (ast.Assign, *DEFINITIONS, *IMPORTS)):
                    needed -= defined_by(statement)
                needed |= reads(statement).difference(given)
                if isinstance(statement, DEFINITIONS):
                    read_by_functions |= reads(statement).difference(given)
        if len(read_by_functions) == known:
            return sorted(found)


@lru_cache(maxsize=8192)
def defined_by(statement: ast.stmt) -> frozenset[str]:
    if isinstance(statement, DEFINITIONS):
        return frozenset([statement.name])
    if isinstance(statement, IMPORTS):
        return frozenset(alias.asname or alias.name.partition(".")[0] for alias in statement.names)
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return frozenset(node.id for node in names if isinstance(node.ctx, ast.Store))


@lru_cache(maxsize=8192)
def reads(statement: ast.stmt) -> frozenset[str]:
    """Without its parameters, its loops' variables and a function's own variables."""
    read, local = set[str](), set[str]()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            read.add(node.id)
        elif isinstance(node, ast.AugAssign):
            read.add(_root(node.target))
        elif isinstance(node, ast.arg):
            local.add(node.arg)
        elif isinstance(node, ast.For | ast.comprehension):
            local.update(each.id for each in ast.walk(node.target) if isinstance(each, ast.Name))
        elif isinstance(node, ast.Name) and isinstance(statement, FUNCTIONS):
            local.add(node.id)
    return frozenset(read - local - {""})


@lru_cache(maxsize=8192)
def _changes(statement: ast.stmt, libraries: frozenset[str]) -> frozenset[str]:
    is_definition = isinstance(statement, DEFINITIONS)
    return defined_by(statement).union(() if is_definition else _changed_in_place(statement, libraries))


def _changed_in_place(statement: ast.stmt, libraries: frozenset[str]) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield _root(node)
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            owner = _root(call.func)
            name = call.func.attr if isinstance(call.func, ast.Attribute) else owner
            if CHANGES_A_LIBRARY.fullmatch(name) if owner in libraries else name not in ONLY_SHOWS:
                yield from [owner] if name != owner else []
                yield from (each.id for each in call.args if isinstance(each, ast.Name))


def _root(node: ast.expr) -> str:
    """`table` in `table.loc[rows].age`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


# A replay runs the student's cells again, in a fork of the kernel. It draws nothing, shows nothing, and
# changes no file, so the notebook goes on as if it had not happened.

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

    def __init__(self, answers: "Answers") -> None:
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
        from IPython.utils.capture import capture_output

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
    import numpy as np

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
