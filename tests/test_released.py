"""What the first release promised. `released/` holds its configs and its manual's plug-ins."""

import pkgutil
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml

import optpolicy
from optpolicy.experiments.registry import EXPERIMENTS
from optpolicy.pipeline.config import load_config

IMPORTS = """
    Experiment InputError infer read_artifact rho simulate
    bandits.certified.CertifiedLearner bandits.proposals.TableProposal bandits.loop.run
    bandits.environment.Population bandits.instances.Noise bandits.oracle.Oracle
    bandits.problem.Problem pricing.learner.LinearLearner pricing.menu.Offer
    policies.regions.Stumps policies.regions.RegionClass policies.classifier.ClassifierClass
    inference.scenarios.line.Line inference.scenarios.line.effects inference.scenarios.base.Scenario
    inference.scenarios.base.Truth inference.scenarios.base.SimulatedTrial
"""
TARGETS = "instances designs runs inference summaries figures benchmarks"
RULES = (
    "make_instance solve_design run_learners bootstrap summarise draw_figure render_page measure"
)
RUN = ("-c", "from optpolicy.cli.main import main; main()", "run")


@pytest.fixture
def folder(root, tmp_path):
    return shutil.copytree(root / "tests" / "released", tmp_path / "released")


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", IMPORTS.split())
def test_an_import_works(name):
    assert callable(pkgutil.resolve_name(f"optpolicy.{name}"))


def test_the_default_config_is_still_valid_on_its_own(folder):
    document = yaml.safe_load((folder / "config.yaml").read_text(encoding="utf-8"))
    config = load_config(document, EXPERIMENTS)
    assert sum(path.endswith(".png") for path in config.shown(*config.experiments)) == 26


def test_the_targets_and_rules_keep_their_names_under_the_smoke_config(folder):
    options = ["--forcerun", *RULES.split(), "--set-resources", "bootstrap:mem_mb=16000"]
    output = python(folder, *RUN, *TARGETS.split(), "-n", *options, "--configfile", "smoke.yaml")
    assert set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)) >= {
        *TARGETS.split(),
        *RULES.split(),
    }
    assert "mem_mb=16000" in output


def test_plug_ins_run_in_the_pipeline_and_rerun_when_edited(folder):
    python(folder, *RUN, "--configfile", "mine.yaml")
    figures = folder / "results" / "mine" / "figures"
    assert "my_learner:Greedy" in (figures / "samples_against_m.csv").read_text()
    assert "my_scenario:wave" in (figures / "coverage.csv").read_text()

    with (folder / "my_learner.py").open("a") as file:
        file.write("EDITED = True\n")
    outputs = re.findall("  output: (.*)", python(folder, *RUN, "-n", "--configfile", "mine.yaml"))
    assert any("runs/samples_against_m" in output for output in outputs)
    assert not any("coverage" in output for output in outputs)


def test_a_plugged_in_policy_class_is_the_one_searched(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.integers(2, size=900), "arm": rng.choice(list("abc"), 900)})
    best = np.where(frame["x"], "b", "c")
    frame["y"] = (frame["arm"] == best) + 0.5 * (frame["arm"] == "a") + 0.1 * rng.normal(size=900)
    frame["z"] = rng.normal(size=900)
    options = {"treatment": "arm", "primary": "y", "subsidiary": ["z"], "covariates": ["x"]}
    free = optpolicy.infer(frame, **options)
    limited = optpolicy.infer(frame, policies="my_policies:AgainstControl", **options)
    assert set(free.policy.predict(frame)) == {"b", "c"}
    assert "a" in set(limited.policy.predict(frame))


def test_an_approximate_oracle_finds_a_good_policy(folder):
    value = float(python(folder, "my_oracle.py").split()[1])
    x = np.linspace(0, 1, 50)
    assert value >= np.maximum(x, 1 - x).mean() - 0.05
