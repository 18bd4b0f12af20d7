"""A script's side of the rule `draw_figure`."""

from collections.abc import Callable

import pandas as pd
from matplotlib.figure import Figure

from optpolicy.common.files import atomic
from optpolicy.common.style import styled
from optpolicy.pipeline.artifacts import write_artifact
from optpolicy.pipeline.job import Job
from optpolicy.pipeline.lock import check_folder
from optpolicy.tables.files import write_csv

_DIGITS = 6  # beyond any Monte Carlo error, and short of the last bits, which vary by processor


def draw(job: Job, plot: Callable[[pd.DataFrame], Figure]) -> None:
    """Write a figure as PNG and PDF, its table as CSV and its provenance as JSON."""
    table, png = job.read("table"), job.output
    with styled():
        figure = plot(table.copy())
        check_folder()
        with atomic(png) as temporary:
            figure.savefig(temporary)
        figure.set_layout_engine("none")  # the layout is made, and takes as long as the drawing
        with atomic(png.with_suffix(".pdf")) as temporary:
            figure.savefig(temporary, metadata={"CreationDate": None})
    floats = table.select_dtypes("float")
    rounded = floats.map(lambda value: float(f"{value:.{_DIGITS}g}"))
    write_csv(table.assign(**dict(rounded.items())), png.with_suffix(".csv"))
    write_artifact(png.with_suffix(".json"), {}, job.provenance(plot))
