"""An encoder's files from the Hub. One that is cached starts without asking the network.

If another program cached only some of its files, the Hub has two seconds to answer. Failing that,
what is there is used, and without its sentence-transformers files a model is pooled by the mean.
"""

import contextlib
from fnmatch import fnmatch
from pathlib import Path

from headstart.base.errors import HeadstartError
from headstart.data.hub import snapshots
from headstart.data.hub.errors import hub_errors

DESCRIPTIONS = ("*.json", "*.txt", "*.model")
#: The rarer files of a tokenizer, and the layers that sentence-transformers puts after pooling.
EXTRAS = ("*.codes", "*.spm", "*.tokenizer", "*_Dense/*")
#: safetensors first; the older file is fetched only for models that have nothing else.
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


def has_weights(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in WEIGHTS)


def download(name: str, revision: str | None) -> Path:
    """The folder of a snapshot, which is named after its commit."""
    from huggingface_hub import HfApi, constants, snapshot_download

    cached = None
    try:
        with hub_errors(f"the model '{name}' (there is no such folder)"):
            cached = cached_snapshot(name, revision)
            if cached and _is_whole(name, cached):
                return cached
            # Another program may have fetched only its share, such as all but the pooling.
            patience = snapshots.PATIENCE if cached else constants.HF_HUB_ETAG_TIMEOUT
            info = HfApi().model_info(name, revision=revision, timeout=patience)
            wanted = _wanted([file.rfilename for file in info.siblings or ()])
            return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
    except Exception as error:  # a transfer has many ways to fail, which vary with the client
        if cached:
            return cached
        if isinstance(error, HeadstartError):
            raise
        cause = str(error).strip().partition("\n")[0]
        raise HeadstartError(
            f"The download of '{name}' failed ({cause}). Try again, or give --model a folder."
        ) from error


def _wanted(files: list[str]) -> list[str]:
    weights = [pattern for pattern in WEIGHTS if any(fnmatch(file, pattern) for file in files)]
    return [*DESCRIPTIONS, *EXTRAS, *weights[:1]]


def cached_snapshot(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import constants, try_to_load_from_cache
    from huggingface_hub.file_download import repo_folder_name

    config = try_to_load_from_cache(name, "config.json", revision=revision)
    configs = [Path(config)] if isinstance(config, str) else []
    if revision is None:
        # A download of one commit, as for a saved model, leaves no trace of which is `main`.
        home = Path(constants.HF_HUB_CACHE) / repo_folder_name(repo_id=name, repo_type="model")
        configs += sorted(home.glob("snapshots/*/config.json"), key=lambda p: -p.lstat().st_mtime)
    return next((config.parent for config in configs if has_weights(config.parent)), None)


def _is_whole(name: str, snapshot: Path) -> bool:
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    with contextlib.suppress(CachedRepoTreeNotFoundError):
        files = [file.path for file in get_cached_repo_tree(name, revision=snapshot.name)]
        wanted = _wanted(files)
        return all((snapshot / f).exists() for f in files if any(fnmatch(f, p) for p in wanted))
    return False
