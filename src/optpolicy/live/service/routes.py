"""The routes, and the limits on what they take."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from optpolicy.common.errors import InputError
from optpolicy.live.events.adding import EventReceipt, add_events
from optpolicy.live.events.reading import events_of
from optpolicy.live.layout import Layout
from optpolicy.live.service import openapi
from optpolicy.live.service.aside import aside, status_document, status_page
from optpolicy.live.service.gate import refusal
from optpolicy.live.service.openapi import EVENTS_BYTES, MOST_EVENTS, UNIT_BYTES
from optpolicy.live.service.writer import UnavailableError, Writer
from optpolicy.live.single import read_unit
from optpolicy.tables.options import ColumnOptions

_BODY_SECONDS = 10
_PRIVATE = {"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'none'"}


def add_writing(app: FastAPI, writer: Writer, layout: Layout, options: ColumnOptions) -> None:
    """Add the routes that assign units and take events."""
    known = layout.known

    @app.post("/assign", **openapi.assigning(layout))
    async def assign(request: Request) -> Response:
        """Give a unit its action. It is on the disk first, and an id always gets the same."""
        action = await writer.assign(read_unit(await _json(request, UNIT_BYTES), known, options))
        return JSONResponse(dict.fromkeys(["action", layout.action], action))

    @app.post("/events", response_model=EventReceipt, **openapi.streaming(layout))
    async def events(request: Request) -> Response:
        """Take a list of events, which may be empty. It is safe to send an event again."""
        if not isinstance(items := await _json(request, EVENTS_BYTES), list):
            raise InputError("Send a list of events, even for one.")
        if len(items) > MOST_EVENTS:
            raise HTTPException(413, f"Send at most {MOST_EVENTS:,} events in one request.")
        taken, ignored, _ = events_of(items, layout, options)
        receipt = await writer.call(partial(add_events, events=taken, ignored=ignored))
        return JSONResponse(asdict(receipt))


def add_reading(app: FastAPI, path: Path) -> None:
    """Add the routes that show the experiment, and the page that describes all routes."""
    turn = anyio.CapacityLimiter(1)

    @app.get("/status", response_model=dict[str, Any])
    async def status() -> Response:
        """Say whether to stop and what to deploy, as `experiment status --json` does."""
        return JSONResponse(await aside(turn, status_document, path), headers=_PRIVATE)

    @app.get("/", response_class=HTMLResponse)
    async def report() -> Response:
        """Show the status as a page."""
        return HTMLResponse(await aside(turn, status_page, path), headers=_PRIVATE)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(await aside(turn, openapi.page, app.openapi()), headers=_PRIVATE)


def add_errors(app: FastAPI) -> None:
    """Answer a mistake or an outage with its status and its cause."""

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, error.detail, dict(error.headers or {}))

    @app.exception_handler(InputError)
    async def mistaken(_: Request, error: InputError) -> Response:
        return refusal(422, str(error))

    @app.exception_handler(UnavailableError)
    async def unavailable(_: Request, error: UnavailableError) -> Response:
        return refusal(503, str(error), {"Retry-After": "1"})


async def _json(request: Request, limit: int) -> Any:
    """Return a body of at most `limit` bytes. No HTML form can send its media type."""
    if request.headers.get("content-type", "").split(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")
    body, stated = bytearray(), int(request.headers.get("content-length", 0))
    try:
        with anyio.fail_after(_BODY_SECONDS):
            chunks = request.stream()
            while max(stated, len(body)) <= limit and (chunk := await anext(chunks, None)):
                body += chunk
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not come within {_BODY_SECONDS} s.") from None
    if max(stated, len(body)) > limit:
        raise HTTPException(413, f"The body may have at most {limit:,} bytes.")
    try:
        return from_json(bytes(body).removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise HTTPException(400, f"The body is not JSON: {error}.") from None
