"""Runs docs/out-of-memory.md and the examples of docs/python.md, with a snapshot for the GPU.

With VKPOOL_INSTALLED set, it uses the installed package in place of the checkout's.
"""

import contextlib
import io
import os
import pickle
import shutil
import sys
import unittest
from unittest import mock

import support
import torch
import vkpool

OOM = support.ROOT / "tests" / "data" / "cases" / "oom.pickle"


class GuideTest(support.FolderTest):
    def run_page(self, page, **names):
        printed = io.StringIO()
        with support.working_in(self.folder), contextlib.redirect_stdout(printed), \
                mock.patch("torch.cuda.memory._record_memory_history"), \
                mock.patch("torch.cuda.memory._snapshot", lambda: pickle.loads(OOM.read_bytes())):
            for block in support.blocks(page, "python"):
                exec(compile(block, page, "exec"), names)
        return printed.getvalue()

    def test_the_package_is_the_one_that_was_asked_for(self):
        home = sys.prefix if "VKPOOL_INSTALLED" in os.environ else str(support.ROOT)
        for module in (vkpool, sys.modules[vkpool.torch.Recorder.__module__]):
            self.assertTrue(module.__file__.startswith(home), module.__file__)

    def test_the_guide_prints_what_it_shows(self):
        printed = self.run_page("out-of-memory.md",
                                train=mock.Mock(side_effect=torch.cuda.OutOfMemoryError))
        for line in "".join(support.blocks("out-of-memory.md", "text")).splitlines():
            self.assertIn(line, printed)
        self.assertTrue((self.folder / "out-of-memory.html").exists())

    def test_the_examples_of_the_reference_run(self):
        shutil.copy(support.ROOT / "traces" / "tiny.json", self.path)
        vkpool.gate(self.path, baseline=self.folder / "memory.json", update=True)
        model = torch.nn.Linear(8, 8)
        self.run_page("python.md", model=model, optimizer=torch.optim.Adam(model.parameters()),
                      batches=torch.ones(3, 2, 8))


if __name__ == "__main__":
    unittest.main()
