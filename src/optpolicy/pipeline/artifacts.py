"""Read and write artifacts: tables as Parquet and documents as JSON, each with a header.

The header holds the format version and the provenance. It is under the key `artifact`, in a
table's metadata or at a document's top level. Pandas and Arrow are imported only for tables, as
they would double the time of a job that has none.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from optpolicy.common.errors import InputError
from optpolicy.common.files import atomic
from optpolicy.common.user_files import user_path
from optpolicy.common.versions import check_version

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
_KEY = "artifact"


@dataclass(frozen=True)
class Artifact:
    """A table or a document, and what made it."""

    content: Any
    provenance: dict[str, Any]


def write_artifact(
    path: Path, content: "pd.DataFrame | Mapping[str, Any]", provenance: Mapping[str, Any]
) -> None:
    """Write `content` whole or not at all."""
    header = {"format_version": FORMAT_VERSION, **provenance}
    with atomic(path) as temporary:
        if isinstance(content, Mapping):
            text = json.dumps({_KEY: header, **content}, ensure_ascii=False)
            temporary.write_text(text + "\n", encoding="utf-8")
        else:
            import pyarrow as pa
            import pyarrow.parquet as pq

            table = pa.Table.from_pandas(content, preserve_index=False)
            metadata = {**table.schema.metadata, _KEY: json.dumps(header)}
            table = table.replace_schema_metadata(metadata)
            pq.write_table(table, temporary, write_page_checksum=True)


def read_artifact(path: str | Path) -> Artifact:
    """Return a data frame (from `.parquet`) or a dictionary (from `.json`), with its provenance.

    Parameters
    ----------
    path
        A table or a document that the pipeline wrote. docs/guide/formats.md lists them.

    Examples
    --------
    >>> import json, pathlib, optpolicy
    >>> saved = {"rho": 4.0, "artifact": {"format_version": 1, "seed": 0}}
    >>> _ = pathlib.Path("design.json").write_text(json.dumps(saved))
    >>> optpolicy.read_artifact("design.json").content
    {'rho': 4.0}
    """
    path = user_path(path)
    if not path.is_file():
        raise InputError(f"There is no artifact {path}.")
    try:
        if path.suffix == ".parquet":
            import pyarrow.parquet as pq

            table = pq.ParquetFile(path, page_checksum_verification=True).read(use_threads=False)
            content = table.to_pandas(use_threads=False)
            header = json.loads(table.schema.metadata[_KEY.encode()])
        else:
            content = json.loads(path.read_bytes())
            header = content.pop(_KEY)
        version = header.pop("format_version")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is truncated, damaged or not an artifact. "
            "Delete it and run the pipeline again."
        ) from error
    check_version(version, FORMAT_VERSION, str(path), "delete the file and run the pipeline again")
    return Artifact(content, header)


def stacked(parts: Sequence[Any]) -> Any:
    """Return the one document or table, or else the tables one below another."""
    if len(parts) == 1:
        return parts[0]
    import pandas as pd

    # A column that is empty in one chunk must get the type that it would have in a single chunk.
    return pd.concat(parts, ignore_index=True).infer_objects()
