"""Running a saved model with torch, as it was trained."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from headstart.base.arrays import Array
from headstart.data.examples import Examples
from headstart.models.encoding.encoder import Encoder
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.heads.familiar import Familiar
from headstart.models.saved.manifest import Manifest
from headstart.models.saved.saving import load_model


class TorchEngine:
    """`members` have each backbone's folder, manifest and encoder. The first's is `encoder`."""

    name = "torch"

    def __init__(
        self,
        manifest: Manifest,
        members: Sequence[tuple[Path, Manifest, EncoderSpec]],
        device: str,
        threads: int,
        familiar: Familiar | None = None,
    ) -> None:
        self.familiar = familiar
        loaded = cache(lambda spec: Encoder(spec, device))
        self.networks = [load_model(folder, loaded(spec), own) for folder, own, spec in members]
        self.manifest, self.threads, self.encoder = manifest, threads, self.networks[0].encoder
        self.manifests = [own for _, own, _ in members]
        # A call uses every core, and sets torch's number of threads for the whole process.
        self._running = threading.Lock()

    def outputs(self, rows: Examples) -> Array:
        return self.read(rows)[0]

    def read(self, rows: Examples) -> tuple[Array, Array | None]:
        with self._running:
            first, embeddings = self.networks[0].read(rows, threads=self.threads)
            others = [network.outputs(rows, threads=self.threads) for network in self.networks[1:]]
        each = [sum(others, first)] if self.manifest.joined else [first, *others]
        return self.manifest.kind.combine(each), embeddings
