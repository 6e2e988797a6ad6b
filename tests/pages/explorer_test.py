"""One selection drives the page, on every kind of page."""

import re
import unittest

from reader import MB, REAL_TRACES, ROOT, Reader, three_tensors
from selenium.webdriver import Keys

MARKUP = "</script><img src=x onerror=\"window.ran=1\"><script>window.ran=1</script><!--"


def overlaps(a, b):
    return (a["left"] < b["right"] and b["left"] < a["right"]
            and a["top"] < b["bottom"] and b["top"] < a["bottom"])


class ExplorerTest(Reader):
    def show_three(self, *options, **more):
        return self.show("profile", "-", "-p", "direct", "-p", "bump:chunk=32MB", *options,
                         trace=three_tensors(), **more)

    def search(self, text):
        self.type_into(".open input[type=search]", text, Keys.ENTER)
        return sorted(row["id"] for row in self.rows("requests"))

    def test_a_click_picks_a_moment_and_everything_follows(self):
        self.show_three()
        self.assertEqual((self.moment(), self.live_bytes()), (70, 18 * MB))
        self.act(self.mouse_at(*self.place("reserved", 0.305)).click())
        self.assertEqual((self.moment(), self.address()), (30, {"at": "30"}))
        self.assertEqual([row["tag"] for row in self.rows("tag")], ["weights"])
        self.assertEqual(self.figures("policy")["reserved"], 8 * MB)
        self.assertEqual(self.figures("versus")["stranded"], 24 * MB)
        self.assertEqual(self.texts(".flames .tag"), ["weights8.0 MB"])
        self.browser.back()
        self.assertEqual(self.moment(), 70)

    def test_a_tooltip_names_the_event_whose_bytes_it_shows(self):
        # Many events share each column, and only event 7000 has the spike.
        trace = three_tensors()
        trace["events"][70:70] = [{"op": "use", "id": "w"}] * 6930
        trace["events"] += [{"op": "use", "id": "w"}] * 2970
        self.show("profile", "-", "-p", "direct", trace=trace)
        tips = [self.hover("tags", 0.697 + step / 1000) for step in range(6)]
        [tip] = {tip for tip in tips if "spike" in tip}
        self.assertRegex(tip, r"^Event 7000, in 'step'\s+live\s+18\.0 MB")
        self.assertEqual(sorted(re.findall(r"([\d.]+) MB", tip)[1:]), ["2.0", "8.0", "8.0"])

    def test_a_drag_picks_a_range_in_every_chart_and_says_what_changed(self):
        self.show_three()
        for panel in ["tags", "history"]:
            start, end = self.place(panel, 0.455), self.place(panel, 0.655)
            self.act(self.mouse_at(*start).click_and_hold().move_by_offset(end[0] - start[0], 0)
                     .release())
            self.assertEqual((self.ranges(), self.live_bytes()), ({(45, 65)}, 16 * MB))
            self.assertEqual(set(self.texts(".open .phase-name")), {"step"})
            change = self.rows("changes")[0]
            self.assertEqual((change["tag"], change["change"]), ("late", 8 * MB))
            self.act(self.mouse_at(*self.place(panel, 0.5)).double_click())
            self.assertEqual(self.ranges(), {(0, 99)})

    def test_a_shifted_drag_pans_every_chart_and_stops_at_the_ends(self):
        self.show_three(fragment="#from=40&to=59")
        for shown in [(50, 69), (60, 79), (70, 89), (80, 99), (80, 99)]:
            start, end = self.place("tags", 0.75), self.place("tags", 0.25)
            self.act(self.mouse_at(*start).key_down(Keys.SHIFT).click_and_hold()
                     .move_by_offset(end[0] - start[0], 0).release().key_up(Keys.SHIFT))
            self.assertEqual(self.ranges(), {shown})

    def test_a_tag_a_frame_and_a_phase_narrow_the_page(self):
        self.show_three()
        self.click("spike", "[data-panel=tag]")
        self.assertEqual((self.live_bytes(), self.address()), (2 * MB, {"tag": "spike"}))
        self.click("Clear tag")
        self.click("main (a.py:1)", ".flames")
        self.assertEqual([row["id"] for row in self.rows("requests")], ["late"])
        self.click("load", "section:not(:has(figure))")
        self.assertEqual((self.ranges(), self.live_bytes()), ({(0, 40)}, 8 * MB))

    def test_search_by_tag_id_size_and_frame(self):
        self.show_three()
        for text, ids in [("WEIGH", ["w"]), ("id:7", ["7"]), (">2MB", ["late", "w"]),
                          ("2.0 MB", ["7"]), ("2,097,152", ["7"]), ("a.py:7", ["late"]),
                          ("frame:main 8MB", ["late"]), ("nothing", []), ("unknown", []),
                          ("w*ts", ["w"]), ("line:fill", ["late"]), ("0.002GB", ["7"])]:
            self.assertEqual(self.search(text), ids, text)
        self.show_three(fragment="#at=5&search=spike")
        self.assertEqual([row["made at"] for row in self.rows("requests")], [70])

    def test_numbered_tags_are_stacked_as_one_family(self):
        tags = ["ui"] + [f"tex{number}" for number in range(30)]
        self.show("profile", "-",
                  trace=[{"op": "alloc", "id": tag, "size": MB, "tag": tag} for tag in tags])
        self.assertEqual(self.texts("[data-panel=tags] .legend > *"), ["tex*30.0 MB", "ui1.0 MB"])
        self.assertEqual([row["tag"] for row in self.rows("tag")], ["tex*", "ui"])
        self.click("tex*", "[data-panel=tags]")
        self.assertEqual(self.live_bytes(), 30 * MB)

    def test_a_pick_keeps_the_moment_unless_it_would_show_nothing(self):
        self.show_three()
        self.click("late", "[data-panel=requests]")
        self.assertEqual(self.moment(), 70)
        self.click("Next moment")
        self.click("Next moment")
        self.browser.back()
        self.assertEqual(self.moment(), 70)
        self.show_three("--budget", "17MB", fragment="#tag=spike&from=0&to=60")
        self.assertIn("Nothing that matches", self.find("[data-panel=tag]").text)
        self.show("profile", "-", fragment="#tag=small", trace=[
            {"op": "alloc", "id": 1, "size": 1, "tag": "small"}, {"op": "return", "id": 1},
            {"op": "alloc", "id": 2, "size": MB}])
        self.assertEqual((self.moment(), self.live_bytes()), (0, 1))

    def test_a_snapshot_has_its_blocks_without_a_policy(self):
        self.show("profile", ROOT / "tests/data/cases/oom.pickle")
        self.assertEqual(self.find("[data-panel=policy] select").get_property("value"),
                         "torch-caching")
        self.assertEqual(self.figures("policy")["reserved"], self.figures("versus")["reserved"])

    def test_a_tag_is_never_offered_as_a_command(self):
        tag = "x' `vkpool gate t --update` 'y"
        self.show("profile", "-", trace=[{"op": "alloc", "id": 1, "size": MB, "tag": tag}])
        self.assertIn(tag, " ".join(self.texts("li")))
        self.assertNotIn("vkpool gate t --update", self.texts("li code"))

    def test_a_request_has_its_life_and_its_whole_stack_and_a_link_shows_them_again(self):
        stack = [f"layer_{depth}_{'x' * 40} (model.py:{depth})" for depth in range(60)]
        page = self.show("profile", "-", "-p", "direct", trace=three_tensors(stack=stack))
        self.assertEqual([row["line"] for row in self.rows("line")], ["unknown", stack[0]])
        self.act(self.mouse_at(*self.place("history", 0.605, 0.4)).click())
        self.click("Copy link")
        self.open(page, "#" + self.clipboard().partition("#")[2])
        self.assertRegex(self.find("[data-panel=life]").text,
                         r"(?s)Request late.*made at\s+event 50.*returned at\s+event 90")
        self.assertEqual(self.texts("[data-panel=life] li"), stack)
        self.assertEqual(self.moment(), 60)

    def test_a_failed_run_opens_at_its_failure(self):
        trace = three_tensors()
        trace["events"] += [{"op": "use", "id": "w"}] * 5000
        self.show("profile", "-", "-p", "direct", "--budget", "17MB", trace=trace)
        [(first, last)] = self.ranges()
        self.assertEqual((self.moment(), first), (70, 0))
        self.assertLess(last, 100)
        for panel in ["reserved", "history"]:
            self.assertEqual(self.texts(f"[data-panel={panel}] text.label"),
                             ["budget 17.0 MB", "direct fails"])
        self.assertIn("from event 50 to 90", self.hover("history", 0.75, 0.4))
        self.click("the refused request")
        self.assertRegex(self.find("[data-panel=life]").text, r"under direct\s+refused")
        self.click("End", "[aria-label='Go to']")
        self.assertIn("It failed before this", self.find("[data-panel=policy]").text)

    def test_a_leak_has_its_slope(self):
        events = [{"op": "alloc", "id": "w", "size": 500 * MB, "tag": "weights"}]
        for frame in range(40):
            events += [{"op": "mark", "name": f"frame {frame}"},
                       {"op": "alloc", "id": frame, "size": 4096, "tag": "ubo"}]
        self.show("profile", "-", trace=events)
        self.assertIn("4.0 KB per repetition", self.find("[data-panel=leak]").text)
        self.assertEqual(len(self.texts("[data-panel=leak] .slope")), 1)
        self.click("Explore what leaks")
        self.assertEqual([row["tag"] for row in self.rows("tag")], ["ubo"])

    def test_commands_and_settings_are_copied(self):
        self.show("compare", REAL_TRACES, "-p", "torch-caching", "-p", "buddy")
        self.click("Copy PYTORCH_ALLOC_CONF")
        self.assertEqual(self.clipboard(), "PYTORCH_ALLOC_CONF=expandable_segments:True")
        self.click("Copy -p buddy")
        self.assertEqual(self.clipboard(), "-p buddy")
        self.show_three(fragment="#at=12")
        self.click("Copy vkpool profile")
        self.assertEqual(self.clipboard(), "vkpool profile - -p direct --at 12")

    def test_a_comparison_names_its_devices_and_its_worst_traces(self):
        traces = [REAL_TRACES / "resnet18-infer.json", REAL_TRACES / "unet-varsize.json"]
        self.show("compare", *traces, "-d", "sim", "-d", "sim:adreno-730")
        views = [f"{trace.stem} on {device}" for device in ["sim", "sim:adreno-730"]
                 for trace in traces]
        titles = self.texts("section:has(.cards) h2")
        self.assertEqual([title.partition(": ")[0] for title in titles], views)
        self.assertEqual(len(self.texts("[data-panel=reserved] .area")), 4)
        self.assertEqual(len(self.texts("[data-panel=scatter]")), 2)
        self.assertIn("unet-varsize", self.texts("td small"))
        self.assertEqual(self.script("""[...document.querySelectorAll('.table')]
            .filter(box => box.scrollHeight > box.clientHeight + 1).length"""), 0)
        labels = self.script("""[...document.querySelectorAll('.scatter .name')]
            .map(label => label.getBoundingClientRect().toJSON())""")
        self.assertGreater(len(labels), 20)
        self.assertEqual([(a, b) for n, a in enumerate(labels) for b in labels[:n]
                          if overlaps(a, b)], [])

        last = f"[aria-label='{views[-1]}']"
        self.act(self.mouse_at(*self.place("reserved", 0.5, view=last)).click())
        self.assertEqual(self.find(".open").get_attribute("aria-label"), views[-1])
        self.click("7 sections", "header")
        self.click("Recommendation on sim:adreno-730", "nav")
        self.assertEqual(self.browser.switch_to.active_element.text,
                         "Recommendation on sim:adreno-730")

    def test_a_point_of_a_tuning_names_its_best_setting(self):
        traces = [REAL_TRACES / "resnet18-infer.json", REAL_TRACES / "unet-varsize.json"]
        self.show("tune", *traces, "-p", "bump", "--trials", "40")
        self.assertIn("worst reuse, on a scale of nines", self.texts(".scatter text"))
        curve = self.script(
            "[...document.querySelectorAll('[data-copy]')].map(c => c.dataset.copy)")
        self.bring_into_view(self.find(".scatter"))
        dots = self.script("""[...document.querySelectorAll('.dot.unbeaten')]
            .map(dot => dot.getBoundingClientRect().toJSON())""")
        self.assertGreater(len(dots), 3)
        for dot in dots:
            self.act(self.mouse_at(round(dot["x"] + dot["width"] / 2),
                                   round(dot["y"] + dot["height"] / 2)).click())
            self.assertIn(self.find(".picked-point code").text, curve)
        self.click("Copy", ".picked-point")
        self.assertEqual(self.clipboard(), self.find(".picked-point code").text)

    def test_a_plan_keeps_the_times_of_its_file(self):
        self.show("plan", self.save("id,lower,upper,size\na,1000,6000,64\nb,5000,9000,128\n",
                                    "two.csv"))
        self.assertEqual([(row["id"], row["from"], row["until"]) for row in self.rows("requests")],
                         [("b", 5000, 9000), ("a", 1000, 6000)])
        self.assertIn(sorted(row["offset"] for row in self.rows("requests")), [[0, 64], [0, 128]])
        self.type_into(".selection-bar input", "7,000", Keys.ENTER)
        self.assertEqual((self.moment(), self.live_bytes()), (7000, 128))
        self.assertEqual(self.search("id:a"), ["a"])

    def test_what_if_diff_and_gate_can_be_explored(self):
        before = self.save(three_tensors(), "before.json")
        self.show("what-if", before, "--scale", "late=0.5")
        self.assertEqual(self.live_bytes(), 14 * MB)
        self.click("Explore Before the changes")
        self.assertEqual(self.live_bytes(), 18 * MB)

        larger = three_tensors()
        larger["events"][50] = {**larger["events"][50], "size": 20 * MB}
        after = self.save(larger, "after.json")
        self.show("diff", before, after, "-p", "direct")
        self.assertEqual((self.moment(), self.live_bytes()), (50, 28 * MB))

        baseline = self.folder / "baseline.json"
        self.vkpool("gate", before, "--baseline", baseline, "--update", "-p", "direct")
        self.show("gate", after, "--baseline", baseline, status=1)
        self.click("Explore the moment")
        self.assertEqual((self.moment(), self.live_bytes()), (50, 28 * MB))
        self.assertEqual(self.texts("[data-panel=reserved] text.label"),
                         ["limit 18.9 MB", "baseline 18.0 MB"])

    def test_empty_runs_and_wrong_addresses_do_no_harm(self):
        self.show("profile", "-", "-p", "bump", trace=[{"op": "clear"}])
        self.assertIn("no requests", self.find("main").text)
        self.show("compare", "-", "--budget", "1KB", trace=three_tensors())
        self.assertIn("failed", self.hover("reserved", 0.99))
        self.show_three(fragment="#view=x&at=1e9&from=70&to=-5&request=99&frames=-1-x&policy=y"
                                 "&offsets=9-1&lines=7&list=%")
        self.assertEqual((self.ranges(), self.live_bytes()), ({(0, 70)}, 18 * MB))

    def test_markup_stays_text(self):
        for command in ["compare", "profile"]:
            self.show(command, "-", "-p", "direct", "-p", "bump", fragment="#request=1",
                      trace=three_tensors(MARKUP, MARKUP, MARKUP, [MARKUP]))
            self.assertIn(MARKUP, self.browser.title)
            self.assertIn(MARKUP, self.find("[data-panel=life] li").text)
            self.assertIn(MARKUP, self.hover("tags", 0.8))
            self.click(MARKUP, "[data-panel=tag]")
            self.assertEqual(self.live_bytes(), 8 * MB)
            self.assertEqual(self.script("[window.ran, document.images.length]"), [None, 0])

    def test_planted_faults_are_noticed(self):
        self.open(self.save('<body data-ready="1"><img src="elsewhere.png">'
                            '<script>missing()</script>', "faulty.html"))
        self.assertTrue(any("missing is not defined" in line for line in self.console()))
        self.assertEqual(self.other_requests(), [(self.folder / "elsewhere.png").as_uri()])


if __name__ == "__main__":
    unittest.main()
