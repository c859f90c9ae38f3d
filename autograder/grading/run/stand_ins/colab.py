"""A `google.colab` in which mounting and downloading do nothing, and uploading gives the course's data."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from IPython import get_ipython

from autograder.grading.run.stand_ins.data_files import DataFiles, contents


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
        self.update(
            {name: self[name] for name in (path.name.removesuffix(".gz") for path in meant or files.paths)}
        )

    def __missing__(self, name: str) -> bytes:
        if not (path := self.files.named_like(name)):
            raise KeyError(name)
        return contents(path, name)


class _Importer:
    """It comes last, and acts only on an import: `"google.colab" in sys.modules` stays false until then."""

    def __init__(self, files: DataFiles) -> None:
        self.files = files

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name == "google":
            return ModuleSpec(name, None, is_package=True)
        is_colab = f"{name}.".startswith("google.colab.")
        return ModuleSpec(name, self, is_package=True) if is_colab else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Harmless(spec.name)

    def exec_module(self, module: Any) -> None:
        if module.__name__ == "google.colab.files":
            module.upload = lambda *_, **__: _Uploads(self.files)


def install(files: DataFiles) -> None:
    sys.meta_path.append(_Importer(files))
