"""Files that a dataset's card has options for, such as `filters`. `datasets` itself reads those."""

import contextlib
import tempfile
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

from headstart.base.errors import HeadstartError
from headstart.base.storage import writing
from headstart.data.hub.errors import ELSEWHERE
from headstart.data.hub.repository import Repository, kept

_BUILDERS = ("csv", "json", "parquet", "text")


def options_of(builder: Any, declared: dict[str, Any]) -> dict[str, Any]:
    """Return the builder's name and options, or nothing if the card `declared` none of them."""
    import datasets

    usual = {"features", *(field.name for field in fields(datasets.BuilderConfig))}
    own = [field for field in fields(builder.config) if field.name not in usual]
    options = {f.name: v for f in own if (v := getattr(builder.config, f.name)) != f.default}
    told = builder.name in _BUILDERS and options.keys() & declared.keys()
    return {"builder": builder.name, **options} if told else {}


def as_loaded(
    repository: Repository, paths: list[str], options: dict[str, Any], features: dict[str, Any]
) -> Path:
    """Return a Parquet file of the rows that `datasets` loads, which is made once."""
    saved = kept(repository.name, repository.commit, paths, options).with_suffix(".parquet")
    if saved.exists():
        return saved
    files = [str(repository.download(path)) for path in paths]
    with writing(saved, ELSEWHERE), tempfile.TemporaryDirectory(dir=saved.parent) as scratch:
        try:
            _load(files, dict(options), features, Path(scratch, saved.name))
        except Exception as error:  # each option fails in a way of its own
            cause = str(error.__cause__ or error).partition("\n")[0]
            raise HeadstartError(
                f"The `datasets` library cannot load hf://datasets/{repository.name} as its card "
                f"says ({cause}). Name one of its files in the address, or tell its authors."
            ) from error
        Path(scratch, saved.name).replace(saved)
    return saved


def _load(files: list[str], options: dict[str, Any], features: dict[str, Any], to: Path) -> None:
    """Use the builder itself, since `load_dataset` would report its use to a third host."""
    import datasets

    name, listed = options.pop("builder"), datasets.data_files.DataFilesList(files, [])
    builder = getattr(import_module(f"datasets.packaged_modules.{name}.{name}"), name.title())(
        data_files=datasets.data_files.DataFilesDict(train=listed),
        features=datasets.Features.from_dict(features) if features else None,
        cache_dir=str(to.parent),
        **options,
    )
    with contextlib.ExitStack() as stack:
        if not datasets.are_progress_bars_disabled():
            datasets.disable_progress_bars()
            stack.callback(datasets.enable_progress_bars)
        builder.download_and_prepare()
        empty = not builder.info.splits["train"].num_examples
        (datasets.Dataset.from_dict({}) if empty else builder.as_dataset("train")).to_parquet(to)
