"""Draw one figure, and write its table beside it."""

from optpolicy.experiments.learners import plots
from optpolicy.pipeline.drawing import draw
from optpolicy.pipeline.job import started

PLOTS = {
    "regret": plots.regret,
    "samples_against_m": plots.against_size,
    "samples_over_yardstick": plots.over_yardstick,
    "samples_against_delta": plots.against_delta,
    "samples_against_epsilon": plots.against_epsilon,
    "error_rates": plots.error_rates,
    "digits": plots.digits,
}

with started(snakemake) as job:
    draw(job, PLOTS[job.wildcards.figure])
