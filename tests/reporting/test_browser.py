from pathlib import Path
from statistics import fmean, stdev
from xml.etree import ElementTree

import pytest
import toy
from awkward import LABELS, SCRIPT, SOURCES
from browser import chromium
from scipy import stats

pytestmark = pytest.mark.needs("chromium")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a result's report offline. Any error, or request for anything else, fails the test."""
    context, faults = browser.new_context(offline=True), []

    def opened(result, width=1000):
        page, address = context.new_page(), Path(result.report_file).as_uri()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda sent: sent.url != address and faults.append(sent.url))
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(address)
        return page

    yield opened
    context.close()
    assert not faults


def table(page, title):
    page.locator("summary", has_text=title).click()
    return page.get_by_role("region", name=title)


def column(shown, number):
    return shown.locator(f"td:nth-child({number})").all_text_contents()


@pytest.mark.parametrize(("run", "charts"), [("searched", 5), ("gridded", 5)])
def test_every_chart_is_drawn_fits_a_phone_and_is_saved(visit, request, run, charts):
    page = visit(request.getfixturevalue(run), width=360)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".chart > svg").count() == charts
    assert page.evaluate("window.ran") is None
    assert page.locator("img").count() == 0
    for button in page.get_by_text("Save as SVG").all():
        with page.expect_download() as saving:
            button.click()
        assert saving.value.suggested_filename.endswith(".svg")
        content = saving.value.path().read_text(encoding="utf-8")
        drawing = ElementTree.fromstring(content)
        assert drawing.tag == "{http://www.w3.org/2000/svg}svg"
        assert drawing.findall(".//{*}text")
        assert not drawing.findall(".//{*}script")
        assert "NaN" not in content


def test_names_labels_and_texts_show_as_they_are(visit, searched):
    page = visit(searched)
    assert page.title().startswith(f"mine{SCRIPT}")
    assert set(column(table(page, "The whole ranking"), 2)) == set(SOURCES)
    assert set(page.locator(".matches dt bdi").all_text_contents()) == set(LABELS)
    assert "<img src=x>" in page.locator(".pair").first.inner_text()


def test_tables_sort_by_value_with_empty_cells_last(visit, searched):
    shown = table(visit(searched), "Candidates:")
    others = [trial for trial in searched.trials if trial.name != searched.baseline]
    rising = [trial.name for trial in sorted(others, key=lambda trial: trial.gain.low)]
    for expected in (rising, rising[::-1]):
        shown.get_by_role("button", name="80% low").click()
        assert column(shown, 1) == [*expected, searched.baseline]


def test_hovering_gives_the_interval(visit, searched):
    chart = visit(searched).locator("#ranking svg")
    chart.locator("[aria-label=dot]", has=chart.page.locator("circle:nth-child(4)")).locator(
        "circle"
    ).last.hover(force=True)
    gain = searched.ranking[-1].gain
    interval = f"80% interval {100 * gain.low:+.1f} to {100 * gain.high:+.1f}"
    chart.locator("[aria-label=tip]", has_text=interval).wait_for(timeout=5000)


def test_a_grids_numbers_are_those_of_its_scores_file(visit, gridded):
    rows = toy.read_csv(Path(gridded.folder) / "scores.csv")
    plain = {row["target"]: float(row["score"]) for row in rows if row["source"] == "none"}
    gains = {}
    for row in rows:
        if row["source"] != "none":
            gain = 100 * (float(row["score"]) - plain[row["target"]])
            gains.setdefault(row["source"].removeprefix("'"), []).append(gain)
    every = [gain for of_source in gains.values() for gain in of_source]
    page = visit(gridded)
    assert f"helped in {sum(gain > 0 for gain in every)} of 8 pairs" in page.inner_text("h1")
    shown = table(page, "The whole ranking")
    for source, high in zip(column(shown, 2), column(shown, 5), strict=True):
        reach = stats.t.ppf(0.9, df=1) * stdev(gains[source]) / 2**0.5
        assert float(high) == pytest.approx(fmean(gains[source]) + reach, abs=0.051)
    # The heat map writes every gain out, so that it needs no colour.
    written = page.locator("figure[data-file^=transfer] [font-size='11'] text").all_text_contents()
    found = sorted(float(text.replace("−", "-")) for text in written)
    assert found == pytest.approx(sorted(every), abs=0.051)
