"""Put the service together, and run it."""

import gc
import re
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import timedelta
from importlib.metadata import version
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import anyio
import uvicorn
from fastapi import FastAPI

from optpolicy.common.errors import InputError
from optpolicy.common.validation import validate
from optpolicy.live.driver import Driver, opened
from optpolicy.live.service import openapi, routes
from optpolicy.live.service.aside import advise
from optpolicy.live.service.gate import BoundedProtocol, Gate
from optpolicy.live.service.keeper import Keeper
from optpolicy.live.service.terms import ServiceTerms
from optpolicy.live.service.writer import PATIENCE_SECONDS, Writer
from optpolicy.live.store.drafts import revision
from optpolicy.live.store.file import Store, begun, connected

_TOKEN = re.compile(r"[!-~]{16,}")
_KEEP_ALIVE_SECONDS = 75  # longer than most proxies and clients keep an idle connection


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Return a listening socket. One that other machines can reach needs a token."""
    if token is not None and not _TOKEN.fullmatch(token):
        raise InputError("The token must have at least 16 ASCII characters, and no spaces.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (token or ip_address(address[0]).is_loopback):
            raise InputError(
                f"Other machines could reach {host}, so it needs a token. Set OPTPOLICY_TOKEN to "
                "a long random text, such as `openssl rand -hex 24` prints."
            )
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}.") from None


def agree(path: Path, given: Mapping[str, Any]) -> ServiceTerms:
    """Migrate the store if need be, and keep the terms: those given, or else the last used."""
    with opened(path, write=True) as driver:
        log = driver.log
        terms = validate(ServiceTerms, log.read("service", {}) | dict(given), "The service")
        log.write("service", terms.model_dump())
        log.write("compared", log.read("compared", log.batches.last - bool(log.batches.open())))
    return terms


def serve(path: Path, listener: socket.socket, terms: ServiceTerms, token: str | None) -> None:
    """Answer requests until the process is told to end."""
    with connected(path, PATIENCE_SECONDS) as store:
        run(application(store, path, terms, token), listener)


def run(app: FastAPI, listener: socket.socket) -> None:
    """Run an application on Uvicorn."""
    gc.freeze()  # a pass over all that was imported would hold up the requests
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        http=BoundedProtocol,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def application(store: Store, path: Path, terms: ServiceTerms, token: str | None) -> FastAPI:
    """Return the routes, with the work that goes on behind them while they are served."""
    with begun(store, path, write=False):
        driver = Driver(store)
        writer = Writer(store, path, advise(driver))
        keeper = Keeper(writer, path, timedelta(days=terms.close_after), revision(store))

    @asynccontextmanager
    async def working(_: FastAPI) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            for task in (writer.run, writer.tidy, keeper.run):
                tasks.start_soon(task)
            yield
            tasks.cancel_scope.cancel()

    app = FastAPI(
        title="optpolicy service",
        version=version("optpolicy"),
        lifespan=working,
        docs_url=None,  # FastAPI's own pages load their scripts from another site
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Gate, token=token)
    routes.add_writing(app, writer, driver.kind.layout, driver.settings)
    routes.add_reading(app, path)
    routes.add_errors(app)
    if token:
        openapi.require_token(app.openapi())
    return app
