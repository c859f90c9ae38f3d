"""What is believed of a probe that has handed private inputs to a student's code.

That code can put the inputs into any text. So the words for the student come from a run on the
public examples, or from here.
"""

import builtins
import re
from dataclasses import replace

from binclass.checks.answers import RAISED, WRONG_FORM
from binclass.checks.observing import FAULT, MISTAKE, SEEN, Observation

# The key in an observation's data under which the original words are kept, for the instructor alone.
WITHHELD = "withheld"
ADVICE = "Does it work for inputs of other sizes and values?"


def without_private_text(seen: Observation, on_examples: Observation) -> Observation:
    if seen.kind == SEEN:
        return Observation(SEEN, seen.data)
    safe = on_examples if on_examples.kind == seen.kind else _in_our_words(seen)
    return replace(safe, data={WITHHELD: seen.message})


def _in_our_words(seen: Observation) -> Observation:
    error = next((word for word in re.findall(r"\w+", seen.message) if _is_builtin_error(word)), "")
    raised = f"raised `{error}`" if error else "raised an error"
    if seen.kind == FAULT:
        return Observation(FAULT, message=f"The probe {raised} on the grader's own inputs.")
    if seen.name == RAISED:
        name, event = RAISED, raised
    else:
        name, event = WRONG_FORM, "gave no answer of the right form"
    return Observation(MISTAKE, name=name, message=f"On the grader's own inputs, your code {event}. {ADVICE}")


def _is_builtin_error(name: str) -> bool:
    value = getattr(builtins, name, None)
    return isinstance(value, type) and issubclass(value, BaseException)
