"""TeX as MathML, which browsers typeset with no script, font or network."""

import html
import re
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

MAX_TEX_CHARACTERS = 10_000
# A macro can expand without bound.
DEFINES_MACRO = re.compile(r"\\(def|newcommand|newenvironment)(?![a-zA-Z])")
# What MathJax accepts, said in the words that latex2mathml knows.
REWORDINGS = (
    (re.compile(r"\\(begin|end)\{(?:aligned|align|eqnarray\*?)\}"), r"\\\1{align*}"),
    (re.compile(r"\\(begin|end)\{(?:gather\*?|gathered|multline\*?)\}"), r"\\\1{matrix}"),
    (re.compile(r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}"), ""),
    (re.compile(r"\\\\\[[\d.]+[a-z]{2}\]"), r"\\\\"),
    (re.compile(r"\\mathrm\{([A-Za-z]+)\}"), r"\\text{\1}"),
)
SCRIPTED = ("msub", "msup", "msubsup")
TALL = ("mfrac", "mtable", "msqrt", "mroot", "munder", "munderover", "msubsup")
THIN_SPACE = "0.1667em"


@lru_cache(maxsize=4096)
def typeset(tex: str, *, is_block: bool) -> str:
    """TeX that cannot be typeset is shown as it was typed. The result is not yet cleaned."""
    as_typed = f"<code>{html.escape(tex)}</code>"
    if len(tex) > MAX_TEX_CHARACTERS or DEFINES_MACRO.search(tex):
        return as_typed
    for pattern, replacement in REWORDINGS:
        tex = pattern.sub(replacement, tex)
    try:
        formula = convert_to_element(tex, display="block" if is_block else "inline")
        for element in formula.iter():
            element.text = element.text and html.unescape(element.text)
        for element in list(formula.iter()):
            _space_as_tex_does(element)
        return tostring(formula, encoding="unicode", short_empty_elements=False)
    except Exception:  # Its errors for bad TeX share no other base class.
        return as_typed


def _space_as_tex_does(element: Element) -> None:
    """Corrects the places where a browser's MathML would not look like TeX."""
    text = element.text or ""
    if element.tag == "mo" and text in ("/", "|", "‖", "⊤", "."):
        element.attrib.update(lspace="0", rspace="0")
    if element.tag == "mi" and "Γ" <= text <= "Ω" and len(text) == 1:
        element.attrib.setdefault("mathvariant", "normal")
    if element.tag not in ("mrow", "mstyle", "mtd"):
        return
    for index in reversed(range(len(element))):
        child, before = element[index], element[index - 1] if index else None
        # A bracket that may stretch is set loosely, and SymPy lets them all stretch.
        if child.get("fence") == "true" and not any(inner.tag in TALL for inner in element.iter()):
            child.set("stretchy", "false")
        is_first = before is None or (before.tag == "mo" and before.text not in tuple(")]}|‖!"))
        if child.text in ("−", "+") and is_first:
            child.set("form", "prefix")
        if _is_function_name(child):
            after = "".join(element[index + 1].itertext()) if index + 1 < len(element) else "("
            if not after.startswith(("(", "[")):
                element.insert(index + 1, Element("mspace", width=THIN_SPACE))
            if not is_first:
                element.insert(index, Element("mspace", width=THIN_SPACE))


def _is_function_name(element: Element) -> bool:
    name = element[0] if element.tag in SCRIPTED and len(element) else element
    is_name = name.tag in ("mi", "mo") and len(name.text or "") > 1 and (name.text or "").isalpha()
    if is_name and name.tag == "mo":
        name.attrib.update(lspace="0", rspace="0")
    return is_name
