"""Run price tests on the eight curves, or on random ones."""

from optpolicy.experiments.price_tests.runs import outcome, retail_outcome
from optpolicy.pipeline.job import started

with started(snakemake) as job:
    job.make(retail_outcome if job.wildcards.sweep == "retail_prices" else outcome)
