"""A page works by keyboard, by touch on a phone, with a screen reader, in the dark and on paper."""

import base64
import shutil
import subprocess
import unittest

from reader import MB, REAL_TRACES, Reader, settle, three_tensors
from selenium.webdriver import ActionChains, Keys


class AccessTest(Reader):
    def show_three(self):
        return self.show("profile", "-", "-p", "direct", "-p", "bump", trace=three_tensors())

    def tab_to(self, selector):
        for _ in range(120):
            ActionChains(self.browser).send_keys(Keys.TAB).perform()
            if self.script("document.activeElement.matches(arguments[0])", selector):
                return
        self.fail(f"Tab does not reach {selector}")

    def use_phone(self):
        self.devtools("Emulation.setDeviceMetricsOverride", width=390, height=800,
                      deviceScaleFactor=2, mobile=True)
        self.devtools("Emulation.setTouchEmulationEnabled", enabled=True)
        self.addCleanup(self.devtools, "Emulation.clearDeviceMetricsOverride")
        self.addCleanup(self.devtools, "Emulation.setTouchEmulationEnabled", enabled=False)

    def touch(self, x, y, across=0, down=0):
        steps = 8 if across or down else 0
        for step in range(steps + 1):
            point = {"x": x + across * step / 8, "y": y + down * step / 8}
            self.devtools("Input.dispatchTouchEvent", type="touchMove" if step else "touchStart",
                          touchPoints=[point])
        self.devtools("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        settle(self.browser)

    def use_scheme(self, scheme):
        self.devtools("Emulation.setEmulatedMedia",
                      features=[{"name": "prefers-color-scheme", "value": scheme}])

    def printed_colours(self):
        """Counts the pixels of each colour on paper."""
        pdf = base64.b64decode(self.devtools("Page.printToPDF")["data"])
        pages = subprocess.run(["pdftoppm", "-r", "40", "-l", "4"], input=pdf, check=True,
                               capture_output=True).stdout
        return lambda colour: pages.count(bytes.fromhex(colour))

    def test_the_keyboard_alone_picks_zooms_and_sorts(self):
        self.show_three()
        self.tab_to("[data-panel=tags] .plot")
        self.act(ActionChains(self.browser).key_down(Keys.SHIFT).send_keys(Keys.ARROW_RIGHT)
                 .key_up(Keys.SHIFT))
        self.assertEqual((self.moment(), self.live_bytes()), (71, 16 * MB))
        self.press("]", Keys.PAGE_UP, "[")
        self.assertEqual((self.moment(), self.ranges()), (40, {(40, 71)}))
        self.press(Keys.END, Keys.ESCAPE)
        self.assertEqual((self.moment(), self.ranges()), (71, {(0, 99)}))
        self.tab_to(".flames button")
        self.press(Keys.ARROW_DOWN, Keys.ARROW_RIGHT, Keys.ENTER)
        self.assertEqual([row["id"] for row in self.rows("requests")], ["late"])
        self.assertTrue(self.script("document.activeElement.matches('.flames button')"))

    def test_space_sorts_by_value_and_a_long_table_says_that_it_is_folded(self):
        sizes = [9 * MB, 10 * MB] + list(range(900, 930))
        self.show("profile", "-", trace=[{"op": "alloc", "id": size, "size": size}
                                         for size in sizes])
        table = "table[aria-label='Most requested shapes']"
        self.assertEqual(len(self.texts(table + " tbody tr")), 10)
        self.script("arguments[0].focus()", self.control("each", table))
        self.press(Keys.SPACE, Keys.SPACE)
        self.assertEqual(self.texts(table + " td:first-child")[:2], ["900 bytes", "901 bytes"])
        self.click("Show all 32 rows")
        self.assertEqual(self.texts(table + " td:first-child")[-2:],
                         ["9,437,184 bytes", "10,485,760 bytes"])

    def test_on_a_phone_a_tap_picks_and_a_swipe_scrolls(self):
        self.use_phone()
        self.show_three()
        self.touch(*self.place("tags", 0.305))
        self.assertEqual(self.moment(), 30)
        self.assertIn("Event 30", self.find("#tooltip").text)
        start, end = self.place("tags", 0.205), self.place("tags", 0.705)
        self.touch(*start, across=end[0] - start[0])
        self.assertEqual(self.ranges(), {(20, 70)})
        start = self.place("history", 0.5)
        top = self.script("scrollY")
        self.touch(*start, down=-150)
        self.assertGreater(self.script("scrollY"), top + 100)
        self.assertEqual(self.ranges(), {(20, 70)})

    def test_a_phone_shows_whole_names_and_legible_charts(self):
        self.use_phone()
        self.show("profile", "-", trace=three_tensors("a_very_long_name_" * 12))
        self.assertEqual(self.script("[document.documentElement.scrollWidth, innerWidth]"),
                         [390, 390])
        self.show("compare", REAL_TRACES / "resnet18-infer.json")
        self.assertEqual(self.script("document.documentElement.scrollWidth"), 390)
        self.assertGreater(self.script("""Math.min(...[...document.querySelectorAll('svg text')]
            .map(text => text.getBoundingClientRect().height))"""), 10)
        name = self.bring_into_view(self.control("adaptive", "td"))
        self.assertEqual(self.script("arguments[0].getClientRects().length", name), 1)
        box = self.script("arguments[0].closest('.table')", name)
        self.assertIn("Scroll sideways", box.text)
        self.script("arguments[0].scrollLeft = 1000", box)
        self.assertGreater(self.script("arguments[0].getBoundingClientRect().left", name), 0)

    def test_every_control_has_a_name(self):
        def nameless():
            roles = {"button", "link", "slider", "textbox", "searchbox", "combobox", "image"}
            nodes = self.devtools("Accessibility.getFullAXTree")["nodes"]
            return [node["role"]["value"] for node in nodes if not node["ignored"]
                    and node["role"]["value"] in roles and not node["name"]["value"].strip()]

        self.show("compare", "-", trace=three_tensors(), fragment="#request=1&from=1&to=80")
        self.assertEqual(nameless(), [])
        self.script("document.body.append(document.createElement('button'))")
        self.assertEqual(nameless(), ["button"])

    def test_the_page_follows_the_colour_scheme(self):
        self.show_three()
        for scheme, is_dark in [("dark", True), ("light", False)]:
            self.use_scheme(scheme)
            red = self.script("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
            self.assertEqual(int(red) < 128, is_dark)

    @unittest.skipUnless(shutil.which("pdftoppm"), "needs poppler-utils")
    def test_charts_are_printed(self):
        self.use_scheme("dark")
        self.addCleanup(self.use_scheme, "light")
        self.show("profile", "-", trace=three_tensors())
        # Without a policy, only the chart by tag has much of the second tag's colour.
        count = self.printed_colours()
        self.assertGreater(count("e8833a"), 2000)
        self.assertLess(count("181c23"), 100)
        self.script("document.querySelector('.plot').append(Object.assign("
                    "document.createElement('div'), {style: 'inset:0;background:#fff'}))")
        self.assertLess(self.printed_colours()("e8833a"), 200)


if __name__ == "__main__":
    unittest.main()
