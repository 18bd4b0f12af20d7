# Pairwise bets between plain arms, and every live certificate under drift.


# One chunk of runs on plain arms, or under drift.
CHUNKED["run_duels"] = dict(
    script="duels/run",
    stage="runs",
    sweeps="plain_arms|drift",
)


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
