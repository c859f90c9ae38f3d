"""What both kernels do with the supervisor's requests, so that they give the same results."""

import builtins
import contextlib
import getpass
import importlib
import importlib.util
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from traitlets.config import Config

from autograder.grading.run import stand_ins
from autograder.grading.run.inside import figures
from autograder.grading.run.inside.imports import ImportLog
from autograder.grading.run.inside.pristine import Pristine
from autograder.grading.run.inside.semaphores import do_without_shared_folder, do_without_signals
from autograder.grading.run.other_assignments import close_modules
from autograder.grading.run.plan import Plan


def shell_settings() -> Config:
    # A plain traceback takes a few milliseconds. One with context parses every library file that it names.
    return Config({"HistoryManager": {"enabled": False}, "InteractiveShell": {"xmode": "Plain"}})


class Session:
    def __init__(self, shell: Any, plan: Plan) -> None:
        self.shell, self.plan = shell, plan
        self.notes: list[str] = []
        self.imports = ImportLog()
        self.saved_variables: dict[str, dict[str, Any]] = {}
        builtins.input = getpass.getpass = no_input
        shell.ask_exit = sys.exit
        shell.system = self._system
        shell.events.register("post_run_cell", self._forget_if_stopped)
        figures.install()
        self.pristine = Pristine(shell)
        _import_kit(plan.binclass)

    @cached_property
    def questions(self) -> dict[str, Any]:
        from binclass.checks.questions import catalogue

        return catalogue(importlib.import_module(f"binclass.assignments.{self.plan.assignment}")).questions

    @cached_property
    def examples(self) -> dict[str, Any]:
        """The inputs of the visible checks. Any others are private."""
        from binclass.checks.observing import as_plain

        return {name: as_plain(question.examples()) for name, question in self.questions.items()}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """The reply to a request that is not a cell."""
        try:
            if "start" in request:
                os.environ["COURSE_VARIANT"] = request["variant"]
                return self._start(request["start"], request["seed"], has_probes=request["has_probes"])
            self._save_or_restore(request["probe"], request.get("variables"))
            return {"report": self._probe(request["probe"], request["inputs"])}
        except Exception as error:
            return {"error": describe(error)}

    def news(self) -> dict[str, Any]:
        """What goes with every reply."""
        return {"notes": self.notes, "loaded": self.imports.report()}

    def around_cell(self, request: dict[str, Any]) -> AbstractContextManager[None]:
        self.shell.execution_count = request["count"]
        return self.pristine.restored() if request["is_test"] else contextlib.nullcontext()

    def _start(self, data_files: list[str], seed: int, *, has_probes: bool) -> dict[str, Any]:
        if has_probes and not self.questions:
            raise LookupError(f"{self.plan.assignment} has no probes.")
        reply = {"examples": self.examples} if has_probes else {}
        # Last, so that no file of the student's can stand in for a library.
        sys.path[:] = [*filter(None, sys.path), ""]
        self.notes = stand_ins.prepare(map(Path, data_files), seed)
        close_modules(self.plan.closed_modules, self.notes)
        do_without_shared_folder()
        do_without_signals()
        for name in [name for name in sys.modules if name.startswith("autograder")]:
            vars(sys.modules[name]).pop("__file__", None)  # Or `%autoreload` would try to read it.
        self.pristine.watch()
        self.imports.go_first()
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
        from binclass.checks import answers, observing

        question = self.questions[name]
        try:
            with self.pristine.restored(), _no_new_figures(), interruptible():
                return observing.observe(question, self.shell.user_ns, inputs)[: observing.MAX_CHARACTERS + 1]
        except BaseException as error:
            hint = f"Your code raised `{type(error).__name__}`."
            return observing.Observation(observing.MISTAKE, name=answers.RAISED, message=hint).to_json()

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


def no_input(*_: object, **__: object) -> str:
    # Jupyter's own error is a NotImplementedError, which would pass for a blank answer.
    raise EOFError("Nobody can type an answer to input() while a notebook is being graded.")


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
