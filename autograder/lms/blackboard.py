"""Blackboard: "Assignment File Download". Grades go back by `grades.csv`."""

import re
from datetime import UTC, datetime, tzinfo

from autograder.lms.sheets import Label

NAME = "Blackboard"
FILE_NAME = re.compile(
    r"(?P<title_and_user>.+?_.+?)_attempt_(?P<time>[0-9]{4}(?:-[0-9]{2}){5})(?:_(?P<rest>.+)|\.txt)",
    re.DOTALL,
)
RECEIPT = "blackboard-receipt.txt"


def read_label(file_name: str, title: str = "") -> Label | None:
    """A title and a user name may both hold `_`, so only a known title tells where the user name starts."""
    if not (match := FILE_NAME.fullmatch(file_name)):
        return None
    both, time = match["title_and_user"], match["time"]
    user = (
        both.removeprefix(f"{title}_") if title and both.startswith(f"{title}_") else both.rpartition("_")[2]
    )
    return Label(
        NAME, user or both, "", match["rest"] or RECEIPT, order=int(time.replace("-", "")), attempt=time
    )


def read_title(receipts: dict[str, str], file_names: list[str]) -> str:
    """From a receipt's user name, or else the words with which every file's name starts."""
    for file_name, receipt in receipts.items():
        user, match = read_receipt(receipt)[1], FILE_NAME.fullmatch(file_name)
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


def read_receipt(text: str) -> tuple[str, str, str]:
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
