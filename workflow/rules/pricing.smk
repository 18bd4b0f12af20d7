# Finding the best price, and the best arm of a linear bandit.


rule solve_pricing:
    """The optimal design over prices, or the lower bounds on samples."""
    input:
        instance=instances_of(f"{RESULTS}/instances/{{instance}}.json"),
        code=code_of("pricing/solve_pricing"),
    output:
        f"{RESULTS}/designs/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/designs/{{sweep}}.log",
    wildcard_constraints:
        sweep="price_allocation|price_accuracy",
    conda:
        ENVIRONMENT
    resources:
        **cost(seconds=10),
    params:
        recipe=lambda w: recipe({**CONFIG.sections[w.sweep].goal(), "solver": CONFIG.solver}),
    script:
        "../scripts/pricing/solve_pricing.py"


# One chunk of the pricing learners' runs.
CHUNKED["run_pricing"] = dict(
    script="pricing/run_pricing",
    stage="runs",
    sweeps=r"price_allocation|price_accuracy|price_counts|arm_identification|wrong_demand/\d+",
    inputs=dict(instance=instances_of(f"{RESULTS}/instances/{{instance}}.json")),
)


rule summarise_pricing:
    """Their samples, errors and allocations."""
    input:
        runs=chunks(f"{RESULTS}/runs/{{sweep}}"),
        design=branch(
            lambda w: w.sweep in ("price_allocation", "price_accuracy"),
            f"{RESULTS}/designs/{{sweep}}.parquet",
        ),
        code=code_of("pricing/summarise_pricing"),
    output:
        f"{RESULTS}/summaries/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/{{sweep}}.log",
    wildcard_constraints:
        sweep="price_allocation|price_accuracy|price_counts|arm_identification|wrong_demand",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/pricing/summarise_pricing.py"
