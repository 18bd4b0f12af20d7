"""Draw one figure, and write its table beside it."""

from optpolicy.experiments.price_tests.plots import costs, postings, retail
from optpolicy.pipeline.drawing import draw
from optpolicy.pipeline.job import started

PLOTS = {"price_tests": costs, "price_postings": postings, "retail_prices": retail}

with started(snakemake) as job:
    draw(job, PLOTS[job.wildcards.figure])
