# How many samples the learners need, and how often they err.


# One chunk of the learners' runs on listed instances.
CHUNKED["run_learners"] = dict(
    script="learners/run_learners",
    stage="runs",
    sweeps="samples_against_(?:m|delta|epsilon)|samples_over_yardstick|error_rates",
    inputs=dict(instances=instances_of(f"{RESULTS}/instances/{{instance}}.json")),
)


# One chunk of their runs on the handwritten digits.
CHUNKED["run_digits"] = dict(
    script="learners/run_digits",
    stage="runs",
    sweeps="digits",
)


rule summarise_runs:
    """Mean samples, error rates and regret."""
    input:
        runs=branch(
            lambda w: w.sweep == "regret",
            chunks(f"{RESULTS}/runs/samples_against_m"),
            chunks(f"{RESULTS}/runs/{{sweep}}"),
        ),
        code=code_of("learners/summarise_runs"),
    output:
        f"{RESULTS}/summaries/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/{{sweep}}.log",
    wildcard_constraints:
        sweep="samples_against_m|regret|error_rates|digits",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        recipe=lambda w: recipe(
            CONFIG.sections[w.sweep].model_dump(include={"gap", "delta"})
            if w.sweep == "samples_against_m"
            else {}
        ),
    script:
        "../scripts/learners/summarise_runs.py"


rule compare_with_bounds:
    """Mean samples beside the sample sizes that ρ implies."""
    input:
        runs=chunks(f"{RESULTS}/runs/{{sweep}}"),
        instances=instances_of(f"{RESULTS}/instances/{{instance}}.json"),
        designs=instances_of(f"{RESULTS}/designs/{{instance}}/epsilon={{epsilon}}.json"),
        code=code_of("learners/compare_with_bounds"),
    output:
        f"{RESULTS}/summaries/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/{{sweep}}.log",
    wildcard_constraints:
        sweep="samples_against_(?:delta|epsilon)|samples_over_yardstick",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/learners/compare_with_bounds.py"
