# Every figure is drawn from one table, by the script draw.py of its topic.


rule draw_figure:
    """A figure as PNG and PDF, with its table as CSV and its provenance as JSON."""
    input:
        table=lambda w: TABLES.get(w.figure, f"{RESULTS}/summaries/{w.figure}.parquet"),
        code=lambda w: code_of(f"{topic_of(w)}/draw"),
    output:
        report(
            f"{FIGURES}/{{figure}}.png",
            caption="../report/figure.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
        multiext(f"{FIGURES}/{{figure}}", ".pdf", ".csv", ".json"),
    log:
        f"{RESULTS}/logs/figures/{{figure}}.log",
    wildcard_constraints:
        figure="|".join(map(re.escape, CONFIG.makers)),
    priority: DRAWING
    localrule: True
    conda:
        ENVIRONMENT
    params:
        topic=topic_of,
        recipe=figure_recipe,
        caption=caption_of,
    script:
        "../scripts/{params.topic}/draw.py"


rule show_figures:
    """One page with the figures under their claims: those selected, or the talk's."""
    input:
        shown=lambda w: CONFIG.shown(*GALLERIES[w.gallery][1]),
        code=code_of("show_figures"),
    output:
        f"{FIGURES}/{{gallery}}.html",
    log:
        f"{RESULTS}/logs/pages/{{gallery}}.gallery.log",
    wildcard_constraints:
        gallery="|".join(GALLERIES),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        recipe=gallery_recipe,
    script:
        "../scripts/show_figures.py"
