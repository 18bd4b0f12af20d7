"""The service: in this process for its answers, and as a real process for kills and the guide."""

import asyncio
import json
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from optpolicy import Experiment, InputError
from optpolicy.live.driver import opened
from optpolicy.live.service import aside, server
from optpolicy.live.service.writer import Writer
from optpolicy.live.store import batches
from optpolicy.live.store.file import connected, transaction

TOKEN = "correct-horse-battery"
ADA = {"id": "ada", "age": 30, "region": "north"}
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def serving(monkeypatch):
    """Return what starts a service. Its slow work is done in threads, which start at once."""

    async def in_a_thread(work, *arguments, **_):
        return await asyncio.to_thread(work, *arguments)

    monkeypatch.setattr("anyio.to_process.run_sync", in_a_thread)
    monkeypatch.setattr(aside, "_give_way", lambda: None)
    monkeypatch.setattr("optpolicy.live.service.keeper._REST_SECONDS", 0.02)
    monkeypatch.setattr("optpolicy.live.store.file.SYNCHRONOUS", "OFF")
    with ExitStack() as stack:

        def start(experiment, token=None, **given):
            terms = server.agree(experiment.path, given)
            store = stack.enter_context(connected(experiment.path, 0.2))
            app = server.application(store, experiment.path, terms, token)
            return stack.enter_context(TestClient(app, "http://localhost:8000"))

        yield start


@pytest.fixture
def later(monkeypatch):
    """Return what sets the store's clock some days ahead. The service then closes at once."""
    monkeypatch.setattr("optpolicy.live.service.keeper._GRACE", batches.timedelta())
    return lambda days: monkeypatch.setattr(batches, "now", lambda: time.time() + days * 86_400)


def until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


def ask(client, unit):
    return client.post("/assign", json=unit).raise_for_status().json()["action"]


def settle(client):
    """Wait until the background work has been round once more."""
    for _ in range(5):
        time.sleep(0.03)
        client.post("/events", json=[])


@contextmanager
def process(path):
    command = [Path(sys.executable).with_name("optpolicy"), "serve", path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        try:
            yield running, int(re.search(r"127.0.0.1:(\d+)", running.stdout.readline())[1])
        finally:
            running.kill()


def test_every_answer_survives_endless_headers_and_a_kill_among_many_clients(shop):
    experiment, told, taken, enough = shop.start(batch_size=70), [], set(), threading.Event()

    def client(port, number):
        """Ask for ids that a neighbour asks for too, until the service dies."""
        link = HTTPConnection("127.0.0.1", port, timeout=100)

        def post(route, document):
            link.request("POST", route, json.dumps(document), JSON)
            return json.load(link.getresponse())

        with suppress(OSError, HTTPException), closing(link):
            for step in count():
                id_ = f"{number // 2}-{step}"
                told.append((id_, post("/assign", ADA | {"id": id_, "age": number})["action"]))
                assert "recorded" in post("/events", [{"event": id_, "id": id_, "reward": 0.5}])
                taken.add(id_)
                if len(told) > goal:
                    enough.set()

    for goal in (300, 900):
        enough.clear()
        with ThreadPoolExecutor(32) as pool, process(experiment.path) as (running, port):
            with (
                socket.create_connection(("127.0.0.1", port)) as link,
                pytest.raises(ConnectionError),
            ):
                link.sendall(b"GET / HTTP/1.1\r\nEndless: " + b"x" * 2**26)
            clients = [pool.submit(client, port, number) for number in range(32)]
            assert enough.wait(120)
            running.kill()
        assert [each.result() for each in clients] == [None] * 32 and len(told) > goal
        log = experiment.export().set_index("id")
        assert [log["action"][id_] for id_, _ in told] == [action for _, action in told]
        assert (log["reward"][list(taken)] == 0.5).all()
        assert experiment.status().events.recorded == log["reward"].count()
        assert log.groupby("batch").size()[:-1].eq(70).all()
    with closing(sqlite3.connect(experiment.path)) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_requests_share_a_commit_which_precedes_their_answers_and_a_wrong_one_spoils_none(tmp_path):
    test = Experiment.new(tmp_path / "p.db", prices=[9, 12], segments=["x", "y"], epsilon=0.1)
    server.agree(test.path, {})
    with opened(test.path) as driver:
        advice, statements = aside.advise(driver), []

    async def crowd(store):
        writer = Writer(store, test.path, advice)
        working = asyncio.create_task(writer.run())

        async def one(id_):
            price = await writer.assign((str(id_), ["moon" if id_ == 7 else "x"]))
            with transaction(test.path) as other:
                assert (price,) in other.execute("SELECT action FROM units WHERE id = ?", [id_])

        results = await asyncio.gather(*map(one, range(50)), return_exceptions=True)
        working.cancel()
        return results

    with connected(test.path) as store:
        store.set_trace_callback(statements.append)
        results = asyncio.run(crowd(store))
    assert "segment must be one of x, y" in str(results.pop(7)) and results == [None] * 49
    assert statements.count("COMMIT") == 1


def test_it_closes_learns_and_then_deploys_with_a_holdback(shop, serving, later):
    experiment = shop.start(epsilon=0.15, actions=["short", "long"])
    rewards = shop.play(experiment, 3000).query("reward == 1")
    client, first = serving(experiment, holdback=0.25, close_after=3), experiment.export()[:20]
    later(2.9)
    for part in (rewards[:1000], rewards[1000:]):
        client.post("/events", json=part.assign(event=part["id"]).to_dict("records"))
    settle(client)
    assert client.get("/status").json()["samples"] == 0
    later(3.1)
    until(lambda: experiment.status().stopped)
    probes = (ADA | {"id": number} for number in count())
    until(lambda: ask(client, next(probes)) and experiment.status().service.deployed)
    units = shop.customers(200)
    actions = pd.Series([ask(client, each) for each in units.to_dict("records")])
    status, log = experiment.status(), experiment.export()
    deployed = ~units["id"].isin(log["id"])
    assert abs(deployed.sum() - 150) < 4 * np.sqrt(200 * 0.25 * 0.75)
    assert actions[deployed].tolist() == list(status.policy.predict(units[deployed]))
    assert log["reward"].sum() == len(rewards) and status.service.deployed == 1 + deployed.sum()
    assert client.get("/status").json() == status.to_dict()
    assert "holds back 25% of them" in str(status) and "holds back 25%" in client.get("/").text
    swapped = units.assign(age=99 - units["age"])
    assert experiment.assign(swapped)["action"].tolist() == actions.tolist()
    assert [ask(client, each) for each in swapped[:20].to_dict("records")] == actions[:20].tolist()
    assert [ask(client, ADA | {"id": id_}) for id_ in first["id"]] == first["action"].tolist()
    after = units[deployed][["id"]].assign(reward=1)
    assert experiment.record_events(after.assign(event=after["id"])).deployed == len(after)
    assert experiment.record(after).deployed == len(after)


def test_a_stop_that_is_withdrawn_ends_the_deployment(shop, serving):
    experiment = shop.start(contexts=None, actions=["a", "b"], epsilon=0.02)
    units = experiment.assign(pd.DataFrame({"id": range(200)}))
    experiment.record(units.assign(reward=units["action"] == "b"))
    client, ids = serving(experiment, holdback=0), count(1000)
    assert {ask(client, {"id": next(ids)}) for _ in range(20)} == {"b"}
    assert experiment.record(units.assign(reward=units["id"] % 2), amend=True).withdrawn
    until(lambda: ask(client, {"id": next(ids)}) == "a")


def test_a_price_test_is_served_and_then_charges_each_segment_its_price(tmp_path, serving):
    test = Experiment.new(tmp_path / "p.db", prices=[10, 20], segments=["x", "y"], epsilon=0.3)
    offers = test.assign(pd.DataFrame({"id": range(2000), "segment": ["x", "y"] * 1000}))
    test.record(offers[["id"]].assign(bought=offers["price"] <= [10, 20] * 1000))
    client = serving(test, holdback=0)
    answers = [client.post("/assign", json={"id": each, "segment": each}).json() for each in "xy"]
    assert answers == [{"action": 10, "price": 10}, {"action": 20, "price": 20}]
    assert server.agree(test.path, {"close_after": 2}).holdback == 0


def test_nothing_is_closed_while_the_feed_is_silent(shop, serving, later):
    experiment = shop.start(contexts=None)
    client = serving(experiment)
    ask(client, {"id": 1})
    later(8)
    client.post("/events", json=[{"event": 1, "id": "stranger", "reward": 1}])
    until(lambda: not experiment.status().waiting[0].open)
    settle(client)
    assert "No event has given a reward since batch 1 began" in str(experiment.status())
    client.post("/events", json=[{"event": 2, "id": 1, "reward": 1}])
    until(lambda: experiment.status().samples == 1)


def test_a_start_leaves_time_for_the_events_of_an_outage(experiment, serving, monkeypatch):
    experiment.assign_one(ADA)
    experiment.record_events([{"event": 1, "id": "ada", "reward": 0.25}])
    monkeypatch.setattr(batches, "now", lambda: time.time() + 30 * 86_400)
    settle(client := serving(experiment))
    assert client.post("/events", json=[{"event": 2, "id": "ada", "reward": 1}]).json()["recorded"]


def test_learning_aside_gives_what_a_command_gives_and_yields_to_one(shop):
    experiment = shop.start()
    experiment.record(shop.play(experiment, 300))
    server.agree(experiment.path, {})
    rewards = shop.serve(experiment, 20)
    experiment.record(rewards)
    with opened(experiment.path, write=True) as driver:
        driver.log.batches.update(2, open=False)
    experiment.backup(shop.folder / "twin.db")
    twin = Experiment(shop.folder / "twin.db")
    with transaction(experiment.path, write=True) as store:  # it needs no lock
        lesson = aside.learn(experiment.path)
        assert experiment.status().samples == 300 and lesson.draft.publish(store)
    twin.end_batch()
    assert experiment.status().history == twin.status().history
    assert experiment.status().arms == twin.status().arms and twin.status().samples == 320
    lesson = aside.learn(twin.path)
    twin.record(rewards[:1].assign(reward=0.5), amend=True)
    with transaction(twin.path, write=True) as store:
        assert not lesson.draft.publish(store)


def test_a_shift_of_the_covariates_is_found_in_the_background(shop, serving):
    client = serving(experiment := shop.start(batch_size=60))
    for id_ in range(61):
        ask(client, ADA | {"id": id_, "age": 79})
    until(lambda: experiment.status().warnings)
    assert experiment.status().warnings[0].startswith("Batch 1 differs from the past")


def test_a_store_of_an_earlier_release_is_served(root, tmp_path, serving):
    old = Experiment(shutil.copy(root / "tests/live/format_1/experiment.db", tmp_path))
    first = old.export().iloc[0]
    assert ask(serving(old), ADA | {"id": first["id"]}) == first["action"]


def test_a_held_store_gives_503_and_the_service_recovers(experiment, serving):
    client = serving(experiment)
    with transaction(experiment.path, write=True):
        answer = client.post("/assign", json=ADA)
    assert answer.status_code == 503 and "held by another program" in answer.json()["error"]
    assert ask(client, ADA) == experiment.export()["action"].item()


def test_mistakes_are_refused_with_their_cause_and_change_nothing(experiment, serving):
    client, event = serving(experiment), {"event": 1, "id": 1, "reward": 1}
    for route, body, status, message in [
        ("assign", {"id": 1}, 422, "needs one 'age'"),
        ("assign", ADA | {"age": "old"}, 422, "not a number"),
        ("assign", ADA | {"age": 10**400}, 422, "age"),
        ("assign", ADA | {"id": {"a": 1}}, 422, "one number or text"),
        ("assign", [ADA], 422, "one unit"),
        ("assign", ADA | {"id": "\ud800"}, 400, "not JSON"),
        ("assign", ADA | {"age": np.nan}, 400, "not JSON"),
        ("assign", b"[" * 5000, 400, "not JSON"),
        ("assign", b"", 400, "not JSON"),
        ("assign", ADA | {"region": "x" * 2**15}, 413, "at most 32,768 bytes"),
        ("events", iter([b" " * 2**19] * 3), 413, "at most 1,048,576 bytes"),
        ("events", [event] * 1001, 413, "at most 1,000 events"),
        ("events", event, 422, "a list"),
        ("events", [event, 5], 422, "item 2"),
        ("events", [event | {"reward": 10**400}], 422, "finite"),
        ("nowhere", {}, 404, "Not Found"),
    ]:
        content = json.dumps(body) if isinstance(body, dict | list) else body
        answer = client.post(f"/{route}", content=content, headers=JSON)
        assert answer.status_code == status and message in answer.json()["error"], answer.text
    assert client.post("/assign", content=json.dumps(ADA)).status_code == 415
    assert (experiment.status().assigned, experiment.status().events) == (0, None)


@pytest.mark.parametrize("token", [None, TOKEN])
def test_a_web_page_cannot_drive_it(experiment, serving, token):
    client = serving(experiment, token)
    client.auth = token and ("", token)  # which a browser would add to any page's request
    for headers in [
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ]:
        assert client.post("/assign", json=ADA, headers=headers).status_code == 403
        assert client.get("/status", headers=headers).status_code == 403
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.post("/assign", json=ADA, headers=link).status_code == 403
    assert client.get("/status", headers=link).json()["assigned"] == 0
    for name in ("rebound.example:8000", "localhost.example", "127.0.0.1.example"):
        assert client.get("/status", headers={"Host": name}).status_code == (200 if token else 403)
    assert client.post("/assign", json=ADA, headers={"Origin": "http://localhost:8000"}).is_success


def test_every_route_needs_the_token(experiment, serving):
    client = serving(experiment, TOKEN)
    for route in ("/", "/status", "/docs", "/openapi.json", "/assign", "/events", "/nowhere"):
        for offered in ("", "Bearer", f"Bearer {TOKEN}x", TOKEN, "Basic !", b"Basic \xe9"):
            for method in ("GET", "POST"):
                answer = client.request(method, route, headers={"Authorization": offered})
                assert answer.status_code == 401
    document = client.get("/openapi.json", headers={"Authorization": f"Bearer {TOKEN}"}).json()
    assert document["security"] == [{"token": []}]


def test_it_listens_beyond_loopback_only_with_a_token(monkeypatch):
    with server.listen("127.0.0.1", 0, None) as taken, pytest.raises(InputError, match="in use"):
        server.listen(*taken.getsockname(), None)
    monkeypatch.setattr("socket.create_server", lambda address, family: address)
    with pytest.raises(InputError, match="needs a token"):
        server.listen("0.0.0.0", 80, None)
    with pytest.raises(InputError, match="at least 16"):
        server.listen("0.0.0.0", 80, "secret")
    assert server.listen("0.0.0.0", 80, TOKEN) == ("0.0.0.0", 80)


def test_the_examples_in_the_description_work_and_labels_stay_text(shop, serving):
    markup = "</textarea><img src=x>"
    past = pd.DataFrame({markup: [markup, f"{markup}!"] * 9, "age": range(18)})
    experiment = shop.start(actions=[markup, "b"], contexts=past)
    client = serving(experiment)
    paths = client.get("/openapi.json").json()["paths"]
    for route in ("/assign", "/events"):
        body = paths[route]["post"]["requestBody"]["content"]["application/json"]
        client.post(route, json=body["example"]).raise_for_status()
    experiment.record_events(close=1)
    for page in (client.get("/").text, client.get("/docs").text):
        assert "&lt;img src=x&gt;" in page and "<img src=x" not in page


def test_other_commands_do_not_import_the_framework():
    code = "import sys, optpolicy.cli.main, optpolicy.live.experiment; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fastapi", "uvicorn", "anyio"} & set(loaded)
