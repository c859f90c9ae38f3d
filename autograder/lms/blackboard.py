"""Blackboard: "Assignment File Download". Grades go back by `grades.csv`."""

import re
from dataclasses import replace
from datetime import UTC, datetime, tzinfo

from autograder.core.model import Account
from autograder.lms.class_list import Label, Tops

NAME = "Blackboard"
FILE_NAME = re.compile(
    r"(?P<title_and_user>.+?_.+?)_attempt_(?P<time>[0-9]{4}(?:-[0-9]{2}){5})(?:_(?P<rest>.+)|\.txt)",
    re.DOTALL,
)
RECEIPT = "blackboard-receipt.txt"


def read_labels(tops: Tops) -> dict[str, Label]:
    receipts = {
        name: files[0].text()
        for name, files in tops.items()
        if (match := FILE_NAME.fullmatch(name)) and not match["rest"]
    }
    title = _title(receipts, list(tops))
    labels = {name: label for name in tops if (label := read_label(name, title))}
    said = {(labels[name].account, labels[name].attempt): _receipt(text) for name, text in receipts.items()}
    for name, label in labels.items():
        student, _, date_line = said.get((label.account, label.attempt), ("", "", ""))
        labels[name] = replace(label, account=replace(label.account, name=student), date_line=date_line)
    return labels


def read_label(file_name: str, title: str = "") -> Label | None:
    """A title and a user name may both hold `_`, so only a known title tells where the user name starts."""
    if not (match := FILE_NAME.fullmatch(file_name)):
        return None
    both, time = match["title_and_user"], match["time"]
    user = (
        both.removeprefix(f"{title}_") if title and both.startswith(f"{title}_") else both.rpartition("_")[2]
    )
    account = Account(NAME, user or both, given_id=user or both)
    return Label(account, match["rest"] or RECEIPT, int(time.replace("-", "")), time)


def _title(receipts: dict[str, str], file_names: list[str]) -> str:
    """From a receipt's user name, or else the words with which every file's name starts."""
    for file_name, receipt in receipts.items():
        user, match = _receipt(receipt)[1], FILE_NAME.fullmatch(file_name)
        if user and match and match["title_and_user"].endswith(f"_{user}"):
            return match["title_and_user"].removesuffix(f"_{user}")
    starts = [
        match["title_and_user"].split("_")[:-1] for match in map(FILE_NAME.fullmatch, file_names) if match
    ]
    shared = []
    for parts in zip(*starts, strict=False):
        if len(set(parts)) > 1:
            break
        shared.append(parts[0])
    return "_".join(shared)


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
