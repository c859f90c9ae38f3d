"""Blackboard: "Assignment File Download". Grades go back by `grades.csv`."""

import re
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from itertools import takewhile

from autograder.core.model import Account
from autograder.lms.interface import Label, Tops

NAME = "Blackboard"
FILE_NAME = re.compile(
    r"(?P<title_and_user>.+?_.+?)_attempt_(?P<time>[0-9]{4}(?:-[0-9]{2}){5})(?:_(?P<rest>.+)|\.txt)",
    re.DOTALL,
)
RECEIPT = "blackboard-receipt.txt"


def read_labels(tops: Tops) -> dict[str, Label]:
    named = {name: match for name in tops if (match := FILE_NAME.fullmatch(name))}
    receipts = {name: _receipt(tops[name][0].text()) for name, match in named.items() if not match["rest"]}
    title = _title({name: match["title_and_user"] for name, match in named.items()}, receipts)
    labels = {name: label for name in named if (label := read_label(name, title))}
    said = {(labels[name].account, labels[name].attempt): each for name, each in receipts.items()}
    for name, label in labels.items():
        student, _, date_line = said.get((label.account, label.attempt), ("", "", ""))
        labels[name] = replace(label, account=replace(label.account, name=student), date_line=date_line)
    return labels


def read_label(file_name: str, title: str = "") -> Label | None:
    """A title and a user name may both hold `_`, so only a known title tells where the user name starts."""
    if not (match := FILE_NAME.fullmatch(file_name)):
        return None
    both, time = match["title_and_user"], match["time"]
    is_titled = title and both.startswith(f"{title}_")
    user = (both.removeprefix(f"{title}_") if is_titled else both.rpartition("_")[2]) or both
    account = Account(NAME, user, given_id=user)
    return Label(account, match["rest"] or RECEIPT, int(time.replace("-", "")), time)


def _title(starts: dict[str, str], receipts: dict[str, tuple[str, str, str]]) -> str:
    """From a receipt's user name, or else the words with which every file's name starts."""
    for name, (_, user, _) in receipts.items():
        if user and starts[name].endswith(f"_{user}"):
            return starts[name].removesuffix(f"_{user}")
    words = zip(*(each.split("_")[:-1] for each in starts.values()), strict=False)
    return "_".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, words))


def _receipt(text: str) -> tuple[str, str, str]:
    """The student's name, their user name, and the line with the date, in whatever language."""
    first, *others = text.strip().splitlines()[:3] or [""]
    who = re.fullmatch(r"[^:：]*[:：](.*)\(([^()]+)\)\s*", first)
    return (who[1].strip() if who else "", who[2] if who else "", others[1] if len(others) > 1 else "")


def submitted_at(attempt: str, date_line: str, zone: tzinfo) -> datetime | None:
    """File names give the server's clock without its zone. The receipt must show `zone`, or UTC."""
    clock = re.search(r"\b([0-9]{1,2})\D([0-9]{2})\D([0-9]{2})(?![0-9])(?!.*[0-9]{2}:[0-9]{2})", date_line)
    try:
        local = datetime.strptime(attempt, "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        return None
    if not clock or (int(clock[1]) % 12, int(clock[2])) != (local.hour % 12, local.minute):
        return None
    shown = set(re.findall(r"[A-Z]{3,5}(?![+-])|[+-][0-9]{2}\b", date_line))
    if local.replace(tzinfo=zone).tzname() in shown:
        return local.replace(tzinfo=zone)
    return local.replace(tzinfo=UTC) if shown & {"UTC", "GMT"} else None
