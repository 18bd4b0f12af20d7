"""Size fixed trials on the customers."""

from optpolicy.experiments.customers import fixed
from optpolicy.pipeline.job import started

SIZES = {"customers": fixed.fixed_sizes, "shops": fixed.shop_sizes}

with started(snakemake) as job:
    job.make(SIZES[job.wildcards.sweep])
