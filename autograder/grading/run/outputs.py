"""From a kernel's messages, which may be anything at all, to valid outputs of a bounded size."""

import json
import re
from collections.abc import Callable
from typing import Any

from autograder.grading.run.limits import Limits

Output = dict[str, Any]

MAX_OUTPUTS, MAX_NESTING, MAX_TRACEBACK, MAX_LINE = 1000, 40, 100, 5000
JSON_TYPE = re.compile(r"application/(.*\+)?json")
OUR_FRAME = "autograder/grading/run/"
# What a test cell reports for its judge. It is kept however much the student has printed.
VALUES = "text/vnd.binclass.values"
MAX_VALUES_IN_CELL, MAX_VALUES_IN_NOTEBOOK = 5_000_000, 50_000_000
TRACEBACK = "Traceback (most recent call last)"
CUT = "\n[The rest of this output is not shown.]\n"


class Recorder:
    """Keeps the outputs of one notebook, a cell at a time."""

    def __init__(self, limits: Limits, hide_paths: Callable[[str], str]) -> None:
        self.limits, self.hide_paths = limits, hide_paths
        self.room = limits.output_bytes
        self.room_for_values = MAX_VALUES_IN_NOTEBOOK
        self.displays: dict[str, list[Output]] = {}
        self.begin(0)

    def begin(self, count: int, *, is_test: bool = False) -> None:
        self.count, self.is_test, self.will_clear = count, is_test, False
        self.values = ""
        self.outputs: list[Output] = []
        self.printed = self.size = 0
        self.is_cut = self.has_cut_traceback = False

    def add(self, kind: object, content: object) -> None:
        match kind, content:
            case "clear_output", dict(options):
                self.will_clear = True
                if not options.get("wait"):
                    self._clear_if_due()
            case "stream", {"name": "stdout" | "stderr" as name, "text": str(text)}:
                self._clear_if_due()
                self._print(name, text)
            case "error", {"ename": str(name), "evalue": str(value), "traceback": list(lines)}:
                self._clear_if_due()
                if len(self.outputs) < MAX_OUTPUTS and not (self.has_error and self.size > self.room):
                    self.add_error(name, value, [line for line in lines if isinstance(line, str)])
            case "display_data", {"data": {"text/vnd.binclass.values": str(values)}} if self.is_test:
                fits = len(values) <= min(MAX_VALUES_IN_CELL, self.room_for_values)
                self.values = _valid(values) if fits else ""
            case "display_data" | "execute_result" | "update_display_data", dict(message):
                if isinstance(message.get("data"), dict):
                    self._display(str(kind), message)

    @property
    def has_error(self) -> bool:
        return any(output["output_type"] == "error" for output in self.outputs)

    def add_error(self, name: str, value: str, lines: list[str]) -> None:
        if len(lines) > MAX_TRACEBACK:
            lines = [*lines[: MAX_TRACEBACK // 2], "...", *lines[-MAX_TRACEBACK // 2 :]]
        name, value, *lines = (self._tidy(text[:MAX_LINE]) for text in (name, value, *lines))
        lines = [line for line in lines[:-1] if OUR_FRAME not in line] + lines[-1:]
        self.size += sum(map(len, lines)) + len(value)
        self.outputs.append({"output_type": "error", "ename": name, "evalue": value, "traceback": lines})

    def finish(self) -> list[Output]:
        for output in self.outputs:
            if output["output_type"] == "stream":
                output["text"] = self._tidy("".join(output["text"]))
        if self.is_cut:
            self.outputs.append({"output_type": "stream", "name": "stdout", "text": CUT})
        if self.values:
            self.outputs.append(
                {"output_type": "display_data", "data": {VALUES: self.values}, "metadata": {}}
            )
        self.room -= self.size
        self.room_for_values -= len(self.values)
        return self.outputs

    def _clear_if_due(self) -> None:
        if self.will_clear:
            self.begin(self.count, is_test=self.is_test)

    def _print(self, name: str, text: str) -> None:
        kept = text[: max(0, min(self.limits.text_characters - self.printed, self.room - self.size))]
        self.is_cut |= kept != text
        if (
            self.is_test
            and name == "stderr"
            and TRACEBACK in text[len(kept) :]
            and not self.has_cut_traceback
        ):
            # It may fail the test, so printing a lot before it must not hide it.
            kept, self.has_cut_traceback = f"{kept}\n{TRACEBACK}\n", True
        if not kept:
            return
        self.printed += len(kept)
        self.size += len(kept)
        # A kernel does not keep the order between its two streams, so stdout is always put first.
        at = len(self.outputs)
        while at and self.outputs[at - 1]["output_type"] == "stream":
            at -= 1
            if self.outputs[at]["name"] == name:
                self.outputs[at]["text"].append(kept)
                return
        stream = {"output_type": "stream", "name": name, "text": [kept]}
        self.outputs.insert(at if name == "stdout" else len(self.outputs), stream)

    def _display(self, kind: str, message: dict[str, Any]) -> None:
        data = {
            mime: value
            for mime, value in message["data"].items()
            if isinstance(value, str) or (JSON_TYPE.fullmatch(mime) and _is_shallow(value))
        }
        metadata = message.get("metadata")
        is_sound = isinstance(metadata, dict) and _is_shallow(metadata)
        text = _valid(
            json.dumps({"data": data, "metadata": metadata if is_sound else {}}, ensure_ascii=False)
        )
        if kind != "update_display_data":
            self._clear_if_due()
        if self.size + len(text) > self.room or len(self.outputs) >= MAX_OUTPUTS:
            self.is_cut = True
            # A test's result is its partial credit, so the first one always stays.
            if kind != "execute_result" or any(output["output_type"] == kind for output in self.outputs):
                return
            plain = data.get("text/plain", "")[:MAX_LINE]
            text = _valid(json.dumps({"data": {"text/plain": plain}, "metadata": {}}, ensure_ascii=False))
        shown = json.loads(text, parse_constant=lambda _: None)
        match message.get("transient"):
            case {"display_id": str(name)}:
                copies = self.displays.setdefault(name[:100], [])
            case _:
                copies = []
        for copy in copies:
            self.size += len(text) - len(json.dumps({key: copy[key] for key in shown}, ensure_ascii=False))
            copy.update(shown)
        if kind != "update_display_data":
            output = {"output_type": kind, **shown}
            if kind == "execute_result":
                output["execution_count"] = self.count
            self.size += len(text)
            self.outputs.append(output)
            copies[:] = [*copies[-9:], output]

    def _tidy(self, text: str) -> str:
        return self.hide_paths(_valid(text))


def _valid(text: str) -> str:
    """Half of a surrogate pair cannot be written to a file."""
    return text.encode(errors="replace").decode()


def _is_shallow(value: object, levels: int = MAX_NESTING) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(each, levels - 1) for each in inner)
