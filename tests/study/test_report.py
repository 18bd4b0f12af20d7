import base64
import html
import io
import re
from xml.etree import ElementTree

import pytest

from optpolicy import InputError
from optpolicy.study.api import infer

ARM, OUTCOME = "<script>alert(1)</script> $\\bad{$ 药", '<img src=x> $a_$ "cost" {{ 7*7 }}'


@pytest.fixture(scope="module")
def hostile(run, planted):
    frame = planted.replace("Drug", ARM).rename(columns={"cost": OUTCOME})
    options = {"probabilities": {ARM: 0.5, "None": 0.5}, "subsidiary": [OUTCOME, "harm"]}
    return frame, run(frame, title="</title><b>", seed=3, arms=["None", ARM], **options)


@pytest.fixture(scope="module")
def page(hostile, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    hostile[1].save_report(path)
    return path.read_text(encoding="utf-8")


def test_users_text_stays_text(hostile, page):
    for text in (page, hostile[1]._repr_html_()):
        assert not re.search("<script|<img src=x|<b>", text)
        assert ARM in html.unescape(text) and OUTCOME in html.unescape(text)
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    assert len(images) == page.count("<img") == 6
    drawn = "".join(ElementTree.fromstring(base64.b64decode(images[0])).itertext())
    assert OUTCOME in drawn


def test_the_page_needs_no_other_file(page):
    assert not re.search(r"https?://|href=|url\(|@import", page)


def test_the_page_gives_the_answer_with_rates_as_percentages(hostile, page):
    low, high = hostile[1].to_dict()["subsidiary"]["harm"]["contrast"]
    assert f"harm is {low:.1%} to {high:.1%}" in page


def test_the_pages_settings_reproduce_the_result(hostile, page, tmp_path):
    settings = html.unescape(re.search("<pre>(.*)</pre>", page, re.DOTALL)[1])
    (tmp_path / "study.yaml").write_text(settings, encoding="utf-8")
    assert infer(hostile[0], study=tmp_path / "study.yaml").to_dict() == hostile[1].to_dict()


@pytest.mark.filterwarnings("ignore:Glyph")
def test_the_plot_draws_every_interval(hostile):
    figure, table = hostile[1].plot(), hostile[1].to_frame()
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    drawn = [tuple(line.get_xdata()) for axis in figure.axes for line in axis.lines]
    assert sorted(drawn) == sorted(zip(table.low, table.high, strict=True))


def test_a_policy_keeps_its_colour_in_every_panel(run, planted):
    colours = {
        (label.get_text(), line.get_color())
        for axis in run(planted).plot().axes
        for label, line in zip(axis.get_yticklabels(), axis.lines, strict=True)
    }
    assert len(colours) == len(dict(colours))


def test_a_study_of_one_outcome_has_a_plot_and_a_report(run, planted, tmp_path):
    result = run(planted, subsidiary=[])
    assert len(result.plot().axes) == 1
    result.save_report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 2


def test_a_report_that_cannot_be_written_is_named(result, tmp_path):
    with pytest.raises(InputError, match=r"Cannot write .*too long"):
        result.save_report(tmp_path / ("x" * 300 + ".html"))


def test_a_report_may_go_to_the_home_folder(result, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    result.save_report("~/report.html")
    assert (tmp_path / "report.html").exists()
