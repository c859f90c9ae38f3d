"""The name and id that a student typed into a notebook."""

import json
import re
from typing import NamedTuple

from autograder.base.names import id_key, squashed

MAX_LENGTH = 100
# A line of a cell, as it stands in the JSON. Read this way, a truncated notebook still has an owner.
LINE = r'{0}(?:(?<="{0})|(?<=\\n{0})) *= *((?:[^"\\]|\\[^n]){{0,1000}})'
NAME_LINE, ID_LINE = re.compile(LINE.format("NAME")), re.compile(LINE.format("STUDENT_ID"))
VALUE = re.compile(r"""(?:""|'')?\s*(?:"([^"]*)"|'(.*?)'(?=\s*(?:#|$))|[“”‘]([^“”’]*)|([^#"']*))""")


class Typed(NamedTuple):
    name: str = ""
    student_id: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return squashed(self.name), id_key(self.student_id)


def typed_in(text: str) -> Typed:
    name, student_id = (
        next(filter(None, map(_value, line.findall(text))), "") for line in (NAME_LINE, ID_LINE)
    )
    return Typed(name, student_id)


def _value(escaped: str) -> str:
    try:
        match = VALUE.match(json.loads(f'"{escaped}"', strict=False))
    except ValueError:
        return ""
    value = "".join(filter(None, match.groups())) if match else ""
    value = "".join(filter(str.isprintable, " ".join(value.split())))[:MAX_LENGTH]
    return (
        value
        if squashed(value) not in ("", "none", "yourname", "yournamehere", "yourid", "yourstudentid")
        else ""
    )
