"""Run the live learner on the customers."""

from optpolicy.experiments.customers import runs, shops
from optpolicy.pipeline.job import started

RUNS = {"customers": runs.play, "shops": shops.play}

with started(snakemake) as job:
    job.make(RUNS[job.wildcards.sweep])
