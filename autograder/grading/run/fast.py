"""The fast runner's kernel, as the supervisor sees it: a child of the warm parent, behind a socket."""

import codecs
import contextlib
import json
import os
import selectors
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

from autograder.core.model import Job
from autograder.grading.run.conversation import Message
from autograder.grading.run.enclosure import Enclosure
from autograder.grading.run.plan import Plan
from autograder.grading.run.stops import RunnerFault

CHUNK = 2**18


@contextmanager
def fast_kernel(job: Job, plan: Plan, warm_parent: socket.socket) -> Iterator["FastKernel"]:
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
                socket.send_fds(warm_parent, [json.dumps(plan.libraries).encode()], far)
            except OSError as error:
                raise RunnerFault("The notebook's process could not be started.") from error
        warden = cast(IO[bytes], stack.enter_context(line.makefile("rwb", buffering=0)))
        enclosure = Enclosure(warden, warden, plan.limits)
        stack.callback(enclosure.close)
        enclosure.start(job.files)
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
