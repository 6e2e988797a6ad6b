"""The package's functions and its search, which need no PyTorch."""

import gc
import html
import os
import pickle
import random
import re
import shutil
import subprocess
import sys
import unittest
from unittest import mock

import support
import vkpool
from vkpool._search import greatest_fitting

OOM = support.ROOT / "tests" / "data" / "cases" / "oom.pickle"


class PackageTest(support.FolderTest):
    def setUp(self):
        super().setUp()
        self.write(2**20)

    def write(self, size):
        self.path.write_text(f'[{{"op":"alloc","id":1,"size":{size}}},{{"op":"return","id":1}}]')

    def test_reports_are_objects(self):
        report = vkpool.replay(self.path, device="sim", policy=["direct", "bump:chunk=4MB"])
        self.assertEqual([(each.policy, each.footprint_mb) for each in report.results],
                         [("direct", 1), ("bump:chunk=4MB", 4)])
        self.assertEqual(report.results[0].at_peak.live_bytes, 2**20)
        self.assertEqual(report["results"][0]["requests"], 1)
        self.assertIsInstance(vkpool.compare([self.path, OOM]).recommendation.text, str)
        self.assertEqual(vkpool.profile(str(self.path)).peak_live_bytes, 2**20)
        self.assertEqual(vkpool.plan(self.path, time_limit=0.5).arena_bytes, 2**20)
        self.assertFalse(vkpool.plan(self.path, capacity=1024).passed)
        self.assertFalse(hasattr(report, "no_such_field"))

    def test_what_if_takes_dictionaries_and_saves_once(self):
        self.path.write_text("op,id,size,tag\nalloc,1,100,a\nalloc,2,40,b\nalloc,3,40,c\n")
        saved = self.folder / "changed.json"
        answer = vkpool.what_if(self.path, scale={"a": 0.5}, alias=["b", "c"], save=saved)
        self.assertEqual((answer.saving_bytes, answer.after.peak_live_bytes), (90, 90))
        saved.unlink()
        self.assertIn("The live peak falls", str(answer))
        self.assertFalse(saved.exists())
        self.assertEqual(vkpool.what_if(self.path, alias=[["a", "b"]], drop="c").saving_bytes, 80)

    def test_a_failed_gate_is_a_result(self):
        baseline = self.folder / "baseline.json"
        self.assertTrue(vkpool.gate(self.path, baseline=baseline, update=True).passed)
        written = baseline.read_bytes()
        self.write(2**30)
        report = vkpool.gate(self.path, baseline=baseline)
        self.assertEqual((report.passed, report.gate.passed, report.exit_code), (False, False, 1))
        self.assertIn("<iframe", report._repr_html_())
        self.assertEqual(baseline.read_bytes(), written)

    def test_showing_a_report_writes_no_baseline(self):
        baseline = self.folder / "baseline.json"
        report = vkpool.gate(self.path, baseline=baseline, update=True)
        os.utime(baseline, (0, 0))
        str(report)
        self.assertEqual(baseline.stat().st_mtime, 0)

    def test_a_snapshot_needs_no_file_and_leaves_none(self):
        with mock.patch("tempfile.tempdir", str(self.folder)):
            profile = vkpool.profile(pickle.loads(OOM.read_bytes()))
        self.assertEqual(profile.peak_by_tag, vkpool.profile(OOM).peak_by_tag)
        self.assertIn("failed_request", [each.kind for each in profile.caveats])
        self.assertIn("Out of memory", str(profile))
        advice = str(vkpool.compare(pickle.loads(OOM.read_bytes())))
        self.assertIn(" snapshot.pickle", advice)
        self.assertNotIn("/snapshot.pickle", advice)
        del profile
        gc.collect()
        self.assertEqual(list(self.folder.iterdir()), [self.path])

    def test_a_notebook_shows_the_page(self):
        with support.working_in(self.folder):
            shutil.copy(self.path, "-odd name.json")
            profile = vkpool.profile("-odd name.json")
        profile.save(self.folder / "page.html")
        page = html.unescape(re.search('srcdoc="([^"]*)"', profile._repr_html_())[1])
        self.assertEqual(page, (self.folder / "page.html").read_text(encoding="utf-8"))
        self.assertIn("<html", page)

    def test_a_report_is_not_shown_from_a_trace_that_has_changed(self):
        profile = vkpool.profile(self.path)
        self.write(2**30)
        with self.assertRaisesRegex(vkpool.Error, "has changed"):
            str(profile)

    def test_bad_input_is_an_error_in_the_programs_words(self):
        with self.assertRaisesRegex(vkpool.Error, "missing.json") as caught:
            vkpool.profile(self.folder / "missing.json")
        self.assertEqual(caught.exception.exit_code, 2)
        with self.assertRaisesRegex(vkpool.Error, "--no-such-option"):
            vkpool.profile(self.path, no_such_option=True)

    def test_the_program_is_vkpool_and_then_the_path(self):
        program = vkpool.find_program()
        with mock.patch.dict(os.environ, VKPOOL="", PATH=str(self.folder)):
            with self.assertRaisesRegex(vkpool.ProgramNotFound, "scripts/build"):
                vkpool.profile(self.path)
            (self.folder / "vkpool").symlink_to(program)
            self.assertEqual(vkpool.find_program(), str(self.folder / "vkpool"))
            os.environ["VKPOOL"] = str(self.folder / "missing")
            with self.assertRaisesRegex(vkpool.ProgramNotFound, "VKPOOL is .*missing"):
                vkpool.find_program()

    def test_it_has_the_programs_version_and_loads_no_pytorch(self):
        self.assertIn(vkpool.__version__,
                      subprocess.check_output([vkpool.find_program(), "--version"], text=True))
        self.assertNotIn("torch", sys.modules)


class SearchTest(unittest.TestCase):
    def test_it_agrees_with_trying_every_candidate(self):
        chance = random.Random(1)
        for _ in range(2000):
            peaks = sorted(chance.randrange(100) for _ in range(chance.randrange(1, 40)))
            budget = chance.randrange(120)
            fits = [peak + chance.randrange(20) <= budget for peak in peaks]
            self.assertEqual(
                greatest_fitting(len(peaks), budget, lambda index: (peaks[index], fits[index])),
                max((index for index, each in enumerate(fits) if each), default=None))

    def test_it_tries_every_candidate_where_the_live_peak_falls(self):
        for peaks, exhaustive in (([1, 1, 90, 90, 5, 60], False), ([1, 50, 60, 70, 5, 90], True)):
            self.assertEqual(greatest_fitting(
                6, 10, lambda index: (peaks[index], peaks[index] <= 10), exhaustive), 4)

    def test_it_needs_few_tries(self):
        for power, most in ((1, 4), (2, 18)):
            tried = []

            def attempt(index):
                tried.append(index)
                return 7 + index**power, 7 + index**power <= 1000
            greatest_fitting(4096, 1000, attempt)
            self.assertLessEqual(len(tried), most)


if __name__ == "__main__":
    unittest.main()
