"""What both kernels do with the supervisor's requests, so that they give the same results."""

import _multiprocessing
import ast
import base64
import builtins
import contextlib
import ctypes
import getpass
import importlib
import importlib.util
import inspect
import io
import math
import mmap
import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from IPython.core import pylabtools
from traitlets.config import Config

from autograder.grading.run.linux import c_call
from autograder.grading.run.plan import Plan
from autograder.grading.run.stand_ins import prepare_interpreter, when_imported

# Fails a test in which an answer turns out to be equal to everything.

# No real answer is equal to all of these.
STRANGERS = (object(), -0.8317, "no answer is this")
MAX_ITEMS, MAX_DEPTH = 1000, 3


class CheckOperands(ast.NodeTransformer):
    """Passes what `==`, `in`, `assert_equal` and the like compare through `honest`."""

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(operator, ast.Eq | ast.In) for operator in node.ops):
            node.left, *node.comparators = map(_checked, [node.left, *node.comparators])
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if getattr(node.func, "attr", getattr(node.func, "id", "")).startswith(("assert", "eq_")):
            node.args = list(map(_checked, node.args))
        return node


def honest(value: Any) -> Any:
    """Returns the value, or raises if it claims to be equal to everything."""
    if _equals_everything(value, MAX_DEPTH):
        raise AssertionError("The answer is equal to everything.")
    return value


def _checked(operand: ast.expr) -> ast.expr:
    # A test may use `mock.ANY` itself.
    if isinstance(operand, ast.Constant | ast.Starred) or "ANY" in ast.unparse(operand):
        return operand
    function = ast.parse(f"__import__('sys').modules[{__name__!r}].honest", mode="eval").body
    call = ast.Call(function, [operand], [])
    for node in (call, *ast.walk(function)):
        ast.copy_location(node, operand)
    return call


def _equals_everything(value: Any, depth: int) -> bool:
    if getattr(type(value).__eq__, "__module__", "") in ("__main__", "unittest.mock"):
        with contextlib.suppress(Exception):
            return all((value == stranger) is True for stranger in STRANGERS)
    elif depth and type(value) in (list, tuple, dict) and len(value) <= MAX_ITEMS:
        items = value.values() if isinstance(value, dict) else value
        return any(_equals_everything(item, depth - 1) for item in items)
    return False


# Undoes, for the length of a test, what a notebook has patched in IPython and in the testing tools.
# This defeats the known tricks. It cannot stop every one: a test shares its process with the student's code.

ABSENT = object()
TOOLS = (
    *("numpy.testing", "pandas.testing", "nose.tools", "traceback"),
    *("binclass.checks.answers", "binclass.checks.judging"),
)
COMPARISONS = {"math": ["isclose"], "numpy": ["allclose", "isclose", "array_equal"]}
SHELL_HOOKS = (
    *("run_cell", "run_cell_async", "run_ast_nodes", "run_code", "transform_cell", "transform_ast"),
    *("showtraceback", "_showtraceback", "showsyntaxerror", "excepthook", "custom_exceptions"),
    *("compile", "display_trap", "ast_node_interactivity"),
)


class Pristine:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.originals: list[tuple[Any, dict[str, Any]]] = []

    def watch(self) -> None:
        """Remembers how things are now, and each tool as it is when first imported."""
        self._remember(self.shell, SHELL_HOOKS)
        self._remember(sys, ["stderr"])
        for module in (*TOOLS, *COMPARISONS):
            when_imported(module, partial(self._remember, names=COMPARISONS.get(module, ())))
        when_imported("unittest", lambda unittest: self._remember(unittest.TestCase))
        self.transformers = list(map(list, self._transformer_lists()))

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        with contextlib.ExitStack() as put_back:
            for owner, attributes in self.originals:
                for name, original in attributes.items():
                    patched = getattr(owner, name, ABSENT)
                    if patched is not original:
                        setattr(owner, name, original)
                        if patched is not ABSENT:
                            put_back.callback(setattr, owner, name, patched)
            for current, original_list in zip(self._transformer_lists(), self.transformers, strict=True):
                put_back.callback(current.__setitem__, slice(None), list(current))
                current[:] = original_list
            self.shell.ast_transformers.append(CheckOperands())
            yield

    def _remember(self, owner: Any, names: Sequence[str] = ()) -> None:
        names = names or [name for name, value in vars(owner).items() if inspect.isfunction(value)]
        self.originals.append((owner, {name: getattr(owner, name) for name in names}))

    def _transformer_lists(self) -> list[list[Any]]:
        shell, manager = self.shell, self.shell.input_transformer_manager
        return [
            *(shell.ast_transformers, shell.input_transformers_post),
            *(manager.cleanup_transforms, manager.line_transforms, manager.token_transformers),
        ]


# Jupyter's picture of a figure, in less time.
# Jupyter draws a figure twice: once to measure it, and once on a canvas of that size. Nearly every figure
# fits its own canvas, so here it is drawn once and the picture is cut to size.

JUPYTERS_OWN = pylabtools.print_figure
USUAL_OPTIONS = {"fmt": "png", "base64": True, "bbox_inches": "tight"}
PAD_INCHES = 0.1


def print_figure(figure: Any, *arguments: Any, **options: Any) -> Any:
    is_usual = not arguments and options == USUAL_OPTIONS
    return (is_usual and _drawn_once(figure)) or JUPYTERS_OWN(figure, *arguments, **options)


def _drawn_once(figure: Any) -> str:
    """Empty if the picture could lack something."""
    import numpy as np
    from PIL import Image

    if not (figure.axes and hasattr(figure.canvas, "buffer_rgba")):
        return ""
    if any(each.name == "3d" for each in figure.axes):
        return ""  # Their background takes its shape only at the second drawing.
    figure.canvas.draw()
    used, whole = figure.get_tightbbox(), figure.bbox_inches
    if not (whole.contains(*used.p0) and whole.contains(*used.p1)):
        return ""
    drawn = Image.fromarray(np.asarray(figure.canvas.buffer_rgba()))
    left, bottom, right, top = used.padded(PAD_INCHES).extents * figure.dpi
    background = tuple(round(255 * part) for part in figure.get_facecolor())
    picture = Image.new("RGBA", (math.ceil(right - left), math.ceil(top - bottom)), background)
    picture.paste(drawn, (-round(left), round(top) - drawn.height))
    picture.save(file := io.BytesIO(), "png", compress_level=3)
    return base64.b64encode(file.getvalue()).decode()


# Lets `multiprocessing` work without /dev/shm, which all programs share, and without signals.


def do_without_shared_folder() -> None:
    if sys.platform != "linux" or _can_make_semaphore():
        return

    class NamelessSemaphore(_multiprocessing.SemLock):
        """It lives in memory that forked processes share."""

        def __new__(cls, kind: int, value: int, most: int, *_: object) -> Any:
            memory = mmap.mmap(-1, mmap.PAGESIZE)
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            c_call("sem_init", address, 1, value)
            semaphore: Any = cls._rebuild(address, kind, most, None)
            semaphore.memory = memory
            return semaphore

    vars(_multiprocessing)["SemLock"] = NamelessSemaphore


def do_without_signals() -> None:
    """A pool ends its workers by a signal. Where none is allowed, it could wait for them for ever."""
    if sys.platform != "linux" or _can_signal():
        return
    from multiprocessing.pool import Pool

    def let_workers_finish(self: Pool) -> None:
        self.close()
        self.join()

    Pool.terminate = let_workers_finish  # type: ignore[method-assign]


def _can_signal() -> bool:
    try:
        os.kill(os.getppid(), 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)  # The filter's answer for every other process.
    return True


def _can_make_semaphore() -> bool:
    try:
        _multiprocessing.SemLock(1, 1, 1, f"/course-{os.getpid()}", True)
    except OSError:
        return False
    return True


def shell_settings() -> Config:
    # A plain traceback takes a few milliseconds. One with context parses every library file that it names.
    return Config({"HistoryManager": {"enabled": False}, "InteractiveShell": {"xmode": "Plain"}})


class Session:
    def __init__(self, shell: Any, plan: Plan) -> None:
        self.shell, self.plan = shell, plan
        self.notes: list[str] = []
        self.lines_to_type = deque[str]()
        self.saved_variables: dict[str, dict[str, Any]] = {}
        builtins.input = getpass.getpass = self.input
        shell.ask_exit = sys.exit
        shell.system = self._system
        shell.events.register("post_run_cell", self._forget_if_stopped)
        pylabtools.print_figure = print_figure  # type: ignore[assignment]
        self.pristine = Pristine(shell)
        _import_kit(plan.binclass)

    @cached_property
    def questions(self) -> dict[str, Any]:
        from binclass.checks.questions import catalogue

        return catalogue(importlib.import_module(f"binclass.assignments.{self.plan.assignment}")).questions

    @cached_property
    def examples(self) -> dict[str, Any]:
        """The inputs of the visible checks. Any others are private."""
        from binclass.checks.judging import as_plain

        return {name: as_plain(question.examples()) for name, question in self.questions.items()}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """The reply to a request that is not a cell."""
        try:
            if "start" in request:
                os.environ["COURSE_VARIANT"] = request["variant"]
                return self._start(request["start"], request["seed"], has_probes=request["has_probes"])
            self.lines_to_type = deque(request["input"])
            self._save_or_restore(request["probe"], request.get("variables"))
            return {"report": self._probe(request["probe"], request["inputs"])}
        except Exception as error:
            return {"error": describe(error)}

    def input(self, prompt: object = "", *_: object, **__: object) -> str:
        """Gives the author's next line, and shows it as Jupyter shows what was typed."""
        if not self.lines_to_type:
            # Jupyter's own error is a NotImplementedError, which would pass for a blank answer.
            raise EOFError("Nobody can type an answer to input() while a notebook is being graded.")
        print(f"{prompt}{self.lines_to_type[0]}")
        return self.lines_to_type.popleft()

    def around_cell(self, request: dict[str, Any]) -> AbstractContextManager[None]:
        self.shell.execution_count = request["count"]
        self.lines_to_type = deque(request.get("input", ()))
        return self.pristine.restored() if request["is_test"] else contextlib.nullcontext()

    def _start(self, data_files: list[str], seed: int, *, has_probes: bool) -> dict[str, Any]:
        if has_probes and not self.questions:
            raise LookupError(f"{self.plan.assignment} has no probes.")
        reply = {"examples": self.examples} if has_probes else {}
        # Last, so that no file of the student's can stand in for a library.
        sys.path[:] = [*filter(None, sys.path), ""]
        self.notes = prepare_interpreter(map(Path, data_files), self.plan.closed_modules, seed)
        do_without_shared_folder()
        do_without_signals()
        for name in [name for name in sys.modules if name.startswith("autograder")]:
            vars(sys.modules[name]).pop("__file__", None)  # Or `%autoreload` would try to read it.
        self.pristine.watch()
        return reply

    def _save_or_restore(self, probe: str, order: str | None) -> None:
        """A probe that runs after the last cell sees each name as it was at the probe's own place."""
        variables = self.shell.user_ns
        if order == "save":
            self.saved_variables[probe] = dict(variables)
        elif order == "restore":
            variables.clear()
            variables.update(self.saved_variables[probe])

    def _forget_if_stopped(self, result: Any) -> None:
        """A probe may replay the cells in the history, and must not meet this cell's limit again."""
        if result and isinstance(result.error_in_exec, KeyboardInterrupt | MemoryError):
            self.shell.history_manager.input_hist_parsed[-1] = ""

    def _probe(self, name: str, inputs: dict[str, Any]) -> str:
        from binclass.checks import answers, judging

        question = self.questions[name]
        try:
            with self.pristine.restored(), _no_new_figures(), interruptible():
                return judging.observe(question, self.shell.user_ns, inputs)[: judging.MAX_CHARACTERS + 1]
        except BaseException as error:
            hint = f"Your code raised `{type(error).__name__}`."
            return judging.Observation(judging.MISTAKE, name=answers.RAISED, message=hint).to_json()

    def _system(self, command: str) -> None:
        """`!command`. IPython's own version needs a terminal, which a confined process may not have."""
        with subprocess.Popen(
            self.shell.var_expand(command, depth=1),
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            assert process.stdout
            for text in iter(lambda: process.stdout and process.stdout.readline(2**16), ""):
                print(text, end="")
        self.shell.user_ns["_exit_code"] = process.returncode


def describe(error: BaseException) -> list[str]:
    try:
        return [type(error).__name__, str(error)[:5000]]
    except Exception:
        return [type(error).__name__, ""]


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C reaches the student's code, and never ours."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, lambda *_: None)


@contextlib.contextmanager
def _no_new_figures() -> Iterator[None]:
    """A figure drawn during a probe would appear under the next cell."""
    before = set(plt.get_fignums()) if (plt := sys.modules.get("matplotlib.pyplot")) else set()
    try:
        yield
    finally:
        if plt := sys.modules.get("matplotlib.pyplot"):
            for number in set(plt.get_fignums()) - before:
                plt.close(number)


def _import_kit(folder: Path) -> None:
    """This copy of `binclass`, whichever is installed, without the folder around it on the path."""
    spec = importlib.util.spec_from_file_location("binclass", folder / "__init__.py")
    assert spec and spec.loader
    sys.modules["binclass"] = kit = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(kit)
