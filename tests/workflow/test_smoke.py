"""The smoke pipeline, and what reruns after it."""

import os
import re
import signal
import subprocess
import time
from base64 import b64encode

import pandas as pd

from optpolicy import read_artifact

RESULTS = "results/smoke"
FIGURES = "results/smoke/figures"


def stages(paths):
    return {path.removeprefix(f"{RESULTS}/").split("/")[0] for path in paths}


def test_every_rule_runs_and_the_committed_figures_are_left_alone(built):
    source = "".join(path.read_text() for path in built.folder.glob("workflow/rules/*.smk"))
    rules = set(re.findall(r'^(?:rule |CHUNKED\[")(\w+)', source, re.MULTILINE))
    assert rules | {"figures"} == set(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", built.log))
    assert not (built.folder / "figures").exists()


def test_smoke_draws_every_committed_figure_with_its_table(built, root):
    committed = {path.relative_to(root / "figures") for path in root.glob("figures/*.png")}
    assert committed
    for name in committed:
        path = built.folder / FIGURES / name
        assert path.read_bytes().startswith(b"\x89PNG")
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert len(pd.read_csv(path.with_suffix(".csv")))


def test_the_run_ends_by_naming_a_page_with_every_figure_under_its_claim(built):
    page = built.folder / FIGURES / "index.html"
    drawn = list(page.parent.rglob("*.png"))
    assert f"The {len(drawn)} figures are in {page.parent}" in built.log
    assert page.as_uri() in built.log
    text = page.read_text()
    places = {path.stem: text.index(b64encode(path.read_bytes()).decode()) for path in drawn}
    assert (
        text.index("identification clash") < places["regret"] < text.index("The hardness ρ of the")
    )


def test_the_talks_jobs_begin_before_the_others(built):
    started = re.findall(
        rf"^ +output: {RESULTS}/(?:runs|inference)/(\w+)/", built.log, re.MULTILINE
    )
    first_other = min(map(started.index, ["stress", "drift", "caps", "digits", "price_tests"]))
    assert {"coverage", "coverage_rates", "samples_against_m"} <= set(started[:first_other])


def test_artifacts_say_what_made_them(built):
    paths = list((built.folder / RESULTS / "inference").glob("coverage/**/*.parquet"))
    assert paths
    for path in paths:
        provenance = read_artifact(path).provenance
        assert provenance["seed"] == 2024
        assert provenance["parameters"]["draws"] == 200
        assert re.fullmatch("[0-9a-f]{16}", provenance["code_hash"])


def test_designs_come_from_cvxpy_unless_the_config_says_otherwise(built):
    designs = list((built.folder / RESULTS / "designs").glob("*/epsilon=*.json"))
    assert {read_artifact(path).content["solver"] for path in designs} == {"cvxpy"}
    rerun = built.would_make("--config", "solver=dual")
    assert {str(path.relative_to(built.folder)) for path in designs} <= rerun
    assert stages(rerun) == {"designs", "summaries", "figures"}


def test_an_unchanged_rerun_does_nothing_even_after_a_comment_is_added(built):
    with built.appended("inference/analysis.py", "# A comment\n"):
        assert "Nothing to be done" in built.run()


def test_one_changed_value_reruns_only_what_depends_on_it(built):
    rerun = built.would_make("--config", "price_accuracy={budget: 30000}")
    assert stages(rerun) == {"runs", "summaries", "figures"}
    assert {path for path in rerun if "price_accuracy" not in path} == {f"{FIGURES}/index.html"}


def test_editing_a_studys_rule_reruns_the_study(clone):
    study, rule = (clone.folder / "config/studies" / name for name in ("thornton.yaml", "r.json"))
    study.write_text(study.read_text() + "rule: r.json\n")
    rule.write_text('{"rule": "over $2"}')
    target = f"{RESULTS}/inference/studies/thornton.json"
    clone.run(target)
    assert not clone.would_make(target)
    rule.write_text('{"rule": "no incentive"}')
    assert clone.would_make(target) == {target}


def test_a_new_seed_keeps_the_instances(built):
    rerun = stages(built.would_make("--config", "seed=1"))
    assert {"runs", "inference", "figures"} <= rerun
    assert "instances" not in rerun


def test_editing_plotting_code_reruns_only_figures(built):
    with built.appended("common/style.py", "EDITED = True\n"):
        rerun = built.would_make()
    drawn = (built.folder / FIGURES).rglob("*.png")
    assert stages(rerun) == {"figures"}
    assert {str(path.relative_to(built.folder)) for path in drawn} <= rerun


def test_editing_inference_code_reruns_inference_and_no_bandit(built):
    with built.appended("inference/intervals/contrast.py", "EDITED = True\n"):
        rerun = stages(built.would_make())
    assert {"inference", "summaries", "figures"} <= rerun
    assert not rerun & {"designs", "runs"}


def test_the_report_has_every_figure_with_its_caption(built):
    built.run("--report", "report.html")
    page = (built.folder / "report.html").read_text()
    assert all(path.name in page for path in (built.folder / FIGURES).rglob("*.png"))
    assert "CPU time, sample count or loss over ours" in page
    assert "system-message" not in page


def test_a_killed_run_resumes_to_the_same_bytes_on_other_cores_and_chunks(built, clone):
    arguments = ["--cores", "1", "--config", "chunk_seconds=1e-9"]
    arguments.append("experiments=[coverage_3d,price_allocation]")
    doomed = clone.start(*arguments, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        while not list(clone.folder.glob(f"{RESULTS}/**/1-2.parquet")):
            assert doomed.poll() is None
            time.sleep(0.02)
        os.killpg(doomed.pid, signal.SIGSTOP)
        assert "Another run is at work" in clone.run(*arguments, status=2)
    finally:
        os.killpg(doomed.pid, signal.SIGKILL)
        doomed.wait()

    assert "Finished jobid" in clone.run(*arguments)
    made = [path for path in (clone.folder / FIGURES).iterdir() if path.name != "index.html"]
    assert {path.suffix for path in made} == {".png", ".pdf", ".csv", ".json"}
    for path in made:
        assert path.read_bytes() == (built.folder / FIGURES / path.name).read_bytes(), path.name


def test_a_truncated_artifact_stops_the_run_with_a_clear_message(built):
    table = built.folder / RESULTS / "summaries" / "price_accuracy.parquet"
    whole = table.read_bytes()
    table.write_bytes(whole[:100])
    try:
        output = built.run(status=1)
    finally:
        table.write_bytes(whole)
        built.run()
    assert "price_accuracy.parquet is truncated" in output
    assert "Traceback" not in output
