# Rules on a learned score, beside stumps.


# Each method's rule on one chunk of simulated trials.
CHUNKED["search_by_score"] = dict(
    script="targeting/search",
    stage="inference",
    sweeps="targeting",
)


rule summarise_searches:
    """Each method's claims and true gain."""
    input:
        runs=chunks(f"{RESULTS}/inference/{{sweep}}"),
        code=code_of("targeting/summarise"),
    output:
        f"{RESULTS}/summaries/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/{{sweep}}.log",
    wildcard_constraints:
        sweep="targeting",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        recipe=lambda w: recipe({"alpha": CONFIG.sections[w.sweep].alpha}),
    script:
        "../scripts/targeting/summarise.py"
