"""At any moment that it lets the reader pick, a page agrees with `profile --at`."""

import json
import random
import unittest

from reader import MB, REAL_TRACES, ROOT, Reader, three_tensors
from selenium.webdriver import Keys


def churn(requests, live, sites):
    chance = random.Random(3)
    events, held = [], []
    for request in range(requests):
        if request % 1000 == 0:
            events.append({"op": "mark", "name": f"step {request // 1000}"})
        site = chance.randrange(sites)
        events.append({"op": "alloc", "id": request, "size": chance.randrange(1, MB),
                       "tag": f"op{site % 5}", "stack": [f"f (a.py:{site})"]})
        held.append(request)
        if len(held) > live:
            events.append({"op": "return", "id": held.pop(chance.randrange(len(held)))})
    return events


class FiguresTest(Reader):
    def go_to(self, event):
        self.type_into(".open .selection-bar input", str(event), Keys.ENTER)

    def differences(self, trace, event, policies=()):
        """Names each figure in which the page differs from the profile at this event."""
        options = [word for policy in policies for word in ["-p", policy]]
        profile = json.loads(self.vkpool("profile", trace, "--at", str(event), "--top", "10",
                                         "--no-suggestions", "--format", "json", *options))
        at = profile["at"]
        pairs = {
            "live": (self.live_bytes(), at["live_bytes"]),
            "largest": ([(row["id"], row["size"]) for row in self.rows("requests")],
                        [(str(each["id"]), each["bytes"]) for each in at["largest_requests"]]),
            "tags": ([row["size"] for row in self.rows("tag")],
                     [each["bytes"] for each in at["by_tag"][:8]])}
        for panel, policy in zip(["policy", "versus"], profile["policies"]):
            for name, shown in self.figures(panel).items():
                key = name.replace(" ", "_") + "_bytes"
                pairs[f"{name} under {policy['policy']}"] = (shown, policy["at"][key])
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    def test_twenty_seeded_moments_of_three_traces(self):
        for trace, policies in [(REAL_TRACES / "unet-varsize.json", ["stitch", "direct"]),
                                (ROOT / "traces/uses/llama-train.json.zst", ["torch-caching"]),
                                (ROOT / "traces/vulkan/glmark2-zink.json", ["buddy", "bump"])]:
            self.show("profile", trace, *[word for each in policies for word in ["-p", each]])
            [(_, last)] = self.ranges()
            for event in random.Random(1).sample(range(last + 1), 20):
                self.go_to(event)
                self.assertEqual(self.moment(), event)
                self.assertEqual(len(self.figures("policy")), 6)
                self.assertEqual(self.differences(trace, event, policies), {}, (trace, event))

    def test_a_wrong_moment_is_noticed(self):
        trace = self.save(three_tensors(), "three.json")
        self.show("profile", trace, "-p", "direct", fragment="#at=69")
        self.assertLessEqual({"live", "largest", "tags", "reserved under direct"},
                             set(self.differences(trace, 70, ["direct"])))

    def test_a_thinned_page_says_so_and_is_exact_at_the_moments_that_it_keeps(self):
        # Forty traces share the page's size, so a short one is already too large.
        folder = self.folder / "many"
        folder.mkdir()
        for number in range(39):
            self.save([{"op": "alloc", "id": 1, "size": 64}], f"many/z{number}.json")
        for live, sites, is_summed in [(20, 5, False), (3000, 2000, True)]:
            trace = self.save(churn(30_000, live, sites), "many/long.json")
            page = self.show("compare", folder, "-p", "tlsf", "-p", "direct",
                             fragment="#policy=tlsf&versus=direct")
            self.assertLess(page.stat().st_size, MB)
            self.assertIn("too large for one page", self.find(".open [data-panel=controls]").text)
            self.assertEqual("keeps" in self.find(".open [data-panel=requests]").text, is_summed)
            peak = json.loads(self.vkpool("profile", trace, "--format", "json"))["peak_event"]
            self.assertEqual(self.moment(), peak)
            for event in random.Random(2).sample(range(55_000), 4):
                self.go_to(event)
                self.assertLess(abs(self.moment() - event), 2000)
                self.assertIn(f"nearest to {event}", self.find(".open output").text)
                self.assertEqual(self.differences(trace, self.moment(), ["tlsf", "direct"]), {})

    def test_the_page_opens_at_the_chosen_moment(self):
        self.show("profile", "-", "--at", "55", trace=three_tensors())
        self.assertEqual((self.moment(), self.live_bytes()), (55, 16 * MB))


if __name__ == "__main__":
    unittest.main()
