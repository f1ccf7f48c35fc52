"""What `export` returns. Field names are JSON keys."""

from dataclasses import dataclass

from headstart.base.errors import counted
from headstart.data.kinds.base import lacking
from headstart.display.document import Block
from headstart.display.result import Result

ONNX, TRANSFORMERS, HEADSTART = FORMATS = ("onnx", "transformers", "headstart")


@dataclass(frozen=True)
class Check:
    """The export against the model in float32, on the `test` rows or else on made-up texts.

    `largest_difference` is that of a probability or, for regression, of the value. The two scores
    need labelled `test` rows.
    """

    rows: int
    made_up: bool
    changed_labels: int
    largest_difference: float
    metric: str
    score: float | None
    original_score: float | None
    #: The classes of the test rows that the model lacks.
    unknown_classes: list[str]

    def sentence(self) -> str:
        rows = counted(self.rows, "made-up text" if self.made_up else "test row")
        said = (
            f"On {rows}, {counted(self.changed_labels, 'label')} changed, "
            f"and an output by at most {self.largest_difference:.2g}."
        )
        if self.score is None or self.original_score is None:
            return said
        before, after = 100 * self.original_score, 100 * self.score
        scores = f"{self.metric} is {after:.1f}; the model's is {before:.1f}"
        return f"{said} {scores}{lacking(self.unknown_classes)}."


@dataclass(frozen=True, repr=False)
class Export(Result):
    """What an export wrote, and how it answered beside the model.

    `out` is None for one that was only pushed, and `pushed` is its address for `load`.

    Example:
        >>> "model.onnx" in shipped.files
        True
    """

    format: str
    precision: str
    out: str | None
    pushed: str | None
    files: list[str]
    bytes: int
    check: Check
    warnings: list[str]

    def _blocks(self) -> list[Block]:
        places = " and ".join(filter(None, (self.out, self.pushed)))
        blocks: list[Block] = [
            f"Exported to {places}: {self.format} in {self.precision}, {self.bytes / 1e6:,.1f} MB. "
            "Its README.md has the code that runs it.",
            self.check.sentence(),
        ]
        if self.precision == "int8" and self.check.score is None:
            blocks.append(
                "To measure what int8 costs your task, pass labelled rows as --test FILE."
            )
        return blocks
