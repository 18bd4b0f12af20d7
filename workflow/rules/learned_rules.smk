# The default rule, beside stumps and a half split.


# Each method's rule on one chunk of simulated trials.
CHUNKED["learn_rules"] = dict(
    script="learned_rules/search",
    stage="inference",
    sweeps="learned_rules",
)


rule summarise_learned_rules:
    """Each method's share lost, power and coverage."""
    input:
        runs=chunks(f"{RESULTS}/inference/{{sweep}}"),
        code=code_of("learned_rules/summarise"),
    output:
        f"{RESULTS}/summaries/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/{{sweep}}.log",
    wildcard_constraints:
        sweep="learned_rules",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        recipe=lambda w: recipe({"alpha": CONFIG.sections[w.sweep].alpha}),
    script:
        "../scripts/learned_rules/summarise.py"
