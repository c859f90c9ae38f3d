"""Takes a notebook through a kernel cell by cell, and through a new one when that kernel is lost.

A probe with private inputs first runs on its public examples. It gets the private ones only when
every cell has been recorded, so that nothing the student's code does with them is ever shown.
"""

import builtins
import contextlib
import json
import re
import site
import sys
import sysconfig
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from autograder.base.files import files_under
from autograder.core import cells
from autograder.core.model import Job, Note, Run
from autograder.grading.run.kernels import Kernel, MachineTooBusy, Reply
from autograder.grading.run.plan import PACKAGE, Limits, Plan, RunnerFault, Stop
from binclass.checks.answers import RAISED, WRONG_FORM
from binclass.checks.judging import FAULT, MISTAKE, SEEN, Observation
from binclass.checks.solution import VALUES

# From a kernel's messages, which may be anything at all, to valid outputs of a bounded size.

Output = dict[str, Any]

MAX_OUTPUTS, MAX_NESTING, MAX_TRACEBACK, MAX_LINE = 1000, 40, 100, 5000
JSON_TYPE = re.compile(r"application/(.*\+)?json")
OUR_FRAME = "autograder/grading/run/"
# What a test cell reports for its judge is kept, however much the student has printed.
MAX_VALUES_IN_CELL, MAX_VALUES_IN_NOTEBOOK = 5_000_000, 50_000_000
TRACEBACK = "Traceback (most recent call last)"
CUT = "\n[The rest of this output is not shown.]\n"


class OutputKeeper:
    """Keeps the outputs of one notebook, a cell at a time."""

    def __init__(self, limits: Limits, hide_paths: Callable[[str], str]) -> None:
        self.limits, self.hide_paths = limits, hide_paths
        self.room = limits.output_bytes
        self.room_for_values = MAX_VALUES_IN_NOTEBOOK
        self.displays: dict[str, list[Output]] = {}
        self.begin(0)

    def begin(self, count: int, *, is_test: bool = False) -> None:
        self.count, self.is_test, self.values = count, is_test, ""
        self.outputs: list[Output] = []
        self.printed = self.size = 0
        self.will_clear = self.is_cut = self.has_cut_traceback = False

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
            case "display_data", {"data": dict(data)} if self.is_test and isinstance(data.get(VALUES), str):
                fits = len(data[VALUES]) <= min(MAX_VALUES_IN_CELL, self.room_for_values)
                self.values = _valid(data[VALUES]) if fits else ""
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
            data = {VALUES: self.values}
            self.outputs.append({"output_type": "display_data", "data": data, "metadata": {}})
        self.room -= self.size
        self.room_for_values -= len(self.values)
        return self.outputs

    def _clear_if_due(self) -> None:
        if self.will_clear:
            self.begin(self.count, is_test=self.is_test)

    def _print(self, name: str, text: str) -> None:
        kept = text[: max(0, min(self.limits.text_characters - self.printed, self.room - self.size))]
        self.is_cut |= kept != text
        hides_traceback = name == "stderr" and TRACEBACK in text[len(kept) :]
        if self.is_test and hides_traceback and not self.has_cut_traceback:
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
        text = _as_json(data, metadata if isinstance(metadata, dict) and _is_shallow(metadata) else {})
        if kind != "update_display_data":
            self._clear_if_due()
        if self.size + len(text) > self.room or len(self.outputs) >= MAX_OUTPUTS:
            self.is_cut = True
            # A test's result is its partial credit, so the first one always stays.
            if kind != "execute_result" or any(output["output_type"] == kind for output in self.outputs):
                return
            text = _as_json({"text/plain": data.get("text/plain", "")[:MAX_LINE]}, {})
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


def _as_json(data: dict[str, Any], metadata: dict[str, Any]) -> str:
    return _valid(json.dumps({"data": data, "metadata": metadata}, ensure_ascii=False))


def _valid(text: str) -> str:
    """Half of a surrogate pair cannot be written to a file."""
    return text.encode(errors="replace").decode()


def _is_shallow(value: object, levels: int = MAX_NESTING) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(each, levels - 1) for each in inner)


# What is believed of a probe that has handed private inputs to a student's code.
# That code can put the inputs into any text. So the words for the student come from a run on the public
# examples, or from here.

# The key in an observation's data under which the original words are kept, for the instructor alone.
WITHHELD = "withheld"
ADVICE = "Does it work for inputs of other sizes and values?"


def without_private_text(seen: Observation, on_examples: Observation) -> Observation:
    if seen.kind == SEEN:
        return Observation(SEEN, seen.data)
    safe = on_examples if on_examples.kind == seen.kind else _in_our_words(seen)
    return replace(safe, data={WITHHELD: seen.message})


def _in_our_words(seen: Observation) -> Observation:
    error = next((word for word in re.findall(r"\w+", seen.message) if is_builtin_error(word)), "")
    raised = f"raised `{error}`" if error else "raised an error"
    if seen.kind == FAULT:
        return Observation(FAULT, message=f"The probe {raised} on the grader's own inputs.")
    name = RAISED if seen.name == RAISED else WRONG_FORM
    event = raised if name == RAISED else "gave no answer of the right form"
    return Observation(MISTAKE, name=name, message=f"On the grader's own inputs, your code {event}. {ADVICE}")


def is_builtin_error(name: str) -> bool:
    value = getattr(builtins, name, None)
    return isinstance(value, type) and issubclass(value, BaseException)


MAX_KERNEL_NOTES = 5


class Supervisor:
    def __init__(self, job: Job, plan: Plan) -> None:
        self.job, self.plan, self.limits = job, plan, plan.limits
        self.notebook = nbformat.from_dict(job.notebook)
        for cell in self.notebook.cells:
            if cell.cell_type == "code":
                cell.update(outputs=[], execution_count=None)
        self.cells: list[NotebookNode] = list(filter(_is_to_run, self.notebook.cells))
        self.keeper = OutputKeeper(self.limits, self._hide_paths)
        self.outputs: list[list[Output]] = []  # One list for each cell that has been recorded.
        self.left_out: set[int] = set()
        self.observations: dict[str, Observation] = {}
        self.examples: dict[str, dict[str, Any]] = {}  # Of the probes that have private inputs.
        self.waiting: dict[int, Reply] = {}  # Those that have run on their examples only, by cell.
        self.notes: list[Note] = []
        self.kernel_notes: dict[str, None] = {}  # In order, and each once.
        self.paths = _machine_paths(plan)
        self.seconds = 0.0  # On the clock.
        self.seconds_left = self.limits.total_seconds

    def run(self, open_kernel: Callable[[], AbstractContextManager[Kernel]]) -> Run:
        fault = ""
        try:
            for _ in range(1 + self.limits.reruns):
                if len(self.outputs) < len(self.cells):
                    self._run_fairly(open_kernel)
            self._give_up(Stop.NO_RERUNS_LEFT)
            self.seconds_left = self.limits.total_seconds
            for _ in range(len(self.waiting) + self.limits.reruns):
                if self.waiting and self.seconds_left > 0:
                    self._run_fairly(open_kernel)
            for index in list(self.waiting):
                stop = Stop.NO_RERUNS_LEFT if self.seconds_left > 0 else Stop.NO_TIME_LEFT
                self._settle_private(index, Reply(stop=stop))
        except Exception as error:
            cause = str(error) if isinstance(error, RunnerFault) else f"{type(error).__name__}: {error}"
            fault = self._hide_paths(f"The grader could not run this notebook. {cause}")
            self.observations.clear()
            self._fail_remaining("CellNotRun", fault)
        return self._result(fault)

    def _run_fairly(self, open_kernel: Callable[[], AbstractContextManager[Kernel]]) -> None:
        """A run that a busy machine spoilt costs nothing, and is tried once more."""
        seconds_left = self.seconds_left
        with contextlib.suppress(MachineTooBusy), open_kernel() as kernel:
            return self._run_on(kernel)
        self.seconds_left = seconds_left
        with open_kernel() as kernel:
            self._run_on(kernel)

    def _run_on(self, kernel: Kernel) -> None:
        self._start(kernel)
        is_all_recorded = len(self.outputs) == len(self.cells)
        for index in range(len(self.cells)):
            if is_all_recorded and not self.waiting:
                return
            if self.seconds_left <= 0:
                return self._give_up(Stop.NO_TIME_LEFT)
            if is_all_recorded and index in self.waiting:
                is_kernel_lost = self._probe_privately(kernel, index).is_fatal
            else:
                is_kernel_lost = index not in self.left_out and self._run_cell(kernel, index)
            if is_kernel_lost:
                return
        self._probe_after_last_cell(kernel)

    def _start(self, kernel: Kernel) -> None:
        job, probes, scratch = self.job, self.job.probes, kernel.scratch
        self.paths = {str(scratch.home): ".", str(scratch.root): "..", **self.paths}
        in_kit = files_under(Path(self.plan.kit, "data")).values() if self.plan.kit else []
        files = [*map(str, in_kit), *(str(scratch.home / name) for name in job.files)]
        reply = kernel.greet(data_files=files, seed=job.seed, variant=job.variant, has_probes=bool(probes))
        examples = reply.get("examples", {})
        self.examples = {name: each for name, each in examples.items() if probes.get(name, each) != each}

    def _run_cell(self, kernel: Kernel, index: int) -> bool:
        """Returns whether this kernel can go no further."""
        cell, is_new = self.cells[index], index == len(self.outputs)
        request: dict[str, Any] = {"cell": cell.source, "count": index + 1, "is_test": cells.is_test(cell)}
        if (name := self._probe_at(index)) in self.examples:
            request = {"probe": name, "inputs": self.examples[name], "variables": "save"}
        elif name:
            request = {"probe": name, "inputs": dict(self.job.probes[name])}
        self.keeper.begin(index + 1, is_test=cells.is_test(cell))
        reply = self._ask(kernel, index, request, is_shown=is_new and not name)
        if reply.stop is Stop.TIME and self.seconds_left <= 0:
            self._give_up(Stop.NO_TIME_LEFT)
            return True
        if is_new:
            self._settle(index, reply)
        elif reply.is_fatal and reply.stop:
            self._note_stop(index, reply.stop, is_fatal=True)
        # An interrupted answer is run again, for the sake of what it defined before it hung.
        if reply.is_fatal or (reply.stop is Stop.TIME and cells.is_test(cell)):
            self.left_out.add(index)
        return reply.is_fatal

    def _probe_after_last_cell(self, kernel: Kernel) -> None:
        """Saves a second run of the notebook, unless a later cell has changed what a probe sees."""
        self.seconds_left = self.limits.total_seconds
        for index, on_examples in list(self.waiting.items()):
            name = self._probe_at(index)
            request = {"probe": name, "inputs": self.examples[name], "variables": "restore"}
            reply = self._ask(kernel, index, request)
            if not reply.stop and reply.content.get("report") == on_examples.content.get("report"):
                reply = self._probe_privately(kernel, index)
            if reply.is_fatal:
                return

    def _probe_privately(self, kernel: Kernel, index: int) -> Reply:
        name = self._probe_at(index)
        reply = self._ask(kernel, index, {"probe": name, "inputs": dict(self.job.probes[name])})
        self._settle_private(index, reply)
        return reply

    def _ask(self, kernel: Kernel, index: int, request: dict[str, Any], *, is_shown: bool = False) -> Reply:
        request = request | {"input": cells.input_lines(self.cells[index])}
        seconds = min(self.limits.cell_seconds, self.seconds_left)
        started = time.monotonic()
        reply = kernel.ask(request, seconds, self.keeper.add if is_shown else lambda *_: None)
        self.seconds += time.monotonic() - started
        self.seconds_left -= reply.seconds
        return reply

    def _settle_private(self, index: int, reply: Reply) -> None:
        seen, on_examples = self._observation(reply), self._observation(self.waiting.pop(index))
        if reply.stop:
            self._note_stop(index, reply.stop)
        else:
            seen = without_private_text(seen, on_examples)
        self.observations[self._probe_at(index)] = seen

    def _settle(self, index: int, reply: Reply) -> None:
        keeper = self.keeper
        if reply.error and not keeper.has_error:
            keeper.add_error(*reply.error, [": ".join(reply.error)])
        if reply.stop:
            self._note_stop(index, reply.stop, is_fatal=reply.is_fatal)
            if reply.is_fatal or reply.stop is Stop.TIME:
                name, text = reply.stop.error, reply.stop.explain("This cell", self.limits)
                keeper.add_error(name, text, [f"{name}: {text}"])
        elif keeper.is_cut:
            self.notes.append(Note(f"{self._name(index)} has more output than is shown."))
        if (name := self._probe_at(index)) in self.examples and not reply.stop:
            self.waiting[index] = reply
        elif name:
            self.observations[name] = self._observation(reply)
        if isinstance(notes := reply.content.get("notes"), list):
            self.kernel_notes |= dict.fromkeys(_one_line(str(note), 400) for note in notes[:MAX_KERNEL_NOTES])
        self.cells[index].execution_count = index + 1
        self.outputs.append(keeper.finish())

    def _observation(self, reply: Reply) -> Observation:
        if reply.stop:
            hint = reply.stop.explain("Your code", self.limits)
            return Observation(MISTAKE, name=reply.stop.mistake, message=hint)
        seen = Observation.from_json(str(reply.content.get("report")))
        return replace(seen, message=self._hide_paths(seen.message))

    def _note_stop(self, index: int, stop: Stop, *, is_fatal: bool = False) -> None:
        text = stop.explain(self._name(index), self.limits)
        if stop in (Stop.TIME, Stop.NO_TIME_LEFT):
            text += " An instructor can allow more time with `--timeout`."
        if is_fatal and index + 1 < len(self.cells):
            text += " The cells after it were graded without it."
        self.notes.append(Note(text, attention=True))

    def _give_up(self, stop: Stop) -> None:
        first = len(self.outputs)
        if first < len(self.cells):
            text = stop.explain(self._name(first), self.limits)
            self._note_stop(first, stop)
            for name in filter(None, map(self._probe_at, range(first, len(self.cells)))):
                self.observations[name] = Observation(MISTAKE, name=stop.mistake, message=text)
            self._fail_remaining(stop.error, text)

    def _fail_remaining(self, name: str, text: str) -> None:
        error = {"output_type": "error", "ename": name, "evalue": text, "traceback": [f"{name}: {text}"]}
        self.outputs += [[error]] * (len(self.cells) - len(self.outputs))

    def _result(self, fault: str) -> Run:
        for cell, outputs in zip(self.cells, self.outputs, strict=True):
            cell.outputs = nbformat.from_dict(outputs)
        unseen = Observation(FAULT, message=fault or "The notebook has no test cell for this question.")
        observations = {name: self.observations.get(name, unseen) for name in self.job.probes}
        notes = (*map(Note, list(self.kernel_notes)[:MAX_KERNEL_NOTES]), *self.notes)
        return Run(self.notebook, observations, notes, fault, self.seconds)

    def _probe_at(self, index: int) -> str:
        name = cells.grade_id(self.cells[index])
        return name if cells.is_test(self.cells[index]) and name in self.job.probes else ""

    def _name(self, index: int) -> str:
        cell = self.cells[index]
        if cells.is_test(cell):
            return f"The test `{cells.grade_id(cell)}`"
        lines = [line for line in map(str.strip, cell.source.splitlines()) if line]
        first = next((line for line in lines if not line.startswith("#")), lines[0])
        return f"Code cell {index + 1} (`{_one_line(first, 40).replace('`', '')}`)"

    def _hide_paths(self, text: str) -> str:
        for path, short in self.paths.items():
            text = text.replace(path, short)
        return re.sub(r"\.\./\w+/ipykernel_\d+/\d+\.py", "<cell>", text)


def _is_to_run(cell: NotebookNode) -> bool:
    if cell.cell_type != "code":
        return False
    is_skipped = "skip-execution" in cell.metadata.get("tags", [])
    return cells.is_test(cell) or (bool(cell.source.strip()) and not is_skipped)


def _machine_paths(plan: Plan) -> dict[str, str]:
    paths = dict.fromkeys([*site.getsitepackages(), site.getusersitepackages()], "site-packages")
    paths |= {sysconfig.get_path("stdlib"): "python", sys.executable: "python", str(PACKAGE): PACKAGE.name}
    return paths | {str(plan.binclass): "binclass"}


def _one_line(text: str, length: int) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:length])
    return printable + ("…" if len(text) > length else "")
