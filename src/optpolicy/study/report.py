"""A study as one self-contained HTML page, and as a fragment for notebooks."""

import warnings
from base64 import b64encode
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import matplotlib as mpl
import numpy as np
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from optpolicy.plots.studies import intervals, landscape
from optpolicy.plots.style import styled
from optpolicy.study.wording import Wording, interval_table

_TEMPLATES = Environment(
    loader=PackageLoader("optpolicy.study", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(document: Mapping[str, Any]) -> str:
    """Return the report. It holds summaries alone, and no row of the data."""
    summary = document["summary"]
    with styled(), mpl.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        forest = _embedded(_intervals(summary))
        clouds = {name: _embedded(_landscape(document, name)) for name in summary["subsidiary"]}
    settings = {key: value for key, value in document["study"].items() if value not in ({}, [])}
    return _TEMPLATES.get_template("report.html.j2").render(
        summary=summary,
        words=Wording(summary, percent=True),
        study=document["study"],
        settings=yaml.safe_dump(
            settings, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        versions=document["versions"],
        forest=forest,
        clouds=clouds,
        drawn=len(document["landscape"]["plausible"]),
    )


def fragment(summary: Mapping[str, Any]) -> str:
    """Return the answer, the rule, the intervals and the warnings."""
    template = _TEMPLATES.get_template("notebook.html.j2")
    return template.render(summary=summary, words=Wording(summary))


def _shown(summary: Mapping[str, Any], outcome: str) -> tuple[str, float]:
    """Return an outcome's name on an axis, and the factor of its values."""
    return (f"{outcome}, %", 100.0) if summary["binary"][outcome] else (outcome, 1.0)


def _intervals(summary: Mapping[str, Any]) -> Figure:
    table = interval_table(summary)
    names, factors = zip(*(_shown(summary, outcome) for outcome in table["outcome"]), strict=True)
    scaled = {end: table[end] * np.array(factors) for end in ("low", "high")}
    return intervals(table.assign(outcome=list(names), **scaled))


def _landscape(document: Mapping[str, Any], subsidiary: str) -> Figure:
    summary, cloud = document["summary"], document["landscape"]
    pair = (summary["primary"]["column"], subsidiary)
    columns = [0, 1 + list(summary["subsidiary"]).index(subsidiary)]
    (across, upward), factors = zip(*(_shown(summary, name) for name in pair), strict=True)
    everyone = {
        label: np.array([arm["everyone"][name]["estimate"] for name in pair]) * factors
        for label, arm in summary["arms"].items()
    }
    return landscape(
        np.array(cloud["estimates"])[:, columns] * factors,
        np.array(cloud["plausible"]),
        np.array(cloud["fitted"])[columns] * factors,
        everyone,
        (f"{across} (in this sample; {summary['primary']['better']} is better)", upward),
    )


def _embedded(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(image.getvalue()).decode()
