"""Opens the HTML reports in headless Chromium, and uses them as a reader would."""

import importlib.util
import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import unittest
import urllib.parse

ROOT = pathlib.Path(__file__).parents[2]
REAL_TRACES = ROOT / "traces" / "real"
MB = 2**20

if not importlib.util.find_spec("selenium") or not shutil.which("chromedriver"):
    print("SKIPPED: needs chromium-driver and python3-selenium")
    sys.exit()
sys.path.append(str(ROOT / "tools" / "bench"))

from browser import open_page, settle, start_browser  # noqa: E402
from selenium.webdriver import ActionChains  # noqa: E402
from selenium.webdriver.common.by import By  # noqa: E402


def three_tensors(tag="late", name="demo", phase="step", stack=("fill (a.py:7)", "main (a.py:1)")):
    """In 100 events, 'weights' holds 8 MB from event 1 on, `tag` holds 8 MB from 50 until 90, and
    'spike' holds 2 MB from 70 until 71. The phases start at events 0 and 40."""
    events = [{"op": "use", "id": "w"}] * 100
    events[0] = {"op": "mark", "name": "load"}
    events[1] = {"op": "alloc", "id": "w", "size": 8 * MB, "tag": "weights"}
    events[40] = {"op": "mark", "name": phase}
    events[50] = {"op": "alloc", "id": tag, "size": 8 * MB, "tag": tag, "stack": list(stack)}
    events[70] = {"op": "alloc", "id": 7, "size": 2 * MB, "tag": "spike"}
    events[71] = {"op": "return", "id": 7}
    events[90] = {"op": "return", "id": tag}
    return {"format": "vkpool-trace", "version": 1, "meta": {"name": name}, "events": events}


class Reader(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = pathlib.Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.browser = start_browser(keeps_logs=True)
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.assertEqual(self.console(), [])
        self.assertEqual(self.other_requests(), [])

    def save(self, content, name):
        path = self.folder / name
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def vkpool(self, *arguments, trace=None, status=0):
        run = subprocess.run([os.environ["VKPOOL"], *arguments], input=json.dumps(trace),
                             text=True, capture_output=True)
        self.assertEqual(run.returncode, status, run.stderr)
        return run.stdout

    def show(self, *arguments, fragment="", **options):
        page = self.folder / f"{len(list(self.folder.iterdir()))}.html"
        self.vkpool(*arguments, "-o", page, **options)
        self.open(page, fragment)
        return page

    def open(self, page, fragment=""):
        self.browser.get_log("performance")
        self.page = page.as_uri()
        open_page(self.browser, page, fragment)

    def script(self, expression, *arguments):
        return self.browser.execute_script("return " + expression, *arguments)

    def devtools(self, command, **parameters):
        return self.browser.execute_cdp_cmd(command, parameters)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """The text of each element that is displayed."""
        return self.script("[...document.querySelectorAll(arguments[0])]"
                           ".filter(e => e.checkVisibility()).map(e => e.textContent)", selector)

    def rows(self, panel):
        """Each cell's exact value, or else its text, by its column's title."""
        return self.script("""[...document.querySelectorAll(arguments[0] + ' tbody tr')].map(row =>
            Object.fromEntries([...row.cells].map(cell => [
              row.closest('table').rows[0].cells[cell.cellIndex].textContent,
              cell.dataset.value ? Number(cell.dataset.value) : cell.textContent])))""",
                           f".open [data-panel={panel}]")

    def figures(self, panel):
        return self.script("""Object.fromEntries([...document.querySelectorAll(arguments[0])]
            .map(data => [data.dataset.figure, Number(data.value)]))""",
                           f".open [data-panel={panel}] data")

    def moment(self):
        return int(self.find(".open .selection-bar input").get_property("value"))

    def live_bytes(self):
        return int(self.find(".open output data").get_attribute("value"))

    def address(self):
        fragment = urllib.parse.urlsplit(self.browser.current_url).fragment
        return dict(urllib.parse.parse_qsl(fragment))

    def ranges(self):
        """The distinct ranges that the open view's charts show."""
        return {tuple(ends) for ends in self.script("""[...document.querySelectorAll('.open .plot')]
            .map(plot => [Number(plot.ariaValueMin), Number(plot.ariaValueMax)])""")}

    def console(self):
        return [entry["message"] for entry in self.browser.get_log("browser")]

    def other_requests(self):
        messages = [json.loads(entry["message"])["message"]
                    for entry in self.browser.get_log("performance")]
        urls = [message["params"]["request"]["url"] for message in messages
                if message["method"] == "Network.requestWillBeSent"]
        return [url for url in urls if url != self.page and not url.startswith("data:")]

    def bring_into_view(self, element):
        self.script("arguments[0].scrollIntoView({block: 'center'})", element)
        settle(self.browser)
        return element

    def control(self, text, within="main"):
        return self.script("""[...document.querySelectorAll(arguments[0])].find(control =>
            control.checkVisibility()
            && (control.ariaLabel ?? control.textContent).startsWith(arguments[1]))""",
                           f"{within} :is(a, button, summary)", text)

    def click(self, text, within="main"):
        """Clicks the first link or button whose name starts with the text."""
        self.bring_into_view(self.control(text, within)).click()
        settle(self.browser)

    def type_into(self, selector, *keys):
        field = self.bring_into_view(self.find(selector))
        self.script("arguments[0].select()", field)
        field.send_keys(*keys)
        settle(self.browser)

    def place(self, panel, x, y=0.5, view=".open"):
        """A point of a chart in the window, given as shares of the area between its axes."""
        plot = self.bring_into_view(self.find(f"{view} [data-panel={panel}] .plot"))
        area = self.script("arguments[0].getBoundingClientRect().toJSON()", plot)
        return (round(area["left"] + 68 + x * (area["width"] - 78)),
                round(area["top"] + 18 + y * (area["height"] - 40)))

    def mouse_at(self, x, y):
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(x, y)
        actions.w3c_actions.key_action.pause()
        return actions

    def act(self, actions):
        actions.perform()
        settle(self.browser)

    def press(self, *keys):
        self.act(ActionChains(self.browser).send_keys(*keys))

    def hover(self, panel, x, y=0.5):
        self.act(self.mouse_at(*self.place(panel, x, y)).move_by_offset(1, 0))
        return self.find("#tooltip").text

    def clipboard(self):
        self.devtools("Browser.grantPermissions", permissions=["clipboardReadWrite"])
        return self.browser.execute_async_script(
            "navigator.clipboard.readText().then(arguments[0])")
