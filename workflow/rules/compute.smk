# One rule for each stage that makes artifacts. They differ in where a cluster runs them.


localrules:
    make_instance,
    summarise,


rule make_instance:
    input:
        inputs_of(artifact_job),
    output:
        f"{PLAN.results}/{{stage}}/{{artifact}}",
    log:
        f"{PLAN.results}/logs/{{stage}}/{{artifact}}.log",
    wildcard_constraints:
        stage="instances",
    conda:
        "../../envs/optpolicy.yaml"
    resources:
        mem_mb=megabytes_of(artifact_job),
        runtime=minutes_of(artifact_job),
    params:
        order=order_of(artifact_job),
    script:
        "../scripts/compute.py"


use rule make_instance as solve_design with:
    wildcard_constraints:
        stage="designs",


use rule make_instance as run_learners with:
    wildcard_constraints:
        stage="runs",


use rule make_instance as bootstrap with:
    wildcard_constraints:
        stage="inference",


use rule make_instance as summarise with:
    wildcard_constraints:
        stage="summaries",


use rule make_instance as measure with:
    wildcard_constraints:
        stage="benchmarks",
    resources:
        mem_mb=megabytes_of(artifact_job),
        runtime=minutes_of(artifact_job),
        stopwatch=1,
