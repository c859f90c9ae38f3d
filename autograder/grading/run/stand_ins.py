"""Stand-ins for what a graded notebook lacks: its author's files, Colab, closed modules and a terminal."""

import builtins
import gzip
import hashlib
import io
import os
import random
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from email.message import Message
from functools import partial, update_wrapper
from importlib.machinery import ModuleSpec
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, Popen
from types import ModuleType
from typing import Any, NoReturn
from urllib.parse import unquote, urlsplit
from urllib.response import addinfourl

import wrapt
from IPython import get_ipython
from IPython.core import interactiveshell

INSTALLS = re.compile(r"\b(pip[\d.]*|conda|(micro)?mamba|apt|apt-get)\b[^;&|]*\s(install|uninstall|update)\b")

Notes = dict[str, None]  # In order, and each once.


def prepare_interpreter(data_files: Iterable[Path], closed: Collection[str], seed: int = 0) -> Notes:
    """Changes this kernel for good. Of two files with one name, the first is used.

    What it returns grows by a note whenever a file stands in, or a closed module is imported.
    """
    notes, shell = Notes(), get_ipython()
    files = DataFiles(data_files, notes)
    _fix_seeds(seed)
    sys.meta_path.insert(0, _Importer(partial(_closed_module, closed, notes)))
    # It comes last, and acts only on an import: `"google.colab" in sys.modules` stays false until then.
    sys.meta_path.append(_Importer(partial(_colab_module, files)))
    files.wrap_readers()
    vars(interactiveshell)["io_open"] = open  # A cell's `open` is IPython's wrapper around this.
    # `%matplotlib widget` or `qt` would raise, and take the imports below it along.
    enable_matplotlib = shell.enable_matplotlib
    shell.enable_matplotlib = lambda gui=None: enable_matplotlib("inline")
    shell.system = partial(_run_unless_install, shell)
    for name in ("pip", "conda", "mamba", "micromamba", "uv"):
        shell.register_magic_function(lambda line: None, "line", name)
    return notes


def _run_unless_install(shell: Any, command: str) -> None:
    """`!command`. IPython's own version needs a terminal, which a confined process may not have."""
    if INSTALLS.search(command := shell.var_expand(command, depth=1)):
        return
    with Popen(command, shell=True, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, errors="replace") as process:
        while process.stdout and (text := process.stdout.readline(2**16)):
            print(text, end="")
    shell.user_ns["_exit_code"] = process.returncode


def when_imported(name: str, action: Callable[[Any], object]) -> None:
    """So that a notebook that never uses a library never waits for it."""
    wrapt.register_post_import_hook(action, name)


# A data file that is read from the student's own computer, or from the web, is read from the course.

READERS = {
    "pandas": ("read_csv", "read_table", "read_excel", "read_json", "read_parquet", "read_stata", "read_fwf"),
    "numpy": ("loadtxt", "genfromtxt", "load"),
}
PATH_KEYWORDS = ("filepath_or_buffer", "io", "path_or_buf", "path", "fname", "file")
NOT_DATA = (".py", ".pyc", ".ipynb")
URL = re.compile(r"(https?|ftp|file)://", re.IGNORECASE)
ELSEWHERE = re.compile(r"[/\\~]|[A-Za-z]:|(\./)?g?drive/")
COPY_MARKS = re.compile(r"^copy of |( ?\(\d+\)|[ -]+copy( \d+)?)+$")
# In "C:\data\titanic.csv", Python has turned the backslash and the t into a tab.
ESCAPES = str.maketrans({"\a": "/a", "\b": "/b", "\f": "/f", "\n": "/n", "\r": "/r", "\t": "/t", "\v": "/v"})


class DataFiles:
    def __init__(self, paths: Iterable[Path], notes: Notes) -> None:
        self.paths = [path.absolute() for path in paths if path.suffix not in NOT_DATA]
        self.notes, self._open = notes, io.open

    def named_like(self, asked: str) -> Path | None:
        """The file of that name. Among several, the one whose folders agree best with those asked for."""
        *folders, name = _path_names(asked)
        alike = (path for path in self.paths if _plain(path.name) == _plain(name))
        return max(alike, key=lambda path: [path.parent.name] == folders[-1:], default=None)

    def wrap_readers(self) -> None:
        _wrap(self._tolerant_open, ["open"], io)
        builtins.open = io.open
        _wrap(self._tolerant_chdir, ["chdir"], os)
        when_imported("urllib.request", partial(_wrap, self._tolerant_urlopen, ["urlopen"]))
        for library, readers in READERS.items():
            when_imported(library, partial(_wrap, self._tolerant_reader, readers))

    def _stand_in(self, asked: object) -> Path | None:
        if not isinstance(asked, str | Path) or not (found := self.named_like(str(asked))):
            return None
        try:
            self._open(os.path.expanduser(asked), "rb").close()
            return None
        except (OSError, ValueError):
            shown = "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in str(asked))
            self.notes.setdefault(f"The grader has no `{shown}`, so it read its own copy of `{found.name}`.")
            return found

    def _tolerant_urlopen(self, urlopen: Any, /, url: Any, *arguments: Any, **options: Any) -> Any:
        address = getattr(url, "full_url", url)
        if found := self._stand_in(address):
            return addinfourl(io.BytesIO(_contents(found, _path_names(address)[-1])), Message(), address, 200)
        return urlopen(url, *arguments, **options)

    def _tolerant_reader(self, read: Any, /, *arguments: Any, **options: Any) -> Any:
        if arguments:
            arguments = (self._stand_in(arguments[0]) or arguments[0], *arguments[1:])
        for keyword in options.keys() & PATH_KEYWORDS:
            options[keyword] = self._stand_in(options[keyword]) or options[keyword]
        return read(*arguments, **options)

    def _tolerant_open(self, real: Any, /, file: Any, mode: str = "r", *more: Any, **options: Any) -> Any:
        try:
            return real(file, mode, *more, **options)
        except OSError:
            if set(mode) - set("rbt") or not (found := self._stand_in(file)):
                raise
        data = io.BytesIO(_contents(found, str(file)))
        text: dict[str, Any] = {key: options.get(key) for key in ("encoding", "errors", "newline")}
        return data if "b" in mode else io.TextIOWrapper(data, **text)

    def _tolerant_chdir(self, chdir: Any, /, path: Any) -> None:
        try:
            chdir(path)
        except OSError:
            if not ELSEWHERE.match(str(path)):
                raise
            self.notes.setdefault(f"The grader has no folder `{path}`, so it stayed in its own.")


def _wrap(wrapper: Callable[..., Any], names: Iterable[str], module: ModuleType) -> None:
    """The wrapper is given the original first. As a `partial`, it is no method in a class that keeps it."""
    for name in names:
        original = getattr(module, name)
        setattr(module, name, update_wrapper(partial(wrapper, original), original))


def _contents(path: Path, asked: str) -> bytes:
    """Unpacked, if the course's file is packed and the one asked for is not."""
    is_packed = path.suffix == ".gz" and not asked.endswith(".gz")
    return gzip.decompress(path.read_bytes()) if is_packed else path.read_bytes()


def _path_names(asked: str) -> list[str]:
    path = unquote(urlsplit(asked).path) if URL.match(asked) else asked.translate(ESCAPES)
    return re.split(r"[/\\]", path)


def _plain(name: str) -> tuple[str, str]:
    """A name without its case, its separators, and what a browser or a file manager adds to a copy."""
    stem, suffix = os.path.splitext(name.casefold().removesuffix(".gz"))
    return re.sub(r"[ _-]+", " ", COPY_MARKS.sub("", stem)), suffix


# Modules that are made up as they are imported.

PREFIX = "binclass.assignments."


class _Importer:
    def __init__(self, make: Callable[[str], ModuleType | None]) -> None:
        self.make = make

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if (module := self.make(name)) is None:
            return None
        return ModuleSpec(name, self, loader_state=module, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return spec.loader_state

    def exec_module(self, module: ModuleType) -> None:
        pass


class _Harmless(ModuleType):
    """Any name in it can be called or imported from, to no effect."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return __import__(f"{self.__name__}.{name}", fromlist=["__name__"])

    def __call__(self, *_: object, **__: object) -> None:
        return None


class _Uploads(dict[str, bytes]):
    def __init__(self, files: DataFiles) -> None:
        super().__init__()
        self.files = files
        # Code that takes "the uploaded file" means the one that the notebook is about.
        code = "\n".join(getattr(get_ipython(), "user_ns", {}).get("In", [])).casefold()
        meant = [path for path in files.paths if path.name.partition(".")[0].casefold() in code]
        for name in (path.name.removesuffix(".gz") for path in meant or files.paths):
            self[name] = self.__missing__(name)

    def __missing__(self, name: str) -> bytes:
        if not (path := self.files.named_like(name)):
            raise KeyError(name)
        return _contents(path, name)


def _colab_module(files: DataFiles, name: str) -> ModuleType | None:
    """In `google.colab`, mounting and downloading do nothing, and uploading gives the course's data."""
    if not f"{name}.".startswith("google.colab."):
        return ModuleType(name) if name == "google" else None
    module = _Harmless(name)
    if name == "google.colab.files":
        vars(module)["upload"] = lambda *_, **__: _Uploads(files)
    return module


class _Closed(_Harmless):
    """Another assignment's module, such as a lab's ready-made steps, or any name in one. Using it raises."""

    def __call__(self, *_: object, **__: object) -> NoReturn:
        path = self.__name__.removeprefix(PREFIX).split(".")
        raise ImportError(f"`{path[-1]}` is part of `{path[0]}`, so it earns no points here. Write your own.")

    __getitem__ = __mro_entries__ = __call__


def _closed_module(closed: Collection[str], notes: Notes, name: str) -> ModuleType | None:
    """The import itself succeeds, so that the student's own answer in the same cell still counts."""
    if not name.startswith(PREFIX) or name.split(".")[2] not in closed:
        return None
    notes.setdefault(
        f"The notebook imports `{PREFIX}{name.split('.')[2]}`, which belongs to another assignment. "
        "It cannot be used when this one is graded, so an answer that relies on it earns no points."
    )
    return _Closed(name)


def _fix_seeds(seed: int) -> None:
    """A notebook that sets no seed gets the same numbers on every run. A seed that it sets is left alone."""
    asked = Counter[str]()
    seed_as_given = random.Random.seed

    def entropy(bits: int = 128) -> int:
        # Each module has its own sequence, so it does not matter which libraries were imported beforehand.
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in (__name__, "random"):
            frame = frame.f_back
        module = str(frame.f_globals.get("__name__"))
        asked[module] += 1
        label = f"{module} {asked[module] + seed * 2**64}"
        return int.from_bytes(hashlib.shake_128(label.encode()).digest(bits // 8))

    def seed_repeatably(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_as_given(self, entropy() if a is None else a, version)

    def seed_numpy(numpy_random: Any) -> None:
        numpy_random.bit_generator.randbits = entropy  # Where every generator without a seed gets one.
        numpy_random.seed(seed)

    random.Random.seed = seed_repeatably  # type: ignore[method-assign]
    random.seed = vars(random)["_inst"].seed
    random.seed(seed)
    when_imported("numpy.random", seed_numpy)
    when_imported("sympy.core.random", lambda sympy_random: sympy_random.seed(seed))
    when_imported("torch", lambda torch: torch.manual_seed(seed))
