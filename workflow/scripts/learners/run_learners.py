"""Run the learners on listed instances."""

from optpolicy.bandits.instances import parse_instance
from optpolicy.experiments.learners.runs import play, with_regret
from optpolicy.pipeline.job import started

with started(snakemake) as job:
    documents = job.artifacts("instances")
    instances = {each.provenance["name"]: parse_instance(each.content) for each in documents}
    job.make(
        with_regret if job.wildcards.sweep == "samples_against_m" else play, instances=instances
    )
