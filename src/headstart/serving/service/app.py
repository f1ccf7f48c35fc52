"""The routes of the service."""

import asyncio
import traceback
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from starlette.requests import ClientDisconnect

from headstart.base.errors import HeadstartError
from headstart.base.storage import plain
from headstart.base.text import printable
from headstart.display.progress import Messages
from headstart.models.saved.manifest import Manifest
from headstart.serving.inputs import input_warnings, read_inputs
from headstart.serving.service.batching import Batcher
from headstart.serving.service.messages import (
    Answer,
    Fault,
    Health,
    question_schema,
    read_question,
)

#: A client that stalls would otherwise keep the service from ever stopping.
_SECONDS_FOR_A_BODY = 20
_PAGE_FILES = {
    "page.js": (__package__, "page.js", "text/javascript"),
    "page.css": ("headstart.display.page", "assets/page.css", "text/css"),
}
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; form-action 'none'"


def build_app(manifest: Manifest, batcher: Batcher, max_bytes: int, messages: Messages) -> FastAPI:
    # FastAPI's own pages for the schema would load their scripts from the internet.
    app = FastAPI(title="Headstart", version=version("headstart"), docs_url=None, redoc_url=None)
    body = {
        "required": True,
        "content": {"application/json": {"schema": question_schema(manifest)}},
    }
    faults: dict[int | str, dict[str, Any]] = {
        413: {"model": Fault, "description": f"The body has over {max_bytes:,} bytes."},
        422: {"model": Fault, "description": "The body is not what this model takes."},
    }

    @app.post(
        "/predict", response_model=Answer, responses=faults, openapi_extra={"requestBody": body}
    )
    async def predict(request: Request) -> Response:
        """Label some texts."""
        received = await _body(request, max_bytes)
        try:
            texts, options = read_question(received, manifest)
            notes = input_warnings(read_inputs(texts, None, manifest)[0], manifest)
            return JSONResponse(plain(Answer(await batcher.ask(texts, options), notes)))
        except HeadstartError as error:
            raise HTTPException(422, printable(error)) from None
        except Exception as error:
            # The error's own message could quote a text.
            where = traceback.extract_tb(error.__traceback__)[-1]
            messages.say(f"Error: {type(error).__name__} at {where.filename}:{where.lineno}")
            raise HTTPException(500, f"The model failed, with {type(error).__name__}.") from None

    @app.get("/health")
    async def health() -> Health:
        """Say that the model is loaded, and what it takes."""
        classes = list(manifest.kind.classes)
        return Health("ok", manifest.kind.name, list(manifest.columns.texts), classes)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        html = files(__package__).joinpath("page.html").read_bytes()
        return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY})

    @app.get("/static/{name}", include_in_schema=False)
    async def page_file(name: str) -> Response:
        if name not in _PAGE_FILES:
            raise HTTPException(404)
        package, path, media_type = _PAGE_FILES[name]
        return Response(files(package).joinpath(path).read_bytes(), media_type=media_type)

    return app


async def _body(request: Request, max_bytes: int) -> bytes:
    """Read a body, and stop as soon as it is known to be too large."""
    body, stated = bytearray(), int(request.headers.get("content-length", 0))
    try:
        async with asyncio.timeout(_SECONDS_FOR_A_BODY):
            parts = request.stream()
            while max(stated, len(body)) <= max_bytes:
                if (part := await anext(parts, None)) is None:
                    return bytes(body)
                body += part
    except (TimeoutError, ClientDisconnect):
        late = f"The body did not arrive within {_SECONDS_FOR_A_BODY} seconds."
        raise HTTPException(408, late, {"Connection": "close"}) from None
    raise HTTPException(
        413,
        f"The body is over the limit of {max_bytes:,} bytes. Send fewer texts at a time, or serve "
        "with a higher --max-bytes.",
    )
