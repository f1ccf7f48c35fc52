"""`--out`: one writer at a time, never over an input or a user's file, never left half changed.

A change to a folder is built in a hidden folder inside it, and one rename of that commits it. Its
files then move into place; if the process dies meanwhile, the next command moves the rest.
`out` itself is never renamed, as it may be a mount point or somebody's working directory.
"""

import contextlib
import filecmp
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from headstart.base.errors import HeadstartError
from headstart.base.record import RECORD, RECORD_FILE, RunRecord
from headstart.base.storage import PARTIAL_PATTERN, partial_name, ready_to_replace, writing
from headstart.base.written_files import RECORDS, files_in, list_files, written_in

_LOCK, _COMMITTED = ".headstart.lock", ".headstart-committed"
# Inside a change: an empty file for each file to remove.
_REMOVE = ".headstart-remove"
_SECONDS_TO_MOVE, _SECONDS_TO_SWEEP = 2, 0.2
#: Holds the runs of the clones of an estimator, beside its own.
CLONES_FOLDER = "clones"


def earlier_run(out: Path, command: str) -> RunRecord | None:
    """The run of this command that a claimed `out` holds, if any. Anything else is refused."""
    with writing(out):
        holds_a_run = (out / RECORD_FILE).is_file()
    if holds_a_run and (record := RECORD.read(out / RECORD_FILE)).command == command:
        return record
    require_empty(out, command)
    return None


def require_empty(out: Path, what: str) -> None:
    """For a claimed folder."""
    with writing(out):
        if all(p.name.startswith(".") or p.name == CLONES_FOLDER for p in out.iterdir()):
            return
    raise HeadstartError(
        f"{out} holds files that are not from a Headstart {what}. Give --out a new folder."
    )


def refuse_other_work(out: Path, earlier: RunRecord | None, work: str, *, overwrite: bool) -> None:
    if earlier and earlier.work != work and not overwrite:
        raise HeadstartError(
            f"{out} holds a {earlier.command} with other data or settings, from {earlier.created}. "
            "Give --out a new folder, or pass --overwrite."
        )


@contextlib.contextmanager
def new_file(named: Path, *, overwrite: bool, inputs: Iterable[object] = ()) -> Iterator[Path]:
    """Hold a file for this run alone, and yield where to write what then takes its place.

    `inputs` are what the command reads; those that are no path are passed over.
    """
    path = Path(os.path.realpath(named))  # a link stays one
    partial = partial_name(path, fixed=True)
    with _made(path.parent), _locked(partial.with_suffix(".lock"), _SECONDS_TO_SWEEP) as held:
        if not held:
            raise HeadstartError(f"Another run is writing {named}. Give --out a new name.")
        try:
            with writing(named):
                _refuse_inputs([path], inputs)
                _require_room(path, overwrite=overwrite)
                if not (path.parent / _LOCK).exists():
                    _sweep(path.parent)
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir(mode=0o700)
            yield (built := partial / named.name)
            with writing(named):
                _require_room(path, overwrite=overwrite)
                ready_to_replace(built, path)
                built.replace(path)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def optional_file(
    named: Path | None, *, overwrite: bool, inputs: Iterable[object]
) -> contextlib.AbstractContextManager[Path | None]:
    """Do as `new_file` does, for a command that need not write one."""
    return (
        new_file(named, overwrite=overwrite, inputs=inputs) if named else contextlib.nullcontext()
    )


@contextlib.contextmanager
def claim(out: Path, inputs: Iterable[object] = ()) -> Iterator[None]:
    """Hold the folder `out` for this run alone, and clear up after any run that was killed there.

    It shows now, not after training, whether the folder can be written, and whether replacing its
    files would destroy one of the `inputs`, which are as for `new_file`.
    """
    with writing(out):
        if out.exists() and not out.is_dir():
            raise HeadstartError(f"{out} is a file. Give --out a folder.")
    with _made(out), _locked(out / _LOCK, seconds=0) as held:
        if not held:
            raise HeadstartError(
                f"Another run is writing to {out}. Wait for it, or give --out a new folder."
            )
        _move_in(out)
        with writing(out):
            _sweep(out)
            for folder in {path.parent for path in out.glob(f"*/{PARTIAL_PATTERN}")}:
                if not (folder / _LOCK).exists():  # or it is another run's `--out`
                    _sweep(folder)
            _refuse_inputs([out / name for name in written_in(out)], inputs)
        yield


@contextlib.contextmanager
def replacing(out: Path, only: Collection[str] | None = None) -> Iterator[Path]:
    """Yield an empty folder, whose files then replace those of a claimed `out`, all or none.

    The files that the earlier record lists are removed, and the new record gets a list of its own.
    Every other file is the user's: it stays, and if it is in the way, nothing changes. A command
    that adds to its folder names instead the `only` files that give way.
    """
    built = partial_name(out / _COMMITTED)
    try:
        with writing(out):
            built.mkdir()
            yield built
            ours = written_in(out, list_files(built)) if only is None else set(only)
            _refuse_users_files(out, built, ours)
            new = set(files_in(built))
            for name in new:
                (built / name).chmod(built.stat().st_mode & 0o666)  # safetensors ignores the umask
                ready_to_replace(built / name, out / name)
            for name in ours - new:
                (built / _REMOVE / name).parent.mkdir(parents=True, exist_ok=True)
                (built / _REMOVE / name).touch()
            _move_in(out)
            built.rename(out / _COMMITTED)
    finally:
        shutil.rmtree(built, ignore_errors=True)
    _move_in(out)


def settle(folder: Path) -> None:
    """Before reading a run's folder: complete the change that a killed run had committed."""
    if os.path.exists(folder / _COMMITTED):  # noqa: PTH110 (Path raises on an unreadable path)
        with _locked(folder / _LOCK, _SECONDS_TO_MOVE) as held:
            if held:
                _move_in(folder)


@contextlib.contextmanager
def _made(folder: Path) -> Iterator[None]:
    """Make a folder, and remove it again if it is new and stays empty."""
    with writing(folder):
        made = [each for each in (folder, *folder.parents) if not each.exists()]
        folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            for each in made:
                each.rmdir()


@contextlib.contextmanager
def _locked(path: Path, seconds: float) -> Iterator[bool]:
    """The operating system holds the lock, and frees it when its holder dies."""
    lock = FileLock(path, timeout=seconds)
    with writing(path.parent), contextlib.suppress(Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        if lock.is_locked:
            with contextlib.suppress(OSError):  # on Windows, releasing removes it
                path.unlink()
            lock.release()


def _require_room(path: Path, *, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        what = "a folder" if path.is_dir() else "no ordinary file"
        raise HeadstartError(f"{path} is {what}. Give --out a file name.")
    if path.exists() and not overwrite:
        raise HeadstartError(f"{path} exists. Give --out a new name, or pass --overwrite.")


def _refuse_inputs(replaced: Iterable[Path], inputs: Iterable[object]) -> None:
    """Compare the files themselves, since links and spellings give each one many names."""
    at_risk = {found: path for path in replaced if (found := _identity(path))}
    for given in inputs if at_risk else ():
        for file in _files_read(given):
            if path := at_risk.get(_identity(file) or ()):
                raise HeadstartError(
                    f"{path} is among what this command reads, so it cannot be replaced. "
                    "Give --out a new name."
                )


def _files_read(given: object) -> Iterator[Path | int]:
    """Of a run or an export, only its own files count. `-` is standard input."""
    if not isinstance(given, str | os.PathLike):
        return
    path = Path(given).expanduser()
    yield 0 if given == "-" else path
    if os.path.isdir(path):  # noqa: PTH112 (Path raises on an unreadable path)
        yield from (path / name for name in written_in(path) or files_in(path))


def _identity(file: Path | int) -> tuple[int, ...] | None:
    try:
        found = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    except (OSError, ValueError):
        return None
    return found.st_dev, found.st_ino


def _refuse_users_files(out: Path, built: Path, ours: set[str]) -> None:
    our_folders = {out / folder for name in ours for folder in Path(name).parents}
    for path in sorted(built.rglob("*")):
        name = path.relative_to(built).as_posix()
        if (there := out / name).is_dir() and not there.is_symlink():
            free = path.is_dir() and (there in our_folders or not any(there.iterdir()))
        else:
            free = name in ours or not os.path.lexists(there)
            free = free or (there.is_file() and filecmp.cmp(path, there, shallow=False))
        if not free:
            raise HeadstartError(
                f"{there} is in the way, and Headstart did not write it. "
                "Move it, or give --out a new folder."
            )


def _move_in(out: Path) -> None:
    """Can be stopped anywhere and run again.

    Every old file leaves before a new one comes, so two runs never mix. Records leave first and
    come last, so a folder that has one is whole.
    """
    change = out / _COMMITTED
    with writing(out):
        if not change.exists():
            return
        new = [name for name in files_in(change) if not name.startswith(_REMOVE)]
        new.sort(key=lambda name: (Path(name).name in RECORDS, -name.count("/")))
        stale = list(files_in(change / _REMOVE))
        for name in [*reversed(new), *stale]:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                if not (out / name).is_dir():
                    (out / name).unlink()
        for name in new:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (change / name).rename(out / name)
        for folder in sorted({f for name in stale for f in Path(name).parents[:-1]}, reverse=True):
            with contextlib.suppress(OSError):  # it holds other files
                (out / folder).rmdir()
        shutil.rmtree(change.rename(partial_name(change)), ignore_errors=True)


def _sweep(folder: Path) -> None:
    """Remove the half-written files that no living run holds."""
    found = [*folder.glob(PARTIAL_PATTERN), *folder.glob(f"{PARTIAL_PATTERN}.lock")]
    for path in {path.with_suffix("") for path in found}:
        # In a shared folder, some are other people's.
        with (
            contextlib.suppress(OSError, HeadstartError),
            _locked(path.with_suffix(".lock"), seconds=0) as held,
        ):
            if held and path.is_dir():
                shutil.rmtree(path)
            elif held:
                path.unlink()
