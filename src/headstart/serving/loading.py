"""`load`: a saved model, ready to call."""

import contextlib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from headstart.base.errors import HeadstartError, require_one_of
from headstart.base.record import RECORD, RECORD_FILE, RunRecord
from headstart.data.hub.errors import hub_errors
from headstart.data.hub.snapshots import newest_snapshot
from headstart.data.hub_address import is_on_hub, without_scheme
from headstart.models.encoding.spec import PRECISIONS
from headstart.models.heads.familiar import Familiar
from headstart.models.saved.base_encoder import find_members
from headstart.models.saved.manifest import (
    MANIFEST,
    MANIFEST_FILE,
    MODEL_FOLDER,
    Manifest,
    find_model,
)
from headstart.runtime.hardware import Hardware
from headstart.runtime.memory import returning_memory
from headstart.serving.model import Engine, Model

if TYPE_CHECKING:
    from headstart.serving.torch_engine import TorchEngine

FLOAT32, INT8 = "float32", "int8"
SERVING_PRECISIONS = (*PRECISIONS, INT8)
#: Fewer rows than this do not repay the seconds that tracing takes.
_ROWS_FOR_A_GRAPH = 2000
_ADDRESS = re.compile(r"(?:models/)?+(?!datasets/|spaces/)([^/@]+/[^/@]+)(?:@(.+?))?/?")
_MANIFESTS = [MANIFEST_FILE, f"{MODEL_FOLDER}/{MANIFEST_FILE}"]


def load(
    path: str | Path,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
) -> Model:
    """Load a model once, to call it many times.

    On a CPU a small one is traced, checked and run with ONNX Runtime. An ONNX export needs no
    tracing and no torch, so it loads far sooner.

    Args:
        path: The `out` folder of a search or of an export, a `model` folder, or
            `hf://models/OWNER/NAME`.
        model: Where the encoder is now, if the folder that it was trained from has moved.
        precision: `int8` is faster on a CPU, and changes a few answers. `bfloat16` and `float16`
            run with torch.

    Example:
        >>> model = headstart.load("run")
    """
    hardware, saved = Hardware(device, workers), Saved.at(path, model, precision)
    return Model(saved.folder, saved.manifest, saved.engine(hardware))


@dataclass(frozen=True)
class Saved:
    """A model that has been found, but not yet loaded."""

    folder: Path
    manifest: Manifest
    moved_encoder: str | Path | None
    precision: str

    @classmethod
    def at(
        cls, path: str | Path, moved_encoder: str | Path | None = None, precision: str = "auto"
    ) -> "Saved":
        require_one_of("precision", precision, SERVING_PRECISIONS)
        folder = _locate(path)
        return cls(folder, MANIFEST.read(folder / MANIFEST_FILE), moved_encoder, precision)

    def record(self) -> RunRecord | None:
        """Read the record of the run in whose folder the model lies, if it lies in one."""
        path = self.folder.parent / RECORD_FILE
        return RECORD.read(path) if RECORD.holds(path) else None

    def inputs(self) -> list[object]:
        """List the places that the model is read from, for `output` to protect."""
        run = [self.folder.parent] if RECORD.holds(self.folder.parent / RECORD_FILE) else []
        # The name of an encoder that an export holds or stands in for is no path.
        own = self.manifest.graph or self.manifest.carried_encoder
        return [self.folder, *run, self.moved_encoder or (None if own else self.manifest.encoder)]

    @returning_memory()
    def engine(self, hardware: Hardware, rows: int | None = None) -> Engine:
        """The fastest for that many rows at once or, by default, for many small calls."""
        if self.manifest.graph:
            return self._exported(hardware)
        hardware.require_device()
        import torch

        from headstart.models.encoding.devices import choose_device, choose_dtype
        from headstart.serving.graphs.building import traced

        precision = self.manifest.precision if self.precision == "auto" else self.precision
        if precision == INT8:
            self._require_cpu(hardware, "int8")
            return traced(self.with_torch("cpu", FLOAT32, hardware.threads), int8=True)
        device = choose_device(hardware.device)
        # bfloat16 repays only large batches.
        if precision == "auto" and device.type == "cpu" and rows is None:
            precision = FLOAT32
        engine = self.with_torch(str(device), precision, hardware.threads)
        plain = device.type == "cpu" and choose_dtype(device, precision) == torch.float32
        # A published model takes long to trace, and then runs no faster.
        small = not (self.manifest.apart or self.manifest.asking)
        if plain and small and (rows is None or rows >= _ROWS_FOR_A_GRAPH):
            with contextlib.suppress(HeadstartError):  # torch runs what cannot be traced
                return traced(engine, int8=False)
        return engine

    def with_torch(self, device: str, precision: str, threads: int) -> "TorchEngine":
        found = find_members(self.folder, self.manifest, self.moved_encoder)
        from headstart.serving.torch_engine import TorchEngine

        members = [(place, own, replace(spec, precision=precision)) for place, own, spec in found]
        return TorchEngine(self.manifest, members, device, threads, Familiar.read(self.folder))

    def _exported(self, hardware: Hardware) -> Engine:
        from headstart.serving.graphs.engine import GraphEngine

        self._require_cpu(hardware, "an ONNX export")
        if self.precision not in ("auto", self.manifest.graph):
            raise HeadstartError(
                f"{self.folder} was exported in {self.manifest.graph}. "
                "Leave out --precision, or use the model that it was exported from."
            )
        return GraphEngine(self.folder, self.manifest, hardware.threads)

    @staticmethod
    def _require_cpu(hardware: Hardware, what: str) -> None:
        if hardware.device not in ("auto", "cpu"):
            raise HeadstartError(f"Headstart runs {what} on the CPU only. Leave out --device.")


def _locate(path: str | Path) -> Path:
    """Find a model's folder, here or on the Hub."""
    if not is_on_hub(path):
        return find_model(Path(path).expanduser())
    found = _ADDRESS.fullmatch(without_scheme(path))
    if found is None:
        raise HeadstartError(
            f"{path} is not the address of a model. Write hf://models/OWNER/NAME, "
            "with @REVISION after it if you need one."
        )
    name, revision = found.groups()
    with hub_errors(f"the model hf://models/{name}"):
        # The description comes first, so that someone else's weights are not fetched in vain.
        try:
            find_model(newest_snapshot(name, revision, _MANIFESTS))
        except HeadstartError as error:
            raise HeadstartError(
                f"hf://models/{name} is not a Headstart model. "
                "Publish one with `headstart export DIR --push OWNER/NAME`."
            ) from error
        return find_model(newest_snapshot(name, revision))
