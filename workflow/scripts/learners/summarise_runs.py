"""Count the learners' samples, errors and regret."""

from optpolicy.experiments.learners.summaries import against_size, digits, error_rates, regret
from optpolicy.pipeline.job import started

SUMMARIES = {
    "regret": regret,
    "samples_against_m": against_size,
    "error_rates": error_rates,
    "digits": digits,
}

with started(snakemake) as job:
    job.make(SUMMARIES[job.wildcards.sweep], runs=job.read("runs"))
