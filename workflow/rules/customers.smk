# Customers to certify a rule: a live experiment beside a fixed trial.


# One chunk of the live learner's runs.
CHUNKED["run_live"] = dict(
    script="customers/run_live",
    stage="runs",
    sweeps="customers|shops",
)
# The settings that each sweep's fixed trials depend on.
FIXED_TRIALS = {
    "customers": {"policies", "epsilons", "delta"},
    "shops": {"shops", "delta"},
}


rule size_fixed_trials:
    """The sizes at which fixed trials reach the same bound."""
    input:
        code=code_of("customers/size_fixed_trials"),
    output:
        f"{RESULTS}/inference/fixed_trials/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/inference/fixed_trials/{{sweep}}.log",
    wildcard_constraints:
        sweep="customers|shops",
    priority: AFTER_THE_TALK
    conda:
        ENVIRONMENT
    resources:
        **cost(seconds=30, memory_mb=1000),
    params:
        recipe=lambda w: recipe(
            CONFIG.customers.model_dump(include=FIXED_TRIALS[w.sweep]),
            name="fixed_trials",
            seed=CONFIG.seed,
        ),
    script:
        "../scripts/customers/size_fixed_trials.py"


rule summarise_customers:
    """The mean and the quantiles of both."""
    input:
        runs=chunks(f"{RESULTS}/runs/{{sweep}}"),
        fixed=rules.size_fixed_trials.output[0],
        code=code_of("customers/summarise_customers"),
    output:
        f"{RESULTS}/summaries/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/{{sweep}}.log",
    wildcard_constraints:
        sweep="customers|shops",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/customers/summarise_customers.py"
