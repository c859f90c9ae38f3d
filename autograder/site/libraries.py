"""The scripts and fonts that the site and the decks need, copied from pinned npm packages."""

import json
import shutil
import subprocess
from pathlib import Path

from autograder.base.console import say
from autograder.base.errors import CourseError
from autograder.base.files import digest, write_whole

# Each package's version, and the parts of it that are used.
PACKAGES = {
    "mathjax": ("4.1.3", ("LICENSE", "tex-chtml.js", "input/tex/extensions", "a11y/assistive-mml.js", "sre")),
    "@mathjax/mathjax-newcm-font": ("4.1.3", ("chtml",)),
    "minisearch": ("7.2.0", ("LICENSE.txt", "dist/umd/index.js")),
    "reveal.js": ("6.0.2", ("LICENSE", "dist/reveal.js", "dist/reveal.css", "dist/plugin/notes.js")),
}
STATIC = Path(__file__).parent / "static"
ON_THE_WEB = "https://cdn.jsdelivr.net/npm/{name}@{version}"


def bundle(root: Path, folder: Path) -> dict[str, str]:
    """Fills the folder, with our own scripts too. Returns each package's address as seen from it."""
    shutil.copytree(STATIC, folder, dirs_exist_ok=True)
    if installed := _install(root):
        addresses = {name: name for name in PACKAGES}
        for name, (_, parts) in PACKAGES.items():
            for part in parts:
                (folder / name / part).parent.mkdir(parents=True, exist_ok=True)
                copy = shutil.copytree if (installed / name / part).is_dir() else shutil.copyfile
                copy(installed / name / part, folder / name / part)
    else:
        say("npm is not installed, so these pages will need the web. With Node.js they work offline.")
        addresses = {name: ON_THE_WEB.format(name=name, version=each[0]) for name, each in PACKAGES.items()}
    write_whole(
        folder / "maths.js",
        f"const LIBRARIES = {json.dumps(addresses)};\n{(STATIC / 'maths.js').read_text()}",
    )
    return addresses


def _install(root: Path) -> Path | None:
    """Once for each set of versions, so that later builds need no network."""
    wanted = [f"{name}@{version}" for name, (version, _) in PACKAGES.items()]
    cache = root / "build" / "npm" / digest(wanted)[:8]
    if not (cache / "done").exists():
        if not (npm := shutil.which("npm")):
            return None
        cache.mkdir(parents=True, exist_ok=True)
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-save", "--no-package-lock"]
        done = subprocess.run(
            [npm, "install", "--prefix", cache, *options, *wanted], capture_output=True, text=True
        )
        if done.returncode:
            raise CourseError(f"npm could not fetch {', '.join(wanted)}:\n{done.stderr.strip()}")
        (cache / "done").touch()
    return cache / "node_modules"
