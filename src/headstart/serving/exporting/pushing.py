"""Publishing an export on the Hugging Face Hub.

A repository that holds an earlier export or a README needs `--overwrite`.
"""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from headstart.base.errors import HeadstartError, listing
from headstart.base.written_files import written_among
from headstart.data.hub.errors import hub_errors
from headstart.models.saved.manifest import MANIFEST_FILE

_REFUSED = (401, 403)


def require_pushable(name: str, *, overwrite: bool) -> None:
    """Before the export is made."""
    from huggingface_hub import HfApi, get_token

    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        raise HeadstartError(f"--push takes OWNER/NAME, not '{name}'.")
    if not get_token():
        raise HeadstartError("--push needs a token. Log in with `hf auth login`, or set HF_TOKEN.")
    with _pushing(name):
        files = HfApi().list_repo_files(name) if HfApi().repo_exists(name) else []
    if set(files) - {".gitattributes", "README.md"} and MANIFEST_FILE not in files:
        raise HeadstartError(f"hf://models/{name} holds another kind of model. Push to a new name.")
    if set(files) - {".gitattributes"} and not overwrite:
        held = "a model" if MANIFEST_FILE in files else "a README.md"
        raise HeadstartError(
            f"hf://models/{name} holds {held}. Push to a new name, or pass --overwrite."
        )


def push(folder: Path, name: str, files: list[str]) -> str:
    """Make one commit, which also removes an earlier export. A new repository is private."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    api = HfApi()
    with _pushing(name):
        api.create_repo(name, private=True, exist_ok=True)
        there, ours = set(api.list_repo_files(name)), set()
        if MANIFEST_FILE in there:
            ours = written_among(there, Path(api.hf_hub_download(name, MANIFEST_FILE)))
        if theirs := there.intersection(files) - ours - {"README.md"}:
            raise HeadstartError(
                f"hf://models/{name} holds {listing(sorted(theirs))}, which Headstart did not "
                "write and would replace. Push to a new name."
            )
        old = sorted(ours.difference(files))
        changes = [CommitOperationAdd(file, folder / file) for file in files]
        api.create_commit(
            name,
            [*changes, *map(CommitOperationDelete, old)],
            commit_message="Export with Headstart",
        )
    return f"hf://models/{name}"


@contextlib.contextmanager
def _pushing(name: str) -> Iterator[None]:
    from huggingface_hub.errors import HfHubHTTPError

    with hub_errors(f"the model to hf://models/{name}"):
        try:
            yield
        except HfHubHTTPError as error:
            if error.response.status_code not in _REFUSED:
                raise
            raise HeadstartError(
                f"The Hub does not let you write to {name}. Check the owner's name, and log in "
                "with a token that may write: `hf auth login`."
            ) from error
