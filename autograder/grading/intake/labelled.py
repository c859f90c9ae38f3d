"""The files and folders in a download that an LMS has labelled with their sender."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.grading.intake.delivery import Delivery, Facts, Sender
from autograder.grading.intake.entries import Entry
from autograder.lms import blackboard, canvas, moodle
from autograder.lms.formats import Label

Groups = Mapping[str, Sequence[Entry]]  # By the first part of their path.


def read_labels(groups: Groups, notebooks: Sequence[str]) -> dict[str, Label]:
    receipts = {
        name: entries[0].text()
        for name, entries in groups.items()
        if (label := blackboard.read_label(name)) and label.rest == blackboard.RECEIPT
    }
    title = blackboard.read_title(receipts, list(groups))
    labels = {
        name: label
        for name in groups
        if (label := moodle.read_label(name) or blackboard.read_label(name, title))
    }
    if (
        len({label.name for label in labels.values()}) == 1
        and len({label.account for label in labels.values()}) > 2
    ):
        labels = {name: replace(label, name="") for name, label in labels.items()}  # Blind, in any language.
    return labels or _canvas_labels(groups, notebooks)


def deliveries(groups: Groups, labels: Mapping[str, Label]) -> list[Delivery]:
    attempts: dict[tuple[str, str, str], list[tuple[Label, Entry]]] = defaultdict(list)
    for name, label in labels.items():
        for entry in groups[name]:
            parts = (label.rest, *entry.parts[1:]) if label.rest else entry.parts[1:] or ("submission",)
            attempts[label.lms, label.account, label.attempt].append((label, replace(entry, parts=parts)))
    return [_delivery(attempts[key]) for key in sorted(attempts)]


def _delivery(files: list[tuple[Label, Entry]]) -> Delivery:
    label = max(files, key=lambda file: (file[1].is_notebook, bool(file[0].prefix)))[0]
    entries = tuple(entry for _, entry in files)
    name = label.name
    facts = Facts(
        order=max((each.order for each, _ in files if each.order), default=None),
        is_late=label.is_late,
        clock=label.attempt,
    )
    if label.lms == moodle.NAME:
        # Moodle's zip dates a file by its upload or by the download. Either way, a later date is later work.
        dated = [
            (entry.uploaded.timestamp(), entry.is_zipped)
            for entry in entries
            if entry.uploaded and entry.is_file
        ]
        order, is_firm = max(dated, default=(None, False))
        facts = replace(facts, order=order, is_order_firm=is_firm)
    for entry in entries:
        if (
            label.lms == blackboard.NAME
            and entry.source.endswith(f"_attempt_{label.attempt}.txt")
            and entry.parts == (blackboard.RECEIPT,)
        ):
            name, _, date_line = blackboard.read_receipt(entry.text())
            facts = replace(facts, date_line=date_line)
    return Delivery(Sender(label.lms, label.account, name, label.account, label.prefix), entries, facts)


def _canvas_labels(groups: Groups, notebooks: Sequence[str]) -> dict[str, Label]:
    """Canvas's names are only words and numbers, so `ada_812345_2_titanic.ipynb` needs ruling out."""
    labels = {
        name: label
        for name in groups
        if (label := canvas.read_label(name))
        and ("." in label.rest or groups[name][0].is_notebook)
        and not (f"{label.order}_{label.rest}".startswith(tuple(notebooks)))
    }
    # An attachment id is one file's. It comes twice only where the members of a group each have a copy.
    uploads = {
        (label.order, label.rest, tuple(entry.checksum for entry in groups[name]))
        for name, label in labels.items()
        if label.order
    }
    accounts = {(label.account, label.name) for label in labels.values()}
    with_notebooks = [name for name, entries in groups.items() if any(entry.is_notebook for entry in entries)]
    is_canvas = (
        len({order for order, _, _ in uploads}) == len(uploads)
        and len(dict(accounts)) == len(accounts)
        and 2 * sum(name in labels for name in with_notebooks) >= len(with_notebooks)
    )
    return labels if is_canvas else {}
