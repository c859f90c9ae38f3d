"""Bytes from someone else's computer, as text."""

import json
import re

import chardet

# Unicode, and the code pages of Windows for Western European, Chinese, Japanese, Korean and Cyrillic text.
ENCODINGS = ["utf-8", "cp1252", "big5hkscs", "gb18030", "cp932", "cp949", "cp1251"]
FAMILIAR_NAMES = {
    "cp1252": "Windows-1252",
    "big5hkscs": "Big5",
    "gb18030": "GBK",
    "cp932": "Shift JIS",
    "cp949": "EUC-KR",
    "cp1251": "Windows-1251",
}


def decoded(content: bytes) -> str:
    return decoded_with_guess(content)[0]


def decoded_with_guess(content: bytes) -> tuple[str, str]:
    """The text, and the name of the code page that was guessed. The name is empty for Unicode."""
    try:
        return content.decode(json.detect_encoding(content)), ""
    except UnicodeDecodeError:
        # Ids, addresses and a notebook's pictures are ASCII, and say nothing about the encoding.
        sample = b"\n".join(word for word in re.split(rb'[\s,;"]+', content) if not word.isascii())
        guess = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)["encoding"] or "utf-8"
        return content.decode(guess, errors="replace"), FAMILIAR_NAMES.get(guess, "UTF-8")
