"""Comparing people's names and ids, and making names that every disk accepts."""

import posixpath
import re
import unicodedata
from collections.abc import Sequence

MAX_NAME_BYTES = 120
FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def words(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", letters))


def squashed(text: str) -> str:
    return "".join(words(text))


def spellings(name: str) -> set[str]:
    """The name with its family name first or last: `Ada Lin`, `Lin, Ada` and Canvas's `linada` share one."""
    parts = words(name)
    return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))}


def may_be_one(downloaded: str, listed: str) -> bool:
    """Whether two names agree. A download may put a group's name first, and either may be hidden."""
    whole = squashed(downloaded)
    return not whole or not listed or any(each in whole or whole in each for each in spellings(listed))


def listing(names: Sequence[str], limit: int = 8) -> str:
    return "; ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def folded(name: str) -> str:
    """Equal for two names that differ only in case or Unicode form, which some disks cannot tell apart."""
    return unicodedata.normalize("NFC", name).casefold()


def id_key(student_id: str) -> str:
    """Equal for one id as people type it and as Excel saves it, without its leading zeros."""
    key = "".join(unicodedata.normalize("NFKC", student_id).casefold().split())
    return key.lstrip("0") or key if key.isdecimal() else key


def safe_name(name: str) -> str:
    """One part of a path. A name that is already safe comes back as it is."""
    name = FORBIDDEN.sub("_", unicodedata.normalize("NFC", name)).strip()
    if WINDOWS_DEVICE.match(name):
        name = f"_{name}"
    if len(name.encode()) > MAX_NAME_BYTES:
        stem, suffix = posixpath.splitext(name)
        name = stem.encode()[: MAX_NAME_BYTES - 40].decode(errors="ignore") + suffix[:10]
    return re.sub(r"[.\s]+$", "", name) or "_"


def safe_id(text: str) -> str:
    """nbgrader finds students' folders by a pattern, which would miss a leading dot or a bracket."""
    return safe_name(re.sub(r"^[.\s]+|[\[\]]", "_", text.strip()))
