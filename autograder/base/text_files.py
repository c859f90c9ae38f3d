"""Files that people save or edit: their bytes as text, and TOML settings with their mistakes named."""

import difflib
import json
import tomllib
from collections.abc import Collection, Hashable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import chardet
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, ValidationInfo, model_validator

from autograder.base.errors import CourseError

MAX_BYTES = 1_000_000


def decoded(content: bytes) -> str:
    return decoded_with_guess(content)[0]


def decoded_with_guess(content: bytes) -> tuple[str, str]:
    """The text, and the name of the code page that was guessed. The name is empty for Unicode."""
    try:
        return content.decode(json.detect_encoding(content)), ""
    except UnicodeDecodeError:
        guess = chardet.detect(content, max_bytes=len(content), prefer_superset=True)["encoding"]
    # A picture or an archive is no text, and has no code page.
    return content.decode(guess or "ascii", errors="replace"), guess or "binary data"


# The TOML files that an instructor edits: read, checked by pydantic, and their mistakes put in sentences.

Shape = TypeVar("Shape")
# By pydantic's type of error. Each completes the sentence "It must be …".
EXPECTED = {
    "float_type": "a number, without quotes",
    "int_type": "a whole number, without quotes",
    "bool_type": "true or false, without quotes",
    "string_type": "text in quotes",
    "list_type": 'a list of names in square brackets, such as ["hw8"]',
    "dict_type": "a table, which starts with its name in square brackets",
    "model_type": "a table, which starts with its name in square brackets",
    "greater_than": "a number above {gt:,g}",
    "greater_than_equal": "a number from {ge:,g} up",
    "less_than_equal": "a number up to {le:,g}",
}


class Table(BaseModel):
    """A table of a settings file. No value is converted to another type, and an unknown key is an error."""

    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _has_only_known_keys(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, dict):
            cls.check_keys(given, info.context)
        return given

    @classmethod
    def check_keys(cls, given: dict[str, Any], context: Any) -> None:
        check_names(given, [each.alias or name for name, each in cls.model_fields.items()], "a setting")


def read_settings(path: Path, shape: type[Shape], context: Any = None) -> Shape:
    """`shape` is a `Table`, or a type made of tables. A file that does not exist counts as empty."""
    text = settings_text(path)
    try:
        return parse_settings(text, shape, context)
    except CourseError as error:
        raise CourseError(f"{path}: {error}") from None


def settings_text(path: Path, limit: int = MAX_BYTES) -> str:
    try:
        if path.stat().st_size > limit:
            raise CourseError(f"{path}: It is larger than {limit:,} bytes.")
        return decoded(path.read_bytes())
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise CourseError(f"{path} cannot be read: {error.strerror}.") from None


def parse_settings(text: str, shape: type[Shape], context: Any = None) -> Shape:
    """Validators find `context` in their `info`. The text of their `ValueError` is shown as a sentence."""
    try:
        document = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " "))
        return _validator(cast(Hashable, shape)).validate_python(document, context=context)
    except tomllib.TOMLDecodeError as error:
        raise CourseError(f'{error}. Names and dates go in straight quotes: "2026-12-01 23:59".') from None
    except RecursionError:
        raise CourseError("It is nested too deeply.") from None
    except ValidationError as error:
        sentences = dict.fromkeys(map(_sentence, error.errors()))
        raise CourseError(" ".join(list(sentences)[:3])) from None


def check_names(given: Iterable[str], known: Collection[str], kind: str) -> None:
    """Raises a `ValueError` that suggests the nearest known name."""
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name.lower(), known, n=1)
            advice = f"Write `{close[0]}` if you meant that" if close else f"Choose from: {', '.join(known)}"
            raise ValueError(f"`{name}` is not {kind}. {advice}")


@cache
def _validator(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def _sentence(error: Any) -> str:
    place, kind, details = error["loc"], error["type"], error.get("ctx", {})
    if kind == "value_error":
        is_table = isinstance(error["input"], dict)
        return f"{_under(place if is_table else place[:-1])}{str(details['error']).removesuffix('.')}."
    if kind == "missing":
        return f"{_table_name(place[:-1]) or 'The file'} has no `{place[-1]}`."
    last = max(index for index, part in enumerate(place) if isinstance(part, str))
    subject = f"`{place[last]}`" if last == len(place) - 1 else f"each item of `{place[last]}`"
    expected = f"must be {EXPECTED[kind].format(**details)}" if kind in EXPECTED else error["msg"]
    expected = expected.replace("Input should", "must")
    return f"{_under(place[:last])}{subject} {expected}. It is {error['input']!r:.60}."


def _under(place: tuple[str | int, ...]) -> str:
    return f"Under {_table_name(place)}, " if place else ""


def _table_name(place: tuple[str | int, ...]) -> str:
    name = ".".join(part for part in place if isinstance(part, str))
    numbers = [part + 1 for part in place if isinstance(part, int)]
    return f"[[{name}]] number {numbers[-1]}" if numbers else name and f"[{name}]"
