import shutil

import pytest
from playwright.sync_api import sync_playwright

from eigenmart.report.writing import write_report


class Report:
    """A report that Chromium has opened from disk and finished drawing."""

    def __init__(self, browser, path):
        self.path, self.errors, self.requests = path, [], []
        self.page = page = browser.new_page(viewport={"width": 1360, "height": 900})
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type in ("error", "warning") and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_function("() => !document.querySelector('.chart:not([data-drawn])')", polling=200)
        page.set_default_timeout(30_000)

    def assert_sound(self):
        """Every chart has marks on it, nothing went wrong, and nothing but the file itself was fetched."""
        marks = ".scatterlayer .js-line, .scatterlayer .point, .barlayer .point, .heatmaplayer image"
        assert self.page.locator(".chart", has_not=self.page.locator(marks)).count() == 0
        assert self.errors == []
        assert [url for url in self.requests if not url.startswith(("data:", "blob:"))] == [self.path.as_uri()]

    def universe(self, name):
        return self.page.locator("article").nth(self.page.locator("h1").all_text_contents().index(name))

    def card(self, title, within=None):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return (within or self.page).locator("figure", has=heading).first

    def rows(self, title, within=None):
        rows = self.card(title, within).locator("tbody tr")
        return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")

    def traces(self, title, within=None):
        return self.card(title, within).locator(".chart").evaluate("chart => chart.data")

    def stats(self):
        tiles = self.page.locator(".stats > div")
        texts = tiles.evaluate_all("tiles => tiles.map(tile => [...tile.children].map(part => part.textContent))")
        return {label: (value, detail) for label, value, detail in texts}

    def hover(self, title, x, y, within=None):
        """What the chart says with the mouse on the point (x, y) of its axes."""
        chart = self.card(title, within).locator(".chart")
        place = """({_fullLayout: {xaxis, yaxis}}, [x, y]) =>
            ({x: xaxis._offset + xaxis.l2p(x), y: yaxis._offset + yaxis.l2p(y)})"""
        chart.hover(position=chart.evaluate(place, [x, y]), force=True)
        label = chart.locator(".hoverlayer .hovertext")
        label.wait_for()
        lines = label.locator("tspan.line").all_text_contents()
        self.page.mouse.move(0, 0)
        label.wait_for(state="detached")
        return lines

    def find(self, typed, answer):
        self.page.fill("#find", typed)
        self.page.locator("#found", has_text=answer).wait_for()
        return self.page.locator("#found dd").all_text_contents()


@pytest.fixture(scope="module")
def open_report():
    """For one module only: while Playwright is open, its event loop runs in the thread that flows run in."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield lambda home: Report(browser, write_report(home.path))
        browser.close()
