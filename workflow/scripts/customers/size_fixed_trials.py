"""Size fixed trials on the customers."""

from optpolicy.experiments.customers import fixed, shops
from optpolicy.pipeline.job import started

SIZES = {"customers": fixed.fixed_sizes, "shops": shops.fixed_sizes}

with started(snakemake) as job:
    job.make(SIZES[job.wildcards.sweep])
