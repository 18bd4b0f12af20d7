import numpy as np
import pandas as pd
import pytest

from optpolicy.study.api import infer


def estimates(found, outcome):
    return [arm["everyone"][outcome]["estimate"] for arm in found["arms"].values()]


def test_thornton(root, tmp_path):
    study, plain = root / "config/studies/thornton.yaml", [0.34, 0.67, 0.77, 0.86, 0.85]
    found = infer(study=study).to_dict()
    assert "adjusted for them" in found["warnings"][-1]
    for arm, mean in zip(found["arms"].values(), plain, strict=True):
        assert arm["everyone"]["got"]["interval"][0] < mean < arm["everyone"]["got"]["interval"][1]
    unclustered = tmp_path / "study.yaml"
    unclustered.write_text(study.read_text().replace("cluster:", "#"))
    found = infer(study=unclustered).to_dict()
    assert estimates(found, "got") == pytest.approx(plain, abs=0.015)
    assert estimates(found, "tinc")[3:] == pytest.approx([1.70, 2.59], abs=0.01)
    low, high = found["subsidiary"]["tinc"]["contrast"]
    assert low < 1.70 < 2.59 < high  # the two dearest arms are nearly tied
    assert not found["one_step_trusted"]["tinc"]


def test_ist_runs_untouched_with_three_arms_and_hospitals(root, trial_file):
    path = trial_file("ist.csv")
    found = infer(path, study=root / "config/studies/ist.yaml").to_dict()
    assert (found["rows_used"], found["rows_dropped"]) == (19_435, 0)
    assert sum(found["exclusions"]["missing"]["independent"].values()) == 150
    raw = pd.read_csv(path, usecols=["OCCODE", "RXHEP", "H14", "NCB14", "HOSPNUM"])
    rates = (raw.H14 | raw.NCB14).groupby(raw.RXHEP.replace("H", "M")).mean()
    assert estimates(found, "bleed") == pytest.approx(list(rates[["N", "L", "M"]]), abs=0.001)
    assert found["clusters"] == raw.HOSPNUM.nunique()


def test_ist_heparin_or_none(root, trial_file, tmp_path):
    study = tmp_path / "unclustered.yaml"
    study.write_text((root / "config/studies/ist.yaml").read_text().replace("cluster:", "#"))
    found = infer(
        trial_file("ist.csv"),
        study=study,
        arms={"none": "N", "heparin": ["L", "M", "H"]},
        probabilities={"none": 0.5, "heparin": 0.5},
    ).to_dict()
    assert estimates(found, "independent") == pytest.approx([0.37124, 0.37123], abs=0.002)
    assert estimates(found, "bleed") == pytest.approx([0.01308, 0.05711], abs=0.0003)
    bleed = found["subsidiary"]["bleed"]
    assert bleed["two_stage"] == pytest.approx([0.011, 0.062], abs=0.001)
    assert bleed["contrast"] == pytest.approx([0.011, 0.062], abs=0.001)
    assert np.diff(bleed["one_step"]) < 0.01
    assert not found["one_step_trusted"]["bleed"]


def test_actg_175_two_of_four_arms(trial_file):
    found = infer(
        trial_file("actg175.csv"),
        treatment="arms",
        arms=[2, 1],
        probabilities=dict.fromkeys(range(4), 0.25),
        primary="cd420",
        subsidiary="offtrt",
        covariates=["age", "wtkg", "karnof", "cd40", "cd80"],
    ).to_dict()
    assert found["rows_used"] == 1046
    assert estimates(found, "cd420") == pytest.approx([370.49, 405.00], abs=2)
    assert found["subsidiary"]["offtrt"]["contrast"] == pytest.approx([0.280, 0.433], abs=0.015)
