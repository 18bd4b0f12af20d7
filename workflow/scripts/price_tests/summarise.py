"""Sum up what the price tests cost, or where they posted their prices."""

from optpolicy.experiments.price_tests.summaries import costs, postings, retail
from optpolicy.pipeline.job import started

SUMMARIES = {"price_tests": costs, "price_postings": postings, "retail_prices": retail}

with started(snakemake) as job:
    job.make(SUMMARIES[job.wildcards.figure], runs=job.read("runs"))
