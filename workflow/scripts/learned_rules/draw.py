"""Draw the figure, and write its table beside it."""

from optpolicy.experiments.learned_rules.plots import plot
from optpolicy.pipeline.drawing import draw
from optpolicy.pipeline.job import started

with started(snakemake) as job:
    draw(job, plot)
