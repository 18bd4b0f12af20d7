import pandas as pd
import pytest

from optpolicy.common.errors import InputError
from optpolicy.common.validation import validate
from optpolicy.pipeline.artifacts import read_artifact, write_artifact
from optpolicy.pipeline.experiments.studies import Studies
from optpolicy.pipeline.tasks.studies import findings, intervals
from optpolicy.pipeline.tasks.study_tables import variables
from optpolicy.study.api import infer

THORNTON = "config/studies/thornton.yaml"


def steps(file):
    figure, page = Studies(files=[str(file)]).outputs()
    assert figure.name == page.name == "studies/thornton"
    return page.source.inputs["variables"], page.source


def test_the_stages_give_what_infer_gives(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where only the shipped study can be found
    first, second = steps(THORNTON)
    write_artifact(tmp_path / "a.parquet", variables(**first.parameters, **first.files), {})
    document = findings(
        **second.parameters, variables=read_artifact(tmp_path / "a.parquet").content
    )
    pd.testing.assert_frame_equal(intervals(document), infer(study=root / THORNTON).to_frame())


def test_a_new_seed_does_not_read_the_table_again(root, tmp_path):
    (tmp_path / "thornton.yaml").write_text((root / THORNTON).read_text() + "seed: 5\n")
    before, after = steps(root / THORNTON), steps(tmp_path / "thornton.yaml")
    assert before[0] == after[0]
    assert before[1] != after[1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("thornton_hiv.dta", "absent.dta", "does not exist"),
        ("policies: stump", "policies: stomp", "Did you mean 'stump'"),
        ("cluster:", "clustre:", "unknown key"),
    ],
)
def test_a_bad_study_fails_before_any_job(root, tmp_path, old, new, message):
    (tmp_path / "mine.yaml").write_text((root / THORNTON).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        validate(Studies, {"files": [str(tmp_path / "mine.yaml")]}, "The config")
