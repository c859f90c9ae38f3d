"""Bytes from someone else's computer, as text."""

import logging

from bs4 import UnicodeDammit

# It would warn on the terminal about every binary file that is named like a text.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)

# The strictest first: a list of names is too little text for a guess by statistics.
ENCODINGS = ["utf-8", "gb2312", "cp950", "cp1252"]


def decoded(content: bytes) -> str:
    return (content and UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup) or ""
