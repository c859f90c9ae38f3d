"""A question is a probe, which reads the student's answer, and judges, which say what is wrong with it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# ruff: noqa: F401
if TYPE_CHECKING:
    from binclass.checks.answers import (
        WRONG_FORM,
        Answers,
        attempt,
        attempt_on_example,
        labels,
        matrix,
        number,
        probabilities,
        result_of,
        table,
        vector,
    )
    from binclass.checks.comparing import (
        CLOSE,
        ESTIMATE,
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
    from binclass.checks.labelled import (
        by_label,
        columns_of,
        each_labelled,
        labelled_numbers,
        labelled_table,
        one_of,
        table_with,
    )
    from binclass.checks.measures import area_under_roc, count_outcomes
    from binclass.checks.questions import (
        Data,
        Mistake,
        NotAttempted,
        Question,
        Seen,
        Undecided,
        judge,
        mistake_of,
        private_inputs,
        probe,
        raise_unless_charged,
        refuse_if,
    )
    from binclass.checks.solution import matches_solution
    from binclass.checks.steps import ReadyMade
    from binclass.checks.variants import Variant, Variants
    from binclass.checks.visible import visible_checks

# Each name is imported when it is first used, because a command that only reads grades needs no pandas.
_NAMES_BY_MODULE = {
    "answers": "WRONG_FORM Answers attempt attempt_on_example result_of "
    "labels matrix number probabilities table vector",
    "comparing": "CLOSE ESTIMATE RATE ROUNDED Slip Tolerance difference matches require_match",
    "declared": "choice_question function_question table_question value_question "
    "matches_formula matches_reference",
    "judging": "same",
    "labelled": "by_label columns_of each_labelled labelled_numbers labelled_table one_of table_with",
    "measures": "area_under_roc count_outcomes",
    "questions": "Data Mistake NotAttempted Question Seen Undecided judge private_inputs probe "
    "mistake_of raise_unless_charged refuse_if",
    "solution": "matches_solution",
    "steps": "ReadyMade",
    "variants": "Variant Variants",
    "visible": "visible_checks",
}
_HOMES = {name: f"{__name__}.{home}" for home, names in _NAMES_BY_MODULE.items() for name in names.split()}
if not TYPE_CHECKING:  # A type checker reads the imports above.
    __all__ = list(_HOMES)
# Proofs need SymPy too, so these two are not in `__all__`. Import them by name.
_HOMES |= dict.fromkeys(["proof_holds", "proof_question"], "binclass.chains.proofs")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
