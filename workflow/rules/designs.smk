# ρ, its design, and the solvers that find it.

TABLES["rho_against_m"] = f"{RESULTS}/designs/hard_family.parquet"
TABLES["solver_time"] = f"{RESULTS}/designs/solver_time.parquet"


rule solve_hard_family:
    """ρ(0) of the hard instance at each size, by both solvers."""
    input:
        code=code_of("designs/solve_hard_family"),
    output:
        f"{RESULTS}/designs/hard_family.parquet",
    log:
        f"{RESULTS}/logs/designs/hard_family.log",
    conda:
        ENVIRONMENT
    resources:
        **cost(seconds=5),
    params:
        recipe=lambda w: recipe(CONFIG.rho_against_m.model_dump()),
    script:
        "../scripts/designs/solve_hard_family.py"


rule time_solvers:
    """Both solvers' CPU time on random classes."""
    input:
        code=code_of("designs/time_solvers"),
    output:
        f"{RESULTS}/designs/solver_time.parquet",
    log:
        f"{RESULTS}/logs/designs/solver_time.log",
    priority: AFTER_THE_TALK
    conda:
        ENVIRONMENT
    resources:
        **cost(seconds=10),
    params:
        recipe=lambda w: recipe(
            CONFIG.solver_time.model_dump(), name="solver_time", seed=CONFIG.seed
        ),
    script:
        "../scripts/designs/time_solvers.py"


# Frank-Wolfe's steps on random classes.
CHUNKED["run_frank_wolfe"] = dict(
    script="designs/run_frank_wolfe",
    stage="designs",
    sweeps="frank_wolfe",
)


rule summarise_frank_wolfe:
    """Its mean gap, support, queries and cost."""
    input:
        runs=chunks(f"{RESULTS}/designs/frank_wolfe"),
        code=code_of("designs/summarise_frank_wolfe"),
    output:
        f"{RESULTS}/summaries/frank_wolfe.parquet",
    log:
        f"{RESULTS}/logs/summaries/frank_wolfe.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/designs/summarise_frank_wolfe.py"


rule compare_designs:
    """An instance's optimal design beside the uniform one."""
    input:
        instance=lambda w: f"{RESULTS}/instances/{CONFIG.optimal_design.instance.key}.json",
        design=lambda w: "{0}/designs/{1.instance.key}/epsilon={1.epsilon}.json".format(
            RESULTS, CONFIG.optimal_design
        ),
        code=code_of("designs/compare_designs"),
    output:
        f"{RESULTS}/summaries/optimal_design.parquet",
    log:
        f"{RESULTS}/logs/summaries/optimal_design.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/designs/compare_designs.py"
