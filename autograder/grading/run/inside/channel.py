"""How the fast kernel's outputs reach the supervisor."""

import io
import json
import os
import threading
from typing import Any

from jupyter_client.jsonutil import json_default
from jupyter_client.session import Session as JupyterSession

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
