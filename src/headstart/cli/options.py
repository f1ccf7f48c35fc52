"""Options that several commands share. A help text alone takes its argument's own type."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from headstart.data.kinds import KINDS
from headstart.models.encoding.spec import DEFAULT_MAX_LENGTH, PRECISIONS
from headstart.models.presets import PRESETS, TUNINGS
from headstart.ranking.selectors.catalogue import selectors


def _reading(text: str, *names: str) -> Any:
    return Option(*names, help=text, show_default=False)


# A dataset is a `str`, since `Path` would drop a slash of hf://.
DATASET = "a file, a folder of train and test files, or hf://datasets/OWNER/NAME"
READING: dict[str, Any] = {
    "text": Annotated[
        list[str] | None, _reading("The text column, by name or position, or several as a,b,c.")
    ],
    "text_pair": Annotated[str | None, _reading("The second text column of a paired task.")],
    "label": Annotated[
        str | None, _reading("The label column, or a,b,c for several classes a row.")
    ],
    "group": Annotated[
        str | None, _reading("The column that marks rows to hold out together, or 'none'.")
    ],
    "kind": Annotated[str | None, _reading(f"One of {', '.join(KINDS)}, unlabelled.")],
    "positive": Annotated[str | None, _reading("Score by the F1 of this class, not macro-F1.")],
    "separator": Annotated[
        str | None,
        _reading("The character between columns, 'tab', 'space' (the first only) or 'none'."),
    ],
    "encoding": Annotated[str | None, _reading("The character encoding, such as cp1251.")],
    "header": Annotated[
        bool | None, _reading("Whether the first row names the columns.", "--header/--no-header")
    ],
    "config": Annotated[str | None, _reading("The config of an hf:// dataset.")],
    "split": Annotated[str | None, _reading("The one split to read of an hf:// dataset.")],
    "max_rows": Annotated[
        int | None, _reading("The most rows to read, labelled ones first; 0 for all.")
    ],
    "finished": Annotated[
        bool | None,
        _reading(
            "In a labelling tool's export, a row with no class or span has none.", "--finished"
        ),
    ],
}
SHARED: dict[str, Any] = {
    "target": Annotated[str, Argument(help=f"Your data: {DATASET}.")],
    "pool": Annotated[
        list[str] | None,
        Option(
            metavar="PATH",
            help="What to learn from: a dataset, a folder or TOML file of them, a library, or "
            "hf://datasets/OWNER/NAME. For rank and search, also a fine-tuned model's folder or "
            "hf://models/OWNER/NAME. May be repeated.",
        ),
    ],
    "exclude": Annotated[
        list[str], Option(metavar="NAME", help="Leave out this source. May be repeated.")
    ],
    "commercial": "Keep only sources whose stated licence allows commercial use.",
    "method": Annotated[
        str,
        Option(
            help=f"The selector: {', '.join(sorted(selectors()))}. A representation takes a "
            "measure, a level and options, as in tf:renyi:centroid-domain; see `headstart methods`."
        ),
    ],
    "learner": Annotated[Path | None, Option(help="Rank with a file from `headstart learn`.")],
    "unlabelled": Annotated[
        str | None, Option(metavar="PATH", help="More texts of the target, without labels.")
    ],
    "sample": "Rows of each source to rank on; 0 for all.",
    "seed": "Seeds the samples, the folds and the training.",
    "as_json": Annotated[bool, Option("--json", help="Print the result as JSON.")],
    "quiet": "Print no progress or warnings.",
    "tuning": f"What to train: {', '.join(TUNINGS)}.",
    "preset": f"The training recipe: {', '.join(PRESETS)}.",
    "source_rows": "Rows of a source to train on; 0 for all. By default the preset's.",
    "ray": Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster.")],
    "overwrite": "Replace different work in --out.",
    "model": Annotated[
        str | None, Option(help="A Hugging Face encoder or its folder, in place of the default.")
    ],
    "pipeline": "The spaCy pipeline for the linguistic methods.",
    "device": "auto, cpu, cuda, cuda:N or mps.",
    "precision": f"One of {', '.join(PRECISIONS)}.",
    "max_length": "The most tokens that the encoder reads at once. By default "
    f"{DEFAULT_MAX_LENGTH}, or the model's own length if that is less.",
    "region": "A three-letter country code, for turning energy into CO2e.",
    "workers": "Cores or GPUs to use; by default all.",
}
