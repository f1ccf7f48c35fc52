"""Running an export whose backbones each have a graph and a tokenizer of their own."""

from pathlib import Path

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.models.heads.familiar import Familiar
from headstart.models.saved.manifest import MANIFEST, MANIFEST_FILE, Manifest, member_folders
from headstart.serving.graphs.engine import GraphEngine


class JoinedGraphs:
    """The `members` share one head, so their logits are added."""

    name = GraphEngine.name

    def __init__(self, folder: Path, manifest: Manifest, threads: int) -> None:
        self._kind, self.familiar = manifest.kind, Familiar.read(folder)
        self.members = [
            GraphEngine(member, MANIFEST.read(member / MANIFEST_FILE), threads)
            for member in member_folders(folder, manifest)
        ]

    def outputs(self, rows: Examples) -> Array:
        return self.read(rows)[0]

    def read(self, rows: Examples) -> tuple[Array, Array | None]:
        first, embeddings = self.members[0].read(rows)
        others = (member.outputs(rows) for member in self.members[1:])
        return self._kind.combine([sum(others, first)]), embeddings


def open_graphs(folder: Path, manifest: Manifest, threads: int) -> GraphEngine | JoinedGraphs:
    return (JoinedGraphs if manifest.apart else GraphEngine)(folder, manifest, threads)
