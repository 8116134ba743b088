import csv
import re
import shutil
import subprocess

import pytest
from homes import copy_of
from planted_rows import plant
from playwright.sync_api import sync_playwright

from eigenmart.report.writing import write_report

LAPTOP, PHONE = {"width": 1366, "height": 660}, {"width": 360, "height": 740}
# Each cell without its small note, and then that note, if it has one. Bars are left out.
CELLS = """(card, alsoFolded) => [...card.querySelectorAll(":is(tbody, tfoot) tr")]
    .filter(row => alsoFolded || row.checkVisibility())
    .map(row => [...row.querySelectorAll("td:not(.bar)")].flatMap(cell => {
        const note = cell.querySelector("small")?.textContent;
        return note ? [cell.textContent.slice(0, -note.length - 1), note] : [cell.textContent];
    }).map(text => text.replaceAll("\\u2212", "-")))"""


class Report:
    """A report that Chromium has opened from disk."""

    def __init__(self, browser, path):
        self.path, self.errors, self.requests = path, [], []
        self.page = page = browser.new_page(viewport=LAPTOP)
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type in ("error", "warning") and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(path.as_uri())
        self.screen = page.locator(".screen:visible")

    def open(self, anchor):
        self.page.evaluate("anchor => { location.hash = anchor }", anchor)
        return self.wait()

    def wait(self):
        self.page.wait_for_function("() => !chartsToDraw().length")
        return self

    def resize(self, is_phone):
        self.page.set_viewport_size(PHONE if is_phone else LAPTOP)

    def anchors(self):
        return self.page.locator(".screen").evaluate_all("screens => screens.map(screen => screen.id)")

    def assert_sound(self):
        """Every chart that was drawn has marks, nothing went wrong, and nothing but the file itself was fetched."""
        marks = ".scatterlayer .js-line, .scatterlayer .point, .heatmaplayer image"
        assert self.page.locator(".chart[data-drawn]", has_not=self.page.locator(marks)).count() == 0
        assert self.errors == []
        assert [url for url in self.requests if not url.startswith(("data:", "blob:"))] == [self.path.as_uri()]
        dead = "links => links.map(link => link.hash.slice(1)).filter(id => !document.getElementById(id))"
        assert self.page.locator("a[href]").evaluate_all(dead) == []

    def cut_off(self):
        """The text on the open screen that sticks out of its card, or of the window."""
        return self.screen.locator("td, th, dd, h1, h3, li, .legend").evaluate_all("""parts => parts.filter(part => {
            const edge = (part.closest(".card") ?? document.documentElement).getBoundingClientRect().right;
            const box = part.getBoundingClientRect();
            const spills = !part.matches(".bar") && part.scrollWidth > part.clientWidth + 6;
            return box.width && (box.right > Math.min(edge, innerWidth) || spills);
        }).map(part => part.textContent)""")

    def card(self, title):
        return self.screen.locator("figure", has=self.page.locator(f'h3:text-is("{title}")')).first

    def rows(self, title, also_folded=False):
        return self.card(title).evaluate(CELLS, also_folded)

    def saved(self, title):
        with self.page.expect_download() as download:
            self.card(title).locator(".save").click()
        text = download.value.path().read_text(encoding="utf-8")
        assert text.startswith("\N{ZERO WIDTH NO-BREAK SPACE}")
        return list(csv.DictReader(text[1:].splitlines(), quoting=csv.QUOTE_NONNUMERIC))

    def chart(self, title):
        return self.card(title).locator(".chart")

    def traces(self, title):
        return self.chart(title).evaluate("chart => chart.data")

    def stats(self):
        """Each tile's value, detail and tone."""
        texts = self.screen.locator(".stats > div").evaluate_all(
            "tiles => tiles.map(tile => [...[...tile.children].map(part => part.textContent), tile.className])"
        )
        return {label: tuple(text.replace("\N{MINUS SIGN}", "-") for text in rest) for label, *rest in texts}

    def position(self, title, x, y):
        """Where the point (x, y) of a chart's axes is in the window."""
        self.chart(title).evaluate("chart => chart.scrollIntoView({block: 'center'})")
        place = """(chart, [x, y]) => {
            const {xaxis, yaxis} = chart._fullLayout, {left, top} = chart.getBoundingClientRect();
            return [left + xaxis._offset + xaxis.r2p(x), top + yaxis._offset + yaxis.l2p(y)];
        }"""
        return self.chart(title).evaluate(place, [x, y])

    def hover(self, title, x, y):
        """The lines that the chart shows with the mouse on the point (x, y) of its axes."""
        self.page.mouse.move(*self.position(title, x, y))
        label = self.chart(title).locator(".hoverlayer :is(.hovertext, .legend)")
        label.wait_for()
        lines = label.locator("tspan.line, text:not(:has(tspan.line))").all_text_contents()
        self.page.mouse.move(0, 0)
        label.wait_for(state="detached")
        return lines

    def find(self, typed):
        """The symbols that are found, and the facts about the first."""
        self.page.evaluate("found.replaceChildren()")
        self.page.fill("#find", typed)
        self.page.locator("#found > *").first.wait_for()
        symbols = self.page.locator("#found summary").evaluate_all("all => all.map(one => one.firstChild.textContent)")
        facts = self.page.locator("#found [open] :is(dt, dd)").all_text_contents()
        self.page.evaluate("document.body.click()")
        return symbols, dict(zip(facts[::2], facts[1::2], strict=True))

    def printed(self, folder):
        """The open screen on A4 in portrait: for each page, its words with their right edges as shares of its width."""
        if not shutil.which("pdftotext"):
            pytest.skip("pdftotext is not on the PATH")
        self.page.pdf(path=folder / "page.pdf", format="A4")
        boxes = subprocess.check_output(["pdftotext", "-bbox", folder / "page.pdf", "-"], text=True)
        pages = re.findall(r'<page width="([\d.]+)"(.*?)</page>', boxes, re.DOTALL)
        word = r'xMax="([\d.]+)"[^>]*>(.*?)</word>'
        return [[(text, float(x) / float(width)) for x, text in re.findall(word, page)] for width, page in pages]


@pytest.fixture(scope="module")
def open_report():
    """For one module only: while Playwright is open, its event loop runs in the thread that flows run in."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield lambda home: Report(browser, write_report(home.path))
        browser.close()


@pytest.fixture(scope="session")
def planted_copy(tmp_path_factory):
    """Copies a shared home, which is only read, and changes the copy's release with SQL."""

    def copy(home, statements=""):
        home = copy_of(home, tmp_path_factory.mktemp("report"))
        return plant(home, statements) if statements else home

    return copy
