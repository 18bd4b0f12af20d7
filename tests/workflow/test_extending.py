import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import optpolicy


@pytest.fixture
def folder(root, tmp_path):
    """A folder with the files that the manual's page on extending shows."""
    page = (root / "docs" / "extending.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(text)
    return tmp_path


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout + done.stderr


def test_plug_ins_run_in_the_pipeline_and_rerun_when_edited(folder):
    command = ["-c", "from optpolicy.cli.main import main; main()", "run"]
    python(folder, *command, "--configfile", "mine.yaml")
    figures = folder / "results" / "mine" / "figures"
    assert "my_learner:Greedy" in (figures / "samples_against_m.csv").read_text()
    assert "my_scenario:wave" in (figures / "coverage.csv").read_text()
    expected = [1 / np.sqrt(np.pi), 1.867]  # the mean of the largest of 2 and of 20 normals
    error = 0.83 / np.sqrt(50)
    assert list(pd.read_csv(figures / "maxima.csv")["best"]) == pytest.approx(
        expected, abs=3 * error
    )

    with (folder / "my_learner.py").open("a") as file:
        file.write("EDITED = True\n")
    outputs = re.findall(
        "output: (.*)", python(folder, *command, "-n", "--configfile", "mine.yaml")
    )
    assert outputs
    assert all("samples_against_m" in output for output in outputs)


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
