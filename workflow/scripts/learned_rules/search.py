"""Simulate trials, and judge each method's rule against the truth."""

from optpolicy.experiments.learned_rules.runs import search
from optpolicy.pipeline.job import started

with started(snakemake) as job:
    job.make(search)
