# Coverage and width of the intervals for a subsidiary outcome.

TABLES["interval_widths"] = f"{RESULTS}/summaries/coverage.parquet"


# Every method's interval on one chunk of simulated trials.
CHUNKED["bootstrap"] = dict(
    script="coverage/bootstrap",
    stage="inference",
    sweeps="coverage|coverage_3d|coverage_rates|margin_sweep|stress|stress/slow",
)


rule summarise:
    """Each method's coverage and mean width."""
    input:
        runs=chunks(f"{RESULTS}/inference/{{sweep}}"),
        code=code_of("coverage/summarise"),
    output:
        f"{RESULTS}/summaries/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/{{sweep}}.log",
    wildcard_constraints:
        sweep="coverage|coverage_3d|coverage_rates|margin_sweep|stress",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        recipe=lambda w: recipe({"alpha": CONFIG.sections[w.sweep].alpha}),
    script:
        "../scripts/coverage/summarise.py"
