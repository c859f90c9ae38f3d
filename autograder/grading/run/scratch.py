"""The one folder in which a notebook may write, and how much that folder and its processes take up."""

import contextlib
import itertools
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil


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

    @property
    def interrupt_file(self) -> Path:
        """On Windows, which has no signal for it, this file tells the kernel to interrupt its cell."""
        return self.root / "interrupt"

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


# psutil reads about every process of the machine, which is too slow to do after each cell.
LISTS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")
RUNNABLE_ON_DISK_OR_PAUSED = (b"R", b"D", b"T")

Amount = TypeVar("Amount", int, float)


def descendants(ancestor: int) -> list[int]:
    if not LISTS_CHILDREN:
        return [process.pid for process in psutil.Process(ancestor).children(recursive=True)]
    family = [ancestor]
    for process in family:
        for thread in _listing(f"/proc/{process}/task"):
            with contextlib.suppress(OSError), open(f"{thread}/children", "rb") as children:
                family += map(int, children.read().split())
    return family[1:]


def resident_sizes(processes: list[int]) -> list[int]:
    return _measure(processes, lambda process: process.memory_info().rss)


def memory_in_all(processes: list[int]) -> int:
    """Slow, but a page that several processes share counts once, where the system can tell."""

    def share(process: psutil.Process) -> int:
        with contextlib.suppress(psutil.AccessDenied, AttributeError):
            return process.memory_full_info().pss
        return process.memory_info().rss

    return sum(_measure(processes, share))


def cpu_seconds(processes: list[int]) -> float:
    """Their own, and that of their children that have ended."""
    return sum(_measure(processes, lambda process: sum(process.cpu_times()[:4])))


def wants_to_run(processes: list[int]) -> bool:
    """Whether a thread is running, or is held up by the system. Only Linux tells."""
    for thread in (thread for process in processes for thread in _listing(f"/proc/{process}/task")):
        with contextlib.suppress(OSError), open(f"{thread}/stat", "rb") as status:
            if status.read().rpartition(b") ")[2].startswith(RUNNABLE_ON_DISK_OR_PAUSED):
                return True
    return False


def file_sizes(folder: Path, processes: list[int]) -> Iterator[int]:
    """Raises OSError at a folder that is locked or too deep, because it could hold anything."""
    folders = [str(folder)]
    for current in folders:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), os.scandir(current) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                yield entry.stat(follow_symlinks=False).st_size
    # A deleted file takes up room for as long as it is open.
    deleted = {}
    for link in (link for process in processes for link in _listing(f"/proc/{process}/fd")):
        with contextlib.suppress(OSError):
            file = os.stat(link)
            if stat.S_ISREG(file.st_mode) and not file.st_nlink:
                deleted[file.st_ino] = file.st_size
    yield from deleted.values()


def _measure(processes: list[int], size: Callable[[psutil.Process], Amount]) -> list[Amount]:
    sizes: list[Amount] = [0]
    for number in processes:
        with contextlib.suppress(psutil.Error):
            sizes.append(size(psutil.Process(number)))
    return sizes


def _listing(folder: str) -> list[str]:
    try:
        return [f"{folder}/{name}" for name in os.listdir(folder)]
    except OSError:
        return []
