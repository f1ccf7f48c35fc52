"""Running a benchmark at a toy size, in this process and on a copy of its folder.

The copy takes whatever a script writes beside itself, so the published results stay as they are.
"""

import contextlib
import importlib
import json
import os
import shutil
import sys
import time
from pathlib import Path
from types import ModuleType

import pytest
import toy
from toy_data import write_dataset

from headstart.cli.main import main
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL, DEFAULT_MODEL

ROOT = Path(__file__).parents[2]


class Bench:
    def __init__(self, folder, patch):
        self.folder, self._patch = folder / "benchmarks", patch
        for name in ("benchmarks", "examples"):
            shutil.copytree(ROOT / name, folder / name)
        patch.chdir(folder)
        # pytest has made a module of this name, which leads to the original.
        package = ModuleType("benchmarks")
        package.__path__ = [str(self.folder)]
        patch.setitem(sys.modules, "benchmarks", package)
        self.forget_modules()
        patch.setenv("HEADSTART_CACHE", str(folder / "cache"))
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # so that jobs run here, and not in new processes
        self.shrink("machine", timed=self._timed_here)

    def use_tiny_encoders(self, *others):
        """A folder with a model's name is taken before the Hub's model."""
        for name in (DEFAULT_MODEL, CLASSIFIER_MODEL, *others):
            toy.build_encoder(Path(name))

    def data(self, *names):
        """The folder for --data, with made-up datasets of names such as `mixed/sst2`."""
        for name in names:
            write_dataset(Path("data"), name)
        return Path("data").resolve()

    def shrink(self, module, **constants):
        """Before any script that imports those constants has run."""
        for name, value in constants.items():
            self._patch.setattr(importlib.import_module(f"benchmarks.{module}"), name, value)

    def run(self, script, *arguments, **constants):
        """Call the script's `main`, with those of its constants replaced."""
        self.shrink(script, **constants)
        self._patch.setattr(sys, "argv", [script, *map(str, arguments)])
        importlib.import_module(f"benchmarks.{script}").main()

    def result(self, name):
        """What `machine.record` wrote in this run."""
        path = Path("results") / f"{name}.json"
        written, published = self.folder / path, ROOT / "benchmarks" / path
        assert not published.exists() or written.read_bytes() != published.read_bytes()
        return json.loads(written.read_bytes())

    def forget_modules(self):
        for name in list(sys.modules):
            if name.startswith("benchmarks.") and ".toy_runs" not in name:
                del sys.modules[name]

    @staticmethod
    def _timed_here(command, environment=None):
        """A new process would spend ten times as long importing torch as on a toy's work."""
        python, flag, code, *arguments = map(str, command)
        assert python == sys.executable
        assert flag == "-c" or (flag, code) == ("-m", "headstart")
        start = time.perf_counter()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", [flag, *arguments])
            for name, value in (environment or {}).items():
                patch.setenv(name, value)
            try:
                exec(code, {}) if flag == "-c" else main()
            except SystemExit as stop:
                assert not stop.code, command
        return sys.modules["benchmarks.machine"].Run(time.perf_counter() - start, peak_megabytes=0)


@contextlib.contextmanager
def _bench(folder):
    with pytest.MonkeyPatch.context() as patch:
        made = Bench(folder, patch)
        try:
            yield made
        finally:
            made.forget_modules()


@pytest.fixture
def bench(tmp_path):
    with _bench(tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def shared_bench(tmp_path_factory):
    """For a file of scripts that read what one another wrote. Do not mix it with `bench`."""
    with _bench(tmp_path_factory.mktemp("bench")) as made:
        yield made


def _python(variable):
    """One with a peer's packages, which `make benchmarks` provides."""
    if variable not in os.environ:
        pytest.skip(f"needs {variable}")
    return ROOT / os.environ[variable]


@pytest.fixture(scope="session")
def peer_python():
    return _python("PEER_PYTHON")


@pytest.fixture(scope="session")
def setfit_python():
    return _python("SETFIT_PYTHON")
