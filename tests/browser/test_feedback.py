"""The feedback pages on a phone."""

import base64
import io

import pytest
import sympy as sp
from matplotlib.figure import Figure
from playwright.sync_api import expect

from autograder.core.model import not_handed_in
from binclass.algebra import as_written
from binclass.chains import writing
from tests.grading.report.conftest import graded
from tests.grading.report.graded_class import shown

__all__ = ["graded"]
pytestmark = pytest.mark.full
PHONE = {"width": 360, "height": 740}
LABEL_PIXELS = 14  # Matplotlib's 10 points, at its 100 dots an inch.


@pytest.fixture
def phone(page):
    page.set_viewport_size(PHONE)
    return page


def plot(panels):
    figure, picture = Figure(figsize=(5.5 * panels, 4)), io.BytesIO()
    figure.subplots(1, panels)
    figure.savefig(picture)
    return shown(image_png=base64.b64encode(picture.getvalue()).decode())


def derivation(monkeypatch):
    x, displayed = sp.Symbol("x"), []
    monkeypatch.setattr(writing, "display", lambda forms, raw: displayed.append(forms["text/latex"]))
    reason = "multiply the top and the bottom by the same number, which changes nothing"
    with as_written():
        writing.chain(1 / (1 + sp.exp(-x)), (sp.exp(x) / (sp.exp(x) + 1), reason), (x, "<img src=x>"))
    return shown(text_latex=displayed[0])


def test_a_derivation_and_a_plot_of_two_panels_can_be_read(phone, graded, monkeypatch):
    graded.add("ada", outputs={"table": [derivation(monkeypatch), plot(1), plot(2)]})
    graded.write()
    phone.goto(graded.page_path("ada").as_uri())
    expect(phone.locator(".derivation mfrac")).to_have_count(2)
    expect(phone.locator(".derivation img")).to_have_count(0)
    step = phone.locator(".step", has_text="which changes nothing")
    formula, reason = (step.locator(part).bounding_box() for part in (".formula", ".reason"))
    assert reason["y"] >= formula["y"] + formula["height"] and reason["x"] + reason["width"] <= PHONE["width"]
    scales = phone.locator(".plot").evaluate_all("plots => plots.map(plot => plot.width / plot.naturalWidth)")
    assert len(scales) == 2 and min(scales) * LABEL_PIXELS >= 7.5
    phone.locator(".wide-plot").evaluate("box => box.scrollTo(9999, 0)")
    last = phone.locator(".plot").last.bounding_box()
    assert (
        last["x"] + last["width"] <= PHONE["width"] == phone.evaluate("document.documentElement.scrollWidth")
    )


def test_the_pages_link_to_each_other_and_name_the_missing_notebook(phone, graded):
    graded.add("ada", student_notes={"doubling": (not_handed_in("doubling"),)})
    graded.write()
    phone.goto(graded.page_path("ada").as_uri())
    for other in ("doubling", "averages"):
        expect(phone.get_by_text("doubling.ipynb was not handed in")).to_be_in_viewport()
        phone.get_by_role("navigation").get_by_role("link", name=other).click()
        expect(phone).to_have_url(graded.page_path("ada", other).as_uri())
