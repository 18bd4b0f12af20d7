# The intervals of a live experiment, read at every look.


# One chunk of live experiments, with both kinds of interval after every batch.
CHUNKED["watch_experiments"] = dict(
    script="anytime/watch",
    stage="runs",
    sweeps="anytime",
)


rule summarise_looks:
    """Each interval's coverage at all looks, and its width at the stop."""
    input:
        runs=chunks(f"{RESULTS}/runs/anytime"),
        code=code_of("anytime/summarise"),
    output:
        f"{RESULTS}/summaries/anytime.parquet",
    log:
        f"{RESULTS}/logs/summaries/anytime.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        recipe=lambda w: recipe({"delta": CONFIG.anytime.delta}),
    script:
        "../scripts/anytime/summarise.py"
