import json

import pandas as pd
import pytest

from optpolicy.common.errors import InputError
from optpolicy.pipeline import artifacts
from optpolicy.pipeline.artifacts import read_artifact, write_artifact

TABLE = pd.DataFrame({"method": ["joint", "é"], "width": [0.1, float("nan")], "runs": [3, 4]})
DOCUMENT = {"kind": "tabular", "rho": [1.5, None]}
BOTH = pytest.mark.parametrize(("name", "content"), [("a.parquet", TABLE), ("a.json", DOCUMENT)])


def test_content_and_provenance_come_back(tmp_path):
    write_artifact(tmp_path / "a.parquet", TABLE, {"seed": 3})
    write_artifact(tmp_path / "a.json", DOCUMENT, {"seed": 4})
    table, document = read_artifact(tmp_path / "a.parquet"), read_artifact(tmp_path / "a.json")
    pd.testing.assert_frame_equal(table.content, TABLE)
    assert document.content == DOCUMENT
    assert (table.provenance, document.provenance) == ({"seed": 3}, {"seed": 4})


def test_version_1_files_still_open(root):
    folder = root / "tests" / "pipeline" / "format_1"
    pd.testing.assert_frame_equal(read_artifact(folder / "table.parquet").content, TABLE)
    document = read_artifact(folder / "document.json")
    assert (document.content, document.provenance) == (DOCUMENT, {"seed": 1})


@BOTH
def test_an_unknown_version_is_refused(tmp_path, monkeypatch, name, content):
    with monkeypatch.context() as patch:
        patch.setattr(artifacts, "FORMAT_VERSION", 99)
        write_artifact(tmp_path / name, content, {})
    with pytest.raises(InputError, match="format version 99"):
        read_artifact(tmp_path / name)


@BOTH
@pytest.mark.parametrize("kept", [0, 0.1, 0.5, 0.95])
def test_a_truncated_file_is_named(tmp_path, name, content, kept):
    path = tmp_path / name
    write_artifact(path, content, {})
    whole = path.read_bytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        read_artifact(path)


def test_a_file_without_a_header_is_not_an_artifact(tmp_path):
    TABLE.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.json").write_text(json.dumps([1]))
    for name in ("a.parquet", "a.json"):
        with pytest.raises(InputError, match="not an artifact"):
            read_artifact(tmp_path / name)


def test_a_write_that_fails_midway_keeps_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(table, path, **options):
        path.write_bytes(b"PAR1")
        raise OSError("No space left on device")

    path = tmp_path / "a.parquet"
    write_artifact(path, TABLE, {"seed": 1})
    monkeypatch.setattr("pyarrow.parquet.write_table", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        write_artifact(path, TABLE, {"seed": 2})
    assert read_artifact(path).provenance == {"seed": 1}
    assert list(tmp_path.iterdir()) == [path]
