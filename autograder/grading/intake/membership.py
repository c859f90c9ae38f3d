"""Who is in which group for one assignment. Once work is shared, a later roster does not change with whom."""

from collections.abc import Sequence
from dataclasses import dataclass

from autograder.base.names import listing, squashed
from autograder.core.model import Person
from autograder.lms.roster import ANY_WORK, MAYBE_A_GROUP, Enrolled


@dataclass(frozen=True)
class Group:
    name: str
    members: tuple[Enrolled, ...]
    is_stated: bool = False  # For this assignment.
    is_only_a_label: bool = False  # It may be no group at all, and counts only if work comes under its name.
    has_accounts: bool = False  # The members' accounts are this assignment's.

    @property
    def ids(self) -> set[str]:
        return {member.student_id for member in self.members}


def groups_in(people: Sequence[Person], assignment: str) -> list[Group]:
    """From the column for this assignment, or else from the plain one."""
    enrolled = [person for person in people if isinstance(person, Enrolled)]
    scopes = {scope for person in enrolled for scope, _ in person.groups}
    scope = next((each for each in (squashed(assignment), ANY_WORK) if each in scopes), MAYBE_A_GROUP)
    found: dict[str, tuple[str, list[Enrolled]]] = {}
    for person in enrolled:
        for name in (name for each, name in person.groups if each == scope):
            found.setdefault("".join(name.casefold().split()), (name, []))[1].append(person)
    return [
        Group(name, tuple(members), scope not in (ANY_WORK, MAYBE_A_GROUP), scope == MAYBE_A_GROUP)
        for name, members in found.values()
    ]


def groups_for(people: Sequence[Person], kept: Sequence[Group], assignment: str) -> list[Group]:
    """A column for this assignment comes first, then the groups that it was graded with, then the rest."""
    listed = groups_in(people, assignment)
    groups = [group for group in listed if group.is_stated]
    for layer in (kept, listed):
        names, ids = {squashed(each.name) for each in groups}, {i for each in groups for i in each.ids}
        groups += [each for each in layer if squashed(each.name) not in names and not each.ids & ids]
    return groups


def changed_groups(people: Sequence[Person], kept: Sequence[Group], assignment: str) -> list[str]:
    listed = {squashed(group.name): group.ids for group in groups_in(people, assignment)}
    changed = [
        group.name
        for group in kept
        if not group.has_accounts and listed.get(squashed(group.name), group.ids) != group.ids
    ]
    text = (
        f"The roster now has other members for {listing(changed)}. {assignment} keeps those that it was "
        f"graded with. To change them, give the roster again: course grade {assignment} --roster FILE"
    )
    return [text] if changed else []
