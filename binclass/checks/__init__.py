"""A question is a probe, which reads the student's answer, and judges, which say what is wrong with it."""

from binclass.checks.answers import Answers, attempt, labels, matrix, number, probabilities, table, vector
from binclass.checks.comparing import (
    CLOSE,
    RATE,
    ROUNDED,
    Slip,
    Tolerance,
    difference,
    matches,
    require_match,
)
from binclass.checks.declared import (
    choice_question,
    function_question,
    matches_formula,
    matches_reference,
    table_question,
    value_question,
)
from binclass.checks.judging import same
from binclass.checks.proofs import proof_holds, proof_question
from binclass.checks.questions import Mistake, NotAttempted, Seen, judge, private_inputs, probe
from binclass.checks.solution import matches_solution
from binclass.checks.variants import Variant, Variants
from binclass.checks.visible import visible_checks

__all__ = [
    "CLOSE",
    "RATE",
    "ROUNDED",
    "Answers",
    "Mistake",
    "NotAttempted",
    "Seen",
    "Slip",
    "Tolerance",
    "Variant",
    "Variants",
    "attempt",
    "choice_question",
    "difference",
    "function_question",
    "judge",
    "labels",
    "matches",
    "matches_formula",
    "matches_reference",
    "matches_solution",
    "matrix",
    "number",
    "private_inputs",
    "probabilities",
    "probe",
    "proof_holds",
    "proof_question",
    "require_match",
    "same",
    "table",
    "table_question",
    "value_question",
    "vector",
    "visible_checks",
]
