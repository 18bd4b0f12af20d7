# Look up what the plan says of the job that makes a file.

import re


def artifact_job(wildcards):
    return planned(f"{PLAN.results}/{wildcards.stage}/{wildcards.artifact}")


def figure_job(wildcards):
    return planned(f"{PLAN.figures}/{wildcards.figure}.png")


def page_job(wildcards):
    return planned(f"{PLAN.figures}/{wildcards.page}.html")


def planned(path):
    if path not in PLAN.jobs:
        raise WorkflowError(f"No experiment that the config selects makes {path}.")
    return PLAN.jobs[path]


def inputs_of(job):
    return lambda wildcards: [job(wildcards).stamp, *job(wildcards).inputs]


def order_of(job):
    return lambda wildcards: job(wildcards).order


def minutes_of(job):
    return lambda wildcards, attempt: job(wildcards).minutes(attempt)


def megabytes_of(job):
    return lambda wildcards, attempt: job(wildcards).megabytes(attempt)


def caption(wildcards):
    """The figure's caption, escaped so that reStructuredText shows it as written."""
    return re.sub(r"([^\w\s]|_)", r"\\\1", figure_job(wildcards).caption)
