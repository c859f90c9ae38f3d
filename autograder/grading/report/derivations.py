"""A chain of steps as rows of HTML, in which a reason moves under its step where there is no room."""

import re
from collections.abc import Callable

from markupsafe import Markup

# As `binclass.algebra` typesets a chain: `start &= step && \quad reason \\[1ex] &= step …`.
CHAIN = re.compile(r"\$\\displaystyle \\begin\{aligned\} (.*?) &= (.*) \\end\{aligned\}\$", re.DOTALL)
NEXT_STEP, REASON = r" \\[1ex] &= ", r" && \quad "
# As `binclass.chains` typesets a student's: `(1) \quad & \phantom{=} start && \quad \\[1ex] (2) \quad & = …`.
NUMBERED = re.compile(
    r"\$\\displaystyle \\begin\{aligned\} (\(1\) \\quad & .*) \\end\{aligned\}\$", re.DOTALL
)
NEXT_LINE = r" \\[1ex] "


def derivation_html(latex: str, typeset: Callable[[str], Markup]) -> Markup | None:
    """None if the TeX is no such chain. `typeset` turns TeX into maths within a line."""
    if chain := NUMBERED.fullmatch(latex):
        rows, steps = [], [line.replace(" & ", " ", 1) for line in chain[1].split(NEXT_LINE)]
    elif chain := CHAIN.fullmatch(latex):
        rows = [Markup('<div class="start">%s</div>') % typeset(rf"\displaystyle {chain[1]}")]
        steps = [f"{{}}= {step}" for step in chain[2].split(NEXT_STEP)]
    else:
        return None
    for step in steps:
        formula, _, reason = step.partition(REASON)
        # The words are taken out of the TeX, so that they can wrap.
        pieces = re.split(r"\\text\{([^{}\\]*)\}", reason)
        if any(piece.count("{") != piece.count("}") for piece in pieces):
            pieces = [reason]
        words = Markup().join(
            piece if place % 2 else typeset(piece) for place, piece in enumerate(pieces) if piece
        )
        row = Markup('<div class="step"><span class="formula">%s</span><span class="reason">%s</span></div>')
        rows.append(row % (typeset(rf"\displaystyle {formula}"), words))
    return Markup('<div class="derivation">%s</div>') % Markup().join(rows)
