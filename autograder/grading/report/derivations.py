"""A chain of steps as rows of HTML, in which a reason moves under its step where there is no room."""

import re
from collections.abc import Callable

from markupsafe import Markup

# As `binclass.algebra` typesets a chain: `start &= step && \quad reason \\[1ex] &= step …`.
CHAIN = re.compile(r"\$\\displaystyle \\begin\{aligned\} (.*?) &= (.*) \\end\{aligned\}\$", re.DOTALL)
NEXT_STEP, REASON = r" \\[1ex] &= ", r" && \quad "


def derivation_html(latex: str, typeset: Callable[[str], Markup]) -> Markup | None:
    """None if the TeX is no such chain. `typeset` turns TeX into maths within a line."""
    if not (chain := CHAIN.fullmatch(latex)):
        return None
    rows = [Markup('<div class="start">%s</div>') % typeset(rf"\displaystyle {chain[1]}")]
    for step in chain[2].split(NEXT_STEP):
        formula, _, reason = step.partition(REASON)
        # The words are taken out of the TeX, so that they can wrap.
        pieces = re.split(r"\\text\{([^{}\\]*)\}", reason)
        if any(piece.count("{") != piece.count("}") for piece in pieces):
            pieces = [reason]
        words = Markup().join(
            piece if place % 2 else typeset(piece) for place, piece in enumerate(pieces) if piece
        )
        row = Markup('<div class="step"><span class="formula">%s</span><span class="reason">%s</span></div>')
        rows.append(row % (typeset(rf"\displaystyle {{}}= {formula}"), words))
    return Markup('<div class="derivation">%s</div>') % Markup().join(rows)
