"""The portable runner's kernel, as the supervisor sees it: a standard Jupyter kernel, behind ZeroMQ."""

import contextlib
import json
import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import zmq
from jupyter_client.connect import write_connection_file
from jupyter_client.kernelspec import NoSuchKernel, get_kernel_spec
from jupyter_client.session import Session

from autograder.core.model import Job
from autograder.grading.run.conversation import Message
from autograder.grading.run.enclosure import Enclosure
from autograder.grading.run.plan import Plan
from autograder.grading.run.stops import RunnerFault

RECONNECT_MILLISECONDS = 20


def with_named_kernel(plan: Plan, name: str, language: str) -> Plan:
    """The plan for the kernel that a notebook names. Ours stands in for a Python that is not installed."""
    try:
        spec = get_kernel_spec(name)
    except NoSuchKernel:
        if language == "python":
            return plan
        raise RunnerFault(f"Its kernel, {name}, is not installed.") from None
    program, *arguments = spec.argv
    program = sys.executable if program in ("python", "python3") else shutil.which(program) or program
    if program == sys.executable and spec.language == "python":
        return plan
    return replace(
        plan, kernel=[program, *arguments], kernel_folder=spec.resource_dir, kernel_environment=spec.env
    )


@contextmanager
def portable_kernel(job: Job, plan: Plan) -> Iterator["PortableKernel"]:
    with ExitStack() as stack:
        warden = subprocess.Popen(
            plan.command("warden"),
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=plan.environment(),
            cwd=plan.temporary,
            pass_fds=[] if plan.lifeline is None else [plan.lifeline],
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        stack.enter_context(warden)
        assert warden.stdin and warden.stdout
        enclosure = Enclosure(warden.stdin, warden.stdout, plan.limits)
        stack.callback(enclosure.close)
        context = zmq.Context()
        stack.callback(context.destroy, linger=0)
        kernel = PortableKernel(enclosure, context, is_ours=not plan.kernel)
        enclosure.start(job.files)
        yield kernel


class PortableKernel:
    """Our own kernel takes whole requests. Any other is sent just the code of each cell."""

    def __init__(self, enclosure: Enclosure, context: "zmq.Context[Any]", *, is_ours: bool) -> None:
        self.enclosure, self.is_ours, self.received = enclosure, is_ours, 0
        self.session = Session(key=secrets.token_hex(16).encode())
        # A confined kernel has no network, so it listens on sockets in its scratch folder.
        transport, host = (
            ("ipc", f"{enclosure.scratch.root}/k") if os.name == "posix" else ("tcp", "127.0.0.1")
        )
        _, ports = write_connection_file(
            str(enclosure.scratch.connection_file), ip=host, key=self.session.key, transport=transport
        )
        address = f"{transport}://{host}{'-' if transport == 'ipc' else ':'}"
        context.setsockopt(zmq.RECONNECT_IVL, RECONNECT_MILLISECONDS)
        self.shell, self.iopub = context.socket(zmq.DEALER), context.socket(zmq.SUB)
        self.iopub.subscribe(b"")
        self.shell.connect(f"{address}{ports['shell_port']}")
        self.iopub.connect(f"{address}{ports['iopub_port']}")
        self.is_heard, self.is_idle = False, True
        self.request: dict[str, Any] = {}
        self.reply: dict[str, Any] | None = None
        self.asked = ""

    def send(self, request: dict[str, Any]) -> None:
        self.request, self.reply, self.is_idle, self.received = request, None, False, 0
        if not self.is_heard:
            self.session.send(self.shell, "kernel_info_request", {})
            return
        code = json.dumps(request) if self.is_ours else request.get("cell", "")
        content = {"code": code, "silent": False, "store_history": "cell" in request}
        content |= {"user_expressions": {}, "allow_stdin": False, "stop_on_error": False}
        message = self.session.msg("execute_request", content)
        self.asked = message["header"]["msg_id"]
        self.session.send(self.shell, message)

    def receive(self, seconds: float) -> Iterator[Message]:
        for source in zmq.select([self.iopub, self.shell], [], [], seconds)[0]:
            parts = source.recv_multipart()
            self.received += sum(map(len, parts))
            if not self.is_heard:
                # What a kernel publishes before we have subscribed is lost, so ask until we hear it.
                self.is_heard = source is self.iopub
                self.send(self.request)
                return
            with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
                message = self.session.deserialize(self.session.feed_identities(parts)[1])
                yield from self._read(message)
        if self.is_idle and self.reply is not None:
            yield "reply", self.reply

    def _read(self, message: dict[str, Any]) -> Iterator[Message]:
        kind, content = message["msg_type"], message["content"]
        is_current = message["parent_header"].get("msg_id") == self.asked
        if kind == "execute_reply" and is_current:
            has_failed = content["status"] != "ok"
            error = [content.get("ename", "Error"), content.get("evalue", "")] if has_failed else None
            self.reply = {"token": self.request["token"], "error": error} | content.get("course", {})
        elif kind == "status":
            self.is_idle |= is_current and content["execution_state"] == "idle"
        elif kind != "reply":
            yield kind, content
