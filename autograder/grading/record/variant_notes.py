"""Why work on a personal variant needs attention. A new roster changes these notes with no regrade."""

from collections.abc import Collection, Iterator

from autograder.core.model import Note
from autograder.core.variants import VariantList
from autograder.grading.record.records import StudentRecord
from autograder.lms import canvas, moodle


def variant_notes(
    student_id: str, record: StudentRecord, variants: VariantList, roster_ids: Collection[str]
) -> Iterator[Note]:
    known = [member.student_id for member in record.group] or [student_id]
    # With no roster, these systems give only a number of their own, which no student would type.
    is_known = (
        record.group or student_id in roster_ids or record.origin.get("lms") not in (canvas.NAME, moodle.NAME)
    )
    own = {each: variants.of(each) for each in known}
    used = dict.fromkeys(filter(None, (each.variant for each in record.notebooks.values())))
    for variant in used if is_known and all(own.values()) else ():
        if variant not in own.values():
            theirs = " and ".join(f"{each} selects `{name}`" for each, name in own.items())
            text = f"Graded on the variant `{variant}`, which the typed id selects, but {theirs}."
            yield Note(
                f"{text} The id may be mistyped, or the work may be another student's.", attention=True
            )
    for notebook in record.notebooks.values():
        if fitting := notebook.fits_variants:
            other = max(fitting, key=lambda name: len(fitting[name]))
            questions = ", ".join(fitting[other])
            text = f"Wrong for the variant `{notebook.variant}`, but right for `{other}`: {questions}."
            cause = "The id may have been changed after the work was done, or the answers may be copied."
            yield Note(f"{text} {cause}", attention=True)
