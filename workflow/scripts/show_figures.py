"""Write the page that shows the figures under their claims."""

from optpolicy.pipeline.gallery import write_gallery
from optpolicy.pipeline.job import started

with started(snakemake) as job:
    write_gallery(job.output, **job.recipe["parameters"])
