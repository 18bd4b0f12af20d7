# What the rules ask of the config.

import math
import re

from optpolicy.common.resources import locate
from optpolicy.experiments.contents import OF_THE_TALK, outline
from optpolicy.pipeline.recipes import file_hash, recipe, stamp

RESULTS, FIGURES = str(Path(CONFIG.results)), str(Path(CONFIG.figures))
ENVIRONMENT = str(ROOT / "envs" / "optpolicy.yaml")
SECTIONS = CONFIG.sections.values()
SWEEPS = {name: sweep for section in SECTIONS for name, sweep in section.sweeps().items()}
INSTANCES = {spec.key: spec for section in SECTIONS for spec in section.instance_specs()}
TABLES = {}  # the table of each figure that is not drawn from summaries/{figure}.parquet
CHUNKED = {}  # the rules that run a sweep in chunks, by name: chunks.smk makes them
TALK = [experiment for experiment in OF_THE_TALK if experiment in CONFIG.sections]
TALKS_SWEEPS = {name for experiment in TALK for name in CONFIG.sections[experiment].sweeps()}
GALLERIES = {"index": ("The figures", CONFIG.experiments), "talk": ("The talk's figures", TALK)}

# Priorities. Jobs that take seconds have the default, 0, so the first figures come at once.
DRAWING, TALKS_CHUNKS, AFTER_THE_TALK = 1, -1, -2


wildcard_constraints:
    instance="[^/]+",
    chunk=r"\d+-\d+",


def code_of(script):
    """An input that changes when the script does, or any module that it can reach."""
    return stamp(ROOT / "workflow" / "scripts" / f"{script}.py", Path(RESULTS, ".stamps"))


def chunks(folder):
    """An input: every chunk of the sweep in this folder of a stage, or of the sweeps below it."""

    def paths(wildcards):
        stage, wanted = folder.format(**wildcards).removeprefix(f"{RESULTS}/").split("/", 1)
        return [
            f"{RESULTS}/{stage}/{name}/{chunk}.parquet"
            for name, sweep in SWEEPS.items()
            if wanted in (name, name.partition("/")[0])
            for chunk in sweep.chunks(CONFIG.chunk_seconds)
        ]

    return paths


def instances_of(pattern):
    """An input: the pattern for each {instance} of the sweep, and for each of its {epsilon}."""

    def paths(wildcards):
        sweep = SWEEPS[wildcards.sweep]
        epsilons = sorted({case.get("epsilon", 0.0) for case in sweep.cases})
        found = expand(pattern, instance=[spec.key for spec in sweep.instances], epsilon=epsilons)
        return list(dict.fromkeys(found))

    return paths


def instance_recipe(wildcards):
    spec = INSTANCES[wildcards.instance]
    if spec.file is None:
        return recipe(spec.model_dump(include={"generator", "arguments"}), name=spec.label)
    return recipe(name=spec.label, file=spec.file, files={"path": file_hash(locate(spec.file))})


def chunk_recipe(wildcards):
    sweep = SWEEPS[wildcards.sweep]
    return recipe(sweep.shared, name=wildcards.sweep, cases=sweep.cases, seed=CONFIG.seed)


def chunk_priority(wildcards):
    return TALKS_CHUNKS if wildcards.sweep in TALKS_SWEEPS else AFTER_THE_TALK


def gallery_recipe(wildcards):
    title, experiments = GALLERIES[wildcards.gallery]
    return recipe({"title": title, "parts": outline(CONFIG, experiments)})


def study_recipe(wildcards, section=None):
    options, table = (section or CONFIG.studies).study(wildcards.study)
    files = {"table": file_hash(table)}
    if isinstance(options.get("rule"), str):
        files["rule"] = file_hash(options["rule"])
    return recipe({"options": options}, files=files)


def figure_recipe(wildcards):
    return recipe(timed=CONFIG.makers[wildcards.figure].timed)


def topic_of(wildcards):
    """The folder, under experiments/ and under scripts/, that a figure belongs to."""
    return CONFIG.makers[wildcards.figure].__module__.split(".")[-2]


def caption_of(wildcards):
    """The figure's caption, escaped so that reStructuredText shows it as written."""
    caption = CONFIG.makers[wildcards.figure].captions()[wildcards.figure]
    return re.sub(r"([^\w\s]|_)", r"\\\1", caption)


def cost(seconds, memory_mb=500):
    """A cluster's resources for a job that was measured to take so much."""
    return cost_by(lambda wildcards: (seconds, memory_mb))


def cost_by(needs):
    """Allow for 20 s of start-up, a node three times as slow and half as much memory again.

    Each retry doubles both.
    """
    return {
        "runtime": lambda w, attempt: math.ceil((20 + 3 * needs(w)[0]) / 60) * 2 ** (attempt - 1),
        "mem_mb": lambda w, attempt: math.ceil(1.5 * needs(w)[1]) * 2 ** (attempt - 1),
    }


def chunk_needs(wildcards):
    start, stop = map(int, wildcards.chunk.split("-"))
    return (stop - start) * SWEEPS[wildcards.sweep].seconds, SWEEPS[wildcards.sweep].memory_mb


def in_stage(stage):
    """An input: the files of one stage that the selected experiments' figures are made from."""

    def paths(wildcards):
        found, waiting = {}, CONFIG.shown(*CONFIG.experiments)
        while waiting:
            found[path := waiting.pop()] = None
            for maker in (each for each in workflow.rules if each.is_producer(path)):
                inputs = maker.expand_input(maker.get_wildcards(path))[0]
                waiting += [str(file) for file in inputs if file not in found]
        return [path for path in found if path.startswith(f"{RESULTS}/{stage}/")]

    return paths
