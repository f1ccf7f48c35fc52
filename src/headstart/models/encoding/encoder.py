"""A loaded encoder: tokenising, and running batches on every core.

A tokenizer may be kept as `tokenizer.json`, a vocabulary, a SentencePiece model or `bpe.codes`.
"""

import contextlib
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from headstart.base.arrays import Array
from headstart.base.errors import HeadstartError
from headstart.data.examples import Examples
from headstart.models.encoding.batches import Batch
from headstart.models.encoding.deberta import DebertaStack
from headstart.models.encoding.dense import Dense
from headstart.models.encoding.devices import choose_device, choose_dtype, one_thread
from headstart.models.encoding.spec import EncoderSpec
from headstart.models.encoding.stacks import Stack, first_position, stack_for
from headstart.models.encoding.tokens import Tokens, clipped
from headstart.models.encoding.windows import Uncut, Windows, slide

T = TypeVar("T")
# On a CPU, activations for this many tokens stay in cache; a GPU wants far more at once.
_CPU_TOKENS, _GPU_TOKENS = 1024, 16384
#: Few rows are still cut into so many batches, for the cores to share, down to so many tokens each.
_CPU_BATCHES, _FEWEST_CPU_TOKENS = 8, 256
_UNCUT_ROWS = 64
# Not cuDNN's, which plans anew for each shape, and nearly every batch has a new one.
_CUDA_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
#: What checkpoints hold beside the weights that shape their states: buffers, and DeBERTa's copies.
_NEVER_USED = re.compile(r"pooler|(_ids|inv_freq|masked_bias|att(n|ention)\.bias|\._weight)$")


class Encoder:
    def __init__(self, spec: EncoderSpec, device: str = "auto") -> None:
        self.spec = spec
        self.device = choose_device(device)
        self.dtype = choose_dtype(self.device, spec.precision)
        self.token_budget = _CPU_TOKENS if self.device.type == "cpu" else _GPU_TOKENS
        with loading(spec.checkpoint.name):
            self.tokenizer = AutoTokenizer.from_pretrained(
                spec.checkpoint.folder, trust_remote_code=False
            )
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise HeadstartError(
                f"The model '{spec.checkpoint.name}' has no tokenizer files. Save them beside it."
            )
        self.stack = self.load_stack()
        model = self.stack.model
        for name, module in list(model.named_modules()):
            if type(module) is nn.Linear:
                # Cast once, or autocast would at every call. Norms and sums stay in float32.
                model.set_submodule(name, Dense.like(module, self.dtype))
        # A model with no such limit leaves it out or, as XLNet does, gives -1.
        room = (getattr(model.config, "max_position_embeddings", None) or 0) - first_position(model)
        self.max_length: int = min(spec.max_length, room) if room > 0 else spec.max_length
        self.prompt_ids: list[int] = self.tokenizer.encode(
            spec.prompt.rstrip(), add_special_tokens=False
        )
        framed = self.tokenizer("a", return_special_tokens_mask=True)
        plain = np.flatnonzero(np.array(framed["special_tokens_mask"]) == 0).tolist() or [0]
        #: The special tokens that come before a text, and after it.
        self.opening: list[int] = framed["input_ids"][: plain[0]]
        self.closing: list[int] = framed["input_ids"][plain[-1] + 1 :]
        self._tokenizing = threading.Lock()

    def load_stack(self) -> Stack:
        """A frozen float32 copy of the model."""
        model = load_model(self.spec.checkpoint.folder, self.spec.checkpoint.name)
        model = model.requires_grad_(False).eval().to(self.device)
        return DebertaStack(model) if DebertaStack.suits(model) else stack_for(model)

    @contextlib.contextmanager
    def autocast(self) -> Iterator[None]:
        with contextlib.ExitStack() as contexts:
            if self.dtype != torch.float32:
                contexts.enter_context(torch.autocast(self.device.type, self.dtype))
            if self.device.type == "cuda":
                contexts.enter_context(sdpa_kernel(_CUDA_ATTENTION))
            yield

    def tokenize(self, examples: Examples, max_length: int | None = None) -> Tokens:
        return self._tokenize(examples, max_length, offsets=False)[0]

    def plain_ids(self, texts: list[str]) -> list[list[int]]:
        """Tokenise whole texts, without special tokens or the prompt."""
        with self._tokenizing:
            options = {"add_special_tokens": False, "return_attention_mask": False}
            return self.tokenizer(texts, truncation=False, verbose=False, **options)["input_ids"]

    def tokenize_with_spans(self, examples: Examples) -> tuple[Tokens, Array]:
        """Also each token's side of the pair (-1 for neither), and its start and end there."""
        self._require_offsets()
        tokens, encoded = self._tokenize(examples, None, offsets=True)
        sides = [-1 if s is None else s for row in encoded.encodings for s in row.sequence_ids]
        spans = np.column_stack([sides, list(chain.from_iterable(encoded["offset_mapping"]))])
        first = spans[:, 0] == 0
        spans[first, 1:] = np.maximum(spans[first, 1:] - len(self.spec.prompt), 0)
        spans[first & (spans[:, 2] == 0), 0] = -1
        return tokens, spans

    def slide(
        self, examples: Examples, words: Callable[[str], Array], max_length: int | None = None
    ) -> Windows:
        """Windows that cover every word of each row's last text; `words` finds their spans."""
        self._require_offsets()
        starts = (words(text)[:, 0] for text in examples.last_texts)
        return slide(zip(self._uncut(examples), starts, strict=True), self._limit(max_length))

    def _uncut(self, examples: Examples) -> Iterator[Uncut]:
        for start in range(0, len(examples), _UNCUT_ROWS):
            with self._tokenizing:
                chunk = (list(side[start : start + _UNCUT_ROWS]) for side in examples.sides)
                encoded = self.tokenizer(*chunk, truncation=False, verbose=False)
            typed = "token_type_ids" in encoded and self.stack.has_token_types
            for row in encoded.encodings:
                yield Uncut.of(row, len(examples.sides), typed=typed)

    def _require_offsets(self) -> None:
        if not self.tokenizer.is_fast:
            raise HeadstartError(
                f"The tokenizer of '{self.spec.checkpoint.name}' cannot say where its tokens lie, "
                "which word-level tasks and methods need. Choose another --model."
            )

    def _limit(self, max_length: int | None) -> int:
        return min(max_length or self.max_length, self.max_length)

    def _tokenize(
        self, examples: Examples, max_length: int | None, *, offsets: bool
    ) -> tuple[Tokens, Any]:
        limit = self._limit(max_length)
        cut = [clipped(side, limit) for side in examples.sides]
        # A long pair is cut evenly before the prompt goes in, as an exported tokenizer must do it.
        late = self.prompt_ids if examples.pairs is not None and not offsets else []
        if not late:
            cut[0] = [self.spec.prompt + text for text in cut[0]]
        options = {"return_attention_mask": False, "return_offsets_mapping": offsets}
        with self._tokenizing:  # the tokenizer keeps its truncation setting as state
            encoded = self.tokenizer(*cut, truncation=True, max_length=limit - len(late), **options)
        for name, rows in encoded.items() if late else ():
            for row in rows:
                row[len(self.opening) : len(self.opening)] = (
                    late if name == "input_ids" else [0] * len(late)
                )
        ids = np.fromiter(chain.from_iterable(encoded["input_ids"]), dtype=np.int32)
        types = np.zeros(len(ids), dtype=np.int8)
        if "token_type_ids" in encoded and self.stack.has_token_types:
            types[:] = list(chain.from_iterable(encoded["token_type_ids"]))
        return Tokens(ids, types, np.array([len(row) for row in encoded["input_ids"]])), encoded

    def batches(self, tokens: Tokens) -> Iterator[Batch]:
        return (Batch(tokens, rows, self.device) for rows in tokens.by_budget(self.token_budget))

    def _budget_for(self, tokens: Tokens, added: int) -> int:
        """The number of cores has no part in it, so that it changes no sum."""
        if self.device.type != "cpu":
            return self.token_budget
        share = (len(tokens.ids) + added * len(tokens.lengths)) // _CPU_BATCHES
        return min(self.token_budget, max(share, _FEWEST_CPU_TOKENS))

    def map_batches(
        self,
        datasets: Iterable[Tokens],
        work: Callable[[Tokens, Batch], T],
        threads: int,
        added: int = 0,
    ) -> Iterator[list[T]]:
        """For each dataset in turn, `work` on each of its batches, with room for `added` a row.

        Batches of the next datasets are queued ahead, so no core waits at the end of a small one.
        """

        def run(tokens: Tokens, rows: Array) -> T:
            with torch.inference_mode(), self.autocast():
                return work(tokens, Batch(tokens, rows, self.device))

        threads = threads if self.device.type == "cpu" else 1
        queued: deque[list[Future[T]]] = deque()
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        with one_thread():
            try:
                for tokens in datasets:
                    groups = tokens.by_budget(self._budget_for(tokens, added), added)
                    queued.append([pool.submit(run, tokens, rows) for rows in groups])
                    while sum(map(len, queued)) - len(queued[0]) >= threads:
                        yield [future.result() for future in queued.popleft()]
                while queued:
                    yield [future.result() for future in queued.popleft()]
            finally:
                pool.shutdown(cancel_futures=True)


def load_model(folder: Path, name: str) -> Any:
    with loading(name):
        model, report = AutoModel.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
        )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise HeadstartError(
            f"The weights of '{name}' lack {missing[0]}. Download or save the model again."
        )
    # Heads for pre-training or for a task lie outside these parts, and are not needed.
    parts = {model.base_model_prefix, *dict(model.named_children())}
    unused = (key for key in report["unexpected_keys"] if key.split(".")[0] in parts)
    if lost := sorted(key for key in unused if not _NEVER_USED.search(key)):
        raise HeadstartError(
            f"transformers would run '{name}' without its weight {lost[0]}, and so not as it was "
            "trained. Choose another --model."
        )
    return model


@contextlib.contextmanager
def without_bars() -> Iterator[None]:
    """Also without transformers' report on the pre-training heads that an encoder leaves unused."""
    verbosity = transformers_logging.get_verbosity()
    bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if bars:
            transformers_logging.enable_progress_bar()


@contextlib.contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        with without_bars():
            yield
    except Exception as error:  # each file format fails with an exception of its own
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise HeadstartError(
            f"Cannot load the model '{name}': {cause} Download it again, or choose another --model."
        ) from error
