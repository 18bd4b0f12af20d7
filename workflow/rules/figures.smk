# Figures and pages. They take seconds, so they never go to a cluster.


localrules:
    draw_figure,
    render_page,


rule draw_figure:
    input:
        inputs_of(figure_job),
    output:
        png=report(
            f"{PLAN.figures}/{{figure}}.png",
            caption="../report/figure.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
        others=multiext(f"{PLAN.figures}/{{figure}}", ".pdf", ".csv", ".json"),
    log:
        f"{PLAN.results}/logs/figures/{{figure}}.log",
    conda:
        "../../envs/optpolicy.yaml"
    params:
        order=order_of(figure_job),
        caption=caption,
    script:
        "../scripts/draw.py"


rule render_page:
    input:
        inputs_of(page_job),
    output:
        report(
            f"{PLAN.figures}/{{page}}.html",
            caption="../report/page.rst",
            category="Study reports",
            labels={"page": "{page}"},
        ),
    log:
        f"{PLAN.results}/logs/pages/{{page}}.log",
    conda:
        "../../envs/optpolicy.yaml"
    params:
        order=order_of(page_job),
    script:
        "../scripts/render.py"
