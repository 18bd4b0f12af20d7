# Rebuild every figure: snakemake --cores 8. Or only the talk's: snakemake talk --cores 8.
# See docs/guide/configuration.md.
#
# instances -> designs -> runs and inference -> summaries -> figures

from optpolicy.common.resources import workflow_root
from optpolicy.experiments.registry import EXPERIMENTS
from optpolicy.pipeline.launch import begin, closing_message, prepare

ROOT = workflow_root()


configfile: ROOT / "config" / "config.yaml"


report: "workflow/report/workflow.rst"


CONFIG = prepare(config, EXPERIMENTS)


include: "workflow/rules/common.smk"


# instances.smk and figures.smk are shared; each other file takes one topic through the stages.
for topic in sorted(ROOT.glob("workflow/rules/*.smk")):
    if topic.stem not in ("common", "chunks"):

        include: topic


include: "workflow/rules/chunks.smk"


onstart:
    begin(CONFIG)


onsuccess:
    print(closing_message(CONFIG, [path for job in workflow.dag.jobs for path in job.output]))


rule figures:
    """Every figure and page of the selected experiments."""
    default_target: True
    input:
        f"{FIGURES}/index.html",


rule talk:
    """The figures that test the talk's own claims, whether they are selected or not."""
    input:
        f"{FIGURES}/talk.html",


for stage in ("instances", "designs", "runs", "inference", "summaries"):

    rule:
        """The selected experiments, up to this stage."""
        name:
            stage
        input:
            in_stage(stage),


for experiment in EXPERIMENTS:
    if experiment in CONFIG.sections:

        rule:
            """One experiment's figures, whether it is selected or not."""
            name:
                experiment
            input:
                CONFIG.shown(experiment),
