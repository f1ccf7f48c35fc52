"""What published models give with no label at all, beside the search.

These are transformers' zero-shot pipeline, against a search with the class names alone; readers of
answers as they come; and the cosine of a pair's two embeddings. With --data it measures (and
resumes); without, it gives the table from the stored rows.
"""

from functools import cache, partial

import numpy as np
import polars as pl
import torch
import transformers
from sentence_transformers import SentenceTransformer

from benchmarks.few_labels.harness import run
from benchmarks.few_labels.targets import (
    Draw,
    draws,
    measure_once,
    paired_lead,
    parser_for,
    with_families,
)
from benchmarks.published.models import LEARNT
from headstart.data.class_descriptions import descriptions_of
from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown
from headstart.models.encoding.checkpoint import CLASSIFIER_MODEL, DEFAULT_MODEL, find_checkpoint
from headstart.models.encoding.devices import choose_device
from headstart.models.encoding.spec import EncoderSettings
from headstart.models.own_head import ANSWERS
from headstart.pools.published import catalogue

FILE, NLI, OURS = "published_peers.csv", "MoritzLaurer/deberta-v3-base-zeroshot-v2.0", "names alone"
DEVICE = choose_device("auto")
#: As transformers' question-answering pipeline had them, but for answers as long as ours.
_WINDOW, _STRIDE, _LONGEST_ANSWERS = 384, 128, (15, 30, 60)
Scores = dict[str, float]


def folder_of(name: str) -> str:
    return str(
        find_checkpoint(name, next(m.revision for m in catalogue() if m.name == name)).folder
    )


@cache
def _zero_shot() -> transformers.Pipeline:
    """Its checkpoint is in float16, which is very slow on a CPU."""
    options = {"device": DEVICE, "dtype": "float32"}
    return transformers.pipeline("zero-shot-classification", folder_of(NLI), **options)


def from_names(draw: Draw) -> Scores:
    """The search has the pipeline's model, and the draw's texts without their labels."""
    kind = draw.kind.fit((draw.train + draw.rest + draw.test).labels, draw.target)
    names = dict(zip(descriptions_of(kind.classes, {}), kind.classes, strict=True))
    answers = _zero_shot()(list(draw.test.texts), list(names), batch_size=8)
    theirs = kind.score(draw.test.labels, [names[one["labels"][0]] for one in answers])
    given = (draw.kind, draw.train.without_labels(), draw.test)
    ours = run(*given, pool=f"hf://models/{NLI}", classes=kind.classes, effort="normal").score()
    return {"zero-shot pipeline": theirs, OURS: ours}


@torch.inference_mode()
def as_it_comes(draw: Draw, name: str) -> Scores:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder_of(name))
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(folder_of(name)).to(DEVICE)
    kind = draw.kind.fit(draw.test.labels, draw.target)
    answers: dict[int, list] = {longest: [] for longest in _LONGEST_ANSWERS}
    windows = {"max_length": _WINDOW, "stride": _STRIDE, "return_overflowing_tokens": True}
    for question, context in zip(draw.test.texts, draw.test.pairs, strict=True):
        cut = tokenizer(
            question.strip(), context, truncation="only_second", padding=True, **windows
        )
        with torch.autocast("cuda", torch.bfloat16, enabled=DEVICE.type == "cuda"):
            found = model(
                *(torch.tensor(cut[k], device=DEVICE) for k in ("input_ids", "attention_mask"))
            )
        own = torch.tensor([[side == 1 for side in row.sequence_ids] for row in cut.encodings])
        own[:, 0] = True
        starts, ends = (
            logits.float().cpu().masked_fill(~own, -1e4).softmax(dim=1)
            for logits in (found.start_logits, found.end_logits)
        )
        none, starts[:, 0], ends[:, 0] = (starts[:, 0] * ends[:, 0]).min(), 0, 0
        for longest, own_answers in answers.items():
            spans = starts[..., None] * torch.nn.functional.pad(ends, (0, longest - 1)).unfold(
                1, longest, 1
            )
            window, first, more = map(int, np.unravel_index(int(spans.argmax()), spans.shape))
            row = cut.encodings[window]
            start = row.word_to_chars(row.token_to_word(first), 1)[0]
            end = row.word_to_chars(row.token_to_word(first + more), 1)[1]
            silent = kind.abstains and none > spans.max()
            own_answers.append(() if silent else ((context[start:end], start),))
    return {
        f"{name}, {longest} tokens": kind.score(draw.test.labels, own)
        for longest, own in answers.items()
    }


def cosines(draw: Draw) -> Scores:
    kind, found = draw.kind.fit(draw.train.labels, draw.target), {}
    for spec in (EncoderSettings(name).spec for name in (CLASSIFIER_MODEL, DEFAULT_MODEL)):
        encode = partial(
            SentenceTransformer(str(spec.checkpoint.folder)).encode, prompt=spec.prompt
        )
        first, second = (
            encode(list(side), normalize_embeddings=True)
            for side in (draw.test.texts, draw.test.pairs)
        )
        products = (first * second).sum(axis=1).tolist()
        found[f"cosine, {spec.checkpoint.name}"] = kind.score(draw.test.labels, products)
    return found


def measured(draw: Draw) -> list[dict[str, object]]:
    found: Scores = {}
    if draw.kind.head is None:
        for model in (model for model in catalogue() if model.head.role == ANSWERS):
            found |= as_it_comes(draw, model.name)
    elif draw.test.pairs and not draw.kind.has_confidence:
        found = cosines(draw)
    elif draw.kind.exclusive and not draw.test.pairs:
        found = from_names(draw)
    return [{"peer": peer, "score": score} for peer, score in found.items()]


def table(peers: pl.DataFrame, searches: pl.DataFrame) -> Table:
    """With labels, the search's score is its mean over the seeds."""
    labelled = (
        searches.filter(pool="default", rows=100).group_by("target").agg(ours=pl.mean("search"))
    )
    named = peers.filter(peer=OURS).select("target", ours="score")
    ours = pl.concat([named, labelled]).unique("target", keep="first")
    runs = with_families(peers.filter(pl.col("peer") != OURS).join(ours, on="target"))
    lines = [
        [
            *key,
            len(own),
            *(Number(100 * own[n].mean(), ".1f") for n in ("score", "ours")),
            *list(paired_lead(own, "ours", "score")),
        ]
        for key, own in sorted(runs.group_by("family", "peer"))
    ]
    return Table("Scores", ["kind", "peer", "targets", "its score", "ours", "lead", "±"], lines)


def main() -> None:
    parser = parser_for(__doc__, rows=[100])
    parser.set_defaults(seeds=[0], targets=["report", "qa-report", "answer_grading"])
    given = parser.parse_args()
    for draw in (draw for draw in draws(given) if draw.target not in LEARNT):
        measure_once(given.stored / FILE, draw.key, partial(measured, draw))
    stored = (pl.read_csv(given.stored / file) for file in (FILE, "search.csv"))
    print(as_markdown([table(*stored)]))


if __name__ == "__main__":
    main()
