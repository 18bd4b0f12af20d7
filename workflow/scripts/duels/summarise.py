"""Sum up the units and the errors, beside the lower bounds."""

from optpolicy.experiments.duels.summaries import drift, plain_arms
from optpolicy.pipeline.job import started

SUMMARIES = {"plain_arms": plain_arms, "drift": drift}

with started(snakemake) as job:
    job.make(SUMMARIES[job.wildcards.sweep], runs=job.read("runs"))
