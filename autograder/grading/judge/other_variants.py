"""Answers that are wrong for the student's variant, and right for another."""

from collections.abc import Iterable
from dataclasses import replace

from autograder.core import cells
from autograder.grading.judge.checks import Checks
from autograder.grading.judge.reference import Reference
from autograder.grading.judge.tests import NotebookTests


def fitting_variants(
    own: NotebookTests, variants: Iterable[tuple[Checks, Reference]]
) -> dict[str, tuple[str, ...]]:
    """By variant, the questions that would pass for it. Nothing is run again."""
    others = [(checks, reference) for checks, reference in variants if checks.variant != own.checks.variant]
    if not others or own.run.fault:
        return {}
    tests = filter(own.needs_a_judge, filter(cells.is_test, own.run.notebook.cells))
    failed = {cells.grade_id(cell): cell for cell in tests if own.share_by_judge(cell) < 1}
    found = {}
    for checks, reference in others:
        other = replace(own, checks=checks, reference=reference)
        found[checks.variant] = tuple(
            name
            for name, cell in failed.items()
            # Results on one variant's inputs say nothing about another's.
            if checks.inputs.get(name) == own.checks.inputs.get(name) and other.share_by_judge(cell) == 1
        )
    return {variant: names for variant, names in found.items() if names}
