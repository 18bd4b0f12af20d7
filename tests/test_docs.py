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


def cells(values, form):
    """Return a cell of the README. Counts have two significant digits."""
    assert len(values), "the table has no such rows"
    if form == "count":
        return ", ".join(f"{float(f'{value:.2g}'):,.0f}" for value in values)
    return ", ".join(map(form.format, values))


def benchmark(query, form, times=1):
    def read(table):
        row = table("benchmarks").query(query).tail(1)  # the largest size
        return [cells(times * row[side], form) for side in ("ours", "theirs")]

    return read


def methods(name, column, pair, form, pick=lambda values: values):
    def read(table):
        rows = table(name)
        return [cells(pick(rows[rows.method == method][column]), form) for method in pair]

    return read


def worst(extreme):
    return lambda values: values[values == extreme(values)].head(1)


def first(values):
    return values.head(1)


RESULTS = {  # how each row of the README's table begins, and where its two numbers come from
    "Share of the possible gain": benchmark(
        "task == 'The default rule' and peer == 'causal forest'", "{:.0%}"
    ),
    "The same for a tree of depth 2": benchmark("task == 'A tree of depth 2'", "{:.0%}"),
    "The same for a tree of depth 3": benchmark("task == 'A tree of depth 3'", "{:.0%}"),
    "Coverage of the": methods("coverage", "coverage", ["contrast", "one_step"], "{:.1%}"),
    "Width of that": methods("coverage", "width", ["contrast", "two_stage"], "{:.3f}"),
    "Trials in which": methods("caps", "broken", ["certified", "plug_in"], "{:.0%}", worst(max)),
    "Coverage of a live": methods("anytime", "coverage", ["anytime", "wald"], "{:.0%}", worst(min)),
    "Samples to identify": benchmark(
        "unit == 'samples' and task.str.contains('many.actions')", "count"
    ),
    "Customers to": methods("price_tests", "customers", ["shape", "equal_split"], "count", first),
    "The service's": benchmark("task == 'service: 99th percentile'", "{:.0f} ms", times=1000),
}


@pytest.fixture
def readme(root):
    return (root / "README.md").read_text(encoding="utf-8")


@pytest.fixture
def results(readme):
    section = readme.partition("## Results")[2].partition("\n## ")[0]
    return re.findall(r"^\| (.*) \| (.*) \| .*: (.*) \|$", section, re.MULTILINE)


def test_every_row_of_the_readmes_results_is_checked(results):
    assert len(results) == len(RESULTS)


@pytest.mark.parametrize("start", RESULTS)
def test_the_readmes_results_are_those_of_the_tables(start, results, root):
    (shown,) = [numbers for measure, *numbers in results if measure.startswith(start)]
    assert shown == RESULTS[start](lambda name: pd.read_csv(root / "figures" / f"{name}.csv"))


def test_the_readmes_test_command_is_the_one_that_ci_runs(readme, root):
    assert (root / ".ci" / "run").read_text().splitlines()[-1] in readme.splitlines()


def test_the_readmes_python_prints_what_it_shows(readme, tmp_path, monkeypatch, capsys):
    code, shown = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", readme, re.DOTALL).groups()
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    age = re.compile(r"[45]\d")  # another processor may send the learner down another path
    assert age.sub("#", capsys.readouterr().out).startswith(age.sub("#", shown))


def test_the_readme_shows_what_infer_prints(readme, root):
    shown = re.search(r"--at-most tinc=0.75 .*?\n(.*?)```", readme, re.DOTALL)[1]
    result = optpolicy.infer(study=root / "config/studies/thornton.yaml", at_most={"tinc": 0.75})
    numbers = re.compile(r"\d+\.\d+")  # another processor may change their last digits
    printed = str(result)[: len(shown)]
    assert numbers.sub("#", printed) == numbers.sub("#", shown)
    assert [*map(float, numbers.findall(printed))] == pytest.approx(
        [*map(float, numbers.findall(shown))], rel=0.02
    )
