"""The report works in a browser that has no network."""

import shutil

import numpy as np
import pytest
import torch

from geo_skeleton import KendallShapeSpace
from geo_skeleton.morphometrics import analyze_shapes

from .studies import named, posed, specimens

pytest.importorskip("plotly")
playwright = pytest.importorskip("playwright.sync_api")

NAME = "</script><img src=x onerror=alert(1)> &amp; %{x}"
GROUP = '<a href="x">$a_1$</a>'


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("no Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        # WebGL without a graphics card.
        browser = driver.chromium.launch(
            executable_path=program, timeout=400_000, args=["--enable-unsafe-swiftshader"]
        )
        yield browser
        browser.close()


@pytest.mark.parametrize("dim", [2, 3])
def test_pointing_and_turning(browser, tmp_path, dim):
    points = posed(specimens(n=12, m=dim))
    data = named(points, [f"s{index}" for index in range(11)] + [NAME], site=["hill", GROUP] * 6)
    found = analyze_shapes(data, tmp_path, formula="site", edges=[(0, 1), (1, 2)], n_resamples=9)

    page, faults, requests = browser.new_context(offline=True).new_page(), [], []
    page.set_default_timeout(240_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "report.html").as_uri())

    def point_at(locator):
        locator.scroll_into_view_if_needed()
        box = locator.bounding_box()
        page.mouse.move(*(centre := (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)))
        return centre

    point_at(page.locator("#morphospace .scatterlayer .trace").first.locator(".point").last)
    assert page.locator("#morphospace .hovertext").text_content() == NAME
    assert page.locator("#shown option:checked").text_content() == NAME
    drawn = page.evaluate(
        "(axes) => [...axes].map((axis) => element('shape').data.at(-1)[axis])", "xyz"[:dim]
    )
    assert KendallShapeSpace(7, dim).dist(*map(torch.tensor, (np.array(drawn, float).T, points[-1]))) < 1e-4

    page.select_option("#up", index=2)
    assert page.evaluate("element('morphospace').data[0].y") == pytest.approx(found.scores[1::2, 2], abs=1e-7)
    if dim == 3:
        x, y = point_at(page.locator("#shape canvas").first)
        eye = "element('shape')._fullLayout.scene._scene.getCamera().eye.x"
        before = page.evaluate(eye)
        page.mouse.down()
        page.mouse.move(x + 120, y, steps=2)
        page.mouse.up()
        turned = page.evaluate(eye)
        assert abs(turned - before) > 0.05
        page.select_option("#shown", index=2)
        assert abs(page.evaluate(eye) - before) > abs(turned - before) / 2  # the next shape keeps the view

    assert page.locator("#morphospace .legendtext").all_text_contents() == [GROUP, "hill"]
    assert GROUP in page.locator("td").all_text_contents()
    assert f"{found.anova.table['f'].iloc[0]:.2f}" in page.locator("td").all_text_contents()
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 4
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [address]
    assert faults == []
    page.close()
