# The rule that is deployed: its intervals, its caps and its frontier.


# What is said of the deployed rule, and what is true, in one chunk of simulated trials.
CHUNKED["assess_rules"] = dict(
    script="decisions/assess_rules",
    stage="inference",
    sweeps=r"(deployed|caps)/\d+",
)


rule summarise_rules:
    """Each method's coverage and width, or its broken caps and lost gain."""
    input:
        runs=chunks(f"{RESULTS}/inference/{{sweep}}"),
        code=code_of("decisions/summarise_rules"),
    output:
        f"{RESULTS}/summaries/{{sweep}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/{{sweep}}.log",
    wildcard_constraints:
        sweep="deployed|caps",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        recipe=lambda w: recipe({"alpha": CONFIG.sections[w.sweep].alpha}),
    script:
        "../scripts/decisions/summarise_rules.py"


rule trace_frontier:
    """A study's best primary value under each cap."""
    input:
        table=lambda w: CONFIG.sections["frontier"].study(w.study)[1],
        code=code_of("decisions/trace_frontier"),
    output:
        f"{RESULTS}/summaries/frontier/{{study}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/frontier/{{study}}.log",
    priority: AFTER_THE_TALK
    conda:
        ENVIRONMENT
    resources:
        **cost(seconds=60, memory_mb=2000),
    params:
        recipe=lambda w: study_recipe(w, CONFIG.sections["frontier"]),
    script:
        "../scripts/decisions/trace_frontier.py"
