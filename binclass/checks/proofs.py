"""A declared proof: the author gives two ends in SymPy, and the student joins them by a chain."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from binclass.checks.answers import Answers
from binclass.checks.questions import Data, Judge, Mistake, NotAttempted, Question, Seen, declare
from binclass.checks.variants import Variant, Variants

if TYPE_CHECKING:
    from binclass.chains.proofs import Identity

CELL_FAILED = "the chain's cell failed"
# The seeds of the points at which lines are compared.
VISIBLE_SEEDS = (0, 1)
GRADING_SEEDS = (2, 3)


@dataclass(frozen=True, eq=False)
class ProofQuestion(Question):
    make_identity: Callable[[], "Identity"]

    @property
    def identity(self) -> "Identity":
        return self.make_identity()


def proof_question(
    name: str,
    left: Any,
    right: Any,
    title: str = "",
    *,
    variable: str = "",
    hint: str = "",
    revisit: str = "",
    variants: Variants | None = None,
    **notation: Any,
) -> ProofQuestion:
    """Ask for a chain from `left` to `right`, in the notebook's `variable`, which is `name` unless given.

    `notation` takes `where`, `ranges` and the other options of `binclass.chains.declaring.identity`.
    With `variants`, either end and any option may be a function of the student's variant.
    Whether a chain holds can be told without a model answer, so the visible check gives the whole verdict.
    `proof_holds` gives the points.
    """
    # SymPy is slow to import, so only an assignment with a proof does so.
    from binclass.chains.proofs import identity
    from binclass.chains.writing import ChainVariable, as_trees

    variable = variable or name
    followed = ChainVariable(variable)

    def read(answers: Answers) -> Data:
        try:
            lines = getattr(answers, variable)
        except NotAttempted as absent:
            advice = "If you wrote a chain, does its cell run without an error, and say"
            raise NotAttempted(f"{absent} {advice} `{variable} = chain(...)`?") from None
        if error := followed.error_since(lines):
            raise Mistake(
                CELL_FAILED,
                f"It stopped with `{error}`, so `{variable}` still holds an earlier chain. "
                "Correct the cell, and run it again.",
            )
        return {"lines": as_trees(lines, variable)}

    @cache
    def identity_for(variant: Variant | None) -> "Identity":
        parts = {"left": left, "right": right, **notation}
        return identity(
            **{key: each(variant) if inspect.isfunction(each) else each for key, each in parts.items()}
        )

    def make_identity() -> "Identity":
        return identity_for(variants and variants.current)

    make_identity()  # A false identity is refused at once. `course check` tries the other variants.
    question = ProofQuestion(name, title or name, read, dict, (), hint, revisit, make_identity)
    declare(question, _judge(question, VISIBLE_SEEDS, weight=0))
    return question


def proof_holds(*questions: ProofQuestion, seeds: tuple[int, int] = GRADING_SEEDS) -> None:
    """Give these proofs their points. Call it in a homework's hidden module, or beside a lab's questions.

    `seeds` choose two more points at which every step must be true. Take one even and one odd, so that both
    halves of each range are tried.
    """
    declare(*(_judge(question, seeds, weight=1) for question in questions))


def _judge(question: ProofQuestion, seeds: tuple[int, int], *, weight: float) -> Judge:
    from binclass.chains.proofs import verify

    def holds(seen: Seen) -> None:
        verify(question.identity, getattr(seen, "lines", None), seeds)

    return Judge(question, holds, weight)
