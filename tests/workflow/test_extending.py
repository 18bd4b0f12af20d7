import math
import re
import subprocess
import sys

import pandas as pd
import pytest


def files_in(page):
    return dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.fixture
def shown(root):
    """The files that the manual's page on extending shows, by name."""
    return files_in(root / "docs" / "guide" / "extending.md")


def test_the_manuals_modules_are_those_that_test_released_runs(shown, root):
    modules = {name: text for name, text in shown.items() if name.startswith("my_")}
    assert modules == {p.name: p.read_text() for p in root.glob("tests/released/my_*.py")}


def test_a_users_rule_runs_beside_ours(shown, tmp_path):
    for name in ("Snakefile", "narrowest.py", "small.yaml"):
        (tmp_path / name).write_text(shown[name])
    command = [sys.executable, "-m", "snakemake", "narrowest", "--cores", "1"]
    subprocess.run([*command, "--configfile", "small.yaml"], cwd=tmp_path, check=True)
    table = pd.read_csv(tmp_path / "narrowest.csv")
    assert sorted(table.scenario) == ["margin", "no_margin", "non_unique"]


def test_the_changelogs_rules_stand_in_for_the_planner(root, tmp_path):
    for name, text in files_in(root / "CHANGELOG.md").items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "snakemake", "maxima", "--cores", "1"]
    subprocess.run([*command, "--config", "plugins={repetitions: 900}"], cwd=tmp_path, check=True)
    best = pd.read_csv(tmp_path / "maxima.csv").best[0]
    assert best == pytest.approx(math.pi**-0.5, abs=3 * 0.83 / 30)
    assert (tmp_path / "maxima.png").exists()
