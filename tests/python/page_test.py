"""Opens the HTML reports in headless Chromium, and uses them as a reader would."""

import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import unittest

try:
    from selenium import webdriver
    from selenium.webdriver import ActionChains
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.common.by import By
    from selenium.webdriver.support.wait import WebDriverWait
except ImportError:
    webdriver = None

MB = 2**20
REAL_TRACES = pathlib.Path(__file__).parents[2] / "traces" / "real"
MARKUP = "</script><img src=x onerror=\"window.ran=1\"><script>window.ran=1</script><!--"


def two_tensors(tag, name="demo", phase="step"):
    """'weights' fills the lower half for all 100 events, and `tag` the upper from event 50."""
    events = [{"op": "mark", "name": phase},
              {"op": "alloc", "id": "w", "size": 8 * MB, "tag": "weights"}]
    events += [{"op": "mark", "name": phase}] * 48
    events.append({"op": "alloc", "id": tag, "size": 8 * MB, "tag": tag, "stack": tag})
    events += [{"op": "mark", "name": phase}] * 49
    return {"format": "vkpool-trace", "version": 1, "meta": {"name": name}, "events": events}


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = pathlib.Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        options = webdriver.ChromeOptions()
        for flag in ["--headless=new", "--window-size=1280,900", "--disable-dev-shm-usage",
                     "--disable-background-networking", "--disable-component-update",
                     "--host-resolver-rules=MAP * ~NOTFOUND"]:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # Chromium does not start as root with it.
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        cls.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.assertEqual(self.console(), [])
        self.assertEqual(self.other_requests(), [])

    def make(self, *arguments, trace=None):
        page = self.folder / f"{len(list(self.folder.iterdir()))}.html"
        subprocess.run([os.environ["VKPOOL"], *arguments, "-o", page], check=True,
                       input=json.dumps(trace), text=True)
        return page

    def open(self, page):
        self.browser.get("about:blank")
        self.browser.get_log("performance")
        self.page = page.as_uri()
        self.browser.get(self.page)
        WebDriverWait(self.browser, 60).until(lambda _: self.script("document.body.dataset.ready"))

    def script(self, expression, *arguments):
        return self.browser.execute_script("return " + expression, *arguments)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def console(self):
        return [entry["message"] for entry in self.browser.get_log("browser")]

    def other_requests(self):
        messages = [json.loads(entry["message"])["message"]
                    for entry in self.browser.get_log("performance")]
        urls = [message["params"]["request"]["url"] for message in messages
                if message["method"] == "Network.requestWillBeSent"]
        return [url for url in urls if url != self.page and not url.startswith("data:")]

    def point(self, chart, x, y):
        """Moves to a point of a chart, given as shares of its width and height."""
        plot = self.find(f"figure[data-chart={chart}] .plot")
        self.script("arguments[0].scrollIntoView({block: 'center'})", plot)
        self.browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        size = plot.size
        return ActionChains(self.browser, duration=20).move_to_element_with_offset(
            plot, int(size["width"] * (x - 0.5)), int(size["height"] * (y - 0.5)))

    def hover(self, chart, x, y):
        self.point(chart, x, y).move_by_offset(1, 0).perform()
        return self.find("#tooltip").text

    def shown_events(self, chart):
        shown = self.find(f"figure[data-chart={chart}]").get_attribute("data-range")
        return [float(end) for end in shown.split()]

    def test_every_chart_of_a_comparison_is_drawn(self):
        self.open(self.make("compare", REAL_TRACES))
        self.assertIn("Set PYTORCH_ALLOC_CONF=", self.find("li.strong").text)
        self.assertEqual(self.script("document.querySelectorAll('figure').length"), 13)
        self.assertEqual(self.script("document.querySelectorAll('figure:empty').length"), 0)
        self.assertGreaterEqual(self.script("document.querySelectorAll('svg circle').length"), 4)

    def test_failed_and_empty_runs_are_drawn(self):
        self.open(self.make("compare", "-", "--budget", "9MB", trace=two_tensors("late")))
        self.assertIn("failed", self.hover("time", 0.8, 0.5))
        self.open(self.make("profile", "-", "-p", "bump", trace=[{"op": "clear"}]))
        self.assertIn("no requests", self.find("main").text)

    def test_hovering_names_the_request_and_the_bytes(self):
        self.open(self.make("profile", "-", "-p", "direct", trace=two_tensors("late")))
        self.assertRegex(self.hover("time", 0.3, 0.5), r"live\s+8\.0 MB\s+direct\s+8\.0 MB")
        self.assertRegex(self.hover("time", 0.8, 0.5), r"live\s+16\.0 MB\s+direct\s+16\.0 MB")
        self.assertRegex(self.hover("map", 0.8, 0.3), r"(?s)^late.*8\.0 MB.*50 to the end")
        self.assertRegex(self.hover("map", 0.8, 0.7), r"^weights")
        self.assertEqual(self.hover("map", 0.3, 0.3), "")

    def test_a_drag_zooms_all_of_a_traces_charts(self):
        self.open(self.make("profile", "-", "-p", "direct", trace=two_tensors("late")))
        for chart in ["time", "map"]:
            self.point(chart, 0.6, 0.5).click_and_hold().move_by_offset(100, 0) \
                .move_by_offset(100, 0).release().perform()
            low, high = self.shown_events("map")
            self.assertTrue(50 < low < 65 and 70 < high < 85, (chart, low, high))
            self.assertEqual(self.shown_events("time"), [low, high])
            self.assertRegex(self.hover("map", 0.3, 0.3), r"^late")
            self.point(chart, 0.5, 0.5).double_click().perform()
            self.assertEqual(self.shown_events("time"), [0, 100])

    def test_tables_sort_by_value(self):
        sizes = {"a": 9 * MB, "b": 10 * MB, "c": 900}
        self.open(self.make("profile", "-", trace=[
            {"op": "alloc", "id": tag, "tag": tag, "size": size} for tag, size in sizes.items()]))
        table = self.browser.find_element(By.XPATH, "//h3[.='By tag']/..//table")
        self.script("arguments[0].scrollIntoView({block: 'center'})", table)

        def order_after_click(title):
            table.find_element(By.XPATH, f".//th[.='{title}']").click()
            return "".join(cell.text for cell in table.find_elements(By.XPATH, ".//td[1]"))

        self.assertEqual(order_after_click("tag"), "abc")
        self.assertEqual(order_after_click("size"), "bac")
        self.assertEqual(order_after_click("size"), "cab")

    def test_markup_stays_text(self):
        for command in ["compare", "profile"]:
            self.open(self.make(command, "-", "-p", "direct", "-p", "bump",
                                trace=two_tensors(MARKUP, MARKUP, MARKUP)))
            self.assertIn(MARKUP, self.find("main").text)
            self.assertIn(MARKUP, self.browser.title)
            self.assertIn(MARKUP, self.hover("map", 0.8, 0.3))
            self.assertIn(MARKUP, self.hover("time", 0.8, 0.3))
            self.assertEqual(self.script("[window.ran, document.images.length]"), [None, 0])

    def test_the_page_follows_the_colour_scheme(self):
        self.open(self.make("profile", "-", trace=two_tensors("late")))
        for scheme, is_dark in [("dark", True), ("light", False)]:
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
                "features": [{"name": "prefers-color-scheme", "value": scheme}]})
            red = self.script("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
            self.assertEqual(int(red) < 128, is_dark)

    def test_planted_faults_are_noticed(self):
        page = self.folder / "faulty.html"
        page.write_text('<body data-ready="1"><img src="elsewhere.png"><script>missing()</script>')
        self.open(page)
        self.assertTrue(any("missing is not defined" in line for line in self.console()))
        self.assertEqual(self.other_requests(), [(self.folder / "elsewhere.png").as_uri()])


if __name__ == "__main__":
    if webdriver is None or not shutil.which("chromedriver"):
        print("SKIPPED: needs chromium-driver and python3-selenium")
        sys.exit()
    unittest.main()
