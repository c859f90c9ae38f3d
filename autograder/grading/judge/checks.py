"""An assignment's questions, with their public and hidden judges."""

import _thread
import ast
import difflib
import importlib.util
import inspect
import marshal
import re
import signal
import sys
import threading
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from pathlib import Path
from types import ModuleType

from nbformat import NotebookNode

from autograder import assignments
from autograder.base.errors import CourseError
from autograder.base.files import digest
from autograder.base.startup import require_current_library
from autograder.core import cells
from autograder.core.code import nodes_in, statements
from autograder.core.variants import VariantList
from binclass.checks.judging import SEEN, Observation, Outcome, Verdict, as_plain, decide
from binclass.checks.questions import Catalogue, Data, Judge, catalogue
from binclass.checks.variants import Variants
from binclass.checks.visible import VERDICT_WORDS

JUDGE_SECONDS = 120
# Later formats mark an object that occurs twice, so equal values could give different bytes.
MARSHAL_FORMAT = 2


@dataclass(frozen=True)
class Checks:
    catalogue: Catalogue
    assignment: str
    modules: tuple[ModuleType, ...] = ()  # Those that were searched, with their submodules.
    variants: Variants | None = None
    variant: str = ""  # The one that these checks are for.
    _verdicts: dict[str, Verdict] = field(default_factory=dict)  # By a digest of all that the judges saw.

    @classmethod
    def load(cls, root: Path, assignment: str) -> "Checks":
        """The checks in this course's folder. An ordinary nbgrader assignment has none."""
        require_current_library(root)
        if not (assignment.isidentifier() and (root / "binclass" / "assignments").is_dir()):
            return cls(Catalogue(), assignment)
        # The course's own judges come before those of an installed package.
        assignments.__path__[:] = [str(root / "autograder" / "assignments")]
        names = [f"{package}.assignments.{assignment}" for package in ("binclass", "autograder")]
        try:
            found = catalogue(*map(importlib.import_module, filter(importlib.util.find_spec, names)))
        except Exception as error:
            raise CourseError(f"The checks of {assignment} do not load: {_located(error, root)}") from error
        prefixes = tuple(f"{name}." for name in names)
        modules = tuple(each for name, each in sys.modules.copy().items() if f"{name}.".startswith(prefixes))
        values = (value for module in modules for value in vars(module).values())
        variants = next((value for value in values if isinstance(value, Variants)), None)
        return cls(found, assignment, modules, variants)

    @cached_property
    def variant_list(self) -> VariantList:
        if self.variants is None:
            return VariantList()
        return VariantList(self.variants.assignment, tuple(each.name for each in self.variants))

    @cached_property
    def by_variant(self) -> dict[str, "Checks"]:
        """The checks for each variant. An assignment with no variants has only those for ""."""
        return {name: replace(self, variant=name) for name in self.variant_list.names} or {"": self}

    def judging(self) -> AbstractContextManager[None]:
        """In the block, the author's code reads this variant as `variants.current`."""
        return self.variants.judging(self.variant) if self.variants and self.variant else nullcontext()

    @property
    def titles(self) -> dict[str, str]:
        return {name: question.title for name, question in self.catalogue.questions.items()}

    @cached_property
    def inputs(self) -> dict[str, Data]:
        """What each probe is given when grading."""
        private, inputs = self.catalogue.private, {}
        for name, question in self.catalogue.questions.items():
            try:
                with self.judging():
                    inputs[name] = as_plain(private[name].make() if name in private else question.examples())
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise CourseError(f"The inputs of the question {name} cannot be made: {cause}") from error
        return inputs

    def why_unjudged(self, name: str) -> str:
        """Empty if this question has a judge that can give it points."""
        if any(judge.weight for judge in self.catalogue.judges_of(name)):
            return ""
        return f"It has no judge that gives points. Write one in autograder/assignments/{self.assignment}."

    def why_unknown(self, name: str) -> str:
        """Why no question has this name, as the end of a sentence."""
        place = f"binclass/assignments/{self.assignment}"
        if not self.assignment.isidentifier():
            return (
                f"no module can be named after the folder {self.assignment}. Give the folder and its "
                "modules one name, of letters, digits and underscores."
            )
        if not self.catalogue.questions:
            return f"there are no questions in {place}. The folder and its modules need the same name."
        close = difflib.get_close_matches(name, self.catalogue.questions, n=1)
        guess = "".join(f" Did you mean `{each}`?" for each in close)
        return f"{place} has no question named `{name}`, which is the cell's id.{guess}"

    def verdict(
        self, name: str, observations: Mapping[str, Observation], reference: Mapping[str, Observation]
    ) -> Verdict:
        if cause := self.why_unjudged(name):
            return Verdict(Outcome.FAULT, message=cause)
        if name not in reference or reference[name].kind != SEEN:
            return Verdict(Outcome.FAULT, message="Its probe fails on the reference solution.")
        verdict = self._decide(name, observations, reference[name].data)
        if observations is reference:
            return verdict
        if _is_error(verdict) and self.catalogue.private:
            # An error's text may quote what the student's code returned, and so the private inputs.
            return Verdict(Outcome.FAULT, message=verdict.message.partition(":")[0])
        if verdict.findings and self._decide(name, reference, reference[name].data).outcome != Outcome.PASSED:
            return Verdict(Outcome.FAULT, message="The reference solution does not pass this check either.")
        return verdict

    def traceback_of(self, name: str, reference: Mapping[str, Observation]) -> str:
        """Where a judge of this question crashes on the reference solution, for its author."""
        crashes = []

        def watched(judge: Judge) -> Judge:
            @wraps(judge.decide)
            def ask(**given: object) -> None:
                try:
                    judge.decide(**given)
                except Exception as error:
                    frames = traceback.format_tb(error.__traceback__)[1:]
                    crashes.append("".join([*frames[:3], *traceback.format_exception_only(error)]))
                    raise

            return replace(judge, decide=ask)

        judges = list(map(watched, self.catalogue.judges_of(name)))
        with time_limit(), self.judging():
            decide(self.catalogue.questions[name], judges, reference, self.inputs[name], reference[name].data)
        return "".join(crashes[-1:])

    def probes_in(self, notebook: NotebookNode) -> dict[str, Data]:
        names = (cells.grade_id(cell) for cell in notebook.cells if cells.is_test(cell))
        return {name: self.inputs[name] for name in names if name in self.inputs}

    def _decide(self, name: str, observations: Mapping[str, Observation], reference: Data) -> Verdict:
        question, judges = self.catalogue.questions[name], self.catalogue.judges_of(name)
        if not any("earlier" in inspect.signature(judge.decide).parameters for judge in judges):
            needed = {name, *(each.name for each in question.after)}
            observations = {other: seen for other, seen in observations.items() if other in needed}
        given = [{other: vars(seen) for other, seen in observations.items()}, self.inputs[name], reference]
        key = digest([name, self.variant, marshal.dumps(given, MARSHAL_FORMAT)])
        if key not in self._verdicts or _is_error(self._verdicts[key]):  # It may not recur.
            with time_limit(), self.judging():
                self._verdicts[key] = decide(question, judges, observations, self.inputs[name], reference)
        return self._verdicts[key]


def _is_error(verdict: Verdict) -> bool:
    """A fault that has findings is a judge's doubt instead."""
    return verdict.outcome == Outcome.FAULT and not verdict.findings


@contextmanager
def time_limit() -> Iterator[None]:
    """Stops a judge that a student's data has sent into a long computation. Judges run in the main thread."""

    def stop(*_: object) -> None:
        raise TimeoutError(f"judging took over {JUDGE_SECONDS} seconds")

    with ExitStack() as stack:
        if threading.current_thread() is not threading.main_thread():
            pass  # Only a script of the user's own comes here, and Python lets no signal reach it.
        elif hasattr(signal, "setitimer"):
            stack.callback(signal.signal, signal.SIGPROF, signal.signal(signal.SIGPROF, stop))
            stack.callback(signal.setitimer, signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_PROF, JUDGE_SECONDS)
        else:  # Windows has no timer of CPU time.
            stack.callback(signal.signal, signal.SIGABRT, signal.signal(signal.SIGABRT, stop))
            timer = threading.Timer(JUDGE_SECONDS, _thread.interrupt_main, [signal.SIGABRT])
            stack.callback(timer.cancel)
            timer.start()
        yield


def _located(error: Exception, root: Path) -> str:
    """The error, with the last line of the course's own checks that led to it, and any remedy."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    paths = ((Path(frame.filename), frame.lineno) for frame in frames)
    places = (
        f" ({path.relative_to(root).as_posix()}, line {line})"
        for path, line in paths
        if path.is_relative_to(root) and "assignments" in path.relative_to(root).parts
    )
    text = f"{type(error).__name__}: {error}{next(places, '')}."
    if isinstance(error, ImportError) and str(error.name).startswith(("binclass.checks", "binclass.chains")):
        text += " If `course upgrade` kept this assignment, run it again: it says what to do."
    return text


# Which test cells call the kit, and whether a judge is tied to each of them.

CHECKS = ("check", "check_all")
MATCHES_SOLUTION = "matches_solution"
HARMLESS_CALLS = ("check", "hint", "print", "display")
CARD = re.compile(rf". .*: (?:{'|'.join(VERDICT_WORDS)})$", re.MULTILINE)


def untied_tests(notebook: NotebookNode, checks: Checks) -> dict[str, str]:
    """By grade id, why each of these test cells of the instructor's notebook cannot be judged."""
    imported, tests = _names_from_kit(notebook), filter(cells.is_test, notebook.cells)
    causes = {cells.grade_id(cell): _cause(cell, imported, checks) for cell in tests}
    return {name: cause for name, cause in causes.items() if cause}


def compares_values(cell: NotebookNode) -> bool:
    return MATCHES_SOLUTION in map(_called_name, _calls(cell))


def compared_names(cell: NotebookNode, answers: Collection[str]) -> Iterator[str]:
    """For each statement that calls `matches_solution`, the answer that it compares, or ""."""
    for statement in statements(cell.source) or ():
        match statement:
            case ast.Expr(
                ast.Call(args=[ast.Name(name) | ast.Call(ast.Name(name)) as first, *_]) as call
            ) if _called_name(call) == MATCHES_SOLUTION and name in answers:
                yield name if isinstance(first, ast.Name) else f"{name}(...)"
            case _ if MATCHES_SOLUTION in map(_called_name, ast.walk(statement)):
                yield ""


def checked_names(cell: NotebookNode) -> set[str]:
    return {_first_text(call) or "" for call in _calls(cell) if _called_name(call) == "check"}


def shown_verdicts(cell: NotebookNode) -> list[str]:
    """The text of each card that a visible check has shown under this cell."""
    shown = (output.get("data", {}) for output in cell.get("outputs", ()))
    texts = (data.get("text/plain", "") for data in shown if "border-left" in data.get("text/html", ""))
    return list(filter(CARD.match, texts))


def _cause(cell: NotebookNode, imported: dict[str, str], checks: Checks) -> str:
    name = cells.grade_id(cell)
    if name in checks.catalogue.questions:
        return _cause_in_probed_cell(cell, imported) or checks.why_unjudged(name)
    for call in _calls(cell):
        is_from_kit = ast.unparse(call.func).partition(".")[0] in imported
        if is_from_kit and _called_name(call, imported) in CHECKS:
            asked = _first_text(call)
            if asked in checks.catalogue.questions:
                return f"The cell calls `{ast.unparse(call)}`, but its id is `{name}`. Make its id `{asked}`."
            return f"The cell calls `{ast.unparse(call)}`, but {checks.why_unknown(name)}"
    return ""


def _cause_in_probed_cell(cell: NotebookNode, imported: dict[str, str]) -> str:
    """The probe runs in this cell's place, so any other test in it would never run."""
    name = cells.grade_id(cell)
    for statement in statements(cell.source) or ():
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case ast.Expr(ast.Call() as call) if _called_name(call, imported) in HARMLESS_CALLS:
                if _called_name(call, imported) == "check" and _first_text(call) not in (name, None):
                    return f"The cell calls `{ast.unparse(call)}`, but its id is `{name}`. They must agree."
            case _:
                return (
                    f"The question `{name}` is checked in this cell's place, so "
                    f"`{ast.unparse(statement):.60}` would never run. Move it to a test cell with another id."
                )
    return ""


def _names_from_kit(notebook: NotebookNode) -> dict[str, str]:
    """What the notebook imports from the kit: each name as it is used, with its name in the kit."""
    names: dict[str, str] = {}
    code = (cell.source for cell in notebook.cells if cell.cell_type == "code" and "binclass" in cell.source)
    for node in (node for source in code for node in nodes_in(source)):
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "binclass":
            names |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.Import):
            ours = (alias for alias in node.names if alias.name.partition(".")[0] == "binclass")
            names |= {alias.asname or "binclass": alias.name for alias in ours}
    return names | ({name: name for name in (*CHECKS, MATCHES_SOLUTION)} if "*" in names else {})


def _calls(cell: NotebookNode) -> Iterator[ast.Call]:
    return (node for node in nodes_in(cell.source) if isinstance(node, ast.Call))


def _called_name(node: ast.AST, imported: dict[str, str] | None = None) -> str:
    match node:
        case ast.Call(ast.Name(name)):
            return (imported or {}).get(name, name)
        case ast.Call(ast.Attribute(attr=name)):
            return name
    return ""


def _first_text(call: ast.Call) -> str | None:
    match [*call.args, *(keyword.value for keyword in call.keywords)]:
        case [ast.Constant(str(text)), *_]:
            return text
    return None
