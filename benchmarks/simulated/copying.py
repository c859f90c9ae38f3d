"""How simulated students copy, and how they disguise it."""

import ast
import re
from collections.abc import Callable
from random import Random

from benchmarks.simulated.honest import CODE, PROSE, Answers, honest_answers

OTHER_WORDS = ("really", "quite", "basically", "also", "indeed", "thus", "rather", "overall", "here", "very")
CHOSEN_NAMES = {name for options in CODE["names"].values() for name in options.split()}


def renamed(code: str) -> str:
    """With other variable names, layout and quotes, and without the comments."""
    tree = ast.parse(code)
    for node in ast.walk(tree):
        for field in ("id", "arg", "name") if not isinstance(node, ast.keyword) else ():
            if getattr(node, field, None) in CHOSEN_NAMES:
                setattr(node, field, f"my_{getattr(node, field)[::-1]}")
    return re.sub(r", (?=\w+=)", ",\n        ", ast.unparse(tree)).replace("'", '"')


def reworded(prose: str, random: Random, share: float = 0.15) -> str:
    """With the sentences in another order, and this share of the words replaced, dropped or added to."""
    sentences = prose.split(". ")
    random.shuffle(sentences)
    words = []
    for word in ". ".join(sentences).split():
        other = random.choice(OTHER_WORDS)
        words += random.choice([[other], [], [other, word]]) if random.random() < share else [word]
    return " ".join(words)


def _code(source: Answers, _: Random) -> Answers:
    return {cell: renamed(source[cell]) for cell in CODE["steps"]}


def _prose(source: Answers, random: Random) -> Answers:
    return {cell: reworded(source[cell], random) for cell in PROSE}


def _longest_answer(source: Answers, _: Random) -> Answers:
    cell = max(PROSE, key=lambda cell: len(source[cell]))
    return {cell: source[cell]}


# Answers that no choice among the stock phrases gives. A student who has one is copied by a classmate.
OWN_PROSE = (
    "Picture a steward with twelve cork jackets and forty people in his corridor. If my list tells him that "
    "a stoker will be fine, he walks past that door, and nobody comes back to knock. Handing a jacket to a "
    "duchess who already has a seat costs him half a minute. I would happily trade five such wasted trips "
    "for one door opened, so the list should call nobody safe below about five chances in six."
)
OWN_CODE = """def prepare(frame, fill=None):
    out = pd.DataFrame(index=frame.index)
    key = frame["Name"].str.extract(r"(Mr|Mrs|Miss|Master)", expand=False).fillna("other")
    if fill is None:
        fill = frame["Age"].groupby(key).quantile(0.5).to_dict()
    out["age"] = frame["Age"].where(frame["Age"].notna(), key.replace(fill)) / 10 - 3
    tmp = frame.filter(like="Aboard").sum(axis="columns") + 1
    out["alone"], out["crowd"] = tmp.eq(1), tmp.gt(4)
    out["fare"] = np.sqrt(frame["Fare"].div(tmp).clip(upper=80))
    for value in sorted(set(frame["Pclass"]))[1:]:
        out[value] = frame["Pclass"].eq(value) & ~frame["Sex"].str.startswith("f")
    return out.rename(columns=str).astype("float32"), fill
X_train, med = prepare(train)
X_test = prepare(test, med)[0]"""


def _own_prose(source: Answers, random: Random) -> Answers:
    source["worse_error"] = OWN_PROSE
    return {"worse_error": reworded(OWN_PROSE, random)}


def _own_code(source: Answers, _: Random) -> Answers:
    source["features_answer"] = OWN_CODE
    return {"features_answer": renamed(OWN_CODE)}


# Each gives the answers that the copier takes.
COPIES: dict[str, Callable[[Answers, Random], Answers]] = {
    "everything, unchanged": lambda source, _: source,
    "all code, renamed and reformatted": _code,
    "all prose, reworded": _prose,
    "one original written answer, reworded": _own_prose,
    "one original function, renamed": _own_code,
    "one written answer of stock phrases, unchanged": _longest_answer,
    "one written answer of stock phrases, reworded": lambda source, random: {
        cell: reworded(text, random) for cell, text in _longest_answer(source, random).items()
    },
    "two code cells of stock lines, renamed": lambda source, _: {
        cell: renamed(source[cell]) for cell in ("exploration_plots", "features_answer")
    },
}


def simulated_class(size: int, seed: int, copies: int) -> tuple[list[Answers], dict[tuple[int, int], str]]:
    """Each student's answers, and the planted pairs: student 1 copies from 0, 3 from 2, and so on."""
    random = Random(seed)
    students = [honest_answers(random) for _ in range(size)]
    planted = {(2 * index, 2 * index + 1): list(COPIES)[index % len(COPIES)] for index in range(copies)}
    for (source, copier), kind in planted.items():
        students[copier] |= COPIES[kind](students[source], random)
    return students, planted
