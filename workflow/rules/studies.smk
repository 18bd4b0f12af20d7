# Real trials, each described by a study file.


rule analyse_study:
    """What `optpolicy infer` finds in the study's table."""
    input:
        table=lambda w: CONFIG.studies.study(w.study)[1],
        code=code_of("studies/analyse_study"),
    output:
        f"{RESULTS}/inference/studies/{{study}}.json",
    log:
        f"{RESULTS}/logs/inference/studies/{{study}}.log",
    priority: AFTER_THE_TALK
    conda:
        ENVIRONMENT
    resources:
        **cost(seconds=60, memory_mb=2000),
    params:
        recipe=study_recipe,
    script:
        "../scripts/studies/analyse_study.py"


rule summarise_study:
    """One row for each interval."""
    input:
        findings=f"{RESULTS}/inference/studies/{{study}}.json",
        code=code_of("studies/summarise_study"),
    output:
        f"{RESULTS}/summaries/studies/{{study}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/studies/{{study}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/studies/summarise_study.py"


rule render_page:
    """The study's report."""
    input:
        findings=f"{RESULTS}/inference/studies/{{study}}.json",
        code=code_of("studies/render_page"),
    output:
        report(
            f"{FIGURES}/studies/{{study}}.html",
            caption="../report/page.rst",
            category="Study reports",
            labels={"page": "studies/{study}"},
        ),
    log:
        f"{RESULTS}/logs/pages/{{study}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/studies/render_page.py"
