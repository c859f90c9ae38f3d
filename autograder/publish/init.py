"""An instructor's own copy of the course: `course init` and `course upgrade`.

The wheel's build imports this module, so it uses the standard library alone.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from autograder.base.errors import CourseError
from autograder.base.files import digest, files_under, write_whole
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


def material(root: Path) -> dict[str, Path]:
    """The part of the course that is not in a Python package, by path in the course."""
    return _contents(root, *FOLDERS) | {name: root / name for name in FILES}


def start_course(folder: Path) -> None:
    """A failure leaves the folder as it was. A kill leaves a hidden draft, which the next run drops."""
    _require_empty(folder)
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
        write_whole(draft / SHIPPED, _listed({name: file_hash(name, path) for name, path in files.items()}))
        # The folder itself is not replaced, because the user's shell may be in it.
        for entry in list(draft.iterdir()):
            undo.callback(entry.rename(folder / entry.name).rename, entry)
        draft.rmdir()
        undo.pop_all()


def _require_empty(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise CourseError(f"{folder} is a file. Name a new or empty folder.")
    if names := sorted(path.name for path in folder.iterdir() if path.name != DRAFT):
        shown = ", ".join(names[:3]) + (", …" if len(names) > 3 else "")
        raise CourseError(f"{folder} is not empty: it holds {shown}. Name a new or empty folder.")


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
    return {
        f"{folder}/{name}": path for folder in folders for name, path in files_under(root / folder).items()
    }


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


def _listed(hashes: Mapping[str, str]) -> str:
    return json.dumps(hashes, indent=0, sort_keys=True) + "\n"


# Upgrading. A part is what is updated or kept whole: an assignment, a module that several share, or a file.

AUTHORED_METADATA = ("nbgrader", "tags", "title", "slideshow", "input")
COLAB_CELLS = ("colab-badge", "colab-set-up")
IN_ASSIGNMENT = re.compile(
    r"(?:solutions|labs|homework)/([^/]+)/"
    r"|(?:binclass|autograder)/assignments/(?!__init__|sections\.json)(\w+?)(?:_simulated)?[./]"
)
GENERATED = re.compile(r"(labs|homework)/.*|binclass/assignments/(sections|.*\.questions)\.json")
SETTINGS = "nbgrader_config.py"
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
    upgrade = Upgrade.find(root, replace)
    kept = edited = upgrade.edited_parts()
    failures = upgrade.failures_keeping(kept)
    tied = upgrade.sharing_code_with(failures) if failures else set()
    # A kept assignment may need the earlier version of a module that it shares. If even that does not load,
    # the instructor's notebooks get the new checks, whose question ids and imports stay the same.
    for other in (edited | tied, upgrade.with_new_checks(edited, tied)):
        if failures and other != edited and len(fewer := upgrade.failures_keeping(other)) < len(failures):
            kept, failures = other, fewer
    if own := [text for name, text in failures.items() if name not in upgrade.shipped_parts]:
        advice = "Mend that import, or move what you added to the library into a file of your own."
        raise CourseError("\n".join(["Nothing was upgraded. With the new files:", *own, advice]))

    changes = upgrade.changes(kept)
    aside = Path("build", "replaced", f"{datetime.now():%Y%m%d-%H%M%S-%f}")
    for name in changes.keys() & upgrade.present.keys():
        write_whole(root / aside / name, (root / name).read_bytes())
    with ExitStack() as undo:
        for name, source in changes.items():
            undo.callback(_put, root / name, (root / name).read_bytes() if name in upgrade.present else None)
            _put(root / name, source.read_bytes() if source else None)
        write_whole(root / SHIPPED, _listed(upgrade.list_after(kept)))
        undo.pop_all()

    removed = sum(source is None for source in changes.values())
    lines = [f"Files written: {len(changes) - removed}. Removed: {removed}."] * bool(changes)
    lines += [f"The files that were replaced are in {aside}."] * (root / aside).exists()
    lines += upgrade.remarks(kept)
    lines += failures.values()
    if failures:
        options = " ".join(f"--replace {part}" for part in sorted(edited & kept & tied))
        lines.append(
            f"Those cannot be graded yet. `course upgrade {options}` takes the new version, and puts yours "
            "in build/replaced/, from where you can copy your edits."
        )
    lines += [*_moved_imports(root / SETTINGS), *_missing_settings(root / SETTINGS)]
    if not changes:
        return [*lines, "All else is up to date." if lines else "This course is up to date."]
    return [*lines, "Now run `course build` and `course check`. Grade again before you next export."]


@dataclass(frozen=True)
class Upgrade:
    """Hashes by path in the course."""

    root: Path
    sources: Mapping[str, Path]
    new: Mapping[str, str]
    old: Mapping[str, str]  # As the course got them.
    present: Mapping[str, str]
    edits: Mapping[str, str]  # What the instructor did to a file: "edited", "added" or "deleted".

    @classmethod
    def find(cls, root: Path, replace: Collection[str]) -> "Upgrade":
        sources = course_files()
        paths = _contents(root, *FOLDERS, "binclass", "autograder/assignments")
        paths |= {name: root / name for name in sources if (root / name).is_file()}
        new, present = ({name: file_hash(name, each[name]) for name in each} for each in (sources, paths))
        lists = _shipped_lists(root)
        # An earlier `course upgrade` replaced the library and the manual, so they do not tell the release.
        telling = {each for each in present.items() if not each[0].startswith((*LIBRARY, "docs/"))}
        old = max(lists, key=lambda hashes: len(telling & hashes.items()))
        shipped = {each for hashes in (*lists, new) for each in hashes.items()}
        if unknown := set(replace) - set(map(_part, new)):
            raise CourseError(f"This version has no assignment or file named {min(unknown)}.")
        edits = dict.fromkeys(old.keys() - present.keys(), "deleted")
        for name, _ in present.items() - shipped:
            edits[name] = "edited" if name in old else "added"
        edits = {
            name: edit
            for name, edit in sorted(edits.items())
            if not (name.startswith(LIBRARY) or GENERATED.fullmatch(name) or _part(name) in replace)
        }
        return cls(root, sources, new, old, present, edits)

    @property
    def shipped_parts(self) -> set[str]:
        return set(map(_part, self.old))

    def edited_parts(self) -> set[str]:
        """Other work may import the modules of an assignment that was dropped, so those are still updated."""
        edited, with_source = set(map(_part, self.edits)), set(map(_part, filter(_is_source, self.present)))
        return self.with_new_checks(edited, edited - with_source)

    def with_new_checks(self, kept: set[str], parts: set[str]) -> set[str]:
        """Of these parts, those with no edited module keep only their source, as “solutions/NAME”."""
        parts = kept & parts - {_part(name) for name in self.edits if not _is_source(name)}
        return kept - parts | {f"solutions/{part}" for part in parts}

    def changes(self, kept: Collection[str]) -> dict[str, Path | None]:
        """The source of each file to write, or None for one to remove."""
        known = {*self.shipped_parts, *map(_part, self.new)}
        return {
            name: self.sources.get(name)
            for name in sorted({*self.new, *self.present})
            if self.new.get(name) != self.present.get(name)
            and (name.startswith(LIBRARY) or _part(name) in known)
            and not _is_kept(name, kept)
        }

    def list_after(self, kept: Collection[str]) -> dict[str, str]:
        old = {name: each for name, each in self.old.items() if _is_kept(name, kept)}
        return old | {name: each for name, each in self.new.items() if not _is_kept(name, kept)}

    def failures_keeping(self, kept: Collection[str]) -> dict[str, str]:
        """By assignment, why its checks would not load after such an upgrade."""
        files = {name: self.root / name for name in self.present} | self.changes(kept)
        with tempfile.TemporaryDirectory() as trial:
            for name, source in files.items():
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

        ties = defaultdict[str, set[str]](set)
        for name, path in [*self.sources.items(), *((name, self.root / name) for name in self.present)]:
            if name.endswith(".py") and _part(name) != name:
                for module in imported_by_module(
                    path.read_bytes(), name.rpartition("/")[0].replace("/", ".")
                ):
                    if (other := _part(file := f"{module.replace('.', '/')}.py")) != file:
                        ties[_part(name)].add(other)
                        ties[other].add(_part(name))
        found = list(parts)
        for part in found:
            found += ties[part].difference(found)
        return set(found) & self.shipped_parts

    def remarks(self, kept: Collection[str]) -> Iterator[str]:
        """On what is there, and would otherwise have been this version's."""
        present = {
            _part(name) for name in self.present if _is_kept(name, kept) and not GENERATED.fullmatch(name)
        }
        for part in sorted(present & {*self.shipped_parts, *map(_part, self.new)}):
            told = [f"{edit} {name}" for name, edit in self.edits.items() if _part(name) == part]
            if part in self.edits:
                yield f"Kept your own {part}."
            elif not told:
                yield f"Kept {part} as it was, because it shares code with what you edited."
            elif part in kept:
                yield f"Kept your own {part}: you {listing(told, 3)}."
            else:
                yield f"Kept your own solutions/{part}/. Its old checks do not load, so it has the new ones."


def _part(name: str) -> str:
    found = IN_ASSIGNMENT.match(name)
    return found[1] or found[2] if found else name


def _is_source(name: str) -> bool:
    return name.startswith("solutions/") and _part(name) != name


def _is_kept(name: str, kept: Collection[str]) -> bool:
    is_from_source = _is_source(name) or bool(GENERATED.fullmatch(name))
    return _part(name) in kept or (is_from_source and f"solutions/{_part(name)}" in kept)


def _shipped_lists(root: Path) -> list[dict[str, str]]:
    if not (root / SHIPPED).exists():
        return list(json.loads(RELEASES.read_bytes()).values())
    try:
        return [dict(json.loads((root / SHIPPED).read_bytes()))]
    except (ValueError, TypeError, RecursionError):
        raise CourseError(
            f"{root / SHIPPED}, the list of the files that this course came with, is damaged. Restore it."
        ) from None


def _put(path: Path, content: bytes | None) -> None:
    shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
    if content is not None:
        write_whole(path, content)
        return
    path.unlink(missing_ok=True)
    with suppress(OSError):  # Python would import an empty folder as a package.
        for folder in path.parents:
            folder.rmdir()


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
