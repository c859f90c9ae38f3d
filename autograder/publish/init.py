"""An instructor's own copy of the course: `course init` and `course upgrade`.

The wheel's build imports this module, so it uses the standard library alone.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import digest, files_under, read_hashes, write_or_remove, write_whole
from autograder.base.names import listing
from autograder.base.startup import LIBRARY

PACKAGE = Path(__file__).resolve().parents[1]
# Inside the package, because a student's code may read every other part of an installation.
PACKED = "starter/course"
FOLDERS = ("lectures", "solutions", "labs", "homework", "docs")
FILES = ("nbgrader_config.py", "course.toml", "autotests.yml", "CHANGELOG.md", "LICENSE")
DRAFT = ".course-init"
SHIPPED = ".shipped.json"  # In the course: the hash of each file as it came, so that an upgrade sees edits.
RELEASES = PACKAGE / "starter" / "releases.json"  # The same, for the two releases that wrote no such list.
AUTHORED_METADATA = ("nbgrader", "tags", "title", "slideshow", "input")
COLAB_CELLS = ("colab-badge", "colab-set-up")


def material(root: Path) -> dict[str, Path]:
    """The part of the course that is not in a Python package, by path in the course."""
    return _contents(root, *FOLDERS) | {name: root / name for name in FILES}


def start_course(folder: Path) -> None:
    """A failure leaves the folder as it was. A kill leaves a hidden draft, which the next run drops."""
    if folder.is_file():
        raise CourseError(f"{folder} is a file. Name a new or empty folder.")
    if folder.exists() and (names := sorted(path.name for path in folder.iterdir() if path.name != DRAFT)):
        raise CourseError(f"{folder} is not empty: it holds {listing(names, 3)}. Name a new or empty folder.")
    files, draft = course_files(), folder / DRAFT
    with ExitStack() as undo:
        for new in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            new.mkdir()
            undo.callback(new.rmdir)
        shutil.rmtree(draft, ignore_errors=True)
        undo.callback(shutil.rmtree, draft, ignore_errors=True)
        for name, source in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, draft / name)  # Not its mode: an installation may be read-only.
        _write_list(draft, _hashes(files))
        # The folder itself is not replaced, because the user's shell may be in it.
        for entry in list(draft.iterdir()):
            undo.callback(entry.rename(folder / entry.name).rename, entry)
        draft.rmdir()
        undo.pop_all()


def course_files() -> dict[str, Path]:
    """Every file of a new course, by its path there."""
    # An editable install has nothing packed, and lies in the checkout.
    root = PACKAGE / PACKED if (PACKAGE / PACKED).is_dir() else PACKAGE.parent
    return {
        **material(root),
        # With no autograder/__init__.py beside the judges, the tool stays the installed one.
        **_contents(PACKAGE.parent, "binclass", "autograder/assignments"),
        "README.md": PACKAGE / "starter" / "README.md",
        ".gitignore": PACKAGE / "starter" / "gitignore",
        ".gitattributes": PACKAGE / "starter" / "gitattributes",
    }


def _contents(root: Path, *folders: str) -> dict[str, Path]:
    return {f"{each}/{name}": path for each in folders for name, path in files_under(root / each).items()}


def file_hash(name: str, path: Path) -> str:
    """The same after git has changed the line endings, a notebook has run, or Colab links were added."""
    content = path.read_bytes().replace(b"\r\n", b"\n")
    if name.endswith(".ipynb"):
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            authored = [
                [cell["cell_type"], "".join(cell["source"]), cell.get("attachments") or {}]
                + [cell["metadata"].get(key) or "" for key in AUTHORED_METADATA]
                for cell in json.loads(content)["cells"]
                if "".join(cell["source"]) and cell["metadata"].get("id") not in COLAB_CELLS
            ]
            content = json.dumps(authored, sort_keys=True).encode()
    return digest([content])[:16]


def _hashes(files: Mapping[str, Path]) -> dict[str, str]:
    return {name: file_hash(name, path) for name, path in files.items()}


def _write_list(root: Path, hashes: Mapping[str, str]) -> None:
    write_whole(root / SHIPPED, json.dumps(hashes, indent=0, sort_keys=True) + "\n")


def folder_for_replaced(root: Path) -> Path:
    return root / "build" / "replaced" / f"{datetime.now():%Y%m%d-%H%M%S-%f}"


# Upgrading. A part is what is updated or kept whole: an assignment, a module that several share, or a file.

IN_ASSIGNMENT = re.compile(
    r"(?:solutions|labs|homework)/([^/]+)/"
    r"|(?:binclass|autograder)/assignments/(?!__init__|sections\.json)(\w+?)(?:_simulated)?[./]"
)
GENERATED = re.compile(r"(labs|homework)/.*|binclass/assignments/(sections|.*\.questions)\.json")
SETTINGS = "nbgrader_config.py"
REMEDY = (
    "What was kept does not fit the new files. Mend the lines that are named, or run "
    "`course upgrade {}`. That takes the new version, and says how to bring your edits back."
)
LOAD_EVERY_CHECK = """
import json, pathlib, sys
sys.path.append(sys.argv[1])  # A judge may import a module that lies in the course's folder.
from autograder.base.errors import CourseError
from autograder.grading.judge.checks import Checks
failures = {}
for folder in pathlib.Path("solutions").glob("[!.]*/"):
    try:
        Checks.load(pathlib.Path.cwd(), folder.name)
    except CourseError as error:
        failures[folder.name] = str(error).replace(str(pathlib.Path.cwd()), ".")
print("\\n" + json.dumps(failures))
"""


def upgrade_course(root: Path, replace: Collection[str] = ()) -> list[str]:
    """Returns what to tell the instructor. `replace` names the parts whose edits are to be given up."""
    if not (root / LIBRARY[0]).is_dir():
        lines = list(_moved_imports(root / SETTINGS))
        return lines or [f"{root} has no binclass/ of its own, so it already uses the installed one."]
    if (root / "autograder" / "__init__.py").exists():
        raise CourseError("This is the tool's own repository. Update it with git, and install it again.")
    upgrade = Upgrade(root, replace)
    kept = edited = set(map(_part, upgrade.edits)) - set(replace)
    failures = upgrade.failures_keeping(kept)
    # A kept assignment may need the earlier version of a module that it shares with others.
    tied = upgrade.sharing_code_with(failures) if failures else set()
    with_tied = (edited | tied) - set(replace)
    if with_tied != edited and len(fewer := upgrade.failures_keeping(with_tied)) < len(failures):
        kept, failures = with_tied, fewer
    # If no edited assignment is at fault, an edited module of the kit may be.
    modules = {part for part in edited if part.startswith("binclass/") and part.endswith(".py")}
    options = " ".join(f"--replace {part}" for part in sorted(edited & tied or modules & upgrade.new.keys()))
    remedy = [REMEDY.format(options)] if options else []
    if own := [text for name, text in failures.items() if name not in upgrade.shipped_parts]:
        advice = "Mend that import, or move what you added to the library into a file of your own."
        raise CourseError("\n".join(["Nothing was upgraded. With the new files:", *own, advice, *remedy]))

    done = upgrade.apply(kept)
    lines = [*done, *upgrade.remarks(kept)]
    if failures:
        lines += [*failures.values(), f"These cannot be graded yet: {', '.join(failures)}.", *remedy]
    lines += [*_moved_imports(root / SETTINGS), *_missing_settings(root / SETTINGS)]
    if done:
        return [*lines, "Then run `course build` and `course check`. Grade again before you next export."]
    return [*lines, "All else is up to date." if lines else "This course is up to date."]


class Upgrade:
    """The files that are installed, that the course came with, and that it has, as hashes by path."""

    def __init__(self, root: Path, replace: Collection[str]) -> None:
        self.root, self.sources = root, course_files()
        self.paths = _contents(root, *FOLDERS, "binclass", "autograder/assignments")
        self.paths |= {name: root / name for name in self.sources if (root / name).is_file()}
        self.new, self.present = _hashes(self.sources), _hashes(self.paths)
        own = read_hashes(root / SHIPPED, "the files that this course came with", "Restore it.")
        lists = [own] if own else list(json.loads(RELEASES.read_bytes()).values())
        if unknown := set(replace) - set(map(_part, self.new)):
            raise CourseError(f"This version has no assignment or file named {min(unknown)}.")
        # An earlier `course upgrade` replaced the library and the manual, so they do not tell the release.
        telling = {each for each in self.present.items() if not each[0].startswith((*LIBRARY, "docs/"))}
        self.old = max(lists, key=lambda hashes: len(telling & hashes.items()))
        self.shipped_parts = set(map(_part, self.old))
        self.known_parts = self.shipped_parts | set(map(_part, self.new))
        # Other work may import the modules of an assignment that was dropped, so those are still updated.
        self.dropped = _with_source(self.old) - _with_source(self.present) - set(replace)
        shipped = {each for hashes in (*lists, self.new) for each in hashes.items()}
        edits = dict.fromkeys(self.old.keys() - self.present.keys(), "deleted")
        for name, _ in self.present.items() - shipped:
            edits[name] = "edited" if name in self.old else "added"
        self.edits = {
            name: edit
            for name, edit in sorted(edits.items())
            if not (name.startswith(LIBRARY) or GENERATED.fullmatch(name) or self.stays(name, kept=()))
        }

    def stays(self, name: str, kept: Collection[str]) -> bool:
        is_from_source = name.startswith("solutions/") or bool(GENERATED.fullmatch(name))
        return _part(name) in kept or (is_from_source and _part(name) in self.dropped)

    def changes(self, kept: Collection[str]) -> dict[str, Path | None]:
        """The source of each file to write, or None for one to remove."""
        names = sorted({name for name, _ in self.new.items() ^ self.present.items()})
        ours = (name for name in names if name.startswith(LIBRARY) or _part(name) in self.known_parts)
        return {name: self.sources.get(name) for name in ours if not self.stays(name, kept)}

    def apply(self, kept: Collection[str]) -> list[str]:
        """All of it or none. Returns what it did."""
        changes, aside = self.changes(kept), folder_for_replaced(Path())
        replaced = {name: self.paths[name].read_bytes() for name in changes if name in self.paths}
        for name, content in replaced.items():
            write_whole(self.root / aside / name, content)
        with ExitStack() as undo:
            for name, source in changes.items():
                shutil.rmtree((self.root / name).parent / "__pycache__", ignore_errors=True)
                undo.callback(write_or_remove, self.root, name, replaced.get(name))
                write_or_remove(self.root, name, source.read_bytes() if source else None)
            hashes = {name: each for name, each in self.new.items() if not self.stays(name, kept)}
            hashes |= {name: each for name, each in self.old.items() if self.stays(name, kept)}
            _write_list(self.root, hashes)
            undo.pop_all()
        removed = list(changes.values()).count(None)
        lines = [f"Files written: {len(changes) - removed}. Removed: {removed}."] * bool(changes)
        lines += [f"The files that were replaced are in {aside}."] * bool(replaced)
        for name in sorted(self.edits.keys() & replaced.keys()):
            how = "copy it back from" if name.startswith("solutions/") else "make your edits again, from"
            lines.append(f"To keep your {name}, {how} {aside / name}")
        return lines

    def failures_keeping(self, kept: Collection[str]) -> dict[str, str]:
        """By assignment, why its checks would not load after such an upgrade."""
        with tempfile.TemporaryDirectory() as trial:
            for name, source in (self.paths | self.changes(kept)).items():
                if source and name.startswith(("binclass/", "autograder/", "solutions/")):
                    write_whole(Path(trial, name), source.read_bytes())
            loading = [sys.executable, "-B", "-c", LOAD_EVERY_CHECK, str(self.root)]
            loaded = subprocess.run(loading, cwd=trial, capture_output=True, text=True, errors="replace")
        if loaded.returncode:
            raise CourseError(f"Nothing was upgraded. With the new files:\n{loaded.stderr[-1000:]}")
        return dict(sorted(json.loads(loaded.stdout.splitlines()[-1]).items()))

    def sharing_code_with(self, parts: Collection[str]) -> set[str]:
        """These parts, and all that are tied to them by imports, before or after the upgrade."""
        from autograder.core.code import imported_by_module

        ties = []
        for name, path in [*self.sources.items(), *self.paths.items()]:
            if name.endswith(".py") and IN_ASSIGNMENT.match(name):
                modules = imported_by_module(path.read_bytes(), name.rpartition("/")[0].replace("/", "."))
                files = (f"{module.replace('.', '/')}.py" for module in modules)
                ties.append({_part(name), *map(_part, filter(IN_ASSIGNMENT.match, files))})
        found = list(parts)
        for part in found:
            found += {other for tie in ties if part in tie for other in tie}.difference(found)
        return set(found) & self.shipped_parts

    def remarks(self, kept: set[str]) -> Iterator[str]:
        """On what is there, and would otherwise have been this version's."""
        present = {_part(name) for name in self.present if not GENERATED.fullmatch(name)}
        for part in sorted(kept & present & self.known_parts):
            if part in self.edits:
                yield f"Kept your own {part}."
            elif told := [f"{edit} {name}" for name, edit in self.edits.items() if _part(name) == part]:
                yield f"Kept your own {part}: you {listing(told, 3)}."
            else:
                yield f"Kept {part} as it was, because it shares code with what you edited."


def _part(name: str) -> str:
    found = IN_ASSIGNMENT.match(name)
    return found[1] or found[2] if found else name


def _with_source(names: Collection[str]) -> set[str]:
    return {_part(name) for name in names if name.startswith("solutions/")}


def _moved_imports(settings: Path) -> Iterator[str]:
    for number, line in enumerate(_lines(settings), start=1):
        found = re.match(r"\s*(?:from|import) autograder\.(\w+)\b", line)
        if found and not (PACKAGE / found[1]).is_dir() and (PACKAGE / "core" / f"{found[1]}.py").exists():
            mended = line.replace("autograder.", "autograder.core.", 1).strip()
            yield f"In {SETTINGS}, change line {number} to: {mended}"


def _missing_settings(settings: Path) -> Iterator[str]:
    """Without this step, nbgrader's own commands hand out a picture that was pasted into a model answer."""
    if not any("ClearLeftovers" in line for line in _lines(settings)):
        needed = (line for line in _lines(course_files()[SETTINGS]) if "ClearLeftovers" in line)
        yield from (f"To {SETTINGS}, add the line: {line}" for line in needed)


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8", errors="replace").splitlines() if path.exists() else []
