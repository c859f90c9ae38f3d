"""What runs beside the student's code: Jupyter's Python shell on a socket, or a whole kernel.

Both do the same with the supervisor's requests. Once confined, the child cannot import more of us.
"""

import _multiprocessing
import ast
import asyncio
import base64
import builtins
import contextlib
import ctypes
import getpass
import importlib.util
import inspect
import io
import json
import math
import mmap
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ipykernel.compiler import XCachingCompiler
from ipykernel.zmqshell import ZMQInteractiveShell
from IPython.core import pylabtools
from jupyter_client.jsonutil import json_default
from jupyter_client.session import Session as JupyterSession
from traitlets.config import Config

from autograder.grading.run.confine import Confinement, Scratch
from autograder.grading.run.linux import c_call
from autograder.grading.run.plan import Plan
from autograder.grading.run.stand_ins import Notes, prepare_interpreter, when_imported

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
    """Remembers how things are now, and each tool as it is when first imported."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.originals: list[tuple[Any, dict[str, Any]]] = []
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


def _adapt_multiprocessing() -> None:
    try:
        _multiprocessing.SemLock(1, 1, 1, f"/course-{os.getpid()}", True)
    except OSError:
        vars(_multiprocessing)["SemLock"] = _NamelessSemaphore
    try:
        os.kill(os.getppid(), 0)
    except ProcessLookupError:  # The filter's answer for every other process.
        from multiprocessing.pool import Pool

        Pool.terminate = _let_workers_finish  # type: ignore[method-assign, assignment]
    except OSError:
        pass


class _NamelessSemaphore(_multiprocessing.SemLock):
    """It lives in memory that forked processes share."""

    def __new__(cls, kind: int, value: int, most: int, *_: object) -> Any:
        memory = mmap.mmap(-1, mmap.PAGESIZE)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        c_call("sem_init", address, 1, value)
        semaphore: Any = cls._rebuild(address, kind, most, None)
        semaphore.memory = memory
        return semaphore


def _let_workers_finish(pool: Any) -> None:
    """A pool ends its workers by a signal. Where none is allowed, it could wait for them for ever."""
    pool.close()
    pool.join()


def shell_settings() -> Config:
    # A plain traceback takes a few milliseconds. One with context parses every library file that it names.
    return Config({"HistoryManager": {"enabled": False}, "InteractiveShell": {"xmode": "Plain"}})


class Session:
    """What both kinds of kernel do with the supervisor's requests, so that they give the same results."""

    def __init__(self, shell: Any, plan: Plan) -> None:
        self.shell, self.plan, self.notes = shell, plan, Notes()
        self.lines_to_type = deque[str]()
        self.saved_variables: dict[str, dict[str, Any]] = {}
        builtins.input = getpass.getpass = self.input
        shell.ask_exit = sys.exit
        shell.events.register("post_run_cell", self._forget_if_stopped)
        pylabtools.print_figure = print_figure  # type: ignore[assignment]
        # This copy of `binclass`, whichever is installed, without the folder around it on the path.
        spec = importlib.util.spec_from_file_location("binclass", plan.binclass / "__init__.py")
        assert spec and spec.loader
        sys.modules["binclass"] = kit = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(kit)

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
                return self._start(**request["start"])
            self.lines_to_type = deque(request["input"])
            return {"report": self._probe(request["probe"], request["inputs"], request.get("variables"))}
        except Exception as error:
            return {"error": describe(error)}

    def input(self, prompt: object = "", *_: object, **__: object) -> str:
        """Gives the author's next line, and shows it as Jupyter shows what was typed."""
        if not self.lines_to_type:
            # Jupyter's own error is a NotImplementedError, which would pass for a blank answer.
            raise EOFError("Nobody can type an answer to input() while a notebook is being graded.")
        print(f"{prompt}{self.lines_to_type[0]}")
        return self.lines_to_type.popleft()

    def around_cell(self, request: dict[str, Any]) -> contextlib.AbstractContextManager[None]:
        self.shell.execution_count = request["count"]
        self.lines_to_type = deque(request.get("input", ()))
        return self.pristine.restored() if request["is_test"] else contextlib.nullcontext()

    def _start(self, data_files: list[str], seed: int, variant: str, has_probes: bool) -> dict[str, Any]:
        os.environ["COURSE_VARIANT"] = variant
        if has_probes and not self.questions:
            raise LookupError(f"{self.plan.assignment} has no probes.")
        reply = {"examples": self.examples} if has_probes else {}
        # Last, so that no file of the student's can stand in for a library.
        sys.path[:] = [*filter(None, sys.path), ""]
        self.notes = prepare_interpreter(map(Path, data_files), self.plan.closed_modules, seed)
        if sys.platform == "linux":
            _adapt_multiprocessing()
        for name in [name for name in sys.modules if name.startswith("autograder")]:
            vars(sys.modules[name]).pop("__file__", None)  # Or `%autoreload` would try to read it.
        self.pristine = Pristine(self.shell)
        return reply

    def _forget_if_stopped(self, result: Any) -> None:
        """A probe may replay the cells in the history, and must not meet this cell's limit again."""
        if result and isinstance(result.error_in_exec, KeyboardInterrupt | MemoryError):
            self.shell.history_manager.input_hist_parsed[-1] = ""

    def _probe(self, name: str, inputs: dict[str, Any], order: str | None) -> str:
        from binclass.checks import answers, judging

        # A probe that runs after the last cell sees each name as it was at the probe's own place.
        question, variables = self.questions[name], self.shell.user_ns
        if order == "save":
            self.saved_variables[name] = dict(variables)
        elif order == "restore":
            variables.clear()
            variables.update(self.saved_variables[name])
        try:
            with self.pristine.restored(), interruptible():
                return probe_report(question, variables, inputs)
        except BaseException as error:
            hint = f"Your code raised `{type(error).__name__}`."
            return judging.Observation(judging.MISTAKE, name=answers.RAISED, message=hint).to_json()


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


def probe_report(question: Any, variables: dict[str, Any], inputs: dict[str, Any]) -> str:
    """It closes any figure that the probe drew, which would appear under the next cell."""
    from binclass.checks.judging import MAX_CHARACTERS, observe

    before = set(plt.get_fignums()) if (plt := sys.modules.get("matplotlib.pyplot")) else set()
    try:
        return observe(question, variables, inputs)[: MAX_CHARACTERS + 1]
    finally:
        if plt := sys.modules.get("matplotlib.pyplot"):
            for number in set(plt.get_fignums()) - before:
                plt.close(number)


# The child of the warm parent: the shell alone, with lines of JSON in place of ZeroMQ.

PROMPT_WRITES, BATCH_CHARACTERS = 200, 2**14


class Channel(JupyterSession):
    """Sends what the shell publishes as lines of JSON."""

    def __init__(self) -> None:
        super().__init__()
        self.descriptor = self.owner = -1  # Only the process that serves may write, or lines would mix.
        self.writing = threading.RLock()
        self.stream_name, self.held_back, self.writes = "", io.StringIO(), 0

    def send(self, stream: Any, msg_or_type: Any, content: Any = None, *_: Any, **__: Any) -> None:
        if isinstance(msg_or_type, dict):
            msg_or_type, content = msg_or_type["msg_type"], msg_or_type["content"]
        if os.getpid() == self.owner:
            with self.writing:
                self._send_text()
                self._write(msg_or_type, content)

    def print(self, name: str, text: str) -> None:
        """A cell's first lines go at once, in case it crashes. The rest go in batches, which is faster."""
        with self.writing:
            if name != self.stream_name:
                self._send_text()
            self.stream_name, self.writes = name, self.writes + 1
            self.held_back.write(text)
            if self.writes < PROMPT_WRITES or self.held_back.tell() > BATCH_CHARACTERS:
                self._send_text()

    def _send_text(self) -> None:
        if text := self.held_back.getvalue():
            self.held_back = io.StringIO()
            self._write("stream", {"name": self.stream_name, "text": text})

    def _write(self, kind: str, content: Any) -> None:
        # The first newline ends any line that an interrupt cut short.
        data = memoryview(f"\n{json.dumps([kind, content], default=json_default)}\n".encode())
        while data:
            data = data[os.write(self.descriptor, data) :]


class Stream(io.TextIOBase):
    encoding = "UTF-8"

    def __init__(self, name: str, descriptor: int, channel: Channel) -> None:
        self.name, self.descriptor, self.channel = name, descriptor, channel

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text)}")
        if os.getpid() == self.channel.owner:
            self.channel.print(self.name, text)
        else:
            os.write(self.descriptor, text.encode(errors="replace"))
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.descriptor

    def close(self) -> None:
        """A notebook that closes its output would silence every later cell."""


class WarmSession(Session):
    """Made in the warm parent. Each child serves on its own copy."""

    def __init__(self, plan: Plan) -> None:
        self.channel = Channel()
        # Libraries look for `kernel` to tell a notebook from a terminal.
        kernel = SimpleNamespace(eventloop=None, get_parent=lambda *_: {})
        with tempfile.TemporaryDirectory(prefix="course-", dir=plan.temporary) as folder:
            shell: Any = ZMQInteractiveShell.instance(
                config=shell_settings(), ipython_dir=folder, kernel=kernel, compiler_class=XCachingCompiler
            )
            self.database = type(shell.db)
            shell.extension_manager.load_extension("storemagic")
        shell.displayhook.session = shell.display_pub.session = self.channel
        shell.displayhook.topic = b""
        vars(shell)["enable_gui"] = lambda gui=None: None
        sys.stdout, sys.stderr = Stream("stdout", 1, self.channel), Stream("stderr", 2, self.channel)
        super().__init__(shell, plan)

    def warm_up(self) -> None:
        if self.plan.kit:
            # A child that needs the probes tries again, and reports the error.
            with contextlib.suppress(Exception):
                _ = self.examples
        for source in ("1;", "display(1)", "1 / 0"):
            self.shell.run_cell(source)
        for name in ("last_type", "last_value", "last_traceback", "last_exc"):
            vars(sys).pop(name, None)

    def serve(self, descriptor: int) -> None:
        channel = self.channel
        channel.descriptor, channel.owner = descriptor, os.getpid()
        sys.argv[:] = ["ipykernel_launcher.py"]
        # The folder that the shell was made with is gone, and `%cd` and `%store` write to one.
        self.shell.ipython_dir = tempfile.gettempdir()
        self.shell.db = self.database(os.path.join(self.shell.ipython_dir, "db"))
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        for line in open(descriptor, "rb"):  # noqa: SIM115
            request, channel.writes = json.loads(line), 0
            reply = self._run(request, loop) if "cell" in request else self.answer(request)
            if os.getpid() != channel.owner:
                return  # The cell forked, and this is the copy.
            for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
                with contextlib.suppress(OSError, ValueError):
                    stream.flush()
            channel.send(None, "reply", reply | {"notes": list(self.notes), "token": request["token"]})

    def _run(self, request: dict[str, Any], loop: asyncio.AbstractEventLoop) -> dict[str, Any]:
        # As in Jupyter, an event loop is running during every cell.
        cell = loop.create_task(self._run_cell(request["cell"]))
        try:
            with self.around_cell(request), interruptible():
                result = loop.run_until_complete(cell)
            error = result.error_before_exec if result.error_in_exec is None else result.error_in_exec
        except BaseException as escaped:
            cell.cancel()
            with contextlib.suppress(BaseException):
                loop.run_until_complete(cell)
            error = escaped
        return {"error": None if error is None else describe(error)}

    async def _run_cell(self, source: str) -> Any:
        shell, code = self.shell, ""
        if "await" in source or "async" in source:
            with contextlib.suppress(Exception):
                code = shell.transform_cell(source)
        if not (code and shell.should_run_async(source, transformed_cell=code)):
            return shell.run_cell(source, store_history=True)
        result = await shell.run_cell_async(source, store_history=True, transformed_cell=code)
        shell.events.trigger("post_execute")
        shell.events.trigger("post_run_cell", result)
        return result


def be_portable_kernel(plan: Plan) -> None:
    """The portable runner's child: it confines itself, and then becomes a standard Jupyter kernel."""
    scratch = Scratch(plan.scratch)
    Confinement(plan).apply(scratch)
    if not plan.kernel:
        return _become_python_kernel(plan, scratch)
    command = [part.replace("{connection_file}", str(scratch.connection_file)) for part in plan.kernel]
    command = [part.replace("{resource_dir}", plan.kernel_folder) for part in command]
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(command[0]), os.environ["PATH"]])
    os.environ.update(plan.kernel_environment)
    if os.name == "posix":
        os.execv(command[0], command)
    subprocess.run(command)


def _become_python_kernel(plan: Plan, scratch: Scratch) -> None:
    from ipykernel.ipkernel import IPythonKernel
    from ipykernel.kernelapp import IPKernelApp

    class Kernel(IPythonKernel):
        """Its `code` is a whole request, so that no hook of the shell's can come between."""

        def raw_input(self, prompt: object = "", *_: object, **__: object) -> str:
            return session.input(prompt)

        getpass = raw_input

        async def do_execute(self, code: str, *arguments: Any, **options: Any) -> dict[str, Any]:
            request = json.loads(code)
            if "cell" in request:
                with session.around_cell(request):
                    reply = await super().do_execute(request["cell"], *arguments, **options)
                answer = {}
            else:
                reply = {"status": "ok", "execution_count": 0, "user_expressions": {}, "payload": []}
                answer = session.answer(request)
            if os.getpid() != server:
                os._exit(0)  # The cell forked, and this is the copy.
            return reply | {"course": answer | {"notes": list(session.notes)}}

    server = os.getpid()
    sys.argv[:] = ["ipykernel_launcher.py"]
    app = IPKernelApp.instance(config=shell_settings(), kernel_class=Kernel)
    app.initialize(["-f", str(scratch.connection_file)])
    session = Session(app.shell, plan)
    if not plan.has_signals:
        threading.Thread(target=_interrupt_when_told, args=[scratch], daemon=True).start()
    app.start()


def _interrupt_when_told(scratch: Scratch) -> None:
    while True:
        time.sleep(0.05)
        with contextlib.suppress(OSError):
            scratch.interrupt_file.unlink()
            signal.raise_signal(signal.SIGINT)
