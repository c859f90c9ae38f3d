"""`course publish`: the student edition is put together, verified, and only then written."""

from collections.abc import Mapping
from pathlib import Path

from autograder.core.course import Course
from autograder.publish.checking import require_sound
from autograder.publish.destination import Update, safe_folder
from autograder.publish.edition import edition
from autograder.publish.hub import hub_remarks
from autograder.publish.kit import owner
from autograder.publish.leaks import require_no_leaks
from autograder.publish.material import Material
from autograder.publish.origin import github_origin
from autograder.publish.settings import FILE_NAME, Settings


def publish(course: Course, folder: Path, settings: Settings) -> list[str]:
    """Returns what to tell the instructor."""
    folder, material = safe_folder(course, folder), Material.load(course)
    published = (each for each in material.assignments if each.name not in settings.hold_back)
    warnings = require_sound(course, published, "Nothing was published.")
    files = edition(material, settings)
    update = Update.plan(folder, files)
    others = {str(folder / path): content for path, content in update.others.items()}
    require_no_leaks(files | others, material, settings)
    update.apply()
    written, removed = len(update.to_write), len(update.to_remove)
    return [
        *warnings,
        f"The student edition is in {folder}. Files written: {written}. Removed: {removed}.",
        "Verified: it holds no unreleased solution, rubric, hidden check or student data.",
        f"Held back: {', '.join(settings.hold_back) or 'nothing'}.",
        *_held_back_but_imported(files, settings),
        f"Model answers: {', '.join(settings.solutions) or 'none'}.",
        *(
            f"{path} is your own version, so it was left alone. Delete it to have it updated."
            for path in update.left_alone
        ),
        _next_step(course, settings),
        *hub_remarks(course, folder),
    ]


def _held_back_but_imported(files: Mapping[str, bytes], settings: Settings) -> list[str]:
    return [
        f"Other work imports some of {name}'s visible checks, so those and their hints are in the kit."
        for name in settings.hold_back
        if any(owner(path, [name]) for path in files)
    ]


def _next_step(course: Course, settings: Settings) -> str:
    if not settings.repo:
        return f"It has no Colab links. For those, give --repo OWNER/NAME or set `repo` in {FILE_NAME}."
    if settings.repo.lower() == github_origin(course.root).lower():
        return f"{settings.repo} is the course's own origin, with the solutions. Students need another."
    return f"Push it to {settings.repo} on GitHub, branch {settings.branch}. Colab needs that to be public."
