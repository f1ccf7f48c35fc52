"""Options that several commands share. Unless one names a type, it takes its argument's own."""

from typing import Annotated, Any

from typer import Option

from headstart.data.kinds import KINDS
from headstart.models.encoding.spec import DEFAULT_MAX_LENGTH, PRECISIONS
from headstart.models.presets import PRESETS, TUNINGS
from headstart.ranking.selectors.catalogue import selectors

DATASET = "a file, a folder of train and test files, or hf://datasets/OWNER/NAME"
READING: dict[str, Any] = {
    "text": "The text column, by name or position, or several as a,b,c.",
    "text_pair": "The second text column of a paired task.",
    "label": "The label column, or a,b,c for several classes a row.",
    "group": "The column that marks rows to hold out together, or 'none'.",
    "kind": f"One of {', '.join(KINDS)}, unlabelled.",
    "positive": "Score by the F1 of this class, not macro-F1.",
    "separator": "The character between columns, 'tab', 'space' (the first only) or 'none'.",
    "encoding": "The character encoding, such as cp1251.",
    "header": "Whether the first row names the columns.",
    "config": "The config of an hf:// dataset.",
    "split": "The one split to read of an hf:// dataset.",
    "max_rows": "The most rows to read, labelled ones first; 0 for all.",
    "finished": Option(
        "--finished", help="In a labelling tool's export, a row with no class or span has none."
    ),
}
SHARED: dict[str, Any] = {
    "target": f"Your data: {DATASET}.",
    "pool": Annotated[
        list[str],
        Option(
            metavar="PATH",
            help="What to learn from: a dataset, a folder or TOML file of them, a library, or "
            "hf://datasets/OWNER/NAME. For rank and search, also a fine-tuned model's folder or "
            "hf://models/OWNER/NAME. May be repeated.",
        ),
    ],
    "exclude": Option(metavar="NAME", help="Leave out this source. May be repeated."),
    "commercial": "Keep only sources whose stated licence allows commercial use.",
    "method": f"The selector: {', '.join(sorted(selectors()))}. A representation takes a "
    "measure, a level and options, as in tf:renyi:centroid-domain; see `headstart methods`.",
    "learner": "Rank with a file from `headstart learn`.",
    "unlabelled": Option(metavar="PATH", help="More texts of the target, without labels."),
    "sample": "Rows of each source to rank on; 0 for all.",
    "seed": "Seeds the samples, the folds and the training.",
    "as_json": Option("--json", help="Print the result as JSON."),
    "quiet": "Print no progress or warnings.",
    "tuning": f"What to train: {', '.join(TUNINGS)}.",
    "preset": f"The training recipe: {', '.join(PRESETS)}.",
    "source_rows": "Rows of a source to train on; 0 for all. By default the preset's.",
    "ray": Option(metavar="ADDRESS", help="Run on this Ray cluster."),
    "overwrite": "Replace different work in --out.",
    "model": Annotated[
        str, Option(help="A Hugging Face encoder or its folder, in place of the default.")
    ],
    "pipeline": "The spaCy pipeline for the linguistic methods.",
    "device": "auto, cpu, cuda, cuda:N or mps.",
    "precision": f"One of {', '.join(PRECISIONS)}.",
    "max_length": "The most tokens that the encoder reads at once. By default "
    f"{DEFAULT_MAX_LENGTH}, or the model's own length if that is less.",
    "region": "A three-letter country code, for turning energy into CO2e.",
    "workers": "Cores or GPUs to use; by default all.",
}
