"""Answering together the requests that wait together."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

#: A larger batch is hardly faster a text, and keeps everyone else waiting.
MOST_BATCHED = 32
#: On a CPU, padding a text by more than this share of its words costs more than a batch saves.
_LIKE_LENGTH = 0.25


@dataclass(frozen=True)
class _Piece:
    texts: list[Any]
    options: Mapping[str, Any]
    #: About how many words each text has.
    length: float
    answers: Future[list[Any]] = field(default_factory=Future)


class Batcher:
    """Calls `answer` on up to `lanes` batches at once. A free lane never waits for more texts.

    It takes the request that has waited longest and, if texts get `padded`, those of like length.
    """

    def __init__(self, answer: Callable[..., list[Any]], lanes: int, *, padded: bool) -> None:
        self._answer, self._lanes, self._pool = answer, lanes, ThreadPoolExecutor(lanes)
        self._waiting, self._taking, self._padded = list[_Piece](), threading.Lock(), padded
        self.requests = self.texts = 0

    async def ask(self, texts: list[Any], options: Mapping[str, Any]) -> list[Any]:
        """Answer one request. A long one goes a piece a lane at a time, so others get a turn."""
        parts = (texts[at : at + MOST_BATCHED] for at in range(0, len(texts), MOST_BATCHED))
        pieces, found = [_Piece(p, options, len(str(p).split()) / len(p)) for p in parts], []
        for at in range(0, len(pieces), self._lanes):
            for piece in (turn := pieces[at : at + self._lanes]):
                with self._taking:
                    self._waiting.append(piece)
                self._pool.submit(self._run_next)
            for piece in turn:
                found += await asyncio.wrap_future(piece.answers)
        self.requests, self.texts = self.requests + 1, self.texts + len(texts)
        return found

    def _run_next(self) -> None:
        batch: list[_Piece] = []
        with self._taking:
            waiting, self._waiting = self._waiting, []
            for piece in waiting:
                (batch if not batch or self._fits(piece, batch) else self._waiting).append(piece)
        if batch := [piece for piece in batch if piece.answers.set_running_or_notify_cancel()]:
            self._run(batch)

    def _run(self, batch: list[_Piece]) -> None:
        try:
            found = self._answer([t for piece in batch for t in piece.texts], **batch[0].options)
        except BaseException as error:  # a panic of the tokenizer is no Exception
            if len(batch) == 1:
                batch[0].answers.set_exception(error)
            else:  # so that one request's fault costs no other its answer
                for piece in batch:
                    self._run([piece])
            return
        for piece in batch:
            own, found = found[: len(piece.texts)], found[len(piece.texts) :]
            piece.answers.set_result(own)

    def _fits(self, piece: _Piece, batch: list[_Piece]) -> bool:
        first, texts = batch[0], sum(len(each.texts) for each in (*batch, piece))
        alike = not self._padded or abs(piece.length - first.length) <= _LIKE_LENGTH * first.length
        return alike and texts <= MOST_BATCHED and piece.options == first.options
