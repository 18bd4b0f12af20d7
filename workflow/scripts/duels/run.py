"""Run the learner on plain arms, or every live certificate under drift."""

from optpolicy.experiments.duels import arms, drift
from optpolicy.pipeline.job import started

RUNS = {"plain_arms": arms.play, "drift": drift.play}

with started(snakemake) as job:
    job.make(RUNS[job.wildcards.sweep])
