"""A notebook's kernel as the supervisor sees it: asked, measured, interrupted and ended from outside."""

import codecs
import contextlib
import errno
import itertools
import json
import os
import secrets
import selectors
import shutil
import socket
import stat
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import PIPE
from typing import IO, Any, cast

import psutil
import zmq
from jupyter_client.connect import write_connection_file
from jupyter_client.kernelspec import NoSuchKernel, get_kernel_spec
from jupyter_client.session import Session

from autograder.grading.run.confine import Scratch
from autograder.grading.run.plan import MB, Plan, RunnerFault, Stop
from autograder.grading.run.warden import END, PING, PONG, START, descendants, paths_in, signal_group

LOOK_SECONDS = 0.1
BRIEF_SECONDS = 0.01  # A cell that is over so soon has had no time to pass a limit.
GRACE_SECONDS = 2.0  # For an interrupted cell to end, before its kernel is killed.
START_SECONDS = 120.0
CHUNK_BYTES, RECONNECT_MILLISECONDS = 2**18, 20
NOT_STARTED = "The notebook's process could not be started."

Message = tuple[object, object]  # Its kind and its content, which may be anything at all.


class MachineTooBusy(RunnerFault):
    """A cell was within its limits, but the machine gave it too little time to finish."""


@dataclass(frozen=True)
class Reply:
    content: dict[str, Any] = field(default_factory=dict)
    stop: Stop | None = None
    is_fatal: bool = False  # The kernel is of no more use.
    seconds: float = 0.0  # Those that count towards the time limit.

    @property
    def error(self) -> tuple[str, str] | None:
        match self.content.get("error"):
            case [str(name), str(value)]:
                return name, value
        return None


class Kernel(ABC):
    """Each kind starts a warden, and passes on the line to it. `stack` clears all away."""

    def __init__(self, plan: Plan, stack: ExitStack, orders: IO[bytes], reports: IO[bytes]) -> None:
        self.plan, self.limits, self.orders, self.reports = plan, plan.limits, orders, reports
        self.scratch = Scratch(self._report())
        self.received = 0  # Bytes, since the last request.
        stack.callback(self._close)

    @abstractmethod
    def send(self, request: dict[str, Any]) -> None:
        """One that `Session` knows."""

    @abstractmethod
    def receive(self, seconds: float) -> Iterator[Message]:
        """Jupyter's messages, and at last one of kind "reply"."""

    def start(self, files: Mapping[str, Path | bytes]) -> None:
        for name, source in files.items():
            target = (self.scratch.home / name).resolve()
            if not target.is_relative_to(self.scratch.home):
                raise RunnerFault(f"The file name {name!r} points outside the notebook's folder.")
            target.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(source, bytes):
                target.write_bytes(source)
            else:
                shutil.copyfile(source, target)
                target.chmod(source.stat().st_mode & 0o700 | 0o600)
        self.orders.write(START)
        self.warden, self.child = map(psutil.Process, self._report())

    def greet(self, **details: object) -> dict[str, Any]:
        """The first request, for `Session._start`. The limits count from its end."""
        reply, _ = self.ask_trusted({"start": details}, "The kernel did not start.")
        self.memory_at_start = sum(_measure(descendants(self.warden.pid), _resident_size))
        self.sizes_at_start = list(_file_sizes(self.scratch.root, []))
        return reply.content

    def ask_trusted(self, request: dict[str, Any], failure: str) -> tuple[Reply, str]:
        """Also gives what was printed. No student code has run, so whatever goes wrong is our fault."""
        heard: list[object] = []
        reply = self.ask(request, START_SECONDS, lambda _, content: heard.append(content), is_limited=False)
        printed = "".join(each.get("text", "") for each in heard if isinstance(each, dict))
        if reply.stop or reply.error:
            printed += self.scratch.log.read_text(errors="replace") if self.scratch.log.exists() else ""
            cause = ": ".join(reply.error or printed.strip().splitlines()[-1:])
            raise RunnerFault(f"{failure} {cause}".strip())
        return reply, printed

    def ask(
        self, request: dict[str, Any], seconds: float, hear: Callable[..., None], *, is_limited: bool = True
    ) -> Reply:
        """Watches it until it is answered or has to be stopped. `hear` gets each other message.

        Raises MachineTooBusy if the clock runs out before the cell has had its `seconds`.
        """
        token, limits = secrets.token_hex(8), self.limits
        watch = Stopwatch(self.warden.pid, limits.sleep_factor if is_limited else 1)
        started = time.monotonic()
        next_look = started + LOOK_SECONDS
        stop, reply, end_of_grace = None, None, 0.0
        self.send(request | {"token": token})
        while reply is None:
            for kind, message in self.receive(LOOK_SECONDS):
                if kind != "reply":
                    hear(kind, message)
                elif isinstance(message, dict) and message.get("token") == token:
                    reply = message
            if self.received > limits.flood_bytes:
                return Reply({}, stop or Stop.FLOOD, True, watch.charged)
            now = time.monotonic()
            if reply is None and now > next_look and self._has_ended():
                for kind, message in self.receive(0):
                    hear(kind, message)
                return Reply({}, stop or Stop.CRASH, True, watch.charged)
            # Looking once more at the end blames a breach on the cell that caused it.
            if now > (next_look if reply is None else started + BRIEF_SECONDS):
                watch.update()
                if is_limited and (breach := self._breach()):
                    return Reply({}, breach, True, watch.charged)
                next_look = now + LOOK_SECONDS
            if reply is not None:
                break
            if stop and watch.computing + watch.asleep > end_of_grace:
                return Reply({}, stop, True, watch.charged)
            if not stop and watch.charged > seconds:
                stop = Stop.TIME
                end_of_grace = watch.computing + watch.asleep + min(GRACE_SECONDS, max(seconds, 1))
                self._interrupt()
            if watch.clock > limits.clock_factor * max(seconds, 1):
                if stop:
                    return Reply({}, stop, True, watch.charged)
                raise MachineTooBusy(
                    f"The machine was too busy: a cell got only {watch.computing:.0f} s of computing in "
                    f"{watch.clock:.0f} s. Grade again when it is less busy, or with a larger `--timeout`."
                )
        return Reply(reply, stop or self._limit_behind(Reply(reply)), False, watch.charged)

    def _limit_behind(self, reply: Reply) -> Stop | None:
        """Some limits show as an ordinary exception."""
        error, text = reply.error or ("", "")
        if f"[Errno {errno.ENOSPC}]" in text and shutil.disk_usage(self.scratch.root).free < MB:
            raise RunnerFault("The disk is full.")
        if f"[Errno {errno.EFBIG}]" in text:
            return Stop.FILE
        return {"MemoryError": Stop.MEMORY, "SystemExit": Stop.EXIT}.get(error)

    def _has_ended(self) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.STATUS_ZOMBIE not in (self.child.status(), self.warden.status()):
                return False
        # A warden that has ended the child itself no longer answers.
        with contextlib.suppress(OSError):
            self.orders.write(PING)
            if self.reports.readline() == PONG:
                return True
        raise RunnerFault("The notebook's processes were ended from outside.")

    def _breach(self) -> Stop | None:
        """The limit on processes, memory or disk that the notebook is over, if any."""
        limits, processes = self.limits, descendants(self.warden.pid)
        if len(processes) > limits.processes:
            return Stop.PROCESSES
        allowed, each = self.memory_at_start + limits.memory_bytes, _measure(processes, _resident_size)
        if max(each) > allowed or (sum(each) > allowed and sum(_measure(processes, _own_share)) > allowed):
            return Stop.MEMORY
        most = len(self.sizes_at_start) + limits.scratch_files
        try:
            sizes = list(itertools.islice(_file_sizes(self.scratch.root, processes), most + 1))
        except OSError:
            return Stop.DISK
        is_full = len(sizes) > most or sum(sizes) > sum(self.sizes_at_start) + limits.scratch_bytes
        return Stop.DISK if is_full else None

    def _interrupt(self) -> None:
        """Ctrl-C, as from JupyterLab's stop button."""
        if self.plan.has_signals:
            signal_group(self.child.pid, "SIGINT")
        else:
            self.scratch.interrupt_file.touch()

    def _close(self) -> None:
        """Returns once every process has ended and the folder is gone."""
        with contextlib.suppress(OSError):
            self.orders.write(END)
            self.reports.readline()
        if self.scratch.root.exists():  # The warden was killed before it could clear up.
            if hasattr(self, "child"):
                signal_group(self.child.pid, "SIGKILL")
            with contextlib.suppress(OSError):
                self.scratch.remove()

    def _report(self) -> Any:
        if not (line := self.reports.readline()):
            raise RunnerFault(NOT_STARTED)
        return json.loads(line)


@contextlib.contextmanager
def open_kernel(
    plan: Plan, files: Mapping[str, Path | bytes], warm: socket.socket | None
) -> Iterator[Kernel]:
    """With these files beside the notebook. `warm` leads to the warm parent."""
    with ExitStack() as stack:
        kernel = FastKernel(plan, stack, warm) if warm and not plan.kernel else PortableKernel(plan, stack)
        kernel.start(files)
        yield kernel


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


class FastKernel(Kernel):
    """A child of the warm parent. Messages come as lines of JSON on a socket.

    What is written straight to a file descriptor comes by two pipes.
    """

    def __init__(self, plan: Plan, stack: ExitStack, warm_parent: socket.socket) -> None:
        self.unsent, self.unread, self.selector = memoryview(b""), bytearray(), selectors.PollSelector()
        with ExitStack() as far_ends:
            (line, its_line), (self.channel, its_channel) = socket.socketpair(), socket.socketpair()
            stack.enter_context(line)
            self.selector.register(stack.enter_context(self.channel), selectors.EVENT_READ)
            self.channel.setblocking(False)
            far = [far_ends.enter_context(end).fileno() for end in (its_line, its_channel)]
            for name in ("stdout", "stderr"):
                reading, writing = os.pipe()
                stack.callback(os.close, reading)
                far_ends.callback(os.close, writing)
                far.append(writing)
                decoder = codecs.getincrementaldecoder("utf-8")("replace")
                self.selector.register(reading, selectors.EVENT_READ, (name, decoder))
            try:
                socket.send_fds(warm_parent, [json.dumps([plan.libraries, plan.is_trial]).encode()], far)
            except OSError as error:
                raise RunnerFault(NOT_STARTED) from error
        warden = cast(IO[bytes], stack.enter_context(line.makefile("rwb", buffering=0)))
        super().__init__(plan, stack, warden, warden)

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
            data = os.read(source, CHUNK_BYTES)
        except ConnectionError:
            data = b""
        if not data:
            self.selector.unregister(source)
        self.received += len(data)
        return data


class PortableKernel(Kernel):
    """A standard Jupyter kernel. Our own takes whole requests, and any other just each cell's code."""

    def __init__(self, plan: Plan, stack: ExitStack) -> None:
        pipes = {"stdin": PIPE, "stdout": PIPE, "bufsize": 0}
        warden = stack.enter_context(plan.start("warden:be_portable_warden", cwd=plan.temporary, **pipes))
        assert warden.stdin and warden.stdout
        super().__init__(plan, stack, warden.stdin, warden.stdout)
        context = zmq.Context()
        stack.callback(context.destroy, linger=0)
        self.session = Session(key=secrets.token_hex(16).encode())
        # A confined kernel has no network, so it listens on sockets in its scratch folder.
        transport, host = ("ipc", f"{self.scratch.root}/k") if os.name == "posix" else ("tcp", "127.0.0.1")
        file = str(self.scratch.connection_file)
        _, ports = write_connection_file(file, ip=host, key=self.session.key, transport=transport)
        address = f"{transport}://{host}{'-' if transport == 'ipc' else ':'}"
        context.setsockopt(zmq.RECONNECT_IVL, RECONNECT_MILLISECONDS)
        self.shell, self.iopub = context.socket(zmq.DEALER), context.socket(zmq.SUB)
        self.iopub.subscribe(b"")
        self.shell.connect(f"{address}{ports['shell_port']}")
        self.iopub.connect(f"{address}{ports['iopub_port']}")
        self.is_heard, self.asked = False, ""
        self.reply: dict[str, Any] | None = None

    def send(self, request: dict[str, Any]) -> None:
        self.request, self.reply, self.is_idle, self.received = request, None, False, 0
        if not self.is_heard:
            self.session.send(self.shell, "kernel_info_request", {})
            return
        code = request.get("cell", "") if self.plan.kernel else json.dumps(request)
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


# What a notebook's processes take up.

LONGEST_GAP_SECONDS = 1.0  # If we did not look for longer than this, the command itself was paused.
# Processes that used less of a core than this, and are not waiting for one, are asleep.
LEAST_CORE_SHARE = 0.02
RUNNABLE_ON_DISK_OR_PAUSED = (b"R", b"D", b"T")


class Stopwatch:
    """Times every process below `ancestor`. Time spent waiting for a core counts only on the clock."""

    def __init__(self, ancestor: int, sleep_factor: float) -> None:
        self.ancestor, self.sleep_factor = ancestor, sleep_factor
        self.clock = self.computing = self.asleep = 0.0
        self._last = time.monotonic(), _cpu_seconds(descendants(ancestor))

    @property
    def charged(self) -> float:
        """The seconds that count towards a time limit."""
        return max(self.computing, self.asleep / self.sleep_factor)

    def update(self) -> None:
        processes = descendants(self.ancestor)
        now, cpu = time.monotonic(), _cpu_seconds(processes)
        passed = min(now - self._last[0], LONGEST_GAP_SECONDS)
        computed = max(0, cpu - self._last[1])  # The total falls when a process with no parent ends.
        self._last = now, cpu
        self.clock += passed
        self.computing += computed
        if computed < LEAST_CORE_SHARE * passed and not _wants_to_run(processes):
            self.asleep += passed


def _measure(processes: list[int], size: Callable[[psutil.Process], float]) -> list[float]:
    sizes = [0.0]
    for number in processes:
        with contextlib.suppress(psutil.Error):
            sizes.append(size(psutil.Process(number)))
    return sizes


def _resident_size(process: psutil.Process) -> int:
    return process.memory_info().rss


def _own_share(process: psutil.Process) -> int:
    """Slow, but a page that several processes share counts once in all, where the system can tell."""
    with contextlib.suppress(psutil.AccessDenied, AttributeError):
        return process.memory_full_info().pss
    return _resident_size(process)


def _cpu_seconds(processes: list[int]) -> float:
    """Their own, and that of their children that have ended."""
    return sum(_measure(processes, lambda process: sum(process.cpu_times()[:4])))


def _wants_to_run(processes: list[int]) -> bool:
    """Whether a thread is running, or is held up by the system. Only Linux tells."""
    for thread in (thread for process in processes for thread in paths_in(f"/proc/{process}/task")):
        with contextlib.suppress(OSError), open(f"{thread}/stat", "rb") as status:
            if status.read().rpartition(b") ")[2].startswith(RUNNABLE_ON_DISK_OR_PAUSED):
                return True
    return False


def _file_sizes(folder: Path, processes: list[int]) -> Iterator[int]:
    """Raises OSError at a folder that is locked or too deep, because it could hold anything."""
    folders = [str(folder)]
    for current in folders:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), os.scandir(current) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                yield entry.stat(follow_symlinks=False).st_size
    # A deleted file takes up room for as long as it is open.
    deleted = {}
    for link in (link for process in processes for link in paths_in(f"/proc/{process}/fd")):
        with contextlib.suppress(OSError):
            file = os.stat(link)
            if stat.S_ISREG(file.st_mode) and not file.st_nlink:
                deleted[file.st_ino] = file.st_size
    yield from deleted.values()
