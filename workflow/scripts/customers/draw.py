"""Draw the customers that each method needs."""

from optpolicy.experiments.customers.plots import customers, shops
from optpolicy.pipeline.drawing import draw
from optpolicy.pipeline.job import started

PLOTS = {"customers": customers, "shops": shops}

with started(snakemake) as job:
    draw(job, PLOTS[job.wildcards.figure])
