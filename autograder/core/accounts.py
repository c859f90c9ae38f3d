"""An account: the address of a student or a group in an LMS."""

from dataclasses import dataclass

FOLDER, TYPED, UNSIGNED = "folder", "typed", "unsigned"  # What stands for a system where there is no LMS.


@dataclass(frozen=True)
class Account:
    """Someone as one source knows them. One student may have several accounts, never the reverse."""

    system: str
    id: str
    name: str = ""  # Empty under anonymous marking.
    given_id: str = ""  # The student id to use if the roster has none.
    prefix: str = ""  # What the name of a feedback file must start with. Empty if the download gave none.

    @property
    def key(self) -> str:
        return f"{self.system}:{self.id}"

    @property
    def is_from_lms(self) -> bool:
        return self.system not in (FOLDER, TYPED, UNSIGNED)
