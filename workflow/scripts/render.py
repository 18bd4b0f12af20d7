"""Write one study's report."""

import json
from pathlib import Path

from optpolicy.pipeline.drawing import render
from optpolicy.pipeline.logs import job

with job(snakemake.log[0]):
    render(json.loads(snakemake.params.order), Path(snakemake.output[0]))
