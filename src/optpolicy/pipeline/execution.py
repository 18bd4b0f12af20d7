"""Carry out one job's order: read its sources, call its function, write its artifact."""

import pkgutil
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from optpolicy.common.errors import InputError
from optpolicy.pipeline.artifacts import read_artifact, write_artifact
from optpolicy.pipeline.replication import generator, replicate

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "cvxpy", "matplotlib")


def compute(order: Mapping[str, Any], output: Path) -> None:
    """Make the artifact of a step, or of one chunk of its replicates."""
    recipe = order["recipe"]
    function = partial(
        pkgutil.resolve_name(recipe["function"]),
        **recipe["parameters"],
        **{key: read_sources(group) for key, group in order["sources"].items()},
        **{key: Path(path) for key, path in order["files"].items()},
    )
    if "replicates" in order:
        chunk = range(*order["replicates"])
        seed, name = recipe["seed"], recipe["name"]
        content = replicate(function, recipe["cases"], chunk, seed=seed, name=name)
    elif "seed" in recipe:
        content = function(rng=generator(recipe["seed"], recipe["name"]))
    else:
        content = function()
    write_artifact(output, content, provenance(order))


def provenance(order: Mapping[str, Any]) -> dict[str, Any]:
    """Return what an artifact records of its making."""
    inputs = {key: [each["digest"] for each in group] for key, group in order["sources"].items()}
    versions = {library: version(library) for library in _LIBRARIES}
    return {**order["recipe"], "inputs": inputs, "versions": versions}


def read_sources(sources: Sequence[Mapping[str, Any]]) -> Any:
    """Return one document, or the sources' tables stacked, having checked what made each file."""
    parts = []
    for source in sources:
        for path in source["paths"]:
            artifact = read_artifact(path)
            if artifact.provenance.get("digest") != source["digest"]:
                raise InputError(
                    f"{path} was made with other settings or code than this run's. "
                    "Delete it and run the pipeline again."
                )
            parts.append(artifact.content)
    if len(parts) == 1:
        return parts[0]
    # A column that is empty in one chunk must get the type that it would have in a single chunk.
    return pd.concat(parts, ignore_index=True).infer_objects()
