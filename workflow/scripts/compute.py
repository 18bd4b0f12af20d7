"""Make one artifact."""

import json
from pathlib import Path

from optpolicy.pipeline.execution import compute
from optpolicy.pipeline.logs import job

with job(snakemake.log[0]):
    compute(json.loads(snakemake.params.order), Path(snakemake.output[0]))
