"""The workflow before anything has run."""

import os
import re
import shutil
import subprocess
import tomllib
from itertools import pairwise, product

import pytest
import yaml


def test_committed_figures_are_not_trusted(clone, root):
    shutil.copytree(root / "figures", clone.folder / "figures", copy_function=shutil.copy)
    for suffix in (".png", ".pdf", ".csv", ".json"):
        (clone.folder / "figures" / f"coverage{suffix}").touch()
    rerun = clone.would_make("figures/coverage.png", config="config/config.yaml")
    assert "figures/coverage.png" in rerun
    assert any(path.startswith("results/inference/") for path in rerun)


@pytest.mark.parametrize("stage", ["instances", "designs", "runs", "inference", "summaries"])
def test_a_stage_is_a_target_that_stops_there(clone, stage):
    order = ["instances", "designs", "runs", "inference", "benchmarks", "summaries", "figures"]
    reached = {path.split("/")[2] for path in clone.would_make(stage)}
    assert max(reached, key=order.index) == stage


def test_an_experiment_is_a_target(clone):
    made = clone.would_make("coverage", "--config", "experiments=[digits]")
    assert {path.removeprefix("results/smoke/") for path in made} == {
        "inference/coverage/0-4.parquet",
        "summaries/coverage.parquet",
        "figures/coverage.png",
        "figures/interval_widths.png",
    }


def test_the_target_talk_builds_the_figures_of_the_index_to_the_talk(clone, root):
    results = (root / "docs" / "results.md").read_text(encoding="utf-8")
    index = results.partition("## The talk, part by part")[2].partition("\n## ")[0]
    made = {path.rpartition("/")[2] for path in clone.would_make("talk") if "/figures/" in path}
    assert made == {*re.findall(r"figures/(\w+\.png)", index), "talk.html"}


def test_each_rule_watches_the_code_of_its_own_script(root):
    source = "".join(path.read_text() for path in root.glob("workflow/rules/*.smk"))
    watched = re.findall(r'code=code_of\("([\w/]+)"\)', source)
    assert watched
    assert watched == re.findall(r'"\.\./scripts/([\w/]+)\.py"', source)


def test_every_arrow_of_the_readmes_rule_graph_is_in_the_workflow(clone, root):
    graph = clone.run("--rulegraph", "mermaid-js", config="config/config.yaml")
    names = dict(re.findall(r"(id\d+)\[(\w+)\]", graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(id\d+) --> (id\d+)", graph)}
    page = (root / "README.md").read_text(encoding="utf-8")
    drawn = {
        edge
        for line in re.findall(r"^ +(.* --> .*)$", page, re.MULTILINE)
        for sources, targets in pairwise(line.split(" --> "))
        for edge in product(sources.split(" & "), targets.split(" & "))
    }
    assert drawn
    assert drawn <= edges


def test_a_bad_config_fails_before_any_job(clone):
    output = clone.run("--config", "coverage={repetitons: 3, alpha: 2}", status=2)
    assert "coverage.repetitons: unknown key" in output
    assert "coverage.alpha" in output
    assert "Traceback" not in output
    assert not (clone.folder / "results").exists()


def test_lint_is_clean(clone):
    assert "good condition" in clone.run("--lint")


def test_the_conda_environment_has_the_projects_dependencies(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    python, _, pip = yaml.safe_load((root / "envs" / "optpolicy.yaml").read_text())["dependencies"]
    assert pip["pip"] == project["dependencies"]
    assert python == "python" + project["requires-python"].removeprefix(">")


def test_the_slurm_script_refuses_a_machine_with_a_configuration(root, tmp_path):
    environment = {"PATH": os.defpath, "SLURM_CONF": str(tmp_path / "slurm.conf")}
    script = root / "tests" / "workflow" / "on_slurm.sh"
    done = subprocess.run([script], env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert "SLURM configuration" in done.stderr
