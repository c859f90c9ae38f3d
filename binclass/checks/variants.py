"""Personal variants: one handout, and for each student a task that their id selects."""

import hashlib
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from IPython.display import display

from binclass.checks.visible import ORANGE, show_card

SET_BY_GRADER = "COURSE_VARIANT"
NAME = re.compile(r"\w[\w-]*")
BETWEEN_IDS = re.compile(r"[,;&+、]| and ")  # Not a slash, which many ids hold.
NO_ID = (
    "Type your student id between the quotes of `STUDENT_ID` above. Then run the notebook again from that "
    "cell. Your id selects your task, so do this before you start."
)
MODEL_ANSWERS = (
    "**The outputs in these model answers are for the variant `{}`.** The code and the written answers cover "
    "every variant. For the outputs of yours, type your id in `STUDENT_ID` above, and run the notebook."
)


class Variant:
    """`task` is Markdown, for the student to read. Each other keyword becomes an attribute."""

    def __init__(self, name: str, task: str, **details: Any) -> None:
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise ValueError(f"A variant's name is made of letters, digits, _ and -, unlike {name!r}.")
        self.name, self.task = name, task
        vars(self).update(details)

    def __getattr__(self, detail: str) -> Any:
        raise AttributeError(f"This variant has no `{detail}`. It has: {', '.join(vars(self))}.")

    def __repr__(self) -> str:
        return f"Variant({self.name!r})"


class Variants:
    """An assignment's variants. Its module holds them in a variable called `variants`."""

    def __init__(self, module: str, variants: Iterable[Variant]) -> None:
        self.assignment = module.removeprefix("binclass.assignments.").partition(".")[0]
        listed = list(variants)
        self._by_name = {each.name: each for each in listed}
        if len(listed) < 2 or len(self._by_name) < len(listed):
            raise ValueError("List two or more variants, each with a name of its own.")
        self._shown, self._has_no_id = listed[0], False
        self._judged: ContextVar[str] = ContextVar("variant", default="")

    def __iter__(self) -> Iterator[Variant]:
        return iter(self._by_name.values())

    def __getitem__(self, name: str) -> Variant:
        if name not in self._by_name:
            raise KeyError(f"No variant is named {name!r}. Try {', '.join(self._by_name)}.")
        return self._by_name[name]

    @property
    def current(self) -> Variant:
        """The variant that is being judged, or else the notebook's. Read it inside a function."""
        name = self._judged.get() or os.environ.get(SET_BY_GRADER)
        return self[name] if name else self._shown

    def mine(self, name: str = "") -> Variant:
        """Show the task for the notebook's `STUDENT_ID`, and return its variant. An author may name one.

        With no id it says so, and returns the first variant so that the given cells run.
        """
        name = os.environ.get(SET_BY_GRADER) or name or self._selected_in(sys._getframe(1).f_globals)
        if name:
            return self._show(self[name], f"**Your variant is `{name}`.**")
        self._shown, self._has_no_id = next(iter(self)), True
        show_card("You have no task yet", [NO_ID], ORANGE)
        return self._shown

    def for_model_answers(self) -> Variant:
        """Takes the place of `mine` in published model answers, which are read with no id."""
        variant = self[self._selected_in(sys._getframe(1).f_globals) or next(iter(self)).name]
        return self._show(variant, MODEL_ANSWERS.format(variant.name))

    def warn_of_no_id(self) -> None:
        """Above a check's verdict, say if it is for a task that no id has selected."""
        if self._has_no_id:
            heading = f"You have no task yet, so this check is for the variant `{self._shown.name}`"
            show_card(heading, [f"That may not be yours. {NO_ID}"], ORANGE)

    @contextmanager
    def judging(self, name: str) -> Iterator[None]:
        """In the block, this variant is the current one."""
        token = self._judged.set(name)
        try:
            yield
        finally:
            self._judged.reset(token)

    def _selected_in(self, namespace: dict[str, Any]) -> str:
        return variant_of(self.assignment, self._by_name, namespace.get("STUDENT_ID"))

    def _show(self, variant: Variant, heading: str) -> Variant:
        self._shown, self._has_no_id = variant, False
        text = f"{heading}\n\n{variant.task}"
        display({"text/markdown": text, "text/plain": text}, raw=True)
        return variant


def variant_of(assignment: str, names: Iterable[str], student_id: object) -> str:
    """The name that this id selects, or "" if there is no id. Of several ids, the first counts.

    Each name draws a number and the highest wins, so the order of the list does not matter, and a new
    variant moves only the students that it takes. Handouts rely on this rule: never change it.
    """
    typed = unicodedata.normalize("NFKC", "" if student_id is None else str(student_id)).casefold()
    key = "".join(filter(str.isalnum, BETWEEN_IDS.split(typed)[0]))
    if not key:
        return ""
    seed = f"{assignment}\n{key.lstrip('0')}\n"
    return max(names, key=lambda name: hashlib.sha256(f"{seed}{name}".encode()).digest())
