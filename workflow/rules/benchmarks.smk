# Speed and sample counts beside peers. Needs the dependency group `peers`.


rule measure:
    """One benchmark at one scale, in a process of its own."""
    input:
        code=code_of("benchmarks/measure"),
    output:
        f"{RESULTS}/benchmarks/{{benchmark}}/x{{scale}}.parquet",
    log:
        f"{RESULTS}/logs/benchmarks/{{benchmark}}/x{{scale}}.log",
    priority: AFTER_THE_TALK
    conda:
        ENVIRONMENT
    resources:
        **cost(seconds=90, memory_mb=1800),
        stopwatch=1,
    params:
        recipe=lambda w: recipe(
            {"benchmark": CONFIG.benchmarks.references()[w.benchmark], "scale": int(w.scale)},
            name=f"{w.benchmark}/x{w.scale}",
            seed=CONFIG.seed,
        ),
    script:
        "../scripts/benchmarks/measure.py"


rule summarise_benchmarks:
    """Each peer's cost over ours."""
    input:
        measurements=lambda w: expand(
            f"{RESULTS}/benchmarks/{{benchmark}}/x{{scale}}.parquet",
            benchmark=CONFIG.benchmarks.references(),
            scale=CONFIG.benchmarks.scales,
        ),
        code=code_of("benchmarks/summarise_benchmarks"),
    output:
        f"{RESULTS}/summaries/benchmarks.parquet",
    log:
        f"{RESULTS}/logs/summaries/benchmarks.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/benchmarks/summarise_benchmarks.py"
