"""`serve`: answer requests with a saved model until told to stop."""

import contextlib
import signal
import socket
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from headstart.base.errors import HeadstartError, counted, require_at_least, require_extra
from headstart.display.document import Block
from headstart.display.progress import Messages
from headstart.display.result import Result
from headstart.runtime.hardware import Hardware
from headstart.serving.loading import Saved
from headstart.serving.model import Model, check_threshold
from headstart.serving.service import batching

if TYPE_CHECKING:
    from headstart.serving.torch_engine import TorchEngine

#: Longer than a proxy's usual minute, so that the service never closes a connection under one.
_SECONDS_KEPT_ALIVE = 75


@dataclass(frozen=True, repr=False)
class Served(Result):
    """What a service answered before it stopped.

    Example:
        >>> print(served.requests, served.texts)  # doctest: +SKIP
    """

    address: str
    requests: int
    texts: int

    def _blocks(self) -> list[Block]:
        return [f"Answered {counted(self.requests, 'request')} for {counted(self.texts, 'text')}."]


def serve(
    run: str | Path,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    min_confidence: float | None = None,
    max_bytes: int = 1_000_000,
    model: str | Path | None = None,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    quiet: bool = False,
) -> Served:
    """Answer `POST /predict` until SIGTERM or Ctrl-C, and then finish the requests in hand.

    It also has `/health`, `/openapi.json`, and at `/` a page on which to try a text.

    Args:
        run: Whatever `load` takes. An ONNX export needs no torch.
        port: 0 takes any free one.
        host: The address to listen on. Anyone who can reach it can use the model.
        min_confidence: As for `predict`, unless a request gives its own.
        max_bytes: A larger body is refused.
        model: As for `load`.
        precision: As for `load`.

    Example:
        >>> served = headstart.serve("shipped", port=8000)  # doctest: +SKIP
    """
    for module in ("fastapi", "uvicorn"):
        require_extra(module, "serve")
    import uvicorn

    from headstart.serving.service.app import build_app

    require_at_least(1, "--max-bytes", max_bytes)
    hardware, messages = Hardware(device, workers), Messages(quiet=quiet)
    saved = Saved.at(run, model, precision)
    check_threshold(min_confidence, saved.manifest.kind)
    with _listening(host, port) as listener, warnings.catch_warnings():
        # A warning about a request's texts goes into its answer.
        warnings.filterwarnings("ignore", module=batching.__name__)
        batcher = _batcher(saved, hardware, min_confidence)
        config = uvicorn.Config(
            build_app(saved.manifest, batcher, max_bytes, messages),
            access_log=False,  # an address can hold a text
            log_config=None,
            ws="none",
            timeout_keep_alive=_SECONDS_KEPT_ALIVE,
        )
        name, port = listener.getsockname()[:2]
        address = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
        server = uvicorn.Server(config)
        # In a thread of its own, it also runs under a notebook's event loop.
        with _on_signals(server.handle_exit), ThreadPoolExecutor(1) as thread:
            running = thread.submit(server.run, [listener])
            messages.say(f"Serving {run} at {address}. Ctrl-C stops it.")
            while not running.done():
                wait([running], timeout=0.2)  # or a signal to another thread would go unnoticed
            running.result()
    return Served(address, batcher.requests, batcher.texts)


def _batcher(saved: Saved, hardware: Hardware, min_confidence: float | None) -> batching.Batcher:
    """Load the model for many callers.

    Threads that share a small batch mostly wait for one another, so half the cores take their own.
    """
    shared = (hardware.threads + 1) // 2
    engine, lanes = saved.engine(replace(hardware, workers=shared)), hardware.threads - shared + 1
    if with_torch := engine.name == "torch":  # which runs one call at a time
        cast("TorchEngine", engine).threads, lanes = hardware.threads, 1
    details = Model(saved.folder, saved.manifest, engine).predict_details
    answer = partial(details, min_confidence=min_confidence)
    return batching.Batcher(answer, lanes, padded=not with_torch)


@contextlib.contextmanager
def _listening(host: str, port: int) -> Iterator[socket.socket]:
    """Take the port before the model loads, so that a taken one shows at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Without the protocol's number, asyncio would leave on the delay for small packets.
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        try:
            if not hasattr(socket, "SO_EXCLUSIVEADDRUSE"):  # Windows would then share the port
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((host or "127.0.0.1", port))
            listener.listen()
        except (OSError, OverflowError, TypeError) as error:
            raise HeadstartError(
                f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. "
                "Give another --port or --host."
            ) from error
        yield listener


@contextlib.contextmanager
def _on_signals(handler: Callable[[int, Any], None]) -> Iterator[None]:
    main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, handler) for n in (signal.SIGINT, signal.SIGTERM) if main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
