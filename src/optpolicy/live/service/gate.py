"""Decide who may ask, before any of a request's body is read."""

import re
from base64 import b64decode
from contextlib import suppress
from secrets import compare_digest

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_HEAD_BYTES = 2**16
_LOOPBACK = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="optpolicy"'}  # a browser then asks for the token


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn's fast protocol, which would otherwise keep headers of any length from anyone."""

    _head: int | None = 0  # its bytes so far, and None while a body comes

    def data_received(self, data: bytes) -> None:
        """Close a connection whose headers go on beyond the limit."""
        if self._head is not None:
            self._head += len(data)
        super().data_received(data)
        if (self._head or 0) > _HEAD_BYTES:
            self.transport.close()

    def on_headers_complete(self) -> None:
        """Stop counting."""
        self._head = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        """Count for the next request."""
        self._head = 0
        super().on_message_complete()


class Gate:
    """With a `token`, every route needs it. Without, the service must be called by a local name.

    That stops a web page whose own name has been pointed at this machine (DNS rebinding).
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = scope["type"] == "http" and self._refusal(scope["method"], Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, method: str, headers: Headers) -> JSONResponse | None:
        if _is_cross_site(method, headers):
            return refusal(403, "A web page cannot call the service. Call it from your server.")
        if not self._token and not _LOOPBACK.fullmatch(headers.get("host", "")):
            return refusal(403, "Without a token, the service answers only as localhost.")
        if self._token and not compare_digest(_offered(headers), self._token.encode()):
            return refusal(401, "Send the header Authorization: Bearer TOKEN.", _CHALLENGE)
        return None


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    """Return the one form that every error has."""
    return JSONResponse({"error": message}, status, headers)


def _is_cross_site(method: str, headers: Headers) -> bool:
    """Whether a browser sent the request for another site's page. Following a link is fine."""
    if site := headers.get("sec-fetch-site"):
        followed = method == "GET" and headers.get("sec-fetch-dest") == "document"
        return site not in ("same-origin", "none") and not followed
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _offered(headers: Headers) -> bytes:
    """Return a bearer token, or the password that a browser was given."""
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(secret).partition(b":")[2]
    return secret.strip().encode() if scheme.lower() == "bearer" else b""
