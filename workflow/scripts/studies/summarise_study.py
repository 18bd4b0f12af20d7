"""Tabulate one study's intervals."""

from optpolicy.pipeline.job import started
from optpolicy.study.report.tables import interval_table
from optpolicy.study.summary import StudyDocument

with started(snakemake) as job:
    job.make(interval_table, summary=StudyDocument.model_validate(job.read("findings")).summary)
