"""The two kinds of kernel, as the supervisor sees them."""

import codecs
import contextlib
import json
import os
import secrets
import selectors
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any, cast

import zmq
from jupyter_client.connect import write_connection_file
from jupyter_client.kernelspec import NoSuchKernel, get_kernel_spec
from jupyter_client.session import Session

from autograder.grading.run.enclosure import Enclosure, Files, Message, RunnerFault
from autograder.grading.run.plan import Plan

CHUNK = 2**18
RECONNECT_MILLISECONDS = 20


@contextmanager
def fast_kernel(files: Files, plan: Plan, warm_parent: socket.socket) -> Iterator["FastKernel"]:
    """A child of the warm parent, behind a socket."""
    with ExitStack() as stack:
        with ExitStack() as far_ends:
            (line, its_line), (channel, its_channel) = socket.socketpair(), socket.socketpair()
            near = [stack.enter_context(end).fileno() for end in (line, channel)]
            far = [far_ends.enter_context(end).fileno() for end in (its_line, its_channel)]
            for reading, writing in (os.pipe(), os.pipe()):
                stack.callback(os.close, reading)
                far_ends.callback(os.close, writing)
                near.append(reading)
                far.append(writing)
            try:
                socket.send_fds(warm_parent, [json.dumps([plan.libraries, plan.is_trial]).encode()], far)
            except OSError as error:
                raise RunnerFault("The notebook's process could not be started.") from error
        warden = cast(IO[bytes], stack.enter_context(line.makefile("rwb", buffering=0)))
        enclosure = Enclosure(warden, warden, plan)
        stack.callback(enclosure.close)
        enclosure.start(files)
        yield FastKernel(enclosure, channel, {"stdout": near[2], "stderr": near[3]})


class FastKernel:
    """Messages come as lines of JSON. What is written straight to a file descriptor comes by two pipes."""

    def __init__(self, enclosure: Enclosure, channel: socket.socket, pipes: dict[str, int]) -> None:
        self.enclosure, self.channel, self.received = enclosure, channel, 0
        self.unsent, self.unread = memoryview(b""), bytearray()
        self.selector = selectors.PollSelector()
        channel.setblocking(False)
        self.selector.register(channel, selectors.EVENT_READ)
        for name, pipe in pipes.items():
            decoder = codecs.getincrementaldecoder("utf-8")("replace")
            self.selector.register(pipe, selectors.EVENT_READ, (name, decoder))

    def send(self, request: dict[str, Any]) -> None:
        self.unsent, self.received = memoryview(json.dumps(request).encode() + b"\n"), 0
        self._send_some()

    def receive(self, seconds: float) -> Iterator[Message]:
        self._send_some()
        ready = [key for key, _ in self.selector.select(min(seconds, 0.001) if self.unsent else seconds)]
        messages = self._read(self.channel.fileno()) if any(not key.data for key in ready) else b""
        # The pipes are read second, so that all that was written before a reply is heard before it.
        for key, _ in self.selector.select(0):
            if key.data:
                name, decoder = key.data
                yield "stream", {"name": name, "text": decoder.decode(self._read(key.fd))}
        self.unread += messages
        if b"\n" in messages:
            *lines, self.unread = self.unread.split(b"\n")
            for line in filter(None, lines):
                with contextlib.suppress(ValueError, TypeError, RecursionError):
                    kind, content = json.loads(line)
                    yield kind, content

    def _send_some(self) -> None:
        """Never waits, because the child may have stopped listening."""
        with contextlib.suppress(BlockingIOError, ConnectionError):
            while self.unsent:
                self.unsent = self.unsent[self.channel.send(self.unsent) :]

    def _read(self, source: int) -> bytes:
        try:
            data = os.read(source, CHUNK)
        except ConnectionError:
            data = b""
        if not data:
            self.selector.unregister(source)
        self.received += len(data)
        return data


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
def portable_kernel(files: Files, plan: Plan) -> Iterator["PortableKernel"]:
    """A standard Jupyter kernel, behind ZeroMQ."""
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
        enclosure = Enclosure(warden.stdin, warden.stdout, plan)
        stack.callback(enclosure.close)
        context = zmq.Context()
        stack.callback(context.destroy, linger=0)
        kernel = PortableKernel(enclosure, context, is_ours=not plan.kernel)
        enclosure.start(files)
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
