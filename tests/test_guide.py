"""The guide's pages run as written, print what they show, and find what they say."""

import base64
import json
import os
import re
import shlex
import socket
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import optpolicy
from optpolicy.cli.main import app
from optpolicy.simulation.planning.options import GuessedPlan
from optpolicy.study.spec import Study
from optpolicy.study.summary import RuleSummary, StudySummary

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the commands are for a POSIX shell")

FILES = {"yaml": "study.yaml", "json": "rule.json"}  # what the pages say to save such a block as
NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?")


@dataclass
class Reading:
    """A page, what each of its shell blocks printed, and the variables of its Python."""

    text: str
    printed: list[str] = field(default_factory=list)
    names: dict = field(default_factory=dict)


def blocks(text):
    return re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)


def run(command):
    """Return what a line prints. Ours run in this process, which saves their start-up."""
    program, *words = shlex.split(command)
    if program != "optpolicy":
        return subprocess.check_output(command, shell=True, text=True)
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def assert_begins(printed, shown):
    """Compare the words alone, since another processor may send a learner down another path."""
    shown = NUMBER.sub("#", shown)
    assert NUMBER.sub("#", printed)[: len(shown)] == shown


@pytest.fixture
def page(root):
    return lambda name: (root / "docs" / "guide" / name).read_text(encoding="utf-8")


@pytest.fixture
def follow(page, tmp_path, monkeypatch):
    """Return a function that follows a page in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def follow(name):
        reading = Reading(page(name))
        for language, code in blocks(reading.text):
            if language == "python":
                exec(code, reading.names)
            elif language == "sh":
                reading.printed.append("".join(map(run, code.replace("\\\n", "").splitlines())))
            elif language == "text":
                assert_begins(reading.printed[-1], code)
            else:
                with Path(FILES[language]).open("a", encoding="utf-8") as file:
                    file.write(code)
        return reading

    return follow


def test_the_tutorial(follow):
    reading = follow("tutorial-trial.md")
    _, two_arms, five_arms, budgeted, _ = reading.printed
    for warning in ("have no treatment", "differ both in whom they treat", "were estimated"):
        assert warning in two_arms
    assert re.search(r"raises got by 4[2-6] ", two_arms)
    assert five_arms.startswith("No recommendation")
    assert re.findall("- (.*) for everyone loses", five_arms) == ["$1 to $2", "over $2"]
    assert budgeted.strip() == str(reading.names["result"])
    found = reading.names["result"].to_dict()
    assert found["decision"]["certified_arms"] == ["no incentive", "up to $0.50"]
    assert found["recommendation"]["beats_usual"]
    assert found["decision"]["caps"][0]["certified"] <= 0.75
    assert reading.names["rule"].rule == found["recommendation"]["rule"]
    assert "What a limit on arm_cost costs" in Path("report.html").read_text(encoding="utf-8")
    assert Path("intervals.png").exists()


def test_your_own_trial(follow, page):
    rng, rows = np.random.default_rng(0), 400
    trial = {
        "arm": rng.choice(["placebo", "drug"], rows),
        "recovered": rng.binomial(1, 0.5, rows),
        "bleed": rng.binomial(1, 0.2, rows),
        "cost": rng.gamma(2, 3, rows),
        "age": rng.integers(20, 80, rows),
        "sex": rng.choice(["f", "m"], rows),
    }
    pd.DataFrame(trial).to_csv("trial.csv", index=False)
    text = page("own-data.md")
    (_, command), (_, study), *_ = blocks(text)
    Path("study.yaml").write_text(study, encoding="utf-8")
    by_flags = json.loads(run(command.replace("\\\n", "") + " --json"))
    assert optpolicy.infer(study="study.yaml").to_dict()["primary"] == by_flags["primary"]
    assert [key for key in Study.model_fields if not re.search(f"`{key}`|\n{key}:", text)] == []


def test_formats_names_every_key_of_a_result_and_of_its_rules(page):
    keys = [*StudySummary.model_fields, *RuleSummary.model_fields]
    assert [key for key in keys if not re.search(f"`{key}[`.]", page("formats.md"))] == []


def test_the_defined_columns_of_tables(follow, trial_file):
    follow("tables.md")
    result = optpolicy.infer(
        trial_file("ist.csv"),
        study="study.yaml",
        treatment="RXASP",
        primary="independent",
        subsidiary="bleed",
        covariates=["age group"],
    )
    assert list(result.to_dict()["policy"]["splits"]) == ["age group"]


def test_real_trials(follow):
    names = follow("real-trials.md").names
    quitters = [names[key].to_dict()["arms"]["quit"]["everyone"] for key in ("deaths", "gained")]
    assert quitters[0]["death"]["estimate"] == pytest.approx(0.19, abs=0.01)
    assert quitters[1]["death"]["estimate"] == pytest.approx(quitters[0]["death"]["estimate"])
    changes = names["relapses"].to_dict()["arms"]["1"]["against"]["0"]
    assert changes["no relapse"]["interval"][0] > 0
    assert changes["no relapse (competing: died)"]["interval"][1] < 0
    assert "intensive 1 + default 0" in names["people"].to_dict()["arms"]
    assert "still free of the event" in Path("survival.html").read_text(encoding="utf-8")


def test_rules(follow):
    follow("rules.md")
    trial, arms = pd.read_csv("thornton.csv"), pd.read_csv("arms.csv")
    assert list(arms) == ["villnum", "age", "arm"]
    assert ((arms["arm"] == "some") == ((trial["age"] >= 30) & ~(trial["distvct"] <= 2))).all()


def test_learned_rules(follow):
    reading = follow("learned-rules.md")
    assert 35 <= float(re.search(r"([\d.]+)% of people", reading.printed[0])[1]) < 50
    assert reading.names["effect"][reading.names["quota"].index].min() > 2
    assert set(pd.read_csv("offers.csv")["arm"]) == {"none", "some"}
    assert "in the order of the score" in Path("report.html").read_text(encoding="utf-8")
    assert Path("forest.model.pickle").exists()


def test_live_experiments(follow):
    reading = follow("live-experiments.md")
    created, assigned, closed, _ = reading.printed
    assert "Rules may ask about" in created
    assert "\n0 of 2,000 assigned units are counted" in assigned
    assert "2,000 of 2,000 assigned units are counted" in closed
    status, experiment, site = (reading.names[key] for key in ("status", "experiment", "site"))
    assert experiment.status().amended == 3 and site.status().samples >= 100
    assert status.stopped and not status.warnings
    assert re.fullmatch(r"if age > [45]\d then long, otherwise short", status.policy.rule)
    assert str(status).startswith("Stopped: no more units are needed.\nDeploy: if age > ")
    assert [key for key in status.to_dict() if f"`{key}" not in reading.text] == []


def test_events(follow):
    reading = follow("events.md")
    shop, receipt = reading.names["shop"], reading.names["receipt"]
    assert (receipt.recorded, receipt.repeated, receipt.unassigned) == (3, 1, 1)
    assert shop.export()["reward"].fillna(0).tolist() == [40, 100, 0]
    assert "3 of 3 assigned units are counted" in reading.printed[0]
    assert [
        key for key in shop.status().to_dict()["events"] if f"`{key}`" not in reading.text
    ] == []


def test_the_service_with_curl_alone(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    script = "".join(code for _, code in blocks(page("service.md"))).replace("8000", port)
    command = ["timeout", "200", "sh", "-c", f"{script}kill $!"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert re.search(r'{"action":"(blue|green)"}{"recorded":1,', done.stdout), done.stderr
    assert done.stdout.endswith('"rule":"green for everyone"\n') and "Traceback" not in done.stderr


def test_monitoring(follow):
    reading = follow("monitoring.md")
    assert "Its lift over none" in reading.printed[1]
    assert "The certificate over time" in Path("status.html").read_text(encoding="utf-8")
    status = reading.names["capped"].status()
    long = status.policy.predict(pd.DataFrame({"age": range(20, 80)})) == "long"
    assert 0.02 < 0.02 + 0.14 * long.mean() <= 0.06
    assert status.to_dict()["caps"]["unsubscribed"] == {"at_most": 0.06, "margin": 0.006}


def test_planning(follow, monkeypatch):
    monkeypatch.setattr("optpolicy.simulation.planning.prospects._RUNS", 2)
    monkeypatch.setattr("optpolicy.simulation.planning.fixed._TRIALS", 20)
    reading = follow("planning.md")
    piloted, guessed, priced = reading.printed
    assert piloted.startswith("Prefer a") and "unsubscribed" in piloted
    found = json.loads(guessed)
    assert all(found[kind]["samples"] < found[kind]["tied"] for kind in ("fixed", "live"))
    assert priced.startswith("A price test needs about")
    own = GuessedPlan.model_fields.keys() - Study.model_fields.keys()
    assert [name for name in own if f"`{name}`" not in reading.text] == []


def test_price_tests(follow):
    reading = follow("price-tests.md")
    test = reading.names["test"]
    status = test.status()
    assert status.stopped and status.price in (17.99, 19.99, 21.99)
    assert set(test.assign(reading.names["visitors"](0))["price"]) == {status.price}
    report = Path("shop.html").read_text(encoding="utf-8")
    figure = base64.b64decode(re.search(r"base64,([^\"]+)", report)[1]).decode()
    assert "Purchase rate" in figure and "Profit per customer" in figure
