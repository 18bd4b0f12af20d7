"""Draw one figure, and write its table beside it."""

import json
from pathlib import Path

from optpolicy.pipeline.drawing import draw
from optpolicy.pipeline.logs import job

with job(snakemake.log[0]):
    draw(json.loads(snakemake.params.order), Path(snakemake.output[0]))
