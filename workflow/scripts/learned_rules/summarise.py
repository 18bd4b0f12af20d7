"""Average the losses, and count the claims and the misses."""

from optpolicy.experiments.learned_rules.summaries import summarise
from optpolicy.pipeline.job import started

with started(snakemake) as job:
    job.make(summarise, runs=job.read("runs"))
