# Pairwise bets between plain arms, and every live certificate under drift.


rule run_duels:
    """One chunk of runs on plain arms, or under drift."""
    input:
        code=code_of("duels/run"),
    output:
        f"{RESULTS}/runs/{{sweep}}/{{chunk}}.parquet",
    log:
        f"{RESULTS}/logs/runs/{{sweep}}/{{chunk}}.log",
    wildcard_constraints:
        sweep="plain_arms|drift",
    conda:
        ENVIRONMENT
    resources:
        **CHUNK_COST,
    params:
        recipe=chunk_recipe,
    script:
        "../scripts/duels/run.py"


rule summarise_duels:
    """Each case's units and errors, beside its lower bound."""
    input:
        runs=chunks(f"{RESULTS}/runs/{{sweep}}"),
        code=code_of("duels/summarise"),
    output:
        f"{RESULTS}/summaries/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/{{sweep}}.log",
    wildcard_constraints:
        sweep="plain_arms|drift",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/duels/summarise.py"
