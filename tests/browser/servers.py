"""Servers on loopback, started as their users start them."""

import re
import select
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.commands import invocation

PATIENCE_SECONDS = 300  # Only ever spent on a failure.
LAB_OPTIONS = (
    *("--no-browser", "--allow-root", "--ip=127.0.0.1"),
    # JupyterLab would otherwise ask the internet for news, updates and extensions.
    *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
)


def course_mark(course, assignment, *options, is_killed=False):
    arguments = ("mark", assignment, "--no-browser", *options)
    command = invocation("autograder", *arguments, folder=course.root, workdir=course.workdir)
    return _serving(command, is_killed)


def jupyterlab(folder, workdir, **environment):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = f"--port={free.getsockname()[1]}"
    command = invocation("jupyterlab", *LAB_OPTIONS, port, folder=folder, workdir=workdir)
    return _serving(command | {"env": command["env"] | environment})


class Forwarder(socketserver.ThreadingTCPServer):
    """Passes bytes from a port of its own to another on loopback, as `ssh -L` does, while `is_up`."""

    daemon_threads = is_up = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.target = port
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def finish_request(self, near, address):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as far:
            while True:
                (source, *_), _, _ = select.select([near, far], [], [])
                if not (chunk := source.recv(65536)) or not self.is_up:
                    return
                (far if source is near else near).sendall(chunk)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@contextmanager
def _serving(command, is_killed=False):
    """Gives the address that the server prints, and ends it with Ctrl-C unless it is to be killed."""
    with tempfile.TemporaryDirectory() as scratch, (log := Path(scratch, "log")).open("w") as output:
        # Tests that are started in the background ignore Ctrl-C, and the server would inherit that.
        hears_ctrl_c = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
        server = subprocess.Popen(**command | hears_ctrl_c | {"stdout": output, "stdin": subprocess.DEVNULL})
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not (address := re.search(r"(http://127\.0\.0\.1:\S+token=\w+)\s", log.read_text())):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            yield address[1]
            if not is_killed:
                server.send_signal(signal.SIGINT)
                assert server.wait(PATIENCE_SECONDS) == 0
        finally:
            server.kill()
            server.wait()
            print(log.read_text())
