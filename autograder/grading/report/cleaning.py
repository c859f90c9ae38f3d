"""Untrusted HTML, cut down to markup that can neither run, fetch, nor reach outside its own box."""

import re
from collections import Counter

import nh3
from markupsafe import Markup

MAX_TAGS = 20_000
MAX_DEPTH = 100
MAX_GROWTH = 10
TOO_INTRICATE = Markup("<p><em>This is too large or too deeply nested to show.</em></p>")

PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]*")
TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*)")
NEEDS_NO_END = {"br", "hr", "img", "col", "p", "li", "dd", "dt", "tr", "td", "th"}

MATH_TAGS = {
    *(
        "math",
        "menclose",
        "mfrac",
        "mi",
        "mn",
        "mo",
        "mover",
        "mpadded",
        "mphantom",
        "mroot",
        "mrow",
        "mspace",
    ),
    *("msqrt", "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover"),
}
MATH_ATTRIBUTES = {
    *("accent", "columnalign", "columnspacing", "display", "displaystyle", "fence", "form", "largeop"),
    *("linebreak", "linethickness", "lspace", "mathcolor", "mathvariant", "maxsize", "minsize"),
    *("movablelimits", "notation", "rspace", "scriptlevel", "stretchy", "width"),
}
# None of these takes an address or moves a box.
STYLES = {"background-color", "border-left", "color", "font-style", "font-weight", "padding", "text-align"}


def _allowed_address(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "src":
        return value if PICTURE.fullmatch(value) else None
    if attribute == "href":
        return value if value.startswith(("https://", "http://", "mailto:")) else None
    return value


# With no `id` or `class`, nothing can pass for one of the page's own controls.
CLEANER = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS | MATH_TAGS | {"tfoot"})
    - {"area", "map", "nav", "header", "footer", "article", "aside"},
    clean_content_tags={"script", "style", "svg"},
    attributes={
        "*": {"style"},
        "a": {"href"},
        "img": {"src", "alt", "width"},
        "ol": {"start"},
        **{tag: {"colspan", "rowspan"} for tag in ("td", "th")},
        **dict.fromkeys(MATH_TAGS, MATH_ATTRIBUTES),
    },
    attribute_filter=_allowed_address,
    filter_style_properties=STYLES,
    url_schemes={"data", "http", "https", "mailto"},
)


def clean(html: str) -> Markup:
    if _is_too_large_or_deep(html):
        return TOO_INTRICATE
    cleaned = CLEANER.clean(html.encode(errors="replace").decode())
    # A parser repeats each tag that is left open in every paragraph after it.
    return Markup(cleaned) if len(cleaned) <= MAX_GROWTH * len(html) else TOO_INTRICATE


def _is_too_large_or_deep(html: str) -> bool:
    """Parsing takes time in the square of the depth."""
    if html.count("<") > MAX_TAGS:
        return True
    open_tags, depth = Counter[str](), 0
    for closes, name in TAG.findall(html):
        if name not in NEEDS_NO_END and (not closes or open_tags[name]):
            step = -1 if closes else 1
            open_tags[name] += step
            depth += step
            if depth > MAX_DEPTH:
                return True
    return False
