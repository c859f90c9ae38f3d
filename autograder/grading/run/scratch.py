"""The one folder in which a notebook may write."""

import itertools
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Scratch:
    root: Path

    @classmethod
    def create(cls, parent: str) -> "Scratch":
        scratch = cls(Path(tempfile.mkdtemp(prefix="course-", dir=parent)).resolve())
        scratch.home.mkdir()
        scratch.temporary.mkdir()
        return scratch

    @property
    def home(self) -> Path:
        """Where the notebook runs."""
        return self.root / "home"

    @property
    def temporary(self) -> Path:
        return self.root / "tmp"

    @property
    def connection_file(self) -> Path:
        return self.root / "kernel.json"

    def move_in(self) -> None:
        os.chdir(self.home)
        os.environ.update(dict.fromkeys(("HOME", "USERPROFILE"), str(self.home)))
        for name in ("TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR", "IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
            os.environ[name] = str(self.temporary)
        tempfile.tempdir = None

    def remove(self) -> None:
        """Unlike `shutil.rmtree`, this copes with folders that are locked, or nested without end."""
        self.root.chmod(0o700)
        flat = Path(tempfile.mkdtemp(dir=self.root))
        names = (flat / str(number) for number in itertools.count())
        folders = [self.root]
        for folder in folders:
            for entry in list(os.scandir(folder)):
                if not entry.is_dir(follow_symlinks=False):
                    os.unlink(entry)
                elif entry.path != str(flat):
                    os.chmod(entry, 0o700)
                    folders.append(Path(entry).rename(next(names)))
        for folder in [*folders[1:], flat, self.root]:
            folder.rmdir()
