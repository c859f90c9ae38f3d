"""What a notebook's child becomes: the shell of Jupyter's Python kernel on a socket, or a whole kernel.

This and all that it imports run beside the student's code. Once confined, the child cannot import more of us.
"""

import asyncio
import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ipykernel.compiler import XCachingCompiler
from ipykernel.zmqshell import ZMQInteractiveShell
from jupyter_client.jsonutil import json_default
from jupyter_client.session import Session as JupyterSession

from autograder.grading.run.confine import Confinement
from autograder.grading.run.plan import Plan
from autograder.grading.run.scratch import Scratch
from autograder.grading.run.session import Session, describe, interruptible, shell_settings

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


class WarmShell:
    """Made in the warm parent. Each child serves on its own copy."""

    shell: Any

    def __init__(self, plan: Plan) -> None:
        self.channel = Channel()
        # Libraries look for `kernel` to tell a notebook from a terminal.
        kernel = SimpleNamespace(eventloop=None, get_parent=lambda *_: {})
        with tempfile.TemporaryDirectory(prefix="course-", dir=plan.temporary) as folder:
            self.shell = ZMQInteractiveShell.instance(
                config=shell_settings(), ipython_dir=folder, kernel=kernel, compiler_class=XCachingCompiler
            )
            self.database = type(self.shell.db)
            self.shell.extension_manager.load_extension("storemagic")
        self.shell.displayhook.session = self.shell.display_pub.session = self.channel
        self.shell.displayhook.topic = b""
        vars(self.shell)["enable_gui"] = lambda gui=None: None
        sys.stdout, sys.stderr = Stream("stdout", 1, self.channel), Stream("stderr", 2, self.channel)
        self.session = Session(self.shell, plan)

    def warm_up(self) -> None:
        if self.session.plan.kit:
            # A child that needs the probes tries again, and reports the error.
            with contextlib.suppress(Exception):
                _ = self.session.examples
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
            reply = self._run(request, loop) if "cell" in request else self.session.answer(request)
            if os.getpid() != channel.owner:
                return  # The cell forked, and this is the copy.
            for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
                with contextlib.suppress(OSError, ValueError):
                    stream.flush()
            channel.send(None, "reply", reply | {"notes": self.session.notes, "token": request["token"]})

    def _run(self, request: dict[str, Any], loop: asyncio.AbstractEventLoop) -> dict[str, Any]:
        # As in Jupyter, an event loop is running during every cell.
        cell = loop.create_task(self._run_cell(request["cell"]))
        try:
            with self.session.around_cell(request), interruptible():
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


def main(plan: Plan) -> None:
    """The portable runner's child: it confines itself, and then becomes a standard Jupyter kernel."""
    scratch = Scratch(Path(plan.scratch))
    Confinement(plan).apply(scratch)
    if plan.kernel:
        _become_other_kernel(plan, scratch)
    else:
        _become_python_kernel(plan, scratch)


def _become_other_kernel(plan: Plan, scratch: Scratch) -> None:
    command = [
        part.replace("{connection_file}", str(scratch.connection_file)).replace(
            "{resource_dir}", plan.kernel_folder
        )
        for part in plan.kernel
    ]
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
            return reply | {"course": answer | {"notes": session.notes}}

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
