"""What a student would see for each declared slip, worked out by the real judges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from autograder.core import cells
from autograder.core.outline import question_titles
from autograder.grading.judge.values import judge_value, why_unusable
from autograder.publish.checking.problems import Problem, place_of
from autograder.publish.checking.trial import Trial
from binclass.checks.cards import explain
from binclass.checks.judging import Outcome, Verdict
from binclass.checks.observing import SEEN, Observation, as_plain


@dataclass(frozen=True)
class SlipPreview:
    trial: Trial
    test: str
    slip: str
    verdict: Verdict

    def __str__(self) -> str:
        title = question_titles(self.trial.template.released).get(self.test, self.test)
        most = cells.points(self.trial.tests[self.test])
        seen = " ".join(explain(self.verdict).splitlines()) or "Passed."
        sections = "".join(f" See {each.revisit}." for each in self.verdict.findings[:1] if each.revisit)
        return f"{title} ({self.verdict.points(most) or 0:g} of {most:g}): {seen}{sections}"

    @property
    def key(self) -> tuple[str, str, str]:
        """The same in every variant."""
        return self.trial.template.name, self.test, self.slip

    @property
    def is_named(self) -> bool:
        return self.slip in (finding.name for finding in self.verdict.findings)

    def problems(self) -> Iterator[Problem]:
        place = place_of(self.trial.assignment, self.trial.template, self.test)
        if self.verdict.outcome == Outcome.FAULT:
            yield Problem(
                self.trial.place(self.test),
                f"The slip “{self.slip}” cannot be judged. {self.verdict.message}",
            )
        elif self.verdict.outcome == Outcome.PASSED:
            text = f"The slip “{self.slip}” gives the right value, so it earns full marks. Test other inputs."
            yield Problem(place, text, is_error=False)
        elif not self.is_named:
            text = f"The slip “{self.slip}” is never named, because its value looks like another mistake's."
            yield Problem(place, text, is_error=False)


def across_variants(previews: Sequence[SlipPreview]) -> list[SlipPreview]:
    """Each slip in the first variant that names it, or else in all. In some, it may be no mistake."""
    naming = {each.key: each.trial for each in reversed(previews) if each.is_named}
    return [
        each
        for each in previews
        if naming.get(each.key, each.trial) is each.trial or each.verdict.outcome == Outcome.FAULT
    ]


def slip_previews(trial: Trial) -> Iterator[SlipPreview]:
    for test in trial.tests:
        for slip, verdict in (*_in_test_cell(trial, test), *_in_judges(trial, test)):
            yield SlipPreview(trial, test, slip, verdict)


def _in_test_cell(trial: Trial, test: str) -> Iterator[tuple[str, Verdict]]:
    wanted = trial.reference.values.get(test, ())
    for report in () if why_unusable(wanted) else wanted:
        for slip in report["slips"]:
            verdict = judge_value({"value": slip["value"]}, report)
            # The cell's other values are taken to be right.
            yield slip["name"], replace(verdict, share=1 - (1 - verdict.share) / len(wanted))


def _in_judges(trial: Trial, test: str) -> Iterator[tuple[str, Verdict]]:
    checks, right = trial.checks, trial.reference.observations
    if test not in right or right[test].kind != SEEN:
        return
    for judge in checks.catalogue.judges_of(test):
        examples = getattr(judge, "slip_examples", None)  # An older kit's judges have none.
        try:
            with checks.judging():
                made = list(examples(checks.inputs[test], right[test].data)) if examples else []
            for slip, data in made:
                yield slip, checks.verdict(test, {**right, test: Observation(SEEN, as_plain(data))}, right)
        except Exception as error:
            yield "…", Verdict(Outcome.FAULT, message=f"{type(error).__name__}: {error!s:.300}")
