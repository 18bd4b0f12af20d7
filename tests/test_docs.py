import re

import pandas as pd
import pytest

import optpolicy


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere(root):
    for page in [*root.glob("*.md"), *root.glob("docs/**/*.md")]:
        text = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_the_results_show_every_figure(root):
    results = (root / "docs" / "results.md").read_text(encoding="utf-8")
    assert [path.name for path in root.glob("figures/*.png") if path.name not in results] == []


def test_the_results_quote_the_coverage_table(root):
    results = (root / "docs" / "results.md").read_text(encoding="utf-8")
    table = pd.read_csv(root / "figures" / "coverage.csv").query("method != 'primary'")
    for method, rows in table.groupby("method"):
        cells = re.search(rf"^\| `{method}` \|(.*)\|.*\|$", results, re.MULTILINE)[1].split("|")
        assert [float(cell.split()[0]) for cell in cells] == list(rows["coverage"])


def test_the_readmes_headline_numbers_are_those_of_the_tables(root):
    readme = " ".join((root / "README.md").read_text(encoding="utf-8").split())

    def table(name, query):
        return pd.read_csv(root / "figures" / f"{name}.csv").query(query)

    contrast, two_stage, one_step = (
        table("coverage", f"method == '{method}'")
        for method in ("contrast", "two_stage", "one_step")
    )
    widths = contrast.width.to_numpy() / two_stage.width
    hybrid = table(
        "deployed", "method == 'hybrid' and design in ['non_unique', 'no_margin', 'margin']"
    )
    certified, plug_in = (
        table("caps", f"method == '{m}'").broken for m in ("certified", "plug_in")
    )
    examples = "algorithm == 'tracking' and instance in ['four_arms', 'hard_16', 'many_actions']"
    ratios = table("samples_over_yardstick", examples).ratio
    retail, drift = table("retail_prices", "stopped"), table("drift", "drift != 'none'")
    claims = [
        f"covers {contrast.coverage.min():.3f} to {contrast.coverage.max():.3f}",
        f"at {widths.min():.2f} to {widths.max():.2f} of the width",
        "covers {:.3f}, {:.3f} and {:.3f}".format(*one_step.coverage),
        f"is {hybrid.width_over_wald.max():.2f} times as wide",
        f"at most {certified.max():.1%} of trials",
        f"in up to {plug_in.max():.0%}",
        f"after {ratios.min():.1f} to {ratios.max():.1f} times",
        f"On {len(retail)} random retail curves",
        f"a median of {round(retail.customers.median(), -2):,.0f} customers",
        f"lost at most {retail.gap.max():.1%}",
        f"false in at most {drift.error_rate.max():.1%} of runs",
    ]
    assert [claim for claim in claims if claim.replace(" 0.", " .") not in readme] == []


def test_the_readme_shows_what_infer_prints(root):
    readme = (root / "README.md").read_text(encoding="utf-8")
    shown = re.search(r"--at-most tinc=0.75 .*?\n(.*?)```", readme, re.DOTALL)[1]
    result = optpolicy.infer(study=root / "config/studies/thornton.yaml", at_most={"tinc": 0.75})
    numbers = re.compile(r"\d+\.\d+")  # another processor may change their last digits
    printed = str(result)[: len(shown)]
    assert numbers.sub("#", printed) == numbers.sub("#", shown)
    assert [*map(float, numbers.findall(printed))] == pytest.approx(
        [*map(float, numbers.findall(shown))], rel=0.02
    )
