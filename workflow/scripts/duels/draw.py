"""Draw one figure, and write its table beside it."""

from optpolicy.experiments.duels.plots import drift, plain_arms
from optpolicy.pipeline.drawing import draw
from optpolicy.pipeline.job import started

PLOTS = {"plain_arms": plain_arms, "drift": drift}

with started(snakemake) as job:
    draw(job, PLOTS[job.wildcards.figure])
