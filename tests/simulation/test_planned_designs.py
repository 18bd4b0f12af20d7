"""A plan's fixed size follows the design effect of whatever the pilot's study says."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from optpolicy import InputError, plan
from optpolicy.cli.main import app

ROWS = 8_000
OPTIONS = {"treatment": "arm", "primary": "y", "epsilon": 0.02, "runs": 9, "allow_repeats": True}


@pytest.fixture(scope="module")
def pilot():
    """No arm has any effect, and `y` has a variance of 1, of which `z` explains three quarters."""
    rng, village = np.random.default_rng(0), np.arange(ROWS) // 10
    z, noise, luck, times, losses = *rng.normal(size=(2, ROWS)), *rng.random((3, ROWS))
    y, chance = 0.75**0.5 * z + noise / 2, rng.choice([0.1, 0.9], ROWS)
    columns = {
        "arm": rng.integers(2, size=ROWS),
        "village": village,
        "village_arm": rng.integers(2, size=ROWS)[village],
        "rare_arm": (luck < 0.1) * 1,
        "steered_arm": (luck < chance) * 1,
        "p": np.where(luck < chance, chance, 1 - chance),
        "w": rng.choice([1, 9], ROWS),
        "shared": (y + rng.normal(size=ROWS)[village]) / 2**0.5,
        "half": np.where(luck < 0.5, y, np.nan),
        "time": np.where(losses < 0.5, 0.001, times + 0.01),
        "event": (losses >= 0.5) * 1,
    }
    return pd.DataFrame({"y": y, "z": z, **columns})


@pytest.fixture
def fixed_only(monkeypatch):
    monkeypatch.setattr("optpolicy.simulation.planning.pilot.no_live", lambda _: "Not today.")
    monkeypatch.setattr("optpolicy.simulation.planning.fixed._TRIALS", 50)


@pytest.mark.parametrize(
    ("options", "effect"),
    [
        ({}, 1),
        ({"treatment": "rare_arm"}, 1),
        ({"adjust": "z"}, 1 / 4),
        ({"primary": "half"}, 2),
        ({"weights": "w"}, 41 / 25),
        ({"treatment": "rare_arm", "probabilities": {0: 0.9, 1: 0.1}}, 1 / 0.36),
        ({"treatment": "steered_arm", "probabilities": "p"}, 1 / 0.36),
        ({"primary": "shared", "cluster": "village"}, 1),
        ({"primary": "shared", "cluster": "village", "treatment": "village_arm"}, 1 + 9 / 2),
        (
            {
                "survival": {
                    "y": {"time": "time", "event": "event", "horizon": 0.51, "summary": "alive"}
                }
            },
            2 / 4,
        ),
    ],
)
@pytest.mark.usefixtures("fixed_only")
def test_the_size_of_two_tied_arms_has_its_design_effect(pilot, options, effect):
    """The bound is z·s − |difference|, with s² = 4σ²/n. A fifth of |differences| are under s/4."""
    expected = effect * 4 * ((1.96 - 0.253) / 0.02) ** 2
    assert plan(pilot, **OPTIONS | options).fixed.tied == pytest.approx(expected, rel=0.3)


def test_a_study_file_is_planned_and_a_censored_outcome_has_no_live_size(pilot, tmp_path):
    coded = pilot.assign(arm=pilot.arm + 2 * pilot.rare_arm)
    coded.head(1000).to_csv(tmp_path / "pilot.csv", index=False)
    (tmp_path / "study.yaml").write_text(
        "version: 1\ntitle: Pilot\ntable: pilot.csv\ntreatment: arm\narms: {old: 0, new: [1, 3]}\n"
        "primary: days\nsurvival: {days: {time: time, event: event, horizon: 0.5}}\nusual: old\n"
        "alpha: 0.1\ncovariates: [z]\npolicies: threshold\ncut_points: {Z: [0]}\n"
    )
    arguments = ["plan", "--study", str(tmp_path / "study.yaml"), "--epsilon", "0.02"]
    found = json.loads(
        CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False).stdout
    )
    assert (found["prefer"], found["live"], found["delta"]) == ("fixed", None, 0.1)
    assert "censored outcome" in found["no_live"]
    assert found["fixed"]["samples"] > 500


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"at_most": {"z": 0}}, "No size is planned under 'at_most'"),
        ({"costs": {0: 0, 1: 1}, "budget": 0}, "No size is planned under 'budget'"),
        ({"cluster": "w"}, "has 2 clusters"),
        ({"probabilities": {0: 0.9, 1: 0.1}}, "probabilit"),
    ],
)
def test_what_has_no_honest_size_is_refused(pilot, options, cause):
    with pytest.raises(InputError, match=cause):
        plan(pilot, **OPTIONS | options)
