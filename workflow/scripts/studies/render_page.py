"""Write one study's report."""

from optpolicy.common.files import atomic
from optpolicy.pipeline.job import started
from optpolicy.study.report.page import render
from optpolicy.study.summary import StudyDocument

with started(snakemake) as job:
    page = render(StudyDocument.model_validate(job.read("findings")))
    with atomic(job.output) as temporary:
        temporary.write_text(page, encoding="utf-8")
