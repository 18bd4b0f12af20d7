"""The service under load, beside an empty route of the same framework, by the clock on the wall."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fastapi import FastAPI, Request, Response

from optpolicy.experiments.benchmarks.live import COVARIATES, LARGE, made_up_units, started
from optpolicy.experiments.benchmarks.measure import Comparison
from optpolicy.live.service import server

_CLIENTS, _PACE = 64, 1_000  # connections, and new units a second
_BUYERS = 10  # one unit in so many has an event
_QUIET_SECONDS, _BUSY_SECONDS = 3, 7
_COMMAND = [sys.executable, "-c", "from optpolicy.cli.main import main; main()"]
_EMPTY = [sys.executable, "-c", f"from {__name__} import empty_route; empty_route()"]
_PEER = "FastAPI's empty route"


def service(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """Load a service whose store holds `scale` batches of 100,000 units, none of them counted."""
    with TemporaryDirectory() as folder:
        experiment = started(Path(folder) / "experiment.db", rng)
        for _ in range(scale):
            buyers = experiment.assign(made_up_units(LARGE, rng))["id"][::_BUYERS]
            experiment.record_events(buyers.to_frame().assign(event=buyers, reward=1))
        traffic, path = _traffic(rng), str(experiment.path)
        serve = [*_COMMAND, "serve", path, "--port", "0"]
        export = [*_COMMAND, "experiment", "export", path, "--out", f"{folder}/log.csv"]
        with _listening(_EMPTY) as port:
            theirs = _seconds_a_unit(port, traffic), _percentile(port, traffic, _QUIET_SECONDS)
        with _listening(serve) as port:
            ours = _seconds_a_unit(port, traffic)
            slowest = {"": _percentile(port, traffic, _QUIET_SECONDS)}
            with _running(export):
                slowest[" during an export"] = _percentile(port, traffic, _BUSY_SECONDS)
        with _listening([*serve, "--close-after", str(1 / 86_400)]) as port:
            busy = " while it closes and counts the stored batches"
            slowest[busy] = _percentile(port, traffic, _BUSY_SECONDS)
        if not experiment.status().defaulted:
            raise RuntimeError("The service closed no batch, and so had nothing to learn.")
    rows = [("one new unit", ours, theirs[0], ("1 ms", f"{_CLIENTS} clients never pause."))]
    words = "50 ms", f"At {_PACE:,} new units a second, from when each request was due."
    rows += [(f"99th percentile{k}", own, theirs[1], words) for k, own in slowest.items()]
    size = f"after {scale * LARGE:,} units"
    return [
        Comparison(f"service: {task}", size, "wall seconds", own, np.nan, _PEER, peer, *words)
        for task, own, peer, words in rows
    ]


def empty_route() -> None:
    """Serve an application that reads a request and does nothing, as the service is served."""
    app = FastAPI()

    @app.post("/{route}")
    async def nothing(request: Request) -> Response:
        await request.body()
        return Response(b"{}")

    listener = server.listen("127.0.0.1", 0, None)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    server.run(app, listener)


@contextmanager
def _running(command: list[str]) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def _listening(command: list[str]) -> Iterator[int]:
    with _running(command) as process:
        assert process.stdout
        yield int(re.findall(r"127.0.0.1:(\d+)", process.stdout.readline())[0])


def _traffic(rng: np.random.Generator) -> Iterator[list[bytes]]:
    """Yield the requests about each new unit: its assignment, and sometimes an event."""
    for number in count():
        id_, values = rng.bytes(8).hex(), rng.normal(size=COVARIATES).round(3).tolist()
        unit = {"id": id_} | {f"x{j}": value for j, value in enumerate(values)}
        bodies = [("assign", unit), ("events", [{"event": id_, "id": id_, "reward": 1}])]
        yield [_request(*each) for each in bodies[: 1 + (number % _BUYERS == 0)]]


def _request(route: str, document: object) -> bytes:
    body, headers = json.dumps(document), "Host: localhost\r\nContent-Type: application/json"
    return (
        f"POST /{route} HTTP/1.1\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    )


def _seconds_a_unit(port: int, traffic: Iterator[list[bytes]]) -> float:
    return _QUIET_SECONDS / len(asyncio.run(_load(port, traffic, _QUIET_SECONDS, repeat(0.0))))


def _percentile(port: int, traffic: Iterator[list[bytes]], seconds: float) -> float:
    due = iter(np.arange(0, seconds, 1 / _PACE).tolist())
    return float(np.quantile(asyncio.run(_load(port, traffic, np.inf, due)), 0.99))


async def _load(
    port: int, traffic: Iterator[list[bytes]], seconds: float, due: Iterator[float]
) -> list[float]:
    """Return how long after it was `due` each unit had its action.

    A stall thus counts against every request that it delays, even one that had to wait to be sent.
    """
    waits: list[float] = []

    async def client(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        for moment in due:
            if time.monotonic() - start > seconds:
                break
            await asyncio.sleep(start + moment - time.monotonic())
            first, *events = next(traffic)
            await _ask(reader, writer, first)
            waits.append(time.monotonic() - start - moment)
            for event in events:
                await _ask(reader, writer, event)
        writer.close()

    connections = [await asyncio.open_connection("127.0.0.1", port) for _ in range(_CLIENTS)]
    await _ask(*connections[0], next(traffic)[0])  # the server is now up
    start = time.monotonic()
    await asyncio.gather(*(client(*each) for each in connections))
    return waits


async def _ask(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, request: bytes) -> None:
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
    if not head.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(f"The service refused a request: {body!r}")
