"""A declared proof: the author gives two ends in SymPy, and the student joins them by a chain."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from binclass.checks.answers import Answers
from binclass.checks.questions import Data, Judge, Mistake, NotAttempted, Question, Seen, declare

if TYPE_CHECKING:
    from binclass.chains.proofs import Identity

CELL_FAILED = "the chain's cell failed"
# The seeds of the points at which lines are compared.
VISIBLE_SEEDS = (0, 1)
GRADING_SEEDS = (2, 3)


@dataclass(frozen=True, eq=False)
class ProofQuestion(Question):
    identity: "Identity"


def proof_question(
    name: str,
    left: Any,
    right: Any,
    title: str = "",
    *,
    variable: str = "",
    hint: str = "",
    revisit: str = "",
    **notation: Any,
) -> ProofQuestion:
    """Ask for a chain from `left` to `right`, in the notebook's `variable`, which is `name` unless given.

    `notation` takes `where`, `ranges` and the other options of `binclass.chains.declaring.identity`.
    Whether a chain holds can be told without a model answer, so the visible check gives the whole verdict.
    `proof_holds` gives the points.
    """
    # SymPy is slow to import, so only an assignment with a proof does so.
    from binclass.chains.declaring import identity
    from binclass.chains.failed_cells import ChainVariable
    from binclass.chains.writing import as_trees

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

    question = ProofQuestion(
        name, title or name, read, dict, (), hint, revisit, identity=identity(left, right, **notation)
    )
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
