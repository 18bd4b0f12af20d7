"""The plug-in's own polling, under the shipped profile, against a pretended scheduler."""

import asyncio
from contextlib import nullcontext
from unittest.mock import MagicMock

import pytest
import snakemake_executor_plugin_slurm as plugin
import yaml

ENDS = range(1, 4000, 388)


@pytest.fixture
def noticed(root, monkeypatch):
    """Return whether the end of a job is noticed, if `squeue` forgets it after `min_job_age`."""
    profile = yaml.safe_load((root / "profiles/slurm/config.yaml").read_text())
    shipped = profile["slurm-init-seconds-before-status-checks"]
    executor, job, query = MagicMock(), MagicMock(external_jobid="1"), {}
    executor.workflow.executor_settings.status_attempts = 1
    executor.get_status_command = lambda: profile["slurm-status-command"]
    executor.run_uuid, executor.status_rate_limiter = "run", nullcontext()
    executor._status_query_calls = executor._status_query_total_seconds = 0
    executor._status_query_min_seconds = executor._status_query_max_seconds = 0

    async def status(command, logger):
        if query["now"] < query["end"]:
            return {"1": "RUNNING"}, 0
        forgotten = command.startswith("squeue") and query["now"] > query["end"] + query["age"]
        return {} if forgotten else {"1": "COMPLETED"}, 0

    async def poll():
        while query["now"] < query["end"] + 400:
            query["now"] += executor.next_seconds_between_status_checks + 5  # the check's own time
            if not [each async for each in plugin.Executor.check_active_jobs(executor, [job])]:
                return True
        return False

    def noticed(end, min_job_age, *, accounting=True, interval=shipped):
        query.update(now=0, end=end, age=min_job_age)
        monkeypatch.setattr(plugin, "is_query_tool_available", lambda tool: accounting)
        executor.workflow.executor_settings.init_seconds_before_status_checks = interval
        executor.next_seconds_between_status_checks = interval
        return asyncio.run(poll())

    if not hasattr(plugin, "query_job_status"):
        pytest.skip("this version of the plug-in polls otherwise")
    monkeypatch.setattr(plugin, "query_job_status", status)
    monkeypatch.setattr(plugin, "get_min_job_age", lambda: query["age"])
    return noticed


@pytest.mark.parametrize("min_job_age", [2, 60, 170, 209, 210])
def test_no_job_s_end_goes_unnoticed(noticed, min_job_age):
    assert all(noticed(end, min_job_age) for end in ENDS)


def test_slurm_s_default_needs_no_accounting_and_allows_a_short_interval(noticed):
    assert all(noticed(end, 300, accounting=False, interval=5) for end in ENDS)


def test_a_short_interval_would_hang_where_slurm_forgets_early(noticed):
    assert not all(noticed(end, 60, interval=5) for end in ENDS)
