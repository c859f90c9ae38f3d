import gc
import os

import pytest

from autograder.base.startup import import_jsonschema_quickly

import_jsonschema_quickly()
# Hundreds of kernels and commands import the source. Each would compile it again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The tests already fill the cores.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
# As in a command: searching the libraries for garbage is slow, and makes each fork copy them.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _no_real_gradebook(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_WORKDIR", str(tmp_path_factory.mktemp("workdir")))
        yield


@pytest.fixture(autouse=True)
def _same_umask():
    """A command may tighten it, and many run in the tests' own process."""
    os.umask(before := os.umask(0))
    yield
    os.umask(before)
